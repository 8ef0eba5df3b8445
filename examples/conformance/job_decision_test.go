package conformance

import (
	"slices"
	"strconv"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/jobctl"
)

func TestJobDecisions(t *testing.T) {
	suite{share: 5_000, all: 100_000, features: jobFeatures, excuses: []string{cleanUp, oneList}}.run(t, func(seed uint64) finding {
		return compareJobs(t, jobDecision(seed))
	})
}

// jobDecision starts the controllers on a Job that is under way, with Pods in any state. The Pods
// then stand still for longer than any retry delay, which shows what each side has set a timer for.
func jobDecision(seed uint64) scenario {
	return scenario{start: epoch, length: 11 * time.Minute, stage: func(c *cluster) {
		d := diceFor(seed, "decision")
		job := must(jobAdmission.create(newJob(drawJobSpec(d))))
		drawStatus(d, job)
		var pods []*corev1.Pod
		if d.percent(70) {
			pods = plannedPods(d, job)
		}
		planned := len(pods)
		for range pick(d, 0, 0, 0, 1, 2, 4, 8) {
			pods = append(pods, podOf(job, d.count(-1, ptr.Deref(job.Spec.Completions, 0)+1)))
		}
		endings := pick(d, 0, 20, 50, 90)
		for i, pod := range pods {
			c.birth(pod, ago(d.between(61, 64)).Time)
			if drawPodState(d, pod, endings); i >= planned && !isFinished(job) {
				drawTies(d, pod)
			}
			if isTracked(pod) && !isFinished(job) {
				job.Status.Active++
			}
			c.pods.put(pod)
		}
		if d.percent(2) {
			job.DeletionTimestamp = ptr.To(ago(1))
		}
		c.jobs.put(job)
	}}
}

func ago(seconds int) metav1.Time { return metav1.Unix(now().Unix()-int64(seconds), 0) }

// drawStatus gives the Job a past.
func drawStatus(d dice, job *batchv1.Job) {
	spec, status := &job.Spec, &job.Status
	enter := func(kind batchv1.JobConditionType, holds corev1.ConditionStatus, reason, message string) {
		status.Conditions = append(status.Conditions, batchv1.JobCondition{
			Type: kind, Status: holds, Reason: reason, Message: message, LastTransitionTime: ago(3),
		})
	}
	switch n := d.IntN(100); {
	case n < 10:
		return
	case n < 20:
		enter(batchv1.JobSuspended, corev1.ConditionTrue, "JobSuspended", "Job suspended")
	case n < 25:
		enter(batchv1.JobSuspended, corev1.ConditionFalse, "JobResumed", "Job resumed")
		fallthrough
	default:
		status.StartTime = ptr.To(ago(pick(d, 4, 9, 10, 19, 20, 29, 30, 44, 60, 89)))
	}
	status.Failed = pick[int32](d, 0, 0, 0, 1, 2, 6)
	if !isIndexed(job) {
		status.Succeeded = pick(d, 0, d.count(0, ptr.Deref(spec.Completions, 1)))
	} else {
		completed := drawIndexes(d, *spec.Completions+pick[int32](d, 0, 0, 0, 2), pick(d, 0, 30, 70))
		status.CompletedIndexes, status.Succeeded = jobctl.IndexesOf(completed...).String(), int32(len(completed))
		if spec.BackoffLimitPerIndex != nil {
			failed := slices.DeleteFunc(drawIndexes(d, *spec.Completions, pick(d, 0, 0, 30)), func(i int32) bool { return slices.Contains(completed, i) })
			status.FailedIndexes = ptr.To(jobctl.IndexesOf(failed...).String())
		}
		if len(completed) > 0 && completed[len(completed)-1] >= *spec.Completions {
			spec.Parallelism = spec.Completions // only so can a Job shrink
		}
	}
	if status.StartTime == nil {
		return
	}
	if d.percent(3) {
		enter(batchv1.JobFailureTarget, corev1.ConditionTrue, batchv1.JobReasonDeadlineExceeded, "")
		if spec.ManagedBy == nil && d.percent(40) {
			enter(batchv1.JobFailed, corev1.ConditionTrue, batchv1.JobReasonDeadlineExceeded, "")
		}
	} else if spec.SuccessPolicy != nil && d.percent(10) {
		enter(batchv1.JobSuccessCriteriaMet, corev1.ConditionTrue, batchv1.JobReasonSuccessPolicy, "")
	}
}

// plannedPods has jobplan start some Pods under an earlier, roomier spec, and leaves its ledger in
// the Job. To upstream they are Pods like any other.
func plannedPods(d dice, object *batchv1.Job) (pods []*corev1.Pod) {
	job := must(kube.Job(object))
	job.Status = jobctl.Status{CompletedIndexes: job.Status.CompletedIndexes, FailedIndexes: job.Status.FailedIndexes}
	spec := &job.Spec
	spec.Suspend, spec.ActiveDeadlineSeconds, spec.SuccessPolicy, spec.MaxFailedIndexes = nil, nil, nil, nil
	spec.Parallelism = ptr.To(pick(d, *spec.Parallelism, d.count(1, 8)))
	if isIndexed(object) && *object.Spec.Parallelism == *spec.Completions {
		spec.Completions = ptr.To(*spec.Completions + 2)
	}
	plan := must(jobctl.Reconcile(job, jobctl.Snapshot{Now: ago(65).Time}))
	object.Annotations = map[string]string{kube.LedgerAnnotation: plan.Status.Ledger.String()}
	for _, creation := range plan.Create {
		pod := kube.NewPod(object, job, creation)
		pod.Finalizers = []string{batchv1.JobTrackingFinalizer}
		pods = append(pods, pod)
	}
	return pods
}

// podOf returns a Pod of the Job that jobplan has not planned. A negative index is none.
func podOf(job *batchv1.Job, index int32) *corev1.Pod {
	template := job.Spec.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec, Status: corev1.PodStatus{Phase: corev1.PodPending}}
	pod.GenerateName, pod.OwnerReferences, pod.Finalizers = "stray-", ownedBy(job, "Job"), []string{batchv1.JobTrackingFinalizer}
	if isIndexed(job) && index >= 0 {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, batchv1.JobCompletionIndexAnnotation, strconv.Itoa(int(index)))
	}
	return pod
}

// drawPodState takes a Pod some way through its life. That percentage have ended.
func drawPodState(d dice, pod *corev1.Pod, endings int) {
	pod.Status.Phase = corev1.PodPending
	if d.percent(90) {
		bind(pod)
		pod.Status.Phase = pick(d, corev1.PodPending, corev1.PodUnknown, corev1.PodRunning, corev1.PodRunning, corev1.PodRunning)
		for _, c := range containersOf(pod) {
			c.RestartCount = pick[int32](d, 0, 0, 0, 0, 0, 0, 0, 1, 2)
		}
	}
	if pod.Status.Phase == corev1.PodRunning {
		setCondition(pod, corev1.PodReady, pick(d, corev1.ConditionTrue, corev1.ConditionTrue, corev1.ConditionFalse), ago(d.between(50, 52)))
	}
	if d.percent(12) {
		setDeleted(pod, ago(d.between(0, 15)).Time, 30)
	}
	switch at := ago(pick(d, 0, 1, 5, 9, 10, 11, 20, 40)); {
	case !d.percent(endings):
	case d.percent(50) && pod.Spec.NodeName != "":
		succeed(pod, at)
	default:
		fail(d, pod, at)
	}
}

// drawTies loosens the ties of some Pods to their Job.
func drawTies(d dice, pod *corev1.Pod) {
	switch n := d.IntN(100); {
	case n < 15 && !isActive(pod):
		pod.Finalizers = nil // it has been counted
	case n < 22:
		pod.Finalizers, pod.OwnerReferences = nil, nil
	case n < 25:
		pod.Labels = nil
	case n < 28:
		pod.Finalizers, pod.OwnerReferences[0].UID = nil, "another"
	}
}
