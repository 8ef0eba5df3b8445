package jobctl

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/jobplan/jobplan/internal/timing"
	"github.com/jobplan/jobplan/jobctl/internal/ledger"
)

// grow opens attempts until as many are open as Pods are wanted. It returns the Pods to create now,
// and what the Job is waiting for, if anything.
func grow(pods *podSet, rules *rules, status *Status, missing []ledger.Missing, clock *timing.Clock) (create []Creation, wait Reason) {
	l, t := &pods.ledger, pods.tally(rules, status)
	switch {
	case status.judged() && len(pods.stopping) > 0:
		return nil, ReasonPodsTerminating
	case status.judged() && len(missing) > 0, rules.closed(status) && l.Unseen() > 0:
		return nil, ReasonPodsUnseen
	case status.judged():
		return nil, ""
	case rules.deleting:
		return nil, ReasonJobDeleting
	case rules.suspended:
		return nil, ReasonSuspended
	case rules.parallelism == 0 && t.active == 0:
		return nil, ReasonNoParallelism
	}
	room := int(rules.wanted(t) - t.active)
	if room+l.Unseen() == 0 {
		return nil, ""
	}

	// A Pod that was asked for before, and has not been seen, is asked for again.
	attempts, occupied := l.UnseenAttempts(), occupiedIndexes(pods, rules, missing)
	if leaving := pods.terminating + len(pods.stopping) + len(missing); rules.awaitEnd && leaving > 0 {
		room, wait = room-leaving, ReasonPodsTerminating
		attempts = slices.DeleteFunc(attempts, func(a ledger.Attempt) bool { return room < 0 || occupied.Contains(a.Slot) })
	}
	if room <= 0 && len(attempts) == 0 {
		return nil, wait
	}
	if clock.WakeAt(rules.retryAt(l.LastFailure, int(l.Streak), uint64(l.Owner))) {
		return nil, ReasonRetryDelay
	}

	// One pass may stop short, on a cautious estimate of the ledger's size. Going on until a pass
	// opens nothing means that the next round would open nothing either.
	for room > 0 {
		opened, obstacle, retry := openSlots(l, rules, status, occupied, room, clock.Now)
		if len(opened) == 0 {
			clock.WakeAt(retry)
			wait = cmp.Or(obstacle, wait)
			break
		}
		attempts, room = append(attempts, opened...), room-len(opened)
	}

	slices.SortFunc(attempts, func(a, b ledger.Attempt) int { return cmp.Compare(a.Slot, b.Slot) })
	create = slices.Grow(create, len(attempts))
	for _, a := range attempts {
		history := l.History(a.Slot)
		create = append(create, Creation{pods.names.name(a), a.Slot, a.Number, history.Failures, history.Ignored})
	}
	return create, wait
}

// occupiedIndexes returns the indexes that cannot have a new Pod, although no attempt is open there.
func occupiedIndexes(pods *podSet, rules *rules, missing []ledger.Missing) IndexSet {
	var indexes []int32
	if rules.indexed && pods.adopted > 0 {
		for pod := range pods.unsettled() {
			if pod.adopted() {
				indexes = append(indexes, pod.Slot)
			}
		}
	}
	if rules.indexed && rules.awaitEnd {
		for _, pod := range pods.stopping {
			indexes = append(indexes, pod.Slot)
		}
		for _, pod := range missing {
			indexes = append(indexes, pod.Slot)
		}
	}
	return sortedSet(indexes)
}

// openSlots opens those of the lowest n free slots that it can. It also returns what held the
// others back, and the end of the first retry delay among them.
func openSlots(l *ledger.Draft, rules *rules, status *Status, occupied IndexSet, n int, now time.Time) (opened []ledger.Attempt, obstacle Reason, retry time.Time) {
	slots := freeSlots(l, rules, status, occupied, min(n, MaxCreations))
	room, delays := l.Room(rules.ledgerBudget, len(slots), rules.perIndex), timing.Clock{Now: now}
	opened = make([]ledger.Attempt, 0, len(slots))
	for _, slot := range slots {
		switch left := room; {
		case l.Unseen() >= MaxCreations:
			return opened, ReasonPodsUnseen, delays.Wake
		case !left.Take(l, slot):
			return opened, ReasonLedgerFull, delays.Wake
		case delays.WakeAt(rules.indexRetryAt(l.History(slot), slot, l.Owner)):
			obstacle = ReasonRetryDelay
		default:
			opened, room = append(opened, l.Open(slot)), left
		}
	}
	return opened, obstacle, delays.Wake
}

// freeSlots returns the lowest n slots that have neither ended nor a Pod.
func freeSlots(l *ledger.Draft, rules *rules, status *Status, occupied IndexSet, n int) []int32 {
	free := make([]int32, 0, n)
	if rules.indexed {
		for index := range rules.indexes().minus(status.CompletedIndexes).minus(status.FailedIndexes).minus(occupied).All() {
			if len(free) == n {
				break
			}
			if slot, _ := l.Slot(index); !slot.Open {
				free = append(free, index)
			}
		}
		return free
	}
	for slot := range l.Slots() {
		if len(free) == min(n, l.Vacant()) {
			break
		}
		if !slot.Open {
			free = append(free, slot.Slot)
		}
	}
	for slot := l.NextSlot; len(free) < n && slot < math.MaxInt32; slot++ {
		free = append(free, slot)
	}
	return free
}
