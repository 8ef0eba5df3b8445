package engine

import (
	"context"
	"time"

	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/examples/manifest"
	"github.com/jobplan/jobplan/jobctl"
)

// Job is a Job of a manifest, or a run of a CronJob.
type Job struct {
	jobctl.Job
	Meta
	// ScheduledAt is the tick of a CronJob's run, and otherwise zero.
	ScheduledAt time.Time
	// Deleted says why the Job is gone, or is to go once its Pods have stopped.
	Deleted string
	// GivenUp says that a simulation has stopped the Job, which would retry for ever.
	GivenUp bool

	task
	pod   manifest.PodTemplate
	owner *CronJob
	// released says that the owner has accounted for the Job.
	released bool
	// done says that it will have no more Pods, and removed that the engine has let go of it.
	done, removed bool
	patience
}

// Meta is the part of an object's metadata that no decision reads.
type Meta struct {
	Namespace   string            `json:"namespace"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

const reasonExpired = "TTLExpired"

// Indexed reports whether the Job's Pods have completion indexes.
func (j *Job) Indexed() bool { return *j.Spec.CompletionMode == jobctl.Indexed }

// EndTime returns when the Job became Complete or Failed, or zero if it has not.
func (j *Job) EndTime() time.Time {
	if !j.Status.Finished() {
		return time.Time{}
	}
	verdict, _ := j.Status.Verdict()
	return verdict.LastTransitionTime
}

// add makes a Job part of the run.
func (e *Engine) add(j *Job) error {
	j.object, j.label = j, e.labelOf("job", j.Namespace, j.Name)
	e.jobs[j.UID] = j
	e.progress.count(&j.Status, 1)
	e.result.Failed = e.result.Failed || j.Status.Is(jobctl.Failed)
	e.agenda.push(&j.task)
	e.Reporter.JobAdded(j)
	return e.pods.Add(j.Job, j.Namespace, j.pod)
}

func (j *Job) step(ctx context.Context, e *Engine) error {
	switch {
	case j.removed:
		return nil
	case j.Deleted != "":
		return e.remove(ctx, j)
	case j.GivenUp:
		return nil
	}
	plan, err := drive.Step(ctx, &j.Job, e.pods, func(_ context.Context, _ jobctl.Job, plan jobctl.Plan) error {
		return e.saveJob(j, &plan)
	})
	if err != nil {
		return err
	}

	finished, stalled := j.Status.Finished(), drive.Stalled(plan)
	switch {
	case finished:
		e.markDone(j)
	case e.simulated() && e.hopeless(j):
		return e.giveUp(ctx, j)
	case stalled && j.wait != string(plan.Wait):
		e.say(&j.task, Event{What: "can make no more progress", Reason: string(plan.Wait), Tone: Unfinished})
	}
	wake := plan.Wake
	if plan.Wait != jobctl.ReasonRetryDelay {
		j.retry = time.Time{}
	} else if wake, err = e.awaitRetry(ctx, j, wake); err != nil {
		return err
	}
	// Nobody would sit through a time to live, but virtual time is free.
	expiring := e.simulated() && !wake.IsZero()
	e.plan(&j.task, !finished && !stalled || expiring, string(plan.Wait), wake)
	if plan.Expired {
		e.delete(j, reasonExpired)
	}
	return nil
}

// saveJob is the first of the caller's duties. The state's lock keeps other writers away.
func (e *Engine) saveJob(j *Job, plan *jobctl.Plan) error {
	if !plan.Changed {
		return nil
	}
	old := j.Status
	j.Status = plan.Status
	if err := e.save(&j.task); err != nil {
		j.Status = old
		return err
	}
	e.progress.count(&old, -1)
	e.progress.count(&j.Status, 1)
	for _, t := range plan.Transitions {
		event := Event{What: string(t.Type), Reason: string(t.Reason), Detail: t.Message}
		switch t.Type {
		case jobctl.Started, jobctl.Suspended, jobctl.Resumed:
			event.Reason, event.Detail = "", "" // they would say the same again
		case jobctl.SuccessCriteriaMet, jobctl.FailureTarget:
			if j.Status.Finished() {
				continue
			}
		case jobctl.Complete:
			event.Tone = Good
		case jobctl.Failed:
			event.Tone, e.result.Failed = Bad, true
		}
		e.say(&j.task, event)
	}
	if j.owner != nil && j.Status.Finished() {
		e.agenda.push(&j.owner.task)
	}
	return nil
}

func (e *Engine) markDone(j *Job) {
	if !j.done {
		j.done = true
		e.Reporter.JobDone(j)
	}
}

// setIdle records that a Job's Pods have been stopped without its say.
func (e *Engine) setIdle(j *Job) {
	e.progress.Running -= int64(j.Status.Active + j.Status.Terminating)
	j.Status.Active, j.Status.Ready, j.Status.Terminating = 0, 0, 0
}

// delete starts to remove a Job. It is not reconciled again: the Pods that are
// stopped for this are no failures of its own.
func (e *Engine) delete(j *Job, reason string) {
	if j.Deleted == "" {
		j.Deleted = reason
		e.touch(&j.task)
		e.agenda.push(&j.task)
		e.say(&j.task, Event{What: "deleted", Reason: reason})
	}
}

// stopPods tells all of a Job's Pods to stop, and reports whether it has none left.
func (e *Engine) stopPods(ctx context.Context, j *Job, reason jobctl.Reason) (bool, error) {
	snapshot, err := e.pods.Observe(ctx, j.Job)
	if err != nil {
		return false, err
	}
	var deletions []jobctl.Deletion
	for _, pod := range snapshot.Running {
		if pod.Deleted.IsZero() {
			deletions = append(deletions, jobctl.Deletion{Name: pod.Name, Reason: reason})
		}
	}
	if len(deletions) > 0 {
		err = e.pods.Delete(ctx, j.Job, deletions)
	}
	return len(snapshot.Running) == 0, err
}

// remove lets go of a deleted Job once its Pods have stopped and its owner has released it.
func (e *Engine) remove(ctx context.Context, j *Job) error {
	if !j.done {
		// A crash must not bring back a Job whose Pods were stopped.
		if err := e.save(&j.task); err != nil {
			return err
		}
		if stopped, err := e.stopPods(ctx, j, jobctl.Reason(j.Deleted)); !stopped || err != nil {
			e.plan(&j.task, true, string(jobctl.ReasonPodsTerminating), time.Time{})
			return err
		}
		e.setIdle(j)
		e.markDone(j)
	}
	e.plan(&j.task, false, "", time.Time{})
	if j.owner != nil && !j.released {
		return nil
	}
	if err := e.pods.Forget(j.UID); err != nil {
		return err
	}
	j.removed = true
	delete(e.jobs, j.UID)
	if j.owner != nil {
		j.owner.drop(e, j)
	}
	return e.save(&j.task)
}
