package crontest

import (
	"time"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/internal/timing"
)

// accounts says how far the controller's reports have got with the ticks and the requests.
type accounts struct {
	cursor time.Time

	trigger      int64
	manualIsOwed bool
	// backfills holds what is left of each request, and backfill is the highest.
	backfills map[int64]*span
	backfill  int64
}

// span stands for the ticks after from and up to until.
type span struct{ from, until time.Time }

func (c *audit) takeRequests(now time.Time) {
	if trigger := c.spec.Extensions.Trigger; trigger > c.trigger {
		c.trigger, c.manualIsOwed = trigger, true
	}
	if b := c.spec.Extensions.Backfill; b != nil && b.Request > c.backfill {
		if b.To.Before(now) {
			now = b.To
		}
		c.backfill, c.backfills[b.Request] = b.Request, &span{b.From.Add(-time.Nanosecond), now}
	}
}

func (c *audit) reported(t *cronctl.Transition) {
	if t.Reason == "" {
		c.fail(NoneDropped, "it gives no reason")
	}
	switch t.Type {
	case cronctl.Planned:
		r := c.run(t.Run)
		if r.planned {
			c.fail(TrueReports, "it was planned before")
		}
		r.planned, r.policy = true, c.policy
		if t.Reason == cronctl.ReasonScheduled {
			c.lastPlanned, c.justPlanned = timing.Later(c.lastPlanned, t.Last), t.Last
		}
		c.account(t)
	case cronctl.Skipped:
		c.account(t)
		if t.Request == 0 {
			c.checkSkip(t)
		}
	case cronctl.Rescheduled:
		if t.First.After(c.cursor) || t.Last.After(c.reached) {
			c.fail(NoneDropped, "the ticks are accounted for up to %s, and only those from then to now can be given up", stamp(c.cursor))
		}
		if t.Reason == cronctl.ReasonCatchingUp {
			c.checkReason(t.Reason, !c.catchUpAfter().IsZero() && !t.Last.Before(c.lastPlanned))
		}
		c.cursor = t.Last
	case cronctl.Ended, cronctl.Withdrawn:
		c.conclude(t)
	case cronctl.Paused:
		c.paused = true
		c.checkPause(t.Reason)
	case cronctl.Resumed:
		c.paused = false
	}
}

// account requires that a report takes up the ticks where the one before left off.
func (c *audit) account(t *cronctl.Transition) {
	cursor, left := &c.cursor, c.backfills[t.Request]
	switch {
	case t.Reason == cronctl.ReasonNoTicks && left != nil:
		c.closeBackfill(t.Request)
		return
	case t.Reason == cronctl.ReasonManual || t.Count == 0:
		c.manualIsOwed = c.manualIsOwed && t.Request != c.trigger
		return
	case left != nil:
		cursor = &left.from
	}
	if next := c.period().Next(*cursor); !next.Equal(t.First) || c.period().Count(*cursor, t.Last) != t.Count {
		c.fail(NoneDropped, "the next tick to account for is %s, and there are %d up to %s",
			stamp(next), c.period().Count(*cursor, t.Last), stamp(t.Last))
	}
	*cursor = t.Last
	if left != nil && (t.Type == cronctl.Skipped || c.period().Count(left.from, left.until) == 0) {
		c.closeBackfill(t.Request)
	}
}

func (c *audit) conclude(t *cronctl.Transition) {
	r := c.run(t.Run)
	truthful := r.ended
	switch {
	case t.Type == cronctl.Withdrawn:
		truthful = !r.created || r.ended && t.Reason == cronctl.ReasonNameTaken
	case t.Reason == cronctl.ReasonSucceeded, t.Reason == cronctl.ReasonFailed:
		truthful = r.ended && r.failed == (t.Reason == cronctl.ReasonFailed)
	}
	if !r.planned || r.concluded {
		c.fail(TrueReports, "it was not planned, or was reported before")
	} else if !truthful {
		c.fail(TrueReports, "in truth, created: %t, ended: %t, failed: %t", r.created, r.ended, r.failed)
	}
	r.concluded = true
	if t.Reason == cronctl.ReasonSucceeded {
		c.successes++
	}
}

// checkNothingDue requires that a decision which gives no reason to wait has left nothing undone.
func (c *audit) checkNothingDue(e *Event) {
	if e.Reason != "" {
		return
	}
	if tick := c.period().Next(c.cursor); !tick.IsZero() && !c.dueBy(tick).After(e.Time) {
		c.fail(NoneDropped, "the tick at %s is due, and neither planned, skipped nor waiting", stamp(tick))
	}
	if tick := c.period().Next(e.Time); !tick.IsZero() && !tick.After(c.cursor) {
		c.fail(NoneDropped, "the tick at %s is going to be passed over, and no reason is given", stamp(tick))
	}
	if c.manualIsOwed {
		c.fail(NoneDropped, "manual run %d is neither planned, skipped nor waiting", c.trigger)
	}
	for request := range c.backfills {
		c.closeBackfill(request)
	}
}

func (c *audit) closeBackfill(request int64) {
	if left := c.backfills[request]; c.period().Count(left.from, left.until) > 0 {
		c.fail(NoneDropped, "a backfill has ticks that are neither planned, skipped nor waiting")
	}
	delete(c.backfills, request)
}

func (c *audit) checkAllCreated() {
	if c.held() || c.waiting == cronctl.ReasonAlreadyActive || c.waiting == cronctl.ReasonRunsUnseen {
		return // a planned run may be waiting
	}
	var lost string
	for name, r := range c.runs {
		if r.planned && !r.created && !r.concluded {
			lost = max(lost, name)
		}
	}
	if lost != "" {
		c.fail(NoneDropped, "%s was planned, and neither created nor withdrawn", lost)
	}
}
