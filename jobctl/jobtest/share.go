package jobtest

import (
	"cmp"
	"fmt"
	"maps"
	"time"

	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// sharing is what the events have told of the Job's share.
type sharing struct {
	share *jobctl.Share
	// shareUnknown says that the Job is in a pool, and no event has told its share.
	shareUnknown bool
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
		p.preempted = true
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
