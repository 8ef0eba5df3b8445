package jobtest_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobtest"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// paced creates at most two Pods a round.
func paced(job jobctl.Job, snapshot jobctl.Snapshot) (jobctl.Plan, error) {
	plan, err := jobctl.Reconcile(job, snapshot)
	plan.Create = plan.Create[:min(2, len(plan.Create))]
	return plan, err
}

func TestPacingBreaksNothing(t *testing.T) {
	histories := jobtest.HistoriesOf(paced, jobtest.AllFeatures, sim.AllFaults)
	rapid.Check(t, func(t *rapid.T) {
		if err := histories.Draw(t, "history").Check(jobtest.AllInvariants); err != nil {
			t.Fatal(err)
		}
	})
}
