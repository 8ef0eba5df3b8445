package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/jobrun/internal/report"
	"github.com/jobplan/jobplan/examples/manifest"
	"github.com/jobplan/jobplan/examples/process"
)

func (c console) check(args []string) error {
	var asJSON, asProcesses bool
	flags := c.flags("check", "FILE...", "Validates the Jobs, CronJobs and JobSets in the files, and runs nothing.")
	outputFlag(flags, &asJSON, "the objects as an array, with their defaults filled in")
	executorFlag(flags, &asProcesses, "`NAME` is sim, or process to refuse also what that executor would")
	if err := parse(flags, args); err != nil {
		return err
	}
	objects, err := c.load(flags)
	if err == nil && asProcesses {
		err = checkForProcesses(objects)
	}
	if err != nil {
		return err
	}

	out := bufio.NewWriter(c.out)
	for _, o := range objects {
		what := fmt.Sprintf("%s:%d: %s %q", o.File, o.Line, o.Kind, o.Name)
		if !asJSON {
			_, _ = out.Write(append(report.AppendSafe(out.AvailableBuffer(), what), " is valid\n"...)) // Flush has the error
		}
		if o.CronJob == nil {
			continue
		}
		meaning, warnings, err := explain(o)
		if err != nil {
			return o.Blame(err)
		}
		if !asJSON {
			_, _ = fmt.Fprintf(out, "  %s\n", meaning)
		}
		for _, warning := range warnings {
			c.note(what + ": " + warning)
		}
	}
	if asJSON {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		err = encoder.Encode(objects)
	}
	return cmp.Or(err, out.Flush())
}

// explain says what a CronJob's schedule means, and what its first plan or an API server would warn of.
func explain(o manifest.Object) (meaning string, warnings []string, err error) {
	now := time.Now()
	cronJob := cronctl.CronJob{Name: o.Name, Created: now, Spec: *o.CronJob}.Load()
	plan, err := cronctl.Reconcile(cronJob, cronctl.Snapshot{Now: now})
	if err != nil {
		return "", nil, err
	}
	for _, t := range plan.Transitions {
		if t.Type == cronctl.Warning {
			warnings = append(warnings, t.Message)
		}
	}
	if _, err := cron.ParseStandard(o.CronJob.Schedule); err != nil {
		warnings = append(warnings, fmt.Sprintf("an API server would refuse the schedule %.80q in a batch/v1 CronJob", o.CronJob.Schedule))
	}
	schedule, err := cronJob.Schedule()
	return schedule.Describe(), warnings, err
}

// checkForProcesses refuses what the process executor cannot honour.
func checkForProcesses(objects []manifest.Object) error {
	var faults []error
	for _, o := range objects {
		for _, pod := range o.Pods() {
			faults = append(faults, o.Blame(process.Check(pod)))
		}
	}
	return errors.Join(faults...)
}
