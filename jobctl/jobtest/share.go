package jobtest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jobplan/jobplan/internal/timing"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// sharing is what the events have told of the Job's share.
type sharing struct {
	share *jobctl.Share
	// shareUnknown says that the Job is in a pool, and no event has told its share.
	shareUnknown bool
	idle         []period
	hasRun       bool // a Pod has been created since the Job was last suspended
}

func (a *audit) setShare(share *jobctl.Share) {
	a.share, a.shareUnknown, a.steadySince = share, false, a.now
	a.disturb()
}

// mustHaveStarted reports whether the Job has had a share that starts its deadline.
func (s *sharing) mustHaveStarted(gang int) bool {
	return s.hasRun || !s.shareUnknown && (s.share == nil || s.share.Pods >= gang)
}

// notePreemption treats a pre-empted Pod like an adopted one: its success can make any other surplus.
func (a *audit) notePreemption(p *podRecord, e *sim.Event) {
	if e.Preempted && !p.preempted {
		a.occupy(p, -1)
		p.preempted, p.unwanted = true, false
		a.occupy(p, +1)
		if !p.adopted {
			a.adoptedPods++
		}
		a.disturb()
	}
}

func (a *audit) checkShare(e *sim.Event) {
	if a.share == nil {
		return
	}
	if taken := a.active + a.terminating; taken >= a.share.Pods {
		a.broke(WithinShare, "%s is created beside %d others, with a share of %d", e.Pod, taken, a.share.Pods)
	} else if a.share.Pods < a.terms.gang && a.share.Pods < a.leastWanted() {
		a.broke(WithinShare, "%s is created for a gang of %d, with a share of %d", e.Pod, a.terms.gang, a.share.Pods)
	}
}

type period struct{ from, to time.Time }

// idleTimes returns, in order, the periods in which the pool had room and no Pod began or ended. It
// returns none if room may have been kept for a gang.
func (c Checker) idleTimes(events []sim.Event) (idle []period) {
	if c.Pool == 0 || len(events) == 0 || slices.ContainsFunc(events, func(e sim.Event) bool {
		return cmp.Or(e.Spec, &c.Spec).Extensions.MinParallelism != nil
	}) {
		return nil
	}
	events = slices.SortedStableFunc(slices.Values(events), func(a, b sim.Event) int { return a.Time.Compare(b.Time) })
	live, since := 0, events[0].Time
	for i, e := range events {
		change := map[sim.Kind]int{sim.Created: 1, sim.Adopted: 1, sim.Ended: -1, sim.Disowned: -1}[e.Kind]
		if change == 0 && e.Kind != sim.Faulted && i < len(events)-1 {
			continue
		}
		if live < c.Pool && e.Time.After(since) {
			idle = append(idle, period{since, e.Time})
		}
		live, since = live+change, e.Time
	}
	return idle
}

// poolHadRoom reports whether the pool was idle, within the given span before an event, for longer than it
// takes to ask for a share and to use it.
func (a *audit) poolHadRoom(e *sim.Event, span time.Duration) bool {
	from := e.Time.Add(-span)
	first, _ := slices.BinarySearchFunc(a.idle, from, func(p period, t time.Time) int { return p.to.Compare(t) })
	for _, p := range a.idle[first:] {
		if p.from.After(e.Time) {
			break
		}
		if timing.Earlier(p.to, e.Time).Sub(timing.Later(p.from, from)) > 2*(a.lag+a.batch) {
			return true
		}
	}
	return false
}

// checkPool finds a Pod that is created while the pool is full. A Pod's end counts from its time or
// from its place in the history, whichever is earlier.
func (c Checker) checkPool(events []sim.Event) error {
	if c.Pool == 0 || cmp.Or(c.Invariants, AllInvariants)&WithinShare == 0 {
		return nil
	}
	type pod struct{ uid, name string }
	ends, live := map[pod]time.Time{}, map[pod]bool{}
	for _, e := range events {
		if e.Kind == sim.Ended || e.Kind == sim.Disowned {
			ends[pod{e.UID, e.Pod}] = e.Time
		}
	}
	for i, e := range events {
		switch e.Kind {
		case sim.Ended, sim.Disowned:
			delete(live, pod{e.UID, e.Pod})
		case sim.Created:
			if len(live) >= c.Pool {
				maps.DeleteFunc(live, func(p pod, _ bool) bool { return !ends[p].IsZero() && !ends[p].After(e.Time) })
			}
			if len(live) >= c.Pool {
				detail := fmt.Sprintf("%s is created beside %d others, in a pool of %d", e.Pod, len(live), c.Pool)
				return &Violation{WithinShare, e, i, e.Time.Sub(events[0].Time), detail}
			}
			live[pod{e.UID, e.Pod}] = true
		}
	}
	return nil
}
