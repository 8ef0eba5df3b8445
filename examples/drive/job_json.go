package drive

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"
)

// jobJSON is json.Marshal for a Job's standing, at a third of the cost: Marshal is slow at times and at types
// with methods, and would be a fifth of all that a short Job costs. A test compares the two, on every field.
func (s *standing) jobJSON() []byte {
	status := &s.Job
	o := append(make(members, 0, 1024), `{"job":{`...)
	if len(status.Conditions) > 0 {
		o = append(o.name("conditions"), '[')
		for i := range status.Conditions {
			c := &status.Conditions[i]
			o = append(o, '{').name("type").quote(string(c.Type)).name("status").quote(string(c.Status))
			o = o.text("reason", string(c.Reason)).text("message", c.Message).time("lastTransitionTime", c.LastTransitionTime)
			o = append(o, "},"...)
		}
		o[len(o)-1] = ']'
	}
	o = o.time("startTime", status.StartTime).time("completionTime", status.CompletionTime)
	o = o.count("active", status.Active).count("ready", status.Ready).count("terminating", status.Terminating)
	o = o.count("succeeded", status.Succeeded).count("failed", status.Failed)
	completed, _ := status.CompletedIndexes.MarshalText() // which cannot fail
	failed, _ := status.FailedIndexes.MarshalText()
	o = o.text("completedIndexes", string(completed)).text("failedIndexes", string(failed)).text("ledger", status.Ledger.String())
	o = append(o, '}').count("inUse", int32(s.InUse)).text("deleted", s.Deleted).time("decided", s.Decided)
	return slices.Clone(append(o, '}'))
}

// members is a JSON object that is being written. A member with a zero value is left out.
type members []byte

func (o members) name(name string) members {
	if o[len(o)-1] != '{' {
		o = append(o, ',')
	}
	return append(append(append(o, '"'), name...), `":`...)
}

func (o members) quote(value string) members {
	for _, c := range []byte(value) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			escaped, _ := json.Marshal(value) // a string cannot fail
			return append(o, escaped...)
		}
	}
	return append(append(append(o, '"'), value...), '"')
}

func (o members) text(name, value string) members {
	if value == "" {
		return o
	}
	return o.name(name).quote(value)
}

func (o members) count(name string, value int32) members {
	if value == 0 {
		return o
	}
	return strconv.AppendInt(o.name(name), int64(value), 10)
}

func (o members) time(name string, value time.Time) members {
	if value.IsZero() {
		return o
	}
	return append(value.AppendFormat(append(o.name(name), '"'), time.RFC3339Nano), '"')
}
