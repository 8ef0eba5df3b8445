package crontest

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobtest"
)

// Executor starts runs. It has the methods of the CronExecutor in examples/drive.
type Executor interface {
	Observe(ctx context.Context, cronJob cronctl.CronJob) (cronctl.Snapshot, error)
	Delete(ctx context.Context, cronJob cronctl.CronJob, runs []cronctl.Deletion) error
	Create(ctx context.Context, cronJob cronctl.CronJob, runs []cronctl.Creation) error
	Release(ctx context.Context, cronJob cronctl.CronJob, names []string) error
}

// Rig is an executor of runs under test. Its fields mean what those of [jobtest.Rig] do, with a
// CronJob's runs in place of a Job's Pods, and the first three are required.
type Rig struct {
	Executor Executor
	// Assign never asks for Stubborn work. A run whose work has an ExitCode fails.
	Assign func(cronJob cronctl.CronJob, work jobtest.Work)
	Census func(cronJob cronctl.CronJob) (started, running int)

	Restart      func() Executor
	Intercept    func(through func(call func() error) error)
	Purge        func()
	Lose, Refuse func(cronJob cronctl.CronJob)
	Occupy       func(cronJob cronctl.CronJob, name string)

	Sleep           func(time.Duration)
	Patience, Quiet time.Duration
}

// TestExecutor tells whether an executor of runs keeps the caller's duties. Those are the same as
// for Pods, so it runs the trials of [jobtest.TestExecutor], whose messages call a run a Pod.
func TestExecutor(t *testing.T, setUp func(t *testing.T) Rig) {
	t.Helper()
	jobtest.TestExecutor(t, func(t *testing.T) jobtest.Rig { return setUp(t).forPods() })
}

func (r Rig) forPods() jobtest.Rig {
	if r.Executor == nil || r.Assign == nil || r.Census == nil {
		return jobtest.Rig{} // which is refused
	}
	causes := new(sync.Map)
	pods := jobtest.Rig{
		Executor: runsAsPods{r.Executor, causes, r.Census},
		Assign: func(job jobctl.Job, work jobtest.Work) {
			if work.ExitCode == 0 {
				causes.Store(job.UID, jobctl.PodLost)
			}
			work.Stubborn = false
			r.Assign(cronJobFor(job), work)
		},
		Census:    func(job jobctl.Job) (int, int) { return r.Census(cronJobFor(job)) },
		Intercept: r.Intercept, Purge: r.Purge, Sleep: r.Sleep, Patience: r.Patience, Quiet: r.Quiet,
	}
	if r.Restart != nil {
		pods.Restart = func() jobtest.Executor { return runsAsPods{r.Restart(), causes, r.Census} }
	}
	if r.Lose != nil {
		pods.Lose = func(job jobctl.Job) { r.Lose(cronJobFor(job)) }
	}
	if r.Refuse != nil {
		pods.Refuse = func(job jobctl.Job) {
			causes.Store(job.UID, jobctl.PodRefused)
			r.Refuse(cronJobFor(job))
		}
	}
	if r.Occupy != nil {
		pods.Occupy = func(job jobctl.Job, name string) { r.Occupy(cronJobFor(job), name) }
	}
	return pods
}

var trialTick = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func cronJobFor(job jobctl.Job) cronctl.CronJob {
	spec := cronctl.Spec{Settings: cronctl.Settings{Schedule: "@daily"}, JobTemplate: &cronctl.JobTemplate{}}
	spec.JobTemplate.Spec.Template.Spec = job.Spec.Template.Spec
	return cronctl.CronJob{Name: job.Name, UID: job.UID, Created: trialTick.Add(-time.Hour), Spec: spec}
}

// runsAsPods lets an executor of runs pass for one of Pods.
type runsAsPods struct {
	Executor
	// causes has, by UID, the only way in which a Job's work can fail, since a run does not tell.
	causes *sync.Map
	census func(cronctl.CronJob) (started, running int)
}

func (e runsAsPods) Observe(ctx context.Context, job jobctl.Job) (jobctl.Snapshot, error) {
	runs, err := e.Executor.Observe(ctx, cronJobFor(job))
	// A deleted run need never be listed as ended, so the census has to tell that its work has stopped.
	kept := slices.DeleteFunc(slices.Clone(runs.Running), func(run cronctl.Run) bool { return run.Deleting })
	if _, running := e.census(cronJobFor(job)); running <= len(kept) {
		deleted := slices.DeleteFunc(slices.Clone(runs.Running), func(run cronctl.Run) bool { return !run.Deleting })
		runs.Running, runs.Failed = kept, slices.Concat(runs.Failed, deleted)
	}
	var conditions []jobctl.PodCondition
	if cause, ok := e.causes.Load(job.UID); ok {
		conditions = []jobctl.PodCondition{{Type: cause.(jobctl.PodConditionType)}}
	}
	pods := func(list []cronctl.Run) []jobctl.Pod {
		return convert(list, func(run cronctl.Run) jobctl.Pod {
			pod := jobctl.Pod{Name: run.Name, Released: run.Released, Disowned: run.Disowned, Conditions: conditions}
			if run.Deleting {
				pod.Deleted = runs.Now
			}
			return pod
		})
	}
	return jobctl.Snapshot{Running: pods(runs.Running), Succeeded: pods(runs.Succeeded), Failed: pods(runs.Failed), Now: runs.Now, Lag: runs.Lag}, err
}

func (e runsAsPods) Delete(ctx context.Context, job jobctl.Job, pods []jobctl.Deletion) error {
	return e.Executor.Delete(ctx, cronJobFor(job), convert(pods, func(d jobctl.Deletion) cronctl.Deletion {
		return cronctl.Deletion{Name: d.Name, Reason: cronctl.ReasonReplaced}
	}))
}

func (e runsAsPods) Create(ctx context.Context, job jobctl.Job, pods []jobctl.Creation) error {
	return e.Executor.Create(ctx, cronJobFor(job), convert(pods, func(c jobctl.Creation) cronctl.Creation {
		return cronctl.Creation{Name: c.Name, Tick: trialTick.AddDate(0, 0, int(c.Slot+10*c.Attempt)), Reason: cronctl.ReasonScheduled}
	}))
}

func (e runsAsPods) Release(ctx context.Context, job jobctl.Job, names []string) error {
	return e.Executor.Release(ctx, cronJobFor(job), names)
}

func convert[From, To any](list []From, each func(From) To) (converted []To) {
	for _, item := range list {
		converted = append(converted, each(item))
	}
	return converted
}
