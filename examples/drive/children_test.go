package drive_test

import (
	"context"
	"sync"
	"testing"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/cronctl/crontest"
	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/jobctl/jobtest"
	"github.com/jobplan/jobplan/jobctl/sim"
)

func TestJobsAsRunsKeepTheDuties(t *testing.T) {
	crontest.TestExecutor(t, func(t *testing.T) crontest.Rig {
		t.Parallel()
		b := newBackend()
		var mu sync.Mutex
		ownerOf, work, started, live := map[string]string{}, map[string]jobtest.Work{}, map[string]int{}, map[string]int{}
		b.hook = func(ctx context.Context, _ string) error {
			mu.Lock()
			defer mu.Unlock()
			ownerOf[drive.ObjectOf(ctx).Job.UID] = drive.ObjectOf(ctx).Owner
			return nil
		}
		notify := b.cluster.OnEvent
		b.cluster = sim.New(b.cluster.Now(), func(run sim.Run) sim.Fate {
			mu.Lock()
			defer mu.Unlock()
			if w := work[ownerOf[run.UID]]; !w.Endless {
				return sim.Fate{ExitCode: w.ExitCode}
			}
			return sim.Fate{Duration: sim.Forever}
		})
		b.cluster.OnEvent = func(e sim.Event) {
			mu.Lock()
			defer mu.Unlock()
			started[ownerOf[e.UID]] += map[sim.Kind]int{sim.Started: 1}[e.Kind]
			live[ownerOf[e.UID]] += map[sim.Kind]int{sim.Started: 1, sim.Ended: -1}[e.Kind]
			notify(e)
		}
		loop := open(t, drive.Options{Executor: b})
		running(t, loop)
		return crontest.Rig{
			Executor: drive.JobsAsRuns{Loop: loop},
			Assign: func(c cronctl.CronJob, w jobtest.Work) {
				mu.Lock()
				defer mu.Unlock()
				work[c.UID] = w
			},
			Census: func(c cronctl.CronJob) (int, int) {
				mu.Lock()
				defer mu.Unlock()
				return started[c.UID], live[c.UID]
			},
		}
	})
}
