package drive

import (
	"container/heap"
	"slices"
	"time"
)

// agenda says which object is stepped next, at a cost that idle ones do not add to.
type agenda struct {
	// jobsFirst keeps sets waiting until no Job is ready, and CronJobs until no set is, so that a simulated
	// tick finds a run that ends on it finished. In real time that could starve them.
	jobsFirst bool
	ready     [4][]*entry
	asleep    sleepers
	moments   map[time.Time]*moment
}

// These are the queues, in the order in which they are served. Without jobsFirst, only the first two are used.
const (
	halfDone = iota // the steps whose commit has ended
	ordinary
	lateSets
	lateCronJobs
)

// push makes an object ready, once however often it is pushed.
func (a *agenda) push(e *entry) {
	queue := &a.ready[ordinary]
	switch {
	case e.resting != nil:
		queue = &a.ready[halfDone]
	case a.jobsFirst && e.isSet():
		queue = &a.ready[lateSets]
	case a.jobsFirst && e.Job == nil:
		queue = &a.ready[lateCronJobs]
	}
	if !e.ready {
		e.ready, *queue = true, append(*queue, e)
	}
}

func (a *agenda) idle() bool {
	return len(a.ready[halfDone])+len(a.ready[ordinary])+len(a.ready[lateSets])+len(a.ready[lateCronJobs]) == 0
}

func (a *agenda) hasHalfDone() bool { return len(a.ready[halfDone]) > 0 }

// pop returns the next object to step, or nil.
func (a *agenda) pop() *entry {
	for i, queue := range a.ready {
		if len(queue) == 0 {
			continue
		}
		e := queue[0]
		e.ready, queue[0] = false, nil
		a.ready[i] = queue[1:]
		if len(queue) == 1 {
			a.ready[i] = queue[:0] // keeps the room
		}
		return e
	}
	return nil
}

// moment is the objects that are due at one time. Schedules share few times, so most objects are
// put to sleep and woken without a change to the heap.
type moment struct {
	at      time.Time
	entries []*entry
	place   int // in the heap
}

// due returns the time at which the object is due, or zero.
func (e *entry) due() time.Time {
	if e.moment == nil {
		return time.Time{}
	}
	return e.moment.at
}

// schedule sets the time at which an object is due. Zero is never.
func (a *agenda) schedule(e *entry, due time.Time) {
	if due.Equal(e.due()) {
		return
	}
	if m := e.moment; m != nil {
		last := len(m.entries) - 1
		m.entries[last].place, m.entries[e.place] = e.place, m.entries[last]
		m.entries[last], m.entries, e.moment = nil, m.entries[:last], nil
		if last == 0 {
			a.drop(m)
		}
	}
	if due.IsZero() {
		return
	}
	due = due.UTC() // which makes equal times equal keys
	m := a.moments[due]
	if m == nil {
		m = &moment{at: due}
		a.moments[due] = m
		heap.Push(&a.asleep, m)
	}
	e.moment, e.place, m.entries = m, int32(len(m.entries)), append(m.entries, e)
}

func (a *agenda) drop(m *moment) {
	heap.Remove(&a.asleep, m.place)
	delete(a.moments, m.at)
}

// next returns when an object is next due, or zero.
func (a *agenda) next() time.Time {
	if len(a.asleep) == 0 {
		return time.Time{}
	}
	return a.asleep[0].at
}

// popDue returns the objects of the earliest time that has come, oldest first, or nil.
func (a *agenda) popDue(now time.Time) []*entry {
	if len(a.asleep) == 0 || a.next().After(now) {
		return nil
	}
	m := a.asleep[0]
	a.drop(m)
	for _, e := range m.entries {
		e.moment = nil
	}
	slices.SortFunc(m.entries, byCreation)
	return m.entries
}

// sleepers is a heap of moments, with the earliest on top.
type sleepers []*moment

func (s sleepers) Len() int { return len(s) }

func (s sleepers) Less(i, j int) bool { return s[i].at.Before(s[j].at) }

func (s sleepers) Swap(i, j int) {
	s[i], s[j] = s[j], s[i]
	s[i].place, s[j].place = i, j
}

func (s *sleepers) Push(x any) {
	m := x.(*moment)
	m.place, *s = len(*s), append(*s, m)
}

func (s *sleepers) Pop() any {
	last := len(*s) - 1
	m := (*s)[last]
	(*s)[last], *s = nil, (*s)[:last]
	return m
}
