package crontest_test

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/cronctl/crontest"
)

var anyHistory = crontest.Histories(crontest.AllFeatures, crontest.AllFaults)

// everyRound checks a property of each decision in faulty histories.
func everyRound(t *testing.T, property func(*rapid.T, crontest.Round)) {
	rapid.Check(t, func(t *rapid.T) {
		h := anyHistory.Draw(t, "history")
		require.NoError(t, h.Err)
		for _, r := range h.Rounds {
			property(t, r)
		}
	})
}

func decides(t *rapid.T, want cronctl.Plan, c cronctl.CronJob, s cronctl.Snapshot) {
	got, err := cronctl.Reconcile(c, s)
	if err != nil || !reflect.DeepEqual(want, got) {
		require.NoError(t, err)
		require.Equal(t, want, got, "%v", crontest.State{CronJob: c, Snapshot: s})
	}
}

func marshal(t require.TestingT, values ...any) string {
	text, err := json.Marshal(values)
	require.NoError(t, err)
	return string(text)
}

func TestPromisePureInputsAreNeverChanged(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		watched := func(c cronctl.CronJob, s cronctl.Snapshot) (cronctl.Plan, error) {
			before := marshal(t, c, s)
			plan, err := cronctl.Reconcile(c, s)
			require.Equal(t, before, marshal(t, c, s))
			return plan, err
		}
		require.NoError(t, crontest.HistoriesOf(watched, crontest.AllFeatures, crontest.AllFaults).Draw(t, "history").Err)
	})
}

func TestPromisePureOrderOfRunsDoesNotMatter(t *testing.T) {
	everyRound(t, func(t *rapid.T, r crontest.Round) {
		s, random := r.Snapshot, rand.New(rand.NewPCG(uint64(r.Snapshot.Now.UnixNano()), 0))
		for _, list := range []*[]cronctl.Run{&s.Running, &s.Succeeded, &s.Failed} {
			runs := slices.Clone(*list)
			random.Shuffle(len(runs), reflect.Swapper(runs))
			*list = runs
		}
		decides(t, r.Plan, r.CronJob, s)
	})
}

func TestPromiseNothingElseToRemember(t *testing.T) {
	everyRound(t, func(t *rapid.T, r crontest.Round) {
		stored := cronctl.CronJob{Name: r.CronJob.Name, UID: r.CronJob.UID, Created: r.CronJob.Created}
		text := marshal(t, r.CronJob.Spec, r.CronJob.Status)
		require.NoError(t, json.Unmarshal([]byte(text), &[]any{&stored.Spec, &stored.Status}))
		decides(t, r.Plan, stored.Load(), r.Snapshot)
	})
}

func TestPromiseExactlyOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { require.NoError(t, anyHistory.Draw(t, "history").Check(crontest.AllInvariants)) })
}

func TestPromiseCostFollowsLiveRuns(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		live := 0
		for _, r := range anyHistory.Draw(t, "history").Rounds {
			if !r.Saved {
				continue
			}
			for _, transition := range r.Plan.Transitions {
				live += map[cronctl.Event]int{cronctl.Planned: 1, cronctl.Ended: -1, cronctl.Withdrawn: -1}[transition.Type]
			}
			require.LessOrEqual(t, len(r.Plan.Status.Ledger.String()), 220+36*live)
			require.LessOrEqual(t, len(r.Plan.Status.Active), len(r.Snapshot.Running))
		}
	})
}

func TestPromiseExplained(t *testing.T) {
	everyRound(t, func(t *rapid.T, r crontest.Round) {
		text := r.Plan.String()
		for _, transition := range r.Plan.Transitions {
			require.NotContains(t, []string{string(transition.Type), string(transition.Reason), transition.Message}, "")
			require.Contains(t, text, transition.Message)
		}
		for _, d := range r.Plan.Delete {
			require.Contains(t, []cronctl.Reason{cronctl.ReasonReplaced, cronctl.ReasonHistoryLimit}, d.Reason)
			require.Contains(t, text, "delete "+d.Name)
		}
		for _, c := range r.Plan.Create {
			require.Equal(t, c.Reason == cronctl.ReasonScheduled, c.Request == 0)
			require.Contains(t, text, "create "+c.Name)
		}
		require.True(t, r.Plan.Wait != "" || !r.Plan.Wake.IsZero(), "it stops for good without a reason")
	})
}

func TestNothingChangesBeforeTheWakeTime(t *testing.T) {
	everyRound(t, func(t *rapid.T, r crontest.Round) {
		c, s, want := r.CronJob, r.Snapshot, r.Plan
		c.Status, want.Changed, want.Transitions = want.Status, false, nil
		decides(t, want, c, s)
		s.Now = want.Wake.Add(-time.Nanosecond)
		if want.Wake.IsZero() {
			s.Now = r.Snapshot.Now.AddDate(10, 0, 0)
		}
		decides(t, want, c, s)
	})
}

func TestWithoutFaultsEveryTickRunsOnTime(t *testing.T) {
	features := crontest.TimeZones | crontest.Intervals | crontest.SpecialDays | crontest.HistoryLimits |
		crontest.Dialects | crontest.ScheduleSets | crontest.Bounds
	rapid.Check(t, func(t *rapid.T) {
		h := crontest.Histories(features, 0).Draw(t, "history")
		schedule, err := h.CronJob.Schedule()
		require.NoError(t, err)
		last := h.CronJob.Created
		// The last two rounds come at set times, whatever the wake time.
		end := h.Rounds[len(h.Rounds)-3].Snapshot.Now
		for _, e := range h.Events {
			if e.Kind == crontest.Created && !e.Time.After(end) {
				last = schedule.Next(last)
				require.Equal(t, []time.Time{last, last}, []time.Time{e.Tick, e.Time})
			}
		}
		require.Zero(t, schedule.Count(last, end))
	})
}
