package drive

import (
	"context"
	"errors"
	"time"

	"github.com/jobplan/jobplan/jobctl"
)

func (l *Loop) stepJob(ctx context.Context, e *entry, job jobctl.Job, share *jobctl.Share) (outcome, error) {
	pods := &podsOf{Executor: l.options.Executor, loop: l, share: share}
	plan, err := Step(ctx, &job, pods, func(ctx context.Context, before jobctl.Job, plan jobctl.Plan) error {
		next := standing{Job: plan.Status, InUse: plan.InUse, Decided: e.decided}
		if _, judged := before.Status.Verdict(); !judged && e.attempt > 0 {
			next.Decided = decidedAt(&plan, &pods.seen)
		}
		return l.saveAndReport(ctx, e, &next, plan.Transitions)
	})
	if unreadable := (*jobctl.UnreadableError)(nil); errors.As(err, &unreadable) {
		l.countPods(ctx, e, job)
	}
	return outcomeOf(&plan), err
}

// countPods finds how many places a Job takes up when no plan can tell, so that it holds no more of the pool.
func (l *Loop) countPods(ctx context.Context, e *entry, job jobctl.Job) {
	if snapshot, err := l.options.Executor.Observe(ctx, job); err == nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		e.inUse = len(snapshot.Running)
	}
}

func (l *Loop) saveAndReport(ctx context.Context, e *entry, s *standing, transitions []jobctl.Transition) error {
	o, err := l.save(ctx, e, s)
	for i := 0; err == nil && i < len(transitions); i++ {
		t := &transitions[i]
		l.report(ctx, &o, Transition{string(t.Type), string(t.Reason), t.Message})
	}
	return err
}

func outcomeOf(plan *jobctl.Plan) outcome {
	out := outcome{wait: string(plan.Wait), wake: plan.Wake, demand: plan.Demand, minShare: plan.MinShare, inUse: plan.InUse, expired: plan.Expired}
	if plan.Demand > 0 { // a share has to cover the Pods that are stopping, or their successors wait
		out.demand += int(plan.Status.Terminating)
	}
	return out
}

// podsOf gives an executor's snapshots the Loop's time and the Job's share.
type podsOf struct {
	Executor
	loop  *Loop
	share *jobctl.Share
	seen  jobctl.Snapshot // the latest
}

func (p *podsOf) Observe(ctx context.Context, job jobctl.Job) (jobctl.Snapshot, error) {
	asked := p.loop.now()
	snapshot, err := p.Executor.Observe(ctx, job)
	snapshot.Now, snapshot.Lag = p.loop.date(asked, snapshot.Lag)
	if p.share != nil {
		snapshot.Share = p.share
	}
	p.seen = snapshot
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
