package kube

import (
	"slices"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

// SetStatus is the status of a set of Jobs in a custom resource. It has the JSON of
// jobset.Status, and its conditions are standard ones.
type SetStatus struct {
	// Conditions are those of a set, and Progressing, whose reason sums them up.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// StartTime is when the set last started, resumed or restarted as a whole.
	StartTime *metav1.Time `json:"startTime,omitempty"`
	// Restarts counts the restarts of the whole set.
	// +optional
	Restarts int32 `json:"restarts"`
	// RestartsCountTowardsMax counts those of them that count towards maxRestarts.
	RestartsCountTowardsMax int32 `json:"restartsCountTowardsMax,omitempty"`
	// TerminalState is Completed or Failed, once the set has finished.
	TerminalState jobctl.State `json:"terminalState,omitempty"`
	// ReplicatedJobsStatus counts the Jobs of each role.
	// +listType=atomic
	ReplicatedJobsStatus []jobset.RoleStatus `json:"replicatedJobsStatus,omitempty"`

	// Ledger is the planner's own memory.
	// +optional
	Ledger jobset.Ledger `json:"ledger,omitzero"`
}

// JobSet returns a copy of the status as the library has it, without the conditions that others have added.
func (s *SetStatus) JobSet() jobset.Status {
	status := jobset.Status{
		Conditions: ownConditions(s.Conditions,
			jobset.Suspended, jobset.Completed, jobset.Failed, jobset.RestartingJobSet, jobset.StartupPolicyInProgress, jobset.StartupPolicyCompleted),
		StartTime: timeOf(s.StartTime), Restarts: s.Restarts, RestartsCountTowardsMax: s.RestartsCountTowardsMax,
		TerminalState: s.TerminalState, ReplicatedJobsStatus: s.ReplicatedJobsStatus, Ledger: s.Ledger,
	}
	return *status.DeepCopy()
}

// Set stores a status that was planned for a generation of the resource. Other conditions stay.
func (s *SetStatus) Set(status jobset.Status, generation int64) {
	s.StartTime, s.Restarts, s.RestartsCountTowardsMax = optionalTime(status.StartTime), status.Restarts, status.RestartsCountTowardsMax
	s.TerminalState, s.ReplicatedJobsStatus, s.Ledger = status.TerminalState, status.DeepCopy().ReplicatedJobsStatus, status.Ledger
	setConditions(&s.Conditions, status.Conditions, generation)
}

// DeepCopyInto makes out a copy that shares nothing mutable.
func (s *SetStatus) DeepCopyInto(out *SetStatus) {
	*out = *s
	out.Conditions, out.StartTime, out.ReplicatedJobsStatus = slices.Clone(s.Conditions), s.StartTime.DeepCopy(), s.JobSet().ReplicatedJobsStatus
}

// Child returns what a Job says as the child of a set. It leaves Released and Disowned to the caller.
func Child(object *batchv1.Job) jobset.Child {
	job := jobctl.Job{Name: object.Name, Deleting: object.DeletionTimestamp != nil}
	readStatus(&job.Status, &object.Status)
	job.Spec, _ = JobSpec(object)                                                 // bad extensions are for the Job's own controller to report
	attempt, _ := strconv.ParseInt(object.Annotations[jobset.AttemptKey], 10, 32) // jobset.Reconcile refuses 0
	return jobset.ChildOf(job, int32(attempt))
}

// StampJob returns the Job for one of a set's creations, from the template of its role. The caller gives
// it a namespace, an owner and a finalizer.
func StampJob(template *batchv1.JobTemplateSpec, set jobset.JobSet, creation jobset.Creation) *batchv1.Job {
	stamp := set.Stamp(creation)
	job := &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: creation.Name, Labels: stamp.Metadata.Labels, Annotations: stamp.Metadata.Annotations},
		Spec:       *template.Spec.DeepCopy(),
	}
	_ = SetJobSpec(job, stamp.Spec) // extensions always marshal
	pod := &job.Spec.Template
	for key, value := range stamp.Marks {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, key, value)
	}
	if stamp.Subdomain != "" {
		pod.Spec.Subdomain = stamp.Subdomain
	}
	return job
}
