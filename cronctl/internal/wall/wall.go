// Package wall searches a cron pattern on a wall clock that never jumps.
//
// A wall time is a count of seconds from 1970-01-01 00:00 on that clock. Callers keep wall times
// within a few days of the years 1 to 9999.
package wall

import (
	"math"
	"math/bits"
)

const (
	minute = 60
	hour   = 60 * minute
	day    = 24 * hour

	allMonths = 1<<13 - 2
)

// Fields holds the five fields of a cron expression, with bit n set for the value n.
type Fields struct {
	Minutes  uint64
	Hours    uint32
	Days     uint32
	LastDay  bool
	Months   uint16
	Weekdays [7]Weeks // from Sunday
	// Either says that a date needs to match only one of the two day fields.
	Either bool
}

// Weeks says which occurrences of a weekday in a month match: bit 0 is the first, bit 4 the fifth.
type Weeks uint8

// The occurrences that have no single number.
const (
	EveryWeek Weeks = 1<<5 - 1
	LastWeek  Weeks = 1 << 5
)

// Pattern is a set of wall times, prepared for searching.
type Pattern struct {
	minutes  uint64
	hours    uint64
	months   uint64 // only those that can hold a match
	everyDay bool
	// days has bit n set if day n+1 matches, by the month's length less 28 and its first weekday.
	days [4][7]uint32
}

// Compile prepares f, which must hold at least one minute and one hour.
func Compile(f Fields) Pattern {
	p := Pattern{minutes: f.Minutes, hours: uint64(f.Hours), everyDay: f.Months == allMonths}
	var possible [4]bool
	for extra := range p.days {
		for weekday := range p.days[extra] {
			days := f.days(28+extra, weekday)
			p.days[extra][weekday] = days
			possible[extra] = possible[extra] || days != 0
			p.everyDay = p.everyDay && days == 1<<(28+extra)-1
		}
	}
	for number := uint32(1); number <= 12; number++ {
		if possible[monthLength[number]-28] || number == 2 && possible[1] {
			p.months |= uint64(f.Months) & (1 << number)
		}
	}
	return p
}

// days returns the matching days of a month of the given length and first weekday.
func (f *Fields) days(length, firstWeekday int) uint32 {
	byDate := f.Days >> 1
	if f.LastDay {
		byDate |= 1 << (length - 1)
	}
	var byWeekday uint32
	for first := range 7 {
		weeks := uint32(f.Weekdays[(firstWeekday+first)%7])
		if weeks&uint32(LastWeek) != 0 {
			weeks |= 1 << ((length - 1 - first) / 7)
		}
		byWeekday |= (weeks&1 | weeks&2<<6 | weeks&4<<12 | weeks&8<<18 | weeks&16<<24) << first
	}
	if f.Either {
		return (byDate | byWeekday) & (1<<length - 1)
	}
	return byDate & byWeekday & (1<<length - 1)
}

// Never reports whether no date matches. The searches below must not be called on such a pattern.
func (p *Pattern) Never() bool { return p.months == 0 }

// EveryHour reports whether all 24 hours match.
func (p *Pattern) EveryHour() bool { return p.hours == 1<<24-1 }

// Hash is the same for patterns that hold the same times. Stored ledgers depend on its values.
func (p *Pattern) Hash() uint64 {
	mix := func(h, v uint64) uint64 { return bits.RotateLeft64((h^v)*0x9e3779b97f4a7c15, 29) }
	h := mix(mix(mix(1, p.minutes), p.hours), p.months)
	for _, row := range p.days {
		for _, days := range row {
			h = mix(h, uint64(days))
		}
	}
	return h
}

// Next returns the first match at or after t.
func (p *Pattern) Next(t int64) int64 {
	today, h, m := split(t + minute - 1)
	date := p.nextDate(today)
	if date == today {
		if later := p.minutes >> m; later != 0 && p.hours>>h&1 != 0 {
			return join(date, h, m+lowest(later))
		}
		if later := p.hours >> h >> 1; later != 0 {
			return join(date, h+1+lowest(later), lowest(p.minutes))
		}
		date = p.nextDate(today + 1)
	}
	return join(date, lowest(p.hours), lowest(p.minutes))
}

// Prev returns the last match at or before t.
func (p *Pattern) Prev(t int64) int64 {
	today, h, m := split(t)
	date := p.prevDate(today)
	if date == today {
		if earlier := below(p.minutes, m+1); earlier != 0 && p.hours>>h&1 != 0 {
			return join(date, h, highest(earlier))
		}
		if earlier := below(p.hours, h); earlier != 0 {
			return join(date, highest(earlier), highest(p.minutes))
		}
		date = p.prevDate(today - 1)
	}
	return join(date, highest(p.hours), highest(p.minutes))
}

// Count returns the number of matches at or after from and before to.
func (p *Pattern) Count(from, to int64) int64 {
	if from >= to {
		return 0
	}
	first, h1, m1 := split(from + minute - 1)
	last, h2, m2 := split(to + minute - 1)
	perDay := count(p.hours) * count(p.minutes)
	return p.countDates(first, last)*perDay - p.countBefore(first, h1, m1) + p.countBefore(last, h2, m2)
}

// countBefore counts the matches on a date before the given time of day.
func (p *Pattern) countBefore(date, h, m uint32) int64 {
	if p.countDates(date, date+1) == 0 {
		return 0
	}
	return count(below(p.hours, h))*count(p.minutes) + int64(p.hours>>h&1)*count(below(p.minutes, m))
}

func (p *Pattern) nextDate(date uint32) uint32 {
	if p.everyDay {
		return date
	}
	return p.searchDate(date)
}

func (p *Pattern) searchDate(date uint32) uint32 {
	m := monthOf(date)
	if later := p.daysOf(m) >> (date - m.first); later != 0 {
		return date + lowest(later)
	}
	for {
		if later := p.months >> m.number >> 1; later != 0 {
			m = monthAt(m.year, m.number+1+lowest(later))
		} else {
			m = monthAt(m.year+1, lowest(p.months))
		}
		if days := p.daysOf(m); days != 0 {
			return m.first + lowest(days)
		}
	}
}

func (p *Pattern) prevDate(date uint32) uint32 {
	if p.everyDay {
		return date
	}
	m := monthOf(date)
	days := below(p.daysOf(m), date-m.first+1)
	for days == 0 {
		if earlier := below(p.months, m.number); earlier != 0 {
			m = monthAt(m.year, highest(earlier))
		} else {
			m = monthAt(m.year-1, highest(p.months))
		}
		days = p.daysOf(m)
	}
	return m.first + highest(days)
}

// countDates counts the matching dates at or after from and before to.
func (p *Pattern) countDates(from, to uint32) int64 {
	if p.everyDay {
		return int64(to - from)
	}
	m := monthOf(from)
	n := -count(below(p.daysOf(m), from-m.first))
	for ; m.first+m.length() < to; m = monthOf(m.first + 31) {
		n += count(p.daysOf(m))
	}
	return n + count(below(p.daysOf(m), to-m.first))
}

func (p *Pattern) daysOf(m month) uint64 {
	if p.months>>m.number&1 == 0 {
		return 0
	}
	return uint64(p.days[m.length()-28][m.firstWeekday()])
}

func lowest(set uint64) uint32          { return uint32(bits.TrailingZeros64(set)) }
func highest(set uint64) uint32         { return uint32(bits.Len64(set) - 1) }
func count(set uint64) int64            { return int64(bits.OnesCount64(set)) }
func below(set uint64, n uint32) uint64 { return set &^ (math.MaxUint64 << n) }
