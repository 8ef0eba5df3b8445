package jobctl

import (
	"math"
	"time"

	"github.com/jobplan/jobplan/backoff"
	"github.com/jobplan/jobplan/internal/optional"
	"github.com/jobplan/jobplan/internal/timing"
	"github.com/jobplan/jobplan/jobctl/internal/ledger"
)

// retryAt returns when Pods may be created again after failures in a row. The key
// picks the jitter.
func (r *rules) retryAt(lastFailure time.Time, failures int, key uint64) time.Time {
	if failures == 0 {
		return time.Time{}
	}
	return lastFailure.UTC().Add(r.Extensions.Backoff.Curve(key).Delay(failures))
}

// Curve returns the curve that the settings describe, which for nil is the usual one. The key picks
// the jitter.
func (b *Backoff) Curve(key uint64) backoff.Curve {
	usual := backoff.Job()
	if b == nil {
		return usual
	}
	base, hasBase := delayOf(b.BaseSeconds, b.BaseMilliseconds, usual.Delay(1))
	limit, _ := delayOf(b.CapSeconds, b.CapMilliseconds, usual.Delay(math.MaxInt))
	if hasBase {
		limit = max(limit, base)
	}
	return backoff.Exponential(min(base, limit), float64(optional.Or(b.FactorPercent, 200))/100, limit).
		WithJitter(float64(b.JitterPercent)/100, key)
}

// indexRetryAt is retryAt for one index under per-index limits.
func (r *rules) indexRetryAt(l *ledger.Draft, index int32) time.Time {
	history := l.History(index)
	if history.FailedAt.IsZero() {
		return time.Time{}
	}
	failures := int64(history.Failures)
	if r.delays(Ignore) {
		failures += int64(history.Ignored)
	}
	return r.retryAt(history.FailedAt, int(saturated(failures)), uint64(index)<<32|uint64(l.Owner))
}

// delays reports whether a failure with that action lengthens the retry delay.
func (r *rules) delays(action FailureAction) bool {
	return action != Ignore || !r.Extensions.NoDelayAfterIgnored
}

// delayOf returns the delay that either of two fields gives, or else the usual one.
func delayOf(seconds, milliseconds *int64, usual time.Duration) (delay time.Duration, given bool) {
	switch {
	case seconds != nil:
		return timing.Duration(*seconds), true
	case milliseconds != nil:
		return time.Duration(min(*milliseconds, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond, true
	}
	return usual, false
}
