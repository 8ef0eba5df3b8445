package pool_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"sync/atomic"
	"time"

	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/examples/pool"
	"github.com/jobplan/jobplan/jobctl"
)

// A Job renders six frames, two at a time. Frame 1 fails once and frame 4 always does.
// The scheduler dies on the way, and its successor neither repeats nor misses a thing.
func Example() {
	var spec jobctl.Spec
	spec.CompletionMode = jobctl.Ptr(jobctl.Indexed)
	spec.Completions, spec.Parallelism = jobctl.Ptr[int32](6), jobctl.Ptr[int32](2)
	spec.BackoffLimitPerIndex = jobctl.Ptr[int32](2)
	spec.Extensions.Backoff = &jobctl.Backoff{BaseSeconds: jobctl.Ptr[int64](0)}
	spec.Template.Spec.RestartPolicy = jobctl.RestartNever
	job, err := jobctl.New("render", "7d3a", spec)
	check(err)

	var runs [6]atomic.Int32
	render := func(_ jobctl.Job, pod jobctl.Creation) pool.Func {
		return func(context.Context) int32 {
			if run := runs[pod.Slot].Add(1); pod.Slot == 1 && run == 1 || pod.Slot == 4 {
				return 1
			}
			return 0
		}
	}

	// Only these three outlive a scheduler.
	cluster, table := pool.NewCluster(4, 100, time.Hour), &pool.MemoryTable{}
	stored, err := json.Marshal(job)
	check(err)

	schedule := func(dies func(jobctl.Plan) bool) (jobctl.Status, error) {
		var job jobctl.Job
		check(json.Unmarshal(stored, &job))
		save := func(_ context.Context, job jobctl.Job, plan jobctl.Plan) (err error) {
			job.Status = plan.Status
			stored, err = json.Marshal(job) // a real store also checks that nobody else has written
			if dies(plan) {
				return errors.New("crashed") // with a plan that is saved, and not carried out
			}
			return err
		}
		executor := pool.Executor{Backend: cluster, Table: table, Work: render, Poll: time.Millisecond}
		err := drive.Run(context.Background(), &job, executor, save)
		return job.Status, err
	}

	_, err = schedule(func(plan jobctl.Plan) bool { return plan.Status.Succeeded >= 2 })
	fmt.Println("first scheduler:", err)

	status, err := schedule(func(jobctl.Plan) bool { return false })
	check(err)
	verdict, _ := status.Verdict()
	fmt.Printf("second scheduler: %s (%s) after %d failures\n", verdict.Type, verdict.Reason, status.Failed)
	for frame := range int32(len(runs)) {
		fmt.Printf("frame %d: runs %d, done %t\n", frame, runs[frame].Load(), status.CompletedIndexes.Contains(frame))
	}
	// Output:
	// first scheduler: saving the status: crashed
	// second scheduler: Failed (FailedIndexes) after 4 failures
	// frame 0: runs 1, done true
	// frame 1: runs 2, done true
	// frame 2: runs 1, done true
	// frame 3: runs 1, done true
	// frame 4: runs 3, done false
	// frame 5: runs 1, done true
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
