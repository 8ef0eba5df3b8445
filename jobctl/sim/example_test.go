package sim_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
)

func Example() {
	var spec jobctl.Spec
	spec.Template.Spec.RestartPolicy = jobctl.RestartNever
	job, err := jobctl.New("pi", "uid-1", spec)
	if err != nil {
		log.Fatal(err)
	}

	ctx, start := context.Background(), time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	cluster := sim.New(start, sim.Script(
		sim.Fate{Duration: 5 * time.Second, ExitCode: 1},
		sim.Fate{Duration: 30 * time.Second},
	))
	cluster.OnEvent = func(e sim.Event) { fmt.Println(e.Time.Sub(start), e) }
	for !job.Status.Finished() {
		snapshot, _ := cluster.Observe(ctx, job)
		plan, err := jobctl.Reconcile(job, snapshot)
		if err != nil {
			log.Fatal(err)
		}
		job.Status = plan.Status
		_ = cluster.Delete(ctx, job, plan.Delete)
		_ = cluster.Create(ctx, job, plan.Create)
		_ = cluster.Release(ctx, job, plan.Release)
		_ = cluster.Wait(ctx, plan.Wake)
	}
	// Output:
	// 0s pi-0-1s31fw-1 created
	// 0s pi-0-1s31fw-1 started
	// 5s pi-0-1s31fw-1 ended (failed, exit code 1)
	// 15s pi-0-1s31fw-2 created
	// 15s pi-0-1s31fw-2 started
	// 45s pi-0-1s31fw-2 ended (exit code 0)
}

func ExamplePlay() {
	spec := jobctl.Spec{Settings: jobctl.Settings{Parallelism: jobctl.Ptr[int32](3), Completions: jobctl.Ptr[int32](10)}}
	spec.Template.Spec.RestartPolicy = jobctl.RestartNever
	job, err := jobctl.New("pi", "uid-1", spec)
	if err != nil {
		log.Fatal(err)
	}

	created := 0
	result, err := sim.Play(sim.Scenario{
		Job:    job,
		Fates:  sim.Script(sim.Fate{Duration: time.Minute}),
		Faults: sim.Crashes | sim.RewindingSnapshots | sim.RepeatedActions,
		Dice:   sim.Seeded(1),
		OnEvent: func(e sim.Event) {
			if e.Kind == sim.Created {
				created++
			}
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(created, "created,", result.Job.Status.Succeeded, "succeeded")
	// Output: 10 created, 10 succeeded
}
