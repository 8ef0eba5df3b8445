package cronctl

// admit plans the runs that are due or asked for, as far as there is room for them.
func (p *planner) admit(runs sightings) {
	if p.deleting {
		return
	}
	// A tick that can wait lets a manual run go first. One that cannot would be lost by it.
	if p.spec.Extensions.Queue {
		p.admitManual(runs)
	}
	if p.hold() == none {
		p.admitTicks(runs)
	}
	p.admitManual(runs)
	if p.hold() == none {
		p.admitBackfill(runs)
	}
}

// blocker returns why a run cannot start beside the others, or "". A capacity of 0 is no limit.
func (p *planner) blocker(capacity int) Reason {
	sure := p.load.running + p.load.planned
	switch {
	case capacity > 0 && sure >= capacity:
		return ReasonAlreadyActive
	case capacity > 0 && sure+p.load.doubtful >= capacity, p.load.planned >= MaxPlanned:
		return ReasonRunsUnseen
	}
	return ""
}

// makeRoom is blocker for a run that may replace others, and does so.
func (p *planner) makeRoom(runs sightings) Reason {
	if p.spec.ConcurrencyPolicy != Replace {
		return p.blocker(p.spec.capacity())
	}
	for i := range p.entries {
		if p.entries[i].stopping() {
			continue
		}
		e, state := p.edit(i), dropped
		if e.wasSeen() {
			state = replaced
		}
		e.state, e.since = state, p.now
	}
	p.forget(runs)
	return ""
}

func (p *planner) admitTicks(runs sightings) {
	for p.dueAt <= p.now {
		e := entry{cause: scheduled, tick: p.upcoming, state: planned, since: p.dueAt}
		e.name = runName(p.table.name, &e)
		if r := runs.find(e.name); r != nil {
			p.adopt(runs, e, r)
			continue
		}
		switch wait := p.makeRoom(runs); {
		case wait == "":
			p.open(e)
			p.ran(e.tick)
		case wait == ReasonAlreadyActive && !p.spec.Extensions.Queue:
			p.skip(p.dueBy(p.now), wait)
		default:
			// Even without a queue, no tick is skipped for a run that may not exist.
			p.plan.Wait = wait
			return
		}
	}
}

// adopt deals with a tick whose run is there already: another controller created it, or the status
// that recorded it was lost.
func (p *planner) adopt(runs sightings, e entry, r *sighting) {
	if r.phase == disowned {
		p.skip(e.tick, ReasonNameTaken)
		return
	}
	if r.phase == running {
		p.makeRoom(runs) // it is too late to hold the run back, but not to replace others
		e.state, e.since, r.own = adopted, p.now, true
		p.open(e)
	} else {
		p.reportRun(Planned, ReasonScheduled, &e)
		p.conclude(&outcome{e, r.phase, r.Finished})
	}
	p.ran(e.tick)
}

// endAdoptions makes adopted runs like any other once they have no stray left to replace.
func (p *planner) endAdoptions(runs sightings) {
	stray := func(r sighting) bool { return r.phase == running && !r.own && !r.Deleting }
	if p.spec.ConcurrencyPolicy == Replace && runs.count(stray) > 0 {
		return
	}
	for i := range p.entries {
		if p.entries[i].state == adopted {
			p.edit(i).state = seen
		}
	}
}

func (p *planner) ran(tick int64) {
	p.plan.Status.LastScheduleTime = instant(tick)
	p.moveCursor(tick)
}

func (p *planner) admitManual(runs sightings) {
	if p.manual == none {
		return
	}
	// A run gets to start before a request replaces it.
	wait := ReasonRunsUnseen
	if p.spec.ConcurrencyPolicy != Replace || p.load.planned == 0 {
		wait = p.makeRoom(runs)
	}
	if wait != "" {
		p.plan.Wait = wait
		return
	}
	p.openRequested(runs, manual, p.now, p.trigger)
	p.manual = none
}

func (p *planner) admitBackfill(runs sightings) {
	capacity := p.spec.capacity()
	if capacity == 0 {
		capacity = MaxPlanned
	}
	for p.backfillCursor < p.backfillEnd && p.table.err == nil {
		tick := p.ticks.next(p.backfillCursor)
		if tick > p.backfillEnd {
			p.backfillCursor = p.backfillEnd
			return
		}
		if wait := p.blocker(capacity); wait != "" {
			p.plan.Wait = wait
			return
		}
		p.openRequested(runs, backfill, tick, p.backfill)
		p.backfillCursor = tick
	}
}

// openRequested names the run by the next serial number that no run in sight has.
func (p *planner) openRequested(runs sightings, cause code, tick, request int64) {
	e := entry{cause: cause, tick: tick, request: request, state: planned, since: p.now}
	if p.serial == 0 {
		// An earlier CronJob of the same name may have left its runs behind.
		p.serial = int64(p.table.identity % maxSerial)
	}
	for e.name == "" || runs.find(e.name) != nil {
		p.serial = p.serial%maxSerial + 1
		e.serial = p.serial
		e.name = runName(p.table.name, &e)
	}
	p.open(e)
}

func (p *planner) open(e entry) {
	p.unshare()
	p.entries = append(p.entries, e)
	if e.state == planned {
		p.load.planned++
	}
	p.reportRun(Planned, reasons[e.cause], &e)
}
