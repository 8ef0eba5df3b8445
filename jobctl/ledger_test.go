package jobctl_test

import (
	"encoding/json"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/internal/envelope"
	"github.com/jobplan/jobplan/jobctl"
)

// Users have stored statuses in this format. The file must never be rewritten. The tests of
// internal/ledger compare every part of its ledger.
func TestAStatusOfFormat1OpensWhole(t *testing.T) {
	stored, err := os.ReadFile("testdata/status-v1.json")
	require.NoError(t, err)
	job := jobOf(t, `"parallelism": 3, "completions": 1000, "backoffLimitPerIndex": 9`+indexed)
	require.NoError(t, json.Unmarshal(stored, &job.Status))
	assert.Equal(t, jobctl.Status{
		Conditions: []jobctl.Condition{{
			Type: jobctl.Suspended, Status: jobctl.False, Reason: jobctl.ReasonResumed, Message: "The Job has resumed", LastTransitionTime: noon,
		}},
		StartTime: noon, Active: 3, Ready: 2, Terminating: 1, Succeeded: 4, Failed: 5,
		CompletedIndexes: jobctl.IndexesOf(0, 5, 6, 7), FailedIndexes: jobctl.IndexesOf(8), Ledger: job.Status.Ledger,
	}, job.Status)
	assert.Equal(t, job.Status, reloaded(t, job.Status))

	// A Job that is under way finds its Pods by these names, so they can never change either.
	assert.Equal(t, []jobctl.Creation{
		{Name: "job-1-1s31fw-1", Slot: 1, Attempt: 1}, {Name: "job-2-1s31fw-1", Slot: 2, Attempt: 1},
		{Name: "job-999-1s31fw-5", Slot: 999, Attempt: 5, Failures: 1},
	}, step(t, &job, jobctl.Snapshot{Now: at(7200)}).Create)
}

func TestALedgerWithoutContentsSaysWhy(t *testing.T) {
	for text, want := range map[string]string{"": "is empty", "2.AAAA": "is damaged", "9.AAAA": `has format "9"`} {
		var ledger jobctl.Ledger
		require.NoError(t, ledger.UnmarshalText([]byte(text)))
		assert.Contains(t, ledger.Describe(), want)
		assert.Equal(t, text, ledger.String())
		assert.Equal(t, text == "", ledger.IsZero())
	}
}

// FuzzStatus reads a status, and a ledger whose checksum is put right so that the
// fuzzer gets past it. Whatever is read must give an error, or a plan that can be stored.
func FuzzStatus(f *testing.F) {
	stored, err := os.ReadFile("testdata/status-v2.json")
	require.NoError(f, err)
	var fields struct{ Ledger string }
	require.NoError(f, json.Unmarshal(stored, &fields))
	version, bits, err := envelope.Open(9, fields.Ledger)
	require.NoError(f, err)
	f.Add(stored, bits, uint8(0))
	f.Add([]byte(`{"succeeded": 1}`), bits, uint8(1))
	f.Add([]byte(`{"conditions": [{"type": "FailureTarget", "status": "True"}]}`), bits, uint8(7))
	f.Fuzz(func(t *testing.T, text, bits []byte, settings uint8) {
		job := jobOf(t, `"parallelism": 3`)
		if json.Unmarshal(text, &job.Status) != nil {
			return
		}
		require.NoError(t, job.Status.Ledger.UnmarshalText([]byte(envelope.Seal(version, slices.Clip(bits)))))
		job.Deleting = settings&8 != 0
		if settings&1 != 0 {
			job.Spec.Completions = jobctl.Ptr[int32](10)
		}
		if settings&2 != 0 {
			job.Spec.CompletionMode = jobctl.Ptr(jobctl.Indexed)
		}
		if settings&4 != 0 {
			job.Spec.BackoffLimitPerIndex = jobctl.Ptr[int32](1)
		}
		plan, err := jobctl.Reconcile(job, jobctl.Snapshot{
			Running: pods{{Name: "a", Slot: 1, Attempt: 1}}, Failed: pods{{Name: "b", Slot: 3}}, Now: noon, Lag: time.Second,
		})
		if err == nil {
			require.True(t, reloaded(t, plan.Status.Ledger).Equal(plan.Status.Ledger))
		}
	})
}
