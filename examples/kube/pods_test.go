package kube_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/jobctl"
)

func TestKeptPodsGiveThePlanOfAFreshSnapshot(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		_, job, all := runningJob(t, 8)
		if seed%2 == 1 {
			job.Spec.CompletionMode = new(jobctl.Indexed)
		}
		var kept kube.Pods
		current := map[string]*corev1.Pod{}
		for range 60 {
			pod := all[random.IntN(len(all))].DeepCopy()
			pod.Status.Phase = []corev1.PodPhase{corev1.PodRunning, corev1.PodRunning, corev1.PodSucceeded, corev1.PodFailed}[random.IntN(4)]
			switch random.IntN(8) {
			case 0:
				pod.Finalizers, pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = nil, new(at(-100)), new(int64(0))
			case 1:
				pod.Name, pod.Annotations = "adopted", map[string]string{jobctl.IndexKey: "9"}
			}
			current[pod.Name] = pod
			kept.Put(&job, kube.ReadPod(pod, noon))
			if name := all[random.IntN(len(all))].Name; random.IntN(4) == 0 {
				delete(current, name)
				kept.Remove(name)
			}
			job.Spec.Extensions.TerminatingTimeoutSeconds = []*int64{nil, new(int64(5))}[random.IntN(2)]

			want, err := kube.Reconcile(job, slices.Collect(maps.Values(current)), noon, 0, kube.Monotonic)
			require.NoError(t, err)
			got, err := jobctl.Reconcile(job, kept.Snapshot(&job, noon, 0))
			require.NoError(t, err)
			require.Equal(t, want.String(), got.String())
			require.True(t, want.Status.Equal(got.Status))
		}
	}
}

func TestAPodThatHasGoneIsLostUnlessItHadEnded(t *testing.T) {
	_, job, pods := runningJob(t, 2)
	pods[1].Status.Phase = corev1.PodSucceeded
	var kept kube.Pods
	for _, pod := range pods {
		kept.Put(&job, kube.ReadPod(pod, noon).Gone(noon))
	}
	snapshot := kept.Snapshot(&job, noon, 0)
	assert.Equal(t, pods[1].Name, snapshot.Succeeded[0].Name)
	assert.Equal(t, []jobctl.PodCondition{{Type: jobctl.PodLost}}, snapshot.Failed[0].Conditions)
}
