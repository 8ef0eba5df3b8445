package jobctl

import (
	"cmp"
	"slices"
	"time"

	"github.com/jobplan/jobplan/internal/timing"
	"github.com/jobplan/jobplan/jobctl/internal/ledger"
)

// Snapshot is what the caller sees of one Job's Pods. Their order does not
// matter, and each is listed once.
type Snapshot struct {
	// Running holds every Pod that has not ended, pending and terminating ones too.
	Running []Pod
	// Succeeded and Failed hold each ended Pod until it has been released. A Pod
	// that will never be seen is listed as failed, with the condition PodLost
	// or PodRefused.
	Succeeded, Failed []Pod

	// Now is the present time. It is required.
	Now time.Time
	// Lag is how far the lists may be behind: they show everything that happened
	// up to Now minus Lag. It is zero for an executor that knows. It delays only
	// what follows from a Pod's absence.
	Lag time.Duration
	// Monotonic promises that no snapshot is older than an earlier one, as with one
	// informer. A Pod that was seen and is then absent has gone, whatever the Lag.
	Monotonic bool

	// Share limits the Job's Pods without an edit of its spec. Nil is no limit.
	Share *Share
}

// Share is a Job's part of a pool of workers. A Job does not start, and its deadline
// does not run, until it has a share that a Pod or its gang fits in.
type Share struct {
	// Pods is the most Pods that the Job may have now, stopping ones included.
	Pods int
	// Preempt deletes the Pods above that number, without counting them. Otherwise
	// they run to their end.
	Preempt bool
}

// Pod is what the caller sees of one Pod. Its Name is enough to run a Job; a
// setting that needs more says so. The zero value of any other field means that
// there is nothing to report.
type Pod struct {
	Name string
	// Slot and Attempt are those of the Pod's Creation. If they are left out,
	// Reconcile reads them from the name, which is slower. Attempt is 0 for a Pod
	// that no plan asked for, such as an adopted one. That Pod is known by its
	// name, and has a completion index only if Slot is above 0 or HasIndex is set.
	Slot, Attempt int32
	// HasIndex says that the Slot of a Pod that no plan asked for is its completion
	// index even if it is 0, and not just left out.
	HasIndex bool

	// Phase says how far a Pod in Snapshot.Running has got.
	Phase Phase
	Ready bool
	// Released says that a plan's Release has been carried out for the Pod. An
	// ended Pod that is released may just as well be left out.
	Released bool
	// Disowned says that a name that a plan asked for is taken by something that is
	// not the Job's, or that the Pod has stopped being the Job's. It is replaced,
	// but neither counted nor deleted. Any of the three lists will do for it.
	Disowned bool
	// Preempted says that the Pod lost its place through no fault of its own. It is
	// replaced at once, and neither counted nor delayed, unless it succeeds all the
	// same. Set it no later than Deleted.
	Preempted bool

	// Deleted is when the Pod was told to stop, by anyone. A running Pod that
	// has it is terminating.
	Deleted time.Time

	// Containers give the restarts that count under restartPolicy OnFailure, and
	// the exit codes that failure rules match. List all of them or none.
	Containers []Container
	// Conditions are what failure rules match.
	Conditions []PodCondition

	// Created starts the pending timeout, and Started, which is when the Pod left
	// pending, the run timeout.
	Created, Started time.Time
	// ReadyChanged is when Ready last changed.
	ReadyChanged time.Time
	// Finished is when the Pod ended; a retry delay runs from it. If it is zero,
	// the first of these stands in: the last exit among regular containers and
	// sidecars, when the Pod became unready, Deleted, Created, and Snapshot.Now.
	Finished time.Time
}

// Phase says how far a Pod that has not ended has got.
type Phase uint8

// The phases. Surplus Pods in a later one are deleted first.
const (
	PhaseRunning     Phase = iota
	PhaseUnknown           // its node does not answer
	PhasePending           // it has a node, and has not started
	PhaseUnscheduled       // it has no node yet
)

// Container is what the caller sees of one container of a Pod.
type Container struct {
	// Name is needed only for failure rules that name a container, so a plain
	// exit code is Container{ExitCode: code}.
	Name     string
	Kind     ContainerKind
	Restarts int32
	// ExitCode and Finished are set while the container stands exited, and zero
	// again once it has restarted.
	ExitCode int32
	Finished time.Time
}

// ContainerKind says when in the life of its Pod a container runs.
type ContainerKind uint8

// The kinds of container.
const (
	RegularContainer ContainerKind = iota
	InitContainer                  // runs to its end before the regular ones start
	SidecarContainer               // starts before the regular ones, and stops after them
)

// PodCondition is a condition of a Pod, or the pattern for one in a FailureRule.
type PodCondition struct {
	Type PodConditionType `json:"type"`
	// Status is True if it is left empty.
	// +optional
	// +kubebuilder:validation:Enum="";"True";"False";Unknown
	Status ConditionStatus `json:"status,omitempty"`
}

// PodConditionType names a condition of a Pod. Any name will do.
type PodConditionType string

// Conditions that callers report.
const (
	PodDisrupted PodConditionType = "DisruptionTarget" // evicted or preempted
	PodLost      PodConditionType = "Lost"             // created, but gone without an outcome
	PodRefused   PodConditionType = "Refused"          // the backend will never create it
)

// Conditions that failure rules see on a Pod that a timeout stopped.
const (
	PodPendingTimeout     = PodConditionType(ReasonPendingTimeout)
	PodRunTimeout         = PodConditionType(ReasonRunTimeout)
	PodTerminatingTimeout = PodConditionType(ReasonTerminatingTimeout)
)

func (c PodCondition) equal(other PodCondition) bool {
	return c.Type == other.Type && cmp.Or(c.Status, True) == cmp.Or(other.Status, True)
}

func (p *Pod) has(c PodCondition) bool { return slices.ContainsFunc(p.Conditions, c.equal) }

func (p *Pod) terminating() bool { return !p.Deleted.IsZero() }

func (p *Pod) attempt() ledger.Attempt { return ledger.Attempt{Slot: p.Slot, Number: p.Attempt} }

// adopted reports whether the Pod is one that no plan asked for.
func (p *Pod) adopted() bool { return p.Attempt == 0 }

// lacksIndex reports whether the Pod's Slot is 0 only because it was left out.
func (p *Pod) lacksIndex() bool { return p.adopted() && p.Slot == 0 && !p.HasIndex }

// bounded returns a time that the Pod reports, moved to between its creation and now. A node's clock
// can be wrong either way. A time before the year 1, which no status can hold, counts as unknown.
func (p *Pod) bounded(t, now time.Time) time.Time {
	believed := timing.Later(t, p.Created)
	if t.IsZero() || believed.Unix() < timing.Zero {
		return time.Time{}
	}
	return timing.Earlier(believed, now).UTC()
}

// exitTime returns when the Pod is known to have ended, or zero.
func (p *Pod) exitTime() time.Time {
	if !p.Finished.IsZero() {
		return p.Finished
	}
	regular, _ := p.lastExit(RegularContainer)
	sidecar, allExited := p.lastExit(SidecarContainer)
	if !allExited {
		return time.Time{}
	}
	return timing.Later(regular, sidecar)
}

// lastExit returns when the last container of a kind exited, if all have.
func (p *Pod) lastExit(kind ContainerKind) (last time.Time, all bool) {
	for i := range p.Containers {
		if c := &p.Containers[i]; c.Kind == kind {
			if c.Finished.IsZero() {
				return time.Time{}, false
			}
			last = timing.Later(last, c.Finished)
		}
	}
	return last, true
}

// finishTime returns the best guess at when the Pod ended.
func (p *Pod) finishTime(now time.Time) time.Time {
	var unready time.Time
	if !p.Ready {
		unready = p.ReadyChanged
	}
	for _, t := range [...]time.Time{p.exitTime(), unready, p.Deleted, p.Created} {
		if !t.IsZero() {
			return p.bounded(t, now)
		}
	}
	return now
}

// restarts returns what the Pod adds to the restart limit.
func (p *Pod) restarts() (total int64) {
	if p.Phase == PhaseUnknown || p.Disowned || p.Preempted {
		return 0
	}
	for i := range p.Containers {
		total += int64(p.Containers[i].Restarts)
	}
	return total
}

// uncountable reports whether the Pod's failure must not be counted. An adopted Pod that is released
// may have been counted and forgotten already.
func (p *Pod) uncountable() bool { return p.Preempted || p.adopted() && p.Released }
