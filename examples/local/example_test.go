package local_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/jobplan/jobplan/examples/local"
)

func ExampleRun() {
	ctx := context.Background()
	status, err := local.Run(ctx, local.Tasks(1000, 8, 3), func(ctx context.Context, index int) error {
		if index == 7 {
			return errors.New("the file is missing")
		}
		return nil
	})
	fmt.Println(status.Succeeded, "succeeded")
	fmt.Println(err)
	// Output:
	// 999 succeeded
	// the Job failed (FailedIndexes): All indexes have ended, and 1 failed
	// task 7: the file is missing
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
