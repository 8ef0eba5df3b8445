package jobctl

import (
	"maps"
	"slices"

	"github.com/jobplan/jobplan/internal/optional"
)

// DeepCopyInto makes out a copy that shares nothing mutable. The code that
// controller-gen writes for a custom resource calls it.
func (s *Spec) DeepCopyInto(out *Spec) {
	s.Settings.DeepCopyInto(&out.Settings)
	out.Template = s.Template
	t := &out.Template
	t.Metadata.Labels = maps.Clone(t.Metadata.Labels)
	t.Spec.InitContainers = slices.Clone(t.Spec.InitContainers)
	t.Spec.Containers = slices.Clone(t.Spec.Containers)
}

// DeepCopyInto makes out a copy that shares nothing mutable.
func (s *Settings) DeepCopyInto(out *Settings) {
	*out = *s
	optional.Unshare(&out.Parallelism, &out.Completions, &out.BackoffLimit, &out.BackoffLimitPerIndex,
		&out.MaxFailedIndexes, &out.TTLSecondsAfterFinished)
	optional.Unshare(&out.Suspend, &out.ManualSelector)
	optional.Unshare(&out.ActiveDeadlineSeconds)
	optional.Unshare(&out.CompletionMode)
	optional.Unshare(&out.PodReplacementPolicy)
	optional.Unshare(&out.ManagedBy)
	out.Selector = s.Selector.DeepCopy()
	if s.PodFailurePolicy != nil {
		out.PodFailurePolicy = s.PodFailurePolicy.clone()
	}
	if s.SuccessPolicy != nil {
		out.SuccessPolicy = s.SuccessPolicy.clone()
	}
	e := &out.Extensions
	optional.Unshare(&e.PendingTimeoutSeconds, &e.RunTimeoutSeconds, &e.TerminatingTimeoutSeconds, &e.TotalRunSeconds, &e.ReadyTimeoutSeconds)
	optional.Unshare(&e.MinParallelism)
	optional.Unshare(&e.Stop)
	optional.Unshare(&e.Indexes)
	optional.Unshare(&e.Backoff)
	if e.Backoff != nil {
		optional.Unshare(&e.Backoff.BaseSeconds, &e.Backoff.CapSeconds, &e.Backoff.BaseMilliseconds, &e.Backoff.CapMilliseconds)
		optional.Unshare(&e.Backoff.FactorPercent)
	}
}

// DeepCopyInto makes out a copy that shares nothing mutable.
func (s *Status) DeepCopyInto(out *Status) {
	*out = *s
	out.Conditions = slices.Clone(s.Conditions)
}

// DeepCopy returns a copy that shares nothing mutable, or nil for nil.
func (s *Spec) DeepCopy() *Spec { return optional.DeepCopy(s, (*Spec).DeepCopyInto) }

// DeepCopy returns a copy that shares nothing mutable, or nil for nil.
func (s *Settings) DeepCopy() *Settings { return optional.DeepCopy(s, (*Settings).DeepCopyInto) }

// DeepCopy returns a copy that shares nothing mutable, or nil for nil.
func (s *Status) DeepCopy() *Status { return optional.DeepCopy(s, (*Status).DeepCopyInto) }

func (p *PodFailurePolicy) clone() *PodFailurePolicy {
	rules := slices.Clone(p.Rules)
	for i := range rules {
		rule := &rules[i]
		rule.OnPodConditions = slices.Clone(rule.OnPodConditions)
		optional.Unshare(&rule.OnExitCodes)
		if rule.OnExitCodes != nil {
			optional.Unshare(&rule.OnExitCodes.ContainerName)
			rule.OnExitCodes.Values = slices.Clone(rule.OnExitCodes.Values)
		}
	}
	return &PodFailurePolicy{Rules: rules}
}

func (p *SuccessPolicy) clone() *SuccessPolicy {
	rules := slices.Clone(p.Rules)
	for i := range rules {
		optional.Unshare(&rules[i].SucceededIndexes)
		optional.Unshare(&rules[i].SucceededCount)
	}
	return &SuccessPolicy{Rules: rules}
}
