//go:build linux

package e2e

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	v1 "github.com/jobplan/jobplan/examples/kube/crd/v1"
	"github.com/jobplan/jobplan/examples/kube/internal/cluster"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

const workersJob = work + "-workers-0"

// train starts a TrainingRun of two workers with the settings, which are YAML.
func (s *scene) train(fate, settings string) {
	s.t.Helper()
	run := &v1.TrainingRun{ObjectMeta: s.meta(), Spec: v1.TrainingRunSpec{Workers: 2, WorkerCommand: []string{"work"}, LauncherCommand: []string{"launch"}}}
	run.Labels = map[string]string{cluster.FateAnnotation: fate}
	require.NoError(s.t, yaml.UnmarshalStrict([]byte("{"+settings+"}"), &run.Spec))
	require.NoError(s.t, s.typed.Create(s.t.Context(), run))
}

// awaitProgress waits for the reason of the TrainingRun's condition Progressing.
func (s *scene) awaitProgress(reason string) (run *v1.TrainingRun) {
	s.t.Helper()
	eventually(s.t, reason, func() bool {
		run = s.owner().(*v1.TrainingRun)
		require.NoError(s.t, s.typed.Get(s.t.Context(), client.ObjectKeyFromObject(run), run))
		c := meta.FindStatusCondition(run.Status.Conditions, "Progressing")
		return c != nil && c.Reason == reason && c.ObservedGeneration == run.Generation
	})
	return run
}

// trainers waits until just so many Pods run after so many restarts. The launcher's comes first.
func (s *scene) trainers(restarts, n int) (pods []corev1.Pod) {
	s.t.Helper()
	eventually(s.t, "running Pods", func() bool {
		pods = slices.DeleteFunc(s.listPods(), func(pod corev1.Pod) bool {
			return pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil || pod.Labels["jobset.sigs.k8s.io/restart-attempt"] != strconv.Itoa(restarts)
		})
		return len(pods) == n
	})
	return pods
}

// leavesJobs waits until there are just those Jobs, and none has a finalizer.
func (s *scene) leavesJobs(names ...string) {
	s.t.Helper()
	eventually(s.t, "the Jobs that are left", func() bool {
		list, err := s.jobs.List(s.t.Context(), metav1.ListOptions{})
		require.NoError(s.t, err)
		return slices.EqualFunc(list.Items, names, func(job batchv1.Job, name string) bool { return job.Name == name && len(job.Finalizers) == 0 })
	})
}

// attempts returns a function that lists each Job that there has been from now on, with its attempt.
func (s *scene) attempts() func(n int) []string {
	watched := s.cron() // whose runs are Jobs too
	return func(n int) (made []string) {
		watched.madeJust(n)
		watched.mu.Lock()
		defer watched.mu.Unlock()
		for _, job := range watched.made {
			made = append(made, job.GetName()+"#"+job.GetAnnotations()[jobset.AttemptKey])
		}
		return made
	}
}

func TestATrainingRun(t *testing.T) {
	p := setUp(t).testing(trainingOperator)
	p.run(t)
	p.play(t, map[string]func(*testing.T, *scene){
		"the sample": func(t *testing.T, s *scene) {
			p.kubectl(t, "-n", s.namespace, "apply", "-f", "../deploy/sample-trainingrun.yaml")
			p.kubectl(t, "-n", s.namespace, "wait", "--for=condition=Completed", "--timeout=3m", "trainingrun/mnist")
			assert.Regexp(t, `mnist +Completed +3 +0 `, p.kubectl(t, "-n", s.namespace, "get", "trainingruns"))
		},
		"a failure restarts all, and the launcher's success stops the workers": func(t *testing.T, s *scene) {
			attempts := s.attempts()
			s.train(cluster.Run, "failurePolicy: {maxRestarts: 1}")
			worker := s.trainers(0, 3)[1]
			assert.Equal(t, "work-workers-0-0.work", worker.Spec.Hostname+"."+worker.Spec.Subdomain)
			assert.Equal(t, "workers", worker.Annotations[jobset.RoleKey])
			s.exit(1, worker)
			s.exit(0, s.trainers(1, 3)[0])
			assert.EqualValues(t, 1, s.awaitProgress("Completed").Status.Restarts)
			s.leavesJobs("work-launcher-0")
			eventually(t, "the launcher's Pod alone", func() bool { return len(s.listPods()) == 1 })
			assert.Equal(t, []string{"work-workers-0#1", "work-launcher-0#1", "work-workers-0#2", "work-launcher-0#2"}, attempts(4))
			s.awaitEvent("DefaultFailurePolicy", workersJob)
		},
		"the launcher waits for the workers": func(t *testing.T, s *scene) {
			s.train(cluster.Pending, "")
			s.awaitProgress("DependsOn")
			s.edit("spec: {activeDeadlineSeconds: 2}")
			assert.Equal(t, "DeadlineExceeded", meta.FindStatusCondition(s.awaitProgress("Failed").Status.Conditions, "Failed").Reason)
			s.leavesJobs()
		},
		"a restart waits for the old Pods": func(t *testing.T, s *scene) {
			s.train(cluster.Stuck, "failurePolicy: {maxRestarts: 1, restartStrategy: BlockingRecreate}")
			pods := s.trainers(0, 3)
			s.exit(1, pods[1:]...)
			s.awaitProgress("JobsTerminating")
			time.Sleep(lingering)
			assert.Equal(t, 3, s.kubelet.Created(s.namespace))
			s.exit(143, pods[0])
			s.trainers(1, 3)
		},
		"suspended, resumed and resized": func(t *testing.T, s *scene) {
			attempts := s.attempts()
			s.train(cluster.Run, "")
			s.trainers(0, 3)
			s.edit("spec: {suspend: true}")
			s.awaitProgress("Suspended")
			s.awaitNoPods()
			s.edit("spec: {suspend: false, workers: 4}")
			s.exit(0, s.trainers(0, 5)[0])
			s.awaitProgress("Completed")
			assert.Len(t, attempts(2), 2)
		},
		"a Job that is deleted runs again, at no cost": func(t *testing.T, s *scene) {
			attempts := s.attempts()
			s.train(cluster.Run, "")
			s.trainers(0, 3)
			require.NoError(t, s.jobs.Delete(t.Context(), workersJob, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
			assert.Equal(t, workersJob+"#2", attempts(3)[2])
			assert.Zero(t, s.awaitProgress("Running").Status.Restarts)
		},
		"a taken name is waited for": func(t *testing.T, s *scene) {
			other := s.newJob(succeed, "", "managedBy: "+byHand)
			other.Name = workersJob
			s.createJob(other)
			s.train(succeed, "")
			waiting := s.awaitProgress("NameTaken")
			time.Sleep(lingering)
			assert.Equal(t, waiting.ResourceVersion, s.awaitProgress("NameTaken").ResourceVersion, "it is written once")
			require.NoError(t, s.jobs.Delete(t.Context(), workersJob, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
			s.awaitProgress("Completed")
		},
		"refused by a quota, and then expired": func(t *testing.T, s *scene) {
			lift := s.exhaustQuota("count/jobs.batch")
			eventually(t, "Jobs to be refused", func() bool {
				_, err := s.jobs.Create(t.Context(), s.newJob(succeed, "", ""), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
				return err != nil
			})
			s.train(succeed, "ttlSecondsAfterFinished: 0")
			s.awaitEvent("FailedCreate", "exceeded quota")
			lift()
			eventually(t, "it to go", func() bool {
				return apierrors.IsNotFound(s.typed.Get(t.Context(), client.ObjectKeyFromObject(s.owner()), s.owner()))
			})
			s.leavesJobs()
		},
		"on hold, it keeps outcomes until it is mended": func(_ *testing.T, s *scene) {
			s.train(cluster.Run, "")
			launcher := s.trainers(0, 3)[0]
			s.edit("spec: {coordinator: {replicatedJob: nobody}}")
			s.awaitProgress("InvalidSpec")
			s.awaitEvent("InvalidSpec", "spec.coordinator")
			s.exit(0, launcher)
			s.edit("spec: {coordinator: null}")
			s.awaitProgress("Completed")
		},
		"a hold ends when the Job that caused it has gone": func(t *testing.T, s *scene) {
			s.train(cluster.Run, "")
			name := s.trainers(0, 3)[0].Labels[batchv1.JobNameLabel]
			patch := func(text string) {
				_, err := s.jobs.Patch(t.Context(), name, types.MergePatchType, []byte(text), metav1.PatchOptions{})
				require.NoError(t, err)
			}
			patch(`{"metadata": {"annotations": {"` + jobset.AttemptKey + `": null}}}`)
			s.awaitProgress("InvalidSpec")
			patch(`{"metadata": {"finalizers": null}}`)
			require.NoError(t, s.jobs.Delete(t.Context(), name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
			s.awaitProgress("Running")
		},
		"on hold, it lets its namespace go": func(_ *testing.T, s *scene) {
			s.train(cluster.Run, "")
			s.trainers(0, 3)
			s.edit("spec: {coordinator: {replicatedJob: nobody}}")
			s.awaitProgress("InvalidSpec")
			s.deleteNamespace()
		},
	})
}

func TestATrainingRunWhoseOperatorIsKilled(t *testing.T) {
	const restarts = 3
	p := setUp(t).testing(trainingOperator)
	s, random := p.scene(t), rand.New(rand.NewPCG(1, 2))
	attempts := s.attempts()
	// until kills the operator again and again. Its lives get longer, so that a slow machine gets there too.
	kills := 0
	until := func(what string, holds func() bool) {
		life := 50 * time.Millisecond
		eventually(t, what, func() bool {
			process := p.run(t)
			time.Sleep(time.Duration(random.Int64N(int64(life))))
			process.Kill()
			kills, life = kills+1, life*3/2
			return holds()
		})
	}
	launched := func(attempt int) func() bool {
		return func() bool {
			job, err := s.jobs.Get(t.Context(), "work-launcher-0", metav1.GetOptions{})
			return err == nil && job.Annotations[jobset.AttemptKey] == strconv.Itoa(attempt)
		}
	}
	s.train(cluster.Run, "failurePolicy: {maxRestarts: "+strconv.Itoa(restarts)+"}")
	var want []string
	for n := range restarts + 1 {
		until("the launcher", launched(n+1))
		want = append(want, workersJob+"#"+strconv.Itoa(n+1), "work-launcher-0#"+strconv.Itoa(n+1))
		if pods := s.trainers(n, 3); n < restarts {
			s.exit(1, pods[:2]...) // two Jobs fail, which is one restart
		} else {
			s.exit(0, pods[0])
		}
	}
	p.run(t)
	assert.EqualValues(t, restarts, s.awaitProgress("Completed").Status.Restarts)
	s.leavesJobs("work-launcher-0")
	assert.Equal(t, want, attempts(len(want)))
	t.Logf("%d kills", kills)
}

func TestDeletionLeavesNoJobOfASetOnTheFinalizer(t *testing.T) {
	p := setUp(t).testing(trainingOperator)
	for _, down := range []bool{false, true} {
		process := p.run(t)
		background, foreground, orphan := p.scene(t), p.scene(t), p.scene(t)
		all := []*scene{background, foreground, orphan}
		for _, s := range all {
			s.train(cluster.Run, "")
		}
		for _, s := range all {
			s.trainers(0, 3)
		}
		if down {
			process.Kill()
		}
		background.deleteJob(metav1.DeletePropagationBackground)
		foreground.deleteJob(metav1.DeletePropagationForeground)
		orphan.deleteJob(metav1.DeletePropagationOrphan)
		if down {
			process = p.run(t)
		}
		for _, s := range all[:2] {
			s.leavesJobs()
			s.awaitNoPods()
		}
		orphan.leavesJobs("work-launcher-0", workersJob)
		process.Kill()
	}
}
