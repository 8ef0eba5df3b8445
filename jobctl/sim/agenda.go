package sim

import (
	"container/heap"
	"time"
)

// appointment is the next thing that is to happen to a Pod by itself.
type appointment struct {
	step  step
	place int // in the agenda, plus 1; 0 for no appointment
}

type step uint8

const (
	toStart step = iota
	toExit
	toRestart
	toStop
)

// schedule replaces the Pod's appointment.
func (c *Cluster) schedule(p *pod, s step, after time.Duration) {
	c.cancel(p)
	if after == Forever {
		return
	}
	c.scheduled++
	c.agenda = append(c.agenda, agendaEntry{c.now.Add(max(after, 0)), c.scheduled, p})
	p.step, p.place = s, len(c.agenda)
	heap.Fix(&c.agenda, p.place-1) // heap.Push would put the agendaEntry in an allocation of its own
}

func (c *Cluster) cancel(p *pod) {
	if p.place > 0 {
		heap.Remove(&c.agenda, p.place-1)
	}
}

// agenda is a heap of the Pods that have an appointment.
type agenda []agendaEntry

// agendaEntry has the keys of the heap, so that comparing them touches no Pod.
type agendaEntry struct {
	due   time.Time
	order uint64
	pod   *pod
}

func (a agenda) Len() int { return len(a) }

func (a agenda) Less(i, j int) bool {
	c := a[i].due.Compare(a[j].due)
	return c < 0 || (c == 0 && a[i].order < a[j].order)
}

func (a agenda) Swap(i, j int) {
	a[i], a[j] = a[j], a[i]
	a[i].pod.place, a[j].pod.place = i+1, j+1
}

func (a *agenda) Push(b any) { *a = append(*a, b.(agendaEntry)) }

// Pop returns the Pod alone.
func (a *agenda) Pop() any {
	last := len(*a) - 1
	p := (*a)[last].pod
	(*a)[last], *a, p.place = agendaEntry{}, (*a)[:last], 0
	return p
}
