package drive_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
)

var errCall = errors.New("the call failed")

// spy is a simulator that logs its calls, and fails the one that is named.
type spy struct {
	*sim.Cluster
	calls   []string
	failing string
}

func spyOn(fates ...sim.Fate) *spy {
	return &spy{Cluster: sim.New(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), sim.Script(fates...))}
}

func (s *spy) call(name string, do func() error) error {
	if s.calls = append(s.calls, name); name == s.failing {
		return errCall
	}
	return do()
}

func (s *spy) save(context.Context, jobctl.Job, jobctl.Plan) error {
	return s.call("save", func() error { return nil })
}

func (s *spy) Observe(ctx context.Context, job jobctl.Job) (snapshot jobctl.Snapshot, err error) {
	err = s.call("observe", func() error { snapshot, err = s.Cluster.Observe(ctx, job); return err })
	return snapshot, err
}

func (s *spy) Delete(ctx context.Context, job jobctl.Job, pods []jobctl.Deletion) error {
	return s.call("delete", func() error { return s.Cluster.Delete(ctx, job, pods) })
}

func (s *spy) Create(ctx context.Context, job jobctl.Job, pods []jobctl.Creation) error {
	return s.call("create", func() error { return s.Cluster.Create(ctx, job, pods) })
}

func (s *spy) Release(ctx context.Context, job jobctl.Job, names []string) error {
	return s.call("release", func() error { return s.Cluster.Release(ctx, job, names) })
}

func newJob(tb testing.TB, settings jobctl.Settings) *jobctl.Job {
	spec := jobctl.Spec{Settings: settings}
	spec.Template.Spec.RestartPolicy = jobctl.RestartNever
	job, err := jobctl.New("job", "uid-1", spec)
	if err != nil {
		tb.Fatal(err)
	}
	return &job
}

func TestAStepKeepsTheDutiesInOrder(t *testing.T) {
	for failing, want := range map[string][]string{
		"":        {"observe", "save", "delete", "create", "release"},
		"observe": {"observe"},
		"save":    {"observe", "save"},
		"delete":  {"observe", "save", "delete", "release"},
		"create":  {"observe", "save", "delete", "create", "release"},
		"release": {"observe", "save", "delete", "create", "release"},
	} {
		t.Run("failing "+failing, func(t *testing.T) {
			// A Pod with no valid index gives the first plan something of every kind to do.
			job := newJob(t, jobctl.Settings{CompletionMode: jobctl.Ptr(jobctl.Indexed)})
			s := spyOn(sim.Fate{Duration: sim.Forever})
			require.NoError(t, s.Cluster.Create(t.Context(), *job, []jobctl.Creation{{Name: "misfit", Slot: 7}}))

			s.failing = failing
			_, err := drive.Step(t.Context(), job, s, s.save)
			assert.Equal(t, want, s.calls)
			assert.Equal(t, failing != "", errors.Is(err, errCall))
			assert.Equal(t, len(want) > 2, !job.Status.StartTime.IsZero(), "the status is taken on once it is saved")
		})
	}
}

func TestAnUnchangedStatusIsConfirmedOnlyBeforeACreation(t *testing.T) {
	job, s := newJob(t, jobctl.Settings{}), spyOn(sim.Fate{Duration: sim.Forever})
	step := func() []string {
		s.calls = nil
		_, _ = drive.Step(t.Context(), job, s, s.save)
		return s.calls
	}
	s.failing = "create"
	step()
	s.failing = ""
	assert.Equal(t, []string{"observe", "save", "create"}, step())
	assert.Equal(t, []string{"observe", "save"}, step(), "the Pod is now active")
	assert.Equal(t, []string{"observe"}, step())
}

func TestRunGoesOnAfterAnError(t *testing.T) {
	job := newJob(t, jobctl.Settings{Completions: jobctl.Ptr[int32](3)})
	s := spyOn(sim.Fate{Duration: time.Second, ExitCode: 1}, sim.Fate{Duration: time.Second})
	s.failing = "release"
	require.ErrorIs(t, drive.Run(t.Context(), job, s, nil), errCall)
	s.failing = ""
	require.NoError(t, drive.Run(t.Context(), job, s, nil))
	assert.True(t, job.Status.Is(jobctl.Complete))
	assert.Equal(t, [2]int32{3, 1}, [2]int32{job.Status.Succeeded, job.Status.Failed})
}

func TestRunEndsWhenOnlyAnEditCanHelp(t *testing.T) {
	for reason, settings := range map[jobctl.Reason]jobctl.Settings{
		jobctl.ReasonSuspended:     {Suspend: jobctl.Ptr(true)},
		jobctl.ReasonNoParallelism: {Parallelism: jobctl.Ptr[int32](0)},
	} {
		err := drive.Run(t.Context(), newJob(t, settings), spyOn(), nil)
		require.ErrorIs(t, err, drive.ErrStalled)
		assert.ErrorContains(t, err, string(reason))
	}
}

func TestRunWaitsOutTheDeadlineOfAJobWithNoParallelism(t *testing.T) {
	job := newJob(t, jobctl.Settings{Parallelism: jobctl.Ptr[int32](0), ActiveDeadlineSeconds: jobctl.Ptr[int64](60)})
	require.NoError(t, drive.Run(t.Context(), job, spyOn(), nil))
	assert.True(t, job.Status.Is(jobctl.Failed))
}

func TestRunStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, drive.Run(ctx, newJob(t, jobctl.Settings{}), spyOn(), nil), context.Canceled)
}
