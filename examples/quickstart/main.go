// Quickstart is the README's program: one decision from counts, and one from Pods.
package main

import (
	"fmt"
	"log"
	"time"

	"github.com/jobplan/jobplan/jobctl"
)

func main() {
	var spec jobctl.Spec
	spec.Parallelism, spec.Completions = jobctl.Ptr[int32](3), jobctl.Ptr[int32](10)
	spec.Template.Spec.RestartPolicy = jobctl.RestartNever

	// With counts alone:
	d, err := jobctl.Decide(spec, jobctl.Counts{Running: 2, Succeeded: 5, Failed: 1, Now: time.Now()})
	check(err)
	fmt.Println(d.Create, d.Delete) // 1 0

	// With Pods, each started and counted exactly once:
	job, err := jobctl.New("pi", "5f1c", spec)
	check(err)
	plan, err := jobctl.Reconcile(job, jobctl.Snapshot{Now: time.Now()})
	check(err)
	job.Status = plan.Status // save it, then act on plan.Delete, plan.Create and plan.Release
	fmt.Println(plan)        // Started (JobStarted), create pi-0-f7vmcc-1, ...
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
