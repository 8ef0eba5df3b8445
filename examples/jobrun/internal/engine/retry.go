package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/jobplan/jobplan/jobctl"
)

// exactWidth is the most Pods at once for which jittered retries are simulated one by one.
const exactWidth = 1000

// awaitRetry says for how long a Job waits for a retry, and returns when to step it again.
func (e *Engine) awaitRetry(ctx context.Context, j *Job, wake time.Time) (time.Time, error) {
	retry, err := e.retryTime(ctx, j, wake)
	if err != nil {
		return wake, err
	}
	if e.simulated() && batchesRetries(&j.Spec) && !retry.IsZero() && retry.Equal(wake) {
		if wake, err = e.batch(ctx, j, retry); err != nil {
			return wake, err
		}
		retry = wake
	}
	if !retry.IsZero() && !retry.Equal(j.retry) {
		e.say(&j.task, Event{What: "waiting", Reason: string(jobctl.ReasonRetryDelay), Tone: Waiting,
			Detail: Span(max(0, retry.Sub(e.pods.Now()))) + ", until " + stamp(retry)})
	}
	j.retry = retry
	return wake, nil
}

// retryTime returns when a retry delay ends, or zero if that is not known. A plan's Wake
// may be a deadline or a timeout that comes first. Deciding has no side effects, so we
// can ask what it would be without those.
func (e *Engine) retryTime(ctx context.Context, j *Job, wake time.Time) (time.Time, error) {
	job := j.Job
	spec, x := &job.Spec, &job.Spec.Extensions
	limited := false
	for _, limit := range []**int64{&spec.ActiveDeadlineSeconds, &x.TotalRunSeconds, &x.PendingTimeoutSeconds, &x.RunTimeoutSeconds, &x.TerminatingTimeoutSeconds} {
		limited, *limit = limited || *limit != nil, nil
	}
	if !limited {
		return wake, nil
	}
	snapshot, err := e.pods.Observe(ctx, job)
	if err != nil {
		return time.Time{}, err
	}
	plan, err := jobctl.Reconcile(job, snapshot)
	if plan.Wait != jobctl.ReasonRetryDelay { // real Pods have changed meanwhile
		return time.Time{}, err
	}
	return plan.Wake, err
}

// batchesRetries reports whether a simulation of the Job would take quadratic time: jitter
// gives each index an instant of its own, and each step looks at all that run or wait.
// In real time, a slow step makes its own batches.
func batchesRetries(spec *jobctl.Spec) bool {
	curve := spec.Extensions.Backoff
	return curve != nil && curve.JitterPercent > 0 && spec.BackoffLimitPerIndex != nil && width(spec) > exactWidth
}

// batch puts a retry off to a whole second from the Job's start, on which its deadline
// falls too, but not past a Pod's run timeout.
func (e *Engine) batch(ctx context.Context, j *Job, retry time.Time) (time.Time, error) {
	if !e.batching {
		e.batching = true
		e.Reporter.Note(fmt.Sprintf("%s has jitter and over %d Pods at once: to save time, its retries are simulated up to 1s late", j.label, exactWidth))
	}
	fraction := time.Duration(j.Status.StartTime.Nanosecond())
	wake := retry.Add(time.Second - 1 - fraction).Truncate(time.Second).Add(fraction)
	timeout := j.Spec.Extensions.RunTimeoutSeconds
	if timeout == nil || *timeout > farthestDeadline {
		return wake, nil
	}
	snapshot, err := e.pods.Observe(ctx, j.Job)
	for _, pod := range snapshot.Running {
		if limit := pod.Started.Add(time.Duration(*timeout) * time.Second); limit.Before(wake) {
			wake = later(limit, retry)
		}
	}
	return wake, err
}
