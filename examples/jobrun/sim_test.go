package main

import (
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/jobctl"
)

func TestFinishedJobReportsSelectorLabelsCountsTimesAndDeadline(t *testing.T) {
	got := simulate(job("pi", "", "parallelism: 2, completions: 3, activeDeadlineSeconds: 300"), "--pods", "5s:1,20s:0")
	assert.Equal(t, outcome{out: `2030-01-01T00:00:00Z  job/pi Started
2030-01-01T00:00:00Z  pod/pi-0-twmb95-1 created
2030-01-01T00:00:00Z  pod/pi-1-twmb95-1 created
2030-01-01T00:00:05Z  pod/pi-0-twmb95-1 failed (exit code 1)
2030-01-01T00:00:05Z  job/pi waiting (RetryDelay): 10s, until 2030-01-01T00:00:15Z
2030-01-01T00:00:15Z  pod/pi-0-twmb95-2 created
2030-01-01T00:00:20Z  pod/pi-1-twmb95-1 succeeded
2030-01-01T00:00:20Z  pod/pi-2-twmb95-1 created
2030-01-01T00:00:35Z  pod/pi-0-twmb95-2 succeeded
2030-01-01T00:00:40Z  pod/pi-2-twmb95-1 succeeded
2030-01-01T00:00:40Z  job/pi Complete (CompletionsReached): Enough Pods have succeeded

Name:                     pi
Namespace:                default
Selector:                 batch.kubernetes.io/controller-uid=915bead6-999f-8a75-932c-b88f26603b0a
Labels:                   batch.kubernetes.io/controller-uid=915bead6-999f-8a75-932c-b88f26603b0a
                          batch.kubernetes.io/job-name=pi
                          controller-uid=915bead6-999f-8a75-932c-b88f26603b0a
                          job-name=pi
Annotations:              <none>
Parallelism:              2
Completions:              3
Completion Mode:          NonIndexed
Suspend:                  false
Backoff Limit:            6
Start Time:               Tue, 01 Jan 2030 00:00:00 +0000
Completed At:             Tue, 01 Jan 2030 00:00:40 +0000
Duration:                 40s
Active Deadline Seconds:  300s
Pods Statuses:            0 Active (0 Ready) / 3 Succeeded / 1 Failed
Status:                   Complete (CompletionsReached): Enough Pods have succeeded
`}, got)
}

func TestSimulationIsTheDefaultAndRunsNoCommand(t *testing.T) {
	mark := filepath.Join(t.TempDir(), "ran")
	got := jobrun(shellJob("touch", "", "", "touch "+mark), "run", "-")
	assert.Equal(t, exitOK, got.status)
	assert.Contains(t, got.out, "job/touch Complete")
	assert.NoFileExists(t, mark)
}

func TestJobFeatures(t *testing.T) {
	const indexed = "completionMode: Indexed, completions: 3, parallelism: 3"
	const on42 = "podFailurePolicy: {rules: [{action: %s, onExitCodes: {operator: In, values: [42]}}]}"
	for name, c := range map[string]struct {
		manifest, pods, lives string
		reason                jobctl.Reason
	}{
		"waves":      {job("j", "", "completions: 3, parallelism: 2"), "5s", "0-5:0 0-5:0 5-10:0", jobctl.ReasonCompletionsReached},
		"work queue": {job("j", "", "parallelism: 2"), "5s,9s:1", "0-5:0 0-9:1", jobctl.ReasonCompletionsReached},
		"backoff limit": {job("j", "", "completions: 10, parallelism: 3, backoffLimit: 4"), "5s:1",
			"0-5:1 0-5:1 0-5:1 45-50:1 45-50:1 45-50:1", jobctl.ReasonBackoffLimitExceeded},
		"deadline":         {job("j", "", "activeDeadlineSeconds: 300"), "400s", "0-300:143", jobctl.ReasonDeadlineExceeded},
		"restart in place": {restarting(job("j", "", "")), "5s:1,5s:1,7s", "0-27:0", jobctl.ReasonCompletionsReached},
		"limit per index": {job("j", "", indexed+", backoffLimitPerIndex: 1"), "1s,1s,5s:1",
			"0-1:0 0-1:0 0-5:1 15-20:1", jobctl.ReasonFailedIndexes},
		"success policy": {job("j", "", indexed+", successPolicy: {rules: [{succeededIndexes: '1'}]}"), "1h,5s,1h",
			"0-5:143 0-5:0 0-5:143", jobctl.ReasonSuccessPolicy},
		"failure policy": {job("j", "", fmt.Sprintf(on42, "FailJob")), "5s:42", "0-5:42", jobctl.ReasonPodFailurePolicy},
		"own retry curve": {job("j", `{"backoff":{"baseSeconds":1,"factorPercent":300}}`, ""), "1s:1,1s:1,1s",
			"0-1:1 2-3:1 6-7:0", jobctl.ReasonCompletionsReached},
		"run timeout": {job("j", `{"runTimeoutSeconds":30}`, ""), "1h,5s", "0-30:143 40-45:0", jobctl.ReasonCompletionsReached},
		"no delay after ignored": {job("j", `{"noDelayAfterIgnored":true}`, "backoffLimit: 0, "+fmt.Sprintf(on42, "Ignore")), "5s:42,5s",
			"0-5:42 5-10:0", jobctl.ReasonCompletionsReached},
		"chosen indexes": {job("j", `{"indexes":"2"}`, indexed), "5s", "0-5:0", jobctl.ReasonCompletionsReached},
		"many retries that do end": {job("j", `{"backoff":{"baseSeconds":1,"capSeconds":1}}`, "backoffLimit: 2500"), "1s:1",
			"", jobctl.ReasonBackoffLimitExceeded},
		"endless retries with a deadline": {job("j", "", "activeDeadlineSeconds: 3000000, "+fmt.Sprintf(on42, "Ignore")), "1s:42",
			"", jobctl.ReasonDeadlineExceeded},
	} {
		t.Run(name, func(t *testing.T) {
			got := simulate(c.manifest, "--pods", c.pods, "-o", "json")
			d := got.document(t)
			if c.lives != "" {
				assert.Equal(t, []string{c.lives}, d.lives())
			}
			verdict, _ := d.Jobs[0].Status.Verdict()
			assert.Equal(t, c.reason, verdict.Reason)
			assert.Equal(t, map[jobctl.State]int{jobctl.Complete: exitOK, jobctl.Failed: exitFailed}[verdict.Type], got.status)
		})
	}
}

func TestCronJobFeatures(t *testing.T) {
	const backfill = `"backfill":{"request":1,"from":"2029-12-31T23:50:00Z","to":"2029-12-31T23:55:00Z"}`
	for name, c := range map[string]struct {
		extensions, settings, jobSettings, pods string
		lives                                   []string
		status                                  int
	}{
		"Allow":                    {pods: "7m", lives: []string{"300-720:0", "600-", "900-"}},
		"Forbid":                   {settings: "concurrencyPolicy: Forbid", pods: "7m", lives: []string{"300-720:0", "900-"}},
		"Forbid, ending on a tick": {settings: "concurrencyPolicy: Forbid", pods: "5m", lives: []string{"300-600:0", "600-900:0", "900-"}},
		"Replace":                  {settings: "concurrencyPolicy: Replace", jobSettings: "backoffLimit: 0", pods: "7m", lives: []string{"300-600:143", "600-900:143", "900-"}},
		"queue":                    {extensions: `"queue":true`, settings: "concurrencyPolicy: Forbid", pods: "7m", lives: []string{"300-720:0", "720-"}},
		"maxConcurrent":            {extensions: `"maxConcurrent":2`, pods: "1h", lives: []string{"300-", "600-"}},
		"trigger while suspended":  {extensions: `"trigger":1`, settings: "suspend: true", pods: "1m", lives: []string{"0-60:0"}},
		"backfill":                 {extensions: backfill, settings: "concurrencyPolicy: Forbid", pods: "6m", lives: []string{"0-360:0", "360-720:0", "900-"}},
		"pause, with no time to live": {extensions: `"pauseAfterFailures":2`, jobSettings: "backoffLimit: 0, ttlSecondsAfterFinished: 0", pods: "1s:1",
			lives: []string{"300-301:1", "600-601:1"}, status: exitFailed},
	} {
		t.Run(name, func(t *testing.T) {
			got := simulate(cronJob("*/5 * * * *", c.extensions, c.settings, c.jobSettings), "--pods", c.pods, "--for", "15m", "-o", "json")
			assert.Equal(t, c.lives, got.document(t).lives())
			assert.Equal(t, c.status, got.status)
		})
	}
}

func TestJitterDelaysRunsWithinItsWindow(t *testing.T) {
	d := simulate(cronJob("@hourly", `"jitterSeconds":600`, "", ""), "-o", "json").document(t)
	delays := map[time.Duration]bool{}
	for _, j := range d.Jobs {
		delay := j.Pods[0].Created.Sub(*j.ScheduledAt)
		assert.True(t, 0 <= delay && delay < 10*time.Minute, delay)
		delays[delay] = true
	}
	assert.Greater(t, len(delays), 10)
}

// jittered returns a Job in which each index has a retry delay of its own.
func jittered(completions, parallelism int, extensions, settings string) string {
	return job("j", `{"backoff":{"jitterPercent":50}`+extensions+`}`,
		fmt.Sprintf("completionMode: Indexed, completions: %d, parallelism: %d, backoffLimitPerIndex: 1%s", completions, parallelism, settings))
}

func TestJitteredRetriesAreExactUnlessThousandsWaitAtOnce(t *testing.T) {
	for _, c := range []struct{ completions, parallelism, instants int }{{200, 200, 200}, {3, 5000, 3}, {1001, 1001, 5}} {
		got := simulate(jittered(c.completions, c.parallelism, "", ""), "--pods", "1s:1", "-o", "json")
		pods, retries := got.document(t).Jobs[0].Pods, map[time.Time]bool{}
		require.Len(t, pods, 2*c.completions)
		for _, pod := range pods[c.completions:] {
			retries[*pod.Created] = true
		}
		assert.Len(t, retries, c.instants)
		assert.Equal(t, c.instants < c.completions, strings.Count(got.err, "up to 1s late") == 1, got.err)
	}

	// All Pods of this Job share one delay.
	shared := simulate(job("j", `{"backoff":{"jitterPercent":50}}`, "completions: 2000, parallelism: 2000"), "--pods", "1s:1,1h", "-o", "json")
	assert.Empty(t, shared.err)
	assert.NotZero(t, shared.document(t).Jobs[0].Pods[2000].Created.Nanosecond())
}

func TestBatchedRetriesDelayNoDeadlineOrTimeout(t *testing.T) {
	d := simulate(jittered(1001, 1001, "", ", activeDeadlineSeconds: 8"), "--pods", "1s:1", "--start", "2030-01-01T00:00:00.25Z", "-o", "json").document(t)
	verdict, _ := d.Jobs[0].Status.Verdict()
	assert.Equal(t, jobctl.ReasonDeadlineExceeded, verdict.Reason)
	assert.Equal(t, 8250*time.Millisecond, verdict.LastTransitionTime.Sub(startTime))

	// The last index starts at 0.5 s, and times out among the retries of the others.
	script := "500ms," + strings.Repeat("1s:1,", 1000) + "7200ms,1s"
	last := simulate(jittered(1002, 1001, `,"runTimeoutSeconds":7`, ""), "--pods", script, "-o", "json").document(t).Jobs[0].Pods[1001]
	assert.Equal(t, 7*time.Second, last.Finished.Sub(*last.Created))
	assert.EqualValues(t, 143, *last.ExitCode)
}

func TestRetryDelayIsNotMistakenForAnEarlierTimeoutOrDeadline(t *testing.T) {
	manifest := job("j", `{"backoff":{"baseSeconds":60},"runTimeoutSeconds":30}`, "parallelism: 2, completions: 2, activeDeadlineSeconds: 100")
	got := simulate(manifest, "--pods", "5s:1,1h").out
	assert.Equal(t, []string{
		"00:00:05Z  job/j waiting (RetryDelay): 1m, until 2030-01-01T00:01:05Z",
		"00:00:30Z  job/j waiting (RetryDelay): 2m, until 2030-01-01T00:02:30Z",
	}, regexp.MustCompile(`[\d:]+Z  job/j waiting.*`).FindAllString(got, -1))
	assert.Contains(t, got, "00:01:40Z  job/j Failed (DeadlineExceeded)")
}

func TestHistoryLimitsAndTimeToLiveRemoveJobs(t *testing.T) {
	got := simulate(cronJob("*/5 * * * *", "", "successfulJobsHistoryLimit: 2", ""), "--for", "59m").out
	assert.Equal(t, 9, strings.Count(got, "deleted (HistoryLimit)"))
	assert.Contains(t, got, "11 Started / 0 Active / 11 Succeeded / 0 Failed / 0 Replaced")
	assert.Regexp(t, `DURATION\n(  tick-\d+ +Complete +1/1 +10s\n){2}$`, got)

	assert.Contains(t, simulate(job("j", "", "ttlSecondsAfterFinished: 60")).out, "2030-01-01T00:01:10Z  job/j deleted (TTLExpired)")
}

func TestRunThatCanMakeNoProgressSaysSoAndEnds(t *testing.T) {
	const ignore = "podFailurePolicy: {rules: [{action: Ignore, onExitCodes: {operator: In, values: [1]}}]}"
	for name, c := range map[string]struct{ manifest, flags, reason string }{
		"suspended Job":      {job("j", "", "suspend: true"), "", "JobSuspended"},
		"no parallelism":     {job("j", "", "parallelism: 0"), "", "NoParallelism"},
		"suspended CronJob":  {cronJob("@hourly", "", "suspend: true", ""), "", "CronJobSuspended"},
		"no ticks":           {cronJob("0 0 30 2 *", "", "", ""), "", "NoTicks"},
		"ignored failures":   {job("j", "", ignore), "--pods 1s:1", "EndlessRetries"},
		"no backoff limit":   {job("j", "", "backoffLimit: 2147483647, parallelism: 3"), "--pods 1s:1", "EndlessRetries"},
		"endless restarts":   {restarting(job("j", "", "backoffLimit: 2147483647")), "--pods 1s:1", "EndlessRetries"},
		"time stands still":  {job("j", `{"noDelayAfterIgnored":true}`, ignore), "--pods 0s:1 --for 1h", "EndlessRetries"},
		"after some success": {job("j", "", "completions: 2, "+ignore), "--pods 1s,1s:1", "EndlessRetries"},
	} {
		t.Run(name, func(t *testing.T) {
			want := "can make no more progress (" + c.reason + ")"
			got := simulate(c.manifest+job("other", "", "backoffLimit: 0"), strings.Fields(c.flags)...)
			assert.Equal(t, 1, strings.Count(got.out, want))
			assert.Regexp(t, "job/other (Complete|Failed)", got.out)

			got = simulate(c.manifest, append(strings.Fields(c.flags), "-o", "json")...)
			got.document(t)
			assert.Contains(t, got.err, want)
			if c.reason == "EndlessRetries" {
				assert.Equal(t, exitFailed, got.status)
			} else {
				assert.Equal(t, exitOK, got.status)
			}
		})
	}
}

func TestJobThatIsGivenUpCountsItsLastFailure(t *testing.T) {
	got := simulate(job("j", "", "backoffLimit: 2147483647"), "--pods", "1s:1")
	assert.Contains(t, got.out, "given up after 1000 failures")
	assert.Regexp(t, `0 Succeeded / 1000 Failed\nStatus: +GivenUp \(EndlessRetries\)`, got.summary())
}

func TestSimulatedCronJobStopsAfterAStatedDefault(t *testing.T) {
	got := simulate(cronJob("@hourly", "", "", ""), "-o", "json")
	assert.Len(t, got.document(t).Jobs, 24)
	assert.Contains(t, got.err, "simulating 24h")

	got = simulate(cronJob("@monthly", "", "", ""), "-o", "json")
	assert.Len(t, got.document(t).Jobs, 1)
	assert.Contains(t, got.err, "until 2030-02-02T00:00:00Z")
}

func TestSimulationEndsBeforeTheCalendarDoes(t *testing.T) {
	got := simulate(job("j", "", "completions: 100"), "--pods", "2000000h", "-o", "json")
	assert.EqualValues(t, 34, got.document(t).Jobs[0].Status.Succeeded)
	assert.Contains(t, got.err, "9999-01-01T00:00:00Z  stopping: time is up")
}

func TestJSONListsJobsAndPodsInOrderOfCreation(t *testing.T) {
	got := simulate(cronJob("* * * * *", "", "", "")+job("slow", "", "completionMode: Indexed, completions: 3, parallelism: 2"),
		"--pods", "30s,1h,5s", "--for", "2m", "-o", "json")
	d := got.document(t)
	assert.Equal(t, []string{"0-30:0 0- 30-35:0", "60-90:0", "120-"}, d.lives())
	assert.Equal(t, "slow", d.Jobs[0].Name)
	assert.Equal(t, jobctl.Ptr[int32](2), d.Jobs[0].Pods[2].Index)
	assert.Equal(t, startTime.Add(time.Minute), *d.Jobs[1].ScheduledAt)
	assert.Equal(t, "tick", d.CronJobs[0].Name)
	assert.Equal(t, startTime.Add(2*time.Minute), d.CronJobs[0].Status.LastScheduleTime)
	assert.Contains(t, got.out, `"scheduledAt":null`)
	assert.Contains(t, got.out, `"index":null,"created":"2030-01-01T00:02:00Z","finished":null,"exitCode":null}`)
}

func TestNamespacesTellJobsOfOneNameApart(t *testing.T) {
	got := simulate(job("j", "", "") + job("j, namespace: other", "", "")).out
	assert.Contains(t, got, "job/default/j Complete")
	assert.Contains(t, got, "job/other/j Complete")
}

func TestTheProjectsManifestsRun(t *testing.T) {
	files, err := filepath.Glob("../manifests/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		assert.Equal(t, exitOK, jobrun("", "check", "--executor", "process", file).status, file)
		assert.Contains(t, jobrun("", "run", "--pods", "1s", "--start", start, file).out, "Complete (CompletionsReached)", file)
	}
}

// BenchmarkCommand times whole commands, with their output thrown away.
func BenchmarkCommand(b *testing.B) {
	jobs := func(n int) string {
		var manifest strings.Builder
		for i := range n {
			manifest.WriteString(job(fmt.Sprint("job-", i), "", "completions: 10, parallelism: 3"))
		}
		return manifest.String()
	}
	million, minutely := job("j", "", "completions: 1000000, parallelism: 100"), cronJob("* * * * *", "", "", "")
	wide := func(parallelism, waves int) string {
		return job("j", "", fmt.Sprintf("parallelism: %d, completions: %d", parallelism, parallelism*waves))
	}
	apart := func(n int) string { return "run - --pods " + strings.Join(staggered(n), ",") }
	for _, c := range []struct{ name, manifest, args string }{
		{"million", million, "run -"},
		{"million-json", million, "run - -o json"},
		{"year", minutely, "run - --for 8760h"},
		{"year-json", minutely, "run - --for 8760h -o json"},
		{"apart-1000", wide(1000, 1), apart(1000)},
		{"apart-10000", wide(10_000, 1), apart(10_000)},
		{"apart-1000-replaced", wide(1000, 5), apart(1000)},
		{"apart-10000-replaced", wide(10_000, 5), apart(10_000)},
		{"hanging-24h", minutely, "run - --pods 10000h --for 24h"},
		{"hanging-240h", minutely, "run - --pods 10000h --for 240h"},
		{"5000-jobs", jobs(5000), "run -"},
		{"50000-jobs", jobs(50000), "run -"},
		{"50000-jobs-check", jobs(50000), "check -"},
		{"million-ticks", "", "next @hourly --zone America/New_York -n 1000000"},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				require.Equal(b, exitOK, console{strings.NewReader(c.manifest), io.Discard, io.Discard}.main(strings.Fields(c.args)))
			}
		})
	}
}

func TestASimulatedPodFailsAtItsOwnDeadline(t *testing.T) {
	manifest := strings.Replace(job("j", "", ""), "restartPolicy", "activeDeadlineSeconds: 20, restartPolicy", 1)
	for _, flags := range [][]string{nil, {"--state", t.TempDir()}} {
		got := simulate(manifest, append(flags, "--pods", "1h,20s", "-o", "json")...).document(t)
		assert.Equal(t, []string{"0-20:143 30-50:0"}, got.lives())
	}
}
