//go:build linux

package e2e

import (
	"encoding/json"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/jobplan/jobplan/examples/kube"
	v1 "github.com/jobplan/jobplan/examples/kube/crd/v1"
	"github.com/jobplan/jobplan/examples/kube/internal/cluster"
)

// forSchedules runs a test on CronJobs under the controller, and on CronTasks under their operator.
func forSchedules(t *testing.T, test func(*testing.T, *plane)) {
	t.Helper()
	forPrograms(t, func(t *testing.T, p *plane) {
		if p.program == cronTaskOperator {
			p.testing(taskOperator).run(t)
		}
		test(t, p)
	}, controller, cronTaskOperator)
}

// cronScene is a scene for CronJobs whose runs are Jobs, or for CronTasks whose runs are Tasks.
type cronScene struct {
	*scene
	ownerKind, runKind schema.GroupVersionKind

	mu sync.Mutex
	// made has every run that there has been.
	made []client.Object
}

func (s *scene) cron() *cronScene {
	s.t.Helper()
	c := &cronScene{scene: s, ownerKind: v1.GroupVersion.WithKind("CronJob"), runKind: batchv1.SchemeGroupVersion.WithKind("Job")}
	if s.program == cronTaskOperator {
		c.ownerKind, c.runKind = v1.GroupVersion.WithKind("CronTask"), v1.GroupVersion.WithKind("Task")
	}
	c.watch(c.runKind, func(before, after client.Object) {
		if before == nil || before.GetUID() != after.GetUID() {
			c.made = append(c.made, after)
		}
	})
	return c
}

// watch calls changed, under the lock, with each version of the namespace's objects of a kind.
func (s *cronScene) watch(kind schema.GroupVersionKind, changed func(before, after client.Object)) {
	s.t.Helper()
	informers, err := cache.New(s.jsonConfig(), cache.Options{
		Scheme: testScheme, Mapper: s.typed.RESTMapper(), DefaultNamespaces: map[string]cache.Config{s.namespace: {}},
	})
	require.NoError(s.t, err)
	informer, err := informers.GetInformerForKind(s.t.Context(), kind)
	require.NoError(s.t, err)
	update := func(before, after any) {
		s.mu.Lock()
		defer s.mu.Unlock()
		old, _ := before.(client.Object)
		changed(old, after.(client.Object))
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: func(after any) { update(nil, after) }, UpdateFunc: update})
	require.NoError(s.t, err)
	go func() { _ = informers.Start(s.t.Context()) }()
	require.True(s.t, informers.WaitForCacheSync(s.t.Context()))
}

func (s *cronScene) object(kind schema.GroupVersionKind, name string) *unstructured.Unstructured {
	object := new(unstructured.Unstructured)
	object.SetGroupVersionKind(kind)
	object.SetNamespace(s.namespace)
	object.SetName(name)
	return object
}

func (s *cronScene) owner() *unstructured.Unstructured { return s.object(s.ownerKind, work) }

// newRun returns a run without an owner, whose one Pod has a fate.
func (s *cronScene) newRun(name, fate string) *unstructured.Unstructured {
	s.t.Helper()
	run, spec := s.object(s.runKind, name), `{backoffLimit: 0, command: ["true"]}`
	if s.program == controller {
		spec = `{backoffLimit: 0, template: {metadata: {labels: {stand-in/fate: "` + fate + `"}}, spec: {restartPolicy: Never, containers: [{name: main, image: none}]}}}`
	}
	run.Object["spec"] = s.fields(spec)
	return run
}

func (s *cronScene) fields(text string) (fields map[string]any) {
	s.t.Helper()
	require.NoError(s.t, json.Unmarshal(s.json(text), &fields))
	return fields
}

// startNamed creates an owner with the settings, which are YAML.
func (s *cronScene) startNamed(name, fate, settings string) *unstructured.Unstructured {
	s.t.Helper()
	owner, spec, run := s.object(s.ownerKind, name), s.fields("{"+settings+"}"), s.newRun("", fate).Object["spec"]
	if s.program == controller {
		spec["jobTemplate"] = map[string]any{"spec": run}
	} else {
		spec["task"] = run
		owner.SetLabels(map[string]string{cluster.FateAnnotation: fate})
	}
	owner.Object["spec"] = spec
	require.NoError(s.t, s.typed.Create(s.t.Context(), owner))
	return owner
}

func (s *cronScene) start(fate, settings string) *unstructured.Unstructured {
	s.t.Helper()
	return s.startNamed(work, fate, settings)
}

// oneRun has one run now, and no tick while a test lasts.
const oneRun = `schedule: "@every 24h", extensions: {trigger: 1}`

func (s *cronScene) edit(patch string) {
	s.t.Helper()
	require.NoError(s.t, s.typed.Patch(s.t.Context(), s.owner(), client.RawPatch(types.MergePatchType, s.json(patch))))
}

func (s *cronScene) setStatus(patch string) {
	s.t.Helper()
	require.NoError(s.t, s.typed.Status().Patch(s.t.Context(), s.owner(), client.RawPatch(types.MergePatchType, s.json("status: "+patch))))
}

func (s *cronScene) stored() *unstructured.Unstructured {
	s.t.Helper()
	owner := s.owner()
	require.NoError(s.t, s.typed.Get(s.t.Context(), client.ObjectKeyFromObject(owner), owner))
	return owner
}

func (s *cronScene) status() (status kube.CronStatus) {
	s.t.Helper()
	fields, _ := s.stored().Object["status"].(map[string]any)
	require.NoError(s.t, runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &status))
	return status
}

func (s *cronScene) awaitCondition(kind, reason string) metav1.Condition {
	s.t.Helper()
	var c *metav1.Condition
	eventually(s.t, kind+" "+reason, func() bool {
		c = meta.FindStatusCondition(s.status().Conditions, kind)
		return c != nil && c.Reason == reason
	})
	return *c
}

// active waits until the status has just so many active runs, and returns the first.
func (s *cronScene) active(n int) (first client.Object) {
	s.t.Helper()
	var status kube.CronStatus
	eventually(s.t, "active runs", func() bool { status = s.status(); return int(status.Running) == n && !status.Ledger.IsZero() })
	if n > 0 {
		first = s.object(s.runKind, status.Active[0].Name)
	}
	return first
}

func (s *cronScene) runs() []metav1.PartialObjectMetadata {
	s.t.Helper()
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(s.runKind)
	require.NoError(s.t, s.typed.List(s.t.Context(), &list, client.InNamespace(s.namespace)))
	return list.Items
}

func (s *cronScene) awaitReleases() {
	s.t.Helper()
	eventually(s.t, "the runs' release", func() bool {
		return !slices.ContainsFunc(s.runs(), func(run metav1.PartialObjectMetadata) bool { return len(run.Finalizers) > 0 })
	})
}

func (s *cronScene) everMade() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.made)
}

// madeJust allows for the test's own watch, which may be behind.
func (s *cronScene) madeJust(n int, why ...any) {
	s.t.Helper()
	eventually(s.t, "the runs to be seen", func() bool { return s.everMade() >= n })
	assert.Equal(s.t, n, s.everMade(), why...)
}

// playCron is play for schedules.
func (p *plane) playCron(t *testing.T, tests map[string]func(*testing.T, *cronScene)) {
	t.Helper()
	plain := map[string]func(*testing.T, *scene){}
	for name, test := range tests {
		plain[name] = func(t *testing.T, s *scene) { test(t, s.cron()) }
	}
	p.play(t, plain)
}
