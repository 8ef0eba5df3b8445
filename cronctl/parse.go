package cronctl

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/jobplan/jobplan/cronctl/internal/wall"
	"github.com/jobplan/jobplan/cronctl/internal/zone"
)

// MaxScheduleLength is the most bytes in a schedule. Listing every value of every field takes far fewer.
const MaxScheduleLength = 4096

// ParseSchedule reads a cron expression, whose times are those of loc. A nil loc is UTC.
//
// The five fields are minute (0-59), hour (0-23), day of month (1-31, or L for the last), month
// (1-12 or JAN-DEC) and weekday (0-7 or SUN-SAT, where 0 and 7 are Sunday; 5L is the month's last
// Friday and 5#2 its second). A field is a list of values, ranges (a-b) and wildcards (* or ?), each
// with an optional /step. When neither day field holds a plain wildcard, a date needs to match only
// one of them.
//
// The macros are @yearly, @annually, @monthly, @weekly, @daily, @midnight, @hourly, and @every with
// a Go duration of a second or more. @every counts whole seconds from the Unix epoch, or in a
// CronJob from its creation.
//
// A prefix "TZ=name " or "CRON_TZ=name " loads that zone and uses it in place of loc.
// A date that never comes is valid: see [Schedule.Never].
func ParseSchedule(expr string, loc *time.Location) (Schedule, error) {
	if len(expr) > MaxScheduleLength {
		return Schedule{}, fmt.Errorf("a schedule can have at most %d bytes, not %d", MaxScheduleLength, len(expr))
	}
	loc = cmp.Or(loc, time.UTC)
	schedule, err := parseSchedule(expr, loc)
	if err == nil {
		return schedule, nil
	}
	// An API server refuses stray space around a macro or a zone too, but it is hard to see there.
	if tidy := strings.Join(strings.Fields(expr), " "); tidy != expr {
		if _, err := parseSchedule(tidy, loc); err == nil {
			return Schedule{}, fmt.Errorf("stray white space in %.80q: write %.80q", expr, tidy)
		}
	}
	return Schedule{}, err
}

func parseSchedule(expr string, loc *time.Location) (Schedule, error) {
	r := &rule{expr: expr}
	if hasZonePrefix(expr) {
		prefix, rest, _ := strings.Cut(expr, " ")
		_, name, _ := strings.Cut(prefix, "=")
		var err error
		loc, err = loadZone(name)
		if err != nil {
			return Schedule{}, err
		}
		expr = strings.TrimSpace(rest)
	}
	parse := r.parseFields
	if strings.HasPrefix(strings.TrimSpace(expr), "@") {
		parse = r.parseMacro
	}
	if err := parse(expr); err != nil {
		return Schedule{}, err
	}
	r.zone = zone.New(loc)
	return Schedule{rule: r}, nil
}

func hasZonePrefix(expr string) bool {
	return strings.HasPrefix(expr, "TZ=") || strings.HasPrefix(expr, "CRON_TZ=")
}

// zoneError is a time zone that cannot be loaded.
type zoneError struct{ name string }

func (e zoneError) Error() string {
	return fmt.Sprintf("unknown time zone %.80q: want an IANA name, such as Europe/Berlin, "+
		"that is in this machine's zone files or in an imported time/tzdata", e.name)
}

func loadZone(name string) (*time.Location, error) {
	loc, err := time.LoadLocation(name)
	if err != nil {
		return nil, zoneError{name}
	}
	return loc, nil
}

func (r *rule) parseMacro(expr string) error {
	if text, ok := strings.CutPrefix(expr, "@every "); ok {
		// robfig rounds a short or negative interval up to a second, which hides the mistake.
		every, err := time.ParseDuration(text)
		if err != nil || every < time.Second {
			return fmt.Errorf("@every takes a duration of a second or more in h, m and s, such as 90s or 36h, not %.40q", text)
		}
		if every%time.Second != 0 {
			r.warnings = append(r.warnings, fmt.Sprintf("@every counts whole seconds, so %.40q is %v", text, every.Truncate(time.Second)))
		}
		r.every = int64(every / time.Second)
		return nil
	}
	spec, ok := parseStandard(expr)
	if !ok {
		return fmt.Errorf("unknown macro %.40q: want exactly @yearly, @annually, @monthly, @weekly, "+
			"@daily, @midnight, @hourly or @every DURATION", expr)
	}
	r.fixedTime = expr != "@hourly"
	r.pattern = wall.Compile(merge(wall.Fields{}, spec))
	return nil
}

const (
	minuteField = iota
	hourField
	dayField
	monthField
	weekdayField
	fieldCount
)

var fieldKinds = [fieldCount]struct {
	name, allows string
	size         int
}{
	{"minute", "0-59", 60},
	{"hour", "0-23", 24},
	{"day of month", "1-31 or L", 31},
	{"month", "1-12 or JAN-DEC", 12},
	{"weekday", "0-7 or SUN-SAT, 5L for the last Friday or 5#2 for the second", 7},
}

func (r *rule) parseFields(expr string) error {
	fields := strings.Fields(expr)
	if len(fields) != fieldCount {
		return fieldCountError(len(fields))
	}
	parsed, ok := readFields([fieldCount]string(fields))
	for i, text := range fields {
		if !ok && !readsAlone(i, text) {
			return fieldError(i, text)
		}
		if warning := fieldWarning(i, text); warning != "" {
			r.warnings = append(r.warnings, warning)
		}
	}
	r.pattern = wall.Compile(parsed)
	r.fixedTime = !strings.ContainsAny(fields[minuteField][:1]+fields[hourField][:1], "*?") && !r.pattern.EveryHour()
	return nil
}

func fieldError(i int, field string) error {
	text := fmt.Sprintf("bad %s field %.40q: it takes %s, as a list of values, ascending ranges (a-b) "+
		"or *, each with an optional /step of 1 or more", fieldKinds[i].name, field, fieldKinds[i].allows)
	if i == weekdayField && (strings.Contains(strings.ToUpper(field), "-SUN") || strings.Contains(field, "-0")) {
		text += "; a range that ends on Sunday ends in 7, as in SAT-7"
	}
	return errors.New(text)
}

func fieldCountError(n int) error {
	text := fmt.Sprintf("want 5 fields (minute, hour, day of month, month, weekday), found %d", n)
	if n == 6 || n == 7 {
		text += `: there is no field for seconds or years, and schedulers that have one may also number the weekdays otherwise`
	}
	return errors.New(text)
}

func readsAlone(i int, text string) bool {
	fields := [fieldCount]string{"*", "*", "*", "*", "*"}
	fields[i] = text
	_, ok := readFields(fields)
	return ok
}

// fieldWarning describes the first item of a valid field that seldom means what it seems to.
func fieldWarning(i int, field string) string {
	for item := range strings.SplitSeq(field, ",") {
		if strings.HasPrefix(item, "*-") || strings.HasPrefix(item, "?-") {
			return fmt.Sprintf("%.40q in the %s field is read as a wildcard, whatever ends the range; a step is written */5",
				item, fieldKinds[i].name)
		}
		_, text, stepped := strings.Cut(item, "/")
		if !stepped {
			continue
		}
		if step, _ := strconv.Atoi(text); step > fieldKinds[i].size {
			return fmt.Sprintf("the step in %.40q is longer than the %s field, "+
				"so only the first value matches; @every gives a true interval", item, fieldKinds[i].name)
		}
	}
	return ""
}

// readFields takes out the forms that robfig lacks and has it parse the rest.
func readFields(fields [fieldCount]string) (f wall.Fields, ok bool) {
	for _, text := range fields {
		if strings.Trim(text, ",") == "" {
			return f, false
		}
	}
	fields[dayField] = without(fields[dayField], func(item string) bool {
		last := strings.EqualFold(item, "L")
		f.LastDay = f.LastDay || last
		return last
	})
	fields[weekdayField] = without(fields[weekdayField], func(item string) bool {
		days, weeks := readWeekdays(item)
		for rest := days; rest != 0; rest &= rest - 1 {
			f.Weekdays[bits.TrailingZeros64(rest)%7] |= weeks
		}
		return days != 0
	})
	// robfig skips empty items. The leading one keeps it from seeing a zone prefix, on which it can panic.
	spec, ok := parseStandard("," + strings.Join(fields[:], " "))
	if !ok {
		return f, false
	}
	return merge(f, spec), true
}

// without returns a list, never an empty string, less the items that take accepts.
func without(list string, take func(item string) bool) string {
	rest := []byte{','}
	for item := range strings.SplitSeq(list, ",") {
		if !take(item) {
			rest = append(append(rest, item...), ',')
		}
	}
	return string(rest)
}

// readWeekdays reads the forms 5L, 5#2, 7 and 5-7. It returns no days for any other item.
func readWeekdays(item string) (days uint64, weeks wall.Weeks) {
	if name, ok := strings.CutSuffix(strings.ToUpper(item), "L"); ok {
		return readWeekday(name), wall.LastWeek
	}
	if name, n, ok := strings.Cut(item, "#"); ok && len(n) == 1 && "1" <= n && n <= "5" {
		return readWeekday(name), 1 << (n[0] - '1')
	}
	span, _, _ := strings.Cut(item, "/")
	from, to, isRange := strings.Cut(span, "-")
	if !isRange {
		to = from
	}
	if to != "7" {
		return 0, 0
	}
	// The hour field has the same grammar, and room for a 7. A bad start becomes 64, which it refuses.
	hours := strconv.Itoa(bits.TrailingZeros64(readWeekday(from))) + "-7" + item[len(span):]
	if spec, ok := parseStandard("* " + hours + " * * *"); ok {
		return spec.Hour, wall.EveryWeek
	}
	return 0, 0
}

// readWeekday returns the bit of a single weekday, or 0.
func readWeekday(name string) uint64 {
	if name == "7" {
		return 1 << 7
	}
	if spec, ok := parseStandard("* * * * " + name); ok && !strings.ContainsAny(name, "*?-/") {
		return spec.Dow
	}
	return 0
}

func parseStandard(expr string) (*cron.SpecSchedule, bool) {
	parsed, _ := cron.ParseStandard(expr)
	spec, ok := parsed.(*cron.SpecSchedule)
	return spec, ok
}

// merge adds robfig's bit masks to f.
func merge(f wall.Fields, spec *cron.SpecSchedule) wall.Fields {
	const wildcard = 1 << 63
	f.Minutes = spec.Minute &^ wildcard
	f.Hours, f.Days, f.Months = uint32(spec.Hour), uint32(spec.Dom), uint16(spec.Month)
	f.Either = (spec.Dom|spec.Dow)&wildcard == 0
	for day := range f.Weekdays {
		if spec.Dow>>day&1 != 0 {
			f.Weekdays[day] |= wall.EveryWeek
		}
	}
	return f
}
