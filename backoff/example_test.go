package backoff_test

import (
	"fmt"
	"time"

	"github.com/jobplan/jobplan/backoff"
)

func ExampleJob() {
	for _, failures := range []int{0, 1, 2, 3, 1_000_000} {
		fmt.Println(failures, backoff.Job().Delay(failures))
	}
	// Output:
	// 0 0s
	// 1 10s
	// 2 20s
	// 3 40s
	// 1000000 10m0s
}

func ExampleCurve_WithJitter() {
	curve := backoff.Exponential(time.Second, 1.5, time.Minute)
	fmt.Println(curve.Delay(3)) // 2.25s

	curve = curve.WithJitter(0.2, backoff.Key("default", "pi"))
	fmt.Println(curve.Delay(100).Round(time.Second)) // from 48s to 1m, the same every time
	// Output:
	// 2.25s
	// 58s
}

func ExampleRestarts() {
	var restarts backoff.Restarts
	var delay time.Duration
	for _, ran := range []time.Duration{time.Second, time.Second, time.Second, time.Hour} {
		delay, restarts = restarts.Next(ran)
		fmt.Println("ran", ran, "so wait", delay)
	}
	// Output:
	// ran 1s so wait 0s
	// ran 1s so wait 10s
	// ran 1s so wait 20s
	// ran 1h0m0s so wait 0s
}
