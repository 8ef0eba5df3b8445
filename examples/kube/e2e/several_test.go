//go:build linux

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/examples/kube/internal/cluster"
	"github.com/jobplan/jobplan/examples/kube/reconciler"
	"github.com/jobplan/jobplan/jobctl"
)

// Experiment has a launcher, and workers for as long as that runs.
type Experiment struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec struct {
		Workers int32         `json:"workers"`
		Share   *jobctl.Share `json:"share,omitempty"`
	} `json:"spec"`
	Status struct {
		Launcher kube.JobStatus `json:"launcher"`
		Workers  kube.JobStatus `json:"workers"`
		Done     bool           `json:"done"`
	} `json:"status"`
}

type ExperimentList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Experiment `json:"items"`
}

func (r *Experiment) DeepCopyObject() runtime.Object {
	out := *r
	r.DeepCopyInto(&out.ObjectMeta)
	r.Status.Launcher.DeepCopyInto(&out.Status.Launcher)
	r.Status.Workers.DeepCopyInto(&out.Status.Workers)
	return &out
}

func (l *ExperimentList) DeepCopyObject() runtime.Object {
	out := &ExperimentList{TypeMeta: l.TypeMeta, ListMeta: l.ListMeta}
	for i := range l.Items {
		out.Items = append(out.Items, *l.Items[i].DeepCopyObject().(*Experiment))
	}
	return out
}

func experimentJobs(run *Experiment) []reconciler.Job {
	launcher := reconciler.Job{Name: "launcher", Template: trainer, Status: &run.Status.Launcher}
	workers := reconciler.Job{Name: "workers", Template: trainer, Status: &run.Status.Workers}
	workers.Settings.Parallelism, workers.Share = &run.Spec.Workers, run.Spec.Share
	run.Status.Done = run.Status.Launcher.Job().Finished()
	if run.Status.Done {
		return []reconciler.Job{launcher} // which stops the workers
	}
	return []reconciler.Job{launcher, workers}
}

var trainer = corev1.PodTemplateSpec{
	ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{cluster.FateAnnotation: cluster.Run}},
	Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "none"}}},
}

func TestAnOwnerWithSeveralJobs(t *testing.T) {
	p := setUp(t)
	s, elsewhere := p.scene(t), p.scene(t)
	options := ctrl.Options{Scheme: testScheme}
	options.Metrics.BindAddress, options.Controller.SkipNameValidation = "0", new(true)
	mgr, err := ctrl.NewManager(p.jsonConfig(), options)
	require.NoError(t, err)
	require.NoError(t, reconciler.Jobs(mgr, experimentJobs, reconciler.Options{Namespace: s.namespace}))
	require.ErrorContains(t, reconciler.Jobs(mgr, func(*corev1.Node) []reconciler.Job { return nil }, reconciler.Options{}), "namespaced")
	go func() { _ = mgr.Start(t.Context()) }()

	watcher, err := client.NewWithWatch(p.jsonConfig(), client.Options{Scheme: testScheme})
	require.NoError(t, err)
	versions, err := watcher.Watch(t.Context(), new(ExperimentList), client.InNamespace(s.namespace), &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
	require.NoError(t, err)
	defer versions.Stop()
	run := new(Experiment)
	for _, scene := range []*scene{elsewhere, s} {
		run.ObjectMeta, run.Spec.Workers = scene.meta(), 3
		require.NoError(t, p.typed.Create(t.Context(), run))
	}
	await := func(holds func() bool) {
		for !holds() {
			run = (<-versions.ResultChan()).Object.(*Experiment)
		}
	}
	await(func() bool { return !run.Status.Launcher.Ledger.IsZero() || !run.Status.Workers.Ledger.IsZero() })
	assert.False(t, run.Status.Launcher.Ledger.IsZero() || run.Status.Workers.Ledger.IsZero(), "one write saves both")
	await(func() bool { return run.Status.Launcher.Ready == 1 && run.Status.Workers.Ready == 3 })

	edit := func(patch string) {
		require.NoError(t, p.typed.Patch(t.Context(), &Experiment{ObjectMeta: s.meta()}, client.RawPatch(types.MergePatchType, s.json(patch))))
	}
	edit("spec: {share: {Pods: 2, Preempt: true}}")
	await(func() bool { return run.Status.Workers.Share.InUse == 2 })
	assert.EqualValues(t, 3, run.Status.Workers.Share.Demand)
	eventually(t, "the pre-empted Pod to go", func() bool { return len(s.listPods()) == 3 })

	// A hold on one Job leaves the other at work.
	edit("spec: {workers: -1}")
	s.awaitEvent("InvalidSpec", "workers: The Job is on hold")
	pods := s.listPods()
	s.exit(1, pods[0], pods[1])
	await(func() bool { return run.Status.Launcher.Failed == 1 })
	assert.Zero(t, run.Status.Workers.Failed)
	edit("spec: {workers: 2}")
	await(func() bool { return run.Status.Workers.Failed == 1 })

	var launcher corev1.Pod
	eventually(t, "the next launcher", func() bool {
		launcher = s.listPods()[1]
		return strings.HasPrefix(launcher.Name, "work-launcher-0-") && launcher.Status.Phase == corev1.PodRunning
	})
	s.exit(0, launcher)
	await(func() bool { return run.Status.Done })
	s.awaitReleases()
	eventually(t, "the workers to stop", func() bool {
		return !slices.ContainsFunc(s.listPods(), func(pod corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning })
	})
	assert.Empty(t, elsewhere.listPods())
}
