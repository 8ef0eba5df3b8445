package cronctl

import (
	"slices"
	"strings"

	"github.com/jobplan/jobplan/internal/timing"
)

// creations returns the open runs that there is room to create, and why there is none for the rest.
// Since a run was planned, the policy may have been edited or a run adopted.
func creations(l *draft, runs runSet, rules *rules, clock *timing.Clock) (create []Creation, wait Reason) {
	for _, e := range l.entries {
		if e.state != open {
			continue
		}
		if e.cause == ReasonScheduled {
			// The run is given up at its deadline, or may be when the next tick comes due.
			clock.WakeAt(timing.Time(min(rules.deadline(e.start()), rules.nextDue(rules.dueBy(rules.now)))))
		}
		if capacity := rules.capacity(); capacity > 0 && !rules.replaces(e) && runs.count(listedRun.running)+len(create) >= capacity {
			wait = ReasonAlreadyActive
		} else {
			create = append(create, Creation{e.name, timing.Time(e.tick), e.cause, e.request})
		}
	}
	return create, wait
}

// diff returns the runs to delete and to release. It decides nothing new, so whatever a caller
// leaves undone comes back.
func diff(l *draft, runs runSet, rules *rules, clock *timing.Clock) (deletions []Deletion, releases []string) {
	// Adopted runs, which the ledger does not know, are replaced while their successor is unseen.
	replacing, finder := false, runFinder{runs: runs}
	for _, e := range l.entries {
		switch run := finder.find(e.name); {
		case e.state == open:
			replacing = replacing || rules.replaces(e)
		case run != nil:
			run.stopping, replacing = e.stopping(), replacing || e.state == preexisting
		case rules.mayBeHidden(e):
			clock.WakeAt(timing.Time(rules.shownBy(e)))
			if e.stopping() {
				deletions = append(deletions, Deletion{e.name, ReasonReplaced})
			}
		}
	}
	for i := range runs {
		run := &runs[i]
		if run.running() && !run.own {
			run.stopping = replacing
		}
		if run.running() && run.stopping && !run.Deleting {
			deletions = append(deletions, Deletion{run.Name, ReasonReplaced})
		}
		if !run.Released && run.phase != disowned && (!run.active() || run.Deleting || rules.deleting) {
			releases = append(releases, run.Name)
		}
	}
	slices.SortFunc(deletions, func(a, b Deletion) int { return strings.Compare(a.Name, b.Name) })
	deletions = append(deletions, trim(runs, succeeded, rules.SuccessfulJobsHistoryLimit)...)
	return append(deletions, trim(runs, failed, rules.FailedJobsHistoryLimit)...), releases
}

// trim deletes the oldest runs of a history. The status that is saved first has no entry for any of
// them, so none can be planned again.
func trim(runs runSet, ending phase, limit *int32) (deletions []Deletion) {
	kept := func(run listedRun) bool { return run.phase == ending && !run.Deleting }
	if limit == nil || *limit < 0 || runs.count(kept) <= int(*limit) {
		return nil
	}
	history := make([]*Run, 0, len(runs))
	for _, run := range runs {
		if kept(run) {
			history = append(history, run.Run)
		}
	}
	slices.SortStableFunc(history, byAge)
	for _, run := range history[:len(history)-int(*limit)] {
		deletions = append(deletions, Deletion{run.Name, ReasonHistoryLimit})
	}
	return deletions
}

// byAge orders a history from the run to be trimmed first. One that never started goes last.
func byAge(a, b *Run) int {
	if a.Started.IsZero() != b.Started.IsZero() {
		return b.Started.Compare(a.Started)
	}
	return a.Started.Compare(b.Started)
}
