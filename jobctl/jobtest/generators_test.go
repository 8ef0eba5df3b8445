package jobtest_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/jobplan/jobplan/internal/flagset"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobtest"
	"github.com/jobplan/jobplan/jobctl/sim"
)

func TestSpecsAreValid(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spec := jobtest.Specs(jobtest.AllFeatures).Draw(t, "spec")
		require.NoError(t, jobctl.Validate("job", spec))
	})
}

func TestStatesCanBeDecided(t *testing.T) {
	states := jobtest.States(jobtest.AllFeatures&^jobtest.OnFailure, sim.LaggingSnapshots|sim.Evictions)
	rapid.Check(t, func(t *rapid.T) {
		state := states.Draw(t, "state")
		_, err := jobctl.Reconcile(state.Job, state.Snapshot)
		require.NoError(t, err)
	})
}

func TestFeaturesAndInvariantsHaveNames(t *testing.T) {
	assert.Equal(t, "WorkQueue|OwnBackoff|LedgerBudget", (jobtest.WorkQueue | jobtest.OwnBackoff | jobtest.LedgerBudget).String())
	assert.Equal(t, "AllReleased|Ends|KeepsBusy", (jobtest.AllInvariants &^ jobtest.Safety).String())
}

func TestSpecsKeepToTheirFeatures(t *testing.T) {
	// Each feature's first mark is its own. The others are of what it needs, or may bring.
	marks := map[jobtest.Feature][]string{
		jobtest.WorkQueue:           {"queue"},
		jobtest.OnFailure:           {"OnFailure"},
		jobtest.ActiveDeadline:      {"activeDeadlineSeconds"},
		jobtest.Indexed:             {"Indexed"},
		jobtest.PerIndexLimits:      {"backoffLimitPerIndex", "Indexed"},
		jobtest.FailurePolicy:       {"podFailurePolicy"},
		jobtest.SuccessPolicy:       {"successPolicy", "Indexed"},
		jobtest.ReplacementPolicy:   {"podReplacementPolicy"},
		jobtest.Suspend:             {"suspend"},
		jobtest.TTL:                 {"ttlSecondsAfterFinished"},
		jobtest.ManualSelector:      {"manualSelector"},
		jobtest.ManagedBy:           {"managedBy"},
		jobtest.Sidecars:            {"initContainers"},
		jobtest.OwnBackoff:          {"backoff"},
		jobtest.PendingTimeout:      {"pendingTimeoutSeconds"},
		jobtest.RunTimeout:          {"runTimeoutSeconds"},
		jobtest.TerminatingTimeout:  {"terminatingTimeoutSeconds"},
		jobtest.NoDelayAfterIgnored: {"noDelayAfterIgnored", "podFailurePolicy"},
		jobtest.ChosenIndexes:       {"indexes", "Indexed"},
		jobtest.SkipWaitingIndexes:  {"skipWaitingIndexes", "backoffLimitPerIndex", "Indexed"},
		jobtest.TotalRunTime:        {"totalRunSeconds"},
		jobtest.Gang:                {"minParallelism"},
		jobtest.ReadyTimeout:        {"readyTimeoutSeconds", "minParallelism"},
		jobtest.Stop:                {"stop"},
	}
	for feature := range flagset.Each(jobtest.AllFeatures &^ jobtest.LedgerBudget) {
		found := map[string]bool{}
		for seed := range 100 {
			spec := jobtest.Specs(feature).Example(seed)
			text, err := json.Marshal(spec)
			require.NoError(t, err)
			for _, mark := range marks {
				if strings.Contains(string(text), `"`+mark[0]+`"`) || (mark[0] == "queue" && spec.Parallelism != nil && spec.Completions == nil) {
					found[mark[0]] = true
				}
			}
		}
		assert.ElementsMatch(t, marks[feature], slices.Collect(maps.Keys(found)), "%v", feature)
	}
}

// TestHistoriesReachEveryOutcome guards the properties against going blunt.
func TestHistoriesReachEveryOutcome(t *testing.T) {
	reached := map[jobctl.Reason]bool{}
	for seed := range 3000 {
		for _, r := range anyHistory.Example(seed).Rounds {
			reached[r.Plan.Wait] = true
			for _, d := range r.Plan.Delete {
				reached[d.Reason] = true
			}
			for _, t := range r.Plan.Transitions {
				reached[t.Reason] = true
			}
		}
	}
	assert.Subset(t, slices.Collect(maps.Keys(reached)), []jobctl.Reason{
		jobctl.ReasonSuspended, jobctl.ReasonResumed, jobctl.ReasonCompletionsReached, jobctl.ReasonSuccessPolicy,
		jobctl.ReasonBackoffLimitExceeded, jobctl.ReasonDeadlineExceeded, jobctl.ReasonPodFailurePolicy,
		jobctl.ReasonMaxFailedIndexesExceeded, jobctl.ReasonFailedIndexes, jobctl.ReasonSurplus, jobctl.ReasonInvalidIndex,
		jobctl.ReasonDuplicateIndex, jobctl.ReasonSuperseded, jobctl.ReasonPendingTimeout, jobctl.ReasonRunTimeout,
		jobctl.ReasonTerminatingTimeout, jobctl.ReasonRetryDelay, jobctl.ReasonPodsTerminating, jobctl.ReasonPodsUnseen,
		jobctl.ReasonNoParallelism, jobctl.ReasonLedgerFull, jobctl.ReasonJobDeleting, jobctl.ReasonStopped,
		jobctl.ReasonPreempted, jobctl.ReasonReadyTimeout, jobctl.ReasonNoCapacity,
	})
}

// bug is a mistake that an embedding might make around Reconcile.
type bug struct {
	before func(*jobctl.Job, *jobctl.Snapshot)
	after  func(*jobctl.Plan)
}

func (b bug) reconcile(job jobctl.Job, snapshot jobctl.Snapshot) (jobctl.Plan, error) {
	if b.before != nil {
		b.before(&job, &snapshot)
	}
	plan, err := jobctl.Reconcile(job, snapshot)
	if b.after != nil {
		b.after(&plan)
	}
	return plan, err
}

func TestHistoriesCatchBugsInAnEmbedding(t *testing.T) {
	for name, c := range map[string]struct {
		bug    bug
		breaks jobtest.Invariant
	}{
		"hides the lag":      {bug{before: func(_ *jobctl.Job, s *jobctl.Snapshot) { s.Lag = 0 }}, jobtest.Finality},
		"ignores Wake":       {bug{after: func(p *jobctl.Plan) { p.Wake = time.Time{} }}, jobtest.Ends},
		"drops the deadline": {bug{before: func(j *jobctl.Job, _ *jobctl.Snapshot) { j.Spec.ActiveDeadlineSeconds = nil }}, jobtest.Deadline},
		"never deletes":      {bug{after: func(p *jobctl.Plan) { p.Delete = nil }}, jobtest.Parallelism},
		"never releases":     {bug{after: func(p *jobctl.Plan) { p.Release = nil }}, jobtest.AllReleased},
		"has a fast clock":   {bug{before: func(_ *jobctl.Job, s *jobctl.Snapshot) { s.Now = s.Now.Add(time.Second) }}, jobtest.RetryDelay},
		"drops the policy":   {bug{before: func(j *jobctl.Job, _ *jobctl.Snapshot) { j.Spec.PodFailurePolicy = nil }}, jobtest.CountedOnce},
		"drops backoffLimit": {bug{before: func(j *jobctl.Job, _ *jobctl.Snapshot) { j.Spec.BackoffLimit = nil }}, jobtest.BackoffLimit},
		"releases too soon": {bug{after: func(p *jobctl.Plan) {
			for _, c := range p.Create {
				p.Release = append(p.Release, c.Name)
			}
		}}, jobtest.StartedOnce},
	} {
		histories := jobtest.HistoriesOf(c.bug.reconcile, jobtest.AllFeatures, sim.AllFaults)
		var violation *jobtest.Violation
		for seed := 0; seed < 5000 && violation == nil; seed++ {
			errors.As(histories.Example(seed).Check(c.breaks), &violation)
		}
		assert.NotNil(t, violation, "an embedding that %s never breaks %v", name, c.breaks)
	}
}

// quiet takes rapid's report of a failure that the test has planted.
type quiet struct {
	rapid.TB
	failed bool
}

func (q *quiet) Logf(string, ...any)   {}
func (q *quiet) Errorf(string, ...any) { q.failed = true }
func (q *quiet) FailNow()              {}
func (q *quiet) Failed() bool          { return q.failed }

// smallest returns what rapid shrinks to among the values that a test picks.
func smallest[V any](t *testing.T, g *rapid.Generator[V], picks func(V) bool) (last V) {
	for name, value := range map[string]string{"rapid.nofailfile": "true", "rapid.seed": "1", "rapid.shrinktime": "5m"} {
		was := flag.Lookup(name).Value.String()
		require.NoError(t, flag.Set(name, value))
		t.Cleanup(func() { require.NoError(t, flag.Set(name, was)) })
	}
	report := &quiet{TB: t}
	rapid.Check(report, func(t *rapid.T) {
		if v := g.Draw(t, "value"); picks(v) {
			last = v
			t.FailNow()
		}
	})
	require.True(t, report.failed)
	return last
}

func TestSpecsShrink(t *testing.T) {
	spec := smallest(t, jobtest.Specs(jobtest.AllFeatures), func(s jobctl.Spec) bool { return s.SuccessPolicy != nil })
	settings, err := json.Marshal(spec.Settings)
	require.NoError(t, err)
	assert.JSONEq(t, `{"completions":1,"completionMode":"Indexed","successPolicy":{"rules":[{"succeededCount":1}]}}`, string(settings))
}

func TestHistoriesShrink(t *testing.T) {
	if testing.Short() {
		t.Skip("shrinking replays thousands of histories")
	}
	h := smallest(t, anyHistory, func(h jobtest.History) bool {
		return slices.ContainsFunc(h.Events, func(e sim.Event) bool { return e.Reason == sim.ReasonEvicted && !e.Preempted })
	})
	assert.LessOrEqual(t, len(h.Events), 40, "%v", h)
	assert.Equal(t, sim.Evictions, h.Faults, "%v", h)
}

func TestHistoryAndStatePrintReadably(t *testing.T) {
	job := newJob(t, *parseSpec(t, "'template':{'spec':{'restartPolicy':'Never'}}"))
	h := jobtest.Record(sim.Scenario{Job: job, Fates: sim.Script(sim.Fate{Duration: time.Minute})})
	const spec = `
spec: {"parallelism":1,"completions":1,"completionMode":"NonIndexed","backoffLimit":6,"podReplacementPolicy":"TerminatingOrFailed","suspend":false,"template":{"spec":{"restartPolicy":"Never"}}}`
	assert.Equal(t, spec+`
faults: none; lag: 0s
      0s counted (0 succeeded, 0 failed)
      0s job-0-k2jjfb-1 created
      0s job-0-k2jjfb-1 started
      0s counted (0 succeeded, 0 failed)
    1m0s job-0-k2jjfb-1 ended (exit code 0)
    1m0s judged (CompletionsReached)
    1m0s counted (1 succeeded, 0 failed)
    1m0s finished (CompletionsReached)
    1m0s job-0-k2jjfb-1 released`, fmt.Sprintf("%#v", h))
	assert.Equal(t, spec+`
status: {}
now: 2030-01-01T00:01:00Z; lag: 0s
job-0-k2jjfb-1: succeeded`, fmt.Sprintf("%#v", jobtest.State{Job: job, Snapshot: h.Rounds[2].Snapshot}))
}

func TestHistoryThatBreaksOffIsAnError(t *testing.T) {
	h := jobtest.Record(sim.Scenario{Job: jobctl.Job{Name: "job"}})
	for _, invariants := range []jobtest.Invariant{0, jobtest.Ends, jobtest.Safety} {
		require.ErrorContains(t, h.Check(invariants), "metadata.uid: is required")
	}
}
