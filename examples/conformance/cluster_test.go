package conformance

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/utils/ptr"
)

// cluster is an API server in memory, for one Job or one CronJob. Each side gets its own.
type cluster struct {
	mu       sync.Mutex // the upstream controllers call from many goroutines
	pods     *store[*corev1.Pod]
	jobs     *store[*batchv1.Job]
	cronJobs *store[*batchv1.CronJob]

	events  []func()      // informer events that are yet to be delivered
	written chan struct{} // signalled on each write
	calls   view          // the creations and deletions since the last frame
	born    map[string]int

	// The stand-ins for kubelets and the Job controller hear of new work through these.
	podCreated, podDeleted func(*corev1.Pod)
	jobCreated             func(*batchv1.Job)

	agenda []appointment
}

func newCluster() *cluster {
	c := &cluster{written: make(chan struct{}, 1), calls: view{}, born: map[string]int{}}
	c.pods, c.jobs, c.cronJobs = newStore[*corev1.Pod](c), newStore[*batchv1.Job](c), newStore[*batchv1.CronJob](c)
	c.podCreated, c.podDeleted, c.jobCreated = func(*corev1.Pod) {}, func(*corev1.Pod) {}, func(*batchv1.Job) {}
	return c
}

// lock begins a transaction. The function that it returns ends it, and delivers its events.
func (c *cluster) lock() (commit func()) {
	c.mu.Lock()
	return func() {
		for _, event := range c.events {
			event()
		}
		c.events = nil
		c.mu.Unlock()
	}
}

// now returns the time as an API server stores it.
func now() metav1.Time { return metav1.Unix(time.Now().Unix(), 0) }

// birth names a new Pod by its completion index, if any, and by how many had that index before. So
// the two sides' Pods correspond, whatever their names. The nanoseconds of its creation time are
// unique, which leaves no ties in the order of deletion: upstream breaks those at random.
func (c *cluster) birth(pod *corev1.Pod, at time.Time) {
	index := pod.Annotations[batchv1.JobCompletionIndexAnnotation]
	c.born[index]++
	number, _ := strconv.Atoi(index)
	pod.UID = types.UID(fmt.Sprintf("%s#%d", index, c.born[index]))
	pod.CreationTimestamp = metav1.NewTime(at.Add(time.Duration(c.born[index] + 100*(number+1))))
	if pod.Namespace = namespace; pod.Name == "" {
		pod.Name = fmt.Sprintf("%sx%d", pod.GenerateName, c.pods.version)
	}
}

func (c *cluster) createPod(pod *corev1.Pod) (*corev1.Pod, error) {
	defer c.lock()()
	if _, err := c.pods.get(pod.Name); err == nil {
		return nil, apierrors.NewAlreadyExists(schema.GroupResource{}, pod.Name)
	}
	pod = pod.DeepCopy()
	c.birth(pod, now().Time)
	pod.Status.Phase = corev1.PodPending
	c.calls[field{created, string(pod.UID)}] = describePod(pod)
	c.podCreated(c.pods.put(pod))
	return pod, nil
}

// patchPod applies a strategic merge patch, of which only the owners and finalizers are kept.
func (c *cluster) patchPod(name string, patch []byte) (*corev1.Pod, error) {
	return c.editPod(name, func(pod *corev1.Pod) {
		var before, after metav1.PartialObjectMetadata
		before.OwnerReferences, before.Finalizers = pod.OwnerReferences, pod.Finalizers
		check(json.Unmarshal(must(strategicpatch.StrategicMergePatch(must(json.Marshal(before)), patch, before)), &after))
		pod.OwnerReferences, pod.Finalizers = after.OwnerReferences, after.Finalizers
	})
}

func (c *cluster) editPod(name string, change func(*corev1.Pod)) (*corev1.Pod, error) {
	defer c.lock()()
	pod, err := c.pods.get(name)
	if err != nil {
		return nil, err
	}
	pod = pod.DeepCopy()
	change(pod)
	c.keepOrRemove(pod)
	return pod, nil
}

func (c *cluster) deletePod(name string) error {
	defer c.lock()()
	pod, err := c.pods.get(name)
	if err == nil && pod.DeletionTimestamp == nil {
		c.calls[field{deleted, string(pod.UID)}] = "yes"
		c.terminate(pod.DeepCopy())
	}
	return err
}

// terminate begins a Pod's deletion. One with nothing to stop gets no grace.
func (c *cluster) terminate(pod *corev1.Pod) {
	grace := int64(corev1.DefaultTerminationGracePeriodSeconds)
	if pod.Spec.NodeName == "" || hasEnded(pod) {
		grace = 0
	}
	setDeleted(pod, now().Time, grace)
	c.keepOrRemove(pod)
	c.podDeleted(pod)
}

func setDeleted(pod *corev1.Pod, at time.Time, grace int64) {
	pod.DeletionTimestamp = ptr.To(metav1.NewTime(at.Add(time.Duration(grace) * time.Second)))
	pod.DeletionGracePeriodSeconds = &grace
}

func (c *cluster) keepOrRemove(pod *corev1.Pod) {
	if pod.DeletionTimestamp != nil && *pod.DeletionGracePeriodSeconds == 0 && len(pod.Finalizers) == 0 {
		c.pods.remove(pod)
	} else {
		c.pods.put(pod)
	}
}

func (c *cluster) getJob(name string) (*batchv1.Job, error) { return c.jobs.get(name) }

func (c *cluster) createJob(job *batchv1.Job) (*batchv1.Job, error) {
	defer c.lock()()
	if _, err := c.jobs.get(job.Name); err == nil {
		return nil, apierrors.NewAlreadyExists(schema.GroupResource{}, job.Name)
	}
	job = job.DeepCopy()
	// A run is known by its tick, whatever its name.
	job.UID = types.UID(job.Annotations[batchv1.CronJobScheduledTimestampAnnotation])
	job.Namespace, job.CreationTimestamp = namespace, now()
	c.calls[field{created, string(job.UID)}] = describeJob(job)
	c.jobCreated(c.jobs.put(job))
	return job, nil
}

// deleteJob removes a CronJob's Job at once. Any other stays, as if it waited for its Pods to go.
func (c *cluster) deleteJob(name string) error {
	defer c.lock()()
	job, err := c.jobs.get(name)
	if err != nil || job.DeletionTimestamp != nil {
		return err
	}
	c.calls[field{deleted, string(job.UID)}] = "yes"
	if job = job.DeepCopy(); len(job.OwnerReferences) > 0 {
		c.jobs.remove(job)
	} else {
		job.DeletionTimestamp = ptr.To(now())
		c.jobs.put(job)
	}
	return nil
}

func (c *cluster) saveJobStatus(job *batchv1.Job) (*batchv1.Job, error) {
	job = job.DeepCopy()
	cutToSeconds(job.Status.StartTime)
	cutToSeconds(job.Status.CompletionTime)
	for i := range job.Status.Conditions {
		cutToSeconds(&job.Status.Conditions[i].LastTransitionTime)
	}
	return save(c.jobs, job)
}

func (c *cluster) getCronJob(name string) (*batchv1.CronJob, error) {
	cronJob, err := c.cronJobs.get(name)
	return cronJob.DeepCopy(), err
}

func (c *cluster) saveCronJobStatus(cronJob *batchv1.CronJob) (*batchv1.CronJob, error) {
	return save(c.cronJobs, cronJob.DeepCopy())
}

func save[T object[T]](s *store[T], obj T) (T, error) {
	defer s.cluster.lock()()
	old, err := s.get(obj.GetName())
	if err == nil && old.GetResourceVersion() != obj.GetResourceVersion() {
		err = apierrors.NewConflict(schema.GroupResource{}, obj.GetName(), errors.New("it has changed"))
	}
	if err != nil {
		return old, err
	}
	return s.put(obj).DeepCopy(), nil
}

func cutToSeconds(t *metav1.Time) {
	if t != nil {
		*t = metav1.Unix(t.Unix(), 0)
	}
}

func hasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func isActive(pod *corev1.Pod) bool { return !hasEnded(pod) && pod.DeletionTimestamp == nil }
