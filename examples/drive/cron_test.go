package drive_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/drive"
)

var errCronCall = errors.New("the call failed")

// endlessRuns is a CronExecutor whose runs go on until they are deleted. It logs
// its calls, and fails the one that is named.
type endlessRuns struct {
	now     time.Time
	running []cronctl.Run
	calls   []string
	failing string
}

func (e *endlessRuns) call(name string) error {
	if e.calls = append(e.calls, name); name == e.failing {
		return errCronCall
	}
	return nil
}

func (e *endlessRuns) save(context.Context, cronctl.CronJob, cronctl.Plan) error {
	return e.call("save")
}

func (e *endlessRuns) Observe(context.Context, cronctl.CronJob) (cronctl.Snapshot, error) {
	return cronctl.Snapshot{Running: slices.Clone(e.running), Now: e.now}, e.call("observe")
}

func (e *endlessRuns) Delete(_ context.Context, _ cronctl.CronJob, runs []cronctl.Deletion) error {
	if err := e.call("delete"); err != nil {
		return err
	}
	for _, d := range runs {
		e.running = slices.DeleteFunc(e.running, func(r cronctl.Run) bool { return r.Name == d.Name })
	}
	return nil
}

func (e *endlessRuns) Create(_ context.Context, _ cronctl.CronJob, runs []cronctl.Creation) error {
	if err := e.call("create"); err != nil {
		return err
	}
	for _, c := range runs {
		e.running = append(e.running, c.Run())
	}
	return nil
}

func (e *endlessRuns) Release(context.Context, cronctl.CronJob, []string) error {
	return e.call("release")
}

// aboutToReplace returns a CronJob whose second tick has come while its first run goes on.
func aboutToReplace(t *testing.T) (*cronctl.CronJob, *endlessRuns) {
	t.Helper()
	created := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	cronJob, err := cronctl.New("report", "uid", created,
		cronctl.Spec{Settings: cronctl.Settings{Schedule: "@hourly", ConcurrencyPolicy: cronctl.Replace}})
	require.NoError(t, err)
	executor := &endlessRuns{now: created.Add(time.Hour)}
	for range 2 {
		_, err = drive.CronStep(t.Context(), &cronJob, executor, nil)
		require.NoError(t, err)
	}
	require.Len(t, cronJob.Status.Active, 1)
	executor.now, executor.calls = created.Add(2*time.Hour), nil
	return &cronJob, executor
}

func TestCronStepKeepsTheDutiesInOrder(t *testing.T) {
	for failing, want := range map[string][]string{
		"nothing": {"observe", "save", "delete", "create", "release"},
		"observe": {"observe"},
		"save":    {"observe", "save"},
		"delete":  {"observe", "save", "delete", "release"},
		"create":  {"observe", "save", "delete", "create", "release"},
	} {
		t.Run(failing+" fails", func(t *testing.T) {
			cronJob, executor := aboutToReplace(t)
			executor.failing = failing
			_, err := drive.CronStep(t.Context(), cronJob, executor, executor.save)
			assert.Equal(t, failing != "nothing", errors.Is(err, errCronCall))
			assert.Equal(t, want, executor.calls)
			assert.Equal(t, len(want) > 2, cronJob.Status.LastScheduleTime.Equal(executor.now), "only a saved status is kept")
		})
	}
}

func TestCronStepConfirmsTheStatusBeforeItRepeatsACreation(t *testing.T) {
	cronJob, executor := aboutToReplace(t)
	executor.failing = "create"
	for range 2 {
		_, err := drive.CronStep(t.Context(), cronJob, executor, executor.save)
		require.ErrorIs(t, err, errCronCall)
	}

	executor.failing, executor.calls = "", nil
	plan, err := drive.CronStep(t.Context(), cronJob, executor, executor.save)
	require.NoError(t, err)
	assert.False(t, plan.Changed)
	assert.Equal(t, []string{"observe", "save", "create"}, executor.calls)
	assert.Len(t, executor.running, 1)
}

func TestCronStepSavesNothingWhileNothingIsDue(t *testing.T) {
	cronJob, executor := aboutToReplace(t)
	due := executor.now
	executor.now = due.Add(-time.Minute)
	plan, err := drive.CronStep(t.Context(), cronJob, executor, executor.save)
	require.NoError(t, err)
	assert.Equal(t, []string{"observe"}, executor.calls)
	assert.Equal(t, due, plan.Wake)
}
