package reconciler

import (
	"context"
	"errors"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/examples/kube/internal/seal"
	"github.com/jobplan/jobplan/jobctl"
)

// BatchJobs has a manager run the batch/v1 Jobs whose spec.managedBy is kube.ManagedBy.
// A cluster must have only one program that calls it.
func BatchJobs(mgr manager.Manager, options Options) error {
	if err := checkVersion(mgr); err != nil {
		return err
	}
	return newBatchReconciler(options).add(mgr)
}

func newBatchReconciler(options Options) *reconciler {
	r := newJobReconciler(new(batchv1.Job), readBatchJob, options)
	r.finalizer, r.read = kube.FinalizerOf("controller"), readBatchPod
	r.manages = func(owner client.Object) bool { return managerOf(owner) == kube.ManagedBy }
	r.shared = func(owner client.Object, c *child) bool {
		return managerOf(owner) != batchv1.JobControllerName && c.finalizer == kube.Finalizer
	}
	return r
}

// checkVersion refuses a cluster whose built-in controller would run the same Jobs.
func checkVersion(mgr manager.Manager) error {
	server, err := discovery.NewDiscoveryClientForConfig(mgr.GetConfig())
	if err != nil {
		return err
	}
	info, err := server.ServerVersion()
	if err != nil {
		return fmt.Errorf("asking for the version of Kubernetes: %w", err)
	}
	text := info.GitVersion
	if info.EmulationMinor != "" {
		text = info.EmulationMajor + "." + info.EmulationMinor
	}
	served, err := version.ParseGeneric(text)
	if err == nil && served.LessThan(version.MajorMinor(1, 32)) {
		return fmt.Errorf("the cluster has Kubernetes %s, and a Job's managedBy needs 1.32 or later", served)
	}
	return err
}

func managerOf(owner client.Object) string {
	return jobctl.Settings{ManagedBy: owner.(*batchv1.Job).Spec.ManagedBy}.Manager()
}

// readBatchPod knows the Pods of v0.1.0 too. They have the adapter's default finalizer, as other
// controllers' Pods may. The adapter has given a generateName to all that it has made since.
func readBatchPod(c *child, object client.Object) {
	if c.finalizer == "" && slices.Contains(c.Finalizers, kube.Finalizer) {
		ref := metav1.GetControllerOfNoCopy(c)
		if c.owned() || object.GetGenerateName() == "" && (ref == nil || ref.APIVersion == "v1" || ref.APIVersion == "apps/v1") {
			c.finalizer = kube.Finalizer
		}
	}
	readPod(c, object)
}

var errUnsupported = errors.New("spec.scheduling is not supported by this controller")

// batchStep is a step for a batch/v1 Job, whose ledger is in an annotation.
type batchStep struct{ *step }

// readBatchJob puts back a ledger that someone has spoilt while the controller was
// looking, and then returns errAgain.
func readBatchJob(ctx context.Context, step *step) ([]*job, bool, error) {
	s := batchStep{step}
	if s.latest != nil && !slices.ContainsFunc(s.latest.(*batchv1.Job).Status.Conditions, isHold) &&
		(s.sound == nil || older(s.sound.ResourceVersion, s.latest.GetResourceVersion())) {
		s.sound = s.latest.(*batchv1.Job)
	}
	object := s.object.(*batchv1.Job)
	j := &job{template: &object.Spec.Template, place: s}
	j.Job, j.fault = kube.Job(object)
	switch tampering, err := s.tampering(ctx, object); {
	case err != nil:
		return nil, false, err
	case object.Spec.Scheduling != nil:
		j.fault = errUnsupported
	case tampering != "":
		j.fault = &kube.AnnotationError{Key: kube.LedgerAnnotation, Err: errors.New(tampering)}
	}
	switch {
	case j.fault == nil:
		s.sound = object
		j.Status.Conditions = slices.DeleteFunc(j.Status.Conditions, func(c jobctl.Condition) bool { return c.Type == onHold })
	case kube.Finished(object):
		j.Status.Conditions = []jobctl.Condition{{Type: jobctl.Complete, Status: jobctl.True}} // no Pod's outcome is needed
	case holdReason(j.fault) == "DamagedLedger" && s.sound != nil:
		return []*job{j}, false, s.restoreLedger(ctx, j.fault)
	}
	return []*job{j}, false, nil
}

// tampering makes the checks on a ledger that only the Job's own controller can.
func (s batchStep) tampering(ctx context.Context, object *batchv1.Job) (fault string, err error) {
	const removed = "it or " + seal.Annotation + " has been removed"
	switch {
	case !seal.Due(object) || kube.Finished(object):
	case object.Annotations[seal.Annotation] != "":
		if s.sound != nil && seal.Due(s.sound) && older(seal.Version(object), seal.Version(s.sound)) {
			return "an older one has been applied", nil
		}
	case object.Annotations[kube.LedgerAnnotation] != "", s.sound != nil && s.sound.Annotations[seal.Annotation] != "":
		return removed, nil
	case s.sound == nil:
		// A status is no trace of a ledger: the Job may have been suspended from the start, or
		// restored from a backup. A Pod is. To start afresh would count it twice.
		var list corev1.PodList
		err = s.api.List(ctx, &list, client.InNamespace(object.Namespace), client.MatchingLabels(object.Spec.Template.Labels))
		for _, pod := range kube.Controlled(object, list.Items) {
			named := []jobctl.Pod{{Name: pod.Name}}
			jobctl.Job{Name: object.Name, UID: string(object.UID)}.Identify(named)
			if named[0].Attempt > 0 || s.convert(pod).finalizer != "" {
				return removed, nil
			}
		}
	}
	return "", err
}

// restoreLedger returns nil if the last sound ledger is of no use, because the status has moved on too.
func (s batchStep) restoreLedger(ctx context.Context, fault error) error {
	ledger, mended := s.sound.Annotations[kube.LedgerAnnotation], s.object.(*batchv1.Job).DeepCopy()
	metav1.SetMetaDataAnnotation(&mended.ObjectMeta, kube.LedgerAnnotation, ledger)
	metav1.SetMetaDataAnnotation(&mended.ObjectMeta, seal.Annotation, s.sound.Annotations[seal.Annotation])
	if !seal.Fits(mended, ledger) {
		return nil
	}
	s.next = mended
	if err := s.save(ctx); err != nil {
		return err
	}
	s.event(corev1.EventTypeWarning, "RestoredLedger", "Put the ledger back: "+fault.Error())
	return errAgain
}

// onHold is the condition of a Job on which nothing can be decided until it is edited.
const onHold = "OnHold"

func isHold(c batchv1.JobCondition) bool { return c.Type == onHold }

func (s batchStep) store(j *job) { kube.SetJobStatus(s.edit().(*batchv1.Job), j.plan.Status) }

func (s batchStep) explain(j *job) bool {
	object := s.object.(*batchv1.Job)
	if j.fault == nil {
		return slices.ContainsFunc(object.Status.Conditions, isHold) // the plan's status does not have it
	}
	message, now := oneLine(j.fault.Error()), metav1.Now()
	said := func(c batchv1.JobCondition) bool { return isHold(c) && c.Message == message }
	if s.finished || object.DeletionTimestamp != nil || slices.ContainsFunc(object.Status.Conditions, said) {
		return false
	}
	status := &s.edit().(*batchv1.Job).Status
	status.Conditions = append(slices.DeleteFunc(status.Conditions, isHold), batchv1.JobCondition{
		Type: onHold, Status: corev1.ConditionTrue, Reason: holdReason(j.fault), Message: message, LastProbeTime: now, LastTransitionTime: now,
	})
	return true
}
