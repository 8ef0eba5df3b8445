package pool_test

import (
	"context"
	"encoding/json"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/examples/pool"
	"github.com/jobplan/jobplan/jobctl"
)

// poll is virtual time, as is all time in these tests.
const poll = 10 * time.Millisecond

// newJob returns a Job with the given settings that retries without delay.
func newJob(t *testing.T, settings string) *jobctl.Job {
	t.Helper()
	var spec jobctl.Spec
	require.NoError(t, json.Unmarshal([]byte(settings), &spec))
	spec.Extensions.Backoff = &jobctl.Backoff{BaseSeconds: jobctl.Ptr[int64](0)}
	spec.Template.Spec.RestartPolicy = jobctl.RestartNever
	spec.Template.Spec.Containers = []jobctl.TemplateContainer{{Name: "main"}}
	job, err := jobctl.New("test", "51c0", spec)
	require.NoError(t, err)
	return &job
}

func newExecutor(cluster *pool.Cluster, work func(context.Context, jobctl.Creation) int32) pool.Executor {
	return pool.Executor{
		Backend: cluster, Table: &pool.MemoryTable{}, Poll: poll,
		Work: func(_ jobctl.Job, pod jobctl.Creation) pool.Func {
			return func(ctx context.Context) int32 { return work(ctx, pod) }
		},
	}
}

// finish runs a Job to its end, checks that it leaves no row, and returns why it ended.
func finish(t *testing.T, job *jobctl.Job, executor pool.Executor) jobctl.Reason {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	require.NoError(t, drive.Run(ctx, job, executor, nil))
	rows, err := executor.Table.Rows(ctx, job.UID)
	require.NoError(t, err)
	assert.Empty(t, rows)
	verdict, _ := job.Status.Verdict()
	return verdict.Reason
}

func TestAFullQueueCostsNoAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		job := newJob(t, `{"completions": 10, "parallelism": 10, "backoffLimit": 0}`)
		executor := newExecutor(pool.NewCluster(2, 1, time.Minute), func(context.Context, jobctl.Creation) int32 {
			time.Sleep(time.Second)
			return 0
		})
		start := time.Now()
		assert.Equal(t, jobctl.ReasonCompletionsReached, finish(t, job, executor))
		assert.Equal(t, 5*time.Second, time.Since(start).Round(time.Second), "two workers share ten seconds")
	})
}

func TestAnOutcomeThatIsForgottenUnseenIsLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		job := newJob(t, `{"podFailurePolicy": {"rules": [{"action": "FailJob", "onPodConditions": [{"type": "Lost"}]}]}}`)
		executor := newExecutor(pool.NewCluster(1, 0, time.Second), func(context.Context, jobctl.Creation) int32 { return 0 })
		executor.Poll = time.Minute
		assert.Equal(t, jobctl.ReasonPodFailurePolicy, finish(t, job, executor))
	})
}

func TestRulesSeeExitCodes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		job := newJob(t, `{"podFailurePolicy": {"rules": [{"action": "FailJob",
			"onExitCodes": {"containerName": "main", "operator": "In", "values": [3]}}]}}`)
		executor := newExecutor(pool.NewCluster(1, 0, time.Minute), func(_ context.Context, pod jobctl.Creation) int32 {
			return pod.Attempt
		})
		assert.Equal(t, jobctl.ReasonPodFailurePolicy, finish(t, job, executor))
		assert.EqualValues(t, 3, job.Status.Failed)
	})
}

func TestTimeouts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The first attempt ignores its timeout, and keeps the only worker from the second.
		job := newJob(t, `{"backoffLimit": 1, "podReplacementPolicy": "Failed", "extensions":
			{"runTimeoutSeconds": 1, "terminatingTimeoutSeconds": 2, "pendingTimeoutSeconds": 4}}`)
		executor := newExecutor(pool.NewCluster(1, 1, time.Minute), func(context.Context, jobctl.Creation) int32 {
			<-t.Context().Done()
			return 0
		})
		start := time.Now()
		assert.Equal(t, jobctl.ReasonBackoffLimitExceeded, finish(t, job, executor))
		assert.Equal(t, 7*time.Second, time.Since(start).Round(time.Second))
	})
}

func TestATakenNameIsPassedOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		job := newJob(t, `{"backoffLimit": 0}`)
		plan, err := jobctl.Reconcile(*job, jobctl.Snapshot{Now: time.Now()})
		require.NoError(t, err)
		cluster := pool.NewCluster(2, 0, time.Minute)
		require.NoError(t, cluster.Submit(t.Context(), job.UID, plan.Create[0].Name, func(context.Context) int32 { return 1 }))

		executor := newExecutor(cluster, func(context.Context, jobctl.Creation) int32 { return 0 })
		assert.Equal(t, jobctl.ReasonCompletionsReached, finish(t, job, executor))
	})
}
