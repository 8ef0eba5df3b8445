package runner

import (
	"fmt"
	"time"

	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// A simulated Job can retry for ever, as when a rule ignores every failure, and even
// without time passing. It is given up when it has failed fruitlessRounds times for
// each Pod that it can have at once, beyond what its own limits allow.
const (
	fruitlessRounds = 1000
	// A backoff limit or a deadline beyond these is somebody's way to say "never".
	farthestLimit    = 1_000_000
	farthestDeadline = 366 * 24 * 60 * 60
)

const reasonEndless jobctl.Reason = "EndlessRetries"

// patience is the failures of a simulated Job, and how far it had got before them.
type patience struct {
	failures int64
	settled  int
	since    time.Time
}

func (r *Runner) simulatedEvent(event sim.Event) {
	j := r.jobs[event.UID]
	if event.Failed || event.Kind == sim.Restarted {
		j.failures++
	}
	j.gather(event)
	r.Reporter.Pod(event)
}

func (r *Runner) hopeless(j *Job) bool {
	if j.failures < fruitlessRounds || j.failures < allowance(&j.Spec) {
		return false
	}
	if _, judged := j.Status.Verdict(); judged {
		return false
	}
	now, deadline := r.now(), j.Spec.ActiveDeadlineSeconds
	timeWillTell := r.end.Before(LastTime) || deadline != nil && *deadline <= farthestDeadline
	settled := int(j.Status.Succeeded) + j.Status.FailedIndexes.Len()
	if settled == j.settled && (!timeWillTell || now.Equal(j.since)) {
		return true
	}
	j.patience = patience{settled: settled, since: now}
	return false
}

// width returns the most Pods that a Job can have at once.
func width(spec *jobctl.Spec) int64 {
	n := int64(min(*spec.Parallelism, jobctl.MaxSlots))
	if total := wanted(spec); total > 0 {
		n = min(n, total)
	}
	return n
}

// allowance returns how many failures a Job may have while nothing comes of them.
func allowance(spec *jobctl.Spec) int64 {
	n := width(spec) * fruitlessRounds
	if limit := int64(*spec.BackoffLimit); limit <= farthestLimit {
		n += limit
	}
	if limit := spec.BackoffLimitPerIndex; limit != nil && *limit <= farthestLimit {
		n += width(spec) * int64(*limit)
	}
	return n
}

func (r *Runner) giveUp(j *Job) {
	detail := fmt.Sprintf("given up after %d failures that brought it no nearer to an end", j.failures)
	if j.endless {
		detail = "given up, since its set would restart it for ever"
	}
	r.say(&j.subject, Event{What: stalled, Reason: string(reasonEndless), Tone: Unfinished, Detail: detail})
	r.simulator.abandon(j.Job, reasonEndless)
	j.GivenUp, r.result.Failed = true, true
	r.setIdle(j)
	r.markDone(j)
}
