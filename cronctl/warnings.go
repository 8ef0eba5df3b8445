package cronctl

import (
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/jobplan/jobplan/cronctl/internal/wall"
)

// warnings describes what is valid in an expression but seldom meant, each with its cure. An
// exception is compared with the times that have been read before it.
func (e *expression) warnings(except bool, earlier *wall.Set) []string {
	var all []string
	for f := range fieldCount {
		all = append(all, e.itemWarning(f))
	}
	all = append(all, e.dayWarning())
	switch {
	case !except:
		all = append(all, e.wildcardWarning(secondField, e.Minutes), e.wildcardWarning(minuteField, e.Hours))
	case e.Seconds != 1 && e.Seconds != fieldKinds[secondField].all():
		all = append(all, "except leaves out whole minutes, whatever the second field says: write * there")
	default:
		all = append(all, exceptionWarning(&e.Fields, earlier))
	}
	return slices.DeleteFunc(all, func(warning string) bool { return warning == "" })
}

// itemWarning is about the first item of a field that is not read as it is written.
func (e *expression) itemWarning(f field) string {
	kind := &fieldKinds[f]
	if strings.HasSuffix(e.texts[f], ",") {
		return fmt.Sprintf("the %s field %.40q ends in a comma: a space ends a field, so write a list without any", kind.name, e.texts[f])
	}
	for item := range strings.SplitSeq(e.texts[f], ",") {
		if strings.HasPrefix(item, "*-") || strings.HasPrefix(item, "?-") {
			return fmt.Sprintf("%.40q in the %s field is read as a wildcard, whatever ends the range; a step is written */5", item, kind.name)
		}
		_, text, stepped := strings.Cut(item, "/")
		if !stepped {
			continue
		}
		if step, _ := strconv.Atoi(text); step > kind.size() {
			return fmt.Sprintf("the step in %.40q is longer than the %s field, "+
				"so only the first value matches; @every gives a true interval", item, kind.name)
		}
	}
	return ""
}

// dayWarning is about two day fields that look as if a date had to match both.
func (e *expression) dayWarning() string {
	if !e.Either {
		return ""
	}
	days, weekdays := e.texts[dayField], e.texts[weekdayField]
	either := fmt.Sprintf("a date needs to match only one of the day of month %.40q and the weekday %.40q", days, weekdays)
	if uint64(e.Days.Numbered) == fieldKinds[dayField].all() || describeWeekdays(&e.Fields) == "" {
		return either + ", and one of them has every day: write * there to let the other decide"
	}
	if meant, items := e.weekdaysInWeeks(); len(items) > 0 {
		return fmt.Sprintf("%s, so this is not %s: for that, write * and %s", either, describeWeekdays(&meant), strings.Join(items, ","))
	}
	if strings.HasPrefix(days, "*/") || strings.HasPrefix(weekdays, "*/") {
		return either + ", since * with a step is no wildcard: for dates that match both, " +
			"write * in one field and list its other days in except"
	}
	return ""
}

// weekdaysInWeeks returns the dates that match both day fields, and the items of a weekday field
// that select them. It has no items unless the days of the month make up whole weeks, as 1-7 does.
func (e *expression) weekdaysInWeeks() (both wall.Fields, items []string) {
	var covered uint32
	for week, suffix := range [...]string{0: "#1", 1: "#2", 2: "#3", 3: "#4", 5: "L"} {
		days := uint32(0x7f) << min(1+7*week, 25)
		if suffix == "" || e.Days.Numbered&days != days {
			continue
		}
		covered |= days
		for day, weeks := range e.Weekdays {
			if weeks == wall.EveryWeek {
				both.Weekdays[day] |= 1 << week
				items = append(items, strings.ToUpper(valueName(weekdayField, day)[:3])+suffix)
			}
		}
	}
	if covered != e.Days.Numbered {
		return both, nil
	}
	return both, items
}

// wildcardWarning is about a * that turns each of some single hours, or minutes, into 60 ticks.
func (e *expression) wildcardWarning(f field, larger uint64) string {
	if e.texts[f] != "*" || larger&(larger>>1) != 0 {
		return ""
	}
	ticks := bits.OnesCount64(e.Seconds) * bits.OnesCount64(e.Minutes) * bits.OnesCount64(e.Hours)
	return fmt.Sprintf("* in the %s field is every %[1]s, so this runs %d times a day: write 0 there to run once in each %s "+
		"that is named, or 0-59 if it is meant", fieldKinds[f].name, ticks, fieldKinds[f+1].name)
}

// exceptionWarning is about an exception such as 0 0 25 12 *, which looks like a day and is one
// minute, if that is a time of day at which nothing ticks.
func exceptionWarning(exception *wall.Fields, times *wall.Set) string {
	overlaps := func(p wall.Pattern) bool {
		return p.Kind != wall.Exception && p.Hours&exception.Hours != 0 && p.Minutes&exception.Minutes != 0
	}
	if times.Every > 0 || slices.ContainsFunc(times.Patterns, overlaps) {
		return ""
	}
	return "this leaves out only the minutes that it names, and no schedule has them: " +
		"to leave out whole days, write * in the minute and hour fields"
}
