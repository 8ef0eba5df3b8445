//go:build linux

package e2e

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/kube"
	v1 "github.com/jobplan/jobplan/examples/kube/crd/v1"
	"github.com/jobplan/jobplan/jobctl"
)

func TestAnInformerListsTasksWhoseStatusIsUnreadable(t *testing.T) {
	p := setUp(t)
	namespace, c := p.scene(t).namespace, p.typed
	statuses := map[string]string{"sound": `{"succeeded": 1}`, "ledger": `{"ledger": "1.oops"}`, "later": `{"ledger": "99.AAAA"}`, "indexes": `{"completedIndexes": "0-"}`}
	for name, status := range statuses {
		task := &v1.Task{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: v1.TaskSpec{Image: "none", Command: []string{"true"}}}
		require.NoError(t, c.Create(t.Context(), task))
		p.kubectl(t, "-n", namespace, "patch", "task", name, "--subresource=status", "--type=merge", "-p", `{"status": `+status+`}`)
	}
	informers, err := cache.New(p.jsonConfig(), cache.Options{Scheme: c.Scheme()})
	require.NoError(t, err)
	go func() { _ = informers.Start(t.Context()) }()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	require.True(t, informers.WaitForCacheSync(ctx))
	var list, stored v1.TaskList
	require.NoError(t, c.List(ctx, &stored, client.InNamespace(namespace)))
	eventually(t, "the informer to catch up", func() bool {
		require.NoError(t, informers.List(ctx, &list, client.InNamespace(namespace)))
		return !slices.ContainsFunc(stored.Items, func(task v1.Task) bool {
			return !slices.ContainsFunc(list.Items, func(cached v1.Task) bool { return cached.ResourceVersion == task.ResourceVersion })
		})
	})
	require.Len(t, list.Items, len(statuses))

	for _, task := range list.Items {
		job := jobctl.Job{Name: task.Name, UID: string(task.UID), Status: task.Status.Job()}
		job.Spec.Template.Spec.RestartPolicy = jobctl.RestartNever
		if _, err := jobctl.Reconcile(job, jobctl.Snapshot{Now: time.Now()}); task.Name == "sound" {
			require.NoError(t, err)
		} else {
			require.ErrorAs(t, err, new(*jobctl.UnreadableError), task.Name)
		}
		require.NoError(t, c.Status().Update(t.Context(), &task))
		assert.JSONEq(t, statuses[task.Name], p.kubectl(t, "-n", namespace, "get", "task", task.Name, "-o", "jsonpath={.status}"))
	}
}

func TestCustomResourcesComeBackUnchanged(t *testing.T) {
	p := setUp(t)
	meta, c := metav1.ObjectMeta{Namespace: p.scene(t).namespace, GenerateName: "task-"}, p.typed

	for seed := range 20 {
		h := history(seed)
		spec := v1.TaskSpec{Settings: h.Job.Spec.Settings, Image: "none", Command: []string{"true"}}
		task := &v1.Task{ObjectMeta: meta, Spec: *spec.DeepCopy()}
		require.NoError(t, c.Create(t.Context(), task))
		for _, round := range h.Rounds[:min(10, len(h.Rounds))] {
			task.Status = kube.JobStatus{}
			task.Status.Set(round.Plan.Status, 1)
			require.NoError(t, c.Status().Update(t.Context(), task))
			var stored v1.Task
			require.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(task), &stored))
			require.True(t, stored.Status.Job().Equal(inWholeSeconds(round.Plan.Status)), "seed %d", seed)
			require.JSONEq(t, marshal(t, spec), marshal(t, stored.Spec))
		}
	}

	start := time.Date(2030, 1, 1, 0, 0, 30, 0, time.UTC)
	cronJob, err := cronctl.New("often", "uid", start, cronctl.Spec{Settings: cronctl.Settings{
		Schedule: "* * * * *", TimeZone: new("Europe/Paris"),
		Extensions: cronctl.Extensions{JitterSeconds: 5, Backfill: &cronctl.Backfill{Request: 1, From: start.Add(-2 * time.Minute), To: start}},
	}})
	require.NoError(t, err)
	plan, err := cronctl.Reconcile(cronJob, cronctl.Snapshot{Now: start.Add(time.Minute), Running: []cronctl.Run{{Name: "by-hand", UID: "1"}}})
	require.NoError(t, err)
	require.NotEmpty(t, plan.Create)
	spec := v1.CronTaskSpec{Settings: cronJob.Spec.Settings, Task: v1.TaskSpec{Image: "none", Command: []string{"true"}}}
	cronTask := &v1.CronTask{ObjectMeta: meta, Spec: *spec.DeepCopy()}
	require.NoError(t, c.Create(t.Context(), cronTask))
	cronTask.Status.Status = *plan.Status.DeepCopy()
	require.NoError(t, c.Status().Update(t.Context(), cronTask))
	var stored v1.CronTask
	require.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(cronTask), &stored))
	assert.JSONEq(t, marshal(t, plan.Status), marshal(t, stored.Status.Status))
	assert.JSONEq(t, marshal(t, spec), marshal(t, stored.Spec))
}

func TestEmbeddedTypesWorkWithOrdinaryTools(t *testing.T) {
	s := setUp(t).scene(t)
	ctx, c := t.Context(), s.typed
	job, err := jobctl.New(work, "uid", jobctl.Spec{
		Settings: jobctl.Settings{Completions: new(int32(9)), CompletionMode: new(jobctl.Indexed), Extensions: jobctl.Extensions{Indexes: new(jobctl.IndexesOf(1, 2, 3, 7))}},
		Template: jobctl.Template{Spec: jobctl.TemplateSpec{RestartPolicy: jobctl.RestartNever}},
	})
	require.NoError(t, err)
	plan, err := jobctl.Reconcile(job, jobctl.Snapshot{Now: time.Now().Truncate(time.Second)})
	require.NoError(t, err)
	plan.Status.CompletedIndexes = jobctl.IndexesOf(2, 3)
	task := &v1.Task{ObjectMeta: s.meta(), Spec: v1.TaskSpec{Settings: job.Spec.Settings, Image: "none", Command: []string{"true"}}}
	task.Status.Set(plan.Status, 1)

	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	cronJob, err := cronctl.New(work, "uid", start, cronctl.Spec{Settings: cronctl.Settings{
		Schedule: "@hourly", Extensions: cronctl.Extensions{NotAfter: &start, Backfill: &cronctl.Backfill{Request: 1, From: start, To: start}},
	}})
	require.NoError(t, err)
	cronPlan, err := cronctl.Reconcile(cronJob, cronctl.Snapshot{Now: start})
	require.NoError(t, err)
	cronTask := &v1.CronTask{ObjectMeta: s.meta(), Spec: v1.CronTaskSpec{Settings: cronJob.Spec.Settings, Task: task.Spec}, Status: kube.CronStatus{Status: cronPlan.Status}}

	for kind, object := range map[string]client.Object{"Task": task, "CronTask": cronTask} {
		object.GetObjectKind().SetGroupVersionKind(v1.GroupVersion.WithKind(kind))
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		require.NoError(t, err)
		require.JSONEq(t, marshal(t, object), marshal(t, fields))
		back, err := testScheme.New(v1.GroupVersion.WithKind(kind))
		require.NoError(t, err)
		require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(fields, back))
		require.JSONEq(t, marshal(t, object), marshal(t, back))

		applied := func() runtime.ApplyConfiguration {
			return client.ApplyConfigurationFromUnstructured(&unstructured.Unstructured{Object: runtime.DeepCopyJSON(fields)})
		}
		require.NoError(t, c.Apply(ctx, applied(), client.FieldOwner("test")))
		require.NoError(t, c.Status().Apply(ctx, applied(), client.FieldOwner("test")))
		stored := back.(client.Object)
		for _, tool := range []func(context.Context, client.Client, client.Object, controllerutil.MutateFn) (controllerutil.OperationResult, error){
			controllerutil.CreateOrUpdate, controllerutil.CreateOrPatch,
		} {
			result, err := tool(ctx, c, stored, nil)
			require.NoError(t, err)
			assert.Equal(t, controllerutil.OperationResultNone, result)
			result, err = tool(ctx, c, stored, func() error { stored.SetLabels(map[string]string{"version": stored.GetResourceVersion()}); return nil })
			require.NoError(t, err)
			assert.Equal(t, controllerutil.OperationResultUpdated, result)
		}
		after, err := runtime.DefaultUnstructuredConverter.ToUnstructured(stored)
		require.NoError(t, err)
		assert.Equal(t, fields["spec"], after["spec"])
		assert.Equal(t, fields["status"], after["status"])
	}

	result, err := controllerutil.CreateOrUpdate(ctx, c, cronTask, func() error {
		cronTask.Spec.Task.Extensions.Indexes = new(jobctl.IndexesOf(4))
		return nil
	})
	require.NoError(t, err)
	assert.Equal(t, controllerutil.OperationResultUpdated, result, "a change of indexes alone is seen")
}
