package local

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"time"

	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/jobctl"
)

// Executor runs each Pod as a goroutine. It serves any number of Jobs, and is safe for concurrent use.
//
// It remembers nothing beyond the life of the program. After a crash, the Pods that a Job had not counted
// are simply unseen, so the plan asks for them again and they count as no failure.
type Executor struct {
	table
	find   func(jobctl.Job) (Func, error)
	parent func(context.Context) context.Context
	report func(context.Context, jobctl.Creation, error)
}

// New returns an Executor of the functions that [Call] names. It logs their errors with log/slog.
// A task finds its Job's key and data with [drive.ObjectOf].
func New(funcs map[string]Func) *Executor {
	funcs = maps.Clone(funcs)
	find := func(job jobctl.Job) (Func, error) {
		containers := job.Spec.Template.Spec.Containers
		if len(containers) == 0 {
			return nil, errNoName
		}
		if f := funcs[containers[0].Name]; f != nil {
			return f, nil
		}
		return nil, fmt.Errorf("local: there is no function named %q", containers[0].Name)
	}
	report := func(ctx context.Context, pod jobctl.Creation, err error) {
		if err != nil {
			slog.WarnContext(ctx, "a task failed", "key", drive.ObjectOf(ctx).Key, "index", pod.Slot, "error", err)
		}
	}
	return &Executor{table: newTable(), find: find, parent: context.WithoutCancel, report: report}
}

// Call returns the spec with the name of the function that its tasks call. That is the name of their
// one container.
func Call(name string, spec jobctl.Spec) *jobctl.Spec {
	spec.Template.Spec.Containers = []jobctl.TemplateContainer{{Name: name}}
	return &spec
}

// Observe lists the Job's tasks.
func (e *Executor) Observe(_ context.Context, job jobctl.Job) (jobctl.Snapshot, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := jobctl.Snapshot{Now: time.Now()}
	s.Running, s.Succeeded, s.Failed = list(e.owners[job.UID], func(t *task) jobctl.Pod {
		pod := jobctl.Pod{Name: t.name, Slot: t.slot, Attempt: t.attempt, Ready: t.outcome == running, Released: t.released,
			Preempted: t.outcome == interrupted, Created: t.started, Started: t.started, Deleted: t.deleted, Finished: t.finished}
		if t.outcome == failed {
			pod.Containers = []jobctl.Container{{ExitCode: t.exitCode}}
			if containers := job.Spec.Template.Spec.Containers; len(containers) > 0 {
				pod.Containers[0].Name = containers[0].Name
			}
		}
		return pod
	})
	return s, nil
}

// Create starts a goroutine for each Pod that has none.
func (e *Executor) Create(ctx context.Context, job jobctl.Job, pods []jobctl.Creation) error {
	f, err := e.find(job)
	if err != nil {
		return err
	}
	tasks := make([]task, len(pods))
	for i, pod := range pods {
		tasks[i] = task{name: pod.Name, slot: pod.Slot, attempt: pod.Attempt}
	}
	return e.start(e.parent(ctx), job.UID, tasks, &podWork{e, f, pods})
}

type podWork struct {
	executor *Executor
	f        Func
	pods     []jobctl.Creation
}

func (w *podWork) do(ctx context.Context, i int) error { return w.f(ctx, int(w.pods[i].Slot)) }

func (w *podWork) report(ctx context.Context, i int, err error) {
	w.executor.report(ctx, w.pods[i], err)
}

// Delete cancels the tasks' contexts. After a forced deletion a task is no longer listed as running,
// though Close still waits for it.
func (e *Executor) Delete(_ context.Context, job jobctl.Job, pods []jobctl.Deletion) error {
	for _, pod := range pods {
		e.stop(job.UID, pod.Name, string(pod.Reason), pod.Force)
	}
	return nil
}

// Release has tasks forgotten as soon as they have ended.
func (e *Executor) Release(_ context.Context, job jobctl.Job, names []string) error {
	e.release(job.UID, names)
	return nil
}
