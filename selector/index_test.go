package selector_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/jobplan/jobplan/selector"
)

func TestIndexAgreesWithScanning(t *testing.T) {
	keys, values := strings.Split("abcdefghijklmn", ""), strings.Split("0123456789xy", "")
	anyOwner, anySelector := rapid.IntRange(0, 200), selectors(keys, values)
	anyPod := rapid.MapOf(rapid.SampledFrom(keys), rapid.SampledFrom(values))
	rapid.Check(t, func(t *rapid.T) {
		var index selector.Index[int]
		model := map[int]selector.Selector{}
		for range 3 {
			for _, s := range rapid.SliceOfN(anySelector, 10, 40).Draw(t, "added") {
				owner := anyOwner.Draw(t, "owner")
				index.Add(owner, s)
				model[owner] = s
			}
			for _, owner := range rapid.SliceOf(anyOwner).Draw(t, "removed") {
				index.Remove(owner)
				delete(model, owner)
			}
			require.Equal(t, len(model), index.Len())
			for _, pod := range rapid.SliceOfN(anyPod, 3, 6).Draw(t, "pods") {
				checkLookup(t, &index, model, pod)
			}
		}
		// One owner stays until last, so that leftovers cannot vanish along with the whole tree.
		var fresh selector.Index[int]
		fresh.Add(-1, selector.MustParse("a=0"))
		index.Add(-1, selector.MustParse("a=0"))
		for owner := range model {
			index.Remove(owner)
		}
		require.Equal(t, fresh.Residue(), index.Residue())
		index.Remove(-1)
		require.Zero(t, index.Residue())
	})
}

func checkLookup(t *rapid.T, index *selector.Index[int], model map[int]selector.Selector, pod labels) {
	var want []int
	for owner, s := range model {
		if s.Matches(pod) {
			want = append(want, owner)
		}
	}
	got := slices.Collect(index.Owners(pod))
	require.ElementsMatch(t, want, got)

	// A second lookup gives the same order, and stops when told to.
	stop := rapid.IntRange(0, len(got)).Draw(t, "stop")
	i := 0
	for owner := range index.Owners(pod) {
		require.Equal(t, got[i], owner)
		i++
		if i == stop {
			break
		}
	}
}

func TestIndexWithRepeatedValues(t *testing.T) {
	s, err := selector.Spec{MatchExpressions: []selector.Requirement{
		{Key: "a", Operator: selector.In, Values: []string{"x", "x"}},
	}}.Compile()
	require.NoError(t, err)
	var index selector.Index[string]
	index.Add("job", s)
	assert.Equal(t, []string{"job"}, slices.Collect(index.Owners(labels{"a": "x"})))
	index.Remove("job")
	assert.Zero(t, index.Residue())
}

func BenchmarkIndexOwners(b *testing.B) {
	for _, size := range []int{100, 10_000} {
		var index selector.Index[int]
		pods := make([]labels, size)
		for i := range size {
			index.Add(i, selector.MustParse(fmt.Sprintf("app=x,job=%d", i)))
			pods[i] = labels{"app": "x", "job": fmt.Sprint(i)}
		}
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				index.Owners(pods[i%size])(func(int) bool { return true })
			}
		})
	}
}
