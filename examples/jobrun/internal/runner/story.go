package runner

import (
	"fmt"
	"time"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/jobctl"
)

// This file turns what the loop reports into the events of a run.

const stalled = "can make no more progress"

func (r *Runner) onTransition(o drive.Object, t drive.Transition) {
	event := Event{What: t.Type, Reason: t.Reason, Detail: t.Message}
	if o.CronJob != nil {
		switch cronctl.Event(t.Type) {
		case cronctl.Ended:
			return // the Job has said so
		case cronctl.Skipped, cronctl.Withdrawn, cronctl.Paused, cronctl.Warning:
			event.Tone = Waiting
		}
		r.say(&r.cronJob(&o).subject, event)
		return
	}
	if o.JobSet != nil {
		r.onSetTransition(r.jobSet(&o), &o, event)
		return
	}

	j := r.job(&o)
	switch jobctl.State(t.Type) {
	case jobctl.Started, jobctl.Suspended, jobctl.Resumed:
		event.Reason, event.Detail = "", "" // they would say the same again
	case jobctl.SuccessCriteriaMet, jobctl.FailureTarget:
		if o.Finished() {
			return
		}
	case jobctl.Complete:
		event.Tone = Good
	case jobctl.Failed:
		event.Tone = Bad
	case drive.Deleted:
		if j.Deleted != "" { // in an earlier run
			return
		}
		event.What, j.Deleted = "deleted", o.Deleted
	case drive.Removed:
		r.setIdle(j)
		r.markDone(j)
		r.expect(&j.subject, false, "", time.Time{})
		delete(r.jobs, j.UID)
		return
	}
	r.say(&j.subject, event)
}

func (r *Runner) afterStep(o drive.Object) time.Time {
	switch {
	case o.Err != nil:
		r.stop(fmt.Errorf("%s: %w", o.Key, o.Err))
		return o.Wake
	case o.Job != nil:
		return r.afterJobStep(r.job(&o), &o)
	case o.JobSet != nil:
		return r.afterSetStep(r.jobSet(&o), &o)
	}
	c, busy := r.cronJob(&o), !o.Wake.IsZero()
	// A CronJob that waits for one of its Jobs goes on when that does.
	held := o.Wait != "" && o.Wait != string(cronctl.ReasonAlreadyActive) && o.Wait != string(cronctl.ReasonRunsUnseen)
	if !busy && held && c.wait != o.Wait {
		r.say(&c.subject, Event{What: stalled, Reason: o.Wait, Tone: Unfinished})
	}
	r.expect(&c.subject, busy, o.Wait, o.Wake)
	return o.Wake
}

func (r *Runner) afterJobStep(j *Job, o *drive.Object) (wake time.Time) {
	r.afterGathering(j)
	wait := jobctl.Reason(o.Wait)
	wake, until := o.Wake, o.Wake
	busy := !o.Finished() && !drive.Stalled(jobctl.Plan{Status: j.Status, Wait: wait, Wake: wake})
	switch {
	case o.Deleted != "":
		busy = wait != ""
	case o.Finished():
		r.markDone(j)
		busy = r.simulated() && !wake.IsZero() // nobody would sit through a time to live, but virtual time is free
	case j.endless || r.simulated() && r.hopeless(j):
		r.giveUp(j)
		busy, wake = false, time.Time{}
	case j.Set != nil && wait == jobctl.ReasonSuspended: // its set says so, or is about to resume it
	case !busy && j.wait != o.Wait:
		r.say(&j.subject, Event{What: stalled, Reason: o.Wait, Tone: Unfinished})
	case wait == jobctl.ReasonRetryDelay:
		until, wake = r.awaitRetry(j, wake)
	}
	r.expect(&j.subject, busy, o.Wait, until)
	return wake
}

// expect records what is to come of an object.
func (r *Runner) expect(s *subject, busy bool, wait string, until time.Time) {
	if s.busy {
		r.busy--
	}
	if busy {
		r.busy++
	}
	s.busy, s.wait, s.until = busy, wait, until
	if wait != "" && busy {
		r.waiting = s
	} else if r.waiting == s {
		r.waiting = nil
	}
}
