package conformance

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-co-op/gocron/v2"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	robfig "github.com/robfig/cron/v3"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/examples/local"
	"github.com/jobplan/jobplan/examples/sqlstore"
	"github.com/jobplan/jobplan/internal/postgrestest"
)

func loopContests() []contest {
	return []contest{
		tasksContest(1000), tasksContest(1_000_000),
		durableContest("SQLite", 1, 100_000, 10), durableContest("PostgreSQL", 1, 100_000, 5),
		durableContest("SQLite", 20_000, 1, 2), durableContest("PostgreSQL", 20_000, 1, 2),
		schedulesContest(100_000, 60, false), schedulesContest(100_000, 60, true), schedulesContest(100_000, 1, true),
	}
}

// each adds up the times that some work reports for itself, which leave out its preparation.
func each(work func() time.Duration) timer {
	return func(n int) (total time.Duration) {
		for range n {
			total += work()
		}
		return total
	}
}

func tasksContest(tasks int) contest {
	return contest{fmt.Sprintf("%s empty tasks, 8 at a time", commas(tasks)), tasks > 1000, func(t *testing.T) lineup {
		ours := repeat(func(int) {
			status, err := local.Run(context.Background(), local.Tasks(tasks, 8, 3), func(context.Context, int) error { return nil })
			require.NoError(t, err)
			require.EqualValues(t, tasks, status.Succeeded)
		})
		peer := repeat(func(int) {
			var group errgroup.Group
			group.SetLimit(8)
			for range tasks {
				group.Go(func() error { return nil })
			}
			require.NoError(t, group.Wait())
		})
		return lineup{ours: []entry{{contender: contender{"", ours}}}, peers: []contender{{"errgroup", peer}}, slow: tasks > 1000, within: 5}
	}}
}

// submitBatch is how many Jobs, or River's jobs, are submitted in one call.
const submitBatch = 1000

// durableContest times work from its submission to a running scheduler until its end is saved. Each sample
// has a new database. Both sides sync every commit.
func durableContest(kind string, jobs, tasks, ratio int) contest {
	name, atOnce := fmt.Sprintf("%s Jobs of one task, %s", commas(jobs), kind), submitBatch
	if jobs == 1 {
		name, atOnce = fmt.Sprintf("%s tasks of one Job, 100 at a time, %s", commas(tasks), kind), 100
	}
	return contest{name, true, func(t *testing.T) lineup {
		newSource := func() string { return filepath.Join(t.TempDir(), "jobs.db") }
		if kind == "PostgreSQL" {
			server, n := postgrestest.Start(t), 0
			newSource = func() string { n++; return server.NewDatabase(fmt.Sprint("speed", n)) }
		}
		ours := each(func() time.Duration { return runOnLoop(t, newSource(), jobs, tasks, atOnce) })
		peer := each(func() time.Duration {
			if kind == "PostgreSQL" {
				pool, err := pgxpool.New(t.Context(), newSource())
				require.NoError(t, err)
				defer pool.Close()
				return runOnRiver(t, riverpgxv5.New(pool), jobs*tasks, atOnce)
			}
			db, err := sql.Open("sqlite", newSource()+"?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_txlock=immediate")
			require.NoError(t, err)
			defer db.Close()
			db.SetMaxOpenConns(1) // as River asks
			return runOnRiver(t, riversqlite.New(db), jobs*tasks, atOnce)
		})
		return lineup{ours: []entry{{contender: contender{"", ours}, ratio: ratio}}, peers: []contender{{"River", peer}}, slow: true}
	}}
}

func runOnLoop(t *testing.T, source string, jobs, tasks, atOnce int) time.Duration {
	store, err := sqlstore.Open(source)
	require.NoError(t, err)
	defer store.Close()
	executor := local.New(map[string]local.Func{"nothing": func(context.Context, int) error { return nil }})
	loop, err := drive.Open(t.Context(), drive.Options{Executor: executor, Store: store})
	require.NoError(t, err)
	defer runLoop(t, loop)()

	start := time.Now()
	var batch []drive.Definition
	spec := local.Call("nothing", local.Tasks(tasks, atOnce, 3))
	for i := range jobs {
		batch = append(batch, drive.Definition{Key: fmt.Sprint("job/", i), Job: spec})
		if len(batch) == submitBatch || i == jobs-1 {
			require.NoError(t, loop.Submit(t.Context(), batch...))
			batch = batch[:0]
		}
	}
	for i := range jobs {
		if o, err := loop.Wait(t.Context(), fmt.Sprint("job/", i)); err != nil || int(o.Job.Status.Succeeded) != tasks {
			t.Fatal(o, err)
		}
	}
	return time.Since(start)
}

func runLoop(t *testing.T, loop *drive.Loop) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() { result <- loop.Run(ctx) }()
	return func() {
		cancel()
		require.NoError(t, <-result)
	}
}

type riverArgs struct{}

func (riverArgs) Kind() string { return "nothing" }

// runOnRiver sets River to fetch as often as it can, and inserts in its fastest way.
func runOnRiver[Tx any](t *testing.T, driver riverdriver.Driver[Tx], jobs, atOnce int) time.Duration {
	quiet := slog.New(slog.DiscardHandler)
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: quiet})
	require.NoError(t, err)
	_, err = migrator.Migrate(t.Context(), rivermigrate.DirectionUp, nil)
	require.NoError(t, err)
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(context.Context, *river.Job[riverArgs]) error { return nil }))
	client, err := river.NewClient(driver, &river.Config{Workers: workers, Logger: quiet, FetchCooldown: time.Millisecond,
		FetchPollInterval: time.Millisecond, Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: atOnce}}})
	require.NoError(t, err)
	completed, unsubscribe := client.SubscribeConfig(&river.SubscribeConfig{ChanSize: jobs, Kinds: []river.EventKind{river.EventKindJobCompleted}})
	defer unsubscribe()
	require.NoError(t, client.Start(t.Context()))
	defer func() { require.NoError(t, client.Stop(t.Context())) }()

	start := time.Now()
	batch := make([]river.InsertManyParams, submitBatch)
	for i := range batch {
		batch[i].Args = riverArgs{}
	}
	for range jobs / submitBatch {
		_, err := client.InsertManyFast(t.Context(), batch)
		require.NoError(t, err)
	}
	for range jobs {
		<-completed
	}
	return time.Since(start)
}

// A starter starts schedules, written with seconds, that call a function.
type starter func(t *testing.T, schedules []string, call func()) (stop func())

func startLoop(t *testing.T, schedules []string, call func()) func() {
	loop, err := drive.Open(t.Context(), drive.Options{Runs: local.NewRuns(func(context.Context, time.Time) error { call(); return nil })})
	require.NoError(t, err)
	for i, schedule := range schedules {
		spec := local.Every(schedule)
		spec.Extensions.Dialect = cronctl.Seconds
		require.NoError(t, loop.Submit(t.Context(), drive.Definition{Key: fmt.Sprint("cron/", i), CronJob: &spec}))
	}
	return runLoop(t, loop)
}

func startRobfig(t *testing.T, schedules []string, call func()) func() {
	c := robfig.New(robfig.WithSeconds())
	for _, schedule := range schedules {
		_, err := c.AddFunc(schedule, call)
		require.NoError(t, err)
	}
	c.Start()
	return func() { <-c.Stop().Done() }
}

func startGocron(t *testing.T, schedules []string, call func()) func() {
	s, err := gocron.NewScheduler()
	require.NoError(t, err)
	for _, schedule := range schedules {
		_, err := s.NewJob(gocron.CronJob(schedule, true), gocron.NewTask(call))
		require.NoError(t, err)
	}
	s.Start()
	return func() { require.NoError(t, s.Shutdown()) }
}

// schedulesContest gives the processor time of one minute's runs, and logs the memory that each side then has in
// use. A clock that skips the waiting is quick to measure on, but leaves the processor's caches warm.
func schedulesContest(n, seconds int, skipsWaits bool) contest {
	clock, onClock := "real clock", func(t *testing.T, f func(*testing.T)) { t.Run("", f) }
	if skipsWaits {
		clock, onClock = "waits skipped", synctest.Test
	}
	name := fmt.Sprintf("processor time of %s CronJobs, each once a minute, on %d of its seconds, %s", commas(n), seconds, clock)
	return contest{name, true, func(t *testing.T) lineup {
		schedules := make([]string, n)
		for i := range schedules {
			schedules[i] = fmt.Sprint(i%seconds, " * * * * *")
		}
		megabytes := map[string]uint64{}
		t.Cleanup(func() { t.Log("megabytes in use:", megabytes) })
		timed := func(name string, start starter) timer {
			return each(func() (took time.Duration) {
				onClock(t, func(t *testing.T) {
					const minutes = 2 // which have several garbage collections
					var calls atomic.Int64
					before := memoryInUse()
					defer start(t, schedules, func() { calls.Add(1) })()
					time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(3*time.Second + time.Second/2)))
					began, called := processorTime(), calls.Load()
					time.Sleep(minutes * time.Minute)
					took = (processorTime() - began) / minutes
					require.EqualValues(t, n*minutes, calls.Load()-called)
					megabytes[name] = (max(before, memoryInUse()) - before) / 1e6
				})
				return took
			})
		}
		return lineup{ours: []entry{{contender: contender{"", timed("jobplan", startLoop)}, ratio: 2}},
			peers: []contender{{"robfig/cron", timed("robfig/cron", startRobfig)}, {"gocron", timed("gocron", startGocron)}}, slow: true}
	}}
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func memoryInUse() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc + stats.StackInuse
}
