// Package timing has the arithmetic on times that the planners share. The zero time means
// "never", and so does any time after the year 9999, which JSON cannot write.
package timing

import (
	"errors"
	"math"
	"time"
)

// The range of times, in Unix seconds.
const (
	Zero int64 = -62135596800 // the zero time.Time
	Last int64 = 253402300799 // the end of the year 9999
)

// CheckNow refuses a present time that is missing or out of range.
func CheckNow(prefix string, now time.Time) error {
	if now.IsZero() || now.Unix() < Zero || now.Unix() > Last {
		return errors.New(prefix + "Now is required, and must be in the years 1 to 9999")
	}
	return nil
}

// Seconds rounds a time down to Unix seconds from Zero to Last.
func Seconds(t time.Time) int64 { return min(max(t.Unix(), Zero), Last) }

// Time is the reverse of Seconds, in UTC. Seconds after Last give the zero time.
func Time(seconds int64) time.Time {
	if seconds > Last {
		return time.Time{}
	}
	return time.Unix(seconds, 0).UTC()
}

// After returns the time some seconds after start, or zero if either is unset.
func After(start time.Time, seconds *int64) time.Time {
	if seconds == nil || start.IsZero() || *seconds > Last-Seconds(start) {
		return time.Time{}
	}
	return time.Unix(Seconds(start)+*seconds, int64(start.Nanosecond())).UTC()
}

// Duration converts seconds, and saturates where a time.Duration would overflow.
func Duration(seconds int64) time.Duration {
	return time.Duration(min(seconds, math.MaxInt64/int64(time.Second))) * time.Second
}

// Believed returns the time from which a limit counts. That is its start or, if the start was once
// found to be in the future, the correction: the time at which that was found.
func Believed(start, correction, now time.Time, limit time.Duration) time.Time {
	// A clock that has leapt past both times was behind when the correction was made.
	if correction.IsZero() || start.Sub(correction) > limit && !now.Before(start) {
		return start
	}
	return correction
}

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// Earlier returns the earlier of two times.
func Earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// Clock is the time of one decision, and the earliest time at which the next is needed.
type Clock struct{ Now, Wake time.Time }

// Passed reports whether a time is set, and has come.
func (c *Clock) Passed(t time.Time) bool { return !t.IsZero() && !t.After(c.Now) }

// WakeAt asks for a decision at t, and reports whether t is still to come.
func (c *Clock) WakeAt(t time.Time) bool {
	if !t.After(c.Now) {
		return false
	}
	if c.Wake.IsZero() || t.Before(c.Wake) {
		c.Wake = t
	}
	return true
}
