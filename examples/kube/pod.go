package kube

import (
	"maps"
	"reflect"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/jobplan/jobplan/jobctl"
)

// NewPod returns the Pod for one of a plan's creations. It is controlled by the
// Job, and has the Finalizer.
func NewPod(object *batchv1.Job, job jobctl.Job, creation jobctl.Creation) *corev1.Pod {
	pod := StampPod(&object.Spec.Template, job, creation)
	pod.Namespace = object.Namespace
	pod.OwnerReferences = []metav1.OwnerReference{OwnerReference(object)}
	return pod
}

// OwnerReference returns the reference that makes a Job the controller of a Pod.
func OwnerReference(object *batchv1.Job) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: "batch/v1", Kind: "Job", Name: object.Name, UID: object.UID, Controller: new(true), BlockOwnerDeletion: new(true)}
}

// StampPod is [NewPod] for a custom resource: it leaves the namespace and the
// owner to the caller.
func StampPod(template *corev1.PodTemplateSpec, job jobctl.Job, creation jobctl.Creation) *corev1.Pod {
	stamp := job.Stamp(creation)
	// A batch/v1 Job shares the template's map of labels, so its stamp has them all.
	if reflect.ValueOf(template.Labels).UnsafePointer() != reflect.ValueOf(job.Spec.Template.Metadata.Labels).UnsafePointer() {
		stamp.Labels = merged(template.Labels, stamp.Labels)
	}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Name: creation.Name,
		// Service meshes look for the owner only of a Pod that has this too.
		GenerateName: job.Name + "-",
		Labels:       stamp.Labels,
		Annotations:  merged(template.Annotations, stamp.Annotations),
		Finalizers:   slices.Clone(template.Finalizers),
	}}
	if released(&pod.ObjectMeta) {
		pod.Finalizers = append(pod.Finalizers, Finalizer)
	}
	template.Spec.DeepCopyInto(&pod.Spec)
	if stamp.Hostname != "" {
		pod.Spec.Hostname = stamp.Hostname
	}
	if index, ok := stamp.Env[jobctl.IndexEnv]; ok { // a stamp has no other variable
		variable := corev1.EnvVar{Name: jobctl.IndexEnv, Value: index}
		addEnv(pod.Spec.InitContainers, variable)
		addEnv(pod.Spec.Containers, variable)
	}
	return pod
}

func addEnv(containers []corev1.Container, variable corev1.EnvVar) {
	for i := range containers {
		c := &containers[i]
		if !slices.ContainsFunc(c.Env, func(v corev1.EnvVar) bool { return v.Name == variable.Name }) {
			c.Env = append(c.Env, variable)
		}
	}
}

// merged adds to over what only under has.
func merged(under, over map[string]string) map[string]string {
	if over == nil {
		return maps.Clone(under)
	}
	for key, value := range under {
		if _, ok := over[key]; !ok {
			over[key] = value
		}
	}
	return over
}
