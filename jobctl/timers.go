package jobctl

import (
	"cmp"
	"time"

	"github.com/jobplan/jobplan/backoff"
	"github.com/jobplan/jobplan/internal/timing"
	"github.com/jobplan/jobplan/jobctl/internal/ledger"
)

// timer is a limit on how long the Job, or one of its Pods, may stay as it is.
type timer struct {
	pod     string // empty for the Job's own timers
	reason  Reason // which of its timers this is
	start   time.Time
	seconds *int64 // nil if there is no limit
}

func (r *rules) timesActivePods() bool {
	return r.Extensions.PendingTimeoutSeconds != nil || r.Extensions.RunTimeoutSeconds != nil
}

// podTimer returns the one timer that applies to a running Pod. It starts no earlier than the Pod
// was created, whatever the node's clock says.
func (r *rules) podTimer(pod *Pod) timer {
	t := timer{pod.Name, ReasonPendingTimeout, pod.Created, r.Extensions.PendingTimeoutSeconds}
	switch {
	case pod.terminating():
		t = timer{pod.Name, ReasonTerminatingTimeout, pod.Deleted, r.Extensions.TerminatingTimeoutSeconds}
	case pod.Phase == PhaseRunning, pod.Phase == PhaseUnknown && !pod.Started.IsZero():
		t = timer{pod.Name, ReasonRunTimeout, pod.Started, r.Extensions.RunTimeoutSeconds}
	}
	if !t.start.IsZero() {
		t.start = timing.Later(t.start, pod.Created)
	}
	return t
}

func (r *rules) deadlineTimer(status *Status) timer {
	return timer{reason: ReasonDeadlineExceeded, start: status.StartTime, seconds: r.ActiveDeadlineSeconds}
}

// correction returns when the timer was first found to start in the future, or zero. Such a start
// comes from a wrong clock, and believing it would stretch the limit by the clock's error.
func (t *timer) correction(l *ledger.Draft, now time.Time) (at time.Time) {
	if t.seconds == nil {
		return at
	}
	if l.HasCorrections() {
		at = l.Correction(t.key())
	}
	if at.IsZero() && t.start.After(now) {
		return now
	}
	return at
}

// key is stored in the ledger. The Job's own timers have the lowest, so a full ledger keeps those.
func (t *timer) key() uint64 {
	key := backoff.Key(t.pod, string(t.reason))
	if t.pod == "" {
		return key & 0xff
	}
	return key >> (64 - ledger.KeyBits)
}

// end returns when the timer runs out, or zero if it never does.
func (t *timer) end(l *ledger.Draft, now time.Time) time.Time {
	corrected := timing.After(t.correction(l, now), t.seconds)
	// A clock that has leapt past both times was behind when the correction was made.
	if corrected.Before(t.start) && !now.Before(t.start) {
		return timing.After(t.start, t.seconds)
	}
	return cmp.Or(corrected, timing.After(t.start, t.seconds))
}

// watch wakes the Job when the timer runs out, and reports whether it has.
func (t *timer) watch(l *ledger.Draft, clock *timing.Clock) bool {
	if at := t.correction(l, clock.Now); !at.IsZero() {
		l.KeepCorrection(t.key(), at)
	}
	end := t.end(l, clock.Now)
	clock.WakeAt(end)
	return clock.Passed(end)
}

// watchTimers is the last step of a round. It watches the timers that still matter, and reports
// whether the Job's time to live has passed.
func watchTimers(pods *podSet, rules *rules, status *Status, lag time.Duration, clock *timing.Clock) (expired bool) {
	if since := pods.ledger.StoppedAsking; !since.IsZero() && pods.ledger.Unseen() > 0 {
		clock.WakeAt(since.Add(lag))
	}
	if pods.terminating > 0 || rules.timesActivePods() {
		for pod := range pods.unsettled() {
			timer := rules.podTimer(pod)
			timer.watch(&pods.ledger, clock)
		}
	}
	for _, pod := range pods.stopping {
		if pod.terminating() {
			timer := rules.podTimer(pod.Pod)
			timer.watch(&pods.ledger, clock)
		}
	}
	var own timer
	switch verdict := status.verdict(); {
	case verdict == nil && !rules.suspended && rules.ActiveDeadlineSeconds != nil:
		own = rules.deadlineTimer(status)
	case rules.TTLSecondsAfterFinished != nil && status.Finished() && !rules.deleting:
		seconds := int64(*rules.TTLSecondsAfterFinished)
		own = timer{start: verdict.LastTransitionTime, seconds: &seconds}
	default:
		return false
	}
	return own.watch(&pods.ledger, clock) && status.Finished()
}
