package local_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/cronctl/crontest"
	"github.com/jobplan/jobplan/examples/local"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobtest"
)

// census does the work that a suite assigns, and counts it. A task learns whose it is from its context.
type census struct {
	over <-chan struct{} // closed when the trial ends

	mu               sync.Mutex
	work             map[string]jobtest.Work
	started, running map[string]int
}

type uidKey struct{}

func newCensus(t *testing.T) *census {
	t.Parallel()
	return &census{over: t.Context().Done(), work: map[string]jobtest.Work{}, started: map[string]int{}, running: map[string]int{}}
}

func (c *census) assign(uid string, work jobtest.Work) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.work[uid] = work
}

func (c *census) count(uid string) (started, running int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.started[uid], c.running[uid]
}

func (c *census) add(uid string, started, running int) jobtest.Work {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.started[uid] += started
	c.running[uid] += running
	return c.work[uid]
}

func (c *census) do(ctx context.Context) error {
	uid := ctx.Value(uidKey{}).(string)
	work := c.add(uid, 1, 1)
	defer c.add(uid, 0, -1)
	if work.Stubborn {
		<-c.over
	}
	if work.Endless {
		<-ctx.Done()
		return ctx.Err()
	}
	if work.ExitCode != 0 {
		return exitError(work.ExitCode)
	}
	return nil
}

// named gives the suite's Jobs a function.
type named struct{ *local.Executor }

func (n named) Create(ctx context.Context, job jobctl.Job, pods []jobctl.Creation) error {
	job.Spec = *local.Call("work", job.Spec)
	return n.Executor.Create(context.WithValue(ctx, uidKey{}, job.UID), job, pods)
}

func TestExecutorKeepsTheDuties(t *testing.T) {
	jobtest.TestExecutor(t, func(t *testing.T) jobtest.Rig {
		c := newCensus(t)
		return jobtest.Rig{
			Executor: named{local.New(map[string]local.Func{"work": func(ctx context.Context, _ int) error { return c.do(ctx) }})},
			Assign:   func(job jobctl.Job, work jobtest.Work) { c.assign(job.UID, work) },
			Census:   func(job jobctl.Job) (int, int) { return c.count(job.UID) },
		}
	})
}

type namedRuns struct{ *local.Runs }

func (n namedRuns) Create(ctx context.Context, cronJob cronctl.CronJob, runs []cronctl.Creation) error {
	return n.Runs.Create(context.WithValue(ctx, uidKey{}, cronJob.UID), cronJob, runs)
}

func TestRunsKeepsTheDuties(t *testing.T) {
	crontest.TestExecutor(t, func(t *testing.T) crontest.Rig {
		c := newCensus(t)
		return crontest.Rig{
			Executor: namedRuns{local.NewRuns(func(ctx context.Context, _ time.Time) error { return c.do(ctx) })},
			Assign:   func(cronJob cronctl.CronJob, work jobtest.Work) { c.assign(cronJob.UID, work) },
			Census:   func(cronJob cronctl.CronJob) (int, int) { return c.count(cronJob.UID) },
		}
	})
}
