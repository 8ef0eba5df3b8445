package jobset_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

// running returns a set with so many children, in roles of at most 1,000, and a snapshot in which they
// are ready and in random order.
func running(children int32, action jobset.FailureAction) (jobset.JobSet, jobset.Snapshot) {
	var spec jobset.Spec
	spec.FailurePolicy = &jobset.FailurePolicy{MaxRestarts: children, Rules: []jobset.FailureRule{{Action: action}}}
	for left := children; left > 0; left -= 1000 {
		spec.ReplicatedJobs = append(spec.ReplicatedJobs, jobset.Role{Name: fmt.Sprint("workers", left), Replicas: jobctl.Ptr(min(left, 1000))})
	}
	set, snapshot := must(jobset.New("training", "0b6a3c52-7c1e-4f0d-9a55-3d1f6c2e8b47", spec)), jobset.Snapshot{Now: noon}
	plan := must(jobset.Reconcile(set, snapshot))
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(len(plan.Create)) {
		snapshot.Children = append(snapshot.Children, jobset.Child{Ref: plan.Create[i].Ref, Active: true, Ready: true})
	}
	set.Status = plan.Status
	set.Status = must(jobset.Reconcile(set, snapshot)).Status
	return set, snapshot
}

func TestAnIdleDecisionAllocatesLittle(t *testing.T) {
	set, snapshot := running(1000, jobset.RestartJob)
	assert.LessOrEqual(t, testing.AllocsPerRun(10, func() { must(jobset.Reconcile(set, snapshot)) }), 6.0)
}

func BenchmarkReconcile(b *testing.B) {
	failAll := func(_ *jobset.JobSet, s *jobset.Snapshot) {
		for i := range s.Children {
			s.Children[i].Verdict = jobctl.Failed
		}
	}
	for _, c := range []struct {
		name   string
		action jobset.FailureAction
		change func(*jobset.JobSet, *jobset.Snapshot)
	}{
		{"idle", jobset.RestartJobSet, func(*jobset.JobSet, *jobset.Snapshot) {}},
		{"first plan", jobset.RestartJobSet, func(set *jobset.JobSet, s *jobset.Snapshot) { set.Status, s.Children = jobset.Status{}, nil }},
		{"the set restarts", jobset.RestartJobSet, failAll},
		{"each child restarts", jobset.RestartJob, failAll},
	} {
		for _, children := range []int32{10, 500, 5000, jobset.MaxChildren} {
			b.Run(fmt.Sprint(c.name, "/", children), func(b *testing.B) {
				set, snapshot := running(children, c.action)
				c.change(&set, &snapshot)
				for b.Loop() {
					must(jobset.Reconcile(set, snapshot))
				}
				b.ReportMetric(float64(len(must(json.Marshal(set.Status)))), "status-bytes")
			})
		}
	}
}
