package drive

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"iter"
	"log/slog"
	"sync"
	"time"
)

// Options configure a Loop. It needs Executor or Runs, and the rest is optional.
type Options struct {
	// Executor runs the Pods of all Jobs. If it is a [Watcher], a Job is stepped when its Pods
	// change. Otherwise each Job that has Pods is stepped whenever the executor's Wait returns,
	// or once a second if it has no Wait.
	//
	// If it has the method Forget(uid string) error, that is called when a Job has been removed.
	// If it has Close(context.Context) error, that is called when Run ends.
	Executor Executor
	// Runs starts the runs of the CronJobs whose runs are neither Jobs nor sets. It can have the same
	// further methods.
	Runs CronExecutor
	// Store keeps the objects. Without one they are in memory alone.
	Store Store

	// Pool is the most Pods that all Jobs together may have. Zero is no limit.
	Pool int
	// Allot shares the pool, by setting the Share of the claims, which come oldest first. It is
	// called when a claim has changed, and must not call the Loop. Whatever it gives, the pool is
	// never overcommitted. The default is [FirstCome].
	Allot func(pool int, claims iter.Seq[*Claim])

	// OnTransition is told of each transition, once it is saved. A crash in between loses the call.
	// It may call any method of the Loop but Wait, and must not change the object's spec in place.
	// Calls come one at a time, so keep them short.
	OnTransition func(Object, Transition)
	// AfterStep is called on the same terms after every step. It returns when to step the object
	// again if nothing changes, which is usually its Wake.
	AfterStep func(Object) time.Time
	// OnIdle is called on the same terms when no step is under way or due.
	OnIdle func()
	// Logger is told of transitions and errors. Without one, errors go to the default logger.
	Logger *slog.Logger

	// Clock gives the time of every decision. The default is the Executor if that is a [Simulator],
	// and otherwise the system's.
	Clock Clock
	// Workers is the most objects that are stepped at once. A step includes the wait for its commit, so with
	// few Workers commits are small. The default is 5,000.
	Workers int
}

// Loop runs any number of Jobs, CronJobs and sets. It is safe for concurrent use.
type Loop struct {
	options   Options
	simulator Simulator // the Clock, or nil in real time
	// salt makes UIDs differ from those that any other Loop gives.
	salt      string
	schedules schedules

	reporting     sync.Mutex // is held for a callback
	committing    sync.Mutex // is held for a commit, and guards failedCommits
	failedCommits int
	working       sync.WaitGroup
	stopped       chan struct{}

	mu           sync.Mutex
	byKey, byUID map[string]*entry
	serial       uint64
	deletions    int // of objects that users submitted
	agenda       agenda
	pool         pool
	batch        *batch
	timer        timer
	crew         crew
	stop         context.CancelCauseFunc // is nil before Run
	takenOver    bool
	// nextCheckpoint is when a simulation is next saved, in real time.
	nextCheckpoint time.Time
}

// Open returns a Loop with the objects that the store has. If another Loop leads, the store may keep
// Open waiting. Nothing is stepped before Run.
func Open(ctx context.Context, options Options) (*Loop, error) {
	switch {
	case options.Executor == nil && options.Runs == nil:
		return nil, errors.New("drive: the Loop needs an Executor")
	case options.Pool < 0 || options.Workers < 0:
		return nil, errors.New("drive: Pool and Workers cannot be negative")
	case options.Allot != nil && options.Pool == 0:
		return nil, errors.New("drive: Allot needs a Pool to share")
	case options.Allot == nil:
		options.Allot = FirstCome
	}
	executorClock, _ := options.Executor.(Simulator)
	options.Clock = cmp.Or[Clock](options.Clock, executorClock, systemClock{})
	options.Workers = cmp.Or(options.Workers, 5000)

	l := &Loop{options: options, salt: rand.Text(), stopped: make(chan struct{}),
		byKey: map[string]*entry{}, byUID: map[string]*entry{}, batch: newBatch(), agenda: agenda{moments: map[time.Time]*moment{}}}
	if simulator, ok := options.Clock.(Simulator); ok {
		l.simulator, l.salt, l.timer.virtual, l.agenda.jobsFirst = simulator, "", simulator.Now(), true
	}
	if err := l.load(ctx); err != nil {
		return nil, err
	}
	return l, nil
}

// Run steps the objects until ctx ends or the store is taken over, which gives [ErrTakenOver]. It then
// waits for the steps under way, closes the executors that can be closed, and saves how their Pods ended.
// A Loop runs once.
func (l *Loop) Run(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	l.mu.Lock()
	if l.stop != nil {
		l.mu.Unlock()
		return errors.New("drive: the Loop has been run before")
	}
	l.stop, l.crew.ctx = stop, ctx
	l.recruit()
	l.mu.Unlock()

	if l.simulator == nil {
		l.startWatching(ctx)
	}
	stop(l.keepTime(ctx))
	return l.shutDown(context.WithoutCancel(ctx))
}

// shutDown leaves the store with all that is known.
func (l *Loop) shutDown(ctx context.Context) (err error) {
	l.mu.Lock()
	l.crew.closing.Store(true)
	l.mu.Unlock()
	l.working.Wait()

	type closer interface{ Close(context.Context) error }
	runs, closesRuns := l.options.Runs.(closer)
	if closesRuns {
		err = runs.Close(ctx)
	}
	executor, closesPods := l.options.Executor.(closer)
	if closesPods {
		err = errors.Join(err, executor.Close(ctx))
	}
	l.lastRound(ctx, func(e *entry) bool {
		n := e.Tally
		return closesPods && e.inUse > 0 || closesRuns && e.CronJob != nil && !e.ownsJobs() && n.Started > n.Succeeded+n.Failed+n.Replaced
	})

	l.mu.Lock()
	defer l.mu.Unlock()
	close(l.stopped)
	return errors.Join(l.timer.err, err, l.flush(ctx))
}

// lastRound counts the Pods and runs that ended before their executor was closed. It starts none.
func (l *Loop) lastRound(ctx context.Context, concerns func(*entry) bool) {
	l.mu.Lock()
	l.crew.ctx = ctx
	for l.agenda.pop() != nil {
	}
	for _, e := range l.byUID {
		if concerns(e) && e.Deleted == "" && !l.takenOver {
			l.agenda.push(e)
		}
	}
	l.recruit()
	l.mu.Unlock()
	l.working.Wait()
}
