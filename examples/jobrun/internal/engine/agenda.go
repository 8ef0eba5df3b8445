package engine

import (
	"container/heap"
	"context"
	"time"
)

// object is a Job or a CronJob.
type object interface {
	step(context.Context, *Engine) error
	// records returns the stored form. A nil definition says that there is none any more.
	records(*Engine) (uid string, _ *definition, _ *standing)
}

// task is what the loop knows of a Job or CronJob.
type task struct {
	object object
	label  string // such as job/pi
	lane   lane
	// serial orders objects by their creation.
	serial uint64

	// What the last step said: whether anything is to come, what holds it up, and when to step again.
	busy bool
	wait string
	wake time.Time
	// retry is when a Job's retry delay ends, which may be after wake.
	retry time.Time

	ready bool
	place int // in the heap, from 1

	// stored says that the state has the object, and edited that it has an older definition.
	// unsaved says that the object has changed since.
	stored, edited, unsaved bool
}

// lane is a priority. Jobs go first, so that a tick finds a Job that ends on it finished.
type lane uint8

const (
	jobLane lane = iota
	cronLane
	laneCount
)

// agenda says which object is stepped next, at a cost that idle ones do not add to.
type agenda struct {
	ready  [laneCount][]*task
	asleep sleepers
}

// push has a task stepped soon, and once however often it is pushed.
func (a *agenda) push(t *task) {
	if !t.ready {
		t.ready = true
		a.ready[t.lane] = append(a.ready[t.lane], t)
	}
}

// pop returns the next task to step, or nil.
func (a *agenda) pop() *task {
	for lane, queue := range a.ready {
		if len(queue) == 0 {
			continue
		}
		t := queue[0]
		t.ready, queue[0] = false, nil
		a.ready[lane] = queue[1:]
		if len(queue) == 1 {
			a.ready[lane] = queue[:0] // keeps the room
		}
		return t
	}
	return nil
}

// schedule sets the time at which a task is pushed. Zero is never.
func (a *agenda) schedule(t *task, wake time.Time) {
	if t.place > 0 {
		if wake.Equal(t.wake) {
			return
		}
		heap.Remove(&a.asleep, t.place-1)
	}
	t.wake = wake
	if !wake.IsZero() {
		heap.Push(&a.asleep, t)
	}
}

// soonest returns the task that is next to wake, or nil.
func (a *agenda) soonest() *task {
	if len(a.asleep) == 0 {
		return nil
	}
	return a.asleep[0]
}

// wakeUp pushes the tasks whose time has come.
func (a *agenda) wakeUp(now time.Time) {
	for t := a.soonest(); t != nil && !t.wake.After(now); t = a.soonest() {
		heap.Pop(&a.asleep)
		a.push(t)
	}
}

// sleepers is a heap of tasks by the time at which they wake.
type sleepers []*task

func (s sleepers) Len() int { return len(s) }

func (s sleepers) Less(i, j int) bool {
	if order := s[i].wake.Compare(s[j].wake); order != 0 {
		return order < 0
	}
	return s[i].serial < s[j].serial
}

func (s sleepers) Swap(i, j int) {
	s[i], s[j] = s[j], s[i]
	s[i].place, s[j].place = i+1, j+1
}

func (s *sleepers) Push(x any) {
	t := x.(*task)
	*s = append(*s, t)
	t.place = len(*s)
}

func (s *sleepers) Pop() any {
	last := len(*s) - 1
	t := (*s)[last]
	t.place, (*s)[last] = 0, nil
	*s = (*s)[:last]
	return t
}
