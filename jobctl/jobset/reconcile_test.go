package jobset_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

const (
	one     = `'replicatedJobs': [{'name': 'a'}]`
	two     = `'replicatedJobs': [{'name': 'a'}, {'name': 'b'}]`
	three   = `'replicatedJobs': [{'name': 'a'}, {'name': 'b', 'replicas': 2}]`
	leader  = `, 'successPolicy': {'operator': 'All', 'targetReplicatedJobs': ['a']}`
	retries = `, 'failurePolicy': {'maxRestarts': 2}`

	began     = "Started (JobSetStarted)"
	completed = "Completed (AllJobsCompleted)"
	restarted = "RestartingJobSet (DefaultFailurePolicy)"
	suspended = "Suspended (SuspendedJobs)"
	resumed   = "Resumed (ResumeJobs)"
	stopping  = "wait (JobsTerminating)"
	unseen    = "wait (JobsUnseen)"
	dependent = "wait (DependsOn)"
	paused    = "wait (SuspendedJobs)"
	delayed   = "wait (RestartDelay)"
)

func rules(maxRestarts, list string) string {
	return `, 'failurePolicy': {'maxRestarts': ` + maxRestarts + `, 'rules': [` + list + `]}`
}

func TestASetCompletesWhenAllItsChildrenHave(t *testing.T) {
	r := newRig(t, three)
	r.expect(began, "create a-0#1", "create b-0#1", "create b-1#1")
	r.child("b-0").Active, r.child("b-1").Active, r.child("b-1").Ready = true, true, true
	r.succeed("a-0")
	r.expect()
	assert.Equal(t, []jobset.RoleStatus{{Name: "a", Succeeded: 1}, {Name: "b", Active: 2, Ready: 1}}, r.set.Status.ReplicatedJobsStatus)
	assert.Equal(t, []jobset.Ref{{Name: "s-a-0", Attempt: 1}}, r.plan.Release)
	_, judged := r.set.Status.Verdict()
	assert.False(t, judged)

	r.succeed("b-0")
	r.end("b-1", jobctl.SuccessCriteriaMet)
	r.expect(stopping)
	r.succeed("b-1")
	r.expect(completed)
	verdict, _ := r.set.Status.Verdict()
	assert.Equal(t, r.Now, verdict.LastTransitionTime)
	assert.Equal(t, noon, r.set.Status.StartTime)
	assert.Equal(t, jobset.Completed, r.set.Status.TerminalState)
	assert.True(t, r.set.Status.Finished() && r.set.Status.Is(jobset.Completed))
}

func TestSuccessOfTheTargetsStopsTheOthers(t *testing.T) {
	r := started(t, three+leader)
	r.slow = true
	r.succeed("b-0")
	r.expect()
	r.succeed("a-0")
	r.expect(completed, "delete b-1#1 (AllJobsCompleted)", stopping)
	r.expect(stopping)
	r.remove("b-1")
	r.expect()
}

func TestAnyTargetWillDo(t *testing.T) {
	r := started(t, three+`, 'successPolicy': {'operator': 'Any', 'targetReplicatedJobs': ['b']}`)
	r.succeed("a-0")
	r.expect()
	r.succeed("b-1")
	r.expect(completed, "delete b-0#1 (AllJobsCompleted)", stopping)
}

func TestWithoutAPolicyTheFirstFailureFailsTheSet(t *testing.T) {
	r := started(t, three)
	r.fail("b-1").Reason = jobctl.ReasonBackoffLimitExceeded
	r.fail("a-0")
	r.expect("Failed (FailedJobs)", "delete b-0#1 (FailedJobs)", stopping)
	assert.Equal(t, "s-b-1 failed (BackoffLimitExceeded)", r.plan.Transitions[0].Message)
	assert.EqualValues(t, 1, r.role(1).Failed)
}

func TestARestartRunsEveryChildAgainUntilNoneIsLeft(t *testing.T) {
	r := started(t, three+`, 'failurePolicy': {'maxRestarts': 1}`)
	r.succeed("a-0")
	r.step()
	r.fail("b-0")
	r.fail("b-1")
	r.expect(restarted, "delete a-0#1 (Superseded)", "delete b-0#1 (Superseded)", "delete b-1#1 (Superseded)", stopping)
	assert.Equal(t, [2]int32{1, 1}, [2]int32{r.set.Status.Restarts, r.set.Status.RestartsCountTowardsMax}, "two failures at once cost one restart")
	r.expect("create a-0#2", "create b-0#2", "create b-1#2")
	assert.Equal(t, []string{"RestartingJobSet=True/DefaultFailurePolicy"}, r.conditions())
	r.succeed("a-0")
	r.child("b-0").Ready, r.child("b-1").Ready = true, true
	r.expect()
	assert.Equal(t, []string{"RestartingJobSet=False/JobsReady"}, r.conditions())
	r.fail("b-0")
	r.expect("Failed (ReachedMaxRestarts)", "delete b-1#2 (ReachedMaxRestarts)", stopping)
	assert.Equal(t, []string{"RestartingJobSet=False/JobSetFailed", "Failed=True/ReachedMaxRestarts"}, r.conditions())
}

func TestTheFirstRuleThatMatchesAnyFailureWins(t *testing.T) {
	policy := rules("5", `
		{'action': 'FailJobSet', 'targetReplicatedJobs': ['a'], 'onJobFailureReasons': ['DeadlineExceeded']},
		{'name': 'free', 'action': 'RestartJobSetAndIgnoreMaxRestarts', 'onJobFailureMessagePatterns': ['^never', 'code 4[0-9]']}`)
	for _, c := range []struct {
		child, reason, message, want string
		counted                      int32
	}{
		{"a-0", "DeadlineExceeded", "code 42", "Failed (FailJobSetFailurePolicyAction)", 0},
		{"a-0", "PodFailurePolicy", "exit code 42 of main", "RestartingJobSet (FailurePolicy_free)", 0},
		{"b-0", "DeadlineExceeded", "code 52, or never", restarted, 1},
	} {
		r := started(t, three+policy)
		r.fail("b-1") // earlier, and matched by no rule
		child := r.fail(c.child)
		child.Reason, child.Message = jobctl.Reason(c.reason), c.message
		r.step()
		assert.Equal(t, c.want, r.plan.Transitions[0].String())
		assert.Equal(t, c.counted, r.set.Status.RestartsCountTowardsMax)
	}
}

func TestEachRestartOfOneChildCounts(t *testing.T) {
	const again = "RestartingJob (FailurePolicy_failurePolicyRule0)"
	r := started(t, three+rules("2", `{'action': 'RestartJob', 'targetReplicatedJobs': ['b']}`))
	r.fail("b-1")
	r.fail("b-0")
	r.expect(again, again, "delete b-0#1 (Superseded)", "delete b-1#1 (Superseded)", stopping)
	r.expect("create b-0#2", "create b-1#2")
	assert.Equal(t, jobset.Creation{Ref: jobset.Ref{Name: "s-b-1", Attempt: 2}, Role: "b", Index: 1, JobRestarts: 1}, r.plan.Create[1])
	assert.Equal(t, jobset.RoleStatus{Name: "b", JobRestarts: []int32{1, 1}, JobRestartsCountTowardsMax: []int32{1, 1}}, r.role(1))
	assert.Empty(t, r.conditions())
	r.fail("a-0")
	r.step()
	assert.Equal(t, []string{"Failed=True/ReachedMaxRestarts"}, r.conditions(), "both kinds of restart share the budget")
}

func TestARestartOfOneChildNeedNotCount(t *testing.T) {
	r := started(t, one+rules("0", `{'action': 'RestartJobAndIgnoreMaxRestarts'}`))
	for range 3 {
		r.fail("a-0")
		r.step()
		r.step()
	}
	assert.Equal(t, jobset.RoleStatus{Name: "a", JobRestarts: []int32{3}}, r.role(0))
	assert.EqualValues(t, 4, r.child("a-0").Attempt)
}

func TestRestartStrategies(t *testing.T) {
	for strategy, want := range map[string][]string{"Recreate": {"create a-0#2", stopping}, "BlockingRecreate": {stopping}} {
		r := started(t, two+`, 'failurePolicy': {'maxRestarts': 1, 'restartStrategy': '`+strategy+`'}`)
		r.slow = true
		r.fail("a-0")
		r.step()
		r.remove("a-0")
		r.expect(want...)
		r.remove("b-0")
		r.step()
		assert.Len(t, r.Children, 2)
	}
}

func TestBlockingRecreateWaitsForAnAttemptThatTheLagMayHide(t *testing.T) {
	r := newRig(t, two+`, 'failurePolicy': {'maxRestarts': 1, 'restartStrategy': 'BlockingRecreate'}`)
	r.Lag, r.Monotonic = 5*time.Second, true
	r.step()
	r.remove("b-0")
	r.fail("a-0")
	r.expect(restarted, "delete a-0#1 (Superseded)", stopping)
	r.expect(unseen, "wake in 5s")
	r.pass(5 * time.Second)
	r.expect("create a-0#2", "create b-0#2")
}

func TestDependenciesGateCreation(t *testing.T) {
	r := newRig(t, `'replicatedJobs': [{'name': 'none', 'replicas': 0}, {'name': 'a', 'replicas': 2},
		{'name': 'b', 'dependsOn': [{'name': 'a', 'status': 'Complete'}, {'name': 'none', 'status': 'Complete'}]},
		{'name': 'c', 'dependsOn': [{'name': 'a', 'status': 'Ready'}]}]`+retries)
	r.expect(began, "create a-0#1", "create a-1#1", dependent)
	r.succeed("a-0")
	r.expect(dependent)
	r.child("a-1").Ready = true
	r.expect("create c-0#1", dependent)
	r.child("a-1").Ready = false
	r.expect(dependent) // c outlives the readiness
	r.succeed("a-1")
	r.expect("create b-0#1")
	r.fail("b-0")
	r.step()
	r.expect("create a-0#2", "create a-1#2", dependent)
}

func TestRolesStartAndResumeInOrder(t *testing.T) {
	r := newRig(t, two+`, 'startupPolicy': {'startupPolicyOrder': 'InOrder'}`)
	r.expect(began, "create a-0#1", dependent)
	assert.Equal(t, []string{"StartupPolicyInProgress=True/InOrderStartupPolicyInProgress"}, r.conditions())
	r.child("a-0").Ready = true
	r.expect("create b-0#1")
	r.child("b-0").Ready = true
	r.expect()
	assert.Equal(t, []string{"StartupPolicyInProgress=False/InOrderStartupPolicyInProgress", "StartupPolicyCompleted=True/InOrderStartupPolicyCompleted"}, r.conditions())

	r.suspend(true)
	r.step()
	r.child("a-0").Ready, r.child("b-0").Ready = false, false
	r.suspend(false)
	r.expect("update a-0#1 (ResumeJobs)", dependent)
	assert.False(t, r.set.Status.Is(jobset.StartupPolicyCompleted))
	r.child("a-0").Ready = true
	r.expect("update b-0#1 (ResumeJobs)")
	r.child("b-0").Ready = true
	r.expect(resumed)
}

func TestSuspensionCostsNoRestartAndKeepsWhatHasEnded(t *testing.T) {
	r := started(t, two)
	r.succeed("a-0")
	for range 3 {
		r.suspend(true)
		r.expect(suspended, "update b-0#1 (SuspendedJobs)", paused)
		r.expect(paused)
		assert.EqualValues(t, 1, r.role(1).Suspended)
		assert.False(t, r.set.Status.Is(jobset.Started))
		r.suspend(false)
		r.expect(resumed, "update b-0#1 (ResumeJobs)")
	}
	r.child("b-0").Suspended = true // by somebody else
	r.expect("update b-0#1 (ResumeJobs)")
	r.succeed("b-0")
	r.expect(completed)
}

func TestRestartsGoOnWhileSuspended(t *testing.T) {
	r := started(t, one+retries)
	r.fail("a-0")
	r.suspend(true)
	r.expect(restarted, suspended, "delete a-0#1 (Superseded)", paused)
	assert.Equal(t, []string{"RestartingJobSet=False/JobSetSuspended", "Suspended=True/SuspendedJobs"}, r.conditions())
}

func TestUnfinishedChildrenFollowTheSizeOfTheirRole(t *testing.T) {
	r := started(t, `'replicatedJobs': [{'name': 'a', 'replicas': 2, 'template': {'spec': {'parallelism': 2, 'completions': 2}}}]`)
	for i := range r.Children {
		r.Children[i].Parallelism, r.Children[i].Completions = 2, 2
	}
	r.succeed("a-0")
	r.expect()
	r.edit(func(s *jobset.Spec) {
		job := &s.ReplicatedJobs[0].Template.Spec
		*job.Parallelism, *job.Completions = 3, 3
	})
	r.expect("update a-1#1 (Resized)")
}

func TestTheDeadlineBoundsOneAttemptOfTheSet(t *testing.T) {
	r := newRig(t, two+`, 'activeDeadlineSeconds': 60`+rules("9", `{'action': 'RestartJob', 'targetReplicatedJobs': ['b']}`))
	r.expect(began, "create a-0#1", "create b-0#1", "wake in 1m0s")
	r.fail("b-0")
	r.step()
	r.expect("create b-0#2", "wake in 59s")
	r.fail("a-0")
	r.step()
	r.expect("create a-0#2", "create b-0#3", "wake in 1m0s")
	r.suspend(true)
	r.step()
	r.pass(time.Hour)
	r.expect(paused)
	r.suspend(false)
	r.step()
	r.pass(59 * time.Second)
	r.fail("a-0") // too late for the failurePolicy
	r.expect("Failed (DeadlineExceeded)", "delete b-0#3 (DeadlineExceeded)", stopping)
}

func TestSuccessComesBeforeTheDeadline(t *testing.T) {
	r := started(t, one+`, 'activeDeadlineSeconds': 60`)
	r.succeed("a-0")
	r.pass(time.Hour)
	r.expect(completed)
}

func TestAFinishedSetExpires(t *testing.T) {
	r := started(t, one+`, 'ttlSecondsAfterFinished': 30, 'activeDeadlineSeconds': 10`)
	r.succeed("a-0")
	r.expect(completed, "wake in 30s")
	r.pass(30 * time.Second)
	r.expect("remove the expired set")
}

func TestAHugeDeadlineNeverComes(t *testing.T) {
	r := newRig(t, one+`, 'activeDeadlineSeconds': 9223372036854775807`)
	r.expect(began, "create a-0#1")
}

func TestACreationRepeatsUntilTheChildIsSeen(t *testing.T) {
	r := newRig(t, one)
	r.unseen = true
	r.expect(began, "create a-0#1")
	r.suspend(true)
	r.expect(suspended, paused)
	r.suspend(false)
	r.expect(resumed, "create a-0#1")
	r.Children = []jobset.Child{{Ref: r.plan.Create[0].Ref, Verdict: jobctl.Failed, Reason: "Refused"}}
	r.expect("Failed (FailedJobs)")
}

func TestAChildThatGoesWithoutAVerdictGetsAnotherAttempt(t *testing.T) {
	const missing = "RestartingJob (Missing)"
	r := started(t, one)
	r.child("a-0").Deleting = true
	r.expect()
	assert.Len(t, r.plan.Release, 1)
	r.remove("a-0")
	r.expect(missing, "create a-0#2")

	r.Lag = 5 * time.Second
	r.pass(time.Nanosecond) // which the ledger must not round away
	r.expect()
	r.remove("a-0")
	r.expect(unseen, "wake in 5s")
	r.pass(5 * time.Second)
	r.expect(missing, "create a-0#3")

	r.Monotonic = true
	r.expect()
	r.remove("a-0")
	r.expect(missing, "create a-0#4")
	assert.Zero(t, r.set.Status.Restarts)
}

func TestAChildWaitsForItsName(t *testing.T) {
	r := newRig(t, one)
	r.Children = []jobset.Child{{Ref: jobset.Ref{Name: "s-a-0"}, Disowned: true}}
	r.expect(began, "wait (NameTaken)")
	r.remove("a-0")
	r.expect("create a-0#1")
	r.fail("a-0").Disowned = true
	r.expect("RestartingJob (Missing)", "wait (NameTaken)")
	assert.Empty(t, r.plan.Release)
	r.remove("a-0")
	r.expect("create a-0#2")
}

func TestAChildThatTurnsUpAfterTheEndIsDeleted(t *testing.T) {
	r := newRig(t, two+leader)
	r.Lag, r.Monotonic = 5*time.Second, true
	r.step()
	late := r.remove("b-0")
	r.succeed("a-0")
	r.expect(completed, unseen, "wake in 5s")
	r.Children = append(r.Children, late)
	r.pass(5 * time.Second)
	r.expect("delete b-0#1 (AllJobsCompleted)", stopping)
	r.expect()
}

func TestASetThatIsBeingDeletedOnlyReleases(t *testing.T) {
	r := started(t, two+retries)
	r.fail("a-0")
	r.set.Deleting, r.set.Spec = true, jobset.Spec{}
	r.expect("wait (JobSetDeleting)")
	assert.Equal(t, "release s-a-0#1\nrelease s-b-0#1\nwait (JobSetDeleting)", r.plan.String())
}

func TestInputThatCannotBeDecidedOnIsRefused(t *testing.T) {
	child := func(name string, attempt int32) func(*rig) {
		return func(r *rig) {
			r.Children = append(r.Children, jobset.Child{Ref: jobset.Ref{Name: name, Attempt: attempt}})
		}
	}
	for want, spoil := range map[string]func(*rig){
		"Now is required":                              func(r *rig) { r.Now = time.Time{} },
		"Lag is negative":                              func(r *rig) { r.Lag = -1 },
		"metadata.uid: is required":                    func(r *rig) { r.set.UID = "" },
		"from 1 to 50000 replicas":                     func(r *rig) { r.set.Spec.ReplicatedJobs = nil },
		"other names or replicas":                      func(r *rig) { r.set.Spec.ReplicatedJobs[0].Name = "c" },
		`"s-a-0#1" is listed twice`:                    child("s-a-0", 1),
		`has the Verdict "Completed"`:                  func(r *rig) { r.end("a-0", jobset.Completed) },
		"without its Attempt":                          child("s-a-0", 0),
		jobctl.ErrStaleStatus.Error():                  child("s-a-0", 2),
		`has a child named "s-a-1"`:                    child("s-a-1", 1),
		`has a child named "s-a-00"`:                   child("s-a-00", 1),
		`has a child named "s-a-+0"`:                   child("s-a-+0", 1),
		`has a child named "s-c-0"`:                    child("s-c-0", 1),
		`has a child named "a-0"`:                      child("a-0", 1),
		`has a child named ""`:                         child("", 1),
		`has a child named "s-a-18446744073709551616"`: child("s-a-18446744073709551616", 1),
		`has a child named "s-0"`:                      child("s-0", 1),
		`has a child named "s-a-0\x1b[31m"`:            child("s-a-0\x1b[31m", 1),
	} {
		r := started(t, two)
		spoil(r)
		_, err := jobset.Reconcile(r.set, r.Snapshot)
		assert.ErrorContains(t, err, want)
	}
}

func TestASpecNeedsNoDefaults(t *testing.T) {
	r := newRig(t, one)
	r.set.Spec = parse(t, one+rules("1", `{'action': 'FailJobSet', 'onJobFailureMessagePatterns': ['(']}, {'action': 'RestartJobSet'}`))
	r.step()
	stamp := r.set.Stamp(r.plan.Create[0])
	_, err := jobctl.New("s-a-0", stamp.UID, stamp.Spec)
	require.NoError(t, err)
	r.fail("a-0")
	r.expect("RestartingJobSet (FailurePolicy_failurePolicyRule1)", "delete a-0#1 (Superseded)", stopping)
}
