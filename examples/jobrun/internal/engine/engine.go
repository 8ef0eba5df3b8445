// Package engine runs many Jobs and CronJobs in one loop, on simulated Pods or on
// processes. It stands in for all of a cluster but its decisions: it holds the
// objects, steps each with package drive when its Pods change or its time comes,
// and removes what has been deleted.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/examples/jobrun/internal/store"
	"github.com/jobplan/jobplan/examples/manifest"
	"github.com/jobplan/jobplan/examples/process"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// DefaultSpan is how long CronJobs are simulated unless Config.For says otherwise.
const DefaultSpan = 24 * time.Hour

// LastTime ends every simulation, while RFC 3339 can still write the time.
var LastTime = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

// Config says how to run.
type Config struct {
	// Fates, if set, has Pods simulated. Otherwise they are processes.
	Fates sim.Fates
	// Start is where virtual time begins. Zero is now, or where the state left off.
	Start time.Time
	// For is how long to go on. Zero is no limit, or DefaultSpan for simulated CronJobs.
	For time.Duration
	// Store, if set, has the state to resume from, and keeps it.
	Store    *store.Store
	Reporter Reporter
}

// backend runs the Pods of all Jobs, which it tells apart by UID.
type backend interface {
	drive.Waiter
	Now() time.Time
	Add(job jobctl.Job, namespace string, pod manifest.PodTemplate) error
	Changed() []string
	Forget(uid string) error
	Close(hurry context.Context) error
}

// processes is the backend in real time.
type processes struct{ *process.Executor }

func (processes) Now() time.Time { return time.Now().UTC() }

// Engine is one run.
type Engine struct {
	Config
	pods      backend
	simulator *simulator // the same, or nil
	state     state

	// result has the objects of the manifests, and jobs each Job that has not been removed.
	result Result
	jobs   map[string]*Job
	// qualified says that there are several namespaces, so that a name is not enough.
	qualified bool

	agenda agenda
	// busy counts the objects that have something to come.
	busy int
	// begin is the time at which this run began. It goes on until end, unless that is zero.
	begin, end time.Time

	runLists cronctl.Snapshot
	progress Progress
	waiting  *task // the latest to be held up
	batching bool  // the user has been told that retries are batched
}

// New admits the objects, as updates if the state has them already. It runs
// nothing and writes nothing.
func New(objects []manifest.Object, config Config) (*Engine, error) {
	e := &Engine{Config: config, jobs: map[string]*Job{}}
	e.qualified = slices.ContainsFunc(objects, func(o manifest.Object) bool { return namespaceOf(&o) != namespaceOf(&objects[0]) })
	if err := e.load(); err != nil {
		return nil, err
	}
	e.begin = time.Now().UTC()
	if e.simulated() {
		e.begin = cmp.Or(later(e.Start.UTC(), e.state.Clock), e.begin.Truncate(time.Second))
	}
	var faults []error
	for i := range objects {
		faults = append(faults, objects[i].Blame(e.admit(&objects[i])))
	}
	return e, errors.Join(faults...)
}

func (e *Engine) simulated() bool { return e.Fates != nil }

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// Run goes on until nothing more can happen, time is up or ctx is cancelled. It then
// stops the Pods that still run: with their grace period, or at once when hurry is
// cancelled. After an error, the result is as far as the run had got.
func (e *Engine) Run(ctx, hurry context.Context) (Result, error) {
	if err := e.openBackend(); err != nil {
		return Result{}, err
	}
	if err := e.start(); err != nil {
		return Result{}, cmp.Or(err, e.closeBackend(hurry))
	}
	err := e.loop(ctx)
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		err = nil
		e.announce("stopping: " + context.Cause(ctx).Error())
	}
	err = cmp.Or(err, e.closeBackend(hurry))
	e.result.Now = e.pods.Now()
	if !e.simulated() {
		for _, j := range e.jobs {
			e.setIdle(j)
		}
	}
	return e.result, err
}

func (e *Engine) openBackend() error {
	if e.simulated() {
		e.simulator = newSimulator(e.Fates, e.Store != nil, e.simulatedEvent)
		e.pods = e.simulator
		return nil
	}
	options := process.Options{OnEvent: e.Reporter.Pod, OnLine: e.Reporter.Output, Pace: e.Reporter.Pace, OnNote: e.Reporter.Note}
	if e.Store != nil {
		options.Journal = e.Store.Section("process")
		e.Store.KeepRoom()
	}
	executor, err := process.New(options)
	e.pods = processes{executor}
	return err
}

// closeBackend stops the Pods. Unless that is recorded, even on a full disk, the next run
// cannot know which of them had finished, and runs them all again.
func (e *Engine) closeBackend(hurry context.Context) error {
	if e.Store != nil {
		e.Store.FreeRoom()
	}
	return e.pods.Close(hurry)
}

// start puts the objects on the agenda, and settles when the run ends.
func (e *Engine) start() error {
	if err := e.resume(); err != nil {
		return err
	}
	// With a start time, the same command ends at the same time however often it is resumed.
	from := cmp.Or(e.Start.UTC(), e.begin)
	switch {
	case e.For > 0:
		e.end = from.Add(e.For)
	case e.simulated() && len(e.result.CronJobs) > 0:
		e.end = from.Add(DefaultSpan)
		if tick := e.firstTick(from); tick.After(e.end) { // or there would be nothing to see
			e.end = tick.Add(DefaultSpan)
		}
		e.Reporter.Note(fmt.Sprintf("simulating %s, until %s; --for sets how long", Span(e.end.Sub(from)), stamp(e.end)))
	}
	if e.simulated() && (e.end.IsZero() || e.end.After(LastTime)) {
		e.end = LastTime
	}
	return e.commit()
}

// firstTick returns the first tick of any CronJob that is not suspended, or zero.
func (e *Engine) firstTick(after time.Time) (first time.Time) {
	for _, c := range e.result.CronJobs {
		schedule, _ := c.Schedule()
		if tick := schedule.Next(after); !*c.Spec.Suspend && !tick.IsZero() && (first.IsZero() || tick.Before(first)) {
			first = tick
		}
	}
	return first
}

func (e *Engine) loop(ctx context.Context) error {
	for {
		now, err := e.stepAll(ctx)
		if err != nil {
			return err
		}
		if e.busy == 0 {
			return e.commit()
		}
		if !e.end.IsZero() && !now.Before(e.end) {
			e.announce("stopping: time is up")
			return e.commit()
		}
		if err := e.checkpoint(); err != nil {
			return err
		}
		e.reportProgress(now)
		until := e.end
		if t := e.agenda.soonest(); t != nil && (until.IsZero() || t.wake.Before(until)) {
			until = t.wake
		}
		if err := e.pods.Wait(ctx, until); err != nil {
			return err
		}
	}
}

// stepAll steps the objects that have something new, and returns the time. Virtual
// time stands still until no Pod changes any more. Real Pods might never stop
// changing, so what they do meanwhile is left for the next round.
func (e *Engine) stepAll(ctx context.Context) (time.Time, error) {
	now := e.pods.Now()
	e.agenda.wakeUp(now)
	for first := true; ctx.Err() == nil; first = false {
		if first || e.simulated() {
			for _, uid := range e.pods.Changed() {
				if j := e.jobs[uid]; j != nil {
					e.agenda.push(&j.task)
				}
			}
		}
		t := e.agenda.pop()
		if t == nil {
			return now, nil
		}
		if err := t.object.step(ctx, e); err != nil {
			return now, fmt.Errorf("%s: %w", t.label, err)
		}
	}
	return now, ctx.Err()
}

// plan records what an object waits for after a step.
func (e *Engine) plan(t *task, busy bool, wait string, wake time.Time) {
	if t.busy {
		e.busy--
	}
	if busy {
		e.busy++
	}
	t.busy, t.wait = busy, wait
	if wait != "" && busy {
		e.waiting = t
	} else if e.waiting == t {
		e.waiting = nil
	}
	e.agenda.schedule(t, wake)
}
