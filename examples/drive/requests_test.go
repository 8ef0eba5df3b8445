package drive_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/jobctl"
)

func TestSubmittingAKeyManyTimesAtOnceMakesOneJob(t *testing.T) {
	b := newBackend()
	loop := open(t, drive.Options{Executor: b, Store: new(drive.Memory).Store()})
	running(t, loop)
	var users sync.WaitGroup
	for i := range 50 {
		users.Add(1)
		go func() {
			defer users.Done()
			d := job(fmt.Sprint("tenant/Nightly_ETL ", i%5), `"completions": 3`)
			assert.NoError(t, loop.Submit(t.Context(), d, d))
			o, err := loop.Wait(t.Context(), d.Key)
			assert.NoError(t, err)
			assert.EqualValues(t, 3, o.Job.Status.Succeeded)
			assert.NotEmpty(t, loop.List("tenant/"))
		}()
	}
	users.Wait()
	started, _ := b.counts("tenant-nightly-etl-4")
	assert.Equal(t, 3, started)
	assert.Len(t, loop.List(""), 5)
	assert.Empty(t, loop.List("other/"))
}

func TestAnyKeyGivesAValidName(t *testing.T) {
	loop := open(t, drive.Options{Executor: newBackend()})
	for _, key := range []string{"日本語", "-", "42", "a.b_c/ D", strings.Repeat("é-x", 200), "İ"} {
		require.NoError(t, loop.Submit(t.Context(), job(key, `"completionMode": "Indexed", "completions": 2000000000`)))
		require.NoError(t, loop.Submit(t.Context(), cronJob(key+"!", `"schedule": "@daily"`, "")))
	}
}

func TestABadDefinitionIsRefusedWithItsBatch(t *testing.T) {
	loop := open(t, drive.Options{Executor: newBackend()}, job("taken", ""))
	with := func(data string) drive.Definition {
		d := job("data", "")
		d.Data = json.RawMessage(data)
		return d
	}
	for want, bad := range map[string]drive.Definition{
		`"": a key must be`:               job("", ""),
		`"a\x00": a key must be`:          job("a\x00", ""),
		`"\xff": a key must be`:           job("\xff", ""),
		`1 to 1024 bytes`:                 job(strings.Repeat("k", 1025), ""),
		`set one of`:                      {Key: "empty"},
		`"bad": spec.parallelism`:         job("bad", `"parallelism": -1`),
		`spec.schedule`:                   cronJob("bad", `"schedule": "often"`, ""),
		`needs a jobTemplate`:             {Key: "direct", CronJob: decode[cronctl.Spec](`{"schedule": "@daily"}`)},
		`Data is not JSON`:                with("{"),
		`Data is not UTF-8`:               with("\"\xff\""),
		`"taken": the key has an object`:  job("taken", `"backoffLimit": 1`),
		`"good": the key has an object w`: cronJob("good", `"schedule": "@daily"`, ""),
	} {
		require.ErrorContains(t, loop.Submit(t.Context(), job("good", ""), bad), want)
		assert.Equal(t, []string{"taken"}, keys(loop.List("")))
	}
	var faults jobctl.FieldErrors
	require.ErrorAs(t, loop.Submit(t.Context(), job("bad", `"parallelism": -1`)), &faults)
}

func TestBadOptionsAreRefused(t *testing.T) {
	for want, options := range map[string]drive.Options{
		"needs an Executor": {},
		"negative":          {Executor: newBackend(), Pool: -1},
		"needs a Pool":      {Executor: newBackend(), Allot: drive.FirstCome},
	} {
		_, err := drive.Open(t.Context(), options)
		require.ErrorContains(t, err, want)
	}
}

func TestAnObjectIsEditedThroughUpdateAlone(t *testing.T) {
	b := newBackend()
	loop := open(t, drive.Options{Executor: b}, job("endless", `"parallelism": 1, "completions": 9`))
	running(t, loop)
	o, _ := loop.Get("endless")
	*o.Job.Spec.Parallelism = 3
	unchanged, _ := loop.Get("endless")
	assert.EqualValues(t, 1, *unchanged.Job.Spec.Parallelism)

	edit := drive.Definition{Key: "endless", Job: &o.Job.Spec}
	require.ErrorIs(t, loop.Update(t.Context(), edit, job("missing", "")), drive.ErrNotFound)
	require.ErrorContains(t, loop.Update(t.Context(), job("endless", `"completions": 2`)), "spec.completions")
	require.ErrorContains(t, loop.Update(t.Context(), cronJob("endless", `"schedule": "@daily"`, "")), "cannot be changed")
	eventually(t, b.runs(1))
	require.NoError(t, loop.Update(t.Context(), edit))
	eventually(t, b.runs(3))
}

func TestACancelledJobEndsAndStaysCancelled(t *testing.T) {
	b, d := newBackend(), job("endless", "")
	loop := open(t, drive.Options{Executor: b}, d, cronJob("cron", `"schedule": "@yearly"`, ""))
	require.NoError(t, loop.Cancel(t.Context(), "endless", "No need"))
	require.NoError(t, loop.Update(t.Context(), d))
	require.NoError(t, loop.Submit(t.Context(), d))
	running(t, loop)
	verdict, _ := finished(t, loop, "endless").Verdict()
	assert.Equal(t, "Failed Cancelled No need", fmt.Sprint(verdict.Type, " ", verdict.Reason, " ", verdict.Message))

	require.ErrorIs(t, loop.Cancel(t.Context(), "missing", ""), drive.ErrNotFound)
	require.ErrorContains(t, loop.Cancel(t.Context(), "cron", ""), "suspend or delete it")
}

func TestDeletingFreesTheKeyAndStopsThePods(t *testing.T) {
	b, d := newBackend(), job("endless", `"parallelism": 2`)
	loop := open(t, drive.Options{Executor: b}, d)
	running(t, loop)
	eventually(t, b.runs(2))
	first, _ := loop.Get("endless")
	waited := make(chan error)
	go func() {
		_, err := loop.Wait(t.Context(), "endless")
		waited <- err
	}()
	require.NoError(t, loop.Delete(t.Context(), "endless"))
	require.ErrorIs(t, <-waited, drive.ErrNotFound)
	require.NoError(t, loop.Delete(t.Context(), "endless"))

	require.NoError(t, loop.Submit(t.Context(), job("endless", "")))
	second, _ := loop.Get("endless")
	assert.NotEqual(t, first.Job.UID, second.Job.UID)
	eventually(t, func() bool { return b.runs(1)() && len(loop.List("")) == 1 })
}

func TestAStoppedLoopSaysSo(t *testing.T) {
	b := newBackend()
	loop := open(t, drive.Options{Executor: b}, job("endless", ""), job("quick", ""))
	stop := running(t, loop)
	finished(t, loop, "quick")
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := loop.Wait(ended, "endless")
	require.ErrorIs(t, err, context.Canceled)

	require.NoError(t, stop())
	_, err = loop.Wait(t.Context(), "endless")
	require.ErrorIs(t, err, drive.ErrStopped)
	require.ErrorIs(t, loop.Submit(t.Context(), job("late", "")), drive.ErrStopped)
	require.ErrorContains(t, loop.Run(t.Context()), "run before")
	finished(t, loop, "quick")
}

func TestACallbackCanSubmitTheNextJob(t *testing.T) {
	b := newBackend()
	var loop *drive.Loop
	loop = open(t, drive.Options{Executor: b, Store: new(drive.Memory).Store(), OnTransition: func(o drive.Object, transition drive.Transition) {
		if transition.Type == "Complete" && len(o.Key) < 3 {
			assert.NoError(t, loop.Submit(t.Context(), job(o.Key+"x", "")))
		}
	}}, job("x", ""))
	running(t, loop)
	eventually(t, func() bool { o, _ := loop.Get("xxx"); return o.Finished() })
}
