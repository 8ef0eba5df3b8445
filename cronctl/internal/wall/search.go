package wall

import "math"

// search counts the matches of a Set in a window, or finds one. It divides a month into days, a day
// into hours, an hour into minutes and a minute into seconds, and enters only the parts that can
// hold a match. Parts that the same patterns match are alike, so it remembers their counts.
type search struct {
	*Set
	Window
	direction direction
	found     int64

	days       [64]uint32 // of each pattern, in the month that is being searched
	remembered []counted  // a hash table, in which the latest count keeps its place
}

type counted struct {
	period
	count int64
}

// direction says which match a search stops at.
type direction uint8

const (
	counting  direction = iota // none
	forwards                   // the first
	backwards                  // the last
)

// period is a month, a day, an hour or a minute.
type period struct {
	start    int64
	partSize int64  // day, hour, minute or 1
	patterns uint64 // bit n is set if Patterns[n] matches the period
}

// run returns the number of matches, or for a search that stops, more than 0 if it found one.
func (s *search) run() (n int64) {
	first, last := dateOf(s.From), dateOf(s.To-1)
	date := first
	if s.direction == backwards {
		date = last
	}
	for first <= date && date <= last && !s.stopsAt(n) {
		m := monthOf(date)
		whole := period{start: join(m.first, 0, 0, 0), partSize: day}
		for i := range s.Patterns {
			if days := s.Patterns[i].daysOf(m); days != 0 && s.Patterns[i].Kind != s.Without {
				s.days[i] = uint32(days)
				whole.patterns |= 1 << i
			}
		}
		n += s.count(whole, int64(m.length())*day)
		date = m.first + m.length()
		if s.direction == backwards {
			date = m.first - 1
		}
	}
	return n
}

func (s *search) stopsAt(count int64) bool { return count > 0 && s.direction != counting }

func (s *search) hasInterval() bool { return s.Every > 0 && s.Without != Wildcard }

// count counts the matches in a period that has the given length.
func (s *search) count(p period, length int64) (n int64) {
	from, to := max(p.start, s.From), min(p.start+length, s.To)
	if p.patterns == 0 && s.hasInterval() && s.direction == counting {
		return s.countIntervals(from, to, s.Phase)
	}
	for parts := s.possibleParts(p, from, to); parts != 0 && !s.stopsAt(n); {
		i := lowest(parts)
		if s.direction == backwards {
			i = highest(parts)
		}
		start := p.start + int64(i)*p.partSize
		if p.partSize == 1 {
			s.found = start
			return count(parts)
		}
		part := period{start: start, partSize: p.partSize / 60}
		if p.partSize == day {
			part.partSize = hour
		}
		for rest := p.patterns; rest != 0; rest &= rest - 1 {
			part.patterns |= s.partsOf(lowest(rest), p.partSize) >> i & 1 << lowest(rest)
		}
		n += s.countOnce(part, p.partSize)
		parts &^= 1 << i
	}
	return n
}

// countOnce is count, but it looks the answer up if a period like this one has been counted.
func (s *search) countOnce(p period, length int64) int64 {
	if p.start < s.From || p.start+length > s.To {
		return s.count(p, length)
	}
	like := period{p.start % max(s.Every, 1), p.partSize, p.patterns}
	hash := (like.patterns + uint64(like.start+like.partSize)<<20) * 0x9e3779b97f4a7c15
	slot := &s.remembered[hash>>32*uint64(len(s.remembered))>>32]
	if slot.period != like {
		n := s.count(p, length)
		slot.period, slot.count = like, n
	}
	return slot.count
}

// possibleParts returns the parts of a period, between two times, that something matches and no
// exception leaves out as a whole.
func (s *search) possibleParts(p period, from, to int64) uint64 {
	var matched, leftOut uint64
	for rest := p.patterns; rest != 0; rest &= rest - 1 {
		switch pattern := &s.Patterns[lowest(rest)]; {
		case pattern.Kind != Exception:
			matched |= s.partsOf(lowest(rest), p.partSize)
		case (p.partSize < hour || pattern.Minutes == allMinutes) && (p.partSize < day || pattern.EveryHour()):
			leftOut |= s.partsOf(lowest(rest), p.partSize)
		}
	}
	first, last := uint32((from-p.start)/p.partSize), uint32((to-1-p.start)/p.partSize)
	switch {
	case !s.hasInterval():
	case s.Every <= p.partSize:
		matched = math.MaxUint64
	default:
		for t := s.firstInterval(from, s.Phase); t < to; t += s.Every {
			matched |= 1 << ((t - p.start) / p.partSize)
		}
	}
	return below(matched&^leftOut, last+1) >> first << first
}

// partsOf returns the days, hours, minutes or seconds that a pattern matches.
func (s *search) partsOf(pattern uint32, size int64) uint64 {
	switch p := &s.Patterns[pattern]; size {
	case day:
		return uint64(s.days[pattern])
	case hour:
		return p.Hours
	case minute:
		return p.Minutes
	default:
		return p.Seconds
	}
}
