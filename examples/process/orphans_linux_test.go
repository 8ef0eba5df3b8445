package process_test

import (
	"fmt"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// daemon starts a process that has lost its parent, its session and its environment,
// and waits until it has written its id to a file.
func daemon(file string) string {
	return fmt.Sprintf("(setsid env -i sh -c 'echo $$ >%[1]s.new; mv %[1]s.new %[1]s; exec sleep 600' >/dev/null 2>&1 &); ", file) + until(file)
}

func TestADaemonWithNoMarkLastsAsLongAsItsContainer(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	// The first container outlasts a sweep. The second ends when the first one's daemon has been reaped.
	pod := fmt.Sprintf("initContainers: [%s], containers: [%s]",
		sh("first", daemon("a")+"(true &); sleep 1.5; kill -0 $(cat a) && echo spared >seen"),
		sh("second", "for i in $(seq 600); do [ -e /proc/$(cat a) ] || { echo reaped >>seen; break; }; sleep 0.1; done; "+daemon("b")))
	require.NoError(t, startRunner(t, dir, once, pod).Wait())
	assert.Equal(t, []string{"spared", "reaped"}, words(filepath.Join(dir, "seen")))
	require.Len(t, words(filepath.Join(dir, "b")), 1)
	assert.Zero(t, living(words(filepath.Join(dir, "b"))...))
}

func TestChildrenThatTheProgramCameWithAreLeftAlone(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	runner := startRunner(t, dir, once, only(sh("main", "true")),
		"exec 2>/dev/null; sleep 600 & echo $! >pids", "setsid sh -c 'echo $$ >>pids; : >up; exec sleep 600' & "+until("up"))
	require.NoError(t, runner.Wait())
	pids := words(filepath.Join(dir, "pids"))
	assert.Equal(t, 2, living(pids...))
	for _, text := range pids {
		pid, err := strconv.Atoi(text)
		require.NoError(t, err)
		assert.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	}
}

func TestTheWatchdogKillsWhatHasLeftItsGroup(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	runner := startRunner(t, dir, once, only(sh("main", "timeout 600 sh -c 'echo $PPID $$ >pids; exec sleep 600'; true")))
	var pids []string
	eventually(t, func() bool { pids = words(filepath.Join(dir, "pids")); return len(pids) == 2 })
	require.Equal(t, 2, living(pids...))
	kill(runner)
	eventually(t, func() bool { return living(pids...) == 0 })
}
