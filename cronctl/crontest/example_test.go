package crontest_test

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/cronctl/crontest"
)

// myReconcile stands for the code under test.
var myReconcile = cronctl.Reconcile

func TestMyController(t *testing.T) {
	histories := crontest.HistoriesOf(myReconcile, crontest.Kubernetes|crontest.Jitter, crontest.AllFaults)
	rapid.Check(t, func(t *rapid.T) {
		if err := histories.Draw(t, "history").Check(crontest.AllInvariants); err != nil {
			t.Fatal(err)
		}
	})
}

func ExampleChecker() {
	at := func(hour int) time.Time { return time.Date(2030, 1, 1, hour, 0, 0, 0, time.UTC) }
	spec := cronctl.Spec{Settings: cronctl.Settings{Schedule: "@hourly", ConcurrencyPolicy: cronctl.Forbid}}

	checker := crontest.Checker{CronJob: cronctl.CronJob{Created: at(0), Spec: spec}}
	fmt.Println(checker.Check([]crontest.Event{
		{Time: at(1), Kind: crontest.Created, Run: "first", Tick: at(1)},
		{Time: at(2), Kind: crontest.Created, Run: "second", Tick: at(2)},
	}))
	// Output:
	// NoOverlap is broken by event 1 (2030-01-01T02:00:00Z created second): there is room for 1, and it finds 1 unfinished
}

func ExampleSeededHistory() {
	for seed := range uint64(100) {
		history := crontest.SeededHistory(crontest.AllFeatures, crontest.Crashes|crontest.LaggingSnapshots, seed)
		if err := history.Check(crontest.AtMostOnce | crontest.NoneDropped); err != nil {
			fmt.Println(history, err)
		}
	}
	fmt.Println("checked")
	// Output: checked
}
