package cronctl

import (
	"cmp"
	"errors"
	"time"

	"github.com/jobplan/jobplan/internal/timing"
	"github.com/jobplan/jobplan/jobctl"
)

// CronJob starts a run at each tick of a schedule. Make one with New, or put it together from
// stored fields and call Load.
type CronJob struct {
	// Name is the start of each run's name. UID tells the CronJob from others that had the name.
	Name, UID string
	// Created is required. Ticks up to it do not run, and @every counts from it.
	Created time.Time

	Spec   Spec
	Status Status

	// Deleting says that the CronJob is being deleted: no run starts, and all are released.
	Deleting bool
	// DefaultZone is the zone of a spec without timeZone. Nil is UTC. Call Load after setting it.
	DefaultZone *time.Location

	loaded *loadedSchedule
	// original stands for the schedule that New or the first Update found.
	original hashes
}

// New validates a spec, fills in its defaults and loads its schedule. The error is a
// [jobctl.FieldErrors].
func New(name, uid string, created time.Time, spec Spec) (CronJob, error) {
	c := CronJob{Name: name, UID: uid, Created: created, Spec: withDefaults(spec)}.Load()
	var f faults
	checkCreated(&f, created)
	checkName(&f, &c)
	f.AddIf(uid == "", "metadata.uid", "is required")
	checkSpec(&f, &c, nil)
	if err := f.Err(); err != nil {
		return CronJob{}, err
	}
	c.rememberSchedule()
	return c, nil
}

// Update returns the CronJob with a new spec, validated, defaulted and loaded as by New. Every
// field may change. No tick from before a change of schedule or zone will run: the new schedule
// starts at the next Reconcile.
func (c CronJob) Update(spec Spec) (CronJob, error) {
	c = c.Load()
	c.rememberSchedule()
	old := c.Spec
	c.Spec = withDefaults(spec)
	c = c.Load()
	var f faults
	if old.JobTemplate == nil && c.Spec.JobTemplate != nil {
		checkName(&f, &c)
	}
	checkSpec(&f, &c, &old.Settings)
	if err := f.Err(); err != nil {
		return CronJob{}, err
	}
	return c, nil
}

// Load returns the CronJob with its schedule parsed and its time zone loaded, so that Reconcile has
// neither to do. It costs next to nothing if they are loaded already and have not changed.
//
// Load cannot fail. With a schedule or zone that is no good the CronJob still tends its runs, and
// its plans say why it starts none.
func (c CronJob) Load() CronJob {
	if !c.loaded.serves(&c) {
		c.loaded = loadSchedule(&c, c.loaded)
	}
	return c
}

// LoadLike is Load for a program that holds many CronJobs. If the other, which is loaded, is in the
// same time zone, the two share that, and if it has the same schedule they share that too.
func (c CronJob) LoadLike(other CronJob) CronJob {
	if !other.loaded.hasZoneOf(&c) {
		return c.Load()
	}
	c.loaded = loadSchedule(&c, other.loaded)
	return c
}

// Schedule returns the CronJob's schedule, loading it if need be.
func (c CronJob) Schedule() (Schedule, error) {
	loaded := c.Load().loaded
	return loaded.schedule.countingFrom(c.created(loaded)), loaded.err
}

// storedLedger returns what the status's ledger holds, or nil if that is not this CronJob's.
func (c *CronJob) storedLedger() *ledger {
	if l := c.Status.Ledger.contents; l != nil && l.uid == c.UID && l.name == c.Name {
		return l
	}
	return nil
}

// created returns Created in the second that earlier rounds went by, although a store may have
// rounded it to another since. Otherwise @every would tick twice, a second apart.
func (c *CronJob) created(loaded *loadedSchedule) int64 {
	given := timing.Seconds(c.Created)
	if l := c.storedLedger(); l != nil && given-1 <= l.created && l.created <= given+1 {
		return l.created
	}
	// Without a record of it, the last tick tells.
	last := timing.Seconds(c.Status.LastScheduleTime)
	for _, near := range [...]int64{given, given - 1, given + 1} {
		if loaded.schedule.countingFrom(near).latest(last) == last {
			return near
		}
	}
	return given
}

// rememberSchedule lets an edit be noticed even if it comes before the first ledger.
func (c *CronJob) rememberSchedule() {
	if c.original == (hashes{}) {
		c.original = c.loaded.hashes
		if !c.loaded.namesZone() {
			c.original.zoneHash = 0
		}
	}
}

func withDefaults(spec Spec) Spec {
	s := *spec.DeepCopy()
	s.ConcurrencyPolicy = cmp.Or(s.ConcurrencyPolicy, Allow)
	s.Suspend = cmp.Or(s.Suspend, jobctl.Ptr(false))
	s.SuccessfulJobsHistoryLimit = cmp.Or(s.SuccessfulJobsHistoryLimit, jobctl.Ptr[int32](3))
	s.FailedJobsHistoryLimit = cmp.Or(s.FailedJobsHistoryLimit, jobctl.Ptr[int32](1))
	// This is the one default that an API server fills in for a template, and not only for its Jobs.
	if t := s.JobTemplate; t != nil && t.Spec.PodFailurePolicy != nil {
		for _, rule := range t.Spec.PodFailurePolicy.Rules {
			for i, pattern := range rule.OnPodConditions {
				rule.OnPodConditions[i].Status = cmp.Or(pattern.Status, jobctl.True)
			}
		}
	}
	return s
}

// ScheduledAnnotation is the annotation in which a Job holds its tick.
const ScheduledAnnotation = "batch.kubernetes.io/cronjob-scheduled-timestamp"

// Stamp returns the template of the Job for one run: a copy of the CronJob's, with the tick in the
// ScheduledAnnotation. Pass run.Name and its Spec to [jobctl.New]. A CronJob without a template
// gives the annotation alone.
func (c CronJob) Stamp(run Creation) JobTemplate {
	var job JobTemplate
	if c.Spec.JobTemplate != nil {
		job = c.Spec.JobTemplate.clone()
	}
	tick := run.Tick.UTC()
	if c.Spec.TimeZone != nil {
		tick = tick.In(cmp.Or(c.Load().loaded.zone, time.UTC))
	}
	if job.Metadata.Annotations == nil {
		job.Metadata.Annotations = map[string]string{}
	}
	job.Metadata.Annotations[ScheduledAnnotation] = tick.Format(time.RFC3339)
	return job
}

// ErrNotLoaded is Reconcile's answer to a CronJob that names a time zone which it has not loaded.
var ErrNotLoaded = errors.New("cronctl: the CronJob's time zone is not loaded: call Load after setting or changing it")
