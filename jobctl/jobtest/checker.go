package jobtest

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// Checker judges the history of one Job. It shares no decision with the planner, and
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
}

// Check returns a *Violation for the first invariant that the events break, or nil. For
// events that make no sense, such as the end of a Pod that never began, it returns
// another error.
func (c Checker) Check(events []sim.Event) error {
	if c.Lag < 0 {
		return errors.New("jobtest: the Checker's Lag is negative")
	}
	a := audit{chosen: cmp.Or(c.Invariants, AllInvariants), lag: c.Lag, byName: map[string]*podRecord{}}
	a.earliestStart = -c.Lag // the first event can trail the start
	a.takeUp(&c.Spec)
	for i := range events {
		e := &events[i]
		if e.Time.Before(events[max(i-1, 0)].Time) {
			return fmt.Errorf("jobtest: event %d (%v) is earlier than the one before it", i, e)
		}
		a.now = e.Time.Sub(events[0].Time)
		if err := a.record(e); err != nil {
			return fmt.Errorf("jobtest: event %d (%v) %w", i, e, err)
		}
		if a.violation != nil {
			a.violation.Event, a.violation.Position = *e, i
			return a.violation
		}
	}
	if a.checkEnd(); a.violation == nil {
		return nil
	}
	if last := len(events) - 1; last >= 0 {
		a.violation.Event, a.violation.Position = events[last], last
	}
	return a.violation
}

// audit is one call of Check. Its times run from the first event.
//
// What a controller knew at any moment is hidden, so the audit keeps two bounds: what
// it can have counted, and what it must have. An invariant breaks only if it breaks for
// everything in between.
type audit struct {
	chosen    Invariant
	lag, now  time.Duration
	violation *Violation

	terms terms
	// most is the peak of each limit, and least its low, over all specs so far.
	most  struct{ parallelism, backoffLimit int }
	least timeouts

	pods    []*podRecord
	byName  map[string]*podRecord
	indexes map[int32]*indexRecord
	bounds
	course
}

// broke notes a violation, unless there is one already or nobody asked.
func (a *audit) broke(i Invariant, format string, args ...any) {
	if a.violation == nil && a.chosen&i != 0 {
		a.violation = &Violation{Invariant: i, After: a.now, Detail: fmt.Sprintf(format, args...)}
	}
}

func (a *audit) record(e *sim.Event) error {
	a.checkPrompt(e)
	switch e.Kind {
	case sim.Created:
		a.acts()
		a.checkCreation(e)
		a.add(e)
	case sim.Adopted:
		a.add(e)
	case sim.Edited:
		if e.Spec == nil {
			return errors.New("has no Spec")
		}
		a.edit(e.Spec)
	case sim.JobDeleted:
		a.deleting = true
		a.upset()
	case sim.Counted:
		a.acts()
		a.checkCounts(int(e.Successes), int(e.Failures))
	case sim.Judged:
		a.judge(e)
	case sim.Finished:
		a.judge(e)
		a.finish()
	case sim.Faulted:
		if a.heldUp = true; e.Spec != nil {
			a.least.terminating = min(a.least.terminating, read(e.Spec).terminating)
		}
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
		a.delete(p, e.Reason)
	default:
		a.end(p, e)
	}
	return nil
}
