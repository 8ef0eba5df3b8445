package ledger

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestTheTableFindsSlotsHoweverFarApartTheyLie(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number := rapid.OneOf(rapid.Int32Range(0, 300), rapid.Int32Range(0, math.MaxInt32), rapid.Map(rapid.Int32Range(0, 99), func(n int32) int32 { return n << 16 }))
		numbers := slices.Compact(slices.Sorted(slices.Values(rapid.SliceOf(number).Draw(t, "slots"))))
		slots := make([]packed, len(numbers))
		for i, n := range numbers {
			slots[i] = Attempt{n, 1}.pack()
		}
		table := newTable(slots)
		for _, n := range slices.Concat(numbers, rapid.SliceOf(number).Draw(t, "others"), []int32{-1}) {
			require.Equal(t, slices.Index(numbers, n), table.find(n))
		}
	})
}
