package cronctl

import (
	"cmp"
	"fmt"

	"github.com/jobplan/jobplan/internal/timing"
)

// Reconcile decides what a CronJob does next. It is a pure function of its arguments, and calling
// it again before Plan.Wake, with the plan's status and the same runs, decides the same.
//
// It decides on anything that an API server would store. It returns an error for settings that no
// validation would pass, for a missing creation time or Snapshot.Now, for a run listed twice, for
// a damaged status ([jobctl.UnreadableError]), and for a zone that was not loaded ([ErrNotLoaded]).
// It may refuse a snapshot that has only the new runs ([ErrNeedsAllRuns]).
func Reconcile(cronJob CronJob, snapshot Snapshot) (Plan, error) {
	if err := checkInput(&cronJob, &snapshot); err != nil {
		return Plan{}, err
	}
	loaded, err := loadWithoutIO(&cronJob)
	if err != nil {
		return Plan{}, err
	}
	var space [16]listedRun // on the stack, so that a round with nothing to do allocates nothing
	runs, err := match(space[:0], &snapshot)
	if err != nil {
		return Plan{}, err
	}
	ledger := beginDraft(&cronJob, loaded, snapshot.Now.Unix())
	rules, clock := newRules(&cronJob, loaded, ledger.created, &snapshot), timing.Clock{Now: snapshot.Now}
	if err := narrow(&ledger, &rules, &snapshot); err != nil {
		return Plan{}, err
	}
	plan := Plan{Status: cronJob.Status}
	status, report := &plan.Status, (*report)(&plan.Transitions)

	followClock(&ledger, &rules, report)
	followSpec(&ledger, &rules, report)
	settle(&ledger, runs, &rules, status, &clock, report)
	skipMissed(&ledger, &rules, report)
	giveUp(&ledger, &rules)
	taken := forget(&ledger, runs, &rules, report)
	noRoom := openRuns(&ledger, runs, &taken, &rules, status, report)
	create, heldBack := creations(&ledger, runs, &rules, &clock)
	plan.Create = create
	plan.Delete, plan.Release = diff(&ledger, runs, &rules, &clock)
	plan.Wait = lookAhead(&ledger, &rules, cmp.Or(noRoom, heldBack), &clock, report)

	finish(&ledger, runs, &cronJob, status)
	plan.Changed, plan.Wake = !status.Equal(cronJob.Status), clock.Wake
	return plan, nil
}

func checkInput(c *CronJob, s *Snapshot) error {
	if s.Lag < 0 {
		return fmt.Errorf("cronctl: the snapshot's lag, %v, is negative", s.Lag)
	}
	var f faults
	if c.Name == "" || len(c.Name) > maxStoredName {
		f.Addf("metadata.name", "must have 1 to %d characters", maxStoredName)
	}
	if !c.Deleting { // whose runs have to be released, whatever its settings
		checkCreated(&f, c.Created)
		checkSettings(&f, &c.Spec.Settings)
	}
	return cmp.Or(timing.CheckNow("cronctl: Snapshot.", s.Now), f.Err(), c.Status.Err())
}
