package cronctl_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/jobctl"
)

// Each test here is a row of the table of combinations in docs/cronjob.md.

func TestBackfillTakesTheRoomOfTicksUnlessTheyQueue(t *testing.T) {
	for queue, next := range map[bool]string{false: "02:00", true: "10:00"} {
		r := newRig(t, settings{
			Schedule: "@hourly", ConcurrencyPolicy: cronctl.Forbid, Extensions: extensions{Queue: queue, Backfill: backfill(1, "01:00", "02:00")},
		})
		r.expect("09:58", "01:00")
		r.expect("10:00")
		r.succeed("10:01")
		r.expect("10:01", next)
	}
}

func TestTickReplacesABackfillsRun(t *testing.T) {
	r := newRig(t, settings{Schedule: "@hourly", ConcurrencyPolicy: cronctl.Replace, Extensions: extensions{Backfill: backfill(1, "01:00", "02:00")}})
	run := r.step("09:58").Create[0]
	r.expect("10:00", "10:00")
	assert.Equal(t, replaced(run.Name), r.last.Delete)
	r.succeed("10:01")
	r.expect("10:01", "02:00")
}

func TestRequestedRunsKnowNoJitterDeadlineOrMissedStartLimit(t *testing.T) {
	r := newRig(t, settings{Schedule: "@hourly", StartingDeadlineSeconds: seconds(0), Extensions: extensions{
		JitterSeconds: 3600, MissedStartLimit: 2, Trigger: 1, Backfill: backfill(1, "01:00", "03:00"),
	}})
	r.decide("09:58")
	r.expect("09:59", "09:58", "01:00", "02:00", "03:00")
}

func TestFailedRequestedRunPausesAndAPauseHoldsBackOnlyBackfills(t *testing.T) {
	r := newRig(t, settings{Schedule: "@hourly", Extensions: extensions{
		MaxConcurrent: 1, PauseAfterFailures: 1, Backfill: backfill(1, "01:00", "02:00"),
	}})
	r.expect("09:58", "01:00")
	r.fail("09:59")
	r.expect("09:59")

	r.Spec.Extensions.Trigger = 1
	r.expect("10:10", "10:10")
	r.succeed("10:11")
	r.expect("10:11")
	assert.Equal(t, cronctl.ReasonTooManyFailures, r.Status.Paused, "a success does not end a pause")

	r.Spec.Extensions.Resume = 1
	r.expect("10:12", "02:00")
}

func TestCatchUpMakesUpASuspensionButNotAPause(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, Suspend: jobctl.Ptr(true), Extensions: extensions{CatchUp: 5, PauseAfterFailures: 1}})
	r.expect("10:00")
	r.suspend(false)
	r.expect("10:06", "10:00", "10:05")
	r.fail("10:07")
	r.expect("10:07")
	r.Spec.Extensions.Resume = 1
	r.expect("10:16")
	r.reported("Resumed CronJobResumed", "Skipped CronJobPaused x2")
}

func TestEditEmptiesTheQueue(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, ConcurrencyPolicy: cronctl.Forbid, Extensions: extensions{Queue: true, CatchUp: 5}})
	r.expect("10:00", "10:00")
	r.expect("10:11")
	r.Spec.Schedule = "*/10 * * * *"
	r.succeed("10:12")
	r.expect("10:12")
	assert.Equal(t, []string{"10:00", "10:12"}, []string{short(r.last.Transitions[0].First), short(r.last.Transitions[0].Last)})
}

func TestEditGivesUpATickThatJitterDelays(t *testing.T) {
	r := newRig(t, settings{Schedule: "@hourly", Extensions: extensions{JitterSeconds: 3600}})
	due := r.step("10:00").Wake
	assert.WithinRange(t, due, at("10:00:01"), at("10:59:59"))
	r.Spec.Schedule = "0 10,22 * * *"
	r.expect("10:00")
	r.expect(short(due))
}

func TestMissedStartLimitEmptiesTheQueue(t *testing.T) {
	r := newRig(t, settings{
		Schedule: everyFive, ConcurrencyPolicy: cronctl.Forbid, Extensions: extensions{Queue: true, CatchUp: 9, MissedStartLimit: 3},
	})
	r.expect("10:00", "10:00")
	r.expect("10:05")
	r.expect("10:20")
	r.reported("Skipped TooManyMissedStarts x4")
}

func TestPauseEmptiesTheQueue(t *testing.T) {
	r := newRig(t, settings{
		Schedule: everyFive, ConcurrencyPolicy: cronctl.Forbid, Extensions: extensions{Queue: true, CatchUp: 9, PauseAfterFailures: 1},
	})
	r.expect("10:00", "10:00")
	r.expect("10:10")
	r.fail("10:11")
	r.expect("10:11")
	r.Spec.Extensions.Resume = 1
	r.expect("10:12")
	r.reported("Resumed CronJobResumed", "Skipped CronJobPaused x2")
}

func TestRunLatestWithCatchUpWarnsAndRunsThatMany(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, Extensions: extensions{CatchUp: 2, MissedStartLimit: 3, OnMissedStartLimit: cronctl.RunLatest}})
	r.expect("10:10", "10:05", "10:10")
	r.reported("Warning TooManyMissedStarts", "Skipped Superseded", "Planned Scheduled", "Planned Scheduled")
}
