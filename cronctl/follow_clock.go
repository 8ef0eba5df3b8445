package cronctl

// followClock undoes the effects of a clock that was ahead. Ticks that it skipped are given back,
// ticks that it planned are passed over, and no wait starts later than now.
func followClock(l *draft, rules *rules, report *report) {
	now, cursor := rules.now, l.cursor
	switch {
	case cursor > now:
		cursor = max(now-1, l.created)
	case l.farthest <= now && rules.ticks.count(max(cursor, l.noticed), l.farthest) > 1:
		cursor = l.farthest // the clock has leapt forward again, so it was wrong when it went back
	}
	for _, s := range l.planned.list() {
		if s.first <= now {
			cursor = max(cursor, s.last)
		}
	}
	switch {
	case cursor < l.cursor:
		report.addMove(ReasonClockBehind, l.cursor, cursor, "the clock has gone back, so skipped ticks after "+format(cursor)+" can run")
	case cursor > l.cursor:
		report.addMove(ReasonClockCaughtUp, l.cursor, cursor, "ticks up to "+format(cursor)+" were dealt with before the clock went back")
	}
	if cursor < l.cursor || l.noticed > max(cursor, now) {
		l.farthest, l.noticed = max(l.farthest, l.cursor), min(l.noticed, cursor)
	}
	l.cursor = cursor

	l.lastFailure = min(l.lastFailure, now)
	for i := range l.entries {
		if l.entries[i].since > now {
			l.edit(i).since = now
		}
	}
}
