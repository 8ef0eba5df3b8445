package cronctl

import (
	"cmp"
	"io/fs"
	"strings"
	"time"

	"github.com/jobplan/jobplan/internal/splitmix"
)

// timetable is a CronJob's schedule and zone in their loaded form, with what they were made from.
// It is immutable.
type timetable struct {
	name, uid   string
	expr        string
	timeZone    *string
	defaultZone *time.Location
	created     int64

	zone                   *time.Location // timeZone, or nil if that is unset or cannot be loaded
	zoneName               string
	schedule               Schedule
	err                    error
	scheduleHash, zoneHash int64
	identity               uint64 // seeds the jitter
}

func (t *timetable) serves(c *CronJob) bool {
	return t.hasZoneOf(c) && t.expr == c.Spec.Schedule && t.defaultZone == c.DefaultZone &&
		t.created == seconds(c.Created) && t.name == c.Name && t.uid == c.UID
}

func (t *timetable) hasZoneOf(c *CronJob) bool {
	return t != nil && equalPointees(t.timeZone, c.Spec.TimeZone)
}

func (t *timetable) namesZone() bool { return t.timeZone != nil || hasZonePrefix(t.expr) }

// timetableOf returns c's timetable, or makes it if that takes no I/O.
func timetableOf(c *CronJob) (*timetable, error) {
	if c.loaded.serves(c) {
		return c.loaded, nil
	}
	name := c.Spec.TimeZone
	if hasZonePrefix(c.Spec.Schedule) || name != nil && *name != "UTC" && !c.loaded.hasZoneOf(c) {
		return nil, ErrNotLoaded
	}
	return newTimetable(c), nil
}

func newTimetable(c *CronJob) *timetable {
	t := &timetable{
		name: c.Name, uid: c.UID, identity: hashText(hashText(0, c.Name), c.UID),
		expr: c.Spec.Schedule, timeZone: clone(c.Spec.TimeZone), defaultZone: c.DefaultZone, created: seconds(c.Created),
	}
	loc := cmp.Or(t.defaultZone, time.UTC)
	if t.timeZone != nil {
		if c.loaded.hasZoneOf(c) {
			t.zone = c.loaded.zone
		} else if name := *t.timeZone; fs.ValidPath(name) && !strings.EqualFold(name, "Local") {
			t.zone, _ = loadZone(name)
		}
		// A zone that this machine lacks keeps its name, so that finding it later is no edit.
		loc = cmp.Or(t.zone, time.FixedZone(*t.timeZone, 0))
	}
	// Hashing the ticks, not the text, keeps a change of spelling from counting as an edit.
	rule := hashText(0, t.expr)
	if t.schedule, t.err = ParseSchedule(t.expr, loc); t.err == nil {
		t.schedule.rule.phase = t.created
		rule, loc = t.schedule.rule.hash(), t.schedule.Location()
	}
	t.zoneName = loc.String()
	t.scheduleHash, t.zoneHash = int64(splitmix.Mix(rule)>>1|1), int64(hashText(0, t.zoneName)>>1|1)
	if t.timeZone != nil && t.zone == nil {
		t.schedule, t.err = Schedule{}, zoneError{*t.timeZone}
	}
	return t
}

func (r *rule) hash() uint64 {
	h := r.pattern.Hash() + uint64(r.every)<<1
	if r.fixedTime {
		h++
	}
	return h
}

// hashText is part of the stored format: jitter and the ledger depend on its values.
func hashText(h uint64, text string) uint64 {
	for i := range len(text) {
		h = (h ^ uint64(text[i])) * 0x100000001b3
	}
	return splitmix.Mix(h + uint64(len(text)))
}

func equalPointees[T comparable](a, b *T) bool { return a == b || a != nil && b != nil && *a == *b }
