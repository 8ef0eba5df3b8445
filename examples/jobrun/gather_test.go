package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/jobctl"
)

// staggered returns n entries for --pods, which differ and are in no order. The longest is 100 s and n-1 ms.
func staggered(n int) []string {
	entries := make([]string, n)
	for i := range entries {
		entries[i] = fmt.Sprintf("%dms", 100_000+i*7919%n)
	}
	return entries
}

func TestAWideJobsSuccessesAreGatheredWithoutMovingAnyTime(t *testing.T) {
	pods := append(staggered(1500), "1s")
	got := simulate(job("j", "", "parallelism: 1500, completions: 1500"), "--pods", strings.Join(pods, ","), "-o", "json")
	assert.Empty(t, got.err)
	assert.Equal(t, 101_499*time.Millisecond, got.document(t).Jobs[0].Status.CompletionTime.Sub(startTime))

	pods[0] = "100500ms:1"
	got = simulate(job("j", "", "parallelism: 1500, completions: 1500, backoffLimit: 0"), "--pods", strings.Join(pods, ","), "-o", "json")
	assert.Empty(t, got.err)
	status := got.document(t).Jobs[0].Status
	verdict, _ := status.Verdict()
	assert.Equal(t, jobctl.ReasonBackoffLimitExceeded, verdict.Reason)
	assert.Equal(t, 100_500*time.Millisecond, verdict.LastTransitionTime.Sub(startTime))
	assert.EqualValues(t, 500, status.Succeeded)

	got = simulate(job("j", "", "parallelism: 1500, completions: 1500"), "--pods", strings.Join(staggered(1500), ","), "--for", "100207ms", "-o", "json")
	assert.EqualValues(t, 208, got.document(t).Jobs[0].Status.Succeeded)
}

func TestSuccessorsStartLateOnlyInAWideJobAndANoteSaysSo(t *testing.T) {
	for _, c := range []struct {
		name    string
		width   int
		pods    []string
		someLag bool
	}{
		{"narrow", 1000, staggered(1000), false},
		{"wide", 1001, staggered(1001), true},
		{"wide, with few ends", 1001, staggered(50), false},
	} {
		manifest := job("j", "", fmt.Sprintf("parallelism: %d, completions: %d", c.width, c.width+300))
		got := simulate(manifest, "--pods", strings.Join(c.pods, ","), "-o", "json")
		pods := got.document(t).Jobs[0].Pods
		require.Len(t, pods, c.width+300)
		var ends []time.Time
		for _, pod := range pods {
			ends = append(ends, *pod.Finished)
		}
		slices.SortFunc(ends, time.Time.Compare)
		var longest time.Duration
		for i, pod := range pods[c.width:] {
			lag := pod.Created.Sub(ends[i])
			require.True(t, 0 <= lag && lag <= time.Second, lag)
			longest = max(longest, lag)
		}
		assert.Equal(t, c.someLag, longest > 0, c.name)
		assert.Equal(t, c.someLag, strings.Count(got.err, "simulated late") == 1, c.name)
	}
}

func TestAGatheredEndWaitsNoLongerThanItsShareOfThePodsAge(t *testing.T) {
	// Two Pods at a time take 1 s and 1.5 s in turn, while all the others hang.
	script := strings.Repeat("1000h,", 1000) + strings.Repeat("1s,1501ms,", 150) + "1000h"
	pods := simulate(job("j", "", "parallelism: 1002, completions: 1300"), "--pods", script, "-o", "json").document(t).Jobs[0].Pods[1000:]
	var ends []time.Time
	for _, pod := range pods {
		ends = append(ends, *pod.Finished)
	}
	slices.SortFunc(ends, time.Time.Compare)
	for i, pod := range pods[2:] {
		require.WithinDuration(t, ends[i], *pod.Created, 16*time.Millisecond)
	}
}
