package jobtest_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobtest"
	"github.com/jobplan/jobplan/jobctl/sim"
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func TestSimulatorKeepsTheDuties(t *testing.T) {
	jobtest.TestExecutor(t, func(*testing.T) jobtest.Rig {
		fates := map[string]sim.Fate{}
		started, running := map[string]int{}, map[string]int{}
		cluster := sim.New(start, func(run sim.Run) sim.Fate { return fates[run.UID] })
		cluster.OnEvent = func(e sim.Event) {
			switch e.Kind {
			case sim.Started:
				started[e.UID]++
				running[e.UID]++
			case sim.Ended:
				running[e.UID]--
			}
		}
		return jobtest.Rig{
			Executor: cluster,
			Assign: func(job jobctl.Job, work jobtest.Work) {
				fate := sim.Fate{ExitCode: work.ExitCode, Stopping: time.Second}
				if work.Endless {
					fate.Duration = sim.Forever
				}
				if work.Stubborn {
					fate.Stopping = sim.Forever
				}
				fates[job.UID] = fate
			},
			Census:  func(job jobctl.Job) (int, int) { return started[job.UID], running[job.UID] },
			Restart: func() jobtest.Executor { return cluster },
			Refuse:  func(job jobctl.Job) { fates[job.UID] = sim.Fate{Mishap: sim.Refused} },
			Occupy:  func(job jobctl.Job, _ string) { fates[job.UID] = sim.Fate{Mishap: sim.NameTaken} },
			Sleep:   func(d time.Duration) { cluster.Advance(cluster.Now().Add(d)) },
			Evict: func(job jobctl.Job) {
				snapshot, _ := cluster.Observe(context.Background(), job)
				for _, pod := range snapshot.Running {
					cluster.Preempt(job, pod.Name)
				}
			},
		}
	})
}

func TestBatchExecutorKeepsTheDuties(t *testing.T) {
	jobtest.TestExecutor(t, func(*testing.T) jobtest.Rig { return batchRig("") })
}

// cached serves each snapshot for as long as the Lag that it declares.
type cached struct {
	jobtest.Executor
	snapshots map[string]jobctl.Snapshot
}

func (c cached) Observe(ctx context.Context, job jobctl.Job) (jobctl.Snapshot, error) {
	const lag = 2 * time.Second
	fresh, err := c.Executor.Observe(ctx, job)
	if fresh.Now.Sub(c.snapshots[job.UID].Now) >= lag {
		c.snapshots[job.UID] = fresh
	}
	served := c.snapshots[job.UID]
	served.Now, served.Lag = fresh.Now, lag
	return served, err
}

func TestSuiteAllowsADeclaredLag(t *testing.T) {
	jobtest.TestExecutor(t, func(*testing.T) jobtest.Rig {
		rig := batchRig("")
		restart, snapshots := rig.Restart, map[string]jobctl.Snapshot{}
		rig.Restart = func() jobtest.Executor { return cached{restart(), snapshots} }
		rig.Executor = rig.Restart()
		return rig
	})
}

func TestSuitePassesModestExecutors(t *testing.T) {
	for _, trait := range []string{"reports names alone", "runs two tasks at once", "runs one task at once"} {
		assert.Empty(t, jobtest.Failures(t.Context(), func() jobtest.Rig { return batchRig(trait) }), trait)
	}
}

func TestSuiteNamesTheBrokenDuty(t *testing.T) {
	for _, c := range []struct{ flaw, trial, duty string }{
		{"reports not found", "deleting what does not run changes nothing", "duty 2"},
		{"only marks a Pod deleted", "deleting stops that Pod alone", "duty 2"},
		{"ignores a forced delete", "deleting by force stops that Pod alone", "duty 2"},
		{"submits every time", "creating a running Pod again starts nothing", "duty 3"},
		{"submits every time", "a whole Job runs with every call repeated", "duty 3"},
		{"submits every time", "a cancelled Create can be repeated", "duty 3"},
		{"reports that a Pod exists", "creating a running Pod again starts nothing", "duty 3"},
		{"stops at a Pod that exists", "creating a running Pod again starts nothing", "duty 3"},
		{"reruns ended Pods", "creating an ended Pod again starts nothing", "duty 3"},
		{"submits before it records", "an outage in Create doubles no Pod", "duty 3"},
		{"forgets a Pod whose submission failed", "an outage in Create doubles no Pod", "duty 3"},
		{"notes a deletion before it cancels", "an outage in Delete leaves no Pod running", "duty 2"},
		{"swallows a failed cancellation", "an outage in Delete leaves no Pod running", "duty 2"},
		{"takes force for a polite request", "force ends a Pod that will not stop", "duty 2"},
		{"swallows a failed listing", "an outage in Observe loses no running Pod", "duty 5"},
		{"swallows a failed listing", "an outage in Observe loses no outcome", "duty 6"},
		{"never releases", "an outage in Release can be made good", "duty 4"},
		{"keeps its table in memory", "a crash doubles no running Pod", "duty 3"},
		{"keeps its table in memory", "a whole Job runs through crashes", "duty 3"},
		{"never releases", "a released Pod is forgotten", "duty 4"},
		{"forgets running Pods", "a released Pod is listed while it runs", "duty 4"},
		{"hides its lag", "a created Pod shows within the lag", "duty 5"},
		{"gives the wrong attempt", "a created Pod shows within the lag", "duty 5"},
		{"counts pre-emption as a failure", "an evicted Pod is reported as pre-empted", "counts as a failure"},
		{"gives a queued task no Phase", "a queued Pod is reported as pending", "needs the Phase"},
		{"mixes Jobs", "Jobs of one name stay apart", "duty 5"},
		{"forgets ended Pods", "a failure is listed with its exit code", "duty 6"},
		{"calls failures successes", "a failure is listed with its exit code", "duty 6"},
		{"forgets deleted Pods", "deleting what does not run changes nothing", "duty 6"},
		{"relies on the backend's memory", "an outcome outlasts the backend's memory", "duty 6"},
		{"keeps its table in memory", "a crash drops no ended Pod", "duty 6"},
		{"drops lost Pods", "a lost Pod is reported", "duty 7"},
		{"drops lost Pods", "a task that is forgotten unseen is reported", "duty 7"},
		{"retries a refusal", "a refused Pod is reported", "duty 7"},
	} {
		failures := jobtest.Failures(t.Context(), func() jobtest.Rig { return batchRig(c.flaw) })
		assert.Contains(t, failures[c.trial], c.duty, "an executor that %s, in %q", c.flaw, c.trial)
	}
}

func TestSuiteRefusesAnIncompleteRig(t *testing.T) {
	failures := jobtest.Failures(t.Context(), func() jobtest.Rig { return jobtest.Rig{} })
	assert.Equal(t, "a Rig needs Executor, Assign and Census", failures["a lost Pod is reported"])
}
