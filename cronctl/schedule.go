package cronctl

import (
	"iter"
	"math"
	"slices"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/jobplan/jobplan/cronctl/internal/wall"
	"github.com/jobplan/jobplan/cronctl/internal/zone"
	"github.com/jobplan/jobplan/internal/timing"
)

// Inside the package a time is a count of Unix seconds. Ticks lie after timing.Zero and up to timing.Last.
const (
	never int64 = math.MaxInt64

	// The calendar and the rules of a zone repeat after 400 years, so a search may stop there.
	// Zone files list changes that follow no rule up to about the year 2090.
	calendarCycle int64 = 146097 * 24 * 60 * 60
	year2100      int64 = 4102444800
)

// Schedule is a set of instants, its ticks, as a cron expression and a time zone select them. The
// one that [CronJob.Schedule] returns also follows alsoAt, except, notBefore, notAfter and phase.
// It is immutable, cheap to copy and safe for concurrent use. The zero Schedule has no ticks.
//
// A schedule is fixed-time when neither its minute nor its hour field begins with * or ?, and it
// leaves out some hour. A fixed time that a clock change skips ticks once, at the end of the gap,
// and one that a clock change repeats ticks the first time only. Any other schedule ticks at every
// instant whose wall clock matches.
//
// Ticks fall on whole seconds in the years 1 to 9999.
type Schedule struct {
	rule  *rule
	phase int64 // a time at which an interval ticks
}

var _ cron.Schedule = Schedule{}

// rule is what a Schedule points to.
type rule struct {
	times wall.Set
	zone  *zone.Zone
	// Ticks are later than after, and no later than until.
	after, until int64
	// phase is a time at which the interval ticks, or timing.Zero if the settings give none.
	phase int64
	// empty says that times holds nothing, and usesName that it follows from the CronJob's name.
	empty, usesName bool

	expr     string
	warnings []string
}

// Next returns the first tick after t, in t's location, or the zero time if there is none.
func (s Schedule) Next(t time.Time) time.Time {
	tick := s.next(timing.Seconds(t))
	if tick == never {
		return time.Time{}
	}
	return time.Unix(tick, 0).In(t.Location())
}

// Prev returns the last tick before t, in t's location, or the zero time if there is none.
func (s Schedule) Prev(t time.Time) time.Time {
	tick := s.latest(timing.Seconds(t.Add(-time.Nanosecond)))
	if tick == timing.Zero {
		return time.Time{}
	}
	return time.Unix(tick, 0).In(t.Location())
}

// Count returns the number of ticks later than after and no later than until.
// Its cost follows the months between the two, however many ticks they hold.
func (s Schedule) Count(after, until time.Time) int64 {
	return s.count(timing.Seconds(after), timing.Seconds(until))
}

// Ticks yields the ticks later than after, in order, in after's location.
func (s Schedule) Ticks(after time.Time) iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		for t := s.Next(after); !t.IsZero() && yield(t); {
			t = s.Next(t)
		}
	}
}

// Never reports whether the schedule has no tick from 1970 on: it names a date that never comes,
// such as 30 February, or its exceptions and bounds leave nothing.
func (s Schedule) Never() bool { return s.next(-1) == never }

// Location returns the time zone in which the schedule is read.
func (s Schedule) Location() *time.Location {
	if s.rule == nil {
		return time.UTC
	}
	return s.rule.zone.Location()
}

// Warnings describes the parts of the expression that are valid but seldom mean what they seem to,
// such as a step of 90 in the minute field.
func (s Schedule) Warnings() []string {
	if s.rule == nil {
		return nil
	}
	return slices.Clone(s.rule.warnings)
}

// String returns the expression as it was given. See also Describe.
func (s Schedule) String() string {
	if s.rule == nil {
		return ""
	}
	return s.rule.expr
}

// countingFrom returns the schedule with a tick of @every at the given time, unless the settings
// have given it a phase.
func (s Schedule) countingFrom(phase int64) Schedule {
	if s.rule != nil && s.rule.phase != timing.Zero {
		phase = s.rule.phase
	}
	return Schedule{s.rule, phase}
}

// next returns the first tick after t, or never.
func (s Schedule) next(t int64) int64 {
	r := s.rule
	if r == nil || r.empty {
		return never
	}
	t = max(t, r.after)
	limit := min(max(t, year2100)+calendarCycle, r.until)
	for t++; t <= limit; {
		span := r.zone.At(t)
		if t == span.Start && s.makesUpForGap(span) {
			return t
		}
		end := min(span.End, limit+1)
		switch tick := r.times.Next(s.window(span, t, end)) - span.Offset; {
		case tick < end:
			return tick
		case span.End-t > zone.MaxJump:
			// No later span reaches back to before t, so none has a tick until near this one.
			t = max(span.End, tick-zone.MaxJump)
		default:
			t = span.End
		}
	}
	return never
}

// latest returns the last tick at or before t, or timing.Zero.
func (s Schedule) latest(t int64) int64 {
	r := s.rule
	if r == nil || r.empty {
		return timing.Zero
	}
	for t = min(t, r.until); t > r.after; {
		span := r.zone.At(t)
		from := max(span.Start, r.after+1)
		if tick := r.times.Prev(s.window(span, from, t+1)) - span.Offset; tick >= from {
			return tick
		}
		if from == span.Start && s.makesUpForGap(span) {
			return from
		}
		t = from - 1
	}
	return timing.Zero
}

// count returns the number of ticks later than after and no later than until.
func (s Schedule) count(after, until int64) (n int64) {
	r := s.rule
	if r == nil || r.empty {
		return 0
	}
	until = min(until, r.until)
	for t := max(after, r.after) + 1; t <= until; {
		span := r.zone.At(t)
		if t == span.Start && s.makesUpForGap(span) {
			n, t = n+1, t+1
			continue
		}
		end := min(span.End, until+1)
		n, t = n+r.times.Count(s.window(span, t, end)), end
	}
	return n
}

// The next two functions are the whole rule for clock changes.

// window returns the wall times of a part of a span. Fixed times do not tick when they are repeated.
func (s Schedule) window(span zone.Span, from, to int64) wall.Window {
	w := wall.Window{From: from + span.Offset, To: to + span.Offset, Phase: s.phase + span.Offset}
	if w.From < span.Reached {
		w.Without = wall.FixedTime
	}
	return w
}

// makesUpForGap reports whether a span starts with the one tick that stands for the fixed times
// that the clock has just skipped.
func (s Schedule) makesUpForGap(span zone.Span) bool {
	gap := wall.Window{From: span.Reached, To: span.Start + span.Offset, Without: wall.Wildcard}
	return gap.From < gap.To && s.rule.times.Count(gap) > 0 && !s.rule.times.LeavesOut(gap.To)
}

// skipTo returns the tick that leaves only keep ticks after it, up to until.
// More than keep ticks must lie after from.
func (s Schedule) skipTo(from, until, keep int64) int64 {
	// Widening the search step by step keeps its cost near that of the ticks that are kept.
	for reach := int64(60); until-reach > from; reach *= 2 {
		if s.count(until-reach, until) > keep {
			from = until - reach
		}
	}
	for to := until; to-from > 1; {
		if middle := from + (to-from)/2; s.count(middle, until) > keep {
			from = middle
		} else {
			to = middle
		}
	}
	return from + 1
}
