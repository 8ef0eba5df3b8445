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
	// Each of these is never until it happens.
	created, started, deleted, ended time.Duration

	adopted, released bool
	over              bool // it has ended or is disowned
	succeeded         bool
	action            jobctl.FailureAction // set if it has failed
	unwanted          bool                 // the controller deleted it, and must not count it
	suspect           bool                 // it can have been counted as failed
	visible           bool                 // it takes up room: the controller must know of it
	// era is the audit's at its creation. If they differ, it can have been withdrawn.
	era int
}

// indexRecord is the same for one completion index.
type indexRecord struct {
	room
	successes int  // of its Pods that can have been counted
	done      bool // its success must have been counted
	givenUp   bool
	failures  int // that must have been counted
	streak    streak
}

// room is the Pods that are at work, and those that are terminating.
type room struct{ active, terminating int }

func (r *room) tally(p *podRecord, n int) {
	if p.deleted == never {
		r.active += n
	} else {
		r.terminating += n
	}
}

func (r room) taken(t *terms) int {
	if t.awaitsEnd {
		return r.active + r.terminating
	}
	return r.active
}

// streak is a lower bound on a run of failures, and on when the last was.
type streak struct {
	failures int
	last     time.Duration
}

// counts are those of a status.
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

	// news are the Pods whose end the controller need not know of yet, and newcomers
	// the adopted Pods that it need not have seen.
	news, newcomers []*podRecord
	// era counts the events that can make a controller withdraw any Pod. Adopted Pods do
	// that for as long as they are about, so strangers counts those.
	era, strangers int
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

// upset excuses the controller from counting the Pods that it has not had to count yet.
func (a *audit) upset() {
	a.era++
	a.resetStreak()
}

func (a *audit) resetStreak() { a.streak, a.lastReset = streak{}, a.now }

func (a *audit) occupy(p *podRecord, n int) {
	if p.visible && !p.over {
		a.tally(p, n)
		a.index(p.index).tally(p, n)
	}
}

func (a *audit) suspect(p *podRecord, suspect bool) {
	if suspect = suspect && !p.unwanted; suspect && !p.suspect {
		a.can.failures++
	} else if !suspect && p.suspect {
		a.can.failures--
	}
	p.suspect = suspect
}

func (a *audit) add(e *sim.Event) {
	p := &podRecord{name: e.Pod, index: e.Index, created: a.now, started: never, deleted: never, ended: never, era: a.era}
	if p.adopted = e.Kind == sim.Adopted; p.adopted {
		a.adoptions++
		a.strangers++
		a.newcomers = append(a.newcomers, p)
		a.upset()
	}
	p.visible = !p.adopted
	a.pods, a.byName[p.name] = append(a.pods, p), p
	a.occupy(p, +1)
	// A timeout fails a Pod before any event tells of it, and so does a failure verdict.
	a.suspect(p, a.timed() || (a.verdict != nil && a.verdict.Failed))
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
		jobctl.ReasonCompletionsReached, jobctl.ReasonSuccessPolicy:
		p.unwanted = true
	}
	a.suspect(p, true)
	a.resetStreak()
}

func (a *audit) end(p *podRecord, e *sim.Event) {
	a.occupy(p, -1)
	p.over, p.ended = true, a.now
	a.news = append(a.news, p)
	switch {
	case e.Kind == sim.Disowned:
	case e.Failed:
		p.action = a.terms.action(e)
		a.suspect(p, p.suspect || p.action != jobctl.Ignore)
	default:
		p.succeeded = !p.unwanted
		a.resetStreak()
	}
	if p.succeeded {
		index := a.index(p.index)
		if index.successes++; index.successes == 1 && a.terms.has(p.index) {
			a.can.successes++
		}
	}
}

// catchUp takes in what the controller must know by now. A Pod that began and ended at
// this very moment may have done so after the controller looked.
func (a *audit) catchUp() {
	for len(a.newcomers) > 0 && a.newcomers[0].created+a.lag <= a.now {
		a.newcomers[0].visible = true
		a.occupy(a.newcomers[0], +1)
		a.newcomers = a.newcomers[1:]
	}
	for len(a.news) > 0 && a.news[0].ended+a.lag <= a.now && a.news[0].created < a.now {
		p := a.news[0]
		if a.news = a.news[1:]; p.adopted {
			a.strangers--
			a.upset()
		} else if a.undisturbed(p, p.ended+a.lag) {
			a.mustCount(p)
		} else if a.timed() {
			a.resetStreak()
		}
	}
}

// undisturbed reports whether nothing but its own end can have settled a Pod that can have
// been seen running until some time.
func (a *audit) undisturbed(p *podRecord, until time.Duration) bool {
	return p.era == a.era && a.strangers == 0 && p.deleted == never && !a.deleting && a.verdict == nil &&
		until-p.created < min(a.least.pending, a.least.run) && a.terms.has(p.index)
}

func (a *audit) mustCount(p *podRecord) {
	a.suspect(p, p.action != "" && p.action != jobctl.Ignore)
	index := a.index(p.index)
	switch {
	case p.succeeded:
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
	index.streak = streak{index.streak.failures + 1, p.ended}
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
	if a.terms = t; len(a.met) != len(t.successRules()) {
		a.met = make([]int32, len(t.successRules()))
	}
	a.most.parallelism, a.most.backoffLimit = max(a.most.parallelism, t.parallelism), max(a.most.backoffLimit, t.backoffLimit)
	a.least = timeouts{min(a.least.pending, t.pending), min(a.least.run, t.run), min(a.least.terminating, t.terminating)}
	if before.Spec == nil {
		return
	}
	if before.timeouts != t.timeouts && a.timed() {
		for _, p := range a.pods {
			a.suspect(p, p.suspect || p.ended+a.lag >= a.caughtUp)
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
