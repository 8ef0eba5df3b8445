package cronctl_test

import (
	"encoding/binary"
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/internal/envelope"
	"github.com/jobplan/jobplan/jobctl"
)

// busyRig is in the middle of everything: a failure, a run seen, a run planned, and requests that wait.
func busyRig(t *testing.T) *rig {
	r := newRig(t, settings{
		Schedule: everyFive, TimeZone: jobctl.Ptr("Europe/Berlin"),
		Extensions: extensions{MaxConcurrent: 2, Queue: true, CatchUp: 5, Resume: 2, Backfill: backfill(3, "01:00", "01:10")},
	})
	r.expect("10:00", "10:00", "01:00")
	r.fail("10:01")
	r.decide("10:10")
	r.Spec.Extensions.Trigger = 4
	r.decide("10:11")
	return r
}

// The fixture was written by the first release. Never write it again: users have stored its like.
func TestStatusOfFormat1StillOpens(t *testing.T) {
	data, err := os.ReadFile("testdata/status-v1.json")
	require.NoError(t, err)
	r := busyRig(t)
	want := r.Status
	r.Status = cronctl.Status{}
	require.NoError(t, json.Unmarshal(data, &r.Status))
	assert.Equal(t, want.Ledger.Describe(), r.Status.Ledger.Describe())
	want.Ledger = r.Status.Ledger
	assert.Equal(t, want, r.Status)

	r.expect("10:12", "10:05")
	r.reported()
	r.succeed("10:13")
	r.succeed("10:13")
	r.expect("10:13", "10:13", "10:10")
	r.succeed("10:14")
	r.expect("10:14", "01:05")
}

func TestLedgerDescribesItself(t *testing.T) {
	assert.Equal(t, `ticks are dealt with up to 2030-01-01T10:05:00Z
ticks are waiting up to 2030-01-01T10:10:00Z
failures in a row: 1, the last at 2030-01-01T10:01:00Z
manual run 4 waits for room
backfill 3 has got to 2030-01-01T01:00:00Z of 2030-01-01T01:10:00Z
run c-r874464817 for 2030-01-01T01:00:00Z (Backfill) is running since 2030-01-01T10:10:00Z
run c-31558205 for 2030-01-01T10:05:00Z (Scheduled) is to be created since 2030-01-01T10:05:00Z`, busyRig(t).Status.Ledger.Describe())
}

func TestAnUnchangedScheduleInALedgerOfFormat1IsNoEdit(t *testing.T) {
	for schedule, ledger := range map[string]string{
		"@every 2m":        "1.AWMDdWlkq_nxpbjx8_Nc14TB4In5iJxMqLe5w-4BqLe5w-4BoLi5w-4BAAAAAAAAAAAAAAAAAG66iKE",
		"0 10 L * TUE,5#2": "1.AWMDdWlk8_jy6MO167Qd14TB4In5iJxMqLe5w-4BqLe5w-4BoLi5w-4BAAAAAAAAAAAAAAAAAHMLBVI",
		// The first release took this spelling for a fixed time, and stored another hash for it.
		"0 0-23 * * *": "1.AWMDdWlk0ZfNytPQkdgF14TB4In5iJxMqLe5w-4BqLe5w-4BoLi5w-4BAAAAAAAAAAAAAAAAAIK28Wo",
	} {
		r := newRig(t, settings{Schedule: schedule})
		require.NoError(t, r.Status.Ledger.UnmarshalText([]byte(ledger)))
		r.expect("10:01", "10:00")
		r.reported("Planned Scheduled")
	}
}

// The rig uses what version 2 added: it has caught up, counted a success, skipped ticks and seen
// the clock go back. Once that version is released, never write the fixture again.
func TestStatusOfFormat2IsWrittenAndReadAsPinned(t *testing.T) {
	r := newRig(t, settings{Schedule: "30 H/5 * * * * 2030", Extensions: extensions{
		Dialect: cronctl.Nomad, AlsoAt: []string{"@every 1h"}, Except: []string{"* 3 * * *"}, Phase: when("00:20"),
		NotBefore: when("09:00"), NotAfter: when("23:00"), CatchUp: 2, PauseAfterSuccesses: 5,
	}})
	r.expect("09:58", "09:49:30", "09:54:30")
	r.succeed("09:59")
	r.decide("11:00")
	r.decide("10:30")

	data, err := os.ReadFile("testdata/status-v2.json")
	require.NoError(t, err)
	written, err := json.MarshalIndent(r.Status, "", "  ")
	require.NoError(t, err)
	assert.JSONEq(t, string(data), string(written))
	var read cronctl.Status
	require.NoError(t, json.Unmarshal(data, &read))
	assert.Equal(t, r.Status, read)
}

func TestNewAndUpdateLeaveTheStatusEmpty(t *testing.T) {
	r := newRig(t, settings{Schedule: everyFive})
	updated, err := r.Update(cronctl.Spec{Settings: settings{Schedule: "@hourly"}})
	require.NoError(t, err)
	assert.Zero(t, r.Status)
	assert.Zero(t, updated.Status)
}

func TestLedgerOfAnotherCronJobIsIgnored(t *testing.T) {
	r := storedRig(t, settings{Schedule: everyFive})
	r.UID, r.Created, r.Status = "another", at("12:01"), busyRig(t).Status
	r.expect("12:02")
	r.reported()
	assert.Empty(t, r.Status.Active)
	assert.Zero(t, r.Status.ConsecutiveFailures)
}

func TestDamagedLedgerIsRefused(t *testing.T) {
	r := busyRig(t)
	ledger := &r.Status.Ledger
	text := ledger.String()
	fault := func(text string) error {
		require.NoError(t, ledger.UnmarshalText([]byte(text)))
		updated, err := r.Update(r.Spec)
		require.NoError(t, err)
		require.Equal(t, text, viaJSON(t, updated.Status).Ledger.String(), "the text is kept")
		_, err = cronctl.Reconcile(updated, r.Snapshot)
		require.ErrorAs(t, err, new(*jobctl.UnreadableError))
		return err
	}
	for i := 1; i < len(text); i++ {
		require.ErrorContains(t, fault(text[:i]), "damaged")
	}
	require.ErrorContains(t, fault(text[:20]+"AA"+text[22:]), "damaged")
	require.ErrorContains(t, fault("9"+text[1:]), `format "9"`)

	require.NoError(t, ledger.UnmarshalText(nil))
	assert.True(t, ledger.IsZero())
	assert.Empty(t, ledger.String())
}

func TestLedgerWithAnOverlongNameIsRefused(t *testing.T) {
	for length, want := range map[int]error{253: nil, 254: envelope.ErrDamaged} {
		const zeroFields = 19
		packed := append(binary.AppendUvarint(nil, uint64(length)), make([]byte, length+zeroFields)...)
		var status cronctl.Status
		require.NoError(t, status.Ledger.UnmarshalText([]byte(envelope.Seal(1, packed))))
		assert.ErrorIs(t, status.Err(), want)
	}
}

func TestLedgerStaysSmall(t *testing.T) {
	c, _ := idle(t, nil, 1000)
	assert.Less(t, len(c.Status.Ledger.String()), 22*1000)
}

func TestStatusDeepCopy(t *testing.T) {
	status := busyRig(t).Status
	copied := status.DeepCopy()
	require.True(t, copied.Equal(status))
	copied.Active[0].Name = "other"
	assert.False(t, copied.Equal(status))

	assert.Nil(t, (*cronctl.Status)(nil).DeepCopy())
	assert.Nil(t, (*cronctl.Settings)(nil).DeepCopy())
}

// FuzzLedger gives its input a right checksum, so that the reader and Reconcile have to cope with it.
func FuzzLedger(f *testing.F) {
	c, snapshot := idle(f, nil, 2)
	version, packed, err := envelope.Open(9, c.Status.Ledger.String())
	require.NoError(f, err)
	for i := range packed {
		f.Add(packed[:i+1])
		f.Add(append(append(packed[:i:i], 0x7f), packed[i+1:]...))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		stored := c
		require.NoError(t, stored.Status.Ledger.UnmarshalText([]byte(envelope.Seal(version, slices.Clip(data)))))
		if stored.Status.Err() != nil {
			return
		}
		plan, err := cronctl.Reconcile(stored, snapshot)
		require.NoError(t, err)
		require.Equal(t, plan.Status, viaJSON(t, plan.Status))
	})
}
