package drive_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/examples/drive/storetest"
	"github.com/jobplan/jobplan/jobctl"
)

func TestMemoryIsAStore(t *testing.T) {
	storetest.TestStore(t, func(*testing.T) storetest.Open {
		var memory drive.Memory
		return func() (drive.Store, error) { return memory.Store(), nil }
	})
}

func TestSlowAndFailingObjectsHoldUpNoOthers(t *testing.T) {
	b, mended := newBackend(), make(chan struct{})
	b.hook = func(ctx context.Context, call string) error {
		select {
		case <-mended:
			return nil
		default:
		}
		switch key := drive.ObjectOf(ctx).Key; {
		case key == "failing" && call == "create":
			return errBroken
		case key != "failing" && key != "sound":
			<-mended
		}
		return nil
	}
	// The failing Job comes first, and could use the whole pool.
	loop := open(t, drive.Options{Executor: b, Pool: 4}, job("failing", `"parallelism": 4, "completions": 4`), job("sound", `"completions": 5`))
	for i := range 100 {
		require.NoError(t, loop.Submit(t.Context(), job(fmt.Sprint("slow", i), `"suspend": true`)))
	}
	running(t, loop)
	finished(t, loop, "sound")
	eventually(t, func() bool { o, _ := loop.Get("failing"); return o.Err != nil && !o.Wake.IsZero() })
	close(mended)
	status := finished(t, loop, "failing")
	assert.Equal(t, []int32{4, 0}, []int32{status.Succeeded, status.Failed})
}

func TestAFailingStepIsRetriedEverMoreSlowly(t *testing.T) {
	s := newScript(nil)
	var tried []time.Duration
	executor := newBackend()
	executor.hook = func(context.Context, string) error {
		tried = append(tried, s.Now().Sub(midnight))
		return errBroken
	}
	loop := open(t, drive.Options{Executor: executor, Clock: s}, job("a", ""))
	s.play(t, loop, 5*time.Minute)
	assert.InDelta(t, 90*time.Millisecond, tried[1], float64(10*time.Millisecond))
	assert.InDelta(t, 27*time.Second, tried[len(tried)-1]-tried[len(tried)-2], float64(3*time.Second))
	o, _ := loop.Get("a")
	require.ErrorIs(t, o.Err, errBroken)
}

func TestADamagedRecordIsKeptAndHoldsUpNoOthers(t *testing.T) {
	var memory drive.Memory
	open(t, drive.Options{Executor: newBackend(), Store: memory.Store()}, job("definition", ""), job("version", ""), job("status", ""), job("ledger", ""), job("sound", ""))
	store := memory.Store()
	records, _ := store.Load(t.Context())
	for i := range records {
		switch r := &records[i]; r.Key {
		case "definition":
			r.Definition = []byte("{")
		case "version":
			r.Definition = bytes.Replace(r.Definition, []byte(`"version":1`), []byte(`"version":2`), 1)
		case "status":
			r.Status = []byte(`{"job": {"succeeded": "many"}}`)
		case "ledger":
			r.Status = []byte(`{"job":{"ledger":"2.damaged"}}`)
		}
	}
	require.NoError(t, store.Commit(t.Context(), records))

	loop := open(t, drive.Options{Executor: newBackend(), Store: memory.Store(), Pool: 1})
	stop := running(t, loop)
	finished(t, loop, "sound")
	for key, want := range map[string]string{"definition": "its definition", "version": "its format is 2", "status": "its status", "ledger": "ledger"} {
		eventually(t, func() bool { o, _ := loop.Get(key); return o.Err != nil })
		o, _ := loop.Get(key)
		require.ErrorContains(t, o.Err, want)
	}
	require.ErrorIs(t, loop.Submit(t.Context(), job("definition", "")), drive.ErrKeyTaken)
	require.ErrorContains(t, loop.Cancel(t.Context(), "status", ""), "its status")
	require.NoError(t, stop())
	after, _ := memory.Store().Load(t.Context())
	for _, r := range records {
		if r.Key != "sound" {
			assert.Contains(t, after, r)
		}
	}

	loop = open(t, drive.Options{Executor: newBackend(), Store: memory.Store()})
	running(t, loop)
	for _, key := range keys(loop.List("")) {
		require.NoError(t, loop.Delete(t.Context(), key))
	}
	eventually(t, func() bool { return len(loop.List("")) == 0 })
}

func TestALoopThatHasLostTheLeadStartsNothing(t *testing.T) {
	var memory drive.Memory
	b := newBackend()
	old := open(t, drive.Options{Executor: b, Store: memory.Store()}, job("a", ""))
	open(t, drive.Options{Executor: b, Store: memory.Store()})
	require.ErrorIs(t, old.Run(t.Context()), drive.ErrTakenOver)
	started, _ := b.counts("a")
	assert.Zero(t, started)
}

func TestNobodySeesAStatusBeforeItIsSaved(t *testing.T) {
	reached, proceed := make(chan struct{}), make(chan struct{})
	loop := open(t, drive.Options{Executor: newBackend(), Store: hookedStore{new(drive.Memory).Store(), func(records []drive.Record, commit func() error) error {
		if len(records) > 0 && bytes.Contains(records[0].Status, []byte("Complete")) {
			close(reached)
			<-proceed
		}
		return commit()
	}}}, job("a", ""))
	running(t, loop)
	<-reached
	o, _ := loop.Get("a")
	assert.False(t, o.Finished())
	close(proceed)
	finished(t, loop, "a")
}

func TestAStepThatWaitsForItsCommitIsNotIdleAndEndsBeforeRunDoes(t *testing.T) {
	reached, proceed := make(chan struct{}), make(chan struct{})
	var idle atomic.Bool
	var transitions []string
	loop := open(t, drive.Options{Executor: newBackend(),
		OnIdle:       func() { idle.Store(true) },
		OnTransition: func(_ drive.Object, t drive.Transition) { transitions = append(transitions, t.Type) },
		Store: hookedStore{new(drive.Memory).Store(), func(records []drive.Record, commit func() error) error {
			if len(records) > 0 && bytes.Contains(records[0].Status, []byte("startTime")) {
				close(reached)
				<-proceed
			}
			return commit()
		}}}, job("endless", ""))
	stop := running(t, loop)
	<-reached
	assert.Never(t, idle.Load, 50*time.Millisecond, time.Millisecond)
	time.AfterFunc(50*time.Millisecond, func() { close(proceed) })
	require.NoError(t, stop())
	assert.Equal(t, []string{"Started"}, transitions)
}

func TestNoMorePlansAreSavedThanTheWorkersCanCarryOut(t *testing.T) {
	const workers = 3
	var definitions []drive.Definition
	for i := range 50 {
		definitions = append(definitions, job(fmt.Sprint(i), ""))
	}
	b, proceed := newBackend(), make(chan struct{})
	var creating, saved atomic.Int32
	b.hook = func(_ context.Context, call string) error {
		if call == "create" {
			creating.Add(1)
			<-proceed
		}
		return nil
	}
	loop := open(t, drive.Options{Executor: b, Workers: workers, Store: hookedStore{new(drive.Memory).Store(), func(records []drive.Record, commit func() error) error {
		for _, r := range records {
			if bytes.Contains(r.Status, []byte("startTime")) {
				saved.Add(1)
			}
		}
		time.Sleep(5 * time.Millisecond)
		return commit()
	}}}, definitions...)
	running(t, loop)
	eventually(t, func() bool { return creating.Load() == workers })
	assert.EqualValues(t, workers, saved.Load())
	close(proceed)
	for _, d := range definitions {
		finished(t, loop, d.Key)
	}
}

func TestAJobThatComesAsAnothersCommitEndsGetsTheFreeWorker(t *testing.T) {
	b := newBackend()
	b.hook = func(ctx context.Context, call string) error {
		if call == "create" && drive.ObjectOf(ctx).Key == "slow" {
			<-ctx.Done()
		}
		return nil
	}
	var loop *drive.Loop
	var once sync.Once
	loop = open(t, drive.Options{Executor: b, Workers: 2, Store: hookedStore{new(drive.Memory).Store(), func(records []drive.Record, commit func() error) error {
		if len(records) > 0 && bytes.Contains(records[0].Status, []byte("startTime")) {
			defer once.Do(func() {
				time.Sleep(2 * time.Millisecond) // for the idle goroutines to end
				over, cancel := context.WithCancel(t.Context())
				cancel()
				assert.ErrorIs(t, loop.Submit(over, job("late", "")), context.Canceled, "it does not wait for its own commit")
			})
		}
		return commit()
	}}}, job("slow", ""))
	running(t, loop)
	eventually(t, func() bool { o, _ := loop.Get("late"); return o.Finished() })
}

func TestRequestsMayComeWhileRunEnds(t *testing.T) {
	for n := range 200 {
		loop := open(t, drive.Options{Executor: newBackend(), Store: new(drive.Memory).Store()})
		var users sync.WaitGroup
		for user := range 2 {
			users.Add(1)
			go func() {
				defer users.Done()
				for i := 0; ; i++ {
					if loop.Submit(t.Context(), job(fmt.Sprint(user, "/", i, "a"), ""), job(fmt.Sprint(user, "/", i, "b"), "")) != nil {
						return
					}
				}
			}()
		}
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Duration(n%20)*100*time.Microsecond, cancel)
		require.NoError(t, loop.Run(ctx))
		users.Wait()
	}
}

func TestACommitThatFailsIsNeverUndone(t *testing.T) {
	var failures, complete atomic.Int32
	loop := open(t, drive.Options{Executor: newBackend(), Store: hookedStore{new(drive.Memory).Store(), func(records []drive.Record, commit func() error) error {
		if len(records) > 0 && bytes.Contains(records[0].Status, []byte("Complete")) {
			complete.Add(1)
		} else if len(records) > 0 {
			assert.Zero(t, complete.Load(), "an older status is written")
		}
		if err := commit(); err != nil || complete.Load() > 0 && failures.Add(1) <= 2 {
			return errBroken
		}
		return nil
	}}}, job("a", ""))
	running(t, loop)
	eventually(t, func() bool { return failures.Load() > 0 })
	_ = loop.Submit(t.Context()) // one more commit
	finished(t, loop, "a")
}

func TestManyStatusesShareACommit(t *testing.T) {
	var commits atomic.Int32
	var definitions []drive.Definition
	for i := range 500 {
		definitions = append(definitions, job(fmt.Sprint(i), ""))
	}
	loop := open(t, drive.Options{Executor: newBackend(), Store: hookedStore{new(drive.Memory).Store(), func(_ []drive.Record, commit func() error) error {
		commits.Add(1)
		time.Sleep(50 * time.Millisecond)
		return commit()
	}}}, definitions...)
	running(t, loop)
	for _, d := range definitions {
		finished(t, loop, d.Key)
	}
	assert.Less(t, commits.Load(), int32(100))
}

func TestEachPodStartsAndCountsOnceThroughFailuresAndCrashes(t *testing.T) {
	b := newBackend()
	var definitions []drive.Definition
	for i := range 20 {
		definitions = append(definitions, job(fmt.Sprint("j", i), `"parallelism": 3, "completions": 20, "backoffLimit": 0`))
	}
	for _, o := range throughCrashes(t, b, 10, definitions) {
		started, _ := b.counts(o.Key)
		assert.True(t, o.Job.Status.Is(jobctl.Complete))
		assert.Equal(t, []int{20, 20}, []int{started, int(o.Job.Status.Succeeded)})
	}
}

// throughCrashes returns the stored objects once all have finished. One Loop after another works on them, every
// other one with the pool, until it is cut off from its store and its executor. Before that, calls to either
// fail, and some commits that fail have taken effect.
func throughCrashes(t *testing.T, b *backend, pool int, definitions []drive.Definition) []drive.Object {
	var memory drive.Memory
	var mu sync.Mutex
	dice := rand.New(rand.NewPCG(1, 2))
	oneIn := func(n int) bool {
		mu.Lock()
		defer mu.Unlock()
		return dice.IntN(n) == 0
	}
	open(t, drive.Options{Executor: b, Store: memory.Store()}, definitions...)

	for lives := 0; ; lives++ {
		require.Less(t, lives, 1000)
		ctx, crash := context.WithTimeout(t.Context(), 300*time.Millisecond)
		fail := func() bool {
			if oneIn(150) {
				crash()
			}
			return ctx.Err() != nil || oneIn(30)
		}
		b.hook = func(context.Context, string) error {
			if fail() {
				return errBroken
			}
			return nil
		}
		loop, err := drive.Open(ctx, drive.Options{Executor: b, Pool: lives % 2 * pool, Logger: silent, Store: hookedStore{memory.Store(), func(_ []drive.Record, commit func() error) error {
			if fail() || commit() != nil || fail() {
				return errBroken
			}
			return nil
		}}})
		require.NoError(t, err)
		_ = loop.Run(ctx)
		crash()
		stored := open(t, drive.Options{Executor: b, Store: memory.Store()}).List("")
		if !slices.ContainsFunc(stored, func(o drive.Object) bool { return !o.Finished() }) {
			return stored
		}
	}
}

func TestAnExecutorThatTellsOfNoChangesIsPolled(t *testing.T) {
	t.Parallel()
	b := newBackend()
	for _, executor := range []drive.Executor{struct{ drive.Executor }{b}, struct{ drive.Waiter }{b}} {
		loop := open(t, drive.Options{Executor: executor}, job("a", `"completions": 2`))
		stop := running(t, loop)
		finished(t, loop, "a")
		require.NoError(t, stop())
	}
}

// setClock is a clock that can be set, and whose waits end when it is.
type setClock struct {
	offset atomic.Int64
	set    chan struct{}
}

func (c *setClock) Now() time.Time { return time.Now().Add(time.Duration(c.offset.Load())) }

func (c *setClock) Wait(ctx context.Context, until time.Time) error {
	var due <-chan time.Time
	if !until.IsZero() {
		due = time.After(until.Sub(c.Now()))
	}
	select {
	case <-due:
	case <-c.set:
	case <-ctx.Done():
	}
	return ctx.Err()
}

func TestAClockThatIsSetBackDoesNotStretchADeadline(t *testing.T) {
	t.Parallel()
	b, clock := newBackend(), &setClock{set: make(chan struct{})}
	clock.offset.Store(int64(24 * time.Hour))
	loop := open(t, drive.Options{Executor: b, Clock: clock}, job("endless", `"activeDeadlineSeconds": 2`))
	running(t, loop)
	eventually(t, func() bool { o, _ := loop.Get("endless"); return o.Job.Status.Active == 1 })
	clock.offset.Store(0)
	clock.set <- struct{}{}
	assert.True(t, finished(t, loop, "endless").Is(jobctl.Failed))
}
