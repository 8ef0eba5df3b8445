package jobctl

import (
	"slices"
	"time"

	"github.com/jobplan/jobplan/internal/timing"
	"github.com/jobplan/jobplan/jobctl/internal/ledger"
)

// settle counts each Pod that has ended or timed out, once, and frees or ends its slot. It returns
// what else those Pods tell of the verdict.
func settle(pods *podSet, rules *rules, status *Status, ended endedPods, failures []failure, now time.Time) (found evidence) {
	if len(ended.succeeded)+len(ended.failed)+len(ended.disowned)+len(failures) > 0 {
		found = countEnded(pods, rules, status, ended, failures, now)
	}
	// An Indexed Job's successes are its indexes. An API server lets that count fall only while
	// completions equals parallelism, which a second edit can undo before the first is seen.
	if n := int32(status.CompletedIndexes.Len()); rules.indexed && (n > status.Succeeded || rules.completions == rules.parallelism) {
		status.Succeeded = n
	}
	return found
}

func countEnded(pods *podSet, rules *rules, status *Status, ended endedPods, failures []failure, now time.Time) (found evidence) {
	pods.settled = slices.Grow(pods.settled, len(ended.succeeded)+len(ended.failed))
	for _, list := range [...][]*Pod{ended.succeeded, ended.failed, ended.disowned} {
		for _, pod := range list {
			pods.markSettled(pod, ReasonSuperseded)
			pods.release(pod)
		}
	}
	for _, pod := range ended.failed {
		failures = append(failures, failure{pod: pod, when: pod.finishTime(now)})
	}

	finishedSlots, lastSuccess := countSuccesses(rules, status, ended.succeeded, &found, now)
	if !lastSuccess.IsZero() {
		pods.ledger.Streak, pods.ledger.LastFailure, pods.ledger.AwaitingReady = 0, time.Time{}, time.Time{}
	}
	failedIndexes := countFailures(&pods.ledger, rules, status, failures, lastSuccess, &found, now)
	finishedSlots = append(finishedSlots, failedIndexes...)

	// An adopted or pre-empted Pod can end an index while another Pod is at work on it. Without
	// indexes, that other Pod is as good as any.
	inUse := func(slot int32) bool { s, _ := pods.ledger.Slot(slot); return s.Open }
	if rules.indexed && slices.ContainsFunc(finishedSlots, inUse) {
		pods.stopIf(ReasonDuplicateIndex, func(pod *Pod) bool { return !pod.adopted() && status.indexEnded(pod.Slot) })
	}
	for _, slot := range slices.DeleteFunc(finishedSlots, inUse) {
		pods.ledger.End(slot)
	}
	return found
}

// countSuccesses returns the slots that are done, and when the last success that counts ended.
func countSuccesses(rules *rules, status *Status, successes []*Pod, found *evidence, now time.Time) (slots []int32, last time.Time) {
	slots = make([]int32, 0, len(successes))
	for _, pod := range successes {
		if !rules.runs(pod.Slot) {
			continue
		}
		last = timing.Later(last, pod.finishTime(now))
		found.addEnd(pod, now)
		if rules.indexed || !pod.adopted() {
			slots = append(slots, pod.Slot)
		}
	}
	if rules.indexed {
		status.CompletedIndexes.add(slices.DeleteFunc(slices.Clone(slots), status.FailedIndexes.Contains))
	} else {
		status.Succeeded = saturated(int64(status.Succeeded) + int64(len(successes)))
	}
	return slots, last
}

// countFailures applies the failure policy, and starts the retry delays. It returns the indexes
// that are out of retries.
func countFailures(l *ledger.Draft, rules *rules, status *Status, failures []failure, lastSuccess time.Time, found *evidence, now time.Time) (failedIndexes []int32) {
	slices.SortFunc(failures, func(a, b failure) int { return comparePods(a.pod, b.pod) })
	for _, f := range failures {
		if f.pod.uncountable() {
			continue
		}
		ruling := rules.PodFailurePolicy.apply(f.pod, f.timeout)
		if ruling.action == FailJob && found.ruleFailure == "" {
			found.ruleFailure = ruling.describe(f.pod)
		}
		index := f.pod.Slot
		if !rules.runs(index) {
			continue
		}
		status.countFailure(ruling.action)
		if rules.workQueue {
			found.addEnd(f.pod, now)
		}
		switch justFailed := len(failedIndexes) > 0 && failedIndexes[len(failedIndexes)-1] == index; {
		case !rules.perIndex && rules.delays(ruling.action) && f.when.After(lastSuccess):
			l.Streak, l.LastFailure = saturated(int64(l.Streak)+1), timing.Later(l.LastFailure, f.when)
		case !rules.perIndex || justFailed || status.indexEnded(index):
		case !retryIndex(l, rules, f, ruling.action):
			failedIndexes = append(failedIndexes, index)
		}
	}
	status.FailedIndexes.add(failedIndexes)
	return failedIndexes
}

// retryIndex adds a failure to the history of its index, or returns false if the index fails.
func retryIndex(l *ledger.Draft, rules *rules, f failure, action FailureAction) bool {
	history := l.History(f.pod.Slot)
	switch {
	case action == Ignore:
		history.Ignored = saturated(int64(history.Ignored) + 1)
	case action == FailIndex || history.Failures >= *rules.BackoffLimitPerIndex:
		return false
	default:
		history.Failures++
	}
	if rules.delays(action) {
		history.FailedAt = f.when
	}
	l.SetHistory(f.pod.Slot, history)
	return true
}

// addEnd takes in the end of a Pod that may decide the Job.
func (e *evidence) addEnd(pod *Pod, now time.Time) {
	end := pod.bounded(pod.exitTime(), now)
	e.lastEnd, e.undated = timing.Later(e.lastEnd, end), e.undated || end.IsZero()
}
