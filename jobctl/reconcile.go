package jobctl

import (
	"cmp"
	"errors"
	"math"

	"github.com/jobplan/jobplan/internal/timing"
	"github.com/jobplan/jobplan/jobctl/internal/ledger"
)

// Reconcile decides what is to happen next to a Job, given what is seen of its
// Pods. It decides on any spec that an API server would store, with or without
// its defaults. For input that it cannot decide on, it returns an error.
//
// The plan shares memory with job.Status: treat both as read-only.
func Reconcile(job Job, snapshot Snapshot) (Plan, error) {
	if err := checkInput(&job, &snapshot); err != nil {
		return Plan{}, err
	}
	rules, clock := job.rules(), timing.Clock{Now: snapshot.Now.UTC()}
	rules.share = snapshot.Share
	plan := Plan{Status: job.Status}
	status := &plan.Status

	var pods podSet
	ended, err := match(&pods, &job, &rules, &snapshot)
	if err != nil {
		return Plan{}, err
	}
	var missing []ledger.Missing
	if !status.Finished() {
		overdue, err := timeOut(&pods, &rules, &clock)
		if err != nil {
			return Plan{}, err
		}
		dropIndexes(&pods, &rules, status)
		evidence := settle(&pods, &rules, status, ended, overdue, clock.Now)
		preempt(&pods, &rules, status)
		giveUpIfClosed(&pods, &rules, status, snapshot.Lag, clock.Now)
		plan.Transitions = judge(&pods, &rules, status, evidence, &clock)
		shrink(&pods, &rules, status, &clock)
		giveUpIfCrowded(&pods, &rules, status, snapshot.Lag, &clock)
		missing = pods.ledger.Forget(snapshot.Lag, snapshot.Monotonic, job.LedgerBudget, &clock)
		plan.Create, plan.Demand, plan.Wait = grow(&pods, &rules, status, missing, &clock)
		plan.Demand, plan.MinShare = rules.demand(pods.tally(&rules, status), plan.Demand)
		plan.Transitions = append(plan.Transitions, finish(&pods, &rules, status, missing, &clock)...)
	}
	plan.Delete, plan.Release = diff(&pods, &rules, status, missing, &clock)
	plan.InUse = pods.active + pods.ledger.Unseen() + pods.leaving(missing)
	plan.Expired = watchTimers(&pods, &rules, status, &clock)

	status.Ledger = Ledger{contents: pods.ledger.Done(job.LedgerBudget)}
	plan.Changed, plan.Wake = !status.equal(&job.Status), clock.Wake
	return plan, nil
}

func checkInput(job *Job, snapshot *Snapshot) error {
	var f faults
	checkIdentity(&f, job)
	checkDecidable(&f, &job.Spec.Settings)
	checkRestartPolicy(&f, &job.Spec)
	f.AddIf(job.Status.Succeeded < 0 || job.Status.Failed < 0, "status", "has a negative count")
	stored := job.Status.Ledger.contents
	switch {
	case len(f) > 0:
		return f.Err()
	case snapshot.Lag < 0:
		return errors.New("jobctl: the snapshot's Lag is negative")
	case snapshot.Share != nil && snapshot.Share.Pods < 0:
		return errNegativeShare
	case job.LedgerBudget < 0:
		return errors.New("jobctl: the Job's LedgerBudget is negative")
	case stored != nil && stored.TopAttempt > math.MaxInt32-2: // a round can take two at one index
		return errors.New("jobctl: the Job has used up its attempt numbers")
	}
	return cmp.Or(timing.CheckNow("jobctl: ", snapshot.Now), job.Status.Err())
}
