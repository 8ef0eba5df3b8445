package conformance

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/cronexpr"
	robfig "github.com/robfig/cron/v3"

	"github.com/jobplan/jobplan/cronctl"
)

var robfigWithSeconds = robfig.NewParser(robfig.SecondOptional | robfig.Minute | robfig.Hour | robfig.Dom | robfig.Month | robfig.Dow | robfig.Descriptor)

// Each excuse is a row of docs/schedules.md.
const (
	rangeToSunday = "a range of weekdays that ends on Sunday has Sunday"
	stepFromSeven = "a step from weekday 7 is Sunday alone"
	lateYears     = "years go on after 2099"
)

func TestStandardDialect(t *testing.T) {
	compareDialect(t, cronctl.Standard, nil, func(expr string) ticker { return must(robfig.ParseStandard(expr)) })
}

func TestSecondsDialect(t *testing.T) {
	compareDialect(t, cronctl.Seconds, nil, func(expr string) ticker { return must(robfigWithSeconds.Parse(expr)) })
}

func TestNomadDialect(t *testing.T) {
	excuses := []string{rangeToSunday, stepFromSeven, lateYears}
	compareDialect(t, cronctl.Nomad, excuses, func(expr string) ticker { return cronexpr.MustParse(expr) })
}

// compareDialect compares five ticks in UTC of each schedule with those of the dialect's own implementation.
func compareDialect(t *testing.T, dialect cronctl.Dialect, excuses []string, parse func(string) ticker) {
	suite{share: 3_000, all: 100_000, excuses: excuses}.run(t, func(seed uint64) finding {
		d := diceFor(seed, string(dialect))
		expr, weekdays := drawExpression(d, dialect)
		ours, theirs := must(dialect.Parse(expr, nil)), parse(expr)
		found := finding{excuses: map[string]bool{}}
		now := time.Unix(631152000+d.Int64N(80*365*86400), d.Int64N(1e9)).UTC()
		for ; found.beats < 5 && !now.IsZero(); found.beats++ {
			got, want := ours.Next(now), theirs.Next(now)
			if got.Equal(want) {
				now = want
				continue
			}
			if excuse := nomadExcuse(weekdays, got, want); excuse != "" && dialect == cronctl.Nomad {
				found.excuses[excuse], found.forked = true, true
			} else {
				found.symptom, found.mismatch = "next tick", fmt.Sprintf("%q after %v: ours is %v, and theirs %v", expr, now, got, want)
			}
			break
		}
		return found
	})
}

var (
	endsOnSunday = regexp.MustCompile(`(?i)-(0|7|sun)`)
	startsAt7    = regexp.MustCompile(`(^|,)7/`)
)

func nomadExcuse(weekdays string, ours, theirs time.Time) string {
	switch {
	case ours.Year() > 2099 && theirs.IsZero():
		return lateYears
	case endsOnSunday.MatchString(weekdays):
		return rangeToSunday
	case startsAt7.MatchString(weekdays):
		return stepFromSeven
	}
	return ""
}

// drawExpression returns an expression that the dialect's own implementation reads, and its weekday field.
func drawExpression(d dice, dialect cronctl.Dialect) (expr, weekdays string) {
	if d.percent(1) {
		return pick(d, "@yearly", "@annually", "@monthly", "@weekly", "@daily", "@hourly"), ""
	}
	nomad := dialect == cronctl.Nomad
	field := func(wild, lo, hi int, name func(int) string, special ...string) string {
		if d.percent(wild) {
			return pick(d, "*", "*", "?")
		}
		spell := func(n int) string {
			if name == nil || d.percent(60) {
				return strconv.Itoa(n)
			}
			if nomad && d.percent(50) {
				return name(n)
			}
			return pick(d, strings.ToUpper, strings.ToLower)(name(n)[:3])
		}
		return strings.Join(some(d, 1, pick(d, 1, 1, 3), func() string {
			if nomad && special != nil && d.percent(30) {
				return pick(d, special...)
			}
			from, step := d.between(lo, hi), "/"+strconv.Itoa(d.between(1, min(hi-1, 30)))
			span := spell(from) + "-" + spell(d.between(from, hi))
			return pick(d, spell(from), spell(from), span, span+step, spell(from)+step, "*"+step)
		}), ",")
	}
	lastWeekday, weekday := 6, strconv.Itoa(d.IntN(8))
	if nomad {
		lastWeekday = 7
	}
	weekdays = field(50, 0, lastWeekday, func(n int) string { return time.Weekday(n % 7).String() }, weekday+"L", fmt.Sprint(weekday, "#", d.between(1, 5)))
	expr = strings.Join([]string{
		field(20, 0, 59, nil), field(20, 0, 23, nil), field(50, 1, 31, nil, "L", "LW", fmt.Sprint(d.between(1, 31), "W")),
		field(50, 1, 12, func(n int) string { return time.Month(n).String() }), weekdays,
	}, " ")
	hasYears := nomad && d.percent(70)
	if hasYears {
		expr += " " + field(40, 1970, 2099, nil)
	}
	if (hasYears || dialect == cronctl.Seconds) && d.percent(70) {
		expr = field(20, 0, 59, nil) + " " + expr
	}
	return expr, weekdays
}
