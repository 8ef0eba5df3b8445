package jobset_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

var (
	histories = flag.Uint64("histories", 1500, "how many histories to play")
	firstSeed = flag.Uint64("seed", 0, "the seed of the first history")
)

// accounts are what really happened in a world, whatever its snapshots showed.
type accounts struct {
	started, seen map[jobset.Ref]bool
	// outcomes holds each attempt as it was when its outcome was fixed, unless it had been deleted by then.
	outcomes map[jobset.Ref]jobset.Child
	// meddled has the attempts that somebody else removed or disowned.
	meddled map[jobset.Ref]bool
	// latest has the last creation of each name that a saved plan had, and abandoned those that a restart ended.
	latest    map[string]jobset.Creation
	abandoned map[jobset.Ref]bool
	// kept has the children whose success the set has seen, and is never to repeat.
	kept    map[string]bool
	expired bool
	tally   map[string]int
}

func newAccounts() accounts {
	return accounts{
		started: map[jobset.Ref]bool{}, seen: map[jobset.Ref]bool{}, outcomes: map[jobset.Ref]jobset.Child{}, meddled: map[jobset.Ref]bool{},
		latest: map[string]jobset.Creation{}, abandoned: map[jobset.Ref]bool{}, kept: map[string]bool{}, tally: map[string]int{},
	}
}

// insist ends the history unless a promise holds. It is cheaper than require, which a million histories notice.
func (w *world) insist(holds bool, format string, args ...any) {
	if !holds {
		panic(fmt.Sprintf(format, args...))
	}
}

func (w *world) noteOutcome(child jobset.Child) {
	if _, noted := w.outcomes[child.Ref]; !noted && child.Verdict != "" && child.Reason != jobctl.ReasonCancelled {
		w.outcomes[child.Ref] = child
	}
}

func succeeds(c jobset.Child) bool {
	return c.Verdict == jobctl.Complete || c.Verdict == jobctl.SuccessCriteriaMet
}

func (w *world) checkCreation(c jobset.Creation) {
	w.insist(!w.started[c.Ref], "%v starts twice", c.Ref)
	w.started[c.Ref] = true
	w.tally["attempts"]++
	if policy := w.set.Spec.FailurePolicy; policy != nil && policy.RestartStrategy == jobset.BlockingRecreate && !w.clockSteps {
		for _, p := range w.places {
			w.insist(p.job == nil || p.job.disowned || !w.abandoned[p.job.creation.Ref] || w.meddled[p.job.creation.Ref], "%v starts beside an old %s", c.Ref, p.name)
		}
	}
}

// successTime returns when the latest attempts really met the successPolicy, if they have.
func (w *world) successTime(skipMeddled bool) (at time.Time, met bool) {
	policy := w.set.Spec.SuccessPolicy
	var times []time.Time
	targets := 0
	for _, p := range w.places {
		if len(policy.TargetReplicatedJobs) == 0 || slices.Contains(policy.TargetReplicatedJobs, p.role) {
			targets++
			if ref := w.latest[p.name].Ref; succeeds(w.outcomes[ref]) && !w.abandoned[ref] && (!skipMeddled || !w.meddled[ref]) {
				times = append(times, w.outcomes[ref].Decided)
			}
		}
	}
	if policy.Operator == jobset.Any {
		targets = 1
	}
	if len(times) < targets {
		return at, false
	}
	slices.SortFunc(times, time.Time.Compare)
	return times[targets-1], true
}

// checkPlan holds a plan that is about to be saved against the accounts.
func (w *world) checkPlan(snapshot jobset.Snapshot, plan jobset.Plan) {
	before, after := w.set.Status, plan.Status
	for _, child := range snapshot.Children {
		role := w.place(child.Name).role
		w.seen[child.Ref] = true
		if succeeds(child) && !child.Disowned && child.Ref == w.latest[child.Name].Ref && !w.abandoned[child.Ref] && !w.meddled[child.Ref] &&
			w.set.Spec.Extensions.Roles[role].KeepSuccess && !w.clockSteps {
			w.kept[child.Name] = true
		}
	}
	reported := 0
	for _, t := range plan.Transitions {
		w.tally[string(t.Type)+" "+strings.TrimRight(string(t.Reason), "01")]++
		if name, _, blames := strings.Cut(t.Message, " failed"); blames {
			w.checkBlame(w.latest[name].Ref, t)
			if t.Type != jobset.Failed {
				reported++
			}
		} else if t.Reason == jobset.ReasonAllJobsCompleted {
			_, met := w.successTime(false)
			w.insist(met, "the set completes without its successes")
		}
	}
	w.insist(restarts(after)-restarts(before) == reported, "%d restarts are counted for %d failures", restarts(after)-restarts(before), reported)
	w.insist(!before.Finished() || after.TerminalState == before.TerminalState && len(plan.Transitions) == 0, "the set goes on after its end")
	w.checkBudgets(after)

	for _, c := range plan.Create {
		w.insist(!after.Finished() && !after.Is(jobset.Suspended) || after.Is(jobset.StartupPolicyInProgress), "%v is asked of a set that is not running", c.Ref)
		if last, ok := w.latest[c.Name]; ok && last.Ref != c.Ref {
			w.insist(!w.kept[c.Name], "%s runs again after a success that was to be kept", c.Name)
			w.insist(w.abandoned[last.Ref] || w.meddled[last.Ref] || w.clockSteps, "%v is replaced for no cause", last.Ref)
		}
		w.latest[c.Name] = c
	}
	w.expired = w.expired || plan.Expired
}

// checkBlame checks the failure for which the set restarts or fails.
func (w *world) checkBlame(ref jobset.Ref, t jobctl.Transition) {
	outcome, ended := w.outcomes[ref]
	w.insist(!w.abandoned[ref], "the failure of %v counts twice, or after a restart", ref)
	w.insist(ended && !succeeds(outcome), "%v is blamed, and has not failed", ref)
	if at, met := w.successTime(true); met && !w.clockSteps {
		// A monotonic snapshot shows the order of two things that have the same time.
		w.insist(outcome.Decided.Before(at) || w.monotonic && outcome.Decided.Equal(at), "%v is blamed for failing after the set's success", ref)
	}
	w.abandoned[ref] = true
	for _, p := range w.places {
		ref := w.latest[p.name].Ref
		mayBeKept := w.set.Spec.Extensions.Roles[p.role].KeepSuccess && (w.meddled[ref] || w.clockSteps) && succeeds(w.outcomes[ref])
		if t.Type == jobset.RestartingJobSet && !w.kept[p.name] && !mayBeKept {
			w.abandoned[ref] = true
		}
	}
}

func restarts(s jobset.Status) int {
	total := s.Restarts
	for _, role := range s.ReplicatedJobsStatus {
		for _, n := range role.JobRestarts {
			total += n
		}
	}
	return int(total)
}

func (w *world) checkBudgets(s jobset.Status) {
	within := func(used int32, limit *int32) { w.insist(limit == nil || used <= *limit, "a budget is overdrawn") }
	shared := s.RestartsCountTowardsMax
	for _, role := range s.ReplicatedJobsStatus {
		own, used := w.set.Spec.Extensions.Roles[role.Name], role.RestartsCountTowardsMax
		for _, n := range role.JobRestartsCountTowardsMax {
			within(n, own.MaxRestartsPerJob)
			used += n
		}
		within(used, own.MaxRestarts)
		if own.MaxRestarts == nil && own.MaxRestartsPerJob == nil {
			shared += used
		}
	}
	if policy := w.set.Spec.FailurePolicy; policy != nil {
		within(shared, &policy.MaxRestarts)
	}
}

func (w *world) checkEnd() {
	w.insist(w.set.Status.Finished(), "the set never ends:\n%s", w.set.Status.Ledger.Describe())
	w.insist(w.expired == (w.set.Spec.TTLSecondsAfterFinished != nil), "the time to live is not kept")
	for _, p := range w.places {
		w.insist(p.job == nil || p.job.released && p.job.Status.Finished(), "%s is left behind", p.name)
	}
}

// playHistory returns the promise that was broken, if one was.
func playHistory(seed uint64, reconcile planner, tally map[string]int) (broken any) {
	defer func() { broken = recover() }()
	w := newWorld(seed, reconcile)
	w.tally = tally
	w.play()
	w.checkEnd()
	return nil
}

func TestThePromisesHoldUnderFaults(t *testing.T) {
	tally := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*histories; seed++ {
		require.Nil(t, playHistory(seed, jobset.Reconcile, tally), "-seed %d -histories 1", seed)
	}
	t.Log(tally)
	if *histories < 1000 {
		return
	}
	for _, event := range []string{
		"Completed AllJobsCompleted", "Failed FailedJobs", "Failed FailJobSetFailurePolicyAction", "Failed ReachedMaxRestarts",
		"Failed DeadlineExceeded", "Failed Cancelled", "RestartingJobSet DefaultFailurePolicy", "RestartingJob FailurePolicy_failurePolicyRule",
		"RestartingJob Missing", "Resumed ResumeJobs",
	} {
		assert.Positive(t, tally[event], event)
	}
}

func TestTheHistoriesCatchABrokenPlanner(t *testing.T) {
	for want, spoil := range map[string]func(*jobset.JobSet, *jobset.Snapshot) func(*jobset.Plan){
		"starts twice": func(_ *jobset.JobSet, _ *jobset.Snapshot) func(*jobset.Plan) {
			return func(p *jobset.Plan) {
				for _, c := range p.Create {
					p.Release = append(p.Release, c.Ref)
				}
			}
		},
		"restarts are counted": func(set *jobset.JobSet, _ *jobset.Snapshot) func(*jobset.Plan) {
			return func(p *jobset.Plan) { p.Status.Restarts += p.Status.Restarts - set.Status.Restarts }
		},
		"never ends": func(*jobset.JobSet, *jobset.Snapshot) func(*jobset.Plan) {
			return func(p *jobset.Plan) { p.Wake = time.Time{} }
		},
		"replaced for no cause": ignoringTheLag,
		"after the set's success": func(_ *jobset.JobSet, snapshot *jobset.Snapshot) func(*jobset.Plan) {
			for i, child := range snapshot.Children {
				if !succeeds(child) {
					snapshot.Children[i].Decided = noon
				}
			}
			return func(*jobset.Plan) {}
		},
		"beside an old": ignoringTheLag,
	} {
		broken := func(set jobset.JobSet, snapshot jobset.Snapshot) (jobset.Plan, error) {
			after := spoil(&set, &snapshot)
			plan, err := jobset.Reconcile(set, snapshot)
			after(&plan)
			return plan, err
		}
		caught := false
		for seed := uint64(0); seed < 5000 && !caught; seed++ {
			caught = strings.Contains(fmt.Sprint(playHistory(seed, broken, map[string]int{})), want)
		}
		assert.True(t, caught, want)
	}
}

func ignoringTheLag(_ *jobset.JobSet, snapshot *jobset.Snapshot) func(*jobset.Plan) {
	snapshot.Lag = 0
	return func(*jobset.Plan) {}
}
