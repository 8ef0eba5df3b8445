package conformance

import (
	"fmt"
	"testing"
	"time"

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

func TestCronJobDecisions(t *testing.T) {
	suite{share: 2_000, all: 100_000, features: cronDecisionFeatures, excuses: []string{ranAlready}}.run(t, func(seed uint64) finding {
		return compareCronJobs(t, cronJobDecision(seed))
	})
}

func TestCronJobHistories(t *testing.T) {
	suite{share: 300, all: 10_000, features: cronHistoryFeatures, excuses: namesOf(cronJobExcuses, ranAlready)}.run(t, func(seed uint64) finding {
		return compareCronJobs(t, cronJobHistory(seed))
	})
}

// cronJobDecision starts the controllers on a CronJob that has a past, and some ticks behind. Its
// Jobs then stand still for two minutes.
func cronJobDecision(seed uint64) scenario {
	d := diceFor(seed, "decision")
	zone, start := drawSetting(d)
	spec := drawCronJobSpec(d, drawSchedule(d), zone)
	start = start.Truncate(pick(d, time.Second, time.Minute)).Add(pick(d, 0, beat))
	return scenario{start: start, length: 2 * time.Minute, stage: func(c *cluster) {
		d := diceFor(seed, "past")
		cronJob := must(cronJobAdmission.create(newCronJob(spec, ago(d.between(0, pick(d, 1_000, 100_000, 1_000_000, 100_000_000))))))
		tick := cronJob.CreationTimestamp.Time
		if d.percent(50) && !isEvery(&spec) {
			tick = ago(d.between(0, int(time.Since(tick).Seconds()))).Time
		}
		for range pick(d, 0, 1, 2, 4, 8) {
			if tick = robfigSchedule(&spec).Next(tick); tick.IsZero() || tick.After(time.Now()) {
				break
			}
			drawPastRun(d, c, cronJob, tick)
		}
		drawOddities(d, cronJob)
		c.cronJobs.put(cronJob)
	}}
}

func robfigSchedule(spec *batchv1.CronJobSpec) cron.Schedule {
	text := spec.Schedule
	if spec.TimeZone != nil {
		text = "TZ=" + *spec.TimeZone + " " + text
	}
	return must(cron.ParseStandard(text))
}

func drawPastRun(d dice, c *cluster, cronJob *batchv1.CronJob, tick time.Time) {
	job := jobOf(cronJob, runName(tick))
	if _, err := c.jobs.get(job.Name); err == nil || runName(baseOf(cronJob)) == job.Name {
		return
	}
	if d.percent(90) {
		job.Status.StartTime = ptr.To(ago(d.between(10, 14)))
	}
	running := d.percent(30)
	if !running {
		finish(job, d.percent(60), ago(d.between(0, 9)))
	}
	// Now and then the status was not saved, or the Job has been deleted.
	if d.percent(97) {
		cronJob.Status.LastScheduleTime = ptr.To(metav1.Unix(tick.Unix(), 0))
		if running || d.percent(30) {
			cronJob.Status.Active = append(cronJob.Status.Active, corev1.ObjectReference{Namespace: namespace, Name: job.Name, UID: job.UID})
		}
	}
	if d.percent(20) {
		cronJob.Status.LastSuccessfulTime = ptr.To(ago(5))
	}
	if d.percent(90) {
		c.jobs.put(job)
	}
}

// drawOddities makes a few CronJobs what an API server may hold, but would not accept today.
func drawOddities(d dice, cronJob *batchv1.CronJob) {
	switch spec := &cronJob.Spec; d.IntN(50) {
	case 0:
		cronJob.DeletionTimestamp = ptr.To(ago(1))
	case 1:
		spec.TimeZone = ptr.To("Mars/Olympus")
	case 2:
		spec.Schedule = "61 * * * *"
	case 3:
		spec.Schedule, spec.TimeZone = pick(d, "TZ=", "CRON_TZ=")+"Asia/Kathmandu "+spec.Schedule, nil
	case 4:
		spec.SuccessfulJobsHistoryLimit, spec.FailedJobsHistoryLimit = nil, nil
	}
}

func runName(tick time.Time) string { return fmt.Sprint(cronJobName, "-", tick.Unix()/60) }

func jobOf(cronJob *batchv1.CronJob, name string) *batchv1.Job {
	return &batchv1.Job{ObjectMeta: metav1.ObjectMeta{
		Namespace: namespace, Name: name, UID: types.UID(name), OwnerReferences: ownedBy(cronJob, "CronJob"),
	}}
}

func finish(job *batchv1.Job, success bool, at metav1.Time) {
	end := batchv1.JobCondition{Type: batchv1.JobFailed, Status: corev1.ConditionTrue, LastTransitionTime: at}
	if success {
		end.Type, job.Status.CompletionTime = batchv1.JobComplete, &at
	}
	job.Status.Conditions = append(job.Status.Conditions, end)
}

// cronJobHistory follows a CronJob from its creation for some fifteen ticks.
func cronJobHistory(seed uint64) scenario {
	d := diceFor(seed, "history")
	zone, start := drawSetting(d)
	schedule, period := drawBusySchedule(d)
	spec := drawCronJobSpec(d, schedule, zone)
	s := scenario{start: start, length: time.Duration(15*period) * time.Second, outages: drawOutages(seed, start, 3*period)}
	s.stage = func(c *cluster) {
		d := diceFor(seed, "world")
		c.cronJobs.put(must(cronJobAdmission.create(newCronJob(spec, now()))))
		longest := pick(d, period/2, period, 3*period)
		c.jobCreated = func(job *batchv1.Job) {
			d := diceFor(seed, string(job.UID))
			then := func(seconds int, change func(*batchv1.Job)) {
				c.after(seconds, func() {
					// Another Job may have the name by then.
					if stored, err := c.jobs.get(job.Name); err == nil && stored.UID == job.UID {
						c.jobs.edit(job.Name, change)
					}
				})
			}
			then(1, func(job *batchv1.Job) { job.Status.StartTime = ptr.To(now()) })
			then(d.between(2, longest), func(job *batchv1.Job) { finish(job, d.percent(65), now()) })
		}
		for range pick(d, 0, 1, 2, 4) {
			happen := pick(d, editCronJob, editCronJob, editCronJob, removeJob, addJob)
			c.after(d.between(1, 12*period), func() { happen(d, c) })
		}
	}
	return s
}

func editCronJob(d dice, c *cluster) {
	old := must(c.cronJobs.get(cronJobName))
	cronJob := old.DeepCopy()
	schedule, _ := drawBusySchedule(d)
	zone, _ := drawSetting(d)
	spec, other := &cronJob.Spec, drawCronJobSpec(d, schedule, zone)
	switch d.IntN(8) {
	case 0, 1, 2:
		spec.Suspend = ptr.To(!*spec.Suspend)
	case 3:
		spec.ConcurrencyPolicy = other.ConcurrencyPolicy
	case 4:
		spec.StartingDeadlineSeconds = other.StartingDeadlineSeconds
	case 5:
		spec.SuccessfulJobsHistoryLimit, spec.FailedJobsHistoryLimit = other.SuccessfulJobsHistoryLimit, other.FailedJobsHistoryLimit
	case 6:
		spec.Schedule = other.Schedule
	case 7:
		spec.TimeZone = other.TimeZone
	}
	c.cronJobs.put(must(cronJobAdmission.update(old, cronJob)))
}

func removeJob(d dice, c *cluster) {
	if jobs := c.jobs.list(); len(jobs) > 0 {
		c.jobs.remove(pick(d, jobs...).DeepCopy())
	}
}

// addJob creates a Job as kubectl create job --from does, or a foreign one that takes a run's name.
func addJob(d dice, c *cluster) {
	cronJob := must(c.cronJobs.get(cronJobName))
	job := jobOf(cronJob, fmt.Sprint("by-hand-", now().Unix()))
	if d.percent(30) {
		job = jobOf(cronJob, runName(robfigSchedule(&cronJob.Spec).Next(time.Now())))
		job.OwnerReferences = nil
	}
	if _, err := c.jobs.get(job.Name); err != nil {
		c.jobCreated(c.jobs.put(job))
	}
}
