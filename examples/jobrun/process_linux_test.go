package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestProcessThatLeavesItsGroupAndEnvironmentIsKilled(t *testing.T) {
	dir := t.TempDir()
	got := startChild(t, "cd '"+dir+"'", shellJob("j", "", "",
		`(setsid env -i /bin/sh -c 'echo $$$$ >pid; exec sleep 600' >/dev/null 2>&1 &); until test -s pid; do sleep 0.01; done`)).end()
	require.Equal(t, exitOK, got.status, got.err)
	pid, err := os.ReadFile(filepath.Join(dir, "pid"))
	require.NoError(t, err)
	assert.NoDirExists(t, "/proc/"+strings.TrimSpace(string(pid)))
}

func TestPodsThatAreStoppedOnAFullDiskAreNotLost(t *testing.T) {
	dir := t.TempDir()
	// onSmallDisk runs a script that alone sees a file system of 2 MiB.
	onSmallDisk := func(script string) *exec.Cmd {
		self, err := os.Executable()
		require.NoError(t, err)
		cmd := exec.CommandContext(t.Context(), "unshare", "-Urm", "sh", "-c", "mount -t tmpfs -o size=2m none disk || exit\n"+script, self)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), roleVariable+"=jobrun", "GORACE="+promptExit)
		return cmd
	}
	require.NoError(t, os.Mkdir(filepath.Join(dir, "disk"), 0o700))
	if out, err := onSmallDisk("true").CombinedOutput(); err != nil {
		t.Skipf("cannot mount a file system: %v: %s", err, out)
	}

	// The last Pod fills the disk and stops jobrun, which then has much to write.
	manifest := shellJob("j", "", "completionMode: Indexed, completions: 60, parallelism: 60, backoffLimit: 0", `
		test -e resumed && exit
		test $JOB_COMPLETION_INDEX = 59 && { cat /dev/zero >disk/junk; kill $PPID; }
		exec sleep 600`)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "job.yaml"), []byte(manifest), 0o600))
	out, err := onSmallDisk(`run() { "$0" run job.yaml --executor process --state disk; }
		run; rm disk/junk; touch resumed; run`).CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Contains(t, string(out), "interrupted")
	assert.NotContains(t, string(out), " lost ")
	assert.Contains(t, string(out), "60 Succeeded / 0 Failed")
}
