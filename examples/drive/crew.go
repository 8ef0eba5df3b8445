package drive

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/jobplan/jobplan/backoff"
)

// This file says who steps an object, and when. Its methods are called with the Loop's lock.

// crew is the goroutines that step objects. While any object is ready, one of them stands by. It gets
// to run only when a processor is free, so there are few of them unless steps block.
type crew struct {
	ctx     context.Context // is nil before Run
	size    int
	standby bool
	// resting counts the steps that wait for a commit, without a goroutine. Each keeps its place among the
	// Workers, or else its plan could grow old behind others' slow calls.
	resting int
	// closing says that Run is ending, and takes no more news.
	closing atomic.Bool
}

// places returns how many of the Workers are taken.
func (c *crew) places() int { return c.size + c.resting }

// push has an object stepped soon.
func (l *Loop) push(e *entry) {
	switch {
	case e.removed || l.crew.closing.Load():
	case e.stepping:
		e.pushed = true
	default:
		l.agenda.push(e)
		l.recruit()
	}
}

// notify is push for a change in an object's Pods, which has to wait out a pause.
func (l *Loop) notify(e *entry, now time.Time) {
	switch {
	case e.stepping:
		e.notified = true
	case now.Before(e.pausedUntil):
		l.schedule(e, sooner(e.due(), e.pausedUntil))
	default:
		l.push(e)
	}
}

func (l *Loop) recruit() {
	switch c := &l.crew; {
	case c.ctx == nil || l.agenda.idle():
	case l.simulator != nil && !c.closing.Load():
		l.timer.interrupt()
	case c.standby || l.simulator != nil && c.size > 0:
	case c.places() < l.options.Workers || l.agenda.hasHalfDone(): // which has a place already
		c.standby, c.size = true, c.size+1
		l.working.Add(1)
		go l.work(c.ctx)
	}
}

func (l *Loop) work(ctx context.Context) {
	defer l.working.Done()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.crew.standby = false
	// A plan that is saved is reported and carried out even if Run is ending.
	for l.agenda.hasHalfDone() || ctx.Err() == nil && !l.agenda.idle() && l.crew.places() <= l.options.Workers {
		e := l.agenda.pop()
		l.recruit()
		l.step(ctx, e)
	}
	l.crew.size--
	if l.crew.places() == 0 && ctx.Err() == nil {
		l.reportIdle()
	}
}

// outcome is what a step tells the Loop, besides a status.
type outcome struct {
	wait                    string
	wake                    time.Time
	demand, minShare, inUse int
	// expired asks for the object to be deleted, and gone for it to be removed.
	expired, gone bool
}

// step takes an object one step, or a Job as far as its commit. It lets go of the lock meanwhile.
func (l *Loop) step(ctx context.Context, e *entry) {
	switch {
	case e == &l.pool.turn:
		l.allot()
		return
	case e.resting != nil:
		l.resumeJob(e)
		return
	case e.removed || e.damaged && e.Deleted == "":
		return
	}
	e.stepping, e.answering = true, e.polled
	step, share := &stepContext{ctx, l, e, e.Data, e.Job, e.CronJob, e.JobSet}, l.shareOf(e)
	if e.Job != nil && e.Deleted == "" {
		l.stepJob(step, e, share)
		return
	}
	o := e.Object
	l.mu.Unlock()
	var out outcome
	var err error
	switch {
	case o.Deleted != "":
		out, err = l.cleanUp(step, e, &o)
	case o.CronJob == nil:
		out, err = l.stepJobSet(step, e, *o.JobSet)
	default:
		out, err = l.stepCronJob(step, e, &o)
	}
	l.mu.Lock()
	l.conclude(step, e, out, err)
}

// conclude records how a step went, and arranges the next.
func (l *Loop) conclude(step *stepContext, e *entry, out outcome, err error) {
	if err != nil && step.Err() != nil {
		e.stepping = false // Run is ending, which is no fault of the object's
		return
	}
	if err != nil {
		key := e.Key
		l.mu.Unlock()
		l.logError("a step failed, and will be tried again", err, "key", key)
		l.mu.Lock()
	}
	if e.answering {
		l.answerPoll(e)
	}
	now := l.now()
	if err == nil {
		e.Wait, e.inUse = out.wait, out.inUse
	}
	e.Wake = out.wake
	if l.pause(e, err, now) {
		e.Wait, e.Wake, out.demand = "", sooner(e.Wake, e.pausedUntil), min(e.seenPods(), e.inUse)
	}
	l.claim(e, out.demand, out.minShare)

	due := e.Wake
	if l.options.AfterStep != nil && !out.gone {
		o := e.frozen()
		l.callBack(func() { due = l.options.AfterStep(o) })
	}
	pushed, notified := e.pushed, e.notified
	e.stepping, e.pushed, e.notified = false, false, false
	l.schedule(e, due)
	switch {
	case out.gone:
		l.remove(e)
	case out.expired && err == nil:
		l.delete(e, reasonExpired)
	case pushed:
		l.push(e)
	case notified:
		l.notify(e, now)
	}
}

// pause keeps an object from being stepped too often, and reports whether it waits to retry a step.
// Meanwhile it claims no more Pods than it has, so that its errors do not keep the pool from others.
func (l *Loop) pause(e *entry, err error, now time.Time) (retrying bool) {
	switch {
	case e.Err != nil && now.Before(e.pausedUntil):
		return true
	case err != nil:
		e.Err, e.failures = err, e.failures+1
		curve := backoff.Exponential(100*time.Millisecond, 2, 30*time.Second).WithJitter(0.2, e.serial)
		e.pausedUntil = now.Add(curve.Delay(int(e.failures)))
		return true
	case e.Wait != waitsForShare: // or else the call that failed has not been tried again
		e.failures = 0
	}
	e.Err, e.pausedUntil = nil, time.Time{}
	// A step costs time for each Pod, so a step for each change of a large Job would be quadratic.
	if e.inUse > 1000 && l.simulator == nil {
		e.pausedUntil = now.Add(time.Duration(e.inUse) * time.Microsecond)
	}
	return false
}

// sooner returns the earlier of two times, of which zero is never.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
