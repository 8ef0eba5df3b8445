// Package runner runs the objects of manifests on the loop of package drive, with simulated Pods or
// with processes. It tells what happens, and decides when the run is over.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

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
	// RoleFates has the fates of the roles of sets that have their own.
	RoleFates map[string]sim.Fates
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
	drive.Watcher
	Add(job jobctl.Job, namespace string, pod manifest.PodTemplate) error
}

// Runner is one run. Once it runs, only the loop's callbacks use it, and they come one at a time.
type Runner struct {
	Config
	loop      *drive.Loop
	pods      backend
	simulator *simulator // the same, or nil
	state     *state     // or nil

	admissions []admission
	// qualified says that there are several namespaces, so that a name is not enough.
	qualified bool
	// jobs has the loop's Jobs by UID, and the others have their objects by key.
	jobs     map[string]*Job
	cronJobs map[string]*CronJob
	jobSets  map[string]*JobSet

	// The run goes on until end, unless that is zero. stop ends it sooner.
	begin, end time.Time
	stop       context.CancelCauseFunc
	// busy counts the objects that have something to come.
	busy int

	result      Result
	progress    Progress
	waiting     *subject // the latest to be held up
	batching    bool     // the user has been told that retries are batched
	steppedLate bool     // and that gathered events have made a step late
}

// These end a run without being errors.
var (
	errAllDone  = errors.New("nothing more can happen")
	errTimeIsUp = errors.New("time is up")
)

// New admits the objects, as updates if the state has them already. It runs nothing and writes nothing.
func New(objects []manifest.Object, config Config) (*Runner, error) {
	if err := checkRoleFates(config.RoleFates, objects); err != nil {
		return nil, err
	}
	r := &Runner{Config: config, pods: &processes{}, jobs: map[string]*Job{}, cronJobs: map[string]*CronJob{}, jobSets: map[string]*JobSet{}}
	r.qualified = slices.ContainsFunc(objects, func(o manifest.Object) bool { return namespaceOf(&o) != namespaceOf(&objects[0]) })
	options := drive.Options{OnTransition: r.onTransition, AfterStep: r.afterStep, OnIdle: r.onIdle, Logger: slog.New(slog.DiscardHandler)}
	var saved time.Time
	if r.Store != nil {
		var err error
		r.state, err = loadState(r, objects)
		if err != nil {
			return nil, err
		}
		options.Store, saved = r.state, r.state.Clock
	}
	r.begin = time.Now().UTC()
	if r.Fates != nil {
		r.begin = cmp.Or(later(r.Start.UTC(), saved), r.begin.Truncate(time.Second))
		r.simulator = newSimulator(r.fate, r.begin, r.Store != nil, r.simulatedEvent, r.stepBy)
		r.pods = r.simulator
	}
	options.Executor = r.pods

	var err error
	r.loop, err = drive.Open(context.Background(), options)
	if err != nil {
		return nil, err
	}
	return r, r.admit(objects)
}

func (r *Runner) simulated() bool { return r.simulator != nil }

func (r *Runner) now() time.Time {
	if r.simulated() {
		return r.simulator.Now()
	}
	return time.Now().UTC()
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// Run goes on until nothing more can happen, time is up or ctx is cancelled. It then
// stops the Pods that still run: with their grace period, or at once when hurry is
// cancelled. After an error, the result is as far as the run had got.
func (r *Runner) Run(ctx, hurry context.Context) (Result, error) {
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	r.stop = stop
	announceEnd := func() {
		if cause := context.Cause(running); ctx.Err() != nil || errors.Is(cause, errTimeIsUp) {
			r.announce("stopping: " + cause.Error())
		}
	}
	if p, ok := r.pods.(*processes); ok {
		if err := p.open(hurry, r, announceEnd); err != nil {
			return Result{}, err
		}
	}
	if r.state != nil {
		r.state.interrupted = ctx.Done()
	}
	err := r.start(context.WithoutCancel(ctx))
	if err != nil {
		stop(err) // the loop still has the executor to close
	} else if !r.simulated() && !r.end.IsZero() {
		defer time.AfterFunc(time.Until(r.end), func() { stop(errTimeIsUp) }).Stop()
	}

	err = cmp.Or(err, r.loop.Run(running))
	if r.simulated() {
		announceEnd()
	}
	if cause := context.Cause(running); !errors.Is(cause, errAllDone) && !errors.Is(cause, errTimeIsUp) && !errors.Is(cause, context.Cause(ctx)) {
		err = cause
	}
	return r.conclude(), err
}

// start hands the objects to the loop, and settles when the run ends.
func (r *Runner) start(ctx context.Context) error {
	if err := r.submit(ctx); err != nil {
		return err
	}
	// With a start time, the same command ends at the same time however often it is resumed.
	from := cmp.Or(r.Start.UTC(), r.begin)
	switch {
	case r.For > 0:
		r.end = from.Add(r.For)
	case r.simulated() && len(r.result.CronJobs) > 0:
		r.end = from.Add(DefaultSpan)
		if tick := r.firstTick(from); tick.After(r.end) { // or there would be nothing to see
			r.end = tick.Add(DefaultSpan)
		}
		r.Reporter.Note(fmt.Sprintf("simulating %s, until %s; --for sets how long", Span(r.end.Sub(from)), stamp(r.end)))
	}
	if r.simulated() {
		if r.end.IsZero() || r.end.After(LastTime) {
			r.end = LastTime
		}
		r.simulator.end = r.end
	}
	return nil
}

// firstTick returns the first tick of any CronJob that is not suspended, or zero.
func (r *Runner) firstTick(after time.Time) (first time.Time) {
	for _, c := range r.result.CronJobs {
		schedule, _ := c.Schedule()
		if tick := schedule.Next(after); !*c.Spec.Suspend && !tick.IsZero() && (first.IsZero() || tick.Before(first)) {
			first = tick
		}
	}
	return first
}

func (r *Runner) onIdle() {
	switch now := r.now(); {
	case r.busy == 0:
		r.stop(errAllDone)
	case r.simulated() && !now.Before(r.end):
		r.stop(errTimeIsUp)
	default:
		r.reportProgress(now)
	}
}

// conclude returns how the objects stand once the loop has stopped.
func (r *Runner) conclude() Result {
	for _, o := range r.loop.List("") {
		if o.CronJob != nil {
			r.cronJob(&o)
		} else if o.JobSet != nil {
			r.jobSet(&o)
		} else if j, owner := r.job(&o), r.cronJobs[o.Owner]; owner != nil {
			owner.Jobs = append(owner.Jobs, j)
		}
	}
	for _, j := range r.jobs {
		if !r.simulated() {
			r.setIdle(j)
		}
	}
	r.result.Now = r.now()
	return r.result
}

// processes is the backend in real time. It starts to touch the host only in open.
type processes struct {
	*process.Executor
	close func() error
}

func (p *processes) open(hurry context.Context, r *Runner, beforeClose func()) (err error) {
	options := process.Options{OnEvent: r.Reporter.Pod, OnLine: r.Reporter.Output, Pace: r.Reporter.Pace, OnNote: r.Reporter.Note}
	if r.Store != nil {
		options.Journal = r.Store.Section("process")
		r.Store.KeepRoom()
	}
	p.Executor, err = process.New(options)
	p.close = func() error {
		beforeClose()
		// Unless the Pods' ends are recorded, even on a full disk, the next run cannot know which of
		// them had finished, and runs them all again.
		if r.Store != nil {
			r.Store.FreeRoom()
		}
		return p.Executor.Close(hurry)
	}
	return err
}

func (p *processes) Close(context.Context) error { return p.close() }
