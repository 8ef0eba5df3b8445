package jobctl

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestIndexSetText(t *testing.T) {
	assert.Equal(t, "0,1,3-5,7", IndexesOf(7, 5, 4, 3, 1, 0, 0, -1, math.MaxInt32).String())
	for _, c := range []struct{ text, usual, fault string }{
		{"", "", ""},
		{"1-2", "1,2", ""},
		{"+1,02,3", "1-3", ""},
		{"0-2147483646", "0-2147483646", ""},
		{"0,x,2", "", `"x" is neither`},
		{"0,,2", "", `"" is neither`},
		{"0, 1", "", `" 1" is neither`},
		{"-1,1-2-3,4", "", `"-1" is neither`},
		{"5,1-3,2", "", `"1-3" is not above`},
		{"1-1,5-3", "", `"1-1" must end above`},
		{"5-99999999999", "", "beyond the highest"},
	} {
		var set IndexSet
		require.NoError(t, set.UnmarshalText([]byte(c.text)))
		assert.Equal(t, c.usual, set.String(), c.text)
		if parsed, err := ParseIndexSet(c.text); c.fault == "" {
			require.NoError(t, err)
			assert.True(t, parsed.Equal(set))
		} else {
			require.ErrorContains(t, err, c.fault)
		}
	}
}

func TestIndexSetAgreesWithAList(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lists := rapid.SliceOf(rapid.Int32Range(0, 30))
		listA, listB := lists.Draw(t, "a"), lists.Draw(t, "b")
		a, b, n := IndexesOf(listA...), IndexesOf(listB...), rapid.Int32Range(0, 32).Draw(t, "n")
		var union, minus, below []int32
		both := 0
		for i := range int32(32) {
			inA, inB := slices.Contains(listA, i), slices.Contains(listB, i)
			assert.Equal(t, inA, a.Contains(i))
			if inA || inB {
				union = append(union, i)
			}
			if inA && !inB {
				minus = append(minus, i)
			}
			if inA && i < n {
				below = append(below, i)
			}
			if inA && inB {
				both++
			}
		}
		assert.Equal(t, union, slices.Collect(a.union(b).All()))
		assert.Equal(t, IndexesOf(union...), a.union(b))
		assert.Equal(t, IndexesOf(minus...), a.minus(b))
		assert.Equal(t, IndexesOf(below...), a.below(n))
		assert.Equal(t, both, a.overlap(b))
		assert.Equal(t, len(union), a.union(b).Len())
	})
}

func TestIndexSetIterationCanStop(t *testing.T) {
	var got []int32
	for i := range indexesBelow(math.MaxInt32).All() {
		got = append(got, i)
		if i == 2 {
			break
		}
	}
	assert.Equal(t, []int32{0, 1, 2}, got)
}

func FuzzIndexSet(f *testing.F) {
	for _, seed := range []string{"", "0,1,3-5,7", "+1,02", "9-3,,x", "2147483646-2147483648"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var set, back IndexSet
		require.NoError(t, set.UnmarshalText([]byte(text)))
		_, err := ParseIndexSet(text)
		assert.Equal(t, err, set.fault())

		canonical, err := ParseIndexSet(set.String())
		require.NoError(t, err)
		assert.True(t, canonical.Equal(set))

		written, err := set.MarshalText()
		require.NoError(t, err)
		require.NoError(t, back.UnmarshalText(written))
		assert.Equal(t, set, back)
	})
}

func TestIndexSetKeepsTheTextThatItWasReadFrom(t *testing.T) {
	for _, text := range []string{"1-2", "1,2", "1,2,3", "01", "3,1"} {
		var set IndexSet
		require.NoError(t, set.UnmarshalText([]byte(text)))
		back, err := set.MarshalText()
		require.NoError(t, err)
		assert.Equal(t, text, string(back))
	}
}
