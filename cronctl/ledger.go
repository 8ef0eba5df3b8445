package cronctl

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jobplan/jobplan/internal/envelope"
	"github.com/jobplan/jobplan/internal/printable"
	"github.com/jobplan/jobplan/internal/timing"
)

// Ledger is the planner's own memory: how far ticks and requests have been dealt with, and the runs
// that are planned or unfinished. It is immutable, and marshals as one line of packed, versioned
// text. The zero Ledger is empty. One that was written for another name or UID is ignored.
//
// +kubebuilder:validation:Type=string
type Ledger struct {
	contents   *ledger
	unreadable envelope.Unreadable
}

// IsZero reports whether there is nothing to store.
func (l Ledger) IsZero() bool { return l.contents == nil && l.unreadable.Text == "" }

// Equal reports whether two ledgers say the same.
func (l Ledger) Equal(other Ledger) bool {
	a, b := l.contents, other.contents
	return l.unreadable.Text == other.unreadable.Text && (a == b || a != nil && b != nil && a.equal(b))
}

// String returns the packed text, which is empty for the zero value. See also Describe.
func (l Ledger) String() string {
	if l.contents == nil {
		return l.unreadable.Text
	}
	return l.contents.text()
}

// Describe returns what the ledger says, one fact on a line, for a person who wonders what a
// CronJob is waiting for. The wording may change.
func (l Ledger) Describe() string {
	if l.contents == nil {
		return l.unreadable.Describe()
	}
	return l.contents.describe()
}

// MarshalText returns the packed text.
func (l Ledger) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText never fails. Text that is damaged, or in the format of a later release, is kept as
// it is, and Reconcile refuses it with a [jobctl.UnreadableError].
func (l *Ledger) UnmarshalText(text []byte) error {
	l.contents, l.unreadable = envelope.Read(string(text), parseLedger)
	return nil
}

// MarshalJSON returns the text as a string. Kubernetes' converters do not look for MarshalText.
func (l Ledger) MarshalJSON() ([]byte, error) { return json.Marshal(l.String()) }

// UnmarshalJSON is UnmarshalText for a string.
func (l *Ledger) UnmarshalJSON(data []byte) error {
	var text string
	if err := json.Unmarshal(data, &text); err != nil {
		return err
	}
	return l.UnmarshalText([]byte(text))
}

// ledger is what a Ledger holds.
type ledger struct {
	header
	// entries are in the order of planning. Ledgers share those that have not changed.
	entries []*entry
	// aside has earlier entries, whose runs a snapshot with OnlyNew has left out.
	aside *asideEntries
}

// header is the part of a ledger that is about the whole CronJob.
type header struct {
	name, uid string
	// created is CronJob.Created as it first was. A store may round that to another second.
	created int64
	hashes

	// Ticks up to cursor are dealt with. Those after it up to noticed are waiting, and not missed.
	cursor, noticed int64
	// lastSkip is where the cursor was before and after missed ticks were last skipped.
	lastSkip span
	// farthest is how far the cursor had got before the clock went back, until another tick runs.
	farthest int64
	// planned holds the ticks that must not run again, wherever the cursor is.
	planned tickSpans

	// catchUpAfter is the second before the notBefore that was last taken up with catchUp.
	catchUpAfter int64

	// successes counts only while pauseAfterSuccesses is set.
	next, lastFailure, failures, successes int64

	suspended bool
	// paused says why the CronJob has stopped itself, and stalled why its settings let no tick run.
	paused, stalled Reason

	// These are the highest request numbers that were taken up, and what is left of the requests.
	resume, trigger, backfill   int64
	manualWaits                 bool
	backfillCursor, backfillEnd int64
	// serial numbers the requested runs, for their names.
	serial int64
}

// entry is a run that a plan asked for, and that is not settled.
type entry struct {
	name string
	// cause is ReasonScheduled, ReasonManual or ReasonBackfill.
	cause                 Reason
	tick, request, serial int64

	state runState
	// since is when the run came due, or when its state last changed.
	// ahead is how far in the future that was found to be, for as long as it still is.
	since, ahead int64
	// why is the reason for which the run was given up.
	why Reason
}

// runState is how far a run has got. Ledgers store its values.
type runState uint8

const (
	open           runState = iota // it is to be created
	seen                           // a snapshot has shown it
	preexisting                    // it existed before its plan, and has yet to replace the adopted runs
	replaced                       // it is to be deleted
	replacedUnseen                 // the same, for a run that no snapshot has shown
	givenUp                        // it is not to be created, but is kept if it turns up
	postponed                      // the same, but it opens again when its backfill goes on
	settled                        // only within a round, which drops the entry
)

// start returns the time from which the entry's deadline and lag count.
func (e *entry) start() int64 { return e.since - e.ahead }

func (e *entry) stopping() bool { return e.state == replaced || e.state == replacedUnseen }
func (e *entry) wasSeen() bool {
	return e.state == seen || e.state == preexisting || e.state == replaced
}

func (l *ledger) equal(other *ledger) bool {
	if l.header != other.header {
		return false
	}
	a, b := l.entries, other.entries
	if l.aside != other.aside {
		a, b = l.allEntries(), other.allEntries()
	}
	return slices.EqualFunc(a, b, func(a, b *entry) bool { return a == b || *a == *b })
}

func (l *ledger) describe() string {
	lines := []string{"ticks are dealt with up to " + format(l.cursor)}
	add := func(applies bool, format string, args ...any) {
		if applies {
			lines = append(lines, printable.Text(fmt.Sprintf(format, args...)))
		}
	}
	add(l.noticed > l.cursor, "ticks are waiting up to %s", format(l.noticed))
	for _, s := range l.planned.list() {
		add(s.last > l.cursor, "ticks from %s to %s were planned before the clock went back", format(s.first), format(s.last))
	}
	add(l.suspended, "it is suspended")
	add(l.paused != "", "it is paused (%s) until resume is above %d", l.paused, l.resume)
	add(l.stalled != "", "no tick can run (%s)", l.stalled)
	add(l.failures > 0, "failures in a row: %d, the last at %s", l.failures, format(l.lastFailure))
	add(l.successes > 0, "successes towards a pause: %d", l.successes)
	add(l.manualWaits, "manual run %d waits for room", l.trigger)
	add(l.backfillCursor < l.backfillEnd, "backfill %d has got to %s of %s", l.backfill, format(l.backfillCursor), format(l.backfillEnd))
	for _, e := range l.allEntries() {
		state := [...]string{
			open: "to be created", seen: "running", preexisting: "running", replaced: "to be deleted", replacedUnseen: "to be deleted",
			givenUp: "given up (" + string(e.why) + ")", postponed: "postponed",
		}[e.state]
		add(true, "run %s for %s (%s) is %s since %s", e.name, format(e.tick), e.cause, state, format(e.since))
	}
	return strings.Join(lines, "\n")
}

// maxSerial keeps the name of a requested run within its limit.
const maxSerial = 999_999_999

// runName adds at most 11 characters to a CronJob's name. The three forms cannot be mistaken for
// each other. A tick on a whole minute gets the name that Kubernetes would give it.
func runName(cronJob string, e *entry) string {
	switch {
	case e.cause != ReasonScheduled:
		return cronJob + "-r" + strconv.FormatInt(e.serial, 10)
	case e.tick >= 0 && e.tick%60 == 0:
		return cronJob + "-" + strconv.FormatInt(e.tick/60, 10)
	}
	return cronJob + "-s" + strconv.FormatInt(e.tick-timing.Zero, 36)
}
