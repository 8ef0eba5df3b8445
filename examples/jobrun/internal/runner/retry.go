package runner

import (
	"context"
	"fmt"
	"time"

	"github.com/jobplan/jobplan/jobctl"
)

// exactWidth is the most Pods at once for which every time in a simulation is exact.
const exactWidth = 1000

// awaitRetry says for how long a Job waits for a retry. It returns that time, and when to step the Job again.
func (r *Runner) awaitRetry(j *Job, wake time.Time) (retry, _ time.Time) {
	retry = r.retryTime(j, wake)
	if r.simulated() && batchesRetries(&j.Spec) && !retry.IsZero() && retry.Equal(wake) {
		wake = r.batch(j, retry)
		retry = wake
	}
	if told := j.wait == string(jobctl.ReasonRetryDelay) && retry.Equal(j.until); !retry.IsZero() && !told {
		r.say(&j.subject, Event{What: "waiting", Reason: string(jobctl.ReasonRetryDelay), Tone: Waiting,
			Detail: Span(max(0, retry.Sub(r.now()))) + ", until " + stamp(retry)})
	}
	return retry, wake
}

// retryTime returns when a retry delay ends, or zero if that is not known. A plan's Wake
// may be a deadline or a timeout that comes first. Deciding has no side effects, so we
// can ask what it would be without those.
func (r *Runner) retryTime(j *Job, wake time.Time) time.Time {
	job := j.Job
	spec, x := &job.Spec, &job.Spec.Extensions
	limited := false
	for _, limit := range []**int64{&spec.ActiveDeadlineSeconds, &x.TotalRunSeconds, &x.PendingTimeoutSeconds, &x.RunTimeoutSeconds, &x.TerminatingTimeoutSeconds} {
		limited, *limit = limited || *limit != nil, nil
	}
	if !limited {
		return wake
	}
	snapshot, _ := r.pods.Observe(context.Background(), job) // after an error it has no time, and so no plan
	if plan, _ := jobctl.Reconcile(job, snapshot); plan.Wait == jobctl.ReasonRetryDelay {
		return plan.Wake
	}
	return time.Time{} // real Pods have changed meanwhile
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
func (r *Runner) batch(j *Job, retry time.Time) time.Time {
	if !r.batching {
		r.batching = true
		r.Reporter.Note(fmt.Sprintf("%s has jitter and over %d Pods at once: to save time, its retries are simulated up to 1s late", j.label, exactWidth))
	}
	fraction := time.Duration(j.Status.StartTime.Nanosecond())
	wake := retry.Add(time.Second - 1 - fraction).Truncate(time.Second).Add(fraction)
	timeout := j.Spec.Extensions.RunTimeoutSeconds
	if timeout == nil || *timeout > farthestDeadline {
		return wake
	}
	snapshot, _ := r.simulator.Observe(context.Background(), j.Job)
	for _, pod := range snapshot.Running {
		if limit := pod.Started.Add(time.Duration(*timeout) * time.Second); limit.Before(wake) {
			wake = later(limit, retry)
		}
	}
	return wake
}
