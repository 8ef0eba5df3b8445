package jobctl

import (
	"fmt"
	"time"
)

// timeout is a limit on how long a Pod may stay as it is.
type timeout struct {
	since     time.Time
	seconds   *int64 // nil for no limit
	why       stopCause
	condition PodConditionType
}

func (e *Extensions) timesActivePods() bool {
	return e.PendingTimeoutSeconds != nil || e.RunTimeoutSeconds != nil
}

// timeout returns the one timeout that applies to a running Pod.
func (e *Extensions) timeout(pod *Pod) timeout {
	switch {
	case pod.terminating():
		return timeout{pod.Deleted, e.TerminatingTimeoutSeconds, bySupersession, PodTerminatingTimeout}
	case pod.Phase == PhaseRunning, pod.Phase == PhaseUnknown && !pod.Started.IsZero():
		return timeout{pod.Started, e.RunTimeoutSeconds, byRunTimeout, PodRunTimeout}
	}
	return timeout{pod.Created, e.PendingTimeoutSeconds, byPendingTimeout, PodPendingTimeout}
}

// inTime reports whether the Pod is known to be within its timeout.
func (r *round) inTime(pod *Pod) bool {
	t := r.job.Spec.Extensions.timeout(pod)
	_, over := r.elapsed(t.since, t.seconds)
	return !over && (t.seconds == nil || !t.since.IsZero())
}

// failsWhileRunning reports whether an unsettled Pod counts as failed although it
// has not ended.
func (r *round) failsWhileRunning(pod *Pod) (f failure, failed bool, err error) {
	if pod.terminating() && (!r.rules.awaitEnd || pod.uncountable()) {
		return failure{pod: pod, when: pod.finishTime(r.now), running: true, why: bySupersession}, true, nil
	}
	t := r.job.Spec.Extensions.timeout(pod)
	if t.seconds != nil && t.since.IsZero() {
		return f, false, fmt.Errorf("jobctl: Pod %q lacks the Created or Started time that its %s runs from", pod.Name, t.condition)
	}
	when, over := r.elapsed(t.since, t.seconds)
	return failure{pod, when, true, t.why, t.condition}, over, nil
}

// stuck reports whether a Pod has been terminating for too long.
func (r *round) stuck(pod *Pod) bool {
	_, over := r.elapsed(pod.Deleted, r.job.Spec.Extensions.TerminatingTimeoutSeconds)
	return over
}

// setTimeoutAlarms asks to be woken when the first Pod runs out of time.
func (r *round) setTimeoutAlarms(unsettled []*Pod) {
	e := &r.job.Spec.Extensions
	for _, pod := range unsettled {
		t := e.timeout(pod)
		r.alarmAfter(t.since, t.seconds)
	}
}
