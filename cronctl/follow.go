package cronctl

import (
	"errors"
	"fmt"
	"time"
)

// followSpec takes in what has changed in the spec since the ledger was written.
func (p *planner) followSpec() {
	if p.deleting {
		return
	}
	p.followSchedule()
	p.followSuspension()
	p.followTrigger()
	p.followBackfill()
}

// followSchedule starts an edited schedule from now. The time of the edit is unknown, so no earlier
// tick can be told to have come after it.
func (p *planner) followSchedule() {
	t := p.table
	first := p.noticed == dawn
	edited := p.schedule != 0 &&
		(p.schedule != t.scheduleHash || p.zone != t.zoneHash && (p.zone != 0 || t.namesZone()))
	p.schedule, p.zone = t.scheduleHash, t.zoneHash
	if edited {
		from := p.cursor
		p.moveCursor(max(from, p.now))
		p.report(Transition{
			Type: Rescheduled, Reason: ReasonScheduleEdited, First: instant(from), Last: instant(p.cursor),
			Message: fmt.Sprintf("%.80q in %.80s applies after %s", t.expr, t.zoneName, format(p.cursor)),
		})
	}
	if edited || first {
		p.noticed = p.cursor
		p.warnOfSchedule()
	}
}

func (p *planner) warnOfSchedule() {
	if hasZonePrefix(p.table.expr) {
		p.report(Transition{Type: Warning, Reason: ReasonUnsupportedSchedule, Message: "the schedule names a zone: use timeZone"})
	}
	for _, warning := range p.ticks.Warnings() {
		p.report(Transition{Type: Warning, Reason: ReasonSuspectSchedule, Message: warning})
	}
}

// stall records why the schedule gives no ticks, if it does not, and warns when that is news.
func (p *planner) stall(noneToCome bool) {
	why, message := none, "the schedule has no tick to come"
	if err := p.table.err; err != nil {
		why, message = unparseable, err.Error()
		if errors.As(err, new(zoneError)) {
			why = unknownZone
		}
	} else if noneToCome {
		why = noTicks
	}
	if why != p.stalled && why != none {
		p.report(Transition{Type: Warning, Reason: reasons[why], Message: message})
	}
	p.stalled = why
}

func (p *planner) followSuspension() {
	ext := &p.spec.Extensions
	resume := ext.Resume > p.resume ||
		p.paused == tooManyFailures && ext.PauseAfterFailures == 0 ||
		p.paused == tooManyMissed && ext.OnMissedStartLimit != Pause
	p.resume = max(p.resume, ext.Resume)

	switch suspend := p.spec.Suspend != nil && *p.spec.Suspend; {
	case suspend && p.suspended == none:
		p.suspended = suspended
		p.report(Transition{Type: Suspended, Reason: ReasonSuspended, Message: "no tick runs until suspend is cleared"})
	case !suspend && p.suspended != none:
		p.suspended, resume = none, true
		if p.paused == none {
			p.report(Transition{Type: Resumed, Reason: ReasonResumed, Message: "the suspension is over"})
		}
	}
	if resume && p.paused != none {
		p.paused, p.failures = none, 0
		p.report(Transition{Type: Resumed, Reason: ReasonResumed, Message: "the pause is over"})
		p.skip(p.dueBy(p.now), ReasonPaused)
	}
}

func (p *planner) pause(why code, count int64, what string) {
	p.paused = why
	p.report(Transition{
		Type: Paused, Reason: reasons[why],
		Message: fmt.Sprintf("%s: %d; raise extensions.resume above %d to go on", what, count, p.resume),
	})
}

func (p *planner) followTrigger() {
	asked := p.spec.Extensions.Trigger
	if p.manual != none && asked != p.trigger {
		p.manual = none
		p.report(Transition{
			Type: Skipped, Reason: overruled(asked, p.trigger), Request: p.trigger,
			Message: fmt.Sprintf("manual run %d", p.trigger),
		})
	}
	if asked > p.trigger {
		p.trigger, p.manual = asked, manual
	}
}

func (p *planner) followBackfill() {
	var asked Backfill
	if b := p.spec.Extensions.Backfill; b != nil {
		asked = *b
	}
	// Without a schedule there is no telling which ticks an earlier backfill leaves undone.
	if p.table.err != nil {
		return
	}
	if p.backfillCursor < p.backfillEnd {
		p.closeEmptyBackfill()
	}
	if asked.Request == p.backfill {
		return
	}
	p.reportSkipped(p.backfillCursor, p.backfillEnd, overruled(asked.Request, p.backfill), p.backfill)
	p.backfillCursor = p.backfillEnd
	if asked.Request > p.backfill {
		p.backfill = asked.Request
		p.backfillEnd = min(seconds(asked.To), p.now)
		p.backfillCursor = seconds(asked.From.Add(-time.Nanosecond))
		p.closeEmptyBackfill()
	}
}

// closeEmptyBackfill reports a backfill that never had a tick, or that an edit has left without one.
func (p *planner) closeEmptyBackfill() {
	if p.ticks.next(p.backfillCursor) > p.backfillEnd {
		p.backfillCursor = p.backfillEnd
		p.report(Transition{
			Type: Skipped, Reason: ReasonNoTicks, Request: p.backfill,
			Message: fmt.Sprintf("backfill %d has no tick to run up to %s", p.backfill, format(p.backfillEnd)),
		})
	}
}

// overruled says why a request that was taken up is no longer the one in the spec.
func overruled(asked, taken int64) Reason {
	if asked > taken {
		return ReasonSuperseded
	}
	return ReasonCancelled
}
