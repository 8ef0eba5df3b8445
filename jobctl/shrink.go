package jobctl

import (
	"slices"
	"time"

	"github.com/jobplan/jobplan/internal/timing"
)

// shrink stops the Pods that the Job does not want.
func shrink(pods *podSet, rules *rules, status *Status, lag time.Duration, clock *timing.Clock) {
	switch {
	case status.judged():
		stopAll(pods, rules, status)
	case !rules.deleting:
		if rules.indexed && pods.adopted > 0 {
			stopDuplicates(pods, status)
		}
		reason := ReasonSurplus
		if rules.suspended {
			reason = ReasonSuspended
		}
		t := pods.tally(rules, status)
		stopLeastValuable(pods, int(t.active-rules.wanted(t)), reason)
		if !rules.closed(status) {
			abandonCrowdedOut(pods, rules, status, lag, clock)
		}
	}
}

// stopAll is for a Job that has its verdict. After a failure, the Pods count as failed.
func stopAll(pods *podSet, rules *rules, status *Status) {
	if verdict, _ := status.Verdict(); verdict.Type == FailureTarget {
		for pod := range pods.unsettled() {
			if !pod.uncountable() {
				status.countFailure(rules.PodFailurePolicy.judge(pod, "").action)
			}
		}
	}
	pods.stopIf("", func(*Pod) bool { return true })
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

// stopLeastValuable stops n active Pods: first those that may not even exist, and then those
// with least to lose.
func stopLeastValuable(pods *podSet, n int, reason Reason) {
	if n <= 0 {
		return
	}
	unseen := pods.ledger.UnseenAttempts()
	for _, attempt := range unseen[max(0, len(unseen)-n):] {
		pods.stopUnseen(attempt, reason)
	}
	if n <= len(unseen) {
		return
	}
	active := slices.DeleteFunc(slices.Collect(pods.unsettled()), (*Pod).terminating)
	slices.SortFunc(active, compareValue)
	for _, pod := range active[:n-len(unseen)] {
		pods.stop(pod, reason)
	}
}

// abandonCrowdedOut is for a Job with more open attempts than its terminating Pods leave room for.
// Any of its unseen Pods may exist, so grow asks for none of them. Giving them up lets as many
// start as there is room for.
func abandonCrowdedOut(pods *podSet, rules *rules, status *Status, lag time.Duration, clock *timing.Clock) {
	if rules.awaitEnd && pods.ledger.Unseen() > 0 {
		if t := pods.tally(rules, status); t.active+int64(pods.terminating+len(pods.stopping)) > rules.wanted(t) {
			abandonUnseen(&pods.ledger, lag, clock)
			if pods.ledger.Unseen() > 0 {
				return
			}
		}
	}
	pods.ledger.StoppedAsking = time.Time{}
}
