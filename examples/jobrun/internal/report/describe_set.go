package report

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/jobplan/jobplan/examples/jobrun/internal/runner"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

func (s *screen) describeJobSet(set *runner.JobSet, now time.Time) {
	spec, status := &set.Spec, &set.Status
	verdict, finished := status.Verdict()
	var f form
	f.add("Name", set.Name)
	f.add("Namespace", set.Meta.Namespace)
	f.add("Labels", pairs(set.Labels, "=")...)
	f.add("Annotations", pairs(set.Annotations, ": ")...)
	f.addIf("Active Deadline Seconds", number(spec.ActiveDeadlineSeconds, "s"))
	f.addIf("TTL Seconds After Finished", number(spec.TTLSecondsAfterFinished, ""))
	f.addIf("Extensions", extensions(spec.Extensions))
	f.add("Restarts", number(&status.Restarts, ""))
	if !status.StartTime.IsZero() {
		f.add("Last Start Time", date(status.StartTime))
		f.addIf("Finished At", date(verdict.LastTransitionTime))
		f.add("Duration", runner.Span(cmp.Or(verdict.LastTransitionTime, now).Sub(status.StartTime)))
	}
	f.addIf("Deleted", set.Deleted)
	state, c := "Unfinished", yellow
	if finished {
		state, c = fmt.Sprintf("%s (%s): %s", verdict.Type, verdict.Reason, verdict.Message), green
	} else if status.Is(jobset.Suspended) {
		state = string(jobset.Suspended)
	}
	if verdict.Type == jobset.Failed {
		c = red
	}
	s.writeForm(append(f, field{"Status", []string{state}, c}))

	rows := [][]string{{"NAME", "JOBS SUCCEEDED", "JOBS FAILED", "JOB RESTARTS", "PODS"}}
	for i, role := range status.ReplicatedJobsStatus {
		restarts, pods := 0, set.Pods[role.Name]
		for _, n := range role.JobRestarts {
			restarts += int(n)
		}
		rows = append(rows, []string{role.Name, fmt.Sprintf("%d/%d", role.Succeeded, *spec.ReplicatedJobs[i].Replicas), number(&role.Failed, ""),
			strconv.Itoa(restarts), fmt.Sprintf("%d Active / %d Succeeded / %d Failed / %d Stopped", pods.Running, pods.Succeeded, pods.Failed, pods.Stopped)})
	}
	s.writeTable("Roles:", rows)
}
