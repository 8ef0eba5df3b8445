package jobctl_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/jobctl"
)

var inAYear = noon.AddDate(1, 0, 0)

// Each case starts a wait of 10 s by a clock that is a year ahead, and returns the Pods as they stay.
func TestNoWaitOutlastsItsSettingOnceTheClockIsRight(t *testing.T) {
	ahead := func(edit func(*jobctl.Pod)) func(jobctl.Pod) jobctl.Snapshot {
		return func(pod jobctl.Pod) jobctl.Snapshot {
			edit(&pod)
			return jobctl.Snapshot{Running: pods{pod}}
		}
	}
	failed := func(pod jobctl.Pod) jobctl.Snapshot { return jobctl.Snapshot{Failed: pods{pod}} }
	for fields, view := range map[string]func(jobctl.Pod) jobctl.Snapshot{
		`"backoffLimit": 6`: failed,
		`"backoffLimitPerIndex": 6, "completions": 1` + indexed:                             failed,
		`"ttlSecondsAfterFinished": 10`:                                                     func(pod jobctl.Pod) jobctl.Snapshot { return jobctl.Snapshot{Succeeded: pods{pod}} },
		`"activeDeadlineSeconds": 10`:                                                       ahead(func(*jobctl.Pod) {}),
		`"extensions": {"runTimeoutSeconds": 10}`:                                           ahead(func(pod *jobctl.Pod) { pod.Started = inAYear }),
		`"extensions": {"pendingTimeoutSeconds": 10}`:                                       ahead(func(pod *jobctl.Pod) { pod.Phase, pod.Created = jobctl.PhasePending, inAYear }),
		`"podReplacementPolicy": "Failed", "extensions": {"terminatingTimeoutSeconds": 10}`: ahead(func(pod *jobctl.Pod) { pod.Deleted = inAYear }),
	} {
		job := jobOf(t, fields)
		snapshot := view(podsOf(step(t, &job, jobctl.Snapshot{Now: inAYear}))[0])
		decide := func(now time.Time) jobctl.Plan {
			snapshot.Now, job.Status = now, reloaded(t, job.Status)
			return step(t, &job, snapshot)
		}
		decide(inAYear)
		assert.Equal(t, at(10), decide(noon).Wake, fields)
		assert.Equal(t, at(10), decide(at(9)).Wake, fields)
		plan := decide(at(10))
		assert.True(t, plan.Expired || len(plan.Create)+len(plan.Delete) > 0, "%s:\n%v", fields, plan)
	}
}

func TestAPodThatWasEvictedByAWrongClockDoesNotHoldUpTheEnd(t *testing.T) {
	job := jobOf(t, "")
	evicted := start(t, &job)
	evicted[0].Deleted = inAYear
	step(t, &job, jobctl.Snapshot{Running: evicted, Now: inAYear})
	step(t, &job, jobctl.Snapshot{Now: at(1)})
	replacement := podsOf(step(t, &job, jobctl.Snapshot{Now: at(11)}))
	require.Len(t, replacement, 1)
	assert.True(t, step(t, &job, jobctl.Snapshot{Succeeded: replacement, Now: at(12)}).Status.Is(jobctl.Complete))
}

func TestOneCallWithAClockFarBehindEndsNoTimerEarly(t *testing.T) {
	job := jobOf(t, `"activeDeadlineSeconds": 100, "extensions": {"runTimeoutSeconds": 50}`)
	running := start(t, &job)
	running[0].Started = noon
	step(t, &job, jobctl.Snapshot{Running: running, Now: noon.AddDate(-1, 0, 0)})
	plan := step(t, &job, jobctl.Snapshot{Running: running, Now: at(1)})
	assert.Empty(t, plan.Delete)
	assert.Equal(t, at(50), plan.Wake)
}

func TestOneCallWithASlowClockDoesNotCutTheLagShort(t *testing.T) {
	job := jobOf(t, `"activeDeadlineSeconds": 10`)
	start(t, &job)
	for _, now := range []time.Time{at(10), at(-3600), at(11)} {
		assert.Equal(t, jobctl.ReasonPodsUnseen, step(t, &job, jobctl.Snapshot{Now: now, Lag: time.Minute}).Wait)
	}
	step(t, &job, jobctl.Snapshot{Now: at(-3600), Lag: time.Minute})
	assert.True(t, step(t, &job, jobctl.Snapshot{Now: at(-3540), Lag: time.Minute}).Status.Finished(), "a clock that stays behind is believed")
}

func TestAFullLedgerStillCorrectsTheDeadline(t *testing.T) {
	job := jobOf(t, `"parallelism": 300, "activeDeadlineSeconds": 5, "extensions": {"runTimeoutSeconds": 50}`)
	job.LedgerBudget = 1000
	running := podsOf(step(t, &job, jobctl.Snapshot{Now: inAYear}))
	for i := range running {
		running[i].Started = inAYear
	}
	step(t, &job, jobctl.Snapshot{Running: running, Now: noon})
	assert.LessOrEqual(t, len(job.Status.Ledger.String()), job.LedgerBudget+400)
	assert.True(t, step(t, &job, jobctl.Snapshot{Running: running, Now: at(5)}).Status.Is(jobctl.FailureTarget))
}
