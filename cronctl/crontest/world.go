package crontest

import (
	"math"
	"slices"
	"time"

	"github.com/jobplan/jobplan/cronctl"
)

// moment is real time since the CronJob was created. Unlike the clock, it never goes back.
type moment = time.Duration

const notYet moment = math.MaxInt64

// run is a run's whole life, from which any earlier view of it can be told.
type run struct {
	name                                        string
	created, deleted, ended, released, disowned moment
	started, finished                           time.Time
	failed                                      bool
	// unwatched says that the run has no events, because it is not one that the controller started.
	unwatched bool
}

// gone is when the run ceased to exist. It is held until it is released.
func (r *run) gone() moment { return max(r.deleted, r.ended, r.released) }

// world holds the runs and the clock, and records what really happens.
type world struct {
	real moment
	// zero is what the clock would have shown at moment 0. A step of the clock moves it.
	zero time.Time
	// No snapshot is older than horizon, which follows real time by the lag.
	horizon, lag moment

	runs   []*run
	events []Event
}

func (w *world) now() time.Time { return w.zero.Add(w.real) }

func (w *world) pass(d time.Duration) {
	w.real += max(d, 0)
	w.horizon = max(w.horizon, w.real-w.lag)
}

func (w *world) stepClock(d time.Duration) {
	w.zero = w.zero.Add(d)
	if d > 0 {
		w.horizon = w.real // snapshots promise all up to Now minus Lag, on the clock as it now stands
	}
}

func (w *world) record(e Event) {
	e.Time = w.now()
	w.events = append(w.events, e)
}

// snapshot shows each run as it was at the horizon, as it is, or as it was half way between.
func (w *world) snapshot(d dice) cronctl.Snapshot {
	w.runs = slices.DeleteFunc(w.runs, func(r *run) bool { return r.gone() <= w.horizon })
	s := cronctl.Snapshot{Now: w.now(), Lag: w.lag}
	for _, r := range w.runs {
		at := w.real - (w.real-w.horizon)*moment(d.roll(3))/2
		if at < r.created || at >= r.gone() {
			continue
		}
		seen := cronctl.Run{Name: r.name, Started: r.started, Deleting: at >= r.deleted, Released: at >= r.released, Disowned: at >= r.disowned}
		list := &s.Running
		if at >= r.ended {
			seen.Finished, list = r.finished, &s.Succeeded
			if r.failed {
				list = &s.Failed
			}
		}
		*list = append(*list, seen)
	}
	return s
}

func (w *world) find(name string) *run {
	for _, r := range w.runs {
		if r.name == name && r.gone() == notYet {
			return r
		}
	}
	return nil
}

// add makes a run, without an event. It hides any earlier run of that name.
func (w *world) add(name string) *run {
	r := &run{name: name, created: w.real, started: w.now(), unwatched: true}
	r.deleted, r.ended, r.released, r.disowned = notYet, notYet, notYet, notYet
	w.runs = append(slices.DeleteFunc(w.runs, func(old *run) bool { return old.name == name }), r)
	return r
}

func (w *world) create(c cronctl.Creation) {
	w.add(c.Name).unwatched = false
	w.record(Event{Kind: Created, Run: c.Name, Tick: c.Tick, Reason: c.Reason, Request: c.Request})
}

func (w *world) delete(d cronctl.Deletion) {
	if r := w.find(d.Name); r != nil && r.deleted == notYet && r.disowned == notYet {
		r.deleted = w.real
		if r.ended == notYet && !r.unwatched {
			w.record(Event{Kind: Deleted, Run: r.name, Reason: d.Reason})
		}
	}
}

func (w *world) release(name string) {
	if r := w.find(name); r != nil {
		r.released = min(r.released, w.real)
	}
}

func (w *world) disown(r *run) {
	if r.ended == notYet && r.deleted == notYet && !r.unwatched {
		w.record(Event{Kind: Ended, Run: r.name})
		r.disowned, r.unwatched = w.real, true
	}
}

func (w *world) end(r *run, failed bool) {
	r.ended, r.finished, r.failed = w.real, w.now(), failed
	if !r.unwatched {
		w.record(Event{Kind: Ended, Run: r.name, Failed: failed})
	}
}
