package cronctl

import (
	"fmt"
	"time"

	"github.com/jobplan/jobplan/internal/optional"
	"github.com/jobplan/jobplan/internal/timing"
)

// followSpec takes in what has changed in the spec since the ledger was written.
func followSpec(l *draft, rules *rules, report *report) {
	if rules.deleting {
		return
	}
	followSchedule(l, rules, report)
	followNotBefore(l, rules, report)
	followSuspension(l, rules, report)
	followTrigger(l, rules.Extensions.Trigger, report)
	// Without a schedule there is no telling which ticks an earlier backfill leaves undone.
	if rules.loaded.err == nil {
		followBackfill(l, rules, report)
	}
}

// followSchedule starts an edited schedule from now. The time of the edit is unknown, so no earlier
// tick can be told to have come after it. A CronJob that has yet to catch up from notBefore is meant
// to run earlier ticks, so it goes on from where it is.
func followSchedule(l *draft, rules *rules, report *report) {
	loaded, first := rules.loaded, l.noticed == timing.Zero
	edited := loaded.differsFrom(l.hashes)
	l.hashes = loaded.hashes
	if edited {
		from := l.cursor
		if behind := l.noticed > l.cursor || l.planned.count == 0; !behind || rules.catchUpAfter() == timing.Zero {
			l.cursor = max(from, rules.now)
			l.noticed = l.cursor
		}
		l.lastSkip = span{timing.Zero, timing.Zero}
		report.addMove(ReasonScheduleEdited, from, l.cursor, fmt.Sprintf("%.80q in %.80s applies after %s", loaded.expr, loaded.zoneName, format(l.cursor)))
	}
	if !edited && !first {
		return
	}
	l.noticed = max(l.noticed, l.cursor)
	if hasZonePrefix(loaded.expr) {
		report.add(Warning, ReasonUnsupportedSchedule, "the schedule names a zone: use timeZone")
	}
	for _, warning := range rules.ticks.Warnings() {
		report.add(Warning, ReasonSuspectSchedule, warning)
	}
}

// followNotBefore goes back to a notBefore that is new with catchUp. Ticks run in order, so it goes
// back no further than the last that was planned.
func followNotBefore(l *draft, rules *rules, report *report) {
	after := rules.catchUpAfter()
	if to := max(after, l.planned.last()); after != l.catchUpAfter && after != timing.Zero && to < l.cursor {
		report.addMove(ReasonCatchingUp, l.cursor, to, "the ticks after "+format(to)+" are due")
		l.cursor, l.noticed, l.farthest, l.lastSkip = to, to, timing.Zero, span{timing.Zero, timing.Zero}
	}
	l.catchUpAfter = after
}

func followSuspension(l *draft, rules *rules, report *report) {
	ext, suspend := &rules.Extensions, optional.Or(rules.Suspend, false)
	resume := ext.Resume > l.resume || l.suspended && !suspend ||
		l.paused == ReasonTooManyFailures && ext.PauseAfterFailures == 0 ||
		l.paused == ReasonEnoughSuccesses && !ext.enoughSuccesses(l.successes) ||
		l.paused == ReasonTooManyMissedStarts && ext.OnMissedStartLimit != Pause
	switch {
	case suspend && !l.suspended:
		report.add(Suspended, ReasonSuspended, "no tick runs until suspend is cleared")
	case !suspend && l.suspended && l.paused == "":
		report.add(Resumed, ReasonResumed, "the suspension is over")
		if ext.SkipWhileSuspended {
			l.skip(rules, rules.dueBy(rules.now), ReasonSuspended, report)
		}
	}
	l.suspended, l.resume = suspend, max(l.resume, ext.Resume)
	if ext.PauseAfterSuccesses == 0 || resume && l.paused == ReasonEnoughSuccesses && ext.enoughSuccesses(l.successes) {
		l.successes = 0
	}
	if resume && l.paused != "" {
		l.paused, l.failures = "", 0
		report.add(Resumed, ReasonResumed, "the pause is over")
		l.skip(rules, rules.dueBy(rules.now), ReasonPaused, report)
	}
	l.pauseIfEnoughSuccesses(rules, report) // the limit may have been lowered, or reached during another pause
}

func followTrigger(l *draft, asked int64, report *report) {
	if l.manualWaits && asked != l.trigger {
		l.manualWaits = false
		*report = append(*report, Transition{
			Type: Skipped, Reason: overruled(asked, l.trigger), Request: l.trigger, Message: fmt.Sprintf("manual run %d", l.trigger),
		})
	}
	if asked > l.trigger {
		l.trigger, l.manualWaits = asked, true
	}
}

func followBackfill(l *draft, rules *rules, report *report) {
	if l.backfillCursor < l.backfillEnd {
		closeEmptyBackfill(l, rules, report)
	}
	asked := optional.Or(rules.Extensions.Backfill, Backfill{})
	if asked.Request == l.backfill {
		return
	}
	report.addSkipped(rules.ticks, l.backfillCursor, l.backfillEnd, overruled(asked.Request, l.backfill), l.backfill)
	l.backfillCursor = l.backfillEnd
	if asked.Request > l.backfill {
		l.backfill = asked.Request
		l.backfillCursor, l.backfillEnd = timing.Seconds(asked.From.Add(-time.Nanosecond)), min(timing.Seconds(asked.To), rules.now)
		closeEmptyBackfill(l, rules, report)
	}
}

// closeEmptyBackfill reports a backfill that never had a tick, or that an edit has left without one.
func closeEmptyBackfill(l *draft, rules *rules, report *report) {
	if rules.ticks.next(l.backfillCursor) > l.backfillEnd {
		l.backfillCursor = l.backfillEnd
		*report = append(*report, Transition{
			Type: Skipped, Reason: ReasonNoTicks, Request: l.backfill,
			Message: fmt.Sprintf("backfill %d has no tick to run up to %s", l.backfill, format(l.backfillEnd)),
		})
	}
}

// overruled says why a request that was taken up is no longer the one in the spec, if it is not.
func overruled(asked, taken int64) Reason {
	switch {
	case asked > taken:
		return ReasonSuperseded
	case asked < taken:
		return ReasonCancelled
	}
	return ""
}
