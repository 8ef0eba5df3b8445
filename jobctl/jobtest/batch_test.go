package jobtest_test

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobtest"
)

// batchSystem is a backend that knows tasks by ids of its own, accepts any number
// with one tag, and can forget those that have ended. It has a table for its client.
type batchSystem struct {
	now     time.Time
	tasks   []*task
	work    map[string]jobtest.Work
	refuses map[string]bool
	holds   map[string]bool
	table   map[string]row
	through func(call func() error) error
}

type task struct {
	uid, tag        string
	exitCode        int32
	ended, vanished bool
	queued, evicted bool
}

type row struct {
	uid   string
	pod   jobctl.Pod
	ended bool
	ok    bool
}

// call makes a call to the backend or the table.
func (b *batchSystem) call(do func()) error {
	return b.through(func() error {
		do()
		return nil
	})
}

func (b *batchSystem) find(tag string) *task {
	if at := slices.IndexFunc(b.tasks, func(t *task) bool { return t.tag == tag && !t.vanished }); at >= 0 {
		return b.tasks[at]
	}
	return nil
}

// batchExecutor keeps the duties on a batchSystem, but for its flaw.
type batchExecutor struct {
	*batchSystem
	flaw string
}

func (e batchExecutor) Observe(_ context.Context, job jobctl.Job) (jobctl.Snapshot, error) {
	snapshot := jobctl.Snapshot{Now: e.now}
	listed := e.call(func() {})
	if listed != nil && e.flaw != "swallows a failed listing" {
		return snapshot, listed
	}
	for name, r := range e.table {
		if r.uid != job.UID && e.flaw != "mixes Jobs" {
			continue
		}
		switch t := e.find(name); {
		case r.ended && (t != nil || e.flaw != "relies on the backend's memory"):
		case t == nil && e.flaw == "drops lost Pods":
			continue
		case t == nil || listed != nil:
			r.ended, r.ok, r.pod.Conditions = true, false, []jobctl.PodCondition{{Type: jobctl.PodLost}}
		case !t.ended && t.queued && e.flaw != "gives a queued task no Phase":
			r.pod.Phase = jobctl.PhasePending
		case !t.ended:
			r.pod.Phase = jobctl.PhaseRunning
		default:
			r.pod.Preempted = t.evicted && e.flaw != "counts pre-emption as a failure"
			r.ended, r.ok, r.pod.Containers = true, t.exitCode == 0, []jobctl.Container{{Name: "main", ExitCode: t.exitCode}}
		}
		e.table[name] = r
		switch {
		case e.flaw == "hides its lag" && e.now.Equal(r.pod.Created):
		case r.ended && (r.pod.Released || e.flaw == "forgets ended Pods"):
			delete(e.table, name)
		case !r.ended:
			snapshot.Running = append(snapshot.Running, r.pod)
		case r.ok || e.flaw == "calls failures successes":
			snapshot.Succeeded = append(snapshot.Succeeded, r.pod)
		default:
			snapshot.Failed = append(snapshot.Failed, r.pod)
		}
	}
	return snapshot, nil
}

func (e batchExecutor) Create(_ context.Context, job jobctl.Job, pods []jobctl.Creation) error {
	for _, c := range pods {
		old, exists := e.table[c.Name]
		switch {
		case exists && e.flaw == "reports that a Pod exists":
			return errors.New("already exists")
		case exists && e.flaw == "stops at a Pod that exists":
			return nil
		case exists && e.flaw != "submits every time" && (!old.ended || e.flaw != "reruns ended Pods"):
			continue
		}
		r := row{uid: job.UID, pod: c.Pod()}
		r.pod.Created = e.now
		switch e.flaw {
		case "gives the wrong attempt":
			r.pod.Attempt++
		case "reports names alone":
			r.pod.Slot, r.pod.Attempt = 0, 0
		case "runs two tasks at once", "runs one task at once":
			busy := len(slices.DeleteFunc(slices.Clone(e.tasks), func(t *task) bool { return t.ended }))
			if busy == 2 || busy == 1 && e.flaw == "runs one task at once" {
				return errors.New("the queue is full")
			}
		}
		if e.refuses[job.UID] {
			if e.flaw == "retries a refusal" {
				return errors.New("refused")
			}
			r.ended, r.pod.Conditions = true, []jobctl.PodCondition{{Type: jobctl.PodRefused}}
			e.table[c.Name] = r
			continue
		}
		work := e.work[job.UID]
		steps := []func(){
			func() { e.table[c.Name] = r },
			func() {
				e.tasks = append(e.tasks, &task{uid: job.UID, tag: c.Name, exitCode: work.ExitCode, ended: !work.Endless, queued: e.holds[job.UID]})
			},
		}
		if e.flaw == "submits before it records" {
			slices.Reverse(steps)
		}
		for _, step := range steps {
			if err := e.call(step); err != nil {
				if e.flaw == "forgets a Pod whose submission failed" {
					delete(e.table, c.Name)
				}
				return err
			}
		}
	}
	return nil
}

func (e batchExecutor) Delete(_ context.Context, _ jobctl.Job, pods []jobctl.Deletion) error {
	for _, d := range pods {
		switch t := e.find(d.Name); {
		case t == nil && e.flaw == "reports not found":
			return errors.New("not found")
		case t == nil || t.ended || (d.Force && e.flaw == "ignores a forced delete"):
		case e.flaw == "only marks a Pod deleted":
			r := e.table[d.Name]
			r.ended = true
			e.table[d.Name] = r
		default:
			if err := e.cancel(t, d); err != nil {
				return err
			}
		}
		if e.flaw == "forgets deleted Pods" {
			delete(e.table, d.Name)
		}
	}
	return nil
}

func (e batchExecutor) cancel(t *task, d jobctl.Deletion) error {
	note := func() {
		r := e.table[d.Name]
		r.pod.Deleted = e.now
		e.table[d.Name] = r
	}
	if e.flaw == "notes a deletion before it cancels" {
		note()
	}
	err := e.call(func() {
		if !e.work[t.uid].Stubborn || (d.Force && e.flaw != "takes force for a polite request") {
			t.ended, t.exitCode = true, 143
		}
	})
	if err != nil && e.flaw != "swallows a failed cancellation" {
		return err
	}
	return e.call(note)
}

func (e batchExecutor) Release(_ context.Context, _ jobctl.Job, names []string) error {
	for _, name := range names {
		switch r, ok := e.table[name]; {
		case !ok || e.flaw == "never releases":
		case e.flaw == "forgets running Pods":
			delete(e.table, name)
		default:
			r.pod.Released = true
			e.table[name] = r
		}
	}
	return nil
}

func batchRig(flaw string) jobtest.Rig {
	b := &batchSystem{now: start, work: map[string]jobtest.Work{}, refuses: map[string]bool{}, holds: map[string]bool{}, table: map[string]row{}}
	b.through = func(call func() error) error { return call() }
	return jobtest.Rig{
		Executor: batchExecutor{b, flaw}, OneAtATime: flaw == "runs one task at once",
		Assign: func(job jobctl.Job, work jobtest.Work) { b.work[job.UID] = work },
		Census: func(job jobctl.Job) (started, running int) {
			for _, t := range b.tasks {
				if t.uid != job.UID || t.queued {
					continue
				}
				started++
				if !t.ended {
					running++
				}
			}
			return started, running
		},
		Restart: func() jobtest.Executor {
			if flaw == "keeps its table in memory" {
				clear(b.table)
			}
			return batchExecutor{b, flaw}
		},
		Intercept: func(through func(func() error) error) { b.through = through },
		Purge: func() {
			for _, t := range b.tasks {
				t.vanished = t.ended
			}
		},
		Lose: func(jobctl.Job) {
			for _, t := range b.tasks {
				t.ended, t.vanished = true, true
			}
		},
		Evict: func(jobctl.Job) {
			for _, t := range b.tasks {
				t.ended, t.evicted, t.exitCode = true, true, 143
			}
		},
		Hold: func(job jobctl.Job) func() {
			b.holds[job.UID] = true
			return func() {
				for _, t := range b.tasks {
					t.queued = t.queued && t.ended
				}
			}
		},
		Refuse: func(job jobctl.Job) { b.refuses[job.UID] = true },
		Sleep:  func(d time.Duration) { b.now = b.now.Add(d) },
	}
}
