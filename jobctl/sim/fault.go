package sim

import (
	"math/rand/v2"

	"github.com/jobplan/jobplan/internal/flagset"
)

// Fault is a set of things that can go wrong in Play. Combine them with | and &^.
type Fault uint32

// Faults of the controller and of what it sees.
const (
	LaggingSnapshots   Fault = 1 << iota // snapshots are behind, and time passes within a round
	RewindingSnapshots                   // a snapshot is older than the last, for all Pods or for some
	Crashes                              // between any two steps; the status is reloaded from JSON
	LostActions                          // an action is not carried out, and its call fails
	RepeatedActions                      // the latest plan is carried out again
	FalseFailures                        // an action is carried out, but its call fails
	StaleStatus                          // the controller reads an earlier version of the Job
	ClockSteps                           // the controller's clock jumps either way by up to a year, and is put right later

	// Faults of Pods.

	RefusedCreations // a Pod can never be created
	LostPods         // a Pod vanishes with no outcome
	Evictions        // somebody else deletes a Pod
	StuckPods        // a deleted Pod takes an hour to stop, or for ever if a timeout covers that
	AdoptedPods      // a Pod turns up that no plan asked for, even after the Job's end
	DisownedPods     // a Pod stops being the Job's, or its name is taken

	// What users do to the Job.

	Resizes     // parallelism changes, and in an Indexed Job completions too
	Suspensions // the Job is suspended and resumed
	LimitEdits  // backoffLimit or podReplacementPolicy changes, or another limit that is set
	JobDeletion // the Job is deleted, and later its Pods
	Stops       // the Job is given the extension stop

	// What a scheduler does to the Job.

	Preemptions // a Pod is pre-empted
	Shares      // the Job's share changes, with or without pre-emption

	// AllFaults is all of the above.
	AllFaults Fault = 1<<iota - 1
)

// String returns the names of the faults, joined by |.
func (f Fault) String() string {
	return flagset.String(f, "LaggingSnapshots", "RewindingSnapshots", "Crashes", "LostActions", "RepeatedActions",
		"FalseFailures", "StaleStatus", "ClockSteps", "RefusedCreations", "LostPods", "Evictions", "StuckPods",
		"AdoptedPods", "DisownedPods", "Resizes", "Suspensions", "LimitEdits", "JobDeletion", "Stops", "Preemptions", "Shares")
}

// Dice returns a number from 0 to n-1. It is all the chance that there is in Play.
// 0 is always the most ordinary outcome, so dice that shrink give a simpler history.
type Dice func(n int) int

// Seeded returns fair dice that always roll the same numbers for a seed.
func Seeded(seed uint64) Dice { return rand.New(rand.NewPCG(seed, 0)).IntN }

// oneIn is true once in n times.
func (d Dice) oneIn(n int) bool { return d(n) == n-1 }

func pick[T any](d Dice, choices ...T) T { return choices[d(len(choices))] }
