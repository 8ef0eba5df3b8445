package jobctl_test

import (
	"encoding/json"
	"fmt"
	"log"
	"time"

	"github.com/jobplan/jobplan/jobctl"
)

// newJob makes a Job from the JSON of a spec.
func newJob(text string) *jobctl.Job {
	var spec jobctl.Spec
	spec.Template.Spec.RestartPolicy = jobctl.RestartNever
	if err := json.Unmarshal([]byte(text), &spec); err != nil {
		log.Fatal(err)
	}
	job, err := jobctl.New("job", "5f1c", spec)
	if err != nil {
		log.Fatal(err)
	}
	return &job
}

// round reconciles, and keeps the next status.
func round(job *jobctl.Job, snapshot jobctl.Snapshot) jobctl.Plan {
	plan, err := jobctl.Reconcile(*job, snapshot)
	if err != nil {
		log.Fatal(err)
	}
	job.Status = plan.Status
	return plan
}

// A failure policy tells a bug, which no retry will mend, from bad luck.
func ExamplePodFailurePolicy() {
	job := newJob(`{"podFailurePolicy": {"rules": [
		{"action": "FailJob", "onExitCodes": {"operator": "In", "values": [42]}}
	]}}`)
	pod := round(job, jobctl.Snapshot{Now: noon}).Create[0].Pod()

	pod.Containers = []jobctl.Container{{ExitCode: 42}}
	round(job, jobctl.Snapshot{Failed: []jobctl.Pod{pod}, Now: noon.Add(time.Minute)})

	verdict, _ := job.Status.Verdict()
	fmt.Println(verdict.Type, "-", verdict.Message)
	// Output: Failed - Pod job-0-f7vmcc-1 exited with code 42, which matches FailJob rule 0
}

// Suspending deletes the Pods without counting them, and resuming starts new ones.
func ExampleJob_Update_suspend() {
	job := newJob(`{}`)
	pod := round(job, jobctl.Snapshot{Now: noon}).Create[0].Pod()
	suspend := func(on bool) {
		spec := job.Spec
		spec.Suspend = &on
		updated, err := job.Update(spec)
		if err != nil {
			log.Fatal(err)
		}
		*job = updated
	}

	suspend(true)
	fmt.Println(round(job, jobctl.Snapshot{Running: []jobctl.Pod{pod}, Now: noon.Add(time.Minute)}))
	suspend(false)
	fmt.Println(round(job, jobctl.Snapshot{Now: noon.Add(time.Hour)}))
	// Output:
	// Suspended (JobSuspended)
	// delete job-0-f7vmcc-1 (JobSuspended)
	// release job-0-f7vmcc-1
	// wait (JobSuspended)
	// Resumed (JobResumed)
	// create job-0-f7vmcc-2
}

// A timeout needs the Pod's start time, and a call at Plan.Wake.
func ExampleExtensions_timeout() {
	job := newJob(`{"extensions": {"runTimeoutSeconds": 600}}`)
	pod := round(job, jobctl.Snapshot{Now: noon}).Create[0].Pod()
	pod.Started = noon

	plan := round(job, jobctl.Snapshot{Running: []jobctl.Pod{pod}, Now: noon})
	fmt.Println(round(job, jobctl.Snapshot{Running: []jobctl.Pod{pod}, Now: plan.Wake}))
	// Output:
	// delete job-0-f7vmcc-1 (RunTimeout)
	// release job-0-f7vmcc-1
	// wait (RetryDelay)
	// wake at 2030-01-01T12:10:10Z
}

// With a limit for each index, one that fails for good does not stop the others.
func ExampleSettings_backoffLimitPerIndex() {
	job := newJob(`{"completionMode": "Indexed", "completions": 2, "backoffLimitPerIndex": 0}`)
	first := round(job, jobctl.Snapshot{Now: noon}).Create[0].Pod()
	second := round(job, jobctl.Snapshot{Failed: []jobctl.Pod{first}, Now: noon}).Create[0].Pod()
	round(job, jobctl.Snapshot{Succeeded: []jobctl.Pod{second}, Now: noon})

	fmt.Println("failed:", job.Status.FailedIndexes, "completed:", job.Status.CompletedIndexes)
	// Output: failed: 0 completed: 1
}

// A Job is plain JSON. One that is read back asks for the same Pod, and not for another.
func ExampleJob_storeAndResume() {
	job := newJob(`{}`)
	fmt.Println(round(job, jobctl.Snapshot{Now: noon}).Create[0].Name)
	stored, err := json.Marshal(job)
	if err != nil {
		log.Fatal(err)
	}

	var resumed jobctl.Job
	if err := json.Unmarshal(stored, &resumed); err != nil {
		log.Fatal(err)
	}
	fmt.Println(round(&resumed, jobctl.Snapshot{Now: noon.Add(time.Hour)}).Create[0].Name)
	// Output:
	// job-0-f7vmcc-1
	// job-0-f7vmcc-1
}

// This is the Job that docs/architecture.md follows.
func ExampleLedger_Describe() {
	job := newJob(`{"parallelism": 2, "completions": 3}`)
	create := round(job, jobctl.Snapshot{Now: noon}).Create
	a, b := create[0].Pod(), create[1].Pod()
	c := round(job, jobctl.Snapshot{Succeeded: []jobctl.Pod{a}, Running: []jobctl.Pod{b}, Now: noon.Add(time.Minute)}).Create[0].Pod()
	round(job, jobctl.Snapshot{Succeeded: []jobctl.Pod{a}, Failed: []jobctl.Pod{b}, Running: []jobctl.Pod{c}, Now: noon.Add(2 * time.Minute)})

	fmt.Println(job.Status.Ledger.Describe())
	// Output:
	// slot 1: attempt 1 is settled
	// slot 2: attempt 1 is open
	// failures in a row: 1, the last at 2030-01-01T12:02:00Z
	// the next new slot is 3
}
