package kube

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/jobplan/jobplan/jobctl"
)

// Pod is all that the decisions of any Job read of a Pod. It is a fraction of the object.
type Pod struct {
	jobctl.Pod
	list   int
	forced bool
}

// ReadPod converts a Pod, at the time when it has changed.
func ReadPod(object *corev1.Pod, now time.Time) Pod {
	reader := podReader{now: now, wantConditions: true, wantStart: true, left: 1}
	pod := Pod{list: reader.listOf(object), forced: forced(object)}
	reader.read(&pod.Pod, object)
	readIndex(&pod.Pod, object)
	return pod
}

// Ended reports whether the Pod has succeeded or failed.
func (p Pod) Ended() bool { return p.list != running }

// Gone returns what to report of a Pod that has vanished. Unless it had ended, it is lost.
func (p Pod) Gone(now time.Time) Pod {
	if !p.Ended() {
		p = Pod{Pod: jobctl.Pod{Name: p.Name, Finished: now, Conditions: []jobctl.PodCondition{{Type: jobctl.PodLost}}}, list: failed}
	}
	p.Released = true
	return p
}

// Pods is the snapshot of one Job's Pods, for a controller that keeps it between calls
// and so converts only what has changed. The zero value is empty.
type Pods struct {
	lists  [3][]jobctl.Pod
	places map[string]place
	// forced has the Pods whose list depends on a setting that can be edited.
	forced map[string]Pod
}

type place struct{ list, index int }

// Put adds a Pod of the Job, in place of any that has its name.
func (p *Pods) Put(job *jobctl.Job, pod Pod) {
	if p.places == nil {
		p.places, p.forced = map[string]place{}, map[string]Pod{}
	}
	p.unlist(pod.Name)
	if pod.forced && !pod.Ended() {
		p.forced[pod.Name] = pod
		if job.Spec.Extensions.TerminatingTimeoutSeconds != nil {
			pod.list = failed
		}
	}
	if !indexed(job) {
		pod.Slot, pod.HasIndex = 0, false
	}
	list := &p.lists[pod.list]
	p.places[pod.Name] = place{pod.list, len(*list)}
	*list = append(*list, pod.Pod)
	job.Identify((*list)[len(*list)-1:])
}

// Remove takes a Pod out, if it is there.
func (p *Pods) Remove(name string) {
	p.unlist(name)
	delete(p.places, name)
}

// unlist takes a Pod out of its list, and leaves its place to be set again.
func (p *Pods) unlist(name string) {
	at, ok := p.places[name]
	if !ok {
		return
	}
	list := p.lists[at.list]
	last := len(list) - 1
	p.places[list[last].Name] = at
	list[at.index], list[last] = list[last], jobctl.Pod{}
	p.lists[at.list] = list[:last]
	delete(p.forced, name)
}

// Snapshot returns the Pods, in lists that are good until the next call of any method.
// It is Monotonic, so put no version of a Pod after a newer one.
func (p *Pods) Snapshot(job *jobctl.Job, now time.Time, lag time.Duration) jobctl.Snapshot {
	forced := p.forced
	if len(forced) > 0 {
		p.forced = map[string]Pod{}
	}
	for _, pod := range forced {
		p.Put(job, pod)
	}
	return jobctl.Snapshot{Running: p.lists[running], Succeeded: p.lists[succeeded], Failed: p.lists[failed], Now: now, Lag: lag, Monotonic: true}
}
