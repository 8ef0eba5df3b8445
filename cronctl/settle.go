package cronctl

import (
	"slices"

	"github.com/jobplan/jobplan/internal/timing"
)

// outcome is a run of the CronJob's own that has been seen to end.
type outcome struct {
	entry
	run listedRun
}

// settle brings the ledger up to date with the runs that the snapshot shows. A run is counted as
// its entry is removed, and no entry comes back, so none is counted twice.
func settle(l *draft, runs runSet, rules *rules, status *Status, clock *timing.Clock, report *report) {
	var space [2]outcome
	outcomes, finder := space[:0], runFinder{runs: runs}
	for i, e := range l.entries {
		run := finder.find(e.name)
		if run == nil {
			continue
		}
		run.own = true
		switch {
		case run.phase != running:
			outcomes = append(outcomes, outcome{*e, *run})
			l.edit(i).state = settled
		case e.state == replacedUnseen:
			l.edit(i).state = replaced
		case !e.wasSeen():
			l.setState(i, seen, rules.now).why = ""
		}
	}
	l.dropSettled()

	slices.SortStableFunc(outcomes, func(a, b outcome) int { return a.run.Finished.Compare(b.run.Finished) })
	for i := range outcomes {
		countOutcome(l, &outcomes[i], rules, status, report)
	}

	// An adopted run's success is recorded too, once its finish time has come. Its failure is not,
	// because a replaced run would look the same once its entry is gone.
	for _, run := range runs {
		if run.phase != succeeded {
			continue
		}
		if at := timing.Seconds(run.Finished); !clock.WakeAt(timing.Time(at)) {
			status.noteSuccess(at, rules.now)
		}
	}
}

// countOutcome reports how a run ended, records when, and counts towards a pause.
func countOutcome(l *draft, o *outcome, rules *rules, status *Status, report *report) {
	now, finished := rules.now, rules.now
	if !o.run.Finished.IsZero() {
		finished = min(timing.Seconds(o.run.Finished), now)
	}
	event, reason := Ended, ReasonFailed
	switch {
	case o.run.phase == disowned && o.wasSeen():
		reason = ReasonMissing
	case o.run.phase == disowned:
		event, reason = Withdrawn, ReasonNameTaken
	case o.run.phase == succeeded:
		reason, l.failures = ReasonSucceeded, 0
		status.noteSuccess(finished, now)
	case o.stopping():
		reason = ReasonReplaced // it has not failed, whatever it exits with
	default:
		l.lastFailure, l.failures = max(l.lastFailure, finished), l.failures+1
	}
	report.addRun(event, reason, &o.entry)
	if limit := int64(rules.Extensions.PauseAfterFailures); reason == ReasonFailed && limit > 0 && l.failures >= limit && l.paused == "" {
		l.pause(ReasonTooManyFailures, "failed runs in a row", l.failures, report)
	}
	if reason == ReasonSucceeded && rules.Extensions.PauseAfterSuccesses > 0 {
		l.successes++
		l.pauseIfEnoughSuccesses(rules, report)
	}
}

// noteSuccess keeps the latest success, unless a clock that was ahead recorded that.
func (s *Status) noteSuccess(at, now int64) {
	if last := timing.Seconds(s.LastSuccessfulTime); at > last || last > now && at > timing.Zero {
		s.LastSuccessfulTime = timing.Time(at)
	}
}
