package kube_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/kube"
)

func TestCronJobSpecConvertsBothWaysAsItsJSONDoes(t *testing.T) {
	for seed := range int64(300) {
		var object batchv1.CronJob
		filler(seed).Fill(&object.Spec)
		spec, err := kube.CronJobSpec(&object)
		require.NoError(t, err)
		require.Equal(t, marshal(t, viaJSON[cronctl.Spec](t, object.Spec)), marshal(t, spec))

		back := batchv1.CronJob{Spec: batchv1.CronJobSpec{JobTemplate: *object.Spec.JobTemplate.DeepCopy()}}
		back.Spec.JobTemplate.Labels, back.Spec.JobTemplate.Spec.Parallelism = nil, nil
		require.NoError(t, kube.SetCronJobSpec(&back, spec))
		require.Equal(t, object, back)
	}
}

func TestACronJobRunsThroughStoredObjects(t *testing.T) {
	object := batchv1.CronJob{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "batch", Name: "nightly", UID: "uid-2", CreationTimestamp: at(-30),
			Annotations: map[string]string{kube.ExtensionsAnnotation: `{"pauseAfterFailures": 1}`},
		},
		Spec: batchv1.CronJobSpec{Schedule: "* * * * *", TimeZone: new("Asia/Tokyo"), JobTemplate: batchv1.JobTemplateSpec{Spec: newJob(1, 1).Spec}},
	}
	var cronJob cronctl.CronJob
	step := func(second int, jobs ...*batchv1.Job) cronctl.Plan {
		require.NoError(t, kube.RefreshCronJob(&cronJob, &object))
		plan, err := cronctl.Reconcile(cronJob, kube.CronSnapshot(jobs, at(second).Time, 0))
		require.NoError(t, err)
		kube.SetCronJobStatus(&object, plan.Status)
		object = viaJSON[batchv1.CronJob](t, object)
		return plan
	}
	end := func(job *batchv1.Job, how batchv1.JobConditionType, second int) {
		job.Status.Conditions = []batchv1.JobCondition{{Type: how, Status: corev1.ConditionTrue, LastTransitionTime: at(second)}}
	}

	plan := step(0)
	require.Len(t, plan.Create, 1)
	first := kube.NewJob(&object, cronJob, plan.Create[0])
	first.UID = "uid-3"
	assert.Equal(t, "2030-01-01T21:00:00+09:00", first.Annotations[batchv1.CronJobScheduledTimestampAnnotation])
	assert.Equal(t, object.Spec.JobTemplate.Spec, first.Spec)
	assert.True(t, metav1.IsControlledBy(first, &object))

	assert.True(t, step(1, first).Changed)
	assert.Equal(t, []corev1.ObjectReference{{APIVersion: "batch/v1", Kind: "Job", Namespace: "batch", Name: first.Name, UID: "uid-3"}}, object.Status.Active)
	assert.False(t, step(2, first).Changed)

	end(first, batchv1.JobComplete, 10)
	plan = step(60, first)
	assert.Equal(t, []string{first.Name}, plan.Release)
	assert.Equal(t, at(10).Unix(), object.Status.LastSuccessfulTime.Unix())

	second := kube.NewJob(&object, cronJob, plan.Create[0])
	end(second, batchv1.JobFailed, 70)
	assert.Equal(t, cronctl.ReasonTooManyFailures, step(71, second).Status.Paused)
	assert.Empty(t, step(120).Create)

	object.Annotations[kube.ExtensionsAnnotation] = `{"pauseAfter": 1}`
	_, err := kube.CronJob(&object)
	assert.EqualError(t, err, `annotation jobplan/extensions: unknown field "pauseAfter"`)
}
