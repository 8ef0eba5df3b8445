package reconciler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/tools/record/util"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/jobctl"
)

var (
	writes       = counter("jobplan_writes_total", "Writes to children and to the status of owners, by the API server's answer.", "action", "result")
	finishedJobs = counter("jobplan_jobs_finished_total", "Jobs that became Complete or Failed.", "result", "reason")
	ticks        = counter("jobplan_ticks_total", "Ticks that were planned or skipped, and runs that ended or were withdrawn.", "result", "reason")
)

func counter(name, help string, labels ...string) *prometheus.CounterVec {
	return promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
}

// countWrite returns the error that it is given.
func countWrite(action string, err error) error {
	result := "OK"
	if err != nil {
		result = cmp.Or(string(apierrors.ReasonForError(err)), "Unknown")
	}
	writes.WithLabelValues(action, result).Inc()
	return err
}

// newCorrelator gives each reason an allowance of its own, so that many creations cannot crowd out the verdict.
func newCorrelator() *record.EventCorrelator {
	perReason := func(event *corev1.Event) string { return string(event.InvolvedObject.UID) + event.Reason }
	return record.NewEventCorrelatorWithOptions(record.CorrelatorOptions{SpamKeyFunc: perReason})
}

// event records an event on the owner, in the background. client-go's recorder would send it at
// once, and drop it if a thousand had to wait.
func (s *step) event(kind, reason, message string) {
	now, r := metav1.Now(), s.reconciler
	event := &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.key.Namespace, Name: util.GenerateEventName(s.key.Name, now.UnixNano())},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: s.ownerKind.GroupVersion().String(), Kind: s.ownerKind.Kind, Namespace: s.key.Namespace, Name: s.key.Name, UID: s.key.uid,
		},
		Type: kind, Reason: reason, Message: oneLine(message),
		Source: corev1.EventSource{Component: fieldManager}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	result, err := r.events.EventCorrelate(event)
	if err != nil || result.Skip || r.background.full() {
		return
	}
	r.background.add(func(ctx context.Context) (err error) {
		if result.Patch != nil {
			err = r.api.Patch(ctx, result.Event.DeepCopy(), client.RawPatch(types.StrategicMergePatchType, result.Patch))
		}
		if result.Patch == nil || apierrors.IsNotFound(err) {
			err = r.api.Create(ctx, result.Event)
		}
		if client.IgnoreAlreadyExists(err) != nil && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
			log.FromContext(ctx).Error(err, "An event was dropped", "reason", reason)
		}
		return nil
	})
}

// oneLine also cuts a message short, since an error may quote any amount of an annotation.
func oneLine(message string) string {
	return fmt.Sprintf("%.1000s", strings.ReplaceAll(message, "\n", "; "))
}

// setCondition reports whether the condition is news.
func (s *step) setCondition(conditions *[]metav1.Condition, kind string, holds bool, reason, message string) bool {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	return meta.SetStatusCondition(conditions, metav1.Condition{
		Type: kind, Status: status, Reason: reason, Message: oneLine(message), ObservedGeneration: s.object.GetGeneration(),
	})
}

// standing is the status of a Job or of a set.
type standing interface {
	Verdict() (jobctl.Condition, bool)
	Finished() bool
	Is(jobctl.State) bool
}

// setProgress sums up a plan, or the fault that there is in its place, and reports whether that is news.
func (s *step) setProgress(conditions *[]metav1.Condition, status standing, wait jobctl.Reason, fault error) bool {
	reason, message, progressing := string(cmp.Or(wait, "Running")), "", false
	switch verdict, _ := status.Verdict(); {
	case fault != nil:
		reason, message = holdReason(fault), fault.Error()
	case status.Finished():
		reason, message = string(verdict.Type), verdict.Message
	case status.Is(jobctl.Suspended):
		reason = string(jobctl.Suspended)
	default:
		progressing = true
	}
	return s.setCondition(conditions, "Progressing", progressing, reason, message)
}

// holdReason returns the reason for a hold, on which nothing is decided until an edit mends the fault.
func holdReason(fault error) string {
	bad, inAnnotation := errors.AsType[*kube.AnnotationError](fault)
	switch {
	case errors.Is(fault, errUnsupported):
		return "UnsupportedSpec"
	case inAnnotation && bad.Key == kube.ExtensionsAnnotation:
		return "InvalidExtensions"
	case inAnnotation, errors.Is(fault, jobctl.ErrStaleStatus), errors.As(fault, new(*jobctl.UnreadableError)):
		return "DamagedLedger"
	}
	return "InvalidSpec"
}

// tally sums up the children of one step for one event.
type tally struct {
	mu    sync.Mutex
	count int
	first []string
}

func (t *tally) add(child string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.count++
	if len(t.first) < 3 {
		t.first = append(t.first, child)
	}
}

func (s *step) sumUp(reason, verb string, t *tally) {
	if t.count == 0 {
		return
	}
	noun, names := strings.ToLower(s.childKind.Kind), strings.Join(t.first, ", ")
	if t.count > 1 {
		noun += "s"
	}
	if t.count > len(t.first) {
		names += fmt.Sprintf(" and %d more", t.count-len(t.first))
	}
	s.event(corev1.EventTypeNormal, reason, fmt.Sprintf("%s %s: %s", verb, noun, names))
}
