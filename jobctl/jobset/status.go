package jobset

import (
	"slices"
	"time"

	"github.com/jobplan/jobplan/jobctl"
)

// Status is all that has to be remembered of a set. It has JobSet's JSON names, and comes back from
// JSON with nothing lost. Compare with Equal.
type Status struct {
	// +optional
	// +listType=atomic
	Conditions []jobctl.Condition `json:"conditions,omitempty"`

	// StartTime is when the set last started, resumed or restarted as a whole. It is unset while the set is
	// suspended or waits to restart. A finished set always has one.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	StartTime time.Time `json:"startTime,omitzero"`

	// Restarts counts the restarts of the whole set.
	// +optional
	Restarts int32 `json:"restarts"`

	// RestartsCountTowardsMax counts those of them that count towards the failurePolicy's maxRestarts.
	// +optional
	RestartsCountTowardsMax int32 `json:"restartsCountTowardsMax,omitempty"`

	// TerminalState is Completed or Failed, once the set has finished.
	// +optional
	TerminalState jobctl.State `json:"terminalState,omitempty"`

	// ReplicatedJobsStatus has an entry for each role, in the order of the spec.
	// +optional
	// +listType=atomic
	ReplicatedJobsStatus []RoleStatus `json:"replicatedJobsStatus,omitempty"`

	// Ledger is the planner's own memory.
	// +optional
	Ledger Ledger `json:"ledger,omitzero"`
}

// RoleStatus counts a role's children by their latest attempts, and its restarts.
type RoleStatus struct {
	Name string `json:"name"`
	// Ready counts the unfinished children that are ready.
	Ready int32 `json:"ready"`
	// Succeeded counts the children that are Complete, or were when they were removed.
	Succeeded int32 `json:"succeeded"`
	// Failed counts the children that have failed and were not restarted.
	Failed int32 `json:"failed"`
	// Active counts the unfinished children that have an active Pod.
	Active int32 `json:"active"`
	// Suspended counts the unfinished children that are suspended.
	Suspended int32 `json:"suspended"`

	// JobRestarts counts the restarts of each child alone. It is empty until there is one.
	// +optional
	// +listType=atomic
	JobRestarts []int32 `json:"jobRestarts,omitempty"`

	// JobRestartsCountTowardsMax counts those of them that count towards a limit.
	// +optional
	// +listType=atomic
	JobRestartsCountTowardsMax []int32 `json:"jobRestartsCountTowardsMax,omitempty"`

	// RestartsCountTowardsMax counts the restarts of the whole set that count towards the role's own limits.
	// +optional
	RestartsCountTowardsMax int32 `json:"restartsCountTowardsMax,omitempty"`
}

// The states of a set, which are the types of its conditions and transitions. As in a Job, Started and
// Resumed have no condition of their own.
const (
	Started   = jobctl.Started
	Suspended = jobctl.Suspended
	Resumed   = jobctl.Resumed
	// Completed and Failed are final. They do not wait for the children to stop.
	Completed jobctl.State = "Completed"
	Failed                 = jobctl.Failed

	// RestartingJobSet holds from a restart of the whole set until its children are ready.
	RestartingJobSet jobctl.State = "RestartingJobSet"
	// RestartingJob is only a transition: one child gets another attempt.
	RestartingJob jobctl.State = "RestartingJob"
	// StartupPolicyInProgress and StartupPolicyCompleted are only conditions, of a set that starts InOrder.
	StartupPolicyInProgress jobctl.State = "StartupPolicyInProgress"
	StartupPolicyCompleted  jobctl.State = "StartupPolicyCompleted"
)

// Is reports whether the set is in a state, as [jobctl.Status.Is] does for a Job.
func (s Status) Is(state jobctl.State) bool {
	return jobctl.Status{Conditions: s.Conditions, StartTime: s.StartTime}.Is(state)
}

// Finished reports whether the set is Completed or Failed.
func (s Status) Finished() bool { return s.TerminalState != "" }

// Verdict returns the condition that says how, why and when the set finished.
func (s Status) Verdict() (jobctl.Condition, bool) {
	if i := s.find(s.TerminalState); i >= 0 {
		return s.Conditions[i], true
	}
	return jobctl.Condition{}, false
}

// Err returns a [*jobctl.UnreadableError] if the ledger was decoded from text that cannot be read, and
// otherwise nil.
func (s Status) Err() error {
	if err := s.Ledger.unreadable.Err; err != nil {
		return &jobctl.UnreadableError{Path: "status.ledger", Err: err}
	}
	return nil
}

// Equal reports whether two statuses say the same.
func (s Status) Equal(other Status) bool {
	return s.Restarts == other.Restarts && s.RestartsCountTowardsMax == other.RestartsCountTowardsMax &&
		s.TerminalState == other.TerminalState && s.StartTime.Equal(other.StartTime) &&
		slices.EqualFunc(s.Conditions, other.Conditions, jobctl.Condition.Equal) &&
		slices.EqualFunc(s.ReplicatedJobsStatus, other.ReplicatedJobsStatus, RoleStatus.equal) && s.Ledger.Equal(other.Ledger)
}

func (r RoleStatus) equal(other RoleStatus) bool {
	return r.Name == other.Name && r.Ready == other.Ready && r.Succeeded == other.Succeeded && r.Failed == other.Failed &&
		r.Active == other.Active && r.Suspended == other.Suspended && r.RestartsCountTowardsMax == other.RestartsCountTowardsMax &&
		slices.Equal(r.JobRestarts, other.JobRestarts) && slices.Equal(r.JobRestartsCountTowardsMax, other.JobRestartsCountTowardsMax)
}

func (s *Status) find(state jobctl.State) int {
	return slices.IndexFunc(s.Conditions, func(c jobctl.Condition) bool { return c.Type == state })
}

// set stores a condition, and reports whether its status is new. A condition is added only as true,
// and its time moves only when its status does.
func (s *Status) set(c jobctl.Condition) (flipped bool) {
	i := s.find(c.Type)
	if i < 0 {
		if c.Status == jobctl.True {
			s.Conditions = append(slices.Clip(s.Conditions), c)
		}
		return c.Status == jobctl.True
	}
	old := s.Conditions[i]
	if old.Status == c.Status {
		c.LastTransitionTime = old.LastTransitionTime
	}
	if !old.Equal(c) {
		s.Conditions = slices.Clone(s.Conditions) // the caller's set shares the list
		s.Conditions[i] = c
	}
	return old.Status != c.Status
}
