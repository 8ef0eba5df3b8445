package controller

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/pager"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/selector"
)

// executor is the drive.Executor of one step of one Job.
type executor struct {
	*reconciler
	*memory
	object *batchv1.Job
}

// unknownLag is longer than any Job lives.
const unknownLag = 100 * 365 * 24 * time.Hour

// Observe reads the cache.
//
// No number of seconds bounds how far a cache lags. But a plan uses the lag only to
// conclude that a Pod which it does not see does not exist, and only the controller
// creates those Pods. So the lag is zero once the cache has reached the version of
// the last one created. While a creation may be under way whose answer never came,
// the lag is unknown, and the plan concludes nothing.
func (e *executor) Observe(ctx context.Context, job jobctl.Job) (jobctl.Snapshot, error) {
	if err := e.endDoubt(ctx); err != nil {
		return jobctl.Snapshot{}, err
	}
	if err := e.pods.await(ctx, e.written); err != nil {
		return jobctl.Snapshot{}, err
	}
	e.round++
	pods := e.pods.liveOf(e.object)
	e.size.Store(int64(len(pods)))
	for _, pod := range pods {
		e.known[pod.Name] = knowledge{listedIn: e.round}
	}
	if err := e.claim(ctx, job, pods); err != nil {
		return jobctl.Snapshot{}, err
	}

	var gone []jobctl.Pod
	now := time.Now()
	for name, known := range e.known {
		if known.listedIn == e.round {
			continue
		}
		switch pod := e.pods.get(e.key.Namespace, name); {
		case pod == nil && known.taken:
			gone = append(gone, jobctl.Pod{Name: name, Released: true, Disowned: true})
		case pod == nil:
			gone = append(gone, jobctl.Pod{Name: name, Released: true, Finished: now, Conditions: []jobctl.PodCondition{{Type: jobctl.PodLost}}})
		case !metav1.IsControlledBy(pod, e.object):
			gone = append(gone, jobctl.Pod{Name: name, Released: !tracked(pod), Disowned: true})
		default: // ended and released, though perhaps by someone else
			pods = append(pods, pod)
		}
	}
	snapshot := kube.Snapshot(job, pods, now, 0)
	snapshot.Monotonic = true
	job.Identify(gone)
	snapshot.Failed = append(snapshot.Failed, gone...)
	if !e.doubtUntil.IsZero() {
		snapshot.Lag = unknownLag
	}
	return snapshot, nil
}

// endDoubt asks the API server which Pods exist, once no more can appear.
func (e *executor) endDoubt(ctx context.Context) error {
	if e.doubtUntil.IsZero() || time.Now().Before(e.doubtUntil) {
		return nil
	}
	pods := e.metadata.Resource(corev1.SchemeGroupVersion.WithResource("pods")).Namespace(e.key.Namespace)
	page := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return pods.List(ctx, options)
	}
	err := pager.New(page).EachListItem(ctx, metav1.ListOptions{LabelSelector: e.owner.Selector.String()}, func(pod runtime.Object) error {
		e.wrote(pod.(metav1.Object).GetResourceVersion())
		return nil
	})
	if err == nil {
		e.doubtUntil = time.Time{}
	}
	return err
}

// claim adopts the Pods that match and have no owner, and gives up those that have
// stopped matching. It returns errAgain if there were any.
func (e *executor) claim(ctx context.Context, job jobctl.Job, pods []*corev1.Pod) error {
	if job.Deleting || job.Status.Finished() {
		return nil
	}
	var changing []*corev1.Pod
	consider := func(pods []*corev1.Pod, controller string, wanted selector.Claim) {
		for _, pod := range pods {
			seen := selector.Pod{Namespace: pod.Namespace, Labels: pod.Labels, ControllerUID: controller, Deleting: pod.DeletionTimestamp != nil}
			if e.owner.Claim(seen) == wanted {
				changing = append(changing, pod)
			}
		}
	}
	consider(pods, e.owner.UID, selector.Release)
	if e.mayAdopt.Swap(false) {
		consider(e.pods.indexed(ownerlessIndex, e.key.Namespace), "", selector.Adopt)
	}
	if len(changing) == 0 {
		return nil
	}
	e.mayAdopt.Store(true) // look again, in case a request fails
	// A Job that has just been deleted would take its new Pods with it.
	if err := e.confirm(ctx); err != nil {
		return err
	}
	err := inBatches(changing, new(widestBatch), func(pod *corev1.Pod) error {
		change, action := disownment(pod, e.object.UID), "disown"
		if ownerless(pod) {
			change, action = adoption(pod, e.object), "adopt"
		}
		version, err := e.patch(ctx, action, pod, change)
		e.wrote(version)
		return err
	})
	return cmp.Or(err, errAgain)
}

// noteStarts writes on Pods when they started, before they forget it.
func (e *executor) noteStarts(ctx context.Context) error {
	now := time.Now()
	pods := slices.DeleteFunc(e.pods.liveOf(e.object), func(pod *corev1.Pod) bool {
		return ended(pod) || pod.DeletionTimestamp != nil || kube.StartNote(pod, now) == ""
	})
	return inBatches(pods, new(widestBatch), func(pod *corev1.Pod) error {
		version, err := e.patch(ctx, "annotate", pod, metaPatch{Annotations: map[string]string{kube.StartedAnnotation: kube.StartNote(pod, now)}})
		e.wrote(version)
		return err
	})
}

// metaPatch is a strategic merge patch of a Pod's metadata. The UID and any version
// are conditions.
type metaPatch struct {
	UID           types.UID         `json:"uid"`
	Version       string            `json:"resourceVersion,omitempty"`
	Annotations   map[string]string `json:"annotations,omitempty"`
	Owners        []any             `json:"ownerReferences,omitempty"`
	AddFinalizer  []string          `json:"finalizers,omitempty"`
	DropFinalizer []string          `json:"$deleteFromPrimitiveList/finalizers,omitempty"`
}

func adoption(pod *corev1.Pod, job *batchv1.Job) metaPatch {
	return metaPatch{Version: pod.ResourceVersion, Owners: []any{kube.OwnerReference(job)}, AddFinalizer: []string{ownFinalizer}}
}

func disownment(pod *corev1.Pod, job types.UID) metaPatch {
	owner := map[string]string{"$patch": "delete", "uid": string(job)}
	return metaPatch{Version: pod.ResourceVersion, Owners: []any{owner}, DropFinalizer: []string{finalizerOn(pod)}}
}

// patch returns the Pod's new version. A Pod that is gone is no error, and has none.
func (r *reconciler) patch(ctx context.Context, action string, pod *corev1.Pod, change metaPatch) (version string, err error) {
	change.UID = pod.UID
	body, err := json.Marshal(map[string]metaPatch{"metadata": change})
	if err != nil {
		return "", err
	}
	patched, err := r.api.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, body, metav1.PatchOptions{})
	switch countWrite(action, err); {
	case err == nil:
		return patched.ResourceVersion, nil
	case apierrors.IsNotFound(err):
		return "", nil
	}
	return "", fmt.Errorf("patching Pod %s: %w", pod.Name, err)
}
