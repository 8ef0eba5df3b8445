//go:build linux

package e2e

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/examples/kube/internal/cluster"
)

const manualSelector = "manualSelector: true, selector: {matchLabels: {app: mine}}, template: {metadata: {labels: {app: mine}}}"

// barePod makes a Pod that has no owner.
func (s *scene) barePod(name, fate string, labels map[string]string) {
	s.t.Helper()
	template := s.newJob(fate, "", "").Spec.Template
	template.Name, template.Labels = name, labels
	_, err := s.pods.Create(s.t.Context(), &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}, metav1.CreateOptions{})
	require.NoError(s.t, err)
}

// takeFirstName starts a Job of one Pod, whose name a bare Pod already has.
func (s *scene) takeFirstName() {
	s.t.Helper()
	object := s.start(succeed, "", "suspend: true, backoffLimit: 0")
	object.Spec.Suspend = nil
	job, err := kube.Job(object)
	require.NoError(s.t, err)
	plan, err := kube.Reconcile(job, nil, object.CreationTimestamp.Time, 0)
	require.NoError(s.t, err)
	s.barePod(plan.Create[0].Name, cluster.Run, nil)
	s.edit("spec: {suspend: false}")
}

func (s *scene) handOver(pod corev1.Pod, owner metav1.OwnerReference) {
	s.t.Helper()
	text, err := json.Marshal(owner)
	require.NoError(s.t, err)
	s.editPod(pod.Name, "metadata: {ownerReferences: ["+string(text)+"]}")
}

func (s *scene) awaitNoPods() {
	s.t.Helper()
	eventually(s.t, "the Pods to go", func() bool { return len(s.listPods()) == 0 })
}

func TestPodsThatOthersTouch(t *testing.T) {
	forJobs(t, func(t *testing.T, p *plane) {
		p.run(t)
		p.play(t, map[string]func(*testing.T, *scene){
			"adopted, before and after the Job is made": func(t *testing.T, s *scene) {
				s.barePod("early", succeed, map[string]string{"app": "mine"})
				s.barePod("other", succeed, map[string]string{"app": "yours"})
				job := s.start(cluster.Run, "", "parallelism: 0, completions: 2, "+manualSelector)
				s.awaitStatus("a success", func(status batchv1.JobStatus) bool { return status.Succeeded == 1 })
				s.edit("spec: {parallelism: 1}")
				s.running(1)
				s.editPod("other", "metadata: {labels: {app: mine}}")
				s.ends(completes(2, 0, 3))
				assert.Len(t, kube.Controlled(job, s.listPods()[:2]), 2)
			},
			"adopted with index 0, or with none": func(t *testing.T, s *scene) {
				mine := map[string]string{"app": "mine"}
				s.barePod("debug-shell", succeed, mine)
				eventually(t, "its success", func() bool { return s.firstPod().Status.Phase == corev1.PodSucceeded })
				s.start(cluster.Run, "", "completions: 1, completionMode: Indexed, "+manualSelector)
				s.running(1)
				assert.Empty(t, s.job().Status.CompletedIndexes)
				s.barePod("first", succeed, nil)
				eventually(t, "its success", func() bool { return s.listPods()[1].Status.Phase == corev1.PodSucceeded })
				s.editPod("first", `metadata: {labels: {app: mine}, annotations: {batch.kubernetes.io/job-completion-index: "0"}}`)
				assert.Equal(t, "0", s.ends(completes(1, 0, 3)).CompletedIndexes)
			},
			"relabelled": func(t *testing.T, s *scene) {
				s.start(cluster.Run, "", "backoffLimit: 0, "+manualSelector)
				s.editPod(s.running(1)[0].Name, "metadata: {labels: {app: debug}}")
				eventually(t, "a replacement", func() bool { return len(s.listPods()) == 2 })
				s.exit(0, s.running(1)...)
				s.ends(completes(1, 0, 2))
				old := s.listPods()[0]
				assert.Empty(t, old.OwnerReferences)
				assert.Nil(t, old.DeletionTimestamp)
			},
			"handed to another Job": func(t *testing.T, s *scene) {
				s.start(cluster.Run, "", "")
				pod := s.running(1)[0]
				heir := s.newJob(succeed, "", "managedBy: example.com/heir")
				heir.Name = "heir"
				s.handOver(pod, kube.OwnerReference(s.createJob(heir)))
				eventually(t, "a replacement", func() bool { return len(s.listPods()) == 2 })
				s.exit(0, s.listPods()[1])
				s.ends(completes(1, 0, 2)) // the heir does not know this controller's finalizer
			},
			"handed to a custom resource": func(t *testing.T, s *scene) {
				s.start(cluster.Run, "", "")
				pod := s.running(1)[0]
				s.handOver(pod, metav1.OwnerReference{APIVersion: "example.com/v1", Kind: "Heir", Name: "heir", UID: "1", Controller: new(true)})
				eventually(t, "a replacement", func() bool { return len(s.listPods()) == 2 })
				s.exit(0, s.listPods()[1])
				s.ends(completes(1, 0, 2))
			},
			"lost": func(_ *testing.T, s *scene) {
				s.start(cluster.Run, "", "podFailurePolicy: {rules: [{action: FailJob, onPodConditions: [{type: Lost}]}]}")
				pod := s.running(1)[0]
				s.editPod(pod.Name, "metadata: {finalizers: null}")
				s.deletePod(pod, *metav1.NewDeleteOptions(0))
				s.ends(outcome{"Failed", "PodFailurePolicy", 0, 1, 1})
			},
			"ended without its finalizer": func(_ *testing.T, s *scene) {
				s.start(cluster.Run, "", "")
				pod := s.running(1)[0]
				s.editPod(pod.Name, "metadata: {finalizers: null}")
				s.editPod(pod.Name, "status: {phase: Succeeded}", "status")
				s.ends(completes(1, 0, 1))
			},
			"name taken": func(t *testing.T, s *scene) {
				s.takeFirstName()
				s.ends(completes(1, 0, 2))
				assert.Nil(t, s.listPods()[0].DeletionTimestamp)
			},
		})
	})
}

func TestEachPodCostsTwoWrites(t *testing.T) {
	forJobs(t, func(t *testing.T, p *plane) {
		s := p.scene(t)
		l := newLink(t, s, "pods")
		p.run(t)
		s.start(succeed, "", "parallelism: 50, completions: 150")
		s.ends(completes(150, 0, 150))
		assert.EqualValues(t, 150, l.creations.Load())
		assert.EqualValues(t, 150, l.patches.Load())
	})
}
