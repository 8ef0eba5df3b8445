package crontest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/jobctl"
)

// controller plays a history. It keeps the caller's duties, however unlucky it is.
type controller struct {
	world
	dice
	source rand.PCG
	faults Fault

	planner planner
	history History
	cronJob cronctl.CronJob
	edited  bool         // no decision has been saved since the spec changed
	latest  cronctl.Plan // the last that was saved
	serial  int64        // numbers the requests, and the runs made by hand
	err     error
}

type planner = func(cronctl.CronJob, cronctl.Snapshot) (cronctl.Plan, error)

// play draws a CronJob, and then takes a step for each seed. Giving each step its own lets rapid
// take any of them out.
func play(reconcile planner, d dice, faults Fault, seeds func() []uint64) History {
	c := &controller{faults: faults, planner: reconcile, serial: 1}
	c.zero = pick(d, starts...).Add(time.Duration(d.roll(7200*4)) * time.Second / 4)
	if faults&LaggingSnapshots != 0 {
		c.lag = pick(d, 0, 5*time.Second, 300*time.Millisecond, 90*time.Second, 10*time.Minute)
	}
	c.cronJob, c.err = cronctl.New("crontest", "uid", c.zero, d.spec(c.zero))
	c.history = History{CronJob: c.cronJob, Faults: faults}
	c.dice = dice{rand.New(&c.source).IntN, d.features}

	steps := seeds()
	c.events, c.history.Rounds = make([]Event, 0, 4*len(steps)), make([]Round, 0, 3*len(steps)/2+3)
	c.reconcile()
	for _, seed := range steps {
		c.step(seed)
	}
	c.settle()
	c.history.Events, c.history.Err = c.events, c.err
	return c.history
}

// suffers reports, one time in n, that a fault strikes.
func (c *controller) suffers(fault Fault, n int) bool { return c.faults&fault != 0 && c.roll(n) == 0 }

func (c *controller) step(seed uint64) {
	c.source.Seed(seed, 1)
	c.wait()
	if c.suffers(RepeatedActions, 6) {
		c.carryOut()
	}
	busy := c.roll(3) == 0
	for _, r := range c.runs {
		if r.ended == notYet && (!busy || r.deleted != notYet) && c.roll(2) == 0 {
			c.end(r, c.roll(3) == 0)
		}
	}
	c.meddle()
	if c.suffers(ClockSteps, 20) {
		c.stepClock(pick[time.Duration](c.dice, -1, 1) * pick(c.dice, 2*time.Second, 100*time.Second, c.ticks(3), 365*24*time.Hour))
	}
	if wrong := c.history.CronJob.Created.Sub(c.zero); wrong != 0 && c.suffers(ClockSteps, 5) {
		c.stepClock(wrong) // it is put right
	}
	if c.suffers(Edits, 6) {
		c.edit()
	}
	c.reconcile()
	if c.roll(3) == 0 {
		c.reconcile() // as the controller's own actions wake it
	}
}

func (c *controller) wait() {
	span := pick(c.dice, 0, 400*time.Millisecond, 3*time.Second, 40*time.Second, c.ticks(1), c.ticks(1))
	switch wake := c.latest.Wake; {
	case c.suffers(Outages, 10):
		span = c.ticks(pick(c.dice, 2, 3, 7, 150)) + span/2
	case !wake.IsZero() && (c.roll(3) == 0 || wake.Sub(c.now()) < span):
		span = min(wake.Sub(c.now()), longest)
	}
	c.pass(span)
}

// longest keeps the steps of a history within what a time.Duration can add up to.
const longest = 400 * 24 * time.Hour

// ticks returns about how long n ticks take.
func (c *controller) ticks(n int) time.Duration {
	schedule, _ := c.cronJob.Schedule()
	next := schedule.Next(c.now())
	if schedule.Next(next).IsZero() || next.IsZero() {
		return time.Hour
	}
	return min(schedule.Next(next).Sub(next), longest/time.Duration(n)) * time.Duration(n)
}

func (c *controller) meddle() {
	if c.suffers(AdoptedRuns, 30) {
		c.serial++
		c.add(fmt.Sprint("by-hand-", c.serial))
	}
	if len(c.runs) > 0 && c.suffers(Evictions, 15) {
		c.delete(cronctl.Deletion{Name: pick(c.dice, c.runs...).name, Reason: ReasonEvicted})
	}
	if len(c.runs) > 0 && c.suffers(DisownedRuns, 30) {
		c.disown(pick(c.dice, c.runs...))
	}
}

func (c *controller) edit() {
	s := c.cronJob.Spec.Settings
	c.serial++
	switch kind := c.roll(8); {
	case *s.Suspend && kind > 1:
		s.Suspend = nil
	case c.cronJob.Status.Paused != "" && kind > 1:
		s.Extensions.Resume = c.serial
	case kind == 0:
		c.timing(&s, c.now())
	case kind == 2 && c.features&Suspend != 0:
		s.Suspend = jobctl.Ptr(true)
	case kind > 3 && c.features&(ManualRuns|Backfills) != 0:
		c.request(&s, c.now(), c.serial)
	default:
		c.policies(&s)
	}
	if c.err == nil {
		c.cronJob, c.err = c.cronJob.Update(cronctl.Spec{Settings: s})
		c.edited = true
	}
}

func (c *controller) reconcile() {
	if c.err != nil {
		return
	}
	round := Round{CronJob: c.cronJob, Snapshot: c.snapshot(c.dice)}
	round.Plan, c.err = c.planner(round.CronJob, round.Snapshot)
	round.Saved = c.err == nil && !c.crashes(20)
	c.history.Rounds = append(c.history.Rounds, round)
	if round.Saved {
		c.save(round.Plan)
		c.carryOut()
	}
}

func (c *controller) save(plan cronctl.Plan) {
	if c.edited && len(c.events) == 0 {
		c.history.CronJob = c.cronJob
	} else if c.edited {
		c.record(Event{Kind: Edited, CronJob: jobctl.Ptr(c.cronJob)})
	}
	c.latest, c.edited = plan, false
	if plan.Changed {
		c.cronJob.Status = plan.Status
	}
	for i := range plan.Transitions {
		c.record(Event{Kind: Reported, Transition: &plan.Transitions[i]})
	}
	c.record(Event{Kind: Decided, Wake: plan.Wake, Reason: plan.Wait})
}

// crashes reports, one time in n, that the controller has died and reloaded its status.
func (c *controller) crashes(n int) bool {
	if c.err != nil || !c.suffers(Crashes, n) {
		return false
	}
	var stored []byte
	stored, c.err = json.Marshal(c.cronJob.Status)
	if c.err == nil {
		c.cronJob.Status = cronctl.Status{}
		c.err = json.Unmarshal(stored, &c.cronJob.Status)
	}
	return true
}

func (c *controller) carryOut() {
	for _, d := range c.latest.Delete {
		if c.suffers(LostActions, 8) || c.crashes(20) {
			return
		}
		c.delete(d)
	}
	for _, creation := range c.latest.Create {
		switch {
		case c.find(creation.Name) != nil || c.suffers(LostActions, 5):
		case c.crashes(10):
			return
		case c.suffers(DisownedRuns, 40):
			c.add(creation.Name).disowned = c.real
		case c.suffers(RefusedCreations, 40):
			c.create(creation)
			c.end(c.find(creation.Name), true)
		default:
			c.create(creation)
		}
	}
	for _, name := range c.latest.Release {
		if !c.suffers(LostActions, 5) {
			c.release(name)
		}
	}
}

// settle stops the faults. It takes one round to carry out what was planned, and one to see it. A
// run that was waiting for room needs one more if it is given up.
func (c *controller) settle() {
	c.faults = 0
	for rounds, waited := 0, false; rounds < 2 || waited && c.latest.Wait == ""; rounds++ {
		waited = c.latest.Wait != ""
		c.pass(c.lag + 2*time.Second)
		c.reconcile()
	}
	if c.err == nil {
		c.record(Event{Kind: Settled})
	}
}
