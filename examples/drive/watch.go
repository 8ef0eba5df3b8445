package drive

import (
	"context"
	"time"
)

// Watcher is an Executor that tells which Jobs have something new to see.
type Watcher interface {
	Waiter
	// Changed returns the UIDs of the Jobs whose Pods have changed since the last call. A Pod's
	// creation is a change, and so is a call that left work undone.
	Changed() []string
}

const (
	pollInterval = time.Second
	// leadInterval is how often a Loop that saves nothing makes sure that it still leads.
	leadInterval = 5 * time.Second
)

func (l *Loop) startWatching(ctx context.Context) {
	repeat := func(round func()) {
		l.working.Add(1)
		go func() {
			defer l.working.Done()
			for ctx.Err() == nil {
				round()
			}
		}()
	}
	if executor := l.options.Executor; executor != nil {
		repeat(func() { l.watch(ctx, executor, func(e *entry) bool { return e.inUse > 0 }) })
	}
	if runs := l.options.Runs; runs != nil {
		repeat(func() { l.watch(ctx, runs, func(e *entry) bool { return e.CronJob != nil && !e.ownsJobs() }) })
	}
	if l.options.Store != nil {
		repeat(func() { l.confirmLead(ctx) })
	}
}

// watch waits for an executor's news, and passes it on. If the executor cannot say whose it is,
// every object that it may concern is stepped.
func (l *Loop) watch(ctx context.Context, executor any, concerns func(*entry) bool) {
	waiter, waits := executor.(interface {
		Wait(context.Context, time.Time) error
	})
	var err error
	if waits {
		err = waiter.Wait(ctx, time.Time{})
	}
	if err != nil && ctx.Err() == nil {
		l.logError("waiting for the executor failed", err)
	}
	if !waits || err != nil {
		doze(ctx, pollInterval)
	}

	var uids []string
	watcher, tells := executor.(interface{ Changed() []string })
	if tells {
		uids = watcher.Changed()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if !tells || err != nil {
		for uid, e := range l.byUID {
			if concerns(e) || e.stepping {
				uids = append(uids, uid)
			}
		}
	}
	l.notifyAll(uids)
}

func (l *Loop) notifyAll(uids []string) {
	now := l.now()
	for _, uid := range uids {
		if e := l.byUID[uid]; e != nil {
			l.notify(e, now)
		}
	}
}

func (l *Loop) confirmLead(ctx context.Context) {
	doze(ctx, leadInterval)
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = l.flush(ctx) // the commit deals with its error
}

func doze(ctx context.Context, d time.Duration) { _ = systemClock{}.Wait(ctx, time.Now().Add(d)) }
