package jobtest

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/jobplan/jobplan/internal/optional"
	"github.com/jobplan/jobplan/internal/timing"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// Recorder is an Executor that passes every call on to another, and turns what goes by into the
// events that a Checker reads. Put it between your scheduler and your executor. It serves any number
// of Jobs, and is safe for concurrent use.
type Recorder struct {
	executor Executor

	mu     sync.Mutex
	events []sim.Event
	jobs   map[string]*recordedJob
	lag    time.Duration
}

// recordedJob is a Job as the events have told of it so far.
type recordedJob struct {
	jobctl.Job
	share *jobctl.Share
	pods  map[string]*recordedPod
	// now is the time of its last snapshot, and last that of its last event.
	now, last time.Time
}

type recordedPod struct {
	index                                  int32
	seen, started, deleted, over, released bool
	restarts                               int32
	missed                                 time.Time // when a snapshot first lacked it
}

// NewRecorder returns a Recorder that wraps the executor.
func NewRecorder(executor Executor) *Recorder {
	return &Recorder{executor: executor, jobs: map[string]*recordedJob{}}
}

// Events returns the events so far. A Pod that was asked for, and that no snapshot has shown, has none.
func (r *Recorder) Events() []sim.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.events), func(e sim.Event) bool { return e.Pod != "" && !r.jobs[e.UID].pods[e.Pod].seen })
}

// Check has the checker judge the events so far, with the snapshots' lag added to its own. Each Job
// is judged by its own spec.
func (r *Recorder) Check(checker Checker) error {
	events := r.Events()
	// A Pod that ended unseen has the earliest end that it can have. Its place was surely free only from the latest.
	latest := slices.Clone(events)
	r.mu.Lock()
	for i, e := range latest {
		if e.Kind == sim.Ended {
			latest[i].Time = timing.Later(e.Time, r.jobs[e.UID].pods[e.Pod].missed)
		}
	}
	checker.Lag += r.lag
	r.mu.Unlock()
	slices.SortStableFunc(latest, func(a, b sim.Event) int { return a.Time.Compare(b.Time) })

	chosen := cmp.Or(checker.Invariants, AllInvariants)
	check := func(invariants Invariant, events []sim.Event) error {
		if invariants == 0 {
			return nil
		}
		checker.Invariants = invariants
		return checker.Check(events)
	}
	return cmp.Or(check(chosen&^KeepsBusy, events), check(chosen&KeepsBusy, latest))
}

// Saved tells the Recorder of a Job's new status. Every call to the executor does so too, but a
// Job's last plan may make none.
func (r *Recorder) Saved(job jobctl.Job) { r.record(job, func(*recordedJob) {}) }

// Observe records what has changed since the Job's last snapshot.
func (r *Recorder) Observe(ctx context.Context, job jobctl.Job) (jobctl.Snapshot, error) {
	snapshot, err := r.executor.Observe(ctx, job)
	if err == nil {
		r.record(job, func(j *recordedJob) { r.observe(j, &job, &snapshot) })
	}
	return snapshot, err
}

// Create records the Pods that are new.
func (r *Recorder) Create(ctx context.Context, job jobctl.Job, pods []jobctl.Creation) error {
	r.record(job, func(j *recordedJob) {
		for _, c := range pods {
			if p := j.pods[c.Name]; p == nil || p.over && p.released {
				j.pods[c.Name] = &recordedPod{index: c.Slot, seen: p != nil}
				r.add(j, sim.Event{Kind: sim.Created, Pod: c.Name})
			}
		}
	})
	err := r.executor.Create(ctx, job, pods)
	r.record(job, func(j *recordedJob) { r.noteFailure(j, err) })
	return err
}

// noteFailure tells the checker that the scheduler was held up, if a call has failed.
func (r *Recorder) noteFailure(j *recordedJob, err error) {
	if err != nil {
		r.add(j, sim.Event{Kind: sim.Faulted, Reason: jobctl.Reason(sim.LostActions.String())})
	}
}

// Delete records the deletions, if they succeed.
func (r *Recorder) Delete(ctx context.Context, job jobctl.Job, pods []jobctl.Deletion) error {
	err := r.executor.Delete(ctx, job, pods)
	r.record(job, func(j *recordedJob) {
		r.noteFailure(j, err)
		for _, d := range pods {
			if p := j.pods[d.Name]; err == nil && p != nil {
				p.deleted = true
				r.add(j, sim.Event{Kind: sim.Deleted, Pod: d.Name, Reason: d.Reason, Force: d.Force})
			}
		}
	})
	return err
}

// Release records the releases, if they succeed.
func (r *Recorder) Release(ctx context.Context, job jobctl.Job, names []string) error {
	err := r.executor.Release(ctx, job, names)
	r.record(job, func(j *recordedJob) {
		for _, name := range names {
			if p := j.pods[name]; err == nil && p != nil {
				p.released = true
				r.add(j, sim.Event{Kind: sim.Released, Pod: name})
			}
		}
	})
	return err
}

// record adds the events that follow from the Job's status, and then calls more under the lock.
func (r *Recorder) record(job jobctl.Job, more func(*recordedJob)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	j := r.jobs[job.UID]
	if j == nil {
		j = &recordedJob{Job: jobctl.Job{Name: job.Name, UID: job.UID, Status: job.Status}, pods: map[string]*recordedPod{}}
		r.jobs[job.UID] = j
	}
	was, status := j.Status, job.Status
	verdict, judged := status.Verdict()
	failed := verdict.Type == jobctl.FailureTarget || verdict.Type == jobctl.Failed
	if _, wasJudged := was.Verdict(); judged && !wasJudged {
		r.add(j, sim.Event{Kind: sim.Judged, Failed: failed, Reason: verdict.Reason})
	}
	if !status.Equal(was) {
		r.add(j, sim.Event{Kind: sim.Counted, Successes: status.Succeeded, Failures: status.Failed})
	}
	if status.Finished() && !was.Finished() {
		r.add(j, sim.Event{Kind: sim.Finished, Failed: failed, Reason: verdict.Reason})
	}
	j.Status = status
	more(j)
}

// add dates an event by the Job's last snapshot, unless it has a time, and keeps the times in order.
func (r *Recorder) add(j *recordedJob, e sim.Event) {
	j.last = timing.Later(j.last, timing.Earlier(cmp.Or(e.Time, j.now), j.now))
	e.Time, e.Job, e.UID = j.last, j.Name, j.UID
	if e.Pod != "" {
		e.Index = j.pods[e.Pod].index
	}
	r.events = append(r.events, e)
}

func (r *Recorder) observe(j *recordedJob, job *jobctl.Job, snapshot *jobctl.Snapshot) {
	first := j.now.IsZero()
	j.now, r.lag = snapshot.Now, max(r.lag, snapshot.Lag)
	edit := sim.Event{Kind: sim.Edited, Spec: job.Spec.DeepCopy()}
	if first {
		r.add(j, edit)
	}
	for _, e := range j.changes(snapshot, job.Spec.PodFailurePolicy) {
		r.add(j, e)
	}
	if !reflect.DeepEqual(snapshot.Share, j.share) {
		j.share = snapshot.Share
		optional.Unshare(&j.share)
		r.add(j, sim.Event{Kind: sim.Shared, Share: j.share})
	}
	if !first && !reflect.DeepEqual(*edit.Spec, j.Spec) {
		r.add(j, edit)
	}
	if job.Deleting && !j.Deleting {
		r.add(j, sim.Event{Kind: sim.JobDeleted})
	}
	j.Spec, j.Deleting = *edit.Spec, job.Deleting
}

// changes returns, in order of time, what a snapshot newly shows of the Job's Pods.
func (j *recordedJob) changes(snapshot *jobctl.Snapshot, policy *jobctl.PodFailurePolicy) (events []sim.Event) {
	listed := map[string]bool{}
	for kind, pods := range map[state][]jobctl.Pod{running: snapshot.Running, succeeded: snapshot.Succeeded, failed: snapshot.Failed} {
		for _, pod := range pods {
			listed[pod.Name] = true
			events = append(events, j.changesOf(&pod, kind, policy)...)
		}
	}
	for name, p := range j.pods {
		if p.seen && p.released && !p.over && !listed[name] { // so it has ended, and been forgotten
			p.over, p.missed = true, j.now
			events = append(events, sim.Event{Kind: sim.Ended, Pod: name, Failed: true, Time: j.last})
		}
	}
	slices.SortStableFunc(events, func(a, b sim.Event) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Pod, b.Pod)) })
	return events
}

// decisiveCondition returns the one condition that an event has room for: of those that are true, the
// first that a rule names, or else the first.
func decisiveCondition(pod *jobctl.Pod, policy *jobctl.PodFailurePolicy) jobctl.PodConditionType {
	var named []jobctl.PodCondition
	for _, rule := range optional.Or(policy, jobctl.PodFailurePolicy{}).Rules {
		named = append(named, rule.OnPodConditions...)
	}
	for _, c := range append(named, pod.Conditions...) {
		if slices.ContainsFunc(pod.Conditions, func(has jobctl.PodCondition) bool {
			return has.Type == c.Type && cmp.Or(has.Status, jobctl.True) == jobctl.True
		}) {
			return c.Type
		}
	}
	return ""
}

func (j *recordedJob) changesOf(pod *jobctl.Pod, kind state, policy *jobctl.PodFailurePolicy) (events []sim.Event) {
	at := j.last
	add := func(e sim.Event, when time.Time) {
		at = timing.Later(at, cmp.Or(when, j.now))
		e.Pod, e.Time, e.Preempted = pod.Name, at, pod.Preempted
		events = append(events, e)
	}
	p := j.pods[pod.Name]
	if p == nil {
		p = &recordedPod{index: -1}
		if pod.Slot > 0 || pod.HasIndex {
			p.index = pod.Slot
		}
		j.pods[pod.Name] = p
		add(sim.Event{Kind: sim.Adopted}, cmp.Or(pod.Created, at))
	}
	p.seen = true
	if p.over {
		return nil
	}
	if !p.started && (!pod.Started.IsZero() || kind == running && pod.Phase == jobctl.PhaseRunning) {
		p.started = true
		add(sim.Event{Kind: sim.Started}, cmp.Or(pod.Started, at))
	}
	end, restarts := sim.Event{Kind: sim.Ended, Failed: kind == failed}, int32(0)
	for _, c := range pod.Containers {
		restarts += c.Restarts
		if end.ExitCode == 0 {
			end.Container, end.ExitCode = c.Name, c.ExitCode
		}
	}
	for ; p.restarts < restarts; p.restarts++ {
		add(sim.Event{Kind: sim.Restarted}, at)
	}
	if !p.deleted && (!pod.Deleted.IsZero() || pod.Preempted && kind == running) {
		p.deleted = true
		add(sim.Event{Kind: sim.Deleted, Reason: sim.ReasonEvicted}, pod.Deleted)
	}
	end.Condition = decisiveCondition(pod, policy)
	p.over = kind != running || pod.Disowned
	if pod.Disowned {
		add(sim.Event{Kind: sim.Disowned}, j.now)
	} else if p.over {
		add(end, pod.Finished)
	}
	return events
}
