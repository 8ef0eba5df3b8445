package jobctl

import (
	"errors"
	"math"
)

// Reconcile decides what is to happen next to a Job, given what is seen of its
// Pods. It decides on any spec that an API server would store, with or without
// its defaults. For input that it cannot decide on, it returns an error.
//
// The plan shares memory with job.Status: treat both as read-only.
func Reconcile(job Job, snapshot Snapshot) (Plan, error) {
	r := round{job: job, snapshot: snapshot}
	if err := r.begin(); err != nil {
		return Plan{}, err
	}
	err := r.match()
	if err != nil && errors.Is(err, errUnidentified) {
		r.identify()
		err = r.match()
	}
	if err != nil {
		return Plan{}, err
	}
	if !r.finished {
		r.settle()
		r.judge()
		r.resize()
		r.report()
	}
	r.diff()
	return r.plan, nil
}

// round is one call of Reconcile.
type round struct {
	job      Job
	snapshot Snapshot
	rules    rules
	clock

	// finished says that the Job had ended before this round. verdict is how it
	// ends, and has no Type until that is known.
	finished bool
	verdict  Transition

	draft
	sightings
	evidence
	undated bool // a Pod that may decide the Job did not tell when it ended
	// due are the Pods to be created, as yet without their names.
	due []Creation

	plan Plan
}

func (r *round) begin() error {
	job := &r.job
	var faults faults
	faults.checkIdentity(job)
	faults.checkDecidable(&job.Spec.Settings)
	faults.checkRestartPolicy(&job.Spec)
	if job.Status.Succeeded < 0 || job.Status.Failed < 0 {
		faults.add("status", "has a negative count")
	}
	switch {
	case len(faults) > 0:
		return faults.err()
	case r.snapshot.Lag < 0:
		return errors.New("jobctl: the snapshot's Lag is negative")
	case job.LedgerBudget < 0:
		return errors.New("jobctl: the Job's LedgerBudget is negative")
	}

	if err := job.Status.Err(); err != nil {
		return err
	}

	r.rules = job.Spec.rules()
	r.now = r.snapshot.Now.UTC()
	r.plan.Status = job.Status
	if len(job.Status.Conditions) > 0 {
		if job.Deleting && job.Status.Is(Suspended) {
			r.rules.suspended = true // it is too late to resume
		}
		if c, ok := job.Status.Verdict(); ok {
			r.verdict = Transition{c.Type, c.Reason, c.Message}
			r.finished = c.Type == Complete || c.Type == Failed
		}
	}
	r.book.owner = tagOf(job.UID)
	if stored := job.Status.Ledger.book; stored != nil && stored.owner == r.book.owner && !r.finished {
		r.book = *stored
	}
	if r.book.peak == math.MaxInt32 {
		return errors.New("jobctl: the Job has used up its attempt numbers")
	}
	return checkNow(r.now)
}
