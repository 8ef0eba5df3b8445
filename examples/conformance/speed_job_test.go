package conformance

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	batchlisters "k8s.io/client-go/listers/batch/v1"
	"k8s.io/utils/ptr"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/jobctl"
)

// sink keeps results alive, so that the compiler drops no work.
var sink int

func jobContests() (all []contest) {
	for _, busy := range []bool{false, true} {
		for _, mode := range []batchv1.CompletionMode{batchv1.NonIndexedCompletion, batchv1.IndexedCompletion} {
			for _, n := range []int{10, 1_000, 10_000, 100_000} {
				// One in a hundred has to be a Pod or more, and at most the 500 that upstream replaces at once.
				if busy && (n == 10 || n == 100_000) {
					continue
				}
				name := fmt.Sprintf("%s Job, %s, %s Pods", map[bool]string{false: "idle", true: "busy"}[busy], mode, commas(n))
				all = append(all, contest{name, n > 1_000, func(t *testing.T) lineup { return reconcileContest(t, mode, n, busy) }})
			}
		}
	}
	return all
}

func reconcileContest(t *testing.T, mode batchv1.CompletionMode, n int, busy bool) lineup {
	object, pods := runningJob(mode, n, busy)
	job := must(kube.Job(object))
	snapshot := kube.Snapshot(job, pods, time.Now(), 0)
	plan := must(jobctl.Reconcile(job, snapshot))

	upstream, theirs := timeJobSync(t, object, pods)
	require.Equal(t, work{len(plan.Create), len(plan.Release), plan.Changed}, theirs)
	require.Equal(t, busy, theirs.creations == n/100 && theirs.saves)

	plain := entry{contender{"", repeat(func(int) {
		plan, err := jobctl.Reconcile(job, snapshot)
		check(err)
		sink += len(plan.Create)
	})}, 10, nil}
	l := lineup{ours: []entry{plain}, peers: []contender{{"upstream sync", upstream}}}
	if n == 1_000 || n == 10_000 {
		l.ours = append(l.ours, entry{contender{", from the cache", syncFromCache(t, object, pods, snapshot.Now, plan)}, 10, nil})
	}
	if busy {
		l.ours = append(l.ours, entry{contender{", objects in and out", repeat(func(int) {
			job := must(kube.Job(object))
			writeObjects(object, job, must(kube.Reconcile(job, pods, snapshot.Now, 0)))
		})}, 2, nil})
		return l
	}
	l.ours[0].ratio = 100
	if n >= 100_000 { // whose Pods do not stay in the processor's caches
		l.ours[0].ratio = 50
	} else if n <= 1_000 {
		l.ours[0].ratio, l.ours[0].mostAllocs = 20, ptr.To(2)
	}
	l.ours = append(l.ours, entry{contender{", converting all", repeat(func(int) {
		sink += len(must(kube.Reconcile(must(kube.Job(object)), pods, snapshot.Now, 0)).Create)
	})}, 3, nil})
	l.floor = repeat(func(int) {
		ready := 0
		for i := range snapshot.Running {
			if snapshot.Running[i].Ready {
				ready++
			}
		}
		sink += ready
	})
	return l
}

// syncFromCache does what the reconciler does in a step. The Pods that have just ended are
// converted in each, or if there are none, any one.
func syncFromCache(t *testing.T, object *batchv1.Job, pods []*corev1.Pod, now time.Time, want jobctl.Plan) timer {
	var kept kube.Pods
	step := func(changed []*corev1.Pod) jobctl.Plan {
		job := must(kube.Job(object))
		for _, pod := range changed {
			kept.Put(&job, kube.ReadPod(pod, now))
		}
		plan := must(jobctl.Reconcile(job, kept.Snapshot(&job, now, 0)))
		writeObjects(object, job, plan)
		return plan
	}
	step(pods)
	changed := slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning })
	if len(changed) == 0 {
		changed = pods[:1]
	}
	require.Equal(t, want.String(), step(changed).String())
	return repeat(func(int) { step(changed) })
}

func writeObjects(object *batchv1.Job, job jobctl.Job, plan jobctl.Plan) {
	if plan.Changed {
		next := object.DeepCopy()
		next.UID = "next" // so that the adapter still has the ledger that each call starts from, as it would on a cluster
		kube.SetJobStatus(next, plan.Status)
	}
	for _, creation := range plan.Create {
		sink += len(kube.NewPod(object, job, creation).Name)
	}
}

// runningJob returns a Job with n Pods, in no order, as a cache lists them. In a busy Job earlier
// successes have scattered the slots, and one Pod in a hundred has just ended. Half of those failed,
// before the others succeeded, so all are replaced at once.
func runningJob(mode batchv1.CompletionMode, n int, busy bool) (*batchv1.Job, []*corev1.Pod) {
	object := must(jobAdmission.create(newJob(batchv1.JobSpec{
		Template: plainTemplate(), CompletionMode: &mode,
		Parallelism: ptr.To(int32(n)), Completions: ptr.To(int32(10 * n)), BackoffLimit: ptr.To(int32(n)),
	})))
	d, job := diceFor(0, "running"), must(kube.Job(object))
	var running []jobctl.Pod
	settle := func(succeeded []jobctl.Pod) {
		for changed := true; changed; succeeded = nil {
			plan := must(jobctl.Reconcile(job, jobctl.Snapshot{Running: running, Succeeded: succeeded, Now: ago(600).Time}))
			for _, creation := range plan.Create {
				pod := creation.Pod()
				pod.Ready = true
				running = append(running, pod)
			}
			job.Status, changed = plan.Status, plan.Changed
		}
		d.Shuffle(len(running), func(i, j int) { running[i], running[j] = running[j], running[i] })
	}
	settle(nil)
	for wave := 0; busy && wave < 3; wave++ {
		succeeded := slices.Clone(running[:n/2])
		running = running[n/2:]
		settle(succeeded)
	}
	kube.SetJobStatus(object, job.Status)

	pods := make([]*corev1.Pod, n)
	for i, p := range running {
		pod := kube.NewPod(object, job, jobctl.Creation{Name: p.Name, Slot: p.Slot, Attempt: p.Attempt})
		pod.UID, pod.CreationTimestamp = types.UID("uid-of-"+p.Name), ago(600)
		makeReady(pod, ago(590))
		switch {
		case busy && i < n/200:
			succeed(pod, ago(1))
		case busy && i < n/100:
			pod.Status.Phase = corev1.PodFailed
			exit(containersOf(pod)[0], 1, ago(2))
		}
		pods[i] = pod
	}
	d.Shuffle(n, func(i, j int) { pods[i], pods[j] = pods[j], pods[i] })
	return object, pods
}

// makeReady gives a Pod the status that a kubelet writes.
func makeReady(pod *corev1.Pod, at metav1.Time) {
	bind(pod)
	pod.Status.Phase, pod.Status.StartTime = corev1.PodRunning, &at
	containersOf(pod)[0].State.Running = &corev1.ContainerStateRunning{StartedAt: at}
	for _, kind := range []corev1.PodConditionType{
		corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled,
	} {
		setCondition(pod, kind, corev1.ConditionTrue, at)
	}
}

// timeJobSync gives upstream its own copy of the objects, with its finalizer and without the ledger.
func timeJobSync(t *testing.T, object *batchv1.Job, pods []*corev1.Pod) (timer, work) {
	c, calls := newCluster(), &freeAPI{}
	object = object.DeepCopy()
	object.Annotations, object.Status.UncountedTerminatedPods = nil, &batchv1.UncountedTerminatedPods{}
	c.jobs.put(object)
	for _, pod := range pods {
		pod = pod.DeepCopy()
		pod.Finalizers = []string{batchv1.JobTrackingFinalizer}
		calls.pod = c.pods.put(pod)
	}
	watch := newStopwatch(c.jobs)
	t.Cleanup(launch(func(ctx context.Context) runner {
		return newJobController(ctx, c, calls, informer[batchlisters.JobLister]{c.jobs, batchlisters.NewJobLister(watch)})
	}))
	return watch.time, calls.workOf(watch.time)
}
