// Package zone cuts time into spans in which a time zone's clock does not jump.
// Instants are Unix seconds.
package zone

import "time"

const (
	day = 24 * 60 * 60

	// MaxJump is more than any clock has ever been moved. Some have moved by a whole day.
	MaxJump = 2 * day

	// forever stands for the open end of a span, with room left for arithmetic.
	forever = 1 << 60

	// The table runs from 2000 to 2068 in buckets of 97 days.
	tableStart  = 946684800
	bucketShift = 23
	buckets     = 256
	tableEnd    = tableStart + buckets<<bucketShift
)

// Span is a stretch of time with one offset from UTC. The next span may have the same offset.
type Span struct {
	Start, End int64 // End is not part of it
	Offset     int64
	// Reached is the wall time that the clock had got to before Start. It lies before Start+Offset
	// after a jump forward, and after it when the clock has been set back.
	Reached int64
}

// Zone finds the spans of a location. It is immutable.
type Zone struct {
	loc   *time.Location
	spans []Span
	first [buckets]uint32 // the span in which each bucket starts
}

// utc is shared, because most schedules are in UTC and the table is larger than a schedule.
var utc = tabulate(time.UTC)

// New returns the Zone of a location.
func New(loc *time.Location) *Zone {
	if loc == time.UTC {
		return utc
	}
	return tabulate(loc)
}

// tabulate covers the decades in which nearly all look-ups fall: package time takes longer to
// answer one than a whole search for a tick may.
func tabulate(loc *time.Location) *Zone {
	z := &Zone{loc: loc}
	z.spans = append(z.spans, z.lookUp(tableStart))
	for last := z.spans[0]; last.End < tableEnd; {
		next := z.after(last)
		if next.Offset == last.Offset {
			z.spans[len(z.spans)-1].End = next.End
		} else {
			z.spans = append(z.spans, next)
		}
		last = next
	}
	var i uint32
	for bucket := range z.first {
		for z.spans[i].End <= tableStart+int64(bucket)<<bucketShift {
			i++
		}
		z.first[bucket] = i
	}
	return z
}

// Location returns the location that z describes.
func (z *Zone) Location() *time.Location { return z.loc }

// At returns a span that holds t. The times that a clock shows for a second time are a span of their own.
func (z *Zone) At(t int64) (s Span) {
	switch bucket := uint64(t-tableStart) >> bucketShift; {
	case bucket < buckets:
		i := z.first[bucket]
		for z.spans[i].End <= t {
			i++
		}
		s = z.spans[i]
	case len(z.spans) == 1 && z.spans[0].Start <= t && t < z.spans[0].End:
		s = z.spans[0]
	default:
		s = z.lookUp(t)
	}
	if repeatsUntil := s.Reached - s.Offset; t < repeatsUntil {
		s.End = min(s.End, repeatsUntil)
	} else {
		s.Start = max(s.Start, repeatsUntil)
	}
	return s
}

// lookUp walks up to t from before its span, which is how it learns what the clock had reached.
func (z *Zone) lookUp(t int64) Span {
	s := z.ask(t)
	if s.Start == -forever {
		return s
	}
	for s = z.ask(s.Start - MaxJump); s.End <= t; {
		s = z.after(s)
	}
	return s
}

func (z *Zone) after(s Span) Span {
	next := z.ask(s.End)
	next.Start, next.Reached = s.End, max(s.Reached, s.End+s.Offset)
	return next
}

func (z *Zone) ask(t int64) Span {
	local := time.Unix(t, 0).In(z.loc)
	_, offset := local.Zone()
	s := Span{Start: -forever, End: forever, Offset: int64(offset), Reached: -forever}
	start, end := local.ZoneBounds()
	if !start.IsZero() {
		s.Start = start.Unix()
	}
	if !end.IsZero() {
		s.End = end.Unix()
	}
	// Past a zone file's list of changes, ZoneBounds ends a leap year a day early.
	for s.End <= t {
		s.End += day
	}
	return s
}
