package cronctl_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/jobctl"
)

func TestCronJobStampsJobsFromJobTemplate(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive})
	r.Spec.JobTemplate = template()
	run := r.step("10:00").Create[0]

	stamp := r.Stamp(run)
	assert.Equal(t, map[string]string{"team": "a"}, stamp.Metadata.Labels)
	assert.Equal(t, map[string]string{"note": "b", cronctl.ScheduledAnnotation: "2030-01-01T10:00:00Z"}, stamp.Metadata.Annotations)
	assert.Equal(t, template(), r.Spec.JobTemplate)

	job, err := jobctl.New(run.Name, "job-uid", stamp.Spec)
	require.NoError(t, err)
	pods, err := jobctl.Reconcile(job, jobctl.Snapshot{Now: r.Now})
	require.NoError(t, err)
	assert.Len(t, pods.Create, 2)
}

func TestCronJobControlsJobsAsAJobControlsPods(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive})
	r.expect("10:00", "10:00")
	r.Running[0].UID = "job-uid"
	assert.Equal(t, []cronctl.RunRef{{Name: runAt("10:00"), UID: "job-uid"}}, r.step("10:01").Status.Active)

	r.succeed("10:02")
	plan := r.step("10:03")
	r.reported("Ended Succeeded")
	assert.Equal(t, []string{runAt("10:00")}, plan.Release)
	assert.Empty(t, plan.Status.Active)
	assert.Equal(t, at("10:00"), plan.Status.LastScheduleTime)
	assert.Equal(t, at("10:02"), plan.Status.LastSuccessfulTime)
}

func TestScheduleIsMinuteHourDayMonthWeekday(t *testing.T) {
	assert.Equal(t, at("2030-04-03T02:01:00Z"), parse(t, "1 2 3 4 *", nil).Next(at("00:00")))
	assert.Equal(t, at("2030-04-05T02:01:00Z"), parse(t, "1 2 * 4 5", nil).Next(at("00:00")))
}

func TestStepOfFiveMinutesCountsFromZero(t *testing.T) {
	r := newRigAt(t, "09:53", settings{Schedule: everyFive})
	assert.Equal(t, at("09:55"), r.step("09:53").Wake)
	r.expect("09:55", "09:55")
	r.expect("09:58")
	r.expect("10:00", "10:00")
}

func TestAllowIsTheDefaultAndLetsRunsOverlap(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive})
	assert.Equal(t, cronctl.Allow, r.Spec.ConcurrencyPolicy)
	r.expect("10:00", "10:00")
	r.expect("10:05", "10:05")
	assert.Len(t, r.step("10:06").Status.Active, 2)
}

func TestForbidSkipsARunIfTheOneBeforeHasNotFinished(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, ConcurrencyPolicy: cronctl.Forbid})
	r.expect("10:00", "10:00")
	r.expect("10:05")
	r.reported("Skipped AlreadyActive")
	r.succeed("10:07")
	r.expect("10:07")
	r.expect("10:10", "10:10")
}

func TestReplaceCancelsTheRunningJobAndStartsTheNewOne(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, ConcurrencyPolicy: cronctl.Replace})
	r.expect("10:00", "10:00")
	assert.Empty(t, r.step("10:04").Delete)
	r.expect("10:05", "10:05")
	assert.Equal(t, replaced(runAt("10:00")), r.last.Delete)
	assert.Empty(t, r.Status.Active)
	r.expect("10:06")
	r.reported("Ended Replaced")
}

func TestStartingDeadlineIsHowLateAMissedRunMayStart(t *testing.T) {
	s := settings{Schedule: "0 * * * *", StartingDeadlineSeconds: seconds(200)}
	newRig(t, s).expect("10:03:19.999", "10:00")
	newRig(t, s).expect("10:03:20")
}

func TestStartingDeadlineIsTheWindowInWhichMissesAreCounted(t *testing.T) {
	r := newRig(t, settings{Schedule: "* * * * *", StartingDeadlineSeconds: seconds(200)})
	r.expect("20:00", "20:00")
	r.reported("Skipped MissedDeadline x598", "Skipped Superseded x3", "Planned Scheduled")
}

func TestNoJobIsCreatedWhenMissesReach100(t *testing.T) {
	newRigAt(t, "10:00", settings{Schedule: "* * * * *"}).expect("11:39", "11:39")
	newRigAt(t, "10:00", settings{Schedule: "* * * * *"}).expect("11:40")

	newRig(t, settings{Schedule: "* * * * *", StartingDeadlineSeconds: seconds(99 * 60)}).expect("20:00", "20:00")
	newRig(t, settings{Schedule: "* * * * *", StartingDeadlineSeconds: seconds(100 * 60)}).expect("20:00")
}
