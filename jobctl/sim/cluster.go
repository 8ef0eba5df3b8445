package sim

import (
	"container/heap"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jobplan/jobplan/jobctl"
)

// Cluster holds the Pods of any number of Jobs, which it tells apart by UID. Its
// clock moves only in Advance and Wait. It is not safe for concurrent use.
type Cluster struct {
	// OnEvent, if set, is told of all that happens, in order. It must not call the
	// methods that change the Cluster.
	OnEvent func(Event)

	now    time.Time
	fates  Fates
	jobs   map[string]*job
	agenda agenda
	// scheduled counts the appointments, so that those for one time keep their order.
	scheduled uint64
	changed   []*job
	anyChange bool   // a Pod has changed since the last Wait
	cache     *cache // if set, follows the changes
}

// job is the Pods of one Job that have not both ended and been released.
type job struct {
	name, uid  string
	onFailure  bool
	containers []jobctl.Container // as a new Pod has them
	pods       []*pod
	byName     map[string]*pod
	runs       int
	changed    bool
}

// New returns a Cluster with no Pods, whose clock shows start.
func New(start time.Time, fates Fates) *Cluster {
	return &Cluster{now: start, fates: fates, jobs: map[string]*job{}}
}

// Observe lists the Job's Pods as they are now. Later changes leave the lists alone.
func (c *Cluster) Observe(_ context.Context, of jobctl.Job) (jobctl.Snapshot, error) {
	return c.snapshot(of.UID), nil
}

func (c *Cluster) snapshot(uid string) jobctl.Snapshot {
	j := c.jobs[uid]
	if j == nil {
		return jobctl.Snapshot{Now: c.now}
	}
	return snapshotOf(j.pods, func(p *pod) *podView { return &p.podView }, c.now)
}

// snapshotOf sorts Pods into lists, by how each is seen. It leaves out those seen as nil.
func snapshotOf[P any](pods []P, see func(P) *podView, now time.Time) jobctl.Snapshot {
	var counts [listCount]int
	for _, p := range pods {
		if s := see(p); s != nil {
			counts[s.list]++
		}
	}
	var lists [listCount][]jobctl.Pod
	room := make([]jobctl.Pod, counts[running]+counts[succeeded]+counts[failed])
	for i, n := range counts {
		if n > 0 {
			lists[i], room = room[:0:n], room[n:]
		}
	}
	for _, p := range pods {
		if s := see(p); s != nil {
			lists[s.list] = append(lists[s.list], s.Pod)
		}
	}
	return jobctl.Snapshot{Running: lists[running], Succeeded: lists[succeeded], Failed: lists[failed], Now: now}
}

// Create makes the Pods whose names the Job does not have. A Creation needs only a
// name, and in an Indexed Job a Slot, so it need not come from a plan.
func (c *Cluster) Create(_ context.Context, of jobctl.Job, pods []jobctl.Creation) error {
	j := c.job(&of)
	for _, creation := range pods {
		c.create(j, creation, Created)
	}
	return nil
}

// Adopt gives the Job a new Pod that no plan asked for, unless it has one of that
// name. index is its completion index, or -1.
func (c *Cluster) Adopt(of jobctl.Job, name string, index int32) {
	c.create(c.job(&of), jobctl.Creation{Name: name, Slot: index}, Adopted)
}

// Preempt takes a Pod's place away, as a scheduler would. The Pod is deleted, and listed as Preempted.
func (c *Cluster) Preempt(of jobctl.Job, name string) {
	if p := c.find(of.UID, name); p != nil {
		c.preempt(p)
	}
}

func (c *Cluster) job(of *jobctl.Job) *job {
	j := c.jobs[of.UID]
	if j == nil {
		j = newJob(of)
		c.jobs[of.UID] = j
	}
	return j
}

func newJob(of *jobctl.Job) *job {
	template := &of.Spec.Template.Spec
	j := &job{name: of.Name, uid: of.UID, onFailure: template.RestartPolicy == jobctl.RestartOnFailure, byName: map[string]*pod{}}
	for _, t := range template.Containers {
		j.containers = append(j.containers, jobctl.Container{Name: t.Name})
	}
	if len(j.containers) == 0 {
		j.containers = []jobctl.Container{{Name: "main"}}
	}
	for _, t := range template.InitContainers {
		kind := jobctl.InitContainer
		if t.RestartPolicy == jobctl.RestartAlways {
			kind = jobctl.SidecarContainer
		}
		j.containers = append(j.containers, jobctl.Container{Name: t.Name, Kind: kind})
	}
	return j
}

// Delete tells Pods to stop. One that ends stays listed until it is released.
func (c *Cluster) Delete(_ context.Context, of jobctl.Job, pods []jobctl.Deletion) error {
	for _, d := range pods {
		if p := c.find(of.UID, d.Name); p != nil {
			c.remove(p, d.Reason, d.Force)
		}
	}
	return nil
}

// Release has Pods forgotten as soon as they have ended.
func (c *Cluster) Release(_ context.Context, of jobctl.Job, names []string) error {
	for _, name := range names {
		if p := c.find(of.UID, name); p != nil {
			c.release(p)
		}
	}
	return nil
}

func (c *Cluster) release(p *pod) {
	p.Released = true
	c.cache.note(p)
	p.collect()
}

func (c *Cluster) find(uid, name string) *pod {
	if j := c.jobs[uid]; j != nil {
		return j.byName[name]
	}
	return nil
}

// Forget drops all that is known of a Job. Its running Pods are deleted by force.
func (c *Cluster) Forget(uid string) {
	j := c.jobs[uid]
	if j == nil {
		return
	}
	for _, p := range slices.Clone(j.pods) {
		c.remove(p, jobctl.ReasonJobDeleting, true)
	}
	j.changed = false
	delete(c.jobs, uid)
	if len(c.changed) > 2*len(c.jobs) { // keeps the list short for a caller that never asks for it
		c.changed = slices.DeleteFunc(c.changed, func(j *job) bool { return !j.changed })
	}
}

// Now returns the virtual time.
func (c *Cluster) Now() time.Time { return c.now }

// Next returns when a Pod will next change by itself, if any will.
func (c *Cluster) Next() (at time.Time, ok bool) {
	if len(c.agenda) == 0 {
		return time.Time{}, false
	}
	return c.agenda[0].due, true
}

// Advance lets all happen that is due up to and at a time, and moves the clock
// there. The clock never goes back.
func (c *Cluster) Advance(to time.Time) {
	for len(c.agenda) > 0 && !c.agenda[0].due.After(to) {
		c.now = c.agenda[0].due
		c.proceed(heap.Pop(&c.agenda).(*pod))
	}
	if to.After(c.now) {
		c.now = to
	}
}

// Changed returns the UIDs of the Jobs whose Pods have changed since the last call,
// in the order of their first change. A release is no change.
func (c *Cluster) Changed() []string {
	var uids []string
	for _, j := range c.changed {
		if j.changed {
			uids, j.changed = append(uids, j.uid), false
		}
	}
	clear(c.changed)
	c.changed = c.changed[:0]
	return uids
}

// ErrIdle is the error of a wait that would never end.
var ErrIdle = errors.New("sim: no Pod will ever change, and there is no time to wake at")

// Wait returns at once if a Pod has changed since the last Wait. Otherwise it
// advances to the next change, or to until if that is sooner and not zero.
func (c *Cluster) Wait(ctx context.Context, until time.Time) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if !c.anyChange {
		next, ok := c.Next()
		switch {
		case ok && (until.IsZero() || next.Before(until)):
			until = next
		case until.IsZero():
			return ErrIdle
		}
		c.Advance(until)
	}
	c.anyChange = false
	return nil
}

// touch notes that a Pod has changed.
func (c *Cluster) touch(p *pod) {
	c.cache.note(p)
	j := p.job
	c.anyChange = true
	if !j.changed {
		c.changed, j.changed = append(c.changed, j), true
	}
}
