package ledger

import (
	"slices"
	"time"

	"github.com/jobplan/jobplan/internal/timing"
)

// Missing is a stopped Pod that may be running, although the snapshot does not show it.
type Missing struct {
	Attempt
	Reason string
}

// Forget drops the records of Pods that are known to be gone, and keeps the rest within the budget.
// It returns, in order, the stopped Pods of which that is not known yet. The lag and monotonic are
// those of the snapshot.
func (d *Draft) Forget(lag time.Duration, monotonic bool, budget int, clock *timing.Clock) (missing []Missing) {
	if len(d.stopped)+len(d.adopted)+len(d.histories) == 0 {
		return nil
	}
	// An adopted Pod takes two lags. Only after the first does its absence mean that it has gone,
	// and only after the second can no snapshot bring it back to be counted again.
	for name, known := range d.adopted {
		if known.sight == Unseen && !known.gone && d.LagPassed(known.since, lag) {
			known.gone, known.since = true, clock.Now
		}
		d.adopted[name] = record{reason: known.reason, since: known.since, gone: known.gone}
		if known.sight == Unseen && (monotonic || d.LagPassed(known.since, lag)) {
			delete(d.adopted, name)
		} else if known.sight == Unseen {
			d.WatchLag(known.since, lag, clock)
		}
	}
	for a, known := range d.stopped {
		if known.sight >= Ended || known.sight == Unseen && d.LagPassed(known.since, lag) {
			delete(d.stopped, a)
		} else if known.sight == Running && monotonic {
			// No later snapshot can be from before its creation, so no lag is needed.
			d.stopped[a] = record{reason: known.reason, sight: Running}
		}
	}

	d.squeeze(budget)
	for a, known := range d.stopped {
		if known.sight == Unseen {
			missing = append(missing, Missing{a, known.reason})
			d.WatchLag(known.since, lag, clock)
		}
		d.stopped[a] = record{reason: known.reason, since: known.since}
	}
	slices.SortFunc(missing, func(a, b Missing) int { return a.compare(b.Attempt) })
	return missing
}
