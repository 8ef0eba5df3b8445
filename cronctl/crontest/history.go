package crontest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"

	"pgregory.net/rapid"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/internal/flagset"
	"github.com/jobplan/jobplan/internal/printable"
)

// Fault is a set of things that may go wrong in a history. With none, the controller is woken on
// time, sees all and carries out every plan. Combine them with | and &^.
type Fault uint32

// Faults of the controller, none of which makes it fail in the caller's duties, and then what
// others do.
const (
	LaggingSnapshots Fault = 1 << iota // each run is behind by its own amount, and a view can go back
	Crashes                            // before a save or within a plan; the status is reloaded from JSON
	Outages                            // the controller is away for up to 150 ticks
	LostActions                        // an action is not carried out, and its call fails
	RepeatedActions                    // the latest plan is carried out again, later
	ClockSteps                         // the controller's clock jumps either way by up to a year, and may be put right

	RefusedCreations // a run can never be created
	Evictions        // somebody else deletes a run
	AdoptedRuns      // a run turns up that no plan asked for
	DisownedRuns     // a run stops being the CronJob's, or its name is taken
	Edits            // the spec changes within the features: suspensions and requests too

	// AllFaults is all of the above.
	AllFaults Fault = 1<<iota - 1
)

// String returns the names of the faults, joined by |.
func (f Fault) String() string {
	return flagset.String(f, "LaggingSnapshots", "Crashes", "Outages", "LostActions", "RepeatedActions", "ClockSteps",
		"RefusedCreations", "Evictions", "AdoptedRuns", "DisownedRuns", "Edits")
}

// History is all that happened to one CronJob.
type History struct {
	// CronJob is the CronJob as it began, and Faults those that could strike.
	CronJob cronctl.CronJob
	Faults  Fault

	// Events end with Settled, unless there is an Err.
	Events []Event
	Rounds []Round
	// Err is the planner's error, which ends a history.
	Err error
}

// Round is one decision.
type Round struct {
	CronJob  cronctl.CronJob
	Snapshot cronctl.Snapshot
	Plan     cronctl.Plan
	// Saved is false if the controller died before it saved the plan.
	Saved bool
}

// State is a CronJob and a snapshot of its runs: the input of one decision.
type State struct {
	CronJob  cronctl.CronJob
	Snapshot cronctl.Snapshot
}

// A history has up to this many steps, each with one or two decisions.
const maxSteps = 60

// Histories generates whole runs of [cronctl.Reconcile]. Each has some of the features and meets
// some of the faults, and shrinks towards a short run of a plain spec.
func Histories(features Feature, faults Fault) *rapid.Generator[History] {
	return HistoriesOf(cronctl.Reconcile, features, faults)
}

// HistoriesOf is Histories for a function of yours that wraps or replaces Reconcile.
func HistoriesOf(reconcile func(cronctl.CronJob, cronctl.Snapshot) (cronctl.Plan, error), features Feature, faults Fault) *rapid.Generator[History] {
	return rapid.Custom(func(t *rapid.T) History {
		d := rapidDice(t, features)
		return play(reconcile, d, d.some(faults), func() []uint64 {
			// Left to itself, rapid makes short slices.
			return rapid.SliceOfN(rapid.Uint64(), d.roll(maxSteps), maxSteps).Draw(t, "steps")
		})
	})
}

// SeededHistory returns the run of [cronctl.Reconcile] that a seed stands for. It cannot shrink,
// but is quicker than rapid, for tests of millions.
func SeededHistory(features Feature, faults Fault, seed uint64) History {
	random := rand.New(rand.NewPCG(seed, 0))
	d := dice{random.IntN, features}
	return play(cronctl.Reconcile, d, d.some(faults), func() []uint64 {
		steps := make([]uint64, maxSteps-d.roll(maxSteps*2/3))
		for i := range steps {
			steps[i] = random.Uint64()
		}
		return steps
	})
}

// some leaves out a few of the faults, since one can mask another.
func (d dice) some(faults Fault) Fault {
	for fault := range flagset.Each(faults) {
		if d.roll(6) == 0 {
			faults &^= fault
		}
	}
	return faults
}

// States generates states that a controller can really meet, by taking one round of a history.
// Reconcile decides on each without an error.
func States(features Feature, faults Fault) *rapid.Generator[State] {
	histories := Histories(features, faults)
	return rapid.Custom(func(t *rapid.T) State {
		rounds := histories.Draw(t, "history").Rounds
		r := rounds[len(rounds)-1-rapid.IntRange(0, len(rounds)-1).Draw(t, "rounds from the end")]
		return State{r.CronJob, r.Snapshot}
	})
}

// Check returns the first violation of the invariants, or else Err. None means all.
func (h History) Check(invariants Invariant) error {
	if err := (Checker{h.CronJob, invariants}).Check(h.Events); err != nil {
		return err
	}
	return h.Err
}

// String returns the spec and the faults, and then one line for each event.
func (h History) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "spec: %#v\ncreated: %s\nfaults: %v", h.CronJob.Spec, stamp(h.CronJob.Created), h.Faults)
	for _, e := range h.Events {
		fmt.Fprintf(&text, "\n%s %v", stamp(e.Time), e)
	}
	return text.String()
}

// GoString is String on lines of its own, because that is what rapid prints of a draw.
func (h History) GoString() string { return "\n" + h.String() }

// String returns the spec, the status and the time, and then one line for each run.
func (s State) String() string {
	var text strings.Builder
	status, _ := json.Marshal(s.CronJob.Status)
	fmt.Fprintf(&text, "spec: %#v\nstatus: %s\nnow: %s, lag: %v", s.CronJob.Spec, status, stamp(s.Snapshot.Now), s.Snapshot.Lag)
	for i, runs := range [][]cronctl.Run{s.Snapshot.Running, s.Snapshot.Succeeded, s.Snapshot.Failed} {
		for _, r := range runs {
			fmt.Fprintf(&text, "\n%s %s (deleting: %t, released: %t, disowned: %t)",
				[]string{"running", "succeeded", "failed"}[i], printable.Text(r.Name), r.Deleting, r.Released, r.Disowned)
		}
	}
	return text.String()
}

// GoString is String on lines of its own, because that is what rapid prints of a draw.
func (s State) GoString() string { return "\n" + s.String() }
