//go:build linux

package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/jobplan/jobplan/examples/kube/internal/cluster"
)

func TestJobFeatures(t *testing.T) {
	forJobs(t, func(t *testing.T, p *plane) {
		p.run(t)
		p.play(t, map[string]func(*testing.T, *scene){
			"no completions, suspended": func(_ *testing.T, s *scene) {
				s.start(succeed, "", "completions: 0, suspend: true")
				s.ends(completes(0, 0, 0))
			},
			"work queue": func(_ *testing.T, s *scene) {
				s.start(cluster.Run, "", "parallelism: 3")
				pods := s.running(3)
				s.exit(0, pods[0])
				s.running(2)
				s.exit(1, pods[1])
				s.exit(0, pods[2])
				s.ends(completes(2, 1, 3))
			},
			"work queue that is suspended after a success": func(_ *testing.T, s *scene) {
				s.start(cluster.Run, "", "parallelism: 2")
				s.exit(0, s.running(2)[0])
				s.running(1)
				s.edit("spec: {suspend: true}")
				s.ends(completes(1, 0, 2))
			},
			"backoffLimit": func(_ *testing.T, s *scene) {
				s.start(cluster.Fail, noDelay, "backoffLimit: 2")
				s.ends(outcome{"Failed", "BackoffLimitExceeded", 0, 3, 3})
				s.awaitEvent("BackoffLimitExceeded", "")
			},
			"restarts in place": func(_ *testing.T, s *scene) {
				s.start(cluster.Run, "", "backoffLimit: 2, template: {spec: {restartPolicy: OnFailure}}")
				pod := s.running(1)[0]
				s.setStatus(pod, cluster.Running(&pod, 2))
				s.ends(outcome{"Failed", "BackoffLimitExceeded", 0, 1, 1})
			},
			"deadline": func(_ *testing.T, s *scene) {
				s.start(cluster.Run, "", "parallelism: 2, completions: 2")
				s.running(2)
				s.edit("spec: {activeDeadlineSeconds: 4}")
				s.ends(outcome{"Failed", "DeadlineExceeded", 0, 2, 2})
				s.awaitEvent("SuccessfulDelete", "(DeadlineExceeded)")
			},
			"suspend and resume": func(t *testing.T, s *scene) {
				s.start(cluster.Run, "", "parallelism: 2, completions: 2, suspend: true")
				s.awaitCondition(batchv1.JobSuspended)
				s.edit("spec: {suspend: false}")
				s.running(2)
				s.edit("spec: {suspend: true}")
				assert.Nil(t, s.awaitCondition(batchv1.JobSuspended).Status.StartTime)
				s.running(0)
				s.edit("spec: {suspend: false}")
				s.exit(0, s.running(2)...)
				s.ends(completes(2, 0, 4))
				s.awaitEvent("Suspended", "")
				s.awaitEvent("Resumed", "")
			},
			"scaling": func(_ *testing.T, s *scene) {
				s.start(cluster.Run, "", "parallelism: 4, completions: 4")
				s.running(4)
				s.edit("spec: {parallelism: 1}")
				s.running(1)
				s.edit("spec: {parallelism: 4}")
				s.exit(0, s.running(4)...)
				s.ends(completes(4, 0, 7))
			},
			"an Indexed Job shrinks and grows": func(t *testing.T, s *scene) {
				s.start(cluster.Run, "", "parallelism: 4, completions: 4, completionMode: Indexed")
				s.exit(0, s.running(4)[3])
				s.running(3)
				s.edit("spec: {parallelism: 2, completions: 2}")
				s.running(2)
				assert.Zero(t, s.job().Status.Succeeded)
				s.edit("spec: {parallelism: 4, completions: 4}")
				s.exit(0, s.running(4)...)
				assert.Equal(t, "0-3", s.ends(completes(4, 0, 6)).CompletedIndexes)
			},
			"backoffLimitPerIndex": func(t *testing.T, s *scene) {
				s.start(cluster.Run, noDelay, "parallelism: 2, completions: 2, completionMode: Indexed, backoffLimitPerIndex: 1")
				pods := s.running(2)
				s.exit(0, pods[0])
				s.exit(1, pods[1])
				retry := s.running(1)[0]
				assert.Equal(t, "1", retry.Annotations[batchv1.JobIndexFailureCountAnnotation])
				s.exit(1, retry)
				assert.Equal(t, new("1"), s.ends(outcome{"Failed", "FailedIndexes", 1, 2, 3}).FailedIndexes)
			},
			"FailIndex and maxFailedIndexes": func(_ *testing.T, s *scene) {
				s.start(cluster.Run, "", `parallelism: 2, completions: 5, completionMode: Indexed, backoffLimitPerIndex: 3, maxFailedIndexes: 0,
				podFailurePolicy: {rules: [{action: FailIndex, onExitCodes: {operator: In, values: [9]}}]}`)
				s.exit(9, s.running(2)[1])
				s.ends(outcome{"Failed", "MaxFailedIndexesExceeded", 0, 2, 2})
			},
			"Ignore and FailJob": func(_ *testing.T, s *scene) {
				s.start(cluster.Run, noDelay, `podFailurePolicy: {rules: [
				{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}, {action: FailJob, onExitCodes: {operator: NotIn, values: [1]}}]}`)
				pod := s.running(1)[0]
				s.editPod(pod.Name, `status: {phase: Failed, conditions: [{type: DisruptionTarget, status: "True"}]}`, "status")
				s.exit(2, s.running(1)...)
				s.ends(outcome{"Failed", "PodFailurePolicy", 0, 1, 2})
			},
			"successPolicy": func(_ *testing.T, s *scene) {
				s.start(cluster.Run, "", `parallelism: 3, completions: 3, completionMode: Indexed, successPolicy: {rules: [{succeededIndexes: "0"}]}`)
				s.exit(0, s.running(3)[0])
				s.ends(outcome{"Complete", "SuccessPolicy", 1, 0, 3})
			},
			"a terminating Pod is replaced at once": func(t *testing.T, s *scene) {
				s.start(cluster.Stuck, noDelay, "")
				old := s.running(1)[0]
				s.deletePod(old, metav1.DeleteOptions{})
				s.exit(0, s.running(1)...)
				assert.Equal(t, new(int32(1)), s.awaitCondition(batchv1.JobSuccessCriteriaMet).Status.Terminating)
				s.exit(0, old)
				s.ends(completes(1, 1, 2))
			},
			"podReplacementPolicy Failed": func(t *testing.T, s *scene) {
				s.start(cluster.Stuck, noDelay, "podReplacementPolicy: Failed")
				old := s.running(1)[0]
				s.deletePod(old, metav1.DeleteOptions{})
				s.running(0)
				assert.Len(t, s.listPods(), 1)
				s.exit(0, old)
				s.ends(completes(1, 0, 1))
			},
			"time to live": func(t *testing.T, s *scene) {
				s.start(succeed, "", "completions: 3, ttlSecondsAfterFinished: 0")
				eventually(t, "the Job and its Pods to go", func() bool {
					err := s.typed.Get(t.Context(), client.ObjectKeyFromObject(s.owner()), s.owner())
					return apierrors.IsNotFound(err) && len(s.listPods()) == 0
				})
			},
			"a Job of the built-in controller is left to it": func(t *testing.T, s *scene) {
				s.onlyBatch()
				job := s.newJob(cluster.Run, "", "")
				job.Spec.ManagedBy = nil
				s.create(job)
				pod := s.running(1)[0]
				assert.Equal(t, []string{batchv1.JobTrackingFinalizer}, pod.Finalizers)
				s.exit(0, pod)
				s.ends(completes(1, 0, 1))
			},
		})
	})
}

func TestExtensions(t *testing.T) {
	forJobs(t, func(t *testing.T, p *plane) {
		p.run(t)
		p.play(t, map[string]func(*testing.T, *scene){
			"backoff": func(t *testing.T, s *scene) {
				// The delay is beyond the test's patience until it is edited.
				s.start(cluster.Fail, `{"backoff": {"baseSeconds": 3600}}`, "backoffLimit: 2")
				s.awaitStatus("a failure", func(status batchv1.JobStatus) bool { return status.Failed == 1 })
				s.extend(`{"backoff": {"baseSeconds": 1, "factorPercent": 400}}`)
				s.ends(outcome{"Failed", "BackoffLimitExceeded", 0, 3, 3})
				pods := s.listPods()
				assert.GreaterOrEqual(t, pods[2].CreationTimestamp.Sub(pods[1].CreationTimestamp.Time), 4*time.Second)
			},
			"pendingTimeoutSeconds": func(_ *testing.T, s *scene) {
				s.start(cluster.Pending, `{"pendingTimeoutSeconds": 2}`, "podFailurePolicy: {rules: [{action: FailJob, onPodConditions: [{type: PendingTimeout}]}]}")
				s.ends(outcome{"Failed", "PodFailurePolicy", 0, 1, 1})
				s.awaitEvent("SuccessfulDelete", "(PendingTimeout)")
			},
			"runTimeoutSeconds": func(_ *testing.T, s *scene) {
				s.start(cluster.Run, `{"runTimeoutSeconds": 2, "backoff": {"baseSeconds": 0}}`, "backoffLimit: 1")
				s.ends(outcome{"Failed", "BackoffLimitExceeded", 0, 2, 2})
				s.awaitEvent("SuccessfulDelete", "(RunTimeout)")
			},
			"terminatingTimeoutSeconds": func(t *testing.T, s *scene) {
				s.start(cluster.Stuck, `{"terminatingTimeoutSeconds": 2}`, "")
				s.running(1)
				s.edit("spec: {activeDeadlineSeconds: 1}")
				s.ends(outcome{"Failed", "DeadlineExceeded", 0, 1, 1})
				s.awaitEvent("SuccessfulDelete", "(TerminatingTimeout)")
				assert.Empty(t, s.listPods())
			},
			"noDelayAfterIgnored": func(_ *testing.T, s *scene) {
				s.start(cluster.Run, `{"noDelayAfterIgnored": true, "backoff": {"baseSeconds": 3600}}`,
					"podFailurePolicy: {rules: [{action: Ignore, onExitCodes: {operator: In, values: [75]}}]}")
				s.exit(75, s.running(1)...)
				s.exit(0, s.running(1)...)
				s.ends(completes(1, 0, 2))
			},
			"indexes": func(t *testing.T, s *scene) {
				s.start(succeed, `{"indexes": "1,4-6"}`, "parallelism: 2, completions: 10, completionMode: Indexed")
				assert.Equal(t, "1,4-6", s.ends(completes(4, 0, 4)).CompletedIndexes)
				assert.Contains(t, s.listPods()[0].Spec.Containers[0].Env, corev1.EnvVar{Name: "JOB_COMPLETION_INDEX", Value: "1"})
			},
			"stop": func(t *testing.T, s *scene) {
				s.start(cluster.Run, "", "parallelism: 2, completions: 5")
				s.running(2)
				s.extend(`{"stop": {"reason": "Cancelled", "message": "no longer needed"}}`)
				assert.Equal(t, "no longer needed", s.awaitCondition(batchv1.JobFailed).Status.Conditions[1].Message)
				s.ends(outcome{"Failed", "Cancelled", 0, 2, 2})
			},
			"stop as Complete": func(_ *testing.T, s *scene) {
				s.start(cluster.Run, "", "parallelism: 2, completions: 5, completionMode: Indexed")
				s.running(2)
				s.extend(`{"stop": {"outcome": "Complete"}}`)
				s.ends(outcome{"Complete", "Stopped", 0, 0, 2})
			},
			"stop before the start": func(_ *testing.T, s *scene) {
				s.start(succeed, `{"stop": {"outcome": "Complete"}}`, "suspend: true")
				s.ends(outcome{"Complete", "Stopped", 0, 0, 0})
			},
			"a gang that is not ready in time": func(t *testing.T, s *scene) {
				s.start(cluster.Pending, `{"minParallelism": 2, "readyTimeoutSeconds": 1, "backoff": {"baseMilliseconds": 100}}`, "parallelism: 2, completions: 2")
				s.awaitEvent("SuccessfulDelete", "(ReadyTimeout)")
				eventually(t, "another try", func() bool { return s.kubelet.Created(s.namespace) >= 4 })
				assert.Zero(t, s.job().Status.Failed)
				s.deleteJob(metav1.DeletePropagationBackground)
			},
			"totalRunSeconds": func(_ *testing.T, s *scene) {
				s.start(cluster.Run, "", "")
				s.running(1)
				s.edit("spec: {suspend: true}")
				s.awaitCondition(batchv1.JobSuspended)
				s.edit("spec: {suspend: false}")
				s.running(1)
				s.extend(`{"totalRunSeconds": 2}`)
				s.ends(outcome{"Failed", "DeadlineExceeded", 0, 1, 2})
			},
			"skipWaitingIndexes": func(t *testing.T, s *scene) {
				s.start(cluster.Run, `{"skipWaitingIndexes": true, "backoff": {"baseSeconds": 3600}}`, "parallelism: 1, completions: 2, completionMode: Indexed, backoffLimitPerIndex: 1")
				s.exit(1, s.running(1)...)
				assert.Equal(t, "1", s.running(1)[0].Annotations[batchv1.JobCompletionIndexAnnotation])
			},
			"bad ones hold the Job until they are mended": func(t *testing.T, s *scene) {
				s.onlyBatch()
				s.start(succeed, `{"runTimeout": 5}`, "")
				s.awaitEvent("InvalidExtensions", `unknown field "runTimeout"`)
				assert.Empty(t, s.listPods())
				s.extend(`{"runTimeoutSeconds": 500}`)
				s.ends(completes(1, 0, 1))
			},
		})
	})
}
