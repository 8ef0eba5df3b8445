package cronctl

import (
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/jobplan/jobplan/cronctl/internal/wall"
)

// warnings describes what is valid in an expression but seldom meant, each with its cure.
func (e *expression) warnings(except bool) []string {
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
	}
	return slices.DeleteFunc(all, func(warning string) bool { return warning == "" })
}

// itemWarning is about the first item of a field that is not read as it is written.
func (e *expression) itemWarning(f field) string {
	kind := &fieldKinds[f]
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
	weeks := []uint32{0x7f << 1, 0x7f << 8, 0x7f << 15, 0x7f << 22, 0x7f << 25}
	if week, day := slices.Index(weeks, e.Days.Numbered), slices.Index(e.Weekdays[:], wall.EveryWeek); week >= 0 && day >= 0 {
		name, suffix := valueName(weekdayField, day), "#"+strconv.Itoa(week+1)
		if week == 4 {
			week, suffix = 5, "L"
		}
		return fmt.Sprintf("%s, so this is not the %s %s of the month: for that, write * and %s",
			either, weekNames[week], name, strings.ToUpper(name[:3])+suffix)
	}
	if strings.HasPrefix(days, "*/") || strings.HasPrefix(weekdays, "*/") {
		return either + ", since * with a step is no wildcard: for dates that match both, " +
			"write * in one field and list its other days in except"
	}
	return ""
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
