package runner

import (
	"context"
	"strings"
	"time"

	"github.com/jobplan/jobplan/examples/process"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// Reporter is told what happens. Pod, Output, Pace and Note may be called from other
// goroutines. Any text may come from a manifest or a Pod. In real time, only Pace may wait.
type Reporter interface {
	// JobAdded comes before all else about a Job, and JobDone once neither its status
	// nor its Pods will change. A run can end before that.
	JobAdded(*Job)
	JobDone(*Job)
	Event(Event)
	Pod(sim.Event)
	Output(process.Line)
	// Pace slows a Pod whose output is not being read.
	Pace(context.Context)
	// Note is about the run as a whole, and no part of its result.
	Note(string)
	// Progress comes whenever the run has nothing to do but wait.
	Progress(Progress)
}

// Event is something that happened to an object, or to the run.
type Event struct {
	Time time.Time
	// Object is such as "job/pi", or empty for the run.
	Object string
	// What happened, why, and anything more that there is to say.
	What, Reason, Detail string
	Tone                 Tone
}

// Tone says what kind of news an Event is.
type Tone uint8

// The tones.
const (
	Plain Tone = iota
	Good
	Bad
	Waiting
	// Unfinished explains why work is left undone. No status says so.
	Unfinished
)

// Progress is how the run stands.
type Progress struct {
	Now time.Time
	PodCounts
	// Wanted is the successes that finish the run, or 0 if there is no such number.
	Wanted int64
	// Object, if any, waits for Reason. Until is zero if it is not known for how long.
	Object, Reason string
	Until          time.Time
}

// PodCounts counts Pods. Only a role counts those that were Stopped without an outcome.
type PodCounts struct{ Succeeded, Running, Failed, Stopped int64 }

// Result is how the objects of the manifests stand at the end.
type Result struct {
	Now      time.Time
	Jobs     []*Job
	CronJobs []*CronJob
	JobSets  []*JobSet
	// Failed says that a Job was given up, or that a set or a Job outside any set has failed, in this run or
	// as the state has it.
	Failed bool
}

func (r *Runner) say(s *subject, event Event) {
	event.Time, event.Object = r.now(), s.label
	r.Reporter.Event(event)
}

func (r *Runner) announce(text string) {
	r.Reporter.Event(Event{Time: r.now(), What: text, Tone: Unfinished})
}

// count adds a Job's Pods to the progress and to its role, or with a sign of -1 takes them off.
func (r *Runner) count(j *Job, sign int64) {
	r.progress.add(&j.Status, sign)
	if j.Set != nil {
		j.Set.Pods[j.Role].add(&j.Status, sign)
	}
}

func (p *PodCounts) add(s *jobctl.Status, sign int64) {
	p.Succeeded += sign * int64(s.Succeeded)
	p.Failed += sign * int64(s.Failed)
	p.Running += sign * int64(s.Active+s.Terminating)
}

func (r *Runner) reportProgress(now time.Time) {
	p := r.progress
	p.Now = now
	if s := r.waiting; s != nil {
		p.Object, p.Reason, p.Until = s.label, s.wait, s.until
	} else if !r.simulated() { // virtual time does not stay to wait for a tick
		for _, c := range r.result.CronJobs {
			if c.busy && (p.Object == "" || c.until.Before(p.Until)) {
				p.Object, p.Reason, p.Until = c.label, "next tick", c.until
			}
		}
	}
	r.Reporter.Progress(p)
}

// wanted returns the number of successes that finish the run, or 0.
func (r *Result) wanted() (n int64) {
	for _, j := range r.Jobs {
		if j.Spec.Completions == nil || len(r.CronJobs)+len(r.JobSets) > 0 {
			return 0
		}
		n += wanted(&j.Spec)
	}
	return n
}

// wanted returns the number of successes that finish a Job, or 0 for a work queue.
func wanted(spec *jobctl.Spec) int64 {
	switch {
	case spec.Completions == nil:
		return 0
	case spec.Extensions.Indexes != nil:
		return int64(spec.Extensions.Indexes.Len())
	}
	return int64(*spec.Completions)
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// Span writes a duration for people: 5m rather than 5m0s, and no more digits than matter.
func Span(d time.Duration) string {
	unit := time.Millisecond
	if d >= time.Minute {
		unit = time.Second
	}
	text := d.Round(unit).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
