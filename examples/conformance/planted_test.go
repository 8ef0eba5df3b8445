package conformance

import (
	"testing"
	"time"

	"k8s.io/utils/ptr"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/jobctl"
)

// These tests show that the comparison can fail, and that no excuse hides a fault. Each fault makes
// the real planner misread its input a little, or spoils its plan.

// mostCases is how many cases a fault may survive: no more than CI runs.
const mostCases = 1_000

func catch(t *testing.T, try func(seed uint64) finding) {
	for seed := range uint64(mostCases) {
		if found := try(seed); found.mismatch != "" {
			t.Logf("caught by case %d, in %s", seed, found.symptom)
			return
		}
	}
	t.Errorf("the fault went unnoticed in %d cases", mostCases)
}

func oneMore[T int32 | int64](n *T) *T {
	if n == nil || *n+1 < *n {
		return n
	}
	return ptr.To(*n + 1)
}

func lateBy1s(wake time.Time) time.Time {
	if wake.IsZero() {
		return wake
	}
	return wake.Add(time.Second)
}

func TestPlantedJobFaultsAreCaught(t *testing.T) {
	misreading := func(change func(*jobctl.Spec, *jobctl.Snapshot)) jobPlanner {
		return func(job jobctl.Job, snapshot jobctl.Snapshot) (jobctl.Plan, error) {
			change(&job.Spec, &snapshot)
			return jobctl.Reconcile(job, snapshot)
		}
	}
	ofSpec := func(change func(*jobctl.Spec)) jobPlanner {
		return misreading(func(s *jobctl.Spec, _ *jobctl.Snapshot) { change(s) })
	}
	ofPods := func(change func(*jobctl.Pod)) jobPlanner {
		return misreading(func(_ *jobctl.Spec, s *jobctl.Snapshot) {
			for _, pods := range [][]jobctl.Pod{s.Running, s.Failed} {
				for i := range pods {
					change(&pods[i])
				}
			}
		})
	}
	for name, planner := range map[string]jobPlanner{
		"backoffLimit is off by one":             ofSpec(func(s *jobctl.Spec) { s.BackoffLimit = oneMore(s.BackoffLimit) }),
		"backoffLimitPerIndex is off by one":     ofSpec(func(s *jobctl.Spec) { s.BackoffLimitPerIndex = oneMore(s.BackoffLimitPerIndex) }),
		"maxFailedIndexes is off by one":         ofSpec(func(s *jobctl.Spec) { s.MaxFailedIndexes = oneMore(s.MaxFailedIndexes) }),
		"the deadline is a second late":          ofSpec(func(s *jobctl.Spec) { s.ActiveDeadlineSeconds = oneMore(s.ActiveDeadlineSeconds) }),
		"successPolicy is ignored":               ofSpec(func(s *jobctl.Spec) { s.SuccessPolicy = nil }),
		"terminating Pods are always waited for": ofSpec(func(s *jobctl.Spec) { s.PodReplacementPolicy = ptr.To(jobctl.ReplaceFailed) }),
		"the longest delay is a second short":    ofSpec(func(s *jobctl.Spec) { s.Extensions.Backoff = &jobctl.Backoff{CapSeconds: ptr.To[int64](599)} }),
		"an ignored failure brings no delay":     ofSpec(func(s *jobctl.Spec) { s.Extensions.NoDelayAfterIgnored = true }),
		"Pod conditions are overlooked":          ofPods(func(p *jobctl.Pod) { p.Conditions = nil }),
		"a Pod's phase does not affect its rank": ofPods(func(p *jobctl.Pod) { p.Phase = min(p.Phase, jobctl.PhasePending) }),
		"it wakes a second late": func(job jobctl.Job, snapshot jobctl.Snapshot) (jobctl.Plan, error) {
			plan, err := jobctl.Reconcile(job, snapshot)
			plan.Wake = lateBy1s(plan.Wake)
			return plan, err
		},
	} {
		t.Run(name, func(t *testing.T) {
			catch(t, func(seed uint64) finding {
				s := pick(diceFor(seed, "kind"), jobHistory, jobDecision)(seed)
				return jobComparison.compare(play(t, s, upstreamJobs), play(t, s, ourJobs(planner)))
			})
		})
	}
}

func TestPlantedCronJobFaultsAreCaught(t *testing.T) {
	ofSpec := func(change func(*cronctl.Spec)) cronJobPlanner {
		return func(cronJob cronctl.CronJob, snapshot cronctl.Snapshot) (cronctl.Plan, error) {
			change(&cronJob.Spec)
			return cronctl.Reconcile(cronJob.Load(), snapshot)
		}
	}
	for name, planner := range map[string]cronJobPlanner{
		"the zone is ignored":                    ofSpec(func(s *cronctl.Spec) { s.TimeZone = nil }),
		"suspend is ignored":                     ofSpec(func(s *cronctl.Spec) { s.Suspend = nil }),
		"a forbidden tick is not queued":         ofSpec(func(s *cronctl.Spec) { s.Extensions.Queue = false }),
		"many missed starts run nothing":         ofSpec(func(s *cronctl.Spec) { s.Extensions.OnMissedStartLimit = cronctl.Skip }),
		"the history limit is off by one":        ofSpec(func(s *cronctl.Spec) { s.FailedJobsHistoryLimit = oneMore(s.FailedJobsHistoryLimit) }),
		"the starting deadline is a second late": ofSpec(func(s *cronctl.Spec) { s.StartingDeadlineSeconds = oneMore(s.StartingDeadlineSeconds) }),
		"it wakes a second late": func(cronJob cronctl.CronJob, snapshot cronctl.Snapshot) (cronctl.Plan, error) {
			plan, err := cronctl.Reconcile(cronJob, snapshot)
			plan.Wake = lateBy1s(plan.Wake)
			return plan, err
		},
	} {
		t.Run(name, func(t *testing.T) {
			catch(t, func(seed uint64) finding {
				s := cronJobDecision(seed)
				if seed%4 == 0 {
					s = cronJobHistory(seed / 4)
				}
				return cronJobComparison.compare(play(t, s, upstreamCronJobs), play(t, s, ourCronJobs(planner)))
			})
		})
	}
}
