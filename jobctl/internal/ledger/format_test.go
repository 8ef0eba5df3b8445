package ledger

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/jobplan/jobplan/internal/envelope"
)

var noon = time.Date(2030, time.January, 1, 12, 0, 0, 0, time.UTC)

// everyPart returns a ledger that uses every part of a version of the format.
func everyPart(version int) *Ledger {
	l := &Ledger{
		Header: Header{
			Owner: 0x38f08f21, NextSlot: 1000, TopAttempt: 9, Floor: 4,
			Streak: 2, LastFailure: noon.Add(time.Minute), StoppedAsking: noon.Add(time.Hour + 7),
		},
		slots:     []packed{Attempt{1, 1}.pack() | isOpen, Attempt{2, 1}.pack() | isOpen, Attempt{3, 9}.pack(), Attempt{999, 5}.pack() | isOpen},
		histories: map[int32]History{3: {2, 1, noon.Add(time.Second)}, 999: {Failures: 1}},
		stopped: map[Attempt]record{
			{3, 8}: {reason: "JobSuspended", since: noon}, {3, 9}: {reason: "JobSuspended", since: noon},
			{2000, 1}: {reason: "RunTimeout", since: noon.Add(time.Millisecond)},
		},
		adopted: map[string]record{"adopted": {since: noon.Add(time.Second), gone: true}, "twin": {reason: "DuplicateIndex", since: noon}},
		open:    3,
	}
	l.table = newTable(l.slots)
	if version >= 2 {
		l.stopped[Attempt{4, 1}], l.stopped[Attempt{5, 1}] = record{reason: "Preempted"}, record{reason: "Uncommon", since: noon}
		l.AwaitingReady, l.RanBefore = noon.Add(time.Minute), time.Hour+1
		l.corrections = map[uint64]time.Time{1<<KeyBits - 1: noon}
	}
	return l
}

func fixture(t testing.TB, name string) string {
	text, err := os.ReadFile("../../testdata/" + name)
	require.NoError(t, err)
	var status struct{ Ledger string }
	require.NoError(t, json.Unmarshal(text, &status))
	return status.Ledger
}

// Users have stored ledgers like these. The file of a released version must never be rewritten.
func TestEveryVersionOpensWhole(t *testing.T) {
	for version, name := range map[int]string{1: "status-v1.json", 2: "status-v2.json"} {
		l, err := Parse(fixture(t, name))
		require.NoError(t, err, everyPart(version).Text())
		assert.Equal(t, everyPart(version), l)
	}
	assert.Equal(t, fixture(t, "status-v2.json"), everyPart(2).Text())
}

func TestDamagedTextIsRefused(t *testing.T) {
	text := everyPart(version).Text()
	for i := range len(text) - 1 { // the last character has spare bits
		flipped := []byte(text)
		flipped[i] ^= 1
		for _, damaged := range []string{string(flipped), text[:i+1]} {
			_, err := Parse(damaged)
			require.Error(t, err, damaged)
		}
	}
}

func TestTextCannotUnpackPastMaxSlots(t *testing.T) {
	claiming := func(slots int32) error {
		l := Ledger{Header: Header{NextSlot: math.MaxInt32, TopAttempt: 1}, slots: make([]packed, slots)}
		for i := range slots {
			l.slots[i] = Attempt{i, 1}.pack()
		}
		_, err := Parse(l.Text())
		return err
	}
	require.NoError(t, claiming(MaxSlots))
	require.ErrorIs(t, claiming(MaxSlots+1), envelope.ErrDamaged)
}

func TestDescribeShowsEveryPart(t *testing.T) {
	assert.Equal(t, `slots 1-2: attempt 1 is open
slot 3: attempt 9 is settled, after 2 counted and 1 ignored failures, the last at 2030-01-01T12:00:01Z
slot 999: attempt 5 is open, after 1 counted and 0 ignored failures
slot 3: attempt 8 is stopped (JobSuspended), and may still run
slot 3: attempt 9 is stopped (JobSuspended), and may still run
slot 4: attempt 1 is stopped (Preempted), and may still run
slot 5: attempt 1 is stopped (Uncommon), and may still run
slot 2000: attempt 1 is stopped (RunTimeout), and may still run
the adopted Pod adopted is settled
the adopted Pod twin is settled
failures in a row: 2, the last at 2030-01-01T12:01:00Z
no unseen Pod has been asked for since 2030-01-01T13:00:00.000000007Z
the gang has not been ready since 2030-01-01T12:01:00Z
the Job ran for 1h0m0.000000001s before its last suspension
timers that started ahead of the clock: 1
the next new slot is 1000`, everyPart(2).Describe())
}

// FuzzParse puts the checksum right, so that the fuzzer gets past it.
func FuzzParse(f *testing.F) {
	for _, name := range []string{"status-v1.json", "status-v2.json"} {
		found, packed, err := envelope.Open(version, fixture(f, name))
		require.NoError(f, err)
		f.Add(found, packed)
	}
	f.Fuzz(func(t *testing.T, version int, packed []byte) {
		if l, err := Parse(envelope.Seal(version, slices.Clip(packed))); err == nil {
			back, err := Parse(l.Text())
			require.NoError(t, err)
			require.Equal(t, l, back)
		}
	})
}

func TestSlotsComeBackWhateverTheSizeOfTheirNumbers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number := func(least int32) int32 {
			return max(least, rapid.Int32Range(0, math.MaxInt32-1).Draw(t, "number")>>rapid.IntRange(0, 30).Draw(t, "shift"))
		}
		var want []Slot
		l := Ledger{Header: Header{NextSlot: math.MaxInt32, TopAttempt: math.MaxInt32}}
		for next := number(0); next < math.MaxInt32-100 && len(want) < 100; next += min(number(0), math.MaxInt32-next) {
			s := Slot{Attempt{next, number(1)}, rapid.Bool().Draw(t, "open")}
			for range rapid.IntRange(1, 20).Draw(t, "length") {
				want, l.slots = append(want, s), append(l.slots, s.pack())
				s.Slot++
			}
			next = s.Slot
		}
		read, err := Parse(l.Text())
		require.NoError(t, err)
		var d Draft
		d.Begin(read, 0, noon)
		require.Equal(t, want, slices.Collect(d.Slots()))
	})
}
