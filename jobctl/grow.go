package jobctl

import (
	"cmp"
	"slices"

	"github.com/jobplan/jobplan/internal/timing"
	"github.com/jobplan/jobplan/jobctl/internal/ledger"
)

// grow opens attempts until as many are open as Pods are wanted and fit. It returns the Pods to
// create now, how many the Job could use, and what it is waiting for, if anything.
func grow(pods *podSet, rules *rules, status *Status, missing []ledger.Missing, clock *timing.Clock) (create []Creation, demand int, wait Reason) {
	l, t, leaving := &pods.ledger, pods.tally(rules, status), pods.leaving(missing)
	room, demand := int(rules.wanted(t)-t.active), int(t.active)
	switch {
	case status.judged() && len(pods.stopping) > 0:
		return nil, 0, ReasonPodsTerminating
	case status.judged() && len(missing) > 0, rules.closed(status) && l.Unseen() > 0:
		return nil, demand, ReasonPodsUnseen
	case status.judged():
		return nil, 0, ""
	case rules.deleting:
		return nil, demand, ReasonJobDeleting
	case rules.suspended:
		return nil, 0, ReasonSuspended
	case rules.parallelism == 0 && t.active == 0:
		return nil, 0, ReasonNoParallelism
	case room+l.Unseen() == 0:
		return nil, demand, ""
	}

	// A Pod that was asked for before, and has not been seen, is asked for again.
	attempts, occupied := l.UnseenAttempts(), occupiedIndexes(pods, rules, missing)
	if awaited := pods.terminating + len(pods.awaited(missing)); rules.awaitEnd && awaited > 0 {
		room, wait = room-awaited, ReasonPodsTerminating
		attempts = slices.DeleteFunc(attempts, func(a ledger.Attempt) bool { return room < 0 || occupied.contains(a.Slot) })
	}
	if room <= 0 && len(attempts) == 0 {
		return nil, demand, wait
	}
	if clock.WakeAt(rules.retryAt(l.LastFailure, int(l.Streak), uint64(l.Owner))) {
		return nil, demand, ReasonRetryDelay
	}

	startable, retry := countStartable(l, rules, status, &occupied, t, max(room, 0), clock.Now)
	demand += startable
	if startable < room && clock.WakeAt(retry) {
		wait = ReasonRetryDelay
	}
	fit := rules.places(t, leaving) - t.active
	if fit < 0 && startable+len(attempts) > 0 {
		return nil, demand, ReasonNoCapacity
	}
	n := max(0, int(min(int64(startable), fit, int64(MaxCreations-l.Unseen()))))
	opened := openSlots(l, rules, lowestFree(l, rules, status, &occupied, n, clock.Now))
	switch {
	case len(opened) == startable:
	case int64(len(opened)) == fit:
		wait = ReasonNoCapacity
	case l.Unseen() >= MaxCreations:
		wait = ReasonPodsUnseen
	default:
		wait = ReasonLedgerFull
		clock.WakeAt(retry) // a full ledger may have room to retry an index, although not to skip it
	}

	attempts = append(opened, attempts...)
	slices.SortFunc(attempts, func(a, b ledger.Attempt) int { return cmp.Compare(a.Slot, b.Slot) })
	create = slices.Grow(create, len(attempts))
	for _, a := range attempts {
		history := l.History(a.Slot)
		create = append(create, Creation{pods.names.name(a), a.Slot, a.Number, history.Failures, history.Ignored})
	}
	return create, demand, wait
}

// occupiedIndexes returns the indexes that cannot have a new Pod, although no attempt is open there.
func occupiedIndexes(pods *podSet, rules *rules, missing []ledger.Missing) spans {
	var indexes []int32
	if rules.indexed && pods.adopted > 0 {
		for pod := range pods.unsettled() {
			if pod.adopted() {
				indexes = append(indexes, pod.Slot)
			}
		}
	}
	if rules.indexed && rules.awaitEnd {
		indexes = append(indexes, pods.awaited(missing)...)
	}
	return spansOf(indexes)
}

// openSlots opens the slots, in order, for as long as the ledger has room.
func openSlots(l *ledger.Draft, rules *rules, slots []int32) []ledger.Attempt {
	opened := make([]ledger.Attempt, 0, len(slots))
	// Room is a cautious estimate. Asking again until nothing opens means that the next round would
	// open nothing either.
	for before := -1; before < len(opened) && len(opened) < len(slots); {
		before = len(opened)
		room := l.Room(rules.ledgerBudget, len(slots)-before, rules.perIndex)
		for len(opened) < len(slots) && room.Take(l, slots[len(opened)]) {
			opened = append(opened, l.Open(slots[len(opened)]))
		}
	}
	return opened
}
