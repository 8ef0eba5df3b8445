package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNextPrintsTicksInTheZone(t *testing.T) {
	assert.Equal(t, outcome{
		out: "2030-03-30T02:30:00+01:00\n2030-03-31T03:00:00+02:00\n2030-04-01T02:30:00+02:00\n",
		err: "jobrun: At 02:30 every day (Europe/Berlin).\n",
	}, jobrun("", "next", "30 2 * * *", "--zone", "Europe/Berlin", "--after", "2030-03-29T12:00:00Z", "-n", "3"))
	assert.Equal(t, "2030-01-02T00:00:00Z\n", jobrun("", "next", "@daily", "--after", "2030-01-01T09:00:00+09:00", "-n1").out)
	assert.Equal(t, "1960-01-01T00:44:30Z\n",
		jobrun("", "next", "@daily", "--zone", "Africa/Monrovia", "--after", "1960-01-01T00:00:00Z", "-n1").out, "an offset with seconds")
	assert.Len(t, strings.Fields(jobrun("", "next", "@hourly").out), 5)

	never := jobrun("", "next", "0 0 30 2 *")
	assert.Equal(t, outcome{err: never.err}, never)
	assert.Contains(t, never.err, "never fires")
	skipped := jobrun("", "next", "* 2 * 3 0#2", "--zone", "America/New_York", "--after", "2030-01-01T00:00:00Z")
	assert.Equal(t, outcome{err: skipped.err}, skipped, "the clock skips that hour")
	assert.Regexp(t, "runs 60 times a day.*\n.*no more ticks in this zone, up to the year 9999\n$", skipped.err)
}

func TestNextReadsAScheduleAsACronJobCreatedThenDoes(t *testing.T) {
	next := func(args ...string) outcome {
		return jobrun("", append([]string{"next", "--after", "2030-01-01T09:17:00Z", "-n1"}, args...)...)
	}
	assert.Equal(t, "2030-01-01T21:17:00Z\n", next("@every 12h").out)
	assert.Equal(t, "2030-09-18T10:28:00Z\n", next("H H H H *", "--name", "report").out)
	assert.Equal(t, "2030-01-06T12:00:30Z\n", next("30 0 12 ? * 1", "--dialect", "Quartz").out)
	assert.Contains(t, next("30 0 12 ? * 1").err, "set the dialect to Seconds or Quartz")
	assert.Equal(t, outcome{status: exitError, err: "jobrun: --dialect must be Standard, Seconds, Quartz, AWS or Nomad, not \"cron\"\n"},
		next("@daily", "--dialect", "cron"))
}

func TestCheckExplainsACronJob(t *testing.T) {
	check := func(extensions, settings string) outcome {
		return jobrun(`{apiVersion: batch/v1, kind: CronJob, metadata: {name: c, annotations: {jobplan/extensions: '`+extensions+`'}}, spec: {`+
			settings+`, jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}}}`, "check", "-")
	}
	got := check(`{"except": ["* * 25 12 *"]}`, `schedule: "0 9 * * *", timeZone: Asia/Tokyo`)
	assert.Empty(t, got.err)
	assert.Contains(t, got.out, "is valid\n  At 09:00 every day; but not on the 25th of December (Asia/Tokyo).\n")

	for settings, want := range map[string]string{
		`schedule: "0 9 * * FRI-MON"`:                    `an API server would refuse the schedule "0 9 * * FRI-MON"`,
		`schedule: "0 9 1-7 * MON"`:                      "MON#1",
		`schedule: "@daily", startingDeadlineSeconds: 0`: "startingDeadlineSeconds is 0",
	} {
		got := check("{}", settings)
		assert.Equal(t, exitOK, got.status)
		assert.Contains(t, got.err, want)
	}
}
