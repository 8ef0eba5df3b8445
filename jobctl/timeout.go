package jobctl

import (
	"fmt"
	"time"
)

func (e *Extensions) timesActivePods() bool {
	return e.PendingTimeoutSeconds != nil || e.RunTimeoutSeconds != nil
}

// timeout returns the one limit on how long a running Pod may stay as it is: when
// it began, its length or nil, and the condition of a Pod that outstays it.
func (e *Extensions) timeout(pod *Pod) (since time.Time, seconds *int64, condition PodConditionType) {
	switch {
	case pod.terminating():
		return later(pod.Deleted, pod.Created), e.TerminatingTimeoutSeconds, PodTerminatingTimeout
	case pod.Phase == PhaseRunning, pod.Phase == PhaseUnknown && !pod.Started.IsZero():
		if pod.Started.IsZero() {
			return pod.Started, e.RunTimeoutSeconds, PodRunTimeout
		}
		return later(pod.Started, pod.Created), e.RunTimeoutSeconds, PodRunTimeout
	}
	return pod.Created, e.PendingTimeoutSeconds, PodPendingTimeout
}

// watch reports whether a timeout has run out. If not, it may be the first that will.
func (r *round) watch(since time.Time, seconds *int64) (over bool) {
	end, ok := expiry(since, seconds)
	switch {
	case !ok:
		return false
	case !end.after(instantOf(r.now)):
		return true
	case r.firstTimeout == instant{} || r.firstTimeout.after(end):
		r.firstTimeout = end
	}
	return false
}

// inTime reports whether the Pod is known to be within its timeout.
func (r *round) inTime(pod *Pod) bool {
	since, seconds, _ := r.job.Spec.Extensions.timeout(pod)
	return seconds == nil || (!since.IsZero() && !r.watch(since, seconds))
}

// failsWhileRunning reports whether an unsettled Pod counts as failed although it
// has not ended.
func (r *round) failsWhileRunning(pod *Pod) (f failure, failed bool, err error) {
	if pod.terminating() && (!r.rules.awaitEnd || pod.uncountable()) {
		return failure{pod: pod, when: pod.finishTime(r.now), running: true, why: bySupersession}, true, nil
	}
	since, seconds, condition := r.job.Spec.Extensions.timeout(pod)
	if seconds != nil && since.IsZero() {
		lacks := "is pending, and lacks the Created time that pendingTimeoutSeconds"
		if condition == PodRunTimeout {
			lacks = "is running, and lacks the Started time that runTimeoutSeconds"
		}
		return f, false, fmt.Errorf("jobctl: Pod %q %s runs from", pod.Name, lacks)
	}
	if !r.watch(since, seconds) {
		return f, false, nil
	}
	f = failure{pod: pod, running: true, why: bySupersession, condition: condition}
	switch f.when, _ = r.elapsed(since, seconds); condition {
	case PodRunTimeout:
		f.why = byRunTimeout
	case PodPendingTimeout:
		f.why = byPendingTimeout
	}
	return f, true, nil
}

// stuck reports whether a Pod has been terminating for too long.
func (r *round) stuck(pod *Pod) bool {
	_, over := r.elapsed(pod.Deleted, r.job.Spec.Extensions.TerminatingTimeoutSeconds)
	return over
}

// setTimeoutAlarm asks to be woken when the first unsettled Pod runs out of time.
func (r *round) setTimeoutAlarm() {
	if r.firstTimeout == (instant{}) {
		return
	}
	if r.dismissed {
		r.firstTimeout = instant{}
		for _, pod := range r.unsettledPods() {
			r.inTime(pod)
		}
	}
	r.alarm(r.firstTimeout.time())
}
