package conformance

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/jobctl"
)

var jobComparison = comparison{view: jobView, excuses: jobExcuses, cover: coverJob}

func compareJobs(t *testing.T, s scenario) finding {
	return jobComparison.compare(play(t, s, upstreamJobs), play(t, s, ourJobs(jobctl.Reconcile)))
}

// jobView leaves out only the conditions' messages, and probe times.
func jobView(f *frame) view {
	s := &f.jobs[0].Status
	v := view{
		{status, "active"}:           itoa(s.Active),
		{status, "ready"}:            itoa(ptr.Deref(s.Ready, 0)),
		{status, "terminating"}:      itoa(ptr.Deref(s.Terminating, 0)),
		{status, "succeeded"}:        itoa(s.Succeeded),
		{status, "failed"}:           itoa(s.Failed),
		{status, "completedIndexes"}: s.CompletedIndexes,
		{status, "failedIndexes"}:    ptr.Deref(s.FailedIndexes, ""),
		{status, "startTime"}:        stamp(s.StartTime),
		{status, "completionTime"}:   stamp(s.CompletionTime),
	}
	if u := s.UncountedTerminatedPods; u != nil && len(u.Succeeded)+len(u.Failed) > 0 {
		v[field{status, "uncountedTerminatedPods"}] = fmt.Sprint(*u)
	}
	for _, c := range s.Conditions {
		v[field{condition, string(c.Type)}] += fmt.Sprint(c.Status, " ", c.Reason, " ", stamp(&c.LastTransitionTime))
	}
	for _, pod := range f.pods {
		if isTracked(pod) {
			v[field{tracked, string(pod.UID)}] = "yes"
		}
	}
	return v
}

func itoa(n int32) string { return strconv.Itoa(int(n)) }

func isFinished(job *batchv1.Job) bool { return kube.Finished(job) }

// reasonFor returns the reason of a condition that is true, or "".
func reasonFor(job *batchv1.Job, kind batchv1.JobConditionType) string {
	for _, c := range job.Status.Conditions {
		if c.Type == kind && c.Status == corev1.ConditionTrue {
			return c.Reason
		}
	}
	return ""
}

// jobFeatures must each be seen at work while the sides agree, and so must jobHistoryFeatures in
// whole histories.
var (
	jobFeatures = []string{
		"verdict CompletionsReached", "verdict SuccessPolicy", "verdict BackoffLimitExceeded", "verdict DeadlineExceeded",
		"verdict PodFailurePolicy", "verdict MaxFailedIndexesExceeded", "verdict FailedIndexes",
		"verdict by container restarts", "verdict of a work queue", "verdict with no completions", "verdict waits for terminating Pods",
		"Complete", "Failed", "JobSuspended", "JobResumed",
		"create NonIndexed", "create Indexed", "create for a work queue", "create with manualSelector", "create after a delay",
		"create with an index's failure count", "create with an index's ignored count", "create beside a terminating Pod",
		"wait RetryDelay", "wait PodsTerminating", "wait NoParallelism", "wait JobDeleting",
		"delete for a verdict", "delete for suspension", "delete by rank", "delete an invalid index", "delete a duplicate index",
		"rule Count", "rule Ignore", "rule FailIndex", "rule FailJob", "rule In", "rule NotIn", "rule containerName", "rule onPodConditions",
		"success by count", "success by indexes", "success by both", "index lists shrink",
		"expire", "sidecar", "init container", "adopt", "disown", "managedBy another",
	}
	jobHistoryFeatures = append(slices.Clip(jobFeatures), "controller restarts", "spec edited", "longest retry delay")
)

func coverJob(m *moment, note func(string)) {
	when := func(holds bool, feature string) {
		if holds {
			note(feature)
		}
	}
	job, was := m.theirs.jobs[0], m.theirs.before().jobs[0]
	spec, pod := &job.Spec, &job.Spec.Template.Spec
	entered := func(kind batchv1.JobConditionType) bool { return reasonFor(job, kind) != reasonFor(was, kind) }

	verdict := reasonFor(job, batchv1.JobFailureTarget) + reasonFor(job, batchv1.JobSuccessCriteriaMet)
	if entered(batchv1.JobFailureTarget) || entered(batchv1.JobSuccessCriteriaMet) {
		note("verdict " + verdict)
		when(verdict == batchv1.JobReasonBackoffLimitExceeded && was.Status.Failed == 0 && pod.RestartPolicy == corev1.RestartPolicyOnFailure &&
			!slices.ContainsFunc(m.theirs.pods, hasEnded), "verdict by container restarts")
		when(spec.Completions == nil, "verdict of a work queue")
		when(ptr.Deref(spec.Completions, 1) == 0, "verdict with no completions")
		when(!isFinished(job), "verdict waits for terminating Pods")
		if verdict == batchv1.JobReasonSuccessPolicy && len(spec.SuccessPolicy.Rules) == 1 {
			rule := spec.SuccessPolicy.Rules[0]
			when(rule.SucceededIndexes == nil, "success by count")
			when(rule.SucceededCount == nil, "success by indexes")
			when(rule.SucceededIndexes != nil && rule.SucceededCount != nil, "success by both")
		}
	}
	when(entered(batchv1.JobComplete), "Complete")
	when(entered(batchv1.JobFailed), "Failed")
	when(entered(batchv1.JobSuspended) && *spec.Suspend, "JobSuspended")
	when(entered(batchv1.JobSuspended) && !*spec.Suspend, "JobResumed")
	when(m.theirs.calls[field{deleted, jobUID}] != "", "expire")
	when(len(m.theirs.view.named(created)) > 500, "create over 500")
	when(m.ours.wait != "", "wait "+m.ours.wait)
	when(job.Status.Succeeded < was.Status.Succeeded, "index lists shrink")
	when(ptr.Deref(spec.ManagedBy, batchv1.JobControllerName) != batchv1.JobControllerName, "managedBy another")
	when(job.Generation > 1, "spec edited")
	when(m.theirs.since.After(epoch) && !isFinished(was), "controller restarts")

	for _, p := range m.theirs.pods {
		uid, old := string(p.UID), podIn(m.theirs.before(), string(p.UID))
		if m.theirs.calls[field{created, uid}] != "" {
			note("create " + string(*spec.CompletionMode))
			when(spec.Completions == nil, "create for a work queue")
			when(*spec.ManualSelector, "create with manualSelector")
			delayed := m.ours.before().wait == string(jobctl.ReasonRetryDelay)
			when(delayed, "create after a delay")
			when(delayed && m.at.Sub(m.ours.before().at).Minutes() > 9, "longest retry delay")
			when(ptr.Deref(job.Status.Terminating, 0) > 0, "create beside a terminating Pod")
			when(p.Annotations[batchv1.JobIndexFailureCountAnnotation] > "0", "create with an index's failure count")
			when(p.Annotations[batchv1.JobIndexIgnoredFailureCountAnnotation] != "", "create with an index's ignored count")
			for _, c := range pod.InitContainers {
				when(c.RestartPolicy != nil, "sidecar")
				when(c.RestartPolicy == nil, "init container")
			}
		}
		if m.theirs.calls[field{deleted, uid}] != "" {
			note("delete " + whyDeleted(&m.theirs.frame, p, verdict))
		}
		when(p.GenerateName == "stray-" && (old == nil || len(old.OwnerReferences) == 0) && len(p.OwnerReferences) > 0, "adopt")
		when(old != nil && len(old.OwnerReferences) > len(p.OwnerReferences), "disown")
		if old != nil && isTracked(old) && p.Status.Phase == corev1.PodFailed {
			if rule := ruleFor(job, p); rule != nil {
				note("rule " + string(rule.Action))
				when(rule.OnExitCodes == nil, "rule onPodConditions")
				if codes := rule.OnExitCodes; codes != nil {
					note("rule " + string(codes.Operator))
					when(codes.ContainerName != nil, "rule containerName")
				}
			}
		}
	}
}

func whyDeleted(f *frame, pod *corev1.Pod, verdict string) string {
	job, index := f.jobs[0], indexOf(pod)
	switch {
	case verdict != "":
		return "for a verdict"
	case *job.Spec.Suspend:
		return "for suspension"
	case isIndexed(job) && !hasIndex(job, index):
		return "an invalid index"
	case isIndexed(job) && slices.ContainsFunc(f.pods, func(p *corev1.Pod) bool { return isActive(p) && indexOf(p) == index }):
		return "a duplicate index"
	case job.Status.Active > 0:
		return "by rank"
	}
	return "the last Pod"
}

// ruleFor returns the first failure rule that a Pod matches, or nil. It serves the coverage counts
// and the excuses, which must not lean on the code that is being tested.
func ruleFor(job *batchv1.Job, pod *corev1.Pod) *batchv1.PodFailurePolicyRule {
	if job.Spec.PodFailurePolicy == nil {
		return nil
	}
	for _, rule := range job.Spec.PodFailurePolicy.Rules {
		for _, c := range containersOf(pod) {
			codes, exit := rule.OnExitCodes, c.State.Terminated
			if codes != nil && exit != nil && exit.ExitCode != 0 && ptr.Deref(codes.ContainerName, c.Name) == c.Name &&
				slices.Contains(codes.Values, exit.ExitCode) == (codes.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn) {
				return &rule
			}
		}
		for _, c := range pod.Status.Conditions {
			if slices.Contains(rule.OnPodConditions, batchv1.PodFailurePolicyOnPodConditionsPattern{Type: c.Type, Status: c.Status}) {
				return &rule
			}
		}
	}
	return nil
}

func podIn(f *frame, uid string) *corev1.Pod {
	for _, pod := range f.pods {
		if string(pod.UID) == uid {
			return pod
		}
	}
	return nil
}

// indexOf returns a Pod's completion index, or -1.
func indexOf(pod *corev1.Pod) int32 {
	index, err := strconv.ParseInt(pod.Annotations[batchv1.JobCompletionIndexAnnotation], 10, 32)
	if err != nil {
		return -1
	}
	return int32(index)
}

func hasIndex(job *batchv1.Job, index int32) bool { return index >= 0 && index < *job.Spec.Completions }
