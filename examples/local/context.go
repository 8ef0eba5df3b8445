package local

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// taskContext is a context.WithCancelCause that is made when it is first needed. Short tasks seldom look at
// their contexts, and making one would be a sixth of their cost.
type taskContext struct {
	parent context.Context

	mu sync.Mutex
	// ended says that the task returned before the context was made, and before the parent ended.
	ended  bool
	made   context.Context
	cancel context.CancelCauseFunc
}

func (c *taskContext) Deadline() (time.Time, bool) { return c.parent.Deadline() }

func (c *taskContext) Done() <-chan struct{} { return c.get().Done() }

func (c *taskContext) Value(key any) any { return c.get().Value(key) }

// String keeps fmt from reading the fields without the lock.
func (c *taskContext) String() string { return fmt.Sprint(c.get()) }

func (c *taskContext) Err() error {
	c.mu.Lock()
	untouched := c.made == nil && !c.ended
	c.mu.Unlock()
	if untouched && c.parent.Err() == nil {
		return nil
	}
	return c.get().Err()
}

func (c *taskContext) get() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.made != nil:
	case c.ended:
		c.made, c.cancel = context.WithCancelCause(context.WithoutCancel(c.parent))
		c.cancel(nil)
	default:
		c.made, c.cancel = context.WithCancelCause(c.parent)
	}
	return c.made
}

// stop tells a task to return.
func (c *taskContext) stop(cause error) {
	c.get()
	c.cancel(cause)
}

// end cancels the context of a task that has returned, for any goroutines that it has left behind.
func (c *taskContext) end() {
	c.mu.Lock()
	c.ended = c.made == nil && c.parent.Err() == nil
	cancel := c.cancel
	c.mu.Unlock()
	if cancel != nil {
		cancel(nil)
	}
}
