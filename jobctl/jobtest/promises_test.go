package jobtest_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/jobplan/jobplan/internal/seeded"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobtest"
	"github.com/jobplan/jobplan/jobctl/sim"
)

func TestMain(m *testing.M) { seeded.Main(m, 1000) }

var anyHistory = jobtest.Histories(jobtest.AllFeatures, sim.AllFaults)

// TestFaultyHistories is the promise of exactly once, with every other invariant.
func TestFaultyHistories(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := anyHistory.Draw(t, "history")
		if err := errors.Join(h.Check(jobtest.AllInvariants), countsOnlyNewPods(h), refusesStaleStatus(h), waitsAreShort(h)); err != nil {
			t.Fatal(err)
		}
	})
}

// waitsAreShort requires that no wait outlasts the longest setting that is generated, however the
// clock has jumped, and that no wait is put off again and again.
func waitsAreShort(h jobtest.History) error {
	for i, r := range h.Rounds {
		if r.Plan.Wake.Sub(r.Snapshot.Now) > time.Hour {
			return inRound(i, r, errors.New("the wait is longer than any setting"))
		}
	}
	if n := len(h.Events); n > 0 && h.Events[n-1].Time.Sub(h.Events[0].Time) > 7*24*time.Hour {
		return errors.New("the history takes more than a week")
	}
	return nil
}

// countsOnlyNewPods is sharper than CountedOnce, because it can read the plans: a count
// may rise only by Pods that no earlier saved plan has released.
func countsOnlyNewPods(h jobtest.History) error {
	accounted, succeeded := map[string]bool{}, map[string]bool{}
	for i, r := range h.Rounds {
		if !r.Saved || r.Job.Deleting { // which releases Pods before they are counted
			continue
		}
		fresh := func(pods []jobctl.Pod) (n int32) {
			for _, pod := range pods {
				// A Pod that its share stopped has been released, and still counts if it is pre-empted and succeeds.
				if (!accounted[pod.Name] || pod.Preempted && !succeeded[pod.Name]) && !pod.Disowned && slices.Contains(r.Plan.Release, pod.Name) {
					n++
				}
			}
			return n
		}
		before, after := r.Job.Status, r.Plan.Status
		if after.Succeeded-before.Succeeded > fresh(r.Snapshot.Succeeded) ||
			after.Failed-before.Failed > fresh(r.Snapshot.Failed)+fresh(r.Snapshot.Running) {
			return inRound(i, r, errors.New("the counts rise by more than the Pods that are newly accounted for"))
		}
		for _, pod := range r.Snapshot.Succeeded {
			succeeded[pod.Name] = true
		}
		for _, pod := range slices.Concat(r.Snapshot.Running, r.Snapshot.Succeeded, r.Snapshot.Failed) {
			// An older snapshot can still bring an adopted Pod to its first count after it was disowned.
			if slices.Contains(r.Plan.Release, pod.Name) && (!pod.Disowned || pod.Attempt > 0) {
				accounted[pod.Name] = true
			}
		}
	}
	return nil
}

// refusesStaleStatus requires that nothing is decided about a Pod that was planned after
// the status was saved. A plan that changes nothing is carried out unconfirmed, so it must
// not take such a Pod for a settled one.
func refusesStaleStatus(h jobtest.History) error {
	planned := map[string]int{}
	for i, r := range h.Rounds {
		if r.Saved {
			for _, c := range r.Plan.Create {
				planned[c.Name] = cmp.Or(planned[c.Name], i+1)
			}
			continue
		}
		savedIn := i
		for savedIn > 0 && (!h.Rounds[savedIn-1].Saved || !h.Rounds[savedIn-1].Plan.Status.Equal(r.Job.Status)) {
			savedIn--
		}
		for _, pod := range slices.Concat(r.Snapshot.Running, r.Snapshot.Succeeded, r.Snapshot.Failed) {
			if planned[pod.Name] > savedIn {
				return inRound(i, r, fmt.Errorf("the status is older than %s, but there is no ErrStaleStatus", pod.Name))
			}
		}
	}
	return nil
}

func inRound(i int, r sim.Round, err error) error {
	return fmt.Errorf("%w\nin round %d:\n%v\nplan:\n%v", err, i+1, jobtest.State{Job: r.Job, Snapshot: r.Snapshot}, r.Plan)
}

// everyRound checks a property of each decision in faulty histories.
func everyRound(t *testing.T, histories *rapid.Generator[jobtest.History], property func(sim.Round, sim.Dice) error) {
	rapid.Check(t, func(t *rapid.T) {
		h := histories.Draw(t, "history")
		roll := sim.Seeded(rapid.Uint64().Draw(t, "seed"))
		for i, r := range h.Rounds {
			if err := property(r, roll); err != nil {
				t.Fatal(inRound(i, r, err))
			}
		}
	})
}

// decides requires that other input gives the same plan.
func decides(want jobctl.Plan, job jobctl.Job, snapshot jobctl.Snapshot, when string) error {
	got, err := jobctl.Reconcile(job, snapshot)
	if err != nil {
		return fmt.Errorf("%s: %w", when, err)
	}
	if !samePlan(got, want) {
		status, _ := json.Marshal(got.Status)
		return fmt.Errorf("%s, the decision changes\nto (changed: %t, status: %s):\n%v", when, got.Changed, status, got)
	}
	return nil
}

func samePlan(a, b jobctl.Plan) bool {
	return a.Changed == b.Changed && a.Wake.Equal(b.Wake) && sameDecision(a, b)
}

func sameDecision(a, b jobctl.Plan) bool {
	return a.Status.Equal(b.Status) && a.Wait == b.Wait && a.Demand == b.Demand && a.InUse == b.InUse && a.Expired == b.Expired && slices.Equal(a.Transitions, b.Transitions) &&
		slices.Equal(a.Delete, b.Delete) && slices.Equal(a.Create, b.Create) && slices.Equal(a.Release, b.Release)
}

// rebuilt returns a deep copy of a snapshot, with each list passed through edit.
func rebuilt(s jobctl.Snapshot, edit func(pods []jobctl.Pod, ended bool) []jobctl.Pod) jobctl.Snapshot {
	for _, list := range []*[]jobctl.Pod{&s.Running, &s.Succeeded, &s.Failed} {
		pods := slices.Clone(*list)
		for i := range pods {
			pods[i].Containers, pods[i].Conditions = slices.Clone(pods[i].Containers), slices.Clone(pods[i].Conditions)
		}
		*list = edit(pods, list != &s.Running)
	}
	return s
}

func TestPromisePure(t *testing.T) { everyRound(t, anyHistory, pure) }

func pure(r sim.Round, roll sim.Dice) error {
	shuffled := rebuilt(r.Snapshot, func(pods []jobctl.Pod, _ bool) []jobctl.Pod {
		for i := 1; i < len(pods); i++ {
			k := roll(i + 1)
			pods[i], pods[k] = pods[k], pods[i]
		}
		return pods
	})
	kept := rebuilt(shuffled, func(pods []jobctl.Pod, _ bool) []jobctl.Pod { return pods })
	before, _ := json.Marshal(r.Job)
	// The round's Job has been through Reconcile once already, and later ones share its memory.
	if err := decides(r.Plan, r.Job, shuffled, "with the Pods in another order"); err != nil {
		return err
	}
	if after, _ := json.Marshal(r.Job); !slices.Equal(before, after) || !reflect.DeepEqual(kept, shuffled) {
		return errors.New("the decision has changed its input")
	}
	return nil
}

func TestPromiseNothingElseToRemember(t *testing.T) { everyRound(t, anyHistory, reloads) }

func reloads(r sim.Round, _ sim.Dice) error {
	text, err := json.Marshal(r.Job)
	var reloaded jobctl.Job
	if err := errors.Join(err, json.Unmarshal(text, &reloaded)); err != nil {
		return err
	}
	return decides(r.Plan, reloaded, r.Snapshot, "with the Job reloaded from JSON")
}

func TestPromiseCostFollowsLivePods(t *testing.T) {
	t.Run("released Pods can be left out", func(t *testing.T) { everyRound(t, anyHistory, needsNoReleasedPod) })
	t.Run("the ledger keeps to its budget", func(t *testing.T) {
		// The ledger has to hold the name of an adopted Pod, and a few corrected timers, whatever the budget.
		everyRound(t, jobtest.Histories(jobtest.AllFeatures, sim.AllFaults&^(sim.AdoptedPods|sim.ClockSteps)), keepsToBudget)
	})
	t.Run("the ledger does not grow with completions", func(t *testing.T) {
		specs := jobtest.Specs(jobtest.Indexed | jobtest.ReplacementPolicy | jobtest.RunTimeout | jobtest.OwnBackoff)
		rapid.Check(t, func(t *rapid.T) {
			spec := specs.Draw(t, "spec")
			parallelism := rapid.Int32Range(1, 4).Draw(t, "parallelism")
			spec.Parallelism, spec.BackoffLimit = &parallelism, jobctl.Ptr[int32](1e6)
			spec.Completions = jobctl.Ptr(rapid.Int32Range(1, 200).Draw(t, "completions"))
			result, err := sim.Play(sim.Scenario{
				Job: newJob(t, spec), Dice: sim.Seeded(rapid.Uint64().Draw(t, "seed")), TroubleRounds: 1e6,
				Faults: sim.LaggingSnapshots | sim.LostActions | sim.Evictions | sim.LostPods,
				OnRound: func(r sim.Round) {
					// Pods that have been stopped are live until they are known to have ended.
					live := int(parallelism+r.Plan.Status.Terminating) + len(r.Plan.Delete)
					if size, most := ledgerSize(r.Plan), 48+12*live; size > most {
						t.Fatalf("the ledger takes %d bytes, want at most %d", size, most)
					}
				},
			})
			if err != nil || result.Job.Status.Succeeded != *spec.Completions {
				t.Fatalf("the Job ends with %d successes and the error %v", result.Job.Status.Succeeded, err)
			}
		})
	})
}

func newJob(t rapid.TB, spec jobctl.Spec) jobctl.Job {
	job, err := jobctl.New("job", "uid", spec)
	if err != nil {
		t.Fatal(err)
	}
	return job
}

func ledgerSize(plan jobctl.Plan) int {
	text, _ := plan.Status.Ledger.MarshalText()
	return len(text)
}

// needsNoReleasedPod compares a snapshot that has the Pods which the plan released with
// one that has forgotten them. Under a lag, an absence says less than an end does.
func needsNoReleasedPod(r sim.Round, _ sim.Dice) error {
	if r.Snapshot.Lag > 0 || r.Job.Deleting {
		return nil
	}
	r.Job.Status = r.Plan.Status
	listed := rebuilt(r.Snapshot, func(pods []jobctl.Pod, _ bool) []jobctl.Pod {
		for i := range pods {
			pods[i].Released = pods[i].Released || slices.Contains(r.Plan.Release, pods[i].Name)
		}
		return pods
	})
	want, err := jobctl.Reconcile(r.Job, listed)
	return errors.Join(err, decides(want, r.Job, rebuilt(listed, func(pods []jobctl.Pod, ended bool) []jobctl.Pod {
		return slices.DeleteFunc(pods, func(pod jobctl.Pod) bool { return ended && pod.Released })
	}), "with the released Pods left out"))
}

func keepsToBudget(r sim.Round, _ sim.Dice) error {
	if budget, size := r.Job.LedgerBudget, ledgerSize(r.Plan); budget > 0 && size > budget {
		return fmt.Errorf("the ledger takes %d bytes of a budget of %d", size, budget)
	}
	return nil
}

func TestPromiseExplained(t *testing.T) { everyRound(t, anyHistory, explains) }

func explains(r sim.Round, _ sim.Dice) error {
	plan, status, text := r.Plan, r.Plan.Status, r.Plan.String()
	mentioned := append(slices.Clone(plan.Release), string(plan.Wait))
	for _, d := range plan.Delete {
		mentioned = append(mentioned, d.Name, string(d.Reason))
		if d.Reason == "" {
			return fmt.Errorf("%s is deleted for no reason", d.Name)
		}
	}
	for _, c := range plan.Create {
		mentioned = append(mentioned, c.Name)
	}
	for _, t := range plan.Transitions {
		mentioned = append(mentioned, string(t.Type), string(t.Reason))
		if t.Reason == "" || t.Message == "" {
			return fmt.Errorf("the transition %v lacks a reason or a message", t)
		}
	}
	for _, word := range mentioned {
		if !strings.Contains(text, word) {
			return fmt.Errorf("the printed plan does not mention %s", word)
		}
	}
	for _, c := range status.Conditions {
		announced := slices.ContainsFunc(plan.Transitions, func(t jobctl.Transition) bool { return t.Reason == c.Reason })
		if !slices.Contains(r.Job.Status.Conditions, c) && !announced {
			return fmt.Errorf("the condition %s changes with no transition", c.Type)
		}
	}
	if working := int(status.Active) + len(plan.Create); !status.Finished() && plan.Wait == "" && working < wanted(r.Job.Spec, status) {
		return fmt.Errorf("only %d Pods are at work, and the Job does not say what it waits for", working)
	}
	return nil
}

// wanted returns how many Pods an unfinished Job needs at work, if nothing holds it back.
func wanted(spec jobctl.Spec, status jobctl.Status) int {
	left := int(*spec.Parallelism)
	switch {
	case spec.Extensions.Indexes != nil:
		left = spec.Extensions.Indexes.Len() - int(status.Succeeded) - status.FailedIndexes.Len()
	case spec.Completions != nil:
		left = int(*spec.Completions-status.Succeeded) - status.FailedIndexes.Len()
	case status.Succeeded > 0:
		left = 0
	}
	return max(1, min(left, int(*spec.Parallelism)))
}

func TestDemandAndInUse(t *testing.T) { everyRound(t, anyHistory, sharesAddUp) }

// sharesAddUp requires that Demand is what the Job does use when it has no share to keep to.
func sharesAddUp(r sim.Round, _ sim.Dice) error {
	plan, share := r.Plan, r.Snapshot.Share
	switch {
	case plan.InUse < int(plan.Status.Active+plan.Status.Terminating)+len(plan.Create) && !plan.Status.Finished():
		return errors.New("InUse leaves out Pods")
	case share == nil || r.Job.LedgerBudget > 0 || r.Job.Spec.Extensions.ReadyTimeoutSeconds != nil:
		return nil
	case len(plan.Create) > 0 && plan.InUse > share.Pods:
		return errors.New("Pods are created beyond the share")
	}
	r.Job.Status, r.Snapshot.Share = plan.Status, nil
	free, err := jobctl.Reconcile(r.Job, r.Snapshot)
	if _, judged := free.Status.Verdict(); err == nil && !judged && free.Wait == "" && max(int(free.Status.Active)+len(free.Create), plan.MinShare) != plan.Demand {
		return fmt.Errorf("the Demand is %d, but without a share the plan is:\n%v", plan.Demand, free)
	}
	return err
}

func TestWake(t *testing.T) { everyRound(t, anyHistory, wakes) }

// wakes saves the plan and leaves the Pods as they are. The plan then has to stand until
// Wake, and no longer.
func wakes(r sim.Round, roll sim.Dice) error {
	job, snapshot, standing := r.Job, r.Snapshot, r.Plan
	job.Status, standing.Changed, standing.Transitions = standing.Status, false, nil
	last := standing.Wake.Add(-1)
	if standing.Wake.IsZero() {
		last = snapshot.Now.AddDate(100, 0, 0)
	} else if !standing.Wake.After(snapshot.Now) {
		return errors.New("Wake is not in the future")
	}
	between := snapshot.Now.Add(last.Sub(snapshot.Now) / 100 * time.Duration(roll(100)))
	for _, snapshot.Now = range []time.Time{snapshot.Now, between, last} {
		if err := decides(standing, job, snapshot, "before Wake"); err != nil {
			return err
		}
	}
	snapshot.Now = standing.Wake
	if snapshot.Now.IsZero() {
		return nil
	}
	woken, err := jobctl.Reconcile(job, snapshot)
	// Only trying tells whether a full ledger, or a gang's share, has room for a retry.
	crowded := standing.Wait == jobctl.ReasonLedgerFull || standing.Wait == jobctl.ReasonNoCapacity && standing.MinShare > 1
	if err == nil && sameDecision(woken, standing) && !crowded {
		return errors.New("at Wake, the decision is the same")
	}
	return err
}

func TestStatusSuitsAnAPIServer(t *testing.T) { everyRound(t, anyHistory, storable) }

func sameButForLedger(a, b jobctl.Status) bool {
	a.Ledger = b.Ledger
	return a.Equal(b)
}

func storable(r sim.Round, _ sim.Dice) error {
	was, s, spec := r.Job.Status, r.Plan.Status, r.Job.Spec
	reverts := func(state jobctl.State) bool { return was.Is(state) && !s.Is(state) }
	needsNoStart := *spec.Suspend && spec.Completions != nil && *spec.Completions == 0
	for fault, found := range map[string]bool{
		"more Pods are ready than active":       s.Ready > s.Active || s.Ready < 0 || s.Terminating < 0,
		"an index has succeeded and failed":     slices.ContainsFunc(slices.Collect(s.FailedIndexes.All()), s.CompletedIndexes.Contains),
		"the Job has both verdicts":             s.Is(jobctl.SuccessCriteriaMet) && s.Is(jobctl.FailureTarget),
		"the Job ends without its verdict":      (s.Is(jobctl.Complete) && !s.Is(jobctl.SuccessCriteriaMet)) || (s.Is(jobctl.Failed) && !s.Is(jobctl.FailureTarget)),
		"a verdict is taken back":               slices.ContainsFunc([]jobctl.State{jobctl.SuccessCriteriaMet, jobctl.FailureTarget, jobctl.Complete, jobctl.Failed}, reverts),
		"a finished Job has Pods":               s.Finished() && s.Active+s.Terminating > 0,
		"a finished Job changes":                was.Finished() && !sameButForLedger(s, was),
		"the Job finishes with no start time":   s.Finished() && !was.Finished() && s.StartTime.IsZero() && !needsNoStart,
		"completionTime does not fit the Job":   s.Is(jobctl.Complete) == s.CompletionTime.IsZero(),
		"the Job completes before it has begun": s.Is(jobctl.Complete) && s.CompletionTime.Before(s.StartTime),
		"Changed is wrong":                      r.Plan.Changed == s.Equal(was),
	} {
		if found {
			return errors.New(fault)
		}
	}
	return nil
}
