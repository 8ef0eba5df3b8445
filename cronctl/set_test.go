package cronctl_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/jobctl"
)

// scheduleOf returns the schedule of a CronJob that was created at midnight.
func scheduleOf(t testing.TB, s settings) cronctl.Schedule {
	c, err := cronctl.New("c", "uid", at("00:00"), cronctl.Spec{Settings: s})
	require.NoError(t, err)
	schedule, err := c.Schedule()
	require.NoError(t, err)
	return schedule
}

func firstTicks(s cronctl.Schedule, after string, n int) string {
	var ticks []string
	for tick := range s.Ticks(at(after)) {
		if len(ticks) == n {
			break
		}
		ticks = append(ticks, short(tick))
	}
	return strings.Join(ticks, " ")
}

func TestDialectsReadTheSameFieldsOtherwise(t *testing.T) {
	for dialect, want := range map[cronctl.Dialect]string{
		cronctl.Seconds: "2030-01-03T03:02:01Z", // a Thursday
		cronctl.Quartz:  "2030-01-02T03:02:01Z", // a Wednesday
	} {
		s, err := dialect.Parse("1 2 3 ? * 4", nil)
		require.NoError(t, err)
		assert.Equal(t, want, firstTicks(s, "00:00", 1))
	}
	for dialect, want := range map[cronctl.Dialect]string{
		cronctl.Nomad: "2031-01-02T02:01:00Z",
		cronctl.AWS:   "2031-01-01T02:01:00Z",
	} {
		s, err := dialect.Parse("1 2 ? * 4 2031", nil)
		require.NoError(t, err)
		assert.Equal(t, want, firstTicks(s, "00:00", 1))
	}
}

func TestBadExpressionsOfTheDialects(t *testing.T) {
	for _, c := range []struct {
		dialect    cronctl.Dialect
		expr, want string
	}{
		{"quartz", "@daily", `the dialect must be Standard, Seconds, Quartz, AWS or Nomad, not "quartz"`},
		{cronctl.Quartz, "0 12 * * *", "or 7 fields (second, minute, hour, day of month, month, weekday, year), found 5: set the dialect to Standard,"},
		{cronctl.Quartz, "0 0 12 * * *", "either the day of month or the weekday must be ?"},
		{cronctl.Quartz, "0 0 12 ? * ?", "and not both"},
		{cronctl.Quartz, "0 0 12 ? * 0", "it takes 1-7 or SUN-SAT, 6L for the last Friday"},
		{cronctl.Seconds, "60 * * * * *", "bad second field"},
		{cronctl.AWS, "cron(0 12 1 * MON *)", "must be ?"},
		{cronctl.AWS, "cron(0 12 * * ? *", "bad minute field"},
		{cronctl.AWS, "0 12 * * ? 2200", "it takes 1970-2199"},
		{cronctl.Nomad, "0 12 * * * 2031-2030", "bad year field"},
		{cronctl.Nomad, "0 12 * * * H", "bad year field"},
	} {
		_, err := c.dialect.Parse(c.expr, nil)
		assert.ErrorContains(t, err, c.want, c.expr)
	}
}

// These are the forms that the EventBridge user guide explains. The ticks follow from its words.
func TestAWSAgreesWithItsDocumentation(t *testing.T) {
	for _, c := range []struct{ expr, after, want string }{
		{"cron(0 10 * * ? *)", "00:00", "10:00 2030-01-02T10:00:00Z"},
		{"cron(5,35 14 * * ? *)", "00:00", "14:05 14:35"},
		{"0 18 ? * MON-FRI *", "2030-01-04T00:00:00Z", "2030-01-04T18:00:00Z 2030-01-07T18:00:00Z"},
		{"0 8 1 * ? *", "00:00", "08:00 2030-02-01T08:00:00Z"},
		{"0/15 * * * ? *", "00:40", "00:45 01:00"},
		{"1/10 * * * ? *", "00:45", "00:51 01:01"},
		{"0/5 8-17 ? * MON-FRI *", "17:50", "17:55 2030-01-02T08:00:00Z"},
		{"0/30 20-2 ? * MON-FRI *", "2030-01-04T23:00:00Z", "2030-01-04T23:30:00Z 2030-01-07T00:00:00Z"},
		{"15 10 ? * 6L 2019-2022", "2022-12-01T00:00:00Z", "2022-12-30T10:15:00Z"},
		{"0 0 ? * 3#2 *", "00:00", "2030-01-08T00:00:00Z 2030-02-12T00:00:00Z"},
		{"0 0 3W * ? *", "00:00", "2030-01-03T00:00:00Z 2030-02-04T00:00:00Z"},
		{"0 0 L JAN,FEB,MAR ? *", "00:00", "2030-01-31T00:00:00Z 2030-02-28T00:00:00Z"},
		{"0 0 ? * L *", "00:00", "2030-01-05T00:00:00Z 2030-01-12T00:00:00Z"},
		{"0 0 1 1 ? 1970,2199", "00:00", "2199-01-01T00:00:00Z"},
	} {
		s, err := cronctl.AWS.Parse(c.expr, nil)
		require.NoError(t, err)
		assert.Equal(t, c.want, firstTicks(s, c.after, 2), c.expr)
	}
}

func TestHIsSpreadOverItsRangeByTheNameAlone(t *testing.T) {
	tickOf := func(name, uid, expr string) time.Time {
		s, err := cronctl.CronJob{Name: name, UID: uid, Spec: cronctl.Spec{Settings: settings{Schedule: expr}}}.Schedule()
		require.NoError(t, err)
		return s.Next(at("00:00").Add(-time.Second))
	}
	for expr, choices := range map[string]int{
		"H * * * *": 60, "H/15 * * * *": 15, "H(0-29) * * * *": 30, "H(0-4)/10 * * * *": 5, "0 0 H * *": 28, "0 0 * * H": 7, "H(0-4) H(0-4) * * *": 25,
	} {
		seen := map[time.Time]bool{}
		for i := range 600 {
			seen[tickOf(fmt.Sprint("job-", i), "uid", expr)] = true
		}
		assert.Len(t, seen, choices, expr)
	}
	// Stored ledgers depend on the choice: another would count as an edit.
	for _, uid := range []string{"a", "b"} {
		assert.Equal(t, "2030-09-18T10:28:00Z", short(tickOf("report", uid, "H H H H *")))
	}
	assert.Equal(t, "00:09 00:24 00:39 00:54 01:09", firstTicks(scheduleOf(t, settings{Schedule: "H/15 * * * *"}), "00:00", 5))
}

func TestAnInstantThatSeveralSchedulesSelectIsOneTick(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive, Extensions: extensions{AlsoAt: []string{"0,2 10 * * *", "@every 2m"}, CatchUp: 10}})
	r.expect("10:06", "10:00", "10:02", "10:04", "10:05", "10:06")
}

func TestExceptLeavesOutWholeMinutes(t *testing.T) {
	s := scheduleOf(t, settings{Schedule: "*/20 * * * * *", Extensions: extensions{Dialect: cronctl.Seconds, Except: []string{"5 1 * * * *"}}})
	assert.Equal(t, "00:00:20 00:00:40 00:02", firstTicks(s, "00:00", 3))
	assert.Equal(t, []string{"except[0]: except leaves out whole minutes, whatever the second field says: write * there"}, s.Warnings())
}

func TestATimeThatTheClockSkipsIsLeftOutByEitherOfItsMinutes(t *testing.T) {
	for except, want := range map[string]string{
		"* 1 * * *": "2030-03-10T07:00:00Z", "30 2 10 3 *": "2030-03-11T06:30:00Z", "0 3 * * *": "2030-03-11T06:30:00Z",
	} {
		s := scheduleOf(t, settings{Schedule: "30 2 * * *", TimeZone: jobctl.Ptr("America/New_York"), Extensions: extensions{Except: []string{except}}})
		assert.Equal(t, want, firstTicks(s, "2030-03-10T00:00:00Z", 1), except)
	}
}

func TestAnExceptionThatLeavesOutNothingIsWarnedOf(t *testing.T) {
	warnings := func(expr, except string) []string {
		return scheduleOf(t, settings{Schedule: expr, Extensions: extensions{AlsoAt: []string{"30 12 * * *"}, Except: []string{except}}}).Warnings()
	}
	require.Len(t, warnings("0 9 * * *", "0 0 25 12 *"), 1)
	assert.Contains(t, warnings("0 9 * * *", "0 0 25 12 *")[0], "except[0]: this leaves out only the minutes that it names")
	assert.Empty(t, warnings("0 9 * * *", "* * 25 12 *"))
	assert.Empty(t, warnings("0 9 * * *", "30 12 25 12 *"))
	assert.Empty(t, warnings("@every 1h", "0 0 25 12 *"))
}

// leaveNothing are settings that have no tick, for a CronJob that was created at midnight.
var leaveNothing = []settings{
	{Schedule: "* * * * * *", Extensions: extensions{Dialect: cronctl.Seconds, Except: []string{"* * * * *"}}},
	{Schedule: "*/2 * * * *", Extensions: extensions{Except: []string{"*/2 0-11 * * *", "* 12-23 * * *"}}},
	{Schedule: "0 9 * * MON#1", Extensions: extensions{Except: []string{"* * 1-7 * *"}}},
	{Schedule: "0 0 29 2 * 2031", Extensions: extensions{Dialect: cronctl.Nomad}},
	{Schedule: "@daily", Extensions: extensions{NotBefore: when("01:00"), NotAfter: when("02:00")}},
	{Schedule: "@every 2m", Extensions: extensions{Except: []string{"*/2 * * * *"}}},
	{Schedule: "@every 74m", Extensions: extensions{Except: []string{"*/2 * * * *"}}},
	{Schedule: "@every 61s", Extensions: extensions{Except: []string{"*/2 * * * *", "1-59/2 * * * *"}}},
	{Schedule: "@every 24h", TimeZone: jobctl.Ptr("Europe/Berlin"), Extensions: extensions{Except: []string{"* 0-3 * * *"}}},
}

func TestASetThatLeavesNothingSaysNever(t *testing.T) {
	for _, s := range leaveNothing {
		assert.True(t, scheduleOf(t, s).Never(), s.Schedule)
		r := newRigAt(t, "00:00", s)
		assert.Equal(t, cronctl.ReasonNoTicks, r.step("10:00").Wait)
	}
	// Only a 29 February that is a Monday is left.
	rare := scheduleOf(t, settings{Schedule: "0 0 29 2 *", Extensions: extensions{Except: []string{"* * * * TUE-SUN"}}})
	assert.Equal(t, "2072-02-29T00:00:00Z 2112-02-29T00:00:00Z", firstTicks(rare, "2050-01-01T00:00:00Z", 2))
}

// perSecond leaves out Christmas Day, weekends and half an hour each night.
func perSecond(expr, zone string) settings {
	return settings{Schedule: expr, TimeZone: &zone, Extensions: extensions{
		Dialect: cronctl.Seconds, Except: []string{"* * 25 12 *", "* * * * SAT,SUN", "0-29 4 * * *"},
	}}
}

func TestTenYearsOfSecondsWithExceptionsAreCounted(t *testing.T) {
	from, want := at("00:00"), int64(0)
	until := from.AddDate(10, 0, 0)
	for day := from; day.Before(until); day = day.AddDate(0, 0, 1) {
		if day.Weekday()%6 != 0 && day.Format("01-02") != "12-25" {
			want += 86400 - 1800
		}
	}
	for _, expr := range []string{"* * * * * *", "@every 1s"} {
		s := scheduleOf(t, perSecond(expr, "UTC"))
		assert.Equal(t, want, s.Count(from.Add(-time.Second), until.Add(-time.Second)))
		assert.Zero(t, testing.AllocsPerRun(3, func() { s.Count(s.Prev(from), s.Next(until)) }))
	}
}

func TestEveryCountsFromThePhaseOrNotBeforeOrTheCreation(t *testing.T) {
	for want, ext := range map[string]extensions{
		"01:00 02:00": {},
		"00:20 01:20": {NotBefore: when("00:20"), NotAfter: when("01:20")},
		"00:45 01:45": {NotBefore: when("00:20"), Phase: when("2040-01-01T09:45:00Z")},
	} {
		assert.Equal(t, want, firstTicks(scheduleOf(t, settings{Schedule: "@every 1h", Extensions: ext}), "00:00", 2))
	}
}

func TestEachBadScheduleOfASetIsNamed(t *testing.T) {
	spec := cronctl.Spec{Settings: settings{Schedule: "@every 1h", Extensions: extensions{
		AlsoAt: []string{"@daily", "often", "@every 2h", "TZ=UTC @daily"}, Except: []string{"@every 1h", strings.Repeat("1", 5000)},
	}}}
	const ext = "spec.extensions."
	assert.Equal(t, []string{ext + "alsoAt[1]", ext + "alsoAt[2]", ext + "alsoAt[3]", ext + "except[0]", ext + "except[1]"},
		refused(t, cronctl.Validate("c", spec)))

	r := storedRig(t, spec.Settings)
	assert.Equal(t, cronctl.ReasonUnparseableSchedule, r.step("10:00").Wait)
}

func TestEachSettingThatSelectsTicksIsAnEdit(t *testing.T) {
	for i, ext := range []extensions{
		{AlsoAt: []string{"@daily"}}, {Except: []string{"@daily"}}, {NotBefore: when("01:00")}, {NotAfter: when("23:00")}, {Phase: when("09:58")},
	} {
		r := newRig(t, settings{Schedule: "@every 2m"})
		r.expect("09:58")
		r.Spec.Extensions = ext
		assert.Equal(t, cronctl.ReasonScheduleEdited, r.step("10:01").Transitions[0].Reason, i)
	}
}

func TestAnotherDialectOrOrderIsNoEdit(t *testing.T) {
	r := newRig(t, settings{Schedule: "0 10 * * 2", Extensions: extensions{AlsoAt: []string{"@daily"}}})
	r.expect("09:58")
	r.Spec.Schedule, r.Spec.Extensions = "0 0 0 * * ?", extensions{Dialect: cronctl.Quartz, AlsoAt: []string{"0 0 10 ? * 3 *"}}
	r.expect("10:01", "10:00")
}

func TestLoadedCronJobsAreSmallAndCanShare(t *testing.T) {
	bytesEach := func(load func(cronctl.CronJob) cronctl.CronJob) uint64 {
		var before, after runtime.MemStats
		held := make([]cronctl.CronJob, 1000)
		runtime.GC()
		runtime.ReadMemStats(&before)
		for i := range held {
			held[i] = load(cronctl.CronJob{Name: "c", Spec: cronctl.Spec{Settings: settings{Schedule: everyFive}}})
		}
		runtime.GC()
		runtime.ReadMemStats(&after)
		runtime.KeepAlive(held)
		return (max(after.HeapAlloc, before.HeapAlloc) - before.HeapAlloc) / uint64(len(held))
	}
	model := newRig(t, settings{Schedule: everyFive, TimeZone: jobctl.Ptr("America/New_York")}).CronJob
	like := func(schedule string) func(cronctl.CronJob) cronctl.CronJob {
		return func(c cronctl.CronJob) cronctl.CronJob {
			c.Spec.Schedule, c.Spec.TimeZone = schedule, model.Spec.TimeZone
			return c.LoadLike(model)
		}
	}
	utc := bytesEach(cronctl.CronJob.Load)
	sameZone, sameSchedule := bytesEach(like("@daily")), bytesEach(like(everyFive))
	t.Logf("bytes: %d in UTC, %d with a shared zone, %d with a shared schedule", utc, sameZone, sameSchedule)
	assert.Less(t, max(utc, sameZone), uint64(700))
	assert.Less(t, sameSchedule, uint64(150))
}

func TestLoadLikeSharesOnlyWhatIsTheSame(t *testing.T) {
	var all []cronctl.CronJob
	for _, name := range []string{"a", "b"} {
		for _, s := range []settings{
			{Schedule: "H H * * *"}, {Schedule: "0 9 * * *"}, {Schedule: "0 9 * * *", TimeZone: jobctl.Ptr("Asia/Tokyo")},
			{Schedule: "0 9 * * *", Extensions: extensions{Except: []string{"* * 1 * *"}}}, {Schedule: "often"},
		} {
			all = append(all, cronctl.CronJob{Name: name, Spec: cronctl.Spec{Settings: s}})
		}
	}
	for _, c := range all {
		want, _ := c.Schedule()
		for _, other := range all {
			got, _ := c.LoadLike(other.Load()).Schedule()
			assert.Equal(t, want.Describe(), got.Describe())
		}
	}
}
