//go:build linux

package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/watch"
	"k8s.io/client-go/util/workqueue"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/examples/kube/internal/cluster"
)

// BenchmarkSideBySide runs Jobs of instantly succeeding Pods under each controller, with
// the same rate limit. It reports the seconds from the first Job's creation until all are
// Complete and until the last Pod is released, and the controller's writes.
func BenchmarkSideBySide(b *testing.B) {
	needPrograms(b)
	require.NoError(b, build())
	managers := []struct{ name, managedBy, file string }{
		{"built-in", batchv1.JobControllerName, ""}, {"jobplan", kube.ManagedBy, filepath.Join(binaries, controller)}, {"other", kube.ManagedBy, *otherController},
	}
	if *otherController == "" {
		managers = managers[:2]
	}
	for _, row := range []struct{ jobs, parallelism, completions, qps int }{
		{1, 3, 10, fastQPS}, {1, 100, 2000, fastQPS}, {1, 100, 1000, 20}, {150, 1, 1, 20}, {1000, 1, 1, fastQPS},
	} {
		for _, manager := range managers {
			b.Run(fmt.Sprintf("%dx%dof%d@%dqps/%s", row.jobs, row.parallelism, row.completions, row.qps, manager.name), func(b *testing.B) {
				p := startPlane(b, row.qps)
				b.Cleanup(p.stop)
				if manager.file != "" {
					awaitLog(b, p.launchFile(b, manager.file, "-qps", strconv.Itoa(row.qps), "-burst", strconv.Itoa(cluster.Burst(row.qps))), "Starting workers")
				}
				// A new control plane is busy with itself, and slow at each first request.
				timeJobs(b, p, 1, "managedBy: "+manager.managedBy)
				time.Sleep(2 * time.Second)

				var complete, released time.Duration
				before := p.writes(b)
				for b.Loop() {
					c, r := timeJobs(b, p, row.jobs, fmt.Sprintf("managedBy: %s, parallelism: %d, completions: %d", manager.managedBy, row.parallelism, row.completions))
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

func timeJobs(b *testing.B, p *plane, n int, spec string) (complete, released time.Duration) {
	s := p.scene(b)
	none, err := s.jobs.List(b.Context(), metav1.ListOptions{})
	require.NoError(b, err)
	// A busy API server drops a watch that falls behind.
	changes, err := watch.NewRetryWatcherWithContext(b.Context(), none.ResourceVersion, &cache.ListWatch{WatchFuncWithContext: s.jobs.Watch})
	require.NoError(b, err)
	defer changes.Stop()
	template, start := s.newJob(succeed, "", spec), time.Now()
	go workqueue.ParallelizeUntil(b.Context(), 8, n, func(i int) {
		job := template.DeepCopy()
		job.Name = fmt.Sprint("work-", i)
		_, err := s.jobs.Create(b.Context(), job, metav1.CreateOptions{})
		assert.NoError(b, err)
	})
	for finished := map[string]bool{}; len(finished) < n; {
		if job := (<-changes.ResultChan()).Object.(*batchv1.Job); kube.Finished(job) {
			require.Equal(b, *job.Spec.Completions, job.Status.Succeeded)
			finished[job.Name] = true
		}
	}
	complete = time.Since(start)
	eventually(b, "the releases", func() bool { return p.kubelet.Held(s.namespace) == 0 })
	return complete, time.Since(start)
}

var otherController = flag.String("other-controller", "", "the `file` of an earlier release's controller")

// BenchmarkMemory reports the resident memory of a controller that starts in a cluster with
// 20,000 running Pods: first as those of other workloads, and then as those of its own Jobs.
func BenchmarkMemory(b *testing.B) {
	needPrograms(b)
	const jobs, podsEach = 20, 1000
	for _, whose := range []string{"others'", "its own"} {
		b.Run(whose, func(b *testing.B) {
			p := startPlane(b, fastQPS)
			b.Cleanup(p.stop)
			s, first := p.scene(b), p.run(b)
			template := s.newJob(cluster.Run, "", fmt.Sprintf("parallelism: %d, completions: %[1]d", podsEach))
			if whose == "its own" {
				for i := range jobs {
					template.Name = fmt.Sprint("work-", i)
					s.create(template.DeepCopy())
				}
			} else {
				owner := metav1.NewControllerRef(&metav1.ObjectMeta{Name: "set", UID: "1"}, schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Set"})
				workqueue.ParallelizeUntil(b.Context(), 16, jobs*podsEach, func(i int) {
					pod := &corev1.Pod{ObjectMeta: template.Spec.Template.ObjectMeta, Spec: template.Spec.Template.Spec}
					pod.Name, pod.OwnerReferences = fmt.Sprint("work-", i), []metav1.OwnerReference{*owner}
					_, err := s.pods.Create(b.Context(), pod, metav1.CreateOptions{})
					assert.NoError(b, err)
				})
			}
			eventually(b, "the Pods", func() bool { return p.kubelet.Created(s.namespace) >= jobs*podsEach })
			time.Sleep(20 * time.Second)
			first.Kill()
			for name, file := range map[string]string{"": filepath.Join(binaries, controller), "other-": *otherController} {
				if file == "" {
					continue
				}
				process := p.launchFile(b, file)
				awaitLog(b, process, "Starting workers")
				time.Sleep(10 * time.Second)
				status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.PID()))
				require.NoError(b, err)
				for field, unit := range map[string]string{"VmRSS": "MiB", "VmHWM": "peak-MiB"} {
					kB, err := strconv.ParseFloat(string(regexp.MustCompile(field + `:\s+(\d+)`).FindSubmatch(status)[1]), 64)
					require.NoError(b, err)
					b.ReportMetric(kB/1024, name+unit)
				}
				process.Kill()
			}
			b.ReportMetric(0, "ns/op")
		})
	}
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
