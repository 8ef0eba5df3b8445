package cronctl

import (
	"slices"
	"time"

	"github.com/jobplan/jobplan/jobctl"
)

// Status is all that has to be remembered of a CronJob. It has the JSON names of batch/v1, and comes
// back from JSON with nothing lost. Its times are whole seconds in UTC. Compare with Equal.
//
// The fields that batch/v1 lacks only show what the ledger holds. A caller need not store them.
type Status struct {
	// Active lists, by name, the runs seen that have not ended and are to go on.
	// +optional
	// +listType=atomic
	Active []RunRef `json:"active,omitempty"`

	// LastScheduleTime is the latest tick for which a run was planned, requested runs aside.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	LastScheduleTime time.Time `json:"lastScheduleTime,omitzero"`

	// LastSuccessfulTime is the latest time at which a run succeeded.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	LastSuccessfulTime time.Time `json:"lastSuccessfulTime,omitzero"`

	// LastFailureTime is the latest time at which one of the CronJob's own runs failed.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	LastFailureTime time.Time `json:"lastFailureTime,omitzero"`

	// NextScheduleTime is when the next tick comes due, jitter included. It is unset if there is
	// none, and while the CronJob is suspended or paused.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	NextScheduleTime time.Time `json:"nextScheduleTime,omitzero"`

	// ConsecutiveFailures counts the CronJob's own runs that have failed since one succeeded or a
	// pause ended.
	// +optional
	ConsecutiveFailures int64 `json:"consecutiveFailures,omitempty"`

	// Paused says why the CronJob has stopped itself. It is empty if it has not.
	// +optional
	Paused Reason `json:"paused,omitempty"`

	// Ledger is the planner's own memory.
	// +optional
	Ledger Ledger `json:"ledger,omitzero"`
}

// RunRef refers to a run. In batch/v1 it has more fields, which a manifest may keep.
// +kubebuilder:pruning:PreserveUnknownFields
type RunRef struct {
	Name string `json:"name"`
	// +optional
	UID string `json:"uid,omitempty"`
}

// Err returns a [*jobctl.UnreadableError] if the ledger was decoded from text that cannot be read,
// and otherwise nil.
func (s Status) Err() error {
	if err := s.Ledger.unreadable.Err; err != nil {
		return &jobctl.UnreadableError{Path: "status.ledger", Err: err}
	}
	return nil
}

// Equal reports whether two statuses say the same. It ignores the fields that only show the ledger.
func (s Status) Equal(other Status) bool {
	return slices.Equal(s.Active, other.Active) && s.LastScheduleTime.Equal(other.LastScheduleTime) &&
		s.LastSuccessfulTime.Equal(other.LastSuccessfulTime) && s.Ledger.Equal(other.Ledger)
}
