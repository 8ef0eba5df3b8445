package cronctl_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/jobctl"
)

// Each test here is a row of the table in docs/differences.md.

func TestDiffersForbidSkipsTheTickInsteadOfStartingItLate(t *testing.T) {
	for queue, late := range map[bool][]string{false: nil, true: {"10:05"}} {
		r := newRig(t, settings{Schedule: everyFive, ConcurrencyPolicy: cronctl.Forbid, Extensions: extensions{Queue: queue}})
		r.expect("10:00", "10:00")
		r.expect("10:05")
		r.succeed("10:07")
		r.expect("10:07", late...)
	}
}

func TestDiffersTooManyMissedStartsRunNoneAndGoOn(t *testing.T) {
	r := newRigAt(t, "10:00", settings{Schedule: "* * * * *"})
	r.expect("12:00")
	r.reported("Skipped TooManyMissedStarts x120")
	assert.Zero(t, r.Status.LastScheduleTime)
	r.expect("12:01", "12:01")

	r = newRigAt(t, "10:00", settings{Schedule: "* * * * *", Extensions: extensions{OnMissedStartLimit: cronctl.RunLatest}})
	r.expect("12:00", "12:00")
	r.reported("Warning TooManyMissedStarts", "Skipped Superseded x119", "Planned Scheduled")
}

func TestDiffersSkippedFixedTimeRunsAtTheEndOfTheGap(t *testing.T) {
	r := newRigAt(t, "2030-03-10T00:00:00Z", settings{Schedule: "15,45 2 * * *", TimeZone: jobctl.Ptr("America/New_York")})
	r.expect("2030-03-10T07:00:00Z", "2030-03-10T07:00:00Z")
	assert.Equal(t, at("2030-03-11T06:15:00Z"), r.last.Wake)
}

func TestDiffersRepeatedFixedTimeRunsOnce(t *testing.T) {
	r := newRigAt(t, "2030-11-03T00:00:00Z", settings{Schedule: "30 1 * * *", TimeZone: jobctl.Ptr("America/New_York")})
	r.expect("2030-11-03T05:30:00Z", "2030-11-03T05:30:00Z")
	r.expect("2030-11-03T06:30:00Z")
}

func TestDiffersLatestTickOfAnUnevenScheduleIsExact(t *testing.T) {
	r := newRigAt(t, "2030-01-03T14:00:00Z", settings{Schedule: "30 6-16/4 * * 1-5"})
	r.expect("2030-01-03T14:30:00Z", "2030-01-03T14:30:00Z")
	r.expect("2030-01-05T12:00:00Z", "2030-01-04T14:30:00Z")
}

func TestDiffersTickDroppedByTheDeadlineIsReported(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, StartingDeadlineSeconds: seconds(60)})
	assert.Equal(t, []cronctl.Transition{{
		Type: cronctl.Skipped, Reason: cronctl.ReasonMissedDeadline, Message: "the tick at 2030-01-01T10:00:00Z",
		First: at("10:00"), Last: at("10:00"), Count: 1,
	}}, r.step("10:02").Transitions)
}

func TestDiffersDroppedTickStaysDroppedWhenTheDeadlineIsRaised(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, StartingDeadlineSeconds: seconds(60)})
	r.expect("10:02")
	r.Spec.StartingDeadlineSeconds = nil
	r.expect("10:03")
}

func TestDiffersTickWhoseNameIsTakenIsSkippedAndTheNextRuns(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, ConcurrencyPolicy: cronctl.Replace})
	r.expect("10:00", "10:00")
	r.Running = append(r.Running, cronctl.Run{Name: runAt("10:05"), Disowned: true})
	assert.Equal(t, "Skipped (NameTaken): the tick at 2030-01-01T10:05:00Z\nwake at 2030-01-01T10:10:00Z", r.step("10:05").String())
	r.expect("10:10", "10:10")
}

func TestDiffersNoTickFromBeforeAnEditRuns(t *testing.T) {
	edits := map[string]func(*rig){
		"schedule": func(r *rig) { r.Spec.Schedule = "0 11 * * *" },
		"zone":     func(r *rig) { r.Spec.TimeZone = jobctl.Ptr("Asia/Tokyo"); r.CronJob = r.Load() },
		"update": func(r *rig) {
			var err error
			r.Status = cronctl.Status{}
			r.CronJob, err = r.Update(cronctl.Spec{Settings: settings{Schedule: "0 11 * * *"}})
			require.NoError(t, err)
		},
	}
	for name, edit := range edits {
		for _, reconciledBefore := range []bool{true, false} {
			t.Run(name, func(t *testing.T) {
				r := newRig(t, settings{Schedule: "0 20 * * *"})
				if reconciledBefore {
					r.expect("09:58")
				}
				edit(r)
				r.expect("12:00")
				r.reported("Rescheduled ScheduleEdited")
				r.expect("2030-01-02T11:00:00Z", "2030-01-02T11:00:00Z")
			})
		}
	}
}

func TestDiffersRunMissingFromTheStatusIsSeen(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, ConcurrencyPolicy: cronctl.Forbid})
	r.Running = []cronctl.Run{{Name: "by-hand"}}
	r.expect("10:00")
	assert.Equal(t, []cronctl.RunRef{{Name: "by-hand"}}, r.Status.Active)

	r.Spec.ConcurrencyPolicy = cronctl.Replace
	r.expect("10:05", "10:05")
	assert.Equal(t, replaced("by-hand"), r.last.Delete)
}

func TestDiffersNoTimeZoneIsUTCUnlessTheCallerGivesAnother(t *testing.T) {
	s := settings{Schedule: "0 20 * * *"}
	assert.Equal(t, at("20:00"), newRig(t, s).step("10:00").Wake)

	r := newRig(t, s)
	r.DefaultZone = zone(t, "Asia/Tokyo")
	r.expect("11:30", "11:00")
}

func TestDiffersSyntaxThatMeansOneThingIsAccepted(t *testing.T) {
	for _, expr := range []string{
		"0 0 * * 7", "0 0 L * *", "0 0 * * 5L", "0 0 * * 5#2", "0 0 L-3,15W,LW * *", "0 0 * june monday", "0 20-4 * * *", "H * * * *",
	} {
		assert.NoError(t, cronctl.Validate("c", cronctl.Spec{Settings: settings{Schedule: expr}}))
	}
}

func TestDiffersShortEveryAndLoneCommaAreRefused(t *testing.T) {
	for _, expr := range []string{"@every 999ms", "@every 0s", "@every -1m", ", * * * *", "* * * * ,,"} {
		assert.ErrorContains(t, cronctl.Validate("c", cronctl.Spec{Settings: settings{Schedule: expr}}), "spec.schedule", expr)
	}
}

func TestDiffersEveryKeepsItsPhaseAndHasDistinctNames(t *testing.T) {
	r := newRigAt(t, "10:00:07", settings{Schedule: "@every 20s", StartingDeadlineSeconds: seconds(10)})
	r.expect("10:00:30", "10:00:27")
	r.expect("10:00:47", "10:00:47")
	r.expect("11:00:20")
	r.expect("11:00:29", "11:00:27")
	assert.Len(t, r.step("11:00:30").Status.Active, 3)
}
