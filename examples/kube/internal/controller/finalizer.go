package controller

import (
	"context"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/jobplan/jobplan/examples/kube"
)

const controllerName = "controller"

var ownFinalizer = kube.FinalizerOf(controllerName)

// finalizerOn returns the finalizer that the controller may have put on a Pod, or "".
// In v0.1.0 it used the adapter's default, which other controllers have too. The Pods
// that the adapter has made since then are told apart by their generateName.
func finalizerOn(pod *corev1.Pod) string {
	switch {
	case slices.Contains(pod.Finalizers, ownFinalizer):
		return ownFinalizer
	case slices.Contains(pod.Finalizers, kube.Finalizer) && (pod.GenerateName == "" || ofAJob(pod)):
		return kube.Finalizer
	}
	return ""
}

func tracked(pod *corev1.Pod) bool { return finalizerOn(pod) != "" }

// sweep takes the finalizer off the Pods under a key that no Job will release.
// Such Pods are in the cache from its start, so it does not matter when their Job went.
func (r *reconciler) sweep(ctx context.Context, k key, object *batchv1.Job) error {
	pods := slices.DeleteFunc(r.pods.live(k), func(pod *corev1.Pod) bool {
		return !tracked(pod) || object != nil && willRelease(object, pod)
	})
	if len(pods) > 0 && k.Name != "" {
		// The cache of Jobs may be behind that of Pods, so ask about these Pods' owners.
		fresh, err := r.api.BatchV1().Jobs(k.Namespace).Get(ctx, k.Name, metav1.GetOptions{})
		switch {
		case err == nil:
			pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return willRelease(fresh, pod) })
		case !apierrors.IsNotFound(err):
			return fmt.Errorf("looking for the owner of Pods: %w", err)
		}
	}
	return r.releaseNow(ctx, pods)
}

// willRelease reports whether a Pod's finalizer is a Job's to take off. Other controllers
// adopt Pods too. Only one that is built on the adapter may know the default finalizer.
func willRelease(job *batchv1.Job, pod *corev1.Pod) bool {
	manager := job.Spec.ManagedBy
	builtIn := manager == nil || *manager == batchv1.JobControllerName
	return metav1.IsControlledBy(pod, job) && (ours(job) || !builtIn && finalizerOn(pod) == kube.Finalizer)
}
