package conformance

import (
	"context"
	"fmt"
	"math/bits"
	"testing"
	"time"

	"github.com/hashicorp/cronexpr"
	netresearch "github.com/netresearch/go-cron"
	robfig "github.com/robfig/cron/v3"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	batchlisters "k8s.io/client-go/listers/batch/v1"
	"k8s.io/utils/ptr"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/kube"
)

var timedZones = []struct {
	name string
	zone *string
}{{"UTC", nil}, {"New York", ptr.To("America/New_York")}}

func cronContests() (all []contest) {
	for _, z := range timedZones {
		all = append(all,
			contest{"idle CronJob, " + z.name, false, func(t *testing.T) lineup { return cronJobContest(t, z.zone, false) }},
			contest{"due CronJob, " + z.name, false, func(t *testing.T) lineup { return cronJobContest(t, z.zone, true) }})
	}
	for _, z := range timedZones {
		for _, s := range [][2]string{
			{"dense", "*/5 * * * *"}, {"daily", "30 4 * * *"}, {"weekday", "0 9 * * 1-5"}, {"yearly", "0 0 1 1 *"}, {"29 February", "0 0 29 2 *"},
		} {
			all = append(all, contest{"next tick, " + s[0] + ", " + z.name, false, func(t *testing.T) lineup {
				return nextContest(t, cronctl.Standard, s[1], locationOf(z.zone))
			}})
		}
		for _, s := range [][3]string{
			{"seconds", "Seconds", "*/10 * * * * *"}, {"nearest weekday", "Standard", "0 9 15W * *"}, {"years", "Nomad", "0 30 4 1 1,7 * 2031-2040"},
		} {
			all = append(all, contest{"next tick, " + s[0] + ", " + z.name, false, func(t *testing.T) lineup {
				return nextContest(t, cronctl.Dialect(s[1]), s[2], locationOf(z.zone))
			}})
		}
	}
	return append(all, contest{"count a year of minutes", true, countContest})
}

// cronJobContest has a daily CronJob with one Job running and a full history. Upstream reads the
// real clock, so the ticks are put half a day away from it.
func cronJobContest(t *testing.T, zone *string, due bool) lineup {
	far := time.Now().Add(12 * time.Hour).In(locationOf(zone))
	spec := batchv1.CronJobSpec{Schedule: fmt.Sprintf("30 %d * * *", max(far.Hour(), 3)), TimeZone: zone}
	spec.JobTemplate.Spec.Template = plainTemplate()
	c, calls := newCluster(), &freeAPI{}
	object := must(cronJobAdmission.create(newCronJob(spec, ago(30*86400))))
	ticks := ticksAfter(object, ago(10*86400).Time, time.Now(), 20)
	if due {
		ticks = ticks[:len(ticks)-1]
	}

	// Play the last five runs, so that the status and the ledger are what they would be.
	cronJob := must(kube.CronJob(object))
	for i, tick := range ticks[len(ticks)-5:] {
		at := metav1.Unix(tick.Unix(), 0)
		plan := must(cronctl.Reconcile(cronJob, kube.CronSnapshot(c.jobs.list(), tick, 0)))
		job := kube.NewJob(object, cronJob, plan.Create[0])
		job.UID, job.Status.StartTime = types.UID(job.Name), &at
		if i < 4 {
			finish(job, i > 0, at)
			job.Finalizers = nil
		}
		c.jobs.put(job)
		cronJob.Status = plan.Status
		cronJob.Status = must(cronctl.Reconcile(cronJob, kube.CronSnapshot(c.jobs.list(), tick, 0))).Status
	}
	kube.SetCronJobStatus(object, cronJob.Status)
	snapshot := kube.CronSnapshot(c.jobs.list(), time.Now(), 0)
	plan := must(cronctl.Reconcile(cronJob, snapshot))

	stored, jobs := object.DeepCopy(), c.jobs.list()
	object.Annotations = nil
	c.cronJobs.put(object)
	watch := newStopwatch(c.cronJobs)
	t.Cleanup(launch(func(ctx context.Context) runner {
		return newCronJobController(ctx, c, calls, informer[batchlisters.CronJobLister]{c.cronJobs, batchlisters.NewCronJobLister(watch)})
	}))
	require.Equal(t, work{len(plan.Create), len(plan.Release), plan.Changed}, calls.workOf(watch.time))
	require.Equal(t, due, plan.Changed)

	ours := entry{contender{"", repeat(func(int) {
		plan, err := cronctl.Reconcile(cronJob, snapshot)
		check(err)
		sink += len(plan.Create)
	})}, 10, nil}
	kept := cronJob
	whole := entry{contender{", objects in and out", repeat(func(int) {
		check(kube.RefreshCronJob(&kept, stored))
		plan := must(cronctl.Reconcile(kept, kube.CronSnapshot(jobs, snapshot.Now, 0)))
		if plan.Changed {
			kube.SetCronJobStatus(stored.DeepCopy(), plan.Status)
		}
		for _, creation := range plan.Create {
			sink += len(kube.NewJob(stored, kept, creation).Name)
		}
	})}, 2, nil}
	return lineup{ours: []entry{ours, whole}, peers: []contender{{"upstream sync", watch.time}}}
}

type ticker interface{ Next(time.Time) time.Time }

type peerSchedule struct {
	name string
	ticker
}

// peerSchedules returns the schedule from each peer that can read it.
func peerSchedules(dialect cronctl.Dialect, expr string, zone *time.Location) (peers []peerSchedule) {
	inZone := "TZ=" + zone.String() + " " + expr
	if s, err := robfigWithSeconds.Parse(inZone); err == nil {
		peers = append(peers, peerSchedule{"robfig/cron", s})
	}
	if s, err := netresearch.FullParser().Parse(inZone); err == nil {
		peers = append(peers, peerSchedule{"netresearch/go-cron", s})
	}
	if dialect == cronctl.Seconds {
		expr += " *"
	}
	return append(peers, peerSchedule{"hashicorp/cronexpr", cronexpr.MustParse(expr)})
}

func nextContest(t *testing.T, dialect cronctl.Dialect, expr string, zone *time.Location) lineup {
	var starts [1024]time.Time
	d := diceFor(0, "starts")
	for i := range starts {
		starts[i] = epoch.Add(time.Duration(d.Int64N(int64(4 * 365 * 24 * time.Hour)))).In(zone)
	}
	timeOf := func(s ticker) timer {
		return repeat(func(i int) { sink += int(s.Next(starts[i%len(starts)]).Unix()) })
	}
	ours := must(dialect.Parse(expr, zone))
	l := lineup{ours: []entry{{contender{"", timeOf(&ours)}, 5, ptr.To(0)}}}
	var others []ticker
	for _, peer := range peerSchedules(dialect, expr, zone) {
		l.peers, others = append(l.peers, contender{peer.name, timeOf(peer.ticker)}), append(others, peer.ticker)
	}
	if masks, ok := others[0].(*robfig.SpecSchedule); ok && zone == time.UTC && dialect == cronctl.Standard {
		l.floor, others = timeOf((*bareMasks)(masks)), append(others, (*bareMasks)(masks))
	}
	for _, other := range others {
		for _, start := range starts {
			require.WithinDuration(t, ours.Next(start), other.Next(start), 0, "%T from %s", other, start)
		}
	}
	return l
}

// bareMasks is the floor for a next tick: a search of bit masks that knows no zone, wants both day
// fields to match, and never gives up.
type bareMasks robfig.SpecSchedule

func (b *bareMasks) Next(t time.Time) time.Time {
	from := func(mask uint64, at int) int { return at + bits.TrailingZeros64(mask>>at) }
	t = t.Add(time.Minute)
	year, month, day := t.Date()
	hour, minute, _ := t.Clock()
	for {
		if next := from(b.Month, int(month)); next > 12 {
			year, month, day, hour, minute = year+1, 1, 1, 0, 0
		} else if next > int(month) {
			month, day, hour, minute = time.Month(next), 1, 0, 0
		} else if next := from(b.Dom, day); next > 31 {
			month, day, hour, minute = month+1, 1, 0, 0
		} else if next > day {
			day, hour, minute = next, 0, 0
		} else if next := from(b.Hour, hour); next > 23 {
			day, hour, minute = day+1, 0, 0
		} else if next > hour {
			hour, minute = next, 0
		} else if minute = from(b.Minute, minute); minute > 59 {
			hour, minute = hour+1, 0
		} else if t = time.Date(year, month, day, hour, minute, 0, 0, time.UTC); b.Dow>>t.Weekday()&1 == 0 || day > 28 && t.Day() != day {
			day, hour, minute = day+1, 0, 0
		} else {
			return t
		}
	}
}

func countContest(t *testing.T) lineup {
	const expr, minutes = "* * * * *", 365 * 24 * 60
	until := epoch.AddDate(1, 0, 0)
	schedule := must(cronctl.ParseSchedule(expr, time.UTC))
	require.EqualValues(t, minutes, schedule.Count(epoch, until))
	iterate := func(s ticker) timer {
		return repeat(func(int) {
			n := 0
			for tick := s.Next(epoch); !tick.After(until); tick = s.Next(tick) {
				n++
			}
			require.Equal(t, minutes, n)
		})
	}
	l := lineup{ours: []entry{{contender{"", repeat(func(int) { sink += int(schedule.Count(epoch, until)) })}, 5_000, nil}}}
	for _, peer := range peerSchedules(cronctl.Standard, expr, time.UTC) {
		l.peers = append(l.peers, contender{peer.name, iterate(peer.ticker)})
	}
	return l
}
