package drive

import (
	"context"
	"fmt"

	"github.com/jobplan/jobplan/cronctl"
)

// CronExecutor starts the runs of CronJobs, be they Jobs or any other work. As
// with an [Executor], each call has ended its work on return and may be repeated.
type CronExecutor interface {
	// Observe lists the CronJob's runs, each ended one for as long as it exists and
	// at least until it is released, with the present time and how far the lists may lag.
	Observe(ctx context.Context, cronJob cronctl.CronJob) (cronctl.Snapshot, error)
	// Delete removes runs, and stops those that have not ended. A run that is not
	// found is no error.
	Delete(ctx context.Context, cronJob cronctl.CronJob, runs []cronctl.Deletion) error
	// Create starts runs, at most one for a name. A run that exists is no error.
	Create(ctx context.Context, cronJob cronctl.CronJob, runs []cronctl.Creation) error
	// Release allows runs to be forgotten once they have ended or been deleted.
	Release(ctx context.Context, cronJob cronctl.CronJob, names []string) error
}

// CronSave stores plan.Status as the next status of cronJob, on the terms of [Save].
type CronSave func(ctx context.Context, cronJob cronctl.CronJob, plan cronctl.Plan) error

// CronStep is [Step] for a CronJob. Step again at the plan's Wake, and whenever
// the spec or a run changes.
func CronStep(ctx context.Context, cronJob *cronctl.CronJob, executor CronExecutor, save CronSave) (cronctl.Plan, error) {
	snapshot, err := executor.Observe(ctx, *cronJob)
	if err != nil {
		return cronctl.Plan{}, fmt.Errorf("observing runs: %w", err)
	}
	plan, err := cronctl.Reconcile(*cronJob, snapshot)
	if err != nil {
		return cronctl.Plan{}, err
	}
	if save != nil && (plan.Changed || len(plan.Create) > 0) {
		if err := save(ctx, *cronJob, plan); err != nil {
			return cronctl.Plan{}, fmt.Errorf("saving the status: %w", err)
		}
	}
	cronJob.Status = plan.Status
	return plan, act(ctx, executor, *cronJob, plan.Delete, plan.Create, plan.Release)
}
