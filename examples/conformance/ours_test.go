package conformance

import (
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/selector"
)

// The planners are parameters so that a faulty one can be tried.
type (
	jobPlanner     func(jobctl.Job, jobctl.Snapshot) (jobctl.Plan, error)
	cronJobPlanner func(cronctl.CronJob, cronctl.Snapshot) (cronctl.Plan, error)
)

// ours is jobplan at work in a cluster. It remembers nothing: each round reads all that it knows
// from the stored objects, through the adapter.
type ours struct {
	cluster *cluster
	round   func() (outlook, error)
}

// settle reports a failure as a call, which upstream cannot have made.
func (o ours) settle() outlook {
	const mostRounds = 10
	var err error
	for range mostRounds {
		var next outlook
		if next, err = o.round(); err != nil {
			break
		}
		select {
		case <-o.cluster.written:
		default:
			return next
		}
	}
	o.cluster.calls[field{"error", "of jobplan"}] = fmt.Sprint("it does not come to rest: ", err)
	return outlook{}
}

func (ours) stop() {}

func ourJobs(reconcile jobPlanner) func(*cluster) controller {
	return func(c *cluster) controller {
		// The Pods that a scenario begins with have upstream's finalizer.
		for _, pod := range c.pods.list() {
			if isTracked(pod) {
				c.pods.edit(pod.Name, func(pod *corev1.Pod) { pod.Finalizers = []string{kube.Finalizer} })
			}
		}
		return ours{c, func() (outlook, error) { return jobRound(c, reconcile) }}
	}
}

func jobRound(c *cluster, reconcile jobPlanner) (outlook, error) {
	object := must(c.jobs.get(jobName))
	job := must(kube.Job(object))
	if job.Spec.Manager() != batchv1.JobControllerName {
		return outlook{}, nil
	}
	plan, err := reconcile(job, observe(c, object, job))
	if err != nil {
		return outlook{}, err
	}
	if plan.Changed {
		next := object.DeepCopy()
		kube.SetJobStatus(next, plan.Status)
		// The API server's rules for a status are a second oracle.
		if _, err := jobStatusAdmission.update(object, must(c.saveJobStatus(next))); err != nil {
			return outlook{}, err
		}
	}
	for _, deletion := range plan.Delete {
		tolerate(c.deletePod(deletion.Name))
	}
	for _, creation := range plan.Create {
		_, err := c.createPod(kube.NewPod(object, job, creation))
		tolerate(err)
	}
	for _, name := range plan.Release {
		_, err := c.editPod(name, func(pod *corev1.Pod) { pod.Finalizers = nil })
		tolerate(err)
	}
	if plan.Expired {
		check(c.deleteJob(jobName))
	}
	return outlook{plan.Wake, string(plan.Wait)}, nil
}

// observe adopts and disowns Pods as the selector package says, and lists the Job's.
func observe(c *cluster, object *batchv1.Job, job jobctl.Job) jobctl.Snapshot {
	owner := selector.Owner{
		Namespace: namespace, UID: job.UID, Selector: must(job.Spec.Selector.Compile()),
		Deleting: job.Deleting || job.Status.Finished(),
	}
	var pods []*corev1.Pod
	var disowned []jobctl.Pod
	for _, pod := range c.pods.list() {
		seen := selector.Pod{Namespace: namespace, Labels: pod.Labels, Deleting: pod.DeletionTimestamp != nil}
		if ref := metav1.GetControllerOfNoCopy(pod); ref != nil {
			seen.ControllerUID = string(ref.UID)
		}
		switch owner.Claim(seen) {
		case selector.Keep:
			pods = append(pods, pod)
		case selector.Adopt:
			pods = append(pods, must(c.editPod(pod.Name, func(pod *corev1.Pod) {
				pod.OwnerReferences, pod.Finalizers = ownedBy(object, "Job"), []string{kube.Finalizer}
			})))
		case selector.Release:
			must(c.editPod(pod.Name, func(pod *corev1.Pod) { pod.OwnerReferences, pod.Finalizers = nil, nil }))
			fallthrough
		case selector.Ignore:
			disowned = append(disowned, jobctl.Pod{Name: pod.Name, Disowned: true, Released: true})
		}
	}
	snapshot := kube.Snapshot(job, pods, time.Now(), 0)
	job.Identify(disowned)
	snapshot.Running = append(snapshot.Running, disowned...)
	return snapshot
}

func ourCronJobs(reconcile cronJobPlanner) func(*cluster) controller {
	return func(c *cluster) controller {
		return ours{c, func() (outlook, error) { return cronJobRound(c, reconcile) }}
	}
}

func cronJobRound(c *cluster, reconcile cronJobPlanner) (outlook, error) {
	object := must(c.cronJobs.get(cronJobName))
	cronJob := must(kube.CronJob(object))
	// These two extensions select Kubernetes' behaviour where jobplan's default is another.
	cronJob.Spec.Extensions = cronctl.Extensions{
		Queue: cronJob.Spec.ConcurrencyPolicy == cronctl.Forbid, OnMissedStartLimit: cronctl.RunLatest,
	}
	var own []*batchv1.Job
	var foreign []cronctl.Run
	for _, job := range c.jobs.list() {
		if metav1.IsControlledBy(job, object) {
			own = append(own, job)
		} else {
			foreign = append(foreign, cronctl.Run{Name: job.Name, Disowned: true})
		}
	}
	snapshot := kube.CronSnapshot(own, time.Now(), 0)
	snapshot.Running = append(snapshot.Running, foreign...)
	plan, err := reconcile(cronJob, snapshot)
	if err != nil {
		return outlook{}, err
	}
	if plan.Changed {
		next := object.DeepCopy()
		kube.SetCronJobStatus(next, plan.Status)
		must(c.saveCronJobStatus(next))
	}
	for _, deletion := range plan.Delete {
		tolerate(c.deleteJob(deletion.Name))
	}
	for _, creation := range plan.Create {
		_, err := c.createJob(kube.NewJob(object, cronJob, creation))
		tolerate(err)
	}
	for _, name := range plan.Release {
		c.jobs.edit(name, func(job *batchv1.Job) { job.Finalizers = nil })
	}
	return outlook{plan.Wake, string(plan.Wait)}, nil
}

func ownedBy(owner metav1.Object, kind string) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, batchv1.SchemeGroupVersion.WithKind(kind))}
}

func isTracked(pod *corev1.Pod) bool { return len(pod.Finalizers) > 0 }

func tolerate(err error) {
	if !apierrors.IsNotFound(err) && !apierrors.IsAlreadyExists(err) {
		check(err)
	}
}
