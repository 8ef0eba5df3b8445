package jobtest

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/jobplan/jobplan/internal/optional"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// Checker judges the histories of Jobs. It shares no decision with the planner, and
// reads no ledger and nothing into names, so it can judge any controller.
//
// The events that it needs are Created and Ended for each Pod, Deleted for one that is
// told to stop, and Finished. Others sharpen it, and an invariant that is about a kind
// of event, such as Counted, holds of a history that has none. The exception is
// AllReleased.
type Checker struct {
	// Spec is the Job's spec at the start, with or without its defaults.
	Spec jobctl.Spec
	// Invariants are those to check. None means all.
	Invariants Invariant
	// Lag is the most by which the controller's actions may trail the events that they
	// rest on. It is 0 for one that sees all at once and acts in no time.
	Lag time.Duration
	// Batch is how much longer the controller may let changes gather before it looks.
	Batch time.Duration
	// Pool, unless it is 0, is the most Pods that all Jobs together may have. A Job with
	// no Shared event may then wait for as long as the pool is full, or any Job is a gang.
	Pool int
}

// Check returns a *Violation for the first invariant that the events break, or nil. For
// events that make no sense, such as the end of a Pod that never began, it returns
// another error.
//
// Events with different UIDs or Job names are of different Jobs, and each Job is judged
// alone. A Job whose first event is Edited starts with that spec, and not the Checker's.
func (c Checker) Check(events []sim.Event) error {
	if c.Lag < 0 {
		return errors.New("jobtest: the Checker's Lag is negative")
	}
	idle := c.idleTimes(events)
	for _, positions := range byJob(events) {
		if err := c.checkJob(events, positions, idle); err != nil {
			return err
		}
	}
	return c.checkPool(events)
}

// byJob returns the positions of each Job's events. A history without any is of one Job.
func byJob(events []sim.Event) [][]int {
	jobs, numbers := [][]int{nil}, map[string]int{}
	for i := range events {
		id := cmp.Or(events[i].UID, events[i].Job)
		if _, known := numbers[id]; !known {
			numbers[id] = len(numbers)
		}
		if numbers[id] == len(jobs) {
			jobs = append(jobs, nil)
		}
		jobs[numbers[id]] = append(jobs[numbers[id]], i)
	}
	return jobs
}

func (c Checker) checkJob(events []sim.Event, positions []int, idle []period) error {
	a := audit{chosen: cmp.Or(c.Invariants, AllInvariants), lag: c.Lag, byName: map[string]*podRecord{}}
	a.batch, a.shareUnknown, a.idle = c.Batch, c.Pool > 0, idle
	a.earliestStart = -c.Lag // the first event can trail the start
	if len(positions) > 0 && events[positions[0]].Kind == sim.Edited {
		a.takeUp(cmp.Or(events[positions[0]].Spec, &c.Spec))
	} else {
		a.takeUp(&c.Spec)
	}
	for k := 0; k < len(positions) && a.violation == nil; k++ {
		verdictFirst(events, positions[k:])
		i := positions[k]
		if events[i].Time.Before(events[positions[max(k-1, 0)]].Time) {
			return fmt.Errorf("jobtest: event %d (%v) is earlier than the one before it", i, events[i])
		}
		a.now, a.event, a.position = events[i].Time.Sub(events[positions[0]].Time), &events[i], i
		if err := a.record(&events[i]); err != nil {
			return fmt.Errorf("jobtest: event %d (%v) %w", i, events[i], err)
		}
	}
	a.checkEnd()
	if a.violation == nil {
		return nil
	}
	return a.violation
}

// verdictFirst puts a verdict ahead of counts that were saved with it, which it can explain.
func verdictFirst(events []sim.Event, positions []int) {
	first := &events[positions[0]]
	for k := 1; first.Kind == sim.Counted && k < len(positions) && events[positions[k]].Time.Equal(first.Time); k++ {
		switch events[positions[k]].Kind {
		case sim.Judged, sim.Finished:
			counted := positions[0]
			copy(positions, positions[1:k+1])
			positions[k] = counted
			return
		case sim.Deleted, sim.Released: // a controller may report these before the verdict that they follow from
		default:
			return
		}
	}
}

// audit is one call of Check. Its times run from the first event.
//
// What a controller knew at any moment is hidden, so the audit keeps two bounds: what
// it can have counted, and what it must have. An invariant breaks only if it breaks for
// everything in between.
type audit struct {
	chosen          Invariant
	lag, batch, now time.Duration
	violation       *Violation
	// event is the latest, and position its place in the history.
	event    *sim.Event
	position int

	terms terms
	// most has the highest limits of all the Job's specs so far, and least the shortest timeouts.
	most  struct{ parallelism, backoffLimit int }
	least timeouts

	pods    []*podRecord
	byName  map[string]*podRecord
	indexes map[int32]*indexRecord
	bounds
	conduct
	sharing
	pace
}

// broke notes a violation, unless there is one already or nobody asked.
func (a *audit) broke(i Invariant, format string, args ...any) {
	if a.violation == nil && a.chosen&i != 0 {
		a.violation = &Violation{Invariant: i, Event: optional.Or(a.event, sim.Event{}), Position: a.position, After: a.now}
		a.violation.Detail = fmt.Sprintf(format, args...)
	}
}

func (a *audit) record(e *sim.Event) error {
	a.checkPrompt(e)
	a.checkBusy(e)
	switch e.Kind {
	case sim.Created:
		a.hasRun = true
		a.acts()
		a.checkCreation(e)
		a.checkShare(e)
		a.add(e)
	case sim.Adopted:
		a.add(e)
	case sim.Edited:
		if e.Spec == nil {
			return errors.New("has no Spec")
		}
		a.edit(e.Spec)
	case sim.Shared:
		a.setShare(e.Share)
	case sim.JobDeleted:
		a.deleting = true
		a.disturb()
	case sim.Counted:
		a.acts()
		a.checkCounts(int(e.Successes), int(e.Failures))
	case sim.Judged:
		a.judge(e)
	case sim.Finished:
		a.judge(e)
		a.finish()
	case sim.Faulted:
		// A wrong clock may have passed the Job's start again while nobody looked.
		a.heldUp, a.going = true, a.going && !a.clockJumped
		if a.shareUnknown {
			a.disturb() // a Pod may have been stopped for the share, and not deleted
		}
		if e.Spec != nil {
			a.least.terminating = min(a.least.terminating, read(e.Spec).terminating)
		}
	case sim.ClockSet:
		a.setClock()
	case sim.Started, sim.Restarted, sim.Deleted, sim.Ended, sim.Disowned, sim.Released:
		return a.recordOfPod(e)
	default:
		return errors.New("is of an unknown kind")
	}
	return nil
}

func (a *audit) recordOfPod(e *sim.Event) error {
	p := a.byName[e.Pod]
	switch {
	case p == nil:
		return errors.New("is about a Pod that was neither created nor adopted")
	case e.Kind == sim.Released:
		p.released = true
	case p.over && e.Kind == sim.Deleted: // too late to matter
	case p.over:
		return errors.New("is about a Pod that has ended")
	case e.Kind == sim.Started:
		p.started = a.now
	case e.Kind == sim.Restarted:
		a.restarts++
	case e.Kind == sim.Deleted:
		a.checkTimedOut(p, e.Reason)
		a.notePossibleFailure(p, e)
		a.notePreemption(p, e)
		a.delete(p, e.Reason)
	default:
		a.notePossibleFailure(p, e)
		a.notePreemption(p, e)
		a.end(p, e)
	}
	return nil
}
