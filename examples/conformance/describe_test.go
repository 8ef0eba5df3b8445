package conformance

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// describePod returns what a controller has put into a Pod that it creates.
func describePod(pod *corev1.Pod) string {
	text := fmt.Sprint(pod.Labels, pod.Annotations, describeOwner(pod), " host=", pod.Spec.Hostname)
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		text += " " + c.Name
		for _, env := range c.Env {
			// Upstream refers to the index's label. A value that is spelt out is as good.
			if from := env.ValueFrom; from != nil {
				_, key, _ := strings.Cut(strings.TrimSuffix(from.FieldRef.FieldPath, "']"), "['")
				env.Value = pod.Labels[key]
			}
			text += "," + env.Name + "=" + env.Value
		}
	}
	return text
}

// describeJob returns what a controller has put into a Job that it creates.
func describeJob(job *batchv1.Job) string {
	return fmt.Sprint(job.Labels, job.Annotations, describeOwner(job), asJSON(job.Spec))
}

func describeOwner(obj metav1.Object) string {
	owner := metav1.GetControllerOfNoCopy(obj)
	if owner == nil {
		return " no owner"
	}
	return fmt.Sprint(" ", owner.APIVersion, "/", owner.Kind, "/", owner.Name, "/", owner.UID)
}

// describe returns the state of each object, for the report of a mismatch.
func (f *frame) describe() map[string]string {
	texts := map[string]string{"controller": "up since " + clock(f.since)}
	if f.since.IsZero() {
		texts["controller"] = "down"
	}
	for _, c := range f.cronJobs {
		spec := c.Spec
		spec.JobTemplate = batchv1.JobTemplateSpec{}
		texts["spec"] = fmt.Sprint(brief(spec), " created ", stamp(&c.CreationTimestamp), " deleted ", stamp(c.DeletionTimestamp))
		texts["status"] = cronJobView(f).String()
	}
	for _, job := range f.jobs {
		if len(f.cronJobs) > 0 {
			texts["job "+job.Name] = fmt.Sprint("started ", stamp(job.Status.StartTime), " finished ", isFinished(job), " succeeded ", stamp(job.Status.CompletionTime), " owners ", len(job.OwnerReferences))
			continue
		}
		spec := job.Spec
		spec.Template, spec.Selector = corev1.PodTemplateSpec{}, nil
		texts["spec"] = fmt.Sprint(brief(spec), " ", job.Spec.Template.Spec.RestartPolicy, " deleted ", stamp(job.DeletionTimestamp))
		texts["status"] = jobView(f).String()
	}
	for _, pod := range f.pods {
		texts["pod "+string(pod.UID)] = describePodState(pod)
	}
	return texts
}

func describePodState(pod *corev1.Pod) string {
	words := []string{string(pod.Status.Phase)}
	add := func(when bool, word ...any) {
		if when {
			words = append(words, fmt.Sprint(word...))
		}
	}
	add(pod.Spec.NodeName == "", "unscheduled")
	add(pod.DeletionTimestamp != nil, "deleted")
	add(len(pod.Finalizers) == 0, "untracked")
	add(len(pod.OwnerReferences) == 0, "ownerless")
	add(len(pod.Labels) == 0, "unlabelled")
	for _, c := range pod.Status.Conditions {
		add(true, c.Type, "=", c.Status, "@", stamp(&c.LastTransitionTime))
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		add(c.RestartCount > 0, c.Name, ":restarts=", c.RestartCount)
		if exit := c.State.Terminated; exit != nil {
			add(true, c.Name, ":exit=", exit.ExitCode, "@", stamp(&exit.FinishedAt))
		}
	}
	return strings.Join(words, " ")
}

// stamp returns a time as text, which is empty if there is none.
func stamp(t *metav1.Time) string {
	if t.IsZero() {
		return ""
	}
	return clock(t.Time)
}

func brief(v any) string {
	return strings.NewReplacer(`"template":{"metadata":{},"spec":{"containers":null}}`, "", `"`, "").Replace(asJSON(v))
}

func asJSON(v any) string { return string(must(json.Marshal(v))) }
