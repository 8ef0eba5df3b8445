//go:build linux

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/jobplan/jobplan/examples/kube/internal/cluster"
)

// send gives kubectl a saved Job, less the fields that users delete to get it accepted.
func (s *scene) send(verb string, saved *batchv1.Job) {
	s.t.Helper()
	job := batchv1.Job{
		TypeMeta:   metav1.TypeMeta{APIVersion: "batch/v1", Kind: "Job"},
		ObjectMeta: metav1.ObjectMeta{Name: work, Annotations: saved.Annotations},
		Spec:       saved.Spec,
	}
	text, err := json.Marshal(job)
	require.NoError(s.t, err)
	file := filepath.Join(s.t.TempDir(), "job.json")
	require.NoError(s.t, os.WriteFile(file, text, 0o600))
	s.kubectl(s.t, "-n", s.namespace, verb, "-f", file)
}

func TestASpoiltLedgerIsRestored(t *testing.T) {
	p := setUp(t)
	p.run(t)
	p.play(t, map[string]func(*testing.T, *scene){
		"removed, emptied or damaged": func(_ *testing.T, s *scene) {
			s.start(cluster.Run, "", "completions: 3")
			for ledger, says := range map[string]string{"null": "saved with", `""`: "saved with", "1.oops": "damaged"} {
				pods := s.running(1)
				s.edit("metadata: {annotations: {jobplan/ledger: " + ledger + "}}")
				s.awaitEvent("RestoredLedger", says)
				s.exit(0, pods...)
			}
			s.ends(completes(3, 0, 3))
		},
		"replaced by the first manifest": func(_ *testing.T, s *scene) {
			first := s.start(cluster.Run, "", "completions: 2")
			s.exit(0, s.running(1)...)
			pods := s.running(1)
			s.send("replace", first)
			s.awaitEvent("RestoredLedger", "removed")
			s.exit(0, pods...)
			s.ends(completes(2, 0, 2))
		},
		"resumed by a copy from before a success": func(_ *testing.T, s *scene) {
			s.start(cluster.Run, "", "completions: 2")
			pods := s.running(1)
			saved := s.job()
			s.exit(0, pods...)
			s.running(1)
			s.edit("spec: {suspend: true}")
			s.awaitReleases()
			s.send("apply", saved)
			s.awaitEvent("RestoredLedger", "older")
			s.exit(0, s.running(1)...)
			s.ends(completes(2, 0, 3))
		},
		"a copy with the same counts": func(_ *testing.T, s *scene) {
			s.start(cluster.Run, "", "completions: 2")
			s.running(1)
			saved := s.job()
			s.edit("spec: {parallelism: 2}")
			pods := s.running(2)
			saved.Spec.Parallelism = new(int32(2))
			s.send("apply", saved)
			s.awaitEvent("RestoredLedger", "older")
			s.exit(0, pods...)
			s.ends(completes(2, 0, 2))
		},
		"another Job's copy applied twice": func(_ *testing.T, s *scene) {
			s.start(cluster.Run, "", "completions: 2, "+manualSelector)
			s.running(1)
			saved := s.job()
			s.deleteJob(metav1.DeletePropagationBackground)
			s.awaitNoPods()
			s.send("apply", saved)
			s.exit(0, s.running(1)...)
			pods := s.running(1)
			s.send("apply", saved)
			s.awaitEvent("RestoredLedger", "older")
			s.exit(0, pods...)
			s.ends(completes(2, 0, 3))
		},
	})
}

func TestALedgerSpoiltUnseenHoldsTheJobUntilItIsPutBack(t *testing.T) {
	p := setUp(t)
	process := p.run(t)
	s := p.scene(t)
	removed := s.start(cluster.Run, "", "completions: 3")
	first := s.running(1)
	beforeASuccess := s.job()
	s.exit(0, first...)
	s.running(1)
	beforeAPod := s.job()
	s.edit("spec: {parallelism: 2}")
	rest := s.running(2)
	process.Kill()
	sound, damaged := s.job(), s.job()
	damaged.Annotations["jobplan/ledger"] = "1.oops"

	for says, saved := range map[string]*batchv1.Job{
		"removed": removed, "damaged": damaged, "saved with the status": beforeASuccess, "older than the Pods": beforeAPod,
	} {
		saved.Spec = sound.Spec
		s.send("replace", saved)
		process = p.run(t)
		s.awaitEvent("DamagedLedger", says)
		process.Kill()
	}
	p.run(t)
	s.exit(0, rest...)
	assert.EqualValues(t, 1, s.job().Status.Succeeded)
	s.send("replace", sound)
	s.ends(completes(3, 0, 3))
}
