package jobset

import (
	"cmp"
	"fmt"
	"time"

	"github.com/jobplan/jobplan/internal/optional"
	"github.com/jobplan/jobplan/jobctl"
)

// judge starts the set, acts on its failed children, and gives its verdict.
func (r *round) judge() {
	spec, status := &r.set.Spec, &r.plan.Status
	if status.Finished() {
		return
	}
	r.start()
	late, stop := r.timedOut(status.StartTime, spec.ActiveDeadlineSeconds), spec.Extensions.Stop
	standing, held := r.standing(), false
	if !late && len(standing.failures) > 0 {
		held = r.actOnFailures(standing)
		standing = r.standing()
	}
	switch {
	case status.Finished():
	case standing.met && (late || stop != nil && !held):
		r.complete()
	case late:
		r.end(Failed, ReasonDeadlineExceeded, fmt.Sprintf("The set did not finish within its deadline of %d s", *spec.ActiveDeadlineSeconds))
	case held || standing.complete && standing.undecided && r.mayHide(standing.decider):
		r.waitFor(ReasonJobsUnseen) // which came first, the success or a failure, is not known yet
	case standing.complete:
		r.complete()
	case standing.met:
		r.waitFor(ReasonJobsTerminating)
	case stop != nil:
		outcome := Failed
		if stop.Outcome == jobctl.Complete {
			outcome = Completed
		}
		r.end(outcome, cmp.Or(stop.Reason, jobctl.ReasonStopped), cmp.Or(stop.Message, "The set was stopped"))
	}
}

// start sets the start time once the set is neither suspended nor waiting to restart.
func (r *round) start() {
	status := &r.plan.Status
	if !r.delays(&r.restarted, status.Restarts, "") {
		r.restarted = mark{}
	}
	switch {
	case r.set.Spec.suspended() || !r.restarted.at.IsZero():
		status.StartTime = time.Time{}
	case status.StartTime.IsZero():
		status.StartTime = r.clock.Now
		if status.Restarts == 0 && !status.Is(Suspended) {
			r.report(Started, ReasonStarted, "The set has started")
		}
	}
}

// standing is how the children's outcomes bear on the set.
type standing struct {
	// met says that the successPolicy is met by children whose success is fixed, and complete that it
	// is by children that are Complete. possible says that it can be met without a restart.
	met, complete, possible bool
	// decider is the child whose success met the policy, and at is the time of that.
	decider int
	at      time.Time
	// undecided says that some child may be at work.
	undecided bool
	failures  []failure
}

func (r *round) standing() (s standing) {
	policy := optional.Or(r.set.Spec.SuccessPolicy, SuccessPolicy{Operator: All})
	var counts [failed + 1]int // of the target children, by state
	targets, firstWins := 0, policy.Operator == Any
	for k := range r.roles {
		of := &r.roles[k]
		target := allows(policy.TargetReplicatedJobs, of.Name)
		for i := of.first; i < of.end; i++ {
			e := &r.entries[i]
			if target {
				targets++
				counts[e.state]++
			}
			switch {
			case e.state == failed:
				s.failures = append(s.failures, failure{of, i})
			case e.state < succeeding:
				s.undecided = s.undecided || e.state >= open
			case target && (s.at.IsZero() || firstWins == e.since.at.Before(s.at)):
				s.decider, s.at = i, e.since.at
			}
		}
	}
	if firstWins {
		targets = 1
	}
	fixed := counts[succeeded] + counts[succeeding]
	s.complete, s.met, s.possible = counts[succeeded] >= targets, fixed >= targets, fixed+counts[open]+counts[seen] >= targets
	return s
}

func (r *round) complete() { r.end(Completed, ReasonAllJobsCompleted, "The successPolicy is met") }

// end gives the verdict.
func (r *round) end(outcome jobctl.State, reason Reason, message string) {
	status := &r.plan.Status
	r.setCondition(outcome, jobctl.True, reason, message)
	r.setCondition(RestartingJobSet, jobctl.False, "JobSet"+Reason(outcome), "The set has finished")
	r.report(outcome, reason, message)
	status.TerminalState, status.StartTime = outcome, cmp.Or(status.StartTime, r.clock.Now)
	r.clock.Wake, r.plan.Wait = time.Time{}, "" // they were for a set that goes on
	for i := range r.entries {
		r.noteGivingUp(i)
	}
}
