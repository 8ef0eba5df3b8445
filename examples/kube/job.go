package kube

import (
	"errors"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"

	"github.com/jobplan/jobplan/examples/kube/internal/seal"
	"github.com/jobplan/jobplan/jobctl"
)

// Job returns a stored Job as the library sees it, with as much LedgerBudget as
// its other annotations leave. The error is an [*AnnotationError]. One cause is a
// ledger that does not go with the status, as after a saved copy of the Job was applied.
func Job(object *batchv1.Job) (jobctl.Job, error) {
	job := jobctl.Job{
		Name:         object.Name,
		UID:          string(object.UID),
		Deleting:     object.DeletionTimestamp != nil,
		LedgerBudget: ledgerBudget(object.Annotations),
	}
	readStatus(&job.Status, &object.Status)
	if err := readJobSpec(&job.Spec, &object.ObjectMeta, &object.Spec); err != nil {
		return jobctl.Job{}, err
	}
	if err := checkExtensions(&job.Spec); err != nil {
		return jobctl.Job{}, err
	}
	job.Status.Ledger = ledgerOf(object)
	if err := job.Status.Err(); err != nil {
		if seal.Due(object) {
			return jobctl.Job{}, &AnnotationError{LedgerAnnotation, err}
		}
		job.Status.Ledger = jobctl.Ledger{} // it came with the manifest, and is not this Job's
	}
	if object.Annotations[seal.Annotation] != "" && seal.Due(object) && !Finished(object) && !seal.Fits(object, object.Annotations[LedgerAnnotation]) {
		return jobctl.Job{}, &AnnotationError{LedgerAnnotation, errors.New("it is not the one that was saved with the status")}
	}
	return job, nil
}

// ledgers has the latest parsedLedger of the Jobs that were last read or written, by
// UID. Parsing a ledger takes longer than deciding on it.
var ledgers = lru.New(128)

type parsedLedger struct {
	text   string
	ledger jobctl.Ledger
}

func ledgerOf(object *batchv1.Job) (ledger jobctl.Ledger) {
	text := object.Annotations[LedgerAnnotation]
	entry, _ := ledgers.Get(object.UID)
	if known, _ := entry.(parsedLedger); known.text == text {
		return known.ledger
	}
	_ = ledger.UnmarshalText([]byte(text)) // the status tells of any fault
	ledgers.Add(object.UID, parsedLedger{text, ledger})
	return ledger
}

// checkExtensions does for the annotation what admission has done for the rest.
func checkExtensions(spec *jobctl.Spec) error {
	if spec.Extensions == (jobctl.Extensions{}) {
		return nil
	}
	// Labels and the selector are most of the work, and have no bearing.
	bare := jobctl.Spec{Settings: spec.Settings}
	var faults jobctl.FieldErrors
	errors.As(bare.ValidateTemplate(), &faults)
	faults = slices.DeleteFunc(faults, func(f jobctl.FieldError) bool { return !strings.HasPrefix(f.Path, "spec.extensions") })
	if len(faults) > 0 {
		return &AnnotationError{ExtensionsAnnotation, faults}
	}
	return nil
}

func readStatus(out *jobctl.Status, in *batchv1.JobStatus) {
	out.StartTime, out.CompletionTime = timeOf(in.StartTime), timeOf(in.CompletionTime)
	out.Active, out.Succeeded, out.Failed = in.Active, in.Succeeded, in.Failed
	if in.Ready != nil {
		out.Ready = *in.Ready
	}
	if in.Terminating != nil {
		out.Terminating = *in.Terminating
	}
	if in.CompletedIndexes != "" {
		out.CompletedIndexes = readIndexes(in.CompletedIndexes)
	}
	if in.FailedIndexes != nil {
		out.FailedIndexes = readIndexes(*in.FailedIndexes)
	}
	out.Conditions = convert(in.Conditions, func(c *batchv1.JobCondition) jobctl.Condition {
		return jobctl.Condition{
			Type: jobctl.State(c.Type), Status: jobctl.ConditionStatus(c.Status),
			Reason: jobctl.Reason(c.Reason), Message: c.Message, LastTransitionTime: c.LastTransitionTime.Time,
		}
	})
}

func readIndexes(text string) (set jobctl.IndexSet) {
	_ = set.UnmarshalText([]byte(text)) // never fails
	return set
}

// SetJobStatus puts a status into a Job, and its ledger into the LedgerAnnotation.
// Until the Job has finished, the annotation jobplan/seal ties the two together. One
// update of the status subresource stores them all.
func SetJobStatus(object *batchv1.Job, status jobctl.Status) {
	old := object.Status.Conditions
	object.Status = batchv1.JobStatus{
		StartTime:        optionalTime(status.StartTime),
		CompletionTime:   optionalTime(status.CompletionTime),
		Active:           status.Active,
		Ready:            new(status.Ready),
		Terminating:      new(status.Terminating),
		Succeeded:        status.Succeeded,
		Failed:           status.Failed,
		CompletedIndexes: status.CompletedIndexes.String(),
		Conditions:       convert(status.Conditions, func(c *jobctl.Condition) batchv1.JobCondition { return jobCondition(c, old) }),
	}
	if object.Spec.BackoffLimitPerIndex != nil {
		object.Status.FailedIndexes = new(status.FailedIndexes.String())
	}
	ledger := status.Ledger.String()
	ledgers.Add(object.UID, parsedLedger{ledger, status.Ledger})
	annotate(&object.ObjectMeta, LedgerAnnotation, ledger)
	if status.Finished() {
		delete(object.Annotations, seal.Annotation)
	} else {
		annotate(&object.ObjectMeta, seal.Annotation, seal.New(object, ledger))
	}
}

// jobCondition keeps the probe time of a condition that has not changed.
func jobCondition(c *jobctl.Condition, old []batchv1.JobCondition) batchv1.JobCondition {
	when := metav1.NewTime(c.LastTransitionTime)
	condition := batchv1.JobCondition{
		Type: batchv1.JobConditionType(c.Type), Status: corev1.ConditionStatus(c.Status),
		Reason: string(c.Reason), Message: c.Message, LastProbeTime: when, LastTransitionTime: when,
	}
	for i := range old {
		if o := &old[i]; o.Type == condition.Type && o.LastTransitionTime.Equal(&when) {
			condition.LastProbeTime = o.LastProbeTime
		}
	}
	return condition
}
