package jobset_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobset"
	"github.com/jobplan/jobplan/jobctl/sim"
)

type planner func(jobset.JobSet, jobset.Snapshot) (jobset.Plan, error)

// world runs one set with real Jobs and simulated Pods. Its controller keeps the caller's duties, and
// decides only when it has cause to: something has changed, the plan's Wake has come, or a round went wrong.
type world struct {
	roll      sim.Dice
	reconcile planner
	cluster   *sim.Cluster
	set       jobset.JobSet
	accounts

	// places has one entry for each name, in the order of the spec.
	places []*place
	// Faults strike while trouble, which counts down the steps, is above 0.
	trouble int
	// failures and meddling are the chances in 100 that a Pod fails, and that a step has an event to draw.
	failures, meddling int
	lag                time.Duration
	monotonic          bool
	clockSteps         bool
	// skew is the error of the controller's clock.
	skew time.Duration

	// version counts the changes to children, and shown is how many of them a monotonic snapshot has shown.
	version, shown int
	due            bool
	wake           time.Time
}

// place is a child's name, the Job that has it now, and all that snapshots could have shown of it.
type place struct {
	name, role string
	job        *attempt
	past       []sighting
}

type attempt struct {
	jobctl.Job
	creation                    jobset.Creation
	deleted, released, disowned bool
	due                         bool
	wake                        time.Time
}

type sighting struct {
	at      time.Time
	version int
	child   jobset.Child // zero if there is none
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (w *world) chance(percent int) bool { return w.roll(100) < percent }
func (w *world) fault(percent int) bool  { return w.trouble > 0 && w.chance(percent) }

func (w *world) seconds(most int) time.Duration { return time.Duration(w.roll(most+1)) * time.Second }

func choose[T any](w *world, choices ...T) T { return choices[w.roll(len(choices))] }

func newWorld(seed uint64, reconcile planner) *world {
	w := &world{roll: sim.Seeded(seed), reconcile: reconcile, due: true}
	w.trouble, w.lag, w.monotonic, w.clockSteps = w.roll(100), choose(w, 0, 3*time.Second, 10*time.Second), w.chance(30), w.chance(15)
	w.failures, w.meddling = choose(w, 15, 40, 70), choose(w, 10, 30, 100)
	w.set = must(jobset.New("s", "uid", w.drawSpec()))
	w.cluster = sim.New(noon, func(sim.Run) sim.Fate {
		fate := sim.Fate{Pending: w.seconds(2), Duration: w.seconds(choose(w, 8, 8, 60)), Stopping: w.seconds(choose(w, 0, 15))}
		if w.fault(w.failures) {
			fate.ExitCode = 1
		}
		return fate
	})
	for _, role := range w.set.Spec.ReplicatedJobs {
		for i := range *role.Replicas {
			w.places = append(w.places, &place{name: fmt.Sprintf("s-%s-%d", role.Name, i), role: role.Name, past: []sighting{{}}})
		}
	}
	w.accounts = newAccounts()
	return w
}

func (w *world) drawSpec() (spec jobset.Spec) {
	names := []string{"a", "b", "c"}[:1+w.roll(3)]
	someRoles := func() []string { return choose(w, nil, names[:1], names[len(names)-1:]) }
	inOrder := w.chance(20)
	if inOrder {
		spec.StartupPolicy = &jobset.StartupPolicy{StartupPolicyOrder: jobset.InOrder}
	}
	for i, name := range names {
		role := jobset.Role{Name: name, Replicas: jobctl.Ptr(choose[int32](w, 1, 1, 2))}
		if i > 0 && !inOrder && w.chance(40) {
			role.DependsOn = []jobset.Dependency{{Name: names[w.roll(i)], Status: choose(w, jobset.DependencyReady, jobset.DependencyComplete)}}
		}
		job := &role.Template.Spec
		job.Parallelism, job.Completions = jobctl.Ptr(choose[int32](w, 1, 2)), jobctl.Ptr(choose[int32](w, 1, 2))
		job.BackoffLimit, job.Template.Spec.RestartPolicy = jobctl.Ptr(choose[int32](w, 0, 0, 1)), choose(w, jobctl.RestartNever, "")
		if w.chance(15) {
			job.SuccessPolicy = &jobctl.SuccessPolicy{Rules: []jobctl.SuccessRule{{SucceededCount: jobctl.Ptr[int32](1)}}}
		}
		spec.ReplicatedJobs = append(spec.ReplicatedJobs, role)
	}
	spec.SuccessPolicy = &jobset.SuccessPolicy{Operator: choose(w, jobset.All, jobset.All, jobset.Any), TargetReplicatedJobs: someRoles()}
	spec.Suspend = jobctl.Ptr(w.fault(10))
	spec.ActiveDeadlineSeconds = choose(w, nil, nil, nil, nil, jobctl.Ptr[int64](40))
	spec.TTLSecondsAfterFinished = choose(w, nil, jobctl.Ptr[int32](20))
	if w.chance(15) {
		return spec
	}
	policy := &jobset.FailurePolicy{MaxRestarts: int32(w.roll(5)), RestartStrategy: choose(w, jobset.Recreate, jobset.BlockingRecreate)}
	for range w.roll(3) {
		policy.Rules = append(policy.Rules, jobset.FailureRule{TargetReplicatedJobs: someRoles(), Action: choose(w, jobset.FailJobSet,
			jobset.RestartJobSet, jobset.RestartJobSetAndIgnoreMaxRestarts, jobset.RestartJob, jobset.RestartJob, jobset.RestartJobAndIgnoreMaxRestarts)})
	}
	budget := func() *int32 { return choose(w, nil, nil, jobctl.Ptr[int32](1), jobctl.Ptr[int32](2)) }
	spec.FailurePolicy, spec.Extensions.Backoff = policy, choose(w, nil, nil, &jobctl.Backoff{BaseSeconds: jobctl.Ptr[int64](4), JitterPercent: 20})
	spec.Extensions.Roles = map[string]jobset.RoleExtensions{choose(w, names...): {MaxRestarts: budget(), MaxRestartsPerJob: budget(), KeepSuccess: w.chance(50)}}
	return spec
}

// play runs until nothing more can happen.
func (w *world) play() {
	for step := 0; ; step++ {
		w.insist(step < 5000, "the set never comes to rest")
		if w.trouble > 0 {
			w.trouble--
			w.disturb()
		}
		w.runJobs()
		if w.due || w.passed(w.wake) {
			w.round()
			continue
		}
		next, _ := w.cluster.Next()
		next = sooner(next, w.wake)
		for _, p := range w.places {
			if p.job != nil {
				next = sooner(next, p.job.wake)
			}
		}
		if w.trouble > 0 {
			next = sooner(next, w.cluster.Now().Add(w.seconds(5)))
		}
		if next.IsZero() {
			return
		}
		w.cluster.Advance(next)
	}
}

func sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func (w *world) passed(t time.Time) bool { return !t.IsZero() && !t.After(w.cluster.Now()) }

// disturb does what users, other controllers and clocks do. The last step of the trouble puts things right.
func (w *world) disturb() {
	edit := func(change func(*jobset.Spec)) {
		spec := w.set.Spec.DeepCopy()
		change(spec)
		w.set, w.due = must(w.set.Update(*spec)), true
	}
	p := choose(w, w.places...)
	switch job, event := p.job, w.roll(100); {
	case w.trouble == 0:
		edit(func(s *jobset.Spec) { s.Suspend = nil })
		w.skew = 0
	case !w.chance(w.meddling):
	case event < 6:
		edit(func(s *jobset.Spec) {
			s.Suspend = jobctl.Ptr(s.Suspend == nil || !*s.Suspend)
			s.ReplicatedJobs[0].Template.Spec.Template.Metadata.Labels = choose(w, nil, map[string]string{"edited": "yes"})
		})
	case event < 8 && !w.set.Status.Finished():
		edit(func(s *jobset.Spec) {
			job, size := &s.ReplicatedJobs[w.roll(len(s.ReplicatedJobs))].Template.Spec, choose[int32](w, 1, 2, 3)
			job.Parallelism, job.Completions = &size, &size
		})
	case event < 9:
		edit(func(s *jobset.Spec) { s.ActiveDeadlineSeconds = choose(w, nil, jobctl.Ptr[int64](60)) })
	case event < 10 && w.chance(20):
		w.set, w.due = w.set.Cancel(""), true
	case event < 14 && w.clockSteps:
		w.skew, w.due = choose(w, 0, 7*time.Second, -7*time.Second, 8000*time.Hour, -8000*time.Hour), true
	case job == nil || job.disowned || event >= 22:
	case event < 19: // somebody removes the child and its Pods
		job.deleted, job.Deleting, job.due = true, true, true
		w.cluster.Forget(job.UID)
		w.meddled[job.creation.Ref] = true
	case event < 20 && !job.deleted:
		job.disowned, job.released, job.due = true, true, true
		w.meddled[job.creation.Ref] = true
	case !job.deleted: // or suspends it
		job.Spec.Suspend, job.due = jobctl.Ptr(true), true
	}
}

// runJobs brings each child to rest, and removes those that may go.
func (w *world) runJobs() {
	for again := true; again; {
		changed := w.cluster.Changed()
		again = false
		for _, p := range w.places {
			if job := p.job; job != nil && (job.due || w.passed(job.wake) || slices.Contains(changed, job.UID)) {
				w.runJob(p)
				again = true
			}
		}
	}
}

func (w *world) runJob(p *place) {
	job, ctx := p.job, context.Background()
	job.due, job.wake = false, time.Time{}
	// A child that somebody removed has no Pods, and one that was disowned is removed once the set has seen it.
	switch {
	case job.disowned && w.seen[job.creation.Ref]:
		w.cluster.Forget(job.UID)
		job.deleted, job.Deleting = true, true
	case job.disowned:
		job.wake = w.cluster.Now().Add(5 * time.Second)
	case !job.Deleting && !job.Status.Finished():
		plan := must(jobctl.Reconcile(job.Job, must(w.cluster.Observe(ctx, job.Job))))
		job.Status, job.wake = plan.Status, plan.Wake
		must(0, cmp.Or(w.cluster.Delete(ctx, job.Job, plan.Delete), w.cluster.Create(ctx, job.Job, plan.Create), w.cluster.Release(ctx, job.Job, plan.Release)))
	}
	child := jobset.ChildOf(job.Job, job.creation.Attempt)
	child.Deleting, child.Released, child.Disowned = job.deleted, job.released, job.disowned
	w.noteOutcome(child)
	if job.deleted && job.released && (job.Deleting || job.Status.Finished()) {
		p.job, child = nil, jobset.Child{}
	}
	if child != p.past[len(p.past)-1].child {
		w.version++
		p.past, w.due = append(p.past, sighting{w.cluster.Now(), w.version, child}), true
	}
}

// observe takes a snapshot that may lag, and unless it is monotonic may go back for any child.
func (w *world) observe() (s jobset.Snapshot, stale bool) {
	s = jobset.Snapshot{Now: w.cluster.Now().Add(w.skew), Lag: w.lag, Monotonic: w.monotonic}
	least, bound := 0, w.cluster.Now().Add(-w.lag)
	for _, p := range w.places {
		for _, past := range p.past {
			if !past.at.After(bound) {
				least = max(least, past.version)
			}
		}
	}
	upTo := func(least int) int {
		if w.fault(50) {
			return least + w.roll(w.version-least+1)
		}
		return w.version
	}
	w.shown = upTo(max(least, w.shown))
	for _, p := range w.places {
		version := w.shown
		if !w.monotonic {
			version = upTo(least)
		}
		i := len(p.past) - 1
		for ; p.past[i].version > version; i-- {
			stale = true
		}
		if p.past[i].child.Name != "" {
			s.Children = append(s.Children, p.past[i].child)
		}
	}
	return s, stale
}

func (w *world) round() {
	snapshot, stale := w.observe()
	plan := must(w.reconcile(w.set, snapshot))
	w.due, w.wake = false, time.Time{}
	if !plan.Wake.IsZero() {
		w.insist(plan.Wake.After(snapshot.Now), "the plan wakes in the past")
		w.wake = plan.Wake.Add(-w.skew)
	}
	retry := func() { w.wake = sooner(w.wake, w.cluster.Now().Add(w.seconds(3))) }
	if stale {
		retry()
	}
	if w.fault(8) { // a crash before the save
		retry()
		return
	}
	w.checkPlan(snapshot, plan)
	w.set.Status = plan.Status
	if w.fault(8) { // a crash after it
		w.set.Status = jobset.Status{}
		must(0, json.Unmarshal(must(json.Marshal(plan.Status)), &w.set.Status))
		retry()
		return
	}
	for again := true; again; again = w.fault(10) {
		if !w.apply(plan) {
			retry()
			return
		}
		w.runJobs()
		if len(plan.Create)+len(plan.Delete)+len(plan.Update) == 0 {
			return
		}
	}
}

func (w *world) place(name string) *place {
	return w.places[slices.IndexFunc(w.places, func(p *place) bool { return p.name == name })]
}

// apply reports whether all of the plan was carried out.
func (w *world) apply(plan jobset.Plan) (whole bool) {
	whole = true
	lost := func() bool {
		lost := w.fault(8)
		whole = whole && !lost
		return lost
	}
	with := func(ref jobset.Ref, act func(*attempt)) {
		if job := w.place(ref.Name).job; job != nil && job.creation.Ref == ref && !job.disowned && !lost() {
			act(job)
			job.due = true
		}
	}
	for _, d := range plan.Delete {
		with(d.Ref, func(job *attempt) { job.Job, job.deleted = job.Cancel(""), true })
	}
	if !whole {
		return false
	}
	for _, u := range plan.Update {
		with(u.Ref, func(job *attempt) {
			revised, err := w.set.Revise(job.Job, u)
			if err == nil {
				job.Job = revised
			}
			w.insist(err == nil || u.Reason == jobset.ReasonResumed && !job.TemplateMutable(), "an update is refused: %v", err)
			whole = whole && err == nil
		})
	}
	for _, c := range plan.Create {
		if p := w.place(c.Name); p.job == nil && !lost() {
			w.checkCreation(c)
			stamp := w.set.Stamp(c)
			p.job = &attempt{Job: must(jobctl.New(c.Name, stamp.UID, stamp.Spec)), creation: c, due: true}
			if w.fault(3) { // refused for good
				p.job.Status.Conditions = []jobctl.Condition{{Type: jobctl.Failed, Status: jobctl.True, LastTransitionTime: w.cluster.Now()}}
			}
		}
	}
	for _, ref := range plan.Release {
		with(ref, func(job *attempt) { job.released = true })
	}
	return whole
}
