package kube_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/jobctl"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func at(seconds int) metav1.Time {
	return metav1.NewTime(noon.Add(time.Duration(seconds) * time.Second))
}

func newJob(parallelism, completions int32) *batchv1.Job {
	labels := map[string]string{batchv1.ControllerUidLabel: "uid-1"}
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: "batch", Name: "render", UID: "uid-1"},
		Spec: batchv1.JobSpec{
			Parallelism: &parallelism,
			Completions: &completions,
			Selector:    &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec: corev1.PodSpec{
					RestartPolicy: corev1.RestartPolicyNever,
					Containers:    []corev1.Container{{Name: "main", Image: "renderer"}},
				},
			},
		},
	}
}

// step reconciles a Job, and puts the status into it.
func step(t testing.TB, object *batchv1.Job, pods []*corev1.Pod) (jobctl.Job, jobctl.Plan) {
	t.Helper()
	job, err := kube.Job(object)
	require.NoError(t, err)
	plan, err := kube.Reconcile(job, pods, noon, 0)
	require.NoError(t, err)
	kube.SetJobStatus(object, plan.Status)
	job.Status = plan.Status
	return job, plan
}

// runningJob returns a Job with n Pods, as a kubelet reports ready ones.
func runningJob(t testing.TB, n int32) (*batchv1.Job, jobctl.Job, []*corev1.Pod) {
	t.Helper()
	object := newJob(n, 2*n)
	job, plan := step(t, object, nil)
	var pods []*corev1.Pod
	for _, creation := range plan.Create {
		pod := kube.NewPod(object, job, creation)
		pod.CreationTimestamp, pod.Spec.NodeName, pod.Status.Phase = at(0), "node", corev1.PodRunning
		for _, kind := range []corev1.PodConditionType{
			corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled,
		} {
			pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: at(0)})
		}
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", State: runningSince(0)}}
		pods = append(pods, pod)
	}
	job, _ = step(t, object, pods)
	return object, job, pods
}

func runningSince(seconds int) corev1.ContainerState {
	return corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: at(seconds)}}
}

func exited(code int32, from, to int) corev1.ContainerState {
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, StartedAt: at(from), FinishedAt: at(to)}}
}
