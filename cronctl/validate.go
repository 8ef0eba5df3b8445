package cronctl

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jobplan/jobplan/internal/dnsname"
	"github.com/jobplan/jobplan/jobctl"
)

const (
	// maxName leaves room in a Job's 63 characters for what runName adds.
	maxName = 52
	// maxStoredName is the longest name of any object in an API server.
	maxStoredName = 253
)

// Validate returns the [jobctl.FieldErrors] that New would, or nil.
func Validate(name string, spec Spec) error {
	_, err := New(name, "uid", time.Unix(0, 0), spec)
	return err
}

// faults collects what is wrong with a CronJob.
type faults jobctl.FieldErrors

func (f *faults) add(path, detail string) {
	*f = append(*f, jobctl.FieldError{Path: path, Detail: detail})
}

func (f *faults) err() error {
	if len(*f) == 0 {
		return nil
	}
	return jobctl.FieldErrors(*f)
}

func (f *faults) checkCreated(created time.Time) {
	if created.IsZero() {
		f.add("metadata.creationTimestamp", "is required: the first tick to run is the one after it")
	}
}

func (f *faults) checkName(name string) {
	if len(name) > maxName {
		f.add("metadata.name", fmt.Sprintf("must be at most %d characters, which leaves room in the names of its Jobs", maxName))
	} else if err := dnsname.Subdomain(name); err != nil {
		f.add("metadata.name", err.Error())
	}
}

// checkSpec checks a loaded CronJob. For an update, old holds the settings that it had.
func (f *faults) checkSpec(c *CronJob, old *Settings) {
	f.checkSchedule(c, old)
	f.checkSettings(&c.Spec.Settings)
	if c.Spec.JobTemplate == nil {
		return
	}
	var inTemplate jobctl.FieldErrors
	if errors.As(c.Spec.JobTemplate.Spec.ValidateTemplate(), &inTemplate) {
		for _, fault := range inTemplate {
			f.add("spec.jobTemplate."+fault.Path, fault.Detail)
		}
	}
}

func (f *faults) checkSchedule(c *CronJob, old *Settings) {
	s, err := &c.Spec.Settings, c.loaded.err
	if s.TimeZone != nil && c.loaded.zone == nil {
		// A zone that this machine lacks must not stand in the way of other edits, such as suspending.
		if old == nil || !equalPointees(old.TimeZone, s.TimeZone) {
			f.add("spec.timeZone", err.Error())
		}
		_, err = ParseSchedule(s.Schedule, nil)
	}
	switch {
	case strings.Contains(s.Schedule, "TZ") && (old == nil || !strings.Contains(old.Schedule, "TZ") || s.TimeZone != nil):
		f.add("spec.schedule", "must not name a zone with TZ or CRON_TZ: use timeZone")
	case err != nil:
		f.add("spec.schedule", err.Error())
	}
}

// checkSettings runs in every Reconcile, so it allocates only when it finds a fault.
func (f *faults) checkSettings(s *Settings) {
	switch s.ConcurrencyPolicy {
	case "", Allow, Forbid, Replace:
	default:
		f.add("spec.concurrencyPolicy", fmt.Sprintf("must be Allow, Forbid or Replace, not %.40q", s.ConcurrencyPolicy))
	}
	checkCount(f, "spec.startingDeadlineSeconds", s.StartingDeadlineSeconds)
	checkCount(f, "spec.successfulJobsHistoryLimit", s.SuccessfulJobsHistoryLimit)
	checkCount(f, "spec.failedJobsHistoryLimit", s.FailedJobsHistoryLimit)
	if s.Extensions != (Extensions{}) {
		f.checkExtensions(&s.Extensions)
		f.checkCombinations(s)
	}
}

func checkCount[T int32 | int64](f *faults, path string, n *T) {
	if n != nil && *n < 0 {
		f.add(path, "must not be negative")
	}
}

const extensions = "spec.extensions."

func (f *faults) checkExtensions(e *Extensions) {
	checkCount(f, extensions+"jitterSeconds", &e.JitterSeconds)
	checkCount(f, extensions+"catchUp", &e.CatchUp)
	checkCount(f, extensions+"maxConcurrent", &e.MaxConcurrent)
	checkCount(f, extensions+"pauseAfterFailures", &e.PauseAfterFailures)
	checkCount(f, extensions+"resume", &e.Resume)
	checkCount(f, extensions+"trigger", &e.Trigger)
	if e.MissedStartLimit < 0 || e.MissedStartLimit == 1 {
		f.add(extensions+"missedStartLimit", "must be at least 2: a tick that is due on time counts as 1")
	}
	switch e.OnMissedStartLimit {
	case "", Skip, RunLatest, Pause:
	default:
		f.add(extensions+"onMissedStartLimit", fmt.Sprintf("must be Skip, RunLatest or Pause, not %.40q", e.OnMissedStartLimit))
	}
	if b := e.Backfill; b != nil {
		if b.Request < 1 {
			f.add(extensions+"backfill.request", "must be at least 1")
		}
		if b.From.IsZero() {
			f.add(extensions+"backfill.from", "is required")
		}
		if b.To.IsZero() || b.To.Before(b.From) {
			f.add(extensions+"backfill.to", "is required, and must not be before from")
		}
	}
}

// checkCombinations refuses a setting that the others would leave without effect.
func (f *faults) checkCombinations(s *Settings) {
	e, replaces := &s.Extensions, s.ConcurrencyPolicy == Replace
	limited := !replaces && s.capacity() > 0
	if e.MaxConcurrent > 0 && (replaces || s.ConcurrencyPolicy == Forbid) {
		f.add(extensions+"maxConcurrent", "needs concurrencyPolicy Allow: Forbid and Replace allow one run")
	}
	if e.Queue && !limited {
		f.add(extensions+"queue", "needs concurrencyPolicy Forbid, or maxConcurrent: otherwise no tick has to wait")
	}
	switch limit := e.missedStartLimit(); {
	case e.CatchUp <= 1:
	case replaces:
		f.add(extensions+"catchUp", "cannot go with concurrencyPolicy Replace: each run would replace the one before at once")
	case e.Queue:
	case limited && int(e.CatchUp) > s.capacity():
		f.add(extensions+"catchUp", "needs queue when it is more than may run at once: the rest would be skipped")
	case limit > 0 && limit <= int64(e.CatchUp) && e.OnMissedStartLimit != RunLatest:
		f.add(extensions+"catchUp", fmt.Sprintf("must be less than the missed-start limit, %d, at which no tick runs", limit))
	}
}
