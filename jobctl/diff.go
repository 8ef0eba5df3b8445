package jobctl

import (
	"cmp"
	"slices"
)

// diff turns the difference between the ledger and the snapshot into actions. An
// open slot without a Pod is a Create, a settled Pod that may still run is a
// Delete, and a settled Pod is a Release.
func (r *round) diff() {
	if len(r.missing)+len(r.stopping)+len(r.due) > 0 {
		names := r.names()
		r.planDeletions(names)
		r.planCreations(names)
	}
	r.planReleases()

	status := &r.plan.Status
	if ttl := r.job.Spec.TTLSecondsAfterFinished; ttl != nil && !r.job.Deleting {
		if end := status.ending(); end != nil {
			seconds := int64(*ttl)
			_, r.plan.Expired = r.elapsed(end.LastTransitionTime, &seconds)
			r.alarmAfter(end.LastTransitionTime, &seconds)
		}
	}
	r.plan.Changed = !status.equal(&r.job.Status)
	r.plan.Wake = r.wake
}

// planDeletions lists the Pods in the order in which surplus ones are chosen.
func (r *round) planDeletions(names *namer) {
	deletions := slices.Grow(r.plan.Delete, len(r.missing)+len(r.stopping))
	for _, at := range slices.Backward(r.missing) {
		l := r.book.leavers[at]
		deletions = append(deletions, Deletion{Name: names.name(l.slot, l.attempt), Reason: l.why.reason(r.verdict.Reason)})
		r.alarm(r.visibleAt(l.since))
	}
	// A Pod that is on its way out needs nothing more, unless it is stuck.
	pods := slices.DeleteFunc(r.stopping, func(s stopping) bool {
		r.alarmAfter(s.pod.Deleted, r.job.Spec.Extensions.TerminatingTimeoutSeconds)
		return s.pod.terminating() && !r.stuck(s.pod)
	})
	sortCoarseToFine(pods, func(s stopping) int32 { return coarseRank(s.pod) }, func(a, b stopping) int { return compareRank(a.pod, b.pod) })
	for _, s := range pods {
		d := Deletion{Name: s.pod.Name, Reason: s.why.reason(r.verdict.Reason)}
		if s.pod.terminating() {
			d.Reason, d.Force = ReasonTerminatingTimeout, true
		}
		deletions = append(deletions, d)
	}
	if deletions = slices.Compact(deletions); len(deletions) > 0 {
		r.plan.Delete = deletions
	}
}

func (r *round) planCreations(names *namer) {
	if len(r.due) == 0 {
		return
	}
	slices.SortFunc(r.due, func(a, b Creation) int { return cmp.Compare(a.Slot, b.Slot) })
	for i := range r.due {
		c := &r.due[i]
		c.Name = names.name(c.Slot, c.Attempt)
	}
	r.plan.Create = r.due
}

func (r *round) planReleases() {
	if r.job.Deleting {
		for i := range r.snapshot.Running {
			r.release(&r.snapshot.Running[i])
		}
	}
	if len(r.releasing) == 0 {
		return
	}
	sortCoarseToFine(r.releasing, func(pod *Pod) int32 { return pod.Slot }, comparePods)
	names := make([]string, len(r.releasing))
	for i, pod := range r.releasing {
		names[i] = pod.Name
	}
	r.plan.Release = slices.Compact(names)
}
