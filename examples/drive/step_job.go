package drive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jobplan/jobplan/jobctl"
)

// A Job's step is [Step] in two halves, so that no goroutine has to wait for the commit between them.
// stepJob is the first half, and carryOut the second. Both are called with the Loop's lock, and let go of it meanwhile.

// decision is what the first half leaves to the second.
type decision struct {
	step *stepContext
	plan jobctl.Plan
	next standing
	// commit is the one that saves the plan, if one has to be waited for.
	commit *batch
}

// decisions are used again, since they would be a sixth of the memory that a short Job goes through.
var decisions = sync.Pool{New: func() any { return new(decision) }}

func (l *Loop) stepJob(step *stepContext, e *entry, share *jobctl.Share) {
	d := decisions.Get().(*decision)
	d.step = step
	l.mu.Unlock()
	err := l.decide(d, e, share)
	l.mu.Lock()
	if err != nil {
		l.conclude(step, e, outcome{}, err)
		return
	}
	if needsSaving(&d.plan) {
		d.commit = l.startSave(step, e, &d.next)
	}
	if d.commit == nil {
		l.carryOut(d, e)
		return
	}
	e.resting, d.commit.resting = d, append(d.commit.resting, e)
	l.crew.resting++
	l.working.Add(1)
}

func (l *Loop) resumeJob(e *entry) {
	defer l.working.Done()
	d := e.resting
	e.resting = nil
	l.crew.resting--
	l.recruit() // the Job has just had two places: its own, and that of this goroutine
	l.carryOut(d, e)
}

func (l *Loop) decide(d *decision, e *entry, share *jobctl.Share) error {
	job := d.step.job
	snapshot, err := l.observe(d.step, job)
	if err != nil {
		return fmt.Errorf("observing Pods: %w", err)
	}
	snapshot.Share = cmp.Or(share, snapshot.Share)
	d.plan, err = jobctl.Reconcile(*job, snapshot)
	if err != nil {
		if unreadable := (*jobctl.UnreadableError)(nil); errors.As(err, &unreadable) {
			l.mu.Lock()
			defer l.mu.Unlock()
			e.inUse = len(snapshot.Running) // no plan can tell, and the Job must hold no more of the pool
		}
		return err
	}
	d.next = standing{Job: d.plan.Status, InUse: d.plan.InUse, Decided: e.decided}
	if _, judged := job.Status.Verdict(); !judged && e.attempt > 0 {
		d.next.Decided = decidedAt(&d.plan, &snapshot)
	}
	if needsSaving(&d.plan) && l.savesEachStep() {
		d.next.encoded = d.next.jobJSON()
	}
	return nil
}

func (l *Loop) carryOut(d *decision, e *entry) {
	step, plan, job := d.step, &d.plan, *d.step.job
	if needsSaving(plan) {
		if err := l.endSave(step, e, &d.next, d.commit); err != nil {
			l.conclude(step, e, outcome{}, err)
			return
		}
	}
	saved := e.Object
	l.mu.Unlock()
	l.reportAll(step, &saved, plan.Transitions)
	job.Status = plan.Status
	out, err := outcomeOf(plan), act(step, l.options.Executor, job, plan.Delete, plan.Create, plan.Release)
	*d = decision{}
	decisions.Put(d)
	l.mu.Lock()
	l.conclude(step, e, out, err)
}

func outcomeOf(plan *jobctl.Plan) outcome {
	out := outcome{wait: string(plan.Wait), wake: plan.Wake, demand: plan.Demand, minShare: plan.MinShare, inUse: plan.InUse, expired: plan.Expired}
	if plan.Demand > 0 { // a share has to cover the Pods that are stopping, or their successors wait
		out.demand += int(plan.Status.Terminating)
	}
	return out
}

// observe returns the executor's snapshot with the Loop's time.
func (l *Loop) observe(ctx context.Context, job *jobctl.Job) (jobctl.Snapshot, error) {
	asked := l.now()
	snapshot, err := l.options.Executor.Observe(ctx, *job)
	snapshot.Now, snapshot.Lag = l.date(asked, snapshot.Lag)
	return snapshot, err
}

// date returns the time for a snapshot that has just come. If it lags, it has aged on its way.
func (l *Loop) date(asked time.Time, lag time.Duration) (time.Time, time.Duration) {
	now := l.now()
	if lag > 0 {
		lag += max(0, now.Sub(asked))
	}
	return now, lag
}
