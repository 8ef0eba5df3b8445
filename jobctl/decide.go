package jobctl

import (
	"errors"
	"strconv"
	"time"

	"github.com/jobplan/jobplan/internal/optional"
	"github.com/jobplan/jobplan/internal/printable"
	"github.com/jobplan/jobplan/internal/timing"
)

// Counts is how a Job stands, for a caller that does not tell its Pods apart.
// The counts must be up to date: they include what the last Decision asked for.
type Counts struct {
	// Running counts the Pods that have not ended and are not being deleted.
	// Succeeded and Failed are totals over the life of the Job, and leave out the
	// Pods that a Decision deleted.
	Running, Succeeded, Failed int
	// Restarts is the sum of the running Pods' container restarts. It counts
	// against backoffLimit under restartPolicy OnFailure, so the spec must say which
	// policy it has.
	Restarts int

	// Now is the present time. It is required.
	Now time.Time
	// StartTime is Now of the decision that had the Started transition, or zero
	// before that and after Suspended. The deadline runs from it.
	StartTime time.Time
	// FailureStreak is the number of failures since the last success, and
	// LastFailure is when the latest of them ended. They give the retry delay.
	FailureStreak int
	LastFailure   time.Time
	// LastSuccess, if known, lets a Job that finished in time be Complete although
	// the deadline has passed by Now.
	LastSuccess time.Time
}

// Decision is what Decide decided.
type Decision struct {
	// Create and Delete are numbers of Pods. One at most is above zero.
	Create, Delete int
	// Reason says why Pods are deleted, or why none are created.
	Reason Reason
	// Transitions may have Started, Suspended, Complete or Failed. After either of
	// the last two, delete the Pods and ask no more.
	Transitions []Transition
	// Wake is when to call again if no count changes before then. Zero is never.
	Wake time.Time
}

// Decide says how many Pods to create or delete, and whether the Job has ended.
// It needs neither defaults nor a template in the spec. Settings that counts
// cannot decide, such as per-index limits and failure rules, give FieldErrors.
func Decide(spec Spec, counts Counts) (Decision, error) {
	if err := checkCountable(&spec, &counts); err != nil {
		return Decision{}, err
	}
	var d Decision
	rules, clock := spec.rules(), timing.Clock{Now: counts.Now.UTC()}
	t := tally{active: int64(counts.Running), succeeded: int64(counts.Succeeded), failed: int64(counts.Failed)}
	e, start := evidence{lastEnd: counts.LastSuccess}, counts.StartTime
	if rules.onFailure {
		e.restarts = int64(counts.Restarts)
	}
	if rules.workQueue && !e.lastEnd.IsZero() {
		e.lastEnd = timing.Later(e.lastEnd, counts.LastFailure)
	}
	if start.IsZero() && !rules.suspended {
		start = clock.Now
		d.Transitions = append(d.Transitions, started())
	}
	if !rules.suspended {
		e.deadline = timing.After(start, rules.ActiveDeadlineSeconds)
		clock.WakeAt(e.deadline)
	}

	if verdict, ok := rules.verdict(t, &e, &clock); ok {
		d.Transitions = append(d.Transitions, verdict.final())
		d.Delete, d.Reason = counts.Running, verdict.Reason
		return d, nil
	}
	switch room := int(rules.wanted(t) - t.active); {
	case rules.suspended:
		d.Delete, d.Reason = counts.Running, ReasonSuspended
		if !start.IsZero() {
			d.Transitions = append(d.Transitions, suspended())
		}
	case room < 0:
		d.Delete, d.Reason = -room, ReasonSurplus
	case room > 0:
		// With no UID to go by, the start time tells Jobs apart for jitter.
		retry := rules.retryAt(counts.LastFailure, counts.FailureStreak, uint64(start.UnixNano()))
		if clock.WakeAt(retry) {
			d.Reason = ReasonRetryDelay
		} else {
			d.Create = room
		}
	case rules.parallelism == 0 && t.active == 0:
		d.Reason = ReasonNoParallelism
	}
	d.Wake = clock.Wake
	return d, nil
}

func checkCountable(spec *Spec, c *Counts) error {
	var f faults
	checkDecidable(&f, &spec.Settings)
	if spec.Template.Spec.RestartPolicy != "" {
		checkRestartPolicy(&f, spec)
	}
	needsPods := func(path string, set bool) {
		f.AddIf(set, path, "cannot be decided from counts: use Reconcile")
	}
	e := &spec.Extensions
	needsPods("spec.backoffLimitPerIndex", spec.BackoffLimitPerIndex != nil)
	needsPods("spec.podFailurePolicy", spec.PodFailurePolicy != nil)
	needsPods("spec.successPolicy", spec.SuccessPolicy != nil)
	needsPods("spec.podReplacementPolicy", optional.Or(spec.PodReplacementPolicy, "") == ReplaceFailed)
	needsPods("spec.extensions.pendingTimeoutSeconds", e.PendingTimeoutSeconds != nil)
	needsPods("spec.extensions.runTimeoutSeconds", e.RunTimeoutSeconds != nil)
	needsPods("spec.extensions.terminatingTimeoutSeconds", e.TerminatingTimeoutSeconds != nil)

	switch {
	case len(f) > 0:
		return f.Err()
	case min(c.Running, c.Succeeded, c.Failed, c.Restarts, c.FailureStreak) < 0:
		return errors.New("jobctl: a count is negative")
	case c.Restarts > 0 && spec.Template.Spec.RestartPolicy == "":
		return errors.New("jobctl: Restarts needs the template's restartPolicy, since they count only under OnFailure")
	case c.FailureStreak > 0 && c.LastFailure.IsZero():
		return errors.New("jobctl: FailureStreak needs LastFailure, from which the retry delay runs")
	}
	return timing.CheckNow("jobctl: ", c.Now)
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
