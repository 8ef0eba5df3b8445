package sim

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/jobplan/jobplan/jobctl"
)

// errCrash ends a round early.
var errCrash = errors.New("crash")

// round observes, decides, saves and acts, once.
func (p *player) round() error {
	p.wake, p.slack, p.setback, p.cluster.anyChange = time.Time{}, p.Lag, 0, false
	err := p.step()
	if !errors.Is(err, errCrash) {
		return err
	}
	p.setback = Crashes
	text, err := json.Marshal(p.Job.Status)
	p.Job.Status = (jobctl.Status{})
	if err != nil {
		return err
	}
	return json.Unmarshal(text, &p.Job.Status)
}

func (p *player) step() error {
	r, version := Round{Job: p.Job}, p.version
	if p.strikes(StaleStatus, 6) && len(p.past) > 0 {
		r.Job, version = p.past[len(p.past)-1-p.Dice(len(p.past))], -1
		p.setback = StaleStatus
	}
	r.Snapshot = p.observe()
	r.Snapshot.Share = p.share
	var err error
	r.Plan, err = p.Reconcile(r.Job, r.Snapshot)
	if err != nil {
		if version != p.version && errors.Is(err, jobctl.ErrStaleStatus) {
			return nil
		}
		return err
	}
	plan := &r.Plan
	if !plan.Wake.IsZero() {
		p.wakeAt(plan.Wake.Add(p.skew))
	}

	err = p.between()
	r.Saved = err == nil && version == p.version
	if p.OnRound != nil {
		p.OnRound(r)
	}
	switch {
	case err != nil:
		return err
	case r.Saved:
		p.save(plan)
	case plan.Changed || len(plan.Create) > 0:
		p.setback = StaleStatus // as it also is if an edit came first
		return nil
	case len(plan.Delete) > 0:
		// Deletions need no confirmation, so they can rest on a spec that was never taken up.
		spec := r.Job.Spec
		p.report(Event{Kind: Faulted, Reason: jobctl.Reason(StaleStatus.String()), Spec: &spec})
	}
	for err = p.act(plan); err == nil && p.strikes(RepeatedActions, 4); {
		err = p.act(plan)
		if p.Dice(2) == 0 {
			break
		}
	}
	return err
}

// observe returns the controller's view, by its own clock.
func (p *player) observe() jobctl.Snapshot {
	c := p.cluster
	now := c.now.Add(-p.skew)
	if c.cache == nil {
		snapshot := c.snapshot(p.Job.UID)
		snapshot.Now = now
		return snapshot
	}
	c.cache.expire(c.now)
	changes := len(c.cache.log)
	shows := func(int) bool { return true }
	switch {
	case changes == 0:
	case p.strikes(RewindingSnapshots, 8):
		shows = func(int) bool { return p.Dice(2) == 0 }
	case p.strikes(LaggingSnapshots|RewindingSnapshots, 2):
		changes = p.Dice(changes)
		shows = func(i int) bool { return i < changes }
	}
	snapshot, catchUp := c.cache.snapshot(now, shows)
	if p.Faults&RewindingSnapshots == 0 {
		snapshot.Monotonic = true
		c.cache.commit(changes)
	}
	p.wakeAt(catchUp)
	if !catchUp.IsZero() && p.troubled() && p.Dice.oneIn(2) {
		p.wakeAt(c.now.Add(p.Lag / 4))
	}
	return snapshot
}

// between is the gap between two steps of a round, in which the world goes on.
func (p *player) between() error {
	if p.strikes(LaggingSnapshots, 12) && p.slack > 0 {
		pause := min(p.slack, max(p.Lag/2, 1))
		p.slack -= pause
		p.advance(p.cluster.now.Add(pause))
	}
	if p.strikes(edits, 32) {
		p.edit()
	}
	if p.strikes(Crashes, 16) {
		return errCrash
	}
	return nil
}

// write stores a new version of the Job.
func (p *player) write(job *jobctl.Job) {
	const kept = 4
	if p.Faults&StaleStatus != 0 {
		p.past = append(p.past[max(0, len(p.past)+1-kept):], p.Job)
	}
	p.Job = *job
	p.version++
}

func (p *player) save(plan *jobctl.Plan) {
	if p.share != p.takenUp {
		p.takenUp = p.share
		p.report(Event{Kind: Shared, Share: p.share})
	}
	if p.edited {
		spec := p.Job.Spec
		p.report(Event{Kind: Edited, Spec: &spec})
	}
	if p.deleted {
		p.report(Event{Kind: JobDeleted})
	}
	p.edited, p.deleted = false, false
	if !plan.Changed {
		return
	}
	job := p.Job
	job.Status = plan.Status
	p.write(&job)
	p.reportEntered(plan, Judged, jobctl.SuccessCriteriaMet, jobctl.FailureTarget)
	p.report(Event{Kind: Counted, Successes: plan.Status.Succeeded, Failures: plan.Status.Failed})
	p.reportEntered(plan, Finished, jobctl.Complete, jobctl.Failed)
}

func (p *player) reportEntered(plan *jobctl.Plan, kind Kind, success, failure jobctl.State) {
	for _, t := range plan.Transitions {
		if t.Type == success || t.Type == failure {
			p.report(Event{Kind: kind, Failed: t.Type == failure, Reason: t.Reason})
		}
	}
}

// act carries out a plan in the order of the caller's duties.
func (p *player) act(plan *jobctl.Plan) error {
	c := p.cluster
	deleted, err := p.call(len(plan.Delete), func(i int) {
		if d := plan.Delete[i]; p.pods.byName[d.Name] != nil {
			c.remove(p.pods.byName[d.Name], d.Reason, d.Force)
		}
	})
	if deleted {
		_, err = p.call(len(plan.Create), func(i int) { c.create(p.pods, plan.Create[i], Created) })
	}
	if err == nil {
		_, err = p.call(len(plan.Release), func(i int) {
			if pod := p.pods.byName[plan.Release[i]]; pod != nil && !pod.Released {
				p.report(Event{Kind: Released, Pod: pod.Name, Index: pod.Slot})
				c.release(pod)
			}
		})
	}
	return err
}

// call carries out n actions of one kind, and reports whether it knows that all are done.
func (p *player) call(n int, do func(i int)) (ok bool, err error) {
	if n == 0 {
		return true, nil
	}
	var fault Fault
	if p.strikes(FalseFailures, 8) {
		fault = FalseFailures
	}
	for i := range n {
		if err := p.between(); err != nil {
			return false, err
		}
		if p.strikes(LostActions, 6) {
			fault = LostActions
			continue
		}
		do(i)
		p.cluster.cache.flush(p.cluster.now)
	}
	if fault != 0 {
		p.setback = fault
	}
	return fault == 0, nil
}
