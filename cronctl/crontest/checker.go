package crontest

import (
	"cmp"
	"fmt"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/internal/flagset"
	"github.com/jobplan/jobplan/internal/printable"
)

// Invariant is a set of things that must hold of any controller of a CronJob. Combine them with |
// and &^.
type Invariant uint32

// The invariants. The last two need the controller's transitions as Reported events; the others do
// without.
const (
	// AtMostOnce: no name, tick, manual run or tick of a backfill is created twice.
	AtMostOnce Invariant = 1 << iota
	// OnSchedule: a scheduled run is for a tick that came while its schedule was in force.
	OnSchedule
	// NoOverlap: a run starts only if Forbid or maxConcurrent leaves room, and under Replace only
	// if the others were told to stop. A run planned under another policy is exempt.
	NoOverlap
	// InTime: no scheduled run is created by a decision that came after its starting deadline, or
	// after a later tick (or catchUp of them) had come due.
	InTime
	// HeldBack: no scheduled run is created while the CronJob is suspended or paused.
	HeldBack
	// LeftToFinish: the controller deletes an unfinished run only if Replace has been in force.
	LeftToFinish
	// WakesInTime: a wake time is zero or after now, and oversleeps no tick.
	WakesInTime
	// NoneDropped: each tick and request is planned, skipped with a reason or waiting with one, and
	// each planned run is created or withdrawn.
	NoneDropped
	// TrueReports: a run is reported planned once and ended or withdrawn once, and as it happened.
	// The spec and the time bear out each reason for skipping a tick, pausing or waiting.
	TrueReports

	// AllInvariants is all of the above.
	AllInvariants Invariant = 1<<iota - 1
)

// String returns the names of the invariants, joined by |.
func (i Invariant) String() string {
	return flagset.String(i, "AtMostOnce", "OnSchedule", "NoOverlap", "InTime", "HeldBack", "LeftToFinish",
		"WakesInTime", "NoneDropped", "TrueReports")
}

// Violation is the error for a history that breaks an invariant.
type Violation struct {
	Invariant Invariant
	// Event is the one that broke it, and Position its place in the history.
	Event    Event
	Position int
	Detail   string
}

// Error names the invariant and the event, and says what is wrong.
func (v *Violation) Error() string {
	return fmt.Sprintf("%v is broken by event %d (%s %v): %s", v.Invariant, v.Position, stamp(v.Event.Time), v.Event, printable.Text(v.Detail))
}

// Checker judges the history of one CronJob. It reads no ledger and nothing into names, and of
// cronctl it uses only the schedule, so it can judge any controller.
type Checker struct {
	// CronJob is as the controller first saw it, before it had run. Its status is not read.
	CronJob cronctl.CronJob
	// Invariants are those to check. None means all.
	Invariants Invariant
}

// Check returns a [*Violation] for the first invariant that the events break, or nil. For events
// that make no sense, or a schedule that cannot be read, it returns another error.
func (k Checker) Check(events []Event) error {
	c := audit{wanted: cmp.Or(k.Invariants, AllInvariants), runs: map[string]*record{}, ran: map[purpose]bool{}}
	c.backfills = map[int64]*span{}
	if len(events) > 0 {
		if err := c.configure(&k.CronJob, events[0].Time); err != nil {
			return fmt.Errorf("crontest: %w", err)
		}
	}
	for i := range events {
		if err := c.observe(&events[i]); err != nil {
			return fmt.Errorf("crontest: event %d: %w", i, err)
		}
		if v := c.violation; v != nil {
			v.Event, v.Position = events[i], i
			return v
		}
	}
	return nil
}
