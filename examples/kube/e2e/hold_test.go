//go:build linux

package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/jobplan/jobplan/examples/kube/internal/cluster"
)

// fault is an edit that puts a Job on hold. A Task's labels go on its Pods, where this one is not for users to set.
func (s *scene) fault() (edit, reason, message string) {
	if s.program == taskOperator {
		return "metadata: {labels: {job-name: bad}}", "InvalidSpec", "is generated"
	}
	return "metadata: {annotations: {jobplan/extensions: bad}}", "InvalidExtensions", "invalid character"
}

func (s *scene) spoil() {
	s.t.Helper()
	edit, reason, message := s.fault()
	s.edit(edit)
	s.awaitEvent(reason, message)
}

func (s *scene) mend() {
	s.t.Helper()
	edit, _, _ := s.fault()
	s.edit(strings.Replace(edit, "bad", "null", 1))
}

func (s *scene) deleteNamespace() {
	s.t.Helper()
	namespaces := s.Client.CoreV1().Namespaces()
	require.NoError(s.t, namespaces.Delete(s.t.Context(), s.namespace, metav1.DeleteOptions{}))
	eventually(s.t, "the namespace to go", func() bool {
		_, err := namespaces.Get(s.t.Context(), s.namespace, metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	})
}

func TestAJobOnHold(t *testing.T) {
	forJobs(t, func(t *testing.T, p *plane) {
		p.run(t)
		p.play(t, map[string]func(*testing.T, *scene){
			"has a condition until it is mended": func(t *testing.T, s *scene) {
				s.start(cluster.Run, "", "")
				pods := s.running(1)
				s.spoil()
				held := s.awaitCondition("OnHold")
				_, reason, message := s.fault()
				assert.Equal(t, reason, held.Status.Conditions[0].Reason)
				assert.Contains(t, held.Status.Conditions[0].Message, message)
				time.Sleep(lingering)
				assert.Equal(t, held.ResourceVersion, s.job().ResourceVersion, "the condition is written once")
				s.mend()
				eventually(t, "the condition to go", func() bool { return len(s.job().Status.Conditions) == 0 })
				s.exit(0, pods...)
				s.ends(completes(1, 0, 1))
			},
			"keeps the outcome of a Pod that is deleted": func(t *testing.T, s *scene) {
				s.start(cluster.Run, "", "")
				pod := s.running(1)[0]
				s.spoil()
				s.exit(0, pod)
				s.deletePod(pod, metav1.DeleteOptions{})
				time.Sleep(lingering)
				s.mend()
				assert.Len(t, s.ends(completes(1, 0, 1)).Conditions, 2)
			},
			"lets its namespace go": func(_ *testing.T, s *scene) {
				s.start(cluster.Run, "", "parallelism: 2")
				pods := s.running(2)
				s.spoil()
				s.exit(0, pods[0])
				s.deleteNamespace()
			},
			"lets its namespace go although no Pod changes": func(_ *testing.T, s *scene) {
				s.start(cluster.Run, "", "")
				pod := s.running(1)[0]
				s.spoil()
				s.deletePod(pod, metav1.DeleteOptions{})
				time.Sleep(lingering)
				s.deleteNamespace()
			},
		})
	})
}

// freezeStatus has the API server refuse every status in the namespace.
func (s *scene) freezeStatus(owner client.Object) {
	s.t.Helper()
	s.kubectl(s.t, "apply", "-f", "testdata/freeze-status.yaml")
	s.t.Cleanup(func() { s.kubectl(s.t, "delete", "-f", "testdata/freeze-status.yaml") })
	s.kubectl(s.t, "label", "namespace", s.namespace, "frozen=status")
	eventually(s.t, "the status to be refused", func() bool {
		return apierrors.IsForbidden(s.typed.Status().Patch(s.t.Context(), owner, client.RawPatch(types.MergePatchType, []byte("{}")), client.DryRunAll))
	})
}

func TestAJobWhoseStatusIsRefusedLetsItsNamespaceGo(t *testing.T) {
	forJobs(t, func(t *testing.T, p *plane) {
		p.run(t)
		s := p.scene(t)
		s.start(cluster.Run, "", "")
		s.running(1)
		s.freezeStatus(s.owner())
		s.deleteNamespace()
	})
}

func TestAJobThatNeverHadALedgerIsNotDamaged(t *testing.T) {
	p := setUp(t)
	process := p.run(t)
	replaced, restored, copied := p.scene(t), p.scene(t), p.scene(t)
	manifest := replaced.start(succeed, "", "suspend: true")
	replaced.awaitCondition("Suspended")
	process.Kill()

	manifest.Spec.Suspend = new(false)
	replaced.send("replace", manifest)
	job := restored.start(succeed, "", "completions: 3")
	job.Status.StartTime, job.Status.Succeeded = new(metav1.Now()), 1
	_, err := restored.jobs.UpdateStatus(t.Context(), job, metav1.UpdateOptions{})
	require.NoError(t, err)
	job = copied.newJob(succeed, "", "")
	job.Annotations["jobplan/ledger"] = "1.oops"
	copied.create(job)

	p.run(t)
	replaced.ends(completes(1, 0, 1))
	restored.ends(completes(3, 0, 2))
	copied.ends(completes(1, 0, 1))
}
