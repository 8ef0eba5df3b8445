package jobctl

import (
	"maps"
	"strings"

	"github.com/jobplan/jobplan/internal/optional"
	"github.com/jobplan/jobplan/selector"
)

// Job is a spec, and how far it has got. Make one with New, or put one together
// from stored fields.
type Job struct {
	// Name and UID go into the names of the Job's Pods. No two Jobs may ever have
	// the same UID.
	Name, UID string
	Spec      Spec
	// Status is the last Plan.Status that was saved.
	Status Status

	// Deleting says that the Job is on its way out. It gets no more Pods, and
	// those that it has are released. As in Kubernetes, that does not stop
	// them: Cancel does.
	Deleting bool
	// LedgerBudget is the most bytes that Status.Ledger may take as text, or 0
	// for no limit. Fewer Pods run, if that is what it takes. The names of adopted
	// Pods, which no plan can hold back, come on top, and so do up to 400 bytes while
	// a clock is wrong.
	LedgerBudget int
}

// New returns a Job that has not started. It fills in the defaults and, unless
// the spec has manualSelector, the selector and labels that keep the Job's Pods
// apart from all others, for which the name and the UID must be fit to be label
// values. A bad spec gives FieldErrors.
func New(name, uid string, spec Spec) (Job, error) {
	job := Job{Name: name, UID: uid}
	job.setSpec(&spec)
	var f faults
	checkJob(&f, &job, &spec)
	if err := f.Err(); err != nil {
		return Job{}, err
	}
	return job, nil
}

// Validate returns the FieldErrors that New would for a fresh UID, or nil. To
// check the spec of an existing Job, whose labels hold its UID, call New with that.
func Validate(name string, spec Spec) error {
	_, err := New(name, "uid", spec)
	return err
}

// setSpec gives the Job a copy of the spec, with all that was left out filled in.
func (j *Job) setSpec(spec *Spec) {
	spec.DeepCopyInto(&j.Spec)
	j.Spec.setDefaults()
	if *j.Spec.ManualSelector {
		return
	}
	// What the user wrote wins, so that validation can refuse a conflict.
	labels, generated := selector.ForJob(j.Name, j.UID)
	maps.Copy(labels, j.Spec.Template.Metadata.Labels)
	j.Spec.Template.Metadata.Labels = labels
	if given := j.Spec.Selector; given != nil {
		maps.Copy(generated.MatchLabels, given.MatchLabels)
		generated.MatchExpressions = given.MatchExpressions
	}
	j.Spec.Selector = &generated
}

func (s *Spec) setDefaults() {
	r := s.rules()
	if !r.workQueue {
		s.Completions = Ptr(r.completions)
	}
	s.Parallelism = Ptr(r.parallelism)
	s.BackoffLimit = Ptr(r.backoffLimit)
	s.Suspend = Ptr(r.suspended)
	s.ManualSelector = Ptr(optional.Or(s.ManualSelector, false))
	s.CompletionMode = Ptr(optional.Or(s.CompletionMode, NonIndexed))
	s.PodReplacementPolicy = Ptr(s.replacementPolicy())
	if s.PodFailurePolicy == nil {
		return
	}
	for _, rule := range s.PodFailurePolicy.Rules {
		for i := range rule.OnPodConditions {
			if pattern := &rule.OnPodConditions[i]; pattern.Status == "" {
				pattern.Status = True
			}
		}
	}
}

// Cancel returns the Job with the extension stop set, so that it fails with the reason
// Cancelled. Store its spec, and go on reconciling until it has finished.
func (j Job) Cancel(message string) Job {
	message = strings.ToValidUTF8(message[:min(len(message), maxMessageLen)], "")
	j.Spec.Extensions.Stop = &Stop{Failed, ReasonCancelled, message}
	return j
}

// Progress returns how many of the successes that the Job needs it has. A work queue needs one.
func (j Job) Progress() (done, total int) {
	rules := j.rules()
	total, done = int(rules.needed()), int(j.Status.Succeeded)
	if rules.indexed {
		indexes := rules.indexes()
		done = indexes.overlap(&j.Status.CompletedIndexes.spans)
	}
	return min(done, total), total
}
