package jobctl

import (
	"math"
	"time"

	"github.com/jobplan/jobplan/internal/timing"
	"github.com/jobplan/jobplan/jobctl/internal/ledger"
)

// A slot is free if the Job has work for it and it has no Pod. Each function here takes the indexes
// that are occupied by Pods without an open attempt.

// countStartable returns how many Pods could start now, out of room for so many. It also returns the
// end of the first retry delay among the indexes that wait.
func countStartable(l *ledger.Draft, rules *rules, status *Status, occupied *spans, t tally, room int, now time.Time) (n int, retry time.Time) {
	if !rules.indexed || room == 0 {
		return room, retry
	}
	open, vacant := l.Counts()
	free := int(rules.unfinished(t)) - open
	for r := range occupied.all() {
		for index := r.lo; index < r.hi; index++ {
			if slot, _ := l.Slot(index); !slot.Open && hasWork(rules, status, index) {
				free--
			}
		}
	}
	// As in Kubernetes, a waiting index among the lowest keeps its place, unless the spec skips it.
	places := min(room, free)
	if rules.Extensions.SkipWaitingIndexes {
		places = free
	}
	looked, waiting, delays := 0, 0, timing.Clock{Now: now}
	if rules.perIndex && vacant > 0 {
		eachFree(l, rules, status, occupied, func(index int32) bool {
			if delays.WakeAt(rules.indexRetryAt(l, index)) {
				waiting++
			}
			looked++
			return looked < places && index < l.NextSlot
		})
	}
	return max(0, min(room, places-waiting)), delays.Wake
}

// lowestFree returns the lowest n free slots that wait for no retry.
func lowestFree(l *ledger.Draft, rules *rules, status *Status, occupied *spans, n int, now time.Time) []int32 {
	if n == 0 {
		return nil
	}
	slots := make([]int32, 0, n)
	collect := func(slot int32) bool {
		if !rules.indexRetryAt(l, slot).After(now) {
			slots = append(slots, slot)
		}
		return len(slots) < n
	}
	eachFree(l, rules, status, occupied, collect)
	if len(slots) < n { // edits to the chosen indexes can mislead the short cut in eachFree
		slots = slots[:0]
		eachFreeFrom(0, l, rules, status, occupied, collect)
	}
	return slots
}

// eachFree calls visit for each free slot in order, until that returns false.
func eachFree(l *ledger.Draft, rules *rules, status *Status, occupied *spans, visit func(slot int32) bool) {
	open, vacant := l.Counts()
	if rules.indexed {
		// Mostly every index below NextSlot has ended or is in the ledger, so none has to be searched for.
		indexes, next := rules.indexes(), l.NextSlot
		ended := status.CompletedIndexes.spans.countBelow(next) + status.FailedIndexes.spans.countBelow(next)
		if int(indexes.countBelow(next)-ended) != open+vacant {
			eachFreeFrom(0, l, rules, status, occupied, visit)
			return
		}
	}
	for _, slot := range l.Vacant() {
		if hasWork(rules, status, slot) && !occupied.contains(slot) && !visit(slot) {
			return
		}
	}
	eachFreeFrom(l.NextSlot, l, rules, status, occupied, visit)
}

// eachFreeFrom is eachFree from one slot on. It steps over whole ranges of indexes at a time.
func eachFreeFrom(slot int32, l *ledger.Draft, rules *rules, status *Status, occupied *spans, visit func(slot int32) bool) {
	for indexes := rules.indexes(); slot < math.MaxInt32; {
		next := slot
		if rules.indexed {
			next = occupied.nextOutside(max(slot, indexes.around(slot).lo))
			next = status.FailedIndexes.spans.nextOutside(status.CompletedIndexes.spans.nextOutside(next))
		}
		if s, _ := l.Slot(slot); next == slot && !s.Open && !visit(slot) {
			return
		}
		slot = max(next, slot+1)
	}
}

func hasWork(rules *rules, status *Status, slot int32) bool {
	return !rules.indexed || rules.runs(slot) && !status.indexEnded(slot)
}
