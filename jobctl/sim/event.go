package sim

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/jobplan/jobplan/jobctl"
)

// Event is something that really happened, whatever snapshots showed of it. It is
// plain data, which any controller can be made to report.
type Event struct {
	Time time.Time
	Kind Kind
	// Job and UID are those of the Job.
	Job, UID string

	// Pod is the Pod's name. In an Indexed Job, Index is its completion index.
	Pod   string
	Index int32

	// Failed says that a Pod has ended without success, or that a verdict is failure.
	Failed bool
	// Container has exited with ExitCode, in an Ended or Restarted event. A Pod that
	// never started, or was lost, has neither.
	Container string
	ExitCode  int32
	// Condition is the one that an ended Pod has, if any.
	Condition jobctl.PodConditionType
	// Preempted says that a Pod which is Deleted or has Ended was pre-empted.
	Preempted bool

	// Reason is that of a deletion or a verdict, or names a fault.
	Reason jobctl.Reason
	Force  bool

	// Successes and Failures are the Job's totals in a Counted event.
	Successes, Failures int32
	// Spec is the new spec in an Edited event. In a Faulted event it is a stale one, if the
	// controller is about to delete Pods by it.
	Spec *jobctl.Spec
	// Share is the new share in a Shared event. Nil is no limit.
	Share *jobctl.Share
}

// Kind says what happened.
type Kind string

// What happens to a Pod. Its first event is Created or Adopted, and its last Ended or
// Disowned.
const (
	Created   Kind = "created"
	Adopted   Kind = "adopted" // it became the Job's, which had not asked for it
	Started   Kind = "started"
	Restarted Kind = "restarted" // a container that had exited runs again
	Deleted   Kind = "deleted"   // it was told to stop
	Ended     Kind = "ended"
	Disowned  Kind = "disowned"
)

// What a controller does, and what is done to it. Play reports these; a Cluster, which
// knows of no controller, does not.
const (
	Released   Kind = "released"    // a Pod may be forgotten once it has ended
	Counted    Kind = "counted"     // the status was saved
	Judged     Kind = "judged"      // the Job has its verdict
	Finished   Kind = "finished"    // the Job is Complete or Failed
	Edited     Kind = "edited"      // the controller has taken up a new spec
	Shared     Kind = "shared"      // the controller has taken up a new share
	JobDeleted Kind = "job deleted" // the controller has learnt that the Job is being deleted
	Faulted    Kind = "faulted"     // the controller is held up until it next gets something done
	ClockSet   Kind = "clock set"   // the controller's clock has jumped; events keep the true time
)

// ReasonEvicted is the Reason of a deletion that the Job did not ask for.
const ReasonEvicted jobctl.Reason = "Evicted"

// String describes the event in one line, without its time.
func (e Event) String() string {
	var details []string
	add := func(applies bool, format string, args ...any) {
		if applies {
			details = append(details, fmt.Sprintf(format, args...))
		}
	}
	add(e.Failed, "failed")
	add(e.Container != "" || e.ExitCode != 0, "exit code %d", e.ExitCode)
	add(e.Condition != "", "%s", e.Condition)
	add(e.Reason != "", "%s", e.Reason)
	add(e.Preempted, "pre-empted")
	add(e.Share != nil, "%+v", e.Share)
	add(e.Force, "by force")
	add(e.Kind == Counted, "%d succeeded, %d failed", e.Successes, e.Failures)
	if e.Spec != nil {
		settings := e.Spec.Settings
		settings.Selector = nil           // it is long, and never changes
		text, _ := json.Marshal(settings) // plain data, which cannot fail
		add(true, "%s", text)
	}
	text := strings.TrimSpace(e.Pod + " " + string(e.Kind))
	if len(details) > 0 {
		text += " (" + strings.Join(details, ", ") + ")"
	}
	return text
}
