package cronctl

import (
	"cmp"

	"github.com/jobplan/jobplan/internal/timing"
)

// openRuns plans the runs that are due or asked for, as far as there is room for them. It returns
// what the rest wait for.
func openRuns(l *draft, runs runSet, taken *occupancy, rules *rules, status *Status, report *report) (wait Reason) {
	// A tick that can wait lets a manual run go first. One that cannot would be lost by it.
	if !rules.deleting && rules.Extensions.Queue {
		openManual(l, runs, taken, rules, report)
	}
	if rules.hold(l) == "" {
		wait = openTicks(l, runs, taken, rules, status, report)
	}
	if !rules.deleting {
		wait = cmp.Or(openManual(l, runs, taken, rules, report), wait)
	}
	if rules.hold(l) == "" {
		wait = cmp.Or(openBackfill(l, runs, taken, rules, report), wait)
	}

	// A run that existed before its plan is like any other once it has no adopted run left to replace.
	toReplace := func(run listedRun) bool { return run.phase == running && !run.own && !run.Deleting }
	for i, e := range l.entries {
		if e.state == preexisting && (rules.ConcurrencyPolicy != Replace || runs.count(toReplace) == 0) {
			l.edit(i).state = seen
		}
	}
	return wait
}

// makeRoom replaces the other runs under Replace. Otherwise it returns why there is no room, if
// there is none.
func makeRoom(l *draft, runs runSet, taken *occupancy, rules *rules, report *report) Reason {
	if rules.ConcurrencyPolicy != Replace {
		return taken.obstacle(rules.capacity())
	}
	for i, e := range l.entries {
		if !e.stopping() && e.wasSeen() {
			l.setState(i, replaced, rules.now)
		} else if !e.stopping() {
			l.setState(i, replacedUnseen, rules.now).why = ""
		}
	}
	*taken = forget(l, runs, rules, report)
	return ""
}

func openTicks(l *draft, runs runSet, taken *occupancy, rules *rules, status *Status, report *report) Reason {
	for tick := rules.ticks.next(l.cursor); rules.dueAt(tick) <= rules.now; tick = rules.ticks.next(l.cursor) {
		e := entry{cause: ReasonScheduled, tick: tick, since: rules.dueAt(tick)}
		e.name = runName(l.name, &e)
		// The run exists already if another controller created it, or if a status was lost.
		switch run := runs.find(e.name); {
		case run == nil:
			if wait := makeRoom(l, runs, taken, rules, report); wait != "" {
				return waitOrSkip(l, taken, rules, wait, report)
			}
			openRun(l, e, taken, report)
		case run.phase == disowned:
			l.skip(rules, tick, ReasonNameTaken, report)
			continue
		case run.phase == running:
			makeRoom(l, runs, taken, rules, report) // it is too late to hold the run back, but not to replace others
			e.state, e.since, run.own = preexisting, rules.now, true
			openRun(l, e, taken, report)
		default:
			report.addRun(Planned, ReasonScheduled, &e)
			countOutcome(l, &outcome{e, *run}, rules, status, report)
		}
		l.planned.add(tick, l.cursor)
		l.cursor, l.farthest, status.LastScheduleTime = tick, timing.Zero, timing.Time(tick)
		if rules.Extensions.KeepEarliest {
			l.skip(rules, rules.dueBy(rules.now), ReasonEarliestKept, report)
		}
		if l.paused != "" {
			break // by the outcome that was just counted
		}
	}
	return ""
}

// waitOrSkip deals with the due ticks that have no room, and returns what they wait for.
func waitOrSkip(l *draft, taken *occupancy, rules *rules, obstacle Reason, report *report) Reason {
	switch {
	case rules.Extensions.Queue:
		return obstacle
	case obstacle != ReasonAlreadyActive || taken.running < rules.capacity():
		return ReasonRunsUnseen // no tick is skipped for a run that may never exist
	}
	l.skip(rules, rules.dueBy(rules.now), obstacle, report)
	return ""
}

func openManual(l *draft, runs runSet, taken *occupancy, rules *rules, report *report) Reason {
	if !l.manualWaits {
		return ""
	}
	if rules.ConcurrencyPolicy == Replace && taken.open > 0 {
		return ReasonRunsUnseen // a run gets to start before a request replaces it
	}
	if wait := makeRoom(l, runs, taken, rules, report); wait != "" {
		return wait
	}
	openRun(l, requested(l, runs, rules, ReasonManual, rules.now, l.trigger), taken, report)
	l.manualWaits = false
	return ""
}

func openBackfill(l *draft, runs runSet, taken *occupancy, rules *rules, report *report) Reason {
	capacity := cmp.Or(rules.capacity(), MaxPlanned)
	for i, e := range l.entries {
		if e.state == postponed {
			if rules.mayBeHidden(e) {
				return ReasonRunsUnseen
			}
			if wait := taken.obstacle(capacity); wait != "" {
				return wait
			}
			l.setState(i, open, rules.now)
			taken.open++
		}
	}
	for l.backfillCursor < l.backfillEnd && rules.loaded.err == nil {
		tick := rules.ticks.next(l.backfillCursor)
		if tick <= l.backfillEnd {
			if wait := taken.obstacle(capacity); wait != "" {
				return wait
			}
			openRun(l, requested(l, runs, rules, ReasonBackfill, tick, l.backfill), taken, report)
		}
		l.backfillCursor = min(tick, l.backfillEnd)
	}
	return ""
}

// requested returns the entry for a run that was asked for, named by the next serial number that
// no listed run has.
func requested(l *draft, runs runSet, rules *rules, cause Reason, tick, request int64) entry {
	e := entry{cause: cause, tick: tick, request: request, since: rules.now}
	if l.serial == 0 {
		// An earlier CronJob of the same name may have left its runs behind.
		l.serial = int64(rules.loaded.seed % maxSerial)
	}
	for e.name == "" || runs.find(e.name) != nil {
		l.serial = l.serial%maxSerial + 1
		e.serial = l.serial
		e.name = runName(l.name, &e)
	}
	return e
}

func openRun(l *draft, e entry, taken *occupancy, report *report) {
	l.add(e)
	if e.state == open {
		taken.open++
	}
	report.addRun(Planned, e.cause, &e)
}
