package jobtest

import (
	"fmt"
	"time"

	"github.com/jobplan/jobplan/internal/flagset"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// Invariant is a set of things that must hold of any controller of a Job. Combine them
// with | and &^.
type Invariant uint32

// The invariants.
const (
	// StartedOnce: no name is given to two Pods.
	StartedOnce Invariant = 1 << iota
	// CountedOnce: the counts never fall, and never exceed the Pods that can have given
	// rise to them. A Pod that was deleted as unwanted gives rise to none, and
	// one that was pre-empted to no failure.
	CountedOnce
	// NoneMissed: the counts include each Pod that has ended undisturbed.
	NoneMissed
	// Parallelism: no Pod is created beyond parallelism, which is 0 for a Job that is
	// suspended or being deleted, and a surplus is deleted. Terminating Pods take up
	// room under podReplacementPolicy Failed.
	Parallelism
	// Completions: no Pod is created beyond the work that is left, or for an index that
	// has succeeded or that the Job does not have.
	Completions
	// OnePerIndex: no Pod is created for an index that has one.
	OnePerIndex
	// BackoffLimit: no Pod is created once the Job or its index is out of retries, and
	// at most backoffLimit plus the peak parallelism failures are counted.
	BackoffLimit
	// RetryDelay: no Pod is created before the delay after a failure has passed.
	RetryDelay
	// Deadline: a Job that has outlived activeDeadlineSeconds or totalRunSeconds has a verdict.
	Deadline
	// Timeouts: no Pod is stopped for a timeout that has not run out.
	Timeouts
	// JustVerdict: what has happened bears out the verdict and its reason, and a stop
	// brings one.
	JustVerdict
	// Finality: a verdict stands, no Pod is created after it, and none runs when the Job
	// finishes.
	Finality
	// AllReleased: at the end of the history, every Pod has been released.
	AllReleased
	// Ends: at the end of the history no Pod runs, and the Job has finished unless it is
	// suspended, scaled to 0 or being deleted.
	Ends
	// WithinShare: no Pod is created beyond the Job's share or the Checker's Pool, or for
	// a gang that does not fit. A share that pre-empts is enforced.
	WithinShare
	// KeepsBusy: the Job runs as many Pods as its spec and its share allow, and no retry
	// delay outlasts its setting.
	KeepsBusy

	// AllInvariants is all of the above.
	AllInvariants Invariant = 1<<iota - 1
	// Safety is those that say what must not happen. They hold of an unfinished history
	// too, and of a controller that is slow.
	Safety = AllInvariants &^ (AllReleased | Ends | KeepsBusy)
)

// String returns the names of the invariants, joined by |.
func (i Invariant) String() string {
	return flagset.String(i, "StartedOnce", "CountedOnce", "NoneMissed", "Parallelism", "Completions", "OnePerIndex",
		"BackoffLimit", "RetryDelay", "Deadline", "Timeouts", "JustVerdict", "Finality", "AllReleased", "Ends", "WithinShare", "KeepsBusy")
}

// Violation is the error for a history that breaks an invariant.
type Violation struct {
	Invariant Invariant
	// Event is the one that broke it, or the last. Position is its place in the history,
	// and After its time since the first event.
	Event    sim.Event
	Position int
	After    time.Duration
	Detail   string
}

// Error names the invariant, and says when and how it broke.
func (v *Violation) Error() string {
	return fmt.Sprintf("%s is broken at %v: %s", v.Invariant, v.After, v.Detail)
}
