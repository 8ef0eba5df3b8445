//go:build linux || darwin

package process_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/examples/manifest"
	"github.com/jobplan/jobplan/examples/process"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
)

const patience = time.Minute

// parse reads a Job from the fields of its spec and of its Pod's spec, in flow style.
func parse(spec, pod string) (manifest.Object, error) {
	if !strings.Contains(pod, "restartPolicy: OnFailure") {
		pod = "restartPolicy: Never, " + pod
	}
	text := fmt.Sprintf("{apiVersion: batch/v1, kind: Job, metadata: {name: test}, spec: {template: {spec: {%s}}, %s}}", pod, spec)
	set, err := manifest.Parse("test.yaml", []byte(text))
	if err != nil {
		return manifest.Object{}, err
	}
	return set.Objects[0], nil
}

// sh returns a container that runs a script, which is not subject to $(VAR).
func sh(name, script string, more ...string) string {
	return fmt.Sprintf("{name: %s, command: [sh, -c, %q], %s}", name, strings.ReplaceAll(script, "$", "$$"), strings.Join(more, ", "))
}

func only(container string) string { return "containers: [" + container + "]" }

// bench is an executor, and a record of all that it has said.
type bench struct {
	*process.Executor
	t   testing.TB
	job jobctl.Job

	mu     sync.Mutex
	lines  []process.Line
	events []sim.Event
	notes  []string
}

func newBench(t testing.TB, options process.Options) *bench {
	b := &bench{t: t}
	options.OnLine = func(line process.Line) { record(b, &b.lines, line) }
	options.OnEvent = func(event sim.Event) { record(b, &b.events, event) }
	options.OnNote = func(note string) { record(b, &b.notes, note) }
	var err error
	b.Executor, err = process.New(options)
	require.NoError(t, err)
	t.Cleanup(func() { _ = b.Close(ended()) })
	return b
}

func record[T any](b *bench, list *[]T, item T) {
	b.mu.Lock()
	defer b.mu.Unlock()
	*list = append(*list, item)
}

func ended() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

func (b *bench) add(spec, pod string) manifest.Object {
	object, err := parse(spec, pod)
	require.NoError(b.t, err)
	b.job, err = jobctl.New(object.Name, strings.ToLower(rand.Text()), *object.Job)
	require.NoError(b.t, err)
	require.NoError(b.t, b.Add(b.job, "", object.Pod))
	return object
}

func (b *bench) finish() *bench {
	ctx, cancel := context.WithTimeout(b.t.Context(), patience)
	defer cancel()
	require.NoError(b.t, drive.Run(ctx, &b.job, b, nil))
	return b
}

// run takes a Job to its end.
func run(t *testing.T, spec, pod string) *bench {
	b := newBench(t, process.Options{})
	b.add(spec, pod)
	return b.finish()
}

// start makes the Job's first Pod, and waits for its first line.
func (b *bench) start() (name, line string) {
	plan, err := drive.Step(b.t.Context(), &b.job, b, nil)
	require.NoError(b.t, err)
	eventually(b.t, func() bool { return len(b.output()) > 0 })
	return plan.Create[0].Name, b.output()[0]
}

func (b *bench) observe() jobctl.Snapshot {
	snapshot, err := b.Observe(b.t.Context(), b.job)
	require.NoError(b.t, err)
	return snapshot
}

// delete stops a Pod, and returns it once it has ended.
func (b *bench) delete(name string, force bool) jobctl.Pod {
	require.NoError(b.t, b.Delete(b.t.Context(), b.job, []jobctl.Deletion{{Name: name, Force: force}}))
	eventually(b.t, func() bool { return len(b.observe().Running) == 0 })
	return slices.Concat(b.observe().Succeeded, b.observe().Failed)[0]
}

func (b *bench) output() (texts []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, line := range b.lines {
		texts = append(texts, line.Text)
	}
	return texts
}

// story returns the events without their Pods' names.
func (b *bench) story() (story []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, event := range b.events {
		event.Pod = ""
		story = append(story, event.String())
	}
	return story
}

func eventually(t testing.TB, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "it never happened")
	}
}

// living counts the processes among some ids that are there and are not zombies.
func living(pids ...string) (n int) {
	if len(pids) == 0 {
		return 0
	}
	states, _ := exec.Command("ps", "-o", "stat=", "-p", strings.Join(pids, ",")).Output()
	for _, state := range strings.Fields(string(states)) {
		if state[0] != 'Z' {
			n++
		}
	}
	return n
}

func TestLivingSeesThisProcess(t *testing.T) {
	require.Equal(t, 1, living(strconv.Itoa(os.Getpid())), "these tests need ps")
}

func words(path string) []string {
	data, _ := os.ReadFile(path)
	return strings.Fields(string(data))
}

var errDiskFull = errors.New("no space left on device")

// memory is a Journal that fails once it has taken a number of writes.
type memory struct {
	mu     sync.Mutex
	values map[string][]byte
	writes int // negative for no limit
	// through, if set, has each write pass through it.
	through func(write func() error) error
}

func newMemory() *memory { return &memory{values: map[string][]byte{}, writes: -1} }

func (m *memory) Load() (map[string][]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.values), nil
}

func (m *memory) Write(changes map[string][]byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.through != nil {
		return m.through(func() error { return m.write(changes) })
	}
	return m.write(changes)
}

func (m *memory) intercept(through func(write func() error) error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.through = through
}

func (m *memory) write(changes map[string][]byte) error {
	if m.writes == 0 {
		return errDiskFull
	}
	m.writes--
	maps.Copy(m.values, changes)
	maps.DeleteFunc(m.values, func(_ string, value []byte) bool { return value == nil })
	return nil
}

func (m *memory) allow(writes int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.writes = writes
}
