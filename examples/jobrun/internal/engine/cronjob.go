package engine

import (
	"context"
	"slices"
	"time"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/examples/manifest"
	"github.com/jobplan/jobplan/jobctl"
)

// CronJob is a CronJob of a manifest.
type CronJob struct {
	cronctl.CronJob
	Meta
	// Jobs are its runs that have not been removed, oldest first.
	Jobs  []*Job
	Tally Tally

	task
	pod manifest.PodTemplate
}

// Tally counts what has become of a CronJob's ticks.
type Tally struct {
	Started   int64 `json:"started"`
	Succeeded int64 `json:"succeeded"`
	Failed    int64 `json:"failed"`
	Replaced  int64 `json:"replaced"`
	Skipped   int64 `json:"skipped"`
}

func (c *CronJob) step(ctx context.Context, e *Engine) error {
	plan, err := drive.CronStep(ctx, &c.CronJob, runs{e, c}, func(_ context.Context, _ cronctl.CronJob, plan cronctl.Plan) error {
		return e.saveCronJob(c, &plan)
	})
	if err != nil {
		return err
	}
	busy := !plan.Wake.IsZero()
	// A CronJob that waits for one of its Jobs goes on when that does.
	held := plan.Wait != "" && plan.Wait != cronctl.ReasonAlreadyActive && plan.Wait != cronctl.ReasonRunsUnseen
	if !busy && held && c.wait != string(plan.Wait) {
		e.say(&c.task, Event{What: "can make no more progress", Reason: string(plan.Wait), Tone: Unfinished})
	}
	e.plan(&c.task, busy, string(plan.Wait), plan.Wake)
	return nil
}

func (e *Engine) saveCronJob(c *CronJob, plan *cronctl.Plan) error {
	if !plan.Changed {
		return nil
	}
	status, tally := c.Status, c.Tally
	c.Status = plan.Status
	for i := range plan.Transitions {
		c.Tally.add(&plan.Transitions[i])
	}
	if err := e.save(&c.task); err != nil {
		c.Status, c.Tally = status, tally
		return err
	}
	for _, t := range plan.Transitions {
		event := Event{What: string(t.Type), Reason: string(t.Reason), Detail: t.Message}
		switch t.Type {
		case cronctl.Ended:
			continue // the Job has said so
		case cronctl.Skipped, cronctl.Withdrawn, cronctl.Paused, cronctl.Warning:
			event.Tone = Waiting
		}
		e.say(&c.task, event)
	}
	return nil
}

func (n *Tally) add(t *cronctl.Transition) {
	switch {
	case t.Type == cronctl.Planned:
		n.Started++
	case t.Type == cronctl.Skipped:
		n.Skipped += t.Count
	case t.Reason == cronctl.ReasonSucceeded:
		n.Succeeded++
	case t.Reason == cronctl.ReasonFailed:
		n.Failed++
	case t.Reason == cronctl.ReasonReplaced:
		n.Replaced++
	}
}

// drop takes a removed Job off the list.
func (c *CronJob) drop(e *Engine, j *Job) {
	i := slices.Index(c.Jobs, j)
	c.Jobs = slices.Delete(c.Jobs, i, i+1)
	if !j.Status.Finished() {
		e.agenda.push(&c.task)
	}
}

func (c *CronJob) find(name string) *Job {
	for _, j := range c.Jobs {
		if j.Name == name {
			return j
		}
	}
	return nil
}

// runs is the executor of one CronJob: its runs are Jobs of the engine.
type runs struct {
	engine *Engine
	owner  *CronJob
}

func (r runs) Observe(context.Context, cronctl.CronJob) (cronctl.Snapshot, error) {
	// Reconcile keeps none of the lists, so one set serves all calls.
	s := &r.engine.runLists
	s.Running, s.Succeeded, s.Failed, s.Now = s.Running[:0], s.Succeeded[:0], s.Failed[:0], r.engine.pods.Now()
	for _, j := range r.owner.Jobs {
		run := cronctl.Run{Name: j.Name, UID: j.UID, Started: j.Status.StartTime, Deleting: j.Deleted != "", Released: j.released}
		list := &s.Running
		switch verdict, _ := j.Status.Verdict(); verdict.Type {
		case jobctl.Complete:
			list, run.Finished = &s.Succeeded, verdict.LastTransitionTime
		case jobctl.Failed:
			list, run.Finished = &s.Failed, verdict.LastTransitionTime
		}
		*list = append(*list, run)
	}
	return *s, nil
}

func (r runs) Delete(_ context.Context, _ cronctl.CronJob, deletions []cronctl.Deletion) error {
	for _, d := range deletions {
		if j := r.owner.find(d.Name); j != nil {
			r.engine.delete(j, string(d.Reason))
		}
	}
	return nil
}

func (r runs) Create(_ context.Context, cronJob cronctl.CronJob, creations []cronctl.Creation) error {
	e, c := r.engine, r.owner
	for _, run := range creations {
		if c.find(run.Name) != nil {
			continue
		}
		template := cronJob.Stamp(run)
		job, err := jobctl.New(run.Name, newUID(c.UID+"/"+run.Name, time.Time{}), template.Spec)
		if err != nil {
			return err
		}
		j := &Job{Job: job, ScheduledAt: run.Tick, pod: c.pod, owner: c}
		j.Meta = Meta{c.Namespace, template.Metadata.Labels, template.Metadata.Annotations}
		j.serial, c.Jobs = e.state.nextSerial(), append(c.Jobs, j)
		e.touch(&j.task) // it is saved before its first Pod starts, and with any status that has seen it
		if err := e.add(j); err != nil {
			return err
		}
	}
	e.agenda.push(&c.task)
	return nil
}

func (r runs) Release(_ context.Context, _ cronctl.CronJob, names []string) error {
	for _, name := range names {
		if j := r.owner.find(name); j != nil {
			j.released = true
			if j.Deleted != "" {
				r.engine.agenda.push(&j.task)
			}
		}
	}
	return nil
}
