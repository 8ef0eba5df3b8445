package cronctl

import (
	"slices"

	"github.com/jobplan/jobplan/internal/timing"
)

// finish puts the ledger, and what it and the runs show, into the status.
func finish(l *draft, runs runSet, cronJob *CronJob, status *Status) {
	status.Ledger = Ledger{contents: l.done(cronJob.storedLedger())}
	status.NextScheduleTime, status.LastFailureTime = timing.Time(l.next), timing.Time(l.lastFailure)
	status.ConsecutiveFailures, status.Paused = l.failures, l.paused

	active := make([]RunRef, 0, 16) // on the stack, unless there are more
	for _, run := range runs {
		if run.active() {
			active = append(active, RunRef{run.Name, run.UID})
		}
	}
	if !slices.Equal(active, status.Active) {
		status.Active = append([]RunRef(nil), active...)
	}
}
