package cronctl

import (
	"cmp"
	"errors"

	"github.com/jobplan/jobplan/internal/optional"
	"github.com/jobplan/jobplan/internal/timing"
)

// lookAhead works out when the next tick comes due, and wakes the CronJob for it. It returns what
// the CronJob waits for, where noRoom is what the earlier steps found.
func lookAhead(l *draft, rules *rules, noRoom Reason, clock *timing.Clock, report *report) (wait Reason) {
	tick := rules.ticks.next(l.cursor)
	if dueAt := rules.dueAt(tick); dueAt <= rules.now && rules.hold(l) == "" {
		clock.WakeAt(timing.Time(rules.deadline(dueAt)))
		tick = rules.ticks.next(rules.dueBy(rules.now))
	}
	for _, s := range l.planned.list() {
		if s.first > rules.now {
			clock.WakeAt(timing.Time(s.first))
		}
		if s.first <= tick && tick <= s.last {
			tick, wait = rules.ticks.next(s.last), ReasonClockBehind
		}
	}
	clock.WakeAt(timing.Time(l.farthest))
	for _, e := range l.entries {
		if e.since > rules.now { // the clock has gone back
			clock.WakeAt(timing.Time(e.since))
		}
	}
	if l.cursor > rules.now {
		// Waking at each tick that is passed over lets the CronJob notice a clock that is put right.
		if passed := rules.ticks.next(rules.now); passed <= l.cursor && clock.WakeAt(timing.Time(passed)) {
			wait = ReasonClockBehind
		}
	}
	if !rules.deleting {
		warnIfStalled(l, rules, tick, report)
	}

	l.next = timing.Zero
	if hold := rules.hold(l); hold != "" {
		return hold
	}
	if tick != never {
		l.next = rules.dueAt(tick)
		clock.WakeAt(timing.Time(l.next))
	}
	return cmp.Or(noRoom, l.stalled, wait)
}

// warnIfStalled records why the settings let no tick run, if they do not, and warns when that is news.
func warnIfStalled(l *draft, rules *rules, nextTick int64, report *report) {
	var why Reason
	var message string
	switch err := rules.loaded.err; {
	case err != nil && errors.As(err, new(zoneError)):
		why, message = ReasonUnknownTimeZone, err.Error()
	case err != nil:
		why, message = ReasonUnparseableSchedule, err.Error()
	case nextTick == never:
		why, message = ReasonNoTicks, "the schedule has no tick to come"
	case optional.Or(rules.StartingDeadlineSeconds, 1) == 0:
		why, message = ReasonZeroDeadline, "startingDeadlineSeconds is 0, so every tick is too late: leave it out for no deadline"
	}
	if why != l.stalled && why != "" {
		report.add(Warning, why, message)
	}
	l.stalled = why
}
