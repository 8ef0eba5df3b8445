package cronctl

import (
	"cmp"
	"io/fs"
	"strings"
	"time"

	"github.com/jobplan/jobplan/internal/optional"
	"github.com/jobplan/jobplan/internal/splitmix"
)

// loadedSchedule is a CronJob's schedule and zone, parsed and loaded, with what they were made
// from. It is immutable.
type loadedSchedule struct {
	name, uid   string
	expr        string
	timeZone    *string
	defaultZone *time.Location

	zone     *time.Location // timeZone, or nil if that is unset or cannot be loaded
	zoneName string
	schedule Schedule
	err      error
	hashes
	// formerHash is the scheduleHash that a ledger of version 1 may have for the same schedule.
	formerHash int64
	seed       uint64 // follows from the name and the UID
}

// hashes stand for a schedule and a zone, so that an edit is noticed. A scheduleHash of 0 is unknown,
// and a zoneHash of 0 is the caller's default zone, whichever that is.
type hashes struct{ scheduleHash, zoneHash int64 }

func (s *loadedSchedule) differsFrom(old hashes) bool {
	return old.scheduleHash != 0 && (old.scheduleHash != s.scheduleHash && old.scheduleHash != s.formerHash ||
		old.zoneHash != s.zoneHash && (old.zoneHash != 0 || s.namesZone()))
}

func (s *loadedSchedule) serves(c *CronJob) bool {
	return s.hasZoneOf(c) && s.expr == c.Spec.Schedule && s.defaultZone == c.DefaultZone && s.name == c.Name && s.uid == c.UID
}

func (s *loadedSchedule) hasZoneOf(c *CronJob) bool {
	return s != nil && optional.Equal(s.timeZone, c.Spec.TimeZone)
}

func (s *loadedSchedule) namesZone() bool { return s.timeZone != nil || hasZonePrefix(s.expr) }

// loadWithoutIO returns c's loaded schedule, and loads it if that needs no zone file.
func loadWithoutIO(c *CronJob) (*loadedSchedule, error) {
	if c.loaded.serves(c) {
		return c.loaded, nil
	}
	name := c.Spec.TimeZone
	if hasZonePrefix(c.Spec.Schedule) || name != nil && *name != "UTC" && !c.loaded.hasZoneOf(c) {
		return nil, ErrNotLoaded
	}
	return loadSchedule(c), nil
}

func loadSchedule(c *CronJob) *loadedSchedule {
	s := &loadedSchedule{
		name: c.Name, uid: c.UID, seed: hashText(hashText(0, c.Name), c.UID),
		expr: c.Spec.Schedule, timeZone: c.Spec.TimeZone, defaultZone: c.DefaultZone,
	}
	optional.Unshare(&s.timeZone)
	loc := cmp.Or(s.defaultZone, time.UTC)
	if s.timeZone != nil {
		if c.loaded.hasZoneOf(c) {
			s.zone = c.loaded.zone
		} else if name := *s.timeZone; fs.ValidPath(name) && !strings.EqualFold(name, "Local") {
			s.zone, _ = loadZone(name)
		}
		// A zone that this machine lacks keeps its name, so that finding it later is no edit.
		loc = cmp.Or(s.zone, time.FixedZone(*s.timeZone, 0))
	}
	stored := func(hash uint64) int64 { return int64(hash>>1 | 1) }
	s.schedule, s.err = ParseSchedule(s.expr, loc)
	s.scheduleHash = stored(splitmix.Mix(hashText(0, s.expr)))
	if r := s.schedule.rule; r != nil {
		// Hashing the ticks, not the text, keeps a change of spelling from counting as an edit.
		s.scheduleHash, loc = stored(splitmix.Mix(r.hash(r.fixedTime))), s.schedule.Location()
		s.formerHash = stored(splitmix.Mix(r.hash(r.fixedTime || r.pattern.EveryHour())))
	}
	s.zoneName = loc.String()
	s.zoneHash = stored(hashText(0, s.zoneName))
	if s.timeZone != nil && s.zone == nil {
		s.schedule, s.err = Schedule{}, zoneError{*s.timeZone}
	}
	return s
}

func (r *rule) hash(fixedTime bool) uint64 {
	h := r.pattern.Hash() + uint64(r.every)<<1
	if fixedTime {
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
