package jobset

import (
	"time"

	"github.com/jobplan/jobplan/internal/timing"
)

// mark is a time from which a limit counts, in microseconds since the zero time. If it is found to be in
// the future, a clock was wrong, and corrected is when that was found.
type mark struct{ at, corrected int64 }

func markAt(t time.Time) mark { return mark{at: t.UnixMicro() - timing.Zero*1e6} }

func timeOf(microseconds int64) time.Time {
	return time.UnixMicro(microseconds + timing.Zero*1e6).UTC()
}

// start returns the time from which a limit counts, so that no wrong clock stretches it.
func (m *mark) start(limit time.Duration, now time.Time) time.Time {
	if present := markAt(now).at; m.at > present && (m.corrected == 0 || m.corrected > present) {
		m.corrected = present
	}
	return timing.Believed(timeOf(m.at), timeOf(m.corrected), now, limit)
}

// within reports whether less than the limit has passed since the mark, and if so wakes the set when it has.
func (r *round) within(m *mark, limit time.Duration) bool {
	return limit > 0 && m.at != 0 && r.clock.WakeAt(m.start(limit, r.clock.Now).Add(limit))
}

// mayHide reports whether the snapshot may lack what had happened to some child by an entry's time.
func (r *round) mayHide(i int) bool {
	return r.lag > 0 && !r.monotonic && r.within(&r.edit(i).since, r.lag)
}

// timedOut reports whether the deadline or the time to live has run out, and otherwise wakes the set for it.
func (r *round) timedOut(start time.Time, seconds *int64) bool {
	if seconds == nil || start.IsZero() {
		return false
	}
	if m := markAt(start); r.timer.at != m.at {
		r.timer = m
	}
	believed := r.timer.start(timing.Duration(*seconds), r.clock.Now)
	if believed.Equal(timeOf(r.timer.at)) {
		believed = start // to the nanosecond
	}
	end := timing.After(believed, seconds)
	return !r.clock.WakeAt(end) && !end.IsZero()
}
