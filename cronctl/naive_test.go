package cronctl_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jobplan/jobplan/cronctl"
)

var dialects = []cronctl.Dialect{cronctl.Standard, cronctl.Seconds, cronctl.Quartz, cronctl.AWS, cronctl.Nomad}

// naive is a schedule as plain sets. It is drawn together with its text, so it owes nothing to the parser.
type naive struct {
	text                                  string
	second, minute, hour, day, month, dow [64]bool
	years                                 []int // nil is all
	// These are the days that L-n, nW and L-nW name.
	beforeLast, near, nearBeforeLast []int
	lastDow                          [7]bool
	nthDow                           [7][6]bool
	either, fixed                    bool
}

// naiveSet is all that a CronJob's settings say about its ticks.
type naiveSet struct {
	spec              cronctl.Spec
	schedules, except []*naive
	every, phase      int64
}

// reading is what a wall clock shows.
type reading struct {
	wall                                        int64
	minute, hour, day, month, year, dow, length int
}

func read(t time.Time) reading {
	_, offset := t.Zone()
	year, month, day := t.Date()
	length := time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
	return reading{t.Unix() + int64(offset), t.Minute(), t.Hour(), day, int(month), year, int(t.Weekday()), length}
}

// isNearest reports whether no day of the month from Monday to Friday is nearer to the target.
func (r *reading) isNearest(target int) bool {
	if target < 1 || target > r.length {
		return false
	}
	for _, distance := range []int{0, -1, 1, -2, 2} {
		day := target + distance
		if dow := (r.dow + day - r.day + 35) % 7; day >= 1 && day <= r.length && dow != 0 && dow != 6 {
			return day == r.day
		}
	}
	return false
}

func (n *naive) matches(r *reading) bool {
	return n.minute[r.minute] && n.hour[r.hour] && n.matchesDate(r)
}

func (n *naive) matchesDate(r *reading) bool {
	byDate := n.day[r.day] || slices.Contains(n.beforeLast, r.length-r.day) || slices.ContainsFunc(n.near, r.isNearest) ||
		slices.ContainsFunc(n.nearBeforeLast, func(days int) bool { return r.isNearest(r.length - days) })
	byDow := n.dow[r.dow] || n.nthDow[r.dow][(r.day+6)/7] || n.lastDow[r.dow] && r.day+7 > r.length
	return (n.years == nil || slices.Contains(n.years, r.year)) && n.month[r.month] && (byDate && byDow || n.either && (byDate || byDow))
}

func (n *naiveSet) leavesOut(r *reading) bool {
	return slices.ContainsFunc(n.except, func(except *naive) bool { return except.matches(r) })
}

// ticks watches a clock minute by minute, from start.
func (n *naiveSet) ticks(start int64, clock []reading) (ticks []int64) {
	highest, ext := clock[0].wall-60, &n.spec.Extensions
	for i := range clock {
		r, minute, first := &clock[i], start+int64(i)*60, len(ticks)
		for _, s := range n.schedules {
			if s.matches(r) && (!s.fixed || r.wall > highest) {
				for second, set := range s.second {
					if set {
						ticks = append(ticks, minute+int64(second))
					}
				}
			}
			for lost := highest + 60; s.fixed && lost < r.wall; lost += 60 {
				if skipped := read(time.Unix(lost, 0).UTC()); s.matches(&skipped) && !n.leavesOut(&skipped) {
					ticks = append(ticks, minute)
				}
			}
		}
		for t := minute; n.every > 0 && t < minute+60; t++ {
			if (t-n.phase)%n.every == 0 {
				ticks = append(ticks, t)
			}
		}
		if len(ticks) > first && n.leavesOut(r) {
			ticks = ticks[:first]
		}
		highest = max(highest, r.wall)
	}
	slices.Sort(ticks)
	return slices.DeleteFunc(slices.Compact(ticks), func(tick int64) bool {
		return ext.NotBefore != nil && time.Unix(tick, 0).Before(*ext.NotBefore) || ext.NotAfter != nil && time.Unix(tick, 0).After(*ext.NotAfter)
	})
}

// ticksADay returns the most ticks that a day can have.
func (n *naiveSet) ticksADay() (most int) {
	size := func(set [64]bool) int { return len(slices.DeleteFunc(set[:], func(in bool) bool { return !in })) }
	for _, s := range n.schedules {
		most += size(s.second) * size(s.minute) * size(s.hour)
	}
	if n.every > 0 {
		most += 86400 / int(n.every)
	}
	return most
}

func (n *naiveSet) schedule(t testing.TB, loc *time.Location) cronctl.Schedule {
	s, err := cronctl.CronJob{Name: "c", Created: at("00:00"), Spec: n.spec, DefaultZone: loc}.Schedule()
	if err != nil {
		t.Fatalf("%#v: %v", n.spec, err)
	}
	return s
}

// drawField fills set with values from lo to hi, often near the given one. spell writes a value.
func drawField(rng *rand.Rand, set *[64]bool, lo, hi, near, wildPercent int, spell func(int) string) string {
	size := hi - lo + 1
	fill := func(from, to, step int) {
		for v := from; v <= to; v += step {
			set[lo+(v-lo)%size] = true
		}
	}
	if rng.IntN(100) < wildPercent {
		fill(lo, hi, 1)
		return []string{"*", "*", "*/1"}[rng.IntN(3)]
	}
	var items []string
	for range 1 + rng.IntN(2) {
		from := lo + rng.IntN(size)
		if rng.IntN(4) > 0 {
			from = min(max(near+rng.IntN(3)-1, lo), hi)
		}
		to, step := from+rng.IntN(size-1), 2+rng.IntN(hi/2)
		item, end := spell(from), spell(lo+(to-lo)%size)
		switch rng.IntN(8) {
		case 0:
			item, from, to = fmt.Sprint("*/", step), lo, hi
		case 1:
			item, step = item+"-"+end, 1
		case 2:
			item = fmt.Sprint(item, "-", end, "/", step)
		default:
			to = from
		}
		fill(from, to, step)
		items = append(items, item)
	}
	return strings.Join(items, ",")
}

// drawSchedule draws a schedule that tends to match near r.
func drawSchedule(t testing.TB, rng *rand.Rand, dialect cronctl.Dialect, r reading, wildDates int) *naive {
	n, likeQuartz := new(naive), dialect == cronctl.Quartz || dialect == cronctl.AWS
	number := func(v int) string { return fmt.Sprint(v) }
	named := func(name, number string) string {
		return []string{number, number, name, strings.ToUpper(name[:3])}[rng.IntN(4)]
	}
	monthName := func(v int) string { return named(time.Month(v).String(), number(v)) }
	dowName := func(v int) string {
		if likeQuartz {
			return named(time.Weekday(v).String(), number(v+1))
		}
		return named(time.Weekday(v).String(), number(v))
	}
	minute, hour := drawField(rng, &n.minute, 0, 59, r.minute, 15, number), drawField(rng, &n.hour, 0, 23, r.hour, 15, number)
	day, month := drawField(rng, &n.day, 1, 31, r.day, wildDates, number), drawField(rng, &n.month, 1, 12, r.month, wildDates, monthName)
	dow := drawField(rng, &n.dow, 0, 6, r.dow, wildDates, dowName)

	switch nth, target := 1+rng.IntN(5), min(max(r.day+rng.IntN(5)-2, 1), 30); rng.IntN(20) {
	case 0:
		day, n.day, n.beforeLast = "L", [64]bool{}, []int{0}
	case 1:
		day, n.beforeLast = fmt.Sprint(day, ",l-", 31-target), []int{31 - target}
	case 2:
		day, n.day, n.near = fmt.Sprint(target, "W,1w,31W"), [64]bool{}, []int{target, 1, 31}
	case 3:
		day, n.day, n.nearBeforeLast = fmt.Sprint("LW,L-", 30-target, "W"), [64]bool{}, []int{0, 30 - target}
	case 4:
		dow, n.dow, n.lastDow[r.dow] = dowName(r.dow)+"L", [64]bool{}, true
	case 5:
		dow, n.dow, n.nthDow[r.dow][nth] = fmt.Sprint(dowName(r.dow), "#", nth), [64]bool{}, true
	case 6:
		if !likeQuartz {
			dow, n.dow[5], n.dow[6], n.dow[0] = dow+",5-7", true, true, true
		}
	case 7:
		minute = []string{"H", "H/15", "H(0-29)", "H(50-10)/7"}[rng.IntN(4)]
		n.minute = minutesOf(t, minute)
	}
	all := [64]bool(slices.Repeat([]bool{true}, 64))
	switch {
	case !likeQuartz:
	case dow == "*" || day != "*" && rng.IntN(2) == 0:
		dow, n.dow = "?", all
	default:
		day, n.day = "?", all
	}
	n.either = !slices.ContainsFunc(strings.Split(day+","+dow, ","), func(item string) bool {
		return item == "*" || item == "?" || item == "*/1" && dialect != cronctl.Nomad
	})
	n.fixed = minute[0] != '*' && hour[0] != '*' && slices.Contains(n.hour[:24], false)
	n.text = strings.Join([]string{minute, hour, day, month, dow}, " ")
	n.drawSecondsAndYears(rng, dialect, r.year)
	return n
}

func (n *naive) drawSecondsAndYears(rng *rand.Rand, dialect cronctl.Dialect, year int) {
	hasYears := dialect == cronctl.AWS || (dialect == cronctl.Quartz || dialect == cronctl.Nomad) && rng.IntN(3) > 0
	if dialect == cronctl.Quartz || (dialect == cronctl.Seconds || dialect == cronctl.Nomad && hasYears) && rng.IntN(3) > 0 {
		n.text = drawField(rng, &n.second, 0, 59, 0, 5, func(v int) string { return fmt.Sprint(v) }) + " " + n.text
	} else {
		n.second[0] = true
	}
	year = min(max(year-rng.IntN(2), 1970), 2190)
	switch form := rng.IntN(4); {
	case !hasYears:
	case form < 2:
		n.text += " *"
	case form == 2:
		n.text, n.years = fmt.Sprintf("%s %d,%d", n.text, year+1, year), []int{year, year + 1}
	default:
		n.text, n.years = fmt.Sprintf("%s %d-%d/2", n.text, year, year+5), []int{year, year + 2, year + 4}
	}
}

// minutesOf asks which minutes an H stands for in the CronJob "c". Another test judges the choice.
func minutesOf(t testing.TB, item string) (minutes [64]bool) {
	n := naiveSet{spec: cronctl.Spec{Settings: settings{Schedule: item + " 0 1 1 *"}}}
	for tick := range n.schedule(t, nil).Ticks(at("00:00").Add(-time.Second)) {
		if tick.Year() > 2030 {
			break
		}
		minutes[tick.Minute()] = true
	}
	return minutes
}

// drawSet draws settings whose ticks, exceptions and bounds tend to be near r. Half have one schedule.
func drawSet(t testing.TB, rng *rand.Rand, r reading, wildDates int) *naiveSet {
	n := &naiveSet{phase: at("00:00").Unix()}
	ext := &n.spec.Extensions
	ext.Dialect = dialects[rng.IntN(len(dialects))]
	near := func(hours int64) *time.Time {
		t := time.Unix(r.wall+hours*3600+rng.Int64N(7200), rng.Int64N(2)*5e8)
		return &t
	}
	schedules, exceptions := 1, 0
	if rng.IntN(2) == 0 {
		schedules, exceptions = rng.IntN(4), rng.IntN(4)
	}
	var texts []string
	for range schedules {
		s := drawSchedule(t, rng, ext.Dialect, r, wildDates)
		n.schedules, texts = append(n.schedules, s), append(texts, s.text)
	}
	for range exceptions {
		s := drawSchedule(t, rng, ext.Dialect, r, wildDates)
		if rng.IntN(2) == 0 {
			s = wholeDays(ext.Dialect, r.day+rng.IntN(2), rng.IntN(2) == 0)
		}
		n.except, ext.Except = append(n.except, s), append(ext.Except, s.text)
	}
	if rng.IntN(6) == 0 {
		ext.NotBefore = near(rng.Int64N(48) - 40)
		n.phase = ext.NotBefore.Add(time.Second - 1).Unix()
	}
	if rng.IntN(6) == 0 {
		ext.NotAfter = near(rng.Int64N(48) - 8)
	}
	if schedules == 0 || schedules > 1 && rng.IntN(4) == 0 {
		n.every = []int64{7, 60, 90, 1200, 3601, 7200, 36 * 3600}[rng.IntN(7)]
		texts = slices.Insert(texts, rng.IntN(len(texts)+1), fmt.Sprintf("@every %ds", n.every))
		if rng.IntN(2) == 0 {
			ext.Phase = near(0)
			n.phase = ext.Phase.Unix()
		}
	}
	n.spec.Schedule, ext.AlsoAt = texts[0], texts[1:]
	return n
}

// wholeDays returns an exception for every minute of a day of the month, or of its first three hours.
func wholeDays(dialect cronctl.Dialect, day int, early bool) *naive {
	all := [64]bool(slices.Repeat([]bool{true}, 64))
	n, hours := &naive{minute: all, hour: all, month: all, dow: all}, "*"
	if early {
		n.hour, hours = [64]bool{true, true, true}, "0-2"
	}
	n.day[min(day, 31)] = true
	n.text = fmt.Sprintf("* %s %d * ?", hours, min(day, 31))
	switch dialect {
	case cronctl.Quartz:
		n.text = "* " + n.text
	case cronctl.AWS:
		n.text += " *"
	}
	return n
}
