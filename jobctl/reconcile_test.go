package jobctl_test

import (
	"encoding/json"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/internal/ledger"
)

type pods = []jobctl.Pod

func TestReconcileNamesWhatItCannotDecideOn(t *testing.T) {
	type input struct {
		jobctl.Job
		jobctl.Snapshot
	}
	for _, c := range []struct {
		cause string
		spoil func(in *input, own jobctl.Pod)
	}{
		{"metadata.uid", func(in *input, _ jobctl.Pod) { in.UID = "" }},
		{"spec.completionMode", func(in *input, _ jobctl.Pod) { *in.Spec.CompletionMode = "Sparse" }},
		{"restartPolicy", func(in *input, _ jobctl.Pod) { in.Spec.Template.Spec.RestartPolicy = jobctl.RestartAlways }},
		{"not below completions", func(in *input, _ jobctl.Pod) {
			*in.Spec.CompletionMode, in.Spec.Extensions.Indexes = jobctl.Indexed, jobctl.Ptr(jobctl.IndexesOf(7))
		}},
		{"negative count", func(in *input, _ jobctl.Pod) { in.Status.Failed = -1 }},
		{"LedgerBudget", func(in *input, _ jobctl.Pod) { in.LedgerBudget = -1 }},
		{"Lag", func(in *input, _ jobctl.Pod) { in.Lag = -1 }},
		{"Now is required", func(in *input, _ jobctl.Pod) { in.Now = time.Time{} }},
		{"years 1 to 9999", func(in *input, _ jobctl.Pod) { in.Now = noon.AddDate(8000, 0, 0) }},
		{"has no name", func(in *input, _ jobctl.Pod) { in.Succeeded = pods{{}} }},
		{"has no name", func(in *input, _ jobctl.Pod) { in.Running = pods{{Attempt: 1}} }},
		{"which no plan gives", func(in *input, _ jobctl.Pod) { in.Failed = pods{{Name: "a", Attempt: -1}} }},
		{"twice", func(in *input, own jobctl.Pod) { in.Running = pods{own, own} }},
		{"twice", func(in *input, own jobctl.Pod) { in.Running, in.Failed = pods{own}, pods{own} }},
		{"twice", func(in *input, _ jobctl.Pod) { in.Running, in.Succeeded = pods{{Name: "a"}}, pods{{Name: "a"}} }},
		{"older than the Pods", func(in *input, _ jobctl.Pod) { in.Running = pods{{Name: "a", Attempt: 2}} }},
		{"older than the Pods", func(in *input, _ jobctl.Pod) { in.Running = pods{{Name: "a", Slot: 1, Attempt: 1}} }},
		{"lacks the Created time", func(in *input, own jobctl.Pod) {
			own.Phase = jobctl.PhasePending
			in.Spec.Extensions.PendingTimeoutSeconds, in.Running = jobctl.Ptr[int64](5), pods{own}
		}},
		{"lacks the Started time", func(in *input, own jobctl.Pod) {
			in.Spec.Extensions.RunTimeoutSeconds, in.Running = jobctl.Ptr[int64](5), pods{own}
		}},
	} {
		in := input{jobOf(t, ""), jobctl.Snapshot{Now: at(1)}}
		c.spoil(&in, start(t, &in.Job)[0])
		_, err := jobctl.Reconcile(in.Job, in.Snapshot)
		require.ErrorContains(t, err, c.cause)
	}
}

func TestAStoredJobNeedsNoDefaults(t *testing.T) {
	job := jobctl.Job{Name: "job", UID: "1", Spec: specOf(t, `"completionMode": "Indexed"`)}
	plan := step(t, &job, jobctl.Snapshot{Succeeded: start(t, &job), Now: at(1)})
	assert.True(t, plan.Status.Is(jobctl.Complete))
}

func TestAPlannedPodNeedsOnlyItsName(t *testing.T) {
	bare := func(list pods) (named pods) {
		for _, pod := range list {
			named = append(named, jobctl.Pod{Name: pod.Name})
		}
		return named
	}
	for _, mode := range []string{"", indexed} {
		job := jobOf(t, `"parallelism": 4, "completions": 9`+mode)
		own := append(start(t, &job), jobctl.Pod{Name: "adopted"})
		for _, full := range []jobctl.Snapshot{
			{Running: own[:4]},
			{Succeeded: own[:4]},
			{Failed: own[:1], Succeeded: own[1:2], Running: own[2:]},
		} {
			full.Now, full.Lag = at(1), time.Minute
			named := full
			named.Running, named.Succeeded, named.Failed = bare(full.Running), bare(full.Succeeded), bare(full.Failed)
			one, other := job, job
			assert.Equal(t, step(t, &one, full), step(t, &other, named), mode)
			assert.Equal(t, bare(full.Running), named.Running, "the caller's Pods are not changed")
		}
	}
}

func TestAStatusFromKubernetesIsTakenUp(t *testing.T) {
	job := jobOf(t, indexed5+`, "parallelism": 5`)
	require.NoError(t, job.Status.CompletedIndexes.UnmarshalText([]byte("0,3,4,5-9")))
	plan := step(t, &job, jobctl.Snapshot{Running: pods{{Name: "job-1-x7b2k", Slot: 1}}, Now: noon})
	require.Len(t, plan.Create, 1)
	assert.EqualValues(t, 2, plan.Create[0].Slot)
	assert.EqualValues(t, 3, plan.Status.Succeeded)
	assert.Equal(t, jobctl.IndexesOf(0, 3, 4), reloaded(t, plan.Status).CompletedIndexes)
}

func TestAnUnreadableStatusIsKeptAndRefused(t *testing.T) {
	for field, text := range map[string]string{"ledger": "1.AAAA", "completedIndexes": "0-", "failedIndexes": "3,1"} {
		stored := `{"` + field + `": "` + text + `"}`
		job := jobOf(t, indexed5)
		require.NoError(t, json.Unmarshal([]byte(stored), &job.Status))
		written, err := json.Marshal(job.Status)
		require.NoError(t, err)
		assert.JSONEq(t, stored, string(written))

		_, err = jobctl.Reconcile(job, jobctl.Snapshot{Now: noon})
		var unreadable *jobctl.UnreadableError
		require.ErrorAs(t, err, &unreadable)
		assert.Equal(t, "status."+field, unreadable.Path)
	}
}

func TestAPodThatNoPlanAskedForHasAnIndexOnlyIfItIsGivenOne(t *testing.T) {
	for want, pod := range map[string]jobctl.Pod{"": {}, "0": {HasIndex: true}, "2": {Slot: 2}} {
		job := jobOf(t, indexed5+`, "parallelism": 1`)
		pod.Name = "debug-shell"
		plan := step(t, &job, jobctl.Snapshot{Running: start(t, &job), Succeeded: pods{pod}, Now: at(1)})
		assert.Equal(t, want, plan.Status.CompletedIndexes.String())
		assert.Equal(t, want == "0", len(plan.Delete) > 0)
	}
}

func TestAStoppedPodThatHasGoneCostsTheLagOnlyIfSnapshotsCanGoBack(t *testing.T) {
	for _, monotonic := range []bool{true, false} {
		job := jobOf(t, `"activeDeadlineSeconds": 5`)
		step(t, &job, jobctl.Snapshot{Running: start(t, &job), Now: at(5), Lag: time.Minute, Monotonic: monotonic})
		plan := step(t, &job, jobctl.Snapshot{Now: at(6), Lag: time.Minute, Monotonic: monotonic})
		assert.Equal(t, monotonic, plan.Status.Finished())
	}
	job := jobOf(t, `"activeDeadlineSeconds": 5`)
	start(t, &job)
	plan := step(t, &job, jobctl.Snapshot{Now: at(5), Lag: time.Minute, Monotonic: true})
	assert.Equal(t, jobctl.ReasonPodsUnseen, plan.Wait, "a Pod that was never seen may yet turn up")
}

func TestAFailureFromTheFutureDelaysFromNow(t *testing.T) {
	job := jobOf(t, "")
	failed := start(t, &job)
	failed[0].Finished = noon.AddDate(1, 0, 0)
	assert.Equal(t, at(15), step(t, &job, jobctl.Snapshot{Failed: failed, Now: at(5)}).Wake)
}

func TestAFailureWithAnEarlierTimeDoesNotShortenTheDelay(t *testing.T) {
	job := jobOf(t, `"parallelism": 2, "completions": 2`)
	both := start(t, &job)
	both[0].Finished, both[1].Created = at(3600), noon
	step(t, &job, jobctl.Snapshot{Failed: both[:1], Running: both[1:], Now: at(3600)})
	assert.Equal(t, at(3620), step(t, &job, jobctl.Snapshot{Failed: both[1:], Now: at(3601)}).Wake)
}

func TestARunTimeoutStartsNoEarlierThanThePod(t *testing.T) {
	job := jobOf(t, `"extensions": {"runTimeoutSeconds": 600}`)
	running := start(t, &job)
	running[0].Created, running[0].Started = noon, at(-660)
	plan := step(t, &job, jobctl.Snapshot{Running: running, Now: at(2)})
	assert.Empty(t, plan.Delete)
	assert.Equal(t, at(600), plan.Wake)
}

func TestSurplusPodsGoInRankOrder(t *testing.T) {
	restarted := func(kind jobctl.ContainerKind, n int32) []jobctl.Container {
		return []jobctl.Container{{Kind: kind, Restarts: n}, {Kind: jobctl.InitContainer, Restarts: 9}}
	}
	ranked := pods{
		{Name: "no node", Phase: jobctl.PhaseUnscheduled},
		{Name: "pending", Phase: jobctl.PhasePending},
		{Name: "unknown", Phase: jobctl.PhaseUnknown},
		{Name: "unready"},
		{Name: "ready since nobody knows", Ready: true},
		{Name: "lately ready", Ready: true, ReadyChanged: at(9)},
		{Name: "restarted", Ready: true, ReadyChanged: at(1), Containers: restarted(jobctl.RegularContainer, 1)},
		{Name: "a sidecar restarted", Ready: true, ReadyChanged: at(1), Containers: restarted(jobctl.SidecarContainer, 5)},
		{Name: "of no age", Ready: true, ReadyChanged: at(1)},
		{Name: "newer", Ready: true, ReadyChanged: at(1), Created: at(1)},
		{Name: "older", Ready: true, ReadyChanged: at(1), Created: at(0)},
	}
	var want []jobctl.Deletion
	for i, pod := range ranked {
		want = append(want, jobctl.Deletion{Name: pod.Name, Reason: jobctl.ReasonSurplus})
		job := jobOf(t, `"completions": 99`)
		*job.Spec.Parallelism = int32(len(ranked) - i - 1)
		assert.Equal(t, want, step(t, &job, jobctl.Snapshot{Running: ranked, Now: at(10)}).Delete)
	}
}

func TestTheRetryDelayRunsFromTheBestKnownFinishTime(t *testing.T) {
	exits := func(main, sidecar time.Time) []jobctl.Container {
		return []jobctl.Container{{Kind: jobctl.InitContainer}, {Finished: main}, {Kind: jobctl.SidecarContainer, Finished: sidecar}}
	}
	never := time.Time{}
	for want, pod := range map[int]jobctl.Pod{
		1: {Finished: at(1), Containers: exits(at(2), at(3))},
		2: {Containers: exits(at(2), at(1)), ReadyChanged: at(4)},
		3: {Containers: exits(never, at(3)), ReadyChanged: at(4)},
		4: {Containers: exits(at(2), never), ReadyChanged: at(4), Deleted: at(5)},
		5: {Ready: true, ReadyChanged: at(4), Deleted: at(5), Created: at(0)},
		6: {Created: at(6)},
		7: {},
		// A node's clock can be wrong either way.
		0: {Finished: at(-660), Created: at(0)},
	} {
		job := jobOf(t, "")
		pod.Name = "a"
		assert.Equal(t, at(want+10), step(t, &job, jobctl.Snapshot{Failed: pods{pod}, Now: at(7)}).Wake)
	}
}

func TestFailureRules(t *testing.T) {
	exit := func(name string, kind jobctl.ContainerKind, code int32) jobctl.Container {
		return jobctl.Container{Name: name, Kind: kind, ExitCode: code}
	}
	pod := jobctl.Pod{
		Name: "a",
		Containers: []jobctl.Container{
			exit("setup", jobctl.InitContainer, 3), exit("main", jobctl.RegularContainer, 0), exit("helper", jobctl.RegularContainer, 7),
		},
		Conditions: []jobctl.PodCondition{{Type: jobctl.PodLost}, {Type: "Ready", Status: jobctl.False}},
	}
	const setup, helper = "Container setup of Pod a exited with code 3", "Container helper of Pod a exited with code 7"
	for rule, want := range map[string]string{
		`"onExitCodes": {"operator": "In", "values": [3, 7]}`:                          helper,
		`"onExitCodes": {"operator": "In", "values": [3]}`:                             setup,
		`"onExitCodes": {"operator": "NotIn", "values": [7]}`:                          setup,
		`"onExitCodes": {"operator": "NotIn", "values": [3, 7]}`:                       "",
		`"onExitCodes": {"operator": "In", "values": [3, 7], "containerName": "main"}`: "",
		`"onExitCodes": {"operator": "Near", "values": [1]}`:                           "",
		`"onPodConditions": [{"type": "Ready"}, {"type": "Lost"}]`:                     "Pod a has the condition Lost",
		`"onPodConditions": [{"type": "Ready", "status": "False"}]`:                    "Pod a has the condition Ready",
		`"onPodConditions": [{"type": "DisruptionTarget", "status": "False"}]`:         "",
	} {
		// A later release of Kubernetes may store an action that is unknown here.
		job := jobctl.Job{Name: "job", UID: "1", Spec: specOf(t, `"podFailurePolicy": {"rules": [
			{"action": "Shrug", "onPodConditions": [{"type": "Lost"}]}, {"action": "FailJob", `+rule+`}]}`)}
		verdict, _ := step(t, &job, jobctl.Snapshot{Failed: pods{pod}, Now: noon}).Status.Verdict()
		if want != "" {
			want += ", which matches FailJob rule 1"
		}
		assert.Equal(t, want, verdict.Message, rule)
	}
}

func TestSuccessRules(t *testing.T) {
	for rule, want := range map[string]bool{
		`{"succeededIndexes": "1,2"}`:                      true,
		`{"succeededIndexes": "0,1"}`:                      false,
		`{"succeededIndexes": ""}`:                         false,
		`{"succeededCount": 2}`:                            true,
		`{"succeededCount": 3}`:                            false,
		`{"succeededIndexes": "2-4", "succeededCount": 1}`: true,
		`{"succeededIndexes": "2-4", "succeededCount": 2}`: false,
	} {
		job := jobOf(t, indexed5+`, "parallelism": 5, "successPolicy": {"rules": [{"succeededCount": 5}, `+rule+`]}`)
		plan := step(t, &job, jobctl.Snapshot{Succeeded: start(t, &job)[1:3], Now: at(1)})
		assert.Equal(t, want, plan.Status.Is(jobctl.SuccessCriteriaMet), rule)
	}
}

func TestAJobsOwnRetryCurve(t *testing.T) {
	delays := func(uid, curve string) (seconds []float64) {
		job, err := jobctl.New("job", uid, specOf(t, `"backoffLimit": 9, "extensions": {"backoff": {`+curve+`}}`))
		require.NoError(t, err)
		now, pods := noon, start(t, &job)
		for range 4 {
			plan := step(t, &job, jobctl.Snapshot{Failed: pods, Now: now})
			failed := now
			if len(plan.Create) == 0 {
				now = plan.Wake
				plan = step(t, &job, jobctl.Snapshot{Now: now})
			}
			seconds, pods = append(seconds, now.Sub(failed).Seconds()), podsOf(plan)
		}
		return seconds
	}
	for curve, want := range map[string][]float64{
		``: {10, 20, 40, 80},
		`"baseSeconds": 2, "factorPercent": 150, "capSeconds": 5`: {2, 3, 4.5, 5},
		`"factorPercent": 100`: {10, 10, 10, 10},
		`"capSeconds": 3`:      {3, 3, 3, 3},
		`"baseSeconds": 900`:   {900, 900, 900, 900},
		`"baseSeconds": 0`:     {0, 0, 0, 0},
		`"capSeconds": 0`:      {0, 0, 0, 0},
	} {
		assert.Equal(t, want, delays("1", curve), curve)
	}

	const jittered = `"factorPercent": 100, "jitterPercent": 50`
	first := delays("1", jittered)
	assert.Equal(t, first, delays("1", jittered), "jitter repeats")
	assert.NotEqual(t, first, delays("2", jittered), "another Job has other jitter")
	for _, delay := range first {
		assert.InDelta(t, 7.5, delay, 2.5)
	}
}

func TestCountsSaturate(t *testing.T) {
	job := jobOf(t, `"backoffLimit": 2147483647`)
	job.Status.Failed = math.MaxInt32
	plan := step(t, &job, jobctl.Snapshot{Failed: start(t, &job), Now: at(1)})
	assert.EqualValues(t, math.MaxInt32, plan.Status.Failed)
}

func TestAttemptNumbersDoNotOverflow(t *testing.T) {
	job := jobOf(t, "")
	start(t, &job)
	stored, err := ledger.Parse(job.Status.Ledger.String())
	require.NoError(t, err)
	stored.TopAttempt = math.MaxInt32 - 1
	require.NoError(t, job.Status.Ledger.UnmarshalText([]byte(stored.Text())))
	_, err = jobctl.Reconcile(job, jobctl.Snapshot{Now: at(1)})
	require.ErrorContains(t, err, "used up its attempt numbers")
}

func TestAPodFromBeforeTheYear1LeavesAStatusThatOpens(t *testing.T) {
	for _, created := range []int64{-1 << 36, -1 << 60} {
		job := jobOf(t, `"completionMode": "Indexed", "completions": 1, "backoffLimitPerIndex": 3`)
		failed := start(t, &job)
		failed[0].Created = time.Unix(created, 0)
		plan := step(t, &job, jobctl.Snapshot{Failed: failed, Share: &jobctl.Share{}, Now: at(1)})
		require.NoError(t, plan.Status.Ledger.UnmarshalText([]byte(plan.Status.Ledger.String())))
		require.NoError(t, plan.Status.Err())
		assert.EqualValues(t, 1, plan.Status.Failed)
	}
}

func TestAVirtualClockMayStartNearTheZeroTime(t *testing.T) {
	epoch := time.Time{}.Add(time.Second)
	job := jobOf(t, "")
	plan := step(t, &job, jobctl.Snapshot{Now: epoch})
	step(t, &job, jobctl.Snapshot{Failed: podsOf(plan), Now: epoch.Add(1)})
	job.Status = reloaded(t, job.Status)
	assert.Equal(t, epoch.Add(10*time.Second+1), step(t, &job, jobctl.Snapshot{Now: epoch.Add(2)}).Wake)
}

func TestAPlanPrintsNamesAsText(t *testing.T) {
	assert.Equal(t, "nothing to do", jobctl.Plan{}.String())
	assert.Equal(t, `release "a\ncreate b\x1b[2J"`, jobctl.Plan{Release: []string{"a\ncreate b\x1b[2J"}}.String())

	job := jobOf(t, "")
	job.Status.Conditions = []jobctl.Condition{{Type: jobctl.FailureTarget, Status: jobctl.True, Reason: "a\nb"}}
	assert.Contains(t, step(t, &job, jobctl.Snapshot{Now: noon}).String(), `Failed ("a\nb")`)
}

func TestAnExitCodeNeedsNoContainerName(t *testing.T) {
	job := jobOf(t, `"podFailurePolicy": {"rules": [{"action": "FailJob", "onExitCodes": {"operator": "In", "values": [3]}}]}`)
	pods := start(t, &job)
	pods[0].Containers = []jobctl.Container{{ExitCode: 3}}
	verdict, _ := step(t, &job, jobctl.Snapshot{Failed: pods, Now: noon}).Status.Verdict()
	assert.Equal(t, "Pod "+pods[0].Name+" exited with code 3, which matches FailJob rule 0", verdict.Message)
}

func TestAJobThatSomebodyElseFinishedStopsItsPodsAndDropsItsLedger(t *testing.T) {
	job := jobOf(t, "")
	running := start(t, &job)
	job.Status.Conditions = []jobctl.Condition{{Type: jobctl.Failed, Status: jobctl.True}}
	assert.Len(t, step(t, &job, jobctl.Snapshot{Running: running, Now: at(1)}).Delete, 1)
	assert.True(t, job.Status.Ledger.IsZero())
}
