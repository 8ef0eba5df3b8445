package jobset

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/jobplan/jobplan/internal/timing"
	"github.com/jobplan/jobplan/jobctl"
)

// settle puts into the ledger what has become of each child's latest attempt. An outcome that is there
// stands, whatever later snapshots show.
func (r *round) settle() {
	patterns := patterns{}
	for k := range r.roles {
		of := &r.roles[k]
		for i := of.first; i < of.end; i++ {
			was, child := r.entries[i].state, r.latest(i)
			switch {
			case was < open:
			case child == nil || child.Disowned:
				r.settleMissing(of, i)
			case was >= succeeded:
			// What the set's end does to a child is no outcome of the child's.
			case child.Verdict == "", child.Deleting && r.plan.Status.Finished():
				if was == open {
					r.enter(i, seen, mark{at: r.clock.Now})
				}
			case was == succeeding:
				if child.Verdict == jobctl.Complete {
					r.edit(i).state = succeeded
				}
			case child.Verdict == jobctl.Complete:
				r.enter(i, succeeded, r.decided(child))
			case child.Verdict == jobctl.SuccessCriteriaMet:
				r.enter(i, succeeding, r.decided(child))
			default:
				r.enter(i, failed, r.decided(child))
				r.edit(i).rule = int32(r.set.Spec.FailurePolicy.match(of.Name, child, patterns))
			}
		}
	}
}

// settleMissing deals with an attempt that is not listed, or is no longer the set's.
func (r *round) settleMissing(of *role, i int) {
	was, disowned := r.entries[i].state, r.latest(i)
	if disowned != nil {
		r.listed[i] = 0
		r.take(i, disowned)
	}
	switch {
	case was >= succeeded, was == open && disowned == nil:
	case disowned == nil && r.mayHide(i):
		r.waitFor(ReasonJobsUnseen)
	case was == succeeding:
		r.edit(i).state = succeeded
	default:
		if !r.plan.Status.Finished() {
			r.report(RestartingJob, ReasonMissing, r.ref(of, i).Name+" has gone without a verdict, which costs no restart")
		}
		r.enter(i, vacant, mark{})
	}
}

func (r *round) enter(i int, s state, since mark) {
	*r.edit(i) = entry{attempt: r.entries[i].attempt, state: s, since: since}
}

// decided returns when a child's outcome was fixed, which cannot be later than now.
func (r *round) decided(child *Child) mark {
	return mark{at: timing.Earlier(cmp.Or(child.Decided.UTC(), r.clock.Now), r.clock.Now)}
}

// match returns the position of the first rule that matches a failed child, or else the number of rules.
func (p *FailurePolicy) match(role string, child *Child, patterns patterns) int {
	if p == nil {
		return 0
	}
	matches := func(pattern string) bool { return patterns.match(pattern, child.Message) }
	for i, rule := range p.Rules {
		if allows(rule.TargetReplicatedJobs, role) && allows(rule.OnJobFailureReasons, child.Reason) &&
			(len(rule.OnJobFailureMessagePatterns) == 0 || slices.ContainsFunc(rule.OnJobFailureMessagePatterns, matches)) {
			return i
		}
	}
	return len(p.Rules)
}

// allows reports whether a list has the value, or is empty.
func allows[T comparable](list []T, value T) bool {
	return len(list) == 0 || slices.Contains(list, value)
}

// patterns compiles each pattern once in a round. One that New would refuse matches nothing.
type patterns map[string]*regexp.Regexp

func (p patterns) match(pattern, text string) bool {
	if _, ok := p[pattern]; !ok {
		p[pattern], _ = regexp.Compile(pattern)
	}
	return p[pattern] != nil && p[pattern].MatchString(text)
}
