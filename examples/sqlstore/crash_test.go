//go:build unix

package sqlstore_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/examples/local"
	"github.com/jobplan/jobplan/examples/sqlstore"
	"github.com/jobplan/jobplan/internal/postgrestest"
	"github.com/jobplan/jobplan/internal/seeded"
	"github.com/jobplan/jobplan/jobctl"
)

var runs = flag.Int("runs", 2, "how often to run each test of a scheduler that is killed")

const jobs, tasks, ticks = 4, 400, 3

func TestMain(m *testing.M) {
	if source := os.Getenv("SCHEDULER_SOURCE"); source != "" {
		log.Fatal(schedule(source, os.Getenv("SCHEDULER_JOURNAL"), os.Getenv("SCHEDULER_START")))
	}
	seeded.Main(m, 50)
}

// schedule is the program that is killed. It writes a line when an object is accepted and when a task starts.
// It never submits an accepted object again, and no task has a retry to spare.
func schedule(source, journalPath, start string) error {
	ctx := context.Background()
	journal, err := os.OpenFile(journalPath, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	store, err := sqlstore.Open(source)
	if err != nil {
		return err
	}
	executor := local.New(map[string]local.Func{"work": func(ctx context.Context, index int) error {
		fmt.Fprintln(journal, "started", drive.ObjectOf(ctx).Key, index)
		select {
		case <-time.After(rand.N(20 * time.Millisecond)):
		case <-ctx.Done():
		}
		return ctx.Err()
	}})
	loop, err := drive.Open(ctx, drive.Options{Executor: executor, Store: store, Pool: 12})
	if err != nil {
		return err
	}
	fmt.Fprintln(journal, "leads", os.Getpid(), 0)

	second, _ := strconv.ParseInt(start, 10, 64)
	each := local.Every("@every 1s")
	each.ConcurrencyPolicy, each.SuccessfulJobsHistoryLimit = cronctl.Allow, jobctl.Ptr[int32](1)
	each.JobTemplate = &cronctl.JobTemplate{Spec: *local.Call("work", local.Tasks(5, 2, 0))}
	each.Extensions = cronctl.Extensions{CatchUp: 100, NotBefore: jobctl.Ptr(time.Unix(second, 0)), NotAfter: jobctl.Ptr(time.Unix(second+ticks-1, 0))}
	definitions := []drive.Definition{{Key: "each", CronJob: &each}}
	for i := range jobs {
		definitions = append(definitions, drive.Definition{Key: fmt.Sprint("job", i), Job: local.Call("work", local.Tasks(tasks, 8, 0))})
	}
	go func() {
		accepted, _ := os.ReadFile(journalPath)
		for _, d := range definitions {
			for !strings.Contains(string(accepted), "accepted "+d.Key+" ") {
				time.Sleep(100 * time.Millisecond)
				if loop.Submit(ctx, d) == nil {
					fmt.Fprintln(journal, "accepted", d.Key, 0)
					break
				}
			}
		}
	}()
	return loop.Run(ctx)
}

// history runs schedulers on one database, and checks their journal against what they have saved.
type history struct {
	*testing.T
	db       *sql.DB
	env      []string
	journal  string
	replicas []*replica

	read    int                        // bytes of the journal
	leader  int                        // by its process ID
	started map[string]map[int32]bool  // by key
	saved   map[string]jobctl.IndexSet // successes, by key
	tally   drive.Tally
	failed  int32
	repeats int
}

type replica struct {
	*exec.Cmd
	exited chan struct{}
}

func newHistory(t *testing.T, source string, replicas int) *history {
	h := &history{T: t, db: inspect(t, source), journal: filepath.Join(t.TempDir(), "journal"), replicas: make([]*replica, replicas),
		started: map[string]map[int32]bool{}, saved: map[string]jobctl.IndexSet{}}
	require.NoError(t, os.WriteFile(h.journal, nil, 0o600))
	h.env = append(os.Environ(), "SCHEDULER_SOURCE="+source, "SCHEDULER_JOURNAL="+h.journal, fmt.Sprint("SCHEDULER_START=", time.Now().Unix()+1))
	t.Cleanup(func() { h.kill(func(int) bool { return true }) })
	return h
}

func (h *history) kill(picks func(pid int) bool) {
	for _, r := range h.replicas {
		if r != nil && picks(r.Process.Pid) {
			_ = r.Process.Kill()
			<-r.exited
		}
	}
}

// supervise starts the replicas that do not run.
func (h *history) supervise() {
	for i, r := range h.replicas {
		if r != nil {
			select {
			case <-r.exited:
			default:
				continue
			}
		}
		r = &replica{exec.Command(os.Args[0]), make(chan struct{})}
		r.Env, h.replicas[i] = h.env, r
		require.NoError(h, r.Start())
		go func() { _ = r.Wait(); close(r.exited) }()
	}
}

// look reads what is saved, and then the journal up to now. What the journal has later comes after that save.
func (h *history) look() {
	saved := h.readSaved()
	text, err := os.ReadFile(h.journal)
	require.NoError(h, err)
	for line := range strings.Lines(string(text[h.read:])) {
		var what, key string
		var index int32
		if _, err := fmt.Sscanln(line, &what, &key, &index); err != nil || !strings.HasSuffix(line, "\n") {
			break
		}
		h.read += len(line)
		switch what {
		case "leads":
			h.leader, _ = strconv.Atoi(key)
		case "started":
			require.False(h, h.saved[key].Contains(index), "task %d of %s runs again after its success was saved", index, key)
			if h.started[key] == nil {
				h.started[key] = map[int32]bool{}
			} else if h.started[key][index] {
				h.repeats++
			}
			h.started[key][index] = true
		}
	}
	for key, indexes := range saved {
		require.GreaterOrEqual(h, indexes.Len(), h.saved[key].Len(), "%s has lost successes", key)
		h.saved[key] = indexes
	}
}

// readSaved returns nothing while the database is down, or has no tables yet.
func (h *history) readSaved() map[string]jobctl.IndexSet {
	saved := map[string]jobctl.IndexSet{}
	rows, err := h.db.Query(`SELECT key, status FROM jobplan_objects`)
	if err != nil {
		return nil
	}
	defer rows.Close()
	for rows.Next() {
		var key string
		var text []byte
		var status struct {
			Job   jobctl.Status
			Tally drive.Tally
		}
		require.NoError(h, rows.Scan(&key, &text))
		require.NoError(h, json.Unmarshal(text, &status))
		saved[key], h.failed = status.Job.CompletedIndexes, max(h.failed, status.Job.Failed)
		if key == "each" {
			h.tally = status.Tally
		}
	}
	if rows.Err() != nil {
		return nil
	}
	return saved
}

func (h *history) done() bool {
	done := h.tally.Succeeded+h.tally.Failed+h.tally.Skipped >= ticks
	for i := range jobs {
		done = done && h.saved[fmt.Sprint("job", i)].Len() == tasks
	}
	return done
}

// play strikes at random moments, up to some number of times, until all the work is done.
func (h *history) play(strikes int, strike func()) {
	struck := 0
	for deadline, next := time.Now().Add(2*time.Minute), time.Now(); !h.done(); time.Sleep(10 * time.Millisecond) {
		require.True(h, time.Now().Before(deadline), "work was lost: %v, %+v", h.saved, h.tally)
		h.supervise()
		if h.leader == 0 {
			next = time.Now().Add(rand.N(700 * time.Millisecond))
		} else if struck < strikes && time.Now().After(next) {
			strike()
			struck, next = struck+1, time.Now().Add(rand.N(700*time.Millisecond))
		}
		h.look()
	}
	assert.Positive(h, struck)
	assert.Zero(h, h.failed, "a task that was cut short has been counted")
	assert.Equal(h, drive.Tally{Started: ticks, Succeeded: ticks}, h.tally)
	require.Len(h, h.started, jobs+ticks)
	for key, indexes := range h.started {
		assert.Len(h, indexes, map[bool]int{true: tasks, false: 5}[strings.HasPrefix(key, "job")], key)
	}
	h.Logf("%d strikes, %d tasks in flight run again", struck, h.repeats)
}

func TestASchedulerThatIsKilledLosesNothingAndRepeatsNoSavedTask(t *testing.T) {
	eachKind(t, func(t *testing.T, newSource func(*testing.T) string) {
		for range *runs {
			t.Run("run", func(t *testing.T) {
				t.Parallel()
				h := newHistory(t, newSource(t), 1)
				h.play(20, func() { h.kill(func(int) bool { return true }) })
			})
		}
	})
}

func TestTheSameThroughAFailover(t *testing.T) {
	server := postgrestest.Start(t)
	for i := range *runs {
		t.Run("run", func(t *testing.T) {
			t.Parallel()
			h := newHistory(t, server.NewDatabase(fmt.Sprint("test", i)), 2)
			h.play(5, func() { h.kill(func(pid int) bool { return pid == h.leader }) })
		})
	}
}

func TestTheSameThroughARestartOfPostgreSQL(t *testing.T) {
	server := postgrestest.Start(t)
	for i := range *runs {
		t.Run("run", func(t *testing.T) {
			newHistory(t, server.NewDatabase(fmt.Sprint("test", i)), 1+i%2).play(2, server.Crash)
		})
	}
}
