package backoff_test

import (
	"math"
	"math/big"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/jobplan/jobplan/backoff"
	"github.com/jobplan/jobplan/internal/seeded"
)

const (
	s       = time.Second
	longest = time.Duration(math.MaxInt64)
)

func TestMain(m *testing.M) { seeded.Main(m, 100) }

func TestCurves(t *testing.T) {
	type delays = []time.Duration
	for name, c := range map[string]struct {
		curve backoff.Curve
		first delays
		last  time.Duration
	}{
		"job":               {backoff.Job(), delays{10 * s, 20 * s, 40 * s, 80 * s, 160 * s, 320 * s, 600 * s, 600 * s}, 600 * s},
		"zero":              {backoff.Curve{}, delays{0, 0}, 0},
		"constant":          {backoff.Constant(s), delays{s, s}, s},
		"linear":            {backoff.Linear(s, 2*s, 6*s), delays{s, 3 * s, 5 * s, 6 * s}, 6 * s},
		"decimal factor":    {backoff.Exponential(10*s, 1.1, 14*s), delays{10 * s, 11 * s, 121 * s / 10, 1331 * s / 100, 14 * s}, 14 * s},
		"limit below base":  {backoff.Exponential(5*s, 2, s), delays{s, s}, s},
		"no limit":          {backoff.Exponential(s, 2, 0), delays{s, 2 * s}, longest},
		"negative limit":    {backoff.Linear(s, longest, -s), delays{s, longest}, longest},
		"negative base":     {backoff.Exponential(-s, math.Inf(1), s), delays{0, 0}, 0},
		"negative step":     {backoff.Linear(s, -s, 0), delays{s, s}, s},
		"shrinking factor":  {backoff.Exponential(s, 0.5, 0), delays{s, s}, s},
		"NaN factor":        {backoff.Exponential(s, math.NaN(), 0), delays{s, s}, s},
		"infinite factor":   {backoff.Exponential(s, math.Inf(1), 9*s), delays{s, 9 * s}, 9 * s},
		"base past a float": {backoff.Exponential(longest-1, 3, 0), delays{longest - 1, longest}, longest},
	} {
		t.Run(name, func(t *testing.T) {
			for i, want := range c.first {
				assert.Equal(t, want, c.curve.Delay(i+1), "failure %d", i+1)
			}
			assert.Equal(t, c.last, c.curve.Delay(math.MaxInt))
			assert.Zero(t, c.curve.Delay(0))
			assert.Zero(t, c.curve.Delay(math.MinInt))
		})
	}
	assert.Equal(t, backoff.Exponential(10*s, 2, 600*s), backoff.Job())
}

func TestExponentialAgreesWithHighPrecision(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base := rapid.Int64Range(1, math.MaxInt64).Draw(t, "base")
		limit := rapid.Int64Range(base, math.MaxInt64).Draw(t, "limit")
		factor := rapid.OneOf(rapid.Just(2.0), rapid.Float64Range(1, 4)).Draw(t, "factor")
		curve := backoff.Exponential(time.Duration(base), factor, time.Duration(limit))
		exact := new(big.Float).SetPrec(256).SetInt64(base)
		for failures := 1; failures <= 100; failures++ {
			want, _ := exact.Float64()
			want = min(want, float64(limit))
			require.InDelta(t, want, float64(curve.Delay(failures)), 0.5+want*1e-13)
			exact.Mul(exact, big.NewFloat(factor))
		}
	})
}

func TestDelaysGrowWithinTheLimitAndJitterOnlyShortens(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base := time.Duration(rapid.Int64().Draw(t, "base"))
		limit := time.Duration(rapid.Int64Min(1).Draw(t, "limit"))
		fraction := rapid.Float64Range(0, 1).Draw(t, "fraction")
		n := rapid.IntRange(0, math.MaxInt-1).Draw(t, "failures")
		for _, curve := range []backoff.Curve{
			backoff.Linear(base, time.Duration(rapid.Int64().Draw(t, "step")), limit),
			backoff.Exponential(base, rapid.Float64Min(1+1e-12).Draw(t, "factor"), limit),
		} {
			plain := curve.Delay(n)
			require.GreaterOrEqual(t, plain, time.Duration(0))
			require.LessOrEqual(t, plain, curve.Delay(n+1))
			require.LessOrEqual(t, curve.Delay(n+1), limit)

			cut := plain - curve.WithJitter(fraction, rapid.Uint64().Draw(t, "key")).Delay(n)
			require.GreaterOrEqual(t, cut, time.Duration(0))
			require.LessOrEqual(t, float64(cut), fraction*float64(plain))
		}
	})
}

func TestJitterSpreadsEvenlyAtTheLimit(t *testing.T) {
	jittered := func(key uint64) backoff.Curve { return backoff.Job().WithJitter(1, key) }
	for name, delay := range map[string]func(int) time.Duration{
		"over counts": func(i int) time.Duration { return jittered(0).Delay(10 + i) },
		"over keys":   func(i int) time.Duration { return jittered(uint64(i)).Delay(10) },
		"over names":  func(i int) time.Duration { return jittered(backoff.Key("job", strconv.Itoa(i))).Delay(10) },
	} {
		var minutes [10]int
		for i := range 10_000 {
			minutes[(delay(i)-1)/time.Minute]++
		}
		for minute, count := range minutes {
			assert.InDelta(t, 1000, count, 150, "%s, minute %d", name, minute)
		}
	}
}

func TestJitterFractionIsClamped(t *testing.T) {
	full := backoff.Job().WithJitter(1, 7)
	assert.Equal(t, full, backoff.Job().WithJitter(math.Inf(1), 7))
	for _, fraction := range []float64{0, -1, math.NaN()} {
		assert.Equal(t, backoff.Job(), full.WithJitter(fraction, 7))
	}
}

func TestKeyTellsPartsApart(t *testing.T) {
	seen := map[uint64]bool{}
	for _, parts := range [][]string{{}, {""}, {"", ""}, {"ab"}, {"ba"}, {"a", "b"}, {"b", "a"}, {"ab", ""}, {"", "ab"}} {
		key := backoff.Key(parts...)
		assert.False(t, seen[key], "%q", parts)
		seen[key] = true
	}
}

// A Job that waits across an upgrade, or a move to another machine, must wake at the same time.
func TestResultsArePinned(t *testing.T) {
	key := backoff.Key("default", "pi")
	curve := backoff.Exponential(s, 1.0001, 0)
	assert.Equal(t, uint64(0xb7bf5a2ceb0f1c2e), key)
	assert.Equal(t, time.Duration(484631841838452544), curve.Delay(200_000))
	assert.Equal(t, time.Duration(451213329433452891), curve.WithJitter(0.3, key).Delay(200_000))
}

func TestNoAllocations(t *testing.T) {
	var restarts backoff.Restarts
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		delay := backoff.Job().WithJitter(0.5, backoff.Key("a", "b")).Delay(5)
		_, restarts = restarts.Next(delay)
	}))
}

func BenchmarkDelay(b *testing.B) {
	curve := backoff.Job()
	for i := 0; b.Loop(); i++ {
		curve.Delay(i%8 + 1)
	}
}
