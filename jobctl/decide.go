package jobctl

import (
	"cmp"
	"strconv"
	"time"

	"github.com/jobplan/jobplan/internal/printable"
	"github.com/jobplan/jobplan/internal/timing"
)

// Counts is how a Job stands, for a caller that does not tell its Pods apart.
// The counts must be up to date: they include what the last Decision asked for.
type Counts struct {
	// Running counts the Pods that have not ended and are not being deleted.
	// Succeeded and Failed are totals over the life of the Job, and leave out the
	// Pods that a Decision deleted or that were pre-empted.
	Running, Succeeded, Failed int
	// Now is the present time. It is required.
	Now time.Time
	// Memory is that of the last Decision, or zero in the first call. Deadlines and
	// retry delays need it.
	Memory Memory

	// Ready counts the running Pods that are ready, for readyTimeoutSeconds.
	Ready int
	// Restarts is the sum of the running Pods' container restarts. It counts
	// against backoffLimit under restartPolicy OnFailure, so the spec must say which
	// policy it has.
	Restarts int
	// Share limits the running Pods. Nil is no limit.
	Share *Share

	// A caller that knows these can give them, and they then count for more than
	// Memory, which dates each change by the call that first saw it.

	// StartTime is when the Job started or last resumed.
	StartTime time.Time
	// FailureStreak is the number of failures since the last success, and
	// LastFailure is when the latest of them ended. They give the retry delay.
	FailureStreak int
	LastFailure   time.Time
	// LastSuccess lets a Job that finished in time be Complete although the deadline
	// has passed by Now.
	LastSuccess time.Time
}

// Memory is what one Decision leaves for the next call. Pass it on unchanged. It can
// be stored as JSON.
type Memory struct {
	// Decided is false only for the zero value.
	Decided   bool      `json:"decided,omitempty"`
	StartTime time.Time `json:"startTime,omitzero"`
	// CorrectedStart is when StartTime was found to be in the future, if it was.
	CorrectedStart time.Time     `json:"correctedStart,omitzero"`
	RanBefore      time.Duration `json:"ranBefore,omitempty"` // before the last suspension
	// Succeeded and Failed are the counts that were last seen.
	Succeeded     int       `json:"succeeded,omitempty"`
	Failed        int       `json:"failed,omitempty"`
	FailureStreak int       `json:"failureStreak,omitempty"`
	LastFailure   time.Time `json:"lastFailure,omitzero"`
	AwaitingReady time.Time `json:"awaitingReady,omitzero"` // since when the gang has not been ready
}

// Decision is what Decide decided.
type Decision struct {
	// Create and Delete are numbers of Pods. One at most is above zero.
	Create, Delete int
	// Reason says why Pods are deleted, or why no more are created.
	Reason Reason
	// Transitions may have Started, Suspended, Complete or Failed. After either of
	// the last two, delete the Pods and ask no more.
	Transitions []Transition
	// Demand is how many Pods the Job could use now, running ones included. With a share
	// below MinShare it starts none.
	Demand, MinShare int
	// Wake is when to call again if no count changes before then. Zero is never.
	Wake time.Time
	// Memory goes into the Counts of the next call.
	Memory Memory
}

// Decide says how many Pods to create or delete, and whether the Job has ended.
// It needs neither defaults nor a template in the spec. Settings that counts
// cannot decide, such as per-index limits and failure rules, give FieldErrors.
func Decide(spec Spec, counts Counts) (Decision, error) {
	if err := checkCountable(&spec, &counts); err != nil {
		return Decision{}, err
	}
	rules, clock := spec.rules(), timing.Clock{Now: counts.Now.UTC()}
	rules.share = counts.Share
	t := tally{active: int64(counts.Running), succeeded: int64(counts.Succeeded), failed: int64(counts.Failed)}
	if rules.suspended && counts.Memory.Decided && counts.Memory.StartTime.IsZero() {
		counts.StartTime = time.Time{} // the run that began then has been added up
	}
	d := Decision{Memory: counts.remember(clock.Now)}
	m := &d.Memory
	if m.StartTime.IsZero() && !rules.suspended && rules.places(t, 0) > 0 {
		m.StartTime, d.Transitions = clock.Now, []Transition{started()}
	}

	active, total := rules.deadlines(m.StartTime, m.RanBefore)
	found := evidence{deadline: active.endWith(m.CorrectedStart, clock.Now), totalDeadline: total.endWith(m.CorrectedStart, clock.Now)}
	found.lastEnd = counts.LastSuccess
	if rules.onFailure {
		found.restarts = int64(counts.Restarts)
	}
	if rules.workQueue && !found.lastEnd.IsZero() {
		found.lastEnd = timing.Later(found.lastEnd, counts.LastFailure)
	}
	if verdict, ok := rules.verdict(t, &found, &clock); ok {
		d.Transitions = append(d.Transitions, verdict.final())
		d.Delete, d.Reason = counts.Running, verdict.Reason
		return d, nil
	}
	if rules.suspended {
		if !m.StartTime.IsZero() {
			d.Transitions = append(d.Transitions, suspended())
		}
		m.RanBefore = addRun(m.RanBefore, cmp.Or(m.CorrectedStart, m.StartTime), clock.Now)
		m.StartTime, m.CorrectedStart, m.AwaitingReady = time.Time{}, time.Time{}, time.Time{}
		d.Delete, d.Reason = counts.Running, ReasonSuspended
		return d, nil
	}

	clock.WakeAt(found.deadline)
	clock.WakeAt(found.totalDeadline)
	d.resize(&rules, t, counts.Ready, &clock)
	d.Wake = clock.Wake
	return d, nil
}

// remember brings the memory up to date with the counts. As in Reconcile, a success ends the streak
// of failures, and a time in the future was dated by a wrong clock.
func (c *Counts) remember(now time.Time) Memory {
	m := c.Memory
	switch {
	case c.FailureStreak > 0 && c.FailureStreak == m.FailureStreak && c.LastFailure.After(now):
	case c.FailureStreak > 0:
		m.FailureStreak, m.LastFailure = c.FailureStreak, c.LastFailure
	case c.Succeeded > m.Succeeded:
		m.FailureStreak, m.LastFailure, m.AwaitingReady = 0, time.Time{}, time.Time{}
	case c.Failed > m.Failed && m.Decided:
		m.FailureStreak, m.LastFailure = m.FailureStreak+c.Failed-m.Failed, cmp.Or(c.LastFailure, now)
	}
	m.Decided, m.Succeeded, m.Failed = true, c.Succeeded, c.Failed
	m.StartTime = cmp.Or(c.StartTime, m.StartTime)
	if m.StartTime.After(now) {
		m.CorrectedStart = timing.Earlier(cmp.Or(m.CorrectedStart, now), now)
	}
	m.LastFailure, m.AwaitingReady = timing.Earlier(m.LastFailure, now), timing.Earlier(m.AwaitingReady, now)
	return m
}

// resize decides on the Pods of a Job that goes on.
func (d *Decision) resize(rules *rules, t tally, ready int, clock *timing.Clock) {
	m, wanted, readyTimeout := &d.Memory, rules.wanted(t), rules.Extensions.ReadyTimeoutSeconds
	if !rules.awaitsReady(t, ready) {
		m.AwaitingReady = time.Time{}
	}
	switch overShare := rules.overShare(t, false); {
	case clock.Passed(timing.After(m.AwaitingReady, readyTimeout)):
		d.Delete, d.Reason = int(t.active), ReasonReadyTimeout
		m.FailureStreak, m.LastFailure = m.FailureStreak+1, clock.Now
	case overShare > max(0, t.active-wanted):
		d.Delete, d.Reason = int(overShare), ReasonPreempted
	case t.active > wanted:
		d.Delete, d.Reason = int(t.active-wanted), ReasonSurplus
	case rules.parallelism == 0 && t.active == 0:
		d.Reason = ReasonNoParallelism
	}
	t.active -= int64(d.Delete)
	wanted = rules.wanted(t)

	// With no UID to go by, the start time tells Jobs apart for jitter.
	d.Demand = int(wanted)
	if t.active < wanted && clock.WakeAt(rules.retryAt(m.LastFailure, m.FailureStreak, uint64(m.StartTime.UnixNano()))) {
		d.Demand, d.Reason = int(t.active), cmp.Or(d.Reason, ReasonRetryDelay)
	} else if t.active < wanted && d.Delete == 0 {
		d.Create = int(max(0, min(wanted, rules.places(t, 0))-t.active))
		t.active += int64(d.Create)
		if t.active < wanted {
			d.Reason = ReasonNoCapacity
		}
	}

	d.Demand, d.MinShare = rules.demand(t, d.Demand)
	if rules.awaitsReady(t, ready) {
		m.AwaitingReady = cmp.Or(m.AwaitingReady, clock.Now)
		clock.WakeAt(timing.After(m.AwaitingReady, readyTimeout))
	} else {
		m.AwaitingReady = time.Time{}
	}
}

// String returns the decision on one line.
func (d Decision) String() string {
	var parts printable.Plan
	wait := d.Reason
	for _, t := range d.Transitions {
		parts.Add("%s", t.String())
		if t.Reason == wait {
			wait = ""
		}
	}
	if d.Create > 0 {
		parts.Add("create %s", strconv.Itoa(d.Create))
	}
	if d.Delete > 0 {
		parts.Add("delete %s (%s)", strconv.Itoa(d.Delete), string(d.Reason))
		wait = ""
	}
	return parts.Join(", ", string(wait), d.Wake)
}
