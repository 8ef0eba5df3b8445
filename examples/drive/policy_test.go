package drive_test

import (
	"context"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/jobplan/jobplan/examples/drive"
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

func TestThePolicyKeepsThePoolBusyAndNeverOverfull(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ctx, stop := context.WithCancel(context.Background())
		defer stop()
		cluster := sim.New(time.Unix(1e9, 0), sim.Script(sim.Fate{Duration: time.Minute, ExitCode: 1}, sim.Fate{Duration: time.Minute}))
		recorder := jobtest.NewRecorder(cluster)
		var loop *drive.Loop
		stopAtRest := func() {
			_, podsRun := cluster.Next()
			if !podsRun && !slices.ContainsFunc(loop.List(""), func(o drive.Object) bool { return !o.Wake.IsZero() }) {
				stop()
			}
		}
		loop, err := drive.Open(ctx, drive.Options{Executor: recorder, Clock: cluster, Pool: 4, Allot: urgentFirst, OnIdle: stopAtRest,
			OnTransition: func(o drive.Object, _ drive.Transition) { recorder.Saved(*o.Job) }})
		require.NoError(t, err)
		for _, key := range []string{"a", "b", "urgent/c"} {
			spec := jobtest.Specs(jobtest.PerIndexLimits|jobtest.ActiveDeadline|jobtest.FailurePolicy).Draw(t, key)
			require.NoError(t, loop.Submit(ctx, drive.Definition{Key: key, Job: &spec}))
		}
		require.NoError(t, loop.Run(ctx))
		require.NoError(t, recorder.Check(jobtest.Checker{Pool: 4}))
	})
}
