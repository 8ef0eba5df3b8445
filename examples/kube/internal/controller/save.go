package controller

import (
	"context"
	"errors"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/examples/kube/internal/seal"
	"github.com/jobplan/jobplan/jobctl"
)

// read converts the Job. If someone has spoilt its ledger while the controller was
// looking, it puts the ledger back and returns errAgain.
func (e *executor) read(ctx context.Context) (jobctl.Job, error) {
	job, err := e.convert()
	if err == nil {
		e.latest = e.object
		return job, nil
	}
	bad, _ := errors.AsType[*kube.AnnotationError](err)
	if bad == nil || bad.Key != kube.LedgerAnnotation || e.latest == nil {
		return job, err
	}
	mended, ledger := e.object.DeepCopy(), e.latest.Annotations[kube.LedgerAnnotation]
	metav1.SetMetaDataAnnotation(&mended.ObjectMeta, kube.LedgerAnnotation, ledger)
	metav1.SetMetaDataAnnotation(&mended.ObjectMeta, seal.Annotation, e.latest.Annotations[seal.Annotation])
	if !seal.Fits(mended, ledger) {
		return job, err // the status has moved on too
	}
	if err := e.update(ctx, mended); err != nil {
		return job, err
	}
	e.event(corev1.EventTypeWarning, "RestoredLedger", "Put the ledger back: %v", bad)
	return job, errAgain
}

// convert is kube.Job, with the checks that only the Job's own controller can make.
func (e *executor) convert() (jobctl.Job, error) {
	var fault string
	switch object := e.object; {
	case object.Spec.Scheduling != nil:
		return jobctl.Job{}, jobctl.FieldErrors{{Path: "spec.scheduling", Detail: "is not supported by this controller"}}
	case !seal.Due(object) || kube.Finished(object):
	case object.Annotations[seal.Annotation] == "":
		// To start afresh would give old names again, and count their Pods twice.
		if e.hadLedger() {
			fault = "it or " + seal.Annotation + " has been removed"
		}
	case e.latest != nil && seal.Due(e.latest) && older(seal.Version(object), seal.Version(e.latest)):
		fault = "an older one has been applied"
	}
	if fault != "" {
		return jobctl.Job{}, &kube.AnnotationError{Key: kube.LedgerAnnotation, Err: errors.New(fault)}
	}
	return kube.Job(e.object)
}

// hadLedger reports whether a Job without a seal shows any trace of a ledger. A status
// is none: the Job may have been suspended from the start, or restored from a backup.
func (e *executor) hadLedger() bool {
	switch {
	case e.object.Annotations[kube.LedgerAnnotation] != "":
		return true
	case e.latest != nil:
		return e.latest.Annotations[seal.Annotation] != ""
	}
	var pods []jobctl.Pod
	for _, object := range e.pods.List() {
		if pod := object.(*corev1.Pod); metav1.IsControlledBy(pod, e.object) {
			pods = append(pods, jobctl.Pod{Name: pod.Name, Released: !tracked(pod)})
		}
	}
	jobctl.Job{Name: e.object.Name, UID: string(e.object.UID)}.Identify(pods)
	return slices.ContainsFunc(pods, func(pod jobctl.Pod) bool { return pod.Attempt > 0 || !pod.Released })
}

// countsInterval is the least time between two writes that only show how many Pods
// are active, ready and terminating. No decision reads those.
const countsInterval = time.Second

// save is the drive.Save: the status and the ledger in one conditional write.
func (e *executor) save(ctx context.Context, job jobctl.Job, plan jobctl.Plan) error {
	switch {
	case held(e.object):
		return e.endHold(ctx)
	case !plan.Changed:
		return e.confirm(ctx)
	}
	recounted := job.Status
	recounted.Active, recounted.Ready, recounted.Terminating = plan.Status.Active, plan.Status.Ready, plan.Status.Terminating
	if early := countsInterval - time.Since(e.lastWrite); early > 0 && len(plan.Create) == 0 && recounted.Equal(plan.Status) {
		e.queue.AddAfter(e.key, early)
		return nil
	}
	next := e.object.DeepCopy()
	kube.SetJobStatus(next, plan.Status)
	if err := e.update(ctx, next); err != nil {
		return err
	}
	e.dropSettled() // here too, since under a quota or a rate limit no step may end well
	for _, t := range plan.Transitions {
		e.announce(t)
	}
	return nil
}

// update writes a status whose ledger is sound, and goes on from it.
func (e *executor) update(ctx context.Context, next *batchv1.Job) error {
	saved, err := e.write(ctx, next)
	if err == nil {
		slimJob(saved)
		e.object, e.latest, e.lastWrite = saved, saved, time.Now()
	}
	return err
}

func (e *executor) write(ctx context.Context, next *batchv1.Job) (*batchv1.Job, error) {
	saved, err := e.api.BatchV1().Jobs(next.Namespace).UpdateStatus(ctx, next, metav1.UpdateOptions{})
	switch countWrite("status", err); {
	case apierrors.IsNotFound(err):
		return nil, errBehind
	case apierrors.IsInvalid(err):
		e.event(corev1.EventTypeWarning, "FailedUpdate", "Error saving the status: %v", err)
	}
	return saved, err
}

// confirm returns errBehind unless the Job is stored just as this step saw it.
func (e *executor) confirm(ctx context.Context) error {
	fresh, err := e.api.BatchV1().Jobs(e.key.Namespace).Get(ctx, e.key.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && fresh.ResourceVersion != e.object.ResourceVersion {
		return errBehind
	}
	return err
}
