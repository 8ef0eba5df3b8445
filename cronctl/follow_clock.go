package cronctl

import "github.com/jobplan/jobplan/internal/timing"

// followClock deals with a clock that has gone back. Ticks that were only skipped are given back,
// and ticks that were planned are passed over.
func followClock(l *draft, rules *rules, report *report) {
	now, cursor := rules.now, l.cursor
	switch {
	case cursor > now && l.lastSkip.first < now && now < l.lastSkip.last:
		// The latest skip was by a clock that was ahead, so all of it is undone.
		cursor = max(l.lastSkip.first, l.beginning())
	case cursor > now:
		cursor = min(cursor, max(now-1, l.beginning()))
	case l.farthest <= now && rules.ticks.count(max(cursor, l.noticed), l.farthest) > 1:
		// The clock has leapt over the ticks that it was given back, so it was wrong to go back.
		cursor = l.farthest
	}
	for _, s := range l.planned.list() {
		if s.first <= now {
			cursor = max(cursor, s.last)
		}
	}
	switch {
	case cursor < l.cursor:
		report.addMove(ReasonClockBehind, l.cursor, cursor, "the clock has gone back, so skipped ticks after "+format(cursor)+" can run")
		l.farthest, l.lastSkip = max(l.farthest, l.cursor), span{timing.Zero, timing.Zero}
	case cursor > l.cursor:
		report.addMove(ReasonClockCaughtUp, l.cursor, cursor, "ticks up to "+format(cursor)+" were dealt with before the clock went back")
	}
	l.cursor, l.lastFailure = cursor, min(l.lastFailure, now)
	if l.noticed > max(cursor, now) {
		l.noticed = cursor
	}
	// The entry keeps its own time, in case the clock comes back to it.
	for i, e := range l.entries {
		if e.start() > now || e.since <= now && e.ahead > 0 {
			l.edit(i).ahead = max(0, e.since-now)
		}
	}
}
