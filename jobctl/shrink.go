package jobctl

import (
	"time"

	"github.com/jobplan/jobplan/internal/timing"
)

// shrink stops the Pods that the Job does not want, and counts none of them. A rule that picks
// particular Pods comes before those that stop a number of them.
func shrink(pods *podSet, rules *rules, status *Status, clock *timing.Clock) {
	if status.judged() {
		pods.stopIf("", func(*Pod) bool { return true })
	}
	if status.judged() || rules.deleting {
		return
	}
	if rules.indexed && pods.adopted > 0 {
		stopDuplicates(pods, status)
	}

	reason := ReasonSurplus
	if rules.suspended {
		reason = ReasonSuspended
	}
	t := pods.tally(rules, status)
	pods.stopLeastValuable(int(t.active-rules.wanted(t)), reason)
	if !pods.ledger.AwaitingReady.IsZero() {
		stopUnreadyGang(pods, rules, status, clock)
	}
}

// stopDuplicates leaves one active Pod to an index, and none to an index that has ended.
func stopDuplicates(pods *podSet, status *Status) {
	best := map[int32]*Pod{}
	for pod := range pods.unsettled() {
		if rival := best[pod.Slot]; !pod.terminating() && (rival == nil || compareValue(rival, pod) < 0) {
			best[pod.Slot] = pod
		}
	}
	pods.stopIf(ReasonDuplicateIndex, func(pod *Pod) bool {
		keeper := best[pod.Slot]
		return !pod.terminating() && keeper != nil && (keeper != pod || pod.adopted() && status.indexEnded(pod.Slot))
	})
}

// stopUnreadyGang gives back the Pods of a gang that was not ready in time, and starts a retry delay.
func stopUnreadyGang(pods *podSet, rules *rules, status *Status, clock *timing.Clock) {
	l, t := &pods.ledger, pods.tally(rules, status)
	if !rules.awaitsReady(t, pods.ready) {
		l.AwaitingReady = time.Time{} // a gang that has to replace a Pod gets the whole time again
	} else if clock.Passed(timing.After(l.AwaitingReady, rules.Extensions.ReadyTimeoutSeconds)) {
		pods.stopLeastValuable(int(t.active), ReasonReadyTimeout)
		l.Streak, l.LastFailure, l.AwaitingReady = saturated(int64(l.Streak)+1), clock.Now, time.Time{}
	}
}
