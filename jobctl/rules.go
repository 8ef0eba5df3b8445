package jobctl

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/jobplan/jobplan/internal/optional"
	"github.com/jobplan/jobplan/internal/timing"
)

// rules are a Job's settings, with the defaults filled in where a field here has the same name.
// Their methods are the arithmetic that Decide and Reconcile share.
type rules struct {
	*Settings
	parallelism, completions, backoffLimit int32

	workQueue, indexed, perIndex, suspended, onFailure bool
	// awaitEnd says that a terminating Pod is neither counted nor replaced yet.
	awaitEnd bool

	// These come from the Job and the snapshot, and not from the spec.
	deleting     bool
	ledgerBudget int
	share        *Share
}

const defaultBackoffLimit = 6

func (s *Spec) rules() rules {
	r := rules{
		Settings:     &s.Settings,
		parallelism:  optional.Or(s.Parallelism, 1),
		completions:  optional.Or(s.Completions, 1),
		backoffLimit: optional.Or(s.BackoffLimit, defaultBackoffLimit),
		workQueue:    s.Completions == nil && s.Parallelism != nil,
		indexed:      optional.Or(s.CompletionMode, NonIndexed) == Indexed,
		perIndex:     s.BackoffLimitPerIndex != nil,
		suspended:    optional.Or(s.Suspend, false),
		onFailure:    s.Template.Spec.RestartPolicy == RestartOnFailure,
		awaitEnd:     s.replacementPolicy() == ReplaceFailed,
	}
	if r.perIndex && s.BackoffLimit == nil {
		r.backoffLimit = math.MaxInt32
	}
	return r
}

func (j *Job) rules() rules {
	r := j.Spec.rules()
	r.deleting, r.ledgerBudget = j.Deleting, j.LedgerBudget
	r.suspended = r.suspended || j.Deleting && j.Status.Is(Suspended) // it is too late to resume
	return r
}

func (s *Settings) replacementPolicy() ReplacementPolicy {
	if s.PodFailurePolicy != nil {
		return optional.Or(s.PodReplacementPolicy, ReplaceFailed)
	}
	return optional.Or(s.PodReplacementPolicy, ReplaceTerminating)
}

// indexes returns the indexes that an Indexed Job is to run.
func (r *rules) indexes() spans {
	if r.Extensions.Indexes != nil {
		return r.Extensions.Indexes.spans
	}
	return spans{top: []span{{hi: r.completions}}}
}

// runs reports whether a Pod in that slot does any of the Job's work.
func (r *rules) runs(slot int32) bool {
	return !r.indexed || (0 <= slot && slot < r.completions && (r.Extensions.Indexes == nil || r.Extensions.Indexes.Contains(slot)))
}

// needed returns the number of successes that the Job needs.
func (r *rules) needed() int64 {
	if r.Extensions.Indexes != nil {
		return int64(r.Extensions.Indexes.Len())
	}
	return int64(r.completions)
}

// tally is how a Job stands, in numbers.
type tally struct{ active, succeeded, failed, failedIndexes int64 }

// evidence is what else bears on the verdict.
type evidence struct {
	restarts int64 // of running Pods, under OnFailure
	// deadline is when activeDeadlineSeconds runs out, and totalDeadline when totalRunSeconds does.
	// Each is zero if it is not set.
	deadline, totalDeadline time.Time
	// lastEnd is when the Pods that have just brought the Job this far ended. undated says that
	// one of them did not tell.
	lastEnd time.Time
	undated bool
	// ruleFailure and ruleSuccess, if not empty, say which policy rule has hit.
	ruleFailure, ruleSuccess string
}

// draining reports whether a work queue has had its success. It keeps the Pods
// that it has, and gets no more.
func (r *rules) draining(t tally) bool { return r.workQueue && t.succeeded > 0 && !r.suspended }

// closed reports whether the Job keeps the Pods that it has, but gets no more.
func (r *rules) closed(status *Status) bool {
	return r.deleting || r.draining(tally{succeeded: int64(status.Succeeded)})
}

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
// is their precedence.
func (r *rules) verdict(t tally, e *evidence, clock *timing.Clock) (outcome Transition, ok bool) {
	fail := func(reason Reason, message string) (Transition, bool) {
		return Transition{FailureTarget, reason, message}, true
	}
	done := t.succeeded >= r.needed() && (!r.workQueue || t.active == 0 || r.suspended)
	tooManyIndexes := r.MaxFailedIndexes != nil && t.failedIndexes > int64(*r.MaxFailedIndexes)
	endedWithFailures := t.failedIndexes > 0 && t.failedIndexes+t.succeeded >= r.needed()
	succeeds := (done || e.ruleSuccess != "") && !tooManyIndexes && !endedWithFailures
	late := func(deadline time.Time) bool {
		inTime := succeeds && !e.undated && !e.lastEnd.IsZero() && e.lastEnd.Before(deadline)
		return clock.Passed(deadline) && !r.suspended && !inTime
	}

	switch limit := int64(r.backoffLimit); {
	case e.ruleFailure != "":
		return fail(ReasonPodFailurePolicy, e.ruleFailure)
	case t.failed > limit:
		return fail(ReasonBackoffLimitExceeded, fmt.Sprintf("Failed Pods (%d) exceed the backoffLimit of %d", t.failed, limit))
	case e.restarts >= max(limit, 1):
		return fail(ReasonBackoffLimitExceeded, fmt.Sprintf("Container restarts (%d) have reached the backoffLimit of %d", e.restarts, limit))
	case late(e.deadline):
		return fail(ReasonDeadlineExceeded, fmt.Sprintf("The Job did not finish within its deadline of %d s", *r.ActiveDeadlineSeconds))
	case late(e.totalDeadline):
		return fail(ReasonDeadlineExceeded, fmt.Sprintf("The Job did not finish within its totalRunSeconds of %d", *r.Extensions.TotalRunSeconds))
	case tooManyIndexes:
		return fail(ReasonMaxFailedIndexesExceeded, fmt.Sprintf("Failed indexes (%d) exceed the maxFailedIndexes of %d", t.failedIndexes, *r.MaxFailedIndexes))
	case endedWithFailures:
		return fail(ReasonFailedIndexes, fmt.Sprintf("All indexes have ended, and %d failed", t.failedIndexes))
	case e.ruleSuccess != "":
		return Transition{SuccessCriteriaMet, ReasonSuccessPolicy, e.ruleSuccess}, true
	case done:
		return Transition{SuccessCriteriaMet, ReasonCompletionsReached, "Enough Pods have succeeded"}, true
	case r.Extensions.Stop != nil:
		return r.Extensions.Stop.verdict(), true
	}
	return Transition{}, false
}

func (s *Stop) verdict() Transition {
	t := Transition{FailureTarget, cmp.Or(s.Reason, ReasonStopped), cmp.Or(s.Message, "The Job was stopped")}
	if s.Outcome == Complete {
		t.Type = SuccessCriteriaMet
	}
	return t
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

// saturated converts a count for the status, where it must never wrap.
func saturated(n int64) int32 { return int32(min(n, math.MaxInt32)) }
