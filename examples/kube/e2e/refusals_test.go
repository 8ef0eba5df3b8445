//go:build linux

package e2e

import (
	"context"
	"encoding/pem"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

func (s *scene) awaitRefusal(job *batchv1.Job) {
	s.t.Helper()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "probe"}, Spec: job.Spec.Template.Spec}
	eventually(s.t, "Pods to be refused", func() bool {
		_, err := s.pods.Create(s.t.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err != nil
	})
}

// denyByWebhook has a webhook call every new Pod of the namespace invalid.
func (s *scene) denyByWebhook() {
	s.t.Helper()
	server := httptest.NewTLSServer(&admission.Webhook{Handler: admission.HandlerFunc(func(context.Context, admission.Request) (denial admission.Response) {
		denial.Result = &apierrors.NewInvalid(schema.GroupKind{Kind: "Pod"}, "any", nil).ErrStatus
		return denial
	})})
	s.t.Cleanup(server.Close)
	_, err := s.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(s.t.Context(), &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: s.namespace},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name: "deny.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionv1.SideEffectClassNone),
			ClientConfig:      admissionv1.WebhookClientConfig{URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: s.namespace}},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
			}},
		}},
	}, metav1.CreateOptions{})
	require.NoError(s.t, err)
}

// Each of these refusals has the status code of an invalid Pod.
func TestARefusedPodIsTriedAgainAndIsNoFailure(t *testing.T) {
	forJobs(t, func(t *testing.T, p *plane) {
		p.run(t)
		// outlast runs a Job that one failure would fail, and lifts the refusal with kubectl delete.
		outlast := func(s *scene, says string, cause ...string) {
			job := s.newJob(succeed, "", "parallelism: 20, completions: 20, completionMode: Indexed, backoffLimitPerIndex: 0")
			if p.program == controller {
				job.Spec.Template.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("2")}
			}
			s.awaitRefusal(job)
			s.create(job)
			s.awaitEvent("FailedCreate", says)
			p.kubectl(s.t, append([]string{"-n", s.namespace, "delete"}, cause...)...)
			s.ends(completes(20, 0, 20))
		}
		p.play(t, map[string]func(*testing.T, *scene){
			"admission policy": func(t *testing.T, s *scene) {
				p.kubectl(t, "apply", "-f", "testdata/freeze.yaml")
				p.kubectl(t, "label", "namespace", s.namespace, "frozen=yes")
				outlast(s, "denied request", "-f", "testdata/freeze.yaml")
			},
			"webhook": func(_ *testing.T, s *scene) {
				s.denyByWebhook()
				outlast(s, "denied the request", "validatingwebhookconfiguration", s.namespace)
			},
			"LimitRange": func(t *testing.T, s *scene) {
				s.onlyBatch()
				p.kubectl(t, "-n", s.namespace, "apply", "-f", "testdata/limits.yaml")
				outlast(s, "cpu limit", "limitrange", "small")
			},
			"never valid": func(_ *testing.T, s *scene) {
				// The API server checks this in a Pod, but not in a template.
				s.start(succeed, "", `backoffLimit: 0, template: {spec: {containers: [{name: main, image: " none"}]}}`)
				s.awaitEvent("FailedCreate", "whitespace")
				s.edit("spec: {activeDeadlineSeconds: 2}")
				s.ends(outcome{"Failed", "DeadlineExceeded", 0, 0, 0})
			},
		})
	})
}

// exhaustQuota allows none of a resource. No quota controller runs, so the status is written here.
func (s *scene) exhaustQuota(name corev1.ResourceName) (lift func()) {
	s.t.Helper()
	quotas, none := s.Client.CoreV1().ResourceQuotas(s.namespace), corev1.ResourceList{name: resource.MustParse("0")}
	quota, err := quotas.Create(s.t.Context(), &corev1.ResourceQuota{ObjectMeta: s.meta(), Spec: corev1.ResourceQuotaSpec{Hard: none}}, metav1.CreateOptions{})
	require.NoError(s.t, err)
	quota.Status = corev1.ResourceQuotaStatus{Hard: none, Used: none}
	_, err = quotas.UpdateStatus(s.t.Context(), quota, metav1.UpdateOptions{})
	require.NoError(s.t, err)
	return func() { require.NoError(s.t, quotas.Delete(s.t.Context(), work, metav1.DeleteOptions{})) }
}

func TestCreationStartsSlowlyAndWaitsForQuota(t *testing.T) {
	forJobs(t, func(t *testing.T, p *plane) {
		p.run(t)
		s := p.scene(t)
		lift := s.exhaustQuota(corev1.ResourcePods)
		s.awaitRefusal(s.newJob(succeed, "", ""))

		refused := func() int { return p.requests(t, `resource="pods"`, `verb="POST"`, `code="403"`) }
		before := refused()
		s.start(succeed, "", "parallelism: 100, completions: 100, backoffLimit: 0")
		s.awaitEvent("FailedCreate", "exceeded quota")
		lift()
		s.ends(completes(100, 0, 100))
		assert.Less(t, refused()-before, 16)
	})
}
