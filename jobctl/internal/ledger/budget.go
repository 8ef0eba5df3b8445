package ledger

import (
	"math"
	"slices"
	"time"

	"github.com/jobplan/jobplan/internal/envelope"
	"github.com/jobplan/jobplan/internal/timing"
)

// Room says how many more slots can open within MaxSlots and a budget of bytes.
//
// A ledger grows most when Pods end, which no plan can put off. So each open slot has bits set
// aside for what its end can add, and a slot opens only if there is room for those too.
type Room struct {
	bits      int64
	histories bool
	nextSlot  int32 // the one after the last that took room
}

// headerReserve is the bits for the header's counts and times to grow by, and for the one Pod
// that runs whatever the budget.
const headerReserve = 256

// Room returns what is left of a budget for n more slots, where a budget of 0 is no limit. Slots
// can get histories only if histories is set.
func (d *Draft) Room(budget, n int, histories bool) Room {
	// A small ledger needs no measuring: no slot, record or header takes this many bytes of text.
	const mostForSlot, mostForHeader = 110, 300
	room := Room{bits: math.MaxInt64, histories: histories}
	if budget == 0 || len(d.adopted) == 0 && mostForHeader+mostForSlot*(d.length+len(d.stopped)+n) <= budget {
		return room
	}
	room.bits = d.spareBits(budget)
	var nextSlot int32
	for s := range d.Slots() {
		if s.Open {
			room.bits -= room.reserve(s.Attempt, nextSlot)
		}
		nextSlot = s.Slot + 1
	}
	return room
}

// Take sets room aside for the next attempt at a slot, and returns false if there is none. Slots
// must take room in order.
func (r *Room) Take(d *Draft, slot int32) bool {
	const lengthAndFlags = 3
	a := d.next(slot)
	price := r.reserve(a, r.nextSlot) + numberBits(slot-r.nextSlot) + numberBits(a.Number-1) + lengthAndFlags
	_, known := d.Slot(slot)
	// One Pod may always run, or the Job could never end. It needs no new slot if an old one is free.
	needed := d.open+len(d.stopped) == 0 && (slot < d.NextSlot || d.length == 0)
	if !known && d.length >= MaxSlots || price > r.bits && !needed {
		return false
	}
	r.bits, r.nextSlot = r.bits-price, slot+1
	return true
}

// reserve returns the most bits that the end of an attempt adds: its slot drops out of a run of
// like slots, it may be recorded as stopped, and it may get a history.
func (r *Room) reserve(a Attempt, nextSlot int32) int64 {
	const fixed, forHistory = 12, 10
	bits := fixed + 2*numberBits(a.Number-1) + numberBits(a.Slot-nextSlot)
	if r.histories {
		bits += forHistory
	}
	return bits
}

func (d *Draft) spareBits(budget int) int64 {
	contents := d.contents(slices.Collect(d.all))
	contents.corrections = nil // which come on top
	c := coder{version: version}
	c.ledger(&contents)
	return 8*int64(envelope.Capacity(min(budget, math.MaxInt32))) - c.size() - headerReserve
}

// squeeze keeps a ledger within its budget when Pods end at too many different times, for which
// nothing is set aside. It moves those times to the latest of their kind, so some waits get longer
// and none gets shorter. It also drops the reasons that are stored as text.
func (d *Draft) squeeze(budget int) {
	if budget == 0 || !d.edited || d.spareBits(budget) >= 0 {
		return
	}
	var stopped, failed time.Time
	for _, known := range d.stopped {
		stopped = timing.Later(stopped, known.since)
	}
	for a, known := range d.stopped {
		if !known.since.IsZero() {
			known.since = stopped
		}
		if !slices.Contains(commonReasons[:], known.reason) {
			known.reason = "Superseded"
		}
		d.stopped[a] = known
	}
	for _, history := range d.histories {
		failed = timing.Later(failed, history.FailedAt)
	}
	for slot, history := range d.histories {
		if !history.FailedAt.IsZero() {
			d.histories[slot] = History{history.Failures, history.Ignored, failed}
		}
	}
}
