package jobset

import (
	"time"

	"github.com/jobplan/jobplan/internal/printable"
	"github.com/jobplan/jobplan/jobctl"
)

// Plan is what Reconcile decided. Carry it out in the order of its fields: save the status, then
// delete, update, create and release. Doing any of it twice is harmless, and what is left undone comes
// back in the next plan.
type Plan struct {
	// Status is the set's next status. Save it on condition that nobody else has written, and do nothing
	// more if that fails.
	Status Status
	// Changed is false if Status is what the set already had. A fresh read can then stand in for the
	// save, and only a Create needs even that.
	Changed bool
	// Transitions say what has happened, and why. Each comes once, with the status that records it.
	Transitions []jobctl.Transition

	// Delete lists the attempts to stop and remove. Each keeps its name until its Pods have gone. If a
	// deletion fails, create nothing from this plan.
	Delete []Deletion
	// Update lists the children to suspend, resume or resize.
	Update []Update
	// Create lists the attempts to start. One stays here until a snapshot shows it. If a child of that
	// name exists, whatever its attempt, there is nothing to do.
	Create []Creation
	// Release lists the attempts that are accounted for, and may be removed by anyone. No decision
	// waits for this.
	Release []Ref
	// Expired says that the finished set's time to live has passed: remove its children, and then the set.
	Expired bool

	// Wait says what keeps the set from starting a child, from being judged or, once it has finished, from
	// coming to rest. It is empty if nothing does but children at work.
	Wait Reason
	// Wake is when to call again if neither the spec nor a child changes before then. Zero is never.
	Wake time.Time
}

// Creation asks for one attempt of one child. JobSet.Stamp makes a Job of it.
type Creation struct {
	Ref
	// Role names the child's role, and Index is its place among the role's replicas, from 0.
	Role  string
	Index int32
	// Restarts counts the earlier restarts of the whole set, and JobRestarts those of this child alone.
	Restarts, JobRestarts int32
}

// Update asks for a change to the spec of the child that a Creation made. JobSet.Revise makes it.
type Update struct {
	Creation
	// Reason is ReasonSuspended, ReasonResumed or ReasonResized.
	Reason Reason
}

// Deletion asks for one attempt to be stopped and removed.
type Deletion struct {
	Ref
	// Reason is ReasonSuperseded, or that of the set's verdict.
	Reason Reason
}

// Reason says why something is done, or not done.
type Reason = jobctl.Reason

// Reasons for a verdict, besides those of the extension stop.
const (
	ReasonAllJobsCompleted   Reason = "AllJobsCompleted"              // the successPolicy is met
	ReasonFailedJobs         Reason = "FailedJobs"                    // a child failed, and there is no failurePolicy
	ReasonFailJobSet         Reason = "FailJobSetFailurePolicyAction" // a rule said so
	ReasonReachedMaxRestarts Reason = "ReachedMaxRestarts"
	ReasonDeadlineExceeded          = jobctl.ReasonDeadlineExceeded
)

// Reasons for other transitions, updates and deletions. A restart that a rule asks for has the reason
// "FailurePolicy_" and the rule's name.
const (
	ReasonStarted              Reason = "JobSetStarted"
	ReasonSuspended            Reason = "SuspendedJobs"
	ReasonResumed              Reason = "ResumeJobs"
	ReasonResized              Reason = "Resized"
	ReasonDefaultFailurePolicy Reason = "DefaultFailurePolicy"  // no rule matched the failure
	ReasonMissing              Reason = "Missing"               // the child went away, or was disowned, without a verdict
	ReasonSuperseded                  = jobctl.ReasonSuperseded // the set has moved on from this attempt
)

// Reasons to wait, besides ReasonSuspended.
const (
	ReasonDependsOn       Reason = "DependsOn"       // an earlier role has not got far enough
	ReasonRestartDelay    Reason = "RestartDelay"    // a restart is too recent
	ReasonJobsTerminating Reason = "JobsTerminating" // children have yet to stop or go
	ReasonJobsUnseen      Reason = "JobsUnseen"      // children, or their verdicts, may be hidden by the lag
	ReasonNameTaken       Reason = "NameTaken"       // something else has a child's name
	ReasonJobSetDeleting  Reason = "JobSetDeleting"
)

// text returns the name and the attempt, as in "train-workers-0#2".
func (r Ref) text() string { return r.Name + "#" + itoa(r.Attempt) }

// String returns the plan with one line for each thing to do or to know.
func (p Plan) String() string {
	var lines printable.Plan
	for _, t := range p.Transitions {
		lines.Add("%s: %s", t.String(), t.Message)
	}
	for _, d := range p.Delete {
		lines.Add("delete %s (%s)", d.text(), string(d.Reason))
	}
	for _, u := range p.Update {
		lines.Add("update %s (%s)", u.text(), string(u.Reason))
	}
	for _, c := range p.Create {
		lines.Add("create %s", c.text())
	}
	for _, child := range p.Release {
		lines.Add("release %s", child.text())
	}
	if p.Expired {
		lines.Add("remove the expired set")
	}
	return lines.Join("\n", string(p.Wait), p.Wake)
}
