package cronctl

import (
	"slices"
	"strconv"
)

// Ledger is the planner's own memory: how far ticks and requests have been dealt with, and the runs
// that are planned or unfinished. It is immutable, and marshals as one line of packed, versioned
// text. The zero Ledger is empty. One that was written for another name or UID is ignored.
//
// +kubebuilder:validation:Type=string
type Ledger struct {
	book *book
}

type book struct {
	name, uid string
	marks
	entries []entry // in the order of planning

	// unreadable is the text of a ledger that could not be read, and fault says why.
	unreadable string
	fault      error
}

// marks is the part of a ledger that has a fixed size.
type marks struct {
	// schedule and zone are hashes, by which an edit is noticed. A schedule of 0 is unknown; a zone
	// of 0 is the caller's default, whichever that is.
	schedule, zone int64
	// Ticks up to cursor are dealt with. Those after it up to noticed are waiting, not missed.
	cursor, noticed int64

	next, lastFailure, failures int64

	suspended, paused, stalled code

	// The highest request numbers that were taken up, and what is left of the requests.
	resume, trigger, backfill   int64
	manual                      code
	backfillCursor, backfillEnd int64
	// serial numbers the requested runs, for their names.
	serial int64
}

var noMarks = marks{cursor: dawn, noticed: dawn, next: dawn, lastFailure: dawn, backfillCursor: dawn, backfillEnd: dawn}

// entry is a run of the CronJob's own that has not been accounted for.
type entry struct {
	name            string
	cause           code
	tick            int64
	request, serial int64
	// state is one of:
	//   - planned: it is to be created, and came due at since;
	//   - seen: it was first seen at since;
	//   - adopted: the same, but it was there before its plan, and has yet to replace the strays;
	//   - replaced, or dropped if it was never seen: it is to be deleted, as of since;
	//   - any other: why creating it was given up at since. It is kept if it turns up.
	state code
	since int64
}

// code is a Reason or an entry's state in a form that packs. Stored ledgers depend on the values.
type code int64

const (
	none code = iota
	planned
	seen
	replaced
	dropped
	late
	suspended
	paused
	deleting
	scheduled
	manual
	backfill
	tooManyMissed
	tooManyFailures
	unknownZone
	unparseable
	noTicks
	adopted
	codeCount
)

var reasons = [codeCount]Reason{
	seen: ReasonMissing, adopted: ReasonMissing, replaced: ReasonReplaced, dropped: ReasonReplaced, late: ReasonMissedDeadline,
	suspended: ReasonSuspended, paused: ReasonPaused, deleting: ReasonCronJobDeleting,
	scheduled: ReasonScheduled, manual: ReasonManual, backfill: ReasonBackfill,
	tooManyMissed: ReasonTooManyMissedStarts, tooManyFailures: ReasonTooManyFailures,
	unknownZone: ReasonUnknownTimeZone, unparseable: ReasonUnparseableSchedule, noTicks: ReasonNoTicks,
}

func (e *entry) stopping() bool { return e.state == replaced || e.state == dropped }
func (e *entry) wasSeen() bool  { return e.state == replaced || e.state == seen || e.state == adopted }

// maxSerial keeps the name of a requested run within its limit.
const maxSerial = 999_999_999

// runName adds at most 11 characters to a CronJob's name. The three forms cannot be mistaken for
// each other. A tick on a whole minute gets the name that Kubernetes would give it.
func runName(cronJob string, e *entry) string {
	var buffer [64]byte
	name := append(append(buffer[:0], cronJob...), '-')
	switch {
	case e.cause != scheduled:
		name = strconv.AppendInt(append(name, 'r'), e.serial, 10)
	case e.tick >= 0 && e.tick%60 == 0:
		name = strconv.AppendInt(name, e.tick/60, 10)
	default:
		name = strconv.AppendInt(append(name, 's'), e.tick-dawn, 36)
	}
	return string(name)
}

// IsZero reports whether the ledger is empty.
func (l Ledger) IsZero() bool { return l.book == nil }

// Equal reports whether two ledgers say the same.
func (l Ledger) Equal(other Ledger) bool {
	a, b := l.book, other.book
	return a == b || a != nil && b != nil &&
		a.unreadable == b.unreadable && a.name == b.name && a.uid == b.uid && a.marks == b.marks && slices.Equal(a.entries, b.entries)
}

// bookOf returns the ledger's contents if they are those of c, and otherwise nil.
func (l Ledger) bookOf(c *CronJob) *book {
	if b := l.book; b != nil && b.uid == c.UID && b.name == c.Name {
		return b
	}
	return nil
}
