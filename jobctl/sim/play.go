package sim

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/jobplan/jobplan/jobctl"
)

// Scenario is what Play is to run. Only Job is required.
type Scenario struct {
	// Job is one that has no Pods yet.
	Job jobctl.Job
	// Start is when the clock starts. The default is the first moment of 2030, UTC.
	Start time.Time
	// Fates decides how Pods run, before Faults get at them. If it is nil, they get
	// fates by chance during the trouble, and succeed after it.
	Fates Fates

	// Share is the Job's share, unless the fault Shares changes it for a while.
	Share *jobctl.Share

	// Faults may strike during the first TroubleRounds rounds, 30 by default. After
	// those, a Job that an edit has suspended or scaled to 0 is set going again.
	Faults        Fault
	TroubleRounds int
	// Lag is how far lagging and rewinding snapshots may be behind, 5 s by default.
	Lag time.Duration
	// Dice makes every choice. The default is Seeded(0).
	Dice Dice

	// Reconcile decides. The default is jobctl.Reconcile; give your wrapper to test it.
	Reconcile func(jobctl.Job, jobctl.Snapshot) (jobctl.Plan, error)
	// Batch is how long the controller lets changes gather before it decides. A round
	// takes time in step with the live Pods, so set it if thousands end one by one.
	Batch time.Duration
	// MaxRounds, unless it is 0, is the most rounds to play before ErrEndless.
	MaxRounds int

	// OnEvent and OnRound, if set, are told of each event and each decision, in order.
	OnEvent func(Event)
	OnRound func(Round)
}

// Round is one decision, and what it was made from.
type Round struct {
	Job      jobctl.Job
	Snapshot jobctl.Snapshot
	Plan     jobctl.Plan
	// Saved says that Plan.Status is now the stored one. It is false if the Job was
	// stale or has been edited meanwhile, or if the controller crashed first.
	Saved bool
}

// Result is how a Scenario ended.
type Result struct {
	// Job is the stored Job, with any edits.
	Job jobctl.Job
	// Lag is the most by which faults made the controller's actions trail the events
	// that they rest on. A jobtest.Checker needs it.
	Lag time.Duration
}

// ErrEndless is Play's error for a Scenario that outlasts its MaxRounds.
var ErrEndless = errors.New("sim: the Job has not come to rest")

// Play runs a Job under a controller that keeps the caller's duties, until nothing
// more can happen. That controller decides again only when it has cause to: a Pod or
// the Job has changed, the plan's Wake has come, or the last round went wrong.
//
// A decision that fails ends the play. The Result is valid even with an error.
func Play(s Scenario) (Result, error) {
	if s.Lag < 0 || s.Batch < 0 || s.TroubleRounds < 0 || s.MaxRounds < 0 {
		return Result{Job: s.Job}, errors.New("sim: a Scenario's Lag, Batch, TroubleRounds and MaxRounds cannot be negative")
	}
	p := newPlayer(&s)
	err := p.play()
	return Result{p.Job, 2 * p.Lag}, err
}

// player is the controller and the store of a Scenario. Job is the stored Job.
type player struct {
	*Scenario
	cluster *Cluster
	pods    *job
	rounds  int

	// version counts the writes to the Job, and past holds its latest earlier versions.
	version int
	past    []jobctl.Job
	// edited and deleted are changes to the Job that the controller has yet to act on.
	edited, deleted bool
	// halted says that an edit may have stopped the Job.
	halted bool
	// share is the present one, and takenUp the one that the controller has last acted on.
	share, takenUp *jobctl.Share
	// skew is how far the controller's clock is behind.
	skew      time.Duration
	adoptions int

	// wake is when the next round is due, if no Pod changes before.
	wake time.Time
	// slack is the time that may still pass within this round.
	slack time.Duration
	// setback is the fault, if any, after which this round has to be tried again.
	setback Fault
}

func newPlayer(s *Scenario) *player {
	if s.Start.IsZero() {
		s.Start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	if s.Dice == nil {
		s.Dice = Seeded(0)
	}
	if s.Reconcile == nil {
		s.Reconcile = jobctl.Reconcile
	}
	s.TroubleRounds = cmp.Or(s.TroubleRounds, 30)
	p := &player{Scenario: s, share: s.Share}
	p.cluster = New(s.Start, p.fate)
	p.cluster.OnEvent, p.pods = s.OnEvent, p.cluster.job(&s.Job)
	if s.Faults&(LaggingSnapshots|RewindingSnapshots) == 0 {
		s.Lag = 0
	} else {
		s.Lag = cmp.Or(s.Lag, 5*time.Second)
		p.cluster.cache = &cache{lag: s.Lag}
	}
	return p
}

func (p *player) play() error {
	if p.strikes(Shares, 2) {
		p.changeShare()
	}
	p.disturb()
	for {
		if err := p.round(); err != nil {
			return fmt.Errorf("sim: round %d, at %v: %w", p.rounds+1, p.cluster.now.Sub(p.Start), err)
		}
		p.rounds++
		if !p.wait() {
			return nil
		}
		if p.rounds == p.MaxRounds {
			return fmt.Errorf("%w after %d rounds", ErrEndless, p.rounds)
		}
	}
}

// wait lets time pass until there is cause for a round, and is false if there never is.
func (p *player) wait() bool {
	c := p.cluster
	if !p.troubled() {
		p.calm()
	}
	switch next, ok := c.Next(); {
	case p.setback != 0:
		p.report(Event{Kind: Faulted, Reason: jobctl.Reason(p.setback.String())})
		p.wake = c.now.Add(pick(p.Dice, time.Second, 0, 20*time.Second))
	case c.anyChange:
		p.wakeAt(c.now.Add(p.Batch))
	case ok:
		p.wakeAt(next.Add(p.Batch))
	}
	if p.troubled() && p.Faults&disturbances != 0 {
		// One last stretch of quiet gives something a chance to happen to a Job at rest.
		if p.wake.IsZero() && p.Dice(2) == 0 {
			p.rounds = p.TroubleRounds
			return p.wait()
		}
		if p.wake.IsZero() || p.Dice.oneIn(4) {
			p.wakeAt(c.now.Add(pick(p.Dice, time.Second, 0, 7*time.Second, time.Minute)))
			p.advance(p.wake)
			p.disturb()
		}
	}
	p.advance(p.wake)
	return !p.wake.IsZero()
}

func (p *player) wakeAt(t time.Time) {
	if !t.IsZero() && (p.wake.IsZero() || t.Before(p.wake)) {
		p.wake = t
	}
}

// advance moves the clock in steps, so that the cache knows when each change was made.
func (p *player) advance(to time.Time) {
	c := p.cluster
	for c.cache != nil {
		c.cache.flush(c.now)
		next, ok := c.Next()
		if !ok || next.After(to) {
			break
		}
		c.Advance(next)
	}
	c.Advance(to)
}

func (p *player) troubled() bool { return p.rounds < p.TroubleRounds }

// strikes reports whether a fault strikes now, which it does once in n times. It rolls
// for a fault that is not chosen too, so that dropping one leaves the others as they were.
func (p *player) strikes(f Fault, n int) bool {
	return p.Faults != 0 && p.troubled() && p.Dice.oneIn(n) && p.Faults&f != 0
}

func (p *player) report(e Event) {
	if p.OnEvent != nil {
		e.Time, e.Job, e.UID = p.cluster.now, p.Job.Name, p.Job.UID
		p.OnEvent(e)
	}
}
