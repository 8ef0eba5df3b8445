package jobctl_test

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/jobctl"
)

// allocated returns the bytes that a function allocates, at the least.
func allocated(run func()) uint64 {
	least := ^uint64(0)
	for range 3 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		run()
		runtime.ReadMemStats(&after)
		least = min(least, after.TotalAlloc-before.TotalAlloc)
	}
	return least
}

func TestAnIdleReconcileAllocatesOnce(t *testing.T) {
	for _, fields := range []string{"", indexed, indexed + `, "activeDeadlineSeconds": 9000, ` + ignoreRule} {
		for _, n := range []int{10, 1000, 10_000} {
			job, pods := working(t, n, fields)
			var plan jobctl.Plan
			allocs := testing.AllocsPerRun(10, func() {
				plan, _ = jobctl.Reconcile(job, jobctl.Snapshot{Running: pods, Now: at(3600)})
			})
			assert.LessOrEqual(t, allocs, 1.0, fields)
			assert.EqualValues(t, n, plan.Status.Active)
			assert.False(t, plan.Changed)
		}
	}
}

func TestABusyReconcileAllocatesLittleButItsNames(t *testing.T) {
	for _, fields := range []string{"", indexed} {
		job, pods := working(t, 10_000, fields)
		var plan jobctl.Plan
		allocs := testing.AllocsPerRun(10, func() {
			plan, _ = jobctl.Reconcile(job, jobctl.Snapshot{Failed: pods[:50], Succeeded: pods[50:100], Running: pods[100:], Now: at(3600)})
		})
		require.Len(t, plan.Create, 100)
		assert.LessOrEqual(t, allocs, 100.0+100, fields)
	}
}

func TestDecideDoesNotAllocate(t *testing.T) {
	spec := specOf(t, `"parallelism": 3, "completions": 10`)
	var d jobctl.Decision
	assert.Zero(t, testing.AllocsPerRun(10, func() { d, _ = jobctl.Decide(spec, jobctl.Counts{StartTime: noon, Now: noon}) }))
	assert.Equal(t, 3, d.Create)
}

func TestTwoBillionCompletionsPlanInTheMemoryOfTen(t *testing.T) {
	for _, mode := range []string{"", indexed} {
		cost := func(completions string) uint64 {
			job := jobOf(t, `"parallelism": 3, "completions": `+completions+mode)
			return allocated(func() {
				job := job
				plan := step(t, &job, jobctl.Snapshot{Succeeded: start(t, &job), Now: at(1)})
				require.Len(t, plan.Create, 3)
			})
		}
		assert.Equal(t, cost("10"), cost("2147483647"), mode)
	}
}

func TestAHugeParallelismPlansABoundedNumberOfPods(t *testing.T) {
	job := jobOf(t, `"parallelism": 2147483647`)
	bytes := allocated(func() { job := job; step(t, &job, jobctl.Snapshot{Now: noon}) })
	assert.Less(t, bytes, uint64(20<<20))

	pods := start(t, &job)
	require.Len(t, pods, jobctl.MaxCreations)
	again := step(t, &job, jobctl.Snapshot{Now: at(1)})
	assert.False(t, again.Changed, "no more slots open until these Pods are seen")
	assert.Equal(t, jobctl.ReasonPodsUnseen, again.Wait)

	more := step(t, &job, jobctl.Snapshot{Running: pods[:7], Now: at(2)})
	require.Len(t, more.Create, jobctl.MaxCreations)
	assert.EqualValues(t, jobctl.MaxCreations+6, more.Create[jobctl.MaxCreations-1].Slot)
}

// Every Pod ends at a time of its own and by a fate of its own, which is the worst
// that can happen to a ledger.
func TestTheLedgerKeepsToItsBudget(t *testing.T) {
	const budget = 4 << 10
	for name, fields := range map[string]string{
		"plain":     "",
		"indexed":   indexed,
		"per-index": indexed + `, "backoffLimitPerIndex": 50`,
	} {
		t.Run(name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(3, 4))
			job := jobOf(t, `"parallelism": 5000, "completions": 20000, "backoffLimit": 2147483647`+fields)
			job.LedgerBudget = budget
			first := step(t, &job, jobctl.Snapshot{Now: noon})
			assert.Equal(t, jobctl.ReasonLedgerFull, first.Wait)
			assert.Greater(t, len(first.Create), 900)

			pods, now := podsOf(first), noon
			for round := 0; !job.Status.Finished(); round++ {
				require.Less(t, round, 2000, "the Job must go on to its end")
				now = now.Add(5 * time.Minute)
				snapshot := jobctl.Snapshot{Now: now, Lag: time.Minute}
				var staying []jobctl.Pod
				for _, pod := range pods {
					when := now.Add(-time.Duration(random.Int64N(int64(time.Second))))
					switch random.IntN(8) {
					case 0:
						pod.Finished = when
						snapshot.Failed = append(snapshot.Failed, pod)
					case 1, 2:
						pod.Deleted = when
						snapshot.Running = append(snapshot.Running, pod)
					case 3:
						staying = append(staying, pod)
					default:
						pod.Finished = now
						snapshot.Succeeded = append(snapshot.Succeeded, pod)
					}
				}
				snapshot.Running = append(snapshot.Running, staying...)
				plan := step(t, &job, snapshot)
				require.LessOrEqual(t, len(plan.Status.Ledger.String()), budget)
				again := step(t, &job, snapshot)
				require.False(t, again.Changed)
				require.Equal(t, plan.Wake, again.Wake)
				pods = slices.Concat(staying, podsOf(plan))
			}
			assert.True(t, job.Status.Is(jobctl.Complete))
		})
	}
}

// Nothing is set aside for times, so a thousand different ones must become one.
func TestAFullLedgerNeverShortensARetryDelay(t *testing.T) {
	job := jobOf(t, `"parallelism": 5000, "completions": 5000, "backoffLimitPerIndex": 1`+indexed)
	job.LedgerBudget = 4 << 10
	pods := start(t, &job)
	for i := range pods {
		pods[i].Finished = at(1).Add(time.Duration(i) * time.Millisecond)
	}
	plan := step(t, &job, jobctl.Snapshot{Failed: pods, Now: at(5)})
	assert.LessOrEqual(t, len(plan.Status.Ledger.String()), job.LedgerBudget)
	assert.Equal(t, pods[len(pods)-1].Finished.Add(10*time.Second), plan.Wake)
}

// At some budgets the times of the failures just fit, and a retry has to start all the same.
func TestThePodThatAlwaysRunsFitsTheBudget(t *testing.T) {
	for budget := 100; budget < 200; budget++ {
		job := jobOf(t, `"parallelism": 99, "completions": 99, "backoffLimitPerIndex": 9`+indexed)
		job.LedgerBudget = budget
		pods := start(t, &job)
		for together := range pods {
			for i := range pods {
				pods[i].Finished = at(1 + max(0, i-together)).Add(1)
			}
			job := job
			plan := step(t, &job, jobctl.Snapshot{Failed: pods, Now: at(3600)})
			require.NotEmpty(t, plan.Create)
			require.LessOrEqual(t, len(plan.Status.Ledger.String()), budget)
		}
	}
}

func TestOnePodRunsOnAnyBudget(t *testing.T) {
	job := jobOf(t, `"parallelism": 5`)
	job.LedgerBudget = 1
	assert.Len(t, start(t, &job), 1)
}

func TestAHundredThousandScatteredAttemptsPackSmall(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	job := jobOf(t, `"parallelism": 100000, "completions": 100000, "backoffLimit": 2147483647`+indexed)
	pods := start(t, &job)
	for hour := range 3 {
		random.Shuffle(len(pods), func(i, j int) { pods[i], pods[j] = pods[j], pods[i] })
		failed, running := pods[:len(pods)/4], pods[len(pods)/4:]
		for i := range failed {
			failed[i].Finished = noon
		}
		copy(pods, podsOf(step(t, &job, jobctl.Snapshot{Failed: failed, Running: running, Now: at(3600 * (hour + 1))})))
	}
	assert.Less(t, len(job.Status.Ledger.String()), 64<<10)
	assert.True(t, job.Status.Equal(reloaded(t, job.Status)))
}
