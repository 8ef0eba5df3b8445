package drive_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/internal/seeded"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobtest"
	"github.com/jobplan/jobplan/jobctl/sim"
)

func TestMain(m *testing.M) { seeded.Main(m, 300) }

func lasting(d time.Duration) sim.Fates {
	return sim.Script(sim.Fate{Duration: d, Stopping: time.Second})
}

func TestACronJobStartsJobsAndTrimsTheirHistory(t *testing.T) {
	s := newScript(lasting(10 * time.Second))
	d := cronJob("tenant/tick", `"schedule": "* * * * *", "successfulJobsHistoryLimit": 2`, "")
	d.Data = json.RawMessage(`{ "input": 1 }`)
	var log bytes.Buffer
	loop := open(t, drive.Options{Executor: s, Logger: slog.New(slog.NewTextHandler(&log, nil))}, d)
	s.play(t, loop, 5*time.Minute+30*time.Second)

	objects := loop.List("")
	assert.Equal(t, []string{"tenant/tick", "tenant/tick/tenant-tick-31557604", "tenant/tick/tenant-tick-31557605"}, keys(objects))
	assert.Equal(t, drive.Tally{Started: 5, Succeeded: 5}, objects[0].Tally)
	assert.Equal(t, midnight.Add(6*time.Minute), objects[0].Wake)
	run := objects[2]
	assert.Equal(t, []any{"tenant/tick", midnight.Add(5 * time.Minute), `{"input":1}`}, []any{run.Owner, run.Tick, string(run.Data)})
	assert.Contains(t, log.String(), "msg=Removed key=tenant/tick/tenant-tick-31557603 reason=HistoryLimit")
}

func TestARunThatExpiresOrIsDeletedIsStillAccountedFor(t *testing.T) {
	s := newScript(lasting(30 * time.Second))
	loop := open(t, drive.Options{Executor: s}, cronJob("c", `"schedule": "* * * * *", "concurrencyPolicy": "Forbid"`, `"ttlSecondsAfterFinished": 0`))
	s.at(70*time.Second, func() { assert.NoError(t, loop.Delete(t.Context(), "c/c-31557601")) })
	s.play(t, loop, 3*time.Minute+45*time.Second)
	objects := loop.List("")
	assert.Equal(t, []string{"c"}, keys(objects))
	assert.Equal(t, drive.Tally{Started: 3, Succeeded: 2}, objects[0].Tally)
}

// lagging shows no Pod until it is five seconds old.
type lagging struct{ *script }

func (l lagging) Observe(ctx context.Context, job jobctl.Job) (jobctl.Snapshot, error) {
	snapshot, err := l.script.Observe(ctx, job)
	snapshot.Lag = 5 * time.Second
	snapshot.Running = slices.DeleteFunc(snapshot.Running, func(p jobctl.Pod) bool { return l.Now().Sub(p.Created) < snapshot.Lag })
	return snapshot, err
}

func TestTheLoopCleansUpAfterADeletedOwnerAcrossARestart(t *testing.T) {
	var memory drive.Memory
	s := newScript(sim.Script(sim.Fate{Duration: sim.Forever, Stopping: sim.Forever}))
	var story []string
	s.OnEvent = func(e sim.Event) {
		if e.Kind == sim.Deleted {
			story = append(story, fmt.Sprint(e.Time.Sub(midnight), " ", e.Job, " ", e.Kind, " ", e.Reason))
		}
	}
	options := func() drive.Options { return drive.Options{Executor: lagging{s}, Store: memory.Store()} }
	loop := open(t, options(), cronJob("c", `"schedule": "* * * * *"`, `"extensions": {"terminatingTimeoutSeconds": 20}`))
	s.at(121*time.Second, func() { assert.NoError(t, loop.Delete(t.Context(), "c")) })
	s.play(t, loop, 122*time.Second)
	assert.Len(t, loop.List(""), 3)

	loop = open(t, options())
	s.play(t, loop, time.Hour)
	assert.Equal(t, []string{
		"2m1s c-31557601 deleted Requested", "2m7s c-31557602 deleted Requested", // once the lag has let it be seen
		"2m21s c-31557601 deleted Requested", "2m27s c-31557602 deleted Requested", // by force
	}, story)
	records, _ := memory.Store().Load(t.Context())
	assert.Empty(t, records)
}

func TestAPoolIsFirstComeFirstServed(t *testing.T) {
	s := newScript(lasting(time.Minute))
	var story []string
	loop := open(t, drive.Options{Executor: s, Pool: 4, OnTransition: func(o drive.Object, transition drive.Transition) {
		if transition.Type == "Started" {
			story = append(story, fmt.Sprint(o.Key, " ", s.Now().Sub(midnight)))
		}
	}},
		job("huge gang", `"parallelism": 5, "completions": 5, "extensions": {"minParallelism": 5}`),
		job("first", `"parallelism": 2, "completions": 4`),
		job("gang", `"parallelism": 3, "completions": 3, "extensions": {"minParallelism": 3}`),
		job("last", `"parallelism": 2, "completions": 2`))
	s.play(t, loop, time.Hour)
	assert.Equal(t, []string{"first 0s", "gang 2m0s", "last 2m0s"}, story)
	o, _ := loop.Get("huge gang")
	assert.Equal(t, "NoCapacity", o.Wait)
}

// byKey gives the pool to the Jobs in the order of their keys, at once.
func byKey(pool int, claims iter.Seq[*drive.Claim]) {
	sorted := slices.SortedFunc(claims, func(a, b *drive.Claim) int { return cmp.Compare(a.Key, b.Key) })
	drive.FirstCome(pool, slices.Values(sorted))
	for _, c := range sorted {
		c.Share.Preempt = true
	}
}

// greedy gives every Job the whole pool.
func greedy(pool int, claims iter.Seq[*drive.Claim]) {
	for c := range claims {
		c.Share.Pods = min(pool, c.Demand)
	}
}

func TestARestartPreemptsNothing(t *testing.T) {
	var memory drive.Memory
	s := newScript(lasting(time.Hour))
	s.OnEvent = func(e sim.Event) { assert.NotEqual(t, sim.Deleted, e.Kind) }
	options := func() drive.Options { return drive.Options{Executor: s, Store: memory.Store(), Pool: 4, Allot: byKey} }
	s.play(t, open(t, options(), job("a", `"parallelism": 2`), job("b", `"parallelism": 3`)), time.Minute)
	loop := open(t, options())
	s.play(t, loop, 2*time.Minute)
	o, _ := loop.Get("b")
	assert.EqualValues(t, 2, o.Job.Status.Active)
}

// Jobs of all kinds come, are cancelled and share a pool, and the Loop is restarted under them.
func TestThePoolKeepsEveryInvariant(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		const pool = 6
		dice := sim.Seeded(rapid.Uint64().Draw(rt, "seed"))
		seconds := func(n int) time.Duration { return time.Duration(dice(n)) * time.Second }
		s := newScript(func(sim.Run) sim.Fate {
			fate := sim.Fate{Duration: time.Second + seconds(30), Stopping: seconds(4), Pending: seconds(2), ExitCode: int32(dice(8) / 7)}
			if dice(12) == 0 {
				fate.Mishap = sim.Preempted
			}
			return fate
		})
		var memory drive.Memory
		recorder := jobtest.NewRecorder(s)
		policy := rapid.IntRange(0, 2).Draw(rt, "policy")
		options := func() drive.Options {
			return drive.Options{Executor: recorder, Clock: s, Store: memory.Store(), Pool: pool,
				Allot:        []func(int, iter.Seq[*drive.Claim]){nil, byKey, greedy}[policy],
				OnTransition: func(o drive.Object, _ drive.Transition) { recorder.Saved(*o.Job) }}
		}
		loop := open(t, options())
		specs := rapid.SliceOfN(jobtest.Specs(jobtest.AllFeatures&^jobtest.TTL), 1, 6).Draw(rt, "specs")
		for i := range specs {
			s.at(time.Duration(i)*7*time.Second, func() {
				assert.NoError(rt, loop.Submit(t.Context(), drive.Definition{Key: fmt.Sprint("j", 9-i), Job: &specs[i]}))
			})
		}
		s.play(t, loop, time.Minute)
		loop = open(t, options())
		s.at(time.Hour, func() {
			for _, key := range keys(loop.List("")) {
				assert.NoError(rt, loop.Cancel(t.Context(), key, ""))
			}
		})
		s.play(t, loop, 2*time.Hour)
		require.NoError(rt, recorder.Check(jobtest.Checker{Pool: pool}))
	})
}

// The fixture was written by the first release that had a Loop. Never change it.
func TestRecordsOfVersion1OpenWhole(t *testing.T) {
	const fixture = "testdata/records-v1.json"
	var stored []struct {
		UID, Key           string
		Definition, Status json.RawMessage
	}
	text, err := os.ReadFile(fixture)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &stored))
	var memory drive.Memory
	store := memory.Store()
	_, _ = store.Load(t.Context())
	for _, r := range stored {
		require.NoError(t, store.Commit(t.Context(), []drive.Record{{UID: r.UID, Key: r.Key, Definition: r.Definition, Status: r.Status}}))
	}

	s := newScript(lasting(10 * time.Second))
	s.Advance(midnight.Add(65 * time.Second))
	loop := open(t, drive.Options{Executor: s, Store: memory.Store()})
	s.play(t, loop, 150*time.Second)
	objects := loop.List("")
	require.Equal(t, []string{"tenant/Render", "tick", "tick/tick-31557601", "tick/tick-31557602"}, keys(objects))
	assert.JSONEq(t, `{"frames": 9}`, string(objects[0].Data))
	assert.Equal(t, "0-8", objects[0].Job.Status.CompletedIndexes.String())
	assert.Equal(t, midnight.Add(95*time.Second), objects[0].Job.Status.CompletionTime, "six indexes had succeeded")
	assert.Equal(t, drive.Tally{Started: 2, Succeeded: 2}, objects[1].Tally)
	assert.Equal(t, midnight.Add(time.Minute), objects[2].Tick)
}

func TestAJobsLabelsAndSelectorComeBackFromTheStore(t *testing.T) {
	const four = `{"a": "1", "b": "2", "c": "3", "d": "4"}`
	labelled := func(labels string) string {
		return `"template": {"metadata": {"labels": ` + labels + `}, "spec": {"restartPolicy": "Never"}}`
	}
	var memory drive.Memory
	before := open(t, drive.Options{Executor: newBackend(), Store: memory.Store()},
		job("generated", ""),
		job("labelled", labelled(`{"team": "a"}`)),
		job("narrowed", `"selector": {"matchExpressions": [{"key": "job-name", "operator": "Exists"}]}`),
		job("named", `"selector": {"matchLabels": {"job-name": "named"}}`),
		job("manual", `"manualSelector": true, "selector": {"matchLabels": {"a": "1"}}, `+labelled(four)))
	assert.Equal(t, before.List(""), open(t, drive.Options{Executor: newBackend(), Store: memory.Store()}).List(""))

	records, err := memory.Store().Load(t.Context())
	require.NoError(t, err)
	for _, r := range records {
		assert.Equal(t, r.Key != "generated", strings.Contains(string(r.Definition), "labels"), r.Key)
	}
}
