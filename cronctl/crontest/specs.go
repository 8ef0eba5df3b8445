package crontest

import (
	"fmt"
	"math"
	"strings"
	"time"
	_ "time/tzdata" // a generated spec is valid on a machine without zone files too

	"pgregory.net/rapid"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/internal/flagset"
	"github.com/jobplan/jobplan/jobctl"
)

// Feature is a set of things that a generated spec may use, beyond a schedule of five plain fields
// or a macro. Combine them with | and &^.
type Feature uint32

// The features of batch/v1, and then those that only cronctl has.
const (
	Concurrency      Feature = 1 << iota // concurrencyPolicy
	StartingDeadline                     // startingDeadlineSeconds
	Suspend                              // suspend
	HistoryLimits                        // successfulJobsHistoryLimit and failedJobsHistoryLimit
	TimeZones                            // timeZone
	Intervals                            // @every

	SpecialDays      // 7, L, L-3, 15W, 5L, 5#2, H, full names and ranges that wrap
	Jitter           // jitterSeconds
	CatchUp          // catchUp
	Queue            // queue and maxConcurrent
	MissedStarts     // missedStartLimit, onMissedStartLimit and resume
	PauseOnFailures  // pauseAfterFailures and resume
	ManualRuns       // trigger
	Backfills        // backfill
	Dialects         // dialect, with seconds and years
	ScheduleSets     // alsoAt and except
	Bounds           // notBefore, notAfter and phase
	PauseOnSuccesses // pauseAfterSuccesses and resume
	SkippedTicks     // keepEarliest and skipWhileSuspended

	// AllFeatures is all of the above.
	AllFeatures Feature = 1<<iota - 1
	// Kubernetes is those that batch/v1 has.
	Kubernetes = SpecialDays - 1
)

// String returns the names of the features, joined by |.
func (f Feature) String() string {
	return flagset.String(f, "Concurrency", "StartingDeadline", "Suspend", "HistoryLimits", "TimeZones", "Intervals",
		"SpecialDays", "Jitter", "CatchUp", "Queue", "MissedStarts", "PauseOnFailures", "ManualRuns", "Backfills",
		"Dialects", "ScheduleSets", "Bounds", "PauseOnSuccesses", "SkippedTicks")
}

// Schedules generates cron expressions that [cronctl.ParseSchedule] accepts. A few name a date that never comes.
func Schedules(features Feature) *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string { return rapidDice(t, features).schedule() })
}

// Specs generates specs that [cronctl.New] accepts, without their defaults or a job template. Each
// uses some of the features, and shrinks towards using none.
func Specs(features Feature) *rapid.Generator[cronctl.Spec] {
	return rapid.Custom(func(t *rapid.T) cronctl.Spec { return rapidDice(t, features).spec(starts[0]) })
}

// dice draws from rapid, which can shrink, or from a seed, which is much quicker. A roll of 0 always
// gives the plainest choice.
type dice struct {
	roll     func(n int) int
	features Feature
}

func rapidDice(t *rapid.T, features Feature) dice {
	return dice{func(n int) int { return rapid.IntRange(0, n-1).Draw(t, "roll") }, features}
}

func pick[T any](d dice, choices ...T) T { return choices[d.roll(len(choices))] }

// uses reports, one time in n, that a feature is to be used.
func (d dice) uses(feature Feature, n int) bool { return d.features&feature != 0 && d.roll(n) == n-1 }

// starts are the times near which CronJobs are created. All but the first are just before a clock
// change in one of the zones.
var (
	zones  = []string{"UTC", "America/New_York", "Europe/Berlin", "Australia/Lord_Howe", "Asia/Kolkata", "Pacific/Apia"}
	starts = []time.Time{
		time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC),
		time.Date(2030, 3, 10, 5, 0, 0, 0, time.UTC),
		time.Date(2030, 11, 3, 4, 0, 0, 0, time.UTC),
		time.Date(2030, 10, 26, 23, 0, 0, 0, time.UTC),
		time.Date(2030, 10, 5, 14, 0, 0, 0, time.UTC),
		time.Date(2011, 12, 30, 8, 0, 0, 0, time.UTC),
	}
)

func (d dice) schedule() string {
	if d.uses(Intervals, 4) {
		return "@every " + pick(d, "1m", "1s", "7s", "90s", "1h30m")
	}
	if d.roll(2) == 0 {
		return pick(d, "* * * * *", "*/5 * * * *", "30 1,2 * * *", "0,1,30 0-3 * * *", "30 6-16/4 * * MON-FRI",
			"@hourly", "@daily", "@weekly", "@monthly", "@yearly")
	}
	fields := []string{d.field(0, 59), d.field(0, 23), "*", "*", "*"}
	if d.roll(3) == 2 {
		fields[2], fields[3], fields[4] = d.field(1, 31), d.field(1, 12), d.field(0, 6)
	}
	if d.uses(SpecialDays, 8) {
		fields[2], fields[4] = pick(d, "*", "L", "1,L", "L-3", "1W,LW", "H"), pick(d, "7", "*", "5-7", "5L", "1#2", "SUN#5", "Friday-MON")
	}
	return strings.Join(fields, " ")
}

func (d dice) field(least, most int) string {
	form := d.roll(6)
	if form < 2 {
		return "*"
	}
	from := least + d.roll(most-least+1)
	to := from + d.roll(most-from+1)
	switch form {
	case 2:
		return fmt.Sprint(from)
	case 3:
		return fmt.Sprintf("%d,%d", from, to)
	case 4:
		return fmt.Sprintf("%d-%d/%d", from, to, 1+d.roll(3))
	}
	return fmt.Sprintf("*/%d", from+1)
}

func (d dice) spec(now time.Time) cronctl.Spec {
	var s cronctl.Settings
	d.timing(&s, now)
	d.policies(&s)
	if d.uses(Suspend, 10) {
		s.Suspend = jobctl.Ptr(true)
	}
	if d.uses(ManualRuns|Backfills, 5) {
		d.request(&s, now, 1)
	}
	return cronctl.Spec{Settings: s}
}

// timing draws the settings that select the ticks.
func (d dice) timing(s *cronctl.Settings, now time.Time) {
	e := &s.Extensions
	s.Schedule, s.TimeZone = d.schedule(), nil
	e.Dialect, e.AlsoAt, e.Except, e.NotBefore, e.NotAfter, e.Phase = "", nil, nil, nil, nil, nil
	if d.uses(TimeZones, 3) {
		s.TimeZone = jobctl.Ptr(pick(d, zones...))
	}
	if d.uses(Dialects, 6) {
		e.Dialect = pick(d, cronctl.Seconds, cronctl.Nomad, cronctl.Quartz, cronctl.AWS)
		s.Schedule = map[cronctl.Dialect]string{
			cronctl.Seconds: "*/20 " + d.field(0, 59) + " * * * *",
			cronctl.Nomad:   "7,8 30 1,2 * * * 2011,2030",
			cronctl.Quartz:  d.field(0, 59) + " * * ? * 1-3",
			cronctl.AWS:     "cron(0/10 20-2 * * ? 2030-2031)",
		}[e.Dialect]
	}
	if e.Dialect != cronctl.Quartz && e.Dialect != cronctl.AWS && d.uses(ScheduleSets, 4) {
		for range d.roll(3) {
			e.AlsoAt = append(e.AlsoAt, dice{d.roll, d.features &^ Intervals}.schedule())
		}
		for range d.roll(3) {
			e.Except = append(e.Except, pick(d, "* * * * SUN", "* 1-2 * * *", "10-40 * * * *", "@hourly", "* * 1,10,27 * *"))
		}
	}
	near := func(offsets ...time.Duration) *time.Time { return jobctl.Ptr(now.Add(pick(d, offsets...))) }
	if d.uses(Bounds, 4) {
		e.NotBefore = near(-4*time.Minute, -72*time.Hour, 0, 10*time.Minute)
	}
	if d.uses(Bounds, 8) {
		e.NotAfter = near(2*time.Hour, 10*time.Minute, 240*time.Hour)
	}
	if strings.HasPrefix(s.Schedule, "@every") && d.uses(Bounds, 3) {
		e.Phase = near(17*time.Second, -time.Hour)
	}
}

// policies draws all settings but those of timing, suspend and the requests.
func (d dice) policies(s *cronctl.Settings) {
	old := s.Extensions
	*s = cronctl.Settings{Schedule: s.Schedule, TimeZone: s.TimeZone, Suspend: s.Suspend, Extensions: cronctl.Extensions{
		Dialect: old.Dialect, AlsoAt: old.AlsoAt, Except: old.Except, NotBefore: old.NotBefore, NotAfter: old.NotAfter, Phase: old.Phase,
		Resume: old.Resume, Trigger: old.Trigger, Backfill: old.Backfill,
	}}
	if d.features&Concurrency != 0 {
		s.ConcurrencyPolicy = pick(d, cronctl.Allow, cronctl.Forbid, cronctl.Replace)
	}
	if d.uses(StartingDeadline, 3) {
		s.StartingDeadlineSeconds = jobctl.Ptr(pick[int64](d, 200, 1, 10, 60, 7200, 0, math.MaxInt64))
	}
	if d.uses(HistoryLimits, 2) {
		s.SuccessfulJobsHistoryLimit, s.FailedJobsHistoryLimit = jobctl.Ptr(int32(d.roll(3))), jobctl.Ptr(int32(d.roll(3)))
	}
	e := &s.Extensions
	if d.uses(Jitter, 4) {
		e.JitterSeconds = pick[int64](d, 30, 2, 3600, math.MaxInt64)
	}
	if d.uses(PauseOnFailures, 5) {
		e.PauseAfterFailures = int32(1 + d.roll(3))
	}
	if d.uses(PauseOnSuccesses, 8) {
		e.PauseAfterSuccesses = int32(1 + d.roll(4))
	}
	e.SkipWhileSuspended, e.KeepEarliest = d.uses(SkippedTicks, 3), d.uses(SkippedTicks, 6)
	if d.uses(MissedStarts, 4) {
		e.MissedStartLimit = pick[int32](d, 0, 2, 6, 50)
		e.OnMissedStartLimit = pick(d, cronctl.Skip, cronctl.RunLatest, cronctl.Pause)
	}
	if s.ConcurrencyPolicy == cronctl.Replace {
		return
	}
	limited := s.ConcurrencyPolicy == cronctl.Forbid
	if !limited && d.uses(Queue, 3) {
		e.MaxConcurrent, limited = int32(1+d.roll(3)), true
	}
	e.Queue = limited && d.uses(Queue, 2)
	if (e.Queue || !limited) && e.MissedStartLimit != 2 && !e.KeepEarliest && d.uses(CatchUp, 2) {
		e.CatchUp = int32(2 + d.roll(4))
	}
}

// request asks for a manual run or a backfill by that number, or takes the requests back.
func (d dice) request(s *cronctl.Settings, now time.Time, number int64) {
	switch e := &s.Extensions; {
	case d.roll(8) == 7:
		e.Trigger, e.Backfill = 0, nil
	case d.features&Backfills == 0 || d.uses(ManualRuns, 2):
		e.Trigger = number
	default:
		from := now.Add(-pick(d, 3*time.Minute, 5*time.Second, 20*time.Minute, 3*time.Hour, 72*time.Hour))
		e.Backfill = &cronctl.Backfill{Request: number, From: from, To: from.Add(pick(d, 10*time.Minute, 0, 4*time.Second, time.Hour))}
	}
}
