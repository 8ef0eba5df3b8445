package local

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"time"
)

// table holds the goroutines of any number of Jobs or CronJobs.
type table struct {
	news       chan struct{}
	goroutines sync.WaitGroup

	mu      sync.Mutex
	owners  map[string]*owner // by UID, for as long as they have tasks
	changed []*owner
	closed  bool
}

type owner struct {
	uid     string
	tasks   map[string]*task
	changed bool
}

type task struct {
	name                       string
	slot, attempt, exitCode    int32
	outcome                    outcome
	released                   bool
	started, deleted, finished time.Time
	cancel                     context.CancelCauseFunc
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

func newTable() table { return table{news: make(chan struct{}, 1), owners: map[string]*owner{}} }

// list sorts an owner's tasks into the three lists of a snapshot.
func list[T any](o *owner, convert func(*task) T) (_, _, _ []T) {
	var lists [3][]T
	if o != nil {
		for _, t := range o.tasks {
			kind := min(t.outcome, failed)
			if lists[kind] == nil && kind != failed {
				lists[kind] = make([]T, 0, len(o.tasks)-len(lists[0])-len(lists[1]))
			}
			lists[kind] = append(lists[kind], convert(t))
		}
	}
	return lists[running], lists[succeeded], lists[failed]
}

// start calls work for each task whose name is new. Unless the task is interrupted, report is told of its
// result before any snapshot shows it. Both are given the task's position.
func (t *table) start(parent context.Context, uid string, tasks []task, work Func, report func(context.Context, int, error)) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed || parent.Err() != nil {
		return errClosed
	}
	o, now := t.owners[uid], time.Now()
	if o == nil {
		o = &owner{uid: uid, tasks: make(map[string]*task, len(tasks))}
		t.owners[uid] = o
	}
	for i := range tasks {
		if task := &tasks[i]; o.tasks[task.name] == nil {
			ctx, cancel := context.WithCancelCause(parent)
			o.tasks[task.name], task.started, task.cancel = task, now, cancel
			t.goroutines.Add(1)
			go protect(func() error { return work(ctx, i) }, func(err error) {
				result := judge(err, parent.Err() != nil || errors.Is(context.Cause(ctx), errClosed))
				if result != interrupted {
					report(ctx, i, err)
				}
				cancel(nil)
				t.end(o, task, result, exitCode(err))
				t.goroutines.Done()
			})
		}
	}
	t.touch(o)
	return nil
}

// protect passes the result of work to done, however work ends.
func protect(work func() error, done func(error)) {
	err := errGoexit
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n\n%s", cause, debug.Stack())
		}
		done(err)
	}()
	err = work()
}

var errGoexit = errors.New("the task called runtime.Goexit")

func judge(err error, ending bool) outcome {
	switch {
	case err == nil:
		return succeeded
	case ending:
		return interrupted
	}
	return failed
}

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

func (t *table) end(o *owner, task *task, result outcome, exitCode int32) {
	now := time.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	if task.outcome == running {
		task.outcome, task.exitCode, task.finished = result, exitCode, now
		t.tidy(o, task)
		t.touch(o)
	}
}

// tidy forgets a task that has ended and is released.
func (t *table) tidy(o *owner, task *task) {
	if task.outcome != running && task.released {
		delete(o.tasks, task.name)
		if len(o.tasks) == 0 {
			delete(t.owners, o.uid)
		}
	}
}

func (t *table) stop(uid, name, reason string, force bool) {
	t.mu.Lock()
	o := t.owners[uid]
	if o == nil || o.tasks[name] == nil || o.tasks[name].outcome != running {
		t.mu.Unlock()
		return
	}
	task := o.tasks[name]
	if task.deleted.IsZero() {
		task.deleted = time.Now()
		task.cancel(stopped(reason))
		t.touch(o)
	}
	t.mu.Unlock()
	if force {
		t.end(o, task, failed, 1)
	}
}

// stopped is the cause of the context of a task that a plan has deleted.
type stopped string

func (s stopped) Error() string { return "the task was stopped: " + string(s) }

func (t *table) release(uid string, names []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	o := t.owners[uid]
	for i := 0; o != nil && i < len(names); i++ {
		if task := o.tasks[names[i]]; task != nil {
			task.released = true
			t.tidy(o, task)
		}
	}
}

func (t *table) touch(o *owner) {
	if !o.changed {
		o.changed, t.changed = true, append(t.changed, o)
	}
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
	t.changed = nil
	return uids
}

// Wait returns when a task has changed since the last Wait, or at the given time unless that is zero.
func (t *table) Wait(ctx context.Context, until time.Time) error {
	runtime.Gosched() // quick tasks end meanwhile, and one step then serves them all
	select {
	case <-t.news:
		return ctx.Err()
	default:
	}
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
			task.cancel(errClosed)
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
