package jobctl

import (
	"errors"
	"maps"

	"github.com/jobplan/jobplan/internal/optional"
	"github.com/jobplan/jobplan/selector"
)

// The refusals of Rerun and Copy.
var (
	ErrNotFinished    = errors.New("jobctl: the Job to rerun has not finished")
	ErrSameUID        = errors.New("jobctl: the new Job needs a UID of its own")
	ErrNothingToRerun = errors.New("jobctl: all of the Job's work has succeeded")
)

// Copy returns a new Job that does all of this one's work again. It has the same LedgerBudget and
// spec, without any stop. Unless the spec has manualSelector, its selector and labels are its own.
func (j Job) Copy(name, uid string) (Job, error) {
	if uid == j.UID {
		return Job{}, ErrSameUID
	}
	spec := j.Spec
	spec.Extensions.Stop = nil
	if !optional.Or(spec.ManualSelector, false) {
		generated, _ := selector.ForJob(j.Name, j.UID)
		spec.Selector, spec.Template.Metadata.Labels = nil, maps.Clone(spec.Template.Metadata.Labels)
		for key := range generated {
			delete(spec.Template.Metadata.Labels, key)
		}
	}
	fresh, err := New(name, uid, spec)
	if err == nil {
		fresh.LedgerBudget = j.LedgerBudget
	}
	return fresh, err
}

// Rerun is Copy for the work that a finished Job has left undone: the indexes that did not succeed,
// or the completions that are missing. A work queue runs again unless it was drained. The new Job
// has no successPolicy, since it needs all its indexes.
func (j Job) Rerun(name, uid string) (Job, error) {
	rules := j.Spec.rules()
	done, total := j.Progress()
	switch {
	case j.Status.Err() != nil:
		return Job{}, j.Status.Err()
	case !j.Status.Finished():
		return Job{}, ErrNotFinished
	case rules.workQueue && j.Status.verdict().Reason != ReasonCompletionsReached:
	case done == total:
		return Job{}, ErrNothingToRerun
	case rules.indexed:
		indexes := rules.indexes()
		j.Spec.Extensions.Indexes, j.Spec.SuccessPolicy = &IndexSet{spans: indexes.minus(&j.Status.CompletedIndexes.spans)}, nil
	default:
		j.Spec.Completions = Ptr(int32(total - done))
	}
	return j.Copy(name, uid)
}
