package drive_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
)

func ExampleRun() {
	var spec jobctl.Spec
	spec.Parallelism, spec.Completions = jobctl.Ptr[int32](3), jobctl.Ptr[int32](10)
	spec.Template.Spec.RestartPolicy = jobctl.RestartNever
	job, err := jobctl.New("pi", "5f1c", spec)
	if err != nil {
		log.Fatal(err)
	}
	executor := sim.New(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), sim.Script(sim.Fate{Duration: time.Minute}))

	var stored jobctl.Status // in a database, the check and the write are one transaction
	save := func(_ context.Context, job jobctl.Job, plan jobctl.Plan) error {
		if !stored.Equal(job.Status) {
			return errors.New("somebody else has written the status")
		}
		stored = plan.Status
		return nil
	}
	if err := drive.Run(context.Background(), &job, executor, save); err != nil {
		log.Fatal(err)
	}
	fmt.Println(stored.Succeeded, "succeeded in", stored.CompletionTime.Sub(stored.StartTime))
	// Output: 10 succeeded in 4m0s
}
