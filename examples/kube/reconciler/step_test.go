package reconciler

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/kube"
	v1 "github.com/jobplan/jobplan/examples/kube/crd/v1"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

// rig is a reconciler of one batch/v1 Job, with an API server that answers at once. A Pod that
// is created shows in the cache, and nothing else does unless a test puts it there.
type rig struct {
	client.Client
	t   testing.TB
	r   *reconciler
	job *batchv1.Job

	mu      sync.Mutex
	version int
	quota   int // Pods that may yet be created
	pods    []*corev1.Pod
	patches int
}

type statusWriter struct {
	client.SubResourceWriter
	rig *rig
}

func newRig(t testing.TB, parallelism int32) *rig {
	g := &rig{t: t, r: newBatchReconciler(Options{}), quota: 1 << 30, job: &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: "batch", Name: "work", UID: "uid", ResourceVersion: "1"},
		Spec: batchv1.JobSpec{
			ManagedBy: new(kube.ManagedBy), Parallelism: &parallelism, Completions: new(int32(1_000_000)),
			Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "work"}},
		},
	}}
	g.job.Spec.Template.Labels, g.job.Spec.Template.Spec.RestartPolicy = g.job.Spec.Selector.MatchLabels, corev1.RestartPolicyNever
	r := g.r
	r.api, r.ownerKind, r.childKind = g, batchv1.SchemeGroupVersion.WithKind("Job"), corev1.SchemeGroupVersion.WithKind("Pod")
	r.children, r.listings, r.events, r.background = newChildCache(r.convert, r.childChanged), lru.New(1), newCorrelator(), startBackground(t.Context())
	r.queue = workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[key]())
	t.Cleanup(r.queue.ShutDown)
	g.version = 1
	require.NoError(t, r.children.Replace(nil, "1"))
	return g
}

func (g *rig) nextVersion() string {
	g.version++
	return strconv.Itoa(g.version)
}

func (g *rig) Create(_ context.Context, object client.Object, _ ...client.CreateOption) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	pod, ok := object.(*corev1.Pod)
	if !ok {
		return nil
	}
	if g.quota == 0 {
		return apierrors.NewForbidden(corev1.Resource("pods"), "", errors.New("exceeded quota"))
	}
	g.quota--
	pod.UID, pod.ResourceVersion, pod.Status.Phase = "uid", g.nextVersion(), corev1.PodRunning
	g.pods = append(g.pods, pod)
	return g.r.children.Add(pod)
}

func (g *rig) Get(_ context.Context, _ client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	object.SetResourceVersion(g.job.ResourceVersion)
	return nil
}

func (g *rig) Patch(_ context.Context, object client.Object, _ client.Patch, _ ...client.PatchOption) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if _, event := object.(*corev1.Event); !event {
		g.patches++
	}
	return nil
}

func (g *rig) Status() client.SubResourceWriter { return statusWriter{rig: g} }

func (w statusWriter) Update(_ context.Context, object client.Object, _ ...client.SubResourceUpdateOption) error {
	object.SetResourceVersion(w.rig.nextVersion())
	w.rig.job = object.(*batchv1.Job)
	return nil
}

func (g *rig) key() key    { return keyOf("batch", "work", "uid") }
func (g *rig) step() error { return g.r.advance(g.t.Context(), g.key(), g.job) }

func (g *rig) edit(pod *corev1.Pod, edit func(*corev1.Pod)) {
	edited := pod.DeepCopy()
	edit(edited)
	edited.ResourceVersion = g.nextVersion()
	require.NoError(g.t, g.r.children.Update(edited))
}

func succeed(pod *corev1.Pod) { pod.Status.Phase = corev1.PodSucceeded }

// Under a quota of one Pod, every step ends in an error.
func TestCountedPodsAreForgottenAlthoughCreationsFail(t *testing.T) {
	const steps = 50
	g := newRig(t, 10)
	for i := range steps {
		g.quota = 1
		require.ErrorContains(t, g.step(), "exceeded quota")
		g.edit(g.pods[i], func(pod *corev1.Pod) { pod.Finalizers, pod.Status.Phase = nil, corev1.PodSucceeded })
	}
	assert.EqualValues(t, steps-1, g.job.Status.Succeeded)
	known, _ := g.r.memories.Load(g.key())
	m := known.(*memory)
	assert.Empty(t, m.pending)
	assert.Empty(t, m.jobMemories[""].pods.Snapshot(nil, time.Now(), 0).Succeeded)
	assert.Empty(t, g.r.children.byName)
}

func TestAReleaseIsSentOnceAndNotForAPodThatAnotherHasAdopted(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		g := newRig(t, 2)
		require.NoError(t, g.step())
		g.edit(g.pods[0], succeed)
		g.edit(g.pods[1], succeed)
		done := urgent.begin()
		require.NoError(t, g.step())
		g.edit(g.pods[1], func(pod *corev1.Pod) { pod.OwnerReferences[0].UID = "another" })
		done()
		for range 3 { // the cache is behind
			time.Sleep(time.Minute)
			require.NoError(t, g.step())
		}
		synctest.Wait()
		assert.Equal(t, 1, g.patches)
	})
}

func TestANewListTellsWhatTheWatchMissed(t *testing.T) {
	g := newRig(t, 4)
	g.job.Spec.BackoffLimit = new(int32(100))
	require.NoError(t, g.step())
	require.NoError(t, g.step())
	same, ended, replaced := g.pods[0], g.pods[1].DeepCopy(), g.pods[2].DeepCopy()
	ended.Finalizers, ended.Status.Phase = nil, corev1.PodSucceeded
	replaced.ObjectMeta = metav1.ObjectMeta{Namespace: "batch", Name: replaced.Name, UID: "another"}
	require.NoError(t, g.r.children.Replace([]any{same, ended, replaced}, g.nextVersion()))
	require.NoError(t, g.step())
	assert.Equal(t, [3]int32{1, 1, 2}, [3]int32{g.job.Status.Active, g.job.Status.Succeeded, g.job.Status.Failed})
}

func TestTheStoredNamesStayTheSame(t *testing.T) {
	assert.Equal(t, "jobplan/tracking-task-55e58293", finalizerFor(v1.GroupVersion.WithKind("Task")))
	s := &step{memory: &memory{key: keyOf("batch", "run", "uid")}, object: new(v1.Task)}
	j := (&Job{Name: "workers", Status: new(kube.JobStatus)}).read(s, 1)
	assert.Equal(t, [2]string{"run-workers", "uid-ed574aa71eb87d6c"}, [2]string{j.Name, j.UID})
}

// BenchmarkStep times a Pod's event and the whole step that follows, for a Job with nothing to do.
func BenchmarkStep(b *testing.B) {
	for _, n := range []int32{1000, 10_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			g := newRig(b, n)
			require.NoError(b, g.step())
			g.job.Status.Active = n
			require.NoError(b, g.step())
			b.ReportAllocs()
			for b.Loop() {
				_ = errors.Join(g.r.children.Update(g.pods[n-1]), g.step())
			}
			require.Len(b, g.pods, int(n))
		})
	}
}

func TestARunEndsAsAJobOrASetDoes(t *testing.T) {
	for state, ends := range map[jobctl.State]bool{
		jobctl.Complete: true, jobset.Completed: true, jobctl.Failed: true, jobctl.FailureTarget: false, jobctl.SuccessCriteriaMet: false,
	} {
		assert.Equal(t, ends, endingOf(jobctl.Condition{Type: state}, true) != nil, state)
	}
}

func TestAStatusThatIsPutBackFromTheSameTickStartsNoRunAgain(t *testing.T) {
	created := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	owner := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(created)}}
	s := cronStep{&step{memory: &memory{key: keyOf("batch", "work", "uid")}, object: owner}}
	decide := func(stored cronctl.Status, ended ...cronctl.Run) cronctl.Plan {
		cronJob := s.refreshCronJob(cronctl.Settings{Schedule: "@hourly"}, stored)
		plan, err := cronctl.Reconcile(cronJob, cronctl.Snapshot{Succeeded: ended, Now: created.Add(time.Hour), Monotonic: true})
		require.NoError(t, err)
		s.cronJob.Status, s.latest = plan.Status, owner // as after a save
		return plan
	}
	planned := decide(cronctl.Status{})
	require.Len(t, planned.Create, 1)
	decide(planned.Status, cronctl.Run{Name: planned.Create[0].Name})
	assert.Empty(t, decide(planned.Status).Create)
}
