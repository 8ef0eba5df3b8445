package jobctl

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestCoarseKeysDoNotChangeAnOrder(t *testing.T) {
	times := rapid.SampledFrom([]time.Time{
		{}, time.Unix(-5, 0), time.Unix(100, 0), time.Unix(100, 1), time.Unix(101, 0), time.Unix(1<<32, 0), time.Unix(1<<33, 0),
	})
	rapid.Check(t, func(t *rapid.T) {
		pods := make([]*Pod, rapid.SampledFrom([]int{5, 33, 80}).Draw(t, "count"))
		for i := range pods {
			pods[i] = &Pod{
				Name: strconv.Itoa(i), Slot: rapid.Int32Range(-1, 9).Draw(t, "slot"), Attempt: rapid.Int32Range(0, 2).Draw(t, "attempt"),
				Phase: Phase(rapid.IntRange(0, 1).Draw(t, "phase")), Ready: rapid.Bool().Draw(t, "ready"),
				ReadyChanged: times.Draw(t, "readyChanged"), Created: times.Draw(t, "created"),
			}
		}
		sortCoarseToFine(pods, coarseRank, compareRank)
		require.True(t, slices.IsSortedFunc(pods, compareRank))
		sortCoarseToFine(pods, func(pod *Pod) int32 { return pod.Slot }, comparePods)
		require.True(t, slices.IsSortedFunc(pods, comparePods))
		require.Len(t, slices.Compact(pods), len(pods))
	})
}
