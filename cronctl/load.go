package cronctl

import (
	"cmp"
	"io/fs"
	"strings"
	"time"

	"github.com/jobplan/jobplan/cronctl/internal/wall"
	"github.com/jobplan/jobplan/cronctl/internal/zone"
	"github.com/jobplan/jobplan/internal/optional"
	"github.com/jobplan/jobplan/internal/splitmix"
	"github.com/jobplan/jobplan/internal/timing"
)

// loadedSchedule is what Load prepares for one CronJob. It is immutable.
type loadedSchedule struct {
	name, uid string
	seed      uint64 // follows from the name and the UID
	*parsedSchedule
}

// parsedSchedule is a schedule and its zone, with what they were made from. CronJobs can share it.
type parsedSchedule struct {
	expr        string
	extensions  *Extensions // nil if they have no say in the ticks
	timeZone    *string
	defaultZone *time.Location

	zone     *time.Location // timeZone, or nil if that is unset or cannot be loaded
	zoneName string
	schedule Schedule
	err      error
	hashes
	formerHash int64
}

// hashes stand for a schedule and a zone, so that an edit is noticed. A scheduleHash of 0 is unknown,
// and a zoneHash of 0 is the caller's default zone, whichever that is.
type hashes struct{ scheduleHash, zoneHash int64 }

func (s *loadedSchedule) differsFrom(old hashes) bool {
	return old.scheduleHash != 0 && (old.scheduleHash != s.scheduleHash && old.scheduleHash != s.formerHash ||
		old.zoneHash != s.zoneHash && (old.zoneHash != 0 || s.namesZone()))
}

func (s *loadedSchedule) serves(c *CronJob) bool {
	return s.hasTicksOf(c) && s.name == c.Name && s.uid == c.UID
}

func (s *loadedSchedule) hasTicksOf(c *CronJob) bool {
	return s.hasZoneOf(c) && s.expr == c.Spec.Schedule && s.defaultZone == c.DefaultZone && c.Spec.Extensions.sameTicks(s.extensions)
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
	return loadSchedule(c, c.loaded), nil
}

// loadSchedule loads c's schedule. It takes what fits from one that was loaded earlier, or is nil.
func loadSchedule(c *CronJob, earlier *loadedSchedule) *loadedSchedule {
	s := &loadedSchedule{name: c.Name, uid: c.UID, seed: hashText(hashText(0, c.Name), c.UID)}
	if earlier.hasTicksOf(c) && earlier.err == nil && !earlier.schedule.rule.usesName {
		s.parsedSchedule = earlier.parsedSchedule
	} else {
		s.parsedSchedule = parseSettings(c, earlier)
	}
	return s
}

func parseSettings(c *CronJob, earlier *loadedSchedule) *parsedSchedule {
	s := &parsedSchedule{expr: c.Spec.Schedule, timeZone: c.Spec.TimeZone, defaultZone: c.DefaultZone}
	optional.Unshare(&s.timeZone)
	if ext := &c.Spec.Extensions; !ext.sameTicks(nil) {
		s.extensions = optional.DeepCopy(ext, (*Extensions).copyInto)
	}
	loc := cmp.Or(s.defaultZone, time.UTC)
	if s.timeZone != nil {
		if earlier.hasZoneOf(c) {
			s.zone = earlier.zone
		} else if name := *s.timeZone; fs.ValidPath(name) && !strings.EqualFold(name, "Local") {
			s.zone, _ = loadZone(name)
		}
		// A zone that this machine lacks keeps its name, so that finding it later is no edit.
		loc = cmp.Or(s.zone, time.FixedZone(*s.timeZone, 0))
	}
	var table *zone.Zone
	if earlier != nil && earlier.err == nil {
		table = earlier.schedule.rule.zone
	}
	stored := func(hash uint64) int64 { return int64(hash>>1 | 1) }
	s.schedule, s.err = parseSchedule(s.expr, &c.Spec.Extensions, c.Name, loc, table)
	s.scheduleHash = stored(splitmix.Mix(hashText(0, s.expr)))
	if r := s.schedule.rule; r != nil {
		// Hashing the ticks, not the text, keeps a change of spelling from counting as an edit.
		s.scheduleHash, s.formerHash = stored(splitmix.Mix(r.hash())), stored(splitmix.Mix(r.formerHash()))
		loc = s.schedule.Location()
	}
	s.zoneName = loc.String()
	s.zoneHash = stored(hashText(0, s.zoneName))
	if s.timeZone != nil && s.zone == nil {
		s.schedule, s.err = Schedule{}, zoneError{*s.timeZone}
	}
	return s
}

// hash is part of the stored format. It is a sum, so the order of the schedules does not matter.
func (r *rule) hash() uint64 {
	h := uint64(r.times.Every) << 1
	if r.times.Every > 0 {
		h += new(wall.Pattern).Hash()
	}
	for i := range r.times.Patterns {
		switch p := &r.times.Patterns[i]; p.Kind {
		case wall.Wildcard:
			h += p.Hash()
		case wall.FixedTime:
			h += p.Hash() + 1
		case wall.Exception:
			h += splitmix.Mix(p.Hash())
		}
	}
	for i, set := range [...]int64{r.after - timing.Zero, timing.Last - r.until, r.phase - timing.Zero} {
		if set != 0 {
			h += splitmix.Mix(uint64(set<<2) + uint64(i))
		}
	}
	return h
}

// formerHash is the hash that a ledger of version 1 may have for the same schedule. That version
// took a list of all 24 hours for a fixed time.
func (r *rule) formerHash() uint64 {
	if p := r.times.Patterns; len(p) == 1 && p[0].EveryHour() {
		return r.hash() + 1
	}
	return r.hash()
}

// hashText is part of the stored format: jitter and the ledger depend on its values.
func hashText(h uint64, text string) uint64 {
	for i := range len(text) {
		h = (h ^ uint64(text[i])) * 0x100000001b3
	}
	return splitmix.Mix(h + uint64(len(text)))
}
