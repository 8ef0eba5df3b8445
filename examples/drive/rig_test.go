package drive_test

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
)

var (
	midnight  = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	errBroken = errors.New("it is broken")
	silent    = slog.New(slog.DiscardHandler)
)

func decode[T any](text string) *T {
	value := new(T)
	if err := json.Unmarshal([]byte(text), value); err != nil {
		panic(err)
	}
	return value
}

func jobSpec(fields string) string {
	return `{"template": {"spec": {"restartPolicy": "Never"}}` + strings.TrimSuffix(", "+fields, ", ") + `}`
}

func job(key, fields string) drive.Definition {
	return drive.Definition{Key: key, Job: decode[jobctl.Spec](jobSpec(fields))}
}

func cronJob(key, fields, jobFields string) drive.Definition {
	return drive.Definition{Key: key, CronJob: decode[cronctl.Spec](`{` + fields + `, "jobTemplate": {"spec": ` + jobSpec(jobFields) + `}}`)}
}

func keys(objects []drive.Object) (keys []string) {
	for _, o := range objects {
		keys = append(keys, o.Key)
	}
	return keys
}

func open(t *testing.T, options drive.Options, definitions ...drive.Definition) *drive.Loop {
	if options.Logger == nil {
		options.Logger = silent
	}
	loop, err := drive.Open(t.Context(), options)
	require.NoError(t, err)
	require.NoError(t, loop.Submit(t.Context(), definitions...))
	return loop
}

// running runs a Loop until the function that it returns is called, which gives the error of Run.
func running(t *testing.T, loop *drive.Loop) (stop func() error) {
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error, 1)
	go func() { result <- loop.Run(ctx) }()
	stop = sync.OnceValue(func() error { cancel(); return <-result })
	t.Cleanup(func() { _ = stop() })
	return stop
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	require.Eventually(t, holds, 20*time.Second, time.Millisecond)
}

func finished(t *testing.T, loop *drive.Loop, key string) jobctl.Status {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	o, err := loop.Wait(ctx, key)
	require.NoError(t, err)
	return o.Job.Status
}

// script is a simulator that does things at given times, and ends the Loop at the last of them.
type script struct {
	*sim.Cluster
	times   []time.Time
	actions []func()
}

func newScript(fates sim.Fates) *script { return &script{Cluster: sim.New(midnight, fates)} }

func (s *script) at(after time.Duration, action func()) {
	s.times, s.actions = append(s.times, midnight.Add(after)), append(s.actions, action)
}

func (s *script) Wait(ctx context.Context, until time.Time) error {
	if !s.Now().Before(s.times[0]) {
		action := s.actions[0]
		s.times, s.actions = s.times[1:], s.actions[1:]
		action()
		return nil
	}
	if until.IsZero() || until.After(s.times[0]) {
		until = s.times[0]
	}
	return s.Cluster.Wait(ctx, until)
}

func (s *script) play(t *testing.T, loop *drive.Loop, until time.Duration) {
	ctx, stop := context.WithCancel(t.Context())
	s.at(until, stop)
	assert.NoError(t, loop.Run(ctx))
}

// backend is an executor in real time, whose Pods end at once unless their Job's name starts with "endless".
// Each call first goes through its hook.
type backend struct {
	hook func(ctx context.Context, call string) error

	mu      sync.Mutex
	cluster *sim.Cluster
	started map[string]int // by the Job's name
	live    int
	news    chan struct{}
}

func newBackend() *backend {
	b := &backend{started: map[string]int{}, news: make(chan struct{}, 1), hook: func(context.Context, string) error { return nil }}
	b.cluster = sim.New(time.Now(), func(run sim.Run) sim.Fate {
		if strings.HasPrefix(run.Pod.Name, "endless") {
			return sim.Fate{Duration: sim.Forever}
		}
		return sim.Fate{}
	})
	b.cluster.OnEvent = func(e sim.Event) {
		switch e.Kind {
		case sim.Created:
			b.started[e.Job]++
			b.live++
		case sim.Ended:
			b.live--
		}
		select {
		case b.news <- struct{}{}:
		default:
		}
	}
	return b
}

func (b *backend) counts(job string) (started, live int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.started[job], b.live
}

func (b *backend) runs(n int) func() bool {
	return func() bool { _, live := b.counts(""); return live == n }
}

func (b *backend) do(ctx context.Context, call string, f func() error) error {
	if err := b.hook(ctx, call); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cluster.Advance(time.Now())
	defer b.cluster.Advance(b.cluster.Now())
	return f()
}

func (b *backend) Observe(ctx context.Context, job jobctl.Job) (s jobctl.Snapshot, err error) {
	err = b.do(ctx, "observe", func() error {
		s, err = b.cluster.Observe(ctx, job)
		return err
	})
	return s, err
}

func (b *backend) Create(ctx context.Context, job jobctl.Job, pods []jobctl.Creation) error {
	return b.do(ctx, "create", func() error { return b.cluster.Create(ctx, job, pods) })
}

func (b *backend) Delete(ctx context.Context, job jobctl.Job, pods []jobctl.Deletion) error {
	return b.do(ctx, "delete", func() error { return b.cluster.Delete(ctx, job, pods) })
}

func (b *backend) Release(ctx context.Context, job jobctl.Job, names []string) error {
	return b.do(ctx, "release", func() error { return b.cluster.Release(ctx, job, names) })
}

func (b *backend) Changed() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.cluster.Changed()
}

func (b *backend) Wait(ctx context.Context, _ time.Time) error {
	select {
	case <-b.news:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// hookedStore passes each commit to its hook, with a function that carries it out.
type hookedStore struct {
	drive.Store
	hook func(records []drive.Record, commit func() error) error
}

func (s hookedStore) Commit(ctx context.Context, records []drive.Record) error {
	return s.hook(records, func() error { return s.Store.Commit(ctx, records) })
}
