package jobctl

import (
	"cmp"
	"time"

	"github.com/jobplan/jobplan/backoff"
	"github.com/jobplan/jobplan/internal/optional"
	"github.com/jobplan/jobplan/internal/timing"
	"github.com/jobplan/jobplan/jobctl/internal/ledger"
)

// timer is a limit on how long the Job, or one of its Pods, may stay as it is.
type timer struct {
	pod     string // empty for the Job's own timers
	reason  Reason // which of its timers this is
	start   time.Time
	seconds *int64 // nil if there is no limit
	// spent is how much of the limit was used up before the start.
	spent time.Duration
}

func (r *rules) timesActivePods() bool {
	return r.Extensions.PendingTimeoutSeconds != nil || r.Extensions.RunTimeoutSeconds != nil
}

// podTimer returns the one timer that applies to a running Pod. It starts no earlier than the Pod
// was created, whatever the node's clock says.
func (r *rules) podTimer(pod *Pod) timer {
	t := timer{pod: pod.Name, reason: ReasonPendingTimeout, start: pod.Created, seconds: r.Extensions.PendingTimeoutSeconds}
	switch {
	case pod.terminating():
		t.reason, t.start, t.seconds = ReasonTerminatingTimeout, pod.Deleted, r.Extensions.TerminatingTimeoutSeconds
	case pod.Phase == PhaseRunning, pod.Phase == PhaseUnknown && !pod.Started.IsZero():
		t.reason, t.start, t.seconds = ReasonRunTimeout, pod.Started, r.Extensions.RunTimeoutSeconds
	}
	if !t.start.IsZero() {
		t.start = timing.Later(t.start, pod.Created)
	}
	return t
}

// deadlines returns the timers of activeDeadlineSeconds and totalRunSeconds, for a Job that last
// started or resumed at start.
func (r *rules) deadlines(start time.Time, ranBefore time.Duration) (active, total timer) {
	return timer{reason: ReasonDeadlineExceeded, start: start, seconds: r.ActiveDeadlineSeconds},
		timer{reason: ReasonDeadlineExceeded, start: start, seconds: r.Extensions.TotalRunSeconds, spent: ranBefore}
}

// correction returns when the timer was first found to start in the future, or zero. Such a start
// comes from a wrong clock, and believing it would stretch the limit by the clock's error.
func (t *timer) correction(l *ledger.Draft, now time.Time) (at time.Time) {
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
	if t.seconds == nil {
		return time.Time{}
	}
	return t.endWith(t.correction(l, now), now)
}

func (t *timer) endWith(correction, now time.Time) time.Time {
	end := timing.After(timing.Believed(t.start, correction, now, timing.Duration(optional.Or(t.seconds, 0))), t.seconds)
	if end.IsZero() {
		return end
	}
	return end.Add(-t.spent)
}

// watch wakes the Job when the timer runs out, and reports whether it has.
func (t *timer) watch(l *ledger.Draft, clock *timing.Clock) bool {
	if t.seconds == nil {
		return false
	}
	if at := t.correction(l, clock.Now); !at.IsZero() {
		l.KeepCorrection(t.key(), at)
	}
	end := t.end(l, clock.Now)
	clock.WakeAt(end)
	return clock.Passed(end)
}

// watchTimers is the last step of a round. It watches the timers that still matter, and reports
// whether the Job's time to live has passed.
func watchTimers(pods *podSet, rules *rules, status *Status, clock *timing.Clock) (expired bool) {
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
	l := &pods.ledger
	if rules.Extensions.ReadyTimeoutSeconds != nil && !rules.deleting && rules.awaitsReady(pods.tally(rules, status), pods.ready) {
		l.AwaitingReady = cmp.Or(l.AwaitingReady, clock.Now)
		clock.WakeAt(timing.After(l.AwaitingReady, rules.Extensions.ReadyTimeoutSeconds))
	} else {
		l.AwaitingReady = time.Time{}
	}

	switch verdict := status.verdict(); {
	case verdict == nil && !rules.suspended:
		active, total := rules.deadlines(status.StartTime, l.RanBefore)
		active.watch(l, clock)
		total.watch(l, clock)
	case rules.TTLSecondsAfterFinished != nil && status.Finished() && !rules.deleting:
		seconds := int64(*rules.TTLSecondsAfterFinished)
		timeToLive := timer{start: verdict.LastTransitionTime, seconds: &seconds}
		return timeToLive.watch(l, clock)
	}
	return false
}
