package conformance

import (
	"flag"
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var (
	full      = flag.Bool("full", false, "run every case, not only the share that CI runs")
	firstSeed = flag.Uint64("seed", 0, "the seed of the first case")
	cases     = flag.Uint64("cases", 0, "run this many cases of each test, and do not insist on coverage")
)

// suite is a run of generated cases, each a function of its seed.
type suite struct {
	share, all uint64
	// features each have to come up, and in a full run so do excuses.
	features, excuses []string
}

func (s suite) run(t *testing.T, try func(seed uint64) finding) {
	n := s.share
	if *cases > 0 {
		n = *cases
	} else if *full {
		n = s.all
	}
	features, excuses := map[string]int{}, map[string]int{}
	symptoms, shortest := map[string]int{}, map[string]string{}
	var beats, forked, mismatches int
	for seed := *firstSeed; seed < *firstSeed+n; seed++ {
		found := try(seed)
		count(features, found.features)
		count(excuses, found.excuses)
		if beats += found.beats; found.forked {
			forked++
		}
		if found.mismatch == "" {
			continue
		}
		mismatches++
		symptoms[found.symptom]++
		text := fmt.Sprintf("-run '^%s$' -seed %d -cases 1\n%s", t.Name(), seed, found.mismatch)
		if old, ok := shortest[found.symptom]; !ok || len(text) < len(old) {
			shortest[found.symptom] = text
		}
	}
	for _, symptom := range slices.Sorted(maps.Keys(shortest)) {
		t.Errorf("%d mismatches in %s; the shortest is %s", symptoms[symptom], symptom, shortest[symptom])
	}
	t.Logf("%d cases, %d comparisons that agreed, %d cases cut short by an excuse, %d mismatches\nexcuses:\n%sfeatures:\n%s",
		n, beats, forked, mismatches, listCounts(excuses), listCounts(features))
	if *cases == 0 {
		assert.Empty(t, missing(features, s.features), "features that never came up")
	}
	if *cases == 0 && *full {
		assert.Empty(t, missing(excuses, s.excuses), "excuses that were never needed")
	}
}

func count(totals map[string]int, seen map[string]bool) {
	for name := range seen {
		totals[name]++
	}
}

func missing(totals map[string]int, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return totals[name] > 0 })
}

func listCounts(totals map[string]int) string {
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(totals)) {
		fmt.Fprintf(&b, "%8d  %s\n", totals[name], name)
	}
	return b.String()
}

// dice is a source of choices.
type dice struct{ *rand.Rand }

// diceFor returns the same choices for the same seed and subject, whatever was drawn elsewhere.
func diceFor(seed uint64, subject string) dice {
	h := fnv.New64a()
	fmt.Fprint(h, seed, subject)
	return dice{rand.New(rand.NewPCG(seed, h.Sum64()))}
}

func (d dice) percent(n int) bool       { return d.IntN(100) < n }
func (d dice) between(lo, hi int) int   { return lo + d.IntN(hi-lo+1) }
func (d dice) count(lo, hi int32) int32 { return lo + d.Int32N(hi-lo+1) }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// maybe returns one of the choices so many times in a hundred, and otherwise nil.
func maybe[T any](d dice, percent int, choices ...T) *T {
	if !d.percent(percent) {
		return nil
	}
	choice := pick(d, choices...)
	return &choice
}

// some returns from lo to hi values.
func some[T any](d dice, lo, hi int, draw func() T) (values []T) {
	for range d.between(lo, hi) {
		values = append(values, draw())
	}
	return values
}
