//go:build linux

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/jobplan/jobplan/examples/kube/internal/cluster"
)

func TestKubectl(t *testing.T) {
	p := setUp(t)
	p.run(t)
	s := p.scene(t)
	for range 2 {
		p.kubectl(t, "-n", s.namespace, "apply", "-f", "../deploy/sample-job.yaml")
	}
	p.kubectl(t, "-n", s.namespace, "wait", "--for=condition=Complete", "--timeout=3m", "job/thumbnails")
	s.awaitEvent("Completed", "")
	description := p.kubectl(t, "-n", s.namespace, "describe", "job/thumbnails")
	assert.Contains(t, description, "0 Active (0 Ready) / 10 Succeeded / 0 Failed")
	assert.Regexp(t, `SuccessfulCreate .* jobplan +Created pods: thumbnails-`, description)
	assert.Regexp(t, `thumbnails +Complete +10/10`, p.kubectl(t, "-n", s.namespace, "get", "jobs"))
	p.kubectl(t, "-n", s.namespace, "delete", "job/thumbnails")
	s.awaitNoPods()
}

func TestAJobOfABuiltInCronJob(t *testing.T) {
	p := setUp(t)
	p.run(t)
	s := p.scene(t)
	job := s.newJob(succeed, `{"indexes": "1,2"}`, "completions: 4, completionMode: Indexed")
	cronJobs := p.Client.BatchV1().CronJobs(s.namespace)
	cronJob, err := cronJobs.Create(t.Context(), &batchv1.CronJob{
		ObjectMeta: metav1.ObjectMeta{Name: "yearly"},
		Spec:       batchv1.CronJobSpec{Schedule: "@yearly", JobTemplate: batchv1.JobTemplateSpec{ObjectMeta: job.ObjectMeta, Spec: job.Spec}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	// A last run long ago makes a tick due now.
	p.kubectl(t, "-n", s.namespace, "patch", "cronjob/yearly", "--subresource=status", "-p",
		fmt.Sprintf(`{"status": {"lastScheduleTime": "%d-06-01T00:00:00Z"}}`, cronJob.CreationTimestamp.Year()-2))
	eventually(t, "a successful run", func() bool {
		cronJob, err = cronJobs.Get(t.Context(), "yearly", metav1.GetOptions{})
		require.NoError(t, err)
		return cronJob.Status.LastSuccessfulTime != nil && len(cronJob.Status.Active) == 0
	})
	jobs, err := s.jobs.List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	assert.Equal(t, "1,2", jobs.Items[0].Status.CompletedIndexes)
}

func TestOnlyTheLeaderRunsJobs(t *testing.T) {
	forJobs(t, func(t *testing.T, p *plane) {
		leader := p.run(t, "-leader-elect")
		standby := p.launch(t, "-leader-elect")
		awaitLog(t, standby, "acquire leader lease")
		s := p.scene(t)
		s.start(cluster.Run, "", "completions: 2")
		pods := s.running(1)
		assert.NotContains(t, standby.Log(), "Starting workers")

		assert.Zero(t, leader.Terminate())
		s.exit(0, pods...)
		s.exit(0, s.running(1)...)
		s.ends(completes(2, 0, 2))
	})
}

func TestPortsAreOpenOnlyIfAskedFor(t *testing.T) {
	p := setUp(t)
	quiet := p.run(t)
	assert.Zero(t, listeners(t, quiet.PID()))
	quiet.Kill()

	ports, err := cluster.FreePorts(2)
	require.NoError(t, err)
	metrics, health := "127.0.0.1:"+ports[0], "127.0.0.1:"+ports[1]
	serving := p.run(t, "-metrics-address", metrics, "-health-address", health)
	s := p.scene(t)
	s.start(succeed, "", "completions: 3")
	s.ends(completes(3, 0, 3))
	assert.Equal(t, 2, listeners(t, serving.PID()))
	assert.Equal(t, "ok", get(t, health+"/healthz"))
	assert.Equal(t, "ok", get(t, health+"/readyz"))
	text := get(t, metrics+"/metrics")
	assert.Equal(t, 3, sum(t, text, "jobplan_writes_total", `action="create"`, `result="OK"`))
	assert.Equal(t, 1, sum(t, text, "jobplan_jobs_finished_total", `result="Complete"`))
	assert.Contains(t, text, `workqueue_depth{controller="release"`)
}

func get(t *testing.T, address string) string {
	t.Helper()
	response, err := http.Get("http://" + address)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(body)
}

// listeners counts the TCP sockets on which a process listens.
func listeners(t *testing.T, pid int) (n int) {
	t.Helper()
	files, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	require.NoError(t, err)
	own := map[string]bool{}
	for _, file := range files {
		target, _ := os.Readlink(file)
		own[target] = true
	}
	for _, protocol := range []string{"tcp", "tcp6"} {
		table, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/%s", pid, protocol)) // there may be no IPv6
		for line := range strings.Lines(string(table)) {
			const state, inode, listening = 3, 9, "0A"
			if fields := strings.Fields(line); fields[state] == listening && own["socket:["+fields[inode]+"]"] {
				n++
			}
		}
	}
	return n
}

func TestManifests(t *testing.T) {
	p := setUp(t)
	// The namespace warns of a Pod template that is not restricted.
	p.kubectl(t, "apply", "--dry-run=server", "--warnings-as-errors", "-f", "../deploy/deployment.yaml")
	for request, allowed := range map[string]bool{
		"update leases/jobplan -n kube-system":        true,
		"update leases/kube-scheduler -n kube-system": false,
		"create leases -n kube-system":                false,
		"update jobs":                                 false,
		"update cronjobs.jobplan.example.com":         false,
		"delete cronjobs":                             false,
		"get secrets":                                 false,
		"create pods --subresource=exec":              false,
		"patch pods --subresource=status":             false,
	} {
		_, err := p.tryKubectl(append([]string{"--token", p.account.BearerToken, "auth", "can-i"}, strings.Fields(request)...)...)
		assert.Equal(t, allowed, err == nil, request)
	}
}
