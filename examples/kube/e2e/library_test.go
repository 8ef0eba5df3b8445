//go:build linux

package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/examples/kube/internal/cluster"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobtest"
	"github.com/jobplan/jobplan/jobctl/sim"
)

var histories = flag.Int("histories", 150, "generated histories whose statuses are to be stored")

// byHand manages the Jobs whose status a test writes.
const byHand = "example.com/test"

func history(seed int) jobtest.History {
	return jobtest.Histories(jobtest.AllFeatures&^jobtest.TTL, sim.AllFaults).Example(seed)
}

// Each simulated history is replayed on a real Job: its edits, and each status that it saved.
func TestEveryGeneratedStatusIsAccepted(t *testing.T) {
	s := setUp(t).scene(t)
	written := 0
	for seed := range *histories {
		h := history(seed)
		object := s.newJob(succeed, "", "")
		object.Name = fmt.Sprintf("job-%d", seed)
		setSpec := func(spec jobctl.Spec) {
			spec.ManagedBy, spec.Selector, spec.ManualSelector = new(byHand), nil, nil
			selector, labels := object.Spec.Selector, object.Spec.Template.Labels
			require.NoError(t, kube.SetJobSpec(object, spec))
			object.Spec.Selector, object.Spec.Template.Labels = selector, labels
			for _, containers := range [][]corev1.Container{object.Spec.Template.Spec.InitContainers, object.Spec.Template.Spec.Containers} {
				for i := range containers {
					containers[i].Image = "none"
				}
			}
		}
		setSpec(h.Job.Spec)
		object = s.create(object)
		spec := marshal(t, h.Job.Spec)
		for _, round := range h.Rounds {
			if !round.Saved || !round.Plan.Changed {
				continue
			}
			var err error
			if edited := marshal(t, round.Job.Spec); edited != spec {
				spec = edited
				if n := round.Job.Spec.Completions; n != nil && *n != *object.Spec.Completions {
					// Several edits may lie between two rounds. A resize has to set both fields.
					setSpec(round.Job.Spec)
					object.Spec.Parallelism = n
					object, err = s.jobs.Update(t.Context(), object, metav1.UpdateOptions{})
					require.NoError(t, err, "seed %d: %s", seed, spec)
				}
				setSpec(round.Job.Spec)
				object, err = s.jobs.Update(t.Context(), object, metav1.UpdateOptions{})
				require.NoError(t, err, "seed %d: %s", seed, spec)
			}
			kube.SetJobStatus(object, round.Plan.Status)
			object, err = s.jobs.UpdateStatus(t.Context(), object, metav1.UpdateOptions{})
			require.NoError(t, err, "seed %d: %s\nfrom %s\nto   %s", seed, spec, marshal(t, round.Job.Status), marshal(t, round.Plan.Status))
			stored, err := kube.Job(object)
			require.NoError(t, err)
			require.True(t, stored.Status.Equal(inWholeSeconds(round.Plan.Status)), "seed %d", seed)
			written++
		}
	}
	t.Logf("%d statuses stored", written)
	assert.Greater(t, written, *histories)
}

func inWholeSeconds(status jobctl.Status) jobctl.Status {
	status.StartTime, status.CompletionTime = status.StartTime.Truncate(time.Second), status.CompletionTime.Truncate(time.Second)
	status.Conditions = slices.Clone(status.Conditions)
	for i, c := range status.Conditions {
		status.Conditions[i].LastTransitionTime = c.LastTransitionTime.Truncate(time.Second)
	}
	return status
}

func marshal(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

// Suspending a Job whose Pods have failed here and there is the most that its ledger has to hold.
func TestTheStatusOfAHundredThousandPodsIsAccepted(t *testing.T) {
	s := setUp(t).scene(t)
	object := s.start(succeed, noDelay, "managedBy: "+byHand+", parallelism: 100000, completions: 100000, completionMode: Indexed, backoffLimit: 1000000")
	var running []jobctl.Pod
	for round := range 4 {
		snapshot := jobctl.Snapshot{Now: time.Now()}
		for i, pod := range running {
			list := [...]*[]jobctl.Pod{&snapshot.Failed, &snapshot.Succeeded, &snapshot.Running, &snapshot.Running}[uint32(i+round)*0x9E3779B1>>30]
			*list = append(*list, pod)
		}
		if round == 3 {
			s.edit("spec: {suspend: true}")
			object = s.job()
		}
		job, err := kube.Job(object)
		require.NoError(t, err)
		plan, err := jobctl.Reconcile(job, snapshot)
		require.NoError(t, err)
		kube.SetJobStatus(object, plan.Status)
		object, err = s.jobs.UpdateStatus(t.Context(), object, metav1.UpdateOptions{})
		require.NoError(t, err)
		running = snapshot.Running
		for _, creation := range plan.Create {
			running = append(running, creation.Pod())
		}
		t.Logf("%d Pods: a ledger of %d bytes, and %d of indexes", len(running), len(object.Annotations[kube.LedgerAnnotation]), len(object.Status.CompletedIndexes))
		if round == 0 {
			assert.Len(t, running, 100_000)
		}
	}
	s.deleteJob(metav1.DeletePropagationBackground)
}

func TestACronJobKeepsItsLedgerInAStatusWrite(t *testing.T) {
	s := setUp(t).scene(t)
	cronJobs := s.Client.BatchV1().CronJobs(s.namespace)
	// Suspended, so that the built-in controller starts nothing. A manual run starts even so.
	object, err := cronJobs.Create(t.Context(), &batchv1.CronJob{
		ObjectMeta: metav1.ObjectMeta{Name: "manual", Annotations: map[string]string{kube.ExtensionsAnnotation: `{"trigger": 1}`}},
		Spec: batchv1.CronJobSpec{
			Schedule: "@yearly", Suspend: new(true), JobTemplate: batchv1.JobTemplateSpec{Spec: s.newJob(succeed, "", "managedBy: "+byHand).Spec},
		},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	cronJob, err := kube.CronJob(object)
	require.NoError(t, err)
	plan, err := cronctl.Reconcile(cronJob, kube.CronSnapshot(nil, time.Now(), 0))
	require.NoError(t, err)
	require.Len(t, plan.Create, 1)
	kube.SetCronJobStatus(object, plan.Status)
	object, err = cronJobs.UpdateStatus(t.Context(), object, metav1.UpdateOptions{})
	require.NoError(t, err)
	s.create(kube.NewJob(object, cronJob, plan.Create[0]))

	cronJob, err = kube.CronJob(object)
	require.NoError(t, err)
	assert.True(t, cronJob.Status.Equal(plan.Status))
}

// A new leader has a lag of over its request timeout, which here is beyond the test's patience.
func TestFailedFollowsAsSoonAsAStoppedPodHasGone(t *testing.T) {
	p := setUp(t)
	s, first := p.scene(t), p.run(t)
	s.start(cluster.Stuck, "", "")
	s.running(1)
	s.edit("spec: {activeDeadlineSeconds: 1}")
	s.awaitReleases()

	first.Kill() // or it would remember the Pod, and report it lost
	s.deletePod(s.firstPod(), *metav1.NewDeleteOptions(0))
	p.run(t, "-request-timeout=1h")
	s.awaitCondition(batchv1.JobFailed)
}
