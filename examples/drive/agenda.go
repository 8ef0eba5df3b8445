package drive

import (
	"cmp"
	"container/heap"
	"time"
)

// agenda says which object is stepped next, at a cost that idle ones do not add to.
type agenda struct {
	// jobsFirst keeps owners waiting in the second queue until no Job is ready, so that a simulated
	// tick finds a Job that ends on it finished. In real time that could starve them.
	jobsFirst bool
	ready     [2][]*entry
	asleep    sleepers
}

// push makes an object ready, once however often it is pushed.
func (a *agenda) push(e *entry) {
	queue := &a.ready[0]
	if a.jobsFirst && e.Job == nil {
		queue = &a.ready[1]
	}
	if !e.ready {
		e.ready, *queue = true, append(*queue, e)
	}
}

func (a *agenda) idle() bool { return len(a.ready[0])+len(a.ready[1]) == 0 }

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

// schedule sets the time at which an object is due. Zero is never.
func (a *agenda) schedule(e *entry, due time.Time) {
	if due.Equal(e.due) {
		return
	}
	if !e.due.IsZero() {
		heap.Remove(&a.asleep, int(e.place))
	}
	e.due = due
	if !due.IsZero() {
		heap.Push(&a.asleep, e)
	}
}

// next returns when an object is next due, or zero.
func (a *agenda) next() time.Time {
	if len(a.asleep) == 0 {
		return time.Time{}
	}
	return a.asleep[0].due
}

// popDue returns an object whose time has come, or nil.
func (a *agenda) popDue(now time.Time) *entry {
	if len(a.asleep) == 0 || a.next().After(now) {
		return nil
	}
	e := a.asleep[0]
	a.schedule(e, time.Time{})
	return e
}

// sleepers is a heap of objects by the time at which they are due.
type sleepers []*entry

func (s sleepers) Len() int { return len(s) }

func (s sleepers) Less(i, j int) bool {
	return cmp.Or(s[i].due.Compare(s[j].due), byCreation(s[i], s[j])) < 0
}

func (s sleepers) Swap(i, j int) {
	s[i], s[j] = s[j], s[i]
	s[i].place, s[j].place = int32(i), int32(j)
}

func (s *sleepers) Push(x any) {
	e := x.(*entry)
	e.place, *s = int32(len(*s)), append(*s, e)
}

func (s *sleepers) Pop() any {
	last := len(*s) - 1
	e := (*s)[last]
	(*s)[last], *s = nil, (*s)[:last]
	return e
}
