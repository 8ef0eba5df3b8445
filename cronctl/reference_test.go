package cronctl_test

import (
	"archive/zip"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/robfig/cron/v3"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/cronctl"
)

var allZones = flag.Bool("all-zones", false, "compare with the reference in every IANA zone")

// naive is a schedule as plain sets. It is drawn together with its text, so it owes nothing to the parser.
type naive struct {
	text                          string
	minute, hour, day, month, dow [64]bool
	lastDay                       bool
	lastDow                       [7]bool
	nthDow                        [7][6]bool
	either, fixed                 bool
}

// reading is what a wall clock shows.
type reading struct {
	wall                                  int64
	minute, hour, day, month, dow, length int
}

func read(t time.Time) reading {
	_, offset := t.Zone()
	year, month, day := t.Date()
	length := time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
	return reading{t.Unix() + int64(offset), t.Minute(), t.Hour(), day, int(month), int(t.Weekday()), length}
}

func (n *naive) matches(r *reading) bool {
	return n.minute[r.minute] && n.hour[r.hour] && n.matchesDate(r)
}

func (n *naive) matchesDate(r *reading) bool {
	byDate := n.day[r.day] || n.lastDay && r.day == r.length
	byDow := n.dow[r.dow] || r.dow == 0 && n.dow[7] || n.nthDow[r.dow][(r.day+6)/7] || n.lastDow[r.dow] && r.day+7 > r.length
	return n.month[r.month] && (byDate && byDow || n.either && (byDate || byDow))
}

// ticks watches a clock minute by minute, from start.
func (n *naive) ticks(start int64, clock []reading) (ticks []int64) {
	highest := clock[0].wall - 60
	for i := range clock {
		r := &clock[i]
		tick := n.matches(r)
		if n.fixed {
			tick = tick && r.wall > highest
			for lost := highest + 60; lost < r.wall; lost += 60 {
				skipped := read(time.Unix(lost, 0).UTC())
				tick = tick || n.matches(&skipped)
			}
		}
		highest = max(highest, r.wall)
		if tick {
			ticks = append(ticks, start+int64(i)*60)
		}
	}
	return ticks
}

// drawField fills set with values from lo to hi, often near the given one.
func drawField(rng *rand.Rand, set *[64]bool, lo, hi, near, wildPercent int) string {
	fill := func(from, to, step int) {
		for v := from; v <= to; v += step {
			set[v] = true
		}
	}
	if rng.IntN(100) < wildPercent {
		fill(lo, hi, 1)
		return []string{"*", "?", "*/1"}[rng.IntN(3)]
	}
	var items []string
	for range 1 + rng.IntN(2) {
		from := lo + rng.IntN(hi-lo+1)
		if rng.IntN(4) > 0 {
			from = min(max(near+rng.IntN(3)-1, lo), hi)
		}
		to, step := from+rng.IntN(hi-from+1), 2+rng.IntN(hi/2)
		item := fmt.Sprint(from)
		switch rng.IntN(8) {
		case 0:
			item, from, to = fmt.Sprint("*/", step), lo, hi
		case 1:
			item, step = fmt.Sprint(from, "-", to), 1
		case 2:
			item = fmt.Sprint(from, "-", to, "/", step)
		default:
			to = from
		}
		fill(from, to, step)
		items = append(items, item)
	}
	return strings.Join(items, ",")
}

// drawSchedule draws a schedule that tends to match near r. If extended, it may use 7, L and #.
func drawSchedule(rng *rand.Rand, r reading, wildDates int, extended bool) *naive {
	n, lastDow := new(naive), 6
	if extended {
		lastDow = 7
	}
	minute, hour := drawField(rng, &n.minute, 0, 59, r.minute, 15), drawField(rng, &n.hour, 0, 23, r.hour, 15)
	day, month := drawField(rng, &n.day, 1, 31, r.day, wildDates), drawField(rng, &n.month, 1, 12, r.month, wildDates)
	dow := drawField(rng, &n.dow, 0, lastDow, r.dow, wildDates)
	if extended {
		switch weekday, nth := (r.dow+7*rng.IntN(2))%8, 1+rng.IntN(5); rng.IntN(10) {
		case 0:
			day, n.day, n.lastDay = "L", [64]bool{}, true
		case 1:
			day, n.lastDay = day+",l", true
		case 2:
			dow, n.dow, n.lastDow[weekday%7] = fmt.Sprint(weekday, "L"), [64]bool{}, true
		case 3:
			dow, n.dow, n.nthDow[weekday%7][nth] = fmt.Sprint(weekday, "#", nth), [64]bool{}, true
		}
	}
	n.either = !slices.ContainsFunc(strings.Split(day+","+dow, ","), func(item string) bool {
		return item == "*" || item == "?" || item == "*/1"
	})
	n.fixed = !strings.ContainsAny(minute[:1]+hour[:1], "*?") && slices.Contains(n.hour[:24], false)
	n.text = strings.Join([]string{minute, hour, day, month, dow}, " ")
	return n
}

// compare checks Next, Prev and Count at t against all the ticks from start to end.
func compare(s cronctl.Schedule, ticks []int64, start, end, t int64) error {
	at := time.Unix(t, 0)
	before, on := slices.BinarySearch(ticks, t)
	upTo := before
	if on {
		upTo++
	}
	next, prev := s.Next(at), s.Prev(at)
	switch {
	case upTo < len(ticks) && next.Unix() != ticks[upTo], upTo == len(ticks) && !next.IsZero() && next.Unix() < end:
		return fmt.Errorf("Next(%v) = %v", at.UTC(), next.UTC())
	case before > 0 && prev.Unix() != ticks[before-1], before == 0 && prev.Unix() >= start:
		return fmt.Errorf("Prev(%v) = %v", at.UTC(), prev.UTC())
	case s.Count(time.Unix(start-1, 0), at) != int64(upTo):
		return fmt.Errorf("Count up to %v is not %d", at.UTC(), upTo)
	case s.Count(at, time.Unix(end-1, 0)) != int64(len(ticks)-upTo):
		return fmt.Errorf("Count from %v is not %d", at.UTC(), len(ticks)-upTo)
	}
	return nil
}

// clockChanges finds the changes of offset by looking twice a day, without the help of ZoneBounds.
func clockChanges(loc *time.Location, fromYear, toYear int) (changes []int64) {
	offset := func(t int64) int { _, o := time.Unix(t, 0).In(loc).Zone(); return o }
	const step = 12 * 3600
	end := time.Date(toYear+1, 1, 1, 0, 0, 0, 0, time.UTC).Unix()
	for t := time.Date(fromYear, 1, 1, 0, 0, 0, 0, time.UTC).Unix(); t < end; t += step {
		if before := offset(t); before != offset(t+step) {
			change := t
			for offset(change) == before {
				change += 60
			}
			changes = append(changes, change)
		}
	}
	return changes
}

// compareAround tries random schedules on the six days around an instant.
func compareAround(t *testing.T, rng *rand.Rand, loc *time.Location, change int64, schedules int) {
	const reach = 3 * 24 * 60
	start, end := change-reach*60, change+reach*60
	clock := make([]reading, 2*reach)
	for i := range clock {
		clock[i] = read(time.Unix(start+int64(i)*60, 0).In(loc))
	}
	for range schedules {
		n := drawSchedule(rng, clock[reach-90+rng.IntN(180)], 70, true)
		s := parse(t, n.text, loc)
		ticks := n.ticks(start, clock)
		probes := []int64{start, change - 1, change, change + 1, end - 1}
		for range 8 {
			probes = append(probes, change-7200+rng.Int64N(14400), start+rng.Int64N(end-start))
		}
		i, _ := slices.BinarySearch(ticks, change)
		probes = append(probes, ticks[max(i-3, 0):min(i+3, len(ticks))]...)
		for _, probe := range probes {
			if err := compare(s, ticks, start, end, probe); err != nil {
				t.Fatalf("%q in %v: %v", n.text, loc, err)
			}
		}
	}
}

// goZones loads the zones that come with Go. Their files list few changes and leave the rest to
// rules, so they take other paths through package time than most systems' files do.
func goZones(t *testing.T) (zones []*time.Location) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	require.NoError(t, err)
	archive, err := zip.OpenReader(filepath.Join(strings.TrimSpace(string(root)), "lib", "time", "zoneinfo.zip"))
	require.NoError(t, err)
	defer archive.Close()
	for _, file := range archive.File {
		data, err := fs.ReadFile(archive, file.Name)
		require.NoError(t, err)
		loc, err := time.LoadLocationFromTZData(file.Name, data)
		require.NoError(t, err)
		zones = append(zones, loc)
	}
	require.Greater(t, len(zones), 500)
	return zones
}

func TestScheduleAgreesWithReferenceAtClockChanges(t *testing.T) {
	hard := []string{
		"America/New_York", "Australia/Lord_Howe", "Pacific/Apia", "Pacific/Kwajalein", "America/St_Johns", "Antarctica/Troll",
		"Africa/Casablanca", "America/Nuuk", "America/Ciudad_Juarez", "Europe/Dublin", "America/Havana",
	}
	rng := rand.New(rand.NewPCG(1, 2))
	zones, changes := 0, 0
	for _, slim := range goZones(t) {
		if !*allZones && !slices.Contains(hard, slim.String()) && rng.IntN(100) > 0 {
			continue
		}
		zones++
		for _, loc := range []*time.Location{slim, zone(t, slim.String())} {
			found := clockChanges(loc, 1990, 2040)
			for _, change := range found {
				if *allZones || rng.IntN(len(found)) < 8 {
					compareAround(t, rng, loc, change, 8)
					changes++
				}
			}
		}
	}
	require.Greater(t, changes, 100)
	t.Logf("%d zones, each from Go's files and the system's; %d clock changes; %d schedules", zones, changes, 8*changes)
}

// The zone's table ends in 2068, and package time mistakes the end of a leap year.
func TestScheduleAgreesWithReferenceInOtherYears(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, name := range []string{"America/New_York", "Australia/Lord_Howe"} {
		loc := zone(t, name)
		for _, year := range []int{1985, 1999, 2040, 2067, 2068, 2096, 2400, 9998} {
			for _, change := range append(clockChanges(loc, year, year), time.Date(year, 12, 31, 12, 0, 0, 0, time.UTC).Unix()) {
				compareAround(t, rng, loc, change, 6)
			}
		}
	}
}

func TestScheduleAgreesWithReferenceOverYears(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	loc := zone(t, "America/Sao_Paulo")
	start, end := at("2017-06-01T00:00:00Z").Unix(), at("2019-06-01T00:00:00Z").Unix()
	if testing.Short() {
		end = start + 200*86400
	}
	clock := make([]reading, (end-start)/60)
	for i := range clock {
		clock[i] = read(time.Unix(start+int64(i)*60, 0).In(loc))
	}
	for range 40 {
		n := drawSchedule(rng, read(at("2018-11-04T00:00:00Z")), 30, true)
		s, ticks := parse(t, n.text, loc), n.ticks(start, clock)
		for range 50 {
			require.NoError(t, compare(s, ticks, start, end, start+rng.Int64N(end-start)), n.text)
		}
	}
}

func TestScheduleAgreesWithReferenceOnDatesOfAllCenturies(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	for range 300 {
		first := time.Date(2+rng.IntN(99)*100+rng.IntN(2)*96, 1, 1, 0, 0, 0, 0, time.UTC)
		n := drawSchedule(rng, reading{day: 29, month: 2}, 30, true)
		s := parse(t, "0 0 "+strings.SplitN(n.text, " ", 3)[2], nil)
		start, end := first.Unix(), first.AddDate(4, 0, 0).Unix()
		var ticks []int64
		for day := start; day < end; day += 86400 {
			if r := read(time.Unix(day, 0).UTC()); n.matchesDate(&r) {
				ticks = append(ticks, day)
			}
		}
		for range 10 {
			require.NoError(t, compare(s, ticks, start, end, start+rng.Int64N(end-start)), n.text)
		}
	}
}

func TestScheduleAgreesWithRobfigInUTC(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 10))
	rounds := 2000
	if *allZones {
		rounds = 200_000
	}
	for range rounds {
		now := time.Unix(631152000+rng.Int64N(50*365*86400), rng.Int64N(1e9)).UTC()
		text := drawSchedule(rng, read(now), 50, false).text
		theirs, err := cron.ParseStandard(text)
		require.NoError(t, err)
		ours := parse(t, text, nil)
		for i := 0; i < 5 && !now.IsZero(); i++ {
			want := theirs.Next(now)
			require.Equal(t, want, ours.Next(now), "%q after %v", text, now)
			now = want
		}
	}
}
