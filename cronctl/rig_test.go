package cronctl_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/jobctl"
)

type (
	settings   = cronctl.Settings
	extensions = cronctl.Extensions
)

const everyFive = "*/5 * * * *"

func seconds(n int64) *int64      { return &n }
func when(text string) *time.Time { return jobctl.Ptr(at(text)) }

// rig drives a CronJob named "c" by hand, from 09:58. The status goes through JSON after each plan.
type rig struct {
	t *testing.T
	cronctl.CronJob
	cronctl.Snapshot
	last cronctl.Plan
}

func newRig(t *testing.T, s settings) *rig { return newRigAt(t, "09:58", s) }

func newRigAt(t *testing.T, created string, s settings) *rig {
	t.Helper()
	c, err := cronctl.New("c", "uid", at(created), cronctl.Spec{Settings: s})
	require.NoError(t, err)
	return &rig{t: t, CronJob: c}
}

// decide saves a plan and carries out none of it. It checks that asking again decides the same.
func (r *rig) decide(now string) cronctl.Plan {
	r.t.Helper()
	r.Now = at(now)
	plan, err := cronctl.Reconcile(r.CronJob, r.Snapshot)
	require.NoError(r.t, err)
	r.Status, r.last = viaJSON(r.t, plan.Status), plan

	later := r.Snapshot
	if !plan.Wake.IsZero() {
		require.True(r.t, plan.Wake.After(r.Now))
		later.Now = plan.Wake.Add(-time.Nanosecond)
	}
	again, err := cronctl.Reconcile(r.CronJob, later)
	require.NoError(r.t, err)
	plan.Changed, plan.Transitions = false, nil
	require.Equal(r.t, plan, again)
	return r.last
}

// step decides, and carries the plan out at once.
func (r *rig) step(now string) cronctl.Plan {
	r.t.Helper()
	plan := r.decide(now)
	for _, d := range plan.Delete {
		r.remove(d.Name)
	}
	for _, c := range plan.Create {
		r.Running = append(r.Running, cronctl.Run{Name: c.Name, Started: r.Now})
	}
	for _, list := range [][]cronctl.Run{r.Running, r.Succeeded, r.Failed} {
		for i := range list {
			list[i].Released = list[i].Released || slices.Contains(plan.Release, list[i].Name)
		}
	}
	return plan
}

// expect steps, and checks the ticks of the runs to create.
func (r *rig) expect(now string, ticks ...string) {
	r.t.Helper()
	assert.Equal(r.t, ticks, created(r.step(now)), "at %s:\n%v", now, r.last)
}

func created(plan cronctl.Plan) (ticks []string) {
	for _, c := range plan.Create {
		ticks = append(ticks, short(c.Tick))
	}
	return ticks
}

// short is the reverse of at.
func short(t time.Time) string {
	text := t.Format(time.RFC3339)
	if clock, ok := strings.CutPrefix(text, "2030-01-01T"); ok {
		return strings.TrimSuffix(strings.TrimSuffix(clock, "Z"), ":00")
	}
	return text
}

// reported checks the last plan's transitions, each written as "Type Reason" with "xCount" if that is over 1.
func (r *rig) reported(want ...string) {
	r.t.Helper()
	var got []string
	for _, t := range r.last.Transitions {
		text := fmt.Sprint(t.Type, " ", t.Reason)
		if t.Count > 1 {
			text += fmt.Sprint(" x", t.Count)
		}
		got = append(got, text)
	}
	assert.Equal(r.t, want, got)
}

func (r *rig) remove(name string) {
	for _, list := range []*[]cronctl.Run{&r.Running, &r.Succeeded, &r.Failed} {
		*list = slices.DeleteFunc(*list, func(run cronctl.Run) bool { return run.Name == name })
	}
}

func (r *rig) succeed(now string) { r.end(&r.Succeeded, now) }
func (r *rig) fail(now string)    { r.end(&r.Failed, now) }

// end moves the oldest running run to a list.
func (r *rig) end(list *[]cronctl.Run, now string) {
	run := r.Running[0]
	run.Finished = at(now)
	*list, r.Running = append(*list, run), r.Running[1:]
}

func (r *rig) suspend(on bool) { r.Spec.Suspend = jobctl.Ptr(on) }

// runAt returns the name of the run for a tick on a whole minute.
func runAt(tick string) string { return fmt.Sprint("c-", at(tick).Unix()/60) }

func replaced(names ...string) (deletions []cronctl.Deletion) {
	for _, name := range names {
		deletions = append(deletions, cronctl.Deletion{Name: name, Reason: cronctl.ReasonReplaced})
	}
	return deletions
}

func viaJSON[T any](t testing.TB, in T) (out T) {
	data, err := json.Marshal(in)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &out))
	return out
}

func template() *cronctl.JobTemplate {
	job := &cronctl.JobTemplate{}
	job.Metadata = cronctl.TemplateMetadata{Labels: map[string]string{"team": "a"}, Annotations: map[string]string{"note": "b"}}
	job.Spec.Parallelism = jobctl.Ptr[int32](2)
	job.Spec.Template.Spec = jobctl.TemplateSpec{
		RestartPolicy: jobctl.RestartNever, Containers: []jobctl.TemplateContainer{{Name: "main"}},
	}
	return job
}
