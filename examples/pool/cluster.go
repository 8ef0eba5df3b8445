package pool

import (
	"context"
	"errors"
	"sync"
	"time"
)

// The errors after which Submit has certainly started nothing.
var (
	ErrFull   = errors.New("the queue is full")
	ErrDenied = errors.New("the group may not submit tasks")
)

// ExitCancelled is the exit code of a task that was cancelled before it began.
const ExitCancelled = 143

// Func is the work of a task. It returns an exit code, soon after ctx ends if not before.
type Func func(ctx context.Context) int32

// Task is what a Cluster tells of a task.
type Task struct {
	ID int
	// Group and Name are the submitter's tags. Any number of tasks can share them.
	Group, Name       string
	Started, Finished time.Time
	ExitCode          int32
}

// Cluster stands in for Slurm or ECS, and runs tasks on a pool of workers. It assigns
// its own ids, runs the same task twice if it is asked twice, and forgets ended tasks.
type Cluster struct {
	places  chan struct{} // a token for each task that waits or runs
	workers chan struct{} // a token for each task that runs
	memory  time.Duration

	mu     sync.Mutex
	lastID int
	tasks  map[int]*task
	denied map[string]bool
}

type task struct {
	Task
	cancel context.CancelFunc
}

// NewCluster returns a Cluster on which so many tasks can run, and so many more can
// queue. It remembers each for the given time after its end.
func NewCluster(workers, queue int, memory time.Duration) *Cluster {
	return &Cluster{
		places:  make(chan struct{}, workers+queue),
		workers: make(chan struct{}, workers),
		memory:  memory,
		tasks:   map[int]*task{},
		denied:  map[string]bool{},
	}
}

// Submit queues a new task.
func (c *Cluster) Submit(_ context.Context, group, name string, work Func) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.denied[group] {
		return ErrDenied
	}
	select {
	case c.places <- struct{}{}:
	default:
		return ErrFull
	}
	ctx, cancel := context.WithCancel(context.Background()) // a task outlives its submitter
	c.lastID++
	t := &task{Task{ID: c.lastID, Group: group, Name: name}, cancel}
	c.tasks[t.ID] = t
	go c.run(ctx, t, work)
	return nil
}

func (c *Cluster) run(ctx context.Context, t *task, work Func) {
	defer t.cancel()
	code := int32(ExitCancelled)
	select {
	case c.workers <- struct{}{}:
		c.locked(func() { t.Started = time.Now() })
		code = work(ctx)
		<-c.workers
	case <-ctx.Done():
	}
	<-c.places
	c.locked(func() { t.Finished, t.ExitCode = time.Now(), code })
	time.AfterFunc(c.memory, func() { c.locked(func() { delete(c.tasks, t.ID) }) })
}

// List returns the tasks of a group that are not forgotten.
func (c *Cluster) List(_ context.Context, group string) ([]Task, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var list []Task
	for _, t := range c.tasks {
		if t.Group == group {
			list = append(list, t.Task)
		}
	}
	return list, nil
}

// Cancel tells a task to stop, if there is one with that id.
func (c *Cluster) Cancel(_ context.Context, id int) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t, ok := c.tasks[id]; ok {
		t.cancel()
	}
	return nil
}

// Deny turns down all further tasks of a group.
func (c *Cluster) Deny(group string) {
	c.locked(func() { c.denied[group] = true })
}

// Forget stops the tasks that match and leaves no trace of them, as if their node had failed.
func (c *Cluster) Forget(match func(Task) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, t := range c.tasks {
		if match(t.Task) {
			t.cancel()
			delete(c.tasks, id)
		}
	}
}

func (c *Cluster) locked(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}
