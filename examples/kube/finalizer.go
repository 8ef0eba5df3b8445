package kube

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Finalizer keeps a Pod, or a CronJob's Job, until a plan releases it. So does any
// finalizer that [FinalizerOf] returns.
const Finalizer = "jobplan/tracking"

// FinalizerOf returns a controller's own finalizer, by which it knows its Pods even
// when they have lost their owner. The name is a DNS label of at most 54 characters.
func FinalizerOf(controller string) string { return Finalizer + "-" + controller }

// SetFinalizer gives a new Pod or Job a controller's own finalizer in place of the Finalizer.
func SetFinalizer(object metav1.Object, controller string) {
	object.SetFinalizers(append(slices.DeleteFunc(object.GetFinalizers(), tracks), FinalizerOf(controller)))
}

func tracks(finalizer string) bool { return strings.HasPrefix(finalizer, Finalizer) }

func released(meta *metav1.ObjectMeta) bool { return !slices.ContainsFunc(meta.Finalizers, tracks) }
