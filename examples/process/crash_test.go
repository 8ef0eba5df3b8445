//go:build linux || darwin

package process_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/examples/process"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// TestMain lets the test binary stand in for a daemon, and for a program to be killed.
func TestMain(m *testing.M) {
	switch os.Getenv("ROLE") {
	case "daemon":
		_, _ = syscall.Setsid()
		time.Sleep(10 * time.Minute)
	case "runner":
		process.AdoptOrphans()
		if err := resume(os.Args[1], os.Args[2]); err != nil {
			log.Fatal(err)
		}
	default:
		os.Exit(m.Run())
	}
}

// resume runs a Job with its state in the working directory. It adds "done" and the
// index to the file "log" for each success that it is told of.
func resume(spec, pod string) error {
	object, err := parse(spec, pod)
	if err != nil {
		return err
	}
	job, err := jobctl.New(object.Name, "uid", *object.Job)
	if err != nil {
		return err
	}
	journal := fileJournal{newMemory()}
	log, err := os.OpenFile("log", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	err = errors.Join(err, load("status", &job.Status), load("journal", &journal.values))
	if err != nil {
		return err
	}
	executor, err := process.New(process.Options{Journal: journal, OnEvent: func(e sim.Event) {
		if e.Kind == sim.Ended && !e.Failed {
			fmt.Fprintf(log, "done%d\n", e.Index)
		}
	}})
	if err != nil {
		return err
	}
	ctx := context.Background()
	save := func(_ context.Context, _ jobctl.Job, plan jobctl.Plan) error { return store("status", plan.Status) }
	return errors.Join(executor.Add(job, "", object.Pod), drive.Run(ctx, &job, executor, save), executor.Close(ctx))
}

type fileJournal struct{ *memory }

func (f fileJournal) Write(changes map[string][]byte) error {
	return errors.Join(f.memory.Write(changes), store("journal", f.values))
}

func store(path string, value any) error {
	data, err := json.Marshal(value)
	return errors.Join(err, os.WriteFile(path+".new", data, 0o600), os.Rename(path+".new", path))
}

func load(path string, into any) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return errors.Join(err, json.Unmarshal(data, into))
}

// startRunner calls resume in a process of its own, after some lines of shell.
func startRunner(t *testing.T, dir, spec, pod string, prelude ...string) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(t, err)
	runner := exec.CommandContext(t.Context(), "sh", "-c", strings.Join(append(prelude, `exec "$@"`), "\n"), "sh", self, spec, pod)
	runner.Dir, runner.Env, runner.Stderr = dir, append(os.Environ(), "ROLE=runner"), os.Stderr
	require.NoError(t, runner.Start())
	return runner
}

func kill(runner *exec.Cmd) {
	_ = runner.Process.Kill()
	_ = runner.Wait()
}

func TestWhatAKilledProgramLeftIsStoppedAndIsNoFailure(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	pod := only(sh("main", "[ -e pids ] && exit; env -i sleep 600 & bare=$!; "+leaveGroup+" & sleep 0.3; echo $$ $bare $! >pids; wait"))
	runner := startRunner(t, dir, "", pod)
	var pids []string
	eventually(t, func() bool { pids = words(filepath.Join(dir, "pids")); return len(pids) == 3 })
	require.Equal(t, 3, living(pids...))
	kill(runner)
	eventually(t, func() bool { return living(pids[:2]...) == 0 })

	require.NoError(t, startRunner(t, dir, "", pod).Wait())
	assert.Zero(t, living(pids...))
	var status jobctl.Status
	require.NoError(t, load(filepath.Join(dir, "status"), &status))
	assert.Zero(t, status.Failed)
	assert.EqualValues(t, 1, status.Succeeded)
}

func TestPodsDoNotInheritOpenFiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	pod := only(sh("main", "echo ran >read; cat /dev/fd/7 >>read; true"))
	require.NoError(t, startRunner(t, dir, "", pod, "echo password >secret; exec 7<secret").Wait())
	assert.Equal(t, []string{"ran"}, words(filepath.Join(dir, "read")))
}

func TestKillsAtRandomMomentsRepeatNoSuccessAndNoPod(t *testing.T) {
	t.Parallel()
	const spec = "completions: 50, parallelism: 5, completionMode: Indexed, backoffLimit: 0"
	pod := only(sh("main", "sleep 600 & echo $$ $! >>pids; echo run$JOB_COMPLETION_INDEX $POD >>log; sleep 0.02",
		"env: [{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]"))
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	for range 20 {
		runner := startRunner(t, dir, spec, pod)
		time.Sleep(time.Duration(random.Int64N(int64(60 * time.Millisecond))))
		kill(runner)
	}
	require.NoError(t, startRunner(t, dir, spec, pod).Wait())

	var status jobctl.Status
	require.NoError(t, load(filepath.Join(dir, "status"), &status))
	assert.EqualValues(t, 50, status.Succeeded)
	assert.Zero(t, living(words(filepath.Join(dir, "pids"))...))
	log := words(filepath.Join(dir, "log"))
	for i, word := range log {
		if index, done := strings.CutPrefix(word, "done"); done {
			assert.NotContains(t, log[i:], "run"+index, "an index ran after its success")
		} else if strings.HasPrefix(word, "test-") {
			assert.NotContains(t, log[i+1:], word, "a Pod ran twice")
		}
	}
	for index := range 50 {
		assert.Contains(t, log, "run"+strconv.Itoa(index))
	}
}

func TestAPodThatCloseCutShortRunsAgainAndIsNoFailure(t *testing.T) {
	journal := newMemory()
	first := newBench(t, process.Options{Journal: journal})
	object := first.add(once, only(sh("main", "[ -e again ] && exit; : >again; trap 'exit 0' TERM; echo up; "+forever, "workingDir: "+t.TempDir())))
	first.start()
	require.NoError(t, first.Close(t.Context()))

	second := newBench(t, process.Options{Journal: journal})
	second.job = first.job
	require.NoError(t, second.Add(second.job, "", object.Pod))
	second.finish()
	assert.Equal(t, []string{"created", "started", "ended (exit code 0)"}, second.story())
	assert.Zero(t, second.job.Status.Failed)
}

func TestNothingRunsOrIsSeenThatTheJournalDoesNotHold(t *testing.T) {
	journal := newMemory()
	b := newBench(t, process.Options{Journal: journal})
	b.add("", only(sh("main", "echo ran")))
	journal.allow(0)
	_, err := drive.Step(t.Context(), &b.job, b, nil)
	require.ErrorIs(t, err, errDiskFull)
	assert.Empty(t, b.story())

	journal.allow(2) // to recover, and to create
	b.start()
	eventually(t, func() bool { _, err = b.Observe(t.Context(), b.job); return err != nil })
	require.ErrorIs(t, err, errDiskFull)

	journal.allow(-1)
	assert.EqualValues(t, 1, b.finish().job.Status.Succeeded)
	assert.Equal(t, []string{"ran"}, b.output())
}

// Every later release must open these records.
func TestJournalVersion1(t *testing.T) {
	journal := newMemory()
	journal.values = map[string][]byte{
		"session": []byte(`{"version":1,"session":"EARLIER"}`),
		"pod/u/a": []byte(`{"version":1,"job":"u","name":"a","attempt":1,"created":"2030-01-01T00:00:00Z"}`),
		"pod/u/b": []byte(`{"version":1,"job":"u","name":"b","slot":1,"attempt":2,"outcome":"failed","finished":"2030-01-01T00:00:09Z",
			"containers":[{"name":"prepare","kind":1,"restarts":2,"exitCode":3},{"name":"helper","kind":2},{"name":"main"}]}`),
		"pod/u/c": []byte(`{"version":1,"job":"u","name":"c","slot":2,"attempt":1,"outcome":"succeeded"}`),
		"pod/u/d": []byte(`{"version":1,"job":"u","name":"d","slot":3,"attempt":1,"outcome":"interrupted"}`),
	}
	b := newBench(t, process.Options{Journal: journal})
	b.job.UID = "u"
	snapshot := b.observe()
	assert.Equal(t, []jobctl.Pod{{Name: "c", Slot: 2, Attempt: 1}}, snapshot.Succeeded)
	assert.Empty(t, snapshot.Running)
	assert.ElementsMatch(t, []jobctl.Pod{
		{Name: "a", Attempt: 1, Created: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), Preempted: true},
		{Name: "d", Slot: 3, Attempt: 1, Preempted: true},
		{Name: "b", Slot: 1, Attempt: 2, Finished: time.Date(2030, 1, 1, 0, 0, 9, 0, time.UTC), Containers: []jobctl.Container{
			{Name: "prepare", Kind: jobctl.InitContainer, Restarts: 2, ExitCode: 3}, {Name: "helper", Kind: jobctl.SidecarContainer}, {Name: "main"},
		}},
	}, snapshot.Failed)

	object, err := parse("", only(sh("main", "true")))
	require.NoError(t, err)
	require.NoError(t, b.Add(b.job, "", object.Pod))
	assert.Equal(t, []string{"disowned (Lost)"}, b.story())
}

func TestADamagedJournalIsRefusedAndLeftAlone(t *testing.T) {
	for value, want := range map[string]string{
		`{"version":1,"job":"u","na`:                       "is damaged",
		`{"version":1,"job":"u","name":"other"}`:           "is damaged",
		`{"version":1,"job":"u","name":"a","outcome":"x"}`: "is damaged",
		`{"version":2}`: "has version 2",
	} {
		journal := newMemory()
		journal.values["pod/u/a"] = []byte(value)
		_, err := process.New(process.Options{Journal: journal})
		require.ErrorContains(t, err, `record "pod/u/a" `+want)
		assert.Len(t, journal.values, 1)
	}
}
