package jobctl

import (
	"fmt"
	"time"

	"github.com/jobplan/jobplan/internal/timing"
)

// judge starts the Job, and then gives it a verdict if one is due, or else suspends or resumes it.
func judge(pods *podSet, rules *rules, status *Status, found evidence, clock *timing.Clock) (entered []Transition) {
	wasSuspended := status.Is(Suspended)
	if status.StartTime.IsZero() && !rules.suspended {
		status.StartTime = clock.Now
		if !wasSuspended {
			entered = append(entered, started())
		}
	}
	if status.judged() {
		return entered
	}

	deadline := rules.deadlineTimer(status)
	if wasSuspended {
		deadline.start = clock.Now // a resumed Job has its whole deadline again
	}
	found.deadline = deadline.end(&pods.ledger, clock.Now)
	if rule, ok := rules.SuccessPolicy.met(status.CompletedIndexes); ok {
		found.ruleSuccess = fmt.Sprintf("Rule %d of the successPolicy is met", rule)
	}
	for i := 0; rules.onFailure && i < len(pods.running); i++ {
		found.restarts += pods.running[i].restarts()
	}

	switch verdict, ok := rules.verdict(pods.tally(rules, status), &found, clock); {
	case ok:
		return append(entered, status.enter(verdict, clock.Now))
	case rules.deleting:
	case rules.suspended:
		status.StartTime = time.Time{}
		if !wasSuspended {
			return append(entered, status.enter(suspended(), clock.Now))
		}
	case wasSuspended:
		status.StartTime = clock.Now
		return append(entered, status.enter(resumed(), clock.Now))
	}
	return entered
}
