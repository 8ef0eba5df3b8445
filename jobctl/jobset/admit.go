package jobset

import (
	"cmp"
	"slices"

	"github.com/jobplan/jobplan/jobctl"
)

// admit goes through the roles in order. It creates and resumes the children of those that may run,
// suspends and resizes children as the spec says, and sets the conditions that tell of all this.
func (r *round) admit() {
	spec := &r.set.Spec
	if r.plan.Status.Finished() {
		return
	}
	allReady := true
	for k := range r.roles {
		of := &r.roles[k]
		unmet := func(d Dependency) bool { return !r.roles[r.byName[d.Name]].reached(d.Status) }
		var obstacle Reason
		if spec.suspended() {
			obstacle = ReasonSuspended
		} else if spec.inOrder() && !allReady || slices.ContainsFunc(of.DependsOn, unmet) {
			obstacle = ReasonDependsOn
		}
		size := elasticSize(&of.Template.Spec)
		for i := of.first; i < of.end; i++ {
			if s := r.entries[i].state; s <= open {
				r.create(of, i, obstacle)
			} else if child := r.latest(i); child != nil && s < succeeded {
				if reason := r.change(child, size, obstacle); reason != "" {
					r.plan.Update = append(r.plan.Update, Update{r.creation(of, i), reason})
				}
			}
		}
		allReady = allReady && of.reached(DependencyReady)
	}
	r.setProgress(allReady)
}

// create asks for a child that is not seen, and opens an attempt if it has none, unless it has to wait.
func (r *round) create(of *role, i int, obstacle Reason) {
	policy := r.set.Spec.FailurePolicy
	blocking := policy != nil && policy.RestartStrategy == BlockingRecreate
	switch {
	case obstacle == ReasonSuspended:
	case !r.restarted.at.IsZero(),
		r.entries[i].state == delayed && r.delays(&r.edit(i).since, element(of.status.JobRestarts, i-of.first), r.ref(of, i).Name):
		obstacle = ReasonRestartDelay
	case obstacle != "" || r.taken[i] != "":
		obstacle = cmp.Or(obstacle, r.taken[i])
	case blocking && len(r.old) > 0:
		obstacle = ReasonJobsTerminating
	case blocking && r.within(&r.gaveUp, r.lag):
		obstacle = ReasonJobsUnseen
	}
	if obstacle != "" {
		r.waitFor(obstacle)
		return
	}
	if r.entries[i].state != open {
		*r.edit(i) = entry{attempt: r.entries[i].attempt + 1, state: open}
	}
	r.plan.Create = append(r.plan.Create, r.creation(of, i))
}

func (r *round) creation(of *role, i int) Creation {
	index := i - of.first
	return Creation{r.ref(of, i), of.Name, int32(index), r.plan.Status.Restarts, element(of.status.JobRestarts, index)}
}

// change returns why an unfinished child is to be updated, if it is.
func (r *round) change(child *Child, size int32, obstacle Reason) Reason {
	switch {
	case !child.Suspended && obstacle == ReasonSuspended:
		return ReasonSuspended
	case child.Suspended && obstacle == "":
		return ReasonResumed
	case child.Suspended:
		r.waitFor(obstacle)
	}
	if size > 0 && child.Completions > 0 && (child.Parallelism != size || child.Completions != size) {
		return ReasonResized
	}
	return ""
}

func (r *round) setProgress(allReady bool) {
	spec := &r.set.Spec
	if spec.suspended() {
		const message = "The set is suspended"
		if r.setCondition(Suspended, jobctl.True, ReasonSuspended, message) {
			r.report(Suspended, ReasonSuspended, message)
		}
		r.setCondition(RestartingJobSet, jobctl.False, "JobSetSuspended", message)
		r.plan.Wait = ReasonSuspended
		return
	}
	const readyMessage, resumedMessage = "Every child is ready", "The set has resumed"
	if allReady {
		r.setCondition(RestartingJobSet, jobctl.False, "JobsReady", readyMessage)
	}
	if spec.inOrder() {
		holds, other, message := StartupPolicyInProgress, StartupPolicyCompleted, "The roles are starting in order"
		if allReady {
			holds, other, message = other, holds, readyMessage
		}
		status := &r.plan.Status
		if r.setCondition(holds, jobctl.True, "InOrder"+Reason(holds), message) && status.Is(other) {
			status.Conditions[status.find(other)].Status = jobctl.False // in the list that was just copied
		}
	}
	if (allReady || !spec.inOrder()) && r.setCondition(Suspended, jobctl.False, ReasonResumed, resumedMessage) {
		r.report(Resumed, ReasonResumed, resumedMessage)
	}
}
