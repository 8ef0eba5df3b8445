package cronctl_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/jobctl"
)

// refused returns the paths in an error, sorted and without repeats.
func refused(t *testing.T, err error) (paths []string) {
	t.Helper()
	if err == nil {
		return nil
	}
	var faults jobctl.FieldErrors
	require.ErrorAs(t, err, &faults)
	for _, fault := range faults {
		paths = append(paths, fault.Path)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// The cases hold what a Kubernetes 1.34 API server answered.
func TestAdmissionCases(t *testing.T) {
	type admissionCase struct {
		Case, Name, Differs string
		Spec                cronctl.Spec
		Valid               bool
		Fields              []string
		Defaulted           map[string]json.RawMessage
	}
	for _, c := range readCases[admissionCase](t, "testdata/admission.jsonl") {
		t.Run(c.Case, func(t *testing.T) {
			cronJob, err := cronctl.New(c.Name, "uid", at("00:00"), c.Spec)
			switch {
			case c.Differs == "refused":
				assert.Equal(t, []string{"spec.schedule"}, refused(t, err))
			case c.Differs == "accepted" || c.Valid:
				require.NoError(t, err)
				var got map[string]json.RawMessage
				data, err := json.Marshal(cronJob.Spec)
				require.NoError(t, err)
				require.NoError(t, json.Unmarshal(data, &got))
				assert.Subset(t, got, c.Defaulted)
			default:
				assert.ElementsMatch(t, c.Fields, refused(t, err))
			}
		})
	}
}

func TestEveryFaultIsReportedAtOnce(t *testing.T) {
	spec := cronctl.Spec{JobTemplate: template(), Settings: settings{
		Schedule: "often", TimeZone: jobctl.Ptr(""), StartingDeadlineSeconds: seconds(-1),
	}}
	spec.JobTemplate.Spec.BackoffLimit = jobctl.Ptr[int32](-1)
	_, err := cronctl.New("", "", time.Time{}, spec)
	assert.Equal(t, []string{
		"metadata.creationTimestamp", "metadata.name", "metadata.uid", "spec.jobTemplate.spec.backoffLimit",
		"spec.schedule", "spec.startingDeadlineSeconds", "spec.timeZone",
	}, refused(t, err))
}

func TestTemplateGetsOnlyTheDefaultOfItsConditionPatterns(t *testing.T) {
	withStatus := func(status jobctl.ConditionStatus) *cronctl.JobTemplate {
		job := template()
		job.Spec.PodFailurePolicy = &jobctl.PodFailurePolicy{Rules: []jobctl.FailureRule{{
			Action:          jobctl.Ignore,
			OnPodConditions: []jobctl.PodCondition{{Type: jobctl.PodDisrupted, Status: status}, {Type: "Ready", Status: jobctl.False}},
		}}}
		return job
	}
	spec := cronctl.Spec{Settings: settings{Schedule: everyFive}, JobTemplate: withStatus("")}
	c, err := cronctl.New("c", "uid", at("00:00"), spec)
	require.NoError(t, err)
	assert.Equal(t, withStatus(jobctl.True), c.Spec.JobTemplate)
	assert.Equal(t, withStatus(""), spec.JobTemplate)
}

func TestBadNamesAndZones(t *testing.T) {
	spec := cronctl.Spec{Settings: settings{Schedule: everyFive}, JobTemplate: template()}
	for _, name := range []string{strings.Repeat("a", 53), "Upper", "a_b", "a-"} {
		assert.Equal(t, []string{"metadata.name"}, refused(t, cronctl.Validate(name, spec)), name)
	}
	for _, name := range []string{"", "local", "America", "America//New_York", "./UTC", "Europe/Berlin/", " UTC"} {
		spec.TimeZone = &name
		assert.Equal(t, []string{"spec.timeZone"}, refused(t, cronctl.Validate("c", spec)), name)
	}
}

func TestAnyTextNamesACronJobWhoseRunsAreNotJobs(t *testing.T) {
	spec := cronctl.Spec{Settings: settings{Schedule: everyFive}}
	for _, name := range []string{"tenant/Nightly_ETL", "été\n", strings.Repeat("a", 253)} {
		c, err := cronctl.New(name, "uid", at("09:58"), spec)
		require.NoError(t, err)
		r := &rig{t: t, CronJob: c}
		assert.Equal(t, name+"-31558200", r.step("10:00").Create[0].Name)
		assert.Len(t, r.step("10:01").Status.Active, 1)

		_, err = c.Update(cronctl.Spec{Settings: spec.Settings, JobTemplate: template()})
		assert.Equal(t, []string{"metadata.name"}, refused(t, err))
	}
	for _, name := range []string{"", "\xff", strings.Repeat("a", 254)} {
		assert.Equal(t, []string{"metadata.name"}, refused(t, cronctl.Validate(name, spec)), name)
	}
}

func TestExtensionsThatMeanNothingAreRefused(t *testing.T) {
	for _, c := range []struct {
		policy cronctl.ConcurrencyPolicy
		ext    extensions
		field  string
	}{
		{"", extensions{JitterSeconds: -1}, "jitterSeconds"},
		{"", extensions{CatchUp: -1}, "catchUp"},
		{"", extensions{MaxConcurrent: -1}, "maxConcurrent"},
		{"", extensions{PauseAfterFailures: -1}, "pauseAfterFailures"},
		{"", extensions{PauseAfterSuccesses: -1}, "pauseAfterSuccesses"},
		{"", extensions{Dialect: "quartz"}, "dialect"},
		{"", extensions{AlsoAt: slices.Repeat([]string{"@daily"}, 31)}, "alsoAt"},
		{"", extensions{Except: slices.Repeat([]string{"@daily"}, 31)}, "except"},
		{"", extensions{NotBefore: when("02:00"), NotAfter: when("01:00")}, "notAfter"},
		{"", extensions{Phase: when("01:00")}, "phase"},
		{"", extensions{KeepEarliest: true, CatchUp: 2}, "keepEarliest"},
		{"", extensions{Resume: -1}, "resume"},
		{"", extensions{Trigger: -1}, "trigger"},
		{"", extensions{MissedStartLimit: 1}, "missedStartLimit"},
		{"", extensions{OnMissedStartLimit: "skip"}, "onMissedStartLimit"},
		{"", extensions{Backfill: backfill(0, "01:00", "02:00")}, "backfill.request"},
		{"", extensions{Backfill: backfill(1, "02:00", "01:00")}, "backfill.to"},
		{"", extensions{Backfill: &cronctl.Backfill{Request: 1, To: at("01:00")}}, "backfill.from"},
		{"", extensions{Queue: true}, "queue"},
		{"", extensions{CatchUp: 3, MaxConcurrent: 2}, "catchUp"},
		{"", extensions{CatchUp: 100, OnMissedStartLimit: cronctl.Pause}, "catchUp"},
		{cronctl.Forbid, extensions{CatchUp: 2}, "catchUp"},
		{cronctl.Forbid, extensions{MaxConcurrent: 2}, "maxConcurrent"},
		{cronctl.Replace, extensions{MaxConcurrent: 2}, "maxConcurrent"},
		{cronctl.Replace, extensions{Queue: true}, "queue"},
		{cronctl.Replace, extensions{CatchUp: 2}, "catchUp"},
	} {
		spec := cronctl.Spec{Settings: settings{Schedule: everyFive, ConcurrencyPolicy: c.policy, Extensions: c.ext}}
		assert.Equal(t, []string{"spec.extensions." + c.field}, refused(t, cronctl.Validate("c", spec)), "%+v", c)
	}
}

func TestUpdateToleratesOnlyWhatWasStored(t *testing.T) {
	update := func(old, edited settings) []string {
		_, err := storedRig(t, old).Update(cronctl.Spec{Settings: edited})
		return refused(t, err)
	}
	plain, prefixed := settings{Schedule: everyFive}, settings{Schedule: "TZ=UTC @daily"}
	onMars := settings{Schedule: everyFive, TimeZone: jobctl.Ptr("Mars/Olympus")}
	assert.Empty(t, update(prefixed, prefixed))
	assert.Empty(t, update(onMars, onMars))
	assert.Equal(t, []string{"spec.schedule"}, update(plain, prefixed))
	assert.Equal(t, []string{"spec.timeZone"}, update(plain, onMars))
	assert.Equal(t, []string{"spec.schedule"}, update(prefixed, settings{Schedule: prefixed.Schedule, TimeZone: jobctl.Ptr("UTC")}))
}

func TestNewSharesNothingWithItsSpec(t *testing.T) {
	spec := cronctl.Spec{JobTemplate: template(), Settings: settings{
		Schedule: everyFive, TimeZone: jobctl.Ptr("UTC"), StartingDeadlineSeconds: seconds(5), Suspend: jobctl.Ptr(true),
		SuccessfulJobsHistoryLimit: jobctl.Ptr[int32](5), FailedJobsHistoryLimit: jobctl.Ptr[int32](5),
		ConcurrencyPolicy: cronctl.Allow, Extensions: extensions{
			Backfill: backfill(1, "01:00", "02:00"), AlsoAt: []string{"@every 1h"}, Except: []string{"@daily"},
			NotBefore: when("01:00"), NotAfter: when("02:00"), Phase: when("03:00"),
		},
	}}
	want := viaJSON(t, spec)
	c, err := cronctl.New("c", "uid", at("00:00"), spec)
	require.NoError(t, err)

	*spec.TimeZone, *spec.StartingDeadlineSeconds, *spec.Suspend = "", 0, false
	*spec.SuccessfulJobsHistoryLimit, *spec.FailedJobsHistoryLimit, *spec.JobTemplate.Spec.Parallelism = 0, 0, 0
	e := &spec.Extensions
	e.Backfill.Request++
	e.AlsoAt[0], e.Except[0], *e.NotBefore, *e.NotAfter, *e.Phase = "", "", time.Time{}, time.Time{}, time.Time{}
	clear(spec.JobTemplate.Metadata.Labels)
	clear(spec.JobTemplate.Metadata.Annotations)
	assert.Equal(t, want, c.Spec)
	assert.Contains(t, c.Spec.GoString(), `"startingDeadlineSeconds":5,`)
}
