package kube_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/jobctl"
)

func TestSnapshotReadsAllThatDecisionsNeed(t *testing.T) {
	_, job, pods := runningJob(t, 3)
	job.Spec.PodFailurePolicy = &jobctl.PodFailurePolicy{}
	job.Spec.Extensions.RunTimeoutSeconds = new(int64(60))
	pod := pods[2]
	pod.Finalizers = []string{"other/finalizer"}
	pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = new(at(50)), new(int64(30))
	pod.Spec.InitContainers = []corev1.Container{{Name: "fetch"}, {Name: "proxy", RestartPolicy: new(corev1.ContainerRestartPolicyAlways)}}
	pod.Status = corev1.PodStatus{
		Phase: corev1.PodFailed,
		Conditions: []corev1.PodCondition{
			{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue},
			{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: at(22)},
		},
		InitContainerStatuses: []corev1.ContainerStatus{{Name: "fetch", State: exited(0, 1, 2)}, {Name: "proxy", RestartCount: 2, State: runningSince(3)}},
		ContainerStatuses:     []corev1.ContainerStatus{{Name: "main", State: exited(143, 4, 21)}},
	}
	pods[1].Status.Phase = corev1.PodSucceeded

	snapshot := kube.Snapshot(job, pods, noon, time.Second)
	assert.Equal(t, time.Second, snapshot.Lag)
	require.Len(t, snapshot.Running, 1)
	assert.True(t, snapshot.Running[0].Ready)
	assert.False(t, snapshot.Running[0].Released)
	require.Len(t, snapshot.Succeeded, 1)
	assert.EqualValues(t, 1, snapshot.Succeeded[0].Slot)
	require.Len(t, snapshot.Failed, 1)
	snapshot.Failed[0].Deleted = snapshot.Failed[0].Deleted.UTC()
	assert.Equal(t, jobctl.Pod{
		Name: pod.Name, Slot: 2, Attempt: 1, Released: true,
		Created: noon, Started: at(4).Time, Deleted: at(20).Time, ReadyChanged: at(22).Time,
		Containers: []jobctl.Container{
			{Name: "main", ExitCode: 143, Finished: at(21).Time},
			{Name: "fetch", Kind: jobctl.InitContainer, Finished: at(2).Time},
			{Name: "proxy", Kind: jobctl.SidecarContainer, Restarts: 2},
		},
		Conditions: []jobctl.PodCondition{{Type: jobctl.PodDisrupted, Status: jobctl.True}, {Type: "Ready", Status: jobctl.False}},
	}, snapshot.Failed[0])
}

func TestPhases(t *testing.T) {
	for _, c := range []struct {
		node  string
		phase corev1.PodPhase
		want  jobctl.Phase
	}{
		{"", "", jobctl.PhaseUnscheduled},
		{"", corev1.PodPending, jobctl.PhaseUnscheduled},
		{"node", corev1.PodPending, jobctl.PhasePending},
		{"node", corev1.PodUnknown, jobctl.PhaseUnknown},
		{"node", corev1.PodRunning, jobctl.PhaseRunning},
	} {
		_, job, pods := runningJob(t, 1)
		pods[0].Spec.NodeName, pods[0].Status.Phase = c.node, c.phase
		assert.Equal(t, c.want, kube.Snapshot(job, pods, noon, 0).Running[0].Phase, c)
	}
}

func TestAnAdoptedPodHasTheIndexOfItsAnnotation(t *testing.T) {
	_, job, pods := runningJob(t, 1)
	job.Spec.CompletionMode = new(jobctl.Indexed)
	for text, want := range map[string]int32{"0": 0, "7": 7, "": -1, "x": -1, "-3": -1, "4294967297": -1} {
		stray := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "by-hand", Annotations: map[string]string{jobctl.IndexKey: text}}}
		running := kube.Snapshot(job, append(pods[:1:1], stray), noon, 0).Running
		assert.Equal(t, [...]int32{0, 1, want, 0}, [...]int32{running[0].Slot, running[0].Attempt, running[1].Slot, running[1].Attempt}, text)
		assert.Equal(t, want >= 0, running[1].HasIndex, text)
	}
}

func TestReconcileKeepsNothingOfAnEarlierCall(t *testing.T) {
	_, job, pods := runningJob(t, 4)
	pods[0].Status.Phase, pods[1].DeletionTimestamp = corev1.PodFailed, new(at(0))
	for _, seen := range [][]*corev1.Pod{pods, pods[2:], nil, pods[:1]} {
		want, err := jobctl.Reconcile(job, kube.Snapshot(job, seen, noon, 0))
		require.NoError(t, err)
		got, err := kube.Reconcile(job, seen, noon, 0)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestOnlyAMonotonicCallerSkipsTheLagForAPodThatHasGone(t *testing.T) {
	for _, options := range [][]func(*jobctl.Snapshot){{kube.Monotonic}, nil} {
		_, job, pods := runningJob(t, 1)
		job.Spec.ActiveDeadlineSeconds = new(int64(0))
		for _, seen := range [][]*corev1.Pod{pods, nil} {
			plan, err := kube.Reconcile(job, seen, noon, time.Minute, options...)
			require.NoError(t, err)
			job.Status = plan.Status
		}
		assert.Equal(t, options != nil, job.Status.Finished())
	}
}

func TestOnlyATerminatingTimeoutGivesUpOnAPodThatAnotherFinalizerKeeps(t *testing.T) {
	_, job, pods := runningJob(t, 3)
	for i, grace := range []int64{0, 0, 30} {
		pods[i].DeletionTimestamp, pods[i].DeletionGracePeriodSeconds = new(at(0)), &grace
	}
	pods[0].Finalizers, pods[2].Finalizers = []string{"other/finalizer"}, []string{"other/finalizer"}
	assert.Empty(t, kube.Snapshot(job, pods, noon, 0).Failed)
	job.Spec.Extensions.TerminatingTimeoutSeconds = new(int64(60))
	failed := kube.Snapshot(job, pods, noon, 0).Failed
	require.Len(t, failed, 1)
	assert.Equal(t, pods[0].Name, failed[0].Name)
}

func TestNewPod(t *testing.T) {
	object := newJob(2, 2)
	object.Spec.CompletionMode = new(batchv1.IndexedCompletion)
	template := &object.Spec.Template
	template.Annotations, template.Finalizers = map[string]string{"team": "video"}, []string{"other/finalizer"}
	own := []corev1.EnvVar{{Name: jobctl.IndexEnv, Value: "mine"}}
	template.Spec.InitContainers = []corev1.Container{{Name: "fetch", Env: own}}
	before := template.DeepCopy()
	job, plan := step(t, object, nil)

	pod := kube.NewPod(object, job, plan.Create[1])
	assert.Equal(t, before, template)
	assert.Equal(t, "batch/"+plan.Create[1].Name, pod.Namespace+"/"+pod.Name)
	assert.Equal(t, "render-", pod.GenerateName)
	assert.Equal(t, map[string]string{batchv1.ControllerUidLabel: "uid-1", jobctl.IndexKey: "1"}, pod.Labels)
	assert.Equal(t, map[string]string{"team": "video", jobctl.IndexKey: "1"}, pod.Annotations)
	assert.Equal(t, []string{"other/finalizer", kube.Finalizer}, pod.Finalizers)
	assert.Equal(t, "render-1", pod.Spec.Hostname)
	assert.Equal(t, own, pod.Spec.InitContainers[0].Env)
	assert.Equal(t, []corev1.EnvVar{{Name: jobctl.IndexEnv, Value: "1"}}, pod.Spec.Containers[0].Env)
	assert.Equal(t, []*corev1.Pod{pod}, kube.Controlled(object, []corev1.Pod{{}, *pod}))

	kube.SetFinalizer(pod, "mine")
	assert.Equal(t, []string{"other/finalizer", "jobplan/tracking-mine"}, pod.Finalizers)
	assert.False(t, kube.Snapshot(job, []*corev1.Pod{pod}, noon, 0).Running[0].Released)
}
