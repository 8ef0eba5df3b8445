package drive_test

import (
	"context"
	"encoding/json"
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

	var stored []byte
	save := func(_ context.Context, _ jobctl.Job, plan jobctl.Plan) (err error) {
		stored, err = json.Marshal(plan.Status) // a real store also checks that nobody else has written
		return err
	}
	if err := drive.Run(context.Background(), &job, executor, save); err != nil {
		log.Fatal(err)
	}

	var status jobctl.Status
	if err := json.Unmarshal(stored, &status); err != nil {
		log.Fatal(err)
	}
	fmt.Println(status.Succeeded, "succeeded in", status.CompletionTime.Sub(status.StartTime))
	// Output: 10 succeeded in 4m0s
}
