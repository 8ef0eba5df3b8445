package ledger

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/jobplan/jobplan/internal/envelope"
)

// version is that of the layout in this file. Users store ledgers: a change to the layout needs a
// new version, and every earlier one must still be read.
const version = 2

// OwnerBits is the size of Header.Owner.
const OwnerBits = 30

// Text returns the ledger as it is stored.
func (l *Ledger) Text() string {
	c, contents := coder{version: version}, *l
	c.ledger(&contents, l.runs(slices.Values(l.slots)))
	c.pad()
	return envelope.Seal(version, c.data)
}

// Parse reads what Text returned, in this release or an earlier one.
func Parse(text string) (*Ledger, error) {
	found, packed, err := envelope.Open(version, text)
	if err != nil {
		return nil, err
	}
	c, l := coder{version: found, reading: true, data: packed}, new(Ledger)
	c.ledger(l, nil)
	c.pad()
	if c.failed {
		return nil, envelope.ErrDamaged
	}
	l.table = newTable(l.slots)
	return l, nil
}

// run is slots that follow each other and are alike.
type run struct {
	Attempt // of the first
	Open    bool
	History
	length int32
}

func (l *Ledger) runs(slots iter.Seq[Slot]) (runs []run) {
	for s := range slots {
		next := run{s.Attempt, s.Open, l.histories[s.Slot], 1}
		if last := len(runs) - 1; last >= 0 && runs[last].continuesWith(&next) {
			runs[last].length++
		} else {
			runs = append(runs, next)
		}
	}
	return runs
}

func (r *run) continuesWith(next *run) bool {
	return next.Slot == r.Slot+r.length && next.Number == r.Number && next.Open == r.Open && next.History == r.History
}

// ledger writes l with those runs as its slots, or reads into l. Either way it assigns to the
// fields of l, so l must not be shared.
func (c *coder) ledger(l *Ledger, runs []run) {
	l.Owner = uint32(c.bits(uint64(l.Owner), OwnerBits))
	l.NextSlot = c.int32(l.NextSlot, math.MaxInt32)
	l.TopAttempt = c.int32(l.TopAttempt, math.MaxInt32)
	l.Floor = c.int32(l.Floor, l.TopAttempt)
	l.Streak = c.int32(l.Streak, math.MaxInt32)
	l.LastFailure, l.StoppedAsking = c.time(l.LastFailure), c.time(l.StoppedAsking)
	c.slots(l, runs)

	var previous Attempt
	var reason string
	codeMap(c, &l.stopped, Attempt.compare, func(a Attempt, r record) (Attempt, record) {
		a.Slot = previous.Slot + c.int32(a.Slot-previous.Slot, math.MaxInt32-previous.Slot)
		a.Number = 1 + c.int32(a.Number-1, l.TopAttempt-1)
		since := c.time(r.since)
		if c.flag(r.reason != reason) {
			reason = c.reason(r.reason)
		}
		previous = a
		return a, record{reason: reason, since: since}
	})
	codeMap(c, &l.adopted, cmp.Compare, func(name string, r record) (string, record) {
		return c.text(name), record{since: c.time(r.since), gone: c.flag(r.gone), reason: c.reason(r.reason)}
	})
	if c.version < 2 {
		return
	}
	codeMap(c, &l.corrections, cmp.Compare, func(key uint64, at time.Time) (uint64, time.Time) {
		return c.bits(key, KeyBits), c.time(at)
	})
}

func (c *coder) slots(l *Ledger, runs []run) {
	var left, nextSlot int32
	for i := range runs {
		left += runs[i].length
	}
	left = c.int32(left, min(l.NextSlot, MaxSlots))
	histories := c.flag(len(l.histories) > 0)
	for i := 0; left > 0 && !c.failed; i++ {
		var r run
		if !c.reading {
			r = runs[i]
		}
		first := nextSlot + c.int32(r.Slot-nextSlot, l.NextSlot-left-nextSlot)
		r.length = 1 + c.int32(r.length-1, left-1)
		r.Number = 1 + c.int32(r.Number-1, l.TopAttempt-1)
		r.Open = c.flag(r.Open)
		if histories && c.flag(r.History != History{}) {
			r.History = History{c.int32(r.Failures, math.MaxInt32), c.int32(r.Ignored, math.MaxInt32), c.time(r.FailedAt)}
		}
		nextSlot, left = first+r.length, left-r.length
		for slot := first; c.reading && slot < nextSlot; slot++ {
			l.slots = append(l.slots, Slot{Attempt: Attempt{slot, r.Number}, Open: r.Open})
			if r.Open {
				l.open++
			}
			if r.History != (History{}) {
				set(&l.histories, slot, r.History)
			}
		}
	}
}

// codeMap codes the size of a map, and then each entry in the order of the keys.
func codeMap[K comparable, V any](c *coder, m *map[K]V, compare func(a, b K) int, entry func(K, V) (K, V)) {
	size := c.number(int64(len(*m)), math.MaxInt32)
	if !c.reading {
		for _, key := range slices.SortedFunc(maps.Keys(*m), compare) {
			entry(key, (*m)[key])
		}
		return
	}
	for ; size > 0 && !c.failed; size-- {
		key, value := entry(*new(K), *new(V))
		set(m, key, value)
	}
}

// commonReasons are stored by their position, and any other reason as text. Version 1 has only the
// first eight.
var commonReasons = [...]string{
	"", "Surplus", "JobSuspended", "InvalidIndex", "DuplicateIndex", "Superseded", "PendingTimeout", "RunTimeout",
	"Preempted", "ReadyTimeout",
}

func (c *coder) reason(reason string) string {
	if c.version == 1 {
		return commonReasons[c.bits(0, 3)]
	}
	const other = 15
	position := slices.Index(commonReasons[:], reason)
	if position < 0 {
		position = other
	}
	position = int(c.bits(uint64(position), 4))
	if position < len(commonReasons) {
		return commonReasons[position]
	}
	return c.text(reason)
}
