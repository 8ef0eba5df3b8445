package conformance

import (
	"math"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

const (
	jobName = "work"
	jobUID  = "uid-of-work"
)

// Rules and fates draw on the same few values, so that they often meet.
var (
	exitCodes     = []int32{0, 1, 2, 42, 137}
	podConditions = []corev1.PodConditionType{corev1.DisruptionTarget, "example.com/Broken"}
)

func newJob(spec batchv1.JobSpec) *batchv1.Job {
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{
			Name: jobName, Namespace: namespace, UID: jobUID, CreationTimestamp: metav1.Unix(1, 0), Labels: map[string]string{"own": "label"},
		},
		Spec: spec,
	}
}

func plainTemplate() corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever,
		Containers:    []corev1.Container{{Name: "main", Image: "busybox"}},
	}}
}

// drawJobSpec returns a spec that an API server accepts.
func drawJobSpec(d dice) batchv1.JobSpec {
	spec := batchv1.JobSpec{
		Template:                drawTemplate(d),
		Parallelism:             maybe[int32](d, 90, 0, 1, 2, 2, 3, 3, 4, 5, 6, 9),
		Completions:             maybe[int32](d, 70, 0, 1, 2, 3, 3, 4, 5, 6, 8, 12),
		BackoffLimit:            maybe[int32](d, 70, 0, 1, 2, 3, 9, 20, 20),
		ActiveDeadlineSeconds:   maybe[int64](d, 25, 5, 10, 20, 30, 45, 60, 90, 200, 1000, pick[int64](d, 0, 0, 0, math.MaxInt64)),
		PodReplacementPolicy:    maybe(d, 50, batchv1.Failed, batchv1.TerminatingOrFailed),
		CompletionMode:          maybe(d, 20, batchv1.NonIndexedCompletion),
		TTLSecondsAfterFinished: maybe[int32](d, 15, 0, 3, 4, 60, 600),
		Suspend:                 maybe(d, 20, true, false),
		ManagedBy:               maybe(d, 5, batchv1.JobControllerName, batchv1.JobControllerName, "example.com/other"),
	}
	if d.IntN(1000) == 0 { // more than upstream deals with in one sync
		spec.Parallelism, spec.Completions = ptr.To[int32](520), ptr.To[int32](600)
	}
	if d.percent(10) {
		spec.ManualSelector, spec.Template.Labels = ptr.To(true), map[string]string{"app": "work", "tier": "batch"}
		spec.Selector = &metav1.LabelSelector{
			MatchLabels:      map[string]string{"app": "work"},
			MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "tier", Operator: metav1.LabelSelectorOpNotIn, Values: []string{"web"}}},
		}
	}
	if spec.Completions != nil && d.percent(65) {
		drawIndexed(d, &spec)
	}
	if d.percent(25) {
		spec.Template.Spec.RestartPolicy = corev1.RestartPolicyOnFailure
	} else if d.percent(45) {
		spec.PodReplacementPolicy = maybe(d, 50, batchv1.Failed)
		spec.PodFailurePolicy = &batchv1.PodFailurePolicy{
			Rules: some(d, 1, 4, func() batchv1.PodFailurePolicyRule { return drawFailureRule(d, &spec) }),
		}
	}
	return spec
}

func drawTemplate(d dice) corev1.PodTemplateSpec {
	template := plainTemplate()
	pod := &template.Spec
	if d.percent(30) {
		pod.Containers = append(pod.Containers, corev1.Container{
			Name: "second", Image: "busybox", Env: []corev1.EnvVar{{Name: pick(d, "MODE", "JOB_COMPLETION_INDEX"), Value: "own"}},
		})
	}
	if d.percent(25) {
		pod.InitContainers = append(pod.InitContainers, corev1.Container{Name: "init", Image: "busybox"})
	}
	if d.percent(25) {
		pod.InitContainers = append(pod.InitContainers, corev1.Container{
			Name: "sidecar", Image: "busybox", RestartPolicy: ptr.To(corev1.ContainerRestartPolicyAlways),
		})
	}
	if d.percent(30) {
		template.Labels, template.Annotations = map[string]string{"team": "a"}, map[string]string{"note": "b"}
	}
	return template
}

func drawIndexed(d dice, spec *batchv1.JobSpec) {
	completions := *spec.Completions
	spec.CompletionMode = ptr.To(batchv1.IndexedCompletion)
	if spec.BackoffLimitPerIndex = maybe[int32](d, 45, 0, 1, 1, 2, 3); spec.BackoffLimitPerIndex != nil {
		spec.MaxFailedIndexes = maybe(d, 40, 0, d.count(0, completions))
	}
	if completions == 0 || d.percent(70) {
		return
	}
	spec.SuccessPolicy = &batchv1.SuccessPolicy{Rules: some(d, 1, 3, func() (rule batchv1.SuccessPolicyRule) {
		most := completions
		if listed := drawIndexes(d, completions, 40); len(listed) > 0 && d.percent(65) {
			rule.SucceededIndexes, most = ptr.To(indexText(listed)), int32(len(listed))
		}
		if rule.SucceededIndexes == nil || d.percent(50) {
			rule.SucceededCount = ptr.To(d.count(0, most))
		}
		return rule
	})}
}

func drawFailureRule(d dice, spec *batchv1.JobSpec) batchv1.PodFailurePolicyRule {
	rule := batchv1.PodFailurePolicyRule{Action: pick(d,
		batchv1.PodFailurePolicyActionIgnore, batchv1.PodFailurePolicyActionCount, batchv1.PodFailurePolicyActionFailJob)}
	if spec.BackoffLimitPerIndex != nil && d.percent(35) {
		rule.Action = batchv1.PodFailurePolicyActionFailIndex
	}
	if d.percent(35) {
		rule.OnPodConditions = some(d, 1, 2, func() batchv1.PodFailurePolicyOnPodConditionsPattern {
			return batchv1.PodFailurePolicyOnPodConditionsPattern{
				Type: pick(d, podConditions...), Status: pick(d, "", corev1.ConditionTrue, corev1.ConditionFalse),
			}
		})
		return rule
	}
	containers := slices.Concat(spec.Template.Spec.InitContainers, spec.Template.Spec.Containers)
	values := some(d, 1, 3, func() int32 { return pick(d, exitCodes[1:]...) })
	slices.Sort(values)
	rule.OnExitCodes = &batchv1.PodFailurePolicyOnExitCodesRequirement{
		ContainerName: maybe(d, 35, pick(d, containers...).Name),
		Operator:      pick(d, batchv1.PodFailurePolicyOnExitCodesOpIn, batchv1.PodFailurePolicyOnExitCodesOpNotIn),
		Values:        slices.Compact(values),
	}
	return rule
}

// drawIndexes returns about that percentage of the indexes below n.
func drawIndexes(d dice, n int32, percent int) (indexes []int32) {
	for i := range n {
		if d.percent(percent) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// indexText lists indexes one by one, which leaves it to the controllers to join them into ranges.
func indexText(indexes []int32) string {
	var items []string
	for _, i := range indexes {
		items = append(items, strconv.Itoa(int(i)))
	}
	return strings.Join(items, ",")
}

func isIndexed(job *batchv1.Job) bool { return *job.Spec.CompletionMode == batchv1.IndexedCompletion }
