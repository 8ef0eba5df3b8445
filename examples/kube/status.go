package kube

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

// Tools such as controllerutil.CreateOrUpdate compare objects with equality.Semantic,
// which panics on a type with unexported fields unless it is told how to compare it.
func init() {
	sameText := func(a, b jobctl.IndexSet) bool {
		textA, _ := a.MarshalText() // never fails
		textB, _ := b.MarshalText()
		return slices.Equal(textA, textB)
	}
	if err := equality.Semantic.AddFuncs(jobctl.Ledger.Equal, cronctl.Ledger.Equal, jobset.Ledger.Equal, time.Time.Equal, sameText); err != nil {
		panic(err)
	}
}

// JobStatus is the status of a Job in a custom resource. It has the JSON of
// jobctl.Status, and its conditions are standard ones.
type JobStatus struct {
	// Conditions are those of a Job, and Progressing, whose reason sums them up.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// StartTime is when the Job last started or resumed.
	StartTime *metav1.Time `json:"startTime,omitempty"`
	// CompletionTime is when the Job became Complete.
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`

	// Active counts the Pods that are pending or running, and are to go on.
	Active int32 `json:"active,omitempty"`
	// Ready counts the active Pods that are ready.
	Ready int32 `json:"ready,omitempty"`
	// Terminating counts the Pods that are stopping.
	Terminating int32 `json:"terminating,omitempty"`
	// Succeeded counts the Pods that succeeded, or in an Indexed Job the indexes.
	Succeeded int32 `json:"succeeded,omitempty"`
	// Failed counts the Pods that failed, less those that a rule ignored.
	Failed int32 `json:"failed,omitempty"`

	// Share is set only for a Job that is given a share.
	// +optional
	Share ShareStatus `json:"share,omitzero"`

	// CompletedIndexes are the indexes that have succeeded.
	// +optional
	CompletedIndexes jobctl.IndexSet `json:"completedIndexes,omitzero"`
	// FailedIndexes are the indexes that were given up.
	// +optional
	FailedIndexes jobctl.IndexSet `json:"failedIndexes,omitzero"`
	// Ledger is the planner's own memory.
	// +optional
	Ledger jobctl.Ledger `json:"ledger,omitzero"`
}

// ShareStatus is what a Job's latest plan tells whoever shares out a pool.
type ShareStatus struct {
	// Demand is how many Pods the Job could use now.
	Demand int32 `json:"demand"`
	// MinShare is the least share that is of any use to it.
	MinShare int32 `json:"minShare"`
	// InUse is how many places it takes up.
	InUse int32 `json:"inUse"`
}

// Job returns the status as the library has it, without the conditions that others have added.
func (s *JobStatus) Job() jobctl.Status {
	return jobctl.Status{
		Conditions: ownConditions(s.Conditions, jobctl.Suspended, jobctl.SuccessCriteriaMet, jobctl.FailureTarget, jobctl.Complete, jobctl.Failed),
		StartTime:  timeOf(s.StartTime), CompletionTime: timeOf(s.CompletionTime),
		Active: s.Active, Ready: s.Ready, Terminating: s.Terminating, Succeeded: s.Succeeded, Failed: s.Failed,
		CompletedIndexes: s.CompletedIndexes, FailedIndexes: s.FailedIndexes, Ledger: s.Ledger,
	}
}

// ownConditions returns the conditions that are of a planner's types.
func ownConditions(conditions []metav1.Condition, types ...jobctl.State) (own []jobctl.Condition) {
	for _, c := range conditions {
		if state := jobctl.State(c.Type); slices.Contains(types, state) {
			own = append(own, jobctl.Condition{
				Type: state, Status: jobctl.ConditionStatus(c.Status),
				Reason: jobctl.Reason(c.Reason), Message: c.Message, LastTransitionTime: c.LastTransitionTime.Time,
			})
		}
	}
	return own
}

// Set stores a status that was planned for a generation of the resource. Other conditions stay.
func (s *JobStatus) Set(status jobctl.Status, generation int64) {
	s.StartTime, s.CompletionTime = optionalTime(status.StartTime), optionalTime(status.CompletionTime)
	s.Active, s.Ready, s.Terminating, s.Succeeded, s.Failed = status.Active, status.Ready, status.Terminating, status.Succeeded, status.Failed
	s.CompletedIndexes, s.FailedIndexes, s.Ledger = status.CompletedIndexes, status.FailedIndexes, status.Ledger
	setConditions(&s.Conditions, status.Conditions, generation)
}

func setConditions(conditions *[]metav1.Condition, planned []jobctl.Condition, generation int64) {
	for _, c := range planned {
		meta.SetStatusCondition(conditions, metav1.Condition{
			Type: string(c.Type), Status: metav1.ConditionStatus(c.Status), ObservedGeneration: generation,
			Reason: string(c.Reason), Message: c.Message, LastTransitionTime: metav1.NewTime(c.LastTransitionTime),
		})
	}
}

// DeepCopyInto makes out a copy that shares nothing mutable.
func (s *JobStatus) DeepCopyInto(out *JobStatus) {
	*out = *s
	out.Conditions, out.StartTime, out.CompletionTime = slices.Clone(s.Conditions), s.StartTime.DeepCopy(), s.CompletionTime.DeepCopy()
}

// CronStatus is the status of a schedule in a custom resource.
type CronStatus struct {
	cronctl.Status `json:",inline"`

	// Running is the length of active, which kubectl get cannot count.
	// +optional
	Running int32 `json:"running"`

	// Conditions are Ready, which says whether ticks run, and Skipped, which tells of
	// the latest ticks that did not.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// DeepCopyInto makes out a copy that shares nothing mutable.
func (s *CronStatus) DeepCopyInto(out *CronStatus) {
	s.Status.DeepCopyInto(&out.Status)
	out.Running, out.Conditions = s.Running, slices.Clone(s.Conditions)
}
