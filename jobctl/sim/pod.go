package sim

import (
	"slices"
	"time"

	"github.com/jobplan/jobplan/backoff"
	"github.com/jobplan/jobplan/jobctl"
)

// The exit codes of a process that SIGTERM or SIGKILL ended.
const (
	exitTerminated = 143
	exitKilled     = 137
)

// pod is a Pod, and what is to become of it. Snapshots share its lists of containers
// and conditions, so those are replaced and never changed.
type pod struct {
	podView
	appointment
	job      *job
	position int // in job.pods
	creation jobctl.Creation
	cached   *entry // nil until a cache has heard of the Pod

	// The present run: its fate, the container that it is about, and its start.
	fate  Fate
	actor int
	since time.Time
	// pace has each container's restart delays, once one has restarted.
	pace []backoff.Restarts
}

// podView is a Pod as a snapshot shows it.
type podView struct {
	jobctl.Pod
	list list
}

// list is one of the lists of a snapshot.
type list uint8

const (
	running list = iota
	succeeded
	failed
	listCount
)

func (s *podView) over() bool { return s.list != running || s.Disowned }

func (s *podView) forgettable() bool { return s.Released && s.over() }

// collect forgets the Pod if nobody needs it any more.
func (p *pod) collect() {
	if !p.forgettable() {
		return
	}
	j, last := p.job, len(p.job.pods)-1
	j.pods[p.position], j.pods[last].position = j.pods[last], p.position
	j.pods[last], j.pods = nil, j.pods[:last]
	delete(j.byName, p.Name)
}

// report tells of a change to a Pod.
func (c *Cluster) report(p *pod, e Event) {
	c.touch(p)
	if c.OnEvent != nil {
		e.Time, e.Job, e.UID, e.Pod, e.Index = c.now, p.job.name, p.job.uid, p.Name, p.Slot
		e.Preempted = p.Preempted
		c.OnEvent(e)
	}
}

func (c *Cluster) create(j *job, creation jobctl.Creation, how Kind) {
	if j.byName[creation.Name] != nil {
		return
	}
	p := &pod{podView: podView{Pod: creation.Pod()}, job: j, position: len(j.pods), creation: creation}
	p.Phase, p.Created, p.Containers = jobctl.PhasePending, c.now, j.containers
	p.HasIndex = p.Attempt == 0 && p.Slot >= 0
	j.pods, j.byName[p.Name] = append(j.pods, p), p
	c.report(p, Event{Kind: how})
	c.draw(p)
	switch {
	case p.fate.Mishap == Refused, p.fate.Mishap == NameTaken:
		c.exit(p)
	case p.fate.Pending > 0:
		c.schedule(p, toStart, p.fate.Pending)
	default:
		c.run(p)
	}
}

// draw asks for the fate of the Pod's next run.
func (c *Cluster) draw(p *pod) {
	p.fate = c.fates(Run{p.job.name, p.job.uid, p.creation, p.job.runs})
	p.job.runs++
	p.actor = max(0, slices.IndexFunc(p.Containers, func(k jobctl.Container) bool { return k.Name == p.fate.Container }))
	if p.Containers[p.actor].Kind == jobctl.InitContainer && (p.fate.ExitCode == 0 || p.Phase == jobctl.PhaseRunning) {
		p.actor = 0 // it has done its work, so the run is a regular one
	}
}

// proceed keeps the Pod's appointment.
func (c *Cluster) proceed(p *pod) {
	switch p.step {
	case toStart:
		c.run(p)
	case toExit:
		c.exit(p)
	case toRestart:
		c.restart(p)
	case toStop:
		c.stop(p, exitTerminated)
	}
}

func (c *Cluster) run(p *pod) {
	p.since = c.now
	if p.Containers[p.actor].Kind != jobctl.InitContainer {
		p.Ready, p.ReadyChanged = true, c.now
		if p.Phase == jobctl.PhasePending {
			c.start(p)
		}
	}
	c.schedule(p, toExit, p.fate.Duration)
}

func (c *Cluster) start(p *pod) {
	p.Phase, p.Started = jobctl.PhaseRunning, c.now
	if len(p.Containers) > 1 {
		p.Containers = slices.Clone(p.Containers)
		for i := range p.Containers {
			if k := &p.Containers[i]; k.Kind == jobctl.InitContainer {
				k.Finished = c.now
			}
		}
	}
	c.report(p, Event{Kind: Started})
}

// exit ends the present run as its fate says.
func (c *Cluster) exit(p *pod) {
	switch p.fate.Mishap {
	case Evicted:
		p.Conditions = []jobctl.PodCondition{{Type: jobctl.PodDisrupted}}
		c.remove(p, ReasonEvicted, false)
	case Preempted:
		c.preempt(p)
	case Lost:
		p.Conditions = []jobctl.PodCondition{{Type: jobctl.PodLost}}
		c.end(p, Event{Failed: true})
	case Refused:
		p.Conditions = []jobctl.PodCondition{{Type: jobctl.PodRefused}}
		c.end(p, Event{Failed: true})
	case Orphaned, NameTaken:
		p.Disowned = true
		c.report(p, Event{Kind: Disowned})
		p.collect()
	default:
		if p.Deleted.IsZero() && p.restartsInPlace() {
			c.awaitRestart(p)
		} else {
			c.finish(p, p.fate.ExitCode)
		}
	}
}

func (p *pod) restartsInPlace() bool {
	return p.Containers[p.actor].Kind == jobctl.SidecarContainer || (p.job.onFailure && p.fate.ExitCode != 0)
}

func (c *Cluster) awaitRestart(p *pod) {
	p.Containers = slices.Clone(p.Containers)
	p.Containers[p.actor].ExitCode, p.Containers[p.actor].Finished = p.fate.ExitCode, c.now
	if p.Ready {
		p.Ready, p.ReadyChanged = false, c.now
	}
	if p.pace == nil {
		p.pace = make([]backoff.Restarts, len(p.Containers))
	}
	var delay time.Duration
	delay, p.pace[p.actor] = p.pace[p.actor].Next(c.now.Sub(p.since))
	c.touch(p)
	c.schedule(p, toRestart, delay)
}

func (c *Cluster) restart(p *pod) {
	p.Containers = slices.Clone(p.Containers)
	k := &p.Containers[p.actor]
	k.Restarts, k.ExitCode, k.Finished = k.Restarts+1, 0, time.Time{}
	c.report(p, Event{Kind: Restarted, Container: k.Name, ExitCode: p.fate.ExitCode})
	c.draw(p)
	c.run(p)
}

func (c *Cluster) preempt(p *pod) {
	if !p.over() && p.Deleted.IsZero() {
		p.Preempted = true
		c.remove(p, ReasonEvicted, false)
	}
}

// remove deletes a Pod.
func (c *Cluster) remove(p *pod, reason jobctl.Reason, force bool) {
	if p.over() || (!p.Deleted.IsZero() && !force) {
		return
	}
	if p.Deleted.IsZero() {
		p.Deleted = c.now
	}
	c.report(p, Event{Kind: Deleted, Reason: reason, Force: force})
	switch stopping := p.fate.Stopping; {
	case force:
		c.stop(p, exitKilled)
	case stopping <= 0:
		c.stop(p, exitTerminated)
	case stopping == Forever || !c.exitsWithin(p, stopping):
		c.schedule(p, toStop, stopping)
	}
}

// exitsWithin reports whether the Pod is about to end of its own accord.
func (c *Cluster) exitsWithin(p *pod, d time.Duration) bool {
	return p.place > 0 && p.step == toExit && c.agenda[p.place-1].due.Sub(c.now) <= d &&
		p.fate.Mishap == 0 && p.Containers[p.actor].Kind != jobctl.SidecarContainer
}

// stop ends a deleted Pod with a signal.
func (c *Cluster) stop(p *pod, code int32) {
	switch {
	case p.Phase == jobctl.PhasePending:
		p.Containers = nil
		c.end(p, Event{Failed: true})
		return
	case p.fate.Graceful && code == exitTerminated:
		code = 0
	}
	p.actor = 0
	c.finish(p, code)
}

// finish ends a Pod with the exit of the run's container.
func (c *Cluster) finish(p *pod, code int32) {
	p.Containers = slices.Clone(p.Containers)
	for i := range p.Containers {
		k := &p.Containers[i]
		k.ExitCode = 0
		if k.Kind != jobctl.InitContainer && p.Phase == jobctl.PhaseRunning {
			k.Finished = c.now
		}
	}
	k := &p.Containers[p.actor]
	k.ExitCode, k.Finished = code, c.now
	c.end(p, Event{Failed: code != 0, Container: k.Name, ExitCode: code})
}

func (c *Cluster) end(p *pod, e Event) {
	c.cancel(p)
	p.list, p.Finished = succeeded, c.now
	if e.Failed {
		p.list = failed
	}
	if p.Ready {
		p.Ready, p.ReadyChanged = false, c.now
	}
	e.Kind = Ended
	if len(p.Conditions) > 0 {
		e.Condition = p.Conditions[0].Type
	}
	c.report(p, e)
	p.collect()
}
