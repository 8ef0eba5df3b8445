package cronctl

import (
	"maps"
	"slices"

	"github.com/jobplan/jobplan/internal/deepcopy"
	"github.com/jobplan/jobplan/jobctl"
)

// DeepCopyInto makes out a copy that shares nothing mutable. The code that controller-gen writes
// for a custom resource calls it.
func (s *Spec) DeepCopyInto(out *Spec) {
	s.Settings.DeepCopyInto(&out.Settings)
	out.JobTemplate = s.JobTemplate
	if s.JobTemplate != nil {
		out.JobTemplate = jobctl.Ptr(s.JobTemplate.clone())
	}
}

// DeepCopyInto makes out a copy that shares nothing mutable.
func (s *Settings) DeepCopyInto(out *Settings) {
	*out = *s
	out.TimeZone = clone(s.TimeZone)
	out.StartingDeadlineSeconds = clone(s.StartingDeadlineSeconds)
	out.Suspend = clone(s.Suspend)
	out.SuccessfulJobsHistoryLimit = clone(s.SuccessfulJobsHistoryLimit)
	out.FailedJobsHistoryLimit = clone(s.FailedJobsHistoryLimit)
	out.Extensions.Backfill = clone(s.Extensions.Backfill)
}

// DeepCopyInto makes out a copy that shares nothing mutable.
func (s *Status) DeepCopyInto(out *Status) {
	*out = *s
	out.Active = slices.Clone(s.Active)
}

// DeepCopy returns a copy that shares nothing mutable, or nil for nil.
func (s *Spec) DeepCopy() *Spec { return deepcopy.Of(s, (*Spec).DeepCopyInto) }

// DeepCopy returns a copy that shares nothing mutable, or nil for nil.
func (s *Settings) DeepCopy() *Settings { return deepcopy.Of(s, (*Settings).DeepCopyInto) }

// DeepCopy returns a copy that shares nothing mutable, or nil for nil.
func (s *Status) DeepCopy() *Status { return deepcopy.Of(s, (*Status).DeepCopyInto) }

func (t *JobTemplate) clone() JobTemplate {
	return JobTemplate{TemplateMetadata{maps.Clone(t.Metadata.Labels), maps.Clone(t.Metadata.Annotations)}, *t.Spec.DeepCopy()}
}

func clone[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return jobctl.Ptr(*p)
}
