package sim

import (
	"slices"
	"time"

	"github.com/jobplan/jobplan/jobctl"
)

// cache is a view of one Job's Pods that may be up to lag behind.
type cache struct {
	lag time.Duration
	// log holds the changes that a snapshot may still leave out, in order.
	log     []change
	entries []*entry
	// dirty are the Pods that have changed since the last flush.
	dirty []*pod
}

type change struct {
	at    time.Time
	entry *entry
	to    *podView
}

type entry struct {
	// least is the oldest state that may be shown, and shown the one in the snapshot
	// that is being made. nil is a Pod that has not been created.
	least, shown *podView
}

// note tells the cache that a Pod is changing. A nil cache ignores it.
func (c *cache) note(p *pod) {
	if c != nil && (len(c.dirty) == 0 || c.dirty[len(c.dirty)-1] != p) {
		c.dirty = append(c.dirty, p)
	}
}

// flush logs the changes. It must be called before the clock moves on.
func (c *cache) flush(now time.Time) {
	if c == nil {
		return
	}
	for _, p := range c.dirty {
		if p.cached == nil {
			p.cached = &entry{}
			c.entries = append(c.entries, p.cached)
		}
		state := p.podView
		c.log = append(c.log, change{now, p.cached, &state})
	}
	c.dirty = c.dirty[:0]
}

// commit has every later snapshot show the first n changes of the log.
func (c *cache) commit(n int) {
	for _, change := range c.log[:n] {
		change.entry.least = change.to
	}
	c.log = c.log[n:]
}

// expire commits the changes that are as old as the lag.
func (c *cache) expire(now time.Time) {
	c.flush(now)
	for len(c.log) > 0 && now.Sub(c.log[0].at) >= c.lag {
		c.commit(1)
	}
}

// snapshot shows what is committed, and the changes that shows picks by their place in
// the log. It also returns when the first of the others will have to be shown.
func (c *cache) snapshot(now time.Time, shows func(i int) bool) (_ jobctl.Snapshot, catchUp time.Time) {
	c.entries = slices.DeleteFunc(c.entries, func(e *entry) bool {
		e.shown = e.least
		return e.least != nil && e.least.forgettable()
	})
	for i, change := range c.log {
		if shows(i) {
			change.entry.shown = change.to
		} else if catchUp.IsZero() {
			catchUp = change.at.Add(c.lag)
		}
	}
	snapshot := snapshotOf(c.entries, func(e *entry) *podView {
		if e.shown != nil && e.shown.forgettable() {
			return nil
		}
		return e.shown
	}, now)
	snapshot.Lag = c.lag
	return snapshot, catchUp
}
