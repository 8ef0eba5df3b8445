package jobctl

import (
	"cmp"
	"slices"
	"time"

	"github.com/jobplan/jobplan/internal/optional"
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

// The states. Started and Resumed have no condition of their own: they show in the
// status as a start time, and as a Suspended condition that is False.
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

// Is reports whether the Job is in a state. It is Started from when it has a start time, and Resumed
// if it has been suspended and no longer is. It is in any other state if it has that condition.
func (s Status) Is(state State) bool {
	switch state {
	case Started:
		return !s.StartTime.IsZero()
	case Resumed:
		return slices.ContainsFunc(s.Conditions, func(c Condition) bool { return c.Type == Suspended && c.Status == False })
	}
	return s.holding(state) != nil
}

// Finished reports whether the Job is Complete or Failed.
func (s Status) Finished() bool { return s.holding(Complete) != nil || s.holding(Failed) != nil }

// Verdict returns the condition that says how and why the Job ends: Complete or
// Failed, or before that SuccessCriteriaMet or FailureTarget.
func (s Status) Verdict() (Condition, bool) {
	c := s.verdict()
	return optional.Or(c, Condition{}), c != nil
}

// Err returns an [*UnreadableError] if the ledger or an index list was decoded from text that cannot
// be read, and otherwise nil.
func (s Status) Err() error {
	if err := s.Ledger.unreadable.Err; err != nil {
		return &UnreadableError{"status.ledger", err}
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
		slices.EqualFunc(s.Conditions, other.Conditions, Condition.Equal) &&
		s.CompletedIndexes.Equal(other.CompletedIndexes) && s.FailedIndexes.Equal(other.FailedIndexes) &&
		s.Ledger.Equal(other.Ledger)
}

// Equal reports whether two conditions say the same.
func (c Condition) Equal(other Condition) bool {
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

func (s *Status) verdict() *Condition {
	if len(s.Conditions) == 0 {
		return nil
	}
	return cmp.Or(s.holding(Complete), s.holding(Failed), s.holding(SuccessCriteriaMet), s.holding(FailureTarget))
}

// judged reports whether the Job has a verdict.
func (s *Status) judged() bool { return s.verdict() != nil }

func (s *Status) indexEnded(index int32) bool {
	return s.CompletedIndexes.Contains(index) || s.FailedIndexes.Contains(index)
}

// countFailure adds a Pod to the failed count, unless a rule ignores it.
func (s *Status) countFailure(action FailureAction) {
	if action != Ignore {
		s.Failed = saturated(int64(s.Failed) + 1)
	}
}

// enter sets the condition that records a transition, and returns the transition.
func (s *Status) enter(t Transition, when time.Time) Transition {
	c := Condition{t.Type, True, t.Reason, t.Message, when}
	if t.Type == Resumed {
		c.Type, c.Status = Suspended, False
	}
	s.Conditions = append(make([]Condition, 0, len(s.Conditions)+1), s.Conditions...) // the caller's Job shares the list
	if i := slices.IndexFunc(s.Conditions, func(old Condition) bool { return old.Type == c.Type }); i >= 0 {
		s.Conditions[i] = c
	} else {
		s.Conditions = append(s.Conditions, c)
	}
	return t
}
