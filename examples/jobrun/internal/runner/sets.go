package runner

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/examples/manifest"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobset"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// JobSet is a set of a manifest.
type JobSet struct {
	jobset.JobSet
	// Deleted says why the set is gone.
	Deleted string
	// Pods, at the end, counts the Pods of each role, over all the attempts that this run has known.
	Pods map[string]*PodCounts

	subject
	// runs says how far each child has got in its role's script. It is a stored form.
	runs    map[string]int
	unsaved bool
	// attempts has the patience of a simulation with each child.
	attempts map[string]*patience
}

// jobSet is job for a set.
func (r *Runner) jobSet(o *drive.Object) *JobSet {
	s := r.jobSets[o.Key]
	if s == nil {
		s = &JobSet{Deleted: o.Deleted, subject: r.newSubject("jobset", o.JobSet.Name, o),
			Pods: map[string]*PodCounts{}, runs: map[string]int{}, attempts: map[string]*patience{}}
		for _, role := range o.JobSet.Spec.ReplicatedJobs {
			s.Pods[role.Name] = &PodCounts{}
		}
		if r.state != nil {
			maps.Copy(s.runs, r.state.runs[o.JobSet.UID])
		}
		r.jobSets[o.Key] = s
	}
	s.JobSet = *o.JobSet
	r.result.Failed = r.result.Failed || s.Status.TerminalState == jobset.Failed
	return s
}

// podTemplate returns what the Job's Pods are made from. Those of a set's child have its place in the set
// as annotations too.
func (j *Job) podTemplate() manifest.PodTemplate {
	if j.Set == nil {
		return j.pod
	}
	pod, annotations := j.rolePods[j.Role], map[string]string{}
	maps.Copy(annotations, pod.Metadata.Annotations)
	for key, value := range j.Spec.Template.Metadata.Labels {
		if strings.HasPrefix(key, "jobset.sigs.k8s.io/") {
			annotations[key] = value
		}
	}
	pod.Metadata.Annotations = annotations
	return pod
}

// fate gives a set's child the next entry of its role's script, however often it has been restarted.
func (r *Runner) fate(run sim.Run) sim.Fate {
	j := r.jobs[run.UID]
	if j.Set == nil {
		return r.Fates(run)
	}
	run.Number, j.Set.unsaved = j.Set.runs[j.Name], true
	j.Set.runs[j.Name]++
	if script := r.RoleFates[j.Role]; script != nil {
		return script(run)
	}
	return r.Fates(run)
}

func (r *Runner) onSetTransition(s *JobSet, o *drive.Object, event Event) {
	switch jobctl.State(event.What) {
	case jobset.Started, jobset.Suspended, jobset.Resumed:
		event.Reason, event.Detail = "", ""
	case jobset.RestartingJobSet, jobset.RestartingJob:
		event.Tone = Waiting
	case jobset.Completed:
		event.Tone = Good
	case jobset.Failed:
		event.Tone = Bad
	case drive.Deleted:
		if s.Deleted != "" { // in an earlier run
			return
		}
		event.What, s.Deleted = "deleted", o.Deleted
	case drive.Removed:
		return
	}
	r.say(&s.subject, event)
}

// afterSetStep leaves it to the set's children to keep the run going, unless the set waits for a time.
func (r *Runner) afterSetStep(s *JobSet, o *drive.Object) time.Time {
	switch wait := jobset.Reason(o.Wait); {
	case s.wait == o.Wait:
	case wait == jobset.ReasonSuspended:
		r.say(&s.subject, Event{What: stalled, Reason: o.Wait, Tone: Unfinished})
	case wait == jobset.ReasonRestartDelay:
		r.say(&s.subject, Event{What: "waiting", Reason: o.Wait, Tone: Waiting})
	}
	var until time.Time
	if o.Wait == string(jobset.ReasonRestartDelay) && s.Spec.ActiveDeadlineSeconds == nil {
		until = o.Wake
	}
	r.expect(&s.subject, !o.Wake.IsZero() && (r.simulated() || !o.Finished()), o.Wait, until)
	return o.Wake
}

// restartsForEver counts a new attempt of a simulated child, and reports whether there is no end to them.
func (r *Runner) restartsForEver(j *Job) bool {
	s := j.Set
	p := s.attempts[j.Name]
	if p == nil {
		p = &patience{}
		s.attempts[j.Name] = p
	}
	p.failures++
	if p.failures <= fruitlessRounds || p.failures <= restartAllowance(&s.Spec) {
		return false
	}
	// A restart of the whole set starts its deadline afresh.
	deadline := s.Spec.ActiveDeadlineSeconds
	timeWillTell := r.end.Before(LastTime) || deadline != nil && *deadline <= farthestDeadline && int(s.Status.Restarts) == p.settled
	if !timeWillTell || r.now().Equal(p.since) {
		return true
	}
	*p = patience{settled: int(s.Status.Restarts), since: r.now()}
	return false
}

// restartAllowance returns how many attempts a child may have while its set does not end.
func restartAllowance(spec *jobset.Spec) int64 {
	n := int64(fruitlessRounds)
	add := func(limit *int32) {
		if limit != nil && *limit <= farthestLimit {
			n += int64(*limit)
		}
	}
	if spec.FailurePolicy != nil {
		add(&spec.FailurePolicy.MaxRestarts)
	}
	for _, role := range spec.Extensions.Roles {
		add(role.MaxRestarts)
		add(role.MaxRestartsPerJob)
	}
	return n
}

// checkRoleFates refuses a script that no Pod would follow.
func checkRoleFates(scripts map[string]sim.Fates, objects []manifest.Object) error {
	unknown := maps.Clone(scripts)
	for i := range objects {
		if set := objects[i].JobSet; set != nil {
			for _, role := range set.ReplicatedJobs {
				delete(unknown, role.Name)
			}
		}
	}
	if len(unknown) > 0 {
		return fmt.Errorf("--pods: no JobSet in the files has a role named %.80q", slices.Sorted(maps.Keys(unknown))[0])
	}
	return nil
}
