package jobctl

import (
	"cmp"
	"fmt"
	"time"

	"github.com/jobplan/jobplan/internal/timing"
)

// judge brings the Job's state up to date, and returns the transitions. After a failure verdict, the
// Pods that still run count as failed.
func judge(pods *podSet, rules *rules, status *Status, found evidence, clock *timing.Clock) []Transition {
	entered := changeState(pods, rules, status, found, clock)
	if verdict := status.verdict(); verdict != nil && verdict.Type == FailureTarget {
		for pod := range pods.unsettled() {
			if !pod.uncountable() {
				status.countFailure(rules.PodFailurePolicy.apply(pod, "").action)
			}
		}
	}
	return entered
}

// changeState starts the Job, and then gives it a verdict if one is due, or else suspends or resumes it.
func changeState(pods *podSet, rules *rules, status *Status, found evidence, clock *timing.Clock) (entered []Transition) {
	l, t, wasSuspended := &pods.ledger, pods.tally(rules, status), status.Is(Suspended)
	start := status.StartTime // from which the deadlines run
	if wasSuspended && !rules.suspended {
		start = time.Time{}
	}
	if start.IsZero() && !rules.suspended && rules.places(t, 0) > 0 {
		start = clock.Now
		status.StartTime = cmp.Or(status.StartTime, start)
		if !wasSuspended {
			entered = append(entered, started())
		}
	}
	if status.judged() {
		return entered
	}

	active, total := rules.deadlines(start, l.RanBefore)
	found.deadline, found.totalDeadline = active.end(l, clock.Now), total.end(l, clock.Now)
	if rule, ok := rules.SuccessPolicy.met(status.CompletedIndexes); ok {
		found.ruleSuccess = fmt.Sprintf("Rule %d of the successPolicy is met", rule)
	}
	for i := 0; rules.onFailure && i < len(pods.running); i++ {
		found.restarts += pods.running[i].restarts()
	}

	switch verdict, ok := rules.verdict(t, &found, clock); {
	case ok:
		return append(entered, status.enter(verdict, clock.Now))
	case rules.deleting:
	case rules.suspended:
		l.RanBefore = addRun(l.RanBefore, cmp.Or(total.correction(l, clock.Now), start), clock.Now)
		status.StartTime = time.Time{}
		if !wasSuspended {
			return append(entered, status.enter(suspended(), clock.Now))
		}
	case wasSuspended:
		status.StartTime = start
		return append(entered, status.enter(resumed(), clock.Now))
	}
	return entered
}

// addRun adds the time since a start, if there was one, to how long a Job has run.
func addRun(ran time.Duration, start, now time.Time) time.Duration {
	if start.IsZero() {
		return ran
	}
	const most = 100 * 365 * 24 * time.Hour // two of which a Duration holds
	return min(ran+min(max(now.Sub(start), 0), most), most)
}
