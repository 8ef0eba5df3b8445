package conformance

import (
	"math"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/utils/ptr"
)

// Only single decisions need this.
const ranAlready = "a tick whose Job is there already is only recorded"

var cronJobExcuses = []excuse{
	{name: "an unfinished Job missing from the status is listed", amend: listUnexpectedJobs},
	{name: "the runs of @every have names of their own", amend: renameEveryRuns},
	{name: "a tick whose name is taken is skipped", forks: nameTaken},
	{name: ranAlready, forks: tickHadRun},
	{name: "a tick dropped by the starting deadline stays dropped", forks: ranDroppedTick},
	{name: "an unfinished Job missing from the status counts for Forbid and Replace", forks: unexpectedJobCounted},
	{name: "a huge starting deadline saturates", forks: startingDeadlineOverflowed},
	{name: "a fixed time that a clock change skips runs", forks: ranAfterGap},
	{name: "a fixed time that a clock change repeats runs once", forks: ranTwice},
	{name: "the latest due tick of an uneven schedule is found", forks: missedLatestTick},
	{name: "no tick from before an edit runs", forks: ranFromBeforeEdit},
	{name: "@every keeps its phase", forks: everyDrifted},
}

// unexpectedJobs are those of the CronJob's that run, and that upstream does not list.
func unexpectedJobs(f *frame) (names []string) {
	for _, job := range f.jobs {
		if len(job.OwnerReferences) > 0 && !isFinished(job) && cronJobView(f)[field{listed, string(job.UID)}] == "" {
			names = append(names, string(job.UID))
		}
	}
	return names
}

func listUnexpectedJobs(m *moment) {
	for _, name := range unexpectedJobs(&m.theirs.frame) {
		if f := (field{listed, name}); m.ours.view[f] != "" {
			m.theirs.view[f] = namespace + "/" + name
		}
	}
	// It stays listed while the controller is down, whatever becomes of it.
	for _, name := range m.ours.view.named(listed) {
		if m.theirs.since.IsZero() && m.theirs.ever(func(f *frame) bool { return slices.Contains(unexpectedJobs(f), name) }) {
			m.theirs.view[field{listed, name}] = namespace + "/" + name
		}
	}
}

func unexpectedJobCounted(m *moment) bool {
	unexpected := unexpectedJobs(&m.theirs.frame)
	switch m.theirs.cronJobs[0].Spec.ConcurrencyPolicy {
	case batchv1.ForbidConcurrent:
		return len(unexpected) > 0 && m.differs(lastSchedule) && len(m.ours.view.named(created)) == 0
	case batchv1.ReplaceConcurrent:
		return m.agree(lastSchedule) && slices.ContainsFunc(unexpected, func(name string) bool { return m.ours.view[field{deleted, name}] != "" })
	}
	return false
}

// newTick returns the tick that a side has just run, if the other has not.
func (m *moment) newTick(s *side) (tick time.Time, ok bool) {
	last := s.cronJobs[0].Status.LastScheduleTime
	if !m.differs(lastSchedule) || last.Equal(s.before().cronJobs[0].Status.LastScheduleTime) {
		return tick, false
	}
	return last.Time, true
}

func startingDeadlineOverflowed(m *moment) bool {
	_, ran := m.newTick(&m.ours)
	return ran && ptr.Deref(m.theirs.cronJobs[0].Spec.StartingDeadlineSeconds, 0) > math.MaxInt64/int64(time.Second)
}

// shiftBefore returns how far the clocks of a fixed-time schedule last moved, and when.
func shiftBefore(spec *batchv1.CronJobSpec, tick time.Time) (shift time.Duration, at time.Time) {
	if fields := strings.Fields(spec.Schedule); len(fields) == 5 && strings.ContainsAny(fields[0][:1]+fields[1][:1], "*?") || spec.Schedule == "@hourly" {
		return 0, at
	}
	zone := locationOf(spec.TimeZone)
	at, _ = tick.In(zone).ZoneBounds()
	return time.Duration(offsetAt(at, zone)-offsetAt(at.Add(-1), zone)) * time.Second, at
}

func ranAfterGap(m *moment) bool {
	tick, ran := m.newTick(&m.ours)
	if !ran {
		return false
	}
	shift, at := shiftBefore(&m.ours.cronJobs[0].Spec, tick)
	return shift > 0 && tick.Equal(at)
}

func ranTwice(m *moment) bool {
	tick, ran := m.newTick(&m.theirs)
	if !ran {
		return false
	}
	shift, at := shiftBefore(&m.theirs.cronJobs[0].Spec, tick)
	return shift < 0 && tick.Sub(at) < -shift
}

// Upstream takes all gaps between ticks to be as long as the first, and looks no further back than
// two of them. It runs nothing, although nothing else stands in the way of the latest tick.
func missedLatestTick(m *moment) bool {
	tick, ran := m.newTick(&m.ours)
	if _, both := m.newTick(&m.theirs); !ran || both {
		return false
	}
	cronJob := m.theirs.cronJobs[0]
	spec, from := &cronJob.Spec, baseOf(cronJob)
	if deadline := spec.StartingDeadlineSeconds; deadline != nil && m.at.Sub(from).Seconds() > float64(*deadline) {
		from = m.at.Add(-time.Duration(*deadline) * time.Second)
	}
	first, last := ticksAfter(cronJob, from, m.at, 2), ticksAfter(cronJob, tick.Add(-time.Second), m.at, 2)
	return len(first) == 2 && m.at.Sub(tick) >= first[1].Sub(first[0]) && len(last) == 1 && last[0].Equal(tick) &&
		!*spec.Suspend && (spec.ConcurrencyPolicy != batchv1.ForbidConcurrent || len(cronJob.Status.Active) == 0)
}

// Upstream clears the way for a run that it then cannot create, sets no timer for the next tick, and
// tries again when the foreign Job has gone.
func nameTaken(m *moment) bool {
	cronJob := m.theirs.cronJobs[0]
	base := baseOf(m.theirs.before().cronJobs[0])
	return m.theirs.ever(func(f *frame) bool {
		return slices.ContainsFunc(f.jobs, func(job *batchv1.Job) bool {
			return len(job.OwnerReferences) == 0 && slices.ContainsFunc(ticksAfter(cronJob, base, m.at, 100), func(tick time.Time) bool {
				// jobplan runs that tick only if it has another name for it.
				run := jobIn(&m.ours.frame, tick.In(locationOf(cronJob.Spec.TimeZone)).Format(time.RFC3339))
				return runName(tick) == job.Name && (run == nil || tick.Second() != 0)
			})
		})
	})
}

// The status missed a tick whose Job has ended. Upstream applies the concurrency policy as for a new
// run, and creates the Job again if it has just trimmed it. Under @every, jobplan does not know
// upstream's name for the Job.
func tickHadRun(m *moment) bool {
	cronJob := m.ours.cronJobs[0]
	tick := baseOf(cronJob)
	job := jobIn(m.ours.before(), runName(tick))
	return tick.After(baseOf(m.ours.before().cronJobs[0])) && job != nil && len(job.OwnerReferences) > 0 &&
		(isEvery(&cronJob.Spec) || isFinished(job) && len(m.ours.view.named(created)) == 0)
}

// The deadline has been raised, and upstream runs a tick that an earlier one had ruled out.
func ranDroppedTick(m *moment) bool {
	tick, ran := m.newTick(&m.theirs)
	for i := range m.theirs.past {
		f, until := &m.theirs.past[i], m.at
		if i+1 < len(m.theirs.past) {
			until = m.theirs.past[i+1].at
		}
		deadline := f.cronJobs[0].Spec.StartingDeadlineSeconds
		if ran && deadline != nil && until.Sub(tick).Seconds() >= float64(*deadline) {
			return true
		}
	}
	return false
}

func renameEveryRuns(m *moment) {
	if !m.theirs.ever(func(f *frame) bool { return isEvery(&f.cronJobs[0].Spec) }) {
		return
	}
	for _, uid := range m.ours.view.named(listed) {
		if f := (field{listed, uid}); m.theirs.view[f] != "" && strings.HasPrefix(m.ours.view[f], namespace+"/"+cronJobName+"-s") {
			m.theirs.view[f] = m.ours.view[f]
		}
	}
}

func isEvery(spec *batchv1.CronJobSpec) bool { return strings.Contains(spec.Schedule, "@every") }

// editedAt returns when the controller first saw the present schedule and zone, or zero if they are
// the original ones.
func (s *side) editedAt() (at time.Time) {
	var seen *batchv1.CronJobSpec
	s.ever(func(f *frame) bool {
		if spec := &f.cronJobs[0].Spec; seen == nil {
			seen = spec
		} else if !f.since.IsZero() && (spec.Schedule != seen.Schedule || !ptr.Equal(spec.TimeZone, seen.TimeZone)) {
			seen, at = spec, f.at
		}
		return false
	})
	return at
}

func ranFromBeforeEdit(m *moment) bool {
	tick, ran := m.newTick(&m.theirs)
	return ran && !tick.After(m.theirs.editedAt())
}

// Upstream counts from the last run, or from the start of the deadline's window, and names a run by
// its minute. That is the same as a fixed phase only with whole minutes, no deadline and no edit.
func everyDrifted(m *moment) bool {
	_, text, ok := strings.Cut(m.theirs.cronJobs[0].Spec.Schedule, "@every ")
	if !ok || len(m.theirs.view.named(created))+len(m.ours.view.named(created)) == 0 {
		return false
	}
	period := must(time.ParseDuration(text))
	if tick, ran := m.newTick(&m.ours); ran && (tick.Sub(m.ours.cronJobs[0].CreationTimestamp.Time)%period != 0 || m.at.Sub(tick) >= period) {
		return false
	}
	return period%time.Minute != 0 || !m.theirs.editedAt().IsZero() ||
		m.theirs.ever(func(f *frame) bool { return f.cronJobs[0].Spec.StartingDeadlineSeconds != nil })
}
