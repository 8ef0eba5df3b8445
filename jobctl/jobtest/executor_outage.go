package jobtest

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/jobplan/jobplan/jobctl"
)

// outage is a way in which one of an executor's calls fails.
type outage struct {
	name string
	// crash fails all later calls too, until a restart. late lets the call do its work.
	crash, late bool
}

var outages = []outage{
	{name: "a failed call"},
	{name: "a call that did its work and failed", late: true},
	{name: "a crash", crash: true},
}

var errOutage = errors.New("jobtest: the call has failed on purpose")

// gate is what an executor's calls pass through.
type gate struct {
	mu sync.Mutex
	outage
	armed, struck bool
	left          int
}

func (g *gate) pass(call func() error) error {
	g.mu.Lock()
	fails, late := g.armed && (g.left == 0 || (g.left < 0 && g.crash)), g.late
	g.left, g.struck = g.left-1, g.struck || fails
	g.mu.Unlock()
	if !fails {
		return call()
	}
	if late {
		_ = call() // its answer is what gets lost
	}
	return errOutage
}

// during has an outage strike a method after so many calls, and reports whether it made
// more than that.
func (g *gate) during(o outage, calls int, method func()) (struck bool) {
	g.mu.Lock()
	g.outage, g.armed, g.struck, g.left = o, true, false, calls
	g.mu.Unlock()
	method()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.armed = false
	return g.struck
}

// mishap is one outage at one call. strike runs a method of the executor through it.
type mishap struct {
	when   string
	crash  bool
	strike func(method func() error) error
}

// atEveryCall repeats a trial with each outage, at each call that its method makes.
func atEveryCall(play func(*session, mishap)) func(*session) {
	return func(s *session) {
		s.need("Intercept", s.Intercept != nil)
		const mostCalls = 100
		var g gate
		s.Intercept(g.pass)
		s.Quiet /= 10 // there are dozens of runs
		for _, o := range outages {
			for calls, struck := 0, !o.crash || s.Restart != nil; struck && calls < mostCalls; calls++ {
				play(s, mishap{fmt.Sprintf("after %s at call %d", o.name, calls+1), o.crash, func(method func() error) (err error) {
					struck = g.during(o, calls, func() { err = method() })
					if o.crash {
						s.restart()
					}
					return err
				}})
			}
		}
	}
}

// or adds lost to the states that a Pod may be in, if there was a crash.
func (m mishap) or(states ...state) []state {
	if m.crash {
		return append(states, lost)
	}
	return states
}

func outageInCreate(s *session, m mishap) {
	j := s.newJob(2, Work{Endless: true})
	_ = m.strike(func() error { return s.Executor.Create(s.ctx, j.job, slices.Clone(j.pods)) })
	j.create(j.pods...)
	j.accountsForAll(m.when + " of Create, and a repeated Create")
	for _, pod := range j.pods {
		j.delete(pod, true)
	}
}

// outageInDelete asks again only where a plan would: for a Pod that is not shown as deleted.
func outageInDelete(s *session, m mishap) {
	j := s.start(1)
	err := m.strike(func() error {
		return s.Executor.Delete(s.ctx, j.job, []jobctl.Deletion{{Name: j.pods[0].Name, Reason: jobctl.ReasonSurplus}})
	})
	if _, got := find(j.current(), j.pods[0].Name); err != nil && got == running {
		j.delete(j.pods[0], false)
	}
	j.works(toDelete, m.when+" of Delete, with the Pod taken for deleted", 1, 0)
	j.becomes(toKeep, m.when+" of Delete", j.pods[0], failed, lost)
}

func outageInObserve(s *session, m mishap) {
	j := s.start(1)
	j.becomes(toShow, "after Create", j.pods[0], running)
	j.current()
	var snapshot jobctl.Snapshot
	err := m.strike(func() (err error) {
		snapshot, err = s.Executor.Observe(s.ctx, j.job)
		return err
	})
	_, got := find(snapshot, j.pods[0].Name)
	j.require(toShow, err != nil || got == running, "%s, Observe gives no error and a running Pod is %s", m.when, got)
	j.is(toShow, m.when+" of Observe", j.pods[0], m.or(running)...)
	j.accountsForAll(m.when + " of Observe")
	j.delete(j.pods[0], true)
}

func outageInObserveOfEnd(s *session, m mishap) {
	j := s.newJob(1, Work{})
	j.create(j.pods...)
	j.works(toCreate, "after Create", 1, 0)
	_ = m.strike(func() error {
		_, err := s.Executor.Observe(s.ctx, j.job)
		return err
	})
	j.becomes(toKeep, m.when+" of Observe", j.pods[0], m.or(succeeded)...)
}

func outageInRelease(s *session, m mishap) {
	j := s.finish()
	_ = m.strike(func() error { return s.Executor.Release(s.ctx, j.job, []string{j.pods[0].Name}) })
	j.is(toRelease, m.when+" of Release", j.pods[0], m.or(succeeded, unlisted)...)
	j.release(j.pods[0])
	j.isForgotten(j.pods[0])
}
