package drive_test

import (
	"context"
	"fmt"
	"iter"
	"log"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobtest"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// urgentFirst serves the Jobs whose keys start with "urgent/" before the others, and takes Pods back for them.
func urgentFirst(pool int, claims iter.Seq[*drive.Claim]) {
	var urgent, others []*drive.Claim
	for claim := range claims {
		claim.Share.Preempt = true
		if strings.HasPrefix(claim.Key, "urgent/") {
			urgent = append(urgent, claim)
		} else {
			others = append(others, claim)
		}
	}
	drive.FirstCome(pool, slices.Values(append(urgent, others...)))
}

// Two Jobs share four simulated workers. The urgent one takes three of them, until it is cancelled.
func ExampleClaim() {
	ctx, stop := context.WithCancel(context.Background())
	var loop *drive.Loop
	submit := func(key string, pods int32) error {
		var spec jobctl.Spec
		spec.Parallelism, spec.Completions, spec.Template.Spec.RestartPolicy = &pods, &pods, jobctl.RestartNever
		return loop.Submit(ctx, drive.Definition{Key: key, Job: &spec})
	}
	script := []func() error{
		func() error { return submit("batch", 100_000) },
		func() error { return submit("urgent/report", 3) },
		func() error { return loop.Cancel(ctx, "urgent/report", "The wrong input was given") },
		func() error { stop(); return nil },
	}
	goOn := func() {
		for _, o := range loop.List("") {
			fmt.Printf("%s has %d running, %d failed.\n", o.Key, o.Job.Status.Active, o.Job.Status.Failed)
		}
		if err := script[0](); err != nil {
			log.Fatal(err)
		}
		script = script[1:]
	}

	executor := sim.New(time.Now(), sim.Script(sim.Fate{Duration: time.Hour}))
	loop, err := drive.Open(ctx, drive.Options{Executor: executor, Pool: 4, Allot: urgentFirst, OnIdle: goOn})
	if err == nil {
		err = loop.Run(ctx)
	}
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// batch has 4 running, 0 failed.
	// batch has 1 running, 0 failed.
	// urgent/report has 3 running, 0 failed.
	// batch has 4 running, 0 failed.
	// urgent/report has 0 running, 3 failed.
}

func TestUrgentFirstKeepsThePoolBusyAndNeverOverfull(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ctx, stop := context.WithCancel(context.Background())
		defer stop()
		cluster := sim.New(time.Unix(1e9, 0), sim.Script(sim.Fate{Duration: time.Minute, ExitCode: 1}, sim.Fate{Duration: time.Minute}))
		recorder := jobtest.NewRecorder(cluster)
		keys, finished := []string{"a", "b", "urgent/c"}, map[string]bool{}
		loop, err := drive.Open(ctx, drive.Options{Executor: recorder, Clock: cluster, Pool: 4, Allot: urgentFirst,
			OnTransition: func(o drive.Object, _ drive.Transition) {
				recorder.Saved(*o.Job)
				if o.Finished() {
					finished[o.Key] = true
				}
			},
			OnIdle: func() {
				if len(finished) == len(keys) {
					stop()
				}
			}})
		require.NoError(t, err)
		for _, key := range keys {
			spec := jobtest.Specs(jobtest.PerIndexLimits|jobtest.ActiveDeadline|jobtest.FailurePolicy).Draw(t, key)
			require.NoError(t, loop.Submit(ctx, drive.Definition{Key: key, Job: &spec}))
		}
		require.NoError(t, loop.Run(ctx))
		require.NoError(t, recorder.Check(jobtest.Checker{Pool: 4}))
	})
}
