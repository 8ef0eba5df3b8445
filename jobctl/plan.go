package jobctl

import (
	"fmt"
	"time"

	"github.com/jobplan/jobplan/internal/printable"
)

// Plan is what Reconcile decided. Carry it out in the order of its fields: save
// the status, then delete, create and release. Doing any of it twice is harmless,
// and what is left undone comes back in the next plan.
type Plan struct {
	// Status is the Job's next status. Save it on condition that nobody else has
	// written, and do nothing more if that fails.
	Status Status
	// Changed is false if Status is what the Job already had. A fresh read can
	// then stand in for the save, and only a Create needs even that.
	Changed bool
	// Transitions say which states the Job has entered, and why.
	Transitions []Transition

	// Delete lists the Pods to stop. One that is not found is done. If a deletion
	// fails, create nothing from this plan.
	Delete []Deletion
	// Create lists the Pods to start, at most one ever for a name. One that
	// already exists is done.
	Create []Creation
	// Release names the Pods that are accounted for, and may be forgotten once
	// they have ended. No decision waits for this.
	Release []string
	// Expired says that the finished Job's time to live has passed: remove its
	// Pods, and then the Job.
	Expired bool

	// Demand is how many Pods the Job could use now if its share were no limit,
	// those at work included. InUse is how many places it takes up once the plan is
	// carried out: Pods that are stopping, or may exist unseen, count too.
	Demand, InUse int
	// MinShare is the least share of any use to a Job that has a Demand. It is 1, unless
	// the Job is a gang.
	MinShare int

	// Wait says what keeps the Job from starting more Pods or from finishing,
	// other than Pods at work. It is empty if nothing does.
	Wait Reason
	// Wake is when to call again if no Pod changes before then. Zero is never.
	Wake time.Time
}

// Transition reports that a Job has entered a state.
type Transition struct {
	Type    State
	Reason  Reason
	Message string
}

// Creation asks for one Pod. Job.Stamp gives its labels and environment.
type Creation struct {
	Name string
	// Slot is the Pod's completion index in an Indexed Job. Attempt counts the
	// Pods that were planned for the slot, from 1.
	Slot, Attempt int32
	// Failures and Ignored count the index's earlier failures under
	// backoffLimitPerIndex: those that count, and those that a rule ignored.
	Failures, Ignored int32
}

// Pod returns the Pod as a snapshot is to list it.
func (c Creation) Pod() Pod { return Pod{Name: c.Name, Slot: c.Slot, Attempt: c.Attempt} }

// Deletion asks for one Pod to be stopped.
type Deletion struct {
	Name   string
	Reason Reason
	// Force asks for the Pod to be removed at once, whether or not it stops.
	// After that, list it as running no more.
	Force bool
}

// Reason says why something is done, or not done.
type Reason string

// Reasons for a transition. The Pods that it stops are deleted for the same reason.
const (
	ReasonStarted                  Reason = "JobStarted"
	ReasonSuspended                Reason = "JobSuspended"
	ReasonResumed                  Reason = "JobResumed"
	ReasonCompletionsReached       Reason = "CompletionsReached"
	ReasonSuccessPolicy            Reason = "SuccessPolicy"
	ReasonBackoffLimitExceeded     Reason = "BackoffLimitExceeded"
	ReasonDeadlineExceeded         Reason = "DeadlineExceeded"
	ReasonPodFailurePolicy         Reason = "PodFailurePolicy"
	ReasonMaxFailedIndexesExceeded Reason = "MaxFailedIndexesExceeded"
	ReasonFailedIndexes            Reason = "FailedIndexes"
	ReasonStopped                  Reason = "Stopped"   // the default of the extension stop
	ReasonCancelled                Reason = "Cancelled" // see Job.Cancel
)

// Other reasons for a deletion.
const (
	ReasonSurplus            Reason = "Surplus"            // more Pods run than are wanted
	ReasonInvalidIndex       Reason = "InvalidIndex"       // the Job has no such index
	ReasonDuplicateIndex     Reason = "DuplicateIndex"     // another Pod has, or has ended, the index
	ReasonSuperseded         Reason = "Superseded"         // the Job has moved on from this attempt
	ReasonPendingTimeout     Reason = "PendingTimeout"     // it stayed pending too long
	ReasonRunTimeout         Reason = "RunTimeout"         // it ran too long
	ReasonTerminatingTimeout Reason = "TerminatingTimeout" // it took too long to stop
	ReasonPreempted          Reason = "Preempted"          // its place was taken from the Job
	ReasonReadyTimeout       Reason = "ReadyTimeout"       // too few of its gang were ready in time
)

// Reasons to wait, besides ReasonSuspended.
const (
	ReasonRetryDelay      Reason = "RetryDelay"      // a failure is too recent
	ReasonPodsTerminating Reason = "PodsTerminating" // Pods have yet to stop
	ReasonPodsUnseen      Reason = "PodsUnseen"      // Pods may exist that the snapshot does not show yet
	ReasonNoParallelism   Reason = "NoParallelism"   // parallelism is 0
	ReasonNoCapacity      Reason = "NoCapacity"      // the Job's share has no room
	ReasonLedgerFull      Reason = "LedgerFull"      // Job.LedgerBudget or MaxSlots is reached
	ReasonJobDeleting     Reason = "JobDeleting"     // the Job is being deleted
)

// String returns the state and, in brackets, the reason.
func (t Transition) String() string {
	// The reason may come from a verdict that another controller stored.
	return fmt.Sprintf("%s (%s)", t.Type, printable.Text(string(t.Reason)))
}

// String returns the plan with one line for each thing to do or to know.
func (p Plan) String() string {
	var lines printable.Plan
	for _, t := range p.Transitions {
		lines.Add("%s", t.String())
	}
	for _, d := range p.Delete {
		if d.Force {
			lines.Add("delete %s by force (%s)", d.Name, string(d.Reason))
		} else {
			lines.Add("delete %s (%s)", d.Name, string(d.Reason))
		}
	}
	for _, c := range p.Create {
		lines.Add("create %s", c.Name)
	}
	for _, name := range p.Release {
		lines.Add("release %s", name)
	}
	if p.Expired {
		lines.Add("remove the expired Job")
	}
	return lines.Join("\n", string(p.Wait), p.Wake)
}
