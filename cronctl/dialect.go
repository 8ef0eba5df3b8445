package cronctl

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// layout says which fields an expression has, from the first to the last.
type layout struct{ first, last field }

func (l layout) length() int { return int(l.last-l.first) + 1 }

func (l layout) String() string {
	var names []string
	for f := l.first; f <= l.last; f++ {
		names = append(names, fieldKinds[f].name)
	}
	return fmt.Sprintf("%d fields (%s)", l.length(), strings.Join(names, ", "))
}

// layouts returns those that the dialect allows. No two have the same length.
func (d Dialect) layouts() []layout {
	switch d {
	case Standard:
		return []layout{{minuteField, weekdayField}}
	case Seconds:
		return []layout{{minuteField, weekdayField}, {secondField, weekdayField}}
	case Quartz:
		return []layout{{secondField, weekdayField}, {secondField, yearField}}
	case AWS:
		return []layout{{minuteField, yearField}}
	case Nomad:
		return []layout{{minuteField, weekdayField}, {minuteField, yearField}, {secondField, yearField}}
	}
	return nil
}

// likeQuartz reports whether Sunday is 1, and one of the day fields has to be "?".
func (d Dialect) likeQuartz() bool { return d == Quartz || d == AWS }

func (d Dialect) check() error {
	if d != "" && d.layouts() == nil {
		return fmt.Errorf("must be Standard, Seconds, Quartz, AWS or Nomad, not %.40q", d)
	}
	return nil
}

// read reads a macro other than @every, or an expression of fields.
func (d Dialect) read(expr, name string) (*expression, error) {
	if strings.HasPrefix(strings.TrimSpace(expr), "@") {
		return readMacro(expr)
	}
	if texts, ok := d.split(expr); ok {
		return readExpression(texts, d, name)
	}
	if strings.HasPrefix(expr, "rate(") {
		return nil, errors.New("a rate is written with @every: rate(5 minutes) is @every 5m")
	}
	var wanted, fitting []string
	for _, l := range d.layouts() {
		wanted = append(wanted, l.String())
	}
	for _, other := range []Dialect{Standard, Seconds, Quartz, AWS, Nomad} {
		if texts, ok := other.split(expr); ok {
			if _, err := readExpression(texts, other, name); err == nil {
				fitting = append(fitting, string(other))
			}
		}
	}
	found := len(strings.Fields(expr))
	text := fmt.Sprintf("want %s, found %d", joinWords(wanted, "or"), found)
	if len(fitting) > 0 {
		text += ": set the dialect to " + joinWords(fitting, "or") + ", according to where the schedule comes from"
	} else if d == Standard && found > 5 {
		text += ": there is no field for a command, a comment, seconds or years, and no other dialect can read this either"
	}
	return nil, errors.New(text)
}

// split returns the text of each field, if the dialect has a layout of that many.
func (d Dialect) split(expr string) (texts [fieldCount]string, ok bool) {
	expr = strings.TrimSpace(expr)
	if d == AWS && strings.HasPrefix(expr, "cron(") && strings.HasSuffix(expr, ")") {
		expr = expr[len("cron(") : len(expr)-1]
	}
	given, layouts := strings.Fields(expr), d.layouts()
	i := slices.IndexFunc(layouts, func(l layout) bool { return l.length() == len(given) })
	if i < 0 {
		return texts, false
	}
	texts[secondField], texts[yearField] = "0", "*"
	copy(texts[layouts[i].first:], given)
	return texts, true
}

func readMacro(expr string) (*expression, error) {
	switch expr {
	case "@yearly", "@annually":
		return Standard.read("0 0 1 1 *", "")
	case "@monthly":
		return Standard.read("0 0 1 * *", "")
	case "@weekly":
		return Standard.read("0 0 * * 0", "")
	case "@daily", "@midnight":
		return Standard.read("0 0 * * *", "")
	case "@hourly":
		return Standard.read("0 * * * *", "")
	}
	if strings.HasPrefix(expr, "@every ") {
		return nil, errors.New("@every has no minutes to leave out")
	}
	return nil, fmt.Errorf("unknown macro %.40q: want exactly @yearly, @annually, @monthly, @weekly, "+
		"@daily, @midnight, @hourly or @every DURATION", expr)
}
