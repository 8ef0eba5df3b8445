package jobtest

import (
	"cmp"
	"slices"

	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// judge takes a verdict, or the end that follows from it.
func (a *audit) judge(e *sim.Event) {
	if was := a.verdict; was != nil {
		if e.Failed != was.Failed || e.Reason != was.Reason || a.finished {
			a.broke(Finality, "the Job is %v after it was %v", e, was)
		}
		return
	}
	a.acts()
	grounds := a.groundsForSuccess()
	if e.Failed {
		grounds = a.groundsForFailure()
	}
	if stop := a.terms.Extensions.Stop; stop != nil && e.Failed == (stop.Outcome != jobctl.Complete) {
		grounds = append(grounds, cmp.Or(stop.Reason, jobctl.ReasonStopped))
	}
	if len(grounds) == 0 || (e.Reason != "" && !slices.Contains(grounds, e.Reason)) {
		a.broke(JustVerdict, "the Job is %v, with at most %d successes and %d failures", e, a.can.successes, a.can.failures)
	} else if !e.Failed && (a.mustFail || a.must.failures > a.terms.backoffLimit) {
		a.broke(JustVerdict, "the Job is %v, although its %d failures fail it", e, a.must.failures)
	}
	a.verdict = e
	if e.Failed {
		// Whatever the controller still sees running counts as failed.
		for _, p := range a.pods {
			a.mayHaveFailed(p, p.mayCount || !p.over || p.ended+a.lag > a.now)
		}
	}
}

func (a *audit) groundsForSuccess() (grounds []jobctl.Reason) {
	t := &a.terms
	draining := t.queue && !t.suspended && !a.shareUnknown && slices.ContainsFunc(a.pods, func(p *podRecord) bool {
		return !p.over && p.created+a.lag <= a.now && a.undisturbed(p, a.now)
	})
	if a.can.successes >= t.needed && !draining {
		grounds = append(grounds, jobctl.ReasonCompletionsReached)
	}
	if slices.ContainsFunc(t.successRules(), a.canMeet) {
		grounds = append(grounds, jobctl.ReasonSuccessPolicy)
	}
	return grounds
}

func (a *audit) canMeet(rule jobctl.SuccessRule) bool {
	var met int32
	for number, index := range a.indexes {
		if index.successes > 0 && (rule.SucceededIndexes == nil || rule.SucceededIndexes.Contains(number)) {
			met++
		}
	}
	return met >= enough(rule)
}

// mustMeetRule reports whether the controller must know that a success rule is met.
func (a *audit) mustMeetRule() bool {
	for i, rule := range a.terms.successRules() {
		if a.met[i] >= enough(rule) {
			return true
		}
	}
	return false
}

func (a *audit) groundsForFailure() (grounds []jobctl.Reason) {
	t := &a.terms
	add := func(reason jobctl.Reason, holds bool) {
		if holds {
			grounds = append(grounds, reason)
		}
	}
	failedIndexes := a.mostFailedIndexes()
	add(jobctl.ReasonPodFailurePolicy, slices.ContainsFunc(a.pods, func(p *podRecord) bool { return a.canHit(p, jobctl.FailJob) }))
	add(jobctl.ReasonBackoffLimitExceeded, a.can.failures > t.backoffLimit ||
		(t.Template.Spec.RestartPolicy == jobctl.RestartOnFailure && a.restarts >= max(t.backoffLimit, 1)))
	add(jobctl.ReasonDeadlineExceeded, !t.suspended && (reaches(a.now-a.earliestStart, t.deadline) || reaches(a.now+a.lag, t.totalRun) ||
		a.clockJumped && min(t.deadline, t.totalRun) != never))
	add(jobctl.ReasonMaxFailedIndexesExceeded, t.MaxFailedIndexes != nil && failedIndexes > int(*t.MaxFailedIndexes))
	add(jobctl.ReasonFailedIndexes, failedIndexes > 0 && failedIndexes+a.can.successes >= t.needed)
	return grounds
}

// canHit reports whether a rule with that action can have matched the Pod. One that is
// failed while it runs has conditions that its events do not tell.
func (a *audit) canHit(p *podRecord, action jobctl.FailureAction) bool {
	early := a.timed() || (p.deleted != never && a.least.terminating < never)
	return p.mayCount && (p.action == action || (early && a.terms.hasConditionRule(action)))
}

func (a *audit) mostFailedIndexes() int {
	limit := a.terms.BackoffLimitPerIndex
	if limit == nil {
		return 0
	}
	failures, failed := map[int32]int32{}, map[int32]bool{}
	for _, p := range a.pods {
		if p.mayCount && a.terms.has(p.index) {
			failures[p.index]++
			if failures[p.index] > *limit || a.canHit(p, jobctl.FailIndex) {
				failed[p.index] = true
			}
		}
	}
	return len(failed)
}

func (a *audit) finish() {
	a.finished = true
	for _, p := range a.pods {
		if p.visible && !p.over {
			a.broke(Finality, "the Job finishes while %s runs", p.name)
		}
	}
}
