package local_test

import (
	"context"
	"iter"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/examples/local"
)

// start runs a Loop until the function that it returns is called.
func start(t *testing.T, options drive.Options, definitions ...drive.Definition) (loop *drive.Loop, stop func() error) {
	options.Logger = slog.New(slog.DiscardHandler)
	loop, err := drive.Open(t.Context(), options)
	require.NoError(t, err)
	require.NoError(t, loop.Submit(t.Context(), definitions...))
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error, 1)
	go func() { result <- loop.Run(ctx) }()
	return loop, func() error { cancel(); return <-result }
}

func awaitObject(t *testing.T, loop *drive.Loop, key string, holds func(drive.Object) bool) {
	t.Helper()
	require.Eventually(t, func() bool { o, _ := loop.Get(key); return holds(o) }, 20*time.Second, time.Millisecond)
}

func hasPods(o drive.Object) bool { return o.Job.Status.Active > 0 }

func twoTasks(key, data string) drive.Definition {
	return drive.Definition{Key: key, Job: local.Call("f", local.Tasks(2, 2, 0)), Data: []byte(data)}
}

func executorOf(f local.Func) *local.Executor { return local.New(map[string]local.Func{"f": f}) }

func untilStopped(ctx context.Context, _ int) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestWhatTasksAndCallbacksSubmitDuringAStopIsSaved(t *testing.T) {
	var memory drive.Memory
	var loop *drive.Loop
	loop, stop := start(t, drive.Options{Store: memory.Store(),
		Executor: executorOf(func(ctx context.Context, _ int) error {
			<-ctx.Done()
			return loop.Submit(context.WithoutCancel(ctx), twoTasks("from a task", ""))
		}),
		OnTransition: func(o drive.Object, _ drive.Transition) {
			if o.Finished() {
				assert.NoError(t, loop.Submit(t.Context(), twoTasks("from a callback", "")))
			}
		}})
	require.NoError(t, loop.Submit(t.Context(), twoTasks("first", "")))
	awaitObject(t, loop, "first", hasPods)
	require.NoError(t, stop())
	require.ErrorIs(t, loop.Submit(t.Context(), twoTasks("late", "")), drive.ErrStopped)

	next, err := drive.Open(t.Context(), drive.Options{Store: memory.Store(), Executor: executorOf(untilStopped)})
	require.NoError(t, err)
	require.Len(t, next.List("from a "), 2)
	assert.EqualValues(t, 2, next.List("first")[0].Job.Status.Succeeded)
}

func TestARunThatSucceedsDuringAStopIsSaved(t *testing.T) {
	var memory drive.Memory
	spec, began := local.Every("@every 1s"), make(chan struct{})
	runs := local.NewRuns(func(ctx context.Context, _ time.Time) error {
		close(began)
		<-ctx.Done()
		return nil
	})
	_, stop := start(t, drive.Options{Store: memory.Store(), Runs: runs}, drive.Definition{Key: "tick", CronJob: &spec})
	<-began
	require.NoError(t, stop())
	next, err := drive.Open(t.Context(), drive.Options{Store: memory.Store(), Runs: runs})
	require.NoError(t, err)
	assert.EqualValues(t, 1, next.List("")[0].Tally.Succeeded)
}

// withClock has all the methods of a Clock, and is no simulator.
type withClock struct{ *local.Executor }

func (withClock) Now() time.Time { return time.Now() }

func TestAnExecutorThatTellsTheTimeStillActsOnlyOnWhatIsSaved(t *testing.T) {
	var memory drive.Memory
	executor := withClock{executorOf(func(context.Context, int) error { t.Error("a task ran"); return nil })}
	loop, err := drive.Open(t.Context(), drive.Options{Store: memory.Store(), Executor: executor, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	require.NoError(t, loop.Submit(t.Context(), twoTasks("a", "")))
	_, err = memory.Store().Load(t.Context())
	require.NoError(t, err)
	require.ErrorIs(t, loop.Run(t.Context()), drive.ErrTakenOver)
}

type damaging struct{ drive.Store }

func (d damaging) Load(ctx context.Context) ([]drive.Record, error) {
	records, err := d.Store.Load(ctx)
	for i, r := range records {
		if r.Key == "damaged" {
			records[i].Status = regexp.MustCompile(`"ledger":"[^"]*"`).ReplaceAll(r.Status, []byte(`"ledger":"junk"`))
		}
	}
	return records, err
}

func TestAJobWithADamagedLedgerGivesUpThePlacesThatItDoesNotUse(t *testing.T) {
	var memory drive.Memory
	first, stopFirst := start(t, drive.Options{Store: memory.Store(), Executor: executorOf(untilStopped), Pool: 2}, twoTasks("damaged", ""), twoTasks("sound", ""))
	awaitObject(t, first, "damaged", hasPods)
	loop, stop := start(t, drive.Options{Store: damaging{memory.Store()}, Executor: executorOf(untilStopped), Pool: 2})
	awaitObject(t, loop, "sound", hasPods)
	awaitObject(t, loop, "damaged", func(o drive.Object) bool { return o.Err != nil && o.Wait == "" })
	require.NoError(t, stop())
	require.ErrorIs(t, stopFirst(), drive.ErrTakenOver)
}

func TestAnUpdateOfTheDataAloneSharesThePoolAgain(t *testing.T) {
	byData := func(pool int, claims iter.Seq[*drive.Claim]) {
		ranked := slices.SortedFunc(claims, func(a, b *drive.Claim) int { return strings.Compare(string(b.Data), string(a.Data)) })
		for _, c := range ranked {
			c.Share.Preempt = true
		}
		drive.FirstCome(pool, slices.Values(ranked))
	}
	loop, stop := start(t, drive.Options{Executor: executorOf(untilStopped), Pool: 2, Allot: byData}, twoTasks("a", "5"), twoTasks("b", "1"))
	awaitObject(t, loop, "a", hasPods)
	require.NoError(t, loop.Update(t.Context(), twoTasks("b", "9")))
	awaitObject(t, loop, "b", hasPods)

	require.NoError(t, loop.Update(t.Context(), twoTasks("b", "")))
	assert.Equal(t, "9", string(loop.List("b")[0].Data), "an update without Data keeps it")
	renamed := twoTasks("b", "9")
	renamed.Name = "other"
	require.ErrorContains(t, loop.Update(t.Context(), renamed), `its Name is "b"`)
	require.NoError(t, stop())
}

func TestRepeatRefusesAScheduleWithNoTick(t *testing.T) {
	require.ErrorContains(t, local.Repeat(t.Context(), local.Every("0 0 30 2 *"), nil), "has no tick")
}
