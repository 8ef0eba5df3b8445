package cronctl_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/jobctl"
)

// storedRig skips New, as a controller does with what it reads from an API server.
func storedRig(t *testing.T, s settings) *rig {
	return &rig{t: t, CronJob: cronctl.CronJob{Name: "c", UID: "uid", Created: at("09:58"), Spec: cronctl.Spec{Settings: s}}}
}

func TestHistoryIsTrimmedFromTheEarliestStart(t *testing.T) {
	r := newRig(t, settings{Schedule: "@daily", SuccessfulJobsHistoryLimit: jobctl.Ptr[int32](1)})
	r.Running = runs("running")
	r.Succeeded = []cronctl.Run{
		{Name: "a-unstarted"}, {Name: "z-unstarted"}, {Name: "c", Started: at("02:00"), Finished: at("05:00")},
		{Name: "b", Started: at("02:00")}, {Name: "d", Started: at("01:00")}, {Name: "going", Deleting: true},
	}
	r.Failed = []cronctl.Run{{Name: "e", Started: at("04:00")}, {Name: "f", Started: at("03:00"), Finished: at("06:00")}}
	var names []string
	for _, d := range r.step("10:00").Delete {
		assert.Equal(t, cronctl.ReasonHistoryLimit, d.Reason)
		names = append(names, d.Name)
	}
	assert.Equal(t, []string{"d", "b", "c", "a-unstarted", "f"}, names)

	plan := r.step("10:01")
	assert.Equal(t, at("05:00"), plan.Status.LastSuccessfulTime)
	assert.Zero(t, plan.Status.LastFailureTime)
	assert.Zero(t, plan.Status.ConsecutiveFailures)
}

func TestStoredCronJobWithoutHistoryLimitsKeepsAll(t *testing.T) {
	r := storedRig(t, settings{Schedule: "@daily"})
	r.Failed = runs("a", "b", "c")
	assert.Empty(t, r.step("10:00").Delete)
}

func TestSuspendLeavesRunsAloneAndResumingRunsTheLatestTick(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, ConcurrencyPolicy: cronctl.Replace})
	r.expect("10:00", "10:00")
	r.suspend(true)
	r.expect("10:05")
	assert.Equal(t, "Suspended (CronJobSuspended): no tick runs until suspend is cleared\nwait (CronJobSuspended)", r.last.String())
	assert.Zero(t, r.Status.NextScheduleTime)
	r.suspend(false)
	r.expect("10:12", "10:10")
	r.reported("Resumed CronJobResumed", "Skipped Superseded", "Planned Scheduled")
}

func TestExtremeDeadlines(t *testing.T) {
	newRig(t, settings{Schedule: everyFive, StartingDeadlineSeconds: seconds(0)}).expect("10:00")
	r := newRig(t, settings{Schedule: everyFive, StartingDeadlineSeconds: seconds(math.MaxInt64)})
	r.Lag = math.MaxInt64
	r.expect("10:01", "10:00")
	assert.Equal(t, at("10:05"), r.last.Wake)
}

func TestDeletingCronJobStartsNothingAndReleasesAll(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive})
	r.expect("10:00", "10:00")
	r.Spec.Extensions.Trigger = 1
	r.decide("10:01")
	r.Deleting, r.Spec.FailedJobsHistoryLimit = true, jobctl.Ptr[int32](-1)
	r.expect("10:05")
	assert.Equal(t, []string{runAt("10:00")}, r.last.Release)
	assert.Equal(t, cronctl.ReasonCronJobDeleting, r.last.Wait)
}

func TestRunThatSomebodyDeletesIsReleasedAndBlocksUntilGone(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, ConcurrencyPolicy: cronctl.Forbid})
	r.expect("10:00", "10:00")
	r.Running[0].Deleting = true
	r.expect("10:05")
	assert.Equal(t, []string{runAt("10:00")}, r.last.Release)
	r.Running = nil
	r.expect("10:10", "10:10")
}

func TestTakingOverFromAnotherControllerGoesOnFromLastScheduleTime(t *testing.T) {
	r := storedRig(t, settings{Schedule: everyFive})
	r.Status.LastScheduleTime = at("15:00")
	r.expect("15:01")
	r.expect("15:05", "15:05")
	r.reported("Planned Scheduled")
}

func TestChangeOfSpellingIsNoEdit(t *testing.T) {
	r := newRig(t, settings{Schedule: "@hourly"})
	r.expect("09:58")
	r.Spec.Schedule, r.Spec.TimeZone = "0 * ? 1-12 *", jobctl.Ptr("UTC")
	r.expect("10:01", "10:00")
}

func TestChangeOfDefaultZoneIsAnEdit(t *testing.T) {
	r := newRig(t, settings{Schedule: "0 20 * * *"})
	r.expect("09:58")
	r.DefaultZone = zone(t, "Asia/Tokyo")
	r.expect("12:00")
}

func TestReconcileLoadsNoZone(t *testing.T) {
	for _, s := range []settings{{Schedule: "0 20 * * *", TimeZone: jobctl.Ptr("Asia/Tokyo")}, {Schedule: "TZ=Asia/Tokyo 0 20 * * *"}} {
		r := storedRig(t, s)
		_, err := cronctl.Reconcile(r.CronJob, cronctl.Snapshot{Now: at("11:00")})
		require.ErrorIs(t, err, cronctl.ErrNotLoaded)
		r.CronJob = r.Load()
		r.expect("11:00", "11:00")
	}

	r := newRig(t, settings{Schedule: "0 20 * * *", TimeZone: jobctl.Ptr("Asia/Tokyo")})
	r.Spec.Schedule = "0 21 * * *"
	assert.Equal(t, at("12:00"), r.step("10:00").Wake, "a new schedule uses the zone that is loaded")
	*r.Spec.TimeZone = "Europe/Berlin"
	_, err := cronctl.Reconcile(r.CronJob, r.Snapshot)
	require.ErrorIs(t, err, cronctl.ErrNotLoaded)
}

func TestScheduleThatNamesAZoneRunsWithAWarning(t *testing.T) {
	r := storedRig(t, settings{Schedule: "CRON_TZ=Asia/Tokyo 0 20 * * *"})
	r.CronJob = r.Load()
	r.step("11:00")
	r.reported("Warning UnsupportedSchedule", "Planned Scheduled")
}

func TestUnusableScheduleStillTendsRuns(t *testing.T) {
	for reason, s := range map[cronctl.Reason]settings{
		cronctl.ReasonUnknownTimeZone:     {Schedule: everyFive, TimeZone: jobctl.Ptr("Mars/Olympus")},
		cronctl.ReasonUnparseableSchedule: {Schedule: "often"},
	} {
		s.Extensions.Backfill = backfill(1, "01:00", "01:00")
		r := storedRig(t, s)
		r.CronJob, r.Succeeded = r.Load(), runs("old")
		r.expect("10:00")
		r.reported("Warning " + string(reason))
		assert.Equal(t, reason, r.last.Wait)
		assert.Equal(t, []string{"old"}, r.last.Release)
		_, err := r.Schedule()
		require.Error(t, err)

		r.Spec.Schedule, r.Spec.TimeZone = everyFive, nil
		r.expect("10:01", "01:00")
		r.expect("10:05", "10:05")
	}
}

func TestTicksWhileTheScheduleWasBrokenDoNotRun(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive})
	r.Spec.Schedule = "often"
	r.expect("09:59")
	r.reported("Rescheduled ScheduleEdited", "Warning UnparseableSchedule")
	r.Spec.Schedule = everyFive
	r.expect("10:01")
	r.reported("Rescheduled ScheduleEdited")
}

func TestReconcileRefusesWhatItCannotDecide(t *testing.T) {
	for want, spoil := range map[string]func(*rig){
		"Snapshot.Now":            func(r *rig) { r.Now = time.Time{} },
		"negative":                func(r *rig) { r.Lag = -1 },
		"metadata.name":           func(r *rig) { r.Name = "" },
		"1 to 253":                func(r *rig) { r.Name = strings.Repeat("a", 254) },
		"creationTimestamp":       func(r *rig) { r.Created = time.Time{} },
		"spec.concurrencyPolicy":  func(r *rig) { r.Spec.ConcurrencyPolicy = "forbid" },
		"spec.extensions.queue":   func(r *rig) { r.Spec.Extensions.Queue = true },
		`the run "7" twice`:       func(r *rig) { r.Failed = runs(strings.Split("0123456789abcdefghij7", "")...) },
		"without a name":          func(r *rig) { r.Running = runs("a", "") },
		`lists the run "a" twice`: func(r *rig) { r.Running, r.Failed = runs("a"), runs("b", "a") },
	} {
		r := newRig(t, settings{Schedule: everyFive})
		r.Now = at("10:00")
		spoil(r)
		_, err := cronctl.Reconcile(r.CronJob, r.Snapshot)
		assert.ErrorContains(t, err, want)
	}
}

func TestStampWritesTheTickInTheTimeZone(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, TimeZone: jobctl.Ptr("Asia/Kolkata")})
	stamp := r.Stamp(r.step("10:00").Create[0])
	assert.Equal(t, "2030-01-01T15:30:00+05:30", stamp.Metadata.Annotations[cronctl.ScheduledAnnotation])
}

func TestPlanPrintsNamesAsText(t *testing.T) {
	assert.Equal(t, "nothing to do", cronctl.Plan{}.String())
	assert.Equal(t, `release "a\n\x1b[2J"`, cronctl.Plan{Release: []string{"a\n\x1b[2J"}}.String())
}

// idle returns a CronJob with nothing to do: some runs are unfinished and its history is full.
func idle(t testing.TB, timeZone *string, unfinished int) (cronctl.CronJob, cronctl.Snapshot) {
	c, err := cronctl.New("nightly-report", "f5939127-5731-4667-a385-88d6a944a0df", at("00:00"), cronctl.Spec{
		Settings: settings{Schedule: everyFive, TimeZone: timeZone, Extensions: extensions{CatchUp: int32(unfinished)}},
	})
	require.NoError(t, err)
	s := cronctl.Snapshot{Now: at("00:01").Add(time.Duration(unfinished) * 5 * time.Minute)}
	for i, list := range []*[]cronctl.Run{&s.Succeeded, &s.Failed, &s.Succeeded, &s.Succeeded} {
		*list = append(*list, cronctl.Run{Name: fmt.Sprint("nightly-report-3155000", i), Started: c.Created, Finished: c.Created, Released: true})
	}
	for changed := true; changed; {
		plan, err := cronctl.Reconcile(c, s)
		require.NoError(t, err)
		c.Status, changed = plan.Status, plan.Changed
		for _, run := range plan.Create {
			s.Running = append(s.Running, run.Run())
		}
	}
	require.Len(t, s.Running, unfinished)
	return c, s
}

func TestIdleReconcileDoesNotAllocate(t *testing.T) {
	for _, timeZone := range []*string{nil, jobctl.Ptr("America/New_York")} {
		c, s := idle(t, timeZone, 1)
		assert.Zero(t, testing.AllocsPerRun(10, func() { _, _ = cronctl.Reconcile(c.Load(), s) }))
	}
}

func TestIdleReconcileOfASetDoesNotAllocate(t *testing.T) {
	s := perSecond("@every 1h", "America/New_York")
	s.Extensions.AlsoAt, s.Extensions.NotBefore = []string{"@daily"}, when("01:00")
	r := newRig(t, s)
	r.step("09:59")
	assert.Zero(t, testing.AllocsPerRun(10, func() { _, _ = cronctl.Reconcile(r.Load(), r.Snapshot) }))
}

func TestPlanningARunAllocatesLittle(t *testing.T) {
	c, s := idle(t, nil, 1)
	s.Now = s.Now.Add(5 * time.Minute)
	assert.LessOrEqual(t, testing.AllocsPerRun(10, func() { _, _ = cronctl.Reconcile(c, s) }), 8.0)
}

func TestActiveRunsAreListedByName(t *testing.T) {
	for _, names := range []string{"cab", "tsrqponmlkjihgfedcba"} {
		r := newRig(t, settings{Schedule: "@daily"})
		r.Running = runs(strings.Split(names, "")...)
		for _, run := range r.Running {
			r.Status.Active = append(r.Status.Active, cronctl.RunRef{Name: run.Name})
		}
		active := r.step("10:00").Status.Active
		assert.Len(t, active, len(names))
		assert.True(t, slices.IsSortedFunc(active, func(a, b cronctl.RunRef) int { return strings.Compare(a.Name, b.Name) }))
	}
}
