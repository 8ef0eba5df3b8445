package jobctl

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
)

// MaxSlots is the most Pods that one Job can have at a time, whatever its
// parallelism. MaxCreations is the most that one plan asks for; more follow as
// those are seen.
const (
	MaxSlots     = 1_000_000
	MaxCreations = 100_000
)

// Ledger is the part of a Status that only the planner reads: which Pods should
// exist, and what it needs for retries. It is immutable. In JSON it is a packed
// string with a format version, which every later release reads. The zero value
// is that of a Job with no Pods yet, and a ledger that was written for another
// UID counts as that too.
// +kubebuilder:validation:Type=string
type Ledger struct{ book *book }

// IsZero reports whether there is nothing to store.
func (l Ledger) IsZero() bool { return l.book == nil }

// Equal reports whether two ledgers say the same.
func (l Ledger) Equal(other Ledger) bool {
	return l.book == other.book || (l.book != nil && other.book != nil && l.book.equal(other.book))
}

// book is what a Ledger holds.
//
// A Job is a row of numbered slots, and a Pod is one attempt at one slot. An open
// slot should have a Pod now. Every other attempt is settled: it has been counted
// or never will be. That one comparison is what makes counting exactly-once.
type book struct {
	header
	// slots are the unfinished slots that have had an attempt, in order. Any other
	// slot below reach has ended, unless the index lists say otherwise.
	slots []slot
	// histories are kept apart, since few Jobs have any and every change copies slots.
	histories []history
	// leavers and strays are in order too.
	leavers []leaver
	strays  []stray

	// unreadable is the text of a ledger that could not be read, and fault says why.
	unreadable string
	fault      error

	// These follow from slots.
	open  int
	table []int32 // a hash table of positions in slots, plus 1
}

type header struct {
	owner tag
	reach int32 // no slot from here on has been used
	// peak is the highest attempt so far. A slot's first attempt is floor+1: an
	// Indexed Job that shrinks raises floor to peak, so no old name comes back.
	peak, floor int32

	streak      int32 // failures in a row
	lastFailure instant
	// quietSince is a time after which the Job is known to have asked for no Pod.
	quietSince instant
}

type slot struct {
	number, attempt int32 // attempt is the latest one planned
	record          int32 // its position in book.histories plus 1, or 0
	state           slotState
}

// history is an index's own record of failures, kept under per-index limits.
type history struct {
	failures, ignored int32
	failedAt          instant // zero once the retry has started
}

type slotState uint8

const (
	vacant slotState = iota // its latest attempt is settled
	open
	ended // only within a round: to be dropped
)

// leaver is an attempt that was settled before it was seen to end. Its Pod may
// be running even though a lagging snapshot does not show it.
type leaver struct {
	slot, attempt int32
	since         instant // zero if the Pod's absence means that it has gone
	why           stopCause
}

// stray is a settled Pod that has no attempt to show that by.
type stray struct {
	name string
	// since is when it was settled or, if gone, when it was found to be gone.
	since instant
	gone  bool
	why   stopCause
}

// stopCause is the Reason for a deletion, in three bits.
type stopCause uint8

const (
	byVerdict stopCause = iota // the reason is the verdict's
	bySurplus
	bySuspension
	byInvalidIndex
	byDuplicateIndex
	bySupersession
	byPendingTimeout
	byRunTimeout
)

func (c stopCause) reason(verdict Reason) Reason {
	return [...]Reason{
		byVerdict:        cmp.Or(verdict, ReasonSuperseded),
		bySurplus:        ReasonSurplus,
		bySuspension:     ReasonSuspended,
		byInvalidIndex:   ReasonInvalidIndex,
		byDuplicateIndex: ReasonDuplicateIndex,
		bySupersession:   ReasonSuperseded,
		byPendingTimeout: ReasonPendingTimeout,
		byRunTimeout:     ReasonRunTimeout,
	}[c]
}

func (b *book) equal(other *book) bool {
	return b.header == other.header && b.unreadable == other.unreadable && sameElements(b.slots, other.slots) && sameElements(b.histories, other.histories) &&
		sameElements(b.leavers, other.leavers) && sameElements(b.strays, other.strays)
}

func (b *book) history(s slot) history {
	if s.record == 0 {
		return history{}
	}
	return b.histories[s.record-1]
}

// file adds a history, unless it is empty, and returns the record for its slot.
func (b *book) file(h history) (record int32) {
	if h == (history{}) {
		return 0
	}
	b.histories = append(b.histories, h)
	return int32(len(b.histories))
}

// seal finishes a book, after which it never changes. If its slots have changed, its
// table must be nil.
func (b book) seal() Ledger {
	b.slots, b.histories = nilIfEmpty(b.slots), nilIfEmpty(b.histories)
	b.leavers, b.strays = nilIfEmpty(b.leavers), nilIfEmpty(b.strays)
	if b.table == nil {
		b.index()
	}
	return Ledger{&b}
}

// index works out what follows from the slots.
func (b *book) index() {
	if b.open = 0; len(b.slots) == 0 {
		return
	}
	table, opened := make([]int32, 2<<bits.Len(uint(len(b.slots)-1))), 0
	mask := uint32(len(table) - 1)
	for i, s := range b.slots {
		if s.state == open {
			opened++
		}
		probe := uint32(s.number)
		for table[probe&mask] != 0 {
			probe += stride(s.number)
		}
		table[probe&mask] = int32(i + 1)
	}
	b.open, b.table = opened, table
}

// nilIfEmpty lets reflect.DeepEqual, in users' tests, agree with Equal.
func nilIfEmpty[T any](list []T) []T {
	if len(list) == 0 {
		return nil
	}
	return list
}

// find returns the position of a slot, or -1. Slot numbers mostly lie close
// together, so they are their own hash, and the first probe nearly always hits.
func (b *book) find(number int32) int {
	for probe := uint32(number); len(b.table) > 0; probe += stride(number) {
		at := int(b.table[probe&uint32(len(b.table)-1)]) - 1
		if at < 0 || b.slots[at].number == number {
			return at
		}
	}
	return -1
}

// stride is odd, so that probing visits the whole table.
func stride(number int32) uint32 { return uint32(uint64(number)*0x9E3779B97F4A7C15>>32) | 1 }

func compareLeavers(a, b leaver) int {
	return cmp.Compare(identity(a.slot, a.attempt), identity(b.slot, b.attempt))
}

func compareStrays(a, b stray) int { return strings.Compare(a.name, b.name) }

// identity orders attempts: by slot, and then by attempt.
func identity(slot, attempt int32) int64 { return int64(slot)<<32 | int64(attempt) }

func (b *book) findLeaver(pod *Pod) (at int, ok bool) {
	return slices.BinarySearchFunc(b.leavers, identity(pod.Slot, pod.Attempt), func(l leaver, id int64) int {
		return cmp.Compare(identity(l.slot, l.attempt), id)
	})
}

func (b *book) findStray(pod *Pod) (at int, ok bool) {
	return slices.BinarySearchFunc(b.strays, stray{name: pod.Name}, compareStrays)
}
