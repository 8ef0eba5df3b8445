package report

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/examples/jobrun/internal/runner"
	"github.com/jobplan/jobplan/examples/manifest"
	"github.com/jobplan/jobplan/jobctl/sim"
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func terminal(width int) Style { return Style{Width: func() int { return width }} }

// show simulates a Job and returns the text.
func show(t *testing.T, style Style, metadata, settings, restartPolicy, pods string) string {
	t.Helper()
	return showManifest(t, style, pods, fmt.Appendf(nil, "---\n{apiVersion: batch/v1, kind: Job, metadata: {name: j, %s}, "+
		"spec: {template: {spec: {restartPolicy: %s, containers: [{name: c, image: i}]}}, %s}}", metadata, restartPolicy, settings))
}

func showManifest(t *testing.T, style Style, pods string, data []byte) string {
	t.Helper()
	set, err := manifest.Parse("job.yaml", data)
	require.NoError(t, err)
	fates, err := sim.ParseScript(pods)
	require.NoError(t, err)
	var out strings.Builder
	text := NewText(Options{Out: &out, Aside: io.Discard, Style: style, Virtual: true})
	e, err := runner.New(set.Objects, runner.Config{Fates: fates, Start: start, Reporter: text})
	require.NoError(t, err)
	result, err := e.Run(t.Context(), t.Context())
	require.NoError(t, err)
	require.NoError(t, text.Finish(result))
	return out.String()
}

func timelineOf(text string) string {
	_, rest, _ := strings.Cut(text, "Timeline")
	return "Timeline" + rest
}

func TestTimelineShowsWavesRetriesAndDelays(t *testing.T) {
	got := show(t, terminal(56), "", "completions: 4, parallelism: 2, activeDeadlineSeconds: 40", "Never", "10s,10s,5s:1,5s:1,2s,1h")
	assert.Equal(t, `Timeline  █ succeeded  - stopped  x failed
j-0-gfbbnk-1 |██████████                              |
j-1-gfbbnk-1 |██████████                              |
j-2-gfbbnk-1 |          xxxxx                         |
j-3-gfbbnk-1 |          xxxxx                         |
j-2-gfbbnk-2 |                                   ██   |
j-3-gfbbnk-2 |                                   -----|
              0s                20s                40s
`, timelineOf(got))

	got = show(t, terminal(56), "", "", "OnFailure", "20s:1,20s")
	assert.Regexp(t, `\|█{20}r█{19}\|`, timelineOf(got))
}

func TestTimelineOfManyPodsFitsTheScreen(t *testing.T) {
	for _, width := range []int{40, 80, 200} {
		lines := strings.Split(timelineOf(show(t, terminal(width), "", "completions: 10000, parallelism: 500", "Never", "1s:1,10s")), "\n")
		assert.Len(t, lines, sharedRows+3)
		assert.Regexp(t, `^Pods 1-501 +\|x`, lines[1])
		assert.Regexp(t, `^Pods 9520-10001 \| +█+\|$`, lines[sharedRows])
		for _, line := range lines {
			assert.Less(t, utf8.RuneCountInString(line), width)
		}
	}
}

func TestTimelineGroupsASetsPodsByRole(t *testing.T) {
	set := func(workers int) string {
		const template = "template: {spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: c}]}}}}"
		return timelineOf(showManifest(t, terminal(60), "10s:1,10s", fmt.Appendf(nil, "---\n{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, "+
			"metadata: {name: s}, spec: {failurePolicy: {maxRestarts: 1}, replicatedJobs: [{name: a, %s}, {name: b, replicas: %d, %[1]s}]}}", template, workers)))
	}
	assert.Regexp(t, `\njobset/s, role a\ns-a-0\S+ \|x+ +\|\ns-a-0\S+ \| +█+\|\njobset/s, role b\ns-b-0\S+ \|x+ +\|\ns-b-0`, set(1))
	assert.Regexp(t, `\njobset/s, role a\nPods 1-2 +\|x+█+\|\njobset/s, role b\nPods 1-10 +\|x+ +\|\n`, set(99))
}

func TestTimelineFitsANarrowWindow(t *testing.T) {
	for width := 10; width < 40; width++ {
		lines := strings.Split(timelineOf(show(t, terminal(width), "", "completions: 3", "Never", "1h1m1s")), "\n")
		require.Len(t, lines, 6)
		for _, line := range lines[1:] {
			assert.Less(t, utf8.RuneCountInString(line), width, line)
		}
	}
}

func TestTimelineShowsATimeoutAsAFailure(t *testing.T) {
	got := show(t, terminal(56), `annotations: {jobplan/extensions: '{"runTimeoutSeconds":20}'}`, "", "Never", "1h,10s")
	assert.Regexp(t, `\|x{20} {20}\|\n.*\| {30}█{10}\|`, timelineOf(got))
}

func TestProgressLineKeepsTheWaitInANarrowWindow(t *testing.T) {
	for width, want := range map[int]string{
		120: "9500/10000 succeeded, 498 running, 2 failed | waits for RetryDelay until 00:00:20Z (20s) | job/j",
		95:  "9500/10000 succeeded, 498 running, 2 failed | waits for RetryDelay until 00:00:20Z (20s)",
		81:  "9500/10000 succeeded, 498 running, 2 failed | RetryDelay until 00:00:20Z (20s)",
		80:  "9500/10000 succeeded, 498 running, 2 failed | RetryDelay until 00:00:20Z",
		70:  "9500/10000 succeeded, 498 running, 2 failed | RetryDelay (20s)",
		55:  "9500/10000 ok, 498 run, 2 fail | RetryDelay (20s)",
	} {
		text := NewText(Options{Style: terminal(width), Virtual: true})
		text.progress = runner.Progress{Now: start, PodCounts: runner.PodCounts{Succeeded: 9500, Running: 498, Failed: 2}, Wanted: 10000,
			Object: "job/j", Reason: "RetryDelay", Until: start.Add(20 * time.Second)}
		assert.Equal(t, want, text.progressLine())
	}
}

func TestOnlyATerminalGetsEscapeSequences(t *testing.T) {
	run := func(style Style) string { return show(t, style, "", "", "Never", "1s") }
	assert.NotRegexp(t, "[\x1b\r]|Timeline", run(Style{}))

	style := terminal(80)
	assert.NotContains(t, strings.ReplaceAll(run(style), clearLine, ""), "\x1b")
	style.Color = true
	assert.Contains(t, run(style), string(green)+"succeeded"+reset)
}

func TestProgressLineStaysBelowTheEventsAndThenGoes(t *testing.T) {
	var out strings.Builder
	text := NewText(Options{Out: &out, Style: terminal(38), Virtual: true})
	text.due = true // the test does the flushing
	text.Progress(runner.Progress{Now: start, PodCounts: runner.PodCounts{Succeeded: 3, Running: 2, Failed: 1}, Wanted: 10,
		Object: "job/a-long-name", Reason: "RetryDelay", Until: start.Add(20 * time.Second)})
	text.Event(runner.Event{Time: start, Object: "job/j", What: "Started"})
	text.flush()
	require.NoError(t, text.Finish(runner.Result{}))
	assert.Equal(t, clearLine+"2030-01-01T00:00:00Z  job/j Started\n"+
		"3/10 ok, 2 run, 1 fail | RetryDela~"+clearLine, out.String())
}

func TestManifestCannotForgeLines(t *testing.T) {
	got := show(t, Style{}, `annotations: {note: "a\nStatus:  Failed\e[2J"}`, "", "Never", "1s")
	assert.Contains(t, got, `note: a\nStatus:  Failed\x1b[2J`+"\n")
}

func TestAppendSafe(t *testing.T) {
	for text, want := range map[string]string{
		"plain \"text\"\t\\ é 日本 👩‍💻 \ufffd": "plain \"text\"\t\\ é 日本 👩‍💻 \ufffd",
		"a\r\n\b\x00\x7f":    `a\r\n\b\x00\x7f`,
		"\x1b]0;title\a":     `\x1b]0;title\a`,
		"\u009b2J \x9b2J":    `\u009b2J \x9b2J`,
		"\u2028\u202e\u0085": `\u2028\u202e\u0085`,
	} {
		assert.Equal(t, want, string(AppendSafe(nil, text)))
	}
}
