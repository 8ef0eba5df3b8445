package jobtest

import (
	"math"
	"time"

	"github.com/jobplan/jobplan/jobctl/sim"
)

// pace is what KeepsBusy goes by: the longest that the Job can have cause to wait.
type pace struct {
	// lastChange is when a Pod or the Job last changed.
	lastChange time.Duration
	// mostFailures is the most failures in a row that there can have been, and lastFailure the latest
	// that one can have been. delay is the longest that any of them can be waited for.
	mostFailures       int
	lastFailure, delay time.Duration
	// replacedEarly says that a spec of the Job has replaced Pods before they ended.
	replacedEarly bool
}

// notePossibleFailure takes in a Pod's deletion or end. With a timeout, even a success can have been
// counted as a failure first.
func (a *audit) notePossibleFailure(p *podRecord, e *sim.Event) {
	if !a.timed() && (e.Preempted || p.preempted || e.Kind != sim.Deleted && !e.Failed) {
		return
	}
	if !p.mayDelay {
		p.mayDelay = true
		a.mostFailures++
	}
	a.lastFailure, a.delay = a.now, max(a.delay, a.terms.longestDelay(a.mostFailures))
}

// noteSureSuccess ends the streak of failures, if none can have been seen after the success.
func (a *audit) noteSureSuccess(p *podRecord) {
	if a.terms.BackoffLimitPerIndex == nil && a.lastFailure+a.lag < p.ended && !a.timed() && a.terminating == 0 {
		a.mostFailures, a.delay = 0, 0
	}
}

// leastWanted returns the fewest Pods that the Job can have use for.
func (a *audit) leastWanted() int {
	t := &a.terms
	if t.queue && a.can.successes > 0 {
		return 0
	} else if t.queue {
		return a.allowed()
	}
	return min(a.allowed(), t.needed-a.can.successes-a.mostFailedIndexes())
}

// checkBusy looks at the quiet time before an event, and finds Pods that should have been started in it.
func (a *audit) checkBusy(e *sim.Event) {
	due := max(a.lastChange, a.lastFailure+a.delay)
	if a.clockJumped {
		due = a.lastChange + a.delay
	}
	// A gang that timed out unseen leaves no event, so its delay can be of any length.
	gang := a.terms.Extensions.ReadyTimeoutSeconds != nil
	if gang {
		due = a.lastChange + a.terms.longestDelay(math.MaxInt32)
	}
	if e.Kind != sim.Counted && e.Kind != sim.Released || a.heldUp || gang {
		a.lastChange = a.now
	}
	// Giving up an unseen Pod takes one lag, and seeing what follows from that another.
	if a.chosen&KeepsBusy == 0 || a.now <= due+2*a.lag+a.batch || a.active >= a.allowed() ||
		a.heldUp || a.deleting || a.verdict != nil || a.shareUnknown && !a.poolHadRoom(e, a.now-due) {
		return
	}
	could := a.leastWanted()
	if a.terms.awaitsEnd || a.shareUnknown {
		could -= a.terminating
	}
	if a.terms.awaitsEnd && a.replacedEarly {
		could -= a.terminating // a successor that was asked for before the edit may exist unseen
	}
	if a.share != nil && a.share.Pods-a.terminating-len(a.recentAdoptions) < a.terms.gang {
		return
	} else if a.share != nil {
		could = min(could, a.share.Pods-a.terminating)
	}
	if a.active+len(a.recentAdoptions) < could {
		a.broke(KeepsBusy, "only %d Pods have run for %v, and %d could", a.active, a.now-due, could)
	}
}
