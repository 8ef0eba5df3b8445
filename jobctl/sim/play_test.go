package sim_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/internal/flagset"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
)

func newJob(t testing.TB, parallelism, completions int32) jobctl.Job {
	spec := jobctl.Spec{Settings: jobctl.Settings{Parallelism: &parallelism, Completions: &completions}}
	spec.Template.Spec.RestartPolicy = jobctl.RestartNever
	job, err := jobctl.New("pi", "uid", spec)
	require.NoError(t, err)
	return job
}

// record is what a Scenario reported.
type record struct {
	events []sim.Event
	rounds []sim.Round
	sim.Result
}

func play(t *testing.T, faults sim.Fault, seed uint64) (r record) {
	var err error
	r.Result, err = sim.Play(sim.Scenario{
		Job: newJob(t, 3, 10), Faults: faults, Dice: sim.Seeded(seed), MaxRounds: 1000,
		Fates:   sim.Script(sim.Fate{Duration: 10 * s}),
		OnEvent: func(e sim.Event) { r.events = append(r.events, e) },
		OnRound: func(round sim.Round) { r.rounds = append(r.rounds, round) },
	})
	require.NoError(t, err)
	return r
}

func event(picks func(sim.Event) bool) func(record) bool {
	return func(r record) bool { return slices.ContainsFunc(r.events, picks) }
}

func rounds(picks func(before, after sim.Round) bool) func(record) bool {
	return func(r record) bool {
		for i := 1; i < len(r.rounds); i++ {
			if picks(r.rounds[i-1], r.rounds[i]) {
				return true
			}
		}
		return false
	}
}

func lists(snapshot jobctl.Snapshot, name string) bool {
	return slices.ContainsFunc(slices.Concat(snapshot.Running, snapshot.Succeeded, snapshot.Failed), func(p jobctl.Pod) bool { return p.Name == name })
}

func TestEachFaultStrikesOnlyIfChosen(t *testing.T) {
	faulted := func(f sim.Fault) func(record) bool {
		return event(func(e sim.Event) bool { return e.Kind == sim.Faulted && string(e.Reason) == f.String() })
	}
	edited := func(picks func(*jobctl.Spec) bool) func(record) bool {
		return event(func(e sim.Event) bool { return e.Kind == sim.Edited && picks(e.Spec) })
	}
	unseen := rounds(func(before, after sim.Round) bool {
		return len(before.Plan.Create) > 0 && !lists(after.Snapshot, before.Plan.Create[0].Name)
	})
	for fault, c := range map[sim.Fault]struct {
		sign func(record) bool
		// with is what it takes to see the fault, and like the others that give its sign.
		with, like sim.Fault
	}{
		sim.LaggingSnapshots: {sign: unseen, like: sim.AllFaults &^ (sim.Evictions | sim.ClockSteps)},
		sim.RewindingSnapshots: {sign: rounds(func(before, after sim.Round) bool {
			return slices.ContainsFunc(before.Snapshot.Succeeded, func(p jobctl.Pod) bool {
				return lists(jobctl.Snapshot{Running: after.Snapshot.Running}, p.Name)
			})
		})},
		sim.Crashes:       {sign: faulted(sim.Crashes)},
		sim.LostActions:   {sign: faulted(sim.LostActions)},
		sim.FalseFailures: {sign: faulted(sim.FalseFailures)},
		sim.StaleStatus: {sign: rounds(func(before, after sim.Round) bool {
			return before.Saved && !after.Job.Status.Equal(before.Plan.Status)
		})},
		// Only a second go at a plan can create its Pods out of order.
		sim.RepeatedActions: {with: sim.LostActions, like: sim.AllFaults, sign: func(r record) bool {
			first := r.events[:max(0, slices.IndexFunc(r.events, func(e sim.Event) bool { return e.Kind == sim.Faulted }))]
			created := slices.DeleteFunc(first, func(e sim.Event) bool { return e.Kind != sim.Created || e.Index > 2 })
			return !slices.IsSortedFunc(created, func(a, b sim.Event) int { return int(a.Index - b.Index) })
		}},
		sim.ClockSteps:       {sign: rounds(func(before, after sim.Round) bool { return after.Snapshot.Now.Before(before.Snapshot.Now) })},
		sim.RefusedCreations: {sign: event(func(e sim.Event) bool { return e.Condition == jobctl.PodRefused })},
		sim.LostPods:         {sign: event(func(e sim.Event) bool { return e.Condition == jobctl.PodLost })},
		sim.Evictions:        {sign: event(func(e sim.Event) bool { return e.Reason == sim.ReasonEvicted && !e.Preempted })},
		sim.Preemptions:      {sign: event(func(e sim.Event) bool { return e.Preempted })},
		sim.Shares:           {sign: event(func(e sim.Event) bool { return e.Kind == sim.Shared })},
		sim.Stops:            {sign: edited(func(spec *jobctl.Spec) bool { return spec.Extensions.Stop != nil })},
		sim.StuckPods:        {with: sim.Evictions, sign: event(func(e sim.Event) bool { return e.Kind == sim.Ended && e.Time.Sub(start) > time.Hour }), like: sim.ClockSteps},
		sim.AdoptedPods:      {sign: event(func(e sim.Event) bool { return e.Kind == sim.Adopted })},
		sim.DisownedPods:     {sign: event(func(e sim.Event) bool { return e.Kind == sim.Disowned })},
		sim.Resizes:          {sign: edited(func(spec *jobctl.Spec) bool { return *spec.Parallelism != 3 })},
		sim.Suspensions:      {sign: edited(func(spec *jobctl.Spec) bool { return *spec.Suspend })},
		sim.LimitEdits:       {sign: edited(func(spec *jobctl.Spec) bool { return *spec.BackoffLimit != 6 })},
		sim.JobDeletion:      {sign: event(func(e sim.Event) bool { return e.Kind == sim.JobDeleted })},
	} {
		shows := func(faults sim.Fault) bool {
			for seed := range uint64(60) {
				if c.sign(play(t, faults, seed)) {
					return true
				}
			}
			return false
		}
		assert.True(t, shows(fault|c.with), "%v never strikes", fault)
		assert.False(t, shows(sim.AllFaults&^(fault|c.like)|c.with), "%v strikes unasked", fault)
	}
}

func TestSnapshotsKeepWithinTheirLag(t *testing.T) {
	for seed := range uint64(100) {
		r := play(t, sim.RewindingSnapshots|sim.LaggingSnapshots|sim.LostActions, seed)
		assert.Equal(t, 10*s, r.Lag)
		for _, round := range r.rounds {
			snapshot, due := round.Snapshot, map[string]bool{}
			for _, e := range r.events {
				if e.Kind == sim.Released && !e.Time.After(snapshot.Now) {
					delete(due, e.Pod)
				} else if e.Pod != "" && snapshot.Now.Sub(e.Time) >= snapshot.Lag {
					due[e.Pod] = e.Kind == sim.Ended
				}
			}
			for name, ended := range due {
				require.True(t, lists(snapshot, name), "seed %d: %s is missing", seed, name)
				require.False(t, ended && lists(jobctl.Snapshot{Running: snapshot.Running}, name), "seed %d: %s still runs", seed, name)
			}
		}
	}
}

func TestPlayRepeatsForASeed(t *testing.T) {
	text := func(seed uint64) string {
		text, err := json.Marshal(play(t, sim.AllFaults, seed).events)
		require.NoError(t, err)
		return string(text)
	}
	first := text(3)
	assert.Equal(t, first, text(3))
	assert.NotEqual(t, first, text(4))
}

func TestPlayErrors(t *testing.T) {
	job := newJob(t, 1, 100)
	result, err := sim.Play(sim.Scenario{Job: job, MaxRounds: 5, Fates: sim.Script()})
	require.ErrorIs(t, err, sim.ErrEndless)
	assert.EqualValues(t, 4, result.Job.Status.Succeeded)

	refusal := errors.New("no")
	_, err = sim.Play(sim.Scenario{Job: job, Reconcile: func(jobctl.Job, jobctl.Snapshot) (jobctl.Plan, error) { return jobctl.Plan{}, refusal }})
	require.ErrorIs(t, err, refusal)

	_, err = sim.Play(sim.Scenario{Job: job, Lag: -1})
	require.ErrorContains(t, err, "cannot be negative")
}

func TestFaultsHaveNames(t *testing.T) {
	assert.Equal(t, "Crashes|JobDeletion", (sim.Crashes | sim.JobDeletion).String())
	for fault := range flagset.Each(sim.AllFaults) {
		assert.NotContains(t, fault.String(), "0x")
	}
}

var tenSeconds = sim.Script(sim.Fate{Duration: 10 * s})

// staggered Pods end one at a time, which takes the most rounds.
func staggered(run sim.Run) sim.Fate {
	return sim.Fate{Duration: 10*s + time.Duration(run.Number%100_000)*100*time.Microsecond}
}

func TestLargeJobs(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs 300,000 Pods")
	}
	for _, c := range []struct {
		parallelism, completions int32
		lasts                    time.Duration
	}{{100, 100_000, 10_000 * s}, {100_000, 200_000, 20 * s}} {
		result, err := sim.Play(sim.Scenario{Job: newJob(t, c.parallelism, c.completions), Fates: tenSeconds})
		require.NoError(t, err)
		assert.Equal(t, c.completions, result.Job.Status.Succeeded)
		assert.Equal(t, start.Add(c.lasts), result.Job.Status.CompletionTime)
	}
}

func TestBatchGathersChanges(t *testing.T) {
	for batch, want := range map[time.Duration]int{0: 102, s: 3} {
		rounds := 0
		_, err := sim.Play(sim.Scenario{Job: newJob(t, 100, 100), Fates: staggered, Batch: batch, OnRound: func(sim.Round) { rounds++ }})
		require.NoError(t, err)
		assert.Equal(t, want, rounds)
	}
}

func BenchmarkPlay(b *testing.B) {
	for _, c := range []struct {
		parallelism, completions int32
		name                     string
		fates                    sim.Fates
		faults                   sim.Fault
	}{
		{3, 10, "waves", tenSeconds, 0},
		{3, 10, "staggered", staggered, 0},
		{3, 10, "faulty", nil, sim.AllFaults},
		{10, 100_000, "staggered", staggered, 0},
		{10, 1_000_000, "staggered", staggered, 0},
		{100, 1_000_000, "waves", tenSeconds, 0},
		{10_000, 20_000, "waves", tenSeconds, 0},
		{100_000, 200_000, "waves", tenSeconds, 0},
		{10_000, 20_000, "batched", staggered, 0},
		{100_000, 200_000, "batched", staggered, 0},
		{10_000, 20_000, "lagging", tenSeconds, sim.RewindingSnapshots},
		{100_000, 200_000, "lagging", tenSeconds, sim.RewindingSnapshots},
	} {
		b.Run(fmt.Sprintf("%d/%d/%s", c.parallelism, c.completions, c.name), func(b *testing.B) {
			scenario := sim.Scenario{Job: newJob(b, c.parallelism, c.completions), Fates: c.fates, Faults: c.faults, Dice: sim.Seeded(1)}
			if c.name == "batched" {
				scenario.Batch = s * time.Duration(c.parallelism) / 100_000 // as many rounds for each size
			}
			b.ReportAllocs()
			for b.Loop() {
				if _, err := sim.Play(scenario); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
