package jobset_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

// These tests are the rows of docs/differences.md. Those on specs are in validate_test.go and stamp_test.go.

func TestASuccessOutlastsItsChild(t *testing.T) {
	for _, verdict := range []jobctl.State{jobctl.Complete, jobctl.SuccessCriteriaMet} {
		r := started(t, two)
		r.end("a-0", verdict)
		r.step()
		r.remove("a-0")
		r.expect()
		r.succeed("b-0")
		r.expect(completed)
	}
}

func TestAFailureIsNeverMissed(t *testing.T) {
	r := started(t, two+leader+rules("1", `{'action': 'FailJobSet', 'onJobFailureReasons': ['DeadlineExceeded']}`))
	assert.Empty(t, r.plan.Release, "a child is kept until its outcome is known")
	r.Lag = 5 * time.Second
	r.fail("b-0").Reason = jobctl.ReasonDeadlineExceeded
	r.expect(unseen, "wake in 5s")
	r.remove("b-0")
	r.pass(5 * time.Second)
	r.step()
	assert.Equal(t, []string{"Failed=True/FailJobSetFailurePolicyAction"}, r.conditions())
}

func TestARestartBeginsAtFailureTarget(t *testing.T) {
	r := started(t, two+retries)
	r.slow = true
	r.end("a-0", jobctl.FailureTarget)
	r.expect(restarted, "delete a-0#1 (Superseded)", "delete b-0#1 (Superseded)", stopping)
	r.fail("a-0")
	r.fail("b-0")
	r.expect(stopping)
	assert.EqualValues(t, 1, r.set.Status.Restarts)
}

func TestTheChildThatFailsASetIsKept(t *testing.T) {
	r := started(t, one)
	r.end("a-0", jobctl.FailureTarget)
	r.expect("Failed (FailedJobs)", stopping)
	r.fail("a-0")
	r.expect()
}

func TestAChildThatTheEndStopsIsNotCountedAsFailed(t *testing.T) {
	r := started(t, two+leader)
	r.slow = true
	r.succeed("a-0")
	r.step()
	r.fail("b-0")
	r.expect(stopping)
	assert.Zero(t, r.role(1).Failed)
}

func TestAFailureAfterTheSuccessDoesNotFailTheSet(t *testing.T) {
	t.Run("seen together", func(t *testing.T) {
		r := started(t, two+leader)
		r.succeed("a-0")
		r.fail("b-0")
		r.expect(completed)
	})
	t.Run("with the same time", func(t *testing.T) {
		r := started(t, two+leader)
		r.succeed("a-0")
		r.fail("b-0").Decided = r.child("a-0").Decided
		r.expect(completed)
	})
	t.Run("while the target's Pods stop", func(t *testing.T) {
		r := started(t, two+leader+retries)
		r.end("a-0", jobctl.SuccessCriteriaMet)
		r.fail("b-0")
		r.expect(stopping)
		r.succeed("a-0")
		r.expect(completed)
	})
	t.Run("seen first", func(t *testing.T) {
		r := started(t, two+leader)
		r.Lag = 5 * time.Second
		r.fail("b-0")
		r.expect(unseen, "wake in 5s")
		r.end("a-0", jobctl.Complete).Decided = noon
		r.expect(completed, unseen, "wake in 5s")
	})
	t.Run("between two successes, of which one is enough", func(t *testing.T) {
		r := started(t, three+`, 'successPolicy': {'operator': 'Any'}`)
		r.succeed("b-1")
		r.fail("a-0")
		r.succeed("b-0")
		r.expect(completed)
	})
}

func TestAFailureBeforeTheSuccessCounts(t *testing.T) {
	t.Run("between two successes that are both needed", func(t *testing.T) {
		r := started(t, three+`, 'successPolicy': {'operator': 'All', 'targetReplicatedJobs': ['b']}`)
		r.succeed("b-1")
		r.fail("a-0")
		r.succeed("b-0")
		r.expect("Failed (FailedJobs)")
	})
	t.Run("seen last", func(t *testing.T) {
		r := started(t, two+leader)
		r.Lag = 5 * time.Second
		r.succeed("a-0")
		r.expect(unseen, "wake in 5s")
		r.fail("b-0").Decided = noon
		r.pass(4 * time.Second)
		r.expect("Failed (FailedJobs)", unseen, "wake in 5s")
	})
	t.Run("at once, if no success can be hidden", func(t *testing.T) {
		r := started(t, two)
		r.Lag = 5 * time.Second
		r.fail("b-0")
		r.step()
		assert.True(t, r.set.Status.Finished())
	})
}

func TestASuspendedSetCreatesNoChildren(t *testing.T) {
	r := newRig(t, one+`, 'suspend': true`)
	r.expect(suspended, paused)
	r.suspend(false)
	r.expect(resumed, "create a-0#1")
}

func TestInOrderResumesAChildThatCountsAsReady(t *testing.T) {
	r := started(t, one+`, 'startupPolicy': {'startupPolicyOrder': 'InOrder'}`)
	r.child("a-0").Ready, r.child("a-0").Suspended = true, true // as it is after one success at parallelism 1
	r.expect("update a-0#1 (ResumeJobs)")
}

func TestRestartsAreDelayed(t *testing.T) {
	r := started(t, one+retries+`, 'activeDeadlineSeconds': 5, 'extensions': {'backoff': {}}`)
	for _, c := range []struct {
		delay          time.Duration
		delete, create string
	}{{10 * time.Second, "delete a-0#1 (Superseded)", "create a-0#2"}, {20 * time.Second, "delete a-0#2 (Superseded)", "create a-0#3"}} {
		r.fail("a-0")
		r.expect(restarted, c.delete, delayed, "wake in "+c.delay.String())
		r.pass(c.delay - time.Second)
		r.expect(delayed, "wake in 1s")
		r.pass(time.Second)
		r.expect(c.create, "wake in 5s") // the delay used up none of the deadline
	}
}

func TestEachChildHasItsOwnDelay(t *testing.T) {
	r := started(t, two+rules("9", `{'action': 'RestartJob'}`)+`, 'extensions': {'backoff': {'baseSeconds': 3}}`)
	r.fail("a-0")
	r.step()
	r.pass(3 * time.Second)
	r.expect("create a-0#2")
	r.fail("a-0")
	r.fail("b-0")
	r.step()
	r.pass(3 * time.Second)
	r.expect("create b-0#2", delayed, "wake in 3s")
}

func TestARoleHasABudgetOfItsOwn(t *testing.T) {
	for _, c := range []struct {
		action, budget string
		failures       []string // of which the last is one too many
	}{
		{"RestartJob", `'maxRestarts': 3`, []string{"b-0", "b-0", "a-0", "b-0", "b-1"}},
		{"RestartJob", `'maxRestartsPerJob': 2`, []string{"b-0", "b-1", "b-0", "b-1", "a-0", "b-1"}},
		{"RestartJob", `'maxRestarts': 9`, []string{"b-0", "a-0", "a-0"}},
		{"RestartJobSet", `'maxRestarts': 2`, []string{"b-0", "b-1", "a-0", "b-0"}},
		{"RestartJobSet", `'maxRestartsPerJob': 1`, []string{"b-0", "b-1"}},
		{"RestartJobSet", `'maxRestarts': 0`, []string{"b-0"}},
	} {
		r := started(t, three+rules("1", `{'action': '`+c.action+`', 'targetReplicatedJobs': ['b']}`)+`, 'extensions': {'roles': {'b': {`+c.budget+`}}}`)
		for _, child := range c.failures {
			assert.False(t, r.set.Status.Finished(), "%v", c)
			r.fail(child)
			r.step()
			r.step()
		}
		verdict, _ := r.set.Status.Verdict()
		assert.Equal(t, jobset.ReasonReachedMaxRestarts, verdict.Reason, "%v", c)
	}
}

func TestASuccessCanOutlastARestart(t *testing.T) {
	r := started(t, `'replicatedJobs': [{'name': 'a', 'replicas': 2}, {'name': 'b', 'dependsOn': [{'name': 'a', 'status': 'Complete'}]}],
		'failurePolicy': {'maxRestarts': 2, 'restartStrategy': 'BlockingRecreate'}, 'extensions': {'roles': {'a': {'keepSuccess': true}}}`)
	r.succeed("a-0")
	r.fail("a-1")
	r.expect(restarted, "delete a-1#1 (Superseded)", stopping)
	r.expect("create a-1#2", dependent)
	r.succeed("a-1")
	r.expect("create b-0#1")
	r.fail("b-0")
	r.expect(restarted, "delete b-0#1 (Superseded)", stopping)
	r.expect("create b-0#2")
}

func TestASetCanBeStopped(t *testing.T) {
	r := started(t, two+retries)
	r.fail("a-0")
	r.set = r.set.Cancel("no longer needed")
	r.expect("Failed (Cancelled)", "delete b-0#1 (Cancelled)", stopping)
	assert.Equal(t, "no longer needed", r.plan.Transitions[0].Message)
	assert.Zero(t, r.set.Status.Restarts)

	r = newRig(t, one+`, 'suspend': true, 'extensions': {'stop': {'outcome': 'Complete'}}`)
	r.expect("Completed (Stopped)")
	assert.Equal(t, noon, r.set.Status.StartTime)

	r = started(t, one)
	r.succeed("a-0")
	r.set = r.set.Cancel("")
	r.expect(completed)
}

func TestAClockThatWasAheadStretchesNoLimit(t *testing.T) {
	for _, ahead := range []time.Duration{10 * time.Second, 365 * 24 * time.Hour} {
		for name, c := range map[string]struct {
			spec  string
			begin func(*rig)
			then  string
		}{
			"deadline":      {`, 'activeDeadlineSeconds': 30`, func(*rig) {}, "Failed (DeadlineExceeded)"},
			"time to live":  {`, 'ttlSecondsAfterFinished': 30`, func(r *rig) { r.succeed("a-0") }, "remove the expired set"},
			"set's delay":   {retries + `, 'extensions': {'backoff': {'baseSeconds': 30}}`, func(r *rig) { r.fail("a-0") }, "create s-a-0#2"},
			"child's delay": {rules("1", `{'action': 'RestartJob'}`) + `, 'extensions': {'backoff': {'baseSeconds': 30}}`, func(r *rig) { r.fail("a-0") }, "create s-a-0#2"},
			"lag":           {"", func(r *rig) { r.step(); r.Lag = 30 * time.Second; r.remove("a-0") }, "create s-a-0#2"},
		} {
			r := newRig(t, one+c.spec)
			r.pass(ahead)
			r.step()
			c.begin(r)
			r.step()
			for _, since := range []time.Duration{0, 5 * time.Second, 29 * time.Second} {
				r.Now = noon.Add(since)
				r.step()
				assert.Equal(t, noon.Add(30*time.Second), r.plan.Wake, name)
			}
			r.pass(time.Second)
			r.step()
			assert.Contains(t, r.plan.String(), c.then, name)
		}
	}
}

func TestAClockThatWasBehindForAWhileCutsNoDeadlineShort(t *testing.T) {
	r := started(t, one+`, 'activeDeadlineSeconds': 30`)
	r.pass(-time.Hour)
	r.step()
	r.pass(time.Hour + time.Second)
	r.expect("wake in 29s")
}

func TestAVerdictFromTheFutureCountsAsNow(t *testing.T) {
	r := started(t, two+leader)
	r.Lag = 5 * time.Second
	r.fail("b-0").Decided = noon.AddDate(1, 0, 0)
	r.expect(unseen, "wake in 5s")
}
