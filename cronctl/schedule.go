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

// Schedule is a set of instants, its ticks, as a cron expression and a time zone select them.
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

// rule is what a Schedule points to: either an interval or a pattern in a zone.
type rule struct {
	every     int64
	fixedTime bool
	pattern   wall.Pattern
	zone      zone.Zone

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

// Never reports whether the schedule names a date that never comes, such as 30 February.
func (s Schedule) Never() bool {
	return s.rule == nil || s.rule.every == 0 && s.rule.pattern.Never()
}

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

// String returns the expression as it was given.
func (s Schedule) String() string {
	if s.rule == nil {
		return ""
	}
	return s.rule.expr
}

// countingFrom returns the schedule with a tick of @every at the given time.
func (s Schedule) countingFrom(phase int64) Schedule { return Schedule{s.rule, phase} }

// next returns the first tick after t, or never.
func (s Schedule) next(t int64) int64 {
	if s.Never() {
		return never
	}
	r := s.rule
	if r.every > 0 {
		if tick := s.floor(t) + r.every; tick <= timing.Last {
			return tick
		}
		return never
	}
	limit := min(max(t, year2100)+calendarCycle, timing.Last)
	for t++; t <= limit; {
		span := r.zone.At(t)
		tick := max(r.pattern.Next(r.firstWall(span, t))-span.Offset, t)
		switch {
		case tick < span.End && tick <= limit:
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
	if s.Never() {
		return timing.Zero
	}
	r := s.rule
	if r.every > 0 {
		return max(s.floor(t), timing.Zero)
	}
	for t > timing.Zero {
		span := r.zone.At(t)
		match := r.pattern.Prev(t + span.Offset)
		if match >= r.firstWall(span, span.Start) {
			return max(match-span.Offset, span.Start, timing.Zero)
		}
		t = span.Start - 1
	}
	return timing.Zero
}

// count returns the number of ticks later than after and no later than until.
func (s Schedule) count(after, until int64) int64 {
	if s.Never() || until <= after {
		return 0
	}
	r := s.rule
	if r.every > 0 {
		return (s.floor(until) - s.floor(after)) / r.every
	}
	var n int64
	for t := after + 1; t <= until; {
		span := r.zone.At(t)
		from, end := r.firstWall(span, t), min(span.End, until+1)
		if now := t + span.Offset; from < now {
			// The times lost in a gap, and the one at its end, make one tick.
			n += min(r.pattern.Count(from, now+1), 1)
			from = now + 1
		}
		n += r.pattern.Count(from, end+span.Offset)
		t = end
	}
	return n
}

// firstWall returns the earliest wall time that can tick in span at or after t. It holds the whole
// rule for clock changes: a fixed-time schedule goes on from the wall time that the clock had
// reached, whichever way it has jumped since.
func (r *rule) firstWall(span zone.Span, t int64) int64 {
	now := t + span.Offset
	if r.fixedTime && (t == span.Start || now < span.Reached) {
		return span.Reached
	}
	return now
}

// floor returns the last tick of an interval schedule at or before t.
func (s Schedule) floor(t int64) int64 {
	past := (t - s.phase) % s.rule.every
	if past < 0 {
		past += s.rule.every
	}
	return t - past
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
