package jobset

import (
	"time"

	"github.com/jobplan/jobplan/internal/optional"
	"github.com/jobplan/jobplan/jobctl"
)

// Snapshot is what the caller sees of one set's children.
type Snapshot struct {
	// Children holds each child for as long as it or its Pods exist, old attempts and ended ones too.
	// Their order does not matter, and each attempt is listed once.
	Children []Child

	// Now is the present time. It is required.
	Now time.Time
	// Lag is how far the list may be behind: it shows everything that happened up to Now minus Lag. It
	// is zero for a caller that knows.
	Lag time.Duration
	// Monotonic promises that a snapshot shows all the children as they were at one moment, and is never
	// older than an earlier one, as with one informer. It saves most waiting for the Lag.
	Monotonic bool
}

// Ref names one attempt of one child.
type Ref struct {
	// Name is that of the set, the role and the child's index, joined by hyphens.
	Name string
	// Attempt counts the Jobs that were planned under the name, from 1.
	Attempt int32
}

// Child is what the caller sees of one child. ChildOf describes a Job. Only the Ref is required.
type Child struct {
	Ref

	// Verdict is empty, or SuccessCriteriaMet, FailureTarget, Complete or Failed. Failure rules match
	// its Reason and Message. Decided is when the outcome was fixed; if it is zero, Now stands in.
	Verdict jobctl.State
	Reason  Reason
	Message string
	Decided time.Time

	// Parallelism, Completions and Suspended are from the child's spec.
	Parallelism, Completions int32
	Suspended                bool
	// Active says that the child has an active Pod. Ready says that as many Pods as it runs at once
	// are ready or have succeeded.
	Active, Ready bool

	// Deleting says that the child has been told to go, by anyone.
	Deleting bool
	// Released says that a plan's Release has been carried out for the child.
	Released bool
	// Disowned says that the name is taken by something that is not the set's, or that the child has
	// stopped being the set's. It is neither counted nor deleted, and its Attempt may be 0.
	Disowned bool
}

// ChildOf describes an attempt from its Job's Name, Spec, Status and Deleting. It leaves Released and
// Disowned to the caller.
func ChildOf(job jobctl.Job, attempt int32) Child {
	spec, status := &job.Spec, &job.Status
	c := Child{
		Ref: Ref{job.Name, attempt}, Parallelism: optional.Or(spec.Parallelism, 1),
		Suspended: optional.Or(spec.Suspend, false), Active: status.Active > 0, Deleting: job.Deleting,
	}
	c.Completions = optional.Or(spec.Completions, c.Parallelism)
	needed := int(c.Completions)
	if spec.Extensions.Indexes != nil {
		needed = spec.Extensions.Indexes.Len()
	}
	c.Ready = int(status.Ready)+int(status.Succeeded) >= min(int(c.Parallelism), needed)
	if verdict, ok := status.Verdict(); ok {
		c.Verdict, c.Reason, c.Message, c.Decided = verdict.Type, verdict.Reason, verdict.Message, verdict.LastTransitionTime
	}
	for _, first := range status.Conditions {
		if first.Status == jobctl.True && (first.Type == jobctl.SuccessCriteriaMet || first.Type == jobctl.FailureTarget) {
			c.Decided = first.LastTransitionTime
		}
	}
	return c
}
