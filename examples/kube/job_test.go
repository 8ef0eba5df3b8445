package kube_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/randfill"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/jobctl"
)

// viaJSON converts by the JSON names, which the library shares with batch/v1.
func viaJSON[To any](t *testing.T, from any) (to To) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(marshal(t, from)), &to))
	return to
}

func marshal(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

// filler fills every field of an object at random, but for the bulk of a container.
func filler(seed int64) *randfill.Filler {
	return randfill.NewWithSeed(seed).NilChance(0.3).NumElements(1, 3).Funcs(
		func(*metav1.FieldsV1, randfill.Continue) {},
		func(pod *corev1.PodSpec, c randfill.Continue) {
			c.Fill(&pod.RestartPolicy)
			pod.Containers = []corev1.Container{{Name: "a", Image: c.String(5)}, {Name: "b"}}
			pod.InitContainers = []corev1.Container{{Name: "c", RestartPolicy: new(corev1.ContainerRestartPolicyAlways)}, {Name: "d"}}
		},
	)
}

func TestJobSpecConvertsBothWaysAsItsJSONDoes(t *testing.T) {
	for seed := range int64(300) {
		var object batchv1.Job
		filler(seed).Fill(&object.Spec)
		spec, err := kube.JobSpec(&object)
		require.NoError(t, err)
		require.Equal(t, marshal(t, viaJSON[jobctl.Spec](t, object.Spec)), marshal(t, spec))

		back := batchv1.Job{Spec: batchv1.JobSpec{Template: *object.Spec.Template.DeepCopy(), Scheduling: object.Spec.Scheduling}}
		back.Spec.Template.Labels, back.Spec.Template.Spec.RestartPolicy = nil, ""
		require.NoError(t, kube.SetJobSpec(&back, spec))
		require.Equal(t, object, back)
	}
}

func TestExtensionsTravelInTheAnnotation(t *testing.T) {
	object := newJob(2, 4)
	spec, err := kube.JobSpec(object)
	require.NoError(t, err)
	spec.Extensions = jobctl.Extensions{RunTimeoutSeconds: new(int64(60)), Backoff: &jobctl.Backoff{JitterPercent: 10}}
	require.NoError(t, kube.SetJobSpec(object, spec))
	assert.JSONEq(t, `{"runTimeoutSeconds": 60, "backoff": {"jitterPercent": 10}}`, object.Annotations["jobplan/extensions"])
	job, err := kube.Job(object)
	require.NoError(t, err)
	assert.Equal(t, spec.Extensions, job.Spec.Extensions)

	spec.Extensions = jobctl.Extensions{}
	require.NoError(t, kube.SetJobSpec(object, spec))
	assert.Empty(t, object.Annotations)
}

func TestBadAnnotationsAreNamed(t *testing.T) {
	for _, c := range []struct{ key, text, want string }{
		{kube.ExtensionsAnnotation, `{"runTimeout": 5}`, `unknown field "runTimeout"`},
		{kube.ExtensionsAnnotation, `{"RunTimeoutSeconds": 5}`, `unknown field "RunTimeoutSeconds"`},
		{kube.ExtensionsAnnotation, `{"runTimeoutSeconds": 5, "runTimeoutSeconds": 6}`, `duplicate field`},
		{kube.ExtensionsAnnotation, `{"runTimeoutSeconds": "5s"}`, `runTimeoutSeconds`},
		{kube.ExtensionsAnnotation, `runTimeoutSeconds: 5`, `invalid character`},
		{kube.ExtensionsAnnotation, `{"runTimeoutSeconds": 0}`, `runTimeoutSeconds: must be at least 1`},
		{kube.ExtensionsAnnotation, `{"indexes": "1"}`, `needs completionMode Indexed`},
		{kube.ExtensionsAnnotation, `{"noDelayAfterIgnored": true}`, `whose action is Ignore`},
		{kube.LedgerAnnotation, `1.AAAAAAAAAAAA`, `damaged`},
		{kube.LedgerAnnotation, `9.AAAA`, `format "9"`},
	} {
		object := newJob(2, 4)
		object.Annotations, object.Status.StartTime = map[string]string{c.key: c.text}, new(at(0))
		_, err := kube.Job(object)
		var bad *kube.AnnotationError
		require.ErrorAs(t, err, &bad, c.text)
		assert.Equal(t, c.key, bad.Key)
		assert.ErrorContains(t, err, c.want)
	}
}

func TestStatusComesBackFromAStoredJob(t *testing.T) {
	object := newJob(3, 6)
	object.Spec.CompletionMode, object.Spec.BackoffLimitPerIndex = new(batchv1.IndexedCompletion), new(int32(0))
	held := batchv1.JobCondition{Type: "Queued", Status: corev1.ConditionFalse, LastProbeTime: at(-1), LastTransitionTime: at(-2)}
	object.Status.Conditions = []batchv1.JobCondition{held}
	job, plan := step(t, object, nil)
	var pods []*corev1.Pod
	for i, phase := range []corev1.PodPhase{corev1.PodSucceeded, corev1.PodFailed, corev1.PodRunning} {
		pods = append(pods, kube.NewPod(object, job, plan.Create[i]))
		pods[i].Status.Phase = phase
	}
	_, plan = step(t, object, pods)

	assert.Equal(t, batchv1.JobStatus{
		Conditions: []batchv1.JobCondition{held}, StartTime: new(at(0)), Active: 1, Succeeded: 1, Failed: 1,
		Ready: new(int32(0)), Terminating: new(int32(0)), CompletedIndexes: "0", FailedIndexes: new("1"),
	}, object.Status)
	stored, err := kube.Job(new(viaJSON[batchv1.Job](t, object)))
	require.NoError(t, err)
	assert.False(t, stored.Status.Ledger.IsZero())
	assert.True(t, stored.Status.Equal(plan.Status))
}

// The ledger is at its largest when scattered Pods have been retried.
func TestLedgerOfAHundredThousandPodsFitsTheAnnotations(t *testing.T) {
	const parallelism = 100_000
	for _, c := range []struct {
		name           string
		others, fewest int
	}{{"alone", 0, parallelism}, {"beside 128 KiB", 128 << 10, 50_000}} {
		t.Run(c.name, func(t *testing.T) {
			object := newJob(parallelism, 10*parallelism)
			object.Spec.CompletionMode, object.Spec.BackoffLimit = new(batchv1.IndexedCompletion), new(int32(1<<30))
			object.Annotations = map[string]string{
				"note": strings.Repeat("x", c.others), kube.ExtensionsAnnotation: `{"backoff": {"baseSeconds": 0}}`,
			}
			var running []jobctl.Pod
			for round := range 6 {
				snapshot := jobctl.Snapshot{Now: noon}
				for i, pod := range running {
					switch fate := uint32(i+round) * 0x9E3779B1 >> 29; fate {
					case 0, 1:
						snapshot.Failed = append(snapshot.Failed, pod)
					case 2:
						snapshot.Succeeded = append(snapshot.Succeeded, pod)
					default:
						snapshot.Running = append(snapshot.Running, pod)
					}
				}
				job, err := kube.Job(object)
				require.NoError(t, err)
				plan, err := jobctl.Reconcile(job, snapshot)
				require.NoError(t, err)
				kube.SetJobStatus(object, plan.Status)
				require.NoError(t, validation.ValidateAnnotationsSize(object.Annotations))

				running = snapshot.Running
				for _, creation := range plan.Create {
					running = append(running, creation.Pod())
				}
				t.Logf("round %d: %d Pods, ledger of %d bytes", round, len(running), len(object.Annotations[kube.LedgerAnnotation]))
				if len(running) < parallelism {
					assert.Equal(t, jobctl.ReasonLedgerFull, plan.Wait)
				}
				if round == 0 {
					assert.GreaterOrEqual(t, len(running), c.fewest)
				}
				assert.GreaterOrEqual(t, len(running), c.fewest/2)
			}
		})
	}
}

func TestALedgerGoesOnlyWithItsOwnStatus(t *testing.T) {
	object := newJob(1, 3)
	job, plan := step(t, object, nil)
	saved := object.DeepCopy()
	pod := kube.NewPod(object, job, plan.Create[0])
	pod.Status.Phase = corev1.PodSucceeded
	step(t, object, []*corev1.Pod{pod})

	for name, spoil := range map[string]func(*batchv1.Job){
		"a saved copy":      func(j *batchv1.Job) { j.Annotations = saved.Annotations },
		"an older ledger":   func(j *batchv1.Job) { j.Annotations[kube.LedgerAnnotation] = saved.Annotations[kube.LedgerAnnotation] },
		"no ledger":         func(j *batchv1.Job) { delete(j.Annotations, kube.LedgerAnnotation) },
		"another Job's":     func(j *batchv1.Job) { j.UID = "another" },
		"another count":     func(j *batchv1.Job) { j.Status.Failed++ },
		"an unknown format": func(j *batchv1.Job) { j.Annotations["jobplan/seal"] = "2" + j.Annotations["jobplan/seal"][1:] },
	} {
		spoilt := object.DeepCopy()
		spoil(spoilt)
		_, err := kube.Job(spoilt)
		require.EqualError(t, err, "annotation jobplan/ledger: it is not the one that was saved with the status", name)
	}

	bare := object.DeepCopy()
	bare.Annotations, pod.Finalizers = nil, nil
	job, err := kube.Job(bare)
	require.NoError(t, err)
	_, err = kube.Reconcile(job, []*corev1.Pod{pod}, noon, 0)
	require.ErrorIs(t, err, jobctl.ErrStaleStatus)

	object.UID, object.Status = "a new Job from a copy", batchv1.JobStatus{}
	_, plan = step(t, object, nil)
	assert.Len(t, plan.Create, 1)
}
