package jobctl

import (
	"time"

	"github.com/jobplan/jobplan/internal/optional"
	"github.com/jobplan/jobplan/internal/timing"
	"github.com/jobplan/jobplan/jobctl/internal/ledger"
)

// finish puts the Pods' counts into the status, and makes a Job that has a verdict Complete or
// Failed once none of its Pods can be running.
func finish(pods *podSet, rules *rules, status *Status, missing []ledger.Missing, clock *timing.Clock) []Transition {
	status.Active, status.Ready = int32(pods.active), int32(pods.ready)
	status.Terminating = int32(pods.terminating + len(pods.stopping))
	if !status.judged() || len(pods.stopping)+len(missing) > 0 {
		return nil
	}
	pods.ledger.Clear()
	clock.Wake = time.Time{} // the ledger that it was for has gone

	// An API server wants a start time, and no end before it, even if the Job is suspended or the
	// clock has stepped back.
	verdict, _ := status.Verdict()
	when := timing.Later(clock.Now, timing.Later(status.StartTime, verdict.LastTransitionTime))
	mayLackStart := optional.Or(rules.Suspend, false) && rules.completions == 0
	if status.StartTime.IsZero() && !mayLackStart {
		status.StartTime = when
	}
	final := Transition{verdict.Type, verdict.Reason, verdict.Message}.final()
	if final.Type == Complete {
		status.CompletionTime = when
	}
	return []Transition{status.enter(final, when)}
}
