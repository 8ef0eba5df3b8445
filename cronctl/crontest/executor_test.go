package crontest_test

import (
	"context"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/cronctl/crontest"
	"github.com/jobplan/jobplan/jobctl/jobtest"
)

// memoryRuns is an executor whose runs are rows in a map, with the work of each CronJob.
type memoryRuns struct {
	now     time.Time
	work    map[string]jobtest.Work
	started map[string]int
	runs    map[[2]string]*memoryRun // by UID and name
	// startsAgain is a flaw: it starts a run that exists.
	startsAgain bool
}

type memoryRun struct {
	cronctl.Run
	running, failed bool
}

func (m *memoryRuns) Observe(_ context.Context, c cronctl.CronJob) (cronctl.Snapshot, error) {
	snapshot := cronctl.Snapshot{Now: m.now}
	for key, run := range m.runs {
		switch {
		case key[0] != c.UID || run.Released && run.Deleting:
		case run.running:
			snapshot.Running = append(snapshot.Running, run.Run)
		case run.failed:
			snapshot.Failed = append(snapshot.Failed, run.Run)
		default:
			snapshot.Succeeded = append(snapshot.Succeeded, run.Run)
		}
	}
	return snapshot, nil
}

func (m *memoryRuns) Create(_ context.Context, c cronctl.CronJob, runs []cronctl.Creation) error {
	for _, creation := range runs {
		if key, work := [2]string{c.UID, creation.Name}, m.work[c.UID]; m.runs[key] == nil || m.startsAgain {
			m.runs[key] = &memoryRun{creation.Run(), work.Endless, work.ExitCode != 0}
			m.started[c.UID]++
		}
	}
	return nil
}

func (m *memoryRuns) Delete(_ context.Context, c cronctl.CronJob, runs []cronctl.Deletion) error {
	for _, d := range runs {
		if run := m.runs[[2]string{c.UID, d.Name}]; run != nil {
			run.Deleting, run.failed, run.running = true, run.failed || run.running, false
		}
	}
	return nil
}

func (m *memoryRuns) Release(_ context.Context, c cronctl.CronJob, names []string) error {
	for _, name := range names {
		if run := m.runs[[2]string{c.UID, name}]; run != nil {
			run.Released = true
		}
	}
	return nil
}

const flawVariable = "CRONTEST_STARTS_AGAIN"

func TestAnExecutorOfRunsKeepsTheDuties(t *testing.T) {
	crontest.TestExecutor(t, func(t *testing.T) crontest.Rig {
		m := &memoryRuns{time.Unix(1e9, 0), map[string]jobtest.Work{}, map[string]int{}, map[[2]string]*memoryRun{}, os.Getenv(flawVariable) != ""}
		return crontest.Rig{
			Executor: m,
			Assign:   func(c cronctl.CronJob, work jobtest.Work) { m.work[c.UID] = work },
			Census: func(c cronctl.CronJob) (started, running int) {
				snapshot, _ := m.Observe(t.Context(), c)
				return m.started[c.UID], len(snapshot.Running)
			},
			Restart: func() crontest.Executor { return m },
			Refuse:  func(c cronctl.CronJob) { m.work[c.UID] = jobtest.Work{ExitCode: 1} },
			Sleep:   func(d time.Duration) { m.now = m.now.Add(d) },
		}
	})
}

func TestTheSuiteFailsAnExecutorThatStartsARunTwice(t *testing.T) {
	command := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "TestAnExecutorOfRunsKeepsTheDuties")
	command.Env = append(os.Environ(), flawVariable+"=1")
	output, err := command.CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(output), "duty 3")
}
