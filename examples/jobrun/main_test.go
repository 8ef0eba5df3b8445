package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/internal/seeded"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

// roleVariable makes the test binary play one of the roles in place of running tests.
const roleVariable = "JOBRUN_TEST_ROLE"

var roles = map[string]func(){"jobrun": main}

func TestMain(m *testing.M) {
	if play := roles[os.Getenv(roleVariable)]; play != nil {
		play()
		return
	}
	seeded.Main(m, 40)
}

const start = "2030-01-01T00:00:00Z"

var startTime = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// jobSpec returns a Job's metadata and spec in flow style. Its Pods run a shell script.
func jobSpec(metadata, extensions, settings, script string) string {
	if extensions != "" {
		metadata += fmt.Sprintf("annotations: {jobplan/extensions: '%s'}", extensions)
	}
	if settings != "" {
		settings += ", "
	}
	return fmt.Sprintf("metadata: {%s}, spec: {%stemplate: {spec: {restartPolicy: Never, "+
		"containers: [{name: main, image: busybox, command: [sh, -c, %q]}]}}}", metadata, settings, script)
}

func shellJob(name, extensions, settings, script string) string {
	return fmt.Sprintf("---\n{apiVersion: batch/v1, kind: Job, %s}\n", jobSpec("name: "+name+", ", extensions, settings, script))
}

func job(name, extensions, settings string) string {
	return shellJob(name, extensions, settings, "true")
}

func restarting(manifest string) string { return strings.ReplaceAll(manifest, "Never", "OnFailure") }

func cronJob(schedule, extensions, settings, jobSettings string) string {
	return fmt.Sprintf("---\n{apiVersion: batch/v1, kind: CronJob, metadata: {name: tick, annotations: {jobplan/extensions: '{%s}'}}, "+
		"spec: {schedule: %q, jobTemplate: {%s}, %s}}\n", extensions, schedule, jobSpec("", "", jobSettings, "true"), settings)
}

type outcome struct {
	status   int
	out, err string
}

// jobrun runs the command in this process.
func jobrun(stdin string, args ...string) outcome {
	var out, err bytes.Buffer
	status := console{strings.NewReader(stdin), &out, &err}.main(args)
	return outcome{status, out.String(), err.String()}
}

// simulate runs a manifest from the start time.
func simulate(manifest string, flags ...string) outcome {
	return jobrun(manifest, append([]string{"run", "-", "--start", start}, flags...)...)
}

// document is the output of run -o json.
type document struct {
	Jobs []struct {
		Name        string
		ScheduledAt *time.Time
		Status      jobctl.Status
		Pods        []podRecord
	}
	CronJobs []struct {
		Name   string
		Status cronctl.Status
	}
	JobSets []struct {
		Name   string
		Status jobset.Status
	}
}

type podRecord struct {
	Name              string
	Index, ExitCode   *int32
	Created, Finished *time.Time
}

func (o outcome) document(t require.TestingT) (d document) {
	decoder := json.NewDecoder(strings.NewReader(o.out))
	decoder.DisallowUnknownFields()
	require.NoError(t, decoder.Decode(&d), "%s%s", o.out, o.err)
	require.False(t, decoder.More())
	return d
}

// lives describes each Job's Pods by their times from the start and their exit codes.
func (d document) lives() (jobs []string) {
	for _, j := range d.Jobs {
		var pods []string
		for _, p := range j.Pods {
			life := fmt.Sprint(p.Created.Sub(startTime).Seconds(), "-")
			if p.Finished != nil {
				life += fmt.Sprint(p.Finished.Sub(startTime).Seconds(), ":", *p.ExitCode)
			}
			pods = append(pods, life)
		}
		jobs = append(jobs, strings.Join(pods, " "))
	}
	return jobs
}

func TestBadInputOrUsageExitsWith2AndRunsNothing(t *testing.T) {
	good := job("good", "", "")
	for _, c := range []struct{ args, stdin, want string }{
		{"", "", "a command is needed"},
		{"walk", "", `unknown command "walk"`},
		{"run", "", "needs a FILE"},
		{"run absent.yaml", "", "absent.yaml"},
		{"run - --fast", good, "unknown flag: --fast"},
		{"run - --executor docker", good, "must be sim or process"},
		{"run - --pods 5:1", good, "--pods: entry 1"},
		{"run - --pods 5", good, "TIME:CODE"},
		{"run - --for 3d", good, "positive duration"},
		{"run - --for 0", good, "positive duration"},
		{"run - --start 2030-01-01", good, "RFC 3339"},
		{"run - --start 0001-01-01T00:00:00Z", good, "years 1900 to 9998"},
		{"run - --state=", good, "--state needs a directory"},
		{"run - -o yaml", good, "text or json"},
		{"run - --executor process --pods 1s", good, "--pods is for a simulation"},
		{"run - --executor process --start " + start, good, "--start is for a simulation"},
		{"run - -o json", good + job("bad", "", "paralelism: 2"), "spec.paralelism"},
		{"run -", good + good, `Job "good"`},
		{"run - --executor process", good + strings.Replace(job("bad", "", ""), "command", "volumeMounts: [{name: v, mountPath: /v}], command", 1), "volumeMounts"},
		{"check - --executor process", strings.Replace(good, `command: [sh, -c, "true"]`, "", 1), "command"},
		{"check -", job("bad", "", "backoffLimit: -1"), "spec.backoffLimit"},
		{"next", "", "one SCHEDULE"},
		{"next 1 2 3 4 5", "", "in quotes"},
		{"next @often", "", "@often"},
		{"next @daily --zone Mars/Olympus", "", "not an IANA time zone"},
		{"next @daily -n -1", "", "negative"},
	} {
		t.Run(c.args, func(t *testing.T) {
			got := jobrun(c.stdin, strings.Fields(c.args)...)
			assert.Equal(t, exitError, got.status)
			assert.Empty(t, got.out)
			assert.Contains(t, got.err, c.want)
		})
	}
}

// brokenOutput fails every write.
type brokenOutput struct{ error }

func (b brokenOutput) Write([]byte) (int, error) { return 0, b.error }

func TestOutputThatTakesNoMoreEndsEveryCommand(t *testing.T) {
	endless := job("j", "", "completions: 2147483647")
	for _, args := range []string{"run -", "run - -o json", "check -", "check - -o json", "next @hourly -n 2000000000"} {
		for cause, want := range map[error]outcome{
			syscall.EPIPE:  {status: 141},
			syscall.ENOSPC: {status: exitError, err: "jobrun: " + syscall.ENOSPC.Error() + "\n"},
		} {
			var err strings.Builder
			status := console{strings.NewReader(endless), brokenOutput{cause}, &err}.main(strings.Fields(args))
			notes := strings.TrimPrefix(err.String(), "jobrun: At minute 0 of every hour (UTC).\n")
			assert.Equal(t, want, outcome{status: status, err: notes}, args)
		}
	}
}

func TestHelpGoesToStandardOutput(t *testing.T) {
	for args, want := range map[string]string{"--help": "Exit status", "run -h": "--executor", "help next": "--zone"} {
		got := jobrun("", strings.Fields(args)...)
		assert.Equal(t, outcome{out: got.out}, got)
		assert.Contains(t, got.out, want)
	}
}

func TestCheckValidatesAndPrintsDefaults(t *testing.T) {
	manifest := job("one", "", "") + "---\n{apiVersion: v1, kind: Service, metadata: {name: web}}\n" + cronJob("0 0 30 2 *", "", "", "")
	got := jobrun(manifest, "check", "-")
	assert.Equal(t, exitOK, got.status)
	assert.Regexp(t, `^.*Job "one" is valid\n.*CronJob "tick" is valid\n  At 00:00 on the 30th of February \(UTC\)\.\n$`, got.out)
	assert.Regexp(t, `skipped Service "web".*\n.*CronJob "tick": the schedule has no tick to come`, got.err)

	var objects []struct {
		Spec struct {
			BackoffLimit      int
			ConcurrencyPolicy string
		}
	}
	require.NoError(t, json.Unmarshal([]byte(jobrun(manifest, "check", "-o", "json", "-").out), &objects))
	require.Len(t, objects, 2)
	assert.Equal(t, 6, objects[0].Spec.BackoffLimit)
	assert.Equal(t, "Allow", objects[1].Spec.ConcurrencyPolicy)
}
