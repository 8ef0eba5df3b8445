package cronctl_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jobplan/jobplan/cronctl"
)

func TestNotBeforeAndNotAfterAreBothIncluded(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, Extensions: extensions{NotBefore: when("10:05"), NotAfter: when("10:10")}})
	assert.Equal(t, at("10:05"), r.step("10:00").Wake)
	r.expect("10:05", "10:05")
	r.expect("10:10", "10:10")
	assert.Equal(t, cronctl.ReasonNoTicks, r.last.Wait)
	r.expect("10:15")
}

func TestJitterDelaysNoRunBeyondNotAfter(t *testing.T) {
	r := newRig(t, settings{Schedule: "@hourly", Extensions: extensions{JitterSeconds: 1e9, NotAfter: when("10:00")}})
	r.expect("10:00", "10:00")
}

func TestNotBeforeInThePastMakesNothingDueWithoutCatchUp(t *testing.T) {
	r := newRig(t, settings{Schedule: "@hourly", Extensions: extensions{NotBefore: when("07:00")}})
	r.expect("09:58")

	r.Spec.Extensions.CatchUp = 2
	r.expect("09:59", "08:00", "09:00")
	r.reported("Rescheduled CatchingUp", "Skipped Superseded", "Planned Scheduled", "Planned Scheduled")
}

func catchingUp(t *testing.T) *rig {
	r := newRig(t, settings{
		Schedule: "@hourly", ConcurrencyPolicy: cronctl.Forbid, Extensions: extensions{NotBefore: when("07:00"), CatchUp: 100, Queue: true},
	})
	r.expect("09:58", "07:00")
	return r
}

func (r *rig) runInTurn(now string, ticks ...string) {
	r.t.Helper()
	for _, tick := range ticks {
		r.succeed(now)
		r.expect(now, tick)
	}
}

func TestTicksSinceNotBeforeRunInOrderAheadOfNewOnes(t *testing.T) {
	r := catchingUp(t)
	r.runInTurn("10:30", "08:00", "09:00", "10:00")
	r.succeed("10:31")
	r.expect("10:31")
}

func TestCatchingUpGoesOnAfterAnEditALostLedgerAndAClockStep(t *testing.T) {
	r := catchingUp(t)
	r.Spec.Extensions.Except = []string{"* 8 * * *"}
	r.runInTurn("10:30", "09:00", "10:00")

	r = catchingUp(t)
	r.Status.Ledger = cronctl.Ledger{}
	r.runInTurn("10:30", "08:00", "09:00")

	r = catchingUp(t)
	r.expect("06:00")
	r.runInTurn("10:30", "08:00", "09:00")
}

func TestOnceCaughtUpNoEditRunsAnEarlierTick(t *testing.T) {
	r := catchingUp(t)
	r.runInTurn("09:59", "08:00", "09:00")
	r.succeed("09:59")
	r.Spec.Schedule = everyFive
	r.expect("09:59")
}

func TestAnEarlierNotBeforeGoesBackNoFurtherThanTheLastRun(t *testing.T) {
	r := catchingUp(t)
	r.Spec.Extensions.NotBefore = when("01:00")
	r.runInTurn("09:59", "08:00")
}
