package conformance

import (
	"maps"
	"slices"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/jobset/api/jobset/v1alpha2"
	"sigs.k8s.io/jobset/pkg/constants"
)

// An excuse for a set changes one thing in what upstream's reconciler is shown, or in what its calls do,
// as a row of docs/differences.md says. The two sides then have to be equal.
const (
	remembersOutcomes    = "A child's outcome is remembered"
	failsAtTarget        = "A child has failed at its FailureTarget"
	ignoresLateFailures  = "A failure after the set's success does not count"
	createsNoneSuspended = "A suspended set creates no children"
	replacesLabels       = "A resumed child loses the labels that its template has lost"
	resumesReady         = "InOrder resumes a child that counts as ready"
)

var allSetExcuses = []string{remembersOutcomes, failsAtTarget, ignoresLateFailures, createsNoneSuspended, replacesLabels, resumesReady}

type setExcuses map[string]bool

func firstCondition(job *batchv1.Job) batchv1.JobCondition {
	if len(job.Status.Conditions) == 0 {
		return batchv1.JobCondition{}
	}
	return job.Status.Conditions[0]
}

// endedAtOnce returns the Job as it would be if its Pods had stopped at its verdict.
func endedAtOnce(job *batchv1.Job) *batchv1.Job {
	job, final := job.DeepCopy(), firstCondition(job)
	if final.Type == batchv1.JobFailureTarget {
		final.Type = batchv1.JobFailed
	} else {
		final.Type = batchv1.JobComplete
	}
	job.Status.Conditions = append(job.Status.Conditions[:1], final)
	return job
}

// shown returns the Jobs that upstream sees, and whether a failure is kept from it.
func (c *setClient) shown() (list []*batchv1.Job, hidden bool) {
	jobs := maps.Clone(c.jobs)
	for name, job := range c.removed {
		if c.excused[remembersOutcomes] && len(job.Status.Conditions) > 0 && c.isLatest(job) {
			jobs[name] = endedAtOnce(job)
		}
	}
	success, met := c.successTime(jobs)
	for name, job := range jobs {
		switch verdict := firstCondition(job); {
		case verdict.Type != batchv1.JobFailureTarget:
		case c.excused[ignoresLateFailures] && met && !verdict.LastTransitionTime.Time.Before(success) && c.isLatest(job) && c.set.Status.TerminalState == "":
			jobs[name], hidden = job.DeepCopy(), true
			jobs[name].Status.Conditions = nil
		case c.excused[failsAtTarget]:
			jobs[name] = endedAtOnce(job)
		}
	}
	return sortedJobs(jobs), hidden
}

// successTime returns when the outcomes of the latest attempts met the successPolicy, if they have.
func (c *setClient) successTime(jobs map[string]*batchv1.Job) (at time.Time, met bool) {
	policy := c.set.Spec.SuccessPolicy
	var times []time.Time
	needed := 0
	for _, role := range c.set.Spec.ReplicatedJobs {
		if len(policy.TargetReplicatedJobs) > 0 && !slices.Contains(policy.TargetReplicatedJobs, role.Name) {
			continue
		}
		needed += int(role.Replicas)
		for _, job := range jobs {
			if verdict := firstCondition(job); verdict.Type == batchv1.JobSuccessCriteriaMet && job.Labels[v1alpha2.ReplicatedJobNameKey] == role.Name && c.isLatest(job) {
				times = append(times, verdict.LastTransitionTime.Time)
			}
		}
	}
	if policy.Operator == v1alpha2.OperatorAny {
		needed = 1
	}
	if len(times) < needed {
		return at, false
	}
	slices.SortFunc(times, time.Time.Compare)
	return times[needed-1], true
}

func (c *setCluster) roleStatus(name string) v1alpha2.ReplicatedJobStatus {
	for _, role := range c.set.Status.ReplicatedJobsStatus {
		if role.Name == name {
			return role
		}
	}
	return v1alpha2.ReplicatedJobStatus{}
}

func (c *setCluster) isLatest(job *batchv1.Job) bool {
	own := "0"
	if restarts := c.roleStatus(job.Labels[v1alpha2.ReplicatedJobNameKey]).JobRestarts; restarts != nil {
		own = itoa(restarts[must(strconv.Atoi(job.Labels[v1alpha2.JobIndexKey]))])
	}
	return job.Labels[constants.RestartsKey] == itoa(c.set.Status.Restarts) && job.Labels[constants.JobRestartAttemptKey] == own
}

// followTemplate gives a Job's Pods the user's labels as the role's template now has them.
func (c *setCluster) followTemplate(job *batchv1.Job) {
	labels := job.Spec.Template.Labels
	delete(labels, "team")
	delete(labels, "tier")
	maps.Copy(labels, roleIn(c.set, job.Labels[v1alpha2.ReplicatedJobNameKey]).Template.Spec.Template.Labels)
}

// resumeSkipped resumes the children of the roles that InOrder passes over as started.
func (c *setClient) resumeSkipped() {
	spec := &c.set.Spec
	if spec.StartupPolicy.StartupPolicyOrder != v1alpha2.InOrder || ptr.Deref(spec.Suspend, false) || c.set.Status.TerminalState != "" {
		return
	}
	for _, role := range spec.ReplicatedJobs {
		if counts := c.roleStatus(role.Name); counts.Ready+counts.Succeeded < role.Replicas {
			return
		}
		for _, job := range sortedJobs(c.jobs) {
			ended := slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
				return c.Status == corev1.ConditionTrue && c.Type != batchv1.JobSuccessCriteriaMet
			})
			if job.Labels[v1alpha2.ReplicatedJobNameKey] == role.Name && *job.Spec.Suspend && !ended && c.isLatest(job) {
				job = job.DeepCopy()
				job.Spec.Suspend = ptr.To(false)
				c.followTemplate(job)
				c.update(job)
			}
		}
	}
}
