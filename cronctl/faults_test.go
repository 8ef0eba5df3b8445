package cronctl_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jobplan/jobplan/cronctl"
)

// The tests here replay faults that were reported against other schedulers, or found in them.

func TestReportedZonePrefixAloneIsAnErrorNotAPanic(t *testing.T) {
	for _, expr := range []string{"TZ=0", "CRON_TZ=UTC", "TZ=TZ=TZ=", "TZ=UTC TZ=UTC", "TZ= TZ=@"} {
		_, err := cronctl.ParseSchedule(expr, nil)
		assert.Error(t, err, expr)
	}
}

func TestReportedOversizedStepIsHourlyWithAWarning(t *testing.T) {
	r := newRig(t, settings{Schedule: "*/90 * * * *"})
	r.expect("10:00", "10:00")
	r.reported("Warning SuspectSchedule", "Planned Scheduled")
	r.expect("11:00", "11:00")
	r.reported("Planned Scheduled")
	assert.Len(t, parse(t, "*/90 * * * *", nil).Warnings(), 1)
	assert.Empty(t, parse(t, "*/60 */24 * * *", nil).Warnings())
}

func TestReportedImpossibleDateIsAcceptedAndNeverRuns(t *testing.T) {
	r := newRig(t, settings{Schedule: "* * 31 2 *"})
	r.expect("10:00")
	r.reported("Warning NoTicks")
	assert.Equal(t, cronctl.ReasonNoTicks, r.last.Wait)
	assert.Zero(t, r.last.Wake)

	r.Spec.Extensions.Trigger = 1
	r.expect("10:01", "10:01")
}

func TestReportedWrongNextTimes(t *testing.T) {
	for _, c := range []struct{ fault, expr, zone, after, want string }{
		{"weekday 7 refused", "0 0 * * 7", "UTC", "2030-01-01T00:00", "2030-01-06T00:00"},
		{"stepped day and weekday", "0 16 */2 * sat", "UTC", "2023-05-01T00:00", "2023-05-01T16:00"},
		{"day skipped", "0 2 * * *", "America/Los_Angeles", "2025-03-08T12:00", "2025-03-09T10:00"},
		{"run repeated", "0 1 * * *", "America/Los_Angeles", "2014-11-02T08:00", "2014-11-03T09:00"},
		{"month skipped", "0 9 10 * *", "America/Sao_Paulo", "2018-10-17T12:00", "2018-11-10T11:00"},
		{"half-hour zone", "0 * * * *", "Asia/Kolkata", "2016-01-04T00:00", "2016-01-04T00:30"},
		{"day skipped just before the gap", "30 2 * * *", "America/New_York", "2026-03-08T06:58", "2026-03-08T07:00"},
		{"thousands of launches", "0 2 * * *", "America/New_York", "2019-03-09T12:00", "2019-03-10T07:00"},
		{"thousands of launches, after", "0 2 * * *", "America/New_York", "2019-03-10T07:00", "2019-03-11T06:00"},
		{"minute not reset", "*/5 13,15 * * *", "UTC", "2023-10-11T10:26", "2023-10-11T13:00"},
		{"leap day", "0 9 29 2 *", "UTC", "2016-02-29T09:00", "2020-02-29T09:00"},
		{"hang at a lost day", "@monthly", "Pacific/Apia", "2011-12-15T00:00", "2011-12-31T10:00"},
		{"half-hour jump", "0 9 * * *", "Australia/Lord_Howe", "2024-10-04T22:30", "2024-10-05T22:00"},
		{"wrong date", "0 12 1 10 *", "America/Asuncion", "2022-10-01T16:00", "2023-10-01T15:00"},
		{"eight years", "0 0 29 2 *", "UTC", "2096-02-29T00:00", "2104-02-29T00:00"},
		{"end of a leap year", "0 20 * * *", "America/New_York", "2072-12-31T12:00", "2073-01-01T01:00"},
	} {
		assert.Equal(t, at(c.want+":00Z"), parse(t, c.expr, zone(t, c.zone)).Next(at(c.after+":00Z")), c.fault)
	}
}

func TestReportedLongSuspensionDoesNotStopTheCronJobForGood(t *testing.T) {
	r := newRig(t, settings{Schedule: "* * * * *"})
	r.suspend(true)
	r.expect("09:58")
	r.suspend(false)
	r.expect("20:00:30")
	r.expect("20:01", "20:01")
}

func TestReportedEditJustAfterATickRunsNothingUntilTomorrow(t *testing.T) {
	r := newRig(t, settings{Schedule: "33 16 * * *"})
	r.expect("16:33", "16:33")
	r.Spec.Schedule = "34 16 * * *"
	r.expect("16:34:08")
	assert.Equal(t, at("2030-01-02T16:34:00Z"), r.last.Wake)
}

func TestReportedEditedScheduleDoesNotRunAtTheOldTime(t *testing.T) {
	r := newRigAt(t, "2029-12-31T12:00:00Z", settings{Schedule: "0 23 * * *"})
	r.expect("2029-12-31T23:00:00Z", "2029-12-31T23:00:00Z")
	r.Spec.Schedule = "0 5 * * *"
	r.expect("23:00")
	r.expect("2030-01-02T05:00:00Z", "2030-01-02T05:00:00Z")
}

func TestReportedUnevenScheduleNeverWakesInThePast(t *testing.T) {
	r := newRig(t, settings{Schedule: "30 6-16/4 * * 1-5", ConcurrencyPolicy: cronctl.Forbid, Extensions: extensions{Queue: true}})
	r.expect("10:30", "10:30")
	r.expect("2030-01-05T12:00:00Z")
	assert.Equal(t, at("2030-01-07T06:30:00Z"), r.last.Wake)
}
