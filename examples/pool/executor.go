// Package pool runs Jobs on a backend that, like Slurm or ECS, assigns its own ids, has
// no "already exists", and forgets ended tasks. A table of Pods makes up for all three.
//
// Copy Executor, and put your own Backend and Table in place of Cluster and MemoryTable.
package pool

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/jobplan/jobplan/jobctl"
)

// Backend runs tasks. List must show a task from the moment that Submit returns: one
// that it leaves out is taken for lost, and replaced.
type Backend interface {
	Submit(ctx context.Context, group, name string, work Func) error
	List(ctx context.Context, group string) ([]Task, error)
	Cancel(ctx context.Context, id int) error
}

// Executor is a drive.Waiter that runs each Pod as a task, tagged with the Job's UID
// and the Pod's name. It remembers nothing itself, so it may die between any two lines.
// Only one may work on a Job at a time.
type Executor struct {
	Backend Backend
	Table   Table
	// Work says what a Pod is to do.
	Work func(jobctl.Job, jobctl.Creation) Func
	// Poll is the time between looks at the backend, a second by default. Keep it far
	// below the time for which the backend remembers an ended task.
	Poll time.Duration
}

// Create submits a task for each Pod that has no row.
func (e Executor) Create(ctx context.Context, job jobctl.Job, pods []jobctl.Creation) error {
	rows, tasks, err := e.load(ctx, job)
	if err != nil {
		return err
	}
	for _, pod := range pods {
		if _, exists := rows[pod.Name]; exists {
			continue
		}
		row := Row{Name: pod.Name, Slot: pod.Slot, Attempt: pod.Attempt, Created: time.Now()}
		if _, taken := tasks[pod.Name]; taken { // a task without a row is somebody else's
			row.Finished, row.Disowned = row.Created, true
			err = e.store(ctx, job, row)
		} else {
			err = e.submit(ctx, job, row, e.Work(job, pod))
		}
		if errors.Is(err, ErrFull) { // not the Pod's fault: the next plan asks again
			return e.Table.Drop(ctx, job.UID, pod.Name)
		}
		if err != nil {
			return err // the task may exist, so the row stays for Observe to settle
		}
	}
	return nil
}

// submit writes the row first, so a crash can lose an attempt but never start one twice.
func (e Executor) submit(ctx context.Context, job jobctl.Job, row Row, work Func) error {
	if err := e.store(ctx, job, row); err != nil {
		return err
	}
	err := e.Backend.Submit(ctx, job.UID, row.Name, work)
	if errors.Is(err, ErrDenied) {
		row.Finished, row.Mishap = time.Now(), jobctl.PodRefused
		return e.store(ctx, job, row)
	}
	return err
}

// Observe brings the rows up to date with the tasks, and reports the rows.
func (e Executor) Observe(ctx context.Context, job jobctl.Job) (jobctl.Snapshot, error) {
	rows, tasks, err := e.load(ctx, job)
	if err != nil {
		return jobctl.Snapshot{}, err
	}
	snapshot := jobctl.Snapshot{Now: time.Now()}
	for name, row := range rows {
		if !row.ended() {
			if task, found := tasks[name]; found {
				row.Started, row.Finished, row.ExitCode = task.Started, task.Finished, task.ExitCode
			} else {
				row.Finished, row.Mishap = snapshot.Now, jobctl.PodLost
			}
			if row.ended() { // store the outcome before anybody acts on it
				if err := e.store(ctx, job, row); err != nil {
					return jobctl.Snapshot{}, err
				}
			}
		}
		report(&snapshot, job, row)
	}
	return snapshot, nil
}

// Delete cancels the Pods' tasks. It notes that afterwards, because no plan asks again
// for a Pod that is reported as deleted.
func (e Executor) Delete(ctx context.Context, job jobctl.Job, pods []jobctl.Deletion) error {
	rows, tasks, err := e.load(ctx, job)
	if err != nil {
		return err
	}
	for _, pod := range pods {
		row, found := rows[pod.Name]
		if !found || row.ended() {
			continue
		}
		if task, found := tasks[pod.Name]; found {
			if err := e.Backend.Cancel(ctx, task.ID); err != nil {
				return err
			}
		}
		if row.Deleted.IsZero() {
			row.Deleted = time.Now()
		}
		if pod.Force { // nothing can kill a Go function, so give it up
			row.Finished, row.Mishap = time.Now(), jobctl.PodLost
		}
		if err := e.store(ctx, job, row); err != nil {
			return err
		}
	}
	return nil
}

// Release lets the Pods' rows go, now or when they have ended.
func (e Executor) Release(ctx context.Context, job jobctl.Job, names []string) error {
	rows, err := e.Table.Rows(ctx, job.UID)
	if err != nil {
		return err
	}
	for _, name := range names {
		if row, found := rows[name]; found {
			row.Released = true
			if err := e.store(ctx, job, row); err != nil {
				return err
			}
		}
	}
	return nil
}

// Wait returns when it is time to look again, since the backend sends no events.
func (e Executor) Wait(ctx context.Context, until time.Time) error {
	pause := cmp.Or(e.Poll, time.Second)
	if !until.IsZero() {
		pause = min(pause, time.Until(until))
	}
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// load returns a Job's rows and tasks, by the names of their Pods.
func (e Executor) load(ctx context.Context, job jobctl.Job) (map[string]Row, map[string]Task, error) {
	list, err := e.Backend.List(ctx, job.UID)
	if err != nil {
		return nil, nil, err
	}
	tasks := make(map[string]Task, len(list))
	for _, task := range list {
		tasks[task.Name] = task
	}
	rows, err := e.Table.Rows(ctx, job.UID)
	return rows, tasks, err
}

// store writes a row, or drops it if its Pod has both ended and been released.
func (e Executor) store(ctx context.Context, job jobctl.Job, row Row) error {
	if row.ended() && row.Released {
		return e.Table.Drop(ctx, job.UID, row.Name)
	}
	return e.Table.Put(ctx, job.UID, row)
}

// report adds a row's Pod to the list in which it belongs.
func report(s *jobctl.Snapshot, job jobctl.Job, row Row) {
	pod := jobctl.Pod{
		Name: row.Name, Slot: row.Slot, Attempt: row.Attempt, Released: row.Released, Disowned: row.Disowned,
		Created: row.Created, Started: row.Started, Deleted: row.Deleted, Finished: row.Finished,
	}
	switch {
	case !row.ended():
		pod.Ready = !row.Started.IsZero()
		if !pod.Ready {
			pod.Phase = jobctl.PhaseUnscheduled
		}
		s.Running = append(s.Running, pod)
	case row.Disowned:
		s.Failed = append(s.Failed, pod)
	case row.Mishap != "":
		pod.Conditions = []jobctl.PodCondition{{Type: row.Mishap}}
		s.Failed = append(s.Failed, pod)
	case row.ExitCode != 0:
		// Failure rules look for exit codes in containers. The task plays the first.
		pod.Containers = []jobctl.Container{{ExitCode: row.ExitCode, Finished: row.Finished}}
		if containers := job.Spec.Template.Spec.Containers; len(containers) > 0 {
			pod.Containers[0].Name = containers[0].Name
		}
		s.Failed = append(s.Failed, pod)
	default:
		s.Succeeded = append(s.Succeeded, pod)
	}
}
