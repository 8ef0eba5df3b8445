package ledger

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/jobplan/jobplan/internal/timing"
)

// Draft is the next ledger while one round works on it. It also knows which open attempts the
// round's snapshot shows. It shares the stored slots until it first changes one, so a round with
// nothing to do copies none.
type Draft struct {
	Header
	Records

	stored    *Ledger
	slots     []packed // the stored slots, which keep their positions
	seen      []bool   // for each of those
	added     []packed // the new slots, in order
	histories map[int32]History
	edited    bool

	length, open, unseen int
}

// empty is never changed, like any other ledger.
var empty Ledger

// Begin starts a draft from the stored ledger, which counts as empty if it is nil or another
// owner's. A retry delay or ready timeout that starts after now was dated by a wrong clock, and
// starts now.
func (d *Draft) Begin(stored *Ledger, owner uint32, now time.Time) {
	if stored == nil || stored.Owner != owner {
		stored = &empty
	}
	d.Header, d.stored, d.slots, d.histories = stored.Header, stored, stored.slots, stored.histories
	d.Owner, d.length, d.open, d.unseen = owner, len(d.slots), stored.open, stored.open
	d.seen = make([]bool, len(d.slots))
	d.begin(stored, now)

	d.LastFailure, d.AwaitingReady = timing.Earlier(d.LastFailure, now), timing.Earlier(d.AwaitingReady, now)
	for slot, history := range stored.histories {
		if history.FailedAt.After(now) {
			d.SetHistory(slot, History{history.Failures, history.Ignored, now})
		}
	}
}

// See notes that the snapshot shows the Pod of an open attempt. It returns false if the attempt is
// not open, or has been seen already.
func (d *Draft) See(a Attempt) bool {
	if len(d.stored.table) == 0 {
		return false
	}
	at := d.stored.table.block(a.Slot >> 6).position(a.Slot) // as find does, without a call for each Pod
	if at < 0 || d.slots[at] != a.pack()|isOpen || d.seen[at] {
		return false
	}
	d.seen[at] = true
	d.unseen--
	return true
}

// Slot returns a slot, and false if it has ended or has had no attempt.
func (d *Draft) Slot(slot int32) (Slot, bool) {
	if s, _ := d.find(slot); s != nil && !s.ended() {
		return s.unpack(), true
	}
	return Slot{}, false
}

// IsOpen reports whether an attempt is open.
func (d *Draft) IsOpen(a Attempt) bool {
	s, _ := d.find(a.Slot)
	return s != nil && *s == a.pack()|isOpen
}

// Vacant returns, in order, the slots whose latest attempt is settled and that have not ended.
func (d *Draft) Vacant() []int32 {
	vacant := make([]int32, 0, d.length-d.open)
	for _, list := range [...][]packed{d.slots, d.added} {
		for i := 0; i < len(list) && len(vacant) < cap(vacant); i++ {
			if s := list[i]; s&(isOpen|hasEnded) == 0 {
				vacant = append(vacant, s.slot())
			}
		}
	}
	if len(d.added) > 0 {
		slices.Sort(vacant)
	}
	return vacant
}

// Slots yields, in order, the slots that have had an attempt and have not ended.
func (d *Draft) Slots() iter.Seq[Slot] {
	return func(yield func(Slot) bool) {
		d.all(func(s packed) bool { return yield(s.unpack()) })
	}
}

func (d *Draft) all(yield func(packed) bool) {
	added := d.added
	for _, s := range d.slots {
		for ; len(added) > 0 && added[0] < s; added = added[1:] {
			if !added[0].ended() && !yield(added[0]) {
				return
			}
		}
		if !s.ended() && !yield(s) {
			return
		}
	}
	for _, s := range added {
		if !s.ended() && !yield(s) {
			return
		}
	}
}

// Counts returns how many slots have an open attempt, and how many of the others have not ended.
func (d *Draft) Counts() (open, vacant int) { return d.open, d.length - d.open }

// Unseen counts the open attempts whose Pods the snapshot does not show.
func (d *Draft) Unseen() int { return d.unseen }

// UnseenAttempts returns those attempts, in order.
func (d *Draft) UnseenAttempts() []Attempt {
	attempts := slices.Grow([]Attempt(nil), d.unseen)
	for _, s := range d.added {
		if s.open() {
			attempts = append(attempts, s.unpack().Attempt)
		}
	}
	for at := 0; len(attempts) < d.unseen; at++ {
		if d.slots[at].open() && !d.seen[at] {
			attempts = append(attempts, d.slots[at].unpack().Attempt)
		}
	}
	slices.SortFunc(attempts, Attempt.compare)
	return attempts
}

func (d *Draft) next(slot int32) Attempt {
	s, _ := d.Slot(slot)
	return Attempt{slot, cmp.Or(s.Number, d.Floor) + 1}
}

// Open opens the next attempt at a slot that has no open one, and ends the slot's retry delay.
func (d *Draft) Open(slot int32) Attempt {
	attempt := d.next(slot)
	d.put(attempt.pack() | isOpen)
	if history := d.histories[slot]; !history.FailedAt.IsZero() {
		d.SetHistory(slot, History{Failures: history.Failures, Ignored: history.Ignored})
	}
	return attempt
}

// Settle settles a slot's open attempt, if it has one.
func (d *Draft) Settle(slot int32) {
	if s, _ := d.Slot(slot); s.Open {
		d.put(s.Attempt.pack())
	}
}

// End drops a slot that is to have no more attempts.
func (d *Draft) End(slot int32) {
	if s, ok := d.Slot(slot); ok {
		d.put(s.Attempt.pack() | hasEnded)
		delete(d.histories, slot)
	}
}

// EndFrom ends all slots from one on. They can be used again, with attempts that are new.
func (d *Draft) EndFrom(first int32) {
	for s := range d.Slots() {
		if s.Slot >= first {
			d.End(s.Slot)
		}
	}
	d.NextSlot, d.Floor = first, d.TopAttempt
}

// History returns a slot's failures.
func (d *Draft) History(slot int32) History { return d.histories[slot] }

// SetHistory sets a slot's failures. A slot that has had no attempt gets a settled one, which
// stands for the adopted Pod that failed there.
func (d *Draft) SetHistory(slot int32, history History) {
	if _, ok := d.Slot(slot); !ok {
		d.put(d.next(slot).pack())
	}
	d.edit()
	if history == (History{}) {
		delete(d.histories, slot)
		return
	}
	if d.histories == nil {
		d.histories = map[int32]History{}
	}
	d.histories[slot] = history
}

// Clear forgets the Pods of a Job that has finished, since all of them are settled.
func (d *Draft) Clear() {
	*d = Draft{Header: Header{Owner: d.Owner}, Records: d.Records, stored: &empty}
	d.stopped, d.adopted, d.kept = nil, nil, nil
}

// Done returns the next ledger: the stored one if nothing has changed, and nil if there is nothing
// to remember. Beyond the budget it keeps only the corrections with the lowest keys, and the other
// timers get their turn as those run out. The draft cannot be used afterwards.
func (d *Draft) Done(budget int) *Ledger {
	const alwaysKept = 16
	if budget > 0 && len(d.kept) > alwaysKept && d.spareBits(budget) < 200*int64(len(d.kept)) {
		for _, key := range slices.Sorted(maps.Keys(d.kept))[alwaysKept:] {
			delete(d.kept, key)
		}
	}
	next := d.contents(d.mergeSlots())
	switch {
	case next.Header == Header{Owner: d.Owner} && d.length == 0 && next.sameRecords(&empty):
		return nil
	case !d.edited && next.Header == d.stored.Header && next.sameRecords(d.stored):
		return d.stored
	case d.edited:
		next.table = newTable(next.slots)
	}
	done := next
	return &done
}

// contents returns the next ledger, with those slots and the stored table. Its empty maps and lists are nil, so
// that reflect.DeepEqual, in users' tests, agrees with Equal.
func (d *Draft) contents(slots []packed) Ledger {
	return Ledger{
		d.Header, slots, nilIfEmpty(d.histories), nilIfEmpty(d.stopped), nilIfEmpty(d.adopted),
		nilIfEmpty(d.kept), d.open, d.stored.table,
	}
}

func nilIfEmpty[K comparable, V any](m map[K]V) map[K]V {
	if len(m) == 0 {
		return nil
	}
	return m
}

// find returns a slot or nil, and the slot's position if it is a stored one and otherwise -1.
func (d *Draft) find(slot int32) (*packed, int) {
	if at := d.stored.table.find(slot); at >= 0 {
		return &d.slots[at], at
	}
	if at, ok := search(d.added, slot); ok {
		return &d.added[at], -1
	}
	return nil, -1
}

func search(slots []packed, slot int32) (at int, found bool) {
	if last := len(slots) - 1; last < 0 || slots[last].slot() < slot {
		return last + 1, false // as it nearly always is, since slots are added in order
	}
	return slices.BinarySearchFunc(slots, slot, func(s packed, slot int32) int { return cmp.Compare(s.slot(), slot) })
}

// put is the one place where a slot changes, and so where the counts do.
func (d *Draft) put(next packed) {
	d.edit()
	s, at := d.find(next.slot())
	if s == nil {
		place, _ := search(d.added, next.slot())
		if d.added == nil {
			d.added = make([]packed, 0, 8)
		}
		d.added = slices.Insert(d.added, place, hasEnded)
		s = &d.added[place]
	}
	d.length += oneIf(s.ended()) - oneIf(next.ended())
	d.open += oneIf(next.open()) - oneIf(s.open())
	d.unseen += oneIf(next.open()) - oneIf(s.open() && (at < 0 || !d.seen[at]))
	if at >= 0 {
		d.seen[at] = false
	}
	*s = next
	d.NextSlot, d.TopAttempt = max(d.NextSlot, next.slot()+1), max(d.TopAttempt, next.unpack().Number)
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (d *Draft) edit() {
	if !d.edited {
		stored := d.slots
		room := make([]packed, len(stored)+len(stored)/32) // so that Done can mostly add to this copy
		copy(room, stored)                                 // straight after make, which then need not clear it
		d.slots, d.histories, d.edited = room[:len(stored)], maps.Clone(d.histories), true
	}
}

// mergeSlots returns the slots that have not ended, in order. It uses up the draft's own copy of them.
func (d *Draft) mergeSlots() []packed {
	if !d.edited {
		return d.slots
	}
	if d.length == 0 {
		return nil
	}
	if len(d.added) > 0 && len(d.slots) > 0 && d.added[0] < d.slots[len(d.slots)-1] {
		return slices.AppendSeq(make([]packed, 0, d.length), d.all)
	}
	kept := slices.Grow(d.slots[:0], d.length)
	for _, list := range [...][]packed{d.slots, d.added} {
		for _, s := range list {
			if !s.ended() {
				kept = append(kept, s)
			}
		}
	}
	return kept
}
