package jobctl_test

import (
	"encoding/json"
	"fmt"
	"log"
	"time"

	"github.com/jobplan/jobplan/jobctl"
)

var noon = time.Date(2030, time.January, 1, 12, 0, 0, 0, time.UTC)

func ExampleDecide() {
	var spec jobctl.Spec
	spec.Parallelism, spec.Completions = jobctl.Ptr[int32](3), jobctl.Ptr[int32](10)

	d, err := jobctl.Decide(spec, jobctl.Counts{Running: 2, Succeeded: 5, Failed: 1, Now: noon})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(d.Create, d.Delete)
	// Output: 1 0
}

// A loop passes each decision's Memory to the next call, and so keeps deadlines and retry delays.
func ExampleDecide_loop() {
	spec := jobctl.Spec{Settings: jobctl.Settings{ActiveDeadlineSeconds: jobctl.Ptr[int64](60)}}

	for counts := (jobctl.Counts{Now: noon}); !counts.Now.IsZero(); {
		d, err := jobctl.Decide(spec, counts)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(d)
		counts.Running += d.Create - d.Delete
		counts.Memory, counts.Now = d.Memory, d.Wake // this Pod never ends, so go straight to Wake
	}
	// Output:
	// Started (JobStarted), create 1, wake at 2030-01-01T12:01:00Z
	// Failed (DeadlineExceeded), delete 1 (DeadlineExceeded)
}

func ExampleReconcile() {
	var spec jobctl.Spec
	spec.Parallelism, spec.Completions = jobctl.Ptr[int32](2), jobctl.Ptr[int32](10)
	spec.Template.Spec.RestartPolicy = jobctl.RestartNever
	job, err := jobctl.New("pi", "5f1c", spec)
	if err != nil {
		log.Fatal(err)
	}

	plan, err := jobctl.Reconcile(job, jobctl.Snapshot{Now: noon})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan)

	// Save the status and start the Pods. A minute later, one has failed.
	job.Status = plan.Status
	plan, err = jobctl.Reconcile(job, jobctl.Snapshot{
		Running: []jobctl.Pod{plan.Create[0].Pod()},
		Failed:  []jobctl.Pod{plan.Create[1].Pod()},
		Now:     noon.Add(time.Minute),
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan)
	// Output:
	// Started (JobStarted)
	// create pi-0-f7vmcc-1
	// create pi-1-f7vmcc-1
	// release pi-1-f7vmcc-1
	// wait (RetryDelay)
	// wake at 2030-01-01T12:01:10Z
}

// The spec of a manifest unmarshals into a Spec, and New names all its faults.
func ExampleNew() {
	var spec jobctl.Spec
	err := json.Unmarshal([]byte(`{
		"parallelism": -1,
		"backoffLimitPerIndex": 2,
		"template": {"spec": {"restartPolicy": "Always"}}
	}`), &spec)
	if err != nil {
		log.Fatal(err)
	}
	_, err = jobctl.New("pi", "5f1c", spec)
	fmt.Println(err)
	// Output:
	// spec.parallelism: must be at least 0, not -1
	// spec.backoffLimitPerIndex: needs completionMode Indexed
	// spec.template.spec.restartPolicy: must be Never or OnFailure, not "Always"
}

func ExampleJob_Rerun() {
	var spec jobctl.Spec
	spec.CompletionMode, spec.Completions = jobctl.Ptr(jobctl.Indexed), jobctl.Ptr[int32](8)
	spec.Template.Spec.RestartPolicy = jobctl.RestartNever
	finished := jobctl.Job{Name: "render", UID: "5f1c", Spec: spec, Status: jobctl.Status{
		Conditions:       []jobctl.Condition{{Type: jobctl.Failed, Status: jobctl.True}},
		CompletedIndexes: jobctl.IndexesOf(0, 2, 3, 7),
	}}

	again, err := finished.Rerun("render-again", "9b20")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(again.Spec.Extensions.Indexes)
	// Output: 1,4-6
}
