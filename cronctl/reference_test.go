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

	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/cronctl"
)

var allZones = flag.Bool("all-zones", false, "compare with the reference in every IANA zone")

// share returns how many cases to try, in an ordinary run or in the long one.
func share(ordinary, long int) int {
	if *allZones {
		return long
	}
	return ordinary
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
		n := drawSet(t, rng, clock[reach-90+rng.IntN(180)], 70)
		s, ticks := n.schedule(t, loc), n.ticks(start, clock)
		probes := []int64{start, change - 1, change, change + 1, end - 1}
		for range 8 {
			probes = append(probes, change-7200+rng.Int64N(14400), start+rng.Int64N(end-start))
		}
		i, _ := slices.BinarySearch(ticks, change)
		probes = append(probes, ticks[max(i-3, 0):min(i+3, len(ticks))]...)
		for _, probe := range probes {
			if err := compare(s, ticks, start, end, probe); err != nil {
				t.Fatalf("%#v in %v: %v", n.spec, loc, err)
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
					compareAround(t, rng, loc, change, share(8, 12))
					changes++
				}
			}
		}
	}
	require.Greater(t, changes, 100)
	t.Logf("%d zones, each from Go's files and the system's; %d clock changes; %d schedules", zones, changes, share(8, 12)*changes)
}

// The zone's table ends in 2068, and package time mistakes the end of a leap year.
func TestScheduleAgreesWithReferenceInOtherYears(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, name := range []string{"America/New_York", "Australia/Lord_Howe"} {
		loc := zone(t, name)
		for _, year := range []int{1985, 1999, 2040, 2067, 2068, 2096, 2400, 9998} {
			for _, change := range append(clockChanges(loc, year, year), time.Date(year, 12, 31, 12, 0, 0, 0, time.UTC).Unix()) {
				compareAround(t, rng, loc, change, share(2, 40))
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
	for range share(12, 400) {
		n := drawSet(t, rng, read(at("2018-11-04T00:00:00Z")), 30)
		for n.ticksADay() > 2000 {
			n = drawSet(t, rng, read(at("2018-11-04T00:00:00Z")), 30)
		}
		s, ticks := n.schedule(t, loc), n.ticks(start, clock)
		for range 50 {
			require.NoError(t, compare(s, ticks, start, end, start+rng.Int64N(end-start)), "%#v", n.spec)
		}
	}
}

func TestScheduleAgreesWithReferenceOnDatesOfAllCenturies(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	for range share(400, 20_000) {
		first := time.Date(2+rng.IntN(99)*100+rng.IntN(2)*96, 1, 1, 0, 0, 0, 0, time.UTC)
		n := drawSchedule(t, rng, cronctl.Standard, reading{day: 29, month: 2}, 30)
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
