package cronctl_test

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/robfig/cron/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/cronctl"
)

// at reads an RFC 3339 time, or a time of day on 1 January 2030, a Tuesday.
func at(text string) time.Time {
	if len(text) == len("15:04") {
		text += ":00"
	}
	if !strings.Contains(text, "T") {
		text = "2030-01-01T" + text + "Z"
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		panic(err)
	}
	return t
}

func zone(t testing.TB, name string) *time.Location {
	t.Helper()
	loc, err := time.LoadLocation(name)
	require.NoError(t, err)
	return loc
}

func parse(t testing.TB, expr string, loc *time.Location) cronctl.Schedule {
	s, err := cronctl.ParseSchedule(expr, loc)
	if err != nil {
		t.Fatalf("%q: %v", expr, err)
	}
	return s
}

func readCases[T any](t *testing.T, path string) (cases []T) {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	for line := range bytes.Lines(data) {
		var c T
		require.NoError(t, json.Unmarshal(line, &c))
		cases = append(cases, c)
	}
	require.NotEmpty(t, cases)
	return cases
}

func TestScheduleCases(t *testing.T) {
	type scheduleCase struct {
		Schedule, Zone, Note string
		After                time.Time
		Next                 []time.Time
	}
	for _, c := range readCases[scheduleCase](t, "testdata/schedules.jsonl") {
		s := parse(t, c.Schedule, zone(t, c.Zone))
		var got []time.Time
		for tick := range s.Ticks(c.After) {
			got = append(got, tick)
			if len(got) == len(c.Next) {
				break
			}
		}
		require.Equal(t, c.Next, got, "%+v", c)
		for i, tick := range c.Next {
			assert.Equal(t, int64(i+1), s.Count(c.After, tick), "%+v", c)
			assert.Equal(t, tick, s.Prev(tick.Add(time.Nanosecond)), "%+v", c)
			if i > 0 {
				assert.Equal(t, c.Next[i-1], s.Prev(tick), "%+v", c)
			}
		}
	}
}

func TestScheduleForms(t *testing.T) {
	for expr, want := range map[string]string{
		"0 0 L * *":               "01-31 02-28 03-31 04-30",
		"0 0 15,L 2 *":            "02-15 02-28 02-15 02-28",
		"0 0 * * 5L":              "01-25 02-22 03-29 04-26",
		"0 0 * * friL":            "01-25 02-22 03-29 04-26",
		"0 0 * * 5#2":             "01-11 02-08 03-08 04-12",
		"0 0 * * SUN#1,7l":        "01-06 01-27 02-03 02-24",
		"0 0 * * 2#5":             "01-29 04-30 07-30 10-29",
		"0 0 L * 1#1":             "01-07 01-31 02-04 02-28",
		"0 0 * * 7":               "01-06 01-13 01-20 01-27",
		"0 0 * * fri-7":           "01-04 01-05 01-06 01-11",
		"0 0 * * 1-7/3":           "01-03 01-06 01-07 01-10",
		"0 0 * * 1/3":             "01-03 01-07 01-10 01-14",
		"0 0 1W * *":              "02-01 03-01 04-01 05-01",
		"0 0 1w 6,9 *":            "06-03 09-02 06-02 09-01",
		"0 0 31W * *":             "01-31 03-29 05-31 07-31",
		"0 0 LW * *":              "01-31 02-28 03-29 04-30",
		"0 0 L-3 * *":             "01-28 02-25 03-28 04-27",
		"0 0 L-30 * *":            "03-01 05-01 07-01 08-01",
		"0 0 L-1W * *":            "01-30 02-27 03-29 04-29",
		"0 0 * * FRI-MON":         "01-04 01-05 01-06 01-07",
		"0 0 * * Saturday-sunday": "01-05 01-06 01-12 01-13",
		"0 0 * * 6-2/2":           "01-05 01-07 01-12 01-14",
		"0 0 9 november-FEB *":    "01-09 02-09 11-09 12-09",
		"0 0 30-2 * *":            "01-02 01-30 01-31 02-01",
		"\t0  0 2,,3 * * ":        "01-02 01-03 02-02 02-03",
		"TZ=UTC @weekly":          "01-06 01-13 01-20 01-27",
		"@every 48h0m0.9s":        "01-02 01-04 01-06 01-08",
		"0 0 *-5 JAN-feb *":       "01-02 01-03 01-04 01-05",
	} {
		s, now := parse(t, expr, nil), at("00:00")
		var got []string
		for range 4 {
			now = s.Next(now)
			got = append(got, now.Format("01-02"))
		}
		assert.Equal(t, want, strings.Join(got, " "), expr)
		assert.Equal(t, expr, s.String())
	}
}

func TestBadScheduleNamesTheFieldAndWhatItAllows(t *testing.T) {
	for expr, want := range map[string]string{
		"":                   "want 5 fields",
		"* * * *":            "found 4",
		"0 0 12 * * ?":       "found 6: set the dialect to Seconds, Quartz or Nomad,",
		"0 0 12 * * *":       "set the dialect to Seconds or Nomad,",
		"0 12 * * ? 2030":    "set the dialect to AWS or Nomad,",
		"cron(0 12 * * ? *)": "set the dialect to AWS,",
		"0 0 12 * * 0 2030":  "found 7: set the dialect to Nomad,",
		"0 0 99 * * *":       "seconds or years, and no other dialect",
		"0 9 * * * /bin/x":   "no field for a command, a comment,",
		"0 9 * * mon, wed":   `stray white space in "0 9 * * mon, wed": write "0 9 * * mon,wed"`,
		"0 9, 17 * * *":      `write "0 9,17 * * *"`,
		"rate(5 minutes)":    "is @every 5m",
		"60 * * * *":         `bad minute field "60": it takes 0-59`,
		"*/0 * * * *":        "bad minute field",
		"30-60 * * * *":      "bad minute field",
		"/5 * * * *":         "bad minute field",
		"H(5) * * * *":       "bad minute field",
		"H(0-60) * * * *":    "bad minute field",
		"H/0 * * * *":        "bad minute field",
		"H-5 * * * *":        "bad minute field",
		" TZ=x * * * *":      "bad minute field",
		"* 24 * * *":         `bad hour field "24": it takes 0-23`,
		"* L * * *":          "bad hour field",
		"* * 0 * *":          `bad day of month field "0": it takes 1-31, L for the last`,
		"* * 32W * *":        "bad day of month field",
		"* * W * *":          "bad day of month field",
		"* * 1-5W * *":       "bad day of month field",
		"* * L-31 * *":       "bad day of month field",
		"* * ,, * *":         "bad day of month field",
		"* * * 13 *":         `bad month field "13": it takes 1-12 or JAN-DEC`,
		"* * * * 8":          `bad weekday field "8": it takes 0-7 or SUN-SAT`,
		"* * * * mond":       "bad weekday field",
		"* * * * L":          "bad weekday field",
		"* * * * *L":         "bad weekday field",
		"* * * * 1-5L":       "bad weekday field",
		"* * * * 5#0":        "bad weekday field",
		"* * * * 5#6":        "bad weekday field",
		"* * * * 8-7":        "bad weekday field",
		"* * * * 1-7/0":      "bad weekday field",
		"@reboot":            "unknown macro",
		"@DAILY":             "unknown macro",
		"@daily ":            `stray white space in "@daily ": write "@daily"`,
		"@every  5m\n":       `write "@every 5m"`,
		" TZ=UTC 0 0 * * *":  "stray white space",
		"TZ=UTC\t0 0 * * *":  "stray white space",
		" @often":            "unknown macro",
		"@every 1d":          "@every takes a duration of a second or more in h, m and s",
		"TZ=Nowhere @hourly": `unknown time zone "Nowhere"`,
	} {
		_, err := cronctl.ParseSchedule(expr, nil)
		assert.ErrorContains(t, err, want, expr)
	}
}

func TestScheduleWarnsOfWhatItReadsOtherwiseThanWritten(t *testing.T) {
	for expr, want := range map[string]string{
		"*-5 * * * *":       `"*-5" in the minute field is read as a wildcard`,
		"0 1,?-5 * * *":     `"?-5" in the hour field is read as a wildcard`,
		"0 */36 * * *":      "longer than the hour field",
		"@every 1500ms":     `"1500ms" is 1s`,
		"0 9 1-7 * MON":     "not the first Monday of the month: for that, write * and MON#1",
		"0 9 15-21 * 5":     "not the third Friday of the month: for that, write * and FRI#3",
		"0 9 25-31 * 0":     "not the last Sunday of the month: for that, write * and SUNL",
		"0 9 */2 * SAT":     "only one of the day of month \"*/2\" and the weekday \"SAT\"",
		"0 9 13 * */2":      "list its other days in except",
		"* */12 * * *":      "runs 120 times a day: write 0 there",
		"0 9 8-14 * 1,5":    "not the second Monday and the second Friday of the month: for that, write * and MON#2,FRI#2",
		"0 9 1-7,15-21 * 1": "write * and MON#1,MON#3",
		"0 9 1-31 * MON":    "one of them has every day",
		"0 9 1 * 0-6":       "one of them has every day",
		"0 9, 17 * *":       `the hour field "9," ends in a comma`,
		"* 3 * * *":         "runs 60 times a day",
	} {
		warnings := parse(t, expr, nil).Warnings()
		require.Len(t, warnings, 1, expr)
		assert.Contains(t, warnings[0], want)
	}
	for _, expr := range []string{"*/5 1-5 ? * SAT-7", "@every 1.5m", "* 9-17 * * *", "0-59 3 * * *", "0 9 1,15 * MON", "0 9 */2 * *", "0 9 1-7 * *", "0 9 1-8 * MON"} {
		assert.Empty(t, parse(t, expr, nil).Warnings(), expr)
	}
}

func TestScheduleErrorsStayShortAndPlain(t *testing.T) {
	_, err := cronctl.ParseSchedule("\x1b[2J"+strings.Repeat("1,", 100_000)+" * * * *", nil)
	require.Error(t, err)
	assert.Less(t, len(err.Error()), 300)
	assert.NotContains(t, err.Error(), "\x1b")
}

func TestDateThatNeverComes(t *testing.T) {
	for _, s := range []cronctl.Schedule{{}, parse(t, "0 0 30 2 *", nil), parse(t, "* * 31 4,6 *", nil)} {
		assert.True(t, s.Never())
		assert.Zero(t, s.Next(at("00:00")))
		assert.Zero(t, s.Prev(at("00:00")))
		assert.Zero(t, s.Count(time.Time{}, at("00:00")))
		assert.Equal(t, time.UTC, s.Location())
		assert.Empty(t, s.Warnings())
		for range s.Ticks(at("00:00")) {
			t.Fatal("a tick")
		}
	}
	assert.Empty(t, cronctl.Schedule{}.String())
	assert.False(t, parse(t, "0 0 29 2 *", nil).Never())
}

func TestScheduleThatAlwaysFallsInAGap(t *testing.T) {
	s := parse(t, "* 2 * 3 0#2", zone(t, "America/New_York"))
	assert.Zero(t, s.Next(at("00:00")))
	assert.Equal(t, at("2006-03-12T07:59:00Z"), s.Prev(at("00:00")))
}

func TestScheduleAtTheEndsOfTime(t *testing.T) {
	last := at("9999-12-31T23:59:00Z")
	for _, s := range []cronctl.Schedule{parse(t, "* * * * *", nil), parse(t, "@every 1m", nil)} {
		assert.Zero(t, s.Next(last))
		assert.Equal(t, last, s.Prev(time.Unix(math.MaxInt64/2, 0).UTC()))
		assert.Equal(t, at("0001-01-01T00:01:00Z"), s.Next(time.Unix(math.MinInt64/2, 0).UTC()))
		assert.Zero(t, s.Prev(at("0001-01-01T00:01:00Z")))
		assert.Equal(t, int64(3652059*1440-1), s.Count(time.Time{}, last))
		assert.Zero(t, s.Count(last, time.Time{}))
	}
	assert.Zero(t, parse(t, "0 0 * 2 1#5", zone(t, "Asia/Tokyo")).Prev(at("0002-01-01T00:00:00Z")))
}

func TestOffsetWithSeconds(t *testing.T) {
	s := parse(t, "0 12 * * *", zone(t, "Africa/Monrovia"))
	assert.Equal(t, at("1971-06-01T12:44:30Z"), s.Next(at("1971-06-01T00:00:00Z")))
}

func TestZonePrefixOverridesTheLocation(t *testing.T) {
	s := parse(t, "CRON_TZ=Asia/Tokyo 0 9 * * *", zone(t, "Europe/Berlin"))
	assert.Equal(t, "Asia/Tokyo", s.Location().String())
	assert.Equal(t, at("2030-01-02T00:00:00Z"), s.Next(at("00:00")))
}

func TestScheduleDropsIntoRobfig(t *testing.T) {
	berlin := zone(t, "Europe/Berlin")
	runner := cron.New()
	id := runner.Schedule(parse(t, "30 2 * * *", berlin), cron.FuncJob(func() {}))
	next := runner.Entry(id).Schedule.Next(time.Date(2030, 3, 31, 0, 0, 0, 0, berlin))
	assert.Equal(t, "2030-03-31T03:00:00+02:00", next.Format(time.RFC3339))
}

func TestScheduleDoesNotAllocate(t *testing.T) {
	for _, expr := range []string{"* * * * *", "0 9 * * 1-5", "0 0 29 2 *", "@every 90s"} {
		s := parse(t, expr, zone(t, "America/New_York"))
		for _, now := range []time.Time{at("00:00"), at("2200-01-01T00:00:00Z")} {
			assert.Zero(t, testing.AllocsPerRun(10, func() { s.Count(s.Prev(now), s.Next(now)) }), expr)
		}
	}
}

func FuzzParseSchedule(f *testing.F) {
	for i, expr := range []string{
		"*/5 * * * *", "0 0 L * 5L,1#2", "0,30 1-5/2 ? JAN-mar fri-7", "@every 1h30m", "@daily", "TZ=", "TZ=0",
		"CRON_TZ=America/New_York 30 2 * * *", ", * * * *", "0 0 30 2 *", "*/9223372036854775807 * * * *",
		"H(0-29)/7 20-4 15W,LW,L-3 november-FEB FRI-MON", "*/10 30 2 * * *", "/5 0 0 ? * 6#3 2030/2", "cron(0 12 L * ? 2019-2032)",
		"1 2 3 4 5 6 2031,2040",
	} {
		f.Add(expr, "", "", int64(1893456000))
		f.Add(expr, "@every 7s", "* 2 * * 0", int64(i)<<28)
	}
	loc := zone(f, "Australia/Lord_Howe")
	f.Fuzz(func(t *testing.T, expr, also, except string, unix int64) {
		if strings.Contains(expr, "TZ=") && strings.ContainsAny(expr, `.\`) {
			t.Skip("a zone name is looked up among files")
		}
		list := func(expr string) []string {
			return slices.DeleteFunc([]string{expr}, func(s string) bool { return s == "" })
		}
		for _, dialect := range dialects {
			c := cronctl.CronJob{Name: "c", Created: at("00:00"), DefaultZone: loc}
			c.Spec.Schedule, c.Spec.Extensions = expr, extensions{Dialect: dialect, AlsoAt: list(also), Except: list(except)}
			s, err := c.Schedule()
			if err != nil {
				require.NotEmpty(t, err.Error())
				continue
			}
			require.NotEmpty(t, s.Describe())
			now := time.Unix(unix%(1<<35), 0)
			if next := s.Next(now); !next.IsZero() {
				require.True(t, next.After(now))
				require.Equal(t, int64(1), s.Count(now, next))
				require.False(t, s.Prev(next).After(now))
				require.Equal(t, next, s.Prev(next.Add(time.Second)))
			}
		}
	})
}
