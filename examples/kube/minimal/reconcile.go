// Package minimal is the least that a Job controller on the adapter has to do. It
// makes one request at a time, adopts no Pod, notes no starts, and does not report a
// Pod that is lost or another's. The controller in cmd/controller does all that.
package minimal

import (
	"context"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/jobplan/jobplan/examples/kube"
)

const controller = "minimal"

// lag allows for a creation that timed out, and takes effect all the same. A cache
// would need more, and nothing says how much.
const lag = time.Minute

var dropFinalizer = client.RawPatch(types.StrategicMergePatchType,
	[]byte(`{"metadata": {"$deleteFromPrimitiveList/finalizers": ["`+kube.FinalizerOf(controller)+`"]}}`))

// Reconcile takes one step for a Job, with a client that does not cache. Call it
// again when the Job or a Pod changes, and at wake unless that is zero.
func Reconcile(ctx context.Context, c client.Client, object *batchv1.Job) (wake time.Time, err error) {
	job, err := kube.Job(object)
	if err != nil {
		return wake, err
	}
	var pods corev1.PodList
	if err := c.List(ctx, &pods, client.InNamespace(object.Namespace)); err != nil {
		return wake, err
	}
	plan, err := kube.Reconcile(job, kube.Controlled(object, pods.Items), time.Now(), lag, kube.Monotonic)
	if err != nil {
		return wake, err
	}
	if plan.Changed || len(plan.Create) > 0 {
		kube.SetJobStatus(object, plan.Status)
		if err := c.Status().Update(ctx, object); err != nil { // fails if the Job is stale
			return wake, err
		}
	}
	for _, d := range plan.Delete {
		if err := c.Delete(ctx, pod(object, d.Name), grace(d.Force)); client.IgnoreNotFound(err) != nil {
			return wake, err
		}
	}
	for _, creation := range plan.Create {
		pod := kube.NewPod(object, job, creation)
		kube.SetFinalizer(pod, controller)
		if err := c.Create(ctx, pod); client.IgnoreAlreadyExists(err) != nil {
			return wake, err
		}
	}
	for _, name := range plan.Release {
		if err := c.Patch(ctx, pod(object, name), dropFinalizer); client.IgnoreNotFound(err) != nil {
			return wake, err
		}
	}
	return plan.Wake, nil
}

func pod(owner *batchv1.Job, name string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: owner.Namespace, Name: name}}
}

func grace(force bool) client.DeleteOption {
	if force {
		return client.GracePeriodSeconds(0)
	}
	return &client.DeleteOptions{}
}
