package cronctl

import "github.com/jobplan/jobplan/internal/optional"

// giveUp stops asking for the unseen runs that should no longer start. Each may exist all the same,
// so it keeps its entry, and its room, until the snapshot has had time to show it.
func giveUp(l *draft, rules *rules) {
	hold := rules.hold(l)
	for i, e := range l.entries {
		if e.state != open && e.state != postponed {
			continue
		}
		var why Reason
		switch {
		case rules.deleting:
			why = hold
		case e.cause == ReasonManual:
			why = overruled(rules.Extensions.Trigger, e.request)
		case e.cause == ReasonBackfill:
			why = overruled(optional.Or(rules.Extensions.Backfill, Backfill{}).Request, e.request)
		case hold != "":
			why = hold
		case rules.deadline(e.start()) <= rules.now:
			why = ReasonMissedDeadline
		case laterTicks(l, e, rules) >= rules.catchUp():
			why = ReasonSuperseded
		}
		if why != "" {
			l.setState(i, givenUp, rules.now).why = why
		} else if hold != "" && e.cause == ReasonBackfill && e.state == open {
			l.setState(i, postponed, rules.now)
		}
	}
}

// laterTicks counts the ticks that have come due since a run's, but not those that were skipped for it.
func laterTicks(l *draft, e *entry, rules *rules) int64 {
	after := e.start()
	if rules.Extensions.KeepEarliest {
		after = max(after, l.cursor)
	}
	return rules.ticks.count(after, rules.dueBy(rules.now))
}
