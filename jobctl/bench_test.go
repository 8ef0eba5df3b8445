package jobctl_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/jobctl"
)

// working returns a Job with n Pods at work, in slots that earlier successes have
// scattered, and listed in no order.
func working(tb testing.TB, n int, fields string) (jobctl.Job, []jobctl.Pod) {
	tb.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	job := jobOf(tb, fmt.Sprintf(`"parallelism": %d, "completions": %d, "backoffLimit": 2147483647%s`, n, 10*n, fields))
	pods := start(tb, &job)
	shuffle := func() { random.Shuffle(n, func(i, j int) { pods[i], pods[j] = pods[j], pods[i] }) }
	for range 3 {
		shuffle()
		copy(pods, podsOf(step(tb, &job, jobctl.Snapshot{Succeeded: pods[:n/2], Running: pods[n/2:], Now: noon})))
	}
	shuffle()
	for i := range pods {
		pods[i].Created = noon.Add(time.Duration(random.IntN(3600)) * time.Second)
		pods[i].Started, pods[i].ReadyChanged, pods[i].Ready = pods[i].Created, pods[i].Created, true
	}
	step(tb, &job, jobctl.Snapshot{Running: pods, Now: at(3600)})
	return job, pods
}

const indexed = `, "completionMode": "Indexed"`

// retrying returns a Job in which n scattered indexes wait for their retries.
func retrying(tb testing.TB, n int) (jobctl.Job, jobctl.Snapshot) {
	tb.Helper()
	job, pods := working(tb, n, indexed)
	job.Spec.BackoffLimitPerIndex = jobctl.Ptr[int32](3)
	for i := range pods {
		pods[i].Finished = at(3600 - i%9)
	}
	return job, jobctl.Snapshot{Failed: pods, Now: at(3600)}
}

func BenchmarkReconcile(b *testing.B) {
	type setup func(tb testing.TB, n int) (jobctl.Job, jobctl.Snapshot)
	edited := func(fields string, edit func(*jobctl.Job, *jobctl.Snapshot)) setup {
		return func(tb testing.TB, n int) (jobctl.Job, jobctl.Snapshot) {
			job, pods := working(tb, n, fields)
			snapshot := jobctl.Snapshot{Running: pods, Now: at(3600)}
			edit(&job, &snapshot)
			return job, snapshot
		}
	}
	idle := func(*jobctl.Job, *jobctl.Snapshot) {}
	busy := func(_ *jobctl.Job, s *jobctl.Snapshot) {
		half := max(1, len(s.Running)/200)
		s.Failed, s.Succeeded, s.Running = s.Running[:half], s.Running[half:2*half], s.Running[2*half:]
	}
	for _, c := range []struct {
		name  string
		setup setup
	}{
		{"idle", edited("", idle)},
		{"idle-indexed", edited(indexed, idle)},
		{"idle-timeouts", edited("", func(j *jobctl.Job, _ *jobctl.Snapshot) {
			j.Spec.Extensions.RunTimeoutSeconds = jobctl.Ptr[int64](9000)
		})},
		{"all-released", edited("", func(j *jobctl.Job, s *jobctl.Snapshot) {
			*j.Spec.Parallelism, s.Succeeded, s.Running = 0, s.Running, nil
			step(b, j, *s)
			for i := range s.Succeeded {
				s.Succeeded[i].Released = true
			}
		})},
		{"busy", edited("", busy)},
		{"busy-indexed", edited(indexed, busy)},
		{"busy-budget", edited("", func(j *jobctl.Job, s *jobctl.Snapshot) { j.LedgerBudget = 1 << 20; busy(j, s) })},
		{"scale-down", edited("", func(j *jobctl.Job, _ *jobctl.Snapshot) { *j.Spec.Parallelism /= 2 })},
		{"deadline", edited("", func(j *jobctl.Job, _ *jobctl.Snapshot) { j.Spec.ActiveDeadlineSeconds = jobctl.Ptr[int64](1) })},
		{"first-plan", edited(indexed, func(j *jobctl.Job, s *jobctl.Snapshot) { j.Status, s.Running = jobctl.Status{}, nil })},
		{"per-index-failures", retrying},
		{"per-index-waiting", func(tb testing.TB, n int) (jobctl.Job, jobctl.Snapshot) {
			job, snapshot := retrying(tb, n)
			step(tb, &job, snapshot)
			return job, jobctl.Snapshot{Now: snapshot.Now}
		}},
		{"long-policy", func(tb testing.TB, n int) (jobctl.Job, jobctl.Snapshot) {
			job, pods := working(tb, n, ", "+ignoreRule)
			rule := jobctl.FailureRule{Action: jobctl.FailJob, OnExitCodes: &jobctl.ExitCodes{Operator: jobctl.In}}
			for code := range int32(255) {
				rule.OnExitCodes.Values = append(rule.OnExitCodes.Values, code+2)
			}
			for range 19 {
				job.Spec.PodFailurePolicy.Rules = append(job.Spec.PodFailurePolicy.Rules, rule)
			}
			for i := range pods {
				pods[i].Containers = []jobctl.Container{{Name: "main", ExitCode: 1}}
			}
			return job, jobctl.Snapshot{Failed: pods, Now: at(3600)}
		}},
	} {
		atEachSize(b, c.name, func(b *testing.B, n int) {
			job, snapshot := c.setup(b, n)
			for b.Loop() {
				if _, err := jobctl.Reconcile(job, snapshot); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkBareLoop shows how much of the growth in cost is the processor's caches.
func BenchmarkBareLoop(b *testing.B) {
	atEachSize(b, "pods", func(b *testing.B, n int) {
		_, pods := working(b, n, "")
		for b.Loop() {
			for i := range pods {
				if pods[i].Disowned {
					b.Fatal("no Pod is disowned")
				}
			}
		}
	})
}

func BenchmarkStatusJSON(b *testing.B) {
	status := func(b *testing.B, n int) jobctl.Status {
		job, snapshot := retrying(b, n)
		return step(b, &job, snapshot).Status
	}
	atEachSize(b, "to", func(b *testing.B, n int) {
		s := status(b, n)
		for b.Loop() {
			if _, err := json.Marshal(s); err != nil {
				b.Fatal(err)
			}
		}
	})
	atEachSize(b, "from", func(b *testing.B, n int) {
		text, err := json.Marshal(status(b, n))
		require.NoError(b, err)
		for b.Loop() {
			if err := json.Unmarshal(text, new(jobctl.Status)); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkIdentify(b *testing.B) {
	atEachSize(b, "names", func(b *testing.B, n int) {
		job, pods := working(b, n, "")
		for b.Loop() {
			job.Identify(pods)
		}
	})
}

func BenchmarkSpec(b *testing.B) {
	plain, full := specOf(b, `"parallelism": 3, "completions": 10`), jobOf(b, everySetting)
	for name, call := range map[string]func() error{
		"Decide": func() error {
			_, err := jobctl.Decide(plain, jobctl.Counts{Running: 2, Succeeded: 5, StartTime: noon, Now: noon})
			return err
		},
		"New":    func() error { _, err := jobctl.New("job", "uid-1", plain); return err },
		"Update": func() error { _, err := full.Update(full.Spec); return err },
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := call(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkStamp(b *testing.B) {
	job := jobOf(b, everySetting)
	b.ReportAllocs()
	for b.Loop() {
		job.Stamp(jobctl.Creation{Slot: 3})
	}
}

func atEachSize(b *testing.B, name string, run func(b *testing.B, n int)) {
	for _, n := range []int{10, 1000, 10_000, 100_000} {
		b.Run(fmt.Sprintf("%s/%d", name, n), func(b *testing.B) {
			b.ReportAllocs()
			run(b, n)
		})
	}
}

// BenchmarkScatteredFailures runs a whole Indexed Job, of which one Pod ends in each round. The indexes
// that fail for good split both lists of the status into many ranges.
func BenchmarkScatteredFailures(b *testing.B) {
	for _, c := range []struct {
		name                    string
		indexes, oneIn, mayFail int32
	}{
		{"none", 100_000, 0, 0}, {"none", 1_000_000, 0, 0},
		{"1%", 100_000, 100, 1000}, {"1%", 1_000_000, 100, 10_000},
		{"half", 10_000, 2, 5000}, {"half", 100_000, 2, 50_000},
	} {
		b.Run(fmt.Sprintf("%s/%d", c.name, c.indexes), func(b *testing.B) {
			for b.Loop() {
				job := jobOf(b, fmt.Sprintf(`"parallelism": 100, "completions": %d, "backoffLimitPerIndex": 0, "maxFailedIndexes": %d%s`,
					c.indexes, c.mayFail, indexed))
				for pods := start(b, &job); len(pods) > 0; {
					snapshot := jobctl.Snapshot{Succeeded: pods[:1], Running: pods[1:], Now: noon}
					if c.oneIn > 0 && pods[0].Slot%c.oneIn == 1 {
						snapshot.Succeeded, snapshot.Failed = nil, pods[:1]
					}
					plan, err := jobctl.Reconcile(job, snapshot)
					if err != nil {
						b.Fatal(err)
					}
					job.Status, pods = plan.Status, append(pods[1:], podsOf(plan)...)
				}
				require.Equal(b, c.indexes, job.Status.Succeeded+job.Status.Failed)
			}
		})
	}
}
