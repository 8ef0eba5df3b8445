// Package ledger is a Job's memory of which Pods should exist.
//
// A Job is a row of numbered slots, and a Pod is one attempt at one slot. An open attempt should
// have a Pod now. Every other attempt is settled: it has been counted, or never will be. A Pod is
// counted only if its attempt is open, and that one comparison is what makes counting exactly-once.
//
// A [Ledger] is immutable. A round of the planner makes the next one in a [Draft].
package ledger

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jobplan/jobplan/internal/printable"
)

// MaxSlots is the most slots that a ledger holds.
const MaxSlots = 1_000_000

// Ledger is what is stored. Its times are in UTC, so that == compares them.
type Ledger struct {
	Header

	// slots are those that have had an attempt and have not ended, in order.
	slots []packed
	// histories are those of the slots that have had a failure under per-index limits.
	histories map[int32]History
	// stopped has the attempts that were settled before their Pods were seen to end. Such a Pod
	// may be running although a lagging snapshot does not show it.
	stopped map[Attempt]record
	// adopted has the settled Pods that no plan asked for. They have no attempt, so only their
	// names keep them from being counted again.
	adopted map[string]record
	// corrections say when a timer was found to start in the future, by the timer's key.
	corrections map[uint64]time.Time

	// These two follow from slots.
	open  int
	table table
}

// Header is the part of a ledger that is about the whole Job. The planner sets its fields.
type Header struct {
	// Owner stands for the Job's UID.
	Owner uint32
	// NextSlot is above every slot that has been used.
	NextSlot int32
	// TopAttempt is the highest attempt so far. A slot's first attempt is Floor+1: an Indexed Job
	// that shrinks raises Floor to TopAttempt, so that no Pod's name is used again.
	TopAttempt, Floor int32

	// Streak counts the failures since the last success, and LastFailure is when the latest ended.
	Streak      int32
	LastFailure time.Time
	// StoppedAsking is when the Job stopped asking for the unseen Pods of its open attempts.
	StoppedAsking time.Time
	// AwaitingReady is when a gang's ready timeout started, or zero if it does not run.
	AwaitingReady time.Time
	// RanBefore is how long the Job had been started for, in all, before its last suspension.
	RanBefore time.Duration
}

// Attempt identifies one Pod that a plan asked for. Numbers start at 1.
type Attempt struct{ Slot, Number int32 }

func (a Attempt) compare(other Attempt) int {
	return cmp.Or(cmp.Compare(a.Slot, other.Slot), cmp.Compare(a.Number, other.Number))
}

// Slot is a slot's latest attempt, and whether that is open.
type Slot struct {
	Attempt
	Open bool
}

// packed is a Slot in one word, since a round copies and compares all the slots. From the top, it has 31
// bits each of the slot and the attempt, and then two flags.
type packed uint64

const (
	isOpen   packed = 1
	hasEnded packed = 2 // only in a draft, which drops the slot when it is done
	oneSlot  packed = 1 << 33
)

// pack may be given any numbers that a Pod reports. With a negative one, the result is no ledger's slot.
func (a Attempt) pack() packed { return packed(a.Slot)*oneSlot | packed(a.Number)<<2 }

func (s Slot) pack() packed { return s.Attempt.pack() | packed(oneIf(s.Open)) }

func (p packed) slot() int32 { return int32(p / oneSlot) }

func (p packed) open() bool { return p&isOpen != 0 }

func (p packed) ended() bool { return p&hasEnded != 0 }

func (p packed) unpack() Slot { return Slot{Attempt{p.slot(), int32(p % oneSlot >> 2)}, p.open()} }

// History is an index's own failures.
type History struct {
	Failures, Ignored int32
	// FailedAt is when the retry delay started. It is zero once the retry has.
	FailedAt time.Time
}

// record is what is known of a stopped or adopted Pod.
type record struct {
	// reason is why the Pod is deleted. It is empty if that is the Job's verdict.
	reason string
	// since starts the lag after which the Pod's absence means that it has gone.
	since time.Time
	// gone says that an adopted Pod has been found gone, at since.
	gone  bool
	sight Sight // only in a draft
}

// Equal reports whether two ledgers, which may be nil, say the same.
func (l *Ledger) Equal(other *Ledger) bool {
	if l == other || l == nil || other == nil {
		return l == other
	}
	return l.Header == other.Header && slices.Equal(l.slots, other.slots) &&
		maps.Equal(l.histories, other.histories) && l.sameRecords(other)
}

func (l *Ledger) sameRecords(other *Ledger) bool {
	return maps.Equal(l.stopped, other.stopped) && maps.Equal(l.adopted, other.adopted) &&
		maps.Equal(l.corrections, other.corrections)
}

// Describe returns the ledger for a person to read, one fact on a line.
func (l *Ledger) Describe() string {
	var text strings.Builder
	at := func(t time.Time) string { return t.Format(time.RFC3339Nano) }
	for rest := l.slots; len(rest) > 0; rest = rest[l.runLength(rest):] {
		s, history := rest[0].unpack(), l.histories[rest[0].slot()]
		slots, state := fmt.Sprint("slot ", s.Slot), "settled"
		if length := l.runLength(rest); length > 1 {
			slots = fmt.Sprintf("slots %d-%d", s.Slot, s.Slot+length-1)
		}
		if s.Open {
			state = "open"
		}
		fmt.Fprintf(&text, "%s: attempt %d is %s", slots, s.Number, state)
		if history != (History{}) {
			fmt.Fprintf(&text, ", after %d counted and %d ignored failures", history.Failures, history.Ignored)
		}
		if !history.FailedAt.IsZero() {
			fmt.Fprintf(&text, ", the last at %s", at(history.FailedAt))
		}
		text.WriteByte('\n')
	}
	for _, a := range slices.SortedFunc(maps.Keys(l.stopped), Attempt.compare) {
		reason := printable.Text(cmp.Or(l.stopped[a].reason, "the verdict"))
		fmt.Fprintf(&text, "slot %d: attempt %d is stopped (%s), and may still run\n", a.Slot, a.Number, reason)
	}
	for _, name := range slices.Sorted(maps.Keys(l.adopted)) {
		fmt.Fprintf(&text, "the adopted Pod %s is settled\n", printable.Text(name))
	}
	if l.Streak > 0 {
		fmt.Fprintf(&text, "failures in a row: %d, the last at %s\n", l.Streak, at(l.LastFailure))
	}
	if !l.StoppedAsking.IsZero() {
		fmt.Fprintf(&text, "no unseen Pod has been asked for since %s\n", at(l.StoppedAsking))
	}
	if !l.AwaitingReady.IsZero() {
		fmt.Fprintf(&text, "the gang has not been ready since %s\n", at(l.AwaitingReady))
	}
	if l.RanBefore > 0 {
		fmt.Fprintf(&text, "the Job ran for %v before its last suspension\n", l.RanBefore)
	}
	if len(l.corrections) > 0 {
		fmt.Fprintf(&text, "timers that started ahead of the clock: %d\n", len(l.corrections))
	}
	fmt.Fprintf(&text, "the next new slot is %d", l.NextSlot)
	return text.String()
}
