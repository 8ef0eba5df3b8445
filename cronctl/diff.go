package cronctl

import (
	"slices"
	"strings"
)

// diff turns the difference between the ledger and the snapshot into actions. It decides nothing
// new, so whatever a caller leaves undone comes back.
func (p *planner) diff(runs sightings) {
	// Strays, the runs that the ledger does not know, are replaced while their successor is unseen
	// or newly adopted.
	replacing := false
	for i := range p.entries {
		e := &p.entries[i]
		if e.state == planned {
			p.create(e)
			replacing = replacing || p.spec.ConcurrencyPolicy == Replace && e.cause != backfill
		} else if r := runs.find(e.name); r != nil {
			r.stopping, replacing = e.stopping(), replacing || e.state == adopted
		} else {
			p.reached(p.shownBy(e))
			if e.stopping() {
				p.delete(e.name, ReasonReplaced)
			}
		}
	}
	for i := range runs.all {
		r := &runs.all[i]
		if r.phase == running && !r.own {
			r.stopping = replacing
		}
		if r.phase == running && r.stopping && !r.Deleting {
			p.delete(r.Name, ReasonReplaced)
		}
		if !r.Released && r.phase != disowned && (!r.active() || r.Deleting || p.deleting) {
			p.plan.Release = append(p.plan.Release, r.Name)
		}
	}
	slices.SortFunc(p.plan.Delete, func(a, b Deletion) int { return strings.Compare(a.Name, b.Name) })
	slices.Sort(p.plan.Release)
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
	kept := func(r sighting) bool { return r.phase == ending && !r.Deleting }
	size := runs.count(kept)
	if size <= int(*limit) {
		return
	}
	history := make([]*Run, 0, size)
	for _, r := range runs.all {
		if kept(r) {
			history = append(history, r.Run)
		}
	}
	surplus := size - int(*limit)
	if surplus == 1 { // as after each run, however long the history
		history[0] = slices.MinFunc(history, byAge)
	} else {
		slices.SortFunc(history, byAge)
	}
	p.plan.Delete = slices.Grow(p.plan.Delete, surplus)
	for _, r := range history[:surplus] {
		p.delete(r.Name, ReasonHistoryLimit)
	}
}

// byAge orders a history from the run to be trimmed first. One that never started goes last.
func byAge(a, b *Run) int {
	if a.Started.IsZero() != b.Started.IsZero() {
		return b.Started.Compare(a.Started)
	}
	if order := a.Started.Compare(b.Started); order != 0 {
		return order
	}
	return strings.Compare(a.Name, b.Name)
}

// listActive keeps the status's own list if it is still right.
func (p *planner) listActive(runs sightings) {
	old, size := p.plan.Status.Active, runs.count(sighting.active)
	right := len(old) == size
	for i := 0; right && i < size; i++ {
		r := runs.find(old[i].Name)
		right = r != nil && r.active() && r.UID == old[i].UID && (i == 0 || old[i-1].Name < r.Name)
	}
	if right {
		return
	}
	active := slices.Grow([]RunRef(nil), size)
	for _, r := range runs.all {
		if r.active() {
			active = append(active, RunRef{r.Name, r.UID})
		}
	}
	slices.SortFunc(active, func(a, b RunRef) int { return strings.Compare(a.Name, b.Name) })
	p.plan.Status.Active = active
}
