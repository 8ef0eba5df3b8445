//go:build linux

package e2e

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/examples/kube/internal/cluster"
)

// BenchmarkSideBySide runs one Job of instantly succeeding Pods under each controller,
// with the same rate limit. It reports the seconds from the Job's creation until it is
// Complete and until its last Pod is released, and the controller's writes.
func BenchmarkSideBySide(b *testing.B) {
	needPrograms(b)
	for _, row := range []struct{ parallelism, completions, qps int }{{3, 10, fastQPS}, {100, 2000, fastQPS}, {100, 2000, 20}} {
		for _, manager := range []struct{ name, managedBy string }{{"built-in", batchv1.JobControllerName}, {"jobplan", kube.ManagedBy}} {
			b.Run(fmt.Sprintf("%dof%d@%dqps/%s", row.parallelism, row.completions, row.qps, manager.name), func(b *testing.B) {
				p, err := startPlane(row.qps)
				require.NoError(b, err)
				b.Cleanup(p.stop)
				if manager.managedBy == kube.ManagedBy {
					runController(b, p.account, "-qps", strconv.Itoa(row.qps), "-burst", strconv.Itoa(cluster.Burst(row.qps)))
				}
				// A new control plane is busy with itself, and slow at each first request.
				timeJob(b, p, "managedBy: "+manager.managedBy)
				time.Sleep(2 * time.Second)

				var complete, released time.Duration
				before := p.writes(b)
				for b.Loop() {
					c, r := timeJob(b, p, fmt.Sprintf("managedBy: %s, parallelism: %d, completions: %d", manager.managedBy, row.parallelism, row.completions))
					complete, released = complete+c, released+r
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(complete.Seconds()/float64(b.N), "s/complete")
				b.ReportMetric(released.Seconds()/float64(b.N), "s/released")
				b.ReportMetric(float64(p.writes(b)-before)/float64(b.N), "writes")
			})
		}
	}
}

func timeJob(b *testing.B, p *plane, spec string) (complete, released time.Duration) {
	s := p.scene(b)
	changes, err := s.jobs.Watch(b.Context(), metav1.ListOptions{ResourceVersion: "0"})
	require.NoError(b, err)
	defer changes.Stop()
	job, start := s.newJob(succeed, "", spec), time.Now()
	for job = s.create(job); !kube.Finished(job); {
		job = (<-changes.ResultChan()).Object.(*batchv1.Job)
	}
	complete = time.Since(start)
	eventually(b, "the releases", func() bool { return p.kubelet.Held(s.namespace) == 0 })
	released = time.Since(start)
	require.Equal(b, *job.Spec.Completions, job.Status.Succeeded)
	return complete, released
}

// writes counts a Job controller's kinds of write, refused ones too.
func (p *plane) writes(b *testing.B) (n int) {
	for _, verb := range []string{"POST", "PUT", "PATCH", "DELETE"} {
		for _, resource := range [][2]string{{"pods", ""}, {"jobs", "status"}, {"events", ""}} {
			n += p.requests(b, `verb="`+verb+`"`, `resource="`+resource[0]+`"`, `subresource="`+resource[1]+`"`)
		}
	}
	return n
}
