package cronctl_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/jobplan/jobplan/cronctl"
)

func TestOnlyTheNewRunsGiveTheSamePlanOrAreRefused(t *testing.T) {
	accepted := 0
	rapid.Check(t, func(t *rapid.T) {
		s := rapid.SampledFrom([]settings{
			{}, {StartingDeadlineSeconds: seconds(90)}, {ConcurrencyPolicy: cronctl.Forbid}, {ConcurrencyPolicy: cronctl.Replace},
			{Extensions: extensions{MaxConcurrent: 3}}, {Extensions: extensions{CatchUp: 5, JitterSeconds: 100}},
			{Extensions: extensions{PauseAfterFailures: 2, Trigger: 1}}, {Extensions: extensions{Backfill: backfill(1, "00:00", "09:00")}},
		}).Draw(t, "settings")
		s.Schedule = everyFive
		whole, err := cronctl.New("c", "uid", at("09:58"), cronctl.Spec{Settings: s})
		require.NoError(t, err)
		partial, all, shown := whole, cronctl.Snapshot{Now: whole.Created}, -1

		for range 30 {
			all.Now = all.Now.Add(time.Duration(rapid.SampledFrom([]int{0, 1, 5, 5, 20}).Draw(t, "minutes")) * time.Minute)
			if len(all.Running) > 0 && rapid.IntRange(0, 5).Draw(t, "a run fails") == 3 {
				all.Failed, all.Running, shown = []cronctl.Run{all.Running[0]}, all.Running[1:], -1
				all.Failed[0].Released = true
			}
			want, err := cronctl.Reconcile(whole, all)
			require.NoError(t, err)

			got, err := cronctl.Plan{}, cronctl.ErrNeedsAllRuns
			if shown >= 0 {
				got, err = cronctl.Reconcile(partial, cronctl.Snapshot{Running: all.Running[shown:], Now: all.Now, OnlyNew: true})
			}
			if err == nil {
				accepted++
				assert.ElementsMatch(t, want.Status.Active, slices.Concat(partial.Status.Active, got.Status.Active))
				got.Status.Active, got.Changed = want.Status.Active, want.Changed
			} else {
				require.ErrorIs(t, err, cronctl.ErrNeedsAllRuns)
				got, err = cronctl.Reconcile(partial, all)
				require.NoError(t, err)
			}
			require.True(t, want.Status.Equal(got.Status))
			require.Equal(t, want.Status.Ledger.String(), got.Status.Ledger.String())
			whole.Status, partial.Status, shown = want.Status, got.Status, len(all.Running)
			got.Status = want.Status
			require.Equal(t, want, got)

			for _, c := range want.Create {
				if rapid.IntRange(0, 9).Draw(t, "the creation is lost") != 3 {
					all.Running = append(all.Running, c.Run())
				}
			}
		}
	})
	assert.Positive(t, accepted)
}
