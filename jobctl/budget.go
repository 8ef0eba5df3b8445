package jobctl

import "math"

// A ledger grows most when Pods end, which no plan can put off. So each open slot
// has bits set aside for what its end can add, and a slot opens only if there is
// room for those too.

// headerReserve is for the counts and times that are not any one slot's, and for the
// one Pod that runs whatever the allowance.
const headerReserve = 256

// reserve returns the most bits that the end of an attempt adds: its slot drops
// out of a run of like slots, and it becomes a leaver. gap is the number of slots
// between it and the one before.
func (r *round) reserve(attempt, gap int32) int64 {
	const fixed, forHistory = 11, 10
	bits := fixed + 2*numberBits(attempt-1) + numberBits(gap)
	if r.rules.perIndex {
		bits += forHistory
	}
	return bits
}

// price returns the most that opening a slot takes from the allowance.
func (r *round) price(attempt, gap int32) int64 {
	if r.job.LedgerBudget == 0 {
		return 0
	}
	const lengthAndFlags = 3
	return r.reserve(attempt, gap) + numberBits(gap) + numberBits(attempt-1) + lengthAndFlags
}

// allowance returns the bits of the budget that are neither used nor set aside.
func (r *round) allowance() int64 {
	if r.job.LedgerBudget == 0 {
		return math.MaxInt64
	}
	left := bitsWithin(r.job.LedgerBudget) - r.book.size() - headerReserve
	var end int32
	for i := range r.book.slots {
		s := &r.book.slots[i]
		if s.state == open {
			left -= r.reserve(s.attempt, s.number-end)
		}
		end = s.number + 1
	}
	return left
}

func (b *book) size() int64 {
	w := bitWriter{measuring: true}
	b.write(&w)
	return w.count
}

// squeeze keeps a ledger within its budget when Pods end at too many different
// times, for which nothing is set aside. It moves all those times to the latest:
// some waits get longer, and none shorter.
func (r *round) squeeze() {
	b := &r.book
	if r.job.LedgerBudget == 0 || !r.ownsSlots || b.size()+headerReserve <= bitsWithin(r.job.LedgerBudget) {
		return
	}
	var left, failed instant
	for _, l := range b.leavers {
		left = left.orLater(l.since)
	}
	for i := range b.leavers {
		b.leavers[i].since = left
	}
	for _, s := range b.slots {
		failed = failed.orLater(b.history(s).failedAt)
	}
	for i := range b.histories {
		if h := &b.histories[i]; h.failedAt != (instant{}) {
			h.failedAt = failed
		}
	}
}
