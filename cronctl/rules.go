package cronctl

import (
	"time"

	"github.com/jobplan/jobplan/internal/splitmix"
	"github.com/jobplan/jobplan/internal/timing"
)

// rules are what one round goes by: the settings, the schedule and the time. Inside the package a
// time is a count of Unix seconds.
type rules struct {
	*Settings
	deleting bool
	loaded   *loadedSchedule
	ticks    Schedule

	now, lag  int64 // now is rounded down, and lag up
	monotonic bool
}

func newRules(c *CronJob, loaded *loadedSchedule, created int64, s *Snapshot) rules {
	r := rules{
		Settings: &c.Spec.Settings, deleting: c.Deleting, loaded: loaded, ticks: loaded.schedule.countingFrom(created),
		now: s.Now.Unix(), monotonic: s.Monotonic,
	}
	if s.Lag > 0 {
		r.lag = int64((s.Lag-1)/time.Second) + 1
	}
	return r
}

// dueAt returns when a tick comes due, which jitter delays. That is before the next tick, so ticks
// come due in order, and it is not after notAfter.
func (r *rules) dueAt(tick int64) int64 {
	window := r.Extensions.JitterSeconds
	if window <= 0 || tick == never {
		return tick
	}
	window = min(window, min(r.ticks.next(tick), r.ticks.rule.until+1)-tick)
	return tick + int64(splitmix.Mix(r.loaded.seed+uint64(tick))%uint64(window))
}

// nextDue returns when the first tick after t comes due.
func (r *rules) nextDue(t int64) int64 { return r.dueAt(r.ticks.next(t)) }

// dueBy returns the last tick that has come due by t, or timing.Zero.
func (r *rules) dueBy(t int64) int64 {
	tick := r.ticks.latest(t)
	if tick > timing.Zero && r.dueAt(tick) > t {
		return r.ticks.latest(tick - 1)
	}
	return tick
}

// deadline returns when it is too late to start a run that came due at dueAt, or never.
func (r *rules) deadline(dueAt int64) int64 {
	if seconds := r.StartingDeadlineSeconds; seconds != nil && *seconds <= timing.Last-dueAt {
		return dueAt + *seconds
	}
	return never
}

// catchUp returns how many due ticks may be waiting for their runs.
func (r *rules) catchUp() int64 { return int64(max(r.Extensions.CatchUp, 1)) }

// catchUpAfter returns the second before notBefore if catchUp makes the ticks since then due, and
// otherwise timing.Zero.
func (r *rules) catchUpAfter() int64 {
	if r.Extensions.CatchUp == 0 {
		return timing.Zero
	}
	return r.Extensions.after()
}

// shownBy returns the time from which every snapshot shows a run, if it exists. It was created, if
// at all, before its entry last changed, which was within the second that the entry records.
func (r *rules) shownBy(e *entry) int64 { return e.start() + 1 + r.lag }

// mayBeHidden reports whether a run that the snapshot does not show may exist all the same.
func (r *rules) mayBeHidden(e *entry) bool {
	return r.lag > 0 && r.now < r.shownBy(e) && (!r.monotonic || !e.wasSeen())
}

// hold returns why ticks and backfills do not run, if they do not.
func (r *rules) hold(l *draft) Reason {
	switch {
	case r.deleting:
		return ReasonCronJobDeleting
	case l.suspended:
		return ReasonSuspended
	case l.paused != "":
		return ReasonPaused
	}
	return ""
}

// replaces reports whether a run takes the place of all others.
func (r *rules) replaces(e *entry) bool {
	return r.ConcurrencyPolicy == Replace && e.cause != ReasonBackfill
}
