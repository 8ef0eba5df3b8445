package jobtest

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/jobplan/jobplan/jobctl"
)

// Executor runs Pods. It has the methods of the Executor in examples/drive.
type Executor interface {
	Observe(ctx context.Context, job jobctl.Job) (jobctl.Snapshot, error)
	Delete(ctx context.Context, job jobctl.Job, pods []jobctl.Deletion) error
	Create(ctx context.Context, job jobctl.Job, pods []jobctl.Creation) error
	Release(ctx context.Context, job jobctl.Job, names []string) error
}

// Rig is an executor under test, with a way around it to the backend that does the
// work. The first three fields are required. A trial that needs another, and finds
// it nil, is skipped.
type Rig struct {
	Executor Executor
	// Assign says what each Pod of a Job is to do. It comes before any other call
	// for that Job, which has restartPolicy Never and one container, named "main".
	Assign func(job jobctl.Job, work Work)
	// Census tells how many times the Job's work has really begun, and how much of
	// it still runs. It must not ask the executor.
	Census func(job jobctl.Job) (started, running int)

	// Restart abandons the executor as a crash would, and returns its successor, which
	// has the same backend and whatever was stored. Assignments stay in force.
	Restart func() Executor
	// Intercept has every later call that the executor, or a successor, makes to its
	// backend or its store go through the function, and fail if that fails. The trials use
	// it to put an error, or a crash, at each call of each method.
	Intercept func(through func(call func() error) error)
	// Purge makes the backend forget the tasks that have ended.
	Purge func()
	// Lose makes the Job's running tasks vanish from the backend, with no outcome.
	Lose func(job jobctl.Job)
	// Refuse makes the backend turn down every Pod of the Job, for good.
	Refuse func(job jobctl.Job)
	// Occupy gives the name of a Pod that is about to be created to something that is
	// not the Job's. Leave it nil if nothing else can ever have such a name.
	Occupy func(job jobctl.Job, name string)

	// Evict takes the places of the Job's running tasks away, as a scheduler does for more
	// urgent work. The executor must report them as Preempted.
	Evict func(job jobctl.Job)
	// Hold keeps the Job's new tasks in the backend's queue, until the function that it
	// returns is called.
	Hold func(job jobctl.Job) (letGo func())

	// OneAtATime says that the backend cannot run two tasks at once, which is the most
	// that any trial needs.
	OneAtATime bool

	// Sleep lets time pass. The default is time.Sleep; a simulator moves its clock.
	Sleep func(time.Duration)
	// Patience is how long to wait for what must happen, 30 s by default. Quiet is how
	// long to watch for what must not, 100 ms by default.
	Patience, Quiet time.Duration
}

// Work is what a Pod does: it exits at once with ExitCode, unless it is Endless.
type Work struct {
	ExitCode int32
	// Endless work goes on until it is told to stop, and then fails.
	Endless bool
	// Stubborn work is Endless too, but takes no notice of being told to stop.
	Stubborn bool
}

// TestExecutor tells whether an executor keeps the caller's duties. It runs each
// trial as a subtest, on a new Rig, and a failure names the duty. Pods that a trial
// leaves running are deleted by force.
func TestExecutor(t *testing.T, setUp func(t *testing.T) Rig) {
	t.Helper()
	for _, trial := range trials {
		t.Run(trial.name, func(t *testing.T) {
			switch result := trial.run(t.Context(), setUp(t)); {
			case result.lacks != "":
				t.Skipf("the Rig has no %s", result.lacks)
			case result.failure != "":
				t.Error(result.failure)
			}
		})
	}
}

// duty is one of the caller's duties, by its number in the documentation of jobctl.
// The first, saving the status, is not the executor's.
type duty int

const (
	toDelete duty = iota + 2
	toCreate
	toRelease
	toShow
	toKeep
	toReport
)

func (d duty) String() string {
	return fmt.Sprintf("duty %d (%s)", int(d), [...]string{
		toDelete:  "delete; not found is success",
		toCreate:  "create at most one Pod for a name; already exists is success",
		toRelease: "release, so that a Pod is forgotten once it has ended",
		toShow:    "let calls end before the next snapshot, and show them within its Lag",
		toKeep:    "keep an ended Pod in the snapshot until it is released",
		toReport:  "report a Pod that will never be seen",
	}[d])
}

type trial struct {
	name string
	play func(*session)
}

// outcome is how a trial went. The zero value is a pass.
type outcome struct {
	lacks   string // what the trial needs of the Rig
	failure string
}

// run plays the trial, which stops early by panicking with its outcome.
func (t trial) run(ctx context.Context, rig Rig) (result outcome) {
	if rig.Executor == nil || rig.Assign == nil || rig.Census == nil {
		return outcome{failure: "a Rig needs Executor, Assign and Census"}
	}
	s := newSession(ctx, rig)
	defer s.cleanUp()
	defer func() {
		switch stop := recover().(type) {
		case nil:
		case outcome:
			result = stop
		default:
			panic(stop)
		}
	}()
	t.play(s)
	return outcome{}
}
