package crontest

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"time"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/internal/timing"
)

// audit is what a Checker knows part way through a history.
type audit struct {
	wanted    Invariant
	violation *Violation

	spec *cronctl.Settings
	// since is when the CronJob was created, and earliest is that or a notBefore to catch up from.
	since, earliest time.Time
	// periods are the schedules that have been in force. The last still is.
	periods []period
	// jitter is the widest window that has been in force, and policy counts the changes of the
	// concurrency policy.
	jitter           time.Duration
	policy           int
	replaces, paused bool
	// wasPaused and wasSuspended are how things stood at the last decision.
	wasPaused, wasSuspended bool
	// successes counts the runs that have been reported to succeed.
	successes int
	// now is the time of this event, decided that of the last decision, and reached the latest that
	// the clock has shown. lastPlanned is the latest tick that has been planned, and justPlanned the
	// one that was planned last.
	now, decided, reached, lastPlanned, justPlanned time.Time
	// waiting is the reason that the last decision gave.
	waiting cronctl.Reason
	// catchUp is the highest that has been in force. keepEarliest counts as one without limit.
	catchUp int64

	runs           map[string]*record
	ran            map[purpose]bool
	live, stopping int

	accounts
}

// period is a schedule that was in force for the ticks after from, and up to until once it has ended.
type period struct {
	cronctl.Schedule
	from, until time.Time
}

// purpose is what a run is for.
type purpose struct {
	reason        cronctl.Reason
	tick, request int64
}

// record is what has happened to a run, and what has been reported of it.
type record struct {
	created, deleted, ended, failed bool
	planned, concluded              bool
	policy                          int
}

func (c *audit) fail(invariant Invariant, format string, args ...any) {
	if c.wanted&invariant != 0 && c.violation == nil {
		c.violation = &Violation{Invariant: invariant, Detail: fmt.Sprintf(format, args...)}
	}
}

func (c *audit) period() *period { return &c.periods[len(c.periods)-1] }

func (c *audit) run(name string) *record {
	r := c.runs[name]
	if r == nil {
		r = new(record)
		c.runs[name] = r
	}
	return r
}

func (c *audit) observe(e *Event) error {
	// After the clock has gone back, ticks come again under the schedule that is in force now.
	if period := c.period(); e.Time.Before(c.reached) {
		period.from = timing.Earlier(period.from, timing.Later(e.Time.Add(-time.Second), c.earliest))
	}
	c.now, c.reached = e.Time, timing.Later(c.reached, e.Time)
	switch {
	case e.Kind == Edited && e.CronJob != nil:
		return c.configure(e.CronJob, e.Time)
	case e.Kind == Reported && e.Transition != nil:
		c.reported(e.Transition)
	case e.Kind == Decided:
		c.decided, c.wasPaused, c.wasSuspended, c.waiting = e.Time, c.paused, c.suspended(), e.Reason
		c.checkWake(e)
		c.checkWait(e.Reason)
		c.checkNothingDue(e)
	case e.Kind == Created:
		c.created(e)
	case e.Kind == Deleted, e.Kind == Ended:
		return c.stopped(e)
	case e.Kind == Settled:
		c.checkAllCreated()
	default:
		return fmt.Errorf("the kind %q is unknown, or lacks its CronJob or Transition", e.Kind)
	}
	return nil
}

func (c *audit) configure(cronJob *cronctl.CronJob, now time.Time) error {
	schedule, err := cronJob.Schedule()
	if err != nil {
		return err
	}
	spec, old := &cronJob.Spec.Settings, c.spec
	switch {
	case old == nil:
		c.periods, c.cursor, c.since = []period{{Schedule: schedule, from: cronJob.Created}}, cronJob.Created, cronJob.Created
		c.earliest = c.since
	case !reflect.DeepEqual(timingOf(spec), timingOf(old)) || schedule.Location().String() != c.period().Location().String():
		c.period().until = c.reached
		c.periods = append(c.periods, period{Schedule: schedule, from: now})
	}
	if old != nil && (old.ConcurrencyPolicy != spec.ConcurrencyPolicy || old.Extensions.MaxConcurrent != spec.Extensions.MaxConcurrent) {
		c.policy++
	}
	c.spec, c.jitter = spec, max(c.jitter, duration(spec.Extensions.JitterSeconds))
	c.catchUp = max(c.catchUp, int64(spec.Extensions.CatchUp), 1)
	if spec.Extensions.KeepEarliest {
		c.catchUp = math.MaxInt64
	}
	if after := c.catchUpAfter(); !after.IsZero() {
		c.period().from, c.earliest = timing.Earlier(c.period().from, after), timing.Earlier(c.earliest, after)
	}
	c.replaces = c.replaces || spec.ConcurrencyPolicy == cronctl.Replace
	c.takeRequests(now)
	return nil
}

// timingOf returns the settings that select the ticks, apart from the zone.
func timingOf(s *cronctl.Settings) []any {
	e := &s.Extensions
	return []any{s.Schedule, e.Dialect, e.AlsoAt, e.Except, e.NotBefore, e.NotAfter, e.Phase}
}

// catchUpAfter returns a time just before notBefore if the ticks since then are due, or else zero.
func (c *audit) catchUpAfter() time.Time {
	if e := &c.spec.Extensions; e.NotBefore != nil && e.CatchUp > 0 {
		return e.NotBefore.Add(-time.Nanosecond)
	}
	return time.Time{}
}

// duration cuts seconds down to a century, which leaves room to add two.
func duration(seconds int64) time.Duration {
	return time.Duration(min(seconds, 100*365*24*60*60)) * time.Second
}

func (c *audit) suspended() bool { return c.spec.Suspend != nil && *c.spec.Suspend }
func (c *audit) held() bool      { return c.paused || c.suspended() }

// dueBy returns the latest time at which a tick can come due.
func (c *audit) dueBy(tick time.Time) time.Time {
	due := time.Unix(tick.Unix()+min(c.spec.Extensions.JitterSeconds, timing.Last), 0)
	if next := c.period().Next(tick); !next.IsZero() && next.Before(due) {
		return next
	}
	return due
}

func (c *audit) checkWake(e *Event) {
	if !e.Wake.IsZero() && !e.Wake.After(e.Time) {
		c.fail(WakesInTime, "the wake time is not after now")
	}
	if tick := c.period().Next(e.Time); !tick.IsZero() && !c.held() && (e.Wake.IsZero() || e.Wake.After(c.dueBy(tick))) {
		c.fail(WakesInTime, "it sleeps through the tick at %s", stamp(tick))
	}
}

func (c *audit) created(e *Event) {
	r, why := c.run(e.Run), purpose{cmp.Or(e.Reason, cronctl.ReasonScheduled), e.Tick.Unix(), e.Request}
	if why.reason == cronctl.ReasonManual {
		why.tick = 0
	}
	if r.created || c.ran[why] {
		c.fail(AtMostOnce, "the run for %s was created before", stamp(e.Tick))
	}
	if r.concluded {
		c.fail(TrueReports, "it was reported ended or withdrawn")
	}
	if why.reason == cronctl.ReasonScheduled {
		c.checkTick(e)
	}
	if !r.planned || r.policy == c.policy {
		c.checkRoom()
	}
	if !r.created {
		c.live++
	}
	r.created, c.ran[why] = true, true
}

func (c *audit) checkTick(e *Event) {
	came := false
	for _, period := range c.periods {
		came = came || e.Tick.After(period.from) && !e.Tick.After(cmp.Or(period.until, c.reached)) &&
			period.Next(e.Tick.Add(-time.Second)).Equal(e.Tick)
	}
	if !came {
		c.fail(OnSchedule, "no tick has come at %s under the schedule then in force", stamp(e.Tick))
	}
	age := cmp.Or(c.decided, e.Time).Sub(e.Tick)
	if deadline := c.spec.StartingDeadlineSeconds; deadline != nil && age >= duration(*deadline)+c.jitter {
		c.fail(InTime, "its tick was %v old, and the deadline is %d s", age, *deadline)
	}
	if !c.decided.IsZero() && len(c.periods) == 1 {
		if later := c.period().Count(e.Tick, c.decided.Add(-c.jitter)); later >= c.catchUp {
			c.fail(InTime, "%d later ticks had come due", later)
		}
	}
	if c.held() {
		c.fail(HeldBack, "the CronJob is suspended or paused")
	}
}

func (c *audit) checkRoom() {
	others, room := c.live, int(c.spec.Extensions.MaxConcurrent)
	switch c.spec.ConcurrencyPolicy {
	case cronctl.Forbid:
		room = 1
	case cronctl.Replace:
		others, room = c.live-c.stopping, 1
	}
	if room > 0 && others >= room {
		c.fail(NoOverlap, "there is room for %d, and it finds %d unfinished", room, others)
	}
}

func (c *audit) stopped(e *Event) error {
	r := c.run(e.Run)
	switch {
	case !r.created:
		return fmt.Errorf("the run %q is %s, but was never created", e.Run, e.Kind)
	case r.ended:
	case e.Kind == Ended:
		r.ended, r.failed = true, e.Failed
		c.live--
		if r.deleted {
			c.stopping--
		}
	case !r.deleted:
		r.deleted = true
		c.stopping++
		if !c.replaces && e.Reason != ReasonEvicted {
			c.fail(LeftToFinish, "the run is unfinished, and the policy is not Replace")
		}
	}
	return nil
}
