package cronctl_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/cronctl"
)

func midnight(n int) string { return fmt.Sprintf("2030-01-%02dT00:00:00Z", n) }

func TestALaterTickSupersedesARunThatWasNeverCreated(t *testing.T) {
	for name, c := range map[string]struct {
		settings
		want []string
	}{
		"Allow":   {settings{}, []string{midnight(8)}},
		"Forbid":  {settings{ConcurrencyPolicy: cronctl.Forbid}, []string{midnight(8)}},
		"Replace": {settings{ConcurrencyPolicy: cronctl.Replace}, []string{midnight(8)}},
		"catchUp": {settings{Extensions: extensions{CatchUp: 3}}, []string{midnight(6), midnight(7), midnight(8)}},
	} {
		t.Run(name, func(t *testing.T) {
			c.Schedule = "@daily"
			failing, crashed := newRig(t, c.settings), newRig(t, c.settings)
			for n := 2; n < 8; n++ {
				failing.decide(midnight(n))
			}
			failing.expect(midnight(8), c.want...)
			crashed.decide(midnight(2))
			crashed.expect(midnight(8), c.want...)
		})
	}
}

func TestUnderALagTodaysTickWaitsUntilYesterdaysRunIsKnownNotToExist(t *testing.T) {
	r := laggingRig(t, settings{Schedule: "@daily", ConcurrencyPolicy: cronctl.Forbid})
	r.decide(midnight(2))
	r.expect(midnight(3))
	r.expect("2030-01-03T00:00:11Z", midnight(3))
	r.reported("Withdrawn Superseded", "Planned Scheduled")
}

func TestTooManyMissedStartsSupersedeARunThatWasNeverCreated(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive})
	r.decide("10:00")
	r.expect(midnight(3))
}

func TestABackfillThatWasNeverCreatedWaitsOutASuspension(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, Extensions: extensions{Backfill: backfill(1, "00:00", "09:00")}})
	planned := r.decide("09:59").Create
	require.Len(t, planned, cronctl.MaxPlanned)
	r.suspend(true)
	r.expect("09:59")
	r.Spec.Extensions.Trigger = 1
	r.expect("09:59", "09:59")
	r.succeed("09:59")
	r.suspend(false)
	assert.Equal(t, planned, r.decide("09:59").Create)
}

func TestARequestThatWasNeverCreatedCanBeTakenBack(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, Extensions: extensions{Trigger: 1, Backfill: backfill(1, "00:00", "00:05")}})
	require.Len(t, r.decide("09:59").Create, 3)
	r.Spec.Extensions = extensions{Trigger: 2}
	assert.Len(t, r.decide("09:59").Create, 1)
	r.reported("Withdrawn Superseded", "Withdrawn Cancelled", "Withdrawn Cancelled", "Planned Manual")
}

func TestARunIsNotCreatedBesideOneThatTurnedUpSinceItsPlan(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, ConcurrencyPolicy: cronctl.Forbid})
	r.decide("10:00")
	r.Running = runs("by-hand")
	r.expect("10:01")
	assert.Equal(t, cronctl.ReasonAlreadyActive, r.last.Wait)
	r.succeed("10:02")
	r.expect("10:02", "10:00")
}

func TestABackfillsUnseenRunReplacesNoAdoptedRun(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, ConcurrencyPolicy: cronctl.Replace, Extensions: extensions{Backfill: backfill(1, "00:00", "00:00")}})
	require.Len(t, r.decide("09:59").Create, 1)
	r.Running = runs("by-hand")
	assert.Empty(t, r.decide("09:59").Delete)
}

func TestARunThatWasFoundReplacesNoRunThatIsAdoptedLater(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, ConcurrencyPolicy: cronctl.Replace})
	r.Running = []cronctl.Run{{Name: runAt("10:00")}, {Name: "going", Deleting: true}}
	r.decide("10:00")
	r.Running = append(r.Running, cronctl.Run{Name: "by-hand"})
	assert.Empty(t, r.decide("10:01").Delete)
}

func TestARunThatWasSeenToGoCostsNoLagIfSnapshotsNeverGoBack(t *testing.T) {
	for monotonic, want := range map[bool][]string{true: {"10:05"}, false: nil} {
		r := laggingRig(t, settings{Schedule: everyFive, ConcurrencyPolicy: cronctl.Forbid})
		r.Monotonic = monotonic
		r.expect("10:00", "10:00")
		r.expect("10:04:59")
		r.Running = nil
		r.expect("10:05", want...)
	}
}

func TestADeadlineOfZeroIsWarnedOfAndGivenAsTheReason(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, StartingDeadlineSeconds: seconds(0)})
	r.expect("09:59")
	r.reported("Warning ZeroDeadline")
	r.expect("10:00")
	r.reported("Skipped MissedDeadline")
	assert.Equal(t, cronctl.ReasonZeroDeadline, r.last.Wait)
}

func TestAnErrorGivesNoAdviceThatChangesAScheduleAndLongOnesAreRefused(t *testing.T) {
	_, err := cronctl.ParseSchedule("0 12 ? * 2 *", nil)
	require.ErrorContains(t, err, "found 6")
	assert.NotContains(t, err.Error(), "drop")
	_, err = cronctl.ParseSchedule(strings.Repeat("1,", cronctl.MaxScheduleLength)+"1 * * * *", nil)
	require.ErrorContains(t, err, "at most 4096 bytes")
}

func TestATicksRunThatIsFoundFailedCountsTowardsAPause(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, Extensions: extensions{PauseAfterFailures: 1}})
	r.Failed = runs(runAt("10:00"))
	r.decide("10:01")
	r.reported("Planned Scheduled", "Ended Failed", "Paused TooManyFailures")
}
