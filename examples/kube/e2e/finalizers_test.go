//go:build linux

package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/examples/kube/internal/cluster"
)

func TestDeletionLeavesNoPodOnTheFinalizer(t *testing.T) {
	const spec = "parallelism: 3, completions: 3"
	t.Parallel()
	for name, down := range map[string]bool{"the program runs": false, "the program is down": true} {
		test := func(t *testing.T, p *plane) {
			process := p.run(t)
			background, foreground, orphan, remade, held, namespace := p.scene(t), p.scene(t), p.scene(t), p.scene(t), p.scene(t), p.scene(t)
			all := []*scene{background, foreground, orphan, remade, held, namespace}
			for _, s := range all {
				s.start(cluster.Run, "", spec)
			}
			for _, s := range all {
				s.running(3)
			}
			if down {
				process.Kill()
			}
			background.deleteJob(metav1.DeletePropagationBackground)
			foreground.deleteJob(metav1.DeletePropagationForeground)
			orphan.deleteJob(metav1.DeletePropagationOrphan)
			remade.deleteJob(metav1.DeletePropagationBackground)
			remade.start(succeed, "", spec)
			fault, _, _ := held.fault()
			held.edit(fault)
			held.deleteJob(metav1.DeletePropagationForeground)
			require.NoError(t, p.Client.CoreV1().Namespaces().Delete(t.Context(), namespace.namespace, metav1.DeleteOptions{}))
			if down {
				eventually(t, "orphans", func() bool { return orphan.listPods()[2].OwnerReferences == nil })
				p.run(t)
			}

			for _, s := range []*scene{background, foreground, held, namespace} {
				s.awaitNoPods()
			}
			remade.ends(completes(3, 0, 6))
			orphan.awaitReleases()
			assert.Len(t, orphan.listPods(), 3)
		}
		t.Run(name, func(t *testing.T) { forJobs(t, test) })
	}
}

func TestAPodThatABuiltInControllerTookIsReleased(t *testing.T) {
	p := setUp(t)
	process := p.run(t)
	s := p.scene(t)
	job := s.start(cluster.Run, "", "parallelism: 2, completions: 2, "+manualSelector)
	pods := s.running(2)
	process.Kill()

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

	p.run(t)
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
	p.run(t)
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

func TestAJobThatAnEarlierReleaseLeftHalfDone(t *testing.T) {
	if *otherController == "" {
		t.Skip("give -other-controller")
	}
	p := setUp(t)
	for _, mode := range []string{"NonIndexed", "Indexed"} {
		s, earlier := p.scene(t), p.launchFile(t, *otherController)
		s.start(cluster.Run, noDelay, "parallelism: 100, completions: 600, backoffLimit: 20, completionMode: "+mode)
		pods := s.running(100)
		s.exit(1, pods[:7]...)
		s.awaitStatus("the failures", func(status batchv1.JobStatus) bool { return status.Failed == 7 })
		for range 3 {
			pods = s.running(100)
			s.exit(0, pods[:90]...)
		}
		// It dies as it counts, creates and releases, and more Pods end while no controller runs.
		earlier.Kill()
		s.exit(1, pods[90:93]...)
		s.exit(0, pods[93:96]...)
		left := s.job()
		require.True(t, strings.HasPrefix(left.Annotations[kube.LedgerAnnotation], "1."))
		t.Logf("%s: left with %d succeeded, %d failed and %d Pods held", mode, left.Status.Succeeded, left.Status.Failed, s.kubelet.Held(s.namespace))

		process := p.run(t)
		eventually(t, "the end", func() bool {
			s.exit(0, slices.DeleteFunc(s.listPods(), func(pod corev1.Pod) bool { return pod.Status.Phase != corev1.PodRunning })...)
			return kube.Finished(s.job())
		})
		s.ends(completes(600, 10, 610))
		process.Kill()
	}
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

	p.run(t)
	goesOn.exit(0, goesOn.running(1)...)
	goesOn.ends(completes(3, 0, 3))
	orphaned.awaitReleases()
	deleted.awaitNoPods()
}
