package jobset

import (
	"maps"
	"slices"

	"github.com/jobplan/jobplan/internal/optional"
)

// DeepCopyInto makes out a copy that shares nothing mutable. The code that controller-gen writes for
// a custom resource calls it.
func (s *Spec) DeepCopyInto(out *Spec) {
	s.Settings.DeepCopyInto(&out.Settings)
	out.ReplicatedJobs = slices.Clone(s.ReplicatedJobs)
	for i := range out.ReplicatedJobs {
		out.ReplicatedJobs[i].DeepCopyInto(&out.ReplicatedJobs[i])
	}
}

// DeepCopyInto makes out a copy that shares nothing mutable.
func (r *Role) DeepCopyInto(out *Role) {
	*out = *r
	optional.Unshare(&out.Replicas)
	out.DependsOn, out.Template = slices.Clone(r.DependsOn), r.Template.clone()
}

// DeepCopyInto makes out a copy that shares nothing mutable.
func (s *Settings) DeepCopyInto(out *Settings) {
	*out = *s
	job := s.sharedWithJob()
	job.DeepCopyInto(&job)
	out.Suspend, out.ActiveDeadlineSeconds, out.TTLSecondsAfterFinished = job.Suspend, job.ActiveDeadlineSeconds, job.TTLSecondsAfterFinished
	out.ManagedBy, out.Extensions = job.ManagedBy, Extensions{job.Extensions.Backoff, maps.Clone(s.Extensions.Roles), job.Extensions.Stop}
	for name, role := range out.Extensions.Roles {
		optional.Unshare(&role.MaxRestarts, &role.MaxRestartsPerJob)
		out.Extensions.Roles[name] = role
	}
	optional.Unshare(&out.StartupPolicy)
	optional.Unshare(&out.Coordinator)
	optional.Unshare(&out.Network)
	if out.Network != nil {
		optional.Unshare(&out.Network.EnableDNSHostnames, &out.Network.PublishNotReadyAddresses)
	}
	if p := s.SuccessPolicy; p != nil {
		out.SuccessPolicy = &SuccessPolicy{p.Operator, slices.Clone(p.TargetReplicatedJobs)}
	}
	if p := s.FailurePolicy; p != nil {
		out.FailurePolicy = &FailurePolicy{p.MaxRestarts, p.RestartStrategy, slices.Clone(p.Rules)}
		for i, r := range p.Rules {
			out.FailurePolicy.Rules[i] = FailureRule{r.Name, r.Action,
				slices.Clone(r.OnJobFailureReasons), slices.Clone(r.OnJobFailureMessagePatterns), slices.Clone(r.TargetReplicatedJobs)}
		}
	}
}

// DeepCopyInto makes out a copy that shares nothing mutable.
func (s *Status) DeepCopyInto(out *Status) {
	*out = *s
	out.Conditions, out.ReplicatedJobsStatus = slices.Clone(s.Conditions), slices.Clone(s.ReplicatedJobsStatus)
	for i := range out.ReplicatedJobsStatus {
		out.ReplicatedJobsStatus[i].unshare()
	}
}

func (r *RoleStatus) unshare() {
	r.JobRestarts, r.JobRestartsCountTowardsMax = slices.Clone(r.JobRestarts), slices.Clone(r.JobRestartsCountTowardsMax)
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
