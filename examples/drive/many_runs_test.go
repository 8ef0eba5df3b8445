package drive_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// Most steps of such a CronJob are told only of its new runs.
func TestACronJobWithManyRunsMissesNoChange(t *testing.T) {
	jobs := 0
	s := newScript(func(sim.Run) sim.Fate {
		if jobs++; jobs%7 == 0 {
			return sim.Fate{Duration: 100 * time.Second}
		}
		return sim.Fate{Duration: sim.Forever}
	})
	// The names of ticks on the half minute sort after those of all the others.
	definition := func(fields string) drive.Definition { return cronJob("c", `"schedule": "@every 30s"`+fields, "") }
	loop := open(t, drive.Options{Executor: s}, definition(""))
	var active []string
	finished := 0
	check := func() {
		active, finished = nil, 0
		for _, o := range loop.List("c/") {
			if o.Finished() {
				finished++
			} else {
				active = append(active, o.Job.Name)
			}
		}
		slices.Sort(active)
		o, ok := loop.Get("c")
		require.True(t, ok)
		var listed []string
		for _, run := range o.CronJob.Status.Active {
			listed = append(listed, run.Name)
		}
		assert.Equal(t, active, listed)
		assert.EqualValues(t, jobs, o.Tally.Started)
	}
	for minute := 1; minute < 60; minute++ {
		after := time.Duration(minute)*time.Minute + time.Second
		s.at(after, check)
		switch minute {
		case 30:
			s.at(after, func() { require.NoError(t, loop.Delete(t.Context(), "c/"+active[3])) })
		case 41:
			s.at(after, func() {
				require.Equal(t, 3, finished)
				require.NoError(t, loop.Update(t.Context(), definition(`, "successfulJobsHistoryLimit": 0`)))
			})
			s.at(after+time.Second, func() { check(); assert.Zero(t, finished) })
		case 50:
			s.at(after, func() { require.NoError(t, loop.Update(t.Context(), definition(`, "concurrencyPolicy": "Forbid"`))) })
		}
	}
	s.play(t, loop, time.Hour)
	assert.Equal(t, 100, jobs)
	assert.Len(t, active, 100-100/7-1)
}

// hurried is a Clock on which no wait for a time lasts, though the Loop steps as it does in real time.
type hurried struct {
	clock chan time.Time
	idle  chan struct{}
}

func (h hurried) Now() time.Time { now := <-h.clock; h.clock <- now; return now }

func (h hurried) Wait(ctx context.Context, until time.Time) error {
	idle := h.idle
	if until.IsZero() {
		idle = nil
	}
	select {
	case <-idle:
		<-h.clock
		h.clock <- until
	case <-ctx.Done():
	}
	return ctx.Err()
}

func BenchmarkTicksWhileAllRunsHang(b *testing.B) {
	for _, ticks := range []int64{1440, 14_400} {
		b.Run(fmt.Sprint(ticks), func(b *testing.B) {
			for b.Loop() {
				ctx, stop := context.WithCancel(b.Context())
				h := hurried{make(chan time.Time, 1), make(chan struct{}, 1)}
				h.clock <- midnight
				loop, err := drive.Open(ctx, drive.Options{
					Executor: newBackend(), Clock: h,
					OnIdle: func() {
						select {
						case h.idle <- struct{}{}:
						default:
						}
					},
					AfterStep: func(o drive.Object) time.Time {
						if o.CronJob != nil && int64(len(o.CronJob.Status.Active)) >= ticks {
							stop()
						}
						return o.Wake
					},
				})
				require.NoError(b, err)
				require.NoError(b, loop.Submit(ctx, cronJob("endless", `"schedule": "* * * * *"`, "")))
				require.NoError(b, loop.Run(ctx))
			}
		})
	}
}
