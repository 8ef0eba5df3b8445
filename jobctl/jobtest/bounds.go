package jobtest

import (
	"time"

	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// podRecord is what the events have told of one Pod.
type podRecord struct {
	name  string
	index int32
	// Each of these times is the constant never, until that happens to the Pod.
	created, started, deleted, ended time.Duration

	adopted, released, preempted bool
	mayDelay                     bool // it can have started a retry delay
	over                         bool // it has ended or is disowned
	succeeded                    bool
	action                       jobctl.FailureAction // set if it has failed
	unwanted                     bool                 // the controller deleted it, and must not count it
	mayCount                     bool                 // it can have been counted as failed
	visible                      bool                 // it takes up room: the controller must know of it
	// disturbances is how many there had been when the Pod was created. After another, the
	// controller may have stopped the Pod without counting it.
	disturbances int
}

// indexRecord is what the events have told of one completion index.
type indexRecord struct {
	room
	successes int  // of its Pods that can have been counted
	done      bool // its success must have been counted
	givenUp   bool
	failures  int // that must have been counted
	streak    streak
}

// room is the Pods that are at work, and those that are terminating. Of those, the pre-empted ones
// are replaced at once.
type room struct{ active, terminating, preempted int }

func (r *room) tally(p *podRecord, n int) {
	if p.deleted == never {
		r.active += n
	} else {
		r.terminating += n
		if p.preempted {
			r.preempted += n
		}
	}
}

func (r room) taken(t *terms) int {
	if t.awaitsEnd {
		return r.active + r.terminating - r.preempted
	}
	return r.active
}

// streak is the fewest failures in a row that there can have been, and the earliest that the last
// of them can have ended.
type streak struct {
	failures int
	last     time.Duration
}

// counts are the numbers of Pods that a status says have succeeded and failed.
type counts struct{ successes, failures int }

// bounds is what the controller can have counted, and what it must have.
type bounds struct {
	can, must counts
	room
	restarts, adoptions int
	streak              streak
	// lastReset is when a Pod last ended in a way that can have cut the streak short.
	lastReset time.Duration
	// mustFail says that a failure that must have been counted hit a FailJob rule.
	mustFail bool
	// givenUp counts the indexes that must have failed, and met the indexes that must have
	// succeeded among those of each success rule.
	givenUp int
	met     []int32

	// The controller need not know yet that these Pods have ended, or have been adopted.
	recentEnds, recentAdoptions []*podRecord
	// disturbances counts the events, such as edits, after which a controller may stop any Pod. It
	// may also do so for as long as there are adoptedPods.
	disturbances, adoptedPods int
}

func (a *audit) index(index int32) *indexRecord {
	if !a.terms.indexed {
		return &indexRecord{}
	}
	if a.indexes[index] == nil {
		a.indexes[index] = &indexRecord{}
	}
	return a.indexes[index]
}

// disturb excuses the controller from counting the Pods that it has not had to count yet.
func (a *audit) disturb() {
	a.disturbances++
	a.resetStreak()
}

func (a *audit) resetStreak() { a.streak, a.lastReset = streak{}, a.now }

func (a *audit) occupy(p *podRecord, n int) {
	if p.visible && !p.over {
		a.tally(p, n)
		a.index(p.index).tally(p, n)
	}
}

func (a *audit) mayHaveFailed(p *podRecord, mayCount bool) {
	mayCount = mayCount && !p.unwanted
	if mayCount && !p.mayCount {
		a.can.failures++
	} else if !mayCount && p.mayCount {
		a.can.failures--
	}
	p.mayCount = mayCount
}

func (a *audit) add(e *sim.Event) {
	p := &podRecord{name: e.Pod, index: e.Index, created: a.now, started: never, deleted: never, ended: never, disturbances: a.disturbances}
	p.adopted = e.Kind == sim.Adopted
	if p.adopted {
		a.adoptions++
		a.adoptedPods++
		a.recentAdoptions = append(a.recentAdoptions, p)
		a.disturb()
	}
	p.visible = !p.adopted
	a.pods, a.byName[p.name] = append(a.pods, p), p
	a.occupy(p, +1)
	// A timeout fails a Pod before any event tells of it, and so does a failure verdict.
	a.mayHaveFailed(p, a.timed() || (a.verdict != nil && a.verdict.Failed))
}

func (a *audit) timed() bool { return min(a.least.pending, a.least.run) < never }

func (a *audit) delete(p *podRecord, reason jobctl.Reason) {
	if p.deleted != never {
		return
	}
	a.occupy(p, -1)
	p.deleted = a.now
	a.occupy(p, +1)
	switch reason {
	case jobctl.ReasonSurplus, jobctl.ReasonSuspended, jobctl.ReasonInvalidIndex, jobctl.ReasonDuplicateIndex,
		jobctl.ReasonCompletionsReached, jobctl.ReasonSuccessPolicy, jobctl.ReasonReadyTimeout:
		p.unwanted = true
	case jobctl.ReasonPreempted:
		p.unwanted = !p.preempted
	}
	a.mayHaveFailed(p, p.mayCount || !p.preempted)
	a.resetStreak()
}

func (a *audit) end(p *podRecord, e *sim.Event) {
	a.occupy(p, -1)
	p.over, p.ended = true, a.now
	a.recentEnds = append(a.recentEnds, p)
	switch {
	case e.Kind == sim.Disowned, e.Failed && p.preempted:
	case e.Failed:
		p.action = a.terms.action(e)
		a.mayHaveFailed(p, p.mayCount || p.action != jobctl.Ignore)
	default:
		p.succeeded = !p.unwanted
		a.resetStreak()
	}
	if p.succeeded {
		index := a.index(p.index)
		index.successes++
		if index.successes == 1 && a.terms.has(p.index) {
			a.can.successes++
		}
	}
}

// catchUp takes in what the controller must know by now. A Pod that began and ended at
// this very moment may have done so after the controller looked.
func (a *audit) catchUp() {
	for len(a.recentAdoptions) > 0 && a.recentAdoptions[0].created+a.lag <= a.now {
		a.recentAdoptions[0].visible = true
		a.occupy(a.recentAdoptions[0], +1)
		a.recentAdoptions = a.recentAdoptions[1:]
	}
	for len(a.recentEnds) > 0 && a.recentEnds[0].ended+a.lag <= a.now && a.recentEnds[0].created < a.now {
		p := a.recentEnds[0]
		a.recentEnds = a.recentEnds[1:]
		switch {
		case p.adopted, p.preempted:
			a.adoptedPods--
			a.disturb()
		case a.undisturbed(p, p.ended+a.lag):
			a.mustCount(p)
		case a.timed():
			a.resetStreak()
		}
	}
}

// undisturbed reports whether the controller can have had no cause to stop a Pod, up to some time.
func (a *audit) undisturbed(p *podRecord, until time.Duration) bool {
	return p.disturbances == a.disturbances && a.adoptedPods == 0 && p.deleted == never && !a.deleting && a.verdict == nil &&
		a.terms.Extensions.ReadyTimeoutSeconds == nil && (!a.shareUnknown || a.lag == 0) &&
		until-p.created < min(a.least.pending, a.least.run) && (!a.clockJumped || !a.timed()) && a.terms.has(p.index)
}

func (a *audit) mustCount(p *podRecord) {
	a.mayHaveFailed(p, p.action != "" && p.action != jobctl.Ignore)
	index := a.index(p.index)
	switch {
	case p.succeeded:
		a.noteSureSuccess(p)
		if !index.done && !index.givenUp {
			index.done = true
			a.mustHaveEnded(p.index, index)
		}
		return
	case p.action == "":
		return
	case p.action != jobctl.Ignore:
		a.must.failures++
		index.failures++
		if limit := a.terms.BackoffLimitPerIndex; limit != nil && !index.givenUp && !index.done {
			index.givenUp = p.action == jobctl.FailIndex || index.failures > int(*limit)
			a.mustHaveEnded(p.index, index)
		}
		a.mustFail = a.mustFail || p.action == jobctl.FailJob
	case a.terms.Extensions.NoDelayAfterIgnored:
		return
	}
	index.streak = streak{index.streak.failures + 1, p.ended - a.lag}
	if p.ended > a.lastReset+a.lag {
		// A failure that is seen later can have ended up to a lag earlier.
		a.streak = streak{a.streak.failures + 1, p.ended - a.lag}
	}
}

// mustHaveEnded adds an index to the lower bounds, if it has ended.
func (a *audit) mustHaveEnded(number int32, index *indexRecord) {
	if index.givenUp {
		a.givenUp++
	}
	if !index.done {
		return
	}
	a.must.successes++
	for i, rule := range a.terms.successRules() {
		if rule.SucceededIndexes == nil || rule.SucceededIndexes.Contains(number) {
			a.met[i]++
		}
	}
}

// takeUp makes a spec the one in force.
func (a *audit) takeUp(spec *jobctl.Spec) {
	before, t := a.terms, read(spec)
	if before.Spec == nil {
		a.least, a.lastReset = t.timeouts, -never
		if t.indexed {
			a.indexes = map[int32]*indexRecord{}
		}
	}
	a.terms, a.replacedEarly = t, a.replacedEarly || !t.awaitsEnd
	if len(a.met) != len(t.successRules()) {
		a.met = make([]int32, len(t.successRules()))
	}
	a.most.parallelism, a.most.backoffLimit = max(a.most.parallelism, t.parallelism), max(a.most.backoffLimit, t.backoffLimit)
	a.least = timeouts{min(a.least.pending, t.pending), min(a.least.run, t.run), min(a.least.terminating, t.terminating)}
	if before.Spec == nil {
		return
	}
	if before.timeouts != t.timeouts && a.timed() {
		for _, p := range a.pods {
			a.mayHaveFailed(p, p.mayCount || p.ended+a.lag >= a.caughtUp)
		}
	}
	if t.indexed && before.needed != t.needed {
		a.recountIndexes()
	}
}

// recountIndexes follows a change to completions. An index that is removed starts afresh.
func (a *audit) recountIndexes() {
	a.can.successes, a.must.successes, a.givenUp, a.resized = 0, 0, 0, true
	clear(a.met)
	for number, index := range a.indexes {
		if !a.terms.has(number) {
			*index = indexRecord{room: index.room, successes: index.successes}
			continue
		}
		if index.successes > 0 {
			a.can.successes++
		}
		a.mustHaveEnded(number, index)
	}
}
