package jobset_test

import (
	"encoding/json"
	"fmt"
	"log"
	"time"

	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// A launcher starts once its workers are ready, and its success completes the set.
func Example() {
	var spec jobset.Spec
	check(json.Unmarshal([]byte(`{
		"replicatedJobs": [
			{"name": "workers", "template": {"spec": {"parallelism": 4, "completions": 4}}},
			{"name": "launcher", "dependsOn": [{"name": "workers", "status": "Ready"}]}
		],
		"successPolicy": {"operator": "All", "targetReplicatedJobs": ["launcher"]},
		"failurePolicy": {"maxRestarts": 3}
	}`), &spec))
	set, err := jobset.New("train", "5f1c", spec)
	check(err)

	round := func(children ...jobset.Child) jobset.Plan {
		plan, err := jobset.Reconcile(set, jobset.Snapshot{Children: children, Now: time.Now()})
		check(err)
		set.Status = plan.Status // save it, then delete, update, create and release
		fmt.Println(plan)
		return plan
	}

	// Make the workers' Job. It is for jobctl.Reconcile to run; here its Pods are simply ready.
	creation := round().Create[0]
	stamp := set.Stamp(creation)
	job, err := jobctl.New(creation.Name, stamp.UID, stamp.Spec)
	check(err)
	job.Status.Active, job.Status.Ready = 4, 4
	workers := jobset.ChildOf(job, creation.Attempt)

	launcher := jobset.Child{Ref: round(workers).Create[0].Ref, Verdict: jobctl.Complete}
	round(workers, launcher)
	// Output:
	// Started (JobSetStarted): The set has started
	// create train-workers-0#1
	// wait (DependsOn)
	// create train-launcher-0#1
	// Completed (AllJobsCompleted): The successPolicy is met
	// delete train-workers-0#1 (AllJobsCompleted)
	// release train-workers-0#1
	// release train-launcher-0#1
	// wait (JobsTerminating)
}
