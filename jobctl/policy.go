package jobctl

import (
	"fmt"
	"slices"

	"github.com/jobplan/jobplan/internal/optional"
	"github.com/jobplan/jobplan/internal/printable"
)

// PodFailurePolicy says what a Pod's failure means. The first rule that matches
// decides, and a failure that none matches is counted.
type PodFailurePolicy struct {
	// +kubebuilder:validation:MaxItems=20
	Rules []FailureRule `json:"rules"`
}

// +kubebuilder:validation:XValidation:rule="has(self.onExitCodes) != (has(self.onPodConditions) && size(self.onPodConditions) > 0)",message="a rule must have exactly one of onExitCodes and onPodConditions"

// FailureRule has an action and exactly one of the two ways to match.
type FailureRule struct {
	Action FailureAction `json:"action"`
	// +optional
	OnExitCodes *ExitCodes `json:"onExitCodes,omitempty"`
	// OnPodConditions matches a Pod that has any of these conditions.
	// +optional
	// +kubebuilder:validation:MaxItems=20
	OnPodConditions []PodCondition `json:"onPodConditions,omitempty"`
}

// FailureAction is what a FailureRule makes of a failure.
// +kubebuilder:validation:Enum=Count;Ignore;FailIndex;FailJob
type FailureAction string

// The actions of a FailureRule.
const (
	Count     FailureAction = "Count"     // count it against the backoff limits
	Ignore    FailureAction = "Ignore"    // retry without counting it
	FailIndex FailureAction = "FailIndex" // count it, and give up its index
	FailJob   FailureAction = "FailJob"   // count it, and give up the Job
)

// +kubebuilder:validation:XValidation:rule="self.values.isSorted()",message="values must be in ascending order"
// +kubebuilder:validation:XValidation:rule="self.operator != 'In' || !(0 in self.values)",message="values cannot have 0 with the operator In: that is no failure"

// ExitCodes matches a Pod by how any of its containers exited. A container
// that exited with 0 is never looked at.
type ExitCodes struct {
	// ContainerName limits the rule to one container.
	// +optional
	ContainerName *string          `json:"containerName,omitempty"`
	Operator      ExitCodeOperator `json:"operator"`
	// Values are in ascending order.
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=255
	// +kubebuilder:validation:items:Minimum=-2147483648
	// +kubebuilder:validation:items:Maximum=2147483647
	Values []int32 `json:"values"`
}

// ExitCodeOperator relates an exit code to the values of a rule.
// +kubebuilder:validation:Enum=In;NotIn
type ExitCodeOperator string

// The operators of ExitCodes.
const (
	In    ExitCodeOperator = "In"
	NotIn ExitCodeOperator = "NotIn"
)

// SuccessPolicy lets an Indexed Job succeed as soon as any of its rules is met.
type SuccessPolicy struct {
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=20
	Rules []SuccessRule `json:"rules"`
}

// +kubebuilder:validation:XValidation:rule="has(self.succeededIndexes) || has(self.succeededCount)",message="a rule must have succeededIndexes, succeededCount or both"

// SuccessRule is met when enough of the indexes that it looks at have succeeded.
type SuccessRule struct {
	// SucceededIndexes are the indexes to look at. The default is all.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=65536
	// +kubebuilder:validation:Pattern=`^(\d+(-\d+)?(,\d+(-\d+)?)*)?$`
	SucceededIndexes *IndexSet `json:"succeededIndexes,omitempty"`
	// SucceededCount is how many are enough. The default is all that are listed.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	SucceededCount *int32 `json:"succeededCount,omitempty"`
}

// ruling is what a PodFailurePolicy made of one failure, and on what evidence.
type ruling struct {
	action    FailureAction
	rule      int
	container *Container // nil unless an exit code matched
	condition PodCondition
}

// apply returns what the policy makes of a failed Pod. cause, if not empty, is a condition
// that the Pod has on top of those that the caller reported.
func (p *PodFailurePolicy) apply(pod *Pod, cause PodConditionType) ruling {
	if p == nil {
		return ruling{action: Count}
	}
	for i := range p.Rules {
		rule := &p.Rules[i]
		if !rule.Action.known() {
			continue
		}
		if rule.OnExitCodes != nil {
			if c := rule.OnExitCodes.match(pod); c != nil {
				return ruling{action: rule.Action, rule: i, container: c}
			}
			continue
		}
		for _, pattern := range rule.OnPodConditions {
			if pod.has(pattern) || (cause != "" && pattern.equal(PodCondition{Type: cause})) {
				return ruling{action: rule.Action, rule: i, condition: pattern}
			}
		}
	}
	return ruling{action: Count}
}

func (a FailureAction) known() bool {
	return a == Count || a == Ignore || a == FailIndex || a == FailJob
}

// match returns the first container whose exit matches, regular ones first.
func (e *ExitCodes) match(pod *Pod) *Container {
	if e.Operator != In && e.Operator != NotIn {
		return nil
	}
	var initial *Container
	for i := range pod.Containers {
		c := &pod.Containers[i]
		if c.ExitCode == 0 || optional.Or(e.ContainerName, c.Name) != c.Name {
			continue
		}
		if slices.Contains(e.Values, c.ExitCode) != (e.Operator == In) {
			continue
		}
		if c.Kind == RegularContainer {
			return c
		}
		if initial == nil {
			initial = c
		}
	}
	return initial
}

// met returns the position of the first rule that the completed indexes meet.
func (p *SuccessPolicy) met(completed IndexSet) (rule int, ok bool) {
	if p == nil || completed.Len() == 0 {
		return 0, false
	}
	rule = slices.IndexFunc(p.Rules, func(r SuccessRule) bool {
		listed := r.SucceededIndexes
		if listed == nil {
			return r.SucceededCount != nil && completed.Len() >= int(*r.SucceededCount)
		}
		needed := int(optional.Or(r.SucceededCount, int32(listed.Len())))
		return listed.Len() > 0 && completed.Len() >= needed && listed.spans.overlap(&completed.spans) >= needed
	})
	return rule, rule >= 0
}

// describe says why a ruling fails the Job.
func (r ruling) describe(pod *Pod) string {
	if c := r.container; c != nil {
		subject := "Pod " + printable.Text(pod.Name)
		if c.Name != "" {
			subject = "Container " + printable.Text(c.Name) + " of " + subject
		}
		return fmt.Sprintf("%s exited with code %d, which matches FailJob rule %d", subject, c.ExitCode, r.rule)
	}
	return fmt.Sprintf("Pod %s has the condition %s, which matches FailJob rule %d",
		printable.Text(pod.Name), printable.Text(string(r.condition.Type)), r.rule)
}
