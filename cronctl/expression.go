package cronctl

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/jobplan/jobplan/cronctl/internal/wall"
)

// field is a field of a cron expression.
type field uint8

const (
	secondField field = iota
	minuteField
	hourField
	dayField
	monthField
	weekdayField
	yearField
	fieldCount
)

type fieldKind struct {
	name, allows string
	least, most  int
	robfig       cron.ParseOption
}

var fieldKinds = [fieldCount]fieldKind{
	{"second", "0-59", 0, 59, cron.Second},
	{"minute", "0-59", 0, 59, cron.Minute},
	{"hour", "0-23", 0, 23, cron.Hour},
	{"day of month", "1-31, L for the last, L-3, 15W or LW", 1, 31, cron.Dom},
	{"month", "1-12 or JAN-DEC", 1, 12, cron.Month},
	{"weekday", "0-7 or SUN-SAT, 5L for the last Friday or 5#2 for the second", 0, 6, cron.Dow},
	{"year", "1970-2199", 1970, 2199, 0},
}

func (k *fieldKind) size() int   { return k.most - k.least + 1 }
func (k *fieldKind) all() uint64 { return (1<<k.size() - 1) << k.least }

// expression is a cron expression that is being read.
type expression struct {
	wall.Fields
	texts    [fieldCount]string
	dialect  Dialect
	name     string
	usesName bool
}

func readExpression(texts [fieldCount]string, dialect Dialect, name string) (*expression, error) {
	e := &expression{texts: texts, dialect: dialect, name: name}
	e.Either = true
	// Asking robfig once is much quicker than asking it about each item.
	isOrdinary := (dialect == Standard || dialect == Seconds) && e.addOrdinary(secondField, weekdayField, strings.Join(texts[:yearField], " "))
	for f := range fieldCount {
		ok := strings.Trim(texts[f], ",") != ""
		for item := range strings.SplitSeq(strings.ToUpper(texts[f]), ",") {
			ok = ok && (isOrdinary || e.addItem(f, item))
		}
		if !ok {
			return nil, e.fieldError(f)
		}
	}
	if dialect.likeQuartz() && (texts[dayField] == "?") == (texts[weekdayField] == "?") {
		return nil, errors.New("in the dialect " + string(dialect) + ", either the day of month or the weekday must be ?, and not both")
	}
	slices.Sort(e.Years)
	e.Years = slices.Clone(slices.Compact(e.Years))

	e.Kind = wall.FixedTime
	if strings.ContainsAny(texts[minuteField][:1]+texts[hourField][:1], "*?/") || e.EveryHour() {
		e.Kind = wall.Wildcard
	}
	return e, nil
}

func (e *expression) fieldError(f field) error {
	allows := fieldKinds[f].allows
	if f == weekdayField && e.dialect.likeQuartz() {
		allows = "1-7 or SUN-SAT, 6L for the last Friday or 6#2 for the second"
	}
	return fmt.Errorf("bad %s field %.40q: it takes %s, as a list of values, ranges (a-b) or *, "+
		"each with an optional /step of 1 or more", fieldKinds[f].name, e.texts[f], allows)
}

// addOrdinary adds the fields from first to last, or an item of one, if robfig can read the text.
func (e *expression) addOrdinary(first, last field, text string) bool {
	var options cron.ParseOption
	for f := first; f <= last; f++ {
		options |= fieldKinds[f].robfig
	}
	// robfig skips empty items. The leading one keeps it from seeing a zone prefix, on which it can panic.
	parsed, _ := cron.NewParser(options).Parse("," + text)
	spec, ok := parsed.(*cron.SpecSchedule)
	for f := first; f <= last && ok; f++ {
		const wildcard = 1 << 63
		values := [...]uint64{spec.Second, spec.Minute, spec.Hour, spec.Dom, spec.Month, spec.Dow}[f]
		// For Nomad, a step of 1 is enough to make a day field one of two that may match.
		e.add(f, values&^wildcard, values&wildcard != 0 && e.dialect != Nomad)
	}
	return ok
}

// addItem adds an item of a field's list.
func (e *expression) addItem(f field, item string) bool {
	switch {
	case item == "":
		return true
	case f == yearField:
		return e.texts[f] == "*" || e.texts[f] == "?" || e.addRange(f, item)
	case item == "*" || item == "?":
		e.add(f, fieldKinds[f].all(), true)
		return true
	}
	sundayIs1 := f == weekdayField && e.dialect.likeQuartz()
	return !sundayIs1 && e.addOrdinary(f, f, item) || e.addSpecialDay(f, item) || e.addRange(f, item)
}

// add adds a set of values to a field other than the year.
func (e *expression) add(f field, values uint64, wildcard bool) {
	switch f {
	case secondField:
		e.Seconds |= values
	case minuteField:
		e.Minutes |= values
	case hourField:
		e.Hours |= values
	case dayField:
		e.Days.Numbered, e.Either = e.Days.Numbered|uint32(values), e.Either && !wildcard
	case monthField:
		e.Months |= values
	case weekdayField:
		e.Either = e.Either && !wildcard
		for day := range e.Weekdays {
			e.Weekdays[day] |= wall.EveryWeek * wall.Weeks(values>>day&1)
		}
	}
}

// addSpecialDay adds one of L, L-3, 15W, LW, L-3W, 5L and 5#2.
func (e *expression) addSpecialDay(f field, item string) bool {
	switch f {
	case dayField:
		days := &e.Days
		text, near := strings.CutSuffix(item, "W")
		if near {
			days = &e.Near
		}
		if day, ok := e.value(f, text); ok {
			days.Numbered |= 1 << day
			return true
		}
		if text == "L" {
			text = "L-0"
		}
		text, fromLast := strings.CutPrefix(text, "L-")
		if before, err := strconv.ParseUint(text, 10, 8); fromLast && err == nil && before <= 30 {
			days.BeforeLast |= 1 << before
			return true
		}
	case weekdayField:
		text, weeks := item, wall.Weeks(0)
		if item == "L" && e.dialect.likeQuartz() {
			text, weeks = "SAT", wall.EveryWeek // the last day of the week
		} else if name, ok := strings.CutSuffix(item, "L"); ok {
			text, weeks = name, wall.LastWeek
		} else if name, n, ok := strings.Cut(item, "#"); ok && len(n) == 1 && "1" <= n && n <= "5" {
			text, weeks = name, 1<<(n[0]-'1')
		}
		if day, ok := e.value(f, text); ok && weeks != 0 {
			e.Weekdays[day%7] |= weeks
			return true
		}
	}
	return false
}

// addRange adds a value or a range that robfig lacks: one that has a full name, an H, a year or a
// Sunday other than 0, or that wraps around.
func (e *expression) addRange(f field, item string) bool {
	kind, step := &fieldKinds[f], 1
	text, stepText, stepped := strings.Cut(item, "/")
	if stepped {
		n, err := strconv.Atoi(stepText)
		if err != nil || n < 1 {
			return false
		}
		step = min(n, kind.size()+1)
	}
	hashed := strings.HasPrefix(text, "H") && f != yearField
	switch {
	case hashed && strings.HasPrefix(text, "H(") && strings.HasSuffix(text, ")") && strings.Contains(text, "-"):
		text = text[len("H(") : len(text)-1]
	case hashed && text == "H" && f == dayField && !stepped:
		text = "1-28" // a day that every month has
	case hashed && text == "H", text == "" && e.dialect.likeQuartz():
		text = "*"
	}
	from, to, ok := e.readRange(f, text, stepped)
	if !ok {
		return false
	}
	if hashed {
		if !stepped {
			step = to - from + 1
		}
		from += int(hashText(uint64(f), e.name) % uint64(min(step, to-from+1)))
		e.usesName = true
	}
	for v := from; v <= to; v += step {
		if f == yearField {
			e.Years = append(e.Years, uint16(v))
		} else {
			e.add(f, 1<<(kind.least+(v-kind.least)%kind.size()), false)
		}
	}
	return true
}

// readRange reads *, a or a-b. A range that wraps around ends beyond the field's last value.
func (e *expression) readRange(f field, text string, stepped bool) (from, to int, ok bool) {
	kind := &fieldKinds[f]
	if text == "*" {
		return kind.least, kind.most, true
	}
	first, last, isRange := strings.Cut(text, "-")
	from, ok = e.value(f, first)
	switch {
	case !isRange && stepped:
		return from, max(from, kind.most), ok
	case !isRange || !ok:
		return from, from, ok
	}
	to, ok = e.value(f, last)
	if to < from {
		return from, to + kind.size(), ok && f != yearField
	}
	return from, to, ok
}

// value reads a number or a name. It returns Sunday as 0, or as 7 if that is how it was written.
func (e *expression) value(f field, text string) (int, bool) {
	kind := &fieldKinds[f]
	if n, err := strconv.Atoi(text); err == nil {
		if f == weekdayField && e.dialect.likeQuartz() {
			return n - 1, 1 <= n && n <= 7
		}
		return n, kind.least <= n && n <= kind.most || f == weekdayField && n == 7
	}
	for n := kind.least; n <= kind.most && (f == monthField || f == weekdayField); n++ {
		if name := valueName(f, n); strings.EqualFold(text, name) || strings.EqualFold(text, name[:3]) {
			return n, true
		}
	}
	return 0, false
}

// valueName returns the English name of a month or a weekday.
func valueName(f field, n int) string {
	if f == monthField {
		return time.Month(n).String()
	}
	return time.Weekday(n % 7).String()
}
