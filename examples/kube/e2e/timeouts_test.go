//go:build linux

package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/jobplan/jobplan/examples/kube/internal/cluster"
)

const onFailure = "backoffLimit: 1000, template: {spec: {restartPolicy: OnFailure}}"

// restarted returns the status of a Pod whose container has just been restarted.
func restarted(pod *corev1.Pod, restarts int32) corev1.PodStatus {
	status := cluster.Running(pod, restarts)
	status.ContainerStatuses[0].LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 1, StartedAt: metav1.Now(), FinishedAt: metav1.Now()}
	return status
}

func (s *scene) firstPod() corev1.Pod {
	s.t.Helper()
	eventually(s.t, "a Pod", func() bool { return len(s.listPods()) > 0 })
	return s.listPods()[0]
}

func TestTimeouts(t *testing.T) {
	p := setUp(t)
	p.run(t)
	p.play(t, map[string]func(*testing.T, *scene){
		"pending again after a reboot": func(t *testing.T, s *scene) {
			s.start(cluster.Pending, "", onFailure)
			pod := s.firstPod()
			status := restarted(&pod, 1)
			status.Phase, status.ContainerStatuses[0].State = corev1.PodPending, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "PodInitializing"}}
			s.setStatus(pod, status)
			time.Sleep(time.Second)
			s.extend(`{"pendingTimeoutSeconds": 1}`)
			time.Sleep(lingering)
			assert.Zero(t, s.job().Status.Failed)
		},
		"a node whose clock is behind": func(t *testing.T, s *scene) {
			s.start(cluster.Pending, `{"runTimeoutSeconds": 600}`, "")
			pod := s.firstPod()
			status, then := cluster.Running(&pod, 0), metav1.NewTime(time.Now().Add(-11*time.Minute))
			status.StartTime, status.ContainerStatuses[0].State.Running.StartedAt = &then, then
			s.setStatus(pod, status)
			time.Sleep(lingering)
			assert.Zero(t, s.job().Status.Failed)
		},
		"restarts neither count the image pull nor put the timeout off": func(t *testing.T, s *scene) {
			s.start(cluster.Pending, `{"runTimeoutSeconds": 4}`, onFailure)
			pod := s.firstPod()
			time.Sleep(4 * time.Second)
			start, restarts := time.Now(), int32(1)
			eventually(t, "the timeout", func() bool {
				restarts++
				require.NoError(t, client.IgnoreNotFound(s.trySetStatus(pod, restarted(&pod, restarts))))
				time.Sleep(300 * time.Millisecond)
				return s.job().Status.Failed > 0
			})
			assert.GreaterOrEqual(t, time.Since(start), 3*time.Second) // times are stored in whole seconds
			s.awaitEvent("SuccessfulDelete", "(RunTimeout)")
		},
		"terminating, with another's finalizer": func(t *testing.T, s *scene) {
			s.start(cluster.Stuck, `{"terminatingTimeoutSeconds": 2}`, "template: {metadata: {finalizers: [example.com/keep]}}")
			s.running(1)
			s.edit("spec: {activeDeadlineSeconds: 1}")
			assert.EqualValues(t, 1, s.awaitCondition("Failed").Status.Failed)
			s.awaitEvent("SuccessfulDelete", "(TerminatingTimeout)")
			assert.Equal(t, []string{"example.com/keep"}, s.listPods()[0].Finalizers)
		},
	})
}
