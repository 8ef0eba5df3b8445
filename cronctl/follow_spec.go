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
	followSuspension(l, rules, report)
	followTrigger(l, rules.Extensions.Trigger, report)
	// Without a schedule there is no telling which ticks an earlier backfill leaves undone.
	if rules.loaded.err == nil {
		followBackfill(l, rules, report)
	}
}

// followSchedule starts an edited schedule from now. The time of the edit is unknown, so no earlier
// tick can be told to have come after it.
func followSchedule(l *draft, rules *rules, report *report) {
	loaded, first := rules.loaded, l.noticed == timing.Zero
	edited := loaded.differsFrom(l.hashes)
	l.hashes = loaded.hashes
	if edited {
		from := l.cursor
		l.cursor, l.lastSkip = max(from, rules.now), span{timing.Zero, timing.Zero}
		report.addMove(ReasonScheduleEdited, from, l.cursor, fmt.Sprintf("%.80q in %.80s applies after %s", loaded.expr, loaded.zoneName, format(l.cursor)))
	}
	if !edited && !first {
		return
	}
	l.noticed = l.cursor
	if hasZonePrefix(loaded.expr) {
		report.add(Warning, ReasonUnsupportedSchedule, "the schedule names a zone: use timeZone")
	}
	for _, warning := range rules.ticks.Warnings() {
		report.add(Warning, ReasonSuspectSchedule, warning)
	}
}

func followSuspension(l *draft, rules *rules, report *report) {
	ext, suspend := &rules.Extensions, optional.Or(rules.Suspend, false)
	resume := ext.Resume > l.resume || l.suspended && !suspend ||
		l.paused == ReasonTooManyFailures && ext.PauseAfterFailures == 0 ||
		l.paused == ReasonTooManyMissedStarts && ext.OnMissedStartLimit != Pause
	switch {
	case suspend && !l.suspended:
		report.add(Suspended, ReasonSuspended, "no tick runs until suspend is cleared")
	case !suspend && l.suspended && l.paused == "":
		report.add(Resumed, ReasonResumed, "the suspension is over")
	}
	l.suspended, l.resume = suspend, max(l.resume, ext.Resume)
	if resume && l.paused != "" {
		l.paused, l.failures = "", 0
		report.add(Resumed, ReasonResumed, "the pause is over")
		l.skip(rules, rules.dueBy(rules.now), ReasonPaused, report)
	}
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
