package crontest_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/robfig/cron/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/cronctl/crontest"
)

var specialDay = regexp.MustCompile(`[L#H]|Friday| (5-)?7$`)

func featuresOf(spec cronctl.Spec) (used crontest.Feature) {
	e := spec.Extensions
	for feature, uses := range map[crontest.Feature]bool{
		crontest.Concurrency:      spec.ConcurrencyPolicy != "" && spec.ConcurrencyPolicy != cronctl.Allow,
		crontest.StartingDeadline: spec.StartingDeadlineSeconds != nil,
		crontest.Suspend:          spec.Suspend != nil && *spec.Suspend,
		crontest.HistoryLimits:    spec.SuccessfulJobsHistoryLimit != nil && *spec.SuccessfulJobsHistoryLimit != 3,
		crontest.TimeZones:        spec.TimeZone != nil,
		crontest.Intervals:        strings.HasPrefix(spec.Schedule, "@every"),
		crontest.SpecialDays:      specialDay.MatchString(spec.Schedule) && e.Dialect == "",
		crontest.Jitter:           e.JitterSeconds != 0,
		crontest.CatchUp:          e.CatchUp != 0,
		crontest.Queue:            e.Queue || e.MaxConcurrent != 0,
		crontest.MissedStarts:     e.MissedStartLimit != 0 || e.OnMissedStartLimit != "",
		crontest.PauseOnFailures:  e.PauseAfterFailures != 0,
		crontest.ManualRuns:       e.Trigger != 0,
		crontest.Backfills:        e.Backfill != nil,
		crontest.Dialects:         e.Dialect != "",
		crontest.ScheduleSets:     e.AlsoAt != nil || e.Except != nil,
		crontest.Bounds:           e.NotBefore != nil || e.NotAfter != nil || e.Phase != nil,
		crontest.PauseOnSuccesses: e.PauseAfterSuccesses != 0,
		crontest.SkippedTicks:     e.KeepEarliest || e.SkipWhileSuspended,
	} {
		if uses {
			used |= feature
		}
	}
	return used
}

func anyFeatures(t *rapid.T) crontest.Feature {
	return crontest.Feature(rapid.Uint32Max(uint32(crontest.AllFeatures)).Draw(t, "features"))
}

func TestSpecsAreValidAndKeepToTheirFeatures(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		features := anyFeatures(t)
		spec := crontest.Specs(features).Draw(t, "spec")
		require.NoError(t, cronctl.Validate("c", spec))
		require.Zero(t, featuresOf(spec)&^features)
	})
}

func TestEditsKeepToTheFeatures(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		features := anyFeatures(t)
		h := crontest.Histories(features, crontest.AllFaults).Draw(t, "history")
		require.NoError(t, h.Err)
		for _, r := range h.Rounds {
			require.Zero(t, featuresOf(r.CronJob.Spec)&^features)
		}
	})
}

func TestSpecsUseEveryFeature(t *testing.T) {
	var used crontest.Feature
	for seed := range 500 {
		used |= featuresOf(crontest.Specs(crontest.AllFeatures).Example(seed))
	}
	assert.Equal(t, crontest.AllFeatures, used)
}

func TestKubernetesSchedulesParseWithRobfig(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		_, err := cron.ParseStandard(crontest.Schedules(crontest.Kubernetes).Draw(t, "schedule"))
		require.NoError(t, err)
	})
}

func TestStatesCanBeDecidedOnAndPrint(t *testing.T) {
	busy := 0
	rapid.Check(t, func(t *rapid.T) {
		state := crontest.States(crontest.AllFeatures, crontest.AllFaults).Draw(t, "state")
		_, err := cronctl.Reconcile(state.CronJob, state.Snapshot)
		require.NoError(t, err)
		for _, run := range state.Snapshot.Running {
			busy++
			require.Contains(t, fmt.Sprintf("%#v", state), "\nrunning "+run.Name)
		}
	})
	assert.Positive(t, busy)
}

func TestSeededHistoryRepeatsAndPrints(t *testing.T) {
	for seed := range uint64(20) {
		h := crontest.SeededHistory(crontest.AllFeatures, crontest.AllFaults, seed)
		text := fmt.Sprintf("%#v", h)
		assert.Equal(t, text, crontest.SeededHistory(crontest.AllFeatures, crontest.AllFaults, seed).GoString())
		assert.Equal(t, 3+len(h.Events), strings.Count(text, "\n"))
	}
}
