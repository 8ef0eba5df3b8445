package kube

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// StartNote returns what to put in a running Pod's StartedAnnotation now, or "" if
// nothing is needed. A Pod forgets its start as its containers restart, so without
// the note each restart puts runTimeoutSeconds off. So does a node's fast clock.
func StartNote(pod *corev1.Pod, now time.Time) string {
	at := started(pod, now)
	switch _, noted := notedStart(pod); {
	case noted || at.IsZero():
		return ""
	case at.After(now):
		at = now
	case !slices.ContainsFunc(pod.Status.ContainerStatuses, restarted):
		return ""
	}
	return at.UTC().Format(time.RFC3339)
}

func notedStart(pod *corev1.Pod) (at time.Time, noted bool) {
	if text := pod.Annotations[StartedAnnotation]; text != "" {
		at, _ = time.Parse(time.RFC3339, text) // a bad note is as good as none
	}
	return at, !at.IsZero()
}

func restarted(c corev1.ContainerStatus) bool {
	return c.RestartCount > 0 || c.LastTerminationState.Terminated != nil
}

// started returns when the last of a Pod's regular containers first started, or
// zero if one has yet to. Where the Pod no longer tells, it errs on the late side.
func started(pod *corev1.Pod, now time.Time) time.Time {
	if at, noted := notedStart(pod); noted {
		return at
	}
	var last time.Time
	for i := range pod.Status.ContainerStatuses {
		c := &pod.Status.ContainerStatuses[i]
		switch at := earliestStart(c); {
		case !at.IsZero():
			last = later(last, at)
		case restarted(*c): // the node has lost the container
			last = later(last, now)
		case pod.Status.Phase != corev1.PodRunning:
			return time.Time{}
		}
	}
	switch accepted := pod.Status.StartTime; {
	case last.IsZero() && pod.Status.Phase == corev1.PodRunning:
		return later(scheduled(pod), timeOf(accepted))
	case last.IsZero() || accepted == nil:
		return last
	default:
		// A node that accepted the Pod before it was given it has a clock that far behind.
		return last.Add(max(0, scheduled(pod).Sub(accepted.Time)))
	}
}

// earliestStart returns the start of the earliest run that a container tells of, or zero.
func earliestStart(c *corev1.ContainerStatus) time.Time {
	for _, exit := range [...]*corev1.ContainerStateTerminated{c.LastTerminationState.Terminated, c.State.Terminated} {
		switch {
		case exit == nil:
		case exit.StartedAt.Unix() > 0:
			return exit.StartedAt.Time
		case exit.FinishedAt.Unix() > 0: // it could not start, and has the epoch for that
			return exit.FinishedAt.Time
		}
	}
	if c.State.Running != nil {
		return c.State.Running.StartedAt.Time
	}
	return time.Time{}
}

// scheduled returns when the Pod was given to its node, by the API server's clock.
func scheduled(pod *corev1.Pod) time.Time {
	for i := range pod.Status.Conditions {
		if c := &pod.Status.Conditions[i]; c.Type == corev1.PodScheduled {
			return later(pod.CreationTimestamp.Time, c.LastTransitionTime.Time)
		}
	}
	return pod.CreationTimestamp.Time
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
