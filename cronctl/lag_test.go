package cronctl_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/jobctl"
)

// The tests here call decide, which carries nothing out, and set by hand what the snapshot shows.

func laggingRig(t *testing.T, s settings) *rig {
	r := newRig(t, s)
	r.Lag = 10 * time.Second
	return r
}

func runs(names ...string) (list []cronctl.Run) {
	for _, name := range names {
		list = append(list, cronctl.Run{Name: name})
	}
	return list
}

func TestCrashAfterSavingLosesNoRun(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive})
	r.decide("10:00")
	r.expect("10:04", "10:00")
	r.expect("10:04")
}

func TestForbidJudgesAMissedTickByTheRunsAsTheyAreNow(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, ConcurrencyPolicy: cronctl.Forbid})
	r.expect("10:00", "10:00")
	r.succeed("10:07")
	r.expect("10:08", "10:05")
}

func TestUnseenRunTakesUpRoom(t *testing.T) {
	for _, s := range []settings{{ConcurrencyPolicy: cronctl.Forbid}, {Extensions: extensions{MaxConcurrent: 1}}} {
		s.Schedule = "@every 2s"
		r := laggingRig(t, s)
		first := r.decide("09:58:02").Create[0].Name
		assert.Empty(t, r.decide("09:58:04").Create)
		assert.Equal(t, cronctl.ReasonRunsUnseen, r.last.Wait)
		r.Running = runs(first)
		r.decide("09:58:05")
		r.reported("Skipped AlreadyActive")
	}
}

func TestRunThatARewindHidesIsNotCreatedAgainAndKeepsItsRoom(t *testing.T) {
	r := laggingRig(t, settings{Schedule: everyFive, ConcurrencyPolicy: cronctl.Forbid})
	r.expect("10:04:57", "10:00")
	r.decide("10:04:58")
	r.Running = nil
	r.expect("10:05")
	assert.Equal(t, cronctl.ReasonRunsUnseen, r.last.Wait)
	assert.Equal(t, at("10:05:09"), r.last.Wake)

	r.expect("10:05:09", "10:05")
	r.reported("Ended Missing", "Planned Scheduled")
}

func TestReplaceDeletesAnUnseenRunUntilTheLagHasPassed(t *testing.T) {
	r := laggingRig(t, settings{Schedule: everyFive, ConcurrencyPolicy: cronctl.Replace})
	r.decide("10:04:59")
	r.expect("10:05", "10:05")
	assert.Equal(t, replaced(runAt("10:00")), r.last.Delete)
	assert.Equal(t, replaced(runAt("10:00")), r.decide("10:05:10").Delete)

	turnsUp := *r
	turnsUp.Running = runs(runAt("10:00"), runAt("10:05"))
	assert.Equal(t, replaced(runAt("10:00")), turnsUp.decide("10:06").Delete)
	turnsUp.Running[0].Deleting = true
	assert.Empty(t, turnsUp.decide("10:06").Delete)

	assert.Empty(t, r.decide("10:05:11").Delete)
	r.reported("Withdrawn Replaced")
}

func TestReplacedRunIsNoFailure(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, ConcurrencyPolicy: cronctl.Replace, Extensions: extensions{PauseAfterFailures: 1}})
	r.expect("10:00", "10:00")
	r.decide("10:05")
	r.fail("10:05")
	r.expect("10:06", "10:05")
	r.reported("Ended Replaced")
	assert.Zero(t, r.Status.ConsecutiveFailures)
	assert.Zero(t, r.Status.LastFailureTime)
}

func TestOvertakenRunKeepsItsRoomAndIsKeptIfItTurnsUp(t *testing.T) {
	r := laggingRig(t, settings{Schedule: everyFive, ConcurrencyPolicy: cronctl.Forbid, StartingDeadlineSeconds: seconds(60)})
	assert.Equal(t, at("10:01"), r.decide("10:00").Wake)
	r.expect("10:05")

	turnsUp := *r
	turnsUp.Running = runs(runAt("10:00"))
	assert.Empty(t, turnsUp.decide("10:05:01").Delete)
	turnsUp.reported("Skipped AlreadyActive")

	r.expect("10:05:11", "10:05")
	r.reported("Withdrawn MissedDeadline", "Planned Scheduled")
}

func TestSuspensionWithdrawsAnUnseenRun(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive})
	r.decide("10:00")
	r.suspend(true)
	r.expect("10:01")
	r.reported("Suspended CronJobSuspended", "Withdrawn CronJobSuspended")
}

func TestFinishedRunIsCountedOnceAndNeverCreatedAgain(t *testing.T) {
	r := laggingRig(t, settings{Schedule: everyFive, FailedJobsHistoryLimit: jobctl.Ptr[int32](0)})
	r.decide("10:00")
	run := runs(runAt("10:00"))
	for _, view := range []cronctl.Snapshot{{Failed: run}, {}, {Running: run}, {Failed: run}, {}} {
		r.Running, r.Failed = view.Running, view.Failed
		plan := r.decide("10:00:01")
		assert.Empty(t, plan.Create)
		assert.Len(t, plan.Delete, len(view.Failed))
		assert.Equal(t, int64(1), plan.Status.ConsecutiveFailures)
	}
}

func TestClockSteppingBackDoesNotLengthenTheWaitForAnUnseenRun(t *testing.T) {
	r := laggingRig(t, settings{Schedule: everyFive})
	r.decide("10:00")
	r.suspend(true)
	r.decide("10:00")
	assert.Equal(t, at("08:00:11"), r.decide("08:00").Wake)
}

func TestNameTakenBySomethingElse(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, ConcurrencyPolicy: cronctl.Replace})
	r.decide("10:00")
	r.Running = []cronctl.Run{{Name: runAt("10:00"), Disowned: true}, {Name: runAt("10:05"), Disowned: true}}
	r.expect("10:05")
	r.reported("Withdrawn NameTaken", "Skipped NameTaken")
	r.expect("10:10", "10:10")
	assert.Empty(t, r.last.Delete)
	assert.Empty(t, r.last.Release)

	r.step("10:11")
	r.Running[2].Disowned = true
	r.step("10:12")
	r.reported("Ended Missing")
}

func TestAdoptedRunReplacesOlderOnes(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, ConcurrencyPolicy: cronctl.Replace})
	r.expect("10:00", "10:00")
	r.Running = append(r.Running, runs("stray", runAt("10:05"))...)
	assert.Equal(t, replaced(runAt("10:00"), "stray"), r.decide("10:05").Delete)
	assert.Equal(t, []cronctl.RunRef{{Name: runAt("10:05")}}, r.Status.Active)

	r.expect("10:06")
	r.expect("10:06")
	r.Running = append(r.Running, runs("made-later")...)
	assert.Empty(t, r.step("10:07").Delete)
}

func TestTickWhoseRunExistsIsAdopted(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, ConcurrencyPolicy: cronctl.Replace})
	r.Running, r.Failed = runs(runAt("10:00")), runs(runAt("10:05"))
	r.expect("10:01")
	assert.Empty(t, r.last.Delete)
	assert.Equal(t, at("10:00"), r.Status.LastScheduleTime)
	r.expect("10:05")
	r.reported("Planned Scheduled", "Ended Failed")
	assert.Equal(t, at("10:05"), r.Status.LastFailureTime)
}
