package ledger

import (
	"cmp"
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
	c, contents := coder{version: version, data: make([]byte, 0, 64+min(len(l.slots), 1024))}, *l
	c.ledger(&contents)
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
	c.ledger(l)
	c.pad()
	if c.failed {
		return nil, envelope.ErrDamaged
	}
	l.table = newTable(l.slots)
	return l, nil
}

// runLength returns how many slots, from the first, follow each other and are alike.
func (l *Ledger) runLength(slots []packed) int32 {
	n := 1
	for n < len(slots) && slots[n] == slots[n-1]+oneSlot && (l.histories == nil || l.histories[slots[n].slot()] == l.histories[slots[0].slot()]) {
		n++
	}
	return int32(n)
}

// ledger writes l, or reads into it. Either way it assigns to the fields of l, so l must not be
// shared.
func (c *coder) ledger(l *Ledger) {
	l.Owner = uint32(c.bits(uint64(l.Owner), OwnerBits))
	l.NextSlot = c.int32(l.NextSlot, math.MaxInt32)
	l.TopAttempt = c.int32(l.TopAttempt, math.MaxInt32)
	l.Floor = c.int32(l.Floor, l.TopAttempt)
	l.Streak = c.int32(l.Streak, math.MaxInt32)
	l.LastFailure, l.StoppedAsking = c.time(l.LastFailure), c.time(l.StoppedAsking)
	c.slots(l)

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
	l.AwaitingReady, l.RanBefore = c.time(l.AwaitingReady), c.duration(l.RanBefore)
	codeMap(c, &l.corrections, cmp.Compare, func(key uint64, at time.Time) (uint64, time.Time) {
		return c.bits(key, KeyBits), c.time(at)
	})
}

// slots codes each run of like slots as one.
func (c *coder) slots(l *Ledger) {
	total := c.int32(int32(len(l.slots)), min(l.NextSlot, MaxSlots))
	histories := c.flag(len(l.histories) > 0)
	for done, nextSlot := int32(0), int32(0); done < total && !c.failed; {
		s, length := Slot{}, int32(0)
		if !c.reading {
			s, length = l.slots[done].unpack(), l.runLength(l.slots[done:])
			if !histories && c.writeShortRun(s.Slot-nextSlot, length, s) {
				nextSlot, done = s.Slot+length, done+length
				continue
			}
		}
		s.Slot = nextSlot + c.int32(s.Slot-nextSlot, l.NextSlot-(total-done)-nextSlot)
		length = 1 + c.int32(length-1, total-done-1)
		s.Number = 1 + c.int32(s.Number-1, l.TopAttempt-1)
		s.Open = c.flag(s.Open)
		var h History
		if histories {
			h = l.histories[s.Slot]
		}
		if histories && c.flag(h != History{}) {
			h = History{c.int32(h.Failures, math.MaxInt32), c.int32(h.Ignored, math.MaxInt32), c.time(h.FailedAt)}
		}
		nextSlot, done = s.Slot+length, done+length
		for ; c.reading && s.Slot < nextSlot; s.Slot++ {
			l.slots, l.open = append(l.slots, s.pack()), l.open+oneIf(s.Open)
			if h != (History{}) {
				set(&l.histories, s.Slot, h)
			}
		}
	}
}

// writeShortRun writes at once the three numbers and the flag that start a run, and returns false if they are
// too long for that. One by one they would be a tenth of a busy Job's round.
func (c *coder) writeShortRun(gap, length int32, s Slot) bool {
	lengthBits, attemptBits := numberBits(length-1), numberBits(s.Number-1)
	size := numberBits(gap) + lengthBits + attemptBits + 1
	if size > maxBits {
		return false
	}
	word := uint64(gap+1)<<(lengthBits&63) | uint64(length) // the masks spare the checks on a shift
	word = word<<(attemptBits&63) | uint64(s.Number)
	c.write(word<<1|uint64(oneIf(s.Open)), int(size))
	return true
}

// codeMap codes the size of a map, and then each entry in the order of the keys.
func codeMap[K comparable, V any](c *coder, m *map[K]V, compare func(a, b K) int, entry func(K, V) (K, V)) {
	size := c.number(int64(len(*m)), math.MaxInt32)
	if size == 0 {
		return // which saves sorting nothing
	}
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
	"Preempted", "PreemptedByCaller", "ReadyTimeout",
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
