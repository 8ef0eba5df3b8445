package jobset_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// parse reads the inside of a spec's JSON, written with single quotes.
func parse(t testing.TB, text string) (spec jobset.Spec) {
	decoder := json.NewDecoder(strings.NewReader("{" + strings.ReplaceAll(text, "'", `"`) + "}"))
	decoder.DisallowUnknownFields()
	require.NoError(t, decoder.Decode(&spec))
	return spec
}

func reloaded[T any](t testing.TB, value T) (again T) {
	text, err := json.Marshal(value)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &again))
	return again
}

// rig runs a set named s, whose children do only what a test tells them to. Tests leave the set's name
// out of the children's, and out of plans.
type rig struct {
	*testing.T
	set jobset.JobSet
	jobset.Snapshot
	plan jobset.Plan
	// slow keeps a deleted child until the test removes it. unseen keeps a new one out of the snapshot.
	slow, unseen bool
}

func newRig(t *testing.T, spec string) *rig {
	set, err := jobset.New("s", "uid", parse(t, spec))
	require.NoError(t, err)
	return &rig{T: t, set: set, Snapshot: jobset.Snapshot{Now: noon}}
}

// started returns a rig whose first children exist and have been seen.
func started(t *testing.T, spec string) *rig {
	r := newRig(t, spec)
	r.step()
	r.step()
	return r
}

// step decides, checks what holds for every decision, and carries the plan out.
func (r *rig) step() {
	r.Helper()
	before := reloaded(r, r.set)
	plan, err := jobset.Reconcile(r.set, r.Snapshot)
	require.NoError(r, err)
	require.Equal(r, before, reloaded(r, r.set), "the input was changed")
	require.Equal(r, !plan.Status.Equal(before.Status), plan.Changed)
	r.plan, r.set.Status = plan, reloaded(r, plan.Status)

	reversed := r.Snapshot
	reversed.Children = slices.Clone(r.Children)
	slices.Reverse(reversed.Children)
	again, err := jobset.Reconcile(r.set, reversed)
	require.NoError(r, err)
	require.False(r, again.Changed, "a second round changed the status")
	plan.Transitions = nil
	require.Equal(r, plan.String(), again.String(), "a second round decided otherwise")

	for _, ref := range plan.Release {
		r.find(ref).Released = true
	}
	for _, d := range plan.Delete {
		r.find(d.Ref).Deleting = true
		r.Children = slices.DeleteFunc(r.Children, func(c jobset.Child) bool { return c.Ref == d.Ref && !r.slow })
	}
	for _, u := range plan.Update {
		if u.Reason != jobset.ReasonResized {
			r.find(u.Ref).Suspended = u.Reason == jobset.ReasonSuspended
		}
	}
	for _, c := range plan.Create {
		if !r.unseen {
			r.Children = append(r.Children, jobset.Child{Ref: c.Ref})
		}
	}
}

// expect steps, and compares the plan, less its releases and messages, with the lines.
func (r *rig) expect(lines ...string) {
	r.Helper()
	r.step()
	plan := r.plan
	plan.Release, plan.Wake = nil, time.Time{}
	var got []string
	for line := range strings.SplitSeq(plan.String(), "\n") {
		line, _, _ = strings.Cut(line, ": ")
		got = append(got, strings.Replace(line, " s-", " ", 1))
	}
	if !r.plan.Wake.IsZero() {
		got = append(got, "wake in "+r.plan.Wake.Sub(r.Now).String())
	}
	got = slices.DeleteFunc(got, func(line string) bool { return line == "nothing to do" })
	require.Equal(r, strings.Join(lines, "\n"), strings.Join(got, "\n"))
}

func (r *rig) find(ref jobset.Ref) *jobset.Child {
	return &r.Children[slices.IndexFunc(r.Children, func(c jobset.Child) bool { return c.Ref == ref })]
}

func (r *rig) child(name string) *jobset.Child {
	return &r.Children[slices.IndexFunc(r.Children, func(c jobset.Child) bool { return c.Name == "s-"+name })]
}

func (r *rig) remove(name string) (removed jobset.Child) {
	removed = *r.child(name)
	r.Children = slices.DeleteFunc(r.Children, func(c jobset.Child) bool { return c.Ref == removed.Ref })
	return removed
}

func (r *rig) pass(d time.Duration) { r.Now = r.Now.Add(d) }

// end gives a child a verdict, a second after the last thing that happened.
func (r *rig) end(name string, verdict jobctl.State) *jobset.Child {
	r.pass(time.Second)
	child := r.child(name)
	child.Verdict, child.Decided = verdict, r.Now
	return child
}

func (r *rig) succeed(name string)            { r.end(name, jobctl.Complete) }
func (r *rig) fail(name string) *jobset.Child { return r.end(name, jobctl.Failed) }

func (r *rig) edit(change func(*jobset.Spec)) {
	spec := r.set.Spec.DeepCopy()
	change(spec)
	var err error
	r.set, err = r.set.Update(*spec)
	require.NoError(r, err)
}

func (r *rig) suspend(suspend bool) { r.edit(func(s *jobset.Spec) { s.Suspend = &suspend }) }

func (r *rig) role(i int) jobset.RoleStatus { return r.set.Status.ReplicatedJobsStatus[i] }

// conditions returns each condition as type=status/reason.
func (r *rig) conditions() (all []string) {
	for _, c := range r.set.Status.Conditions {
		all = append(all, string(c.Type)+"="+string(c.Status)+"/"+string(c.Reason))
	}
	return all
}
