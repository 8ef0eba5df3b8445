package cronctl

import "slices"

// diff turns the difference between the ledger and the snapshot into actions. It decides nothing
// new, so whatever a caller leaves undone comes back.
func (p *planner) diff(runs sightings) {
	// Runs that the ledger does not know are replaced for as long as their successor is unseen.
	replacing := false
	for i := range p.entries {
		e := &p.entries[i]
		if e.state == planned {
			p.create(e)
			replacing = replacing || p.spec.ConcurrencyPolicy == Replace && e.cause != backfill
		} else if r := runs.find(e.name); r != nil {
			r.stopping = e.stopping()
		} else {
			p.reached(p.shownBy(e))
			if e.stopping() {
				p.delete(e.name, ReasonReplaced)
			}
		}
	}
	for i := range runs {
		r := &runs[i]
		if r.phase == running && !r.own {
			r.stopping = replacing
		}
		if r.phase == running && r.stopping && !r.Deleting {
			p.delete(r.Name, ReasonReplaced)
		}
		if !r.Released && r.phase != disowned && (r.phase != running || r.Deleting || r.stopping || p.deleting) {
			p.plan.Release = append(p.plan.Release, r.Name)
		}
	}
	p.trim(runs, succeeded, p.spec.SuccessfulJobsHistoryLimit)
	p.trim(runs, failed, p.spec.FailedJobsHistoryLimit)
	p.listActive(runs)
}

func (p *planner) create(e *entry) {
	p.plan.Create = append(p.plan.Create, Creation{Name: e.name, Tick: instant(e.tick), Reason: reasons[e.cause], Request: e.request})
	if e.cause == scheduled {
		p.wakeAtDeadline(e.since)
	}
}

func (p *planner) delete(name string, reason Reason) {
	p.plan.Delete = append(p.plan.Delete, Deletion{name, reason})
}

// trim deletes the oldest runs of a history. The status that is saved first has no entry for any of
// them, so none can be planned again.
func (p *planner) trim(runs sightings, ending phase, limit *int32) {
	if limit == nil || *limit < 0 {
		return
	}
	var room [8]*Run
	history := room[:0]
	for _, r := range runs {
		if r.phase == ending && !r.Deleting {
			history = append(history, r.Run)
		}
	}
	if surplus := len(history) - int(*limit); surplus > 0 {
		slices.SortFunc(history, byAge)
		for _, r := range history[:surplus] {
			p.delete(r.Name, ReasonHistoryLimit)
		}
	}
}

// listActive keeps the status's own list if it is still right.
func (p *planner) listActive(runs sightings) {
	var room [8]RunRef
	active := room[:0]
	for _, r := range runs {
		if r.phase == running && !r.stopping {
			active = append(active, RunRef{r.Name, r.UID})
		}
	}
	if !slices.Equal(active, p.plan.Status.Active) {
		p.plan.Status.Active = append([]RunRef(nil), active...)
	}
}
