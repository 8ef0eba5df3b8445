package ledger

import (
	"cmp"
	"maps"
	"time"

	"github.com/jobplan/jobplan/internal/timing"
)

// Records is the part of a draft that remembers what slots cannot: the Pods that were stopped or
// adopted, and the timers that a wrong clock started.
type Records struct {
	now     time.Time
	stopped map[Attempt]record
	adopted map[string]record
	// corrections are the stored ones, and kept those for the next ledger.
	corrections, kept map[uint64]time.Time
}

// Sight is what a snapshot shows of a Pod.
type Sight uint8

// The sights.
const (
	Unseen Sight = iota
	Running
	Ended
	Succeeded // which is one way to have ended
)

func (r *Records) begin(stored *Ledger, now time.Time) {
	r.now, r.corrections = now, stored.corrections
	r.stopped, r.adopted = maps.Clone(stored.stopped), maps.Clone(stored.adopted)
}

func set[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

// AddStopped remembers that the Pod of a settled attempt is to be deleted.
func (r *Records) AddStopped(a Attempt, reason string, sight Sight) {
	set(&r.stopped, a, record{reason: reason, since: r.now, sight: sight})
}

// SeeStopped notes what the snapshot shows of a settled attempt, and returns why it was stopped.
func (r *Records) SeeStopped(a Attempt, sight Sight) (reason string) {
	known, ok := r.stopped[a]
	if ok {
		known.sight = max(known.sight, sight)
		r.stopped[a] = known
	}
	return known.reason
}

// AddAdopted remembers that an adopted Pod is settled.
func (r *Records) AddAdopted(name, reason string) {
	set(&r.adopted, name, record{reason: reason, since: r.now, sight: Running})
}

// HasAdopted reports whether an adopted Pod is settled.
func (r *Records) HasAdopted(name string) bool {
	_, settled := r.adopted[name]
	return settled
}

// SeeAdopted notes that the snapshot shows a settled adopted Pod, and returns why it was stopped.
func (r *Records) SeeAdopted(name string) (reason string) {
	known := r.adopted[name]
	known.sight = Running
	r.adopted[name] = known
	return known.reason
}

// KeyBits is the size of a timer's key.
const KeyBits = 56

// HasCorrections reports whether any timer has been found to start in the future.
func (r *Records) HasCorrections() bool { return len(r.corrections) > 0 }

// Correction returns when a timer was found to start in the future, or zero.
func (r *Records) Correction(key uint64) time.Time { return timing.Earlier(r.corrections[key], r.now) }

// KeepCorrection puts a correction into the next ledger, which has no others.
func (r *Records) KeepCorrection(key uint64, at time.Time) { set(&r.kept, key, at) }

// LagPassed reports whether snapshots must show all that had happened by a time in the ledger.
func (r *Records) LagPassed(since time.Time, lag time.Duration) bool {
	return !r.lagStart(since, lag).Add(lag).After(r.now)
}

// WatchLag wakes the Job when a lag that has not passed does.
func (r *Records) WatchLag(since time.Time, lag time.Duration, clock *timing.Clock) {
	start := r.lagStart(since, lag)
	if start != since {
		r.KeepCorrection(lagKey(since), start)
	}
	clock.WakeAt(start.Add(lag))
}

// lagStart corrects a time that is more than the lag in the future, and only while it is. A lag that
// is cut short can leave a Pod running, so one call with a slow clock must not do that.
func (r *Records) lagStart(since time.Time, lag time.Duration) time.Time {
	if !since.After(r.now) {
		return since
	}
	if corrected := cmp.Or(r.Correction(lagKey(since)), r.now); corrected.Add(lag).Before(since) {
		return corrected
	}
	return since
}

func lagKey(since time.Time) uint64 { return uint64(since.UnixNano()) & (1<<KeyBits - 1) }
