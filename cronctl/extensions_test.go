package cronctl_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/jobctl"
)

func TestStatusHasNextRunAndLastFailure(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive})
	assert.Equal(t, at("10:05"), r.step("10:00").Status.NextScheduleTime)
	r.fail("10:01:00.5")
	assert.Equal(t, at("10:01"), r.step("10:02").Status.LastFailureTime)

	// batch/v1 has no room for these fields.
	r.Failed, r.Status.LastFailureTime, r.Status.NextScheduleTime = nil, time.Time{}, time.Time{}
	plan := r.step("10:03")
	assert.False(t, plan.Changed)
	assert.Equal(t, at("10:01"), plan.Status.LastFailureTime)
	assert.Equal(t, at("10:05"), plan.Status.NextScheduleTime)
}

func TestJitterStaysInItsWindowAndBeforeTheNextTick(t *testing.T) {
	for window, most := range map[int64]time.Duration{60: time.Minute, math.MaxInt64: 5 * time.Minute} {
		r := newRig(t, settings{Schedule: everyFive, StartingDeadlineSeconds: seconds(1), Extensions: extensions{JitterSeconds: window}})
		delays, tick := map[time.Duration]bool{}, at("10:00")
		for r.step("09:58"); tick.Hour() < 14; tick = tick.Add(5 * time.Minute) {
			require.Equal(t, r.last.Wake, r.Status.NextScheduleTime)
			delay := r.last.Wake.Sub(tick)
			require.True(t, delay >= 0 && delay < most, delay)
			delays[delay] = true
			r.expect(short(r.last.Wake), short(tick))
			r.succeed(short(r.Now))
			r.step(short(r.Now))
		}
		assert.Greater(t, len(delays), 25)
	}
}

// A release that changed these would move the runs of every CronJob with jitter.
func TestJitterFollowsFromIdentityAndTick(t *testing.T) {
	var wakes []string
	for _, uid := range []string{"a", "b", "a"} {
		r := newRig(t, settings{Schedule: "@hourly", Extensions: extensions{JitterSeconds: 3600}})
		r.UID = uid
		wakes = append(wakes, short(r.step("09:58").Wake))
	}
	assert.Equal(t, []string{"10:57:11", "10:28:13", "10:57:11"}, wakes)
}

func TestTickWhoseJitterIsNotOverLeavesTheOneBeforeDue(t *testing.T) {
	r := newRig(t, settings{Schedule: "@hourly", Extensions: extensions{JitterSeconds: 3600}})
	r.expect("11:00", "10:00")
}

func TestCatchUpRunsTheLatestMissedTicksInOrder(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, Extensions: extensions{CatchUp: 3}})
	r.expect("10:06", "10:00", "10:05")
	r.expect("20:01", "19:50", "19:55", "20:00")
	r.reported("Skipped Superseded x116", "Planned Scheduled", "Planned Scheduled", "Planned Scheduled")
}

func TestCatchUpKeepsToTheDeadlineAndToAGivenLimit(t *testing.T) {
	s := settings{Schedule: everyFive, StartingDeadlineSeconds: seconds(600), Extensions: extensions{CatchUp: 9}}
	newRig(t, s).expect("11:01", "10:55", "11:00")
	newRig(t, settings{Schedule: everyFive, Extensions: extensions{CatchUp: 3, MissedStartLimit: 10}}).expect("11:01")
}

func TestQueueOfAllRunsEachTickInTurn(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, ConcurrencyPolicy: cronctl.Forbid, Extensions: extensions{Queue: true, CatchUp: 10}})
	r.expect("10:00", "10:00")
	r.expect("10:11")
	assert.Equal(t, cronctl.ReasonAlreadyActive, r.last.Wait)
	assert.Equal(t, at("10:15"), r.Status.NextScheduleTime)
	r.succeed("10:12")
	r.expect("10:12", "10:05")
	r.fail("10:13")
	r.expect("10:13", "10:10")
}

func TestQueueOfTheLatestDropsOlderTicksAndKeepsToTheDeadline(t *testing.T) {
	r := newRig(t, settings{
		Schedule: everyFive, ConcurrencyPolicy: cronctl.Forbid, StartingDeadlineSeconds: seconds(400), Extensions: extensions{Queue: true},
	})
	r.expect("10:00", "10:00")
	r.expect("10:05")
	r.expect("10:10")
	r.reported("Skipped Superseded")
	r.Spec.StartingDeadlineSeconds = seconds(60)
	assert.Equal(t, at("10:11"), r.step("10:10").Wake)
	r.expect("10:11")
	r.reported("Skipped MissedDeadline")
}

func TestQueuedTicksAreNotMissedStarts(t *testing.T) {
	r := newRig(t, settings{
		Schedule: everyFive, ConcurrencyPolicy: cronctl.Forbid, Extensions: extensions{Queue: true, CatchUp: 10, MissedStartLimit: 2},
	})
	r.expect("10:00", "10:00")
	for _, now := range []string{"10:05", "10:10", "10:15"} {
		r.expect(now)
		r.reported()
	}
	r.succeed("10:16")
	r.expect("10:16", "10:05")
}

func TestMaxConcurrentSkipsOrQueues(t *testing.T) {
	for queue, late := range map[bool][]string{false: nil, true: {"10:10"}} {
		r := newRig(t, settings{Schedule: everyFive, Extensions: extensions{MaxConcurrent: 2, Queue: queue}})
		r.expect("10:00", "10:00")
		r.expect("10:05", "10:05")
		r.expect("10:10")
		r.succeed("10:11")
		r.expect("10:11", late...)
	}
}

func TestMissedStartLimitCanPauseUntilResumed(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, Extensions: extensions{MissedStartLimit: 3, OnMissedStartLimit: cronctl.Pause}})
	r.expect("10:10")
	r.reported("Skipped TooManyMissedStarts x3", "Paused TooManyMissedStarts")
	assert.Equal(t, cronctl.ReasonTooManyMissedStarts, r.Status.Paused)
	assert.Equal(t, cronctl.ReasonPaused, r.last.Wait)
	assert.Zero(t, r.last.Wake)
	r.expect("10:15")

	r.Spec.Extensions.Resume = 1
	r.expect("11:01")
	r.reported("Resumed CronJobResumed", "Skipped CronJobPaused x10")
	r.expect("11:05", "11:05")

	r.expect("12:00")
	assert.NotEmpty(t, r.Status.Paused, "the same number does not resume twice")
	r.Spec.Extensions.OnMissedStartLimit = cronctl.Skip
	assert.Empty(t, r.step("12:01").Status.Paused)
}

func TestPauseAfterFailuresInARow(t *testing.T) {
	for name, resume := range map[string]func(*rig){
		"request":         func(r *rig) { r.Spec.Extensions.Resume = 7 },
		"setting removed": func(r *rig) { r.Spec.Extensions.PauseAfterFailures = 0 },
		"suspend toggled": func(r *rig) { r.suspend(true); r.step("10:21"); r.suspend(false) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, settings{Schedule: everyFive, Extensions: extensions{PauseAfterFailures: 2}})
			for i, end := range []func(string){r.fail, r.succeed, r.fail, r.fail} {
				now := short(at("10:00").Add(time.Duration(i) * 5 * time.Minute))
				r.expect(now, now)
				end(now)
			}
			r.expect("10:20")
			r.reported("Ended Failed", "Paused TooManyFailures")
			assert.Equal(t, int64(2), r.Status.ConsecutiveFailures)

			resume(r)
			r.expect("10:22")
			assert.Zero(t, r.Status.ConsecutiveFailures)
			r.expect("10:25", "10:25")
		})
	}
}

func TestOutcomesCountInTheOrderOfFinishing(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, Extensions: extensions{CatchUp: 3, PauseAfterFailures: 2}})
	r.expect("10:10", "10:00", "10:05", "10:10")
	r.fail("10:11")
	r.fail("10:13")
	r.succeed("10:12")
	assert.Equal(t, int64(1), r.step("10:14").Status.ConsecutiveFailures)
	assert.Empty(t, r.Status.Paused)
}

func TestManualRunHappensOnceForANumber(t *testing.T) {
	r := newRig(t, settings{Schedule: "@daily", Suspend: jobctl.Ptr(true), Extensions: extensions{Trigger: 4}})
	assert.Equal(t, []cronctl.Creation{{Name: "c-r874464817", Tick: at("10:00"), Reason: cronctl.ReasonManual, Request: 4}}, r.step("10:00").Create)
	assert.Zero(t, r.Status.LastScheduleTime)
	for _, again := range []int64{4, 0, 3, 4} {
		r.Spec.Extensions.Trigger = again
		r.expect("10:00")
	}
	r.Spec.Extensions.Trigger = 5
	r.Succeeded = []cronctl.Run{{Name: "c-r874464818"}}
	assert.Equal(t, "c-r874464819", r.step("10:00").Create[0].Name)
}

func TestRequestedRunsOfARecreatedCronJobHaveOtherNames(t *testing.T) {
	s := settings{Schedule: "@daily", Extensions: extensions{Trigger: 1}}
	old, recreated := newRig(t, s), newRig(t, s)
	recreated.UID = "another"
	assert.NotEqual(t, old.step("10:00").Create[0].Name, recreated.step("10:00").Create[0].Name)
}

func TestManualRunWaitsUnderForbid(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, ConcurrencyPolicy: cronctl.Forbid, Extensions: extensions{Trigger: 1}})
	r.expect("10:00", "10:00")
	assert.Equal(t, cronctl.ReasonAlreadyActive, r.last.Wait)
	r.Spec.Extensions.Trigger = 2
	r.expect("10:01")
	r.reported("Skipped Superseded")
	r.Spec.Extensions.Trigger = 0
	r.expect("10:01")
	r.reported("Skipped Cancelled")

	r.Spec.Extensions = extensions{Trigger: 3, Queue: true}
	r.expect("10:05")
	r.succeed("10:06")
	r.expect("10:06", "10:06")
	r.succeed("10:07")
	r.expect("10:07", "10:05")
}

func TestManualRunReplacesUnderReplace(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, ConcurrencyPolicy: cronctl.Replace, Extensions: extensions{Trigger: 1}})
	r.expect("10:00", "10:00")
	r.expect("10:01", "10:01")
	assert.Equal(t, replaced(runAt("10:00")), r.last.Delete)
}

func backfill(request int64, from, to string) *cronctl.Backfill {
	return &cronctl.Backfill{Request: request, From: at(from), To: at(to)}
}

func TestBackfillRunsARangeOnceAndNoFurtherThanNow(t *testing.T) {
	r := newRig(t, settings{Schedule: "@hourly", Extensions: extensions{Backfill: backfill(1, "02:00", "04:00")}})
	r.expect("09:58", "02:00", "03:00", "04:00")
	r.expect("09:59")
	r.Spec.Extensions.Backfill = backfill(2, "08:00:00.1", "23:00")
	r.expect("09:59", "09:00")
	r.expect("10:00", "10:00")
	assert.Equal(t, cronctl.ReasonScheduled, r.last.Create[0].Reason)
}

func TestBackfillWithoutTicksSaysSo(t *testing.T) {
	for _, empty := range []*cronctl.Backfill{backfill(1, "02:10", "02:50"), backfill(1, "11:00", "13:00")} {
		r := newRig(t, settings{Schedule: "@hourly", Extensions: extensions{Backfill: empty}})
		r.expect("09:58")
		r.reported("Skipped NoTicks")
	}
}

func TestBackfillGoesOnUnderAnEditedSchedule(t *testing.T) {
	r := newRig(t, settings{Schedule: "@hourly", ConcurrencyPolicy: cronctl.Forbid, Extensions: extensions{Backfill: backfill(1, "01:00", "08:00")}})
	r.expect("09:58", "01:00")
	r.succeed("09:59")
	r.Spec.Schedule = "30 * * * *"
	r.expect("09:59", "01:30")
	r.Spec.Schedule = "@daily"
	r.expect("09:59")
	r.reported("Rescheduled ScheduleEdited", "Skipped NoTicks")
}

func TestJitterAddedToAQueueWakesWhenItsTickIsDueAgain(t *testing.T) {
	r := newRig(t, settings{Schedule: "@hourly", ConcurrencyPolicy: cronctl.Forbid, Extensions: extensions{Queue: true, CatchUp: 2}})
	r.expect("10:00", "10:00")
	r.expect("12:00")
	r.Spec.Extensions.JitterSeconds = 3600
	assert.WithinRange(t, r.step("12:00").Wake, at("12:00:01"), at("12:59:59"))
}

func TestBackfillWaitsItsTurn(t *testing.T) {
	for _, policy := range []cronctl.ConcurrencyPolicy{cronctl.Forbid, cronctl.Replace} {
		r := newRig(t, settings{Schedule: "@hourly", ConcurrencyPolicy: policy, Extensions: extensions{Backfill: backfill(1, "01:00", "08:00")}})
		r.expect("09:58", "01:00")
		assert.Empty(t, r.step("09:59").Delete)
		r.succeed("10:00")
		r.expect("10:00", "10:00")
		r.succeed("10:01")
		r.suspend(true)
		r.expect("10:01")
		r.suspend(false)
		r.expect("10:02", "02:00")

		r.Spec.Extensions.Backfill = backfill(2, "05:00", "06:00")
		r.expect("10:03")
		r.reported("Skipped Superseded x6")
		r.Spec.Extensions.Backfill = nil
		r.expect("10:04")
		r.reported("Skipped Cancelled x2")
		assert.Equal(t, "2 ticks from 2030-01-01T05:00:00Z to 2030-01-01T06:00:00Z, of backfill 2", r.last.Transitions[0].Message)
	}
}

func TestOnePlanIsBoundedWhateverIsDue(t *testing.T) {
	const century = "1930-01-01T00:00:00Z"
	r := newRig(t, settings{Schedule: "@every 1s", Extensions: extensions{Backfill: backfill(1, century, "09:00")}})
	assert.Len(t, r.step("09:58").Create, cronctl.MaxPlanned)
	assert.Empty(t, r.step("09:58").Create, "a backfill waits for its runs to end")

	r = newRigAt(t, century, settings{Schedule: "@every 1s", Extensions: extensions{CatchUp: math.MaxInt32}})
	for range 2 {
		plan := r.step("10:00")
		assert.Len(t, plan.Create, cronctl.MaxPlanned)
		assert.LessOrEqual(t, len(plan.Transitions), cronctl.MaxPlanned+1)
		assert.Equal(t, cronctl.ReasonRunsUnseen, plan.Wait)
	}
}

func TestRunNamesAreValidAndDistinct(t *testing.T) {
	for _, start := range []string{"0001-01-02T00:00:00Z", "1969-12-31T23:59:30Z", "10:00", "9999-12-31T23:50:00Z"} {
		now := at(start).Add(80 * time.Second)
		c, err := cronctl.New(strings.Repeat("a", 52), "uid", at(start), cronctl.Spec{Settings: settings{
			Schedule: "@every 1s", Extensions: extensions{CatchUp: 80, Trigger: math.MaxInt64, Backfill: &cronctl.Backfill{
				Request: math.MaxInt64, From: now.Add(-9 * time.Second), To: now,
			}},
		}})
		require.NoError(t, err)
		plan, err := cronctl.Reconcile(c, cronctl.Snapshot{Now: now})
		require.NoError(t, err)
		names := map[string]bool{}
		for _, run := range plan.Create {
			names[run.Name] = true
			require.NoError(t, jobctl.Validate(run.Name, template().Spec))
		}
		assert.Len(t, names, 80+1+10)
	}
}

func TestPauseAfterSuccessesCountsThroughFailures(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, Extensions: extensions{PauseAfterSuccesses: 2}})
	r.expect("10:00", "10:00")
	r.succeed("10:01")
	r.expect("10:05", "10:05")
	r.fail("10:06")
	r.expect("10:10", "10:10")
	r.succeed("10:11")
	r.expect("10:15")
	r.reported("Ended Succeeded", "Paused EnoughSuccesses")
	assert.Contains(t, r.Status.Ledger.Describe(), "successes towards a pause: 2")

	r.Spec.Extensions.PauseAfterSuccesses = 3 // asks for one more
	r.expect("10:16")
	r.expect("10:20", "10:20")
	r.succeed("10:21")
	assert.Equal(t, cronctl.ReasonEnoughSuccesses, r.step("10:21").Status.Paused)

	r.Spec.Extensions.Resume = 1 // asks for three more
	r.expect("10:21")
	r.expect("10:25", "10:25")
	r.succeed("10:26")
	assert.Empty(t, r.step("10:26").Status.Paused)

	r.Spec.Extensions.PauseAfterSuccesses = 1
	assert.Equal(t, cronctl.ReasonEnoughSuccesses, r.step("10:27").Status.Paused)
	r.Spec.Extensions.PauseAfterSuccesses = 0
	assert.Empty(t, r.step("10:28").Status.Paused)
}

func TestSkipWhileSuspendedRunsNothingOnResuming(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, Extensions: extensions{SkipWhileSuspended: true, CatchUp: 5}})
	r.suspend(true)
	r.expect("09:59")
	r.suspend(false)
	r.expect("10:12")
	r.reported("Resumed CronJobResumed", "Skipped CronJobSuspended x3")
	r.expect("10:15", "10:15")
}

func TestKeepEarliestRunsTheFirstTickThatWaited(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, ConcurrencyPolicy: cronctl.Forbid, Extensions: extensions{Queue: true, KeepEarliest: true}})
	r.expect("10:00", "10:00")
	r.expect("10:05")
	r.expect("10:10")
	r.succeed("10:16")
	r.expect("10:16", "10:05")
	r.reported("Ended Succeeded", "Planned Scheduled", "Skipped EarliestKept x2")

	r.Spec.StartingDeadlineSeconds = seconds(600)
	r.succeed("10:31")
	r.expect("10:31", "10:25")
}

func TestKeepEarliestGivesUpAnUncreatedRunForANewTick(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, Extensions: extensions{KeepEarliest: true}})
	assert.Equal(t, []string{"10:00"}, created(r.decide("10:12")))
	assert.Equal(t, []string{"10:00"}, created(r.decide("10:14")))
	r.expect("10:15", "10:15")
}
