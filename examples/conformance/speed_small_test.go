package conformance

import (
	"fmt"
	"slices"
	"testing"
	"time"

	cenkalti "github.com/cenkalti/backoff/v5"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/jobplan/jobplan/backoff"
	"github.com/jobplan/jobplan/selector"
)

func smallContests() (all []contest) {
	selectors := [][2]string{
		{"one term", selector.ControllerUIDLabel + "=" + uidOf(0)},
		{"three terms", "app=render,tier!=web,job-name"},
		{"sets", "app in (encode,render,upload),tier notin (cache,web),!canary,priority>3"},
	}
	for _, s := range selectors {
		all = append(all, contest{"parse a selector, " + s[0], false, func(*testing.T) lineup { return parseContest(s[1]) }})
	}
	for _, s := range selectors {
		all = append(all, contest{"match a selector, " + s[0], false, func(t *testing.T) lineup { return matchContest(t, s[1]) }})
	}
	return append(all, contest{"find a Pod's Job among 10,000", false, ownerContest}, contest{"one backoff delay", false, backoffContest})
}

func uidOf(job int) string {
	return fmt.Sprintf("%08x-7d1c-4b7e-9a55-0c2f6e8d41b3", uint32(job*2654435761))
}

// labelsOf returns the labels of a Pod of one of many Jobs.
func labelsOf(job int) map[string]string {
	set, _ := selector.ForJob(fmt.Sprint("job-", job), uidOf(job))
	set["app"], set["tier"], set["priority"] = "render", []string{"batch", "web"}[job%2], "5"
	return set
}

func parseContest(text string) lineup {
	return lineup{
		ours:  []entry{{contender{"", repeat(func(int) { must(selector.Parse(text)) })}, 3, nil}},
		peers: []contender{{"apimachinery", repeat(func(int) { must(labels.Parse(text)) })}},
	}
}

// matchContest takes turns with a Pod that matches and one that does not.
func matchContest(t *testing.T, text string) lineup {
	pods := [2]map[string]string{labelsOf(0), labelsOf(1)}
	ours, theirs := selector.MustParse(text), must(labels.Parse(text))
	for i, pod := range pods {
		require.Equal(t, i == 0, ours.Matches(pod))
		require.Equal(t, i == 0, theirs.Matches(labels.Set(pod)))
	}
	return lineup{
		ours:  []entry{{contender{"", repeat(func(i int) { tally(ours.Matches(pods[i&1])) })}, 1, nil}},
		peers: []contender{{"apimachinery", repeat(func(i int) { tally(theirs.Matches(labels.Set(pods[i&1]))) })}},
	}
}

func tally(yes bool) {
	if yes {
		sink++
	}
}

// ownerContest finds all the owners of a Pod of each Job in turn. The peer's selectors are compiled
// beforehand.
func ownerContest(t *testing.T) lineup {
	const jobs = 10_000
	var index selector.Index[int]
	var scanned []labels.Selector
	var pods []map[string]string
	for job := range jobs {
		_, spec := selector.ForJob(fmt.Sprint("job-", job), uidOf(job))
		index.Add(job, must(spec.Compile()))
		scanned = append(scanned, must(labels.ValidatedSelectorFromSet(spec.MatchLabels)))
		pods = append(pods, labelsOf(job*7919%jobs))
	}
	scan := func(pod labels.Set) (owner int) {
		for job, s := range scanned {
			if s.Matches(pod) {
				owner = job
			}
		}
		return owner
	}
	require.Equal(t, []int{scan(pods[1])}, slices.Collect(index.Owners(pods[1])))
	return lineup{
		ours: []entry{{contender{"", repeat(func(i int) {
			for owner := range index.Owners(pods[i%jobs]) {
				sink += owner
			}
		})}, 500, nil}},
		peers: []contender{{"apimachinery, scanning", repeat(func(i int) { sink += scan(pods[i%jobs]) })}},
	}
}

// backoffContest goes through the Job controller's first eight delays, again and again.
func backoffContest(t *testing.T) lineup {
	curve := backoff.Job()
	peer := &cenkalti.ExponentialBackOff{InitialInterval: 10 * time.Second, Multiplier: 2, MaxInterval: 10 * time.Minute}
	theirs := func(i int) time.Duration {
		if i%8 == 0 {
			peer.Reset()
		}
		return peer.NextBackOff()
	}
	for i := range 16 {
		require.Equal(t, theirs(i), curve.Delay(i%8+1))
	}
	return lineup{
		ours:  []entry{{contender{"", repeat(func(i int) { sink += int(curve.Delay(i%8 + 1)) })}, 1, ptr.To(0)}},
		peers: []contender{{"cenkalti/backoff", repeat(func(i int) { sink += int(theirs(i)) })}},
	}
}
