// Package process runs Pods as processes on this host, for the loop in package
// drive. It works on Linux and macOS.
//
// There is no container: a command runs as the caller's user, with the caller's
// files, and image is ignored. [Check] refuses a template that needs more.
//
// Each container's command leads a process group, and all that it started is killed
// when it ends. If the program itself is killed, a watchdog kills the groups. With a
// [Journal], the next Executor then has those Pods replaced as no failures.
package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/jobplan/jobplan/backoff"
	"github.com/jobplan/jobplan/examples/manifest"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// Options configure an Executor. All are optional.
//
// OnEvent, OnLine and OnNote are called one at a time, from any goroutine, and must not
// call the Executor. A Pod's lines come before its last event, and that before Observe
// lists the Pod as ended. The Executor waits for them, so they should print to a [Spool].
type Options struct {
	// Journal lets a later Executor take over.
	Journal Journal
	// OnEvent is told what happens to Pods, in the simulator's terms.
	OnEvent func(sim.Event)
	// OnLine is given the Pods' output.
	OnLine func(Line)
	// Pace is called before each read of a container's output, from many goroutines at
	// once. It may wait, as [Spool.Pace] does, which slows that container alone. It must
	// return when ctx ends: the container has exited, and the rest is read at once.
	Pace func(ctx context.Context)
	// OnNote is told once of each setting that is ignored, and of a limit that holds Pods back.
	OnNote func(string)
	// Restarts paces restarts in place. The zero value does as a Kubernetes node does.
	Restarts backoff.Restarts
}

// ErrClosed is the error of an Executor that is asked for Pods after Close.
var ErrClosed = errors.New("the executor is closed")

// Executor runs the Pods of any number of Jobs, which it tells apart by UID. It is
// safe for concurrent use.
type Executor struct {
	restarts backoff.Restarts
	host     *host
	journal  *journal
	reporter *reporter
	hostEnv  []string
	hostname string

	// alive ends when all that still runs is to be killed.
	alive   context.Context
	killAll context.CancelFunc
	wake    chan struct{}
	pods    sync.WaitGroup
	close   sync.Once

	mu      sync.Mutex
	jobs    map[string]*job
	running map[*pod]struct{} // those of forgotten Jobs too
	changed []*job
	closed  bool
}

type job struct {
	name, uid, namespace string
	template             *manifest.PodTemplate // nil until Add
	pods                 map[string]*pod
	changed              bool
}

// New returns an Executor, which must be closed. With a Journal it first kills
// whatever the previous Executor left running, so that one must not be in use.
func New(options Options) (*Executor, error) {
	e := &Executor{
		restarts: options.Restarts,
		journal:  &journal{store: options.Journal},
		reporter: &reporter{Options: options, noted: map[string]bool{}},
		hostEnv:  passedOn(os.Environ()),
		wake:     make(chan struct{}, 1),
		jobs:     map[string]*job{},
		running:  map[*pod]struct{}{},
	}
	e.hostname, _ = os.Hostname() // only spec.nodeName uses it
	previous, records, err := e.journal.load()
	if err != nil {
		return nil, err
	}
	e.host, err = newHost(previous)
	if err != nil {
		return nil, err
	}
	if err := e.journal.begin(e.host.session); err != nil {
		return nil, errors.Join(err, e.host.close())
	}
	for _, r := range records {
		j := e.job(r.Job)
		j.pods[r.Name] = r.restore(j)
	}
	e.alive, e.killAll = context.WithCancel(context.Background())
	return e, nil
}

func now() time.Time { return time.Now().Round(0) }

func (e *Executor) job(uid string) *job {
	if e.jobs[uid] == nil {
		e.jobs[uid] = &job{uid: uid, pods: map[string]*pod{}}
	}
	return e.jobs[uid]
}

// Add says what the Job's Pods are to run, and must come before Create. The error
// is that of [Check]. The Job's Pods that an earlier Executor's death ended get
// their Disowned event now, with the condition [jobctl.PodLost].
func (e *Executor) Add(of jobctl.Job, namespace string, template manifest.PodTemplate) error {
	if err := Check(template); err != nil {
		return err
	}
	e.reporter.note(ignored(&template)...)
	defer e.reporter.deliver()
	e.mu.Lock()
	defer e.mu.Unlock()
	j := e.job(of.UID)
	j.name, j.namespace, j.template = of.Name, namespace, &template
	for _, p := range j.pods {
		if p.outcome == lost {
			p.outcome = interrupted // so that it is told of once
			e.journal.put(p, interrupted)
			e.report(p, sim.Event{Kind: sim.Disowned, Condition: jobctl.PodLost})
		}
	}
	return nil
}

// Observe lists the Job's Pods as they are now. It fails while the Journal does.
func (e *Executor) Observe(_ context.Context, of jobctl.Job) (jobctl.Snapshot, error) {
	if err := e.journal.retry(); err != nil {
		return jobctl.Snapshot{}, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	snapshot := jobctl.Snapshot{Now: now()}
	pods := e.podsOf(of.UID)
	snapshot.Running = make([]jobctl.Pod, 0, len(pods))
	for _, p := range pods {
		list, seen := &snapshot.Running, p.Pod
		switch p.outcome {
		case succeeded:
			list = &snapshot.Succeeded
		case failed:
			list = &snapshot.Failed
		case interrupted, lost:
			list, seen.Preempted = &snapshot.Failed, true // it is replaced at once, and counts as no failure
		}
		*list = append(*list, seen)
	}
	return snapshot, nil
}

func (e *Executor) podsOf(uid string) map[string]*pod {
	if j := e.jobs[uid]; j != nil {
		return j.pods
	}
	return nil
}

// Create makes the Pods whose names the Job does not have. They are in the Journal
// before anything runs, and are pending until their processes have started.
func (e *Executor) Create(_ context.Context, of jobctl.Job, creations []jobctl.Creation) error {
	defer e.reporter.deliver()
	e.mu.Lock()
	defer e.mu.Unlock()
	j := e.jobs[of.UID]
	switch {
	case e.closed:
		return ErrClosed
	case j == nil || j.template == nil:
		return fmt.Errorf("the Job %q has no Pod template: call Add first", of.Name)
	}
	var fresh []*pod
	for _, c := range creations {
		if j.pods[c.Name] == nil {
			p := newPod(j, of, c)
			j.pods[c.Name], fresh = p, append(fresh, p)
			e.journal.put(p, unfinished)
		}
	}
	if err := e.journal.commit(); err != nil {
		for _, p := range fresh {
			delete(j.pods, p.Name)
			e.journal.remove(p)
		}
		return err
	}
	for _, p := range fresh {
		e.report(p, sim.Event{Kind: sim.Created})
		e.launch(p)
	}
	return nil
}

// Delete sends SIGTERM to the Pods' process groups, and SIGKILL after the grace
// period. A forced deletion sends SIGKILL at once.
func (e *Executor) Delete(_ context.Context, of jobctl.Job, deletions []jobctl.Deletion) error {
	defer e.reporter.deliver()
	e.mu.Lock()
	defer e.mu.Unlock()
	pods := e.podsOf(of.UID)
	for _, d := range deletions {
		if p := pods[d.Name]; p != nil {
			e.delete(p, d.Reason, d.Force)
		}
	}
	return nil
}

func (e *Executor) delete(p *pod, reason jobctl.Reason, force bool) {
	if p.outcome != unfinished || p.forced || !p.Deleted.IsZero() && !force {
		return
	}
	if p.Deleted.IsZero() {
		p.Deleted = now()
	}
	if !p.ending {
		e.report(p, sim.Event{Kind: sim.Deleted, Reason: reason, Force: force})
	}
	p.forced = force
	if force {
		p.run.kill()
	}
	p.run.terminate(errDeleted)
}

// Release has Pods forgotten as soon as they have ended.
func (e *Executor) Release(_ context.Context, of jobctl.Job, names []string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	pods := e.podsOf(of.UID)
	for _, name := range names {
		if p := pods[name]; p != nil {
			e.release(p)
		}
	}
	return nil
}

// release leaves the Journal to the next commit. If that never comes, the Pod is
// listed and released once more.
func (e *Executor) release(p *pod) {
	e.journal.remove(p)
	p.Released = true
	if p.outcome != unfinished {
		delete(p.job.pods, p.Name)
	}
}

// Forget drops all that is known of a Job. Its running Pods are deleted, and have
// their grace period.
func (e *Executor) Forget(uid string) error {
	e.mu.Lock()
	for _, p := range e.podsOf(uid) {
		e.delete(p, jobctl.ReasonJobDeleting, false)
		e.release(p)
	}
	delete(e.jobs, uid)
	e.mu.Unlock()
	e.reporter.deliver()
	return e.journal.commit()
}

// touch notes that a Job has something new to see.
func (e *Executor) touch(j *job) {
	if !j.changed {
		j.changed, e.changed = true, append(e.changed, j)
	}
	select {
	case e.wake <- struct{}{}:
	default:
	}
}

// report queues an event. It is called with mu held, which puts events in order.
func (e *Executor) report(p *pod, event sim.Event) {
	event.Time = cmp.Or(event.Time, now())
	event.Job, event.UID, event.Pod, event.Index = p.job.name, p.job.uid, p.Name, p.Slot
	e.reporter.queue(event)
	e.touch(p.job)
}

// Changed returns the UIDs of the Jobs whose Pods have changed since the last call,
// in the order of their first change.
func (e *Executor) Changed() (uids []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, j := range e.changed {
		j.changed = false
		if e.jobs[j.uid] == j {
			uids = append(uids, j.uid)
		}
	}
	e.changed = nil
	return uids
}

// Wait returns when a Pod has changed since the last Wait, or at the given time
// unless that is zero. It may return early, and is for one goroutine at a time.
func (e *Executor) Wait(ctx context.Context, until time.Time) error {
	// Timers stand still while the machine sleeps, so look at the clock now and then.
	const longestNap = 10 * time.Second
	var due <-chan time.Time
	if !until.IsZero() {
		due = time.After(min(time.Until(until), longestNap))
	}
	select {
	case <-e.wake:
	case <-due:
		return ctx.Err()
	case <-ctx.Done():
	}
	// A step costs time for each live Pod, so a step for each change would be quadratic.
	// Let changes gather for a millisecond for every 50 Pods.
	e.mu.Lock()
	gather := time.Duration(len(e.running)/50) * time.Millisecond
	e.mu.Unlock()
	select {
	case <-time.After(gather):
	case <-due:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Close stops every Pod, and returns when no process is left. Pods have their grace
// period until ctx ends. Those that are cut short are Preempted, so that a Job which
// is resumed replaces them without counting a failure.
func (e *Executor) Close(ctx context.Context) (err error) {
	defer context.AfterFunc(ctx, e.killAll)()
	e.close.Do(func() {
		e.mu.Lock()
		e.closed = true
		for p := range e.running {
			p.run.terminate(ErrClosed)
		}
		e.mu.Unlock()
		e.pods.Wait()
		err = errors.Join(e.host.close(), e.journal.commit())
		e.killAll()
	})
	return err
}
