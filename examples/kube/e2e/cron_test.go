//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/examples/kube/internal/cluster"
)

func TestSchedules(t *testing.T) {
	forSchedules(t, func(t *testing.T, p *plane) {
		p.run(t)
		p.playCron(t, map[string]func(*testing.T, *cronScene){
			"ticks run, and the history is trimmed": func(t *testing.T, s *cronScene) {
				s.start(succeed, `schedule: "@every 1s", successfulJobsHistoryLimit: 1`)
				eventually(t, "three runs", func() bool { return s.everMade() >= 3 })
				s.edit("spec: {suspend: true}")
				ready := s.awaitCondition("Ready", "CronJobSuspended")
				assert.Equal(t, metav1.ConditionFalse, ready.Status)
				assert.EqualValues(t, 2, ready.ObservedGeneration)
				s.active(0)
				eventually(t, "one run to be left", func() bool { return len(s.runs()) == 1 })
				s.awaitReleases()
				run, status := s.runs()[0], s.status()
				assert.Equal(t, status.LastScheduleTime.Format(time.RFC3339), run.Annotations[cronctl.ScheduledAnnotation])
				assert.NotZero(t, status.LastSuccessfulTime)
				assert.Equal(t, "jobplan", run.ManagedFields[0].Manager)
				eventually(t, "the others' Pods to go", func() bool { return len(s.listPods()) == 1 })
			},
			"Forbid says what it skips": func(t *testing.T, s *cronScene) {
				s.start(cluster.Run, `schedule: "@every 1s", concurrencyPolicy: Forbid`)
				assert.Regexp(t, timestamp, s.awaitCondition("Skipped", "AlreadyActive").Message)
				s.awaitEvent("AlreadyActive", "Skipped")
				s.madeJust(1)
			},
			"Replace": func(t *testing.T, s *cronScene) {
				s.start(cluster.Run, oneRun+", concurrencyPolicy: Replace")
				first := s.active(1)
				s.edit("spec: {extensions: {trigger: 2}}")
				s.awaitEvent("Replaced", first.GetName())
				eventually(t, "the second alone", func() bool { runs := s.runs(); return len(runs) == 1 && runs[0].Name != first.GetName() })
			},
			"failures pause it": func(t *testing.T, s *cronScene) {
				s.start(cluster.Fail, `schedule: "@every 24h", extensions: {trigger: 1, pauseAfterFailures: 1}`)
				s.awaitCondition("Ready", "CronJobPaused")
				assert.EqualValues(t, 1, s.status().ConsecutiveFailures)
			},
			"a backfill": func(t *testing.T, s *cronScene) {
				s.start(succeed, `schedule: "30 2 * * *", timeZone: America/New_York,
					extensions: {backfill: {request: 1, from: "2024-03-10T00:00:00Z", to: "2024-03-10T23:00:00Z"}}`)
				eventually(t, "the run", func() bool { return len(s.runs()) > 0 })
				assert.Equal(t, "2024-03-10T03:00:00-04:00", s.runs()[0].Annotations[cronctl.ScheduledAnnotation])
			},
			"a bad schedule or zone shows in kubectl get": func(t *testing.T, s *cronScene) {
				s.start(succeed, `schedule: "61 * * * *"`)
				assert.Contains(t, s.awaitCondition("Ready", "UnparseableSchedule").Message, "61")
				assert.Contains(t, p.kubectl(t, "-n", s.namespace, "get", s.ownerKind.GroupKind().String()), "UnparseableSchedule")
				s.edit(`spec: {schedule: "@yearly", timeZone: Mars/Olympus}`)
				s.awaitCondition("Ready", "UnknownTimeZone")
				s.edit(`spec: {timeZone: null}`)
				assert.Equal(t, metav1.ConditionTrue, s.awaitCondition("Ready", "Scheduled").Status)
			},
			"applying it again repeats nothing, and a restored copy only its requests": func(t *testing.T, s *cronScene) {
				s.start(succeed, `schedule: "@every 24h", successfulJobsHistoryLimit: 0, extensions: {trigger: 1}`)
				s.awaitCondition("Ready", "Scheduled")
				saved := s.stored()
				s.awaitEvent("Succeeded", "")
				saved.SetResourceVersion("")
				saved.SetUID("")
				saved.SetManagedFields(nil)
				s.apply(marshal(t, saved))
				time.Sleep(lingering)
				s.madeJust(1)
				require.NoError(t, s.typed.Delete(t.Context(), s.owner()))
				s.apply(marshal(t, saved))
				eventually(t, "the request's run", func() bool { return s.everMade() == 2 })
			},
			"an older status or a restored copy doubles no tick": func(t *testing.T, s *cronScene) {
				s.start(succeed, `schedule: "@every 1s", successfulJobsHistoryLimit: 0, extensions: {catchUp: 50}`)
				s.awaitCondition("Ready", "Scheduled")
				saved := s.stored()
				eventually(t, "a run to be trimmed", func() bool { return s.everMade() > len(s.runs()) })
				require.Eventually(t, func() bool {
					saved.SetResourceVersion(s.stored().GetResourceVersion())
					return s.typed.Status().Update(t.Context(), saved.DeepCopy()) == nil
				}, time.Minute, time.Millisecond)
				time.Sleep(lingering)
				require.NoError(t, s.typed.Delete(t.Context(), s.owner()))
				saved.SetResourceVersion("")
				require.NoError(t, s.typed.Create(t.Context(), saved))
				time.Sleep(lingering)
				for tick, runs := range s.runsByTick() {
					assert.Equal(t, 1, runs, tick)
				}
			},
		})
	})
}

func (s *scene) apply(manifest string) {
	s.t.Helper()
	file := filepath.Join(s.Dir, s.namespace+".yaml")
	require.NoError(s.t, os.WriteFile(file, []byte(manifest), 0o600))
	s.kubectl(s.t, "-n", s.namespace, "apply", "-f", file)
}

func TestTheCronJobKind(t *testing.T) {
	p := setUp(t)
	p.run(t)
	p.playCron(t, map[string]func(*testing.T, *cronScene){
		"the sample": func(t *testing.T, s *cronScene) {
			p.kubectl(t, "-n", s.namespace, "apply", "-f", "../deploy/sample-cronjob.yaml")
			p.kubectl(t, "-n", s.namespace, "wait", "--for=condition=Ready", "--timeout=3m", "jcj/report")
			assert.Regexp(t, `NAME +SCHEDULE +ZONE +ACTIVE +LAST +NEXT +STATUS +AGE\nreport +30 2 \* \* \* +America/New_York +0 +20\S+Z +Scheduled`,
				p.kubectl(t, "-n", s.namespace, "get", "jcj"))
		},
		"a manifest of batch/v1, with its annotation": func(t *testing.T, s *cronScene) {
			manifest := p.kubectl(t, "create", "cronjob", work, "--image=none", "--schedule=@yearly", "--dry-run=client", "-o", "yaml")
			manifest = strings.Replace(manifest, "metadata:\n", "metadata:\n  annotations: {jobplan/extensions: '{\"trigger\": 1}'}\n", 1)
			s.apply(strings.Replace(manifest, "batch/v1", "jobplan.example.com/v1", 1))
			s.awaitEvent("Succeeded", "")
			var job batchv1.Job
			require.NoError(t, s.typed.Get(t.Context(), client.ObjectKeyFromObject(&s.runs()[0]), &job))
			assert.Nil(t, job.Spec.ManagedBy)
			s.edit("spec: {extensions: {trigger: 2}}")
			assert.Contains(t, s.awaitCondition("Ready", "InvalidExtensions").Message, "spec.extensions")
		},
		"a dump of one that is running": func(_ *testing.T, s *cronScene) {
			s.apply(`{"apiVersion": "jobplan.example.com/v1", "kind": "CronJob", "metadata": {"name": "work", "creationTimestamp": null},
				"spec": {"schedule": "@yearly", "jobTemplate": {"metadata": {"creationTimestamp": null}, "spec": {"template": {"spec": {"restartPolicy": "Never"}}}}},
				"status": {"active": [{"apiVersion": "batch/v1", "kind": "Job", "name": "work-1", "namespace": "x", "resourceVersion": "1", "uid": "1"}]}}`)
			s.awaitCondition("Ready", "Scheduled")
		},
		"its Jobs can be the controller's too": func(t *testing.T, s *cronScene) {
			s.start(succeed, `schedule: "@every 24h"`)
			s.edit(`spec: {extensions: {trigger: 1}, jobTemplate: {metadata: {annotations: {jobplan/extensions: '{"indexes": "1"}'}},
				spec: {managedBy: ` + kube.ManagedBy + `, completions: 3, completionMode: Indexed, ttlSecondsAfterFinished: 0}}}`)
			s.awaitEvent("Succeeded", "")
			assert.Equal(t, 1, s.kubelet.Created(s.namespace))
			eventually(t, "the Job to expire", func() bool { return len(s.runs()) == 0 })
		},
		"a bad template is a hold": func(t *testing.T, s *cronScene) {
			s.start(succeed, `schedule: "@every 24h"`)
			for _, bad := range []struct{ spec, says string }{
				{"{paralelism: 2}", `unknown field "spec.paralelism"`}, {"{paralelism: null, parallelism: two}", "cannot unmarshal"}, {"{parallelism: -3}", "at least 0"},
			} {
				s.edit("spec: {extensions: {trigger: 1}, jobTemplate: {spec: " + bad.spec + "}}")
				s.awaitEvent("InvalidSpec", bad.says)
			}
			assert.Zero(t, s.everMade())
			s.edit("spec: {jobTemplate: {spec: {parallelism: null}}}")
			s.awaitEvent("Succeeded", "")
		},
	})
}

func TestTheAnnotationOnABuiltInCronJobGetsAWarning(t *testing.T) {
	s := setUp(t).scene(t)
	s.kubectl(t, "apply", "-f", "../deploy/cronjob-warning.yaml")
	s.kubectl(t, "-n", s.namespace, "create", "cronjob", work, "--image=none", "--schedule=@yearly")
	eventually(t, "the warning", func() bool {
		return strings.Contains(s.kubectl(t, "-n", s.namespace, "annotate", "--dry-run=server", "cronjob.batch/work", "jobplan/extensions={}"), "is ignored")
	})
}

func TestTheControllerNeedsNoCRDAndNoticesIt(t *testing.T) {
	t.Parallel()
	needPrograms(t)
	const crd = "../crd/jobplan.example.com_cronjobs.yaml"
	p := startPlane(t, fastQPS)
	t.Cleanup(p.stop)
	p.kubectl(t, "delete", "-f", crd)
	eventually(t, "discovery to lose it", func() bool {
		served, err := p.tryKubectl("api-resources", "--api-group=jobplan.example.com")
		return err == nil && !strings.Contains(served, "CronJob")
	})
	process := p.run(t)
	s := p.scene(t)
	s.start(succeed, "", "")
	s.ends(completes(1, 0, 1))
	assert.NotContains(t, process.Log(), "cronjob-job")
	p.kubectl(t, "apply", "-f", crd)
	awaitLog(t, process, `"Starting workers" controller="cronjob-job"`)
}

func TestTheSampleTasks(t *testing.T) {
	p := setUp(t).testing(cronTaskOperator)
	p.run(t)
	p.testing(taskOperator).run(t)
	s := p.scene(t).cron()
	p.kubectl(t, "-n", s.namespace, "apply", "-f", "../deploy/sample-tasks.yaml")
	p.kubectl(t, "-n", s.namespace, "wait", "--for=condition=Complete", "--timeout=3m", "task/resize")
	assert.Regexp(t, `resize +Complete +10 `, p.kubectl(t, "-n", s.namespace, "get", "tasks"))
	assert.Equal(t, "1 1 1", p.kubectl(t, "-n", s.namespace, "get", "task/resize", "-o", "jsonpath={.status.conditions[*].observedGeneration}"))
	s.awaitEvent("Succeeded", "often-")
}
