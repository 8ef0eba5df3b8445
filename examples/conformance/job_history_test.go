package conformance

import (
	"slices"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

var epoch = time.Date(2027, time.January, 4, 12, 0, 0, 0, time.UTC)

func TestJobHistories(t *testing.T) {
	suite{share: 1_000, all: 10_000, features: jobHistoryFeatures, excuses: namesOf(jobExcuses, cleanUp, oneList)}.run(t, func(seed uint64) finding {
		return compareJobs(t, jobHistory(seed))
	})
}

// jobHistory follows a Job from its creation until it has finished and expired, or for two hours.
func jobHistory(seed uint64) scenario {
	s := scenario{start: epoch, length: 2 * time.Hour, outages: drawOutages(seed, epoch, 30)}
	s.stage = func(c *cluster) {
		d := diceFor(seed, "history")
		c.jobs.put(must(jobAdmission.create(newJob(drawJobSpec(d)))))
		k := kubelet{c, seed, pick(d, 0, 15, 30, 30, 60, 100), pick(d, 3, 10, 40)}
		k.attach()
		for range pick(d, 0, 1, 2, 4, 8) {
			happen := pick(d, editJob, editJob, editJob, toggleSuspend, toggleSuspend, evictPod, evictPod, collectPods, addOrphan, disownPod)
			c.after(d.between(1, pick(d, 20, 100)), func() { happen(d, k) })
		}
		c.after(d.between(101, 200), func() { updateJob(c, func(spec *batchv1.JobSpec) { spec.Suspend = ptr.To(false) }) })
		if d := diceFor(seed, "two edits at once"); d.percent(2) {
			c.after(d.between(5, 40), func() {
				updateJob(c, func(spec *batchv1.JobSpec) { spec.Parallelism, spec.Completions = ptr.To[int32](2), ptr.To[int32](2) })
				updateJob(c, func(spec *batchv1.JobSpec) { spec.Parallelism = ptr.To[int32](1) })
			})
		}
		if d.percent(3) {
			c.after(d.between(1, 60), func() { c.jobs.edit(jobName, func(job *batchv1.Job) { job.DeletionTimestamp = ptr.To(now()) }) })
		}
	}
	s.over = func(f *frame) bool {
		job := f.jobs[0]
		return isFinished(job) && (job.Spec.TTLSecondsAfterFinished == nil || job.DeletionTimestamp != nil) &&
			!slices.ContainsFunc(f.pods, func(pod *corev1.Pod) bool { return !hasEnded(pod) })
	}
	return s
}

// updateJob edits the spec, if the API server allows it.
func updateJob(c *cluster, change func(*batchv1.JobSpec)) {
	old := must(c.jobs.get(jobName))
	job := old.DeepCopy()
	change(&job.Spec)
	if job, err := jobAdmission.update(old, job); err == nil {
		c.jobs.put(job)
	}
}

func editJob(d dice, k kubelet) {
	updateJob(k.cluster, func(spec *batchv1.JobSpec) {
		switch n := d.count(0, 6); d.IntN(8) {
		case 0, 1, 2:
			spec.Parallelism = &n
		case 3, 4:
			spec.Parallelism, spec.Completions = &n, &n
		case 5:
			spec.BackoffLimit, spec.MaxFailedIndexes = &n, pick(d, spec.MaxFailedIndexes, &n)
		case 6:
			spec.ActiveDeadlineSeconds = maybe[int64](d, 80, 10, 60, 300)
		case 7:
			spec.PodReplacementPolicy = ptr.To(pick(d, batchv1.Failed, batchv1.TerminatingOrFailed))
		}
	})
}

func toggleSuspend(_ dice, k kubelet) {
	updateJob(k.cluster, func(spec *batchv1.JobSpec) { spec.Suspend = ptr.To(!*spec.Suspend) })
}

// victim returns a copy of one of the Job's active Pods, or nil.
func victim(d dice, c *cluster) *corev1.Pod {
	pods := slices.DeleteFunc(c.pods.list(), func(pod *corev1.Pod) bool { return !isActive(pod) || len(pod.OwnerReferences) == 0 })
	if len(pods) == 0 {
		return nil
	}
	return pick(d, pods...).DeepCopy()
}

func evictPod(d dice, k kubelet) {
	if pod := victim(d, k.cluster); pod != nil {
		if d.percent(70) {
			setCondition(pod, corev1.DisruptionTarget, corev1.ConditionTrue, now())
		}
		k.terminate(pod)
	}
}

// collectPods deletes the Pods that have ended, as a garbage collector does.
func collectPods(_ dice, k kubelet) {
	for _, pod := range k.pods.list() {
		if hasEnded(pod) && pod.DeletionTimestamp == nil {
			k.terminate(pod.DeepCopy())
		}
	}
}

// addOrphan starts a Pod that matches the Job's selector and has no owner.
func addOrphan(d dice, k kubelet) {
	job := must(k.jobs.get(jobName))
	pod := podOf(job, d.count(-1, 6))
	pod.OwnerReferences, pod.Finalizers = nil, nil
	k.birth(pod, now().Time)
	bind(pod)
	k.start(diceFor(k.seed, string(pod.UID)), pod)
	k.pods.put(pod)
}

// disownPod takes a Pod out of the reach of the Job's selector.
func disownPod(d dice, k kubelet) {
	if pod := victim(d, k.cluster); pod != nil {
		pod.Labels = nil
		k.pods.put(pod)
	}
}
