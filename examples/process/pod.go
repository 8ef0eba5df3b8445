package process

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/jobplan/jobplan/examples/manifest"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// outcome is how a Pod ended. The Journal stores these words.
type outcome string

const (
	unfinished  outcome = ""
	succeeded   outcome = "succeeded"
	failed      outcome = "failed"
	interrupted outcome = "interrupted" // by Close
	lost        outcome = "lost"        // by the death of an earlier Executor; never stored
)

const (
	defaultGraceSeconds = 30
	// sidecarGrace is the least time that a kubelet gives a sidecar after SIGTERM.
	sidecarGrace = 2 * time.Second
	// exitCannotStart is what a container runtime reports for a command that it cannot run.
	exitCannotStart = 128
)

// Why a Pod is stopped, besides ErrClosed.
var (
	errDeleted  = errors.New("deleted")
	errDeadline = errors.New("past its activeDeadlineSeconds")
	errDone     = errors.New("only sidecars are left")
)

// pod is guarded by the Executor's mutex. Snapshots share Containers, so it is
// replaced and never changed.
type pod struct {
	jobctl.Pod
	job     *job
	outcome outcome
	forced  bool
	ending  bool // its outcome is on the way to the Journal
	run     *run // nil once it has an outcome
}

// exit is how one run of a container ended.
type exit struct {
	code    int32
	at      time.Time
	stopped bool // it had been sent a signal
}

// run is the life of one Pod.
type run struct {
	executor *Executor
	pod      *pod
	setting
	onFailure  bool
	containers []*manifest.Container // init containers first

	// working ends when the Pod is told to stop, grace with the grace period, and alive
	// when even its sidecars are to be killed at once.
	working, grace, alive context.Context
	stop                  context.CancelCauseFunc
	endGrace, kill        context.CancelFunc
	terminating           sync.Once

	// These are guarded by the Executor's mutex.
	up       int  // how many regular containers and sidecars run
	cutShort bool // it was stopped before its work was done
}

func newPod(j *job, of jobctl.Job, c jobctl.Creation) *pod {
	p := &pod{Pod: c.Pod(), job: j}
	p.Phase, p.Created = jobctl.PhasePending, now()
	p.run = &run{
		pod:       p,
		setting:   setting{template: j.template, stamp: of.Stamp(c), name: c.Name, namespace: j.namespace, jobName: j.name, jobUID: j.uid},
		onFailure: of.Spec.Template.Spec.RestartPolicy == jobctl.RestartOnFailure,
	}
	for kind, c := range containers(j.template) {
		p.Containers = append(p.Containers, jobctl.Container{Name: c.Name, Kind: kind})
		p.run.containers = append(p.run.containers, c)
	}
	return p
}

func (e *Executor) launch(p *pod) {
	r, listed := p.run, p.Containers
	r.executor, r.hostEnv, r.node = e, e.hostEnv, e.hostname
	r.alive, r.kill = context.WithCancel(e.alive)
	r.grace, r.endGrace = context.WithCancel(r.alive)
	r.working, r.stop = context.WithCancelCause(r.grace)
	e.running[p] = struct{}{}
	e.pods.Go(func() {
		defer r.kill()
		r.end(r.work(listed))
	})
}

// terminate starts the grace period, unless it has begun.
func (r *run) terminate(cause error) {
	r.terminating.Do(func() {
		grace := seconds(defaultGraceSeconds)
		if given := r.template.Spec.TerminationGracePeriodSeconds; given != nil {
			grace = seconds(*given)
		}
		r.stop(cause)
		r.after(grace, r.endGrace)
	})
}

// after calls f in a while, if the Pod is still alive then.
func (r *run) after(d time.Duration, f func()) {
	timer := time.AfterFunc(d, f)
	context.AfterFunc(r.alive, func() { timer.Stop() })
}

func seconds(n int64) time.Duration {
	return time.Duration(min(n, math.MaxInt64/int64(time.Second))) * time.Second
}

// work runs the containers, and reports whether they all succeeded.
func (r *run) work(listed []jobctl.Container) bool {
	leave, err := r.executor.host.admit(r.working, len(listed), r.executor.reporter.note)
	if err != nil {
		r.update(func(*pod) { r.cutShort = true })
		return false
	}
	defer leave()
	if deadline := r.template.Spec.ActiveDeadlineSeconds; deadline != nil {
		r.after(seconds(*deadline), func() { r.terminate(errDeadline) })
	}

	results, regular := make(chan bool, len(listed)), 0
	for i, c := range listed {
		switch c.Kind {
		case jobctl.InitContainer:
			if !r.keep(r.working, r.grace, i, c.Kind, func() {}) {
				return false
			}
		case jobctl.SidecarContainer:
			// Deferring stops sidecars last, and in reverse order.
			defer r.startSidecar(i)()
		case jobctl.RegularContainer:
			regular++
			go func() { results <- r.keep(r.working, r.grace, i, c.Kind, func() {}) }()
		}
	}
	all := true
	for range regular {
		all = <-results && all
	}
	return all
}

// startSidecar returns once the sidecar runs, or the Pod is told to stop. The sidecar
// gets SIGTERM in its turn or at the end of the grace period, and then at least sidecarGrace.
func (r *run) startSidecar(i int) (stop func()) {
	if r.working.Err() != nil {
		return func() {}
	}
	needed, dismiss := context.WithCancel(r.grace)
	alive, kill := context.WithCancel(r.alive)
	context.AfterFunc(needed, func() {
		r.after(sidecarGrace, func() { context.AfterFunc(r.grace, kill) })
	})
	started, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		r.keep(needed, alive, i, jobctl.SidecarContainer, sync.OnceFunc(func() { close(started) }))
	}()
	select {
	case <-started:
	case <-r.working.Done():
	}
	return func() {
		r.terminate(errDone)
		dismiss()
		<-ended
	}
}

// keep runs a container, with the restarts that are its due, until ctx ends, and kills
// it when alive does. It reports whether the last run succeeded.
func (r *run) keep(ctx, alive context.Context, i int, kind jobctl.ContainerKind, started func()) bool {
	sidecar, restarts := kind == jobctl.SidecarContainer, r.executor.restarts
	for ctx.Err() == nil {
		began := time.Now()
		end, ran := r.runOnce(ctx, alive, i, started)
		if !ran {
			break
		}
		if !sidecar && (end.code == 0 || !r.onFailure) {
			r.update(func(*pod) { r.cutShort = r.cutShort || end.stopped })
			return end.code == 0
		}
		var delay time.Duration
		delay, restarts = restarts.Next(time.Since(began))
		select {
		case <-time.After(delay):
		case <-ctx.Done():
		}
	}
	r.update(func(*pod) { r.cutShort = r.cutShort || !sidecar })
	return false
}

func (r *run) runOnce(ctx, alive context.Context, i int, started func()) (end exit, ran bool) {
	e := r.executor
	line := Line{Job: r.jobName, Pod: r.name, Container: r.containers[i].Name}
	var process *child
	command, err := r.command(r.containers[i])
	if err == nil {
		process, err = e.host.start(ctx, alive, command)
	}
	if err != nil && ctx.Err() != nil {
		return exit{}, false
	}
	r.update(func(p *pod) { r.noteStart(p, i) })
	if err != nil {
		line.Text, line.Notice = "cannot start: "+err.Error(), true
		e.reporter.line(line)
		end = exit{code: exitCannotStart, at: now()}
	} else {
		started()
		end = process.wait(e.reporter.pace, func(text string) {
			line.Text = text
			e.reporter.line(line)
		})
	}
	r.update(func(p *pod) { r.noteExit(p, i, end) })
	return end, true
}

// update changes the Pod, and delivers the events that come of it.
func (r *run) update(change func(*pod)) {
	r.executor.mu.Lock()
	change(r.pod)
	r.executor.mu.Unlock()
	r.executor.reporter.deliver()
}

func (r *run) noteStart(p *pod, i int) {
	p.Containers = slices.Clone(p.Containers)
	c := &p.Containers[i]
	if !c.Finished.IsZero() {
		r.executor.report(p, sim.Event{Kind: sim.Restarted, Container: c.Name, ExitCode: c.ExitCode})
		c.Restarts, c.ExitCode, c.Finished = c.Restarts+1, 0, time.Time{}
	}
	if c.Kind == jobctl.RegularContainer && p.Phase == jobctl.PhasePending {
		p.Phase, p.Started = jobctl.PhaseRunning, now()
		r.executor.report(p, sim.Event{Kind: sim.Started})
	}
	r.noteUp(p, c, +1)
}

func (r *run) noteExit(p *pod, i int, end exit) {
	p.Containers = slices.Clone(p.Containers)
	c := &p.Containers[i]
	c.ExitCode, c.Finished = end.code, end.at
	r.noteUp(p, c, -1)
}

// noteUp keeps Ready true while all containers but the init ones run.
func (r *run) noteUp(p *pod, c *jobctl.Container, change int) {
	if c.Kind == jobctl.InitContainer {
		return
	}
	r.up += change
	down := -r.up
	for _, other := range p.Containers {
		if other.Kind != jobctl.InitContainer {
			down++
		}
	}
	if ready := down == 0; ready != p.Ready {
		p.Ready, p.ReadyChanged = ready, now()
		r.executor.touch(p.job)
	}
}

// end records the outcome, then tells of it, and only then lets it be seen. Whatever
// anyone has learnt of a Pod therefore outlasts a crash.
func (r *run) end(success bool) {
	e, result, cause := r.executor, failed, context.Cause(r.working)
	var overdue bool
	r.update(func(p *pod) {
		overdue = r.cutShort && errors.Is(cause, errDeadline)
		switch {
		case r.cutShort && p.Deleted.IsZero() && !overdue:
			result = interrupted
		case success && !overdue:
			result = succeeded
		}
		p.ending, p.Finished = true, now()
		if !r.cutShort { // it ended with its last process, whatever has taken time since
			p.Finished = slices.MaxFunc(p.Containers, func(a, b jobctl.Container) int { return a.Finished.Compare(b.Finished) }).Finished
		}
		if !p.Released {
			e.journal.put(p, result)
		}
	})
	if overdue {
		e.reporter.line(Line{Job: r.jobName, Pod: r.name, Text: "stopped: " + cause.Error(), Notice: true})
	}
	_ = e.journal.commit() // the changes are kept, and Observe reports the failure
	r.update(func(p *pod) { e.report(p, lastEvent(p, result)) })
	r.update(func(p *pod) {
		p.outcome, p.run = result, nil
		delete(e.running, p)
		if p.Released {
			delete(p.job.pods, p.Name)
		}
		e.touch(p.job)
	})
}

// lastEvent names the container that failed the Pod, or else its first regular one.
func lastEvent(p *pod, result outcome) sim.Event {
	if result == interrupted {
		return sim.Event{Time: p.Finished, Kind: sim.Disowned}
	}
	event := sim.Event{Time: p.Finished, Kind: sim.Ended, Failed: result == failed}
	for _, c := range p.Containers {
		switch {
		case c.Kind == jobctl.SidecarContainer, c.Finished.IsZero():
		case c.ExitCode != 0:
			event.Container, event.ExitCode = c.Name, c.ExitCode
			return event
		case c.Kind == jobctl.RegularContainer && event.Container == "":
			event.Container = c.Name
		}
	}
	return event
}
