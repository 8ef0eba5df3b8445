package cronctl

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jobplan/jobplan/cronctl/internal/wall"
	"github.com/jobplan/jobplan/cronctl/internal/zone"
	"github.com/jobplan/jobplan/internal/fault"
	"github.com/jobplan/jobplan/internal/timing"
)

// MaxScheduleLength is the most bytes in a schedule. Listing every value of every field takes far fewer.
const MaxScheduleLength = 4096

// maxListed is the most schedules in alsoAt, and in except. A wall.Set has room for them all.
const maxListed = 30

// ParseSchedule reads a cron expression, whose times are those of loc. A nil loc is UTC. For an
// expression with seconds or years, see [Dialect.Parse].
//
// The five fields are minute (0-59), hour (0-23), day of month (1-31), month (1-12 or a name) and
// weekday (0-7 or a name, where 0 and 7 are Sunday). A field is a list of values, ranges (a-b, which
// may wrap around) and wildcards (* or ?), each with an optional /step. When neither day field holds
// a plain wildcard, a date needs to match only one of them.
//
// A day of month can also be L (the last), L-3 (three days before that), 15W (the day from Monday to
// Friday that is nearest the 15th) or LW. A weekday can also be 5L (the month's last Friday) or 5#2
// (its second). H, H/15 and H(0-29) choose by a CronJob's name, which here is empty.
//
// The macros are @yearly, @annually, @monthly, @weekly, @daily, @midnight, @hourly, and @every with
// a Go duration of a second or more. @every counts whole seconds from the Unix epoch, or in a
// CronJob from its creation.
//
// A prefix "TZ=name " or "CRON_TZ=name " loads that zone and uses it in place of loc.
// A date that never comes is valid: see [Schedule.Never].
func ParseSchedule(expr string, loc *time.Location) (Schedule, error) {
	return Standard.Parse(expr, loc)
}

// Parse is [ParseSchedule] for an expression in this dialect.
func (d Dialect) Parse(expr string, loc *time.Location) (Schedule, error) {
	if err := d.check(); err != nil {
		return Schedule{}, fmt.Errorf("the dialect %w", err)
	}
	return parseSchedule(expr, &Extensions{Dialect: d}, "", cmp.Or(loc, time.UTC), nil)
}

// parseSchedule reads an expression, and what the extensions add to it. An error about those is a
// jobctl.FieldErrors. table, which may be nil, is used if it is that of the schedule's zone.
func parseSchedule(expr string, ext *Extensions, name string, loc *time.Location, table *zone.Zone) (Schedule, error) {
	var f faults
	f.AddError(extensions+"dialect", ext.Dialect.check())
	if err := f.Err(); err != nil {
		return Schedule{}, err
	}
	p := parser{dialect: cmp.Or(ext.Dialect, Standard), name: name, loc: loc, rule: &rule{expr: expr}}
	if err := p.add(expr, false); err != nil {
		return Schedule{}, p.blameSpace(expr, err)
	}
	p.addList(&f, "alsoAt", ext.AlsoAt, false)
	p.addList(&f, "except", ext.Except, true)
	f.AddIf(ext.Phase != nil && p.times.Every == 0 && len(f) == 0, extensions+"phase", "needs a schedule that is @every")
	if err := f.Err(); err != nil {
		return Schedule{}, err
	}

	r := p.rule
	r.setTimes(ext)
	// An interval's times depend on its phase. Any others come within 40 years of the last that is listed.
	const year2240 = 8520336000
	r.empty = r.times.Every == 0 && r.times.Next(wall.Window{To: year2240}) >= year2240
	r.zone = table
	if table == nil || table.Location() != p.loc {
		r.zone = zone.New(p.loc)
	}
	return Schedule{rule: r}, nil
}

// setTimes takes the bounds and the phase from the extensions.
func (r *rule) setTimes(ext *Extensions) {
	r.after, r.until, r.phase = ext.after(), timing.Last, timing.Zero
	if ext.NotAfter != nil {
		r.until = timing.Seconds(*ext.NotAfter)
	}
	switch {
	case ext.Phase != nil:
		r.phase = timing.Seconds(*ext.Phase)
	case ext.NotBefore != nil && r.times.Every > 0:
		r.phase = min(r.after+1, timing.Last)
	}
}

// parser adds expressions to a rule.
type parser struct {
	dialect Dialect
	name    string // the CronJob's, for H
	loc     *time.Location
	*rule
}

func (p *parser) addList(f *faults, field string, list []string, except bool) {
	if len(list) > maxListed {
		f.Addf(extensions+field, "must have at most %d schedules", maxListed)
		return
	}
	for i, expr := range list {
		path, earlier := fault.Element(field, i), len(p.warnings)
		if hasZonePrefix(expr) {
			f.Add(extensions+path, "must not name a zone with TZ or CRON_TZ: use timeZone")
			continue
		}
		f.AddError(extensions+path, p.add(expr, except))
		for i := earlier; i < len(p.warnings); i++ {
			p.warnings[i] = path + ": " + p.warnings[i]
		}
	}
}

// add adds an expression whose times are ticks, or are left out.
func (p *parser) add(expr string, except bool) error {
	if len(expr) > MaxScheduleLength {
		return fmt.Errorf("a schedule can have at most %d bytes, not %d", MaxScheduleLength, len(expr))
	}
	if hasZonePrefix(expr) {
		prefix, rest, _ := strings.Cut(expr, " ")
		_, name, _ := strings.Cut(prefix, "=")
		loc, err := loadZone(name)
		if err != nil {
			return err
		}
		p.loc, expr = loc, strings.TrimSpace(rest)
	}
	if text, ok := strings.CutPrefix(expr, "@every "); ok && !except {
		return p.addInterval(text)
	}
	e, err := p.dialect.read(expr, p.name)
	if err != nil {
		return err
	}
	p.warnings = append(p.warnings, e.warnings(except, &p.times)...)
	if except {
		e.Kind, e.Seconds = wall.Exception, fieldKinds[secondField].all()
	}
	p.times.Patterns, p.usesName = append(p.times.Patterns, wall.Compile(e.Fields)), p.usesName || e.usesName
	return nil
}

func (p *parser) addInterval(text string) error {
	// robfig rounds a short or negative interval up to a second, which hides the mistake.
	every, err := time.ParseDuration(text)
	switch {
	case err != nil || every < time.Second:
		return fmt.Errorf("@every takes a duration of a second or more in h, m and s, such as 90s or 36h, not %.40q", text)
	case p.times.Every > 0:
		return errors.New("only one of a CronJob's schedules can be @every")
	case every%time.Second != 0:
		p.warnings = append(p.warnings, fmt.Sprintf("@every counts whole seconds, so %.40q is %v", text, every.Truncate(time.Second)))
	}
	p.times.Every = int64(every / time.Second)
	return nil
}

// blameSpace returns a clearer error than err if the expression's only fault is white space, in a
// list or around a macro or a zone. An API server refuses that too, but it is hard to see.
func (p *parser) blameSpace(expr string, err error) error {
	tidy := strings.NewReplacer(" , ", ",", ", ", ",", " ,", ",").Replace(strings.Join(strings.Fields(expr), " "))
	again := parser{dialect: p.dialect, rule: new(rule)}
	if tidy != expr && len(expr) <= MaxScheduleLength && again.add(tidy, false) == nil {
		return fmt.Errorf("stray white space in %.80q: write %.80q", expr, tidy)
	}
	return err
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
