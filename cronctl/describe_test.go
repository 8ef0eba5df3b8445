package cronctl_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/jobctl"
)

func TestScheduleDescribesItself(t *testing.T) {
	for expr, want := range map[string]string{
		"* * * * *":             "Every minute",
		"*/5 * * * *":           "Every 5 minutes",
		"@hourly":               "At minute 0 of every hour",
		"@daily":                "At 00:00 every day",
		"@yearly":               "At 00:00 on the 1st of January",
		"*/25 * * * *":          "At minutes 0, 25 and 50 of every hour",
		"*/15 9-17 * * MON-FRI": "Every 15 minutes during hours 9 to 17 on Monday to Friday",
		"30 6-16/4 * * SAT-MON": "At 06:30, 10:30 and 14:30 on Monday, Saturday and Sunday",
		"5 */2 * * *":           "At minute 5 of every 2nd hour",
		"* */12 * * *":          "Every minute during every 12th hour",
		"0 20-4 * NOV-FEB *":    "At minute 0 of hours 0 to 4 and 20 to 23 in January, February, November and December",
		"0 9 1-7 * MON":         "At 09:00 on the 1st to 7th of the month, and also on Monday",
		"0 9 1-31 * MON":        "At 09:00 every day",
		"0 9 2,13,23 6 5":       "At 09:00 on the 2nd, 13th and 23rd of the month, and also on Friday, in June",
		"0 9 * * 1#1,5L":        "At 09:00 on the first Monday and the last Friday of the month",
		"0 9 L,L-3 * *":         "At 09:00 on the last day and the 3rd day before the last day of the month",
		"0 9 15W,LW * *":        "At 09:00 on the weekday nearest the 15th and the last weekday of the month",
		"0 9 * 7 * 2030-2035":   "At 09:00 every day in July in 2030 to 2035",
		"* * * * * * *":         "Every second",
		"*/10 5 * * * * *":      "Every 10 seconds during minute 5 of every hour",
		"30 * 9 * * * *":        "At second 30 of every minute during hour 9",
		"30 15 9 * * * *":       "At 09:15:30 every day",
	} {
		s := scheduleOf(t, settings{Schedule: expr, Extensions: extensions{Dialect: cronctl.Nomad}})
		assert.Equal(t, want+" (UTC).", s.Describe(), expr)
	}
}

func TestACronJobsScheduleDescribesAllItsSettings(t *testing.T) {
	assert.Equal(t, "Never.", cronctl.Schedule{}.Describe())
	assert.Equal(t, "Every 90 seconds.", parse(t, "@every 90s", nil).Describe())
	assert.Equal(t, "Every hour.", parse(t, "@every 60m", nil).Describe())
	s := settings{Schedule: "@every 36h", TimeZone: jobctl.Ptr("Asia/Tokyo"), Extensions: extensions{
		AlsoAt: []string{"0 9 * * *"}, Except: []string{"* * 25 12 *", "* 1-3 * * 0", "@monthly", "* * * * *"},
		Phase: when("01:00"), NotBefore: when("02:00"), NotAfter: when("03:00"),
	}}
	assert.Equal(t, "Every 36 hours, counting from 2030-01-01T01:00:00Z; and at 09:00 every day; but not on the 25th of December; "+
		"nor during hours 1 to 3 on Sunday; nor at 00:00 on the 1st of the month; nor at any time (Asia/Tokyo), "+
		"not before 2030-01-01T02:00:00Z, not after 2030-01-01T03:00:00Z.", scheduleOf(t, s).Describe())
}
