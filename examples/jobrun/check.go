package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/jobrun/internal/report"
	"github.com/jobplan/jobplan/examples/manifest"
	"github.com/jobplan/jobplan/examples/process"
)

func (c console) check(args []string) error {
	var asJSON, asProcesses bool
	flags := c.flags("check", "FILE...", "Validates the Jobs and CronJobs in the files, and runs nothing.")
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
		if o.CronJob != nil {
			schedule, _ := cronctl.ParseSchedule(o.CronJob.Schedule, nil)
			c.warn(what+": ", schedule)
		}
		if !asJSON {
			_, _ = out.Write(append(report.AppendSafe(out.AvailableBuffer(), what), " is valid\n"...)) // Flush has the error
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

// checkForProcesses refuses what the process executor cannot honour.
func checkForProcesses(objects []manifest.Object) error {
	var faults []error
	for _, o := range objects {
		faults = append(faults, o.Blame(process.Check(o.Pod)))
	}
	return errors.Join(faults...)
}
