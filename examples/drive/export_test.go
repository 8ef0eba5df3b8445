package drive

import (
	"context"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/jobctl"
)

// JobsAsRuns is the Loop's executor of runs, for CronJobs that the Loop does not step. Their keys are their UIDs.
type JobsAsRuns struct{ Loop *Loop }

func (j JobsAsRuns) of(cronJob *cronctl.CronJob) *jobsOf {
	j.Loop.mu.Lock()
	defer j.Loop.mu.Unlock()
	cronJob.Spec.JobTemplate.Spec.BackoffLimit = jobctl.Ptr[int32](0)
	if j.Loop.byUID[cronJob.UID] == nil {
		j.Loop.addNew(&entry{Object: Object{Key: cronJob.UID, CronJob: cronJob}, uid: cronJob.UID, damaged: true})
	}
	return &jobsOf{Loop: j.Loop, owner: j.Loop.byUID[cronJob.UID]}
}

func (j JobsAsRuns) Observe(ctx context.Context, c cronctl.CronJob) (cronctl.Snapshot, error) {
	return j.of(&c).Observe(ctx, c)
}

func (j JobsAsRuns) Create(ctx context.Context, c cronctl.CronJob, runs []cronctl.Creation) error {
	return j.of(&c).Create(ctx, c, runs)
}

func (j JobsAsRuns) Delete(ctx context.Context, c cronctl.CronJob, runs []cronctl.Deletion) error {
	return j.of(&c).Delete(ctx, c, runs)
}

func (j JobsAsRuns) Release(ctx context.Context, c cronctl.CronJob, names []string) error {
	return j.of(&c).Release(ctx, c, names)
}
