package cronctl

import (
	"slices"
	"time"
)

// outcome is a run of the CronJob's own that has been seen to end.
type outcome struct {
	entry
	phase    phase
	finished time.Time
}

// settle brings the ledger up to date with the runs that the snapshot shows. A run is counted as
// its entry is removed, and no entry comes back, so none is counted twice.
func (p *planner) settle(runs sightings) {
	var room [2]outcome
	outcomes := room[:0]
	for i := range p.entries {
		r := runs.find(p.entries[i].name)
		if r == nil {
			continue
		}
		r.own = true
		switch state := p.entries[i].state; {
		case r.phase != running:
			outcomes = append(outcomes, outcome{p.entries[i], r.phase, r.Finished})
			p.edit(i).state = none
		case state == dropped:
			p.edit(i).state = replaced
		case !p.entries[i].wasSeen():
			e := p.edit(i)
			e.state, e.since = seen, p.now
		}
	}
	if len(outcomes) > 0 {
		p.compact()
		slices.SortStableFunc(outcomes, func(a, b outcome) int { return a.finished.Compare(b.finished) })
		for i := range outcomes {
			p.count(&outcomes[i])
		}
	}
	for _, r := range runs.all {
		// Failures get no such sweep: once its entry is gone, a replaced run would pass for one.
		if r.phase == succeeded {
			p.noteSuccess(seconds(r.Finished))
		}
	}
}

func (p *planner) noteSuccess(at int64) {
	if last := &p.plan.Status.LastSuccessfulTime; at > seconds(*last) {
		*last = instant(at)
	}
}

// count takes an outcome into the failures in a row.
func (p *planner) count(o *outcome) {
	switch p.conclude(o) {
	case ReasonSucceeded:
		p.failures = 0
	case ReasonFailed:
		p.failures++
		if limit := int64(p.spec.Extensions.PauseAfterFailures); limit > 0 && p.failures >= limit && p.paused == none {
			p.pause(tooManyFailures, p.failures, "failed runs in a row")
		}
	}
}

// conclude reports how a run ended, and records when.
func (p *planner) conclude(o *outcome) Reason {
	finished := p.now
	if !o.finished.IsZero() {
		finished = seconds(o.finished)
	}
	event, reason := Ended, ReasonFailed
	switch {
	case o.phase == disowned && o.wasSeen():
		reason = ReasonMissing
	case o.phase == disowned:
		event, reason = Withdrawn, ReasonNameTaken
	case o.phase == succeeded:
		reason = ReasonSucceeded
		p.noteSuccess(finished)
	case o.stopping():
		reason = ReasonReplaced // it has not failed, whatever it exits with
	default:
		p.lastFailure = max(p.lastFailure, finished)
	}
	p.reportRun(event, reason, &o.entry)
	return reason
}

// overtake gives up creating the runs that should no longer start. Each may exist all the same, so
// it keeps its entry, and its room, until the snapshot has had time to show it.
func (p *planner) overtake() {
	for i := range p.entries {
		e := &p.entries[i]
		if e.state != planned || e.cause != scheduled && !p.deleting {
			continue
		}
		why := p.hold()
		if why == none && p.tooLate(e.since) {
			why = late
		}
		if why != none {
			e = p.edit(i)
			e.state, e.since = why, p.now
		}
	}
}

// load counts the runs that take up room.
type load struct {
	running  int // seen, and unfinished
	planned  int // to be created, or created and not yet seen
	doubtful int // not seen, and either gone or hidden by the lag
}

// forget removes the entries of runs that the snapshot would show by now if they existed, and
// counts the load that remains.
func (p *planner) forget(runs sightings) {
	p.load = load{running: runs.count(func(r sighting) bool { return r.phase == running })}
	gone := false
	for i := range p.entries {
		switch e := &p.entries[i]; {
		case e.state == planned:
			p.load.planned++
		case runs.find(e.name) != nil:
		case p.lag > 0 && p.now < p.shownBy(e) && (!p.monotonic || !e.wasSeen()):
			p.load.doubtful++
			if e.since > p.now {
				p.edit(i).since = p.now // the clock has stepped back, which does not lengthen the lag
			}
		default:
			event := Withdrawn
			if e.wasSeen() {
				event = Ended
			}
			p.reportRun(event, reasons[e.state], e)
			p.edit(i).state, gone = none, true
		}
	}
	if gone {
		p.compact()
	}
}

// shownBy returns the time from which every snapshot shows the run, if it exists. It was created,
// if at all, before its entry last changed, which was less than a second after since.
func (p *planner) shownBy(e *entry) int64 { return e.since + 1 + p.lag }

func (p *planner) compact() {
	p.entries = slices.DeleteFunc(p.entries, func(e entry) bool { return e.state == none })
}
