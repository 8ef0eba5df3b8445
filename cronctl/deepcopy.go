package cronctl

import (
	"maps"
	"slices"

	"github.com/jobplan/jobplan/internal/optional"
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
	optional.Unshare(&out.TimeZone)
	optional.Unshare(&out.StartingDeadlineSeconds)
	optional.Unshare(&out.Suspend)
	optional.Unshare(&out.SuccessfulJobsHistoryLimit, &out.FailedJobsHistoryLimit)
	s.Extensions.copyInto(&out.Extensions)
}

func (e *Extensions) copyInto(out *Extensions) {
	*out = *e
	out.AlsoAt, out.Except = slices.Clone(e.AlsoAt), slices.Clone(e.Except)
	optional.Unshare(&out.NotBefore, &out.NotAfter, &out.Phase)
	optional.Unshare(&out.Backfill)
}

// DeepCopyInto makes out a copy that shares nothing mutable.
func (s *Status) DeepCopyInto(out *Status) {
	*out = *s
	out.Active = slices.Clone(s.Active)
}

// DeepCopy returns a copy that shares nothing mutable, or nil for nil.
func (s *Spec) DeepCopy() *Spec { return optional.DeepCopy(s, (*Spec).DeepCopyInto) }

// DeepCopy returns a copy that shares nothing mutable, or nil for nil.
func (s *Settings) DeepCopy() *Settings { return optional.DeepCopy(s, (*Settings).DeepCopyInto) }

// DeepCopy returns a copy that shares nothing mutable, or nil for nil.
func (s *Status) DeepCopy() *Status { return optional.DeepCopy(s, (*Status).DeepCopyInto) }

func (t *JobTemplate) clone() JobTemplate {
	return JobTemplate{TemplateMetadata{maps.Clone(t.Metadata.Labels), maps.Clone(t.Metadata.Annotations)}, *t.Spec.DeepCopy()}
}
