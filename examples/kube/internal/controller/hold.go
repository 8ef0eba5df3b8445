package controller

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/jobctl"
)

// onHold is the condition of a Job on which nothing can be decided until it is edited.
const onHold batchv1.JobConditionType = "OnHold"

func isHold(c batchv1.JobCondition) bool { return c.Type == onHold }

func held(job *batchv1.Job) bool { return slices.ContainsFunc(job.Status.Conditions, isHold) }

// holdReason returns the reason for a hold, if err is one that only an edit of the
// Job can mend.
func holdReason(err error) string {
	if bad, ok := errors.AsType[*kube.AnnotationError](err); ok {
		if bad.Key == kube.LedgerAnnotation {
			return "DamagedLedger"
		}
		return "InvalidExtensions"
	}
	if errors.As(err, new(jobctl.FieldErrors)) {
		return "UnsupportedSpec"
	}
	return ""
}

// hold says on the Job why it is on hold, unless it says so already.
func (e *executor) hold(ctx context.Context, reason string, cause error) error {
	message, now := oneLine(cause.Error()), metav1.Now()
	said := func(c batchv1.JobCondition) bool { return isHold(c) && c.Message == message }
	if e.over() || slices.ContainsFunc(e.object.Status.Conditions, said) {
		return nil
	}
	e.event(corev1.EventTypeWarning, reason, "The Job is on hold: %s", message)
	next := e.withoutHold()
	next.Status.Conditions = append(next.Status.Conditions, batchv1.JobCondition{
		Type: onHold, Status: corev1.ConditionTrue, Reason: reason, Message: message, LastProbeTime: now, LastTransitionTime: now,
	})
	_, err := e.write(ctx, next) // not update, since the ledger may be unsound
	return err
}

// endHold takes the condition off a Job for which a plan could be made.
func (e *executor) endHold(ctx context.Context) error {
	return cmp.Or(e.update(ctx, e.withoutHold()), errAgain)
}

func (e *executor) withoutHold() *batchv1.Job {
	next := e.object.DeepCopy()
	next.Status.Conditions = slices.DeleteFunc(next.Status.Conditions, isHold)
	return next
}

// over reports whether the Job is past needing the outcomes of its Pods.
func (e *executor) over() bool { return e.object.DeletionTimestamp != nil || kube.Finished(e.object) }

// letGo releases the Pods of a Job that cannot count them, once it has no use for
// their outcomes. A namespace that is being deleted waits for its Pods to go before it
// deletes its Jobs, so the Job itself does not show that.
func (e *executor) letGo(ctx context.Context) error {
	pods := e.pods.liveOf(e.object)
	if !e.over() {
		if !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil && tracked(pod) }) {
			return nil
		}
		namespace, err := e.api.CoreV1().Namespaces().Get(ctx, e.key.Namespace, metav1.GetOptions{})
		if err != nil || namespace.DeletionTimestamp == nil {
			e.queue.AddAfter(e.key, 10*time.Second) // namespaces are not watched
			return err
		}
	}
	return e.releaseNow(ctx, pods)
}
