package controller

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/jobctl"
)

const (
	widestBatch = 32
	// turn is how long a step goes on with one kind of request. Then it looks at the
	// Job again, and other Jobs get the worker.
	turn = 2 * time.Second
)

// inBatches calls do for the items, width of them at a time. The width doubles after
// a batch that succeeds. An error stops the rest and sets it to 1, so that a doomed
// request is sent once and not a thousand times. What is left after a turn gives errAgain.
func inBatches[T any](items []T, width *int, do func(T) error) error {
	for start := time.Now(); len(items) > 0; {
		if time.Since(start) > turn {
			return errAgain
		}
		batch := items[:min(*width, len(items))]
		errs := make([]error, len(batch))
		var calls sync.WaitGroup
		for i, item := range batch {
			calls.Go(func() { errs[i] = do(item) })
		}
		calls.Wait()
		if err := errors.Join(errs...); err != nil {
			*width = 1
			return err
		}
		items, *width = items[len(batch):], min(*width+len(batch), widestBatch)
	}
	return nil
}

// Create starts slowly. A name that is known to have a Pod is in every later
// snapshot until it is settled, so no plan asks for it again. Every refusal is tried
// again: even an invalid Pod may be the work of a webhook or a LimitRange.
func (e *executor) Create(ctx context.Context, job jobctl.Job, creations []jobctl.Creation) error {
	defer e.trailer.giveWay()()
	var created tally
	err := inBatches(creations, &e.batch, func(c jobctl.Creation) error {
		if pod := e.pods.get(e.key.Namespace, c.Name); pod != nil {
			e.exists(pod)
			return nil
		}
		pods := e.api.CoreV1().Pods(e.key.Namespace)
		pod := kube.NewPod(e.object, job, c)
		kube.SetFinalizer(pod, controllerName)
		pod, err := pods.Create(ctx, pod, metav1.CreateOptions{})
		switch countWrite("create", err); {
		case err == nil:
			e.asked(c.Name, false)
			e.wrote(pod.ResourceVersion)
			created.add(c.Name)
			return nil
		case apierrors.IsAlreadyExists(err):
			if pod, err = pods.Get(ctx, c.Name, metav1.GetOptions{}); err == nil {
				e.exists(pod)
			}
			return err
		case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause), ctx.Err() != nil:
			return err
		}
		e.event(corev1.EventTypeWarning, "FailedCreate", "Error creating: %v", err)
		if !denied(err) {
			e.doubt(time.Now().Add(e.settleTime))
		}
		return err
	})
	if created.count > 0 {
		e.event(corev1.EventTypeNormal, "SuccessfulCreate", "Created %s", &created)
	}
	return err
}

// exists has the next snapshot account for a Pod that was to be created.
func (e *executor) exists(pod *corev1.Pod) {
	e.asked(pod.Name, !metav1.IsControlledBy(pod, e.object))
	e.wrote(pod.ResourceVersion)
	e.soon(e.key)
}

// denied reports whether the API server answered that it did nothing.
func denied(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && status.Status().Code/100 == 4
}

// Delete skips a Pod that the cache does not show as the Job's. If there is one, a
// later plan asks again; if it is another's, it is to stay.
func (e *executor) Delete(ctx context.Context, _ jobctl.Job, deletions []jobctl.Deletion) error {
	var deleted tally
	err := inBatches(deletions, new(widestBatch), func(d jobctl.Deletion) error {
		pod := e.pods.get(e.key.Namespace, d.Name)
		if pod == nil || !metav1.IsControlledBy(pod, e.object) {
			return nil
		}
		if grace := pod.DeletionGracePeriodSeconds; grace != nil && (*grace == 0 || !d.Force) {
			return nil
		}
		options := metav1.NewPreconditionDeleteOptions(string(pod.UID))
		if d.Force {
			options.GracePeriodSeconds = new(int64(0))
		}
		// Unlike the typed call, this one gives the Pod's new version.
		var after corev1.Pod
		err := e.api.CoreV1().RESTClient().Delete().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).Body(options).Do(ctx).Into(&after)
		switch countWrite("delete", err); {
		case err == nil:
			e.wrote(after.ResourceVersion)
			deleted.add(d.Name + " (" + string(d.Reason) + ")")
		case apierrors.IsNotFound(err):
			return nil
		case !apierrors.IsConflict(err):
			e.event(corev1.EventTypeWarning, "FailedDelete", "Error deleting: %v", err)
		}
		return err
	})
	if deleted.count > 0 {
		e.event(corev1.EventTypeNormal, "SuccessfulDelete", "Deleted %s", &deleted)
	}
	return err
}

// Release lets the finalizers of Pods that have ended trail behind. A Pod that is
// being deleted, or still runs, loses its own at once: someone may be waiting.
func (e *executor) Release(ctx context.Context, _ jobctl.Job, names []string) error {
	var urgent []*corev1.Pod
	for _, name := range names {
		switch pod := e.pods.get(e.key.Namespace, name); {
		case pod == nil:
		case ofAJob(pod) && !metav1.IsControlledBy(pod, e.object): // that Job's reconcile deals with it
		case ended(pod) && pod.DeletionTimestamp == nil:
			e.trailer.add(pod)
		default:
			urgent = append(urgent, pod)
		}
	}
	return e.releaseNow(ctx, urgent)
}

func (r *reconciler) releaseNow(ctx context.Context, pods []*corev1.Pod) error {
	pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !tracked(pod) })
	return inBatches(pods, new(widestBatch), func(pod *corev1.Pod) error { return r.release(ctx, pod) })
}

func (r *reconciler) release(ctx context.Context, pod *corev1.Pod) error {
	change := metaPatch{DropFinalizer: []string{finalizerOn(pod)}}
	if ownerless(pod) {
		change.Version = pod.ResourceVersion // a Job may be adopting it
	}
	_, err := r.patch(ctx, "release", pod, change)
	return err
}
