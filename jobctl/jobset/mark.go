package jobset

import (
	"time"

	"github.com/jobplan/jobplan/internal/timing"
)

// mark is a time from which a limit counts. If it is found to be in the future, a clock was wrong, and
// corrected is when that was found. Both are in UTC, so marks can be compared with ==.
type mark struct{ at, corrected time.Time }

// start returns the time from which a limit counts, so that no wrong clock stretches it.
func (m *mark) start(limit time.Duration, now time.Time) time.Time {
	if m.at.After(now) && (m.corrected.IsZero() || m.corrected.After(now)) {
		m.corrected = now
	}
	return timing.Believed(m.at, m.corrected, now, limit)
}

// within reports whether less than the limit has passed since the mark, and if so wakes the set when it has.
func (r *round) within(m *mark, limit time.Duration) bool {
	return limit > 0 && !m.at.IsZero() && r.clock.WakeAt(m.start(limit, r.clock.Now).Add(limit))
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
	if !r.timer.at.Equal(start) {
		r.timer = mark{at: start.UTC()}
	}
	end := timing.After(r.timer.start(timing.Duration(*seconds), r.clock.Now), seconds)
	return !r.clock.WakeAt(end) && !end.IsZero()
}
