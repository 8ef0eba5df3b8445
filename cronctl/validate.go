package cronctl

import (
	"errors"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jobplan/jobplan/internal/dnsname"
	"github.com/jobplan/jobplan/internal/fault"
	"github.com/jobplan/jobplan/internal/optional"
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

type faults = fault.List[jobctl.FieldErrors, jobctl.FieldError]

func checkCreated(f *faults, created time.Time) {
	f.AddIf(created.IsZero(), "metadata.creationTimestamp", "is required: the first tick to run is the one after it")
}

// checkName applies the rules of Kubernetes only if the runs are Jobs.
func checkName(f *faults, c *CronJob) {
	const path = "metadata.name"
	switch {
	case c.Spec.JobTemplate != nil && len(c.Name) > maxName:
		f.Addf(path, "must be at most %d characters, which leaves room in the names of its Jobs", maxName)
	case c.Spec.JobTemplate != nil:
		f.AddError(path, dnsname.Subdomain(c.Name))
	case c.Name == "" || len(c.Name) > maxStoredName || !utf8.ValidString(c.Name):
		f.Addf(path, "must be 1 to %d bytes of UTF-8", maxStoredName)
	}
}

// checkSpec checks a loaded CronJob. For an update, old holds the settings that it had.
func checkSpec(f *faults, c *CronJob, old *Settings) {
	checkSchedule(f, c, old)
	checkSettings(f, &c.Spec.Settings)
	if template := c.Spec.JobTemplate; template != nil {
		f.AddUnder("spec.jobTemplate.", template.Spec.ValidateTemplate())
	}
}

func checkSchedule(f *faults, c *CronJob, old *Settings) {
	s, err := &c.Spec.Settings, c.loaded.err
	if s.TimeZone != nil && c.loaded.zone == nil {
		// A zone that this machine lacks must not stand in the way of other edits, such as suspending.
		if old == nil || !optional.Equal(old.TimeZone, s.TimeZone) {
			f.Add("spec.timeZone", err.Error())
		}
		_, err = parseSchedule(s.Schedule, &s.Extensions, c.Name, time.UTC, nil)
	}
	switch {
	case strings.Contains(s.Schedule, "TZ") && (old == nil || !strings.Contains(old.Schedule, "TZ") || s.TimeZone != nil):
		f.Add("spec.schedule", "must not name a zone with TZ or CRON_TZ: use timeZone")
	case errors.As(err, new(jobctl.FieldErrors)):
		f.AddUnder("", err)
	case err != nil:
		f.Add("spec.schedule", err.Error())
	}
}

// checkSettings runs in every Reconcile, so it allocates only when it finds a fault.
func checkSettings(f *faults, s *Settings) {
	switch s.ConcurrencyPolicy {
	case "", Allow, Forbid, Replace:
	default:
		f.Addf("spec.concurrencyPolicy", "must be Allow, Forbid or Replace, not %.40q", s.ConcurrencyPolicy)
	}
	fault.AtLeast(f, "spec.startingDeadlineSeconds", s.StartingDeadlineSeconds, 0)
	fault.AtLeast(f, "spec.successfulJobsHistoryLimit", s.SuccessfulJobsHistoryLimit, 0)
	fault.AtLeast(f, "spec.failedJobsHistoryLimit", s.FailedJobsHistoryLimit, 0)
	checkExtensions(f, &s.Extensions)
	checkCombinations(f, s)
}

const extensions = "spec.extensions."

func checkExtensions(f *faults, e *Extensions) {
	fault.AtLeast(f, extensions+"jitterSeconds", &e.JitterSeconds, 0)
	fault.AtLeast(f, extensions+"catchUp", &e.CatchUp, 0)
	fault.AtLeast(f, extensions+"maxConcurrent", &e.MaxConcurrent, 0)
	fault.AtLeast(f, extensions+"pauseAfterFailures", &e.PauseAfterFailures, 0)
	fault.AtLeast(f, extensions+"pauseAfterSuccesses", &e.PauseAfterSuccesses, 0)
	fault.AtLeast(f, extensions+"resume", &e.Resume, 0)
	fault.AtLeast(f, extensions+"trigger", &e.Trigger, 0)
	if e.MissedStartLimit < 0 || e.MissedStartLimit == 1 {
		f.Add(extensions+"missedStartLimit", "must be at least 2: a tick that is due on time counts as 1")
	}
	switch e.OnMissedStartLimit {
	case "", Skip, RunLatest, Pause:
	default:
		f.Addf(extensions+"onMissedStartLimit", "must be Skip, RunLatest or Pause, not %.40q", e.OnMissedStartLimit)
	}
	if e.NotBefore != nil && e.NotAfter != nil && e.NotAfter.Before(*e.NotBefore) {
		f.Add(extensions+"notAfter", "must not be before notBefore")
	}
	if b := e.Backfill; b != nil {
		f.AddIf(b.Request < 1, extensions+"backfill.request", "must be at least 1")
		f.AddIf(b.From.IsZero(), extensions+"backfill.from", "is required")
		f.AddIf(b.To.IsZero() || b.To.Before(b.From), extensions+"backfill.to", "is required, and must not be before from")
	}
}

// checkCombinations refuses a setting that the others would leave without effect.
func checkCombinations(f *faults, s *Settings) {
	e, replaces := &s.Extensions, s.ConcurrencyPolicy == Replace
	limited := !replaces && s.capacity() > 0
	if e.MaxConcurrent > 0 && (replaces || s.ConcurrencyPolicy == Forbid) {
		f.Add(extensions+"maxConcurrent", "needs concurrencyPolicy Allow: Forbid and Replace allow one run")
	}
	if e.Queue && !limited {
		f.Add(extensions+"queue", "needs concurrencyPolicy Forbid, or maxConcurrent: otherwise no tick has to wait")
	}
	if e.KeepEarliest && e.CatchUp > 1 {
		f.Add(extensions+"keepEarliest", "cannot go with a catchUp of more than 1: it keeps one tick")
	}
	switch limit := e.missedStartLimit(); {
	case e.CatchUp <= 1:
	case replaces:
		f.Add(extensions+"catchUp", "cannot go with concurrencyPolicy Replace: each run would replace the one before at once")
	case e.Queue:
	case limited && int(e.CatchUp) > s.capacity():
		f.Add(extensions+"catchUp", "needs queue when it is more than may run at once: the rest would be skipped")
	case limit > 0 && limit <= int64(e.CatchUp) && e.OnMissedStartLimit != RunLatest:
		f.Addf(extensions+"catchUp", "must be less than the missed-start limit, %d, at which no tick runs", limit)
	}
}
