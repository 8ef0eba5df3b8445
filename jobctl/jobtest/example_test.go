package jobtest_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobtest"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// homeMade is a controller that owes nothing to jobctl, and has a bug: it keeps
// parallelism Pods running even when less work than that is left.
func homeMade(job jobctl.Job, cluster *sim.Cluster) {
	ctx := context.Background()
	for {
		pods, _ := cluster.Observe(ctx, job)
		if len(pods.Succeeded) >= int(*job.Spec.Completions) {
			return
		}
		for range int(*job.Spec.Parallelism) - len(pods.Running) {
			_ = cluster.Create(ctx, job, []jobctl.Creation{{Name: rand.Text()}})
		}
		_ = cluster.Wait(ctx, time.Time{})
	}
}

func ExampleChecker() {
	job := jobctl.Job{Name: "pi", UID: "uid-1"}
	job.Spec.Parallelism, job.Spec.Completions = jobctl.Ptr[int32](3), jobctl.Ptr[int32](10)

	var events []sim.Event
	cluster := sim.New(time.Now(), sim.Script(sim.Fate{Duration: time.Minute}))
	cluster.OnEvent = func(e sim.Event) { events = append(events, e) }
	homeMade(job, cluster)

	err := jobtest.Checker{Spec: job.Spec, Invariants: jobtest.Safety}.Check(events)
	if v := (*jobtest.Violation)(nil); errors.As(err, &v) {
		fmt.Println(v.Invariant, "is broken after", v.After)
	}
	// Output: Completions is broken after 3m0s
}

func ExampleRecord() {
	var spec jobctl.Spec
	spec.Template.Spec.RestartPolicy = jobctl.RestartNever
	job, err := jobctl.New("pi", "uid-1", spec)
	if err != nil {
		log.Fatal(err)
	}

	history := jobtest.Record(sim.Scenario{Job: job, Faults: sim.Crashes | sim.Evictions, Dice: sim.Seeded(7)})
	fmt.Println(history.Check(jobtest.AllInvariants), history.Result.Job.Status.Finished())
	// Output: <nil> true
}
