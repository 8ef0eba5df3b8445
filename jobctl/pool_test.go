package jobctl_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobtest"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// pool is a scheduler for the recorder to judge. Its Jobs stand in order of priority.
type pool struct {
	executor jobtest.Executor
	workers  int
	jobs     []*pooledJob
}

type pooledJob struct {
	jobctl.Job
	plan jobctl.Plan // the last one
}

// round gives each Job its share, and takes it one step.
func (p *pool) round(ctx context.Context) error {
	unclaimed, free := p.workers, p.workers
	for _, job := range p.jobs {
		free -= job.plan.InUse
	}
	for _, job := range p.jobs {
		// A Job is due what the Jobs before it have no use for. It can only have workers that are free.
		due := min(job.plan.Demand, unclaimed)
		unclaimed -= due
		free += job.plan.InUse
		if err := p.step(ctx, job, jobctl.Share{Pods: max(0, min(due, free)), Preempt: true}); err != nil {
			return err
		}
		free -= job.plan.InUse
	}
	return nil
}

func (p *pool) step(ctx context.Context, job *pooledJob, share jobctl.Share) error {
	snapshot, err := p.executor.Observe(ctx, job.Job)
	if err != nil {
		return err
	}
	snapshot.Share = &share
	plan, err := jobctl.Reconcile(job.Job, snapshot)
	if err != nil {
		return err
	}
	job.Status, job.plan = plan.Status, plan // a real scheduler stores the status here
	if err := p.executor.Delete(ctx, job.Job, plan.Delete); err != nil {
		return err
	}
	return errors.Join(p.executor.Create(ctx, job.Job, plan.Create), p.executor.Release(ctx, job.Job, plan.Release))
}

func pooled(name, spec string) *pooledJob {
	job, err := newJob(spec).Copy(name, name)
	if err != nil {
		log.Fatal(err)
	}
	return &pooledJob{Job: job}
}

// distorted is an executor whose scheduler misreads its snapshots.
type distorted struct {
	jobtest.Executor
	misread func(*jobctl.Pod)
}

func (d distorted) Observe(ctx context.Context, job jobctl.Job) (jobctl.Snapshot, error) {
	snapshot, err := d.Executor.Observe(ctx, job)
	for _, pods := range [][]jobctl.Pod{snapshot.Running, snapshot.Succeeded, snapshot.Failed} {
		for i := range pods {
			d.misread(&pods[i])
		}
	}
	return snapshot, err
}

// playPool runs a pool that takes itself to have that many workers, and judges it as one of four.
func playPool(t *testing.T, workers int, gangs bool, misread func(*jobctl.Pod)) error {
	cluster := sim.New(noon, sim.Script(
		sim.Fate{Duration: 3 * time.Second, ExitCode: 1}, sim.Fate{Duration: 2 * time.Second, Mishap: sim.Preempted, Stopping: time.Second},
		sim.Fate{Duration: 5 * time.Second, Stopping: 2 * time.Second}))
	recorder := jobtest.NewRecorder(cluster)
	p := pool{executor: distorted{recorder, misread}, workers: workers}
	for second := range 300 {
		if second%7 == 0 && second < 50 {
			spec := `{"parallelism": 3, "completions": 7}`
			if gangs && second%2 == 1 {
				spec = `{"parallelism": 2, "completions": 4, "extensions": {"minParallelism": 2}}`
			}
			p.jobs = append([]*pooledJob{pooled(fmt.Sprint("job-", second), spec)}, p.jobs...)
		}
		if second == 30 {
			p.jobs[0].Job = p.jobs[0].Cancel("")
		}
		require.NoError(t, p.round(t.Context()))
		cluster.Advance(cluster.Now().Add(time.Second))
	}
	return recorder.Check(jobtest.Checker{Pool: 4, Batch: time.Second})
}

func TestTheRecorderAndCheckerJudgeAWholePool(t *testing.T) {
	right := func(*jobctl.Pod) {}
	require.NoError(t, playPool(t, 4, true, right))
	require.NoError(t, playPool(t, 4, false, right))
	require.ErrorContains(t, playPool(t, 5, true, right), "beside 4 others, in a pool of 4")
	require.ErrorContains(t, playPool(t, 2, false, right), "KeepsBusy")
	require.ErrorContains(t, playPool(t, 4, true, func(pod *jobctl.Pod) { pod.Preempted = false }), "CountedOnce")
	require.ErrorContains(t, playPool(t, 4, true, func(pod *jobctl.Pod) { pod.Preempted = pod.Preempted || !pod.Finished.IsZero() }), "NoneMissed")
}

func TestAGangKeepsItsPlacesWhileItWaitsToReplaceAPod(t *testing.T) {
	job := jobOf(t, `"parallelism": 3, "completions": 3, "extensions": {"minParallelism": 3}`)
	pods := podsOf(step(t, &job, jobctl.Snapshot{Now: noon}))
	plan := step(t, &job, jobctl.Snapshot{Failed: pods[:1], Running: pods[1:], Now: at(1)})
	require.Equal(t, jobctl.ReasonRetryDelay, plan.Wait)
	require.Equal(t, []int{3, 3, 2}, []int{plan.Demand, plan.MinShare, plan.InUse})
}

func TestAPreemptedPodIsReplacedAtOnceWhateverTheReplacementPolicy(t *testing.T) {
	for _, mode := range []string{"", indexed} {
		job := jobOf(t, `"completions": 1, "podReplacementPolicy": "Failed"`+mode)
		pods := podsOf(step(t, &job, jobctl.Snapshot{Now: noon}))
		pods[0].Preempted, pods[0].Deleted = true, at(1)
		require.Len(t, step(t, &job, jobctl.Snapshot{Running: pods, Now: at(1)}).Create, 1, mode)
	}
}

func TestAPodThatItsShareStoppedCanStillBeVouchedFor(t *testing.T) {
	job := jobOf(t, `"completions": 1`)
	pods := podsOf(step(t, &job, jobctl.Snapshot{Now: noon}))
	require.Len(t, step(t, &job, jobctl.Snapshot{Running: pods, Now: at(1), Share: &jobctl.Share{Preempt: true}}).Delete, 1)
	pods[0].Preempted = true
	require.True(t, step(t, &job, jobctl.Snapshot{Succeeded: pods, Now: at(2)}).Status.Is(jobctl.Complete))
}

func TestARoundCostsWhatItsShareDoes(t *testing.T) {
	for _, mode := range []string{"", indexed} {
		cost := func(parallelism string) uint64 {
			job := jobOf(t, `"completions": 100000, "parallelism": `+parallelism+mode)
			return allocated(func() {
				job, share := job, &jobctl.Share{Pods: 8}
				first := podsOf(step(t, &job, jobctl.Snapshot{Now: noon, Share: share}))
				plan := step(t, &job, jobctl.Snapshot{Succeeded: first[:3], Running: first[3:], Now: at(1), Share: share})
				require.Len(t, plan.Create, 3)
			})
		}
		require.Equal(t, cost("8"), cost("100000"), mode)
	}
}
