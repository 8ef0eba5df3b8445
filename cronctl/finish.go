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

	status.Active = activeRuns(runs, status.Active)
}

// activeRuns returns the list for the status: the one that it has, if that is right.
func activeRuns(runs runSet, listed []RunRef) []RunRef {
	n, same := 0, true
	for _, run := range runs {
		if run.active() {
			n, same = n+1, same && n < len(listed) && listed[n] == RunRef{run.Name, run.UID}
		}
	}
	if same && n == len(listed) {
		return listed
	}
	active := slices.Grow([]RunRef(nil), n)
	for _, run := range runs {
		if run.active() {
			active = append(active, RunRef{run.Name, run.UID})
		}
	}
	return active
}
