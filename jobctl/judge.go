package jobctl

import (
	"fmt"
	"time"
)

// judge starts the Job's clock, and gives the verdict if one is due. From then on
// no Pod is to run.
func (r *round) judge() {
	status := &r.plan.Status
	if status.StartTime.IsZero() && !r.rules.suspended {
		status.StartTime = r.now
		if status.holding(Suspended) == nil {
			r.plan.Transitions = append(r.plan.Transitions, started())
		}
	}
	if r.verdict.Type == "" {
		if r.unseen > 0 && r.closed() {
			r.giveUpUnseen()
		}
		r.completeEvidence()
		verdict, ok := r.rules.verdict(r.tally(), &r.evidence, &r.clock)
		if !ok {
			return
		}
		r.verdict = verdict
		r.enter(verdict, r.now)
	}

	if r.verdict.Type == FailureTarget {
		for _, pod := range r.unsettledPods() {
			if !pod.uncountable() {
				r.countFailure(r.job.Spec.PodFailurePolicy.judge(pod, "").action)
			}
		}
	}
	r.expectStops(r.active + r.lingering)
	r.dismissAdopted(byVerdict, func(*Pod) bool { return true })
	for at := range r.book.slots {
		r.withdraw(at, byVerdict)
	}
}

// tally returns the counts that say how many Pods are wanted. A Pod that has been
// asked for is active before it is seen.
func (r *round) tally() tally {
	status := &r.plan.Status
	t := tally{
		active:        int64(r.active + r.unseen),
		succeeded:     int64(status.Succeeded),
		failed:        int64(status.Failed),
		failedIndexes: int64(status.FailedIndexes.Len()),
	}
	if r.rules.indexed {
		t.succeeded = int64(status.CompletedIndexes.Len())
	}
	if chosen := r.rules.chosen; chosen != nil {
		t.succeeded = int64(chosen.overlap(status.CompletedIndexes))
		t.failedIndexes = int64(chosen.overlap(status.FailedIndexes))
	}
	return t
}

// completeEvidence adds to what settling has found.
func (r *round) completeEvidence() {
	spec, status := &r.job.Spec, &r.plan.Status
	if r.start = status.StartTime; status.holding(Suspended) != nil {
		r.start = r.now // a resumed Job has its whole deadline again
	}
	if r.undated {
		r.lastEnd = time.Time{}
	}
	if rule, ok := spec.SuccessPolicy.met(status.CompletedIndexes); ok {
		r.ruleSuccess = fmt.Sprintf("Rule %d of the successPolicy is met", rule)
	}
	if spec.Template.Spec.RestartPolicy == RestartOnFailure {
		for i := range r.snapshot.Running {
			if pod := &r.snapshot.Running[i]; !pod.Disowned {
				r.restarts += pod.restarts()
			}
		}
	}
}

// closed reports whether the Job keeps the Pods that it has, but gets no more.
func (r *round) closed() bool {
	return r.job.Deleting || r.rules.draining(tally{succeeded: int64(r.plan.Status.Succeeded)})
}

// giveUpUnseen vacates the slots whose Pods were never created, in a Job that is not
// asking for any. That is known once snapshots must show whatever it last asked for.
func (r *round) giveUpUnseen() {
	if r.book.quietSince == (instant{}) {
		r.book.quietSince = instantOf(r.now)
	}
	if !r.reached(r.visibleAt(r.book.quietSince)) {
		return
	}
	for at := range r.holders {
		if r.awaited(at) {
			r.vacate(at)
		}
	}
	r.unseen = 0
}

// enter records a transition, and the condition of the same name.
func (r *round) enter(t Transition, when time.Time) {
	r.plan.Transitions = append(r.plan.Transitions, t)
	c := Condition{t.Type, True, t.Reason, t.Message, when}
	if t.Type == Resumed {
		c.Type, c.Status = Suspended, False
	}
	r.plan.Status.set(c)
}

// followSuspend brings the status in line with the suspend setting.
func (r *round) followSuspend() {
	status := &r.plan.Status
	switch was := status.holding(Suspended) != nil; {
	case r.rules.suspended:
		if status.StartTime = (time.Time{}); !was {
			r.enter(suspended(), r.now)
		}
	case was:
		status.StartTime = r.now
		r.enter(resumed(), r.now)
	}
}

// report brings the rest of the status up to date, and finishes a Job that has a
// verdict once none of its Pods can be running.
func (r *round) report() {
	status := &r.plan.Status
	status.Active, status.Ready = int32(r.active), int32(r.ready)
	status.Terminating = int32(r.lingering + len(r.stopping))
	switch {
	case r.verdict.Type == "":
	case len(r.stopping) > 0:
		r.plan.Wait = ReasonPodsTerminating
	case len(r.missing) > 0:
		r.plan.Wait = ReasonPodsUnseen
	default:
		r.finish()
		return
	}
	status.Ledger = r.ledger(status.Ledger)
}

// finish sets the times so that an API server accepts them, even if the Job is
// suspended or the clock has stepped back.
func (r *round) finish() {
	status := &r.plan.Status
	when := later(r.now, later(status.StartTime, status.holding(r.verdict.Type).LastTransitionTime))
	mayLackStart := valueOr(r.job.Spec.Suspend, false) && r.rules.completions == 0
	if status.StartTime.IsZero() && !mayLackStart {
		status.StartTime = when
	}
	final := r.verdict.final()
	if r.enter(final, when); final.Type == Complete {
		status.CompletionTime = when
	}
	// Every Pod of a finished Job is settled, so there is nothing to remember.
	status.Ledger, r.wake = Ledger{}, time.Time{}
}
