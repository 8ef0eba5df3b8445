package wall

import (
	"math"
	"math/bits"
	"slices"
)

const (
	minute = 60
	hour   = 60 * minute
	day    = 24 * hour

	allMinutes = 1<<60 - 1
	allHours   = 1<<24 - 1
	allMonths  = 1<<13 - 2

	// A search that runs out of years returns one of these dates, which are far out of range.
	noEarlierDate, noLaterDate = 0, 1 << 30
)

// Pattern is the wall times of one cron expression, prepared for searching.
type Pattern struct {
	Fields
	months   uint64 // only those that can hold a match
	everyDay bool
	// days has bit n set if day n+1 matches, by the month's length less 28 and its first weekday.
	days [4][7]uint32
}

// Compile prepares f, which must hold at least one second, one minute and one hour.
func Compile(f Fields) Pattern {
	p := Pattern{Fields: f, everyDay: f.Months == allMonths && f.Years == nil}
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
			p.months |= f.Months & (1 << number)
		}
	}
	return p
}

// EveryHour reports whether all 24 hours match.
func (f *Fields) EveryHour() bool { return f.Hours == allHours }

// Hash is the same for patterns that hold the same times. Stored ledgers depend on its values.
func (p *Pattern) Hash() uint64 {
	mix := func(h, v uint64) uint64 { return bits.RotateLeft64((h^v)*0x9e3779b97f4a7c15, 29) }
	h := mix(mix(mix(1, p.Minutes), p.Hours), p.months)
	for _, row := range p.days {
		for _, days := range row {
			h = mix(h, uint64(days))
		}
	}
	if p.Seconds > 1 {
		h = mix(h, p.Seconds)
	}
	for _, year := range p.Years {
		h = mix(h, ^uint64(year))
	}
	return h
}

// next returns the first match at or after t.
func (p *Pattern) next(t int64) int64 {
	today, h, m, s := split(t)
	date := p.nextDate(today)
	if date == today {
		if p.Hours>>h&1 != 0 {
			if later := p.Seconds >> s; later != 0 && p.Minutes>>m&1 != 0 {
				return t + int64(lowest(later))
			}
			if later := p.Minutes >> m >> 1; later != 0 {
				return join(date, h, m+1+lowest(later), lowest(p.Seconds))
			}
		}
		if later := p.Hours >> h >> 1; later != 0 {
			return join(date, h+1+lowest(later), lowest(p.Minutes), lowest(p.Seconds))
		}
		date = p.nextDate(today + 1)
	}
	return join(date, lowest(p.Hours), lowest(p.Minutes), lowest(p.Seconds))
}

// prev returns the last match at or before t.
func (p *Pattern) prev(t int64) int64 {
	today, h, m, s := split(t)
	date := p.prevDate(today)
	if date == today {
		if p.Hours>>h&1 != 0 {
			if earlier := below(p.Seconds, s+1); earlier != 0 && p.Minutes>>m&1 != 0 {
				return join(date, h, m, highest(earlier))
			}
			if earlier := below(p.Minutes, m); earlier != 0 {
				return join(date, h, highest(earlier), highest(p.Seconds))
			}
		}
		if earlier := below(p.Hours, h); earlier != 0 {
			return join(date, highest(earlier), highest(p.Minutes), highest(p.Seconds))
		}
		date = p.prevDate(today - 1)
	}
	return join(date, highest(p.Hours), highest(p.Minutes), highest(p.Seconds))
}

// count returns the number of matches at or after from and before to.
func (p *Pattern) count(from, to int64) int64 {
	first, last := dateOf(from), dateOf(to)
	perDay := count(p.Hours) * count(p.Minutes) * count(p.Seconds)
	return p.countDates(first, last)*perDay - p.countEarlierThatDay(from) + p.countEarlierThatDay(to)
}

func (p *Pattern) countEarlierThatDay(t int64) int64 {
	date, h, m, s := split(t)
	if p.countDates(date, date+1) == 0 {
		return 0
	}
	minutes := count(below(p.Hours, h))*count(p.Minutes) + int64(p.Hours>>h&1)*count(below(p.Minutes, m))
	return minutes*count(p.Seconds) + int64(p.Hours>>h&(p.Minutes>>m)&1)*count(below(p.Seconds, s))
}

func (p *Pattern) nextDate(date uint32) uint32 {
	if p.everyDay {
		return date
	}
	return p.searchDate(date)
}

func (p *Pattern) searchDate(date uint32) uint32 {
	m := monthOf(date)
	if later := p.daysInAnyYear(m) >> (date - m.first); later != 0 && p.hasYear(m.year) {
		return date + lowest(later)
	}
	for {
		if later := p.months >> m.number >> 1; later != 0 && p.hasYear(m.year) {
			m = monthAt(m.year, m.number+1+lowest(later))
		} else if year, ok := p.yearBeyond(m.year, 1); ok {
			m = monthAt(year, lowest(p.months))
		} else {
			return noLaterDate
		}
		if days := p.daysInAnyYear(m); days != 0 {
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
		if earlier := below(p.months, m.number); earlier != 0 && p.hasYear(m.year) {
			m = monthAt(m.year, highest(earlier))
		} else if year, ok := p.yearBeyond(m.year, -1); ok {
			m = monthAt(year, highest(p.months))
		} else {
			return noEarlierDate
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
	if !p.hasYear(m.year) {
		return 0
	}
	return p.daysInAnyYear(m)
}

// daysInAnyYear ignores the year field, which leaves it small enough to be inlined.
func (p *Pattern) daysInAnyYear(m month) uint64 {
	if p.months>>m.number&1 == 0 {
		return 0
	}
	return uint64(p.days[m.length()-28][m.firstWeekday()])
}

func (p *Pattern) hasYear(year uint32) bool {
	return p.Years == nil || slices.Contains(p.Years, uint16(year-yearShift))
}

// yearBeyond returns the nearest matching year in a direction, which is 1 or -1.
func (p *Pattern) yearBeyond(year uint32, direction int) (nearest uint32, ok bool) {
	if p.Years == nil {
		return uint32(int(year) + direction), p.months != 0
	}
	i, listed := slices.BinarySearch(p.Years, uint16(year-yearShift))
	if listed || direction < 0 {
		i += direction
	}
	if i < 0 || i == len(p.Years) || p.months == 0 {
		return 0, false
	}
	return uint32(p.Years[i]) + yearShift, true
}

func lowest(set uint64) uint32          { return uint32(bits.TrailingZeros64(set)) }
func highest(set uint64) uint32         { return uint32(bits.Len64(set) - 1) }
func count(set uint64) int64            { return int64(bits.OnesCount64(set)) }
func below(set uint64, n uint32) uint64 { return set &^ (math.MaxUint64 << n) }
