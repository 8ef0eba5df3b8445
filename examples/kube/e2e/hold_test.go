//go:build linux

package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/jobplan/jobplan/examples/kube/internal/cluster"
)

// spoil puts the Job on hold.
func (s *scene) spoil() {
	s.t.Helper()
	s.edit("metadata: {annotations: {jobplan/extensions: bad}}")
	s.awaitEvent("InvalidExtensions", "")
}

func (s *scene) mend() {
	s.t.Helper()
	s.edit("metadata: {annotations: {jobplan/extensions: null}}")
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
	p := setUp(t)
	runController(t, p.account)
	p.play(t, map[string]func(*testing.T, *scene){
		"has a condition until it is mended": func(t *testing.T, s *scene) {
			s.start(cluster.Run, "", "")
			pods := s.running(1)
			s.spoil()
			held := s.awaitCondition("OnHold")
			assert.Equal(t, "InvalidExtensions", held.Status.Conditions[0].Reason)
			assert.Contains(t, held.Status.Conditions[0].Message, "invalid character")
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
}

func TestAJobWhoseStatusIsRefusedLetsItsNamespaceGo(t *testing.T) {
	p := setUp(t)
	runController(t, p.account)
	s := p.scene(t)
	s.start(cluster.Run, "", "")
	s.running(1)
	p.kubectl(t, "apply", "-f", "testdata/freeze-status.yaml")
	defer p.kubectl(t, "delete", "-f", "testdata/freeze-status.yaml")
	p.kubectl(t, "label", "namespace", s.namespace, "frozen=status")
	eventually(t, "the status to be refused", func() bool {
		_, err := s.jobs.UpdateStatus(t.Context(), s.job(), metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})
		return apierrors.IsForbidden(err)
	})
	s.deleteNamespace()
}

func TestAJobThatNeverHadALedgerIsNotDamaged(t *testing.T) {
	p := setUp(t)
	controller := runController(t, p.account)
	replaced, restored, copied := p.scene(t), p.scene(t), p.scene(t)
	manifest := replaced.start(succeed, "", "suspend: true")
	replaced.awaitCondition("Suspended")
	controller.Kill()

	manifest.Spec.Suspend = new(false)
	replaced.send("replace", manifest)
	job := restored.start(succeed, "", "completions: 3")
	job.Status.StartTime, job.Status.Succeeded = new(metav1.Now()), 1
	_, err := restored.jobs.UpdateStatus(t.Context(), job, metav1.UpdateOptions{})
	require.NoError(t, err)
	job = copied.newJob(succeed, "", "")
	job.Annotations["jobplan/ledger"] = "1.oops"
	copied.create(job)

	runController(t, p.account)
	replaced.ends(completes(1, 0, 1))
	restored.ends(completes(3, 0, 2))
	copied.ends(completes(1, 0, 1))
}
