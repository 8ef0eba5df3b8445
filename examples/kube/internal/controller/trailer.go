package controller

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// A release waits for a lull in creations, which would otherwise share the rate
// limit with it. It stops waiting once it is overdue, or too many others wait.
const (
	lull          = 250 * time.Millisecond
	overdue       = 2 * time.Minute
	mostWaiting   = 10_000
	trailerWidth  = 8
	checkInterval = 30 * time.Second
)

// trailer releases ended Pods in the background.
type trailer struct {
	pods    podCache
	release func(context.Context, *corev1.Pod) error
	queue   workqueue.TypedRateLimitingInterface[trailing]

	mu sync.Mutex
	// since has each Pod from when it is added until the cache shows it released, so
	// that the plans which name it meanwhile cause no second request.
	since       map[trailing]time.Time
	creating    int
	lastCreated time.Time
}

// trailing is a Pod under one owner. Another that adopts it has yet to count it.
type trailing struct {
	namespace, name string
	pod, owner      types.UID
}

func trailingOf(pod *corev1.Pod) trailing {
	t := trailing{namespace: pod.Namespace, name: pod.Name, pod: pod.UID}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		t.owner = owner.UID
	}
	return t
}

func startTrailer(ctx context.Context, pods podCache, release func(context.Context, *corev1.Pod) error) *trailer {
	retries := workqueue.NewTypedItemExponentialFailureRateLimiter[trailing](time.Second, time.Minute)
	t := &trailer{
		pods: pods, release: release, since: map[trailing]time.Time{},
		queue: workqueue.NewTypedRateLimitingQueueWithConfig(retries, workqueue.TypedRateLimitingQueueConfig[trailing]{Name: "release"}),
	}
	context.AfterFunc(ctx, t.queue.ShutDown)
	for range trailerWidth {
		go func() {
			for item, closed := t.queue.Get(); !closed && ctx.Err() == nil; item, closed = t.queue.Get() {
				t.work(ctx, item)
				t.queue.Done(item)
			}
		}()
	}
	return t
}

func (t *trailer) add(pod *corev1.Pod) {
	item := trailingOf(pod)
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, waiting := t.since[item]; !waiting {
		t.since[item] = time.Now()
		t.queue.Add(item)
	}
}

// giveWay holds releases back until done is called, and for a lull after that.
func (t *trailer) giveWay() (done func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.creating++
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.creating, t.lastCreated = t.creating-1, time.Now()
	}
}

func (t *trailer) mayGo(item trailing) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.creating == 0 && time.Since(t.lastCreated) >= lull || time.Since(t.since[item]) >= overdue || t.queue.Len() >= mostWaiting
}

func (t *trailer) work(ctx context.Context, item trailing) {
	var pod *corev1.Pod
	err := wait.PollUntilContextCancel(ctx, lull/5, true, func(context.Context) (bool, error) {
		if pod = t.pods.get(item.namespace, item.name); pod != nil && (!tracked(pod) || trailingOf(pod) != item) {
			pod = nil
		}
		return pod == nil || t.mayGo(item), nil
	})
	switch {
	case err != nil:
	case pod == nil:
		t.queue.Forget(item)
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.since, item)
	default:
		if err := t.release(ctx, pod); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Could not release a Pod", "namespace", item.namespace)
			t.queue.AddRateLimited(item)
		} else {
			t.queue.AddAfter(item, checkInterval)
		}
	}
}
