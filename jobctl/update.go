package jobctl

import "github.com/jobplan/jobplan/internal/optional"

// Update returns the Job with a new spec, which it completes as New does. A bad
// spec, or a change to a field that is fixed for the life of a Job, gives
// FieldErrors.
//
// These can change: parallelism, activeDeadlineSeconds, backoffLimit,
// maxFailedIndexes, podReplacementPolicy, suspend, ttlSecondsAfterFinished and
// the extensions other than indexes. An Indexed Job's completions can change
// along with its parallelism. For the template, see TemplateMutable.
func (j Job) Update(spec Spec) (Job, error) {
	before, after := j, j
	before.setSpec(&j.Spec)
	after.setSpec(&spec)
	old, next := &before.Spec, &after.Spec

	var f faults
	checkJob(&f, &after, &spec)
	fixed := func(path string, same bool) {
		f.AddIf(!same, path, "cannot be changed")
	}
	fixed("spec.selector", optional.SameJSON(old.Selector, next.Selector))
	fixed("spec.completionMode", *old.CompletionMode == *next.CompletionMode)
	fixed("spec.podFailurePolicy", optional.SameJSON(old.PodFailurePolicy, next.PodFailurePolicy))
	fixed("spec.successPolicy", optional.SameJSON(old.SuccessPolicy, next.SuccessPolicy))
	fixed("spec.backoffLimitPerIndex", optional.SameJSON(old.BackoffLimitPerIndex, next.BackoffLimitPerIndex))
	fixed("spec.managedBy", optional.SameJSON(old.ManagedBy, next.ManagedBy))
	fixed("spec.extensions.indexes", optional.Or(old.Extensions.Indexes, IndexSet{}).Equal(optional.Or(next.Extensions.Indexes, IndexSet{})))

	switch {
	case optional.SameJSON(old.Completions, next.Completions):
	case *next.CompletionMode != Indexed:
		f.Add("spec.completions", "can be changed only in an Indexed Job")
	case next.Completions != nil && *next.Completions != *next.Parallelism:
		f.Add("spec.completions", "can be changed only to the same value as parallelism")
	}

	switch {
	case !optional.SameJSON(old.Template.Spec, next.Template.Spec):
		f.Add("spec.template", "its containers and restartPolicy cannot be changed")
	case !optional.SameJSON(old.Template.Metadata, next.Template.Metadata) && !j.TemplateMutable():
		f.Add("spec.template", "can be changed only while the Job is suspended and has no active Pods")
	}
	if err := f.Err(); err != nil {
		return Job{}, err
	}
	return after, nil
}

// TemplateMutable reports whether the Job is suspended and at rest. Only then
// may its Pod template change, and only in labels, annotations, nodeSelector,
// node affinity, tolerations, scheduling gates and container resources. Update
// guards the labels; the rest is in the caller's own template.
func (j Job) TemplateMutable() bool {
	return optional.Or(j.Spec.Suspend, false) && j.Status.Active == 0 &&
		(j.Status.StartTime.IsZero() || j.Status.Is(Suspended))
}
