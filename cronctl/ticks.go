package cronctl

import (
	"fmt"

	"github.com/jobplan/jobplan/internal/splitmix"
)

func (p *planner) moveCursor(t int64) {
	p.cursor, p.upcoming = t, p.ticks.next(t)
	p.dueAt = p.jittered(p.upcoming)
}

// jittered returns when a tick comes due. That is before the next tick, so ticks come due in order.
func (p *planner) jittered(tick int64) int64 {
	window := p.spec.Extensions.JitterSeconds
	if window <= 0 || tick == never {
		return tick
	}
	window = min(window, min(p.ticks.next(tick), dusk+1)-tick)
	return tick + int64(splitmix.Mix(p.table.identity+uint64(tick))%uint64(window))
}

// dueBy returns the last tick that has come due by t, or dawn.
func (p *planner) dueBy(t int64) int64 {
	tick := p.ticks.latest(t)
	if tick > dawn && p.jittered(tick) > t {
		return p.ticks.latest(tick - 1)
	}
	return tick
}

// tooLate reports whether the starting deadline has passed for a tick that came due at dueAt.
func (p *planner) tooLate(dueAt int64) bool {
	deadline := p.spec.StartingDeadlineSeconds
	return deadline != nil && p.now-dueAt >= *deadline
}

// wakeAtDeadline asks to be woken when a tick that came due at dueAt has waited too long.
func (p *planner) wakeAtDeadline(dueAt int64) {
	if deadline := p.spec.StartingDeadlineSeconds; deadline != nil && *deadline <= dusk-dueAt {
		p.reached(dueAt + *deadline)
	}
}

// skip gives up the ticks that have not been dealt with, up to until.
func (p *planner) skip(until int64, reason Reason) {
	p.moveCursor(p.reportSkipped(p.cursor, until, reason, 0))
}

// noticeTicks cuts the ticks that are due down to those that are to run.
func (p *planner) noticeTicks() {
	if p.dueAt > p.now || p.hold() != none {
		return
	}
	if p.tooLate(p.dueAt) {
		p.skip(p.dueBy(p.now-*p.spec.StartingDeadlineSeconds), ReasonMissedDeadline)
	}
	due := p.dueBy(p.now)
	if due > p.upcoming {
		p.limitMissedStarts(due)
		if keep := int64(max(p.spec.Extensions.CatchUp, 1)); p.ticks.count(p.cursor, due) > keep {
			p.skip(p.ticks.skipTo(p.cursor, due, keep), ReasonSuperseded)
		}
	}
	p.noticed = max(p.noticed, due)
}

func (p *planner) limitMissedStarts(due int64) {
	ext := &p.spec.Extensions
	limit, missed := ext.missedStartLimit(), p.ticks.count(max(p.cursor, p.noticed), due)
	if limit == 0 || missed < limit {
		return
	}
	if ext.OnMissedStartLimit == RunLatest {
		p.report(Transition{Type: Warning, Reason: ReasonTooManyMissedStarts, Message: fmt.Sprintf("%d starts were missed", missed)})
		return
	}
	p.skip(due, ReasonTooManyMissedStarts)
	if ext.OnMissedStartLimit == Pause {
		p.pause(tooManyMissed, missed, "missed starts")
	}
}

// foresee works out the next tick, and says what stops the CronJob if anything does.
func (p *planner) foresee() {
	next := p.dueAt
	if next <= p.now {
		next = p.jittered(p.ticks.next(p.dueBy(p.now)))
	}
	p.next = dawn
	if !p.deleting {
		p.stall(next == never)
	}
	switch hold := p.hold(); {
	case hold != none:
		p.plan.Wait = reasons[hold]
		return
	case p.stalled == none:
		p.next = next
		p.reached(next)
	case p.plan.Wait == "":
		p.plan.Wait = reasons[p.stalled]
	}
	if p.reached(p.dueAt) {
		p.wakeAtDeadline(p.dueAt)
	}
}
