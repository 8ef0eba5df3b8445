package jobctl

import (
	"math"
	"math/rand/v2"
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
		// The larger sets have enough ranges to fill several chunks.
		size, random := rapid.SampledFrom([]int32{8, 32, 2500}).Draw(t, "size"), rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		from, n := rapid.Int32Range(0, size).Draw(t, "from"), rapid.Int32Range(0, size).Draw(t, "n")
		densityA, densityB := rapid.IntRange(0, 4).Draw(t, "density of a"), rapid.IntRange(0, 4).Draw(t, "density of b")
		var listA, listB, union, minus, below []int32
		both := 0
		for i := range size {
			inA, inB := random.IntN(4) < densityA, i >= from && random.IntN(4) < densityB
			for list, has := range map[*[]int32]bool{&listA: inA, &listB: inB, &union: inA || inB, &minus: inA && !inB, &below: inA && i < n} {
				if has {
					*list = append(*list, i)
				}
			}
			if inA && inB {
				both++
			}
		}
		a, b := spansOf(listA), spansOf(listB)
		assert.Equal(t, union, slices.Collect(IndexSet{spans: a.union(b)}.All()))
		assert.Equal(t, spansOf(union), a.union(b))
		assert.Equal(t, spansOf(listA), a, "a set never changes")
		assert.Equal(t, len(union) == len(listA), IndexSet{spans: a}.Equal(IndexSet{spans: a.union(b)}))
		assert.Equal(t, spansOf(minus), a.minus(&b))
		assert.Equal(t, spansOf(below), a.below(n))
		assert.Equal(t, both, a.overlap(&b))
		assert.EqualValues(t, len(below), a.countBelow(n))
		assert.Equal(t, slices.Contains(listA, n), IndexSet{spans: a}.Contains(n))
		assert.Equal(t, len(union), IndexSet{spans: a.union(b)}.Len())
	})
}

func TestIndexSetIterationCanStop(t *testing.T) {
	var got []int32
	for i := range (IndexSet{spans: spans{top: []span{{hi: math.MaxInt32}}}}).All() {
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

func TestTheEmptySetContainsNoNegativeIndex(t *testing.T) {
	assert.False(t, IndexSet{}.Contains(-1))
}
