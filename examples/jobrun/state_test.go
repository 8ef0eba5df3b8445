package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/jobplan/jobplan/examples/jobrun/internal/store"
	"github.com/jobplan/jobplan/jobctl"
)

// summary is the text after the events.
func (o outcome) summary() string {
	_, summary, _ := strings.Cut(o.out, "\nName:")
	return summary
}

func TestResumedSimulationEndsAsAnUnbrokenOneDoes(t *testing.T) {
	manifests := []string{
		job("plain", "", "completions: 9, parallelism: 3"),
		job("queue", "", "parallelism: 3, ttlSecondsAfterFinished: 30"),
		job("indexed", `{"runTimeoutSeconds":50}`, "completionMode: Indexed, completions: 6, parallelism: 4, backoffLimitPerIndex: 2"),
		restarting(job("restarting", "", "completions: 4, parallelism: 2, activeDeadlineSeconds: 400")),
	}
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		policy := rapid.SampledFrom([]string{"Allow", "Forbid", "Replace"}).Draw(t, "policy")
		manifest := strings.Join(manifests, "") + cronJob("* * * * *", "", "concurrencyPolicy: "+policy, "completions: 2, backoffLimit: 1")
		entry := rapid.Custom(func(t *rapid.T) string {
			return fmt.Sprintf("%ds:%d", rapid.IntRange(0, 90).Draw(t, "seconds"), rapid.IntRange(0, 1).Draw(t, "code"))
		})
		pods := strings.Join(rapid.SliceOfN(entry, 1, 8).Draw(t, "pods"), ",")
		dir, err := os.MkdirTemp(root, "")
		require.NoError(t, err)

		elapsed := 0
		for _, more := range rapid.SliceOfN(rapid.IntRange(1, 150), 1, 3).Draw(t, "stops") {
			elapsed += more
			got := simulate(manifest, "--pods", pods, "--state", dir, "--for", fmt.Sprint(elapsed, "s"))
			require.Empty(t, got.err)
		}
		want := simulate(manifest, "--pods", pods, "--for", "10m").summary()
		require.NotEmpty(t, want)
		require.Equal(t, want, simulate(manifest, "--pods", pods, "--for", "10m", "--state", dir).summary())
	})
}

func TestFinishedWorkIsNotRunAgain(t *testing.T) {
	manifest := job("kept", "", "") + job("expired", "", "ttlSecondsAfterFinished: 0") +
		strings.Replace(job("generated-", "", ""), "name: generated", "generateName: generated", 1)
	for pods, status := range map[string]int{"1s": exitOK, "1s:1": exitFailed} {
		dir := t.TempDir()
		first := jobrun(manifest, "run", "-", "--state", dir, "--pods", pods)
		again := jobrun(manifest, "run", "-", "--state", dir)
		assert.Equal(t, status, again.status)
		assert.NotContains(t, again.out, "pod/")
		assert.Equal(t, 3, strings.Count(again.out, "it has finished, and is not run again"))
		assert.Equal(t, first.summary(), again.summary())
	}
}

func TestCronJobKeepsItsLastTickAcrossDowntime(t *testing.T) {
	for extensions, want := range map[string][]int{``: {1, 5}, `"catchUp":3`: {1, 3, 4, 5}, `"missedStartLimit":4`: {1}} {
		dir, manifest := t.TempDir(), cronJob("@hourly", extensions, "successfulJobsHistoryLimit: 9", "")
		simulate(manifest, "--state", dir, "--for", "90m")
		var hours []int
		for _, j := range simulate(manifest, "--state", dir, "--start", "2030-01-01T05:30:00Z", "--for", "1m", "-o", "json").document(t).Jobs {
			hours = append(hours, j.ScheduledAt.Hour())
		}
		assert.Equal(t, want, hours, extensions)
	}
}

func TestEditedManifestIsAppliedAsAnUpdate(t *testing.T) {
	dir := t.TempDir()
	run := func(manifest, until string) []string {
		return simulate(manifest, "--state", dir, "--for", until, "-o", "json").document(t).lives()
	}
	assert.Equal(t, []string{"0-"}, run(job("j", "", "completions: 3"), "4s"))
	suspended := job("j", "", "completions: 3, suspend: true")
	assert.Equal(t, []string{"0-4:143"}, run(suspended, "5s"))
	moved := func(manifest string) string {
		return strings.Replace(manifest, "restartPolicy", "nodeSelector: {zone: b}, restartPolicy", 1)
	}
	assert.Equal(t, []string{""}, run(moved(suspended), "5s"))
	assert.Equal(t, []string{"4-14:0 4-14:0 4-14:0"}, run(moved(job("j", "", "completions: 3, parallelism: 3")), "1m"))
}

func TestEditedCronJobGoesOnWithItsNewSchedule(t *testing.T) {
	dir := t.TempDir()
	simulate(cronJob("@hourly", "", "", ""), "--state", dir, "--for", "90m")
	got := simulate(cronJob("45 * * * *", "", "", "completions: 2"), "--state", dir, "--for", "130m")
	assert.Contains(t, got.out, "cronjob/tick restored from the state, and updated")
	assert.Regexp(t, `DURATION\n.* 1/1 .*\n.* 2/2 .*\n$`, got.out)
	assert.Contains(t, got.out, "01:45:00Z  cronjob/tick Planned")
}

func TestEditOfAFixedFieldIsRefusedByFieldAndWritesNothing(t *testing.T) {
	dir, manifest := t.TempDir(), job("j", "", "completions: 3")
	simulate(manifest, "--state", dir, "--for", "1s")
	before := stateFile(t, dir)
	for want, edit := range map[string][2]string{
		"spec.completions: can be changed only":                          {"completions: 3", "completions: 4"},
		"spec.template.spec.containers[0].command[2]: cannot be changed": {"true", "false"},
		"spec.template.spec.restartPolicy: cannot be changed":            {"Never", "OnFailure"},
		"spec.template.spec.nodeSelector.a: can be changed only while":   {"restartPolicy", "nodeSelector: {a: b}, restartPolicy"},
	} {
		got := simulate(job("new", "", "")+strings.Replace(manifest, edit[0], edit[1], 1), "--state", dir)
		assert.Equal(t, outcome{status: exitError, err: got.err}, got)
		assert.Contains(t, got.err, `Job "j": `+want)
		assert.Equal(t, 1, strings.Count(got.err, "\n"), got.err)
	}
	assert.Equal(t, before, stateFile(t, dir))
}

func stateFile(t *testing.T, dir string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, store.FileName))
	require.NoError(t, err)
	return data
}

func TestObjectsThatLeaveTheManifestStayInTheState(t *testing.T) {
	dir := t.TempDir()
	simulate(job("a", "", ""), "--state", dir, "--for", "5s")
	assert.Contains(t, simulate(job("b", "", ""), "--state", dir).err, "not in the manifests (1)")
	assert.Equal(t, []string{"0-10:0"}, simulate(job("a", "", ""), "--state", dir, "-o", "json").document(t).lives())
}

func TestSimulatedOutcomesNeverPassForRealOnes(t *testing.T) {
	dir := t.TempDir()
	simulate(job("j", "", ""), "--state", dir)
	got := jobrun(job("j", "", ""), "run", "-", "--executor", "process", "--state", dir)
	assert.Equal(t, outcome{status: exitError, err: got.err}, got)
	assert.Contains(t, got.err, "--executor sim")
}

func TestStateDoesNotGrowWithTheRunsOfACronJob(t *testing.T) {
	dir := t.TempDir()
	for hours := range 3 {
		simulate(cronJob("* * * * *", "", "", ""), "--state", dir, "--for", fmt.Sprint(hours, "h59m30s"))
		assert.Len(t, engineRecords(t, dir), 1+3+4*3, "the header, three values for the CronJob, and four for each Job of its history")
	}
}

func engineRecords(t *testing.T, dir string) map[string][]byte {
	t.Helper()
	s, err := store.Open(dir)
	require.NoError(t, err)
	defer s.Close()
	records, err := s.Section("engine").Load()
	require.NoError(t, err)
	return records
}

func TestDamagedRecordIsAnErrorAndIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	simulate(job("j", "", ""), "--state", dir)
	s, err := store.Open(dir)
	require.NoError(t, err)
	require.NoError(t, s.Section("engine").Write(map[string][]byte{"definition/x": []byte("{")}))
	require.NoError(t, s.Close())

	before := stateFile(t, dir)
	got := simulate(job("j", "", ""), "--state", dir)
	assert.Equal(t, outcome{status: exitError, err: got.err}, got)
	assert.Contains(t, got.err, "is damaged")
	assert.Equal(t, before, stateFile(t, dir))
}

// The fixture is the state after the first 100 s of this run. Every later release must open it.
func TestStateOfVersion1Resumes(t *testing.T) {
	fixture, dir := filepath.Join("testdata", "state-v1"), t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(fixture)))
	got := jobrun("", "run", filepath.Join(dir, "jobs.yaml"), "--state", dir, "--start", start, "--pods", "30s,50s,95s:1,50s", "--for", "200s", "-o", "json")
	d := got.document(t)
	assert.Equal(t, []string{"105-155:0", "60-110:0", "120-150:0 120-170:0", "180- 180-"}, d.lives())
	assert.Equal(t, "0-2", d.Jobs[0].Status.CompletedIndexes.String())
	assert.EqualValues(t, 1, d.Jobs[0].Status.Failed)
	assert.EqualValues(t, 2, d.Jobs[1].Status.Succeeded)
	assert.Equal(t, startTime.Add(3*time.Minute), d.CronJobs[0].Status.LastScheduleTime)
}

// This fixture has the same objects, and a set that has restarted once.
func TestStateOfVersion2Resumes(t *testing.T) {
	fixture, dir := filepath.Join("testdata", "state-v2"), t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(fixture)))
	d := jobrun("", "run", filepath.Join(dir, "jobs.yaml"), "--state", dir, "--start", start, "--for", "200s", "-o", "json",
		"--pods", "30s,50s,95s:1,50s", "--pods", "work=70s:1,60s").document(t)
	assert.Equal(t, []string{"105-155:0", "60-110:0", "70-130:0", "120-150:0 120-170:0", "180- 180-"}, d.lives())
	assert.Equal(t, "0-2", d.Jobs[0].Status.CompletedIndexes.String())
	assert.EqualValues(t, "Completed", d.JobSets[0].Status.TerminalState)
	assert.EqualValues(t, 1, d.JobSets[0].Status.Restarts)
}

// savedStatus returns the status of the only Job of a state, if it has one yet.
func savedStatus(t *testing.T, dir string) jobctl.Status {
	t.Helper()
	var standing struct{ Job jobctl.Status }
	if _, err := os.Stat(filepath.Join(dir, store.FileName)); err == nil {
		for key, record := range engineRecords(t, dir) {
			if strings.HasPrefix(key, "standing/") {
				require.NoError(t, json.Unmarshal(record, &standing))
			}
		}
	}
	return standing.Job
}
