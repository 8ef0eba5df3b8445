package cronctl

import (
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/jobplan/jobplan/cronctl/internal/wall"
	"github.com/jobplan/jobplan/internal/printable"
	"github.com/jobplan/jobplan/internal/timing"
)

// Describe says what the schedule means in one English sentence, such as "At 09:00 on Monday to
// Friday (Europe/Berlin)." The wording may change.
func (s Schedule) Describe() string {
	r := s.rule
	if r == nil {
		return "Never."
	}
	var ticks, exceptions []string
	if r.times.Every > 0 {
		ticks = append(ticks, describeInterval(r.times.Every, r.phase))
	}
	for i := range r.times.Patterns {
		if f := &r.times.Patterns[i].Fields; f.Kind == wall.Exception {
			exceptions = append(exceptions, describeException(*f))
		} else {
			ticks = append(ticks, describeFields(f))
		}
	}
	text := strings.Join(ticks, "; and ")
	if len(exceptions) > 0 {
		text += "; but not " + strings.Join(exceptions, "; nor ")
	}
	if len(r.times.Patterns) > 0 {
		text += " (" + printable.Text(s.Location().String()) + ")"
	}
	if r.after > timing.Zero {
		text += ", not before " + format(r.after+1)
	}
	if r.until < timing.Last {
		text += ", not after " + format(r.until)
	}
	return strings.ToUpper(text[:1]) + text[1:] + "."
}

func describeInterval(seconds, phase int64) string {
	unit := secondField
	for ; unit < hourField && seconds%60 == 0; unit++ {
		seconds /= 60
	}
	text := every(seconds, unit)
	if phase != timing.Zero {
		text += ", counting from " + format(phase)
	}
	return text
}

func describeFields(f *wall.Fields) string {
	times, isList := describeTimes(f)
	dates := describeDates(f)
	if isList && !strings.HasPrefix(dates, " on ") {
		dates = " every day" + dates
	}
	return times + dates
}

func describeException(f wall.Fields) string {
	f.Seconds = 1
	dates := describeDates(&f)
	switch {
	case f.Minutes != fieldKinds[minuteField].all():
		return describeFields(&f)
	case !f.EveryHour():
		return "during " + describeValues(hourField, f.Hours) + dates
	case dates == "":
		return "at any time"
	}
	return dates[1:]
}

// describeTimes lists a few times of day, and describes more field by field.
func describeTimes(f *wall.Fields) (text string, isList bool) {
	if bits.OnesCount64(f.Hours)*bits.OnesCount64(f.Minutes)*bits.OnesCount64(f.Seconds) <= 6 {
		return "at " + joinWords(clockTimes(f), "and"), true
	}
	repeats := false // the field before this one was described with "every"
	for unit, set := range []uint64{f.Seconds, f.Minutes, f.Hours} {
		unit := field(unit)
		step := evenStep(unit, set)
		switch {
		case unit == secondField && set == 1, repeats && step == 1:
			continue
		case text == "" && step > 0:
			text, repeats = every(int64(step), unit), true
			continue
		case text == "":
			text = "at "
		case repeats:
			text, repeats = text+" during ", false
		default:
			text += " of "
		}
		switch {
		case step == 1:
			text, repeats = text+every(1, unit), true
		case step > 1:
			text += "every " + ordinal(step) + " " + fieldKinds[unit].name
		default:
			text += describeValues(unit, set)
		}
	}
	return text, false
}

func clockTimes(f *wall.Fields) (times []string) {
	for _, h := range members(f.Hours) {
		for _, m := range members(f.Minutes) {
			for _, s := range members(f.Seconds) {
				text := fmt.Sprintf("%02d:%02d:%02d", h, m, s)
				if f.Seconds == 1 {
					text = text[:len("15:04")]
				}
				times = append(times, text)
			}
		}
	}
	return times
}

// evenStep returns n if a field has every nth value from 0, with no shorter step at the end.
// Otherwise it returns 0.
func evenStep(unit field, set uint64) int {
	values, size := members(set), fieldKinds[unit].size()
	step := size / len(values)
	for i, v := range values {
		if v != i*step || size%len(values) != 0 || len(values) == 1 {
			return 0
		}
	}
	return step
}

func every(n int64, unit field) string {
	if n == 1 {
		return "every " + fieldKinds[unit].name
	}
	return fmt.Sprintf("every %d %ss", n, fieldKinds[unit].name)
}

func describeValues(unit field, set uint64) string {
	name := fieldKinds[unit].name
	if bits.OnesCount64(set) > 1 {
		name += "s"
	}
	return name + " " + joinWords(ranges(members(set), strconv.Itoa), "and")
}

// describeDates returns phrases that each start with a space, or nothing for every day.
func describeDates(f *wall.Fields) (text string) {
	days, weekdays := describeDays(f), describeWeekdays(f)
	switch {
	case days != "" && weekdays != "":
		text = " on " + days + ", and also on " + weekdays
	case !f.Either && days+weekdays != "":
		text = " on " + days + weekdays
	}
	if f.Months != fieldKinds[monthField].all() {
		switch {
		case f.Either && text != "":
			text += ", in "
		case strings.HasSuffix(text, ofTheMonth):
			text = strings.TrimSuffix(text, "the month")
		default:
			text += " in "
		}
		text += joinWords(ranges(members(f.Months), func(n int) string { return valueName(monthField, n) }), "and")
	}
	if f.Years != nil {
		text += " in " + joinWords(ranges(f.Years, func(year uint16) string { return strconv.Itoa(int(year)) }), "and")
	}
	return text
}

const ofTheMonth = " of the month"

// describeDays returns "" if the field has every day.
func describeDays(f *wall.Fields) string {
	if uint64(f.Days.Numbered) == fieldKinds[dayField].all() {
		return ""
	}
	beforeLast := func(n int) string {
		if n == 0 {
			return "the last day"
		}
		return "the " + ordinal(n) + " day before the last day"
	}
	days := ranges(members(uint64(f.Days.Numbered)), ordinal)
	if len(days) > 0 {
		days[0] = "the " + days[0]
	}
	for _, n := range members(uint64(f.Days.BeforeLast)) {
		days = append(days, beforeLast(n))
	}
	for _, n := range members(uint64(f.Near.Numbered)) {
		days = append(days, "the weekday nearest the "+ordinal(n))
	}
	for _, n := range members(uint64(f.Near.BeforeLast)) {
		days = append(days, strings.Replace("the weekday nearest "+beforeLast(n), "weekday nearest the last day", "last weekday", 1))
	}
	return joinWords(days, "and") + ofTheMonth
}

// weekNames are those of the bits of wall.Weeks.
var weekNames = [...]string{"first", "second", "third", "fourth", "fifth", "last"}

// describeWeekdays returns "" if the field has every day.
func describeWeekdays(f *wall.Fields) string {
	var weekly []int
	var monthly []string
	for day := 1; day <= 7; day++ {
		weeks := f.Weekdays[day%7]
		if weeks&wall.EveryWeek == wall.EveryWeek {
			weekly = append(weekly, day)
			continue
		}
		for _, week := range members(uint64(weeks)) {
			monthly = append(monthly, "the "+weekNames[week]+" "+valueName(weekdayField, day))
		}
	}
	if len(weekly) == 7 {
		return ""
	}
	text := joinWords(slices.Concat(ranges(weekly, func(day int) string { return valueName(weekdayField, day) }), monthly), "and")
	if len(monthly) > 0 {
		text += ofTheMonth
	}
	return text
}

// ranges names values that are in order. Three or more in a row become "a to b".
func ranges[N int | uint16](values []N, name func(N) string) (words []string) {
	for len(values) > 0 {
		n := 1
		for n < len(values) && values[n] == values[n-1]+1 {
			n++
		}
		if n < 3 {
			words, values = append(words, name(values[0])), values[1:]
		} else {
			words, values = append(words, name(values[0])+" to "+name(values[n-1])), values[n:]
		}
	}
	return words
}

func members(set uint64) (values []int) {
	for ; set != 0; set &= set - 1 {
		values = append(values, bits.TrailingZeros64(set))
	}
	return values
}

func ordinal(n int) string {
	if last := n % 10; 1 <= last && last <= 3 && n/10 != 1 {
		return strconv.Itoa(n) + [...]string{1: "st", "nd", "rd"}[last]
	}
	return strconv.Itoa(n) + "th"
}

// joinWords makes a list such as "a, b and c".
func joinWords(words []string, conjunction string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
}
