package jobctl

import (
	"fmt"
	"math"
	"time"

	"github.com/jobplan/jobplan/backoff"
)

// rules are a Job's settings with the defaults filled in. Their methods are the
// arithmetic that Decide and Reconcile share.
type rules struct {
	parallelism, completions, backoffLimit int32

	workQueue, indexed, perIndex, suspended bool
	// awaitEnd says that a terminating Pod is neither counted nor replaced yet.
	awaitEnd bool

	deadline         *int64
	maxFailedIndexes *int32
	curve            *Backoff
	chosen           *IndexSet
}

const defaultBackoffLimit = 6

func (s *Settings) rules() rules {
	r := rules{
		parallelism:      valueOr(s.Parallelism, 1),
		completions:      valueOr(s.Completions, 1),
		backoffLimit:     valueOr(s.BackoffLimit, defaultBackoffLimit),
		workQueue:        s.Completions == nil && s.Parallelism != nil,
		indexed:          valueOr(s.CompletionMode, NonIndexed) == Indexed,
		perIndex:         s.BackoffLimitPerIndex != nil,
		suspended:        valueOr(s.Suspend, false),
		awaitEnd:         s.replacementPolicy() == ReplaceFailed,
		deadline:         s.ActiveDeadlineSeconds,
		maxFailedIndexes: s.MaxFailedIndexes,
		curve:            s.Extensions.Backoff,
		chosen:           s.Extensions.Indexes,
	}
	if r.perIndex && s.BackoffLimit == nil {
		r.backoffLimit = math.MaxInt32
	}
	return r
}

func (s *Settings) replacementPolicy() ReplacementPolicy {
	if s.PodFailurePolicy != nil {
		return valueOr(s.PodReplacementPolicy, ReplaceFailed)
	}
	return valueOr(s.PodReplacementPolicy, ReplaceTerminating)
}

// indexes returns the indexes that an Indexed Job is to run.
func (r *rules) indexes() IndexSet {
	if r.chosen != nil {
		return *r.chosen
	}
	return indexesBelow(r.completions)
}

// runs reports whether a Pod in that slot does any of the Job's work.
func (r *rules) runs(slot int32) bool {
	return !r.indexed || (0 <= slot && slot < r.completions && (r.chosen == nil || r.chosen.Contains(slot)))
}

// needed returns the number of successes that the Job needs.
func (r *rules) needed() int64 {
	if r.chosen != nil {
		return int64(r.chosen.Len())
	}
	return int64(r.completions)
}

// tally is how a Job stands, in numbers.
type tally struct{ active, succeeded, failed, failedIndexes int64 }

// evidence is what else bears on the verdict.
type evidence struct {
	restarts int64 // of running Pods, under OnFailure
	// start is when the deadline's clock started. lastEnd is when the Pods that
	// have just brought the Job this far ended, or zero if that is not known.
	start, lastEnd time.Time
	// ruleFailure and ruleSuccess, if not empty, say which policy rule has hit.
	ruleFailure, ruleSuccess string
}

// draining reports whether a work queue has had its success. It keeps the Pods
// that it has, and gets no more.
func (r *rules) draining(t tally) bool { return r.workQueue && t.succeeded > 0 && !r.suspended }

// wanted returns how many Pods should be active.
func (r *rules) wanted(t tally) int64 {
	switch {
	case r.suspended:
		return 0
	case r.draining(t):
		return t.active
	case r.workQueue:
		return int64(r.parallelism)
	}
	return max(0, min(int64(r.parallelism), r.needed()-t.succeeded))
}

// verdict returns the Job's outcome, if it has one by now. The order of the cases
// is their precedence. With no verdict, it sets the alarm for the deadline.
func (r *rules) verdict(t tally, e *evidence, c *clock) (outcome Transition, ok bool) {
	fail := func(reason Reason, message string) (Transition, bool) {
		return Transition{FailureTarget, reason, message}, true
	}
	done := t.succeeded >= r.needed() && (!r.workQueue || t.active == 0 || r.suspended)
	deadline, late := c.elapsed(e.start, r.deadline)
	tooManyIndexes := r.maxFailedIndexes != nil && t.failedIndexes > int64(*r.maxFailedIndexes)
	endedWithFailures := t.failedIndexes > 0 && t.failedIndexes+t.succeeded >= r.needed()
	succeeds := (done || e.ruleSuccess != "") && !tooManyIndexes && !endedWithFailures
	beatDeadline := succeeds && !e.lastEnd.IsZero() && e.lastEnd.Before(deadline)

	switch limit := int64(r.backoffLimit); {
	case e.ruleFailure != "":
		return fail(ReasonPodFailurePolicy, e.ruleFailure)
	case t.failed > limit:
		return fail(ReasonBackoffLimitExceeded, fmt.Sprintf("Failed Pods (%d) exceed the backoffLimit of %d", t.failed, limit))
	case e.restarts >= max(limit, 1):
		return fail(ReasonBackoffLimitExceeded, fmt.Sprintf("Container restarts (%d) have reached the backoffLimit of %d", e.restarts, limit))
	case late && !r.suspended && !beatDeadline:
		return fail(ReasonDeadlineExceeded, fmt.Sprintf("The Job did not finish within its deadline of %d s", *r.deadline))
	case tooManyIndexes:
		return fail(ReasonMaxFailedIndexesExceeded, fmt.Sprintf("Failed indexes (%d) exceed the maxFailedIndexes of %d", t.failedIndexes, *r.maxFailedIndexes))
	case endedWithFailures:
		return fail(ReasonFailedIndexes, fmt.Sprintf("All indexes have ended, and %d failed", t.failedIndexes))
	case e.ruleSuccess != "":
		return Transition{SuccessCriteriaMet, ReasonSuccessPolicy, e.ruleSuccess}, true
	case done:
		return Transition{SuccessCriteriaMet, ReasonCompletionsReached, "Enough Pods have succeeded"}, true
	}
	if !r.suspended {
		c.alarm(deadline)
	}
	return Transition{}, false
}

// final returns the transition that follows a verdict once no Pod runs.
func (t Transition) final() Transition {
	if t.Type == SuccessCriteriaMet {
		t.Type = Complete
	} else {
		t.Type = Failed
	}
	return t
}

// The transitions whose reason and message never vary.
func started() Transition   { return Transition{Started, ReasonStarted, "The Job has started"} }
func suspended() Transition { return Transition{Suspended, ReasonSuspended, "The Job is suspended"} }
func resumed() Transition   { return Transition{Resumed, ReasonResumed, "The Job has resumed"} }

// retryAt returns when Pods may be created again after failures in a row. The key
// picks the jitter.
func (r *rules) retryAt(lastFailure time.Time, failures int, key uint64) time.Time {
	if failures == 0 {
		return time.Time{}
	}
	curve := backoff.Job()
	if own := r.curve; own != nil {
		base, limit := curve.Delay(1), curve.Delay(math.MaxInt)
		if own.CapSeconds != nil {
			limit = duration(*own.CapSeconds)
		}
		if own.BaseSeconds != nil {
			base = duration(*own.BaseSeconds)
			limit = max(limit, base)
		}
		curve = backoff.Exponential(min(base, limit), float64(valueOr(own.FactorPercent, 200))/100, limit).
			WithJitter(float64(own.JitterPercent)/100, key)
	}
	return lastFailure.UTC().Add(curve.Delay(failures))
}

// saturated converts a count for the status, where it must never wrap.
func saturated(n int64) int32 { return int32(min(n, math.MaxInt32)) }
