package jobctl

import (
	"math"
	"time"
)

// instant is a time without a zone. Unlike time.Time it holds no pointer, so
// large tables of it cost the garbage collector nothing, and == compares it. The
// zero value is the zero time.
type instant struct {
	sec  int64 // since the zero time
	nsec int32
}

const (
	unixEpoch = 62_135_596_800 // seconds from the zero time to 1970
	// lastSecond ends the year 9999, after which JSON has no times.
	lastSecond = unixEpoch + 253_402_300_799
)

func instantOf(t time.Time) instant {
	return instant{min(max(t.Unix()+unixEpoch, 0), lastSecond), int32(t.Nanosecond())}
}

func (i instant) time() time.Time { return time.Unix(i.sec-unixEpoch, int64(i.nsec)).UTC() }

func (i instant) after(other instant) bool {
	return i.sec > other.sec || (i.sec == other.sec && i.nsec > other.nsec)
}

func (i instant) orLater(other instant) instant {
	if other.after(i) {
		return other
	}
	return i
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// expiry returns the time some seconds after start. There is none if either is
// unset, or if it would come after the year 9999.
func expiry(start time.Time, seconds *int64) (at instant, ok bool) {
	if seconds == nil || start.IsZero() {
		return instant{}, false
	}
	if at = instantOf(start); *seconds > lastSecond-at.sec {
		return instant{}, false
	}
	at.sec += *seconds
	return at, true
}

// duration converts seconds, and saturates where time.Duration would overflow.
func duration(seconds int64) time.Duration {
	return time.Duration(min(seconds, math.MaxInt64/int64(time.Second))) * time.Second
}

// clock tells whether times have come, and keeps the earliest alarm.
type clock struct{ now, wake time.Time }

func (c *clock) reached(t time.Time) bool { return !t.After(c.now) }

// elapsed reports whether a timeout, which may be unset, has run out, and when.
func (c *clock) elapsed(start time.Time, seconds *int64) (at time.Time, yes bool) {
	end, ok := expiry(start, seconds)
	if !ok {
		return time.Time{}, false
	}
	return end.time(), c.reached(end.time())
}

// alarm asks to be woken at t, if that is still to come.
func (c *clock) alarm(t time.Time) {
	if t.After(c.now) && (c.wake.IsZero() || t.Before(c.wake)) {
		c.wake = t
	}
}

// alarmAfter asks to be woken when a timeout, which may be unset, runs out.
func (c *clock) alarmAfter(start time.Time, seconds *int64) {
	if at, ok := expiry(start, seconds); ok {
		c.alarm(at.time())
	}
}
