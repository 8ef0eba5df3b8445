package conformance

import (
	"sync/atomic"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"
)

// stopwatch times the syncs of an upstream controller, which exports no way to call one. It stands
// in for the cache from which each sync first reads its object, and queues the object again at every
// read, so that the worker never rests.
//
// Every other read finds nothing. That makes the controller forget what it expects of the sync
// before, and measures a trip through its queue, which is taken off the time.
type stopwatch struct {
	cache.Indexer
	enqueue func()

	// reads counts down. An even one begins a sync, and an odd one an empty trip.
	reads int
	last  time.Time
	total time.Duration
	done  chan struct{}
}

func newStopwatch[T object[T]](s *store[T]) *stopwatch {
	obj := s.list()[0]
	return &stopwatch{Indexer: s.indexer, enqueue: func() { s.handlers[0].OnAdd(obj, false) }, done: make(chan struct{})}
}

func (s *stopwatch) GetByKey(key string) (item any, exists bool, err error) {
	since := time.Since(s.last)
	if s.reads--; s.reads%2 == 1 {
		s.total += since
	} else if !s.last.IsZero() {
		s.total -= since
	}
	if s.reads == 0 {
		s.done <- struct{}{}
		return nil, false, nil
	}
	s.enqueue()
	if s.last = time.Now(); s.reads%2 == 1 {
		return nil, false, nil
	}
	return s.Indexer.GetByKey(key)
}

func (s *stopwatch) time(n int) time.Duration {
	s.reads, s.total, s.last = 2*n+1, 0, time.Time{}
	s.enqueue()
	<-s.done
	return s.total
}

// freeAPI answers every write at once, stores nothing, and counts.
type freeAPI struct {
	api
	pod                       *corev1.Pod
	creations, patches, saves atomic.Int64
}

func (f *freeAPI) createPod(pod *corev1.Pod) (*corev1.Pod, error) {
	f.creations.Add(1)
	pod.ResourceVersion = f.pod.ResourceVersion
	return pod, nil
}

func (f *freeAPI) patchPod(string, []byte) (*corev1.Pod, error) {
	f.patches.Add(1)
	return f.pod, nil
}

func (f *freeAPI) createJob(job *batchv1.Job) (*batchv1.Job, error) {
	f.creations.Add(1)
	return job, nil
}

func (f *freeAPI) saveJobStatus(job *batchv1.Job) (*batchv1.Job, error) {
	f.saves.Add(1)
	return job, nil
}

func (f *freeAPI) saveCronJobStatus(cronJob *batchv1.CronJob) (*batchv1.CronJob, error) {
	f.saves.Add(1)
	return cronJob, nil
}

// work is what one decision comes to.
type work struct {
	creations, releases int
	saves               bool
}

// workOf returns what two syncs in a row each come to.
func (f *freeAPI) workOf(sync timer) work {
	sync(2)
	return work{int(f.creations.Load()) / 2, int(f.patches.Load()) / 2, f.saves.Load() > 0}
}
