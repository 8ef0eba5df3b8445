package runner

import (
	"fmt"
	"time"

	"github.com/jobplan/jobplan/jobctl/sim"
)

// A step costs time for each Pod of its Job, so a step for each Pod that ends would be quadratic.
// A simulation therefore gathers the events of a Job that is wider than exactWidth. In real time,
// the loop pauses between the steps of a large Job.
const (
	// A step comes once one Pod in gatherShare has had an event, and an event waits for at most
	// that share of its Pod's age.
	gatherShare = 100
	// So many steps come on time for events that may change a decision, before any comes late.
	promptSteps = 100
)

// gathering is what has happened to a wide Job's Pods since its last step.
type gathering struct {
	created map[string]time.Time // of each Pod that runs
	events  int
	// first is the time of the first event that may change a decision, and due is when the step has
	// to come for such events. Both are zero if there is none.
	first, due time.Time
	// steps counts the Job's steps for such events.
	steps int
}

// gather takes in an event.
func (j *Job) gather(event sim.Event) {
	// A ready timeout starts when a container exits, of which there is no event.
	if width(&j.Spec) <= exactWidth || j.Spec.Extensions.ReadyTimeoutSeconds != nil {
		return
	}
	if j.gathered == nil {
		j.gathered = &gathering{created: map[string]time.Time{}}
	}
	g := j.gathered
	if event.Kind == sim.Created {
		g.created[event.Pod] = event.Time
	}
	due := event.Time
	if created, known := g.created[event.Pod]; known && g.steps >= promptSteps {
		due = due.Add(event.Time.Sub(created) / gatherShare)
	}
	if event.Kind == sim.Ended {
		delete(g.created, event.Pod)
	}
	g.events++
	switch {
	case event.Kind == sim.Ended && !event.Failed && j.onlyCountsSuccesses():
	case g.first.IsZero():
		g.first, g.due = event.Time, due
	case due.Before(g.due):
		g.due = due
	}
}

// onlyCountsSuccesses reports whether nothing follows from a Pod's success, unless it is the last:
// no Pod is left to start, and no rule can end the Job early.
func (j *Job) onlyCountsSuccesses() bool {
	begun := int64(j.Status.Succeeded) + int64(j.Status.Active) + int64(j.Status.FailedIndexes.Len())
	return j.wait == "" && j.Spec.SuccessPolicy == nil && begun >= wanted(&j.Spec)
}

// stepBy returns by when a Job whose Pods have just changed has to be stepped. Zero is no limit.
func (r *Runner) stepBy(uid string) time.Time {
	j := r.jobs[uid]
	if j == nil || j.gathered == nil || j.gathered.events == 0 || j.gathered.events*gatherShare >= int(j.Status.Active) {
		return r.now()
	}
	return j.gathered.due
}

// afterGathering starts afresh after a step, and tells the user of the first that came late.
func (r *Runner) afterGathering(j *Job) {
	g := j.gathered
	if g == nil {
		return
	}
	if !g.first.IsZero() {
		g.steps++
		if g.first.Before(r.now()) && !r.steppedLate {
			r.steppedLate = true
			r.Reporter.Note(fmt.Sprintf("%s has over %d Pods at once, which end at different times: to save time, "+
				"what follows from a Pod's end is simulated late, by up to 1%% of the Pod's age", j.label, exactWidth))
		}
	}
	g.events, g.first, g.due = 0, time.Time{}, time.Time{}
}
