package drive_test

import (
	"testing"
	"time"

	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
)

func BenchmarkRunASmallJob(b *testing.B) {
	settings := jobctl.Settings{Parallelism: jobctl.Ptr[int32](3), Completions: jobctl.Ptr[int32](10)}
	b.ReportAllocs()
	for b.Loop() {
		cluster := sim.New(time.Unix(1e9, 0), sim.Script(sim.Fate{Duration: 5 * time.Second}))
		if err := drive.Run(b.Context(), newJob(b, settings), cluster, nil); err != nil {
			b.Fatal(err)
		}
	}
}
