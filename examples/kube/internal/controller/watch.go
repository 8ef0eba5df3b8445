package controller

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
	batchinformers "k8s.io/client-go/informers/batch/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/jobplan/jobplan/examples/kube"
)

// start fills the caches, and turns their events into work.
func (r *reconciler) start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[key]) error {
	// A first list may by default come from a replica that is far behind.
	consistent := func(options *metav1.ListOptions) {
		if options.ResourceVersion == "0" {
			options.ResourceVersion = ""
		}
	}
	jobs := batchinformers.NewFilteredJobInformer(r.watcher, metav1.NamespaceAll, 0, nil, consistent)
	pods := coreinformers.NewFilteredPodInformer(r.watcher, metav1.NamespaceAll, 0, podIndexes, consistent)
	r.tookOver, r.queue, r.jobs, r.pods = time.Now(), queue, jobs.GetStore(), podCache{pods.GetIndexer()}
	r.events = startEvents(ctx, r.api)
	r.trailer = startTrailer(ctx, r.pods, r.release)
	if err := errors.Join(watch(ctx, jobs, slimJob, r.jobChanged), watch(ctx, pods, slimPod, r.podChanged)); err != nil {
		return err
	}
	if !cache.WaitForCacheSync(ctx.Done(), jobs.HasSynced, pods.HasSynced) {
		return ctx.Err()
	}
	if r.pods.LastStoreSyncResourceVersion() == "" {
		return errors.New("the cache of Pods does not tell its version: do not turn off client-go's AtomicFIFO feature")
	}
	log.FromContext(ctx).Info("Running Jobs", "managedBy", kube.ManagedBy)
	return nil
}

// watch runs an informer. changed gets nil for an object that was not, or is no more.
func watch[T any](ctx context.Context, informer cache.SharedIndexInformer, slim func(*T), changed func(before, after *T)) error {
	err := informer.SetTransform(func(object any) (any, error) {
		if typed, ok := object.(*T); ok {
			slim(typed)
		}
		return object, nil
	})
	if err != nil {
		return err
	}
	_, err = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(after any) { changed(nil, after.(*T)) },
		UpdateFunc: func(before, after any) { changed(before.(*T), after.(*T)) },
		DeleteFunc: func(before any) {
			if missed, ok := before.(cache.DeletedFinalStateUnknown); ok {
				before = missed.Obj
			}
			if typed, ok := before.(*T); ok {
				changed(typed, nil)
			}
		},
	})
	if err == nil {
		go informer.RunWithContext(ctx)
	}
	return err
}

// slimJob keeps little of others' Jobs. An update without managedFields leaves
// them as they are.
func slimJob(job *batchv1.Job) {
	if job.ManagedFields = nil; !ours(job) {
		job.Annotations, job.Spec, job.Status = nil, batchv1.JobSpec{ManagedBy: job.Spec.ManagedBy}, batchv1.JobStatus{}
	}
}

// slimPod drops what no decision reads, since any Pod may be adopted and so all are cached.
func slimPod(pod *corev1.Pod) {
	maps.DeleteFunc(pod.Annotations, func(key, _ string) bool {
		return key != batchv1.JobCompletionIndexAnnotation && key != kube.StartedAnnotation
	})
	pod.ManagedFields = nil
	pod.Spec = corev1.PodSpec{NodeName: pod.Spec.NodeName, InitContainers: pod.Spec.InitContainers}
	for i, c := range pod.Spec.InitContainers {
		pod.Spec.InitContainers[i] = corev1.Container{Name: c.Name, RestartPolicy: c.RestartPolicy}
	}
}

func (r *reconciler) cachedJob(k key) *batchv1.Job {
	object, _, _ := r.jobs.GetByKey(k.String())
	job, _ := object.(*batchv1.Job)
	return job
}

func (r *reconciler) jobChanged(before, after *batchv1.Job) {
	switch {
	case after == nil:
		r.queue.Add(keyOf(before.Namespace, before.Name))
	case before == nil && ours(after), before != nil && before.UID != after.UID:
		r.queue.Add(keyOf(after.Namespace, after.Name))
	case ours(after):
		r.soon(keyOf(after.Namespace, after.Name))
	}
}

func (r *reconciler) podChanged(before, after *corev1.Pod) {
	for _, pod := range [...]*corev1.Pod{before, after} {
		if pod == nil {
			continue
		}
		if k, live := liveKey(pod); live {
			if job := r.cachedJob(k); tracked(pod) || job != nil && ours(job) {
				r.soon(k)
			}
		}
	}
	if after == nil || !ownerless(after) || before != nil && ownerless(before) && maps.Equal(before.Labels, after.Labels) {
		return
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	for m := range r.selectors.Owners(after.Labels) {
		if m.key.Namespace == after.Namespace {
			m.mayAdopt.Store(true)
			r.queue.Add(m.key)
		}
	}
}

// soon asks for a step after the Job's pause, in which more changes can gather.
func (r *reconciler) soon(k key) {
	pause := shortestPause
	r.mu.RLock()
	if m := r.memories[k]; m != nil {
		pause += time.Duration(m.size.Load()) * pausePerPod
	}
	r.mu.RUnlock()
	r.queue.AddAfter(k, min(pause, longestPause))
}

// A large Job has many changes and slow steps; a small one can answer at once.
const (
	shortestPause = 5 * time.Millisecond
	pausePerPod   = 200 * time.Microsecond
	longestPause  = time.Second
)

// podCache holds every Pod of the cluster. It never goes back in time.
type podCache struct{ cache.Indexer }

const liveIndex, ownerlessIndex = "live", "ownerless"

var podIndexes = cache.Indexers{
	liveIndex: func(object any) ([]string, error) {
		if k, ok := liveKey(object.(*corev1.Pod)); ok {
			return []string{k.String()}, nil
		}
		return nil, nil
	},
	ownerlessIndex: func(object any) ([]string, error) {
		if pod := object.(*corev1.Pod); ownerless(pod) {
			return []string{pod.Namespace}, nil
		}
		return nil, nil
	},
}

// liveKey returns the key whose reconcile deals with a Pod. There is none for a Pod
// that has ended and been released, so a step's cost does not grow with completions.
// Nor is there for a custom resource's, unless it has this controller's own finalizer.
func liveKey(pod *corev1.Pod) (k key, ok bool) {
	owner := metav1.GetControllerOfNoCopy(pod)
	switch {
	case ofAJob(pod):
		return keyOf(pod.Namespace, owner.Name), tracked(pod) || !ended(pod)
	case owner == nil || owner.APIVersion == "v1" || owner.APIVersion == "apps/v1":
		return keyOf(pod.Namespace, ""), tracked(pod)
	}
	return keyOf(pod.Namespace, ""), finalizerOn(pod) == ownFinalizer
}

func ofAJob(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == "Job" && owner.APIVersion == "batch/v1"
}

func ownerless(pod *corev1.Pod) bool { return metav1.GetControllerOfNoCopy(pod) == nil }

func ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func (c podCache) indexed(index, value string) []*corev1.Pod {
	objects, _ := c.ByIndex(index, value) // fails only for an unknown index
	pods := make([]*corev1.Pod, len(objects))
	for i, object := range objects {
		pods[i] = object.(*corev1.Pod)
	}
	return pods
}

func (c podCache) live(k key) []*corev1.Pod { return c.indexed(liveIndex, k.String()) }

func (c podCache) liveOf(job *batchv1.Job) []*corev1.Pod {
	return slices.DeleteFunc(c.live(keyOf(job.Namespace, job.Name)), func(pod *corev1.Pod) bool { return !metav1.IsControlledBy(pod, job) })
}

// get returns nil for a Pod that is not there.
func (c podCache) get(namespace, name string) *corev1.Pod {
	object, _, _ := c.GetByKey(namespace + "/" + name)
	pod, _ := object.(*corev1.Pod)
	return pod
}

// await waits a little for the cache to show a version of some Pod, and so all before it.
func (c podCache) await(ctx context.Context, version string) error {
	shown := func(context.Context) (bool, error) { return !older(c.LastStoreSyncResourceVersion(), version), nil }
	if wait.PollUntilContextTimeout(ctx, 2*time.Millisecond, time.Second, true, shown) != nil {
		return errBehind
	}
	return nil
}

// older compares two resource versions of one kind. The empty one is the oldest.
func older(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return order < 0 || err != nil && a == "" && b != ""
}
