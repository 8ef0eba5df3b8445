//go:build linux || darwin

package process_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/backoff"
	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/examples/process"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
)

const (
	once    = "backoffLimit: 0"
	sidecar = "restartPolicy: Always"
	forever = "while :; do sleep 0.02; done 2>/dev/null"
)

func until(file string) string { return "until [ -e " + file + " ]; do sleep 0.01; done; " }

func TestCommandArgsAndVariables(t *testing.T) {
	b := run(t, "", only(`{name: main, command: [printf, '%s\n'],
		args: ["$(B)", "$$(B)", "$(UNSET)", "a b; $B", "$(B", "$", "$(LATER)"],
		env: [{name: A, value: one}, {name: B, value: "$(A) $(LATER)"}, {name: LATER, value: two}]}`))
	assert.Equal(t, []string{"one $(LATER)", "$(B)", "$(UNSET)", "a b; $B", "$(B", "$", "two"}, b.output())
	assert.Equal(t, []string{"created", "started", "ended (exit code 0)"}, b.story())
	assert.Equal(t, process.Line{Job: "test", Pod: b.events[0].Pod, Container: "main", Text: "two"}, b.lines[6])
}

func TestArgsAloneAreTheCommand(t *testing.T) {
	assert.Equal(t, []string{"hello"}, run(t, "", only("{name: main, args: [echo, hello]}")).output())
}

func TestOnlyPathHomeTempAndLocaleComeFromTheHost(t *testing.T) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); name != "PATH" {
			t.Setenv(name, "") // restores it afterwards
			require.NoError(t, os.Unsetenv(name))
		}
	}
	for _, name := range []string{"HOME", "TMPDIR", "LANG", "LC_TIME", "TOKEN", "LC_TOKEN"} {
		t.Setenv(name, "C")
	}
	var names []string
	for _, line := range run(t, "", only("{name: main, command: [env], env: [{name: my.own, value: x}]}")).output() {
		name, _, _ := strings.Cut(line, "=")
		names = append(names, name)
	}
	assert.ElementsMatch(t, []string{"PATH", "HOME", "TMPDIR", "LANG", "LC_TIME", "HOSTNAME", "JOBPLAN_RUN", "my.own"}, names)
}

func TestIndexedPodsKnowTheirIndexAndName(t *testing.T) {
	b := run(t, "completions: 2, completionMode: Indexed", `
		initContainers: [{name: first, command: [echo, "$(JOB_COMPLETION_INDEX)"]}],
		containers: [`+sh("main", "echo $JOB_COMPLETION_INDEX $HOSTNAME $JOB $INDEX $NS $POD", `env: [
			{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}},
			{name: NS, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}},
			{name: JOB, valueFrom: {fieldRef: {fieldPath: "metadata.labels['job-name']"}}},
			{name: INDEX, valueFrom: {fieldRef: {fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"}}}]`)+"]")
	assert.Equal(t, []string{"0", "0 test-0 test 0 default " + b.lines[1].Pod, "1", "1 test-1 test 1 default " + b.lines[3].Pod}, b.output())
}

func TestServiceAccountStandsInForAMissingServiceAccountName(t *testing.T) {
	pod := only(sh("main", "echo $ACCOUNT", "env: [{name: ACCOUNT, valueFrom: {fieldRef: {fieldPath: spec.serviceAccountName}}}]"))
	for fields, want := range map[string]string{"": "default", "serviceAccount: old, ": "old", "serviceAccount: old, serviceAccountName: new, ": "new"} {
		assert.Equal(t, []string{want}, run(t, "", fields+pod).output())
	}
}

func TestProgramsAreFoundByTheContainersPathAndDirectory(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "bin"), 0o700))
	require.NoError(t, os.Symlink("/bin/echo", filepath.Join(dir, "bin", "echo")))
	b := run(t, once, fmt.Sprintf(`
		initContainers: [{name: a, command: [bin/echo, a], workingDir: %[1]s}, {name: b, command: [echo, b], env: [{name: PATH, value: %[1]s/bin}]}],
		containers: [{name: c, command: [ls], workingDir: %[1]s, env: [{name: PATH, value: bin}]}]`, dir))
	assert.Equal(t, []string{"a", "b", `cannot start: "ls" is not in PATH, which env sets to "bin"`}, b.output())
}

func TestACommandThatCannotStartFailsWith128(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("bare", []byte("echo hi\n"), 0o700))
	require.NoError(t, os.WriteFile("dos", []byte("#!/bin/sh\r\necho hi\r\n"), 0o700))
	for container, want := range map[string]string{
		"command: [echo hi]":                  `"echo hi" is not in PATH: no shell splits it, so list each argument on its own, or use sh -c`,
		"command: [./bare]":                   `"./bare": exec format error (a script must begin with a #! line)`,
		"command: [./dos]":                    `"./dos": no such file or directory (the file is there, but not its interpreter: check its #! line, and that it does not end in CRLF)`,
		"command: [./none]":                   `"./none": no such file or directory`,
		"command: [no-such-program]":          `"no-such-program" is not in PATH`,
		"command: [/dev/null]":                `"/dev/null": permission denied`,
		"command: [ls], workingDir: /nowhere": `workingDir "/nowhere": no such file or directory`,
	} {
		b := run(t, once, only("{name: main, "+container+"}"))
		assert.Equal(t, []string{"cannot start: " + want}, b.output())
		assert.True(t, b.lines[0].Notice)
		assert.Contains(t, b.story(), "ended (failed, exit code 128)")
	}
}

func TestInitContainersRunInOrderAndTheOthersTogether(t *testing.T) {
	in := "workingDir: " + t.TempDir()
	b := run(t, once, fmt.Sprintf("initContainers: [%s, %s], containers: [%s, %s]",
		sh("one", "sleep 0.05; echo one"), sh("two", "echo two >&2"),
		sh("a", ": >a; "+until("b")+"echo both", in), sh("b", ": >b; "+until("a")+"echo both", in)))
	assert.Equal(t, []string{"one", "two", "both", "both"}, b.output())
	assert.EqualValues(t, 1, b.job.Status.Succeeded)
}

func TestAFailedInitContainerFailsThePod(t *testing.T) {
	b := run(t, once, fmt.Sprintf("initContainers: [%s], containers: [%s]", sh("one", "exit 7"), sh("main", "echo ran")))
	assert.Empty(t, b.output())
	assert.Equal(t, []string{"created", "ended (failed, exit code 7)"}, b.story())
}

func TestFailureRulesSeeEachContainersExitCode(t *testing.T) {
	b := run(t, "podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {containerName: b, operator: In, values: [42]}}]}",
		fmt.Sprintf("containers: [%s, %s]", sh("a", "exit 1"), sh("b", "sleep 0.05; exit 42")))
	assert.EqualValues(t, 1, b.job.Status.Failed)
	assert.Equal(t, jobctl.ReasonPodFailurePolicy, b.job.Status.Conditions[0].Reason)
}

func TestOnFailureRestartsInTheSamePod(t *testing.T) {
	const delay = 100 * time.Millisecond
	b := newBench(t, process.Options{Restarts: backoff.Restarts{Curve: backoff.Constant(delay)}})
	b.add("", "restartPolicy: OnFailure, "+only(sh("main", "echo >>runs; [ $(wc -l <runs) -eq 3 ]", "workingDir: "+t.TempDir())))
	b.finish()
	assert.Equal(t, []string{"created", "started", "restarted (exit code 1)", "restarted (exit code 1)", "ended (exit code 0)"}, b.story())
	assert.GreaterOrEqual(t, b.events[3].Time.Sub(b.events[2].Time), delay)
}

func TestRestartsCountAgainstTheBackoffLimit(t *testing.T) {
	b := run(t, "backoffLimit: 1", "restartPolicy: OnFailure, "+only(sh("main", "exit 1")))
	assert.Equal(t, jobctl.ReasonBackoffLimitExceeded, b.job.Status.Conditions[0].Reason)
	assert.Equal(t, []string{"created", "started", "restarted (exit code 1)", "deleted (BackoffLimitExceeded)"}, b.story()[:4])
}

func TestSidecarsStopLastAndInReverse(t *testing.T) {
	in := "workingDir: " + t.TempDir()
	helper := func(name string) string {
		return sh(name, "trap 'echo "+name+" stops; exit 9' TERM; : >"+name+"; "+forever, in, sidecar)
	}
	b := run(t, once, fmt.Sprintf("initContainers: [%s, %s], containers: [%s]",
		helper("a"), helper("b"), sh("main", until("a")+until("b")+"echo done", in)))
	assert.Equal(t, []string{"done", "b stops", "a stops"}, b.output())
	assert.EqualValues(t, 1, b.job.Status.Succeeded, "a sidecar's exit code does not count")
}

func TestSidecarsGetSIGTERMAndTwoSecondsWhenTheGracePeriodIsUsedUp(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		grace  time.Duration
		force  bool
		output []string
	}{
		{grace: 0, output: []string{"up", "asked", "asked"}},
		{grace: time.Second, output: []string{"up", "asked", "asked"}},
		{force: true, output: []string{"up"}},
	} {
		t.Run(fmt.Sprint(c.grace, " ", c.force), func(t *testing.T) {
			t.Parallel()
			in := "workingDir: " + t.TempDir()
			stubborn := func(name string) string {
				return sh(name, "trap 'echo asked' TERM; : >"+name+"; "+forever, in, sidecar)
			}
			b := newBench(t, process.Options{})
			b.add("", fmt.Sprintf("terminationGracePeriodSeconds: %v, initContainers: [%s, %s], containers: [%s]", c.grace.Seconds(),
				stubborn("a"), stubborn("b"), sh("main", "trap '' TERM; "+until("a")+until("b")+"echo up; "+forever, in)))
			name, _ := b.start()
			pod := b.delete(name, c.force)
			assert.Equal(t, c.output, b.output())
			for _, helper := range pod.Containers[:2] {
				assert.EqualValues(t, 137, helper.ExitCode)
				assert.True(t, c.force || helper.Finished.Sub(pod.Deleted) >= c.grace+2*time.Second)
			}
		})
	}
}

func TestASidecarRestartsWhateverThePolicy(t *testing.T) {
	in := "workingDir: " + t.TempDir()
	b := run(t, once, fmt.Sprintf("initContainers: [%s], containers: [%s]",
		sh("helper", "[ -e first ] && : >second; : >first", in, sidecar), sh("main", until("second"), in)))
	assert.Contains(t, b.story(), "restarted (exit code 0)")
	assert.EqualValues(t, 1, b.job.Status.Succeeded)
}

func TestAPodFailsAtItsOwnDeadlineEvenIfItExitsCleanly(t *testing.T) {
	t.Parallel()
	b := run(t, once, "activeDeadlineSeconds: 1, "+only(sh("main", "trap 'exit 0' TERM; "+forever)))
	assert.Equal(t, []string{"stopped: past its activeDeadlineSeconds"}, b.output())
	assert.EqualValues(t, 1, b.job.Status.Failed)
}

func TestDeleteGivesTheWholeGroupItsGracePeriod(t *testing.T) {
	dir := t.TempDir()
	b := newBench(t, process.Options{})
	b.add("", only(sh("main", "(trap 'sleep 0.2; echo saved >work; exit' TERM; echo up; exec >/dev/null 2>&1; "+forever+") & wait", "workingDir: "+dir)))
	name, _ := b.start()
	assert.EqualValues(t, 143, b.delete(name, false).Containers[0].ExitCode)
	assert.Equal(t, []string{"saved"}, words(filepath.Join(dir, "work")))
}

func TestAPodThatIgnoresSIGTERMIsKilled(t *testing.T) {
	t.Parallel()
	for grace, force := range map[string]bool{"1": false, "9223372036854775807": true} {
		b := newBench(t, process.Options{})
		b.add("", "terminationGracePeriodSeconds: "+grace+", "+only(sh("main", "trap '' TERM; echo $$; "+forever)))
		name, pid := b.start()
		require.NoError(t, b.Delete(t.Context(), b.job, []jobctl.Deletion{{Name: name}}))
		pod := b.delete(name, force)
		assert.EqualValues(t, 137, pod.Containers[0].ExitCode)
		assert.Zero(t, living(pid))
		assert.True(t, force || pod.Finished.Sub(pod.Deleted) >= time.Second)
	}
}

func TestNothingOutlivesItsContainer(t *testing.T) {
	for name, background := range map[string]string{
		"in the group":             "sleep 600",
		"with no environment":      "env -i sleep 600",
		"in a group of its own":    leaveGroup,
		"with its output sent off": leaveGroup + " >/dev/null 2>&1",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := run(t, once, only(sh("main", background+" & echo $!; sleep 0.2")))
			require.Len(t, b.output(), 1)
			eventually(t, func() bool { return living(b.output()...) == 0 })
		})
	}
}

// leaveGroup is a command that does as a daemon does. TestMain carries it out.
var leaveGroup = func() string {
	self, _ := os.Executable()
	return "ROLE=daemon '" + self + "'"
}()

func TestCloseLeavesNoProcess(t *testing.T) {
	b := newBench(t, process.Options{})
	b.add("", only(sh("main", "trap 'echo asked' TERM; "+leaveGroup+" >/dev/null & sleep 0.2; echo $$ $!; "+forever)))
	_, pids := b.start()
	require.Equal(t, 2, living(strings.Fields(pids)...))

	ctx, hurry := context.WithCancel(t.Context())
	closed := make(chan error)
	go func() { closed <- b.Close(ctx) }()
	eventually(t, func() bool { return len(b.output()) == 2 })
	hurry()
	require.NoError(t, <-closed)
	assert.Zero(t, living(strings.Fields(pids)...))
	assert.Equal(t, []string{"created", "started", "disowned"}, b.story())
	assert.ErrorIs(t, b.Create(t.Context(), b.job, nil), process.ErrClosed)
}

func TestExecutorsLeaveEachOthersProcessesAlone(t *testing.T) {
	b := newBench(t, process.Options{})
	b.add("", only(sh("main", "echo $$; exec sleep 600")))
	_, pid := b.start()
	require.NoError(t, run(t, "", only(sh("main", "true"))).Close(t.Context()))
	assert.Equal(t, 1, living(pid))
}

func TestForgetStopsAJobsPods(t *testing.T) {
	journal := newMemory()
	b := newBench(t, process.Options{Journal: journal})
	b.add("", only(sh("main", "echo $$; exec sleep 600")))
	_, pid := b.start()
	assert.Equal(t, []string{b.job.UID}, b.Changed())
	require.NoError(t, b.Forget(b.job.UID))
	assert.Empty(t, b.observe().Running)
	eventually(t, func() bool { return living(pid) == 0 })
	require.NoError(t, b.Close(t.Context()))
	assert.Empty(t, b.Changed())
	assert.Len(t, journal.values, 1, "only the session is left")
}

func TestOutputComesWholeAndInBoundedLines(t *testing.T) {
	b := run(t, "", only(sh("main", `printf 'a\r\n\n\033[2J\n'; yes € | head -n 50000 | tr -d '\n'`)))
	assert.Equal(t, []string{"a", "", "\x1b[2J"}, b.output()[:3])
	for _, piece := range b.output()[3:] {
		assert.LessOrEqual(t, len(piece), process.MaxLineBytes)
		assert.Empty(t, strings.Trim(piece, "€"), "a character was cut in two")
	}
	assert.Len(t, strings.Join(b.output()[3:], ""), 50000*len("€"))
}

func TestAnExitIsDatedWhenTheProcessEndedHoweverLateItsOutputIsTaken(t *testing.T) {
	t.Parallel()
	var taken time.Time
	var last sim.Event
	executor, err := process.New(process.Options{OnEvent: func(e sim.Event) { last = e }, OnLine: func(process.Line) {
		time.Sleep(time.Second)
		taken = time.Now()
	}})
	require.NoError(t, err)
	defer executor.Close(ended())
	b := &bench{Executor: executor, t: t}
	b.add("", only(sh("main", "echo done")))
	_, err = drive.Step(t.Context(), &b.job, b, nil)
	require.NoError(t, err)
	eventually(t, func() bool { return len(b.observe().Succeeded) == 1 })
	pod := b.observe().Succeeded[0]
	assert.WithinRange(t, pod.Finished, pod.Created, taken)
	assert.Equal(t, []time.Time{pod.Finished, pod.Finished}, []time.Time{pod.Containers[0].Finished, last.Time})
}

func TestPaceHoldsBackNeitherAnExitNorItsOutput(t *testing.T) {
	b := newBench(t, process.Options{Pace: func(ctx context.Context) { <-ctx.Done() }})
	b.add("", only(sh("main", "echo one; echo two")))
	assert.Equal(t, []string{"one", "two"}, b.finish().output())
}

func TestIgnoredSettingsAreSaidOnce(t *testing.T) {
	b := newBench(t, process.Options{})
	for range 2 {
		b.add("", "containers: [{name: a, image: x, args: [ls], resources: {}}, {name: b, image: z, args: [ls]}]")
	}
	assert.Equal(t, []string{"image is ignored: commands run on this host"}, b.notes)
}
