//go:build linux

package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/examples/kube/internal/cluster"
)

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

// startByHand starts a Job, and takes its first step as a controller on the adapter would.
func (s *scene) startByHand(spec string, change func(*corev1.Pod)) {
	s.t.Helper()
	object := s.start(cluster.Run, "", spec)
	job, err := kube.Job(object)
	require.NoError(s.t, err)
	plan, err := kube.Reconcile(job, nil, time.Now(), 0)
	require.NoError(s.t, err)
	kube.SetJobStatus(object, plan.Status)
	_, err = s.jobs.UpdateStatus(s.t.Context(), object, metav1.UpdateOptions{})
	require.NoError(s.t, err)
	for _, creation := range plan.Create {
		pod := kube.NewPod(object, job, creation)
		change(pod)
		_, err = s.pods.Create(s.t.Context(), pod, metav1.CreateOptions{})
		require.NoError(s.t, err)
	}
}

func TestTheFinalizersOfOtherControllersStay(t *testing.T) {
	p := setUp(t)
	runController(t, p.account)
	stays := func(change func(*corev1.Pod), then func(*scene)) func(*testing.T, *scene) {
		return func(t *testing.T, s *scene) {
			s.startByHand("managedBy: "+byHand, change)
			before := s.listPods()[0].Finalizers
			then(s)
			time.Sleep(lingering)
			pods := s.listPods()
			require.Len(t, pods, 1)
			assert.Equal(t, before, pods[0].Finalizers)
		}
	}
	plain, own := func(*corev1.Pod) {}, func(pod *corev1.Pod) { kube.SetFinalizer(pod, "other") }
	orphan := func(s *scene) { s.editPod(s.firstPod().Name, "metadata: {ownerReferences: null}") }
	p.play(t, map[string]func(*testing.T, *scene){
		"the default, while the Job lasts": stays(plain, func(*scene) {}),
		"the default, on an orphan":        stays(plain, orphan),
		"its own, on an orphan":            stays(own, orphan),
		"its own, after the Job has gone":  stays(own, func(s *scene) { s.deleteJob(metav1.DeletePropagationBackground) }),
	})
}

func TestPodsOfTheFirstReleaseAreCountedAndReleased(t *testing.T) {
	p := setUp(t)
	goesOn, orphaned, deleted := p.scene(t), p.scene(t), p.scene(t)
	for _, s := range []*scene{goesOn, orphaned, deleted} {
		s.startByHand("parallelism: 2, completions: 3, "+manualSelector, func(pod *corev1.Pod) {
			pod.GenerateName, pod.Finalizers = "", []string{"jobplan/tracking"}
		})
	}
	goesOn.exit(0, goesOn.listPods()[0])
	adopted := goesOn.listPods()[1]
	adopted.Name, adopted.GenerateName, adopted.ResourceVersion, adopted.Annotations = "", "adopted-", "", nil
	_, err := goesOn.pods.Create(t.Context(), &adopted, metav1.CreateOptions{})
	require.NoError(t, err)
	eventually(t, "its success", func() bool { return goesOn.listPods()[0].Status.Phase == corev1.PodSucceeded })
	orphaned.deleteJob(metav1.DeletePropagationOrphan)
	deleted.deleteJob(metav1.DeletePropagationBackground)

	runController(t, p.account)
	goesOn.exit(0, goesOn.running(1)...)
	goesOn.ends(completes(3, 0, 3))
	orphaned.awaitReleases()
	deleted.awaitNoPods()
}
