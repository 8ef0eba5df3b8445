package jobctl_test

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/internal/dnsname"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/selector"
)

const everySetting = `"completionMode": "Indexed", "completions": 5, "parallelism": 2, "activeDeadlineSeconds": 9,
	"backoffLimitPerIndex": 1, "maxFailedIndexes": 1, "ttlSecondsAfterFinished": 1, "managedBy": "example.com/x",
	"podFailurePolicy": {"rules": [
		{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]},
		{"action": "FailJob", "onExitCodes": {"containerName": "main", "operator": "In", "values": [1]}}]},
	"successPolicy": {"rules": [{"succeededIndexes": "0-2", "succeededCount": 2}]},
	"template": {"spec": {"initContainers": [{"name": "proxy", "restartPolicy": "Always"}]}},
	"extensions": {"backoff": {"baseSeconds": 1, "factorPercent": 150, "capSeconds": 9, "jitterPercent": 5},
		"noDelayAfterIgnored": true, "pendingTimeoutSeconds": 1, "runTimeoutSeconds": 2,
		"terminatingTimeoutSeconds": 3, "indexes": "0-3", "totalRunSeconds": 9, "minParallelism": 1, "readyTimeoutSeconds": 9,
		"skipWaitingIndexes": true, "stop": {"reason": "Enough"}}`

// assertUnshared fails if two equal values have an exported pointer, slice or map
// in common.
func assertUnshared(t *testing.T, path string, a, b reflect.Value) {
	t.Helper()
	switch a.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		if a.IsNil() {
			return
		}
		assert.NotEqual(t, a.Pointer(), b.Pointer(), path)
	}
	switch a.Kind() {
	case reflect.Pointer:
		assertUnshared(t, path, a.Elem(), b.Elem())
	case reflect.Slice:
		for i := range a.Len() {
			assertUnshared(t, path, a.Index(i), b.Index(i))
		}
	case reflect.Struct:
		for i := range a.NumField() {
			if field := a.Type().Field(i); field.IsExported() {
				assertUnshared(t, path+"."+field.Name, a.Field(i), b.Field(i))
			}
		}
	}
}

func TestDeepCopySharesNothingMutable(t *testing.T) {
	job := jobOf(t, everySetting+`, "suspend": true`)
	start(t, &job)
	settings := reflect.ValueOf(job.Spec.Settings)
	for i := range settings.NumField() {
		require.False(t, settings.Field(i).IsZero(), "the test must set %s", settings.Type().Field(i).Name)
	}
	for _, pair := range [][2]any{
		{&job.Spec, job.Spec.DeepCopy()},
		{&job.Spec.Settings, job.Spec.Settings.DeepCopy()},
		{&job.Status, job.Status.DeepCopy()},
	} {
		assert.Equal(t, pair[0], pair[1])
		assertUnshared(t, "", reflect.ValueOf(pair[0]), reflect.ValueOf(pair[1]))
	}
	assert.Nil(t, (*jobctl.Status)(nil).DeepCopy())
}

func TestNewLeavesTheCallersSpecAlone(t *testing.T) {
	spec := specOf(t, everySetting+`, "template": {"metadata": {"labels": {"a": "b"}}}`)
	before := reloaded(t, spec)
	job, err := jobctl.New("job", "uid-1", spec)
	require.NoError(t, err)
	assert.Equal(t, before, spec)
	assert.Equal(t, jobctl.True, job.Spec.PodFailurePolicy.Rules[0].OnPodConditions[0].Status)
	assert.Equal(t, job.Spec, reloaded(t, job.Spec))
}

func TestManager(t *testing.T) {
	assert.Equal(t, "kubernetes.io/job-controller", jobOf(t, "").Spec.Manager())
	assert.Equal(t, "example.com/x", jobOf(t, everySetting).Spec.Manager())
}

func TestStamp(t *testing.T) {
	plain := jobOf(t, "")
	assert.Equal(t, jobctl.Stamp{Labels: plain.Spec.Template.Metadata.Labels}, plain.Stamp(jobctl.Creation{Slot: 3}))

	job := jobOf(t, everySetting)
	stamp := job.Stamp(jobctl.Creation{Slot: 3, Failures: 1, Ignored: 2})
	assert.Equal(t, "job-3", stamp.Hostname)
	assert.Equal(t, map[string]string{"JOB_COMPLETION_INDEX": "3"}, stamp.Env)
	assert.Equal(t, "3", stamp.Labels["batch.kubernetes.io/job-completion-index"])
	assert.Equal(t, "uid-1", stamp.Labels[selector.ControllerUIDLabel])
	assert.Equal(t, map[string]string{
		"batch.kubernetes.io/job-completion-index":            "3",
		"batch.kubernetes.io/job-index-failure-count":         "1",
		"batch.kubernetes.io/job-index-ignored-failure-count": "2",
	}, stamp.Annotations)
	assert.NotContains(t, job.Spec.Template.Metadata.Labels, jobctl.IndexKey)
}

func TestPodNamesAreValidAndIdentifyTheirAttempt(t *testing.T) {
	for _, name := range []string{"a", strings.Repeat("a", 63), strings.Repeat("a.", 31) + "a", "a" + strings.Repeat("a.", 30) + "a"} {
		job, err := jobctl.New(name, "uid-1", specOf(t, `"parallelism": 120`))
		require.NoError(t, err)
		pods := start(t, &job)
		named := make([]jobctl.Pod, len(pods))
		for i, pod := range pods {
			require.NoError(t, dnsname.Subdomain(pod.Name))
			assert.LessOrEqual(t, len(pod.Name), 63)
			named[i].Name = pod.Name
		}
		job.Identify(named)
		assert.Equal(t, pods, named)
	}
}

func TestIdentifyLeavesOtherNamesAlone(t *testing.T) {
	job := jobOf(t, "")
	tag := strings.Split(start(t, &job)[0].Name, "-")[2]
	for _, name := range []string{
		"", "1", "-1", "job-abcde", "job-0-000000-1", "other-0-TAG-1", "jo-0-TAG-1", "job-0-TAG-0", "job-00-TAG-1",
		"job-0-TAG-01", "job--TAG-1", "job-0xTAG-1", "job-0-TAG-2147483648", "job-0-TAG-10000000001", "TAG-1",
	} {
		pods := []jobctl.Pod{{Name: strings.ReplaceAll(name, "TAG", tag), Slot: -1}}
		job.Identify(pods)
		assert.Equal(t, [2]int32{-1, 0}, [2]int32{pods[0].Slot, pods[0].Attempt}, name)
	}
	pods := []jobctl.Pod{{Name: "job-2147483646-" + tag + "-2147483647"}}
	job.Identify(pods)
	assert.Equal(t, [2]int32{math.MaxInt32 - 1, math.MaxInt32}, [2]int32{pods[0].Slot, pods[0].Attempt})
}

func TestRerunRunsOnlyWhatDidNotSucceed(t *testing.T) {
	job := jobOf(t, indexed5+`, "parallelism": 5, "backoffLimitPerIndex": 0, "template": {"metadata": {"labels": {"a": "b"}}}`)
	pods := start(t, &job)
	_, err := job.Rerun("again", "uid-2")
	require.ErrorIs(t, err, jobctl.ErrNotFinished)

	step(t, &job, jobctl.Snapshot{Succeeded: pods[1:4], Failed: []jobctl.Pod{pods[0], pods[4]}, Now: at(1)})
	_, err = job.Rerun("again", job.UID)
	require.ErrorIs(t, err, jobctl.ErrSameUID)
	job.LedgerBudget = 1000
	again, err := job.Rerun("again", "uid-2")
	require.NoError(t, err)
	assert.Equal(t, 1000, again.LedgerBudget)
	assert.Equal(t, "b", again.Spec.Template.Metadata.Labels["a"])
	assert.Equal(t, "uid-1", job.Spec.Template.Metadata.Labels[selector.ControllerUIDLabel])

	plan := step(t, &again, jobctl.Snapshot{Succeeded: start(t, &again), Now: at(2)})
	assert.True(t, plan.Status.Is(jobctl.Complete))
	assert.Equal(t, "0,4", plan.Status.CompletedIndexes.String())
	_, err = again.Rerun("more", "uid-3")
	require.ErrorIs(t, err, jobctl.ErrNothingToRerun)
	done, total := again.Progress()
	assert.Equal(t, []int{2, 2}, []int{done, total})
}

func TestAnyFinishedJobRunsAgain(t *testing.T) {
	for fields, want := range map[string]*int32{`"parallelism": 3, "completions": 10`: jobctl.Ptr[int32](9), `"parallelism": 3`: nil} {
		job := jobOf(t, fields)
		pods := start(t, &job)
		job = job.Cancel("enough")
		step(t, &job, jobctl.Snapshot{Succeeded: pods[:1], Running: pods[1:], Now: at(1)})
		step(t, &job, jobctl.Snapshot{Now: at(2)})

		again, err := job.Rerun("again", "uid-2")
		require.NoError(t, err)
		assert.Equal(t, want, again.Spec.Completions)
		assert.Len(t, start(t, &again), 3)

		fresh, err := job.Copy("job", "uid-3")
		require.NoError(t, err)
		assert.Equal(t, job.Spec.Completions, fresh.Spec.Completions)
		assert.Equal(t, "uid-3", fresh.Spec.Template.Metadata.Labels[selector.ControllerUIDLabel])
		assert.Len(t, start(t, &fresh), 3)
	}
}

func TestARerunNeedsAllItsIndexes(t *testing.T) {
	job := jobOf(t, indexed5+`, "successPolicy": {"rules": [{"succeededCount": 1}]}`)
	step(t, &job, jobctl.Snapshot{Succeeded: start(t, &job), Now: at(1)})
	again, err := job.Rerun("again", "uid-2")
	require.NoError(t, err)
	assert.False(t, step(t, &again, jobctl.Snapshot{Succeeded: start(t, &again), Now: at(2)}).Status.Finished())
}

func TestASpecPrintsItsValues(t *testing.T) {
	assert.Contains(t, fmt.Sprintf("%#v", specOf(t, `"parallelism": 3`)), `"parallelism":3`)
}

func TestStartedAndResumedAreStatesToo(t *testing.T) {
	job := jobOf(t, `"suspend": true`)
	start(t, &job)
	assert.False(t, job.Status.Is(jobctl.Started) || job.Status.Is(jobctl.Resumed))
	*job.Spec.Suspend = false
	start(t, &job)
	assert.True(t, job.Status.Is(jobctl.Started) && job.Status.Is(jobctl.Resumed))
}
