package jobtest

import (
	"time"

	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// conduct is what the controller has said and done.
type conduct struct {
	counted            counts
	verdict            *sim.Event
	finished, deleting bool
	// resized says that completions has changed. The count of successes can then fall, or
	// stay too high, because an API server lets it fall only at times.
	resized bool

	// going says that the deadline's clock runs. It started between these two times.
	going                      bool
	earliestStart, latestStart time.Duration
	// ranBefore is the least that the Job had run before that.
	ranBefore time.Duration
	// heldUp says that the controller cannot be expected to act. steadySince is when it
	// last got over that, or was given a new spec or Pod to deal with.
	heldUp                bool
	caughtUp, steadySince time.Duration
	// clockJumped says that the controller's timers may have run out early.
	clockJumped bool
}

// setClock excuses waits that are too short from now on. None may be too long: each starts afresh
// at the latest.
func (a *audit) setClock() {
	a.heldUp, a.going, a.clockJumped = true, false, true
	a.disturb()
}

// acts is for an event that shows that the controller has looked, and has saved what it saw.
func (a *audit) acts() {
	if a.heldUp {
		a.heldUp, a.steadySince = false, a.now
	}
	if !a.going && !a.terms.suspended && a.mustHaveStarted(a.terms.gang) {
		a.going, a.latestStart = true, a.now
	}
	a.caughtUp = a.now
	a.catchUp()
}

func (a *audit) edit(spec *jobctl.Spec) {
	was := a.terms.suspended
	a.disturb()
	a.takeUp(spec)
	if a.terms.suspended {
		if a.going && !a.clockJumped {
			a.ranBefore += max(0, a.now-a.latestStart-a.lag)
		}
		a.going, a.hasRun = false, false
	} else if was && !a.deleting { // a Job that is being deleted does not resume
		a.earliestStart = a.now - a.lag
	}
	a.steadySince = a.now
	a.acts()
}

// mustBeLate reports whether one of the Job's deadlines has surely passed by some time.
func (a *audit) mustBeLate(at time.Duration) bool {
	return a.going && (reaches(at-a.latestStart, a.terms.deadline) || reaches(at-a.latestStart+a.ranBefore, a.terms.totalRun))
}

// allowed returns how many Pods the spec lets run.
func (a *audit) allowed() int {
	if a.terms.suspended {
		return 0
	}
	return a.terms.parallelism
}

func (a *audit) checkCreation(e *sim.Event) {
	t, index := &a.terms, a.index(e.Index)
	if a.byName[e.Pod] != nil {
		a.broke(StartedOnce, "%s is created a second time", e.Pod)
	}
	if a.verdict != nil {
		a.broke(Finality, "%s is created after the verdict", e.Pod)
	}
	if a.deleting {
		a.broke(Parallelism, "%s is created for a Job that is being deleted", e.Pod)
	} else if taken := a.taken(t); taken >= a.allowed() {
		a.broke(Parallelism, "%s is created beside %d others, and %d may run", e.Pod, taken, a.allowed())
	}

	done := a.must.successes
	if !a.resized {
		done = max(done, a.counted.successes)
	}
	switch {
	case !t.has(e.Index):
		a.broke(Completions, "%s is created for index %d, which the Job does not have", e.Pod, e.Index)
	case index.done:
		a.broke(Completions, "%s is created for index %d, which has succeeded", e.Pod, e.Index)
	case a.mustMeetRule():
		a.broke(Completions, "%s is created although the successPolicy is met", e.Pod)
	case t.queue && done > 0:
		a.broke(Completions, "%s is created for a work queue that has had its success", e.Pod)
	case !t.queue && done+a.active >= t.needed:
		a.broke(Completions, "%s is created beside %d others, with %d of %d successes in hand", e.Pod, a.active, done, t.needed)
	}
	if index.taken(t) > 0 {
		a.broke(OnePerIndex, "%s is created for index %d, which has a Pod", e.Pod, e.Index)
	}

	switch failures := max(a.must.failures, a.counted.failures); {
	case failures > t.backoffLimit:
		a.broke(BackoffLimit, "%s is created after %d failures, with a backoffLimit of %d", e.Pod, failures, t.backoffLimit)
	case a.mustFail:
		a.broke(BackoffLimit, "%s is created after a failure that a FailJob rule matches", e.Pod)
	case t.MaxFailedIndexes != nil && a.givenUp > int(*t.MaxFailedIndexes):
		a.broke(BackoffLimit, "%s is created after %d indexes have failed, with a maxFailedIndexes of %d", e.Pod, a.givenUp, *t.MaxFailedIndexes)
	case index.givenUp:
		a.broke(BackoffLimit, "%s is created for index %d, which is out of retries", e.Pod, e.Index)
	}

	streak := a.streak
	if t.BackoffLimitPerIndex != nil {
		streak = index.streak
	}
	if waited, delay := a.now-streak.last, t.shortestDelay(streak.failures); streak.failures > 0 && waited < delay && !a.clockJumped {
		a.broke(RetryDelay, "%s is created %v after failure %d in a row, and the delay is %v", e.Pod, waited, streak.failures, delay)
	}
	if a.mustBeLate(a.now - a.lag) {
		a.broke(Deadline, "%s is created after the deadline of %v", e.Pod, min(t.deadline, t.totalRun))
	}
}

func (a *audit) checkCounts(successes, failures int) {
	switch was := a.counted; {
	case (successes < was.successes && !a.resized) || failures < was.failures:
		a.broke(CountedOnce, "the counts fall from %d succeeded and %d failed to %d and %d", was.successes, was.failures, successes, failures)
	case successes > a.can.successes && (successes != was.successes || !a.resized):
		a.broke(CountedOnce, "%d successes are counted, but there have been only %d", successes, a.can.successes)
	case failures > a.can.failures:
		a.broke(CountedOnce, "%d failures are counted, but there can have been only %d", failures, a.can.failures)
	case successes+failures > len(a.pods):
		a.broke(CountedOnce, "%d successes and %d failures are counted of %d Pods", successes, failures, len(a.pods))
	}
	if successes < a.must.successes || failures < a.must.failures {
		a.broke(NoneMissed, "%d successes and %d failures are counted, but there have been at least %d and %d",
			successes, failures, a.must.successes, a.must.failures)
	}
	// Any number of adopted Pods can be about, whatever the parallelism.
	if failures-a.most.parallelism-a.adoptions > a.most.backoffLimit {
		a.broke(BackoffLimit, "%d failures are counted, with a backoffLimit of %d and a peak parallelism of %d",
			failures, a.most.backoffLimit, a.most.parallelism)
	}
	a.counted = counts{successes, failures}
}

// checkPrompt finds what should have been done before this event, by a controller that
// nothing held up.
func (a *audit) checkPrompt(e *sim.Event) {
	if e.Kind == sim.Adopted {
		a.steadySince = a.now
	}
	t, due := &a.terms, a.now-a.lag-a.batch
	if a.heldUp || a.deleting || a.verdict != nil || due <= a.steadySince {
		return
	}
	if t.Extensions.Stop != nil {
		a.broke(JustVerdict, "the Job is stopped, and has no verdict")
	}
	if a.share != nil && a.share.Preempt && a.active > a.share.Pods {
		a.broke(WithinShare, "%d Pods are left running, with a share of %d that pre-empts", a.active, a.share.Pods)
	}
	if a.mustBeLate(due - time.Nanosecond) {
		a.broke(Deadline, "the Job has no verdict %v after its start, with a deadline of %v", a.now-a.latestStart, min(t.deadline, t.totalRun))
	}
	if draining := t.queue && a.can.successes > 0 && !t.suspended; a.active > a.allowed() && !draining {
		a.broke(Parallelism, "%d Pods are left running, and %d may run", a.active, a.allowed())
	}
}

// checkTimedOut checks the reason for a deletion.
func (a *audit) checkTimedOut(p *podRecord, reason jobctl.Reason) {
	var age, limit time.Duration
	switch reason {
	case jobctl.ReasonPendingTimeout:
		age, limit = min(p.started+a.lag, a.now)-p.created, a.least.pending
	case jobctl.ReasonRunTimeout:
		age, limit = a.now-p.started, a.least.run
		if p.started == never {
			age = a.now - p.created // the history may lack Started events
		}
	case jobctl.ReasonReadyTimeout:
		age, limit = a.now+a.lag, seconds(a.terms.Extensions.ReadyTimeoutSeconds)
	case jobctl.ReasonTerminatingTimeout:
		age, limit = a.now-min(p.deleted, a.now), a.least.terminating
	}
	if age < limit && (!a.clockJumped || limit == never) {
		a.broke(Timeouts, "%s is deleted for its %s after only %v", p.name, reason, age)
	}
}

func (a *audit) checkEnd() {
	for _, p := range a.pods {
		if !p.over {
			a.broke(Ends, "%s is left running", p.name)
		}
	}
	if !a.finished && (a.verdict != nil || !a.deleting && a.allowed() > 0 && (a.share == nil || a.share.Pods >= a.terms.gang)) {
		a.broke(Ends, "the Job has not finished")
	}
	for _, p := range a.pods {
		if !p.released {
			a.broke(AllReleased, "%s is never released", p.name)
		}
	}
}
