package main

import (
	"bufio"
	"errors"
	"fmt"
	"time"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/jobctl"
)

func (c console) next(args []string) error {
	after := time.Now()
	flags := c.flags("next", "SCHEDULE", "Prints the ticks of a cron schedule in RFC 3339, one a line, and says on standard\nerror what it means.")
	zoneName := flags.String("zone", "UTC", "the IANA time `ZONE` in which the schedule is read")
	dialect := flags.String("dialect", string(cronctl.Standard), "`NAME` is Standard, Seconds, Quartz, AWS or Nomad")
	name := flags.String("name", "", "the CronJob's `NAME`, from which an H in the schedule follows")
	timeFlag(flags, &after, "after", "print the ticks later than this `TIME`, in RFC 3339 (default now)")
	count := flags.IntP("count", "n", 5, "print `COUNT` ticks")
	if err := parse(flags, args); err != nil {
		return err
	}
	if flags.NArg() != 1 {
		return errors.New(`next needs one SCHEDULE, in quotes: jobrun next '*/5 * * * *'`)
	}
	if *count < 0 {
		return errors.New("-n cannot be negative")
	}
	zone, err := time.LoadLocation(*zoneName)
	if err != nil {
		return fmt.Errorf("--zone: %q is not an IANA time zone, such as Europe/Paris", *zoneName)
	}
	// These are the ticks of a CronJob that is created at that time, which is what @every counts from.
	cronJob := cronctl.CronJob{Name: *name, Created: after, DefaultZone: zone}
	cronJob.Spec.Schedule, cronJob.Spec.Extensions.Dialect = flags.Arg(0), cronctl.Dialect(*dialect)
	schedule, err := cronJob.Schedule()
	if faults, ok := errors.AsType[jobctl.FieldErrors](err); ok {
		return errors.New("--dialect " + faults[0].Detail) // the only extension that is set
	}
	if err != nil {
		return err
	}
	c.note(schedule.Describe())
	for _, warning := range schedule.Warnings() {
		c.note(warning)
	}
	if schedule.Never() {
		c.note("the schedule never fires: it names a date that does not come")
		return nil
	}

	out, printed := bufio.NewWriterSize(c.out, 64<<10), 0
	for tick := range schedule.Ticks(after.In(schedule.Location())) {
		if printed == *count {
			break
		}
		printed++
		// RFC 3339 has no seconds in an offset, as old local times have.
		if _, offset := tick.Zone(); offset%60 != 0 {
			tick = tick.UTC()
		}
		if _, err := out.Write(append(tick.AppendFormat(out.AvailableBuffer(), time.RFC3339), '\n')); err != nil {
			return err
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	if printed < *count {
		c.note("the schedule has no more ticks in this zone, up to the year 9999")
	}
	return nil
}
