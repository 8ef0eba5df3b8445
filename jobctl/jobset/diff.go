package jobset

import (
	"cmp"
	"slices"
	"strings"
)

// diff lists the attempts to delete and to release. It decides nothing new, so whatever a caller leaves
// undone comes back.
func (r *round) diff() {
	verdict, finished := r.plan.Status.Verdict()
	remove := func(child *Child, reason Reason) {
		if !child.Deleting {
			r.plan.Delete = append(r.plan.Delete, Deletion{child.Ref, reason})
		}
		if finished {
			r.plan.Wait = ReasonJobsTerminating
		}
	}
	slices.SortFunc(r.old, func(a, b *Child) int { return a.compare(b.Ref) })
	for _, child := range r.old {
		remove(child, ReasonSuperseded)
		r.plan.release(child)
	}
	for i := range r.entries {
		child, ended := r.latest(i), r.entries[i].state >= succeeded
		if child == nil {
			continue
		}
		if finished && !ended {
			remove(child, verdict.Reason)
		} else if finished && child.Verdict != Failed && r.entries[i].state == failed {
			r.plan.Wait = ReasonJobsTerminating // it stops its own Pods, and is kept for people to look at
		}
		if finished || ended || child.Deleting {
			r.plan.release(child)
		}
	}
	if finished && r.within(&r.gaveUp, r.lag) {
		r.waitFor(ReasonJobsUnseen)
	}
}

// releaseAll is the plan for a set that is being deleted, whatever its spec and its status are.
func releaseAll(status Status, children []Child) Plan {
	plan := Plan{Status: status, Wait: ReasonJobSetDeleting}
	for i := range children {
		plan.release(&children[i])
	}
	slices.SortFunc(plan.Release, Ref.compare)
	return plan
}

func (p *Plan) release(child *Child) {
	if !child.Released && !child.Disowned {
		p.Release = append(p.Release, child.Ref)
	}
}

func (r Ref) compare(other Ref) int {
	return cmp.Or(strings.Compare(r.Name, other.Name), cmp.Compare(r.Attempt, other.Attempt))
}
