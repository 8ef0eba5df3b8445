package conformance

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const cronJobName = "tick"

func newCronJob(spec batchv1.CronJobSpec, created metav1.Time) *batchv1.CronJob {
	return &batchv1.CronJob{
		ObjectMeta: metav1.ObjectMeta{Name: cronJobName, Namespace: namespace, UID: "uid-of-tick", CreationTimestamp: created},
		Spec:       spec,
	}
}

// drawCronJobSpec returns a spec that an API server accepts.
func drawCronJobSpec(d dice, schedule string, zone *string) batchv1.CronJobSpec {
	spec := batchv1.CronJobSpec{
		Schedule:                   schedule,
		TimeZone:                   zone,
		ConcurrencyPolicy:          pick(d, "", batchv1.AllowConcurrent, batchv1.ForbidConcurrent, batchv1.ReplaceConcurrent),
		StartingDeadlineSeconds:    maybe[int64](d, 40, 1, 10, 30, 60, 120, 600, 3600, 86400, pick[int64](d, 0, 0, math.MaxInt64)),
		Suspend:                    maybe(d, 15, true, false),
		SuccessfulJobsHistoryLimit: maybe[int32](d, 50, 0, 1, 2, 5),
		FailedJobsHistoryLimit:     maybe[int32](d, 50, 0, 1, 2, 5),
	}
	spec.JobTemplate.Spec.Template = plainTemplate()
	if d.percent(30) {
		spec.JobTemplate.Labels, spec.JobTemplate.Annotations = map[string]string{"team": "a"}, map[string]string{"note": "b"}
	}
	return spec
}

// drawSetting returns a zone, and a time within hours of a change of its clocks or of the date.
func drawSetting(d dice) (zone *string, at time.Time) {
	zone = maybe(d, 60, "Etc/UTC", "America/New_York", "America/New_York", "Europe/London", "Asia/Kathmandu", "Australia/Sydney")
	at = time.Date(d.between(2028, 2031), time.Month(d.between(1, 12)), pick(d, 1, d.between(1, 28)), 0, 0, 0, 0, locationOf(zone))
	if _, change := at.ZoneBounds(); !change.IsZero() && change.Year() < 2035 && d.percent(50) {
		at = change
	}
	return zone, at.Add(time.Duration(d.between(-4*3600, 3600)) * time.Second).UTC()
}

func locationOf(zone *string) *time.Location {
	if zone == nil {
		return time.UTC
	}
	return must(time.LoadLocation(*zone))
}

// drawBusySchedule returns a schedule that ticks within hours of a setting, and about how many
// seconds lie between its ticks.
func drawBusySchedule(d dice) (schedule string, period int) {
	switch n := pick(d, 1, 2, 5, 7, 15, 45); d.IntN(12) {
	case 0:
		return fmt.Sprintf("@every %ds", pick(d, 20, 60, 90, 60*n, 60*n)), 60 * n
	case 1:
		return pick(d, "@hourly", "@daily", "@midnight", "@monthly"), 1800
	case 2, 3:
		return fmt.Sprintf("%s %s * * *", pick(d, "0", "30", "15,45"), pick(d, "0-3", "1", "2", "1,2,23", "*", "*/2")), 1800
	case 4:
		return fmt.Sprintf("%d,%d,%d * * * *", d.IntN(60), d.IntN(60), d.IntN(60)), 1200
	case 5:
		return fmt.Sprintf("*/%d * %s * %s", n, drawField(d, 1, 31), drawField(d, 0, 6)), 60 * n
	default:
		return fmt.Sprintf("*/%d * * * *", n), 60 * n
	}
}

// drawSchedule returns any schedule in the grammar that both sides accept.
func drawSchedule(d dice) string {
	if d.percent(40) {
		schedule, _ := drawBusySchedule(d)
		return schedule
	}
	if d.percent(10) {
		return pick(d, "@yearly", "@annually", "@weekly", "0 0 30 2 *", "0 0 29 2 *", "30 6-16/4 * * 1-5", "0 9 * JAN-jun Mon-FRI")
	}
	fields := []string{drawField(d, 0, 59), drawField(d, 0, 23), "*", "*", "*"}
	for i, limits := range [][2]int{{1, 31}, {1, 12}, {0, 6}} {
		if d.percent(35) {
			fields[2+i] = drawField(d, limits[0], limits[1])
		}
	}
	return strings.Join(fields, " ")
}

func drawField(d dice, lo, hi int) string {
	return strings.Join(some(d, 1, pick(d, 1, 1, 3), func() string {
		from := d.between(lo, hi)
		item := pick(d, "*", "?", strconv.Itoa(from), strconv.Itoa(from), fmt.Sprintf("%d-%d", from, d.between(from, hi)))
		if d.percent(25) {
			item += "/" + strconv.Itoa(d.between(1, hi))
		}
		return item
	}), ",")
}
