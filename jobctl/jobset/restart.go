package jobset

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/jobplan/jobplan/backoff"
	"github.com/jobplan/jobplan/jobctl"
)

// failure is a child that has failed, and its role.
type failure struct {
	*role
	child int
}

// actOnFailures takes the failures by their rules, and then by their times, until one fails or restarts
// the whole set. It passes over those that came no earlier than the set's success, and reports whether it
// has held any back because the lag may hide such a success.
func (r *round) actOnFailures(s standing) (held bool) {
	slices.SortStableFunc(s.failures, func(a, b failure) int {
		x, y := &r.entries[a.child], &r.entries[b.child]
		return cmp.Or(cmp.Compare(x.rule, y.rule), x.since.at.Compare(y.since.at))
	})
	for k := range r.roles {
		of := &r.roles[k]
		of.status.unshare()
		for _, n := range of.status.JobRestartsCountTowardsMax {
			of.jobRestarts += int64(n)
		}
	}
	for _, f := range s.failures {
		switch {
		case r.entries[f.child].state != failed || r.plan.Status.Finished():
			return false
		case s.met && !r.entries[f.child].since.at.Before(s.at):
		case s.possible && r.mayHide(f.child):
			return true
		default:
			r.actOn(f)
		}
	}
	return false
}

func (r *round) actOn(f failure) {
	policy, status := r.set.Spec.FailurePolicy, &r.plan.Status
	name := r.ref(f.role, f.child).Name
	message := name + " failed"
	if child := r.latest(f.child); child != nil && child.Reason != "" {
		message += fmt.Sprintf(" (%.100s)", child.Reason)
	}
	if policy == nil {
		r.end(Failed, ReasonFailedJobs, message)
		return
	}
	action, reason := RestartJobSet, ReasonDefaultFailurePolicy
	if i := int(r.entries[f.child].rule); i < len(policy.Rules) {
		action, reason = policy.Rules[i].Action, "FailurePolicy_"+Reason(policy.ruleName(i))
	}
	counts := action == RestartJobSet || action == RestartJob
	switch {
	case action == FailJobSet:
		r.end(Failed, ReasonFailJobSet, message)
	case counts && !r.canAfford(f):
		r.end(Failed, ReasonReachedMaxRestarts, message+", and no restart is left")
	case r.set.Spec.Extensions.Stop != nil: // which is about to end the set
	case action.restartsOneJob():
		f.addOne(&f.status.JobRestarts)
		if counts {
			f.addOne(&f.status.JobRestartsCountTowardsMax)
			f.jobRestarts++
		}
		r.giveUp(f.child)
		r.enter(f.child, delayed, mark{at: r.clock.Now})
		r.report(RestartingJob, reason, message)
	default:
		status.Restarts++
		if counts && r.set.Spec.Extensions.Roles[f.Name].hasBudget() {
			f.status.RestartsCountTowardsMax++
		} else if counts {
			status.RestartsCountTowardsMax++
		}
		r.setCondition(RestartingJobSet, jobctl.True, reason, message)
		r.report(RestartingJobSet, reason, message)
		r.restartAll()
	}
}

// canAfford reports whether a failure's budget has room for one more restart.
func (r *round) canAfford(f failure) bool {
	extensions := r.set.Spec.Extensions.Roles
	if own := extensions[f.Name]; own.hasBudget() {
		whole, each := int64(f.status.RestartsCountTowardsMax), f.status.JobRestartsCountTowardsMax
		below := func(used int64, limit *int32) bool { return limit == nil || used < int64(*limit) }
		return below(whole+f.jobRestarts, own.MaxRestarts) && below(whole+int64(element(each, f.child-f.first)), own.MaxRestartsPerJob)
	}
	used := int64(r.plan.Status.RestartsCountTowardsMax)
	for _, of := range r.roles {
		if !extensions[of.Name].hasBudget() {
			used += of.jobRestarts
		}
	}
	return used < int64(r.set.Spec.FailurePolicy.MaxRestarts)
}

// restartAll gives up every attempt but the successes that are to be kept, and starts the set afresh.
func (r *round) restartAll() {
	for _, of := range r.roles {
		keep := r.set.Spec.Extensions.Roles[of.Name].KeepSuccess
		for i := of.first; i < of.end; i++ {
			if s := r.entries[i].state; !keep || s != succeeded && s != succeeding {
				r.giveUp(i)
			}
		}
	}
	r.restarted, r.plan.Status.StartTime = mark{at: r.clock.Now}, time.Time{}
	r.clock.Wake, r.plan.Wait = time.Time{}, "" // they were for the attempts that are given up
	r.start()
	r.timedOut(r.plan.Status.StartTime, r.set.Spec.ActiveDeadlineSeconds)
}

// giveUp makes a child's latest attempt an old one.
func (r *round) giveUp(i int) {
	r.noteGivingUp(i)
	if child := r.latest(i); child != nil {
		r.listed[i] = 0
		r.take(i, child)
	}
	r.enter(i, vacant, mark{})
}

// noteGivingUp notes the time, if later snapshots may lack the attempt although it exists.
func (r *round) noteGivingUp(i int) {
	if s := r.entries[i].state; r.lag > 0 && (s == open || s > open && !r.monotonic) {
		r.gaveUp = mark{at: r.clock.Now}
	}
}

// delays reports whether the delay after the latest of so many restarts, of the set or of the named
// child, is still running.
func (r *round) delays(since *mark, restarts int32, child string) bool {
	settings := r.set.Spec.Extensions.Backoff
	return settings != nil && r.within(since, settings.Curve(backoff.Key(r.set.UID, child)).Delay(int(restarts)))
}

// addOne adds to the child's count in a list that may be empty.
func (f failure) addOne(counts *[]int32) {
	*counts = append(*counts, make([]int32, max(f.end-f.first-len(*counts), 0))...)
	(*counts)[f.child-f.first]++
}

// element returns a child's count from a list that may be empty.
func element(counts []int32, index int) int32 {
	if index < len(counts) {
		return counts[index]
	}
	return 0
}
