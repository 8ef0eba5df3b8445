package local_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/examples/local"
	"github.com/jobplan/jobplan/jobctl"
)

var errTask = errors.New("the task failed")

func reason(status jobctl.Status) jobctl.Reason {
	verdict, _ := status.Verdict()
	return verdict.Reason
}

func TestEachTaskRunsOnceAndNoMoreThanAllowedAtATime(t *testing.T) {
	var calls [5000]atomic.Int32
	var running atomic.Int32
	status, err := local.Run(t.Context(), local.Tasks(len(calls), 8, 3), func(_ context.Context, index int) error {
		defer running.Add(-1)
		assert.LessOrEqual(t, running.Add(1), int32(8))
		calls[index].Add(1)
		runtime.Gosched()
		return nil
	})
	require.NoError(t, err)
	assert.EqualValues(t, len(calls), status.Succeeded)
	for i := range calls {
		require.EqualValues(t, 1, calls[i].Load())
	}
}

func TestTheErrorHasTheTasksThatFailedForGood(t *testing.T) {
	var calls [200]atomic.Int32
	status, err := local.Run(t.Context(), local.Tasks(len(calls), 100, 1), func(_ context.Context, index int) error {
		switch call := calls[index].Add(1); {
		case index == 3:
			return fmt.Errorf("call %d: %w", call, errTask)
		case index == 4:
			panic("no such thing")
		case index == 5:
			runtime.Goexit()
		case call == 1:
			return errors.New("it passes")
		}
		return nil
	})
	assert.Equal(t, "3-5", status.FailedIndexes.String())
	assert.EqualValues(t, 197, status.Succeeded)
	require.ErrorIs(t, err, errTask)
	for _, want := range []string{"FailedIndexes", "task 3: call 2", "task 4: panic: no such thing", "local_test.go", "task 5: the task called runtime.Goexit"} {
		require.ErrorContains(t, err, want)
	}
	assert.NotContains(t, err.Error(), "it passes")
}

func TestAnyNumberOfFailuresStopsNoOtherTask(t *testing.T) {
	status, err := local.Run(t.Context(), local.Tasks(100_001, 1000, 0), func(_ context.Context, index int) error {
		if index < 20_000 {
			return errTask
		}
		return nil
	})
	assert.EqualValues(t, 80_001, status.Succeeded)
	assert.Equal(t, 10, strings.Count(err.Error(), errTask.Error()))
}

func TestOddNumbersOfTasks(t *testing.T) {
	nothing := func(context.Context, int) error { return nil }
	for _, spec := range []jobctl.Spec{local.Tasks(0, 8, 3), local.Tasks(3, math.MaxInt, math.MaxInt), {}} {
		_, err := local.Run(t.Context(), spec, nothing)
		require.NoError(t, err)
	}
	_, err := local.Run(t.Context(), local.Tasks(3, 0, 0), nothing)
	require.ErrorIs(t, err, drive.ErrStalled)
	_, err = local.Run(t.Context(), local.Tasks(-1, 1, 0), nothing)
	require.ErrorContains(t, err, "spec.completions")
}

// lingering is a task that takes a while to stop. It counts those that have begun and not returned.
func lingering(running *atomic.Int32) local.Func {
	return func(ctx context.Context, _ int) error {
		running.Add(1)
		defer running.Add(-1)
		<-ctx.Done()
		time.Sleep(20 * time.Millisecond)
		return ctx.Err()
	}
}

func TestLimitsCancelTheTasksAndRunWaitsForThem(t *testing.T) {
	for want, limit := range map[string]func(*jobctl.Spec){
		"DeadlineExceeded":                 func(s *jobctl.Spec) { s.ActiveDeadlineSeconds = jobctl.Ptr[int64](1) },
		"the task was stopped: RunTimeout": func(s *jobctl.Spec) { s.Extensions.RunTimeoutSeconds = jobctl.Ptr[int64](1) },
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			spec, running := local.Tasks(3, 3, 0), new(atomic.Int32)
			limit(&spec)
			_, err := local.Run(t.Context(), spec, lingering(running))
			require.ErrorContains(t, err, want)
			assert.Zero(t, running.Load())
		})
	}
}

func TestAContextThatEndsCancelsTheJob(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	var running atomic.Int32
	status, err := local.Run(ctx, local.Tasks(100, 3, 0), lingering(&running))
	require.EqualError(t, err, context.DeadlineExceeded.Error())
	assert.Equal(t, jobctl.ReasonCancelled, reason(status))
	assert.Zero(t, status.Failed+running.Load())

	_, err = local.Run(ctx, local.Tasks(1, 1, 0), func(context.Context, int) error { t.Error("a task began too late"); return nil })
	require.ErrorIs(t, err, context.DeadlineExceeded)
}

type exitError int

func (exitError) Error() string   { return "it exited" }
func (e exitError) ExitCode() int { return int(e) }

func TestFailureRulesSeeExitCodes(t *testing.T) {
	spec := local.Tasks(1, 1, 5)
	spec.PodFailurePolicy = &jobctl.PodFailurePolicy{Rules: []jobctl.FailureRule{
		{Action: jobctl.FailJob, OnExitCodes: &jobctl.ExitCodes{Operator: jobctl.In, Values: []int32{42}}}}}
	status, err := local.Run(t.Context(), spec, func(context.Context, int) error { return fmt.Errorf("wrapped: %w", exitError(42)) })
	require.ErrorIs(t, err, exitError(42))
	assert.Equal(t, jobctl.ReasonPodFailurePolicy, reason(status))
}

func TestRepeatCallsAtEachTickAndWaitsForTheLastCall(t *testing.T) {
	t.Parallel()
	ctx, stop := context.WithCancel(t.Context())
	var ticks []time.Time
	require.NoError(t, local.Repeat(ctx, local.Every("@every 1s"), func(ctx context.Context, tick time.Time) error {
		if len(ticks) == 1 {
			stop()
			<-ctx.Done()
			time.Sleep(20 * time.Millisecond)
		}
		ticks = append(ticks, tick)
		return nil
	}))
	require.Len(t, ticks, 2)
	assert.True(t, ticks[1].After(ticks[0]))
	require.ErrorContains(t, local.Repeat(t.Context(), local.Every("often"), nil), "spec.schedule")
}

func TestAShutdownSavesSuccessesAndCountsNoFailure(t *testing.T) {
	var memory drive.Memory
	var calls [4]atomic.Int32
	life := func(work local.Func, until func(*drive.Loop)) {
		executor := local.New(map[string]local.Func{"sendMail": work})
		loop, err := drive.Open(t.Context(), drive.Options{Executor: executor, Store: memory.Store()})
		require.NoError(t, err)
		require.NoError(t, loop.Submit(t.Context(), drive.Definition{Key: "mail", Job: local.Call("sendMail", local.Tasks(4, 4, 0)), Data: []byte("7")}))
		ctx, stop := context.WithCancel(t.Context())
		go func() { until(loop); stop() }()
		require.NoError(t, loop.Run(ctx))
	}
	begun := make(chan struct{})
	life(func(ctx context.Context, index int) error {
		calls[index].Add(1)
		begun <- struct{}{}
		<-ctx.Done()
		return []error{nil, ctx.Err()}[index%2]
	}, func(*drive.Loop) {
		for range calls {
			<-begun
		}
	})
	life(func(ctx context.Context, index int) error {
		assert.Equal(t, "7", string(drive.ObjectOf(ctx).Data))
		calls[index].Add(1)
		return nil
	}, func(loop *drive.Loop) {
		o, err := loop.Wait(t.Context(), "mail")
		require.NoError(t, err)
		assert.True(t, o.Job.Status.Is(jobctl.Complete))
	})
	assert.Equal(t, []int32{1, 2, 1, 2}, []int32{calls[0].Load(), calls[1].Load(), calls[2].Load(), calls[3].Load()})
}

func TestAnUnknownFunctionIsAnError(t *testing.T) {
	for want, spec := range map[string]*jobctl.Spec{`no function named "typo"`: local.Call("typo", local.Tasks(1, 1, 0)), "see Call": jobctl.Ptr(local.Tasks(1, 1, 0))} {
		job, err := jobctl.New("job", "uid", *spec)
		require.NoError(t, err)
		require.ErrorContains(t, drive.Run(t.Context(), &job, local.New(nil), nil), want)
		assert.Zero(t, job.Status.Failed)
	}
}

func TestATaskThatSucceedsAfterItsTimeoutIsNamedInTheError(t *testing.T) {
	spec := local.Tasks(1, 1, 0)
	spec.Extensions.RunTimeoutSeconds = jobctl.Ptr[int64](1)
	_, err := local.Run(t.Context(), spec, func(ctx context.Context, _ int) error { <-ctx.Done(); return nil })
	require.ErrorContains(t, err, "task 0: the task was stopped: RunTimeout")
}

func TestATasksContextEndsWithItWhetherOrNotItWasUsed(t *testing.T) {
	type key struct{}
	deadline := time.Now().Add(time.Hour)
	timed, stop := context.WithDeadline(context.WithValue(t.Context(), key{}, "value"), deadline)
	defer stop()
	parent, cancel := context.WithCancelCause(timed)
	var contexts [3]context.Context
	_, err := local.Run(parent, local.Tasks(3, 3, 0), func(ctx context.Context, index int) error {
		contexts[index] = ctx
		switch index {
		case 1:
			return ctx.Err()
		case 2:
			derived, cancel := context.WithCancel(ctx)
			t.Cleanup(cancel)
			contexts[index] = derived
		}
		return nil
	})
	require.NoError(t, err)
	cancel(errors.New("this came too late to be their cause"))
	for _, ctx := range contexts {
		require.ErrorIs(t, ctx.Err(), context.Canceled)
		require.ErrorIs(t, context.Cause(ctx), context.Canceled)
		assert.Contains(t, fmt.Sprint(ctx), "WithCancel")
		<-ctx.Done()
		assert.Equal(t, "value", ctx.Value(key{}))
		got, _ := ctx.Deadline()
		assert.Equal(t, deadline, got)
	}
}
