//go:build linux

package e2e

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/kube"
	tasks "github.com/jobplan/jobplan/examples/kube/crd/v1"
	"github.com/jobplan/jobplan/examples/kube/internal/cluster"
	"github.com/jobplan/jobplan/examples/kube/minimal"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobtest"
	"github.com/jobplan/jobplan/jobctl/sim"
)

var histories = flag.Int("histories", 150, "generated histories whose statuses are to be stored")

// byHand manages the Jobs whose status a test writes.
const byHand = "example.com/test"

func history(seed int) jobtest.History {
	return jobtest.Histories(jobtest.AllFeatures&^jobtest.TTL, sim.AllFaults).Example(seed)
}

// Each simulated history is replayed on a real Job: its edits, and each status that it saved.
func TestEveryGeneratedStatusIsAccepted(t *testing.T) {
	s := setUp(t).scene(t)
	written := 0
	for seed := range *histories {
		h := history(seed)
		object := s.newJob(succeed, "", "")
		object.Name = fmt.Sprintf("job-%d", seed)
		setSpec := func(spec jobctl.Spec) {
			spec.ManagedBy, spec.Selector, spec.ManualSelector = new(byHand), nil, nil
			selector, labels := object.Spec.Selector, object.Spec.Template.Labels
			require.NoError(t, kube.SetJobSpec(object, spec))
			object.Spec.Selector, object.Spec.Template.Labels = selector, labels
			for _, containers := range [][]corev1.Container{object.Spec.Template.Spec.InitContainers, object.Spec.Template.Spec.Containers} {
				for i := range containers {
					containers[i].Image = "none"
				}
			}
		}
		setSpec(h.Job.Spec)
		object = s.create(object)
		spec := marshal(t, h.Job.Spec)
		for _, round := range h.Rounds {
			if !round.Saved || !round.Plan.Changed {
				continue
			}
			var err error
			if edited := marshal(t, round.Job.Spec); edited != spec {
				spec = edited
				if n := round.Job.Spec.Completions; n != nil && *n != *object.Spec.Completions {
					// Several edits may lie between two rounds. A resize has to set both fields.
					setSpec(round.Job.Spec)
					object.Spec.Parallelism = n
					object, err = s.jobs.Update(t.Context(), object, metav1.UpdateOptions{})
					require.NoError(t, err, "seed %d: %s", seed, spec)
				}
				setSpec(round.Job.Spec)
				object, err = s.jobs.Update(t.Context(), object, metav1.UpdateOptions{})
				require.NoError(t, err, "seed %d: %s", seed, spec)
			}
			kube.SetJobStatus(object, round.Plan.Status)
			object, err = s.jobs.UpdateStatus(t.Context(), object, metav1.UpdateOptions{})
			require.NoError(t, err, "seed %d: %s\nfrom %s\nto   %s", seed, spec, marshal(t, round.Job.Status), marshal(t, round.Plan.Status))
			stored, err := kube.Job(object)
			require.NoError(t, err)
			require.True(t, stored.Status.Equal(inWholeSeconds(round.Plan.Status)), "seed %d", seed)
			written++
		}
	}
	t.Logf("%d statuses stored", written)
	assert.Greater(t, written, *histories)
}

func inWholeSeconds(status jobctl.Status) jobctl.Status {
	status.StartTime, status.CompletionTime = status.StartTime.Truncate(time.Second), status.CompletionTime.Truncate(time.Second)
	status.Conditions = slices.Clone(status.Conditions)
	for i, c := range status.Conditions {
		status.Conditions[i].LastTransitionTime = c.LastTransitionTime.Truncate(time.Second)
	}
	return status
}

func marshal(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

// Suspending a Job whose Pods have failed here and there is the most that its ledger has to hold.
func TestTheStatusOfAHundredThousandPodsIsAccepted(t *testing.T) {
	s := setUp(t).scene(t)
	object := s.start(succeed, noDelay, "managedBy: "+byHand+", parallelism: 100000, completions: 100000, completionMode: Indexed, backoffLimit: 1000000")
	var running []jobctl.Pod
	for round := range 4 {
		snapshot := jobctl.Snapshot{Now: time.Now()}
		for i, pod := range running {
			list := [...]*[]jobctl.Pod{&snapshot.Failed, &snapshot.Succeeded, &snapshot.Running, &snapshot.Running}[uint32(i+round)*0x9E3779B1>>30]
			*list = append(*list, pod)
		}
		if round == 3 {
			s.edit("spec: {suspend: true}")
			object = s.job()
		}
		job, err := kube.Job(object)
		require.NoError(t, err)
		plan, err := jobctl.Reconcile(job, snapshot)
		require.NoError(t, err)
		kube.SetJobStatus(object, plan.Status)
		object, err = s.jobs.UpdateStatus(t.Context(), object, metav1.UpdateOptions{})
		require.NoError(t, err)
		running = snapshot.Running
		for _, creation := range plan.Create {
			running = append(running, creation.Pod())
		}
		t.Logf("%d Pods: a ledger of %d bytes, and %d of indexes", len(running), len(object.Annotations[kube.LedgerAnnotation]), len(object.Status.CompletedIndexes))
		if round == 0 {
			assert.Len(t, running, 100_000)
		}
	}
	s.deleteJob(metav1.DeletePropagationBackground)
}

func (p *plane) typedClient(t *testing.T) client.Client {
	t.Helper()
	types := runtime.NewScheme()
	require.NoError(t, scheme.AddToScheme(types))
	tasks.AddToScheme(types)
	config := rest.CopyConfig(p.Config)
	config.ContentType = "" // custom resources have no protobuf
	c, err := client.New(config, client.Options{Scheme: types, FieldValidation: metav1.FieldValidationStrict})
	require.NoError(t, err)
	return c
}

func (p *plane) installCRDs(t *testing.T) client.Client {
	t.Helper()
	p.kubectl(t, "apply", "--warnings-as-errors", "-f", "../crd")
	p.kubectl(t, "wait", "--for=condition=Established", "--timeout=3m", "-f", "../crd")
	c := p.typedClient(t)
	eventually(t, "discovery", func() bool { return c.List(t.Context(), new(tasks.TaskList), client.InNamespace("none")) == nil })
	return c
}

func TestAnInformerListsTasksWhoseStatusIsUnreadable(t *testing.T) {
	p := setUp(t)
	namespace, c := p.scene(t).namespace, p.installCRDs(t)
	statuses := map[string]string{"sound": `{"succeeded": 1}`, "ledger": `{"ledger": "1.oops"}`, "later": `{"ledger": "99.AAAA"}`, "indexes": `{"completedIndexes": "0-"}`}
	for name, status := range statuses {
		task := &tasks.Task{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: tasks.TaskSpec{Command: []string{"true"}}}
		require.NoError(t, c.Create(t.Context(), task))
		p.kubectl(t, "-n", namespace, "patch", "task", name, "--subresource=status", "--type=merge", "-p", `{"status": `+status+`}`)
	}
	config := rest.CopyConfig(p.Config)
	config.ContentType = ""
	informers, err := cache.New(config, cache.Options{Scheme: c.Scheme()})
	require.NoError(t, err)
	go func() { _ = informers.Start(t.Context()) }()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	require.True(t, informers.WaitForCacheSync(ctx))
	var list tasks.TaskList
	require.NoError(t, informers.List(ctx, &list, client.InNamespace(namespace)))
	require.Len(t, list.Items, len(statuses))

	for _, task := range list.Items {
		job := jobctl.Job{Name: task.Name, UID: string(task.UID), Status: task.Status}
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
	meta, c := metav1.ObjectMeta{Namespace: p.scene(t).namespace, GenerateName: "task-"}, p.installCRDs(t)

	for seed := range 20 {
		h := history(seed)
		spec := tasks.TaskSpec{Settings: h.Job.Spec.Settings, Command: []string{"true"}}
		task := &tasks.Task{ObjectMeta: meta, Spec: *spec.DeepCopy()}
		require.NoError(t, c.Create(t.Context(), task))
		for _, round := range h.Rounds[:min(10, len(h.Rounds))] {
			task.Status = *round.Plan.Status.DeepCopy()
			require.NoError(t, c.Status().Update(t.Context(), task))
			var stored tasks.Task
			require.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(task), &stored))
			require.True(t, stored.Status.Equal(round.Plan.Status), "seed %d", seed)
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
	spec := tasks.CronTaskSpec{Settings: cronJob.Spec.Settings, Task: tasks.TaskSpec{Command: []string{"true"}}}
	cronTask := &tasks.CronTask{ObjectMeta: meta, Spec: *spec.DeepCopy()}
	require.NoError(t, c.Create(t.Context(), cronTask))
	cronTask.Status = *plan.Status.DeepCopy()
	require.NoError(t, c.Status().Update(t.Context(), cronTask))
	var stored tasks.CronTask
	require.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(cronTask), &stored))
	assert.JSONEq(t, marshal(t, plan.Status), marshal(t, stored.Status))
	assert.JSONEq(t, marshal(t, spec), marshal(t, stored.Spec))
}

func TestACronJobKeepsItsLedgerInAStatusWrite(t *testing.T) {
	s := setUp(t).scene(t)
	cronJobs := s.Client.BatchV1().CronJobs(s.namespace)
	// Suspended, so that the built-in controller starts nothing. A manual run starts even so.
	object, err := cronJobs.Create(t.Context(), &batchv1.CronJob{
		ObjectMeta: metav1.ObjectMeta{Name: "manual", Annotations: map[string]string{kube.ExtensionsAnnotation: `{"trigger": 1}`}},
		Spec: batchv1.CronJobSpec{
			Schedule: "@yearly", Suspend: new(true), JobTemplate: batchv1.JobTemplateSpec{Spec: s.newJob(succeed, "", "managedBy: "+byHand).Spec},
		},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	cronJob, err := kube.CronJob(object)
	require.NoError(t, err)
	plan, err := cronctl.Reconcile(cronJob, kube.CronSnapshot(nil, time.Now(), 0))
	require.NoError(t, err)
	require.Len(t, plan.Create, 1)
	kube.SetCronJobStatus(object, plan.Status)
	object, err = cronJobs.UpdateStatus(t.Context(), object, metav1.UpdateOptions{})
	require.NoError(t, err)
	s.create(kube.NewJob(object, cronJob, plan.Create[0]))

	cronJob, err = kube.CronJob(object)
	require.NoError(t, err)
	assert.True(t, cronJob.Status.Equal(plan.Status))
}

func TestTheMinimalController(t *testing.T) {
	p := setUp(t)
	c := p.typedClient(t)
	for fate, want := range map[string]outcome{succeed: completes(3, 0, 3), cluster.Fail: {"Failed", "BackoffLimitExceeded", 0, 2, 2}} {
		s := p.scene(t)
		s.start(fate, noDelay, "managedBy: "+byHand+", completions: 3, backoffLimit: 1")
		eventually(t, "the end", func() bool {
			object := s.job()
			_, err := minimal.Reconcile(t.Context(), c, object)
			require.NoError(t, err)
			return kube.Finished(object)
		})
		s.ends(want)
	}
}

// Each of these controllers has a lag of over half a minute.
func TestFailedFollowsAsSoonAsAStoppedPodHasGone(t *testing.T) {
	p := setUp(t)
	c := p.typedClient(t)
	for name, manager := range map[string]string{"minimal": byHand, "a new leader": kube.ManagedBy} {
		t.Run(name, func(t *testing.T) {
			s := p.scene(t)
			await := func(what string, holds func(*batchv1.Job) bool) {
				eventually(t, what, func() bool {
					if manager == byHand {
						_, err := minimal.Reconcile(t.Context(), c, s.job())
						require.NoError(t, err)
					}
					return holds(s.job())
				})
			}
			first := runController(t, p.account)
			s.start(cluster.Stuck, "", "managedBy: "+manager)
			await("the Pod", func(job *batchv1.Job) bool { return job.Status.Active == 1 })
			s.edit("spec: {activeDeadlineSeconds: 1}")
			await("the release", func(*batchv1.Job) bool { return !tracked(s.firstPod()) })

			first.Kill() // or it would remember the Pod, and report it lost
			s.deletePod(s.firstPod(), *metav1.NewDeleteOptions(0))
			runController(t, p.account)
			start := time.Now()
			await("the end", kube.Finished)
			t.Logf("Failed came after %v", time.Since(start))
			assert.Less(t, time.Since(start), 20*time.Second)
		})
	}
}
