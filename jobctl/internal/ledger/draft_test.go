package ledger

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/jobplan/jobplan/internal/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m, 300) }

// naiveSlot is a slot as the obvious implementation, a map, holds it.
type naiveSlot struct {
	Slot
	history History
	seen    bool
}

func TestADraftAgreesWithAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var (
			d          Draft
			stored     *Ledger
			storedText string
			naive      = map[int32]naiveSlot{}
			floor, top int32
		)
		d.Begin(nil, 1, noon)
		// Far-apart numbers collide in the hash table.
		numbers := rapid.SampledFrom([]int32{0, 1, 2, 3, 4, 5, 64, 128, 1 << 20, 1 << 30})
		drawSlot := func(t *rapid.T) (naiveSlot, bool) {
			number := numbers.Draw(t, "slot")
			if s, ok := naive[number]; ok {
				return s, true
			}
			return naiveSlot{Slot: Slot{Attempt: Attempt{number, floor}}}, false
		}
		t.Repeat(map[string]func(*rapid.T){
			"open": func(t *rapid.T) {
				if s, _ := drawSlot(t); !s.Open {
					s.Number, s.Open, s.history.FailedAt = s.Number+1, true, time.Time{}
					naive[s.Slot.Slot], top = s, max(top, s.Number)
					require.Equal(t, s.Attempt, d.Open(s.Slot.Slot))
				}
			},
			"settle": func(t *rapid.T) {
				s, ok := drawSlot(t)
				d.Settle(s.Slot.Slot)
				if ok {
					s.Open, s.seen = false, false
					naive[s.Slot.Slot] = s
				}
			},
			"end": func(t *rapid.T) {
				s, _ := drawSlot(t)
				d.End(s.Slot.Slot)
				delete(naive, s.Slot.Slot)
			},
			"end from": func(t *rapid.T) {
				first := numbers.Draw(t, "first")
				d.EndFrom(first)
				maps.DeleteFunc(naive, func(number int32, _ naiveSlot) bool { return number >= first })
				floor = top
			},
			"fail": func(t *rapid.T) {
				s, ok := drawSlot(t)
				if !ok {
					s.Number++
				}
				s.history = History{Failures: s.history.Failures + 1, FailedAt: noon}
				naive[s.Slot.Slot], top = s, max(top, s.Number)
				d.SetHistory(s.Slot.Slot, s.history)
			},
			"next round": func(t *rapid.T) {
				next := d.Done(0)
				if stored != nil {
					require.Equal(t, storedText, stored.Text(), "the stored ledger is immutable")
				}
				stored = next
				if stored != nil {
					storedText = stored.Text()
					back, err := Parse(storedText)
					require.NoError(t, err)
					require.Equal(t, stored, back)
				}
				d = Draft{}
				d.Begin(stored, 1, noon)
				for _, number := range slices.Sorted(maps.Keys(naive)) {
					s := naive[number]
					shown := rapid.Bool().Draw(t, "shown")
					s.seen = shown && d.See(s.Attempt)
					require.Equal(t, shown && s.Open, s.seen)
					require.False(t, shown && d.See(s.Attempt), "a Pod is seen once")
					naive[number] = s
				}
			},
			"": func(t *rapid.T) {
				var slots []Slot
				var unseen []Attempt
				vacant := 0
				for _, number := range slices.Sorted(maps.Keys(naive)) {
					s := naive[number]
					slots = append(slots, s.Slot)
					if !s.Open {
						vacant++
					} else if !s.seen {
						unseen = append(unseen, s.Attempt)
					}
					require.Equal(t, s.history, d.History(number))
					require.Equal(t, s.Open, d.IsOpen(s.Attempt))
					require.False(t, d.IsOpen(Attempt{number, s.Number - 1}))
				}
				require.Equal(t, slots, slices.Collect(d.Slots()))
				require.Equal(t, unseen, d.UnseenAttempts())
				gotOpen, gotVacant := d.Counts()
				require.Equal(t, []int{len(unseen), len(slots) - vacant, vacant}, []int{d.Unseen(), gotOpen, gotVacant})
			},
		})
	})
}

// Whatever becomes of the Pods that there was room for, the ledger must still fit.
func TestTheRoomThatIsSetAsideCoversEveryEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		budget, gap := rapid.IntRange(100, 2000).Draw(t, "budget"), rapid.Int32Range(1, 3).Draw(t, "gap")
		var d Draft
		d.Begin(nil, 1, noon)
		for opened := true; opened; {
			room := d.Room(budget, MaxSlots, true)
			for opened = false; room.Take(&d, d.NextSlot+gap-1); opened = true {
				d.Open(d.NextSlot + gap - 1)
			}
		}
		for i, a := range d.UnseenAttempts() {
			d.Settle(a.Slot)
			d.AddStopped(a, []string{"", "Surplus", "Uncommon"}[i%3], Unseen)
			d.SetHistory(a.Slot, History{int32(i % 2), int32(1 - i%2), noon.Add(-time.Duration(i))})
		}
		d.squeeze(budget)
		require.LessOrEqual(t, len(d.Done(budget).Text()), budget)
	})
}

func TestNoMoreThanMaxSlotsHaveRoom(t *testing.T) {
	var d Draft
	d.Begin(nil, 1, noon)
	room := d.Room(0, MaxSlots, false)
	for room.Take(&d, d.NextSlot) {
		d.Open(d.NextSlot)
	}
	require.Equal(t, MaxSlots, d.Unseen())
	d.Settle(7)
	require.True(t, room.Take(&d, 7), "a slot that the ledger has can be tried again")
}
