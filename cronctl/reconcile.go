package cronctl

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jobplan/jobplan/jobctl"
)

// Reconcile decides what a CronJob does next. It is a pure function of its arguments, and calling
// it again before Plan.Wake, with the plan's status and the same runs, decides the same.
//
// It decides on anything that an API server would store. It returns an error for settings that no
// validation would pass, for a missing creation time or Snapshot.Now, for a run listed twice, and
// for a zone that was not loaded ([ErrNotLoaded]).
func Reconcile(cronJob CronJob, snapshot Snapshot) (Plan, error) {
	if err := checkInput(&cronJob, &snapshot); err != nil {
		return Plan{}, err
	}
	table, err := timetableOf(&cronJob)
	if err != nil {
		return Plan{}, err
	}
	var room [fewRuns]sighting
	runs, err := sight(room[:0], &snapshot)
	if err != nil {
		return Plan{}, err
	}
	var p planner
	p.start(&cronJob, table, &snapshot)

	p.followSpec()
	p.settle(runs)
	p.noticeTicks()
	p.overtake()
	p.forget(runs)
	p.admit(runs)
	p.endAdoptions(runs)
	p.diff(runs)

	p.finish(&cronJob)
	return p.plan, nil
}

func checkInput(c *CronJob, s *Snapshot) error {
	switch {
	case s.Now.Unix() <= dawn || s.Now.Unix() > dusk:
		return errors.New("cronctl: Snapshot.Now is required, and must be in the years 1 to 9999")
	case c.Status.Err() != nil:
		return c.Status.Err()
	case s.Lag < 0:
		return fmt.Errorf("cronctl: the snapshot's lag, %v, is negative", s.Lag)
	case c.Name == "" || len(c.Name) > maxStoredName:
		return jobctl.FieldErrors{{Path: "metadata.name", Detail: fmt.Sprintf("must have 1 to %d characters", maxStoredName)}}
	case c.Deleting:
		return nil // its runs have to be released, whatever its settings
	}
	var f faults
	f.checkCreated(c.Created)
	f.checkSettings(&c.Spec.Settings)
	return f.err()
}

// planner holds one decision as it is made. The runs are passed beside it, which lets them stay on
// the stack.
type planner struct {
	spec     Settings
	deleting bool
	table    *timetable
	ticks    Schedule

	now, lag  int64 // now is rounded down, and lag up
	wake      int64
	monotonic bool

	marks
	entries []entry
	shared  bool // entries is still the caller's

	// upcoming is the first tick after the cursor, and dueAt is when it comes due.
	upcoming, dueAt int64
	// load counts the runs that take up room, as forget and admit leave them.
	load load

	plan Plan
}

func (p *planner) start(c *CronJob, table *timetable, s *Snapshot) {
	p.spec, p.deleting = c.Spec.Settings, c.Deleting
	p.table, p.ticks = table, table.schedule
	p.now, p.wake, p.monotonic = seconds(s.Now), never, s.Monotonic
	if s.Lag > 0 {
		p.lag = int64((s.Lag-1)/time.Second) + 1
	}
	p.marks = noMarks
	if b := c.Status.Ledger.bookOf(c); b != nil {
		p.marks, p.entries, p.shared = b.marks, b.entries, true
	}
	p.plan.Status = c.Status
	// Without a ledger, as after another controller, the status still says which tick ran last.
	p.moveCursor(max(p.cursor, table.created, seconds(c.Status.LastScheduleTime)))
}

// edit returns an entry for changing.
func (p *planner) edit(i int) *entry {
	p.unshare()
	return &p.entries[i]
}

func (p *planner) unshare() {
	if p.shared {
		p.entries, p.shared = append(make([]entry, 0, len(p.entries)+1), p.entries...), false
	}
}

// reached reports whether t has come. If not, the caller is to be woken then.
func (p *planner) reached(t int64) bool {
	if t > p.now && t <= dusk {
		p.wake = min(p.wake, t)
	}
	return t <= p.now
}

// hold returns why ticks and backfills do not run, or none.
func (p *planner) hold() code {
	switch {
	case p.deleting:
		return deleting
	case p.suspended != none:
		return suspended
	case p.paused != none:
		return paused
	}
	return none
}

func (p *planner) finish(c *CronJob) {
	p.foresee()
	status := &p.plan.Status
	status.NextScheduleTime, status.LastFailureTime = instant(p.next), instant(p.lastFailure)
	status.ConsecutiveFailures, status.Paused = p.failures, reasons[p.paused]
	if old := c.Status.Ledger.bookOf(c); old == nil || old.marks != p.marks || !p.shared && !slices.Equal(old.entries, p.entries) {
		if len(p.entries) == 0 {
			p.entries = nil
		}
		status.Ledger = Ledger{&book{name: c.Name, uid: c.UID, marks: p.marks, entries: slices.Clip(p.entries)}}
	}
	p.plan.Changed = !status.Equal(c.Status)
	p.plan.Wake = instant(p.wake)
}

func (p *planner) report(t Transition) {
	p.plan.Transitions = append(p.plan.Transitions, t)
}

func (p *planner) reportRun(event Event, reason Reason, e *entry) {
	var room [96]byte
	tick := instant(e.tick)
	message := tick.AppendFormat(append(append(append(room[:0], "run "...), e.name...), " for "...), time.RFC3339)
	p.report(Transition{
		Type: event, Reason: reason, Message: string(message),
		Run: e.name, First: tick, Last: tick, Count: 1, Request: e.request,
	})
}

// reportSkipped reports the ticks later than after and up to until, if there are any, and returns
// the last of them or else after.
func (p *planner) reportSkipped(after, until int64, reason Reason, request int64) int64 {
	n := p.ticks.count(after, until)
	if n == 0 {
		return after
	}
	first, last := p.ticks.next(after), p.ticks.latest(until)
	message := "the tick at " + format(first)
	if n > 1 {
		message = fmt.Sprintf("%d ticks from %s to %s", n, format(first), format(last))
	}
	if request != 0 {
		message = fmt.Sprintf("%s, of backfill %d", message, request)
	}
	p.report(Transition{
		Type: Skipped, Reason: reason, Message: message, First: instant(first), Last: instant(last), Count: n, Request: request,
	})
	return last
}

func format(t int64) string { return instant(t).Format(time.RFC3339) }
