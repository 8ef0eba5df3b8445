package crontest_test

import (
	"flag"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/cronctl/crontest"
	"github.com/jobplan/jobplan/internal/seeded"
)

var (
	histories = flag.Uint64("histories", 5000, "how many faulty histories to play")
	firstSeed = flag.Uint64("first-seed", 0, "the seed of the first history")
)

func TestMain(m *testing.M) { seeded.Main(m, 200) }

// TestFaultyHistories is the promise of exactly once, with every other invariant.
func TestFaultyHistories(t *testing.T) {
	type report struct {
		event  cronctl.Event
		reason cronctl.Reason
	}
	reports, kinds := map[report]int{}, map[crontest.Kind]int{}
	for i := range *histories {
		seed := *firstSeed + i
		history := crontest.SeededHistory(crontest.AllFeatures, crontest.AllFaults, seed)
		if err := history.Check(crontest.AllInvariants); err != nil {
			t.Fatalf("%v\nseed %d: %v", history, seed, err)
		}
		for _, e := range history.Events {
			kinds[e.Kind]++
			if e.Transition != nil {
				reports[report{e.Transition.Type, e.Transition.Reason}]++
			}
		}
	}
	t.Logf("%d histories: %v\n%v", *histories, kinds, reports)

	if *histories >= 5000 {
		var wanted []report
		for event, reasons := range map[cronctl.Event][]cronctl.Reason{
			cronctl.Planned:     {"Scheduled", "Manual", "Backfill"},
			cronctl.Skipped:     {"AlreadyActive", "MissedDeadline", "Superseded", "Cancelled", "TooManyMissedStarts", "CronJobPaused", "CronJobSuspended", "EarliestKept"},
			cronctl.Ended:       {"Succeeded", "Failed", "Replaced", "Missing"},
			cronctl.Withdrawn:   {"Replaced", "MissedDeadline", "NameTaken", "CronJobSuspended", "CronJobPaused"},
			cronctl.Paused:      {"TooManyFailures", "TooManyMissedStarts", "EnoughSuccesses"},
			cronctl.Rescheduled: {"ScheduleEdited", "ClockBehind", "CatchingUp"},
		} {
			for _, reason := range reasons {
				wanted = append(wanted, report{event, reason})
			}
		}
		require.Subset(t, slices.Collect(maps.Keys(reports)), wanted, "the histories have become too tame")
	}
}
