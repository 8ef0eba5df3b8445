//go:build linux

package cluster

import (
	"cmp"
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	informers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// FateAnnotation on a Pod tells the Kubelet what to make of it. So does a label of that
// name. Without either the Pod succeeds at once.
const FateAnnotation = "stand-in/fate"

// The fates.
const (
	Fail    = "fail"    // it exits with 1 at once
	Run     = "run"     // it runs until it is deleted
	Pending = "pending" // it never starts
	Stuck   = "stuck"   // it runs, and does not stop when it is deleted
)

// Kubelet writes the status of all Pods, and finishes off those that are being
// deleted. It runs no command.
type Kubelet struct {
	client kubernetes.Interface
	pods   cache.Store

	mu      sync.Mutex
	created map[string]int
}

// StartKubelet starts a Kubelet that works until ctx ends.
func StartKubelet(ctx context.Context, client kubernetes.Interface) (*Kubelet, error) {
	informer := informers.NewPodInformer(client, metav1.NamespaceAll, 0, nil)
	k := &Kubelet{client: client, pods: informer.GetStore(), created: map[string]int{}}
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedItemBasedRateLimiter[string]())
	changed := func(before, after any) {
		pod := after.(*corev1.Pod)
		if before == nil || before.(*corev1.Pod).UID != pod.UID {
			k.mu.Lock()
			k.created[pod.Namespace]++
			k.mu.Unlock()
		}
		queue.Add(cache.MetaObjectToName(pod).String())
	}
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: func(pod any) { changed(nil, pod) }, UpdateFunc: changed})
	if err != nil {
		return nil, err
	}
	go informer.RunWithContext(ctx)
	context.AfterFunc(ctx, queue.ShutDown)
	for range 16 {
		go func() {
			for key, closed := queue.Get(); !closed; key, closed = queue.Get() {
				if err := k.tend(ctx, key); err == nil || apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
					queue.Forget(key) // a newer version brings it back
				} else {
					queue.AddRateLimited(key)
				}
				queue.Done(key)
			}
		}()
	}
	cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	return k, ctx.Err()
}

// Created returns how many Pods have ever been seen in a namespace.
func (k *Kubelet) Created(namespace string) int {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.created[namespace]
}

// Held returns how many of a namespace's Pods have a finalizer, without asking the API server.
func (k *Kubelet) Held(namespace string) (n int) {
	for _, object := range k.pods.List() {
		if pod := object.(*corev1.Pod); pod.Namespace == namespace && len(pod.Finalizers) > 0 {
			n++
		}
	}
	return n
}

func (k *Kubelet) tend(ctx context.Context, key string) error {
	object, exists, err := k.pods.GetByKey(key)
	if !exists {
		return err
	}
	cached := object.(*corev1.Pod)
	pods, phase, fate := k.client.CoreV1().Pods(cached.Namespace), cached.Status.Phase, cmp.Or(cached.Annotations[FateAnnotation], cached.Labels[FateAnnotation])
	deleted, ended := cached.DeletionTimestamp != nil, phase == corev1.PodSucceeded || phase == corev1.PodFailed
	var status corev1.PodStatus
	switch {
	case deleted && ended && *cached.DeletionGracePeriodSeconds > 0:
		options := metav1.NewPreconditionDeleteOptions(string(cached.UID))
		options.GracePeriodSeconds = new(int64(0))
		return pods.Delete(ctx, cached.Name, *options)
	case deleted && !ended && fate != Stuck:
		status = Exited(cached, 143)
	case deleted || phase != corev1.PodPending || fate == Pending:
		return nil
	case (fate == Run || fate == Stuck) && cached.Spec.NodeName == "": // without a node it has no grace period
		return pods.Bind(ctx, &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: cached.Name}, Target: corev1.ObjectReference{Name: "stand-in"}}, metav1.CreateOptions{})
	case fate == Run || fate == Stuck:
		status = Running(cached, 0)
	case fate == Fail:
		status = Exited(cached, 1)
	default:
		status = Exited(cached, 0)
	}
	pod := *cached
	pod.Status = status
	_, err = pods.UpdateStatus(ctx, &pod, metav1.UpdateOptions{})
	return err
}

// Running returns the status of a ready Pod whose containers have each restarted so often.
func Running(pod *corev1.Pod, restarts int32) corev1.PodStatus {
	state := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}}
	return status(pod, corev1.PodRunning, corev1.ConditionTrue, corev1.ContainerStatus{State: state, Ready: true, RestartCount: restarts})
}

// Exited returns the status of a Pod whose containers have all just exited with a code.
func Exited(pod *corev1.Pod, code int32) corev1.PodStatus {
	phase, reason := corev1.PodSucceeded, "Completed"
	if code != 0 {
		phase, reason = corev1.PodFailed, "Error"
	}
	exit := &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason, StartedAt: pod.CreationTimestamp, FinishedAt: metav1.Now()}
	return status(pod, phase, corev1.ConditionFalse, corev1.ContainerStatus{State: corev1.ContainerState{Terminated: exit}})
}

func status(pod *corev1.Pod, phase corev1.PodPhase, ready corev1.ConditionStatus, each corev1.ContainerStatus) corev1.PodStatus {
	status := corev1.PodStatus{
		Phase: phase, StartTime: &pod.CreationTimestamp, QOSClass: pod.Status.QOSClass,
		Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready, LastTransitionTime: metav1.Now()}},
	}
	for _, c := range pod.Spec.Containers {
		each.Name, each.Image = c.Name, c.Image
		status.ContainerStatuses = append(status.ContainerStatuses, each)
	}
	return status
}
