package local

import (
	"context"
	"log/slog"
	"time"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/drive"
)

// Runs makes each run of a CronJob one call of a function. It serves any number of CronJobs, and is safe
// for concurrent use. A call that fails, or that a crash cuts short, is not made again: for that, give the
// CronJob a jobTemplate and use an [Executor].
type Runs struct {
	table
	f func(context.Context, time.Time) error
}

// NewRuns returns an executor of runs that calls f, and logs its errors with log/slog. The function
// finds its CronJob's key and data with [drive.ObjectOf].
func NewRuns(f func(ctx context.Context, tick time.Time) error) *Runs {
	return &Runs{newTable(), f}
}

// Observe lists the CronJob's calls.
func (r *Runs) Observe(_ context.Context, cronJob cronctl.CronJob) (cronctl.Snapshot, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := cronctl.Snapshot{Now: time.Now()}
	s.Running, s.Succeeded, s.Failed = list(r.owners[cronJob.UID], func(t *task) cronctl.Run {
		return cronctl.Run{Name: t.name, Started: t.started, Finished: t.finished, Deleting: !t.deleted.IsZero(), Released: t.released}
	})
	return s, nil
}

// Create starts a goroutine for each run that has none.
func (r *Runs) Create(ctx context.Context, cronJob cronctl.CronJob, runs []cronctl.Creation) error {
	tasks := make([]task, len(runs))
	for i, run := range runs {
		tasks[i].name = run.Name
	}
	return r.start(context.WithoutCancel(ctx), cronJob.UID, tasks, &runWork{r.f, runs})
}

type runWork struct {
	f    func(context.Context, time.Time) error
	runs []cronctl.Creation
}

func (w *runWork) do(ctx context.Context, i int) error { return w.f(ctx, w.runs[i].Tick) }

func (w *runWork) report(ctx context.Context, i int, err error) {
	if err != nil {
		slog.WarnContext(ctx, "a run failed", "key", drive.ObjectOf(ctx).Key, "tick", w.runs[i].Tick, "error", err)
	}
}

// Delete cancels the contexts of the calls.
func (r *Runs) Delete(_ context.Context, cronJob cronctl.CronJob, runs []cronctl.Deletion) error {
	for _, run := range runs {
		r.stop(cronJob.UID, run.Name, string(run.Reason), false)
	}
	return nil
}

// Release has calls forgotten as soon as they have ended.
func (r *Runs) Release(_ context.Context, cronJob cronctl.CronJob, names []string) error {
	r.release(cronJob.UID, names)
	return nil
}
