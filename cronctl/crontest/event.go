package crontest

import (
	"fmt"
	"time"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/internal/printable"
)

// Event is something that really happened to one CronJob, whatever snapshots showed of it. It is
// plain data, which any controller can be made to report.
type Event struct {
	// Time is that of the controller's clock.
	Time time.Time
	Kind Kind

	// CronJob is what an Edited event puts in force. Its status is not read.
	CronJob *cronctl.CronJob
	// Transition is that of a Reported event.
	Transition *cronctl.Transition
	// Wake is when the controller, having Decided, means to look again. Zero is never.
	Wake time.Time

	// Run names the run that is Created, Deleted or Ended.
	Run string
	// Tick and Request are those of a Created run's [cronctl.Creation].
	Tick    time.Time
	Request int64
	// Reason says why a run is Created (ReasonScheduled if it is empty) or Deleted, or why the
	// controller, having Decided, waits.
	Reason cronctl.Reason
	// Failed says that a run has Ended without success.
	Failed bool
}

// Kind says what happened.
type Kind string

// A decision that was saved is an Edited if it is the first with a new spec, a Reported for each
// of its transitions, and a Decided. The other kinds are about the runs that the controller makes.
const (
	Edited   Kind = "edited"
	Reported Kind = "reported"
	Decided  Kind = "decided"

	Created Kind = "created"
	Deleted Kind = "deleted" // an unfinished run was told to stop
	Ended   Kind = "ended"   // or stopped being the CronJob's
	// Settled says that the faults are over, and the controller has had time to do all it planned.
	Settled Kind = "settled"
)

// ReasonEvicted is the Reason of a deletion that the controller did not ask for.
const ReasonEvicted cronctl.Reason = "Evicted"

// String describes the event in one line, without its time.
func (e Event) String() string {
	var detail string
	switch {
	case e.CronJob != nil:
		detail = " " + e.CronJob.Spec.GoString()
	case e.Transition != nil:
		detail = " " + e.Transition.String()
	case e.Kind == Decided && !e.Wake.IsZero():
		detail = " to wake at " + stamp(e.Wake)
	case e.Run != "":
		detail = " " + printable.Text(e.Run)
	}
	if e.Failed {
		detail += " in failure"
	}
	if e.Reason != "" {
		detail += fmt.Sprintf(" (%s)", e.Reason)
	}
	return string(e.Kind) + detail
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }
