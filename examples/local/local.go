// Package local runs Go functions as the Pods of a Job, or as the runs of a CronJob.
//
// [Run] and [Repeat] are all that one Job or one schedule needs. For many, give an [Executor] to
// the loop of package drive.
package local

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/jobctl"
)

// Func is one task's work. It fails by returning an error or by panicking, and should return soon after
// ctx ends. In an Indexed Job, index is the task's. Failure rules see the ExitCode() of an error that has
// one, as that of os/exec does, and otherwise 1.
type Func func(ctx context.Context, index int) error

// Tasks returns the spec of count tasks, of which atOnce run at a time. A task that fails is tried again
// up to retriesEach times, after 50 ms and then twice as long each time, up to 5 s. Neither its waits nor
// its final failure hold up the others.
func Tasks(count, atOnce, retriesEach int) jobctl.Spec {
	var spec jobctl.Spec
	spec.CompletionMode = jobctl.Ptr(jobctl.Indexed)
	spec.Completions, spec.Parallelism = setting(count), setting(min(atOnce, max(count, 1), 100_000))
	spec.BackoffLimitPerIndex = setting(min(retriesEach, math.MaxInt32))
	spec.Extensions.Backoff = &jobctl.Backoff{BaseMilliseconds: jobctl.Ptr[int64](50), CapMilliseconds: jobctl.Ptr[int64](5000)}
	spec.Extensions.SkipWaitingIndexes, spec.Extensions.ManyFailedIndexes = true, true
	spec.Template.Spec.RestartPolicy = jobctl.RestartNever
	return spec
}

// setting turns a number that does not fit into one that validation refuses.
func setting(n int) *int32 {
	if n != int(int32(n)) {
		n = -1
	}
	return jobctl.Ptr(int32(n))
}

// Run runs a Job whose tasks call f, and returns when every task has. The error is nil only if the Job is
// Complete. Otherwise it wraps the last errors of up to ten tasks, and the cause of ctx if that has ended,
// which cancels the Job.
func Run(ctx context.Context, spec jobctl.Spec, f Func) (jobctl.Status, error) {
	spec.Template.Spec.RestartPolicy = cmp.Or(spec.Template.Spec.RestartPolicy, jobctl.RestartNever)
	job, err := jobctl.New("tasks", rand.Text(), spec)
	if err != nil {
		return jobctl.Status{}, err
	}
	failures := failures{retries: spec.BackoffLimitPerIndex}
	executor := &Executor{table: newTable(), report: failures.note,
		find:   func(jobctl.Job) (Func, error) { return f, nil },
		parent: func(context.Context) context.Context { return ctx }}
	err = drive.Run(ctx, &job, executor, nil)
	background := context.WithoutCancel(ctx)
	_ = executor.Close(background) // it fails only if its context ends
	if ctx.Err() != nil && !job.Status.Finished() {
		job = job.Cancel(context.Cause(ctx).Error())
		err = cmp.Or(drive.Run(background, &job, executor, nil), context.Cause(ctx))
	}
	if job.Status.Is(jobctl.Complete) {
		return job.Status, nil
	}
	if verdict, judged := job.Status.Verdict(); judged && err == nil {
		err = fmt.Errorf("the Job failed (%s): %s", verdict.Reason, verdict.Message)
	}
	return job.Status, errors.Join(append([]error{err}, failures.errors()...)...)
}

// Every returns the spec of a cron schedule, such as "30 2 * * *" or "@every 5s". Its times are in UTC
// unless you set TimeZone. A tick that finds the last run unfinished is skipped.
func Every(schedule string) cronctl.Spec {
	return cronctl.Spec{Settings: cronctl.Settings{Schedule: schedule, ConcurrencyPolicy: cronctl.Forbid}}
}

// Repeat calls f at each tick of a CronJob until ctx ends, and returns nil when the last call has.
// It logs the errors of f with log/slog.
func Repeat(ctx context.Context, spec cronctl.Spec, f func(ctx context.Context, tick time.Time) error) error {
	if spec.JobTemplate != nil {
		return errors.New("local: Repeat calls a function, and takes no jobTemplate")
	}
	loop, err := drive.Open(ctx, drive.Options{Runs: NewRuns(f)})
	if err == nil {
		err = loop.Submit(ctx, drive.Definition{Key: "repeat", CronJob: &spec})
	}
	if err != nil {
		return err
	}
	o, _ := loop.Get("repeat")
	if schedule, _ := o.CronJob.Schedule(); schedule.Next(time.Unix(0, 0)).IsZero() {
		return fmt.Errorf("local: the schedule %q has no tick, ever", spec.Schedule)
	}
	return loop.Run(ctx)
}
