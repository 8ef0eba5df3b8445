package cronctl_test

import (
	"encoding/json"
	"fmt"
	"log"
	"time"
	_ "time/tzdata" // the tests run on machines without zone files too

	"github.com/robfig/cron/v3"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/jobctl"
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

func ExampleParseSchedule() {
	newYork, err := time.LoadLocation("America/New_York")
	if err != nil {
		log.Fatal(err)
	}
	schedule, err := cronctl.ParseSchedule("30 2 * * *", newYork)
	if err != nil {
		log.Fatal(err)
	}

	// On 10 March the clock jumps from 02:00 to 03:00.
	now := time.Date(2030, 3, 10, 0, 0, 0, 0, newYork)
	fmt.Println(schedule.Prev(now))                         // 2030-03-09 02:30:00 -0500 EST
	fmt.Println(schedule.Next(now))                         // 2030-03-10 03:00:00 -0400 EDT
	fmt.Println(schedule.Count(now, now.AddDate(10, 0, 0))) // 3653
	// Output:
	// 2030-03-09 02:30:00 -0500 EST
	// 2030-03-10 03:00:00 -0400 EDT
	// 3653
}

func ExampleDialect_Parse() {
	schedule, err := cronctl.Quartz.Parse("0 15 10 ? * 6L 2030", nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(schedule.Describe()) // At 10:15 on the last Friday of the month in 2030 (UTC).
	// Output: At 10:15 on the last Friday of the month in 2030 (UTC).
}

// A CronJob's settings make one Schedule of several, which can be used without reconciling.
func ExampleCronJob_Schedule() {
	settings := cronctl.Settings{
		Schedule:   "0 9 * * MON-FRI",
		Extensions: cronctl.Extensions{AlsoAt: []string{"0 12 * * SAT"}, Except: []string{"* * 25 12 *"}},
	}
	schedule, err := cronctl.CronJob{Spec: cronctl.Spec{Settings: settings}}.Schedule()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(schedule.Describe())
	fmt.Println(schedule.Next(time.Date(2030, 12, 24, 12, 0, 0, 0, time.UTC)))
	// Output:
	// At 09:00 on Monday to Friday; and at 12:00 on Saturday; but not on the 25th of December (UTC).
	// 2030-12-26 09:00:00 +0000 UTC
}

func ExampleSchedule_Ticks() {
	lastFridays, err := cronctl.ParseSchedule("0 17 * * 5L", nil)
	if err != nil {
		log.Fatal(err)
	}
	for tick := range lastFridays.Ticks(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)) {
		if tick.Month() > time.March {
			break
		}
		fmt.Println(tick.Format("Mon 2 Jan 15:04"))
	}
	// Output:
	// Fri 25 Jan 17:00
	// Fri 22 Feb 17:00
	// Fri 29 Mar 17:00
}

// A Schedule can take the place of robfig's own, which skips or repeats a run at a clock change.
func ExampleSchedule_robfig() {
	schedule, err := cronctl.ParseSchedule("CRON_TZ=Europe/Berlin 30 2 * * *", nil)
	if err != nil {
		log.Fatal(err)
	}
	runner := cron.New()
	runner.Schedule(schedule, cron.FuncJob(func() { fmt.Println("backing up") }))
	fmt.Println(runner.Entries()[0].Schedule)
	// Output: CRON_TZ=Europe/Berlin 30 2 * * *
}

// A controller puts a CronJob together from what it has stored. It keeps the value between calls,
// so that Load parses the schedule only after an edit.
func ExampleCronJob_Load() {
	var cronJob cronctl.CronJob
	cronJob.Name, cronJob.UID, cronJob.Created = "report", "uid-1", time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	if err := json.Unmarshal([]byte(`{"schedule": "0 9 * * *", "timeZone": "Asia/Tokyo"}`), &cronJob.Spec); err != nil {
		log.Fatal(err)
	}

	cronJob = cronJob.Load()
	plan, err := cronctl.Reconcile(cronJob, cronctl.Snapshot{Now: cronJob.Created})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan)
	// Output: wake at 2030-01-02T00:00:00Z
}

func ExampleCronJob_Stamp() {
	var spec cronctl.Spec
	manifest := `{"schedule": "@hourly", "jobTemplate": {"spec": {"completions": 3, "template": {"spec": {"restartPolicy": "Never"}}}}}`
	if err := json.Unmarshal([]byte(manifest), &spec); err != nil {
		log.Fatal(err)
	}
	created := time.Date(2030, 1, 1, 9, 30, 0, 0, time.UTC)
	cronJob, err := cronctl.New("report", "uid-1", created, spec)
	if err != nil {
		log.Fatal(err)
	}
	plan, err := cronctl.Reconcile(cronJob, cronctl.Snapshot{Now: created.Add(time.Hour)})
	if err != nil {
		log.Fatal(err)
	}

	for _, run := range plan.Create {
		stamp := cronJob.Stamp(run)
		job, err := jobctl.New(run.Name, "uid-2", stamp.Spec)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(job.Name, *job.Spec.Completions, stamp.Metadata.Annotations[cronctl.ScheduledAnnotation])
	}
	// Output: report-31558200 3 2030-01-01T10:00:00Z
}

// After an outage, the last three hours are made up, one run at a time.
func ExampleExtensions() {
	settings := cronctl.Settings{
		Schedule:          "@hourly",
		ConcurrencyPolicy: cronctl.Forbid,
		Extensions:        cronctl.Extensions{Queue: true, CatchUp: 3},
	}
	created := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	cronJob, err := cronctl.New("import", "uid-1", created, cronctl.Spec{Settings: settings})
	if err != nil {
		log.Fatal(err)
	}
	plan, err := cronctl.Reconcile(cronJob, cronctl.Snapshot{Now: created.Add(8 * time.Hour)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan)
	// Output:
	// Skipped (Superseded): 5 ticks from 2030-01-01T01:00:00Z to 2030-01-01T05:00:00Z
	// Planned (Scheduled): run import-31557960 for 2030-01-01T06:00:00Z
	// create import-31557960
	// wait (AlreadyActive)
	// wake at 2030-01-01T09:00:00Z
}

func ExampleValidate() {
	fmt.Println(cronctl.Validate("report", cronctl.Spec{Settings: cronctl.Settings{
		Schedule:   "0 9 * *",
		Extensions: cronctl.Extensions{Queue: true},
	}}))
	// Output:
	// spec.schedule: want 5 fields (minute, hour, day of month, month, weekday), found 4
	// spec.extensions.queue: needs concurrencyPolicy Forbid, or maxConcurrent: otherwise no tick has to wait
}
