package drive

import (
	"errors"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

// This file has all that differs between a CronJob's runs that are Jobs and those that are sets.

// setTemplate checks the spec of a CronJob's sets, under the longest name that a run can have.
func setTemplate(cronJob *cronctl.CronJob, spec *jobset.Spec) (*jobset.JobSet, error) {
	if cronJob.Spec.JobTemplate != nil {
		return nil, errors.New("a CronJob whose runs are sets cannot have a jobTemplate")
	}
	set, err := jobset.New(cronJob.Name+"-0123456789", cronJob.UID, *spec)
	return &jobset.JobSet{Name: cronJob.Name, UID: cronJob.UID, Spec: set.Spec}, err
}

// newRun makes a set from the template or, if that is nil, a Job from the CronJob's own.
func newRun(cronJob *cronctl.CronJob, template *jobset.JobSet, run cronctl.Creation, uid string) (*entry, error) {
	if template != nil {
		set, err := jobset.New(run.Name, uid, template.Spec)
		return &entry{Object: Object{JobSet: &set, Tick: run.Tick}, uid: uid}, err
	}
	job, err := jobctl.New(run.Name, uid, cronJob.Stamp(run).Spec)
	return &entry{Object: Object{Job: &job, Tick: run.Tick}, uid: uid}, err
}

// asRun describes a CronJob's run. The verdict is zero until it has ended.
func (e *entry) asRun() (run cronctl.Run, verdict jobctl.Condition) {
	run = cronctl.Run{UID: e.uid, Deleting: e.Deleted != "", Released: e.released}
	if e.Job != nil {
		run.Name, run.Started = e.Job.Name, e.Job.Status.StartTime
		verdict, _ = e.Job.Status.Verdict()
	} else {
		run.Name, run.Started = e.JobSet.Name, e.JobSet.Status.StartTime
		verdict, _ = e.JobSet.Status.Verdict()
	}
	if !e.ended() {
		return run, jobctl.Condition{}
	}
	run.Finished = verdict.LastTransitionTime
	return run, verdict
}
