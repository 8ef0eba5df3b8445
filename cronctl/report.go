package cronctl

import (
	"fmt"
	"time"

	"github.com/jobplan/jobplan/internal/timing"
)

// report collects the transitions of one round.
type report []Transition

func (r *report) add(event Event, reason Reason, message string) {
	*r = append(*r, Transition{Type: event, Reason: reason, Message: message})
}

func (r *report) addRun(event Event, reason Reason, e *entry) {
	tick := timing.Time(e.tick)
	message := tick.AppendFormat(append(make([]byte, 0, 96), "run "+e.name+" for "...), time.RFC3339)
	*r = append(*r, Transition{
		Type: event, Reason: reason, Message: string(message),
		Run: e.name, First: tick, Last: tick, Count: 1, Request: e.request,
	})
}

// addMove reports that the cursor has moved, although no tick was run or skipped.
func (r *report) addMove(reason Reason, from, to int64, message string) {
	*r = append(*r, Transition{Type: Rescheduled, Reason: reason, Message: message, First: timing.Time(from), Last: timing.Time(to)})
}

// addSkipped reports the ticks later than after and up to until, if there are any. It returns the
// last of them, or else after.
func (r *report) addSkipped(ticks Schedule, after, until int64, reason Reason, request int64) int64 {
	n := ticks.count(after, until)
	if n == 0 {
		return after
	}
	first, last := ticks.next(after), ticks.latest(until)
	message := "the tick at " + format(first)
	if n > 1 {
		message = fmt.Sprintf("%d ticks from %s to %s", n, format(first), format(last))
	}
	if request != 0 {
		message = fmt.Sprintf("%s, of backfill %d", message, request)
	}
	*r = append(*r, Transition{
		Type: Skipped, Reason: reason, Message: message, First: timing.Time(first), Last: timing.Time(last), Count: n, Request: request,
	})
	return last
}

func format(t int64) string { return timing.Time(t).Format(time.RFC3339) }
