package conformance

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/jobctl"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// Only single decisions are sure to need these.
const (
	cleanUp = "a finished Job's Pods are still deleted and released"
	oneList = "an index is never both completed and failed"
)

var jobExcuses = []excuse{
	{name: "a failure under per-index limits counts at once", amend: countHeldFailures},
	{name: "a Job that ends while suspended gets a startTime", amend: startWhenEnding},
	{name: "a terminating Pod with no index to finish is released at once", amend: releaseUseless},
	{name: "succeeded falls only when the API server lets it", amend: keepSucceeded},
	{name: cleanUp, amend: cleanUpAfterFinishing},
	{name: oneList, forks: indexOnBothLists},
	{name: "a terminating Pod on an index that has ended is not counted", forks: failedOnEndedIndex},
	{name: "a terminating Pod under per-index limits is judged once", forks: heldPodEnded},
	{name: "a failure under per-index limits is never dropped", forks: heldPodDropped},
	{name: "a Job that is being deleted is still followed", forks: deletingJobMovedOn},
	{name: "the retry delay outlasts a restart", forks: delayForgotten},
	{name: "an ignored failure lengthens the delay, although the status stays as it was", forks: ignoredFailureUnsaved},
	{name: "a failure with an earlier time does not move the retry delay back", forks: delayMovedBack},
	{name: "startTime is set, although the status otherwise stays as it was", forks: startTimeUnsaved},
	{name: "success before the deadline, seen after it", forks: beatTheDeadline},
	{name: "a huge deadline saturates", forks: deadlineOverflowed},
	{name: "an index's failures outlast the Pod that carried them", forks: indexFailuresForgotten},
	{name: "a Pod that the controller stopped cannot fail the Job", forks: stoppedPodFailedJob},
	{name: "a running Pod on an index that has ended is deleted", forks: endedIndexStillRuns},
}

// held returns the failed Pods that upstream keeps tracking, and has yet to count, because they
// carry their index's failure count.
func held(f *frame) (pods []*corev1.Pod) {
	job := f.jobs[0]
	for _, pod := range f.pods {
		if job.Spec.BackoffLimitPerIndex != nil && !isFinished(job) && isTracked(pod) && countsAsFailed(job, pod) && hasIndex(job, indexOf(pod)) {
			pods = append(pods, pod)
		}
	}
	return pods
}

func countsAsFailed(job *batchv1.Job, pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodFailed ||
		!hasEnded(pod) && pod.DeletionTimestamp != nil && *job.Spec.PodReplacementPolicy == batchv1.TerminatingOrFailed
}

func does(job *batchv1.Job, pod *corev1.Pod, action batchv1.PodFailurePolicyAction) bool {
	rule := ruleFor(job, pod)
	return rule != nil && rule.Action == action
}

func countHeldFailures(m *moment) {
	for _, pod := range held(&m.theirs.frame) {
		if m.release(pod) && !does(m.theirs.jobs[0], pod, batchv1.PodFailurePolicyActionIgnore) {
			m.addToTheirs("failed", +1)
		}
	}
}

// release takes upstream's finalizer off a Pod, if jobplan has taken off its own.
func (m *moment) release(pod *corev1.Pod) bool {
	f := field{tracked, string(pod.UID)}
	if m.theirs.view[f] == "" || m.ours.view[f] != "" {
		return false
	}
	delete(m.theirs.view, f)
	if !hasEnded(pod) && *pod.DeletionGracePeriodSeconds == 0 {
		m.addToTheirs("terminating", -1) // only the finalizer kept it
	}
	return true
}

func (m *moment) addToTheirs(counter string, n int) {
	f := field{status, counter}
	m.theirs.view[f] = strconv.Itoa(must(strconv.Atoi(m.theirs.view[f])) + n)
}

// Upstream never counts a Pod that it holds if, meanwhile, the Pod is disowned, its index is scaled
// away, or the replacement policy makes it no failure.
func heldPodDropped(m *moment) bool {
	job := m.theirs.jobs[0]
	return m.differs(field{status, "failed"}) && m.ours.jobs[0].Status.Failed > job.Status.Failed && m.theirs.ever(func(f *frame) bool {
		return slices.ContainsFunc(held(f), func(old *corev1.Pod) bool {
			pod := cmp.Or(podIn(&m.theirs.frame, string(old.UID)), old)
			wasHeld := podIn(m.theirs.before(), string(old.UID))
			return wasHeld != nil && isTracked(wasHeld) && (!hasIndex(job, indexOf(pod)) || pod.Labels == nil || !countsAsFailed(job, pod))
		})
	})
}

// Upstream's status lacks a startTime here, so a real API server refuses it.
func startWhenEnding(m *moment) {
	job := m.theirs.jobs[0]
	if isFinished(job) && job.Status.StartTime == nil && (job.Spec.Completions == nil || *job.Spec.Completions > 0) {
		last := job.Status.Conditions[len(job.Status.Conditions)-1]
		m.theirs.view[field{status, "startTime"}] = stamp(&last.LastTransitionTime)
	}
}

// Upstream judges a terminating Pod that it holds again when it ends: a clean exit is then a success,
// and any other starts the retry delay anew.
func heldPodEnded(m *moment) bool {
	return m.theirs.ever(func(f *frame) bool {
		return slices.ContainsFunc(held(f), func(pod *corev1.Pod) bool {
			return !hasEnded(pod) && m.differsAt(indexOf(pod)) && m.theirs.ever(func(later *frame) bool {
				last := podIn(later, string(pod.UID))
				return last != nil && hasEnded(last)
			})
		})
	})
}

// differsAt reports whether the sides disagree on a Pod for an index, or on how the index has ended.
func (m *moment) differsAt(index int32) bool {
	theirs, ours := must(kube.Job(m.theirs.jobs[0])).Status, must(kube.Job(m.ours.jobs[0])).Status
	return theirs.CompletedIndexes.Contains(index) != ours.CompletedIndexes.Contains(index) ||
		theirs.FailedIndexes.Contains(index) != ours.FailedIndexes.Contains(index) ||
		slices.ContainsFunc(m.differences(), func(f field) bool { return f.kind == created && strings.HasPrefix(f.name, itoa(index)+"#") })
}

// Upstream creates Pods while jobplan waits, and has been restarted since the last success.
func delayForgotten(m *moment) bool {
	job := m.theirs.jobs[0]
	restarted := m.theirs.ever(func(f *frame) bool {
		return f.since.IsZero() && f.at.After(epoch) && f.jobs[0].Status.Succeeded >= job.Status.Succeeded
	})
	return restarted && m.theyRetrySooner()
}

func (m *moment) theyRetrySooner() bool {
	return m.theirs.jobs[0].Spec.BackoffLimitPerIndex == nil && m.ours.wait == string(jobctl.ReasonRetryDelay) &&
		len(m.theirs.view.named(created)) > 0 && m.agree(outcome...)
}

// Upstream notes a failure for the delay only when it writes the status. It writes none if an
// ignored failure leaves the counts as they were. That has happened since the last success.
func ignoredFailureUnsaved(m *moment) bool {
	for i := 1; i < len(m.theirs.past); i++ {
		before, after := &m.theirs.past[i-1], &m.theirs.past[i]
		job := after.jobs[0]
		ignored := slices.ContainsFunc(after.pods, func(pod *corev1.Pod) bool {
			old := podIn(before, string(pod.UID))
			return (old == nil || isTracked(old)) && !isTracked(pod) && hasEnded(pod) && does(job, pod, batchv1.PodFailurePolicyActionIgnore)
		})
		if ignored && jobView(before).String() == jobView(after).String() && job.Status.Succeeded == m.theirs.jobs[0].Status.Succeeded {
			return m.theyRetrySooner()
		}
	}
	return false
}

// Upstream runs the delay from the failure that it saw last. Since the last success, that one has
// reported an earlier time than a failure before it.
func delayMovedBack(m *moment) bool {
	var latest, seenLast time.Time
	frames := append(slices.Clone(m.theirs.past), m.theirs.frame)
	for i := 1; i < len(frames); i++ {
		var ended time.Time
		for _, pod := range frames[i].pods {
			if old := podIn(&frames[i-1], string(pod.UID)); (old == nil || isTracked(old)) && !isTracked(pod) && countsAsFailed(frames[i].jobs[0], pod) {
				ended = slices.MaxFunc([]time.Time{ended, reportedEnd(pod)}, time.Time.Compare)
			}
		}
		if !ended.IsZero() && frames[i].jobs[0].Status.Succeeded == m.theirs.jobs[0].Status.Succeeded {
			latest, seenLast = slices.MaxFunc([]time.Time{latest, ended}, time.Time.Compare), ended
		}
	}
	return seenLast.Before(latest) && m.theyRetrySooner()
}

// reportedEnd returns when a Pod's last container exited, or else what stands in for that.
func reportedEnd(pod *corev1.Pod) time.Time {
	sidecars := slices.DeleteFunc(slices.Clone(pod.Status.InitContainerStatuses), func(c corev1.ContainerStatus) bool { return c.Name == "init" })
	var last time.Time
	for _, containers := range [][]corev1.ContainerStatus{pod.Status.ContainerStatuses, sidecars} {
		for _, c := range containers {
			if c.State.Terminated == nil {
				last = time.Time{}
				break
			}
			last = slices.MaxFunc([]time.Time{last, c.State.Terminated.FinishedAt.Time}, time.Time.Compare)
		}
	}
	if !last.IsZero() {
		return last
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady && c.Status == corev1.ConditionFalse {
			return c.LastTransitionTime.Time
		}
	}
	if pod.DeletionTimestamp != nil {
		return pod.DeletionTimestamp.Add(-time.Duration(*pod.DeletionGracePeriodSeconds) * time.Second)
	}
	return pod.CreationTimestamp.Time
}

// A Job is resumed after its verdict, which changes nothing else in its status.
func startTimeUnsaved(m *moment) bool {
	job := m.theirs.jobs[0]
	return len(m.differences()) == 1 && job.Status.StartTime == nil && m.ours.view[field{status, "startTime"}] == clock(m.at.Truncate(time.Second)) &&
		!*job.Spec.Suspend && reasonFor(job, batchv1.JobSuccessCriteriaMet)+reasonFor(job, batchv1.JobFailureTarget) != ""
}

// outcome are the fields that say what has become of the work so far.
var outcome = []field{
	{status, "succeeded"}, {status, "failed"}, {status, "completedIndexes"}, {status, "failedIndexes"},
	{condition, string(batchv1.JobFailureTarget)}, {condition, string(batchv1.JobSuccessCriteriaMet)},
}

func beatTheDeadline(m *moment) bool {
	job := m.theirs.jobs[0]
	if reasonFor(job, batchv1.JobFailureTarget) != batchv1.JobReasonDeadlineExceeded || reasonFor(m.ours.jobs[0], batchv1.JobSuccessCriteriaMet) == "" {
		return false
	}
	deadline := job.Status.StartTime.Add(time.Duration(*job.Spec.ActiveDeadlineSeconds) * time.Second)
	for _, pod := range m.theirs.pods {
		old := podIn(m.theirs.before(), string(pod.UID))
		if pod.Status.Phase == corev1.PodSucceeded && old != nil && isTracked(old) && pod.Labels != nil && (!isIndexed(job) || hasIndex(job, indexOf(pod))) {
			if !containersOf(pod)[0].State.Terminated.FinishedAt.Time.Before(deadline) {
				return false
			}
		}
	}
	return m.agree(field{status, "succeeded"})
}

func deadlineOverflowed(m *moment) bool {
	job := m.theirs.jobs[0]
	return reasonFor(job, batchv1.JobFailureTarget) == batchv1.JobReasonDeadlineExceeded &&
		reasonFor(m.ours.jobs[0], batchv1.JobFailureTarget) != batchv1.JobReasonDeadlineExceeded &&
		job.Spec.ActiveDeadlineSeconds != nil && *job.Spec.ActiveDeadlineSeconds > math.MaxInt64/int64(time.Second)
}

// Upstream keeps an index's failures on its latest Pod. They are lost if that is a retry which is
// stopped or disowned, or if it is an adopted Pod.
func indexFailuresForgotten(m *moment) bool {
	theirs, ours := must(kube.Job(m.theirs.jobs[0])), must(kube.Job(m.ours.jobs[0]))
	return theirs.Spec.BackoffLimitPerIndex != nil && m.theirs.ever(func(f *frame) bool {
		return slices.ContainsFunc(f.pods, func(pod *corev1.Pod) bool {
			_, carries := pod.Annotations[batchv1.JobIndexFailureCountAnnotation]
			lost := !carries || isRetry(pod) && (m.theirs.stopped(pod) || pod.Labels == nil)
			laxer := theirs.Status.FailedIndexes.Contains(indexOf(pod)) && !ours.Status.FailedIndexes.Contains(indexOf(pod))
			return lost && !laxer && m.differsAt(indexOf(pod))
		})
	})
}

func isRetry(pod *corev1.Pod) bool {
	return pod.Annotations[batchv1.JobIndexFailureCountAnnotation] > "0" || pod.Annotations[batchv1.JobIndexIgnoredFailureCountAnnotation] != ""
}

// stopped reports whether the controller has deleted a Pod.
func (s *side) stopped(pod *corev1.Pod) bool {
	return s.ever(func(f *frame) bool { return f.calls[field{deleted, string(pod.UID)}] != "" })
}

func stoppedPodFailedJob(m *moment) bool {
	job := m.theirs.jobs[0]
	if reasonFor(job, batchv1.JobFailureTarget) != batchv1.JobReasonPodFailurePolicy ||
		reasonFor(m.ours.jobs[0], batchv1.JobFailureTarget) == batchv1.JobReasonPodFailurePolicy {
		return false
	}
	// Some Pod hits the rule, and each that does had been let go before it failed.
	var hits int
	for _, pod := range m.theirs.pods {
		owned := len(pod.OwnerReferences) > 0 && pod.OwnerReferences[0].UID == jobUID && pod.Labels != nil
		if owned && pod.Status.Phase == corev1.PodFailed && does(job, pod, batchv1.PodFailurePolicyActionFailJob) {
			if old := podIn(m.theirs.before(), string(pod.UID)); old == nil || isTracked(old) {
				return false
			}
			hits++
		}
	}
	return hits > 0
}

// A real API server refuses upstream's status here.
func keepSucceeded(m *moment) {
	job, kept := m.theirs.jobs[0], m.ours.jobs[0].Status.Succeeded
	if isIndexed(job) && *job.Spec.Completions != *job.Spec.Parallelism && kept > job.Status.Succeeded &&
		m.theirs.ever(func(f *frame) bool { return f.jobs[0].Status.Succeeded == kept }) {
		m.theirs.view[field{status, "succeeded"}] = itoa(kept)
	}
}

func cleanUpAfterFinishing(m *moment) {
	if !isFinished(m.theirs.past[0].jobs[0]) {
		return
	}
	for _, pod := range m.theirs.pods {
		delete(m.theirs.view, field{tracked, string(pod.UID)})
		if isActive(pod) && len(m.theirs.past) == 1 {
			m.theirs.view[field{deleted, string(pod.UID)}] = "yes"
		}
	}
}

func releaseUseless(m *moment) {
	job := m.theirs.jobs[0]
	for _, pod := range m.theirs.pods {
		if pod.DeletionTimestamp != nil && isIndexed(job) && (!hasIndex(job, indexOf(pod)) || indexHasEnded(job, pod)) {
			m.release(pod)
		}
	}
}

// A real API server refuses upstream's status here.
func indexOnBothLists(m *moment) bool {
	theirs, ours := must(kube.Job(m.theirs.jobs[0])).Status, must(kube.Job(m.ours.jobs[0])).Status
	return slices.ContainsFunc(slices.Collect(theirs.FailedIndexes.All()), func(index int32) bool {
		return theirs.CompletedIndexes.Contains(index) && ours.CompletedIndexes.Contains(index) != ours.FailedIndexes.Contains(index)
	})
}

// Upstream lets such a Pod run on, or at a failure verdict counts it among the failed.
func endedIndexStillRuns(m *moment) bool {
	job := m.theirs.jobs[0]
	var spared, counted int
	for _, pod := range m.theirs.pods {
		if indexHasEnded(job, pod) && isActive(pod) && m.ours.view[field{deleted, string(pod.UID)}] != "" {
			spared++
		}
	}
	for _, pod := range m.theirs.before().pods {
		if !hasEnded(pod) && isTracked(pod) && indexHasEnded(job, pod) && reasonFor(job, batchv1.JobFailureTarget) != "" {
			counted++
		}
	}
	surplus := int(job.Status.Failed - m.ours.jobs[0].Status.Failed)
	return spared > 0 && m.agree(outcome...) || surplus > 0 && surplus <= counted && len(m.differences()) == 1
}

// Upstream lets go of the Pods of a Job that is being deleted, and is blind to what they do next.
// jobplan must still create no Pod, and release the same ones.
func deletingJobMovedOn(m *moment) bool {
	job := m.theirs.jobs[0]
	if job.DeletionTimestamp == nil || len(m.ours.view.named(created)) > 0 || !slices.Equal(m.theirs.view.named(tracked), m.ours.view.named(tracked)) {
		return false
	}
	resumed := !*job.Spec.Suspend && reasonFor(job, batchv1.JobSuspended) != "" &&
		(m.differs(field{status, "startTime"}) || reasonFor(job, batchv1.JobFailureTarget) == batchv1.JobReasonDeadlineExceeded)
	done := job.Status.Succeeded >= ptr.Deref(job.Spec.Completions, 1) && job.Status.Active > 0 &&
		reasonFor(m.ours.jobs[0], batchv1.JobSuccessCriteriaMet) == batchv1.JobReasonCompletionsReached
	return resumed || done || m.theirs.ever(func(f *frame) bool {
		return slices.ContainsFunc(f.pods, func(old *corev1.Pod) bool {
			pod := podIn(&m.theirs.frame, string(old.UID))
			stopped := f.jobs[0].DeletionTimestamp != nil && !isTracked(old) && !hasEnded(old) && (pod == nil || hasEnded(pod) || isActive(old) && !isActive(pod))
			return stopped || isIndexed(job) && !hasIndex(job, indexOf(old)) && m.differs(field{deleted, string(old.UID)})
		})
	})
}

// Upstream still tracks such a Pod, and counts it when it fails.
func failedOnEndedIndex(m *moment) bool {
	before := m.theirs.before()
	var explained int32
	for _, old := range before.pods {
		pod, ours := podIn(&m.theirs.frame, string(old.UID)), podIn(m.ours.before(), string(old.UID))
		if isTracked(old) && old.DeletionTimestamp != nil && indexHasEnded(before.jobs[0], old) &&
			(pod == nil || pod.Status.Phase == corev1.PodFailed) && (ours == nil || !isTracked(ours)) {
			explained++
		}
	}
	surplus := m.theirs.jobs[0].Status.Failed - m.ours.jobs[0].Status.Failed
	return 0 < surplus && surplus <= explained
}

func indexHasEnded(job *batchv1.Job, pod *corev1.Pod) bool {
	status := must(kube.Job(job)).Status
	return status.CompletedIndexes.Contains(indexOf(pod)) || status.FailedIndexes.Contains(indexOf(pod))
}
