//go:build linux || darwin

package main

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/examples/jobrun/internal/store"
	"github.com/jobplan/jobplan/jobctl"
)

var crashRuns = flag.Int("crashes", 3, "the number of Jobs that TestKilledAtRandomMomentsAndResumed runs")

func init() { roles["pod"] = playPod }

// playPod logs its index, and holds that index's lock for as long as it or its child lives.
func playPod() {
	must := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	index := os.Getenv(jobctl.IndexEnv)
	lock, free := tryLock("lock-" + index)
	child := exec.Command("sleep", "600")
	child.ExtraFiles = []*os.File{lock}
	must(child.Start())
	log, err := os.OpenFile("log", os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(err)
	_, err = fmt.Fprintln(log, index, free)
	must(err)
	fmt.Println("working")
	work, _ := time.ParseDuration(os.Getenv("WORK"))
	time.Sleep(work)
}

func tryLock(path string) (file *os.File, free bool) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		panic(err)
	}
	return file, syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
}

// promptExit keeps a binary with the race detector from lingering for a second.
const promptExit = "atexit_sleep_ms=0"

// podsJob returns an Indexed Job whose Pods are playPod in dir.
func podsJob(t *testing.T, dir, settings, work string) string {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	return shellJob("j", "", "completionMode: Indexed, "+settings,
		fmt.Sprintf("cd '%s' && %s=pod GORACE=%s WORK=%s exec '%s'", dir, roleVariable, promptExit, work, self))
}

func assertNoProcessLeft(t *testing.T, dir string) {
	t.Helper()
	locks, err := filepath.Glob(filepath.Join(dir, "lock-*"))
	require.NoError(t, err)
	require.NotEmpty(t, locks)
	for _, path := range locks {
		lock, free := tryLock(path)
		assert.True(t, free, "a process still holds %s", path)
		lock.Close()
	}
}

// child is jobrun as a process of its own.
type child struct {
	*exec.Cmd
	pipe  io.Closer
	lines *bufio.Scanner
	seen  strings.Builder
	err   strings.Builder
}

// startChild runs a manifest as processes, after a line of shell.
func startChild(t *testing.T, prelude, manifest string, flags ...string) *child {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	args := append([]string{"-c", prelude + "\n" + `exec "$0" "$@"`, self, "run", "-", "--executor", "process"}, flags...)
	c := &child{Cmd: exec.CommandContext(t.Context(), "sh", args...)}
	c.Env = append(os.Environ(), roleVariable+"=jobrun", "GORACE="+promptExit)
	c.Stdin, c.Stderr = strings.NewReader(manifest), &c.err
	out, err := c.StdoutPipe()
	require.NoError(t, err)
	c.pipe, c.lines = out, bufio.NewScanner(out)
	require.NoError(t, c.Start())
	return c
}

func (c *child) scan() bool {
	more := c.lines.Scan()
	c.seen.WriteString(c.lines.Text() + "\n")
	return more
}

// await reads until the text has come n times.
func (c *child) await(t *testing.T, n int, text string) {
	t.Helper()
	for strings.Count(c.seen.String(), text) < n {
		require.True(t, c.scan(), "no %q in:\n%s", text, &c.seen)
	}
}

func (c *child) end() outcome {
	for c.scan() {
		continue
	}
	_ = c.Wait()
	return outcome{c.ProcessState.ExitCode(), c.seen.String(), c.err.String()}
}

func TestHelloRunsAsProcesses(t *testing.T) {
	got := jobrun("", "run", "--executor", "process", "../manifests/hello.yaml")
	assert.Equal(t, exitOK, got.status)
	for i := range 6 {
		assert.Regexp(t, fmt.Sprintf(`(?m)^\[hello-%d-\w+-1/greet\] hello from index %[1]d$`, i), got.out)
	}
	assert.Contains(t, got.out, "0 Active (0 Ready) / 6 Succeeded / 0 Failed")
	assert.Equal(t, 1, strings.Count(got.err, "image is ignored"))
}

func TestPodsCannotForgeLinesOrSpoilJSON(t *testing.T) {
	manifest := shellJob("j", "", "ttlSecondsAfterFinished: 3600", `printf 'a\r2030-01-01T00:00:00Z  job/j Failed\033[2J\n'`)
	want := `/main] a\r2030-01-01T00:00:00Z  job/j Failed\x1b[2J` + "\n"
	assert.Contains(t, jobrun(manifest, "run", "-", "--executor", "process").out, want)

	got := jobrun(manifest, "run", "-", "--executor", "process", "-o", "json")
	assert.Contains(t, got.err, want)
	assert.Equal(t, jobctl.Ptr[int32](0), got.document(t).Jobs[0].Pods[0].ExitCode)
}

func TestNoticeAboutAWholePodNamesNoContainer(t *testing.T) {
	t.Parallel()
	manifest := strings.Replace(shellJob("j", "", "backoffLimit: 0", "sleep 600"), "restartPolicy", "activeDeadlineSeconds: 1, restartPolicy", 1)
	assert.Regexp(t, `pod/j-0-\w+-1 \w.*activeDeadlineSeconds`, startChild(t, "", manifest).end().out)
}

func TestCronJobReplacesRealPods(t *testing.T) {
	t.Parallel()
	manifest := strings.Replace(cronJob("@every 1s", "", "concurrencyPolicy: Replace", "backoffLimit: 0"), `"true"`, `"sleep 600"`, 1)
	c := startChild(t, "", manifest)
	c.await(t, 2, "stopping (Replaced)")
	require.NoError(t, c.Process.Signal(syscall.SIGTERM))
	got := c.end()
	assert.Equal(t, 143, got.status)
	assert.Regexp(t, `0 Failed / [1-9]\d* Replaced`, got.out)
}

func TestForEndsARealRun(t *testing.T) {
	got := jobrun(shellJob("j", "", "", "sleep 600"), "run", "-", "--executor", "process", "--for", "200ms")
	assert.Equal(t, exitOK, got.status)
	assert.Regexp(t, `stopping: time is up\n(.*\n)*Pods Statuses: +0 Active`, got.out)
}

func TestCtrlCLeavesNoProcessAndCostsNoRetry(t *testing.T) {
	dir := t.TempDir()
	manifest := podsJob(t, dir, "completions: 2, parallelism: 2, backoffLimit: 0", "1h")
	for range 2 {
		c := startChild(t, "", manifest, "--state", dir)
		c.await(t, 2, "working")

		second := jobrun(manifest, "run", "-", "--executor", "process", "--state", dir)
		assert.Equal(t, outcome{status: exitError, err: second.err}, second)
		assert.Contains(t, second.err, "in use by another jobrun")

		require.NoError(t, c.Process.Signal(os.Interrupt))
		got := c.end()
		assert.Equal(t, 130, got.status)
		assert.Contains(t, got.out, "0 Active (0 Ready) / 0 Succeeded / 0 Failed")
		assertNoProcessLeft(t, dir)
	}
}

func TestSecondCtrlCDoesNotWaitForTheGracePeriod(t *testing.T) {
	manifest := shellJob("j", "", "", `trap 'echo staying' TERM; echo ready; while :; do sleep 1; done`)
	c := startChild(t, "", strings.Replace(manifest, "restartPolicy", "terminationGracePeriodSeconds: 3600, restartPolicy", 1))
	for _, text := range []string{"ready", "staying"} {
		c.await(t, 1, text)
		require.NoError(t, c.Process.Signal(os.Interrupt))
	}
	assert.Equal(t, 130, c.end().status)
}

func TestClosedPipeStopsThePodsQuietly(t *testing.T) {
	dir := t.TempDir()
	c := startChild(t, "", podsJob(t, dir, "completions: 1", "1h")+shellJob("chatty", "", "", "while echo more; do sleep 0.05; done"))
	c.await(t, 1, "working")
	require.NoError(t, c.pipe.Close())
	got := c.end()
	assert.Equal(t, 141, got.status)
	assert.NotContains(t, got.err, "pipe")
	assertNoProcessLeft(t, dir)
}

// runUntil kills jobrun once it has printed the text n times, and returns all that it printed.
func runUntil(t *testing.T, manifest, state string, n int, text string) string {
	t.Helper()
	c := startChild(t, "", manifest, "--state", state)
	c.await(t, n, text)
	require.NoError(t, c.Process.Kill())
	return c.end().out
}

func TestPodsThatDiedWithJobrunAreReplacedAtOnceAndAreNoFailures(t *testing.T) {
	dir := t.TempDir()
	manifest := shellJob("j", `{"backoff":{"baseSeconds":3600}}`, "completions: 7, parallelism: 7",
		"test -e "+dir+"/last || { echo working; sleep 600; }")
	runUntil(t, manifest, dir, 7, "working")
	assert.Equal(t, 7, strings.Count(runUntil(t, manifest, dir, 7, "working"), "-1 lost ("))

	require.NoError(t, os.WriteFile(filepath.Join(dir, "last"), nil, 0o600))
	got := startChild(t, "", manifest, "--state", dir).end()
	assert.Equal(t, exitOK, got.status)
	assert.Equal(t, 7, strings.Count(got.out, "-2 lost (an earlier jobrun died before seeing it end; this counts as no failure)"))
	assert.NotContains(t, got.out, "-1 lost")
	assert.Contains(t, got.out, "7 Succeeded / 0 Failed")
}

func TestASetOfProcessesRestartsAndOutlastsAKill(t *testing.T) {
	t.Parallel()
	state, dir := t.TempDir(), t.TempDir()
	// The launcher fails once, then hangs until jobrun is killed, and then succeeds.
	set := training("failurePolicy: {maxRestarts: 1}", "echo rank $RANK; exec sleep 60",
		fmt.Sprintf("cd %s; mkdir a && exit 1; mkdir b && echo hanging && exec sleep 60; sleep 0.3", dir))
	set = strings.ReplaceAll(set, "image: busybox", `env: [{name: RANK, valueFrom: {fieldRef: {fieldPath: "metadata.annotations['jobset.sigs.k8s.io/job-index']"}}}]`)
	runUntil(t, set, state, 1, "] hanging")
	got := startChild(t, "", set, "--state", state, "-o", "json").end()
	require.Equal(t, exitOK, got.status, got.err)
	assert.Contains(t, got.err, "] rank 1")
	assert.EqualValues(t, 1, got.document(t).JobSets[0].Status.Restarts)
}

func TestARetryDelayOutlastsAKill(t *testing.T) {
	dir, manifest := t.TempDir(), shellJob("j", `{"backoff":{"baseSeconds":3600}}`, "", "exit 1")
	_, until, _ := strings.Cut(runUntil(t, manifest, dir, 1, "RetryDelay"), ", until ")
	second := runUntil(t, manifest, dir, 1, "RetryDelay")
	assert.NotContains(t, second, "created")
	assert.Contains(t, second, ", until "+strings.Fields(until)[0])
}

func TestUnreadOutputSlowsOnlyThePodThatWrites(t *testing.T) {
	t.Parallel()
	const lines = 10_000 // of 1,000 bytes
	for name, c := range map[string]struct{ prelude, format string }{
		"text":                       {"", "text"},
		"text and notes in one pipe": {"exec 2>&1", "text"},
		"JSON":                       {"exec 2>&1 >document", "json"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			size := func(file string) int {
				data, _ := os.ReadFile(filepath.Join(dir, file))
				return len(data)
			}
			manifest := shellJob("chatty", "", "", fmt.Sprintf("yes %s | head -n %d; echo >chatty", strings.Repeat("x", 1000), lines)) +
				shellJob("overdue", "", "activeDeadlineSeconds: 2", "trap 'echo >overdue; exit' TERM; sleep 600 & wait") +
				shellJob("brief", "", "completions: 3, activeDeadlineSeconds: 60", "sleep 0.3; echo in time; echo >>brief") +
				strings.Replace(cronJob("@every 1s", "", "", ""), `"true"`, `"echo tick; echo >>ticks"`, 1)
			child := startChild(t, "cd '"+dir+"'; "+c.prelude, manifest, "-o", c.format)
			require.Eventually(t, func() bool { return size("overdue") > 0 && size("brief") == 3 && size("ticks") >= 3 }, time.Minute, 10*time.Millisecond)
			assert.Zero(t, size("chatty"), "its output has piled up")

			for seen := 0; seen < lines && child.scan(); {
				seen += strings.Count(child.lines.Text(), "/main] xxx")
			}
			require.NoError(t, child.Process.Signal(os.Interrupt))
			got := child.end()
			assert.Equal(t, lines, strings.Count(got.out, "/main] "+strings.Repeat("x", 1000)+"\n"))
			assert.Equal(t, 3, strings.Count(got.out, "/main] in time\n"))
		})
	}
}

func TestAnUnreadDocumentHoldsNothingUp(t *testing.T) {
	t.Parallel()
	dir, name := t.TempDir(), strings.Repeat("j", 50)
	const pods = 1200 // whose lines fill a pipe and a buffer
	c := startChild(t, "cd '"+dir+"'", shellJob(name, "", fmt.Sprint("parallelism: 4, completions: ", pods), "echo >>ran"), "-o", "json")
	require.Eventually(t, func() bool {
		ran, _ := os.ReadFile(filepath.Join(dir, "ran"))
		return len(ran) == pods
	}, time.Minute, 10*time.Millisecond)
	assert.Len(t, c.end().document(t).Jobs[0].Pods, pods)
}

func TestTheLimitOnOpenFilesIsNamedWhenItHoldsPodsBack(t *testing.T) {
	for pods, notes := range map[int]int{4: 0, 12: 1} {
		got := startChild(t, "ulimit -n 132", shellJob("j", "", fmt.Sprintf("completions: %d, parallelism: %[1]d", pods), "sleep 0.2")).end()
		assert.Equal(t, exitOK, got.status)
		assert.Equal(t, notes, strings.Count(got.err, "Pods are held back: the limit on open files (ulimit -n) lets containers run 4 at a time"))
	}
}

func TestFullDiskIsAnErrorAndLosesNothing(t *testing.T) {
	dir := t.TempDir()
	mark, state := filepath.Join(dir, "mark"), filepath.Join(dir, "state")
	first := shellJob("first", "", "", "echo ran >> "+mark)

	got := startChild(t, "ulimit -f 8", first, "--state", state).end()
	assert.Equal(t, exitError, got.status)
	assert.Contains(t, got.err, "cannot create the state")
	assert.NoFileExists(t, filepath.Join(state, store.FileName))

	require.Equal(t, exitOK, startChild(t, "", first, "--state", state).end().status)
	both := first + shellJob("large", "", "", "echo ran >> "+mark+" #"+strings.Repeat("x", 100_000))
	got = startChild(t, "ulimit -f "+strconv.Itoa(len(stateFile(t, state))/1024), both, "--state", state).end()
	assert.Equal(t, exitError, got.status)
	assert.Contains(t, got.err, "cannot write the state")
	assert.NotContains(t, got.out, "pod/")

	require.Equal(t, exitOK, startChild(t, "", both, "--state", state).end().status)
	ran, err := os.ReadFile(mark)
	require.NoError(t, err)
	assert.Equal(t, "ran\nran\n", string(ran))
}

func TestKilledAtRandomMomentsAndResumed(t *testing.T) {
	var kills, lost atomic.Int64
	t.Cleanup(func() { t.Logf("%d runs, %d kills, %d Pods reported lost", *crashRuns, kills.Load(), lost.Load()) })
	for run := range *crashRuns {
		t.Run(strconv.Itoa(run), func(t *testing.T) {
			t.Parallel()
			k, l := killAndResume(t, run)
			kills.Add(int64(k))
			lost.Add(int64(l))
		})
	}
}

// killAndResume takes one Job to its end, through several deaths of jobrun.
func killAndResume(t *testing.T, run int) (kills, lost int) {
	random, dir := rand.New(rand.NewPCG(1, uint64(run))), t.TempDir()
	manifest := podsJob(t, dir, "completions: 50, parallelism: 5, backoffLimit: 0", "10ms")
	var saved jobctl.IndexSet
	checked := 0
	// checkLog looks at the Pods that have started since it last did.
	checkLog := func() {
		log, _ := os.ReadFile(filepath.Join(dir, "log"))
		for line := range strings.Lines(string(log[checked:])) {
			var index int32
			var alone bool
			_, err := fmt.Sscan(line, &index, &alone)
			require.NoError(t, err)
			require.False(t, saved.Contains(index), "index %d ran after its success was saved", index)
			require.True(t, alone, "index %d ran twice at once", index)
		}
		checked, saved = len(log), savedStatus(t, dir).CompletedIndexes
	}

	for range 2 + random.IntN(3) {
		c := startChild(t, "", manifest, "--state", dir)
		// Some die as they start or recover, and the others among their Pods.
		if random.IntN(3) > 0 && saved.Len() < 50 {
			for c.scan() && !strings.Contains(c.lines.Text(), "created") {
				continue
			}
		}
		time.Sleep(time.Duration(random.Int64N(int64(60 * time.Millisecond))))
		_ = c.Process.Kill()
		got := c.end()
		require.Contains(t, []int{-1, exitOK}, got.status, got.err)
		if lost += strings.Count(got.out, " lost "); got.status != exitOK {
			kills++
		}
		checkLog()
	}
	got := startChild(t, "", manifest, "--state", dir).end()
	require.Equal(t, exitOK, got.status, "%s%s", got.out, got.err)
	lost += strings.Count(got.out, " lost ")
	checkLog()
	require.True(t, savedStatus(t, dir).Is(jobctl.Complete))
	assertNoProcessLeft(t, dir)
	locks, _ := filepath.Glob(filepath.Join(dir, "lock-*"))
	require.Len(t, locks, 50, "every index has run")
	return kills, lost
}
