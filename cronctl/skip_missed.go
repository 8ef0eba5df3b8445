package cronctl

import (
	"fmt"
)

// skipMissed cuts the ticks that are due down to those that are to run.
func skipMissed(l *draft, rules *rules, report *report) {
	before, dueAt := l.cursor, rules.nextDue(l.cursor)
	if dueAt > rules.now || rules.hold(l) != "" {
		return
	}
	if rules.deadline(dueAt) <= rules.now {
		l.skip(rules, rules.dueBy(rules.now-*rules.StartingDeadlineSeconds), ReasonMissedDeadline, report)
	}
	latest := rules.dueBy(rules.now)
	if latest > dueAt {
		applyMissedStartLimit(l, rules, latest, report)
		// With keepEarliest the later ticks are skipped instead, once the earliest has its run.
		if !rules.Extensions.KeepEarliest && rules.ticks.count(l.cursor, latest) > rules.catchUp() {
			l.skip(rules, rules.ticks.skipTo(l.cursor, latest, rules.catchUp()), ReasonSuperseded, report)
		}
	}
	l.noticed = max(l.noticed, latest)
	if l.cursor > before {
		l.lastSkip = span{before, l.cursor}
	}
}

func applyMissedStartLimit(l *draft, rules *rules, latest int64, report *report) {
	ext := &rules.Extensions
	limit, missed := ext.missedStartLimit(), rules.ticks.count(max(l.cursor, l.noticed), latest)
	if limit == 0 || missed < limit {
		return
	}
	if ext.OnMissedStartLimit == RunLatest {
		report.add(Warning, ReasonTooManyMissedStarts, fmt.Sprintf("%d starts were missed", missed))
		return
	}
	l.skip(rules, latest, ReasonTooManyMissedStarts, report)
	if ext.OnMissedStartLimit == Pause {
		l.pause(ReasonTooManyMissedStarts, "missed starts", missed, report)
	}
}
