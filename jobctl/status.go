package jobctl

import (
	"slices"
	"time"
)

// Status is all that has to be remembered of a Job. It has the JSON names of
// batch/v1, and comes back from JSON with nothing lost. Compare with Equal.
type Status struct {
	// +optional
	// +listType=atomic
	Conditions []Condition `json:"conditions,omitempty"`

	// StartTime is when the Job last started or resumed. Suspending clears it.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	StartTime time.Time `json:"startTime,omitzero"`

	// CompletionTime is when the Job became Complete. A failed Job has none.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	CompletionTime time.Time `json:"completionTime,omitzero"`

	// Active counts the Pods seen that are pending or running, and are to go on.
	// +optional
	Active int32 `json:"active,omitempty"`

	// Ready counts the active Pods that are ready.
	// +optional
	Ready int32 `json:"ready,omitempty"`

	// Terminating counts the Pods seen that are stopping or are to be stopped.
	// +optional
	Terminating int32 `json:"terminating,omitempty"`

	// Succeeded counts the Pods that succeeded, or in an Indexed Job the indexes.
	// +optional
	Succeeded int32 `json:"succeeded,omitempty"`

	// Failed counts the Pods that failed, less those that a rule ignored.
	// +optional
	Failed int32 `json:"failed,omitempty"`

	// CompletedIndexes are the indexes that have succeeded.
	// +optional
	CompletedIndexes IndexSet `json:"completedIndexes,omitzero"`

	// FailedIndexes are the indexes that were given up.
	// +optional
	FailedIndexes IndexSet `json:"failedIndexes,omitzero"`

	// Ledger is the planner's own memory.
	// +optional
	Ledger Ledger `json:"ledger,omitzero"`
}

// Condition records that a Job is, or no longer is, in a State.
type Condition struct {
	Type   State           `json:"type"`
	Status ConditionStatus `json:"status"`
	// +optional
	Reason Reason `json:"reason,omitempty"`
	// +optional
	Message string `json:"message,omitempty"`
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	LastTransitionTime time.Time `json:"lastTransitionTime,omitzero"`
}

// State is a stage in the life of a Job.
type State string

// The states. Started and Resumed are transitions only: they show in the status
// as a start time, and as a Suspended condition that is False.
const (
	Started   State = "Started"
	Suspended State = "Suspended"
	Resumed   State = "Resumed"

	// SuccessCriteriaMet and FailureTarget are verdicts: the outcome is fixed,
	// but Pods may still be stopping.
	SuccessCriteriaMet State = "SuccessCriteriaMet"
	FailureTarget      State = "FailureTarget"

	// Complete and Failed follow their verdicts once no Pod runs.
	Complete State = "Complete"
	Failed   State = "Failed"
)

// ConditionStatus says whether a condition holds.
type ConditionStatus string

// The statuses of a condition.
const (
	True    ConditionStatus = "True"
	False   ConditionStatus = "False"
	Unknown ConditionStatus = "Unknown"
)

// Is reports whether the Job has a true condition of that state.
func (s Status) Is(state State) bool { return s.holding(state) != nil }

// Finished reports whether the Job is Complete or Failed.
func (s Status) Finished() bool { return s.ending() != nil }

// Verdict returns the condition that says how and why the Job ends: Complete or
// Failed, or before that SuccessCriteriaMet or FailureTarget.
func (s Status) Verdict() (Condition, bool) {
	for _, state := range [...]State{Complete, Failed, SuccessCriteriaMet, FailureTarget} {
		if c := s.holding(state); c != nil {
			return *c, true
		}
	}
	return Condition{}, false
}

// Err returns an [*UnreadableError] if the ledger or an index list was decoded from text that cannot
// be read, and otherwise nil.
func (s Status) Err() error {
	if b := s.Ledger.book; b != nil && b.fault != nil {
		return &UnreadableError{"status.ledger", b.fault}
	}
	if err := s.CompletedIndexes.fault(); err != nil {
		return &UnreadableError{"status.completedIndexes", err}
	}
	if err := s.FailedIndexes.fault(); err != nil {
		return &UnreadableError{"status.failedIndexes", err}
	}
	return nil
}

// Equal reports whether two statuses say the same.
func (s Status) Equal(other Status) bool { return s.equal(&other) }

func (s *Status) equal(other *Status) bool {
	return s.Active == other.Active && s.Ready == other.Ready && s.Terminating == other.Terminating &&
		s.Succeeded == other.Succeeded && s.Failed == other.Failed &&
		s.StartTime.Equal(other.StartTime) && s.CompletionTime.Equal(other.CompletionTime) &&
		slices.EqualFunc(s.Conditions, other.Conditions, Condition.equal) &&
		s.CompletedIndexes.Equal(other.CompletedIndexes) && s.FailedIndexes.Equal(other.FailedIndexes) &&
		s.Ledger.Equal(other.Ledger)
}

func (c Condition) equal(other Condition) bool {
	return c.Type == other.Type && c.Status == other.Status && c.Reason == other.Reason &&
		c.Message == other.Message && c.LastTransitionTime.Equal(other.LastTransitionTime)
}

func (s *Status) holding(state State) *Condition {
	for i := range s.Conditions {
		if c := &s.Conditions[i]; c.Type == state && c.Status == True {
			return c
		}
	}
	return nil
}

func (s *Status) ending() *Condition {
	if c := s.holding(Complete); c != nil {
		return c
	}
	return s.holding(Failed)
}

// set adds a condition, or replaces the one of its type. It copies the list,
// which the caller's Job shares.
func (s *Status) set(c Condition) {
	conditions := append(make([]Condition, 0, len(s.Conditions)+1), s.Conditions...)
	if i := slices.IndexFunc(conditions, func(old Condition) bool { return old.Type == c.Type }); i >= 0 {
		conditions[i] = c
	} else {
		conditions = append(conditions, c)
	}
	s.Conditions = conditions
}
