package sqlstore_test

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/examples/local"
	"github.com/jobplan/jobplan/examples/sqlstore"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

func TestASetOfGoroutinesGoesOnAfterARestart(t *testing.T) {
	const template = `"template": {"spec": {"backoffLimit": 0, "template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "work"}]}}}}`
	var spec jobset.Spec
	require.NoError(t, json.Unmarshal([]byte(`{
		"replicatedJobs": [{"name": "workers", "replicas": 2, `+template+`},
			{"name": "launcher", "dependsOn": [{"name": "workers", "status": "Ready"}], `+template+`}],
		"successPolicy": {"operator": "All", "targetReplicatedJobs": ["launcher"]}, "failurePolicy": {"maxRestarts": 1}}`), &spec))
	path := filepath.Join(t.TempDir(), "jobs.db")
	var launches atomic.Int32
	// The launcher fails, then stops the program, and then succeeds.
	live := func() (drive.Object, error) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		store, err := sqlstore.Open(path)
		require.NoError(t, err)
		defer store.Close()
		executor := local.New(map[string]local.Func{"work": func(ctx context.Context, _ int) error {
			if drive.ObjectOf(ctx).Role() == "launcher" {
				switch launches.Add(1) {
				case 1:
					return errors.New("it is broken")
				case 2:
					stop()
				default:
					return nil
				}
			}
			<-ctx.Done()
			return ctx.Err()
		}})
		loop, err := drive.Open(ctx, drive.Options{Executor: executor, Store: store, Logger: slog.New(slog.DiscardHandler)})
		require.NoError(t, err)
		require.NoError(t, loop.Submit(ctx, drive.Definition{Key: "train", JobSet: &spec}))
		ended := make(chan error)
		go func() { ended <- loop.Run(ctx) }()
		set, err := loop.Wait(t.Context(), "train")
		stop()
		require.NoError(t, <-ended)
		return set, err
	}
	_, err := live()
	require.ErrorIs(t, err, drive.ErrStopped)
	set, err := live()
	require.NoError(t, err)
	assert.True(t, set.JobSet.Status.Is(jobset.Completed))
	assert.Equal(t, []int32{1, 3}, []int32{set.JobSet.Status.Restarts, launches.Load()})
}
