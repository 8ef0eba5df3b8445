package cronctl_test

import (
	"fmt"
	"log"
	"time"
	_ "time/tzdata" // the tests run on machines without zone files too

	"github.com/jobplan/jobplan/cronctl"
)

func Example() {
	created := time.Date(2030, 1, 1, 9, 58, 0, 0, time.UTC)
	spec := cronctl.Spec{Settings: cronctl.Settings{Schedule: "*/5 * * * *", ConcurrencyPolicy: cronctl.Replace}}
	cronJob, err := cronctl.New("report", "uid-1", created, spec)
	if err != nil {
		log.Fatal(err)
	}

	snapshot := cronctl.Snapshot{Now: created}
	for range 3 {
		plan, err := cronctl.Reconcile(cronJob, snapshot)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(plan)

		cronJob.Status = plan.Status // save it first; then delete, create and release
		for _, run := range plan.Create {
			snapshot.Running = append(snapshot.Running, run.Run())
		}
		snapshot.Now = plan.Wake
	}
	// Output:
	// wake at 2030-01-01T10:00:00Z
	// Planned (Scheduled): run report-31558200 for 2030-01-01T10:00:00Z
	// create report-31558200
	// wake at 2030-01-01T10:05:00Z
	// Planned (Scheduled): run report-31558205 for 2030-01-01T10:05:00Z
	// delete report-31558200 (Replaced)
	// create report-31558205
	// release report-31558200
	// wake at 2030-01-01T10:10:00Z
}
