//go:build linux

package e2e

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	batchclient "k8s.io/client-go/kubernetes/typed/batch/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/jobplan/jobplan/examples/kube"
	v1 "github.com/jobplan/jobplan/examples/kube/crd/v1"
	"github.com/jobplan/jobplan/examples/kube/internal/cluster"
	"github.com/jobplan/jobplan/examples/kube/internal/seal"
	"github.com/jobplan/jobplan/jobctl"
)

// scene is a namespace of its own, for one Job named work. For the Task operator the Job is
// stored as a Task.
type scene struct {
	*plane
	t         testing.TB
	namespace string
	jobs      batchclient.JobInterface
	pods      coreclient.PodInterface
}

const (
	work    = "work"
	succeed = "" // the fate of a Pod that is given none
	noDelay = `{"backoff": {"baseSeconds": 0}}`
)

func (p *plane) scene(t testing.TB) *scene {
	t.Helper()
	namespace, err := p.Client.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}, metav1.CreateOptions{})
	require.NoError(t, err)
	name := namespace.Name
	eventually(t, "the namespace", func() bool { return p.TakesPods(t.Context(), name) == nil })
	s := &scene{p, t, name, p.Client.BatchV1().Jobs(name), p.Client.CoreV1().Pods(name)}
	t.Cleanup(func() {
		if t.Failed() {
			out, _ := p.tryKubectl("-n", name, "get", "jobs,tasks,crontasks,jcj,trainingruns,experiments", "--field-selector=metadata.name="+work, "-o", "jsonpath={..status}")
			t.Logf("the status: %s", out)
		}
		if _, ownPlane := t.(*testing.B); ownPlane {
			return
		}
		// The program of a later test would go on with them.
		for _, kind := range []client.Object{new(v1.CronJob), new(v1.CronTask), new(Experiment), new(v1.TrainingRun), new(v1.Task), new(batchv1.Job)} {
			assert.NoError(t, p.typed.DeleteAllOf(context.Background(), kind, client.InNamespace(name), client.PropagationPolicy(metav1.DeletePropagationBackground)))
		}
	})
	return s
}

// newJob returns a Job with the spec, which is YAML, whose Pods have a fate. They
// are given a node, or they would have no grace period.
func (s *scene) newJob(fate, extensions, spec string) *batchv1.Job {
	s.t.Helper()
	job := &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: work, Annotations: map[string]string{kube.ExtensionsAnnotation: extensions}},
		Spec: batchv1.JobSpec{ManagedBy: new(kube.ManagedBy), Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{cluster.FateAnnotation: fate}},
			Spec: corev1.PodSpec{
				NodeName: "stand-in", RestartPolicy: corev1.RestartPolicyNever,
				Containers: []corev1.Container{{Name: "main", Image: "none"}},
			},
		}},
	}
	require.NoError(s.t, yaml.UnmarshalStrict([]byte("{"+spec+"}"), &job.Spec))
	return job
}

func (s *scene) create(job *batchv1.Job) *batchv1.Job {
	s.t.Helper()
	if s.program == taskOperator {
		return s.createTask(job)
	}
	return s.createJob(job)
}

func (s *scene) createJob(job *batchv1.Job) *batchv1.Job {
	s.t.Helper()
	job, err := s.jobs.Create(s.t.Context(), job, metav1.CreateOptions{})
	require.NoError(s.t, err)
	return job
}

// createTask skips the test if the Job's template has more than a Task can say.
func (s *scene) createTask(job *batchv1.Job) *batchv1.Job {
	s.t.Helper()
	template := &job.Spec.Template
	if template.Finalizers != nil || !equality.Semantic.DeepEqual(template.Spec, s.newJob("", "", "").Spec.Template.Spec) {
		s.t.Skip("a Task has no Pod template")
	}
	spec, err := kube.JobSpec(job)
	require.NoError(s.t, err)
	task := &v1.Task{ObjectMeta: s.meta(), Spec: v1.TaskSpec{Settings: spec.Settings, Command: []string{"true"}}}
	task.Labels = labels.Merge(template.Labels, template.Annotations)
	require.NoError(s.t, s.typed.Create(s.t.Context(), task))
	return s.asJob(task)
}

// asJob shows a Task, and any hold, as a batch/v1 Job would.
func (s *scene) asJob(task *v1.Task) *batchv1.Job {
	s.t.Helper()
	job, spec := &batchv1.Job{ObjectMeta: task.ObjectMeta}, jobctl.Spec{Settings: task.Spec.Settings}
	spec.Template.Spec.RestartPolicy = jobctl.RestartNever
	require.NoError(s.t, kube.SetJobSpec(job, spec))
	status := task.Status.Job()
	if c := meta.FindStatusCondition(task.Status.Conditions, "Progressing"); c != nil && c.Reason == "InvalidSpec" {
		status.Conditions = append(status.Conditions, jobctl.Condition{Type: "OnHold", Status: jobctl.True, Reason: "InvalidSpec", Message: c.Message})
	}
	kube.SetJobStatus(job, status)
	return job
}

func (s *scene) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.namespace, Name: work}
}

// owner returns an object that names the Job, the Task or the TrainingRun.
func (s *scene) owner() client.Object {
	switch s.program {
	case taskOperator:
		return &v1.Task{ObjectMeta: s.meta()}
	case trainingOperator:
		return &v1.TrainingRun{ObjectMeta: s.meta()}
	}
	return &batchv1.Job{ObjectMeta: s.meta()}
}

func (s *scene) start(fate, extensions, spec string) *batchv1.Job {
	s.t.Helper()
	return s.create(s.newJob(fate, extensions, spec))
}

// edit applies a merge patch, which is YAML, to the Job.
func (s *scene) edit(patch string) {
	s.t.Helper()
	require.NoError(s.t, s.typed.Patch(s.t.Context(), s.owner(), client.RawPatch(types.MergePatchType, s.json(patch))))
}

// extend sets extensions, which are JSON.
func (s *scene) extend(extensions string) {
	s.t.Helper()
	if s.program == taskOperator {
		s.edit("spec: {extensions: " + extensions + "}")
	} else {
		s.edit("metadata: {annotations: {jobplan/extensions: '" + extensions + "'}}")
	}
}

// onlyBatch skips a test of what a Task does not have.
func (s *scene) onlyBatch() {
	if s.program != controller {
		s.t.Skip("this is about batch/v1")
	}
}

func (s *scene) editPod(name, patch string, subresource ...string) {
	s.t.Helper()
	_, err := s.pods.Patch(s.t.Context(), name, types.MergePatchType, s.json(patch), metav1.PatchOptions{}, subresource...)
	require.NoError(s.t, err)
}

func (s *scene) json(text string) []byte {
	s.t.Helper()
	converted, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(s.t, err)
	return converted
}

func (s *scene) job() *batchv1.Job {
	s.t.Helper()
	owner := s.owner()
	require.NoError(s.t, s.typed.Get(s.t.Context(), client.ObjectKeyFromObject(owner), owner))
	if task, ok := owner.(*v1.Task); ok {
		return s.asJob(task)
	}
	return owner.(*batchv1.Job)
}

func (s *scene) awaitStatus(what string, holds func(batchv1.JobStatus) bool) (job *batchv1.Job) {
	s.t.Helper()
	eventually(s.t, what, func() bool { job = s.job(); return holds(job.Status) })
	return job
}

func (s *scene) awaitCondition(kind batchv1.JobConditionType) *batchv1.Job {
	s.t.Helper()
	return s.awaitStatus(string(kind), func(status batchv1.JobStatus) bool {
		return slices.ContainsFunc(status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == kind && c.Status == corev1.ConditionTrue })
	})
}

// outcome is how a Job ends, and how many Pods it ever had.
type outcome struct {
	end, reason             string
	succeeded, failed, pods int
}

// ends waits for the Job to finish and for all of its Pods to be released.
func (s *scene) ends(want outcome) batchv1.JobStatus {
	s.t.Helper()
	var job *batchv1.Job
	eventually(s.t, "the Job to finish", func() bool { job = s.job(); return kube.Finished(job) })
	s.awaitReleases()
	eventually(s.t, "the kubelet to see the Pods", func() bool { return s.kubelet.Created(s.namespace) >= want.pods || s.t.Failed() })
	last := job.Status.Conditions[len(job.Status.Conditions)-1]
	assert.Equal(s.t, want, outcome{string(last.Type), last.Reason, int(job.Status.Succeeded), int(job.Status.Failed), s.kubelet.Created(s.namespace)})
	assert.NotContains(s.t, job.Annotations, kube.LedgerAnnotation)
	assert.NotContains(s.t, job.Annotations, seal.Annotation)
	return job.Status
}

func completes(succeeded, failed, pods int) outcome {
	return outcome{"Complete", "CompletionsReached", succeeded, failed, pods}
}

func (s *scene) awaitReleases() {
	s.t.Helper()
	eventually(s.t, "the Pods' release", func() bool { return s.kubelet.Held(s.namespace) == 0 && !slices.ContainsFunc(s.listPods(), tracked) })
}

func tracked(pod corev1.Pod) bool {
	return slices.ContainsFunc(pod.Finalizers, func(name string) bool { return strings.HasPrefix(name, kube.Finalizer) })
}

// listPods lists in order of name, and so of slot while there are ten at most.
func (s *scene) listPods() []corev1.Pod {
	s.t.Helper()
	list, err := s.pods.List(s.t.Context(), metav1.ListOptions{})
	require.NoError(s.t, err)
	return list.Items
}

// running waits until just so many Pods run and are not being deleted, and the Job says so.
func (s *scene) running(n int) (pods []corev1.Pod) {
	s.t.Helper()
	eventually(s.t, "running Pods", func() bool {
		pods = slices.DeleteFunc(s.listPods(), func(pod corev1.Pod) bool {
			return pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil || metav1.GetControllerOf(&pod) == nil
		})
		ready := s.job().Status.Ready
		return len(pods) == n && ready != nil && int(*ready) == n
	})
	return pods
}

func (s *scene) setStatus(pod corev1.Pod, status corev1.PodStatus) {
	s.t.Helper()
	require.NoError(s.t, s.trySetStatus(pod, status))
}

func (s *scene) trySetStatus(pod corev1.Pod, status corev1.PodStatus) error {
	s.t.Helper()
	patch, err := json.Marshal([]map[string]any{{"op": "replace", "path": "/status", "value": status}})
	require.NoError(s.t, err)
	_, err = s.pods.Patch(s.t.Context(), pod.Name, types.JSONPatchType, patch, metav1.PatchOptions{}, "status")
	return err
}

func (s *scene) exit(code int32, pods ...corev1.Pod) {
	s.t.Helper()
	for _, pod := range pods {
		s.setStatus(pod, cluster.Exited(&pod, code))
	}
}

func (s *scene) deletePod(pod corev1.Pod, options metav1.DeleteOptions) {
	s.t.Helper()
	require.NoError(s.t, s.pods.Delete(s.t.Context(), pod.Name, options))
}

func (s *scene) deleteJob(policy metav1.DeletionPropagation) {
	s.t.Helper()
	require.NoError(s.t, s.typed.Delete(s.t.Context(), s.owner(), client.PropagationPolicy(policy)))
}

func (s *scene) awaitEvent(reason, text string) {
	s.t.Helper()
	eventually(s.t, "the event "+reason+": "+text, func() bool {
		events, err := s.Client.CoreV1().Events(s.namespace).List(s.t.Context(), metav1.ListOptions{})
		require.NoError(s.t, err)
		return slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return e.Reason == reason && strings.Contains(e.Message, text) })
	})
}

// play runs each test at once, in a scene of its own.
func (p *plane) play(t *testing.T, tests map[string]func(*testing.T, *scene)) {
	t.Helper()
	var all sync.WaitGroup
	for name, test := range tests {
		// They mostly wait, so they need not keep to the limit of t.Parallel.
		all.Go(func() { t.Run(name, func(t *testing.T) { test(t, p.scene(t)) }) })
	}
	all.Wait()
}
