package jobtest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/jobplan/jobplan/internal/optional"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// History is all that happened in one sim.Scenario.
type History struct {
	// Job is the Job as it began, and Faults those that could strike.
	Job    jobctl.Job
	Faults sim.Fault
	// Batch is how long the controller let changes gather.
	Batch time.Duration

	Events []sim.Event
	Rounds []sim.Round
	// Result and Err are what sim.Play returned.
	Result sim.Result
	Err    error
}

// Record plays a Scenario and keeps its history. Unless the Scenario has MaxRounds, it
// is given 10,000.
func Record(s sim.Scenario) History {
	h := History{Job: s.Job, Faults: s.Faults, Batch: s.Batch, Events: make([]sim.Event, 0, 32), Rounds: make([]sim.Round, 0, 16)}
	s.OnEvent, s.OnRound = collect(&h.Events, s.OnEvent), collect(&h.Rounds, s.OnRound)
	if s.MaxRounds == 0 {
		s.MaxRounds = 10_000
	}
	h.Result, h.Err = sim.Play(s)
	return h
}

func collect[T any](into *[]T, also func(T)) func(T) {
	return func(item T) {
		*into = append(*into, item)
		if also != nil {
			also(item)
		}
	}
}

// Check returns the first violation of the invariants, or else Err. None means all.
func (h History) Check(invariants Invariant) error {
	if invariants == 0 {
		invariants = AllInvariants
	}
	if h.Err != nil && invariants&Safety == 0 {
		return h.Err
	} else if h.Err != nil {
		invariants &= Safety // the history was cut short
	}
	if h.Job.LedgerBudget > 0 {
		invariants &^= KeepsBusy // the events do not tell when the ledger is full
	}
	if invariants == 0 {
		return nil
	}
	if err := (Checker{Spec: h.Job.Spec, Invariants: invariants, Lag: h.Result.Lag, Batch: h.Batch}).Check(h.Events); err != nil {
		return err
	}
	return h.Err
}

// String returns the spec and the faults, and then one line for each event.
func (h History) String() string {
	lines := []string{describe(h.Job), fmt.Sprintf("faults: %v; lag: %v", h.Faults, h.Result.Lag)}
	for _, e := range h.Events {
		lines = append(lines, fmt.Sprintf("%8v %v", e.Time.Sub(h.Events[0].Time), e))
	}
	if h.Err != nil {
		lines = append(lines, h.Err.Error())
	}
	return strings.Join(lines, "\n")
}

// GoString is String on lines of its own, because that is what rapid prints of a draw.
func (h History) GoString() string { return "\n" + h.String() }

// describe leaves out what New generates.
func describe(job jobctl.Job) string {
	spec := job.Spec
	if !optional.Or(spec.ManualSelector, false) {
		spec.Selector, spec.ManualSelector, spec.Template.Metadata.Labels = nil, nil, nil
	}
	text := fmt.Sprintf("spec: %s", asJSON(spec))
	if job.LedgerBudget > 0 {
		text += fmt.Sprintf("\nledger budget: %d", job.LedgerBudget)
	}
	if job.Deleting {
		text += "\nbeing deleted"
	}
	return text
}

func asJSON[T jobctl.Spec | jobctl.Status](value T) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		return []byte(err.Error())
	}
	return text
}

// Histories generates whole runs of jobctl.Reconcile. Each has some of the features and
// meets some of the faults, and shrinks towards a short run with none of either.
func Histories(features Feature, faults sim.Fault) *rapid.Generator[History] {
	return HistoriesOf(jobctl.Reconcile, features, faults)
}

// HistoriesOf is Histories for a function of yours that wraps or replaces Reconcile.
func HistoriesOf(reconcile func(jobctl.Job, jobctl.Snapshot) (jobctl.Plan, error), features Feature, faults sim.Fault) *rapid.Generator[History] {
	return rapid.Custom(func(t *rapid.T) History {
		dice := &pagedDice{t: t}
		roll := dice.roll
		dice.turn(3)
		job, err := jobctl.New("job", "uid", drawSpec(roll, features))
		if err != nil {
			t.Fatalf("jobtest: a generated spec is refused: %v", err)
		}
		dice.turn(0)
		if budget := pick(roll, 80, 64, 72, 96); some(roll, features&LedgerBudget, 6) != 0 {
			job.LedgerBudget = budget
		}
		return Record(sim.Scenario{
			Job:           job,
			Faults:        some(roll, faults&sim.AllFaults, 2),
			TroubleRounds: 1 + 4*roll(16),
			Lag:           pick(roll, 5*time.Second, time.Second, 30*time.Second),
			Batch:         pick(roll, 0, 0, time.Second, 15*time.Second),
			Dice:          roll,
			Reconcile:     reconcile,
			OnRound:       func(sim.Round) { dice.turn(0) },
			OnEvent: func(e sim.Event) {
				if e.Kind == sim.Created {
					dice.turn(0)
				}
			},
		})
	})
}

// State is a Job and a snapshot of its Pods: the input of one decision.
type State struct {
	Job      jobctl.Job
	Snapshot jobctl.Snapshot
}

// States generates states that a controller can really meet, by taking one round of a
// history. Reconcile decides on each without an error.
func States(features Feature, faults sim.Fault) *rapid.Generator[State] {
	histories := Histories(features, faults)
	return rapid.Custom(func(t *rapid.T) State {
		h := histories.Draw(t, "history")
		if h.Err != nil {
			t.Fatalf("jobtest: the history that leads to a state broke off:\n%v", h)
		}
		round := h.Rounds[rapid.IntRange(0, len(h.Rounds)-1).Draw(t, "round")]
		return State{round.Job, round.Snapshot}
	})
}

// String returns the spec, the status and the time, and then one line for each Pod.
func (s State) String() string {
	lines := []string{describe(s.Job), fmt.Sprintf("status: %s", asJSON(s.Job.Status)),
		fmt.Sprintf("now: %s; lag: %v", s.Snapshot.Now.Format(time.RFC3339Nano), s.Snapshot.Lag)}
	for _, pod := range slices.Concat(s.Snapshot.Running, s.Snapshot.Succeeded, s.Snapshot.Failed) {
		_, state := find(s.Snapshot, pod.Name)
		line := fmt.Sprintf("%s: %s", pod.Name, state)
		if pod.Released {
			line += ", released"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// GoString is String on lines of its own, because that is what rapid prints of a draw.
func (s State) GoString() string { return "\n" + s.String() }
