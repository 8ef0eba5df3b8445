package kube

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/selector"
)

// JobSpec returns the spec of a Job as it is written, for jobctl.New or
// jobctl.Validate to judge. The error is an [*AnnotationError].
func JobSpec(object *batchv1.Job) (spec jobctl.Spec, err error) {
	err = readJobSpec(&spec, &object.ObjectMeta, &object.Spec)
	return spec, err
}

func readJobSpec(out *jobctl.Spec, meta *metav1.ObjectMeta, in *batchv1.JobSpec) (err error) {
	out.Settings = jobctl.Settings{
		Parallelism:             in.Parallelism,
		Completions:             in.Completions,
		CompletionMode:          (*jobctl.CompletionMode)(in.CompletionMode),
		ActiveDeadlineSeconds:   in.ActiveDeadlineSeconds,
		BackoffLimit:            in.BackoffLimit,
		BackoffLimitPerIndex:    in.BackoffLimitPerIndex,
		MaxFailedIndexes:        in.MaxFailedIndexes,
		PodReplacementPolicy:    (*jobctl.ReplacementPolicy)(in.PodReplacementPolicy),
		Suspend:                 in.Suspend,
		TTLSecondsAfterFinished: in.TTLSecondsAfterFinished,
		ManualSelector:          in.ManualSelector,
		ManagedBy:               in.ManagedBy,
	}
	out.Template = Template(&in.Template)
	if p := in.PodFailurePolicy; p != nil {
		out.PodFailurePolicy = &jobctl.PodFailurePolicy{Rules: convert(p.Rules, readFailureRule)}
	}
	if p := in.SuccessPolicy; p != nil {
		out.SuccessPolicy = &jobctl.SuccessPolicy{Rules: convert(p.Rules, readSuccessRule)}
	}
	if s := in.Selector; s != nil {
		out.Selector = &selector.Spec{MatchLabels: s.MatchLabels, MatchExpressions: convert(s.MatchExpressions, readRequirement)}
	}
	if text := meta.Annotations[ExtensionsAnnotation]; text != "" {
		out.Extensions, err = decodeExtensions[jobctl.Extensions](text)
	}
	return err
}

// Template returns the little that decisions need of a Pod template.
func Template(template *corev1.PodTemplateSpec) jobctl.Template {
	return jobctl.Template{
		Metadata: jobctl.TemplateMetadata{Labels: template.Labels},
		Spec: jobctl.TemplateSpec{
			RestartPolicy:  jobctl.RestartPolicy(template.Spec.RestartPolicy),
			InitContainers: convert(template.Spec.InitContainers, readTemplateContainer),
			Containers:     convert(template.Spec.Containers, readTemplateContainer),
		},
	}
}

func readTemplateContainer(c *corev1.Container) jobctl.TemplateContainer {
	container := jobctl.TemplateContainer{Name: c.Name}
	if c.RestartPolicy != nil {
		container.RestartPolicy = jobctl.RestartPolicy(*c.RestartPolicy)
	}
	return container
}

func readFailureRule(in *batchv1.PodFailurePolicyRule) jobctl.FailureRule {
	rule := jobctl.FailureRule{Action: jobctl.FailureAction(in.Action)}
	if e := in.OnExitCodes; e != nil {
		rule.OnExitCodes = &jobctl.ExitCodes{ContainerName: e.ContainerName, Operator: jobctl.ExitCodeOperator(e.Operator), Values: e.Values}
	}
	rule.OnPodConditions = convert(in.OnPodConditions, func(c *batchv1.PodFailurePolicyOnPodConditionsPattern) jobctl.PodCondition {
		return jobctl.PodCondition{Type: jobctl.PodConditionType(c.Type), Status: jobctl.ConditionStatus(c.Status)}
	})
	return rule
}

func readSuccessRule(in *batchv1.SuccessPolicyRule) jobctl.SuccessRule {
	rule := jobctl.SuccessRule{SucceededCount: in.SucceededCount}
	if in.SucceededIndexes != nil {
		rule.SucceededIndexes = new(readIndexes(*in.SucceededIndexes))
	}
	return rule
}

func readRequirement(r *metav1.LabelSelectorRequirement) selector.Requirement {
	return selector.Requirement{Key: r.Key, Operator: selector.Operator(r.Operator), Values: r.Values}
}

// SetJobSpec puts a spec into a Job, and its extensions into the
// ExtensionsAnnotation. What the library does not know of the Job's Pod template
// stays, such as the image of each container that the spec names.
func SetJobSpec(object *batchv1.Job, spec jobctl.Spec) error {
	return writeJobSpec(&object.ObjectMeta, &object.Spec, &spec)
}

func writeJobSpec(meta *metav1.ObjectMeta, out *batchv1.JobSpec, shared *jobctl.Spec) error {
	in := shared.DeepCopy()
	*out = batchv1.JobSpec{
		Parallelism:             in.Parallelism,
		Completions:             in.Completions,
		CompletionMode:          (*batchv1.CompletionMode)(in.CompletionMode),
		ActiveDeadlineSeconds:   in.ActiveDeadlineSeconds,
		BackoffLimit:            in.BackoffLimit,
		BackoffLimitPerIndex:    in.BackoffLimitPerIndex,
		MaxFailedIndexes:        in.MaxFailedIndexes,
		PodReplacementPolicy:    (*batchv1.PodReplacementPolicy)(in.PodReplacementPolicy),
		Suspend:                 in.Suspend,
		TTLSecondsAfterFinished: in.TTLSecondsAfterFinished,
		ManualSelector:          in.ManualSelector,
		ManagedBy:               in.ManagedBy,
		Template:                out.Template,
		Scheduling:              out.Scheduling,
	}
	out.Template.Labels = in.Template.Metadata.Labels
	pod := &out.Template.Spec
	pod.RestartPolicy = corev1.RestartPolicy(in.Template.Spec.RestartPolicy)
	pod.InitContainers = writeContainers(in.Template.Spec.InitContainers, pod.InitContainers)
	pod.Containers = writeContainers(in.Template.Spec.Containers, pod.Containers)
	if p := in.PodFailurePolicy; p != nil {
		out.PodFailurePolicy = &batchv1.PodFailurePolicy{Rules: convert(p.Rules, writeFailureRule)}
	}
	if p := in.SuccessPolicy; p != nil {
		out.SuccessPolicy = &batchv1.SuccessPolicy{Rules: convert(p.Rules, writeSuccessRule)}
	}
	if s := in.Selector; s != nil {
		out.Selector = &metav1.LabelSelector{MatchLabels: s.MatchLabels, MatchExpressions: convert(s.MatchExpressions, writeRequirement)}
	}
	return setExtensions(meta, in.Extensions)
}

func writeContainers(named []jobctl.TemplateContainer, old []corev1.Container) []corev1.Container {
	return convert(named, func(in *jobctl.TemplateContainer) corev1.Container {
		container := corev1.Container{Name: in.Name}
		if i := slices.IndexFunc(old, func(c corev1.Container) bool { return c.Name == in.Name }); i >= 0 {
			container = old[i]
		}
		container.RestartPolicy = nil
		if in.RestartPolicy != "" {
			container.RestartPolicy = new(corev1.ContainerRestartPolicy(in.RestartPolicy))
		}
		return container
	})
}

func writeFailureRule(in *jobctl.FailureRule) batchv1.PodFailurePolicyRule {
	rule := batchv1.PodFailurePolicyRule{Action: batchv1.PodFailurePolicyAction(in.Action)}
	if e := in.OnExitCodes; e != nil {
		rule.OnExitCodes = &batchv1.PodFailurePolicyOnExitCodesRequirement{
			ContainerName: e.ContainerName, Operator: batchv1.PodFailurePolicyOnExitCodesOperator(e.Operator), Values: e.Values,
		}
	}
	rule.OnPodConditions = convert(in.OnPodConditions, func(c *jobctl.PodCondition) batchv1.PodFailurePolicyOnPodConditionsPattern {
		return batchv1.PodFailurePolicyOnPodConditionsPattern{Type: corev1.PodConditionType(c.Type), Status: corev1.ConditionStatus(c.Status)}
	})
	return rule
}

func writeSuccessRule(in *jobctl.SuccessRule) batchv1.SuccessPolicyRule {
	rule := batchv1.SuccessPolicyRule{SucceededCount: in.SucceededCount}
	if in.SucceededIndexes != nil {
		text, _ := in.SucceededIndexes.MarshalText() // as it was written; never fails
		rule.SucceededIndexes = new(string(text))
	}
	return rule
}

func writeRequirement(r *selector.Requirement) metav1.LabelSelectorRequirement {
	return metav1.LabelSelectorRequirement{Key: r.Key, Operator: metav1.LabelSelectorOperator(r.Operator), Values: r.Values}
}
