package crontest

import (
	"cmp"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/internal/optional"
	"github.com/jobplan/jobplan/internal/timing"
)

// The checks here keep a controller from passing by running nothing and making up reasons. They
// allow for lag and for runs made by hand, so they ask only whether a reason can be true.

// checkSkip judges the reason for skipping ticks that no request asked for.
func (c *audit) checkSkip(t *cronctl.Transition) {
	ext, deadline := &c.spec.Extensions, c.spec.StartingDeadlineSeconds
	possible := !t.Last.After(c.reached)
	switch t.Reason {
	case cronctl.ReasonMissedDeadline:
		possible = deadline != nil && c.reached.Sub(t.Last) >= duration(*deadline)
	case cronctl.ReasonSuperseded:
		possible = !ext.KeepEarliest && c.period().Count(t.Last, c.reached) >= int64(max(ext.CatchUp, 1))
	case cronctl.ReasonEarliestKept:
		possible = possible && ext.KeepEarliest && c.period().Count(c.justPlanned, t.First) == 1
	case cronctl.ReasonSuspended:
		possible = possible && ext.SkipWhileSuspended && (c.suspended() || c.wasSuspended)
	case cronctl.ReasonTooManyMissedStarts:
		possible = possible && ext.OnMissedStartLimit != cronctl.RunLatest && t.Count >= int64(cmp.Or(ext.MissedStartLimit, 100))
	case cronctl.ReasonAlreadyActive:
		possible = possible && c.limited() && !ext.Queue
	case cronctl.ReasonPaused:
		possible = possible && (c.paused || c.wasPaused)
	}
	c.checkReason(t.Reason, possible)
}

func (c *audit) checkPause(reason cronctl.Reason) {
	switch ext := &c.spec.Extensions; reason {
	case cronctl.ReasonTooManyFailures:
		c.checkReason(reason, ext.PauseAfterFailures > 0)
	case cronctl.ReasonEnoughSuccesses:
		c.checkReason(reason, ext.PauseAfterSuccesses > 0 && c.successes >= int(ext.PauseAfterSuccesses))
	case cronctl.ReasonTooManyMissedStarts:
		c.checkReason(reason, ext.OnMissedStartLimit == cronctl.Pause)
	}
}

func (c *audit) checkWait(reason cronctl.Reason) {
	switch reason {
	case cronctl.ReasonSuspended:
		c.checkReason(reason, c.suspended())
	case cronctl.ReasonPaused:
		c.checkReason(reason, c.paused)
	case cronctl.ReasonAlreadyActive:
		c.checkReason(reason, c.limited() || c.backfill > 0)
	case cronctl.ReasonClockBehind:
		c.checkReason(reason, !c.period().Next(c.now).After(timing.Later(c.lastPlanned, c.since)))
	case cronctl.ReasonZeroDeadline:
		c.checkReason(reason, optional.Or(c.spec.StartingDeadlineSeconds, 1) == 0)
	case cronctl.ReasonNoTicks:
		c.checkReason(reason, c.period().Next(c.reached).IsZero())
	}
}

func (c *audit) checkReason(reason cronctl.Reason, possible bool) {
	if !possible {
		c.fail(TrueReports, "the spec and the time give no ground for %s", reason)
	}
}

// limited reports whether the concurrency policy can leave a tick without room.
func (c *audit) limited() bool {
	return c.spec.ConcurrencyPolicy == cronctl.Forbid || c.spec.Extensions.MaxConcurrent > 0
}
