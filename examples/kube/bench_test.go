package kube_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/jobctl"
)

// BenchmarkSteady times each step from the objects of a Job whose Pods all run to
// its plan.
func BenchmarkSteady(b *testing.B) {
	for _, n := range []int32{10, 1000, 10_000} {
		object, job, pods := runningJob(b, n)
		b.Run(fmt.Sprintf("Job/%d", n), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _ = kube.Job(object)
			}
		})
		b.Run(fmt.Sprintf("Snapshot/%d", n), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				kube.Snapshot(job, pods, noon, 0)
			}
		})
		b.Run(fmt.Sprintf("JobAndReconcile/%d", n), func(b *testing.B) {
			b.ReportAllocs()
			var plan jobctl.Plan
			for b.Loop() {
				job, _ := kube.Job(object)
				plan, _ = kube.Reconcile(job, pods, noon, 0)
			}
			require.Equal(b, n, plan.Status.Ready)
		})
	}
}
