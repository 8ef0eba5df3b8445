package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/jobplan/jobplan/jobctl/jobset"
)

// training returns a set of two workers and the launcher that decides it.
func training(settings, workers, launcher string) string {
	return fmt.Sprintf("---\n{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {name: train}, spec: {replicatedJobs: ["+
		"{name: workers, replicas: 2, template: {%s}}, {name: launcher, dependsOn: [{name: workers, status: Ready}], template: {%s}}], "+
		"successPolicy: {operator: All, targetReplicatedJobs: [launcher]}, %s}}\n",
		jobSpec("", "", "backoffLimit: 0", workers), jobSpec("", "", "backoffLimit: 0", launcher), settings)
}

func simulatedSet(settings string) string { return training(settings, "true", "true") }

func TestAChildsFatesGoOnAcrossRestarts(t *testing.T) {
	flags := []string{"--pods", "launcher=5s:1,7s:1,40s", "--pods", "1h", "-o", "json"}
	got := simulate(simulatedSet("failurePolicy: {maxRestarts: 2}"), flags...)
	d := got.document(t)
	assert.Equal(t, exitOK, got.status, "a child's failure is not the run's")
	assert.Equal(t, []string{
		"0-5:143", "0-5:143", "0-5:1", "5-12:143", "5-12:143", "5-12:1", "12-52:143", "12-52:143", "12-52:0",
	}, d.lives())
	assert.Equal(t, "train-launcher-0", d.Jobs[5].Name)
	require.Len(t, d.JobSets, 1)
	assert.Equal(t, []any{"train", jobset.Completed, int32(2)}, []any{d.JobSets[0].Name, d.JobSets[0].Status.TerminalState, d.JobSets[0].Status.Restarts})

	got = simulate(simulatedSet("failurePolicy: {maxRestarts: 1}"), flags[:4]...)
	assert.Equal(t, exitFailed, got.status)
	assert.Contains(t, got.summary(), "Failed (ReachedMaxRestarts)")
	assert.Regexp(t, `workers +0/2 +0 +0 +0 Active / 0 Succeeded / 0 Failed / 4 Stopped\n +launcher +0/1 +1 +0 +0 Active / 0 Succeeded / 2 Failed`, got.summary())
}

func TestAScriptForNoRoleIsRefused(t *testing.T) {
	for pods, want := range map[string]string{
		"worker=5s":               `no JobSet in the files has a role named "worker"`,
		"workers=5s,launcher=10s": "give each role a --pods of its own",
		"workers=":                "entry 1",
	} {
		got := simulate(simulatedSet(""), "--pods", pods)
		assert.Equal(t, exitError, got.status)
		assert.Contains(t, got.err, want)
	}
}

func TestASetThatWouldRestartForEverIsGivenUp(t *testing.T) {
	for _, action := range []string{"RestartJobSetAndIgnoreMaxRestarts", "RestartJobAndIgnoreMaxRestarts"} {
		set := simulatedSet("failurePolicy: {rules: [{action: " + action + "}]}")
		for _, flags := range [][]string{{"--pods", "5s:1"}, {"--pods", "0s:1", "--for", "1h"}} {
			got := simulate(set, flags...)
			assert.Equal(t, exitFailed, got.status)
			assert.Contains(t, got.out, "would restart it for ever", "%s %v", action, flags)
		}
		assert.Equal(t, exitOK, simulate(set, "--pods", "5s:1", "--for", "2h").status, "time ends it")
	}
}

func TestAResumedSetEndsAsAnUnbrokenOneDoes(t *testing.T) {
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		action := rapid.SampledFrom([]string{"RestartJobSet", "RestartJob"}).Draw(t, "action")
		set := simulatedSet("ttlSecondsAfterFinished: 30, failurePolicy: {maxRestarts: 4, rules: [{action: " + action + "}]}")
		script := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) string {
			return fmt.Sprintf("%ds:%d", rapid.IntRange(0, 60).Draw(t, "seconds"), rapid.IntRange(0, 1).Draw(t, "code"))
		}), 1, 5)
		flags := []string{"-o", "json"}
		for _, role := range []string{"workers", "launcher"} {
			flags = append(flags, "--pods", role+"="+strings.Join(script.Draw(t, role), ","))
		}
		want := simulate(set, flags...)
		dir, err := os.MkdirTemp(root, "")
		require.NoError(t, err)
		flags, elapsed := append(flags, "--state", dir), 0
		for _, more := range rapid.SliceOfN(rapid.IntRange(1, 60), 1, 3).Draw(t, "stops") {
			elapsed += more
			require.NotEqual(t, exitError, simulate(set, append(flags, "--for", fmt.Sprint(elapsed, "s"))...).status)
		}
		got := simulate(set, flags...)
		require.Equal(t, want.status, got.status)
		require.Equal(t, want.document(t).JobSets, got.document(t).JobSets)
	})
}

func TestASetIsSuspendedAndResumedByEdits(t *testing.T) {
	flags := []string{"--state", t.TempDir(), "--pods", "1m"}
	require.Empty(t, simulate(simulatedSet(""), append(flags, "--for", "10s")...).err)
	got := simulate(training("", "true", "false"), flags...)
	assert.Equal(t, exitError, got.status)
	assert.Contains(t, got.err, "spec.replicatedJobs[1].template.spec.template.spec.containers[0].command[2]: cannot be changed (the state has this JobSet")
	assert.Contains(t, simulate(simulatedSet("suspend: true"), flags...).out, "jobset/train can make no more progress (SuspendedJobs)")
	resumed := simulate(simulatedSet(""), flags...).out
	assert.Contains(t, resumed, "00:01:10Z  jobset/train Completed")
	assert.NotContains(t, resumed, "can make no more progress")
	assert.Contains(t, simulate(simulatedSet(""), flags...).out, "it has finished, and is not run again")
}
