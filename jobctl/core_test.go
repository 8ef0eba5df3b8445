package jobctl_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// timesOf returns when the events of a kind happened, in seconds.
func (s *scene) timesOf(kind sim.Kind) (times []int) {
	for _, e := range s.events {
		if e.Kind == kind {
			times = append(times, int(e.Time.Sub(noon)/time.Second))
		}
	}
	return times
}

func (s *scene) requireEnd(state jobctl.State, reason jobctl.Reason, second int) {
	s.Helper()
	end, _ := s.job.Status.Verdict()
	require.Equal(s, state, end.Type)
	require.Equal(s, reason, end.Reason)
	require.Equal(s, at(second), end.LastTransitionTime)
}

func TestAJobIsCompleteWhenEnoughPodsHaveSucceeded(t *testing.T) {
	s := play(t, `spec "completions": 3
		pod * 5s
		pod 1/1 5s exit=1`)
	s.requireEnd(jobctl.Complete, jobctl.ReasonCompletionsReached, 30)
	assert.EqualValues(t, 3, s.job.Status.Succeeded)
}

func TestLabelsAndSelectorKeepThePodsOfTwoJobsApart(t *testing.T) {
	first, err := jobctl.New("pi", "uid-1", specOf(t, ""))
	require.NoError(t, err)
	second, err := jobctl.New("pi", "uid-2", specOf(t, ""))
	require.NoError(t, err)

	labels := first.Stamp(jobctl.Creation{}).Labels
	assert.Equal(t, "uid-1", labels["controller-uid"])
	assert.Equal(t, "pi", labels["job-name"])

	own, err := first.Spec.Selector.Compile()
	require.NoError(t, err)
	assert.True(t, own.Matches(labels))
	assert.False(t, own.Matches(second.Stamp(jobctl.Creation{}).Labels))
}

func TestEachRoundWorksOutHowManyPodsToCreateOrDelete(t *testing.T) {
	spec := specOf(t, `"parallelism": 3, "completions": 10`)
	for _, c := range []struct{ running, succeeded, create, remove int }{
		{0, 0, 3, 0}, {2, 5, 1, 0}, {3, 5, 0, 0}, {5, 0, 0, 2}, {0, 9, 1, 0}, {3, 9, 0, 2},
	} {
		d, err := jobctl.Decide(spec, jobctl.Counts{Running: c.running, Succeeded: c.succeeded, Now: noon})
		require.NoError(t, err)
		assert.Equal(t, [2]int{c.create, c.remove}, [2]int{d.Create, d.Delete}, "%+v", c)
	}
}

func TestParallelismIsTheMostPodsAtOnceAndFewerRunAtTheEnd(t *testing.T) {
	s := play(t, `spec "parallelism": 3, "completions": 7
		pod * 10s`)
	assert.Equal(t, []int{0, 0, 0, 10, 10, 10, 20}, s.timesOf(sim.Created))
}

func TestPodsBeyondParallelismAreDeleted(t *testing.T) {
	s := play(t, `spec "parallelism": 5, "completions": 10
		at 10s edit "parallelism": 2`)
	assert.Equal(t, []int{10, 10, 10}, s.timesOf(sim.Deleted))
	assert.EqualValues(t, 2, s.job.Status.Active)
	assert.Zero(t, s.job.Status.Failed)
}

func TestCompletionsAndParallelismDefaultToOne(t *testing.T) {
	spec := jobOf(t, "").Spec
	assert.EqualValues(t, 1, *spec.Completions)
	assert.EqualValues(t, 1, *spec.Parallelism)
}

func TestWithOneCompletionOnePodRunsAndItsSuccessCompletesTheJob(t *testing.T) {
	s := play(t, `spec "parallelism": 5, "completions": 1
		pod * 10s`)
	assert.Equal(t, []int{0}, s.timesOf(sim.Created))
	s.requireEnd(jobctl.Complete, jobctl.ReasonCompletionsReached, 10)
}

func TestWithoutCompletionsOneSuccessMeansNoMorePods(t *testing.T) {
	s := play(t, `spec "parallelism": 3
		pod 0/1 5s
		pod 1/1 10s exit=1
		pod 2/1 60s`)
	assert.Equal(t, []int{0, 0, 0}, s.timesOf(sim.Created))
	assert.Empty(t, s.timesOf(sim.Deleted))
	s.requireEnd(jobctl.Complete, jobctl.ReasonCompletionsReached, 60)
}

const alwaysFails = `spec
	pod * 0s exit=1`

func TestBackoffLimitIsSixRetriesByDefault(t *testing.T) {
	s := play(t, alwaysFails)
	s.requireEnd(jobctl.Failed, jobctl.ReasonBackoffLimitExceeded, 630)
	assert.EqualValues(t, 1+6, s.job.Status.Failed)
}

func TestReplacementsComeAfter10And20And40Seconds(t *testing.T) {
	assert.Equal(t, []int{0, 10, 30, 70, 150, 310, 630}, play(t, alwaysFails).timesOf(sim.Created))
}

func TestActiveDeadlineStopsEveryPodWithDeadlineExceeded(t *testing.T) {
	s := play(t, `spec "parallelism": 2, "completions": 2, "activeDeadlineSeconds": 300`)
	s.requireEnd(jobctl.Failed, jobctl.ReasonDeadlineExceeded, 300)
	require.Equal(t, []int{300, 300}, s.timesOf(sim.Deleted))
	for _, e := range s.events {
		if e.Kind == sim.Deleted {
			assert.Equal(t, jobctl.ReasonDeadlineExceeded, e.Reason)
		}
	}
}

func TestActiveDeadlineMustBePositive(t *testing.T) {
	for _, seconds := range []string{"0", "-1"} {
		err := jobctl.Validate("job", specOf(t, `"activeDeadlineSeconds": `+seconds))
		assert.Equal(t, []string{"spec.activeDeadlineSeconds"}, faultPaths(t, err))
	}
}

func TestRestartPolicyIsNeverOrOnFailure(t *testing.T) {
	err := jobctl.Validate("job", specOf(t, `"template": {"spec": {"restartPolicy": "Always"}}`))
	assert.Equal(t, []string{"spec.template.spec.restartPolicy"}, faultPaths(t, err))
}

func TestUnderNeverAFailureBringsANewPod(t *testing.T) {
	s := play(t, `spec
		pod 0/1 5s exit=1`)
	assert.Equal(t, []int{0, 15}, s.timesOf(sim.Created))
	assert.Empty(t, s.timesOf(sim.Restarted))
}

func TestUnderOnFailureTheContainerRestartsInTheSamePod(t *testing.T) {
	s := play(t, `spec "template": {"spec": {"restartPolicy": "OnFailure"}}
		pod * 5s exit=1
		at 1s pod * 5s`)
	assert.Equal(t, []int{0}, s.timesOf(sim.Created))
	assert.Equal(t, []int{5}, s.timesOf(sim.Restarted))
	s.requireEnd(jobctl.Complete, jobctl.ReasonCompletionsReached, 10)
}
