package conformance

import (
	"flag"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

var (
	speed  = flag.String("speed", "", "time the contests whose names match this regular expression, and print a table")
	rounds = flag.Int("rounds", 11, "how many samples each median is taken from")
)

// sampleTime is about how long one sample lasts, unless a single call takes longer.
const sampleTime = 40 * time.Millisecond

// A contest is one piece of work, which jobplan and its peers all do.
type contest struct {
	name string
	// large contests take too long to set up for every run of the tests.
	large bool
	// prepare sets the work up, and checks that everyone gets the same result.
	prepare func(*testing.T) lineup
}

type lineup struct {
	ours  []entry
	peers []contender // the fastest counts
	floor timer       // the least that any program could do, if that is known
	// slow work takes seconds, so it gets three samples.
	slow bool
	// within is how many times as slow as the peer we may be, if that does far less for the user.
	within int
}

// timer does the work n times, and returns how long that took.
type timer func(n int) time.Duration

type contender struct {
	name string
	time timer
}

// entry is one of jobplan's ways to do the work, and what it should reach.
type entry struct {
	contender
	ratio      int
	mostAllocs *int
}

func repeat(work func(i int)) timer {
	return func(n int) time.Duration {
		start := time.Now()
		for i := range n {
			work(i)
		}
		return time.Since(start)
	}
}

func contests() []contest {
	return slices.Concat(jobContests(), cronContests(), setContests(), smallContests(), simulationContests(), loopContests())
}

// TestContestsAreFair keeps the benchmarks working, and their work equal. It looks at no time.
func TestContestsAreFair(t *testing.T) {
	for _, c := range contests() {
		if !c.large {
			t.Run(c.name, func(t *testing.T) {
				for _, run := range c.prepare(t).timers() {
					run(1)
				}
			})
		}
	}
}

// TestSpeed prints the rows of docs/performance.md, and logs each target that is missed. That does not fail it.
func TestSpeed(t *testing.T) {
	if *speed == "" {
		t.Skip("give -speed . to time every contest")
	}
	chosen := regexp.MustCompile(*speed)
	fmt.Println("| Work | jobplan | Peer | Its time | Ratio |")
	fmt.Println("|---|--:|---|--:|--:|")
	for _, c := range contests() {
		if chosen.MatchString(c.name) {
			t.Run(c.name, func(t *testing.T) { fmt.Print(c.prepare(t).rows(t, c.name)) })
		}
	}
}

func (l lineup) timers() (all []timer) {
	for _, e := range l.ours {
		all = append(all, e.time)
	}
	for _, p := range l.peers {
		all = append(all, p.time)
	}
	if l.floor != nil {
		all = append(all, l.floor)
	}
	return all
}

func (l lineup) rows(t *testing.T, name string) string {
	samples := *rounds
	if l.slow {
		samples = min(samples, 3)
	}
	times := medians(l.timers(), samples)
	peers := times[len(l.ours):][:len(l.peers)]
	best := slices.Index(peers, slices.Min(peers))
	var b strings.Builder
	for i, e := range l.ours {
		ratio, target := peers[best]/times[i], float64(e.ratio)
		if l.within > 0 {
			target = 1 / float64(l.within)
		}
		fmt.Fprintf(&b, "| %s | %s | %s | %s | %sx |\n", name+e.name, duration(times[i]), l.peers[best].name, duration(peers[best]), rounded(ratio))
		if ratio < target {
			t.Logf("%s missed its target of %sx", name+e.name, rounded(target))
		}
		if e.mostAllocs != nil && allocations(e.time, times[i]) > *e.mostAllocs {
			t.Logf("%s missed its target of %d allocations", name+e.name, *e.mostAllocs)
		}
	}
	for i, p := range l.peers {
		t.Logf("%s took %s", p.name, duration(peers[i]))
	}
	if l.floor != nil {
		t.Logf("the least possible is about %s", duration(times[len(times)-1]))
	}
	return b.String()
}

// medians returns nanoseconds a call. The timers take turns, so a slow spell falls on all alike.
func medians(timers []timer, rounds int) []float64 {
	runtime.GC()
	calls, samples := make([]int, len(timers)), make([][]float64, len(timers))
	for i, run := range timers {
		n, took := 1, run(1)
		for ; took < sampleTime/4; took = run(n) {
			n *= 4
		}
		calls[i] = max(1, int(float64(n)*float64(sampleTime)/float64(took)))
		if took > 5*sampleTime { // so long a call needs no warming up
			samples[i] = []float64{float64(took) / float64(n)}
		}
	}
	for round := range rounds {
		for i, run := range timers {
			if len(samples[i]) == round {
				samples[i] = append(samples[i], float64(run(calls[i]))/float64(calls[i]))
			}
		}
	}
	result := make([]float64, len(timers))
	for i := range samples {
		slices.Sort(samples[i])
		result[i] = samples[i][len(samples[i])/2]
	}
	return result
}

// allocations returns the allocations of a call that takes so many nanoseconds. The least of a few
// counts leaves out those of other goroutines.
func allocations(run timer, nanoseconds float64) int {
	n := max(1, int(float64(time.Millisecond)/nanoseconds))
	count := func() float64 { return testing.AllocsPerRun(1, func() { run(n) }) }
	return int(min(count(), count(), count())/float64(n) + 0.5)
}

func duration(nanoseconds float64) string {
	for _, unit := range []string{"ns", "µs"} {
		if nanoseconds < 999.5 {
			return rounded(nanoseconds) + " " + unit
		}
		nanoseconds /= 1000
	}
	return rounded(nanoseconds) + " ms"
}

func rounded(x float64) string {
	switch {
	case x < 9.995:
		return fmt.Sprintf("%.2f", x)
	case x < 99.95:
		return fmt.Sprintf("%.1f", x)
	}
	return commas(int(x + 0.5))
}

func commas(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", commas(n/1000), n%1000)
}
