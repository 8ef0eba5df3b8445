package jobctl

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/internal/envelope"
)

// storedStatus is what testdata/status-v1.json holds. It uses every part of the format.
func storedStatus() Status {
	at := time.Date(2030, time.January, 1, 12, 0, 0, 0, time.UTC)
	when := func(d time.Duration) instant { return instantOf(at.Add(d)) }
	return Status{
		Conditions: []Condition{{Suspended, False, ReasonResumed, "The Job has resumed", at}},
		StartTime:  at, Active: 3, Ready: 2, Terminating: 1, Succeeded: 4, Failed: 5,
		CompletedIndexes: IndexesOf(0, 5, 6, 7), FailedIndexes: IndexesOf(8),
		Ledger: book{
			header: header{tagOf("uid-1"), 1000, 9, 4, 2, when(time.Minute), when(time.Hour + 7)},
			slots: []slot{
				{number: 1, attempt: 1, state: open},
				{number: 2, attempt: 1, state: open},
				{number: 3, attempt: 9, record: 1},
				{number: 999, attempt: 5, state: open, record: 2},
			},
			histories: []history{{2, 1, when(time.Second)}, {failures: 1}},
			leavers:   []leaver{{3, 8, when(0), bySuspension}, {3, 9, when(0), bySuspension}, {2000, 1, when(time.Millisecond), byRunTimeout}},
			strays:    []stray{{"adopted", when(time.Second), true, byVerdict}, {"twin", when(0), false, byDuplicateIndex}},
		}.seal(),
	}
}

// Users have stored statuses in this format. The file must never be rewritten.
func TestAStatusOfFormat1OpensWhole(t *testing.T) {
	stored, err := os.ReadFile("testdata/status-v1.json")
	require.NoError(t, err)
	var status Status
	require.NoError(t, json.Unmarshal(stored, &status))
	assert.Equal(t, storedStatus(), status)

	written, err := json.Marshal(status)
	require.NoError(t, err)
	assert.JSONEq(t, string(stored), string(written))
}

// A Job that is under way finds its Pods by these names.
func TestPodNamesNeverChange(t *testing.T) {
	names := namer{"job", tagOf("uid-1").text()}
	assert.Equal(t, "job-12-1s31fw-3", names.name(12, 3))
}

func TestADamagedLedgerIsRefused(t *testing.T) {
	sound := storedStatus().Ledger
	text := sound.String()
	for i := range len(text) - 1 { // the last character has spare bits
		flipped := []byte(text)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{flipped, []byte(text[:i+1])} {
			require.Error(t, faultOf(damaged), "%s", damaged)
		}
	}
	require.ErrorContains(t, faultOf([]byte("9"+text[1:])), `has format "9"`)
}

func faultOf(text []byte) error {
	var status Status
	_ = status.Ledger.UnmarshalText(text)
	return status.Err()
}

func TestAnEmptyLedgerIsEmptyText(t *testing.T) {
	ledger := storedStatus().Ledger
	require.NoError(t, ledger.UnmarshalText(nil))
	assert.True(t, ledger.IsZero())
	assert.Empty(t, ledger.String())
}

// sealed gives bits the version and checksum that make them pass for a ledger.
func sealed(bits []byte) []byte { return envelope.Seal(ledgerVersion, slices.Clip(bits)) }

func TestALedgerCannotUnpackPastMaxSlots(t *testing.T) {
	claiming := func(slots int64) error {
		var w bitWriter
		w.bits(0, tagBits)
		for _, n := range []int64{math.MaxInt32, 1, 0, 0} {
			w.number(n)
		}
		w.bits(0, 2) // no times
		w.number(slots)
		w.flag(false)
		for _, n := range []int64{0, slots - 1, 0} {
			w.number(n)
		}
		w.bits(0b111, 3) // open; no leavers; no strays
		return faultOf(sealed(w.finish()))
	}
	require.NoError(t, claiming(MaxSlots))
	require.ErrorIs(t, claiming(MaxSlots+1), envelope.ErrDamaged)
}

func TestNoMoreThanMaxSlotsOpen(t *testing.T) {
	full := book{header: header{owner: tagOf("1"), reach: MaxSlots - 1, peak: 1}, slots: make([]slot, MaxSlots-1)}
	pods := make([]Pod, len(full.slots))
	for i := range int32(len(pods)) {
		full.slots[i], pods[i] = slot{number: i, attempt: 1, state: open}, Pod{Name: "a", Slot: i, Attempt: 1}
	}
	job := Job{Name: "job", UID: "1", Status: Status{Ledger: full.seal()}}
	job.Spec.Parallelism, job.Spec.Template.Spec.RestartPolicy = Ptr[int32](math.MaxInt32), RestartNever
	plan, err := Reconcile(job, Snapshot{Running: pods, Now: time.Unix(1, 0)})
	require.NoError(t, err)
	assert.Len(t, plan.Create, 1)
	assert.Equal(t, ReasonLedgerFull, plan.Wait)
}

func TestSlotsAreFoundHoweverTheyAreSpread(t *testing.T) {
	for _, step := range []int32{1, 3, 1024, 1 << 20} {
		var b book
		for i := range int32(1000) {
			b.slots = append(b.slots, slot{number: i * step * 2})
		}
		sealed := b.seal().book
		for i := range int32(1000) {
			require.EqualValues(t, i, sealed.find(i*step*2))
			require.Equal(t, -1, sealed.find(i*step*2+1))
		}
	}
}

// FuzzStatus reads a status, and a ledger whose checksum is put right so that the
// fuzzer gets past it. Whatever is read must be written back whole, and must give
// a plan or an error.
func FuzzStatus(f *testing.F) {
	stored, err := os.ReadFile("testdata/status-v1.json")
	require.NoError(f, err)
	var w bitWriter
	storedStatus().Ledger.book.write(&w)
	bits := w.finish()
	f.Add(stored, []byte{}, uint8(0))
	f.Add([]byte(`{"succeeded": 1}`), bits, uint8(1))
	f.Add([]byte(`{"conditions": [{"type": "FailureTarget", "status": "True"}]}`), bits, uint8(7))
	f.Fuzz(func(t *testing.T, text, bits []byte, settings uint8) {
		var status Status
		if json.Unmarshal(text, &status) != nil {
			return
		}
		if status.Ledger.UnmarshalText(sealed(bits)) == nil {
			var back Ledger
			require.NoError(t, back.UnmarshalText([]byte(status.Ledger.String())))
			require.True(t, back.Equal(status.Ledger))
		}

		job := Job{Name: "job", UID: "uid-1", Status: status, Deleting: settings&8 != 0}
		job.Spec.Parallelism, job.Spec.Template.Spec.RestartPolicy = Ptr[int32](3), RestartNever
		if settings&1 != 0 {
			job.Spec.Completions = Ptr[int32](10)
		}
		if settings&2 != 0 {
			job.Spec.CompletionMode = Ptr(Indexed)
		}
		if settings&4 != 0 {
			job.Spec.BackoffLimitPerIndex = Ptr[int32](1)
		}
		plan, err := Reconcile(job, Snapshot{
			Running: []Pod{{Name: "a", Slot: 1, Attempt: 1}}, Failed: []Pod{{Name: "b", Slot: 3}},
			Now: time.Date(2030, time.January, 1, 12, 0, 0, 0, time.UTC), Lag: time.Second,
		})
		if err == nil {
			var back Ledger
			require.NoError(t, back.UnmarshalText([]byte(plan.Status.Ledger.String())))
			require.True(t, back.Equal(plan.Status.Ledger))
		}
	})
}
