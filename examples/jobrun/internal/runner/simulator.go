package runner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/jobplan/jobplan/examples/manifest"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// simulator is the backend in virtual time. For a state, it follows the Pods that
// run, so that a resumed simulation goes on exactly as if it had never stopped.
type simulator struct {
	*sim.Cluster
	// Virtual time runs from begin to end.
	begin, end time.Time
	script     sim.Fates
	onEvent    func(sim.Event)
	// stepBy says how long a Job whose Pods have changed can wait. changed has the UIDs of those that do.
	stepBy  func(uid string) time.Time
	changed []string
	// deadlines has the activeDeadlineSeconds of each Job's Pods, if they have one and do not restart.
	deadlines map[string]int64

	// jobs is nil unless there is a state. unsaved has the UIDs of those that have changed.
	jobs    map[string]*simulatedJob
	unsaved map[string]bool
	// subject is the Job of the latest event. A Pod's fate is asked for just after one.
	subject *simulatedJob
	serial  uint64
}

// simulatedJob is what it takes to bring back a Job's Pods. It is a stored form.
type simulatedJob struct {
	// Runs is how far the Job has got in the script.
	Runs int                      `json:"runs"`
	Pods map[string]*simulatedPod `json:"pods,omitempty"`

	job jobctl.Job
}

type simulatedPod struct {
	Serial  uint64         `json:"serial"`
	Created time.Time      `json:"created"`
	Runs    []simulatedRun `json:"runs"`

	drawn int // how many of the runs have begun
}

type simulatedRun struct {
	Duration time.Duration `json:"nanoseconds"`
	ExitCode int32         `json:"exitCode"`
}

func newSimulator(script sim.Fates, begin time.Time, follow bool, onEvent func(sim.Event), stepBy func(string) time.Time) *simulator {
	s := &simulator{begin: begin, script: script, onEvent: onEvent, stepBy: stepBy, deadlines: map[string]int64{}}
	if follow {
		s.jobs, s.unsaved = map[string]*simulatedJob{}, map[string]bool{}
	}
	return s
}

// Now, like Add, may come before start.
func (s *simulator) Now() time.Time {
	if s.Cluster == nil {
		return s.begin
	}
	return s.Cluster.Now()
}

// Wait goes on from one change to the next for as long as the Jobs that have changed can wait.
func (s *simulator) Wait(ctx context.Context, until time.Time) error {
	if until.IsZero() || until.After(s.end) {
		until = s.end
	}
	for {
		if err := s.Cluster.Wait(ctx, until); err != nil {
			return err
		}
		changed := s.Cluster.Changed()
		for _, uid := range changed {
			if due := s.stepBy(uid); !due.IsZero() && due.Before(until) {
				until = due
			}
		}
		s.changed = append(s.changed, changed...)
		if next, ok := s.Next(); len(changed) == 0 || !ok || next.After(until) || !s.Now().Before(until) {
			return nil
		}
	}
}

func (s *simulator) Changed() []string {
	changed := slices.Concat(s.changed, s.Cluster.Changed())
	s.changed = nil
	return changed
}

func (s *simulator) Add(job jobctl.Job, _ string, pod manifest.PodTemplate) error {
	if seconds := pod.Spec.ActiveDeadlineSeconds; seconds != nil && job.Spec.Template.Spec.RestartPolicy == jobctl.RestartNever {
		s.deadlines[job.UID] = *seconds
	}
	if s.jobs != nil {
		s.jobs[job.UID], s.unsaved[job.UID] = &simulatedJob{job: job}, true
	}
	return nil
}

// start sets the clock going. It first plays the lives of the stored Pods again,
// from the creation of the oldest, and reports those creations alone.
func (s *simulator) start(saved *state) {
	if saved == nil {
		s.Cluster = sim.New(s.begin, s.fate)
		s.OnEvent = s.onEvent
		return
	}
	type replay struct {
		*simulatedPod
		pod jobctl.Pod
		job *jobctl.Job
	}
	var pods []replay
	for uid, j := range s.jobs {
		if stored := saved.simulated[uid]; stored != nil {
			j.Runs, j.Pods = stored.Runs, stored.Pods
		}
		for name, p := range j.Pods {
			identity := []jobctl.Pod{{Name: name}}
			j.job.Identify(identity)
			pods = append(pods, replay{p, identity[0], &j.job})
			s.serial = max(s.serial, p.Serial)
		}
	}
	slices.SortFunc(pods, func(a, b replay) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Serial, b.Serial)) })

	s.Cluster = sim.New(time.Time{}, s.draw)
	replaying := true
	s.OnEvent = func(event sim.Event) {
		s.follow(event)
		if !replaying || event.Kind == sim.Created || event.Kind == sim.Ended {
			s.onEvent(event)
		}
	}
	for _, p := range pods {
		s.Advance(p.Created)
		_ = s.Create(context.Background(), *p.job, []jobctl.Creation{{Name: p.pod.Name, Slot: p.pod.Slot, Attempt: p.pod.Attempt}})
	}
	s.Advance(saved.Clock)
	replaying = false
	s.Advance(s.begin)
}

func (s *simulator) follow(event sim.Event) {
	j := s.jobs[event.UID]
	s.subject, s.unsaved[event.UID] = j, true
	switch {
	case event.Kind == sim.Ended:
		delete(j.Pods, event.Pod)
	case j.Pods[event.Pod] == nil:
		if j.Pods == nil {
			j.Pods = map[string]*simulatedPod{}
		}
		s.serial++
		j.Pods[event.Pod] = &simulatedPod{Serial: s.serial, Created: event.Time}
	}
}

// fate follows the script, but stops a Pod at its own deadline, as its node would.
func (s *simulator) fate(run sim.Run) sim.Fate {
	const exitTerminated = 143
	fate := s.script(run)
	if seconds, has := s.deadlines[run.UID]; has && fate.Duration.Seconds() > float64(seconds) {
		return sim.Fate{Duration: time.Duration(seconds) * time.Second, ExitCode: exitTerminated}
	}
	return fate
}

func (s *simulator) draw(run sim.Run) sim.Fate {
	j := s.subject
	p := j.Pods[run.Pod.Name]
	if p.drawn == len(p.Runs) {
		run.Number = j.Runs
		fate := s.fate(run)
		j.Runs, p.Runs = j.Runs+1, append(p.Runs, simulatedRun{fate.Duration, fate.ExitCode})
	}
	next := p.Runs[p.drawn]
	p.drawn++
	return sim.Fate{Duration: next.Duration, ExitCode: next.ExitCode}
}

// abandon stops a Job's Pods, and has the loop hear no more of it.
func (s *simulator) abandon(job jobctl.Job, reason jobctl.Reason) {
	snapshot, _ := s.Observe(context.Background(), job) // a simulation has no errors
	for _, pod := range snapshot.Running {
		_ = s.Delete(context.Background(), job, []jobctl.Deletion{{Name: pod.Name, Reason: reason}})
	}
	s.Forget(job.UID)
}

func (s *simulator) Forget(uid string) {
	s.Cluster.Forget(uid)
	delete(s.deadlines, uid)
	if s.jobs != nil {
		delete(s.jobs, uid)
		s.unsaved[uid] = true
	}
}
