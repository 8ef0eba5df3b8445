package jobctl_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/jobplan/jobplan/jobctl"
)

func TestDecide(t *testing.T) {
	const (
		threeOfTen = `"parallelism": 3, "completions": 10`
		onFailure  = `"backoffLimit": 2, "template": {"spec": {"restartPolicy": "OnFailure"}}`
	)
	type counts = jobctl.Counts
	for _, c := range []struct {
		spec   string
		counts counts // the Job started at noon, and it is now a minute later
		want   string
	}{
		{``, counts{}, "create 1"},
		{``, counts{Running: 1}, "nothing to do"},
		{``, counts{Succeeded: 1}, "Complete (CompletionsReached)"},
		{threeOfTen, counts{Running: 1, Succeeded: 8}, "create 1"},
		{threeOfTen, counts{Running: 5}, "delete 2 (Surplus)"},
		{threeOfTen, counts{Running: 2, Failed: 7}, "Failed (BackoffLimitExceeded), delete 2 (BackoffLimitExceeded)"},
		{threeOfTen, counts{Failed: 2, FailureStreak: 2, LastFailure: at(45)}, "wait (RetryDelay), wake at 2030-01-01T12:01:05Z"},
		{threeOfTen, counts{Failed: 2, FailureStreak: 2, LastFailure: at(40)}, "create 3"},
		{`"parallelism": 3`, counts{Running: 1, Succeeded: 1}, "nothing to do"},
		{`"parallelism": 0`, counts{}, "wait (NoParallelism)"},
		{`"suspend": true`, counts{Running: 1}, "Suspended (JobSuspended), delete 1 (JobSuspended)"},
		{onFailure, counts{Running: 1, Restarts: 1}, "nothing to do"},
		{onFailure, counts{Running: 1, Restarts: 2}, "Failed (BackoffLimitExceeded), delete 1 (BackoffLimitExceeded)"},
		{`"activeDeadlineSeconds": 61`, counts{Running: 1}, "wake at 2030-01-01T12:01:01Z"},
		{`"activeDeadlineSeconds": 60`, counts{Succeeded: 1}, "Failed (DeadlineExceeded)"},
		{`"activeDeadlineSeconds": 60`, counts{Succeeded: 1, LastSuccess: at(59)}, "Complete (CompletionsReached)"},
		{`"activeDeadlineSeconds": 50, "parallelism": 2`, counts{Succeeded: 1, LastSuccess: at(9), Failed: 1, LastFailure: at(55)}, "Failed (DeadlineExceeded)"},
	} {
		c.counts.StartTime, c.counts.Now = noon, at(60)
		d, err := jobctl.Decide(specOf(t, c.spec), c.counts)
		require.NoError(t, err)
		assert.Equal(t, c.want, d.String(), "%s: %+v", c.spec, c.counts)
	}
}

func TestAFirstDecisionSaysWhyItWaits(t *testing.T) {
	d, err := jobctl.Decide(specOf(t, `"parallelism": 0`), jobctl.Counts{Now: noon})
	require.NoError(t, err)
	assert.Equal(t, "Started (JobStarted), wait (NoParallelism)", d.String())
}

func TestDecideRefusesWhatCountsCannotDecide(t *testing.T) {
	_, err := jobctl.Decide(specOf(t, everySetting), jobctl.Counts{Now: noon})
	assert.Equal(t, []string{
		"spec.backoffLimitPerIndex", "spec.podFailurePolicy", "spec.successPolicy", "spec.extensions.pendingTimeoutSeconds",
		"spec.extensions.runTimeoutSeconds", "spec.extensions.terminatingTimeoutSeconds",
	}, faultPaths(t, err))

	for cause, counts := range map[string]jobctl.Counts{
		"Now is required":   {},
		"negative":          {Running: -1, Now: noon},
		"needs LastFailure": {FailureStreak: 1, Now: noon},
		"restartPolicy":     {Running: 1, Restarts: 9, Now: noon},
	} {
		_, err := jobctl.Decide(jobctl.Spec{}, counts)
		require.ErrorContains(t, err, cause)
	}
}

func TestDecideAgreesWithReconcile(t *testing.T) {
	named := func(prefix string, n int) []jobctl.Pod {
		pods := make([]jobctl.Pod, n)
		for i := range pods {
			pods[i].Name = fmt.Sprint(prefix, i)
		}
		return pods
	}
	rapid.Check(t, func(t *rapid.T) {
		few := rapid.IntRange(0, 5)
		optional := rapid.Ptr(rapid.Int32Range(0, 5), true)
		var spec jobctl.Spec
		spec.Parallelism, spec.Completions = optional.Draw(t, "parallelism"), optional.Draw(t, "completions")
		spec.BackoffLimit, spec.Suspend = optional.Draw(t, "backoffLimit"), rapid.Ptr(rapid.Bool(), true).Draw(t, "suspend")
		spec.Template.Spec.RestartPolicy = jobctl.RestartNever
		counts := jobctl.Counts{Running: few.Draw(t, "running"), Succeeded: few.Draw(t, "succeeded"), Failed: few.Draw(t, "failed"), Now: noon}
		if counts.Succeeded == 0 {
			counts.FailureStreak, counts.LastFailure = counts.Failed, noon
		}

		d, err := jobctl.Decide(spec, counts)
		require.NoError(t, err)
		plan, err := jobctl.Reconcile(jobctl.Job{Name: "job", UID: "1", Spec: spec}, jobctl.Snapshot{
			Running: named("r", counts.Running), Succeeded: named("s", counts.Succeeded), Failed: named("f", counts.Failed), Now: noon,
		})
		require.NoError(t, err)
		assert.Len(t, plan.Create, d.Create)
		assert.Len(t, plan.Delete, d.Delete)
		assert.Equal(t, plan.Wake, d.Wake)
		if verdict, ok := plan.Status.Verdict(); ok {
			assert.Equal(t, verdict.Reason, d.Transitions[len(d.Transitions)-1].Reason)
		}
	})
}

// The loop gives nothing but counts, the time and the last decision's memory.
func TestASimpleLoopKeepsEveryTime(t *testing.T) {
	type call struct {
		at      int
		counts  jobctl.Counts
		suspend bool
		want    string
	}
	const wake = "wake at 2030-01-01T12:"
	for fields, calls := range map[string][]call{
		`"activeDeadlineSeconds": 60`: {
			{0, jobctl.Counts{}, false, "Started (JobStarted), create 1, " + wake + "01:00Z"},
			{5, jobctl.Counts{Failed: 1}, false, "wait (RetryDelay), " + wake + "00:15Z"},
			{15, jobctl.Counts{Failed: 1}, false, "create 1, " + wake + "01:00Z"},
			{20, jobctl.Counts{Failed: 2}, false, "wait (RetryDelay), " + wake + "00:40Z"},
			{-9000, jobctl.Counts{Running: 1, Failed: 2}, false, "wake at 2030-01-01T09:31:00Z"},
			{60, jobctl.Counts{Running: 1, Failed: 2}, false, "Failed (DeadlineExceeded), delete 1 (DeadlineExceeded)"},
		},
		`"extensions": {"totalRunSeconds": 60, "backoff": {"baseMilliseconds": 20}}`: {
			{0, jobctl.Counts{Share: &jobctl.Share{}}, false, "wait (NoCapacity)"},
			{10, jobctl.Counts{}, false, "Started (JobStarted), create 1, " + wake + "01:10Z"},
			{11, jobctl.Counts{Failed: 1}, false, "wait (RetryDelay), " + wake + "00:11.02Z"},
			{50, jobctl.Counts{Running: 1, Failed: 1}, true, "Suspended (JobSuspended), delete 1 (JobSuspended)"},
			{600, jobctl.Counts{Failed: 1}, false, "Started (JobStarted), create 1, " + wake + "10:20Z"},
		},
		`"parallelism": 3, "completions": 9, "extensions": {"minParallelism": 2, "readyTimeoutSeconds": 30}`: {
			{0, jobctl.Counts{Share: &jobctl.Share{Pods: 1}}, false, "wait (NoCapacity)"},
			{0, jobctl.Counts{Share: &jobctl.Share{Pods: 2}}, false, "Started (JobStarted), create 2, wait (NoCapacity), " + wake + "00:30Z"},
			{30, jobctl.Counts{Running: 2, Ready: 1}, false, "delete 2 (ReadyTimeout), " + wake + "00:40Z"},
			{40, jobctl.Counts{}, false, "create 3, " + wake + "01:10Z"},
			{50, jobctl.Counts{Running: 3, Ready: 3, Share: &jobctl.Share{Pods: 1, Preempt: true}}, false, "delete 3 (Preempted)"},
		},
		`"extensions": {"stop": {"outcome": "Complete"}}`: {{0, jobctl.Counts{Running: 1}, false, "Started (JobStarted), Complete (Stopped), delete 1 (Stopped)"}},
	} {
		spec := specOf(t, fields)
		var d jobctl.Decision
		for _, c := range calls {
			var err error
			spec.Suspend, c.counts.Now, c.counts.Memory = &c.suspend, at(c.at), reloaded(t, d.Memory)
			d, err = jobctl.Decide(spec, c.counts)
			require.NoError(t, err)
			assert.Equal(t, c.want, d.String(), "%s at %d", fields, c.at)
		}
	}
}

func TestDecideDoesNotIgnoreADeadlineForLackOfMemory(t *testing.T) {
	for _, counts := range []jobctl.Counts{{Running: 1, Now: noon}, {Failed: 1, Now: noon}} {
		for _, fields := range []string{`"activeDeadlineSeconds": 60`, `"extensions": {"totalRunSeconds": 60}`} {
			_, err := jobctl.Decide(specOf(t, fields), counts)
			require.ErrorContains(t, err, "Memory")
		}
	}
	_, err := jobctl.Decide(specOf(t, `"activeDeadlineSeconds": 60, "suspend": false`), jobctl.Counts{Failed: 1, Now: noon})
	require.ErrorContains(t, err, "Memory")
}

func TestDecideCountsTheTimeBeforeASuspensionOnce(t *testing.T) {
	counts := jobctl.Counts{StartTime: noon}
	for second, suspend := range []string{"false", "true", "true", "true"} {
		counts.Now = at(10 * second)
		d, err := jobctl.Decide(specOf(t, `"extensions": {"totalRunSeconds": 100}, "suspend": `+suspend), counts)
		require.NoError(t, err)
		counts.Memory = d.Memory
	}
	assert.Equal(t, 10*time.Second, counts.Memory.RanBefore)
}
