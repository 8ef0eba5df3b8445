package kube

import (
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/jobplan/jobplan/jobctl"
)

// Snapshot returns what the Pods that a Job controls say. lag is how far the list
// may be behind now.
//
// A Pod without the Finalizer is released. Containers are listed only for a Pod
// in which one has exited or restarted, conditions only for a Job with a
// podFailurePolicy, and Started only for one with a pending or run timeout: no
// decision reads them otherwise.
func Snapshot(job jobctl.Job, pods []*corev1.Pod, now time.Time, lag time.Duration) jobctl.Snapshot {
	snapshot := jobctl.Snapshot{Now: now, Lag: lag}
	refill(&snapshot, &job, pods)
	return snapshot
}

// Reconcile is jobctl.Reconcile on the [Snapshot] of the Pods. It reuses the memory
// of snapshots, which no plan refers to, and so takes about half the time.
// Options, such as [Monotonic], change the snapshot first.
func Reconcile(job jobctl.Job, pods []*corev1.Pod, now time.Time, lag time.Duration, options ...func(*jobctl.Snapshot)) (jobctl.Plan, error) {
	snapshot := snapshots.Get().(*jobctl.Snapshot)
	defer snapshots.Put(snapshot)
	*snapshot = jobctl.Snapshot{Running: snapshot.Running, Succeeded: snapshot.Succeeded, Failed: snapshot.Failed, Now: now, Lag: lag}
	refill(snapshot, &job, pods)
	for _, option := range options {
		option(snapshot)
	}
	return jobctl.Reconcile(job, *snapshot)
}

// Monotonic is an option of [Reconcile] for Pods that come from one informer, or
// straight from the API server. A Pod that was seen and has gone then costs no lag.
func Monotonic(snapshot *jobctl.Snapshot) { snapshot.Monotonic = true }

var snapshots = sync.Pool{New: func() any { return new(jobctl.Snapshot) }}

// refill overwrites the lists of a snapshot.
func refill(snapshot *jobctl.Snapshot, job *jobctl.Job, pods []*corev1.Pod) {
	extensions := &job.Spec.Extensions
	reader := podReader{
		now:            snapshot.Now,
		wantConditions: job.Spec.PodFailurePolicy != nil,
		wantStart:      extensions.PendingTimeoutSeconds != nil || extensions.RunTimeoutSeconds != nil,
		forceEnds:      extensions.TerminatingTimeoutSeconds != nil,
	}
	var sizes [3]int
	for _, pod := range pods {
		sizes[reader.listOf(pod)]++
	}
	lists := [3][]jobctl.Pod{snapshot.Running, snapshot.Succeeded, snapshot.Failed}
	for i, size := range sizes {
		lists[i] = slices.Grow(lists[i][:0], size)[:size]
	}
	snapshot.Running, snapshot.Succeeded, snapshot.Failed = lists[running], lists[succeeded], lists[failed]

	var next [3]int
	for i, pod := range pods {
		list := reader.listOf(pod)
		reader.left = len(pods) - i
		reader.read(&lists[list][next[list]], pod)
		next[list]++
	}
	for _, list := range lists {
		if len(list) > 0 {
			job.Identify(list)
		}
	}
	if indexed(job) {
		reader.indexAdopted(lists, pods)
	}
}

func indexed(job *jobctl.Job) bool {
	return job.Spec.CompletionMode != nil && *job.Spec.CompletionMode == jobctl.Indexed
}

// The lists of a snapshot.
const (
	running = iota
	succeeded
	failed
)

func (r *podReader) listOf(pod *corev1.Pod) int {
	switch phase := pod.Status.Phase; {
	case phase == corev1.PodSucceeded:
		return succeeded
	case phase == corev1.PodFailed, r.forceEnds && forced(pod):
		return failed
	}
	return running
}

// forced reports whether a Pod would be gone, but for somebody else's finalizer.
func forced(pod *corev1.Pod) bool {
	grace := pod.DeletionGracePeriodSeconds
	return grace != nil && *grace == 0 && released(&pod.ObjectMeta)
}

// indexAdopted finds the index of each Pod whose name does not tell.
func (r *podReader) indexAdopted(lists [3][]jobctl.Pod, pods []*corev1.Pod) {
	for _, pod := range pods {
		list := &lists[r.listOf(pod)]
		if out := &(*list)[0]; out.Attempt == 0 {
			readIndex(out, pod)
		}
		*list = (*list)[1:]
	}
}

func readIndex(out *jobctl.Pod, pod *corev1.Pod) {
	out.Slot = -1
	if text, ok := pod.Annotations[jobctl.IndexKey]; ok {
		if index, err := strconv.ParseInt(text, 10, 32); err == nil && index >= 0 {
			out.Slot, out.HasIndex = int32(index), true
		}
	}
}

// podReader cuts the Pods' short lists from a few long ones.
type podReader struct {
	now                       time.Time
	wantConditions, wantStart bool
	forceEnds                 bool // the Job does not wait for a Pod that was deleted by force

	left       int // Pods still to read
	containers []jobctl.Container
	conditions []jobctl.PodCondition
}

// take cuts n elements from spare, which it renews with enough for more Pods.
func take[T any](spare *[]T, n, pods int) []T {
	const mostPods = 256
	if len(*spare) < n {
		*spare = make([]T, n*min(pods, mostPods))
	}
	taken := (*spare)[:n:n]
	*spare = (*spare)[n:]
	return taken
}

func (r *podReader) read(out *jobctl.Pod, pod *corev1.Pod) {
	status := &pod.Status
	*out = jobctl.Pod{}
	out.Name, out.Created, out.Released = pod.Name, pod.CreationTimestamp.Time, released(&pod.ObjectMeta)
	if pod.DeletionTimestamp != nil {
		// The timestamp is the end of the grace period.
		out.Deleted = pod.DeletionTimestamp.Time
		if grace := pod.DeletionGracePeriodSeconds; grace != nil {
			out.Deleted = time.Unix(out.Deleted.Unix()-*grace, int64(out.Deleted.Nanosecond()))
		}
	}
	switch {
	case pod.Spec.NodeName == "" && status.Phase != corev1.PodRunning:
		out.Phase = jobctl.PhaseUnscheduled
	case status.Phase == corev1.PodUnknown:
		out.Phase = jobctl.PhaseUnknown
	case status.Phase == corev1.PodPending || status.Phase == "":
		out.Phase = jobctl.PhasePending
	}
	for i := range status.Conditions {
		if c := &status.Conditions[i]; c.Type == corev1.PodReady {
			out.Ready, out.ReadyChanged = c.Status == corev1.ConditionTrue, c.LastTransitionTime.Time
			break
		}
	}
	if r.wantStart {
		out.Started = started(pod, r.now)
		// A Pod is Pending again while its init containers rerun, as after a reboot.
		if out.Phase == jobctl.PhasePending && !out.Started.IsZero() {
			out.Phase = jobctl.PhaseRunning
		}
	}
	if eventful(status.ContainerStatuses) || eventful(status.InitContainerStatuses) {
		out.Containers = r.readContainers(pod)
	}
	if r.wantConditions && len(status.Conditions) > 0 {
		out.Conditions = take(&r.conditions, len(status.Conditions), r.left)
		for i := range status.Conditions {
			c := &status.Conditions[i]
			out.Conditions[i] = jobctl.PodCondition{Type: jobctl.PodConditionType(c.Type), Status: jobctl.ConditionStatus(c.Status)}
		}
	}
}

func eventful(containers []corev1.ContainerStatus) bool {
	for i := range containers {
		if c := &containers[i]; c.RestartCount > 0 || c.State.Terminated != nil {
			return true
		}
	}
	return false
}

func (r *podReader) readContainers(pod *corev1.Pod) []jobctl.Container {
	regular, initial := pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses
	containers := take(&r.containers, len(regular)+len(initial), r.left)
	for i := range regular {
		readContainer(&containers[i], &regular[i], jobctl.RegularContainer)
	}
	for i := range initial {
		readContainer(&containers[len(regular)+i], &initial[i], initKind(pod, initial[i].Name))
	}
	return containers
}

func readContainer(out *jobctl.Container, in *corev1.ContainerStatus, kind jobctl.ContainerKind) {
	out.Name, out.Kind, out.Restarts = in.Name, kind, in.RestartCount
	if exit := in.State.Terminated; exit != nil {
		out.ExitCode, out.Finished = exit.ExitCode, exit.FinishedAt.Time
	}
}

func initKind(pod *corev1.Pod, name string) jobctl.ContainerKind {
	for i := range pod.Spec.InitContainers {
		c := &pod.Spec.InitContainers[i]
		if c.Name == name && c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways {
			return jobctl.SidecarContainer
		}
	}
	return jobctl.InitContainer
}
