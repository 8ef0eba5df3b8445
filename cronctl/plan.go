package cronctl

import (
	"fmt"
	"time"

	"github.com/jobplan/jobplan/internal/printable"
)

// Plan is what Reconcile decided. Carry it out in the order of its fields: save the status, then
// delete, create and release. Doing any of it twice is harmless, and what is left undone comes back
// in the next plan.
type Plan struct {
	// Status is the CronJob's next status. Save it on condition that nobody else has written, and
	// do nothing more if that fails.
	Status Status
	// Changed is false if Status equals what the CronJob already had. A fresh read can then stand
	// in for the save, and only a Create needs even that.
	Changed bool
	// Transitions say what has happened, and why. Each comes once, with the status that records it.
	Transitions []Transition

	// Delete lists the runs to remove. One that is not found is done. If a deletion fails, create
	// nothing from this plan.
	Delete []Deletion
	// Create lists the runs to start, in order, and at most MaxPlanned of them. A run stays here
	// until a snapshot shows it. One that already exists is done.
	Create []Creation
	// Release names the runs that are accounted for, and may be forgotten once they have ended or
	// been deleted. No decision waits for this.
	Release []string

	// Wait says why no further run is planned. It is empty if that is only because none is due.
	Wait Reason
	// Wake is when to call again if neither the spec nor a run changes before then. Zero is never.
	Wake time.Time
}

// MaxPlanned is the most runs that are planned and not yet seen at any time. It is also the most
// runs that a backfill lets be unfinished when nothing else limits them.
const MaxPlanned = 100

// Creation asks for one run. CronJob.Stamp makes a Job of it.
type Creation struct {
	// Name is the CronJob's name and at most 11 more characters.
	Name string
	// Tick is the time that the run stands for, in UTC. For a manual run it is when it was planned.
	Tick time.Time
	// Reason is ReasonScheduled, ReasonManual or ReasonBackfill.
	Reason Reason
	// Request is the number of the request for a manual run or a backfill, and otherwise 0.
	Request int64
}

// Run returns the run as a snapshot is to list it.
func (c Creation) Run() Run { return Run{Name: c.Name} }

// Deletion asks for one run to be removed, and stopped if it has not ended.
type Deletion struct {
	Name string
	// Reason is ReasonReplaced or ReasonHistoryLimit.
	Reason Reason
}

// Transition reports something that has happened to a CronJob.
type Transition struct {
	Type    Event
	Reason  Reason
	Message string

	// Run names the run concerned, if there is one.
	Run string
	// First and Last are the earliest and the latest of the ticks concerned, and Count is their
	// number. For Rescheduled, Count is 0: ticks had been dealt with up to First, and now are up to Last.
	First, Last time.Time
	Count       int64
	// Request is the number of the manual run or backfill concerned, and otherwise 0.
	Request int64
}

// Event is a kind of transition.
type Event string

// The events. Each tick comes in one Planned or Skipped, or lies within a Rescheduled, and
// comes again if a clock that goes back gives it back. Each Planned
// is followed by one Ended or Withdrawn.
const (
	Planned     Event = "Planned"     // a run is to be created
	Skipped     Event = "Skipped"     // ticks, or a request, will not run
	Ended       Event = "Ended"       // a run has succeeded, failed, been replaced or vanished
	Withdrawn   Event = "Withdrawn"   // a planned run was given up, and never came to be
	Rescheduled Event = "Rescheduled" // the schedule or the zone was edited, the clock has jumped, or notBefore is in the past
	Suspended   Event = "Suspended"
	Paused      Event = "Paused"  // the CronJob has stopped itself
	Resumed     Event = "Resumed" // a suspension or a pause has ended
	Warning     Event = "Warning"
)

// Reason says why something is done, or not done.
type Reason string

// Reasons for a run.
const (
	ReasonScheduled Reason = "Scheduled"
	ReasonManual    Reason = "Manual"
	ReasonBackfill  Reason = "Backfill"
)

// Reasons for a run's end or its deletion.
const (
	ReasonSucceeded    Reason = "Succeeded"
	ReasonFailed       Reason = "Failed"
	ReasonMissing      Reason = "Missing"      // it went away unfinished
	ReasonReplaced     Reason = "Replaced"     // a newer run takes its place
	ReasonHistoryLimit Reason = "HistoryLimit" // enough newer runs have ended as it did
)

// Reasons for skipping ticks, withdrawing a run, pausing or waiting.
const (
	ReasonAlreadyActive       Reason = "AlreadyActive"       // the concurrency policy leaves no room
	ReasonRunsUnseen          Reason = "RunsUnseen"          // runs may exist that the snapshot does not show yet
	ReasonMissedDeadline      Reason = "MissedDeadline"      // the starting deadline has passed
	ReasonSuperseded          Reason = "Superseded"          // newer ticks, or a newer request, came first
	ReasonEarliestKept        Reason = "EarliestKept"        // keepEarliest ran an earlier tick instead
	ReasonCancelled           Reason = "Cancelled"           // the request was taken out of the spec
	ReasonNameTaken           Reason = "NameTaken"           // something else has the run's name
	ReasonTooManyMissedStarts Reason = "TooManyMissedStarts" // the missed-start limit is reached
	ReasonTooManyFailures     Reason = "TooManyFailures"     // pauseAfterFailures is reached
	ReasonEnoughSuccesses     Reason = "EnoughSuccesses"     // pauseAfterSuccesses is reached
	ReasonPaused              Reason = "CronJobPaused"
	ReasonSuspended           Reason = "CronJobSuspended"
	ReasonResumed             Reason = "CronJobResumed"
	ReasonCronJobDeleting     Reason = "CronJobDeleting"
)

// Reasons that concern the schedule. The first five are also reasons to wait.
const (
	ReasonUnknownTimeZone     Reason = "UnknownTimeZone"
	ReasonUnparseableSchedule Reason = "UnparseableSchedule"
	ReasonNoTicks             Reason = "NoTicks"             // the schedule has no tick to come
	ReasonZeroDeadline        Reason = "ZeroDeadline"        // startingDeadlineSeconds is 0, which no tick can meet
	ReasonClockBehind         Reason = "ClockBehind"         // the clock is behind ticks that have been dealt with, or the creation time
	ReasonClockCaughtUp       Reason = "ClockCaughtUp"       // the clock has reached those ticks again
	ReasonUnsupportedSchedule Reason = "UnsupportedSchedule" // it names a zone, as only old ones may
	ReasonSuspectSchedule     Reason = "SuspectSchedule"     // see Schedule.Warnings
	ReasonCatchingUp          Reason = "CatchingUp"          // catchUp makes the ticks since notBefore due
	ReasonScheduleEdited      Reason = "ScheduleEdited"
)

// String returns the event, the reason in brackets, and the message.
func (t Transition) String() string {
	return fmt.Sprintf("%s (%s): %s", t.Type, t.Reason, printable.Text(t.Message))
}

// String returns the plan with one line for each thing to do or to know.
func (p Plan) String() string {
	var lines printable.Plan
	for _, t := range p.Transitions {
		lines.Add("%s", t.String())
	}
	for _, d := range p.Delete {
		lines.Add("delete %s (%s)", d.Name, string(d.Reason))
	}
	for _, c := range p.Create {
		lines.Add("create %s", c.Name)
	}
	for _, name := range p.Release {
		lines.Add("release %s", name)
	}
	return lines.Join("\n", string(p.Wait), p.Wake)
}
