package cronctl_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/cronctl"
)

const inAYear = "2031-01-01T10:30:00Z"

func TestTicksThatAWrongClockSkippedAreGivenBack(t *testing.T) {
	r := newRig(t, settings{Schedule: "@hourly"})
	r.expect("10:00", "10:00")
	r.expect(inAYear)
	r.expect("10:31")
	r.reported("Rescheduled ClockBehind")
	assert.Empty(t, r.last.Wait)
	assert.Equal(t, at("11:00"), r.Status.NextScheduleTime)
	r.expect("11:00", "11:00")
}

func TestATickThatAWrongClockPlannedDoesNotRunAgainOrHoldUpOthers(t *testing.T) {
	r := newRig(t, settings{Schedule: "@hourly", Extensions: extensions{OnMissedStartLimit: cronctl.RunLatest}})
	r.expect("10:00", "10:00")
	r.expect(inAYear, "2031-01-01T10:00:00Z")
	r.expect("11:00", "11:00")
	r.Running = nil

	r.expect("2031-01-01T09:00:00Z", "2031-01-01T09:00:00Z")
	assert.Equal(t, cronctl.ReasonClockBehind, r.last.Wait)
	r.expect("2031-01-01T10:00:00Z")
	r.expect("2031-01-01T11:00:00Z", "2031-01-01T11:00:00Z")
}

func TestManySkippedTicksDoNotCrowdOutTheMemoryOfAClockJump(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, Extensions: extensions{OnMissedStartLimit: cronctl.RunLatest}})
	for _, start := range []time.Time{at("10:00"), at(inAYear)} {
		for i := range 20 {
			require.Len(t, r.step(start.Add(time.Duration(i)*10*time.Minute).Format(time.RFC3339)).Create, 1)
		}
	}
	r.expect("20:00", "20:00")
}

func TestAClockThatStepsBackRepeatsNoTickAndSaysSo(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive})
	r.expect("10:00", "10:00")
	r.expect("10:05", "10:05")
	r.expect("10:06")
	r.Running = nil
	for _, now := range []string{"09:00", "09:59", "10:00", "10:04"} {
		r.expect(now)
		assert.Equal(t, cronctl.ReasonClockBehind, r.last.Wait, now)
		assert.Equal(t, at("10:10"), r.Status.NextScheduleTime)
	}
	r.expect("10:05")
	assert.Empty(t, r.last.Wait)
	r.expect("10:10", "10:10")
}

func TestOneCallWithAClockFarBehindRevivesNoSkippedTick(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, ConcurrencyPolicy: cronctl.Forbid})
	r.expect("10:00", "10:00")
	r.expect("10:20")
	r.succeed("10:21")
	r.expect("2029-01-01T10:00:00Z")
	r.expect("10:22")
	r.expect("10:25", "10:25")
}

func TestASuccessFromTheFutureDoesNotHideLaterOnes(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive})
	r.expect("10:00", "10:00")
	r.succeed(inAYear)
	r.expect(inAYear)
	r.expect("10:05", "10:05")
	r.succeed("10:06")
	r.expect("10:06")
	assert.Equal(t, at("10:06"), r.Status.LastSuccessfulTime)
}

func TestATimeAfterTheYear9999IsRefused(t *testing.T) {
	_, err := cronctl.Reconcile(newRig(t, settings{Schedule: everyFive}).CronJob, cronctl.Snapshot{Now: at("10:00").AddDate(8000, 0, 0)})
	require.ErrorContains(t, err, "years 1 to 9999")
}

func TestEveryKeepsItsPhaseWhenAStoreRoundsTheCreationTime(t *testing.T) {
	for _, keepsLedger := range []bool{true, false} {
		r := newRig(t, settings{Schedule: "@every 1h"})
		r.Created = at("10:00").Add(700 * time.Millisecond)
		r.expect("11:00", "11:00")
		r.Created = r.Created.Round(time.Second)
		if !keepsLedger {
			r.Status.Ledger = cronctl.Ledger{}
		}
		r.expect("11:00:01")
		r.expect("12:00", "12:00")
	}
}

func TestAScheduleOfAll24HoursRunsThroughARepeatedHour(t *testing.T) {
	newYork, err := time.LoadLocation("America/New_York")
	require.NoError(t, err)
	midnight := time.Date(2030, 11, 3, 0, 0, 0, 0, newYork)
	for expr, want := range map[string]int64{"0 * * * *": 25, "0 0-23 * * *": 25, "0 0-11,12-23 * * *": 25, "0/5 0-23 * * *": 300, "0 1-23 * * *": 23} {
		schedule, err := cronctl.ParseSchedule(expr, newYork)
		require.NoError(t, err)
		assert.Equal(t, want, schedule.Count(midnight, midnight.AddDate(0, 0, 1)), expr)
	}
}

func TestAClockThatSlipsBackDoesNotLoseARunThatIsStillToBeCreated(t *testing.T) {
	for _, slipped := range []string{"09:59:59", "09:00"} {
		r := newRigAt(t, "08:00", settings{Schedule: "0 10 * * *", StartingDeadlineSeconds: seconds(600)})
		r.decide("10:00")
		r.decide(slipped)
		r.expect("10:00", "10:00")
	}
}

func TestOneCallWithASlowClockDoesNotCutTheLagShort(t *testing.T) {
	r := laggingRig(t, settings{Schedule: everyFive, ConcurrencyPolicy: cronctl.Forbid})
	r.decide("10:00")
	r.decide("10:05")
	r.decide("09:00")
	r.expect("10:05:01")
	r.expect("10:05:11", "10:05")
}

func TestAllThatAWrongClockSkippedIsGivenBack(t *testing.T) {
	r := newRig(t, settings{Schedule: "@hourly"})
	r.expect(inAYear)
	r.expect("10:00:02", "10:00")

	r = newRig(t, settings{Schedule: everyFive, ConcurrencyPolicy: cronctl.Forbid, Extensions: extensions{Queue: true, CatchUp: 1000}})
	r.expect("10:00", "10:00")
	r.expect("10:20")
	r.expect(inAYear)
	r.succeed("10:21")
	r.expect("10:21", "10:05")
}

func TestAnOutageDoesNotTakeBackTheTicksThatWereGivenBack(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive})
	r.expect("23:00")
	r.expect("10:00", "10:00")
	r.expect("22:50") // too many were missed
	r.expect("23:03", "23:00")
}

func TestWithoutALedgerATickFromAWrongClockHoldsUpNoOthers(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive})
	r.Status.LastScheduleTime = at(inAYear)
	r.expect("10:01")
	r.expect("10:05", "10:05")
}
