package wall

// Set is the wall times of up to 64 patterns and one interval, less the minutes of those patterns
// that are exceptions.
type Set struct {
	Patterns []Pattern
	// Every is the interval in seconds, or 0. It is of the kind Wildcard.
	Every int64
}

// Window is the wall times from From up to, but not including, To. It must not be empty.
type Window struct {
	From, To int64
	// Phase is a wall time at which the interval matches.
	Phase int64
	// Without leaves the patterns of one kind, or none, out of the search.
	Without Kind
}

// Next returns the first match in the window. If there is none it returns To, or a later time
// before which there is none either.
func (s *Set) Next(w Window) int64 {
	switch {
	case s.isOnePattern(w):
		return s.Patterns[0].next(w.From)
	case len(s.Patterns) == 0 && w.Without != Wildcard:
		return s.firstInterval(w.From, w.Phase)
	}
	return s.find(w, forwards, w.To)
}

// Prev returns the last match in the window, or else a time before From.
func (s *Set) Prev(w Window) int64 {
	switch {
	case s.isOnePattern(w):
		return s.Patterns[0].prev(w.To - 1)
	case len(s.Patterns) == 0 && w.Without != Wildcard:
		return s.firstInterval(w.To, w.Phase) - s.Every
	}
	return s.find(w, backwards, w.From-1)
}

// Count returns the number of matches in the window.
func (s *Set) Count(w Window) int64 {
	switch {
	case s.isOnePattern(w):
		return s.Patterns[0].count(w.From, w.To)
	case len(s.Patterns) == 0 && w.Without != Wildcard:
		return s.countIntervals(w.From, w.To, w.Phase)
	}
	// An interval that does not divide an hour has many kinds of days, hours and minutes to remember.
	search := search{Set: s, Window: w, remembered: make([]counted, 512)}
	return search.run()
}

// LeavesOut reports whether an exception holds t.
func (s *Set) LeavesOut(t int64) bool {
	for i := range s.Patterns {
		if p := &s.Patterns[i]; p.Kind == Exception && p.count(t, t+1) > 0 {
			return true
		}
	}
	return false
}

// isOnePattern reports whether a pattern's own arithmetic will do, which is much quicker than a search.
func (s *Set) isOnePattern(w Window) bool {
	return len(s.Patterns) == 1 && s.Every == 0 && s.Patterns[0].Kind != w.Without
}

func (s *Set) find(w Window, direction direction, otherwise int64) int64 {
	// An interval that does not divide a day makes each day unlike the last, and so slow to rule out.
	// A shorter one that does divide it, and has all its times, shows quickly how far there is no match.
	if shorter := gcd(s.Every, day); shorter < s.Every {
		switch bound := (&Set{s.Patterns, shorter}).find(w, direction, otherwise); {
		case bound == otherwise:
			return otherwise
		case direction == forwards:
			w.From = bound
		default:
			w.To = bound + 1
		}
	}
	search := search{Set: s, Window: w, direction: direction, found: otherwise, remembered: make([]counted, 32)}
	search.run()
	return search.found
}

// firstInterval returns the interval's first match at or after t.
func (s *Set) firstInterval(t, phase int64) int64 {
	ahead := (phase - t) % s.Every
	if ahead < 0 {
		ahead += s.Every
	}
	return t + ahead
}

func (s *Set) countIntervals(from, to, phase int64) int64 {
	return (s.firstInterval(to, phase) - s.firstInterval(from, phase)) / s.Every
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
