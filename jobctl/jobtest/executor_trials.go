package jobtest

import (
	"context"
	"slices"

	"github.com/jobplan/jobplan/jobctl"
)

var trials = []trial{
	{"a created Pod shows within the lag", createdPodShows},
	{"Jobs of one name stay apart", jobsStayApart},
	{"creating a running Pod again starts nothing", createRunningAgain},
	{"creating an ended Pod again starts nothing", createEndedAgain},
	{"a cancelled Create can be repeated", createCancelled},
	{"deleting stops that Pod alone", func(s *session) { deleteStops(s, false) }},
	{"deleting by force stops that Pod alone", func(s *session) { deleteStops(s, true) }},
	{"force ends a Pod that will not stop", forceEndsStubborn},
	{"deleting what does not run changes nothing", deleteNothing},
	{"a failure is listed with its exit code", failureIsListed},
	{"a released Pod is forgotten", releaseForgets},
	{"a released Pod is listed while it runs", releaseRunning},
	{"an outcome outlasts the backend's memory", purgeAfterSeen},
	{"a task that is forgotten unseen is reported", purgeBeforeSeen},
	{"a lost Pod is reported", lostIsReported},
	{"a refused Pod is reported", refusedIsReported},
	{"a taken name is reported", takenIsReported},
	{"an evicted Pod is reported as pre-empted", evictedIsPreempted},
	{"a queued Pod is reported as pending", queuedIsPending},
	{"a crash doubles no running Pod", crashWhileRunning},
	{"a crash drops no ended Pod", crashAfterEnd},
	{"an outage in Create doubles no Pod", atEveryCall(outageInCreate)},
	{"an outage in Delete leaves no Pod running", atEveryCall(outageInDelete)},
	{"an outage in Observe loses no running Pod", atEveryCall(outageInObserve)},
	{"an outage in Observe loses no outcome", atEveryCall(outageInObserveOfEnd)},
	{"an outage in Release can be made good", atEveryCall(outageInRelease)},
	{"a whole Job runs with every call repeated", func(s *session) { wholeJob(s, func() {}) }},
	{"a whole Job runs through crashes", func(s *session) { wholeJob(s, s.restart) }},
}

func createdPodShows(s *session) {
	j := s.newJob(1, Work{Endless: true})
	j.create(j.pods...)
	for _, pod := range j.pods {
		j.is(toShow, "once the Lag has passed after Create", pod, running)
	}
	j.works(toCreate, "after Create", 1, 1)
}

func jobsStayApart(s *session) {
	s.need("room for two tasks", !s.OneAtATime)
	first, second := s.start(1), s.start(1)
	first.delete(first.pods[0], false)
	first.works(toDelete, "after Delete", 1, 0)
	second.is(toDelete, "after another Job's Pod was deleted", second.pods[0], running)
}

func createRunningAgain(s *session) {
	j := s.newJob(2, Work{Endless: true})
	j.create(j.pods[0])
	j.create(j.pods...) // at once, when a cache does not show the first yet
	j.works(toCreate, "after a Create of one Pod that exists and one that does not", 2, 2)
	j.create(j.pods...)
	j.works(toCreate, "after a repeated Create", 2, 2)
}

func createEndedAgain(s *session) {
	j := s.finish()
	j.create(j.pods...)
	j.works(toCreate, "after a Create of a Pod that has ended", 1, 0)
	j.is(toKeep, "after a repeated Create", j.pods[0], succeeded)
}

func createCancelled(s *session) {
	j := s.newJob(2, Work{Endless: true})
	cancelled, cancel := context.WithCancel(s.ctx)
	cancel()
	_ = s.Executor.Create(cancelled, j.job, slices.Clone(j.pods)) // it may do any part of its work
	j.create(j.pods...)
	j.accountsForAll("after a cancelled Create was repeated")
}

// accountsForAll requires that each Pod is at its endless work once, or is lost.
func (j *subject) accountsForAll(when string) {
	alive := 0
	for _, pod := range j.pods {
		j.becomes(toReport, when, pod, running, lost)
	}
	var started, working int
	agrees := func() bool {
		alive = len(j.observe().Running)
		started, working = j.Census(j.job)
		return working == alive || started > len(j.pods)
	}
	j.await(agrees)
	j.Sleep(j.Quiet)
	agreed := j.await(agrees)
	j.require(toCreate, started <= len(j.pods), "%s, the work of %d Pods has begun %d times", when, len(j.pods), started)
	j.require(toReport, agreed, "%s, %d Pods are listed as running, but %d really run", when, alive, working)
}

func deleteStops(s *session, force bool) {
	j := s.start(2)
	pod := j.pods[0]
	j.delete(pod, force)
	_, got := find(j.current(), pod.Name)
	j.require(toDelete, got != running, "once the Lag has passed after Delete, %s has neither ended nor a Deleted time", pod.Name)
	j.delete(pod, force)
	j.create(pod)
	j.works(toDelete, "after one of two Pods was deleted", 2, 1)
	j.becomes(toKeep, "after it was deleted, and before its release", pod, failed, lost)
	j.is(toDelete, "after another Pod was deleted", j.pods[1], running)
}

// forceEndsStubborn does not ask that the work stops: a backend may have to give it up.
func forceEndsStubborn(s *session) {
	j := s.newJob(1, Work{Endless: true, Stubborn: true})
	j.create(j.pods...)
	j.works(toCreate, "after Create", 1, 1)
	j.delete(j.pods[0], false)
	j.delete(j.pods[0], true)
	j.becomes(toDelete, "after it was deleted by force", j.pods[0], failed, lost)
}

func deleteNothing(s *session) {
	j := s.newJob(1, Work{Endless: true})
	j.delete(j.pods[0], false)
	j.delete(j.pods[0], true)

	j = s.finish()
	j.delete(j.pods[0], false)
	j.Sleep(j.Quiet)
	j.is(toKeep, "after a Delete that came too late", j.pods[0], succeeded)
}

func failureIsListed(s *session) {
	const code = 3
	j := s.newJob(1, Work{ExitCode: code})
	j.create(j.pods...)
	pod := j.becomes(toKeep, "after its work failed", j.pods[0], failed)
	hasCode := func(c jobctl.Container) bool { return c.Name == "main" && c.ExitCode == code }
	j.require(toKeep, len(pod.Containers) == 0 || slices.ContainsFunc(pod.Containers, hasCode),
		"%s lists containers, but not that main exited with %d", pod.Name, code)
	j.works(toCreate, "after a failure under restartPolicy Never", 1, 0)
	j.is(toKeep, "before its release", j.pods[0], failed)
}

func releaseForgets(s *session) {
	j := s.newJob(3, Work{})
	j.release(j.pods[2]) // which was never created
	j.create(j.pods[:2]...)
	j.becomes(toKeep, "after its work succeeded", j.pods[0], succeeded)
	j.becomes(toKeep, "after its work succeeded", j.pods[1], succeeded)
	j.release(j.pods[0])
	j.release(j.pods[0])
	j.isForgotten(j.pods[0])
	j.is(toKeep, "after another Pod was released", j.pods[1], succeeded)
}

func (j *subject) isForgotten(c jobctl.Creation) {
	j.require(toRelease, j.await(func() bool {
		pod, got := find(j.observe(), c.Name)
		return got == unlisted || pod.Released
	}), "%v after its release, %s is still listed, and not as Released", j.Patience, c.Name)
}

// releaseRunning matters because plans release a Pod as they delete it, and then wait
// for it to stop.
func releaseRunning(s *session) {
	j := s.start(1)
	j.release(j.pods[0])
	j.works(toRelease, "after a running Pod was released", 1, 1)
	j.is(toRelease, "although it has not ended", j.pods[0], running)
	j.delete(j.pods[0], false)
	j.works(toDelete, "after a released Pod was deleted", 1, 0)
	j.becomes(toRelease, "after it was released and deleted", j.pods[0], unlisted, failed, lost)
}

func purgeAfterSeen(s *session) {
	s.need("Purge", s.Purge != nil)
	j := s.finish()
	s.Purge()
	j.is(toKeep, "after the backend forgot it", j.pods[0], succeeded)
	j.create(j.pods...)
	j.works(toCreate, "after a Create of a Pod that the backend has forgotten", 1, 0)
}

func purgeBeforeSeen(s *session) {
	s.need("Purge", s.Purge != nil)
	j := s.newJob(1, Work{})
	j.create(j.pods...)
	j.works(toCreate, "after Create", 1, 0)
	s.Purge()
	j.create(j.pods...)
	j.works(toCreate, "after a Create of a Pod that the backend has forgotten", 1, 0)
	j.becomes(toReport, "after the backend forgot it", j.pods[0], succeeded, lost)
}

func lostIsReported(s *session) {
	s.need("Lose", s.Lose != nil)
	j := s.start(1)
	s.Lose(j.job)
	j.becomes(toReport, "after it vanished", j.pods[0], lost)
	j.create(j.pods...)
	j.works(toCreate, "after a Create of a lost Pod", 1, 0)
	j.is(toKeep, "before its release", j.pods[0], lost)
}

func refusedIsReported(s *session) {
	s.need("Refuse", s.Refuse != nil)
	j := s.newJob(2, Work{})
	s.Refuse(j.job)
	for _, pod := range j.pods {
		_ = s.Executor.Create(s.ctx, j.job, []jobctl.Creation{pod}) // it may pass the refusal on as well
		j.becomes(toReport, "after the backend refused it", pod, refused)
	}
}

func takenIsReported(s *session) {
	s.need("Occupy", s.Occupy != nil)
	j := s.newJob(1, Work{})
	s.Occupy(j.job, j.pods[0].Name)
	j.create(j.pods...)
	j.becomes(toReport, "after its name was found taken", j.pods[0], disowned)
}

func evictedIsPreempted(s *session) {
	s.need("Evict", s.Evict != nil)
	j := s.start(1)
	s.Evict(j.job)
	pod := j.becomes(toKeep, "after it was evicted", j.pods[0], terminating, failed, lost)
	j.require(toShow, pod.Preempted, "%s is evicted and not listed as Preempted, so it counts as a failure", pod.Name)
	j.works(toCreate, "after an eviction", 1, 0)
	pod = j.becomes(toKeep, "after it was evicted", j.pods[0], failed, lost)
	j.require(toShow, pod.Preempted, "%s is no longer listed as Preempted once it has ended", pod.Name)
}

func queuedIsPending(s *session) {
	s.need("Hold", s.Hold != nil)
	j := s.newJob(2, Work{Endless: true})
	letGo := s.Hold(j.job)
	j.create(j.pods...)
	pod := j.becomes(toShow, "after Create", j.pods[0], running)
	j.require(toShow, pod.Phase >= jobctl.PhasePending && !pod.Ready && pod.Started.IsZero(),
		"%s is only queued, and needs the Phase PhasePending or PhaseUnscheduled, and neither Ready nor Started", pod.Name)
	j.delete(j.pods[1], false)
	j.becomes(toDelete, "after it was deleted in the queue", j.pods[1], failed, lost)
	letGo()
	j.works(toDelete, "after the queue went on", 1, 1)
	j.require(toShow, j.await(func() bool {
		pod, _ = find(j.observe(), pod.Name)
		return pod.Phase == jobctl.PhaseRunning
	}), "%s runs, and is still listed as pending", pod.Name)
}

func crashWhileRunning(s *session) {
	s.need("Restart", s.Restart != nil)
	j := s.start(2)
	s.restart()
	j.create(j.pods...)
	j.accountsForAll("after a crash and a repeated Create")
	for _, pod := range j.pods {
		j.delete(pod, false)
	}
	j.works(toDelete, "after Pods from before a crash were deleted", 2, 0)
}

// crashAfterEnd lets the outcome be lost, which costs a retry but breaks no promise.
func crashAfterEnd(s *session) {
	s.need("Restart", s.Restart != nil)
	j := s.finish()
	if s.Purge != nil {
		s.Purge()
	}
	s.restart()
	j.is(toKeep, "after a crash", j.pods[0], succeeded, lost)
	j.create(j.pods...)
	j.works(toCreate, "after a crash and a repeated Create", 1, 0)
}

// wholeJob carries out each plan twice. The first few times, it calls between in between.
func wholeJob(s *session, between func()) {
	const completions, upsets = 6, 3
	j := s.newJob(2, Work{}, func(spec *jobctl.Spec) {
		spec.Completions, spec.BackoffLimit = jobctl.Ptr[int32](completions), jobctl.Ptr[int32](100)
		spec.Extensions.Backoff = &jobctl.Backoff{BaseSeconds: jobctl.Ptr[int64](0)}
	})
	upset := 0
	finished := j.await(func() bool {
		plan := j.plan()
		j.apply(plan)
		if len(plan.Create) > 0 && upset < upsets {
			upset++
			between()
		}
		j.apply(plan)
		return plan.Status.Finished()
	})
	status := j.job.Status
	j.require(toKeep, finished && status.Succeeded == completions,
		"the Job stands at %d succeeded and %d failed; want %d succeeded", status.Succeeded, status.Failed, completions)
	started, _ := j.Census(j.job)
	j.require(toCreate, started <= len(j.asked), "the work of %d Pods has begun %d times", len(j.asked), started)
	j.require(toKeep, started >= completions, "%d Pods were listed as succeeded, but the work has begun only %d times", completions, started)
}

func (j *subject) apply(plan jobctl.Plan) {
	for _, d := range plan.Delete {
		j.delete(j.asked[d.Name], d.Force)
	}
	if len(plan.Create) > 0 {
		j.create(plan.Create...)
	}
	for _, name := range plan.Release {
		j.release(j.asked[name])
	}
}
