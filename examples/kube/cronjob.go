package kube

import (
	"cmp"
	"maps"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/jobctl"
)

// CronJob returns a stored CronJob as the library sees it, with its schedule
// loaded. The error is an [*AnnotationError].
//
// A batch/v1 CronJob has no managedBy, so it cannot be taken from the built-in
// controller. Act on its plans only where that controller is turned off.
func CronJob(object *batchv1.CronJob) (cronJob cronctl.CronJob, err error) {
	err = RefreshCronJob(&cronJob, object)
	return cronJob, err
}

// RefreshCronJob is [CronJob] for a caller that keeps the result between calls. It
// keeps DefaultZone, and loads the schedule and its zone only if they have changed.
// After an error, cronJob is as it was.
func RefreshCronJob(cronJob *cronctl.CronJob, object *batchv1.CronJob) error {
	spec, err := CronJobSpec(object)
	if err != nil {
		return err
	}
	status := cronctl.Status{
		LastScheduleTime:   timeOf(object.Status.LastScheduleTime),
		LastSuccessfulTime: timeOf(object.Status.LastSuccessfulTime),
		Active: convert(object.Status.Active, func(ref *corev1.ObjectReference) cronctl.RunRef {
			return cronctl.RunRef{Name: ref.Name, UID: string(ref.UID)}
		}),
	}
	_ = status.Ledger.UnmarshalText([]byte(object.Annotations[LedgerAnnotation])) // the status tells of any fault
	if err := status.Err(); err != nil {
		return &AnnotationError{LedgerAnnotation, err}
	}
	cronJob.Name, cronJob.UID, cronJob.Created = object.Name, string(object.UID), object.CreationTimestamp.Time
	cronJob.Spec, cronJob.Status, cronJob.Deleting = spec, status, object.DeletionTimestamp != nil
	*cronJob = cronJob.Load()
	return nil
}

// CronJobSpec returns the spec of a CronJob as it is written, for cronctl.New to
// judge. The error is an [*AnnotationError].
func CronJobSpec(object *batchv1.CronJob) (cronctl.Spec, error) {
	in, template := &object.Spec, &object.Spec.JobTemplate
	spec := cronctl.Spec{
		Settings: cronctl.Settings{
			Schedule:                   in.Schedule,
			TimeZone:                   in.TimeZone,
			StartingDeadlineSeconds:    in.StartingDeadlineSeconds,
			ConcurrencyPolicy:          cronctl.ConcurrencyPolicy(in.ConcurrencyPolicy),
			Suspend:                    in.Suspend,
			SuccessfulJobsHistoryLimit: in.SuccessfulJobsHistoryLimit,
			FailedJobsHistoryLimit:     in.FailedJobsHistoryLimit,
		},
		JobTemplate: &cronctl.JobTemplate{Metadata: cronctl.TemplateMetadata{Labels: template.Labels, Annotations: template.Annotations}},
	}
	err := readJobSpec(&spec.JobTemplate.Spec, &template.ObjectMeta, &template.Spec)
	if text := object.Annotations[ExtensionsAnnotation]; text != "" && err == nil {
		spec.Extensions, err = decodeExtensions[cronctl.Extensions](text)
	}
	return spec, err
}

// SetCronJobSpec is [SetJobSpec] for a CronJob. A spec without a JobTemplate leaves
// the object's as it is.
func SetCronJobSpec(object *batchv1.CronJob, spec cronctl.Spec) error {
	var in cronctl.Settings
	spec.Settings.DeepCopyInto(&in)
	object.Spec = batchv1.CronJobSpec{
		Schedule:                   in.Schedule,
		TimeZone:                   in.TimeZone,
		StartingDeadlineSeconds:    in.StartingDeadlineSeconds,
		ConcurrencyPolicy:          batchv1.ConcurrencyPolicy(in.ConcurrencyPolicy),
		Suspend:                    in.Suspend,
		SuccessfulJobsHistoryLimit: in.SuccessfulJobsHistoryLimit,
		FailedJobsHistoryLimit:     in.FailedJobsHistoryLimit,
		JobTemplate:                object.Spec.JobTemplate,
	}
	if from, to := spec.JobTemplate, &object.Spec.JobTemplate; from != nil {
		to.Labels, to.Annotations = maps.Clone(from.Metadata.Labels), maps.Clone(from.Metadata.Annotations)
		if err := writeJobSpec(&to.ObjectMeta, &to.Spec, &from.Spec); err != nil {
			return err
		}
	}
	return setExtensions(&object.ObjectMeta, in.Extensions)
}

// SetCronJobStatus is [SetJobStatus] for a CronJob.
func SetCronJobStatus(object *batchv1.CronJob, status cronctl.Status) {
	object.Status = batchv1.CronJobStatus{
		LastScheduleTime:   optionalTime(status.LastScheduleTime),
		LastSuccessfulTime: optionalTime(status.LastSuccessfulTime),
		Active: convert(status.Active, func(run *cronctl.RunRef) corev1.ObjectReference {
			return corev1.ObjectReference{
				APIVersion: "batch/v1", Kind: "Job", Namespace: object.Namespace, Name: run.Name, UID: types.UID(run.UID),
			}
		}),
	}
	annotate(&object.ObjectMeta, LedgerAnnotation, status.Ledger.String())
}

// CronSnapshot returns what the Jobs that a CronJob controls say. lag is how far
// the list may be behind now. A Job without the Finalizer is released.
func CronSnapshot(jobs []*batchv1.Job, now time.Time, lag time.Duration) cronctl.Snapshot {
	snapshot := cronctl.Snapshot{Now: now, Lag: lag}
	for i, job := range jobs {
		run := cronctl.Run{
			Name: job.Name, UID: string(job.UID), Started: timeOf(job.Status.StartTime),
			Deleting: job.DeletionTimestamp != nil, Released: released(&job.ObjectMeta),
		}
		list := &snapshot.Running
		if end, ended := Ending(job); ended {
			list, run.Finished = &snapshot.Failed, end.LastTransitionTime
			if end.Type == jobctl.Complete {
				list = &snapshot.Succeeded
			}
		}
		if *list == nil {
			*list = make([]cronctl.Run, 0, len(jobs)-i)
		}
		*list = append(*list, run)
	}
	return snapshot
}

// Finished reports whether a Job is Complete or Failed.
func Finished(object *batchv1.Job) bool {
	_, ended := Ending(object)
	return ended
}

// Ending returns whether a Job is Complete or Failed and since when, if it is either.
func Ending(object *batchv1.Job) (jobctl.Condition, bool) {
	for i := range object.Status.Conditions {
		c := &object.Status.Conditions[i]
		if (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue {
			when := cmp.Or(object.Status.CompletionTime, &c.LastTransitionTime)
			return jobctl.Condition{Type: jobctl.State(c.Type), Status: jobctl.True, LastTransitionTime: when.Time}, true
		}
	}
	return jobctl.Condition{}, false
}

// NewJob returns the Job for one of a plan's creations. It is controlled by the
// CronJob, and has the Finalizer.
func NewJob(object *batchv1.CronJob, cronJob cronctl.CronJob, creation cronctl.Creation) *batchv1.Job {
	stamp := cronJob.Stamp(creation).Metadata
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{
		Namespace:       object.Namespace,
		Name:            creation.Name,
		Labels:          stamp.Labels,
		Annotations:     stamp.Annotations,
		Finalizers:      []string{Finalizer},
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(object, batchv1.SchemeGroupVersion.WithKind("CronJob"))},
	}}
	object.Spec.JobTemplate.Spec.DeepCopyInto(&job.Spec)
	return job
}
