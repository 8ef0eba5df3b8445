package controller

import (
	"errors"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"

	"github.com/jobplan/jobplan/examples/kube"
)

// Under a quota of one Pod, every step ends in an error.
func TestCountedPodsAreForgottenAlthoughCreationsFail(t *testing.T) {
	const steps = 50
	job := &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: "batch", Name: "work", UID: "uid"},
		Spec: batchv1.JobSpec{
			ManagedBy: new(kube.ManagedBy), Parallelism: new(int32(10)), Completions: new(int32(1000)),
			Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "work"}},
		},
	}
	job.Spec.Template.Labels, job.Spec.Template.Spec.RestartPolicy = job.Spec.Selector.MatchLabels, corev1.RestartPolicyNever
	api := fake.NewSimpleClientset(job)
	r := &reconciler{
		api: api, memories: map[key]*memory{}, events: new(record.FakeRecorder), trailer: new(trailer),
		pods:  podCache{cache.NewIndexer(cache.MetaNamespaceKeyFunc, podIndexes)},
		queue: workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[key]()),
	}
	defer r.queue.ShutDown()
	var running *corev1.Pod
	api.PrependReactor("create", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		if running != nil {
			return true, nil, apierrors.NewForbidden(corev1.Resource("pods"), "", errors.New("exceeded quota"))
		}
		running = action.(clienttesting.CreateAction).GetObject().(*corev1.Pod)
		return true, running, nil
	})

	k := keyOf(job.Namespace, job.Name)
	for i := range steps {
		require.ErrorContains(t, r.step(t.Context(), k, job), "exceeded quota")
		running.ResourceVersion, running.Finalizers, running.Status.Phase = strconv.Itoa(i+1), nil, corev1.PodSucceeded
		require.NoError(t, r.pods.Add(running))
		job, running = r.memories[k].latest, nil
	}
	assert.EqualValues(t, steps-1, job.Status.Succeeded)
	assert.Len(t, r.memories[k].known, 1)
}
