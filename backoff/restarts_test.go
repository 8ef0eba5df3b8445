package backoff_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jobplan/jobplan/backoff"
)

func TestRestarts(t *testing.T) {
	type times = []time.Duration
	for name, c := range map[string]struct {
		restarts   backoff.Restarts
		runs, want times
	}{
		"crash loop":      {runs: make(times, 8), want: times{0, 10 * s, 20 * s, 40 * s, 80 * s, 160 * s, 300 * s, 300 * s}},
		"reset":           {runs: times{s, s, 600 * s, 600*s + 1, s}, want: times{0, 10 * s, 20 * s, 0, 10 * s}},
		"own settings":    {backoff.Restarts{Curve: backoff.Linear(s, s, 0), ResetAfter: s}, times{s, s, s, 2 * s}, times{0, s, 2 * s, 0}},
		"no delay":        {backoff.Restarts{Curve: backoff.Constant(0)}, times{s, s}, times{0, 0}},
		"longest streak":  {backoff.Restarts{Streak: math.MaxInt}, times{s, s}, times{300 * s, 300 * s}},
		"negative fields": {backoff.Restarts{Streak: -5, ResetAfter: -s}, times{s, s}, times{0, 10 * s}},
	} {
		got := make(times, len(c.runs))
		for i, ran := range c.runs {
			got[i], c.restarts = c.restarts.Next(ran)
		}
		assert.Equal(t, c.want, got, name)
	}
}
