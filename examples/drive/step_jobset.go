package drive

import (
	"cmp"
	"context"
	"strconv"

	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

func (l *Loop) stepJobSet(ctx context.Context, e *entry, set jobset.JobSet) (outcome, error) {
	polling, polled := l.endPoll(e)
	plan, err := jobset.Reconcile(set, l.observeChildren(e))
	// A simulation steps Jobs before sets anyway, and a child whose step hangs must not hold up Cancel.
	if endsAttempt(&plan) && !polled && l.simulator == nil && set.Spec.Extensions.Stop == nil {
		if !polling {
			l.startPoll(e)
		}
		return outcome{wait: string(jobset.ReasonJobsUnseen)}, nil
	}
	if err != nil {
		return outcome{}, err
	}
	if plan.Changed || len(plan.Create) > 0 {
		saved, err := l.save(ctx, e, &standing{JobSet: &plan.Status})
		if err != nil {
			return outcome{}, err
		}
		l.reportAll(ctx, &saved, plan.Transitions)
	}
	l.changeChildren(e, &set, &plan)
	for _, c := range plan.Create {
		id := attemptID(c.Ref)
		job, err := jobctl.New(c.Name, childUID(e, id), set.Stamp(c).Spec)
		if err != nil {
			return outcome{}, err
		}
		l.addChild(e, &entry{Object: Object{Job: &job}, uid: job.UID, attempt: c.Attempt}, c.Name)
	}
	// A set outlasts its time to live until its Pods have stopped, so that Wait can return it.
	return outcome{wait: string(plan.Wait), wake: plan.Wake, expired: plan.Expired && plan.Wait == ""}, nil
}

// attemptID tells a child from the others that have had its name.
func attemptID(child jobset.Ref) string { return child.Name + "#" + strconv.Itoa(int(child.Attempt)) }

func (l *Loop) observeChildren(set *entry) jobset.Snapshot {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := jobset.Snapshot{Children: make([]jobset.Child, len(set.children)), Now: l.now()}
	for i, e := range set.children {
		// A success that waits for a commit must not be overtaken by a later failure. Whatever the set
		// makes of it is saved by the same commit, or a later one.
		s.Children[i] = e.asChild(e.saving)
	}
	return s
}

// asChild describes a set's child with the given status or, if that is nil, with its own.
func (e *entry) asChild(s *standing) jobset.Child {
	job, decided := *e.Job, e.decided
	if s != nil {
		job.Status, decided = s.Job, s.Decided
	}
	child := jobset.ChildOf(job, e.attempt)
	child.Decided = cmp.Or(decided, child.Decided)
	child.Deleting, child.Released = e.Deleted != "", e.released
	return child
}

// concernsSet reports whether the object is a child whose set has to be stepped for its next status. A
// suspended child may have refused to resume until now.
func (e *entry) concernsSet(next *standing) bool {
	if e.attempt == 0 {
		return false
	}
	child := e.asChild(next)
	return child.Suspended || child != e.asChild(nil)
}

// setIsIdle reports whether a set has no use for the pool. One that is suspended loses its turn, since later
// sets may meanwhile have started workers that stay until they get the rest of their places.
func (e *entry) setIsIdle() bool {
	suspend := e.JobSet.Spec.Suspend
	return e.damaged || e.Deleted != "" || suspend != nil && *suspend
}

// placesToKeep returns how many Pods a set's children may need at once, beyond those that they claim now.
// If a later set got the place of a launcher that has yet to start or is retried, the workers of both would
// wait for ever.
func (e *entry) placesToKeep() (pods int) {
	statuses := e.JobSet.Status.ReplicatedJobsStatus
	for i, role := range e.JobSet.Spec.ReplicatedJobs {
		left := *cmp.Or(role.Replicas, jobctl.Ptr[int32](1))
		if i < len(statuses) {
			left -= statuses[i].Succeeded
		}
		size := jobset.ChildOf(jobctl.Job{Spec: role.Template.Spec}, 0)
		pods += int(left) * int(min(size.Parallelism, size.Completions))
	}
	for _, child := range e.children {
		if child.claim != nil {
			pods -= child.claim.Demand
		}
	}
	return max(0, pods)
}

// changeChildren carries out all of a saved plan but its creations.
func (l *Loop) changeChildren(owner *entry, set *jobset.JobSet, plan *jobset.Plan) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.claim(owner, 0, 0) // a set that resumes must have its new turn before its children ask for Pods
	for _, d := range plan.Delete {
		l.deleteChild(owner, attemptID(d.Ref), string(d.Reason))
	}
	for _, u := range plan.Update {
		if e := l.child(owner, attemptID(u.Ref)); e != nil && e.Deleted == "" && !e.damaged {
			if job, err := set.Revise(*e.Job, u); err == nil { // or else a later plan asks again
				o := e.Object
				o.Job = &job
				l.redefine(e, o)
				l.push(owner)
			}
		}
	}
	for _, child := range plan.Release {
		l.releaseChild(owner, attemptID(child))
	}
	l.announceEnd(owner)
}
