package local

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"
)

// table holds the goroutines of any number of Jobs or CronJobs.
type table struct {
	news       chan struct{}
	goroutines sync.WaitGroup
	// starting counts the goroutines that have yet to get a processor. News waits for the last of them, since
	// quick tasks end meanwhile, and one step then serves them all.
	starting atomic.Int32

	mu      sync.Mutex
	owners  map[string]*owner // by UID, for as long as they have tasks
	changed []*owner
	closed  bool
}

type task struct {
	owner                      *owner
	place                      int // among the owner's tasks
	name                       string
	slot, attempt, exitCode    int32
	outcome                    outcome
	released                   bool
	started, deleted, finished time.Time
	ctx                        taskContext
}

type outcome uint8

const (
	running outcome = iota
	succeeded
	failed
	interrupted // it failed because the program is ending
)

var (
	errClosed = errors.New("local: the executor is closed")
	errNoName = errors.New("local: the spec names no function: see Call")
)

func newTable() table {
	return table{news: make(chan struct{}, 1), owners: map[string]*owner{}}
}

// work is what a batch of tasks do, each given its position. Unless a task is interrupted, report is told of
// its result before any snapshot shows it.
type work interface {
	do(ctx context.Context, i int) error
	report(ctx context.Context, i int, err error)
}

// start runs each task whose name is new.
func (t *table) start(parent context.Context, uid string, tasks []task, w work) error {
	t.mu.Lock()
	if t.closed || parent.Err() != nil {
		t.mu.Unlock()
		return errClosed
	}
	o, now := t.owners[uid], time.Now()
	if o == nil {
		o = &owner{uid: uid}
		t.owners[uid] = o
	}
	before := len(o.tasks)
	for i := range tasks {
		if task := &tasks[i]; o.find(task.name) == nil {
			task.ctx.parent, task.started = parent, now
			o.add(task)
		}
	}
	t.goroutines.Add(len(o.tasks) - before)
	t.starting.Add(int32(len(o.tasks) - before))
	select {
	case <-t.news: // held back until these tasks have started, so that one step sees many of them end
	default:
	}
	t.touch(o)
	t.mu.Unlock()

	for i := range tasks {
		if tasks[i].owner != nil {
			go t.run(&tasks[i], w, i)
		}
	}
	return nil
}

// run records the end of a task, however it comes.
func (t *table) run(task *task, w work, i int) {
	if t.starting.Add(-1) == 0 {
		t.tell()
	}
	err := errGoexit
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n\n%s", cause, debug.Stack())
		}
		result := succeeded
		if err != nil {
			result = failed
		}
		if err != nil && (task.ctx.parent.Err() != nil || errors.Is(context.Cause(&task.ctx), errClosed)) {
			result = interrupted
		} else {
			w.report(&task.ctx, i, err)
		}
		task.ctx.end()
		t.end(task, result, exitCode(err))
		t.goroutines.Done()
	}()
	err = w.do(&task.ctx, i)
}

var errGoexit = errors.New("the task called runtime.Goexit")

func exitCode(err error) int32 {
	if err == nil {
		return 0
	}
	var exit interface{ ExitCode() int }
	if errors.As(err, &exit) && exit.ExitCode() > 0 {
		return int32(exit.ExitCode())
	}
	return 1
}

func (t *table) end(task *task, result outcome, exitCode int32) {
	now := time.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	if task.outcome == running {
		task.outcome, task.exitCode, task.finished = result, exitCode, now
		t.tidy(task)
		t.touch(task.owner)
	}
}

// tidy forgets a task that has ended and is released.
func (t *table) tidy(task *task) {
	if task.outcome == running || !task.released {
		return
	}
	o := task.owner
	o.remove(task)
	if len(o.tasks) == 0 {
		delete(t.owners, o.uid)
	}
}

func (t *table) stop(uid, name, reason string, force bool) {
	t.mu.Lock()
	task := t.owners[uid].find(name)
	if task == nil || task.outcome != running {
		t.mu.Unlock()
		return
	}
	if task.deleted.IsZero() {
		task.deleted = time.Now()
		task.ctx.stop(stopped(reason))
		t.touch(task.owner)
	}
	t.mu.Unlock()
	if force {
		t.end(task, failed, 1)
	}
}

// stopped is the cause of the context of a task that a plan has deleted.
type stopped string

func (s stopped) Error() string { return "the task was stopped: " + string(s) }

func (t *table) release(uid string, names []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	o := t.owners[uid]
	for _, name := range names {
		if task := o.find(name); task != nil {
			task.released = true
			t.tidy(task)
		}
	}
}

func (t *table) touch(o *owner) {
	if !o.changed {
		o.changed, t.changed = true, append(t.changed, o)
	}
	if t.starting.Load() == 0 {
		t.tell()
	}
}

func (t *table) tell() {
	select {
	case t.news <- struct{}{}:
	default:
	}
}

// Changed returns the UIDs of the Jobs or CronJobs whose tasks have changed since the last call.
func (t *table) Changed() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	uids := make([]string, len(t.changed))
	for i, o := range t.changed {
		uids[i], o.changed = o.uid, false
	}
	clear(t.changed)
	t.changed = t.changed[:0]
	return uids
}

// Wait returns when a task has changed since the last Wait, or at the given time unless that is zero.
func (t *table) Wait(ctx context.Context, until time.Time) error {
	var due <-chan time.Time
	if !until.IsZero() {
		due = time.After(time.Until(until))
	}
	select {
	case <-t.news:
	case <-due:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Close cancels every task, and returns when all have, or when ctx ends. A task that then fails is
// reported as pre-empted, so that it counts as no failure.
func (t *table) Close(ctx context.Context) error {
	t.mu.Lock()
	t.closed = true
	for _, o := range t.owners {
		for _, task := range o.tasks {
			task.ctx.stop(errClosed)
		}
	}
	t.mu.Unlock()
	done := make(chan struct{})
	go func() {
		t.goroutines.Wait()
		close(done)
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
