package pool_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/examples/pool"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobtest"
)

func TestDuties(t *testing.T) {
	jobtest.TestExecutor(t, func(t *testing.T) jobtest.Rig {
		cluster := pool.NewCluster(100, 0, time.Hour)
		link := &link{backend: cluster, table: &pool.MemoryTable{}, do: func(call func() error) error { return call() }}
		census := &census{jobs: map[string]*tally{}, over: t.Context().Done()}
		executor := pool.Executor{Backend: link, Table: link, Work: census.work}
		return jobtest.Rig{
			Executor:  executor,
			Assign:    census.assign,
			Census:    census.count,
			Intercept: func(through func(func() error) error) { link.do = through },
			Restart:   func() jobtest.Executor { return executor }, // it has no memory to lose
			Purge:     func() { cluster.Forget(func(task pool.Task) bool { return !task.Finished.IsZero() }) },
			Lose:      func(job jobctl.Job) { cluster.Forget(func(task pool.Task) bool { return task.Group == job.UID }) },
			Refuse:    func(job jobctl.Job) { cluster.Deny(job.UID) },
			Occupy: func(job jobctl.Job, name string) {
				require.NoError(t, cluster.Submit(t.Context(), job.UID, name, func(context.Context) int32 {
					<-t.Context().Done()
					return 0
				}))
			},
		}
	})
}

// census does the work that the suite assigns, and counts it.
type census struct {
	mu   sync.Mutex
	jobs map[string]*tally
	over <-chan struct{} // closed when the trial ends
}

type tally struct {
	jobtest.Work
	started, running int
}

func (c *census) assign(job jobctl.Job, work jobtest.Work) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.jobs[job.UID] = &tally{Work: work}
}

func (c *census) count(job jobctl.Job) (started, running int) {
	t := c.add(job, 0, 0)
	return t.started, t.running
}

func (c *census) add(job jobctl.Job, started, running int) tally {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.jobs[job.UID]
	t.started += started
	t.running += running
	return *t
}

func (c *census) work(job jobctl.Job, _ jobctl.Creation) pool.Func {
	return func(ctx context.Context) int32 {
		work := c.add(job, 1, 1)
		defer c.add(job, 0, -1)
		if work.Stubborn {
			<-c.over
		}
		if work.Endless {
			<-ctx.Done()
			return pool.ExitCancelled
		}
		return work.ExitCode
	}
}

// link carries an executor's calls to its backend and table, through the suite's hands.
type link struct {
	backend pool.Backend
	table   pool.Table
	do      func(call func() error) error
}

func fetch[T any](l *link, call func() (T, error)) (result T, err error) {
	if err := l.do(func() error { return nil }); err != nil {
		return result, err
	}
	return call()
}

func (l *link) Submit(ctx context.Context, group, name string, work pool.Func) error {
	return l.do(func() error { return l.backend.Submit(ctx, group, name, work) })
}

func (l *link) List(ctx context.Context, group string) ([]pool.Task, error) {
	return fetch(l, func() ([]pool.Task, error) { return l.backend.List(ctx, group) })
}

func (l *link) Cancel(ctx context.Context, id int) error {
	return l.do(func() error { return l.backend.Cancel(ctx, id) })
}

func (l *link) Rows(ctx context.Context, uid string) (map[string]pool.Row, error) {
	return fetch(l, func() (map[string]pool.Row, error) { return l.table.Rows(ctx, uid) })
}

func (l *link) Put(ctx context.Context, uid string, row pool.Row) error {
	return l.do(func() error { return l.table.Put(ctx, uid, row) })
}

func (l *link) Drop(ctx context.Context, uid, name string) error {
	return l.do(func() error { return l.table.Drop(ctx, uid, name) })
}
