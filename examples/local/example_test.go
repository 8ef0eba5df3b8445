package local_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/jobplan/jobplan/examples/local"
	"github.com/jobplan/jobplan/jobctl"
)

func ExampleRun() {
	spec := local.Tasks(3, 3, 0)
	spec.Extensions.RunTimeoutSeconds = jobctl.Ptr[int64](1) // for each try
	spec.ActiveDeadlineSeconds = jobctl.Ptr[int64](60)       // for all the work
	spec.PodFailurePolicy = &jobctl.PodFailurePolicy{Rules: []jobctl.FailureRule{
		{Action: jobctl.FailIndex, OnExitCodes: &jobctl.ExitCodes{Operator: jobctl.In, Values: []int32{65}}},
	}}
	status, err := local.Run(context.Background(), spec, func(ctx context.Context, index int) error {
		if index == 1 {
			<-ctx.Done()
		}
		return ctx.Err()
	})
	fmt.Println(status.CompletedIndexes, errors.Is(err, context.Canceled))
	// Output: 0,2 true
}

func ExampleRepeat() {
	ctx, stop := context.WithCancel(context.Background())
	err := local.Repeat(ctx, local.Every("@every 1s"), func(ctx context.Context, tick time.Time) error {
		fmt.Println("tick")
		stop()
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: tick
}
