package conformance

import (
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/utils/ptr"

	"github.com/jobplan/jobplan/cronctl"
)

var cronJobComparison = comparison{view: cronJobView, excuses: cronJobExcuses, cover: coverCronJob}

func compareCronJobs(t *testing.T, s scenario) finding {
	return cronJobComparison.compare(play(t, s, upstreamCronJobs), play(t, s, ourCronJobs(cronctl.Reconcile)))
}

// listed is a Job in a CronJob's list of active ones. Their order is not compared.
const listed kind = "active"

var lastSchedule = field{status, "lastScheduleTime"}

func cronJobView(f *frame) view {
	s := &f.cronJobs[0].Status
	v := view{lastSchedule: stamp(s.LastScheduleTime), {status, "lastSuccessfulTime"}: stamp(s.LastSuccessfulTime)}
	for _, ref := range s.Active {
		v[field{listed, string(ref.UID)}] += ref.Namespace + "/" + ref.Name
	}
	return v
}

var (
	cronFeatures = []string{
		"run under Allow", "run under Forbid", "run under Replace", "run beside another", "run in place of another",
		"run on time", "run late", "run in a zone", "run of @every", "run of a macro", "run within a starting deadline",
		"wait AlreadyActive", "wait CronJobSuspended", "tick past its starting deadline",
		"trim a success", "trim a failure", "active Job ends", "active Job vanishes", "lastSuccessfulTime",
	}
	cronDecisionFeatures = append(slices.Clip(cronFeatures),
		"run after over 100 missed", "run with TZ in the schedule", "Job was there already",
		"wait UnknownTimeZone", "wait UnparseableSchedule", "wait NoTicks", "wait CronJobDeleting")
	cronHistoryFeatures = append(slices.Clip(cronFeatures),
		"run after a clock change", "run after an edit", "run on resuming", "run when Forbid lets go", "run after a restart")
)

func coverCronJob(m *moment, note func(string)) {
	when := func(holds bool, feature string) {
		if holds {
			note(feature)
		}
	}
	before := m.theirs.before()
	cronJob, was := m.theirs.cronJobs[0], before.cronJobs[0]
	spec, runs := &cronJob.Spec, len(m.theirs.view.named(created)) > 0
	when(m.ours.wait != "", "wait "+m.ours.wait)
	when(!cronJob.Status.LastSuccessfulTime.Equal(was.Status.LastSuccessfulTime), "lastSuccessfulTime")
	when(!runs && !cronJob.Status.LastScheduleTime.Equal(was.Status.LastScheduleTime), "Job was there already")
	for _, ref := range was.Status.Active {
		if uid := string(ref.UID); m.theirs.view[field{listed, uid}] == "" {
			job := jobIn(&m.theirs.frame, uid)
			when(job != nil, "active Job ends")
			when(job == nil && m.theirs.calls[field{deleted, uid}] == "", "active Job vanishes")
		}
	}
	for _, uid := range m.theirs.view.named(deleted) {
		if job := jobIn(before, uid); job != nil {
			when(endedAs(job, batchv1.JobComplete), "trim a success")
			when(endedAs(job, batchv1.JobFailed), "trim a failure")
			when(runs && !isFinished(job), "run in place of another")
		}
	}
	if !runs {
		when(m.ours.wait == "" && spec.StartingDeadlineSeconds != nil && !m.theirs.since.IsZero() &&
			len(ticksAfter(was, baseOf(was), m.at, 1)) > 0, "tick past its starting deadline")
		return
	}
	tick, zone := cronJob.Status.LastScheduleTime.Time, locationOf(spec.TimeZone)
	note("run under " + string(spec.ConcurrencyPolicy))
	when(len(cronJob.Status.Active) > 1, "run beside another")
	when(tick.Equal(m.at), "run on time")
	when(m.at.Sub(tick) > time.Second, "run late")
	when(zone != time.UTC, "run in a zone")
	when(isEvery(spec), "run of @every")
	when(spec.Schedule[0] == '@' && !isEvery(spec), "run of a macro")
	when(strings.Contains(spec.Schedule, "TZ"), "run with TZ in the schedule")
	when(spec.StartingDeadlineSeconds != nil, "run within a starting deadline")
	when(spec.StartingDeadlineSeconds == nil && len(ticksAfter(was, baseOf(was), m.at, 101)) > 100, "run after over 100 missed")
	when(offsetAt(tick, zone) != offsetAt(baseOf(was), zone), "run after a clock change")
	when(spec.Schedule != m.theirs.past[0].cronJobs[0].Spec.Schedule, "run after an edit")
	when(ptr.Deref(was.Spec.Suspend, false), "run on resuming")
	when(m.ours.before().wait == string(cronctl.ReasonAlreadyActive), "run when Forbid lets go")
	when(before.since.IsZero() && len(m.theirs.past) > 1, "run after a restart")
}

func endedAs(job *batchv1.Job, kind batchv1.JobConditionType) bool {
	return isFinished(job) && job.Status.Conditions[0].Type == kind
}

func jobIn(f *frame, uid string) *batchv1.Job {
	for _, job := range f.jobs {
		if string(job.UID) == uid {
			return job
		}
	}
	return nil
}

// baseOf returns the time after which a CronJob's ticks have yet to run.
func baseOf(cronJob *batchv1.CronJob) time.Time {
	return ptr.Deref(cronJob.Status.LastScheduleTime, cronJob.CreationTimestamp).Time
}

// ticksAfter returns the first few ticks in a stretch of time, as robfig/cron finds them.
func ticksAfter(cronJob *batchv1.CronJob, after, until time.Time, most int) (ticks []time.Time) {
	schedule := robfigSchedule(&cronJob.Spec)
	for t := schedule.Next(after); !t.IsZero() && !t.After(until) && len(ticks) < most; t = schedule.Next(t) {
		ticks = append(ticks, t)
	}
	return ticks
}

func offsetAt(t time.Time, zone *time.Location) int {
	_, offset := t.In(zone).Zone()
	return offset
}
