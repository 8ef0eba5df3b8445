package sim

import (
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

	// Failed says that a Pod has ended without success.
	Failed bool
	// Container has exited with ExitCode, in an Ended or Restarted event. A Pod that
	// never started, or was lost, has neither.
	Container string
	ExitCode  int32
	// Condition is the one that an ended Pod has, if any.
	Condition jobctl.PodConditionType

	// Reason and Force are those of a deletion.
	Reason jobctl.Reason
	Force  bool
}

// Kind says what happened.
type Kind string

// What happens to a Pod. Its first event is Created, and its last Ended or Disowned.
const (
	Created   Kind = "created"
	Started   Kind = "started"
	Restarted Kind = "restarted" // a container that had exited runs again
	Deleted   Kind = "deleted"   // it was told to stop
	Ended     Kind = "ended"
	Disowned  Kind = "disowned"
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
	add(e.Force, "by force")
	text := strings.TrimSpace(e.Pod + " " + string(e.Kind))
	if len(details) > 0 {
		text += " (" + strings.Join(details, ", ") + ")"
	}
	return text
}
