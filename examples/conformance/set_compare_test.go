package conformance

import (
	"fmt"
	"maps"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"sigs.k8s.io/jobset/api/jobset/v1alpha2"
	"sigs.k8s.io/jobset/pkg/features"

	"github.com/jobplan/jobplan/jobctl/jobset"
)

var setFeatures = []string{
	"Completed True AllJobsCompleted", "Failed True FailedJobs", "Failed True FailJobSetFailurePolicyAction", "Failed True ReachedMaxRestarts",
	"Suspended True SuspendedJobs", "Suspended False ResumeJobs", "RestartingJobSet True DefaultFailurePolicy", "RestartingJobSet True FailurePolicy_rule1",
	"RestartingJobSet False JobsReady", "RestartingJobSet False JobSetSuspended", "RestartingJobSet False JobSetCompleted", "RestartingJobSet False JobSetFailed",
	"StartupPolicyInProgress False InOrderStartupPolicyInProgress", "StartupPolicyCompleted False InOrderStartupPolicyCompleted",
	"a restart that does not count", "a restart of one Job", "a restart of one Job that counts", "a restart under BlockingRecreate",
	"a dependent role's Job", "a resized Job", "expiry",
}

func TestJobSetHistories(t *testing.T) {
	withAlphaFeatures(t)
	suite{share: 200, all: 10_000, features: setFeatures, excuses: allSetExcuses}.run(t, func(seed uint64) finding {
		return compareSets(t, seed, jobset.Reconcile)
	})
}

// A removed child that has been restarted must not be shown to upstream again. Under BlockingRecreate that would
// put a creation off by one sync, and so past the resizing of a role that it waits for.
func TestARestartedChildIsNotRemembered(t *testing.T) {
	withAlphaFeatures(t)
	if found := compareSets(t, 1000702, jobset.Reconcile); found.mismatch != "" {
		t.Error(found.mismatch)
	}
}

func withAlphaFeatures(t *testing.T) {
	features.SetFeatureGateDuringTest(t, features.RestartJob, true)
	features.SetFeatureGateDuringTest(t, features.ElasticJobSet, true)
}

// compareSets gives upstream the history that jobplan played. If the two differ, it tries again with all the
// excuses, and then drops each one that is not needed.
func compareSets(t *testing.T, seed uint64, planner setPlanner) finding {
	set, steps := playOurs(seed, planner)
	if found := playUpstream(t, set, steps, setExcuses{}); found.mismatch == "" {
		return found
	}
	excused := setExcuses{}
	for _, name := range allSetExcuses {
		excused[name] = true
	}
	found := playUpstream(t, set, steps, excused)
	for i := 0; i < len(allSetExcuses) && found.mismatch == ""; i++ {
		fewer := maps.Clone(excused)
		delete(fewer, allSetExcuses[i])
		if without := playUpstream(t, set, steps, fewer); without.mismatch == "" {
			found, excused = without, fewer
		}
	}
	return found
}

func playUpstream(t *testing.T, set *v1alpha2.JobSet, steps []setStep, excused setExcuses) finding {
	found := finding{features: map[string]bool{}, excuses: excused}
	synctest.Test(t, func(*testing.T) {
		c := &setClient{setCluster: newSetCluster(set), excused: excused}
		hidden, story := false, []string{asJSON(set.Spec)}
		c.list = func() (jobs []*batchv1.Job) {
			jobs, hidden = c.shown()
			return jobs
		}
		sync := newSetReconciler(c)
		for _, step := range steps {
			for _, event := range step.events {
				event.do(c.setCluster)
				story = append(story, event.text)
			}
			time.Sleep(time.Until(step.at))
			for writes := -1; writes != c.writes; {
				writes, c.wake = c.writes, time.Time{}
				if wait := sync().RequeueAfter; wait > 0 {
					c.wake = time.Now().Add(wait)
				}
				if excused[resumesReady] && writes == c.writes {
					c.resumeSkipped()
				}
			}
			m := moment{theirs: side{view: setView(c.setCluster)}, ours: side{view: step.ours}}
			// While the target's Pods stop, upstream has no way to count a failure and not act on it.
			if found.forked = hidden && m.agree(field{status, "restarts"}, field{status, "terminalState"}); found.forked {
				return
			}
			for _, f := range m.differences() {
				found.symptom = m.symptom()
				theirs, ours := fromFirstDifference(m.theirs.view[f], m.ours.view[f])
				found.mismatch += fmt.Sprintf("%s %s: upstream `%.200s`, jobplan `%.200s`\n", f.kind, f.name, theirs, ours)
			}
			if found.mismatch != "" {
				found.mismatch += strings.Join(story, "\n")
				return
			}
			found.beats++
			coverSet(c, func(holds bool, feature string) {
				if holds {
					found.features[feature] = true
				}
			})
			story = append(story, "the sides agree")
		}
	})
	return found
}

// fromFirstDifference cuts off most of what two texts begin with alike.
func fromFirstDifference(a, b string) (string, string) {
	const context = 80
	for len(a) > 2*context && strings.HasPrefix(b, a[:2*context]) {
		a, b = a[context:], b[context:]
	}
	return a, b
}

var childName = regexp.MustCompile(`set-[a-d]-\d`)

func setView(c *setCluster) view {
	s := &c.set.Status
	v := view{
		{status, "restarts"}: fmt.Sprint(s.Restarts, s.RestartsCountTowardsMax), {status, "terminalState"}: s.TerminalState,
		{status, "wake"}: c.wake.UTC().String(), {status, "expired"}: fmt.Sprint(c.expired),
	}
	for _, role := range s.ReplicatedJobsStatus {
		v[field{status, "role " + role.Name}] = asJSON(role)
	}
	for _, cond := range s.Conditions {
		v[field{condition, cond.Type}] = fmt.Sprint(cond.Status, " ", cond.Reason, " ", clock(cond.LastTransitionTime.Time), " ", childName.FindString(cond.Message))
	}
	for name, job := range c.jobs {
		annotations := maps.Clone(job.Annotations)
		delete(annotations, jobset.AttemptKey)
		v[field{created, name}] = asJSON([]any{job.UID, job.Labels, annotations, job.Spec})
		v[field{deleted, name}] = fmt.Sprint(job.DeletionTimestamp != nil)
	}
	return v
}

func coverSet(c *setClient, note func(holds bool, feature string)) {
	s, policy := &c.set.Status, c.set.Spec.FailurePolicy
	for _, cond := range s.Conditions {
		note(true, fmt.Sprint(cond.Type, " ", cond.Status, " ", cond.Reason))
	}
	note(s.Restarts > s.RestartsCountTowardsMax, "a restart that does not count")
	note(s.Restarts > 0 && policy.RestartStrategy == v1alpha2.BlockingRecreate, "a restart under BlockingRecreate")
	note(c.expired, "expiry")
	note(c.resized, "a resized Job")
	for _, role := range s.ReplicatedJobsStatus {
		note(role.JobRestarts != nil, "a restart of one Job")
		note(role.JobRestartsCountTowardsMax != nil, "a restart of one Job that counts")
	}
	for _, job := range c.jobs {
		note(roleIn(c.set, job.Labels[v1alpha2.ReplicatedJobNameKey]).DependsOn != nil, "a dependent role's Job")
	}
}
