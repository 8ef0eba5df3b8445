package drive

import (
	"bytes"
	"container/list"
	"encoding/json"
	"iter"
	"slices"

	"github.com/jobplan/jobplan/jobctl"
)

// Claim is what one Job wants of the pool. A set's children have their claims together, in the set's turn.
// The set's own claim follows them, and keeps places free for the Pods that they have yet to ask for.
type Claim struct {
	// Key and Data are the object's.
	Key  string
	Data json.RawMessage
	// Demand is how many Pods the Job could use, and InUse how many it has, stopping ones included.
	// With a share below MinShare it starts none: that is 1, unless the Job is a gang.
	Demand, InUse, MinShare int
	// Share is for Options.Allot to set. Left at zero, the Job's Pods run to their end and it gets no more.
	Share jobctl.Share
}

// FirstCome gives each claim in turn all that it could use, until the pool is used up. A gang that has to
// wait for room keeps those after it waiting too, unless it is too large for the pool.
func FirstCome(pool int, claims iter.Seq[*Claim]) {
	left := pool
	for c := range claims {
		if c.MinShare <= pool {
			c.Share.Pods = min(c.Demand, left)
			left -= c.Share.Pods
		}
		if left == 0 {
			return
		}
	}
}

const waitsForShare = string(jobctl.ReasonNoCapacity)

// pool keeps the Jobs' shares. Its cost follows the claims that Allot looks at.
type pool struct {
	claims  list.List // of every Job and set that may yet have Pods, oldest first
	holders []*claim  // those that have Pods or a share, each once
	// turn stands in the agenda for the next call of Allot, so that the steps before it need only one.
	turn entry
}

type claim struct {
	Claim
	entry   *entry
	element *list.Element
	// granted is the share of the next step, and lent that of the step under way.
	granted jobctl.Share
	lent    int
	holds   bool
	// rank is the claim's place in line when Allot last looked at it.
	rank int
}

func (c *claim) held() int { return max(c.InUse, c.granted.Pods, c.lent) }

func (p *pool) hold(c *claim) {
	if !c.holds {
		c.holds, p.holders = true, append(p.holders, c)
	}
}

// shareOf returns the share for a step that begins, or nil if there is no limit.
func (l *Loop) shareOf(e *entry) *jobctl.Share {
	switch c := e.claim; {
	case l.crew.closing.Load():
		return &jobctl.Share{}
	case c == nil:
		return nil
	default:
		c.lent = c.granted.Pods
		return jobctl.Ptr(c.granted)
	}
}

// claimFirst makes an object's claim before its first step, so that it keeps its turn however slow that is.
func (l *Loop) claimFirst(e *entry) {
	if l.options.Pool > 0 && e.Job != nil {
		var plan jobctl.Plan
		if !e.damaged && e.Deleted == "" {
			plan, _ = jobctl.Reconcile(*e.Job, jobctl.Snapshot{Now: l.now(), Share: &jobctl.Share{Pods: e.inUse}})
		}
		l.claim(e, max(plan.Demand, e.inUse), plan.MinShare)
	} else {
		l.claim(e, 0, 0)
	}
}

// enqueue gives an object a claim: last in line, or last among its set's children.
func (p *pool) enqueue(e *entry) *claim {
	c := &claim{entry: e}
	c.element, e.claim = p.claims.PushBack(c), c
	if e.owner != nil && e.owner.claim != nil {
		p.claims.MoveBefore(c.element, e.owner.claim.element)
	}
	for _, child := range e.children { // of a set that resumes
		if child.claim != nil {
			p.claims.MoveBefore(child.claim.element, c.element)
		}
	}
	return c
}

// claim records what a Job has and wants, between its steps. A set's demand is left to allot.
func (l *Loop) claim(e *entry, demand, minShare int) {
	p, c := &l.pool, e.claim
	over := e.removed || e.Finished() && e.inUse == 0 || e.isSet() && e.setIsIdle()
	if l.options.Pool == 0 || e.Job == nil && !e.isSet() || c == nil && over {
		return
	}
	if c == nil {
		c = p.enqueue(e)
	}
	changed := c.Demand != demand || c.InUse != e.inUse || c.MinShare != minShare || !bytes.Equal(c.Data, e.Data)
	if changed || e.isSet() || c.lent > c.granted.Pods || over {
		l.push(&p.turn)
	}
	c.Claim, c.lent = Claim{Key: e.Key, Data: e.Data, Demand: demand, InUse: e.inUse, MinShare: minShare}, 0
	if c.InUse > 0 {
		p.hold(c)
	}
	if over {
		p.claims.Remove(c.element)
		c.Claim, c.granted, e.claim = Claim{}, jobctl.Share{}, nil
	}
}

// allot asks what each Job is due, and grants as much of that as is free.
func (l *Loop) allot() {
	p := &l.pool
	l.options.Allot(l.options.Pool, func(yield func(*Claim) bool) {
		for rank, element := 0, p.claims.Front(); element != nil; rank, element = rank+1, element.Next() {
			c := element.Value.(*claim)
			if c.entry.isSet() {
				c.Demand = c.entry.placesToKeep()
			}
			if c.Demand+c.InUse > 0 {
				c.rank = rank
				p.hold(c)
				if !yield(&c.Claim) {
					return
				}
			}
		}
	})

	// Free places go in turn, or those that a set has kept for a new child could go to a later set.
	slices.SortFunc(p.holders, func(a, b *claim) int { return a.rank - b.rank })
	free := l.options.Pool
	for _, c := range p.holders {
		free -= max(c.InUse, c.lent, min(c.granted.Pods, c.Share.Pods))
	}
	p.holders = slices.DeleteFunc(p.holders, func(c *claim) bool {
		had, due := c.granted, c.Share
		kept := max(c.InUse, c.lent, min(had.Pods, due.Pods))
		c.granted, c.Share = jobctl.Share{Pods: max(0, min(due.Pods, kept+max(0, free))), Preempt: due.Preempt}, jobctl.Share{}
		free -= c.held() - kept
		if c.granted.Pods > had.Pods || c.granted != had && c.granted.Pods < max(c.InUse, c.lent) {
			l.push(c.entry)
		}
		c.holds = c.held() > 0
		return !c.holds
	})
}
