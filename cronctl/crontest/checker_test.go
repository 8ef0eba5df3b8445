package crontest_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/cronctl/crontest"
	"github.com/jobplan/jobplan/jobctl"
)

type (
	event      = crontest.Event
	settings   = cronctl.Settings
	extensions = cronctl.Extensions
)

func minute(n int) time.Time { return time.Date(2030, 1, 1, 0, n, 0, 0, time.UTC) }

func everyTen(s settings) cronctl.CronJob {
	s.Schedule = "*/10 * * * *"
	return cronctl.CronJob{Name: "c", Created: minute(0), Spec: cronctl.Spec{Settings: s}}
}

func created(at int, run string, tick int) event {
	return event{Time: minute(at), Kind: crontest.Created, Run: run, Tick: minute(tick)}
}

func manual(at int, run string) event {
	return event{Time: minute(at), Kind: crontest.Created, Run: run, Tick: minute(at), Reason: cronctl.ReasonManual, Request: 1}
}

func happened(at int, kind crontest.Kind, run string) event {
	return event{Time: minute(at), Kind: kind, Run: run}
}

func decided(at, wake int) event {
	return event{Time: minute(at), Kind: crontest.Decided, Wake: minute(wake)}
}

func reported(tick int, kind cronctl.Event, reason cronctl.Reason, run string) event {
	return event{Time: minute(tick), Kind: crontest.Reported, Transition: &cronctl.Transition{
		Type: kind, Reason: reason, Run: run, First: minute(tick), Last: minute(tick), Count: 1,
	}}
}

func skipped(at, tick int, reason cronctl.Reason) event {
	e := reported(tick, cronctl.Skipped, reason, "")
	e.Time = minute(at)
	return e
}

func waits(reason cronctl.Reason) event {
	e := decided(1, 10)
	e.Reason = reason
	return e
}

func planned(tick int, run string) event {
	return reported(tick, cronctl.Planned, cronctl.ReasonScheduled, run)
}

// In each case the last event breaks one invariant, and nothing else is wrong.
func TestCheckerNamesTheInvariantThatBroke(t *testing.T) {
	forbid, replace := settings{ConcurrencyPolicy: cronctl.Forbid}, settings{ConcurrencyPolicy: cronctl.Replace}
	edited := everyTen(settings{})
	edited.Spec.Schedule = "*/5 * * * *"
	backfill := extensions{Backfill: &cronctl.Backfill{Request: 1, From: minute(-20), To: minute(-10)}}
	a := created(10, "a", 10)

	var broken crontest.Invariant
	for _, c := range []struct {
		want     crontest.Invariant
		name     string
		settings settings
		events   []event
	}{
		{crontest.AtMostOnce, "a tick twice", settings{}, []event{a, created(11, "b", 10)}},
		{crontest.AtMostOnce, "a name twice", settings{}, []event{a, created(20, "a", 20)}},
		{crontest.AtMostOnce, "a request twice", settings{}, []event{manual(1, "a"), manual(2, "b")}},
		{crontest.OnSchedule, "no tick", settings{}, []event{created(11, "a", 11)}},
		{crontest.OnSchedule, "early", settings{}, []event{created(9, "a", 10)}},
		{crontest.OnSchedule, "before creation", settings{}, []event{created(1, "a", 0)}},
		{crontest.OnSchedule, "before an edit", settings{}, []event{{Time: minute(6), Kind: crontest.Edited, CronJob: &edited}, created(6, "a", 5)}},
		{crontest.NoOverlap, "Forbid", forbid, []event{a, happened(11, crontest.Ended, "a"), manual(12, "m"), created(20, "b", 20)}},
		{crontest.NoOverlap, "Replace", replace, []event{a, happened(11, crontest.Deleted, "a"), manual(11, "m"), created(20, "b", 20)}},
		{crontest.NoOverlap, "maxConcurrent", settings{Extensions: extensions{MaxConcurrent: 2}}, []event{a, manual(11, "m"), created(20, "b", 20)}},
		{crontest.InTime, "late", settings{StartingDeadlineSeconds: jobctl.Ptr[int64](120)}, []event{created(11, "a", 10), created(22, "b", 20)}},
		{crontest.HeldBack, "suspended", settings{Suspend: jobctl.Ptr(true)}, []event{manual(1, "m"), a}},
		{crontest.HeldBack, "paused", settings{Extensions: extensions{PauseAfterFailures: 1}}, []event{reported(1, cronctl.Paused, cronctl.ReasonTooManyFailures, ""), a}},
		{crontest.LeftToFinish, "stopped", forbid, []event{a, happened(11, crontest.Deleted, "a")}},
		{crontest.WakesInTime, "now", settings{}, []event{decided(5, 5)}},
		{crontest.WakesInTime, "oversleeps", settings{}, []event{decided(4, 10), decided(5, 11)}},
		{crontest.WakesInTime, "never", settings{}, []event{happened(5, crontest.Decided, "")}},
		{crontest.NoneDropped, "a tick left", settings{}, []event{decided(10, 20)}},
		{crontest.NoneDropped, "a tick passed over", settings{}, []event{planned(10, "a"), planned(30, "b")}},
		{crontest.NoneDropped, "no reason", settings{}, []event{reported(10, cronctl.Skipped, "", "")}},
		{crontest.NoneDropped, "before an edit", settings{}, []event{reported(15, cronctl.Rescheduled, cronctl.ReasonScheduleEdited, "")}},
		{crontest.NoneDropped, "a manual run", settings{Extensions: extensions{Trigger: 1}}, []event{decided(1, 10)}},
		{crontest.NoneDropped, "a backfill", settings{Extensions: backfill}, []event{decided(1, 10)}},
		{crontest.NoneDropped, "never created", settings{}, []event{planned(10, "a"), happened(11, crontest.Settled, "")}},
		{crontest.TrueReports, "planned twice", settings{}, []event{planned(10, "a"), planned(20, "a")}},
		{crontest.TrueReports, "never planned", settings{}, []event{reported(10, cronctl.Withdrawn, cronctl.ReasonReplaced, "a")}},
		{crontest.TrueReports, "withdrawn, but there", settings{}, []event{planned(10, "a"), a, reported(11, cronctl.Withdrawn, cronctl.ReasonReplaced, "a")}},
		{crontest.TrueReports, "withdrawn, then there", settings{}, []event{planned(10, "a"), reported(10, cronctl.Withdrawn, cronctl.ReasonReplaced, "a"), a}},
		{crontest.TrueReports, "wrong outcome", settings{}, []event{planned(10, "a"), a, happened(11, crontest.Ended, "a"), reported(11, cronctl.Ended, cronctl.ReasonFailed, "a")}},
		{crontest.TrueReports, "skipped early", forbid, []event{skipped(10, 10, cronctl.ReasonAlreadyActive), skipped(19, 20, cronctl.ReasonAlreadyActive)}},
		{crontest.TrueReports, "skipped, with room", settings{}, []event{skipped(10, 10, cronctl.ReasonAlreadyActive)}},
		{crontest.TrueReports, "skipped, but in time", settings{StartingDeadlineSeconds: jobctl.Ptr[int64](120)}, []event{
			skipped(12, 10, cronctl.ReasonMissedDeadline), skipped(21, 20, cronctl.ReasonMissedDeadline),
		}},
		{crontest.TrueReports, "skipped the latest", settings{}, []event{skipped(20, 10, cronctl.ReasonSuperseded), skipped(29, 20, cronctl.ReasonSuperseded)}},
		{crontest.TrueReports, "skipped, below the limit", settings{}, []event{skipped(10, 10, cronctl.ReasonTooManyMissedStarts)}},
		{crontest.TrueReports, "skipped, never paused", settings{}, []event{skipped(10, 10, cronctl.ReasonPaused)}},
		{crontest.TrueReports, "paused unasked", settings{}, []event{reported(1, cronctl.Paused, cronctl.ReasonTooManyMissedStarts, "")}},
		{crontest.TrueReports, "waits, not paused", settings{}, []event{waits(cronctl.ReasonPaused)}},
		{crontest.TrueReports, "waits, with room", settings{}, []event{waits(cronctl.ReasonAlreadyActive)}},
		{crontest.TrueReports, "waits, with ticks to come", settings{}, []event{waits(cronctl.ReasonNoTicks)}},
	} {
		t.Run(c.want.String()+"/"+c.name, func(t *testing.T) {
			checker := crontest.Checker{CronJob: everyTen(c.settings)}
			var violation *crontest.Violation
			require.ErrorAs(t, checker.Check(c.events), &violation)
			assert.Equal(t, c.want, violation.Invariant, violation)
			assert.Equal(t, len(c.events)-1, violation.Position, violation)
			require.ErrorContains(t, violation, c.want.String()+" is broken")

			checker.Invariants = crontest.AllInvariants &^ c.want
			assert.NoError(t, checker.Check(c.events))
		})
		broken |= c.want
	}
	assert.Equal(t, crontest.AllInvariants, broken)
}

func TestCheckerRefusesWhatMakesNoSense(t *testing.T) {
	bad := cronctl.CronJob{}
	for want, e := range map[string]event{
		"never created": happened(1, crontest.Ended, "a"),
		"is unknown":    happened(1, "exploded", "a"),
		"want 5 fields": {Kind: crontest.Edited, CronJob: &bad},
	} {
		err := crontest.Checker{CronJob: everyTen(settings{})}.Check([]event{e})
		require.ErrorContains(t, err, want)
		assert.NotErrorAs(t, err, new(*crontest.Violation))
	}
	assert.ErrorContains(t, crontest.Checker{}.Check([]event{decided(1, 2)}), "want 5 fields")
}

// A history is only worth playing if it shows up a planner that is wrong.
func TestHistoriesCatchAFlawedPlanner(t *testing.T) {
	type flaw func(*cronctl.CronJob, *cronctl.Snapshot)
	for name, c := range map[string]struct {
		want  crontest.Invariant
		fault crontest.Fault
		flaw  flaw
	}{
		"ignores the lag": {crontest.NoOverlap, crontest.LaggingSnapshots, func(_ *cronctl.CronJob, s *cronctl.Snapshot) { s.Lag = 0 }},
		"keeps no ledger": {crontest.NoneDropped, crontest.LostActions, func(c *cronctl.CronJob, _ *cronctl.Snapshot) { c.Status.Ledger = cronctl.Ledger{} }},
		"keeps no status": {crontest.AtMostOnce, crontest.Evictions, func(c *cronctl.CronJob, _ *cronctl.Snapshot) { c.Status = cronctl.Status{} }},
		"runs ahead":      {crontest.OnSchedule, 0, func(_ *cronctl.CronJob, s *cronctl.Snapshot) { s.Now = s.Now.Add(time.Second) }},
		"runs behind":     {crontest.WakesInTime, 0, func(_ *cronctl.CronJob, s *cronctl.Snapshot) { s.Now = s.Now.Add(-time.Second) }},
		"has no deadline": {crontest.InTime, crontest.Outages, func(c *cronctl.CronJob, _ *cronctl.Snapshot) { c.Spec.StartingDeadlineSeconds = nil }},
		"never suspends":  {crontest.HeldBack, crontest.Edits, func(c *cronctl.CronJob, _ *cronctl.Snapshot) { c.Spec.Suspend = nil }},
		"always replaces": {crontest.LeftToFinish, 0, func(c *cronctl.CronJob, _ *cronctl.Snapshot) { c.Spec.ConcurrencyPolicy = cronctl.Replace }},
		"swaps outcomes":  {crontest.TrueReports, 0, func(_ *cronctl.CronJob, s *cronctl.Snapshot) { s.Failed, s.Succeeded = s.Succeeded, s.Failed }},

		"drops every tick": {crontest.TrueReports, 0, func(c *cronctl.CronJob, _ *cronctl.Snapshot) { c.Spec.StartingDeadlineSeconds = jobctl.Ptr[int64](0) }},
		"always forbids":   {crontest.TrueReports, 0, func(c *cronctl.CronJob, _ *cronctl.Snapshot) { c.Spec.ConcurrencyPolicy = cronctl.Forbid }},
		"always suspends":  {crontest.TrueReports, 0, func(c *cronctl.CronJob, _ *cronctl.Snapshot) { c.Spec.Suspend = jobctl.Ptr(true) }},
		"gives up early":   {crontest.TrueReports, crontest.Outages, func(c *cronctl.CronJob, _ *cronctl.Snapshot) { c.Spec.Extensions.MissedStartLimit = 2 }},
		"pauses unasked":   {crontest.TrueReports, 0, func(c *cronctl.CronJob, _ *cronctl.Snapshot) { c.Spec.Extensions.PauseAfterFailures = 1 }},
	} {
		histories := crontest.HistoriesOf(func(cronJob cronctl.CronJob, s cronctl.Snapshot) (cronctl.Plan, error) {
			c.flaw(&cronJob, &s)
			return cronctl.Reconcile(cronJob, s)
		}, crontest.Kubernetes, c.fault)
		var err error
		for seed := 0; seed < 5000 && err == nil; seed++ {
			err = histories.Example(seed).Check(c.want)
		}
		assert.ErrorContains(t, err, c.want.String()+" is broken", "a planner that %s", name)
	}
}

func TestPlannersErrorEndsAHistory(t *testing.T) {
	refusal := errors.New("no")
	h := crontest.HistoriesOf(func(cronctl.CronJob, cronctl.Snapshot) (cronctl.Plan, error) {
		return cronctl.Plan{}, refusal
	}, crontest.AllFeatures, crontest.AllFaults).Example(1)
	require.ErrorIs(t, h.Check(0), refusal)
	assert.Len(t, h.Rounds, 1)
}

func TestEveryMemberOfASetHasAName(t *testing.T) {
	assert.NotContains(t, crontest.AllFeatures.String()+crontest.AllFaults.String()+crontest.AllInvariants.String(), "0x")
	assert.Equal(t, "Backfills Edits TrueReports", crontest.Backfills.String()+" "+crontest.Edits.String()+" "+crontest.TrueReports.String())
}
