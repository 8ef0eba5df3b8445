//go:build linux

package e2e

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/examples/kube/internal/cluster"
	"github.com/jobplan/jobplan/jobctl"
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
	p := setUp(t)
	runController(t, p.account)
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
			s.handOver(pod, kube.OwnerReference(s.create(heir)))
			eventually(t, "a replacement", func() bool { return len(s.listPods()) == 2 })
			s.exit(0, s.listPods()[1])
			s.awaitCondition(batchv1.JobComplete)
			assert.True(t, tracked(s.listPods()[0]), "the heir has yet to count it")
			s.editPod(pod.Name, "metadata: {finalizers: null}")
			s.awaitReleases()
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
		"refused for good": func(t *testing.T, s *scene) {
			// The API server checks this in a Pod, but not in a template.
			job := s.newJob(succeed, noDelay, "backoffLimit: 1")
			job.Spec.Template.Spec.Containers[0].Image = " none"
			s.create(job)
			s.ends(outcome{"Failed", string(jobctl.ReasonBackoffLimitExceeded), 0, 2, 0})
			s.awaitEvent("FailedCreate", "whitespace")
			assert.Empty(t, s.listPods())
		},
	})
}

func (s *scene) awaitRefusal() {
	s.t.Helper()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "probe"}, Spec: s.newJob(succeed, "", "").Spec.Template.Spec}
	eventually(s.t, "Pods to be refused", func() bool {
		_, err := s.pods.Create(s.t.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err != nil
	})
}

// A policy's denial has the status code of an invalid Pod, but may be lifted.
func TestCreationWaitsForAnAdmissionPolicy(t *testing.T) {
	p := setUp(t)
	runController(t, p.account)
	s := p.scene(t)
	p.kubectl(t, "apply", "-f", "testdata/freeze.yaml")
	p.kubectl(t, "label", "namespace", s.namespace, "frozen=yes")
	s.awaitRefusal()
	s.start(succeed, "", "backoffLimit: 0")
	s.awaitEvent("FailedCreate", "denied request")
	p.kubectl(t, "delete", "-f", "testdata/freeze.yaml")
	s.ends(completes(1, 0, 1))
}

func TestCreationStartsSlowlyAndWaitsForQuota(t *testing.T) {
	p := setUp(t)
	runController(t, p.account)
	s := p.scene(t)
	// No quota controller runs, so the status is written here.
	quotas := p.Client.CoreV1().ResourceQuotas(s.namespace)
	none := corev1.ResourceList{corev1.ResourcePods: resource.MustParse("0")}
	quota, err := quotas.Create(t.Context(), &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: "none"}, Spec: corev1.ResourceQuotaSpec{Hard: none}}, metav1.CreateOptions{})
	require.NoError(t, err)
	quota.Status = corev1.ResourceQuotaStatus{Hard: none, Used: none}
	_, err = quotas.UpdateStatus(t.Context(), quota, metav1.UpdateOptions{})
	require.NoError(t, err)
	s.awaitRefusal()

	refused := func() int { return p.requests(t, `resource="pods"`, `verb="POST"`, `code="403"`) }
	before := refused()
	s.start(succeed, "", "parallelism: 100, completions: 100, backoffLimit: 0")
	s.awaitEvent("FailedCreate", "exceeded quota")
	require.NoError(t, quotas.Delete(t.Context(), quota.Name, metav1.DeleteOptions{}))
	s.ends(completes(100, 0, 100))
	assert.Less(t, refused()-before, 16)
}

func TestEachPodCostsTwoWrites(t *testing.T) {
	p := setUp(t)
	runController(t, p.account)
	s := p.scene(t)
	writes := func(verb string) int { return p.requests(t, `resource="pods"`, `subresource=""`, `verb="`+verb+`"`) }
	creations, releases := writes("POST"), writes("PATCH")
	s.start(succeed, "", "parallelism: 50, completions: 300")
	s.ends(completes(300, 0, 300))
	assert.Equal(t, 300, writes("POST")-creations)
	assert.InDelta(t, 300, writes("PATCH")-releases, 20) // earlier tests may have left a few
}

func TestDeletionLeavesNoPodOnTheFinalizer(t *testing.T) {
	const spec = "parallelism: 3, completions: 3"
	for name, down := range map[string]bool{"the controller runs": false, "the controller is down": true} {
		t.Run(name, func(t *testing.T) {
			p := setUp(t)
			controller := runController(t, p.account)
			background, foreground, orphan, remade, held, namespace := p.scene(t), p.scene(t), p.scene(t), p.scene(t), p.scene(t), p.scene(t)
			all := []*scene{background, foreground, orphan, remade, held, namespace}
			for _, s := range all {
				s.start(cluster.Run, "", spec)
			}
			for _, s := range all {
				s.running(3)
			}
			if down {
				controller.Kill()
			}
			background.deleteJob(metav1.DeletePropagationBackground)
			foreground.deleteJob(metav1.DeletePropagationForeground)
			orphan.deleteJob(metav1.DeletePropagationOrphan)
			remade.deleteJob(metav1.DeletePropagationBackground)
			remade.start(succeed, "", spec)
			held.edit("metadata: {annotations: {jobplan/extensions: bad}}")
			held.deleteJob(metav1.DeletePropagationForeground)
			require.NoError(t, p.Client.CoreV1().Namespaces().Delete(t.Context(), namespace.namespace, metav1.DeleteOptions{}))
			if down {
				eventually(t, "orphans", func() bool { return orphan.listPods()[2].OwnerReferences == nil })
				runController(t, p.account)
			}

			for _, s := range []*scene{background, foreground, held, namespace} {
				s.awaitNoPods()
			}
			remade.ends(completes(3, 0, 6))
			orphan.awaitReleases()
			assert.Len(t, orphan.listPods(), 3)
		})
	}
}

func TestAPodThatABuiltInControllerTookIsReleased(t *testing.T) {
	p := setUp(t)
	controller := runController(t, p.account)
	s := p.scene(t)
	job := s.start(cluster.Run, "", "parallelism: 2, completions: 2, "+manualSelector)
	pods := s.running(2)
	controller.Kill()

	template := job.Spec.Template.DeepCopy()
	template.Spec.RestartPolicy = corev1.RestartPolicyAlways
	set, err := p.Client.AppsV1().ReplicaSets(s.namespace).Create(t.Context(), &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: "set"}, Spec: appsv1.ReplicaSetSpec{Selector: job.Spec.Selector, Template: *template},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	s.handOver(pods[0], *metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("ReplicaSet")))
	heir := s.newJob(cluster.Run, "", "managedBy: null, "+manualSelector)
	heir.Name = "heir"
	heir = s.create(heir)
	s.handOver(pods[1], kube.OwnerReference(heir))
	s.deleteJob(metav1.DeletePropagationBackground)

	runController(t, p.account)
	eventually(t, "the releases", func() bool { return !slices.ContainsFunc(s.listPods(), tracked) })
}
