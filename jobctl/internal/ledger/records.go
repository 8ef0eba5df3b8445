package ledger

import (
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
)

func (r *Records) begin(stored *Ledger, now time.Time) {
	r.now, r.corrections = now, stored.corrections
	for a, old := range stored.stopped {
		set(&r.stopped, a, record{reason: old.reason, since: timing.Earlier(old.since, now)})
	}
	for name, old := range stored.adopted {
		set(&r.adopted, name, record{reason: old.reason, since: timing.Earlier(old.since, now), gone: old.gone})
	}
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
