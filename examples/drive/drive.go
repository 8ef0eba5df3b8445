// Package drive is the loop that carries out plans. It keeps the caller's duties
// in their order, so that a backend has only to implement [Executor].
package drive

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jobplan/jobplan/jobctl"
)

// Executor runs Pods. Each call deals with all that a plan has of its kind, so
// that the executor can batch and pace them, and has ended its work on return.
// Any call may be repeated. What is left undone comes back in the next plan.
type Executor interface {
	// Observe lists the Job's Pods, each ended one until it is released, with the
	// present time and how far the lists may lag. It reports as failed a Pod that
	// was lost, or refused for good.
	Observe(ctx context.Context, job jobctl.Job) (jobctl.Snapshot, error)
	// Delete tells Pods to stop. A Pod that is not found is no error.
	Delete(ctx context.Context, job jobctl.Job, pods []jobctl.Deletion) error
	// Create starts Pods, at most one for a name. A Pod that exists is no error.
	Create(ctx context.Context, job jobctl.Job, pods []jobctl.Creation) error
	// Release allows Pods to be forgotten once they have ended.
	Release(ctx context.Context, job jobctl.Job, names []string) error
}

// Save stores plan.Status as the next status of job. It must fail if the stored
// status is no longer job.Status. If plan.Changed is false it need only check that.
type Save func(ctx context.Context, job jobctl.Job, plan jobctl.Plan) error

// Step observes, decides, saves and acts, once. A nil save keeps the status in
// memory alone.
//
// Once the status is saved, Step sets job.Status and returns the plan, even if an
// action then fails. After an error, wait a little and step again.
func Step(ctx context.Context, job *jobctl.Job, executor Executor, save Save) (jobctl.Plan, error) {
	snapshot, err := executor.Observe(ctx, *job)
	if err != nil {
		return jobctl.Plan{}, fmt.Errorf("observing Pods: %w", err)
	}
	plan, err := jobctl.Reconcile(*job, snapshot)
	if err != nil {
		return jobctl.Plan{}, err
	}
	if save != nil && needsSaving(&plan) {
		if err := save(ctx, *job, plan); err != nil {
			return jobctl.Plan{}, fmt.Errorf("saving the status: %w", err)
		}
	}
	job.Status = plan.Status
	return plan, act(ctx, executor, *job, plan.Delete, plan.Create, plan.Release)
}

func needsSaving(plan *jobctl.Plan) bool { return plan.Changed || len(plan.Create) > 0 }

// actor is the half of an executor that changes things, for any kind of owner.
type actor[Owner, Deletion, Creation any] interface {
	Delete(context.Context, Owner, []Deletion) error
	Create(context.Context, Owner, []Creation) error
	Release(context.Context, Owner, []string) error
}

// act carries out a saved plan. Nothing is created unless all that had to make
// room for it has been deleted.
func act[O, D, C any](ctx context.Context, a actor[O, D, C], owner O, deletions []D, creations []C, releases []string) error {
	err := call(ctx, "deleting", a.Delete, owner, deletions)
	if err == nil {
		err = call(ctx, "creating", a.Create, owner, creations)
	}
	return errors.Join(err, call(ctx, "releasing", a.Release, owner, releases))
}

func call[O, T any](ctx context.Context, doing string, do func(context.Context, O, []T) error, owner O, items []T) error {
	if len(items) == 0 {
		return nil
	}
	if err := do(ctx, owner, items); err != nil {
		return fmt.Errorf("%s: %w", doing, err)
	}
	return nil
}

// Waiter is an Executor that can tell when there is something new to see.
type Waiter interface {
	Executor
	// Wait returns when a Pod has changed since the last Wait, or at the given
	// time unless that is zero. It may return early, and must if a call has left
	// work undone.
	Wait(ctx context.Context, until time.Time) error
}

// ErrStalled is Run's error for a Job that cannot go on until its spec is edited.
var ErrStalled = errors.New("the Job can make no more progress")

// Run steps one Job until it has finished. It returns at the first error, and can
// then be called again. That the Job failed is no error: job.Status tells.
func Run(ctx context.Context, job *jobctl.Job, executor Waiter, save Save) error {
	for {
		plan, err := Step(ctx, job, executor, save)
		switch {
		case err != nil:
			return err
		case job.Status.Finished():
			return nil
		case Stalled(plan):
			return fmt.Errorf("%w: %s", ErrStalled, plan.Wait)
		}
		if err := executor.Wait(ctx, plan.Wake); err != nil {
			return err
		}
	}
}

// Stalled reports whether a Job has no Pods, and nothing to wait for but an edit.
func Stalled(plan jobctl.Plan) bool {
	atRest := plan.Status.Active+plan.Status.Terminating == 0 && plan.Wake.IsZero()
	return atRest && (plan.Wait == jobctl.ReasonSuspended || plan.Wait == jobctl.ReasonNoParallelism ||
		plan.Wait == jobctl.ReasonJobDeleting)
}
