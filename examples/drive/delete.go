package drive

import (
	"context"
	"slices"
	"time"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/jobctl"
)

// The Loop's own reasons to delete an object.
const (
	reasonRequested = "Requested"
	reasonExpired   = "TTLExpired"
)

// delete starts to remove an object. It is not reconciled again: the Pods that are stopped for this are
// no failures of its own.
func (l *Loop) delete(e *entry, reason string) {
	if e.Deleted != "" {
		return
	}
	e.Deleted, e.Err = reason, nil
	if l.byKey[e.Key] == e {
		delete(l.byKey, e.Key)
	}
	if e.owner == nil {
		l.deletions++
	} else {
		e.owner.shown = 0
	}
	e.endWaits()
	l.touch(e)
	l.push(e)
	for _, child := range e.children {
		l.delete(child, reason)
	}
}

// cleanUp is the step of a deleted object. It stops and releases all that the object has started. The
// object is gone once nothing runs, no snapshot can still be hiding anything, and its owner has let go.
func (l *Loop) cleanUp(ctx context.Context, e *entry, o *Object) (out outcome, err error) {
	if e.cleaning == nil {
		// A crash must not bring back a Job whose Pods were stopped.
		if _, err := l.save(ctx, e, nil); err != nil {
			return out, err
		}
		e.cleaning = jobctl.Ptr(l.now())
		l.report(ctx, o, Transition{Type: Deleted, Reason: o.Deleted})
	}
	var lag time.Duration
	switch {
	case l.lacksExecutor(o) != nil:
	case o.Job != nil:
		out, lag, err = l.stopPods(ctx, o)
	case o.CronJob != nil && !o.ownsJobs():
		out, lag, err = l.stopRuns(ctx, *o.CronJob)
	}

	l.mu.Lock()
	held := len(e.children) > 0 || e.owner != nil && e.owner.Deleted == "" && !e.released && e.owner.ownsJobs()
	if certain := e.cleaning.Add(lag); lag > 0 && l.now().Before(certain) {
		out.wait, out.wake, out.inUse = string(jobctl.ReasonPodsUnseen), sooner(out.wake, certain), max(out.inUse, e.inUse)
	}
	if out.wait == "" && held && e.owner != nil {
		l.push(e.owner)
	}
	l.mu.Unlock()
	if err != nil || out.wait != "" || held {
		return out, err
	}

	if o.Job != nil {
		err = forget(l.options.Executor, e.uid)
	} else if o.CronJob != nil && !o.ownsJobs() {
		err = forget(l.options.Runs, e.uid)
	}
	if err == nil {
		l.report(ctx, o, Transition{Type: Removed, Reason: o.Deleted})
	}
	return outcome{gone: err == nil}, err
}

func forget(executor any, uid string) error {
	switch executor := executor.(type) {
	case interface{ Forget(string) error }:
		return executor.Forget(uid)
	case interface{ Forget(string) }:
		executor.Forget(uid)
	}
	return nil
}

func (l *Loop) stopPods(ctx context.Context, o *Object) (out outcome, lag time.Duration, err error) {
	snapshot, err := l.observe(ctx, o.Job)
	if err != nil {
		return out, 0, err
	}
	var deletions []jobctl.Deletion
	for _, pod := range snapshot.Running {
		if pod.Disowned {
			continue
		}
		out.wait, out.inUse = string(jobctl.ReasonPodsTerminating), out.inUse+1
		deletion := jobctl.Deletion{Name: pod.Name, Reason: jobctl.Reason(o.Deleted)}
		if timeout := o.Job.Spec.Extensions.TerminatingTimeoutSeconds; timeout != nil && !pod.Deleted.IsZero() {
			limit := pod.Deleted.Add(time.Duration(min(*timeout, 1<<32)) * time.Second)
			deletion.Force = !snapshot.Now.Before(limit)
			if !deletion.Force {
				out.wake = sooner(out.wake, limit)
			}
		}
		if pod.Deleted.IsZero() || deletion.Force {
			deletions = append(deletions, deletion)
		}
	}
	var names []string
	for _, pod := range slices.Concat(snapshot.Running, snapshot.Succeeded, snapshot.Failed) {
		if !pod.Released {
			names = append(names, pod.Name)
		}
	}
	return out, snapshot.Lag, act(ctx, l.options.Executor, *o.Job, deletions, nil, names)
}

func (l *Loop) stopRuns(ctx context.Context, cronJob cronctl.CronJob) (out outcome, lag time.Duration, err error) {
	snapshot, err := runsOf{l}.Observe(ctx, cronJob)
	if err != nil {
		return out, 0, err
	}
	var deletions []cronctl.Deletion
	var names []string
	for i, run := range slices.Concat(snapshot.Running, snapshot.Succeeded, snapshot.Failed) {
		if i < len(snapshot.Running) && !run.Disowned {
			out.wait = string(cronctl.ReasonCronJobDeleting)
		}
		if !run.Deleting && !run.Disowned {
			deletions = append(deletions, cronctl.Deletion{Name: run.Name, Reason: cronctl.ReasonCronJobDeleting})
		}
		if !run.Released {
			names = append(names, run.Name)
		}
	}
	return out, snapshot.Lag, act(ctx, l.options.Runs, cronJob, deletions, nil, names)
}

// remove lets go of an object that has been cleaned up after. A crash before the next commit only
// means cleaning up again.
func (l *Loop) remove(e *entry) {
	e.removed = true
	delete(l.byUID, e.uid)
	l.claim(e, 0, 0)
	l.touch(e)
	if owner := e.owner; owner != nil {
		i, _ := slices.BinarySearchFunc(owner.children, e, byCreation)
		owner.children, owner.shown = slices.Delete(owner.children, i, i+1), 0
		if !e.Finished() || owner.Deleted != "" || owner.JobSet != nil {
			l.push(owner)
		}
	}
}
