package jobctl

import (
	"math"

	"github.com/jobplan/jobplan/internal/optional"
)

// This file has the arithmetic of shares and gangs, which Decide and Reconcile share.

// gang returns how many Pods must fit in the share for any to start.
func (r *rules) gang(t tally) int64 {
	return max(1, min(int64(optional.Or(r.Extensions.MinParallelism, 1)), r.wanted(t), r.unfinished(t)))
}

// demand returns the share to ask for, given the Pods that could run now, and the least that is of any
// use. A gang that waits to replace a Pod keeps that Pod's place, or it would lose the others too.
func (r *rules) demand(t tally, pods int) (demand, least int) {
	if pods == 0 {
		return 0, 0
	}
	least = int(r.gang(t))
	return max(pods, least), least
}

// unfinished returns how many more successes the Job has use for.
func (r *rules) unfinished(t tally) int64 {
	if r.workQueue {
		return math.MaxInt32
	}
	return r.needed() - t.succeeded - t.failedIndexes
}

// places returns how many Pods the share lets be active beside those that are leaving, when it comes
// to starting more. That is none if the gang does not fit.
func (r *rules) places(t tally, leaving int) int64 {
	if r.share == nil {
		return math.MaxInt64
	}
	if left := int64(r.share.Pods - leaving); left >= r.gang(t) {
		return left
	}
	return 0
}

// overShare returns how many active Pods have to give up their places. A gang that has just lost a
// Pod to pre-emption, and cannot replace it, is of no use either.
func (r *rules) overShare(t tally, preempted bool) int64 {
	if r.share != nil && (r.share.Preempt || preempted && r.Extensions.MinParallelism != nil && t.active < r.gang(t) && r.places(t, 0) == 0) {
		return max(0, t.active-r.places(t, 0))
	}
	return 0
}

// awaitsReady reports whether the gang's ready timeout runs: all of it has been asked for, and not
// all of it is ready.
func (r *rules) awaitsReady(t tally, ready int) bool {
	return r.Extensions.ReadyTimeoutSeconds != nil && !r.draining(t) && int64(ready) < r.gang(t) && r.gang(t) <= t.active
}
