package sim_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
)

const s = time.Second

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// bench is a Cluster with one Pod, named p, which has a container of each kind.
type bench struct {
	*sim.Cluster
	t      *testing.T
	job    jobctl.Job
	events []string
}

func newBench(t *testing.T, policy jobctl.RestartPolicy, fates ...sim.Fate) *bench {
	b := &bench{Cluster: sim.New(start, sim.Script(fates...)), t: t, job: jobctl.Job{Name: "job", UID: "uid"}}
	b.job.Spec.Template.Spec = jobctl.TemplateSpec{
		RestartPolicy:  policy,
		Containers:     []jobctl.TemplateContainer{{Name: "main"}},
		InitContainers: []jobctl.TemplateContainer{{Name: "init"}, {Name: "sidecar", RestartPolicy: jobctl.RestartAlways}},
	}
	b.OnEvent = func(e sim.Event) {
		b.events = append(b.events, fmt.Sprintf("%v %s", e.Time.Sub(start), strings.TrimPrefix(e.String(), "p ")))
	}
	require.NoError(t, b.Create(t.Context(), b.job, []jobctl.Creation{{Name: "p"}}))
	return b
}

func (b *bench) at(d time.Duration) jobctl.Snapshot {
	b.Advance(start.Add(d))
	snapshot, err := b.Observe(b.t.Context(), b.job)
	require.NoError(b.t, err)
	return snapshot
}

func (b *bench) delete(force bool) {
	require.NoError(b.t, b.Delete(b.t.Context(), b.job, []jobctl.Deletion{{Name: "p", Force: force}}))
}

// story returns the events after the Pod's creation, once all have happened.
func (b *bench) story() string {
	b.at(24 * time.Hour)
	return strings.Join(b.events[1:], "; ")
}

func TestFates(t *testing.T) {
	for want, fate := range map[string]sim.Fate{
		"0s started; 0s ended (exit code 0)":         {},
		"2s started; 7s ended (failed, exit code 3)": {Pending: 2 * s, Duration: 5 * s, ExitCode: 3},
		"0s started":                          {Duration: sim.Forever},
		"":                                    {Pending: sim.Forever},
		"5s ended (failed, exit code 3)":      {Duration: 5 * s, ExitCode: 3, Container: "init"},
		"0s started; 5s ended (exit code 0)":  {Duration: 5 * s, Container: "init"},
		"0s started; 5s ended (failed, Lost)": {Duration: 5 * s, Mishap: sim.Lost},
		"0s started; 5s disowned":             {Duration: 5 * s, Mishap: sim.Orphaned},
		"0s ended (failed, Refused)":          {Pending: s, Mishap: sim.Refused},
		"0s disowned":                         {Mishap: sim.NameTaken},
		"0s started; 5s deleted (Evicted); 7s ended (failed, exit code 143, DisruptionTarget)": {Duration: 5 * s, Mishap: sim.Evicted, Stopping: 2 * s},
	} {
		assert.Equal(t, want, newBench(t, jobctl.RestartNever, fate).story(), "%+v", fate)
	}
}

func TestDeletion(t *testing.T) {
	for want, fate := range map[string]sim.Fate{
		"0s started; 1s deleted; 1s ended (failed, exit code 143)": {Duration: 9 * s},
		"0s started; 1s deleted; 3s ended (failed, exit code 143)": {Duration: 9 * s, Stopping: 2 * s},
		"0s started; 1s deleted; 3s ended (exit code 0)":           {Duration: 9 * s, Stopping: 2 * s, Graceful: true},
		"0s started; 1s deleted; 9s ended (failed, exit code 3)":   {Duration: 9 * s, ExitCode: 3, Stopping: 30 * s},
		"1s deleted; 3s ended (failed)":                            {Pending: 2 * s, Stopping: 2 * s},
		"0s started; 1s deleted":                                   {Duration: 9 * s, Stopping: sim.Forever},
		"0s started; 0s ended (exit code 0)":                       {},
	} {
		b := newBench(t, jobctl.RestartOnFailure, fate)
		b.at(s)
		b.delete(false)
		b.delete(false)
		assert.Equal(t, want, b.story(), "%+v", fate)
	}
}

func TestForceEndsAStuckPod(t *testing.T) {
	b := newBench(t, jobctl.RestartNever, sim.Fate{Duration: 9 * s, Stopping: sim.Forever, Graceful: true})
	b.delete(false)
	assert.Equal(t, start, b.at(time.Minute).Running[0].Deleted)
	b.delete(true)
	assert.Equal(t, "0s started; 0s deleted; 1m0s deleted (by force); 1m0s ended (failed, exit code 137)", b.story())
}

func TestContainersRestartInPlace(t *testing.T) {
	fails := sim.Fate{Duration: 5 * s, ExitCode: 1}
	b := newBench(t, jobctl.RestartOnFailure, fails, fails, fails, sim.Fate{Duration: s})
	first, waiting := b.at(s), b.at(11*s)
	assert.Equal(t, jobctl.Container{Name: "main", Restarts: 1, ExitCode: 1, Finished: start.Add(10 * s)}, waiting.Running[0].Containers[0])
	assert.False(t, waiting.Running[0].Ready)
	assert.Equal(t, "0s started; 5s restarted (exit code 1); 20s restarted (exit code 1); 45s restarted (exit code 1); 46s ended (exit code 0)", b.story())
	assert.Equal(t, jobctl.Container{Name: "main"}, first.Running[0].Containers[0], "an earlier snapshot stays as it was")

	b = newBench(t, jobctl.RestartNever, sim.Fate{Duration: 5 * s, Container: "sidecar"}, sim.Fate{Duration: s})
	assert.Equal(t, "0s started; 5s restarted (exit code 0); 6s ended (exit code 0)", b.story())
}

func TestWait(t *testing.T) {
	b := newBench(t, jobctl.RestartNever, sim.Fate{Duration: 10 * s})
	for _, step := range []struct{ until, want time.Duration }{{4 * s, 0}, {4 * s, 4 * s}, {time.Hour, 10 * s}, {time.Hour, time.Hour}} {
		require.NoError(t, b.Wait(t.Context(), start.Add(step.until)))
		assert.Equal(t, step.want, b.Now().Sub(start))
	}
	require.ErrorIs(t, b.Wait(t.Context(), time.Time{}), sim.ErrIdle)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, b.Wait(cancelled, time.Time{}), context.Canceled)
	assert.Equal(t, start.Add(time.Hour), b.at(0).Now, "the clock never goes back")
}

func TestChangedAndForget(t *testing.T) {
	b := newBench(t, jobctl.RestartNever, sim.Fate{Duration: 10 * s})
	other := jobctl.Job{Name: "job", UID: "other"}
	b.at(5 * s)
	b.Adopt(other, "q", 4)
	assert.Equal(t, []string{"uid", "other"}, b.Changed())
	b.at(10 * s)
	assert.Equal(t, []string{"uid"}, b.Changed())
	assert.Empty(t, b.Changed())

	snapshot, err := b.Observe(t.Context(), other)
	require.NoError(t, err)
	assert.Equal(t, []int32{4, 0}, []int32{snapshot.Running[0].Slot, snapshot.Running[0].Attempt})
	b.Forget("other")
	b.Forget("other")
	assert.Empty(t, b.Changed())
	assert.Equal(t, "0s started; 5s q adopted; 5s q started; 10s ended (exit code 0); 10s q deleted (JobDeleting, by force); 10s q ended (failed, exit code 137)",
		b.story())
}

func TestParseScript(t *testing.T) {
	fates, err := sim.ParseScript("5s:1, 30s")
	require.NoError(t, err)
	assert.Equal(t, sim.Fate{Duration: 5 * s, ExitCode: 1}, fates(sim.Run{}))
	assert.Equal(t, sim.Fate{Duration: 30 * s}, fates(sim.Run{Number: 7}))
	for text, want := range map[string]string{
		"":        `entry 1, "": the run time`,
		"1s,-2s":  `entry 2, "-2s": the run time`,
		"5:0":     `entry 1, "5:0": the run time`,
		"1s:256":  `entry 1, "1s:256": the exit code`,
		"1s,2s:x": `entry 2, "2s:x": the exit code`,
	} {
		_, err := sim.ParseScript(text)
		require.ErrorContains(t, err, want)
	}
}
