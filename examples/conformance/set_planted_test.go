package conformance

import (
	"slices"
	"testing"
	"time"

	"k8s.io/utils/ptr"

	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

func TestPlantedJobSetFaultsAreCaught(t *testing.T) {
	withAlphaFeatures(t)
	ofSpec := func(change func(*jobset.Spec)) setPlanner {
		return func(set jobset.JobSet, snapshot jobset.Snapshot) (jobset.Plan, error) {
			set.Spec = *set.Spec.DeepCopy()
			change(&set.Spec)
			return jobset.Reconcile(set, snapshot)
		}
	}
	ofPolicy := func(change func(*jobset.FailurePolicy)) setPlanner {
		return ofSpec(func(s *jobset.Spec) {
			if s.FailurePolicy != nil {
				change(s.FailurePolicy)
			}
		})
	}
	ofChildren := func(change func(*jobset.Child)) setPlanner {
		return func(set jobset.JobSet, snapshot jobset.Snapshot) (jobset.Plan, error) {
			for i := range snapshot.Children {
				change(&snapshot.Children[i])
			}
			return jobset.Reconcile(set, snapshot)
		}
	}
	misreading := func(verdict, as jobctl.State) setPlanner {
		return ofChildren(func(c *jobset.Child) {
			if c.Verdict == verdict {
				c.Verdict = as
			}
		})
	}
	ofPlan := func(change func(*jobset.Plan)) setPlanner {
		return func(set jobset.JobSet, snapshot jobset.Snapshot) (jobset.Plan, error) {
			plan, err := jobset.Reconcile(set, snapshot)
			change(&plan)
			return plan, err
		}
	}
	for name, planner := range map[string]setPlanner{
		"maxRestarts is off by one":          ofPolicy(func(p *jobset.FailurePolicy) { p.MaxRestarts++ }),
		"BlockingRecreate does not block":    ofPolicy(func(p *jobset.FailurePolicy) { p.RestartStrategy = jobset.Recreate }),
		"the last rule wins":                 ofPolicy(func(p *jobset.FailurePolicy) { slices.Reverse(p.Rules) }),
		"Any needs all":                      ofSpec(func(s *jobset.Spec) { s.SuccessPolicy.Operator = jobset.All }),
		"the targets of success are ignored": ofSpec(func(s *jobset.Spec) { s.SuccessPolicy.TargetReplicatedJobs = nil }),
		"the last role waits for no other":   ofSpec(func(s *jobset.Spec) { s.ReplicatedJobs[len(s.ReplicatedJobs)-1].DependsOn = nil }),
		"the time to live is a second late":  ofSpec(func(s *jobset.Spec) { s.TTLSecondsAfterFinished = oneMore(s.TTLSecondsAfterFinished) }),
		"a success outlasts a restart":       ofSpec(func(s *jobset.Spec) { s.Extensions.Roles = map[string]jobset.RoleExtensions{"a": {KeepSuccess: true}} }),
		"restarts wait a second":             ofSpec(func(s *jobset.Spec) { s.Extensions.Backoff = &jobctl.Backoff{CapSeconds: ptr.To[int64](1)} }),
		"messages are overlooked":            ofChildren(func(c *jobset.Child) { c.Message = "" }),
		"an active child is ready":           ofChildren(func(c *jobset.Child) { c.Ready = c.Ready || c.Active }),
		"children are not resized":           ofChildren(func(c *jobset.Child) { c.Completions = 0 }),
		"every failure seems new": ofChildren(func(c *jobset.Child) {
			if c.Verdict == jobctl.Failed {
				c.Decided = c.Decided.Add(time.Minute)
			}
		}),
		"a success does not wait for its Pods": misreading(jobctl.SuccessCriteriaMet, jobctl.Complete),
		"a restart is left out of the labels": ofPlan(func(p *jobset.Plan) {
			for i := range p.Create {
				p.Create[i].JobRestarts = 0
			}
		}),
		"the end deletes nothing": ofPlan(func(p *jobset.Plan) {
			p.Delete = slices.DeleteFunc(p.Delete, func(d jobset.Deletion) bool { return d.Reason != jobset.ReasonSuperseded })
		}),
	} {
		t.Run(name, func(t *testing.T) {
			catch(t, func(seed uint64) finding { return compareSets(t, seed, planner) })
		})
	}
}
