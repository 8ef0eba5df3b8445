package jobctl

import (
	"maps"
	"slices"

	"github.com/jobplan/jobplan/internal/deepcopy"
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
	unshare(&out.Parallelism, &out.Completions, &out.BackoffLimit, &out.BackoffLimitPerIndex,
		&out.MaxFailedIndexes, &out.TTLSecondsAfterFinished)
	unshare(&out.Suspend, &out.ManualSelector)
	unshare(&out.ActiveDeadlineSeconds)
	unshare(&out.CompletionMode)
	unshare(&out.PodReplacementPolicy)
	unshare(&out.ManagedBy)
	out.Selector = s.Selector.DeepCopy()
	if s.PodFailurePolicy != nil {
		out.PodFailurePolicy = s.PodFailurePolicy.clone()
	}
	if s.SuccessPolicy != nil {
		out.SuccessPolicy = s.SuccessPolicy.clone()
	}
	e := &out.Extensions
	unshare(&e.PendingTimeoutSeconds, &e.RunTimeoutSeconds, &e.TerminatingTimeoutSeconds)
	unshare(&e.Indexes)
	if unshare(&e.Backoff); e.Backoff != nil {
		unshare(&e.Backoff.BaseSeconds, &e.Backoff.CapSeconds)
		unshare(&e.Backoff.FactorPercent)
	}
}

// DeepCopyInto makes out a copy that shares nothing mutable.
func (s *Status) DeepCopyInto(out *Status) {
	*out = *s
	out.Conditions = slices.Clone(s.Conditions)
}

// DeepCopy returns a copy that shares nothing mutable, or nil for nil.
func (s *Spec) DeepCopy() *Spec { return deepcopy.Of(s, (*Spec).DeepCopyInto) }

// DeepCopy returns a copy that shares nothing mutable, or nil for nil.
func (s *Settings) DeepCopy() *Settings { return deepcopy.Of(s, (*Settings).DeepCopyInto) }

// DeepCopy returns a copy that shares nothing mutable, or nil for nil.
func (s *Status) DeepCopy() *Status { return deepcopy.Of(s, (*Status).DeepCopyInto) }

func (p *PodFailurePolicy) clone() *PodFailurePolicy {
	rules := slices.Clone(p.Rules)
	for i := range rules {
		rule := &rules[i]
		rule.OnPodConditions = slices.Clone(rule.OnPodConditions)
		if unshare(&rule.OnExitCodes); rule.OnExitCodes != nil {
			unshare(&rule.OnExitCodes.ContainerName)
			rule.OnExitCodes.Values = slices.Clone(rule.OnExitCodes.Values)
		}
	}
	return &PodFailurePolicy{Rules: rules}
}

func (p *SuccessPolicy) clone() *SuccessPolicy {
	rules := slices.Clone(p.Rules)
	for i := range rules {
		unshare(&rules[i].SucceededIndexes)
		unshare(&rules[i].SucceededCount)
	}
	return &SuccessPolicy{Rules: rules}
}

// unshare points each optional field at a copy of its value.
func unshare[T any](fields ...**T) {
	for _, field := range fields {
		if *field != nil {
			*field = Ptr(**field)
		}
	}
}
