package cronctl_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/jobctl"
)

var benchZones = []string{"UTC", "America/New_York"}

func BenchmarkNext(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 1))
	var starts [1024]time.Time
	for i := range starts {
		starts[i] = at("2020-01-01T00:00:00Z").Add(time.Duration(rng.Int64N(int64(10 * 365 * 24 * time.Hour))))
	}
	for _, name := range benchZones {
		for _, expr := range []string{"* * * * *", "30 2 * * *", "0 9 * * 1-5", "@yearly", "0 0 29 2 *"} {
			s := parse(b, expr, zone(b, name))
			b.Run(name+"/"+expr, func(b *testing.B) {
				for i := 0; b.Loop(); i++ {
					s.Next(starts[i%len(starts)])
				}
			})
		}
	}
}

func BenchmarkCountAYear(b *testing.B) {
	from, until := at("00:00"), at("00:00").AddDate(1, 0, 0)
	for _, name := range benchZones {
		s := parse(b, "* * * * *", zone(b, name))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s.Count(from, until)
			}
		})
	}
}

func BenchmarkPerSecondWithExceptions(b *testing.B) {
	from := at("00:00")
	for _, name := range benchZones {
		for _, expr := range []string{"* * * * * *", "@every 1s", "@every 7s"} {
			s := scheduleOf(b, perSecond(expr, name))
			b.Run(name+"/"+expr+"/count ten years", func(b *testing.B) {
				for b.Loop() {
					s.Count(from, from.AddDate(10, 0, 0))
				}
			})
			b.Run(name+"/"+expr+"/next", func(b *testing.B) {
				for i := 0; b.Loop(); i++ {
					s.Next(from.Add(time.Duration(i%1024) * 9973 * time.Second))
				}
			})
		}
	}
}

// BenchmarkCountAnOddInterval is the slowest kind of count: no two days in a row are alike.
func BenchmarkCountAnOddInterval(b *testing.B) {
	s, from := scheduleOf(b, settings{Schedule: "@every 61s", Extensions: extensions{Except: []string{"*/2 * * * *"}}}), at("00:00")
	for b.Loop() {
		s.Count(from, from.AddDate(10, 0, 0))
	}
}

// BenchmarkNever includes the loading, which is where most sets find out.
func BenchmarkNever(b *testing.B) {
	for _, s := range leaveNothing {
		b.Run(s.Schedule, func(b *testing.B) {
			for b.Loop() {
				scheduleOf(b, s).Never()
			}
		})
	}
}

func BenchmarkParseSchedule(b *testing.B) {
	for _, name := range benchZones {
		loc := zone(b, name)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				parse(b, "*/5 9-17 * * mon-fri", loc)
			}
		})
	}
}

func benchReconcile(b *testing.B, name string, c cronctl.CronJob, s cronctl.Snapshot) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if _, err := cronctl.Reconcile(c, s); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkReconcile(b *testing.B) {
	for _, unfinished := range []int{1, 100, 1000, 10_000} {
		c, s := idle(b, nil, unfinished)
		benchReconcile(b, fmt.Sprint("idle/", unfinished), c, s)
		s.Now = s.Now.Add(5 * time.Minute)
		benchReconcile(b, fmt.Sprint("due/", unfinished), c, s)
	}
	c, s := idle(b, jobctl.Ptr("America/New_York"), 1)
	benchReconcile(b, "idle in a zone", c, s)
	s.Now = s.Now.AddDate(10, 0, 0)
	benchReconcile(b, "ten years late", c, s)
}

// BenchmarkLongHistory lists the runs in no order, as a cache does.
func BenchmarkLongHistory(b *testing.B) {
	for _, size := range []int32{100, 1000, 10_000, 100_000} {
		c, s := idle(b, nil, 1)
		s.Succeeded = nil
		for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(int(size)) {
			started := c.Created.Add(time.Duration(i) * time.Second)
			s.Succeeded = append(s.Succeeded, cronctl.Run{Name: fmt.Sprint(c.Name, "-", 21550000+i), Started: started, Released: true})
		}
		for _, trimmed := range []int32{0, 1, size} {
			c.Spec.SuccessfulJobsHistoryLimit = jobctl.Ptr(size - trimmed)
			benchReconcile(b, fmt.Sprint(size, "/trim ", trimmed), c, s)
		}
	}
}

func BenchmarkManyTicksDue(b *testing.B) {
	for _, ticks := range []int32{1000, 10_000, 100_000, 1_000_000} {
		from, now := at("00:00").Add(-time.Duration(ticks)*time.Minute), at("00:00")
		for name, ext := range map[string]extensions{
			"catch-up": {CatchUp: ticks / 2},
			"backfill": {Backfill: &cronctl.Backfill{Request: 1, From: from, To: now}},
		} {
			spec := settings{Schedule: "* * * * 1-5", TimeZone: jobctl.Ptr("Europe/Berlin"), Extensions: ext}
			c, err := cronctl.New("c", "uid", from, cronctl.Spec{Settings: spec})
			if err != nil {
				b.Fatal(err)
			}
			benchReconcile(b, fmt.Sprint(name, "/", ticks), c, cronctl.Snapshot{Now: now})
		}
	}
}

func BenchmarkStatusJSON(b *testing.B) {
	c, _ := idle(b, nil, 1)
	for b.Loop() {
		data, _ := json.Marshal(c.Status)
		if err := json.Unmarshal(data, new(cronctl.Status)); err != nil {
			b.Fatal(err)
		}
	}
}
