package cronctl

import (
	"slices"

	"github.com/jobplan/jobplan/internal/timing"
)

// tickSpans is the set of ticks that have been planned, as a few spans of time in order. The gaps
// between them hold ticks that were only skipped, which can run if the clock goes back.
type tickSpans struct {
	spans [maxSpans]span
	count int
}

const (
	maxSpans = 4
	day      = 24 * 60 * 60
)

// span includes both its ends.
type span struct{ first, last int64 }

func (t *tickSpans) list() []span { return t.spans[:t.count] }

func (t *tickSpans) contains(tick int64) bool {
	return slices.ContainsFunc(t.list(), func(s span) bool { return s.first <= tick && tick <= s.last })
}

// last returns the latest tick, or timing.Zero.
func (t *tickSpans) last() int64 {
	if t.count == 0 {
		return timing.Zero
	}
	return t.spans[t.count-1].last
}

// add adds a tick. If a span ends at the cursor, no tick has been skipped since, and the span grows.
func (t *tickSpans) add(tick, cursor int64) {
	at := 0
	for at < t.count && t.spans[at].last < tick {
		at++
	}
	if at > 0 && t.spans[at-1].last == cursor {
		t.spans[at-1].last = tick
		return
	}
	spans := slices.Insert(append(make([]span, 0, maxSpans+1), t.list()...), at, span{tick, tick})
	if len(spans) > maxSpans {
		// One gap has to close. A wrong clock leaves a long gap that is close to the present, so a gap
		// is worth keeping by its length, divided by how far it reaches from this tick.
		worth := func(i int) float64 {
			from, to := spans[i].last, spans[i+1].first
			return float64(to-from) / float64(max(to, tick)-min(from, tick))
		}
		least := 0
		for i := range maxSpans {
			if worth(i) < worth(least) {
				least = i
			}
		}
		spans = slices.Replace(spans, least, least+2, span{spans[least].first, spans[least+1].last})
	}
	t.count = copy(t.spans[:], spans)
}

// addAllUpTo is for when only the last planned tick is known. If that is days ahead of now, a wrong
// clock planned it, and is taken to have run for a day at most.
func (t *tickSpans) addAllUpTo(last, now int64) {
	last = max(last, t.last())
	*t = tickSpans{[maxSpans]span{{timing.Zero, last}}, 1}
	if last-now > 2*day {
		*t = tickSpans{[maxSpans]span{{timing.Zero, now - 1}, {last - day, last}}, 2}
	}
}
