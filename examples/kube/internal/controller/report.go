package controller

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/jobplan/jobplan/jobctl"
)

var (
	writes = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "jobplan_writes_total", Help: "Writes to Pods and to the status of Jobs, by the API server's answer.",
	}, []string{"action", "result"})
	finished = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "jobplan_jobs_finished_total", Help: "Jobs that became Complete or Failed.",
	}, []string{"result", "reason"})
)

func countWrite(action string, err error) {
	result := "OK"
	if err != nil {
		result = cmp.Or(string(apierrors.ReasonForError(err)), "Unknown")
	}
	writes.WithLabelValues(action, result).Inc()
}

func startEvents(ctx context.Context, api kubernetes.Interface) record.EventRecorder {
	// With one allowance for each reason, many creations cannot crowd out the verdict.
	perReason := func(event *corev1.Event) string { return string(event.InvolvedObject.UID) + event.Reason }
	broadcaster := record.NewBroadcaster(record.WithContext(ctx), record.WithCorrelatorOptions(record.CorrelatorOptions{SpamKeyFunc: perReason}))
	broadcaster.StartRecordingToSink(&coreclient.EventSinkImpl{Interface: api.CoreV1().Events("")})
	return broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "jobplan"})
}

func (e *executor) event(kind, reason, format string, args ...any) {
	e.events.Event(e.object, kind, reason, oneLine(fmt.Sprintf(format, args...)))
}

// oneLine also cuts a message short, since an error may quote any amount of an annotation.
func oneLine(message string) string {
	return fmt.Sprintf("%.1000s", strings.ReplaceAll(message, "\n", "; "))
}

// announce gives a transition the event that the built-in controller gives it.
func (e *executor) announce(t jobctl.Transition) {
	switch t.Type {
	case jobctl.Suspended, jobctl.Resumed:
		e.event(corev1.EventTypeNormal, string(t.Type), "%s", t.Message)
	case jobctl.Complete:
		e.event(corev1.EventTypeNormal, "Completed", "Job completed")
		finished.WithLabelValues(string(t.Type), string(t.Reason)).Inc()
	case jobctl.Failed:
		e.event(corev1.EventTypeWarning, string(t.Reason), "%s", t.Message)
		finished.WithLabelValues(string(t.Type), string(t.Reason)).Inc()
	}
}

// tally sums up the Pods of one step for one event.
type tally struct {
	mu    sync.Mutex
	count int
	first []string
}

func (t *tally) add(pod string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.count++; len(t.first) < 3 {
		t.first = append(t.first, pod)
	}
}

func (t *tally) String() string {
	switch names := strings.Join(t.first, ", "); {
	case t.count == 1:
		return "pod: " + names
	case t.count > len(t.first):
		return fmt.Sprintf("pods: %s and %d more", names, t.count-len(t.first))
	default:
		return "pods: " + names
	}
}
