package drive

import (
	"context"
	"errors"
	"time"

	"github.com/jobplan/jobplan/jobctl/sim"
)

// Clock is a Loop's time.
type Clock interface {
	Now() time.Time
	// Wait returns when ctx ends, or at the given time unless that is zero. It may return early.
	Wait(ctx context.Context, until time.Time) error
}

// Simulator is a Clock whose time moves only in Wait, as that of a [sim.Cluster] does. Its Wait
// also returns when a Pod changes.
//
// A Loop on a Simulator does everything on the goroutine of Run, in a fixed order, and lets time move
// only when nothing is left to do. Since nothing comes of a simulation, it saves its statuses a few
// times a second, and not before each action.
type Simulator interface {
	Clock
	Changed() []string
	// Advance moves the time on. Having it is what tells a Simulator from a real executor with a clock.
	Advance(to time.Time)
}

type systemClock struct{}

func (systemClock) Now() time.Time { return time.Now() }

func (systemClock) Wait(ctx context.Context, until time.Time) error {
	// Timers stand still while the machine sleeps, and do not follow a clock that is set.
	const longestNap = 10 * time.Second
	var due <-chan time.Time
	if !until.IsZero() {
		due = time.After(min(time.Until(until), longestNap))
	}
	select {
	case <-due:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// timer is the state of the goroutine that waits on the Clock.
type timer struct {
	until   time.Time
	waiting bool
	// nap serves every wait until one is interrupted.
	nap    context.Context
	cancel context.CancelFunc
	// virtual is a Simulator's time, which other goroutines may not ask for.
	virtual time.Time
	err     error
}

func (t *timer) interrupt() {
	if t.waiting {
		t.cancel()
	}
}

func (l *Loop) now() time.Time {
	if l.simulator != nil {
		return l.timer.virtual
	}
	return l.options.Clock.Now().UTC()
}

func (l *Loop) schedule(e *entry, due time.Time) {
	l.agenda.schedule(e, due)
	if !sooner(l.timer.until, due).Equal(l.timer.until) {
		l.timer.interrupt()
	}
}

// keepTime makes objects ready when they are due, until ctx ends or the Clock fails.
func (l *Loop) keepTime(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for last := l.now(); ctx.Err() == nil && l.timer.err == nil; {
		now := l.now()
		if now.Before(last) { // the planners mend what a wrong clock did, once they are asked
			for _, e := range l.byUID {
				e.pausedUntil = time.Time{}
				l.push(e)
			}
		}
		last = now
		for due := l.agenda.popDue(now); due != nil; due = l.agenda.popDue(now) {
			for _, e := range due {
				l.push(e)
			}
		}
		if l.simulator != nil {
			l.simulate(ctx)
		}
		l.timer.err = l.sleep(ctx)
	}
	return l.timer.err
}

// simulate steps objects until nothing more happens at this instant.
func (l *Loop) simulate(ctx context.Context) {
	for ctx.Err() == nil {
		l.notifyAll(l.simulator.Changed())
		if !l.agenda.idle() {
			l.step(ctx, l.agenda.pop())
		} else if !l.checkpoint(ctx) {
			l.reportIdle()
			if l.agenda.idle() {
				return
			}
		}
	}
}

// sleep waits until an object is due, or until it is interrupted. It lets go of the lock meanwhile.
func (l *Loop) sleep(ctx context.Context) error {
	if l.timer.nap == nil || l.timer.nap.Err() != nil {
		l.timer.nap, l.timer.cancel = context.WithCancel(ctx)
	}
	nap, until := l.timer.nap, l.agenda.next()
	l.timer.until, l.timer.waiting = until, true
	l.mu.Unlock()
	err := l.options.Clock.Wait(nap, until)
	if errors.Is(err, sim.ErrIdle) {
		<-nap.Done()
	}
	l.mu.Lock()
	l.timer.waiting = false
	if l.simulator != nil {
		l.timer.virtual = l.simulator.Now()
	}
	select {
	case <-nap.Done(): // which is no fault of the Clock's
		return nil
	default:
		return err
	}
}
