package jobctl

import (
	"slices"
	"time"
)

// draft is the next ledger while a round works on it. It shares the stored
// ledger's slots until it first changes one.
type draft struct {
	book      book
	ownsSlots bool
	ending    bool // some slots have ended, and are still to be dropped
	// added are new slots, in order. Until regroup takes them in, the slots keep
	// the positions that book.find and sightings.holders give.
	added []slot

	leavers []sightedLeaver
	strays  []sightedStray
	// missing are the positions in book.leavers of those that may be running
	// although the snapshot does not show them. tidy finds them.
	missing []int
}

type sightedLeaver struct {
	leaver
	sight sight
}

type sightedStray struct {
	stray
	seen bool
}

type sight uint8

const (
	notSeen sight = iota
	seenRunning
	seenEnded
)

func (d *draft) beginDraft() {
	d.leavers = slices.Grow(d.leavers, len(d.book.leavers))
	for _, l := range d.book.leavers {
		d.leavers = append(d.leavers, sightedLeaver{leaver: l})
	}
	for _, s := range d.book.strays {
		d.strays = append(d.strays, sightedStray{stray: s})
	}
}

// edit returns a slot that may be changed.
func (d *draft) edit(at int) *slot {
	d.own()
	return &d.book.slots[at]
}

func (d *draft) own() {
	if !d.ownsSlots {
		d.book.slots, d.book.histories, d.ownsSlots = slices.Clone(d.book.slots), slices.Clone(d.book.histories), true
	}
}

// setHistory changes the history of a slot that edit or add has returned.
func (d *draft) setHistory(s *slot, h history) {
	if d.own(); s.record == 0 {
		s.record = d.book.file(h)
	} else {
		d.book.histories[s.record-1] = h
	}
}

// refile leaves the histories of the present slots, in their order, so that books
// that say the same are equal.
func (d *draft) refile() {
	filed := book{histories: make([]history, 0, len(d.book.histories))}
	for i := range d.book.slots {
		s := &d.book.slots[i]
		s.record = filed.file(d.book.history(*s))
	}
	d.book.histories = filed.histories
}

// add starts a slot that is above any added before, at its first attempt.
func (d *draft) add(number int32) *slot {
	d.added = append(d.added, slot{number: number, attempt: d.book.floor + 1})
	d.book.reach = max(d.book.reach, number+1)
	d.book.peak = max(d.book.peak, d.book.floor+1)
	return &d.added[len(d.added)-1]
}

// vacate settles a slot's open attempt, if it has one.
func (d *draft) vacate(at int) {
	if d.book.slots[at].state == open {
		d.edit(at).state = vacant
		d.book.open--
	}
}

// end marks a slot that edit or add has returned as one that gets no more attempts.
func (d *draft) end(s *slot) { s.state, d.ending = ended, true }

// regroup drops the slots that have ended and takes in the added ones.
func (d *draft) regroup() {
	if !d.ownsSlots && len(d.added) == 0 {
		return
	}
	d.own()
	kept, added := d.book.slots, d.added
	if d.ending {
		hasEnded := func(s slot) bool { return s.state == ended }
		kept, added, d.ending = slices.DeleteFunc(kept, hasEnded), slices.DeleteFunc(added, hasEnded), false
	}
	// Merging from the back needs no second table.
	merged := append(kept, added...) //nolint:gocritic // kept is the front of merged
	for k, a := len(kept), len(added); a > 0; {
		if k > 0 && merged[k-1].number > added[a-1].number {
			merged[k+a-1] = merged[k-1]
			k--
		} else {
			merged[k+a-1] = added[a-1]
			a--
		}
	}
	d.book.slots, d.added = merged, added[:0]
}

// retire settles a Pod, and has it released.
func (r *round) retire(pod *Pod, why stopCause) {
	if pod.stray() {
		r.strays = append(r.strays, sightedStray{stray{name: pod.Name, since: instantOf(r.now), why: why}, true})
	} else {
		r.vacate(r.book.find(pod.Slot))
	}
	r.release(pod)
}

// stop settles a Pod that is still running.
func (r *round) stop(pod *Pod, why stopCause) {
	r.retire(pod, why)
	r.stopping = append(r.stopping, stopping{pod, why})
	if !pod.stray() {
		r.leavers = append(r.leavers, sightedLeaver{leaver{pod.Slot, pod.Attempt, instantOf(r.now), why}, seenRunning})
	}
}

// dismiss stops an active or lingering Pod without counting it.
func (r *round) dismiss(pod *Pod, why stopCause) {
	r.tallyPod(pod, -1)
	r.stop(pod, why)
	r.dismissed = true
}

// expectStops makes room for n more Pods to be stopped.
func (r *round) expectStops(n int) {
	r.stopping, r.releasing, r.leavers = slices.Grow(r.stopping, n), slices.Grow(r.releasing, n), slices.Grow(r.leavers, n)
}

// dismissAdopted dismisses the running strays that a test picks.
func (r *round) dismissAdopted(why stopCause, picks func(*Pod) bool) {
	r.adopted = slices.DeleteFunc(r.adopted, func(pod *Pod) bool {
		picked := picks(pod)
		if picked {
			r.dismiss(pod, why)
		}
		return picked
	})
}

// withdraw takes back a slot's open attempt, if it has one, seen or not.
func (r *round) withdraw(at int, why stopCause) {
	s := r.book.slots[at]
	if s.state != open {
		return
	}
	if pod := r.holder(at); pod != nil {
		r.dismiss(pod, why)
		return
	}
	if r.holders[at] == noHolder {
		r.unseen--
		r.leavers = append(r.leavers, sightedLeaver{leaver{s.number, s.attempt, instantOf(r.now), why}, notSeen})
	}
	r.vacate(at)
}

// awaited reports whether a slot is open, and its Pod not in the snapshot.
func (r *round) awaited(at int) bool {
	return r.holders[at] == noHolder && r.book.slots[at].state == open
}

// unsettledPods returns the active and lingering Pods.
func (r *round) unsettledPods() []*Pod {
	pods := append(make([]*Pod, 0, r.active+r.lingering), r.adopted...)
	for at := range r.holders {
		if pod := r.holder(at); pod != nil && r.book.slots[at].state == open {
			pods = append(pods, pod)
		}
	}
	return pods
}

// visibleAt returns when snapshots must show all that had happened by then.
func (r *round) visibleAt(then instant) time.Time { return then.time().Add(r.snapshot.Lag) }

// tidy puts the draft in order, and forgets the Pods that are known to be gone.
// The positions of slots change, so nothing can be withdrawn after it.
func (r *round) tidy() {
	r.regroup()
	if len(r.leavers) > 0 {
		r.tidyLeavers()
	}
	if len(r.strays) > 0 {
		r.tidyStrays()
	}
	r.squeeze()
}

func (r *round) tidyLeavers() {
	sortCoarseToFine(r.leavers, func(l sightedLeaver) int32 { return l.slot },
		func(a, b sightedLeaver) int { return compareLeavers(a.leaver, b.leaver) })
	r.book.leavers = make([]leaver, 0, len(r.leavers))
	for _, l := range r.leavers {
		if l.sight == seenEnded || (l.sight == notSeen && r.reached(r.visibleAt(l.since))) {
			continue
		}
		if l.sight == seenRunning && r.snapshot.Monotonic {
			l.since = instant{}
		}
		if l.sight == notSeen {
			r.missing = append(r.missing, len(r.book.leavers))
		}
		r.book.leavers = append(r.book.leavers, l.leaver)
	}
}

// tidyStrays forgets a stray in two steps, each a lag long. Only after the first
// does its absence mean that it has gone, and only after the second can no
// snapshot bring it back to be counted again.
func (r *round) tidyStrays() {
	r.book.strays = make([]stray, 0, len(r.strays))
	for _, s := range r.strays {
		if !s.seen && r.snapshot.Monotonic {
			continue
		}
		if !s.seen {
			if !s.gone && r.reached(r.visibleAt(s.since)) {
				s.gone, s.since = true, instantOf(r.now)
			}
			if r.reached(r.visibleAt(s.since)) {
				continue
			}
			r.alarm(r.visibleAt(s.since))
		}
		r.book.strays = append(r.book.strays, s.stray)
	}
	slices.SortFunc(r.book.strays, compareStrays)
}

// ledger returns the draft as a Ledger: the stored one, if they are the same.
func (d *draft) ledger(stored Ledger) Ledger {
	if d.ownsSlots {
		if len(d.book.histories) > 0 {
			d.refile()
		}
		d.book.table = nil
	}
	if stored.book != nil && d.book.equal(stored.book) {
		return stored
	}
	if d.book.equal(&book{header: header{owner: d.book.owner}}) {
		return Ledger{}
	}
	return d.book.seal()
}
