// Package backoff turns a count of failures into a delay.
//
// A [Curve] is an immutable value: it keeps no count and reads no clock or random source, so a
// caller that stores only the count gets the same delay after a restart, on any architecture.
// [Job] is the curve between a Job's failed Pods; [Restarts] paces a container that is restarted
// in place.
//
// No function here panics or overflows. A negative duration counts as zero, and a limit of zero
// means no cap but the longest [time.Duration].
package backoff

import (
	"math"
	"math/bits"
	"time"

	"github.com/jobplan/jobplan/internal/splitmix"
)

// A Curve gives the delay after each number of consecutive failures. Curves can be compared
// with ==. The zero Curve never delays.
type Curve struct {
	base, limit time.Duration // 0 <= base <= limit
	step        time.Duration
	factor      float64 // above 1 if the curve is exponential, otherwise 0
	jitter      uint64  // the largest share that is cut off a delay, in units of 2⁻³²
	key         uint64
}

// Job returns the curve of the Kubernetes Job controller: 10s, doubling up to 10 minutes.
func Job() Curve {
	return Curve{base: 10 * time.Second, factor: 2, limit: 10 * time.Minute}
}

// Constant returns a curve that waits the same time after every failure.
func Constant(delay time.Duration) Curve {
	return Linear(delay, 0, 0)
}

// Linear returns the curve base, base+step, base+2×step and so on, up to limit.
// The limit also bounds the base.
func Linear(base, step, limit time.Duration) Curve {
	if limit <= 0 {
		limit = math.MaxInt64
	}
	return Curve{base: min(max(base, 0), limit), step: max(step, 0), limit: limit}
}

// Exponential returns the curve base, base×factor, base×factor² and so on, up to limit.
// The limit also bounds the base. A factor below 1, or NaN, counts as 1.
func Exponential(base time.Duration, factor float64, limit time.Duration) Curve {
	c := Linear(base, 0, limit)
	if factor > 1 && c.base > 0 {
		c.factor = factor
	}
	return c
}

// WithJitter returns the curve with each delay shortened by up to the given fraction of itself,
// in place of any earlier jitter. As it never lengthens a delay, the limit holds, and delays
// still spread once they have reached it.
//
// The amount is a function of the key and the failure count: give each retrying thing its own
// key, for instance from [Key]. A fraction above 1 counts as 1; one below 0, or NaN, as 0.
func (c Curve) WithJitter(fraction float64, key uint64) Curve {
	c.jitter, c.key = 0, 0
	if fraction > 0 {
		c.jitter, c.key = uint64(min(fraction, 1)*(1<<32)), scramble(key)
	}
	return c
}

// Delay returns how long to wait after the given number of consecutive failures: zero for none
// or fewer, the base for one.
func (c Curve) Delay(failures int) time.Duration {
	if failures <= 0 {
		return 0
	}
	steps := uint64(failures - 1)
	var delay time.Duration
	switch {
	case c.factor == 2:
		delay = doubled(c.base, steps, c.limit)
	case c.factor > 0 && steps > 0:
		delay = multiplied(c.base, c.factor, steps, c.limit)
	default:
		delay = added(c.base, c.step, steps, c.limit)
	}
	if c.jitter == 0 {
		return delay
	}
	share := (scramble(c.key+steps) >> 32) * c.jitter
	cut, _ := bits.Mul64(uint64(delay), share)
	return delay - time.Duration(cut)
}

// added returns min(base + step×n, limit).
func added(base, step time.Duration, n uint64, limit time.Duration) time.Duration {
	overflow, growth := bits.Mul64(uint64(step), n)
	if overflow != 0 || growth > uint64(limit-base) {
		return limit
	}
	return base + time.Duration(growth)
}

// doubled returns min(base × 2ⁿ, limit), exactly.
func doubled(base time.Duration, n uint64, limit time.Duration) time.Duration {
	if base > limit>>n {
		return limit
	}
	return base << n
}

// multiplied returns min(base × factorⁿ, limit) by repeated squaring. Plain multiplications
// round alike on every architecture, which math.Pow does not promise.
func multiplied(base time.Duration, factor float64, n uint64, limit time.Duration) time.Duration {
	delay, ceiling := float64(base), float64(limit)
	for ; n > 0; n >>= 1 {
		// The conversion keeps the compiler from fusing this product with the sum below.
		next := float64(delay * factor)
		if next >= ceiling {
			return limit // The top bit of n has yet to multiply by this factor or a larger one.
		}
		if n&1 == 1 {
			delay = next
		}
		factor *= factor
	}
	return min(max(time.Duration(delay+0.5), base), limit)
}

// Key derives a jitter key from names, such as a Job's UID. It gives the same key in every
// process and release, and the places where the parts are divided count.
func Key(parts ...string) uint64 {
	var key uint64
	for _, part := range parts {
		key = scramble(key + uint64(len(part)))
		for i := range len(part) {
			key = (key ^ uint64(part[i])) * fnvPrime
		}
	}
	return key
}

const fnvPrime = 1099511628211

// scramble is one round of SplitMix64: neighbouring inputs give unrelated outputs.
func scramble(x uint64) uint64 { return splitmix.Mix(x + 0x9e3779b97f4a7c15) }
