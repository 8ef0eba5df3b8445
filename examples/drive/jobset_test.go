package drive_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobset"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// training has two children of two Pods, and a launcher that waits for them and decides the set.
func training(key, fields string) drive.Definition {
	return drive.Definition{Key: key, JobSet: decode[jobset.Spec](`{"replicatedJobs": [
		{"name": "workers", "replicas": 2, "template": {"spec": ` + jobSpec(`"parallelism": 2, "completions": 2, "backoffLimit": 0`) + `}},
		{"name": "launcher", "dependsOn": [{"name": "workers", "status": "Ready"}], "template": {"spec": ` + jobSpec(`"backoffLimit": 0`) + `}}],
		"successPolicy": {"operator": "All", "targetReplicatedJobs": ["launcher"]}` + strings.TrimSuffix(", "+fields, ", ") + `}`)}
}

// launches gives the launchers' Pods these fates in turn. Workers run until they are stopped, which takes 5 s.
func launches(fates ...sim.Fate) sim.Fates {
	n := -1
	return func(run sim.Run) sim.Fate {
		if !strings.Contains(run.Job, "launcher") {
			return sim.Fate{Pending: time.Second, Duration: sim.Forever, Stopping: 5 * time.Second}
		}
		n++
		return fates[min(n, len(fates)-1)]
	}
}

// podLog notes when the Pods of each Job are created, and counts those that have not ended.
func podLog(s *script) (created map[string][]time.Duration, live *int) {
	created, live = map[string][]time.Duration{}, new(int)
	s.OnEvent = func(e sim.Event) {
		if e.Kind == sim.Created {
			created[e.Job] = append(created[e.Job], e.Time.Sub(midnight)/time.Second)
		}
		*live += map[sim.Kind]int{sim.Created: 1, sim.Ended: -1}[e.Kind]
	}
	return created, live
}

func setStatus(t *testing.T, loop *drive.Loop, key string) jobset.Status {
	t.Helper()
	o, ok := loop.Get(key)
	require.True(t, ok, key)
	return o.JobSet.Status
}

func TestASetStartsInOrderRestartsAndEndsAsOne(t *testing.T) {
	s := newScript(launches(sim.Fate{Duration: 10 * time.Second, ExitCode: 1}, sim.Fate{Duration: 20 * time.Second}))
	created, live := podLog(s)
	var story []string
	loop := open(t, drive.Options{Executor: s, OnTransition: func(o drive.Object, t drive.Transition) {
		if o.JobSet != nil {
			story = append(story, fmt.Sprint(s.Now().Sub(midnight), " ", t.Type))
		}
	}}, training("train", `"failurePolicy": {"maxRestarts": 1}, "ttlSecondsAfterFinished": 60`))
	s.at(time.Minute, func() {
		assert.Equal(t, []string{"train", "train/train-launcher-0"}, keys(loop.List("")))
		child, _ := loop.Get("train/train-launcher-0")
		assert.Equal(t, []string{"train", "launcher"}, []string{child.Owner, child.Role()})
	})
	s.play(t, loop, time.Hour)
	assert.Equal(t, []string{"0s Started", "11s RestartingJobSet", "37s Completed", "1m37s Deleted", "1m37s Removed"}, story)
	assert.Equal(t, map[string][]time.Duration{"train-workers-0": {0, 0, 16, 16}, "train-workers-1": {0, 0, 16, 16}, "train-launcher-0": {1, 17}}, created)
	assert.Zero(t, *live)
	assert.Empty(t, loop.List(""))
}

func TestASetsChildrenFollowItsUpdatesAndOutlastARestart(t *testing.T) {
	var memory drive.Memory
	s := newScript(launches(sim.Fate{Duration: sim.Forever}))
	created, live := podLog(s)
	loop := open(t, drive.Options{Executor: s, Store: memory.Store()}, training("train", ""))
	resumed := training("train", "")
	resumed.Data = json.RawMessage(`"second"`)
	workers := &resumed.JobSet.ReplicatedJobs[0].Template.Spec
	workers.Parallelism, workers.Completions = jobctl.Ptr[int32](3), jobctl.Ptr[int32](3)
	workers.Template.Metadata.Labels = map[string]string{"queue": "fast"}
	s.at(10*time.Second, func() {
		require.ErrorContains(t, loop.Update(t.Context(), training("train", `"failurePolicy": {}`)), "spec.failurePolicy: cannot be changed")
		require.ErrorContains(t, loop.Update(t.Context(), job("train", "")), "kind")
		require.ErrorContains(t, loop.Update(t.Context(), job("train/train-launcher-0", "")), "update the set")
		require.NoError(t, loop.Submit(t.Context(), training("train", "")))
		require.NoError(t, loop.Update(t.Context(), training("train", `"suspend": true`)))
	})
	s.at(20*time.Second, func() {
		assert.Zero(t, *live)
		assert.EqualValues(t, 2, setStatus(t, loop, "train").ReplicatedJobsStatus[0].Suspended)
		require.NoError(t, loop.Update(t.Context(), resumed))
	})
	s.play(t, loop, 30*time.Second)
	assert.Equal(t, []time.Duration{0, 0, 20, 20, 20}, created["train-workers-1"])
	assert.Equal(t, []time.Duration{1, 21}, created["train-launcher-0"])

	for _, loop = range []*drive.Loop{loop, open(t, drive.Options{Executor: s, Store: memory.Store()})} {
		child, _ := loop.Get("train/train-workers-1")
		assert.Equal(t, resumed.Data, child.Data)
		assert.Equal(t, "fast", child.Job.Spec.Template.Metadata.Labels["queue"])
	}
	s.at(40*time.Second, func() { require.NoError(t, loop.Delete(t.Context(), "train/train-workers-0")) })
	s.at(50*time.Second, func() {
		assert.Equal(t, 7, *live)
		assert.Zero(t, setStatus(t, loop, "train").Restarts)
		require.NoError(t, loop.Delete(t.Context(), "train"))
	})
	s.play(t, loop, time.Minute)
	assert.Equal(t, []time.Duration{0, 0, 20, 20, 20, 45, 45, 45}, created["train-workers-0"], "a deleted child runs again")
	assert.Len(t, created["train-workers-1"], 5)
	assert.Zero(t, *live)
	records, _ := memory.Store().Load(t.Context())
	assert.Empty(t, records)
}

func TestWaitReturnsACancelledSetOnceItsPodsHaveStopped(t *testing.T) {
	b, stopping := newBackend(), make(chan struct{})
	b.hook = func(_ context.Context, call string) error {
		if call == "delete" {
			<-stopping
		}
		return nil
	}
	loop := open(t, drive.Options{Executor: b}, training("endless", `"ttlSecondsAfterFinished": 0`))
	running(t, loop)
	eventually(t, b.runs(5))
	require.NoError(t, loop.Cancel(t.Context(), "endless", "not wanted"))
	require.NoError(t, loop.Update(t.Context(), training("endless", `"ttlSecondsAfterFinished": 3600`)))
	eventually(t, func() bool { o, _ := loop.Get("endless"); return o.Finished() })
	time.AfterFunc(20*time.Millisecond, func() { close(stopping) })
	o, err := loop.Wait(t.Context(), "endless")
	require.NoError(t, err)
	verdict, _ := o.JobSet.Status.Verdict()
	assert.Equal(t, jobctl.ReasonCancelled, verdict.Reason)
	assert.True(t, b.runs(0)())
}

func TestACronJobsRunsCanBeSets(t *testing.T) {
	nightly := func(policy string) drive.Definition {
		d := training("nightly", "")
		d.CronJob = decode[cronctl.Spec](`{"schedule": "* * * * *", "successfulJobsHistoryLimit": 1, "concurrencyPolicy": "` + policy + `"}`)
		return d
	}
	for policy, want := range map[string]drive.Tally{
		"Forbid":  {Started: 3, Succeeded: 2, Failed: 1, Skipped: 1},
		"Replace": {Started: 4, Succeeded: 3, Replaced: 1},
	} {
		var memory drive.Memory
		// The first run's last Pod stops on the next tick, and the second run's 2 s after one.
		s := newScript(launches(sim.Fate{Duration: 54 * time.Second}, sim.Fate{Duration: 56 * time.Second, ExitCode: 1}, sim.Fate{Duration: time.Second}))
		s.play(t, open(t, drive.Options{Executor: s, Store: memory.Store()}, nightly(policy)), 90*time.Second)
		loop := open(t, drive.Options{Executor: s, Store: memory.Store()}, nightly(policy))
		s.play(t, loop, 290*time.Second)
		o, _ := loop.Get("nightly")
		assert.Equal(t, want, o.Tally, policy)
		assert.Len(t, loop.List("nightly/nightly-31557604"), 2, "the last run and its launcher")
		assert.Empty(t, loop.List("nightly/nightly-31557601"), "the history is trimmed, with the children")
	}

	loop := open(t, drive.Options{Executor: newBackend()}, nightly("Allow"))
	both, long := cronJob("both", `"schedule": "@daily"`, ""), nightly("Allow")
	both.JobSet, long.Key, long.Name = long.JobSet, "long", strings.Repeat("n", 40)
	require.ErrorContains(t, loop.Submit(t.Context(), both), "cannot have a jobTemplate")
	require.ErrorContains(t, loop.Submit(t.Context(), long), "spec.replicatedJobs[0]")
	require.ErrorContains(t, loop.Update(t.Context(), cronJob("nightly", `"schedule": "@daily"`, "")), "kind")
	edited := nightly("Allow")
	edited.JobSet.FailurePolicy = &jobset.FailurePolicy{MaxRestarts: 2}
	require.NoError(t, loop.Update(t.Context(), edited))
	o, _ := loop.Get("nightly")
	assert.EqualValues(t, 2, o.JobSet.Spec.FailurePolicy.MaxRestarts)
}

func TestEachAttemptStartsAndCountsOnceThroughFailuresAndCrashes(t *testing.T) {
	b := newBackend()
	// Each launcher fails three times. An attempt that ran twice would be seen here with two Pods.
	attempts, pods := map[string]int{}, map[string]int{}
	onEvent := b.cluster.OnEvent
	b.cluster = sim.New(b.cluster.Now(), func(run sim.Run) sim.Fate {
		if !strings.Contains(run.Job, "launcher") {
			return sim.Fate{Duration: sim.Forever}
		}
		attempts[run.Job]++
		pods[run.UID]++
		if attempts[run.Job] <= 3 {
			return sim.Fate{ExitCode: 1}
		}
		return sim.Fate{}
	})
	b.cluster.OnEvent = onEvent
	var definitions []drive.Definition
	for i := range 10 {
		strategy := []string{"Recreate", "BlockingRecreate"}[i%2]
		definitions = append(definitions, training(fmt.Sprint("s", i), `"failurePolicy": {"maxRestarts": 3, "restartStrategy": "`+strategy+`"}`))
	}
	for _, o := range throughCrashes(t, b, 0, definitions) {
		if o.JobSet != nil {
			workers, _ := b.counts(o.Key + "-workers-1")
			assert.True(t, o.JobSet.Status.Is(jobset.Completed))
			assert.Equal(t, []int{3, 4, 8}, []int{int(o.JobSet.Status.Restarts), attempts[o.Key+"-launcher-0"], workers})
		}
	}
	assert.Len(t, pods, 40)
	assert.True(t, b.runs(0)())
}

// stoppedClock is no Simulator, so a Loop on it steps its objects at once.
type stoppedClock time.Time

func (c stoppedClock) Now() time.Time { return time.Time(c) }

func (stoppedClock) Wait(ctx context.Context, _ time.Time) error {
	<-ctx.Done()
	return ctx.Err()
}

// The Pods end while the Loop is down. It then hears last of the one that ended first.
func TestVerdictsCountInTheOrderInWhichPodsEnded(t *testing.T) {
	for first, want := range map[string]jobctl.State{"launcher": jobset.Completed, "workers": jobset.Failed} {
		var memory drive.Memory
		s := newScript(func(run sim.Run) sim.Fate {
			fate := sim.Fate{Duration: time.Minute}
			if !strings.Contains(run.Job, first) {
				fate.Duration += time.Millisecond
			}
			if strings.Contains(run.Job, "workers") {
				fate.ExitCode = 1
			}
			return fate
		})
		s.play(t, open(t, drive.Options{Executor: s, Store: memory.Store()}, training("train", "")), time.Second)

		b := newBackend()
		b.cluster, b.hook = s.Cluster, func(ctx context.Context, call string) error {
			if call == "observe" && drive.ObjectOf(ctx).Role() == first {
				time.Sleep(20 * time.Millisecond)
			}
			return nil
		}
		s.Advance(midnight.Add(time.Hour))
		loop := open(t, drive.Options{Executor: b, Store: memory.Store(), Clock: stoppedClock(s.Now())})
		running(t, loop)
		o, err := loop.Wait(t.Context(), "train")
		require.NoError(t, err)
		assert.Equal(t, want, o.JobSet.Status.TerminalState, "the %s ended first", first)
	}
}

// Each set needs five of the eight places, and its workers would keep four of them for ever.
func TestSetsThatEachFitThePoolDoNotStarveEachOther(t *testing.T) {
	done, failure := sim.Fate{Duration: 10 * time.Second}, sim.Fate{Duration: 10 * time.Second, ExitCode: 1}
	retrying := training("a", "")
	retrying.JobSet.ReplicatedJobs[1].Template.Spec.BackoffLimit = jobctl.Ptr[int32](1)
	for name, c := range map[string]struct {
		first drive.Definition
		fate  sim.Fate
		// launches has the times of the launchers' Pods in the sets a, b and c.
		launches [3][]time.Duration
	}{
		"at once":         {training("a", ""), done, [3][]time.Duration{{1}, {16}, {31}}},
		"after a retry":   {retrying, failure, [3][]time.Duration{{1, 21}, {36}, {51}}},
		"after a restart": {training("a", `"failurePolicy": {"maxRestarts": 1}`), failure, [3][]time.Duration{{1, 17}, {32}, {47}}},
		"resumed":         {training("a", `"suspend": true`), done, [3][]time.Duration{{31}, {1}, {16}}},
	} {
		t.Run(name, func(t *testing.T) {
			var memory drive.Memory
			s := newScript(launches(c.fate, done))
			created, live := podLog(s)
			note := s.OnEvent
			s.OnEvent = func(e sim.Event) {
				note(e)
				assert.LessOrEqual(t, *live, 8)
			}
			options := func() drive.Options { return drive.Options{Executor: s, Store: memory.Store(), Pool: 8} }
			s.play(t, open(t, options(), c.first, training("b", ""), training("c", "")), 5*time.Second)
			loop := open(t, options())
			if name == "resumed" {
				s.at(6*time.Second, func() { require.NoError(t, loop.Update(t.Context(), training("a", ""))) })
			}
			s.play(t, loop, time.Hour)
			for i, key := range []string{"a", "b", "c"} {
				assert.Equal(t, jobset.Completed, setStatus(t, loop, key).TerminalState, key)
				assert.Equal(t, c.launches[i], created[key+"-launcher-0"], key)
			}
		})
	}
}

func TestSetsThatEachFitThePoolAllEnd(t *testing.T) {
	policies := []string{
		`"failurePolicy": {"maxRestarts": 9}`,
		`"failurePolicy": {"maxRestarts": 9, "rules": [{"action": "RestartJob"}]}`,
		`"failurePolicy": {"maxRestarts": 9, "restartStrategy": "BlockingRecreate"}, "extensions": {"backoff": {}}`,
	}
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		seconds := func(below int) time.Duration { return time.Duration(random.IntN(below)) * time.Second }
		s := newScript(func(run sim.Run) sim.Fate {
			fate := sim.Fate{Pending: seconds(3), Duration: seconds(20), Stopping: seconds(4)}
			if random.IntN(5) == 0 {
				fate.ExitCode = 1
			} else if strings.Contains(run.Job, "workers") {
				fate.Duration = sim.Forever
			}
			return fate
		})
		var sets []drive.Definition
		for _, key := range []string{"a", "b", "c", "d"} {
			d, size := training(key, policies[random.IntN(len(policies))]), 1+random.Int32N(3)
			workers := &d.JobSet.ReplicatedJobs[0].Template.Spec
			workers.Parallelism, workers.Completions, workers.BackoffLimit = &size, &size, jobctl.Ptr(random.Int32N(2))
			sets = append(sets, d)
		}
		loop := open(t, drive.Options{Executor: s, Pool: 7 + random.IntN(4)}, sets...)
		paused, at := sets[random.IntN(len(sets))], time.Duration(0)
		for _, suspend := range []bool{true, false} {
			at += time.Second + seconds(20)
			s.at(at, func() {
				paused.JobSet.Suspend = &suspend
				require.NoError(t, loop.Update(t.Context(), paused))
			})
		}
		s.play(t, loop, 100*time.Hour)
		for _, d := range sets {
			require.NotEmpty(t, setStatus(t, loop, d.Key).TerminalState, "set %s, seed %d", d.Key, seed)
		}
	}
}

func TestASetsDataIsStoredOnce(t *testing.T) {
	var memory drive.Memory
	s, d := newScript(launches(sim.Fate{Duration: sim.Forever})), training("train", "")
	d.Data = json.RawMessage(`"large"`)
	s.play(t, open(t, drive.Options{Executor: s, Store: memory.Store()}, d), time.Minute)
	records, _ := memory.Store().Load(t.Context())
	require.Len(t, records, 4)
	for _, r := range records {
		assert.Equal(t, r.Key == "train", bytes.Contains(r.Definition, d.Data), r.Key)
	}
}
