package drive_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// Two Jobs share four simulated workers. The urgent one takes three of them, until it is cancelled.
func ExampleClaim() {
	ctx, stop := context.WithCancel(context.Background())
	var loop *drive.Loop
	submit := func(key string, pods int32) error {
		var spec jobctl.Spec
		spec.Parallelism, spec.Completions, spec.Template.Spec.RestartPolicy = &pods, &pods, jobctl.RestartNever
		return loop.Submit(ctx, drive.Definition{Key: key, Job: &spec})
	}
	script := []func() error{
		func() error { return submit("batch", 100_000) },
		func() error { return submit("urgent/report", 3) },
		func() error { return loop.Cancel(ctx, "urgent/report", "The wrong input was given") },
		func() error { stop(); return nil },
	}
	goOn := func() {
		for _, o := range loop.List("") {
			fmt.Printf("%s has %d running, %d failed.\n", o.Key, o.Job.Status.Active, o.Job.Status.Failed)
		}
		if err := script[0](); err != nil {
			log.Fatal(err)
		}
		script = script[1:]
	}

	executor := sim.New(time.Now(), sim.Script(sim.Fate{Duration: time.Hour}))
	loop, err := drive.Open(ctx, drive.Options{Executor: executor, Pool: 4, Allot: urgentFirst, OnIdle: goOn})
	if err == nil {
		err = loop.Run(ctx)
	}
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// batch has 4 running, 0 failed.
	// batch has 1 running, 0 failed.
	// urgent/report has 3 running, 0 failed.
	// batch has 4 running, 0 failed.
	// urgent/report has 0 running, 3 failed.
}
