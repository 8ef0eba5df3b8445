package jobctl

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// sightings is the snapshot, sorted by what the ledger makes of each Pod.
type sightings struct {
	// holders has, for each slot of the ledger as it was stored, the position of
	// its Pod in Snapshot.Running plus 1, or one of the two constants below.
	holders []int32
	// unseen counts the open slots whose Pod is not in the snapshot.
	unseen int

	// Unsettled Pods that run are either active or, if terminating, lingering.
	active, ready, lingering int
	// firstTimeout is when the first of them runs out of time, unless some have
	// since been dismissed.
	firstTimeout instant
	dismissed    bool
	// adopted lists those of them that are strays.
	adopted []*Pod

	// Pods that are to be settled in this round.
	successes []*Pod
	failures  []failure
	disowned  []*Pod

	// Settled Pods: those that still run, and those that are to be released.
	stopping  []stopping
	releasing []*Pod

	strayNames []string // to find one that is listed twice
}

const (
	noHolder    = 0  // the Pod is not in the snapshot
	leavingSlot = -1 // the Pod is among those to be settled
)

// failure is a Pod that has failed, or that counts as if it had.
type failure struct {
	pod  *Pod
	when time.Time
	// running is set if it has not ended. It is then stopped for the cause why,
	// and has the extra condition, if any.
	running   bool
	why       stopCause
	condition PodConditionType
}

type stopping struct {
	pod *Pod
	why stopCause
}

// errUnidentified ends a match that meets a planned Pod with only its name. Taken for
// an adopted one, it would leave its slot open, and be created again.
var errUnidentified = errors.New("jobctl: a Pod lacks its slot and attempt")

// identify undoes such a match, and identifies the Pods in a copy of the snapshot.
func (r *round) identify() {
	r.sightings, r.draft = sightings{}, draft{book: r.book}
	for _, pods := range [...]*[]Pod{&r.snapshot.Running, &r.snapshot.Succeeded, &r.snapshot.Failed} {
		*pods = slices.Clone(*pods)
		r.job.Identify(*pods)
		for i := range *pods {
			if pod := &(*pods)[i]; pod.lacksIndex() {
				pod.Slot = -1
			}
		}
	}
}

// match compares each Pod with the ledger. It decides nothing, so the order of
// the Pods cannot matter.
func (r *round) match() error {
	r.holders = make([]int32, len(r.book.slots))
	r.unseen = r.book.open
	r.beginDraft()
	if err := r.matchRunning(); err != nil {
		return err
	}
	r.successes = slices.Grow(r.successes, unreleased(r.snapshot.Succeeded))
	r.failures = slices.Grow(r.failures, unreleased(r.snapshot.Failed))
	for i := range r.snapshot.Succeeded {
		pod := &r.snapshot.Succeeded[i]
		if unsettled, err := r.matchPod(pod, seenEnded); err != nil {
			return err
		} else if unsettled {
			r.successes = append(r.successes, pod)
		}
	}
	for i := range r.snapshot.Failed {
		pod := &r.snapshot.Failed[i]
		if unsettled, err := r.matchPod(pod, seenEnded); err != nil {
			return err
		} else if unsettled {
			r.failures = append(r.failures, failure{pod: pod, when: pod.finishTime(r.now)})
		}
	}
	slices.Sort(r.strayNames)
	for i := 1; i < len(r.strayNames); i++ {
		if r.strayNames[i] == r.strayNames[i-1] {
			return listedTwice(r.strayNames[i])
		}
	}
	return nil
}

// matchRunning is where a large Job spends its time, so the Pod that is simply at
// work in its slot is dealt with on the spot.
func (r *round) matchRunning() error {
	pods, slots, holders := r.snapshot.Running, r.book.slots, r.holders
	timed := r.job.Spec.Extensions.timesActivePods()
	working, ready := 0, 0
	for i := range pods {
		pod := &pods[i]
		at := r.book.find(pod.Slot)
		if at < 0 || !slots[at].isOpenFor(pod) || holders[at] != noHolder ||
			pod.Name == "" || pod.Disowned || pod.terminating() || (timed && !r.inTime(pod)) {
			if err := r.matchUnusual(i); err != nil {
				return err
			}
			continue
		}
		holders[at] = int32(i + 1)
		working++
		if pod.Ready {
			ready++
		}
	}
	r.unseen -= working
	r.active += working
	r.ready += ready
	return nil
}

func (s *slot) isOpenFor(pod *Pod) bool { return s.attempt == pod.Attempt && s.state == open }

// matchUnusual deals with any running Pod, by its position.
func (r *round) matchUnusual(i int) error {
	pod := &r.snapshot.Running[i]
	if unsettled, err := r.matchPod(pod, seenRunning); !unsettled {
		return err
	}
	if failure, failed, err := r.failsWhileRunning(pod); failed || err != nil {
		r.failures = append(r.failures, failure)
		return err
	}
	r.tallyPod(pod, +1)
	if pod.stray() {
		r.adopted = append(r.adopted, pod)
	} else {
		r.holders[r.book.find(pod.Slot)] = int32(i + 1)
	}
	return nil
}

// tallyPod adds an unsettled running Pod to the counts, or takes it out.
func (r *round) tallyPod(pod *Pod, n int) {
	if pod.terminating() {
		r.lingering += n
		return
	}
	r.active += n
	if pod.Ready {
		r.ready += n
	}
}

// matchPod deals with a Pod that is settled or disowned. It reports whether the
// Pod is neither.
func (r *round) matchPod(pod *Pod, seen sight) (unsettled bool, err error) {
	switch {
	case pod.Name == "":
		return false, fmt.Errorf("jobctl: a Pod (slot %d, attempt %d) has no name", pod.Slot, pod.Attempt)
	case pod.Attempt < 0 || (pod.Slot < 0 && !pod.stray()):
		return false, fmt.Errorf("jobctl: Pod %q has slot %d and attempt %d, which no plan gives", pod.Name, pod.Slot, pod.Attempt)
	case pod.lacksIndex(), pod.stray() && r.names().gave(pod.Name):
		return false, errUnidentified
	case pod.Disowned:
		seen = seenEnded // as far as this Job is concerned
	}

	why := byVerdict
	switch {
	case r.finished:
	case pod.stray():
		if seen == seenEnded && (pod.Released || pod.Disowned) {
			break
		}
		at, known := r.book.findStray(pod)
		if r.strayNames = append(r.strayNames, pod.Name); !known {
			return true, nil
		}
		r.strays[at].seen, why = true, r.strays[at].why
	default:
		at := r.book.find(pod.Slot)
		if at >= 0 && r.book.slots[at].isOpenFor(pod) {
			return r.claim(at, pod)
		}
		if r.plannedLater(pod, at) && !r.job.Deleting {
			return false, fmt.Errorf("jobctl: %w: it has not planned %q", ErrStaleStatus, pod.Name)
		}
		if at, known := r.book.findLeaver(pod); known {
			l := &r.leavers[at]
			l.sight, why = max(l.sight, seen), l.why
		}
	}
	if seen == seenRunning {
		r.stopping = append(r.stopping, stopping{pod, why})
	}
	r.release(pod)
	return false, nil
}

// claim notes that the Pod of an open slot is in the snapshot.
func (r *round) claim(at int, pod *Pod) (unsettled bool, err error) {
	if r.holders[at] != noHolder {
		return false, listedTwice(pod.Name)
	}
	r.holders[at] = leavingSlot
	r.unseen--
	if pod.Disowned {
		r.disowned = append(r.disowned, pod)
	}
	return !pod.Disowned, nil
}

// plannedLater reports whether the Pod's attempt is one that the ledger has not
// come to. at is the position of its slot, or -1.
func (r *round) plannedLater(pod *Pod, at int) bool {
	if at >= 0 {
		return pod.Attempt > r.book.slots[at].attempt
	}
	// An index can be passed over for a higher one, so only the lists say that it has ended.
	unused := pod.Slot >= r.book.reach || (r.rules.indexed && !r.indexEnded(pod.Slot))
	return pod.Attempt > r.book.peak || (unused && pod.Attempt > r.book.floor)
}

// holder returns the running Pod of an open slot, or nil.
func (r *round) holder(at int) *Pod {
	if h := r.holders[at]; h > 0 {
		return &r.snapshot.Running[h-1]
	}
	return nil
}

func (r *round) release(pod *Pod) {
	if !pod.Released {
		r.releasing = append(r.releasing, pod)
	}
}

func unreleased(pods []Pod) (n int) {
	for i := range pods {
		if !pods[i].Released {
			n++
		}
	}
	return n
}

func listedTwice(name string) error {
	return fmt.Errorf("jobctl: the snapshot lists Pod %q, or its slot and attempt, twice", name)
}
