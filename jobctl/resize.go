package jobctl

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// resize withdraws or opens slots until as many are open as Pods are wanted.
func (r *round) resize() {
	going := r.verdict.Type == "" && !r.job.Deleting
	if going {
		r.followSuspend()
		if r.rules.indexed && len(r.adopted) > 0 {
			r.dropDuplicates()
		}
		r.dropSurplus()
		if (r.unseen > 0 || r.book.quietSince != instant{}) && !r.closed() {
			r.dropCrowdedOut()
		}
	}
	r.setTimeoutAlarm()
	if going && r.unseen > 0 && !r.closed() {
		r.due = make([]Creation, 0, r.unseen)
		for at := range r.holders {
			if r.awaited(at) {
				r.due = append(r.due, r.creation(r.book.slots[at]))
			}
		}
	}
	r.tidy()
	if r.verdict.Type == "" {
		r.plan.Wait = r.grow()
	}
}

// dropDuplicates leaves one active Pod to an index, and none to one that has ended.
func (r *round) dropDuplicates() {
	keepers := map[int32]*Pod{}
	contest := func(pod *Pod) {
		if keeper := keepers[pod.Slot]; !pod.terminating() && (keeper == nil || compareRank(keeper, pod) < 0) {
			keepers[pod.Slot] = pod
		}
	}
	for _, pod := range r.adopted {
		contest(pod)
	}
	for index := range keepers {
		at := r.book.find(index)
		if at < 0 || r.book.slots[at].state != open {
			continue
		}
		own := r.holder(at)
		if own != nil {
			contest(own)
		}
		if own == nil || (!own.terminating() && keepers[index] != own) {
			r.withdraw(at, byDuplicateIndex)
		}
	}
	r.dismissAdopted(byDuplicateIndex, func(pod *Pod) bool {
		return !pod.terminating() && (keepers[pod.Slot] != pod || r.indexEnded(pod.Slot))
	})
}

// dropSurplus withdraws the Pods that have least to lose: first those that may not
// even exist, and then the others by rank.
func (r *round) dropSurplus() {
	t := r.tally()
	surplus := int(t.active - r.rules.wanted(t))
	if surplus <= 0 {
		return
	}
	why := bySurplus
	if r.rules.suspended {
		why = bySuspension
	}
	for at := len(r.holders) - 1; surplus > 0 && r.unseen > 0; at-- {
		if r.awaited(at) {
			r.withdraw(at, why)
			surplus--
		}
	}
	if surplus == 0 {
		return
	}
	pods := slices.DeleteFunc(r.unsettledPods(), (*Pod).terminating)
	sortCoarseToFine(pods, coarseRank, compareRank)
	r.expectStops(surplus)
	for _, pod := range pods[:surplus] {
		if !pod.stray() {
			r.dismiss(pod, why)
		}
	}
	r.dismissAdopted(why, func(pod *Pod) bool { return !pod.terminating() && compareRank(pod, pods[surplus-1]) <= 0 })
}

// dropCrowdedOut is for a Job with more open slots than its terminating Pods leave
// room for. Any of its unseen Pods may exist, so grow asks for none of them. Giving
// them up lets as many start as there is room for.
func (r *round) dropCrowdedOut() {
	if r.rules.awaitEnd && r.unseen > 0 {
		if t := r.tally(); t.active+int64(r.lingering+len(r.stopping)) > r.rules.wanted(t) {
			if r.giveUpUnseen(); r.unseen > 0 {
				r.alarm(r.visibleAt(r.book.quietSince))
				return
			}
		}
	}
	r.book.quietSince = instant{}
}

// grow opens slots, and holds back any Pod that may not be created yet. It returns
// what the Job is waiting for, if anything.
func (r *round) grow() (wait Reason) {
	t := r.tally()
	switch {
	case r.closed() && r.unseen > 0:
		r.alarm(r.visibleAt(r.book.quietSince))
		return ReasonPodsUnseen
	case r.job.Deleting:
		return ReasonJobDeleting
	case r.rules.suspended:
		return ReasonSuspended
	case r.rules.parallelism == 0 && t.active == 0:
		return ReasonNoParallelism
	}

	room := int(r.rules.wanted(t) - t.active)
	if room+len(r.due) == 0 {
		return ""
	}
	occupied := r.occupiedIndexes()
	if held := r.lingering + len(r.stopping) + len(r.missing); r.rules.awaitEnd && held > 0 {
		room -= held
		r.due = slices.DeleteFunc(r.due, func(c Creation) bool { return room < 0 || occupied.Contains(c.Slot) })
		wait = ReasonPodsTerminating
	}
	if room <= 0 && len(r.due) == 0 {
		return wait
	}
	if retry := r.rules.retryAt(r.book.lastFailure.time(), int(r.book.streak), uint64(r.book.owner)); !r.reached(retry) {
		r.due = nil
		r.alarm(retry)
		return ReasonRetryDelay
	}

	// A pass may stop short, on a cautious estimate of the ledger's size. Going on
	// until one opens nothing means that the next round would open nothing either.
	for room > 0 {
		opened, obstacle, retry := r.openSlots(room, occupied)
		if room -= opened; opened == 0 {
			r.alarm(retry)
			return cmp.Or(obstacle, wait)
		}
	}
	return wait
}

// occupiedIndexes returns the indexes that cannot have a new Pod, although their
// slots may be vacant.
func (r *round) occupiedIndexes() IndexSet {
	if !r.rules.indexed {
		return IndexSet{}
	}
	var indexes []int32
	for _, pod := range r.adopted {
		indexes = append(indexes, pod.Slot)
	}
	if r.rules.awaitEnd {
		for _, s := range r.stopping {
			indexes = append(indexes, s.pod.Slot)
		}
		for _, at := range r.missing {
			indexes = append(indexes, r.book.leavers[at].slot)
		}
	}
	return sortedSet(indexes)
}

// openSlots opens those of the lowest n vacant slots that it can. It also returns
// what stopped the others, and the end of the first retry delay among them.
func (r *round) openSlots(n int, occupied IndexSet) (opened int, obstacle Reason, retry time.Time) {
	if r.unseen >= MaxCreations {
		return 0, ReasonPodsUnseen, retry
	}
	vacancies := r.vacancies(min(n, MaxCreations), occupied)
	allowance, previous := r.allowance(), int32(-1)
	delays := clock{now: r.now}
	for i, v := range vacancies {
		attempt, until := r.book.floor+1, time.Time{}
		if v.at >= 0 {
			s := r.book.slots[v.at]
			attempt, until = s.attempt+1, r.indexRetryAt(s)
		}
		price := r.price(attempt, v.number-previous-1)
		tableFull := v.at < 0 && len(r.book.slots)+len(r.added) >= MaxSlots
		// One Pod may always run, or the Job could never end.
		if tableFull || (price > allowance && r.book.open+len(r.book.leavers) > 0) {
			obstacle = ReasonLedgerFull
			break
		}
		if !r.reached(until) {
			delays.alarm(until)
			obstacle = ReasonRetryDelay
			continue
		}
		allowance -= price
		if opened == 0 {
			r.due = slices.Grow(r.due, len(vacancies)-i)
		}
		r.openSlot(v, attempt, len(vacancies)-i)
		if opened, previous = opened+1, v.number; r.unseen == MaxCreations {
			break
		}
	}
	r.regroup()
	return opened, obstacle, delays.wake
}

// openSlot plans an attempt. At most rest are still to open, this one included.
func (r *round) openSlot(v vacancy, attempt int32, rest int) {
	var s *slot
	if v.at >= 0 {
		s = r.edit(int(v.at))
	} else {
		r.added = slices.Grow(r.added, rest)
		s = r.add(v.number)
	}
	s.attempt, s.state = attempt, open
	if past := r.book.history(*s); past.failedAt != (instant{}) {
		r.setHistory(s, history{failures: past.failures, ignored: past.ignored})
	}
	r.book.peak = max(r.book.peak, attempt)
	r.book.open++
	r.unseen++
	r.due = append(r.due, r.creation(*s))
}

func (r *round) creation(s slot) Creation {
	past := r.book.history(s)
	return Creation{Slot: s.number, Attempt: s.attempt, Failures: past.failures, Ignored: past.ignored}
}

// indexRetryAt returns when a slot's own retry delay ends, or zero.
func (r *round) indexRetryAt(s slot) time.Time {
	past := r.book.history(s)
	if past.failedAt == (instant{}) {
		return time.Time{}
	}
	failures := int64(past.failures)
	if r.delays(Ignore) {
		failures += int64(past.ignored)
	}
	return r.rules.retryAt(past.failedAt.time(), int(saturated(failures)), uint64(s.number)<<32|uint64(r.book.owner))
}

// vacancy is a slot that could open, and its position in the ledger or -1.
type vacancy struct{ number, at int32 }

// vacancies returns the lowest n slots that have neither ended nor a Pod.
func (r *round) vacancies(n int, occupied IndexSet) []vacancy {
	slots, found := r.book.slots, make([]vacancy, 0, n)
	var untried []span
	if r.rules.indexed {
		status := &r.plan.Status
		untried = r.rules.indexes().minus(status.CompletedIndexes).minus(status.FailedIndexes).minus(occupied).spans
	} else {
		for at, left := 0, len(slots)-r.book.open; left > 0 && len(found) < n; at++ {
			if slots[at].state == vacant {
				found, left = append(found, vacancy{slots[at].number, int32(at)}), left-1
			}
		}
		untried, slots = []span{{r.book.reach, math.MaxInt32}}, nil
	}
	at := 0
	for _, sp := range untried {
		for number := sp.lo; number < sp.hi; number++ {
			if len(found) == n {
				return found
			}
			for at < len(slots) && slots[at].number < number {
				at++
			}
			if at == len(slots) || slots[at].number != number {
				found = append(found, vacancy{number, -1})
			} else if slots[at].state == vacant {
				found = append(found, vacancy{number, int32(at)})
			}
		}
	}
	return found
}
