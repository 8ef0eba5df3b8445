package jobtest

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jobplan/jobplan/jobctl"
)

// session is one trial on one Rig.
type session struct {
	Rig
	ctx      context.Context
	subjects []*subject
}

func newSession(ctx context.Context, rig Rig) *session {
	rig.Patience, rig.Quiet = cmp.Or(rig.Patience, 30*time.Second), cmp.Or(rig.Quiet, 100*time.Millisecond)
	if rig.Sleep == nil {
		rig.Sleep = time.Sleep
	}
	return &session{Rig: rig, ctx: ctx}
}

func (s *session) cleanUp() {
	for _, j := range s.subjects {
		if snapshot, err := s.Executor.Observe(s.ctx, j.job); err == nil && len(snapshot.Running) > 0 {
			var deletions []jobctl.Deletion
			for _, pod := range snapshot.Running {
				deletions = append(deletions, jobctl.Deletion{Name: pod.Name, Reason: jobctl.ReasonJobDeleting, Force: true})
			}
			_ = s.Executor.Delete(s.ctx, j.job, deletions) // the trial has its outcome already
		}
	}
}

func (s *session) need(field string, present bool) {
	if !present {
		panic(outcome{lacks: field})
	}
}

func (s *session) require(d duty, holds bool, format string, args ...any) {
	if !holds {
		panic(outcome{failure: fmt.Sprintf("%s: %s", d, fmt.Sprintf(format, args...))})
	}
}

// await polls until done, and reports whether that came in time. It adds up the
// sleeps and reads no clock, so a loaded machine makes it more patient.
func (s *session) await(done func() bool) bool {
	for slept, pause := time.Duration(0), time.Millisecond; !done(); pause = min(2*pause, s.Patience/100+1) {
		if slept >= s.Patience {
			return false
		}
		s.Sleep(pause)
		slept += pause
	}
	return true
}

func (s *session) restart() {
	s.need("Restart", s.Restart != nil)
	s.Executor = s.Restart()
}

// subject is a Job that a trial works on.
type subject struct {
	*session
	job jobctl.Job
	// pods are the Creations of its first plan, and asked all that it has asked for.
	pods  []jobctl.Creation
	asked map[string]jobctl.Creation
}

// newJob returns an Indexed Job whose first plan asks for that many Pods. All Jobs
// have one name. UIDs are random, because a real backend outlives the test.
func (s *session) newJob(pods int32, work Work, edits ...func(*jobctl.Spec)) *subject {
	s.need("room for two tasks", pods == 1 || !work.Endless || !s.OneAtATime)
	spec := jobctl.Spec{Settings: jobctl.Settings{Parallelism: &pods, Completions: &pods, CompletionMode: jobctl.Ptr(jobctl.Indexed)}}
	spec.Template.Spec = jobctl.TemplateSpec{RestartPolicy: jobctl.RestartNever, Containers: []jobctl.TemplateContainer{{Name: "main"}}}
	for _, edit := range edits {
		edit(&spec)
	}
	job, err := jobctl.New("jobtest", strings.ToLower(rand.Text()), spec)
	if err != nil {
		panic(err)
	}
	s.Assign(job, work)
	j := &subject{session: s, job: job, asked: map[string]jobctl.Creation{}}
	s.subjects = append(s.subjects, j)
	j.pods = j.plan().Create
	return j
}

// plan observes, decides and saves.
func (j *subject) plan() jobctl.Plan {
	plan, err := jobctl.Reconcile(j.job, j.observe())
	j.require(toShow, err == nil, "Reconcile refuses the snapshot: %v", err)
	j.job.Status = plan.Status
	for _, c := range plan.Create {
		j.asked[c.Name] = c
	}
	return plan
}

// observe returns a snapshot, having checked what must be true of every one.
func (j *subject) observe() jobctl.Snapshot {
	snapshot, err := j.Executor.Observe(j.ctx, j.job)
	j.require(toShow, err == nil, "Observe failed: %v", err)
	j.require(toShow, !snapshot.Now.IsZero() && snapshot.Lag >= 0, "the snapshot needs its Now, and a Lag of 0 or more")
	listed := map[string]bool{}
	for _, pod := range slices.Concat(snapshot.Running, snapshot.Succeeded, snapshot.Failed) {
		c, asked := j.asked[pod.Name]
		j.require(toShow, asked, "the snapshot lists %q, which this Job did not ask for", pod.Name)
		j.require(toCreate, !listed[pod.Name], "the snapshot lists %s twice", pod.Name)
		j.require(toShow, pod.Attempt == 0 || pod.Slot == c.Slot && pod.Attempt == c.Attempt, // the name alone will do
			"%s is listed with slot %d and attempt %d, not %d and %d", pod.Name, pod.Slot, pod.Attempt, c.Slot, c.Attempt)
		listed[pod.Name] = true
	}
	return snapshot
}

// state is what a snapshot says of a Pod.
type state string

const (
	unlisted    state = "not listed"
	running     state = "running"
	terminating state = "terminating"
	succeeded   state = "succeeded"
	failed      state = "failed"
	lost        state = "lost"
	refused     state = "refused"
	disowned    state = "disowned"
)

func find(snapshot jobctl.Snapshot, name string) (jobctl.Pod, state) {
	for list, pods := range map[state][]jobctl.Pod{running: snapshot.Running, succeeded: snapshot.Succeeded, failed: snapshot.Failed} {
		at := slices.IndexFunc(pods, func(pod jobctl.Pod) bool { return pod.Name == name })
		if at < 0 {
			continue
		}
		switch pod := pods[at]; {
		case pod.Disowned:
			list = disowned
		case list == running && !pod.Deleted.IsZero():
			list = terminating
		case list == failed && (has(pod, jobctl.PodLost) || pod.Preempted):
			list = lost
		case list == failed && has(pod, jobctl.PodRefused):
			list = refused
		}
		return pods[at], list
	}
	return jobctl.Pod{}, unlisted
}

func has(pod jobctl.Pod, condition jobctl.PodConditionType) bool {
	return slices.ContainsFunc(pod.Conditions, func(c jobctl.PodCondition) bool {
		return c.Type == condition && cmp.Or(c.Status, jobctl.True) == jobctl.True
	})
}

// current returns the first snapshot that claims to show all that has been done.
func (j *subject) current() jobctl.Snapshot {
	snapshot := j.observe()
	if snapshot.Lag > 0 {
		asked := snapshot.Now
		j.Sleep(snapshot.Lag)
		j.require(toShow, j.await(func() bool {
			snapshot = j.observe()
			return !snapshot.Now.Add(-snapshot.Lag).Before(asked)
		}), "the snapshots' Now minus Lag does not advance")
	}
	return snapshot
}

// is requires that a Pod is in one of some states by now.
func (j *subject) is(d duty, when string, c jobctl.Creation, wanted ...state) state {
	_, got := find(j.current(), c.Name)
	j.require(d, slices.Contains(wanted, got), "%s, %s is %s; want %s", when, c.Name, got, anyOf(wanted))
	return got
}

// becomes requires that a Pod gets to one of some states.
func (j *subject) becomes(d duty, when string, c jobctl.Creation, wanted ...state) (pod jobctl.Pod) {
	var got state
	arrived := j.await(func() bool {
		pod, got = find(j.observe(), c.Name)
		return slices.Contains(wanted, got)
	})
	j.require(d, arrived, "%v %s, %s is %s; want %s", j.Patience, when, c.Name, got, anyOf(wanted))
	return pod
}

func anyOf(states []state) string {
	words := make([]string, len(states))
	for i, s := range states {
		words[i] = string(s)
	}
	return strings.Join(words, " or ")
}

// works requires that the backend comes to those numbers, and stays there.
func (j *subject) works(d duty, when string, wantStarted, wantRunning int) {
	var started, running int
	agrees := func() bool {
		started, running = j.Census(j.job)
		return started == wantStarted && running == wantRunning
	}
	if j.await(func() bool { return agrees() || started > wantStarted }) {
		j.Sleep(j.Quiet)
	}
	holds := agrees()
	if started > wantStarted {
		d = toCreate
	}
	j.require(d, holds, "%s, the work has begun %d times and %d still run; want %d and %d", when, started, running, wantStarted, wantRunning)
}

// create asks again after an error, as a plan would: a small backend may be full for a moment.
func (j *subject) create(pods ...jobctl.Creation) {
	var err error
	j.await(func() bool {
		err = j.Executor.Create(j.ctx, j.job, slices.Clone(pods))
		return err == nil
	})
	j.require(toCreate, err == nil, "Create failed: %v", err)
}

func (j *subject) delete(c jobctl.Creation, force bool) {
	err := j.Executor.Delete(j.ctx, j.job, []jobctl.Deletion{{Name: c.Name, Reason: jobctl.ReasonSurplus, Force: force}})
	j.require(toDelete, err == nil, "Delete failed: %v", err)
}

func (j *subject) release(c jobctl.Creation) {
	err := j.Executor.Release(j.ctx, j.job, []string{c.Name})
	j.require(toRelease, err == nil, "Release failed: %v", err)
}

// start returns a Job whose Pods are all at endless work.
func (s *session) start(pods int32) *subject {
	j := s.newJob(pods, Work{Endless: true})
	j.create(j.pods...)
	j.works(toCreate, "after Create", int(pods), int(pods))
	return j
}

// finish returns a Job whose one Pod has been seen to succeed.
func (s *session) finish() *subject {
	j := s.newJob(1, Work{})
	j.create(j.pods...)
	j.works(toCreate, "after Create", 1, 0)
	j.becomes(toKeep, "after its work succeeded", j.pods[0], succeeded)
	return j
}
