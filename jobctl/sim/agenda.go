package sim

import (
	"container/heap"
	"time"
)

// appointment is the next thing that is to happen to a Pod by itself.
type appointment struct {
	due   time.Time
	order uint64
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

// book replaces the Pod's appointment.
func (c *Cluster) book(p *pod, s step, after time.Duration) {
	if c.cancel(p); after == Forever {
		return
	}
	c.booked++
	p.due, p.order, p.step = c.now.Add(max(after, 0)), c.booked, s
	heap.Push(&c.agenda, p)
}

func (c *Cluster) cancel(p *pod) {
	if p.place > 0 {
		heap.Remove(&c.agenda, p.place-1)
	}
}

// agenda is a heap of the Pods that have an appointment.
type agenda []*pod

func (a agenda) Len() int { return len(a) }

func (a agenda) Less(i, j int) bool {
	c := a[i].due.Compare(a[j].due)
	return c < 0 || (c == 0 && a[i].order < a[j].order)
}

func (a agenda) Swap(i, j int) {
	a[i], a[j] = a[j], a[i]
	a[i].place, a[j].place = i+1, j+1
}

func (a *agenda) Push(p any) {
	*a = append(*a, p.(*pod))
	p.(*pod).place = len(*a)
}

func (a *agenda) Pop() any {
	last := len(*a) - 1
	p := (*a)[last]
	(*a)[last], *a, p.place = nil, (*a)[:last], 0
	return p
}
