package kube_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/jobctl"
)

func TestWhenAPodStarted(t *testing.T) {
	const never, now = -1, 1000
	type containers = []corev1.ContainerStatus
	var (
		waiting    = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{}}
		mislaid    = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137}}
		startError = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{StartedAt: metav1.Unix(0, 0), FinishedAt: at(900)}}
	)
	for name, c := range map[string]struct {
		pending             bool
		containers          containers
		scheduled, accepted int
		annotation          string
		started, note       int
	}{
		"after a long pull":      {containers: containers{{State: runningSince(900)}}, started: 900, note: never},
		"its last container":     {containers: containers{{State: runningSince(900)}, {State: exited(0, 5, 6)}}, started: 900, note: never},
		"one container to come":  {pending: true, containers: containers{{State: runningSince(5), RestartCount: 1}, {State: waiting}}, started: never, note: never},
		"not yet reported":       {pending: true, started: never, note: never},
		"no containers reported": {accepted: 7, started: 7, note: never},
		"restarted once":         {containers: containers{{State: runningSince(950), RestartCount: 1, LastTerminationState: exited(1, 900, 940)}}, started: 900, note: 900},
		"restarted twice":        {containers: containers{{State: runningSince(990), RestartCount: 2, LastTerminationState: exited(1, 950, 960)}}, started: 950, note: 950},
		"noted":                  {containers: containers{{State: runningSince(990), RestartCount: 2}}, annotation: "2030-01-01T12:15:00Z", started: 900, note: never},
		"badly noted":            {containers: containers{{State: runningSince(990), RestartCount: 2}}, annotation: "noon", started: 990, note: 990},
		"could not start":        {containers: containers{{State: waiting, LastTerminationState: startError}}, started: 900, note: 900},
		"rebooted":               {pending: true, containers: containers{{State: waiting, LastTerminationState: exited(255, 30, 900)}}, started: 30, note: 30},
		"rebooted, and mislaid":  {pending: true, containers: containers{{State: waiting, RestartCount: 1, LastTerminationState: mislaid}}, started: now, note: now},
		"a slow clock":           {scheduled: 100, accepted: 100 - 660, containers: containers{{State: runningSince(998 - 660)}}, started: 998, note: never},
		"a fast clock":           {accepted: 5000, containers: containers{{State: runningSince(6000)}}, started: 6000, note: now},
	} {
		t.Run(name, func(t *testing.T) {
			_, job, pods := runningJob(t, 1)
			job.Spec.Extensions.PendingTimeoutSeconds = new(int64(60))
			pod := pods[0]
			pod.Annotations = map[string]string{kube.StartedAnnotation: c.annotation}
			pod.Status.ContainerStatuses, pod.Status.StartTime = c.containers, new(at(c.accepted))
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, LastTransitionTime: at(c.scheduled)}}
			if c.pending {
				pod.Status.Phase = corev1.PodPending
			}
			phase, started, note := jobctl.PhasePending, time.Time{}, ""
			if c.started != never {
				phase, started = jobctl.PhaseRunning, at(c.started).Time
			}
			if c.note != never {
				note = at(c.note).Format(time.RFC3339)
			}
			seen := kube.Snapshot(job, pods, at(now).Time, 0).Running[0]
			assert.Equal(t, phase, seen.Phase)
			assert.Equal(t, started, seen.Started)
			assert.Equal(t, note, kube.StartNote(pod, at(now).Time))
		})
	}
}
