package jobctl

import (
	"fmt"
	"slices"
	"time"

	"github.com/jobplan/jobplan/internal/printable"
)

// settle counts each Pod that has ended, once, and ends or vacates its slot.
func (r *round) settle() {
	status := &r.plan.Status
	if r.rules.indexed {
		status.CompletedIndexes = status.CompletedIndexes.below(r.rules.completions)
		status.FailedIndexes = status.FailedIndexes.below(r.rules.completions)
	}
	for _, pod := range r.disowned {
		r.retire(pod, bySupersession)
	}
	if len(r.successes)+len(r.failures) > 0 {
		r.releasing = slices.Grow(r.releasing, len(r.successes)+len(r.failures))
		r.settleFailures(r.settleSuccesses())
	}
	if r.rules.indexed {
		// An API server lets the count fall only while completions equals parallelism,
		// which a second edit can undo before the first is seen.
		if n := int32(status.CompletedIndexes.Len()); n > status.Succeeded || r.rules.completions == r.rules.parallelism {
			status.Succeeded = n
		}
		r.dropInvalidIndexes()
	}
}

// settleSuccesses returns when the last one finished, or zero if none counts.
func (r *round) settleSuccesses() (last time.Time) {
	status := &r.plan.Status
	var indexes []int32
	if r.rules.indexed {
		indexes = make([]int32, 0, len(r.successes))
	}
	for _, pod := range r.successes {
		r.retire(pod, bySupersession)
		if !r.rules.runs(pod.Slot) {
			continue
		}
		last = later(last, pod.finishTime(r.now))
		r.noteEnd(pod)
		if !r.rules.indexed {
			status.Succeeded = saturated(int64(status.Succeeded) + 1)
		} else if !status.FailedIndexes.Contains(pod.Slot) {
			indexes = append(indexes, pod.Slot)
		}
		if !pod.stray() {
			r.end(r.edit(r.book.find(pod.Slot)))
		} else if r.rules.indexed {
			r.endIndex(pod.Slot)
		}
	}
	status.CompletedIndexes = status.CompletedIndexes.union(sortedSet(indexes))
	return last
}

func (r *round) settleFailures(lastSuccess time.Time) {
	var (
		status      = &r.plan.Status
		streak      int64
		lastFailure time.Time
		givenUp     []int32
	)
	sortCoarseToFine(r.failures, func(f failure) int32 { return f.pod.Slot }, func(a, b failure) int { return comparePods(a.pod, b.pod) })
	for i := range r.failures {
		f := &r.failures[i]
		if f.running {
			r.stop(f.pod, f.why)
		} else {
			r.retire(f.pod, bySupersession)
		}
		if f.pod.uncountable() {
			continue
		}
		ruling := r.job.Spec.PodFailurePolicy.judge(f.pod, f.condition)
		if ruling.action == FailJob && r.ruleFailure == "" {
			r.ruleFailure = ruling.describe(f.pod)
		}
		if !r.rules.runs(f.pod.Slot) {
			continue
		}
		r.countFailure(ruling.action)
		if r.rules.workQueue {
			r.noteEnd(f.pod)
		}
		if r.rules.perIndex {
			if r.chargeIndex(f, ruling.action) {
				givenUp = append(givenUp, f.pod.Slot)
			}
		} else if r.delays(ruling.action) && f.when.After(lastSuccess) {
			streak++
			lastFailure = later(lastFailure, f.when)
		}
	}
	status.FailedIndexes = status.FailedIndexes.union(sortedSet(givenUp))

	if !lastSuccess.IsZero() {
		r.book.streak, r.book.lastFailure = 0, instant{}
	}
	if streak > 0 {
		r.book.streak, r.book.lastFailure = saturated(int64(r.book.streak)+streak), r.book.lastFailure.orLater(instantOf(lastFailure))
	}
}

// countFailure adds a Pod to the failed count, unless a rule ignores it.
func (r *round) countFailure(action FailureAction) {
	if action != Ignore {
		r.plan.Status.Failed = saturated(int64(r.plan.Status.Failed) + 1)
	}
}

// delays reports whether a failure with that action lengthens the retry delay.
func (r *round) delays(action FailureAction) bool {
	return action != Ignore || !r.job.Spec.Extensions.NoDelayAfterIgnored
}

// chargeIndex adds a failure to the history of its index, and reports whether
// that makes the index fail.
func (r *round) chargeIndex(f *failure, action FailureAction) (givenUp bool) {
	index := f.pod.Slot
	var s *slot
	switch at, last := r.book.find(index), len(r.added)-1; {
	case at >= 0:
		s = r.edit(at)
	case r.indexEnded(index):
		return false
	case last >= 0 && r.added[last].number == index:
		s = &r.added[last]
	default:
		s = r.add(index) // the stray stands in for the first attempt
	}
	past := r.book.history(*s)
	switch {
	case s.state == ended:
		return false
	case action == Ignore:
		past.ignored = saturated(int64(past.ignored) + 1)
	case action == FailIndex || past.failures >= *r.job.Spec.BackoffLimitPerIndex:
		r.endIndex(index)
		r.end(s)
		return true
	default:
		past.failures++
	}
	if r.delays(action) {
		past.failedAt = instantOf(f.when)
	}
	r.setHistory(s, past)
	return false
}

// endIndex ends an index's slot. If a stray ended it, its own Pod has to go.
func (r *round) endIndex(index int32) {
	if at := r.book.find(index); at >= 0 {
		r.withdraw(at, byDuplicateIndex)
		r.end(r.edit(at))
	}
}

func (r *round) indexEnded(index int32) bool {
	return r.plan.Status.CompletedIndexes.Contains(index) || r.plan.Status.FailedIndexes.Contains(index)
}

// dropInvalidIndexes stops, without counting them, the Pods whose index the Job
// does not have, or no longer has.
func (r *round) dropInvalidIndexes() {
	if len(r.adopted) > 0 {
		r.dismissAdopted(byInvalidIndex, func(pod *Pod) bool { return !r.rules.runs(pod.Slot) })
	}
	if r.book.reach > r.rules.completions {
		for at := len(r.book.slots) - 1; at >= 0 && r.book.slots[at].number >= r.rules.completions; at-- {
			r.withdraw(at, byInvalidIndex)
			r.end(r.edit(at))
		}
		r.book.reach, r.book.floor = r.rules.completions, r.book.peak
	}
	if r.rules.chosen != nil {
		chosen := r.rules.chosen.spans
		for at := range r.book.slots {
			number := r.book.slots[at].number
			for len(chosen) > 0 && chosen[0].hi <= number {
				chosen = chosen[1:]
			}
			if len(chosen) == 0 || number < chosen[0].lo {
				r.withdraw(at, byInvalidIndex)
			}
		}
	}
}

// noteEnd adds the end of a Pod that may decide the Job to the evidence.
func (r *round) noteEnd(pod *Pod) {
	end := pod.bounded(pod.exitTime(), r.now)
	r.lastEnd, r.undated = later(r.lastEnd, end), r.undated || end.IsZero()
}

func (ru ruling) describe(pod *Pod) string {
	if c := ru.container; c != nil {
		subject := "Pod " + printable.Text(pod.Name)
		if c.Name != "" {
			subject = "Container " + printable.Text(c.Name) + " of " + subject
		}
		return fmt.Sprintf("%s exited with code %d, which matches FailJob rule %d", subject, c.ExitCode, ru.rule)
	}
	return fmt.Sprintf("Pod %s has the condition %s, which matches FailJob rule %d",
		printable.Text(pod.Name), printable.Text(string(ru.condition.Type)), ru.rule)
}
