package jobctl

import (
	"cmp"
	"slices"

	"github.com/jobplan/jobplan/internal/timing"
	"github.com/jobplan/jobplan/jobctl/internal/ledger"
)

// diff returns what is left to do about the settled Pods: to delete those that may be running, and
// to release them all. It decides nothing new, so whatever a caller leaves undone comes back.
func diff(pods *podSet, rules *rules, status *Status, missing []ledger.Missing, clock *timing.Clock) (deletions []Deletion, releases []string) {
	if len(missing)+len(pods.stopping) > 0 {
		deletions = listDeletions(pods, rules, status, missing, clock)
	}
	for i := 0; rules.deleting && i < len(pods.running); i++ {
		pods.release(&pods.running[i])
	}
	slices.SortFunc(pods.settled, comparePods)
	releases = slices.Grow(releases, len(pods.settled))
	for _, pod := range pods.settled {
		releases = append(releases, pod.Name)
	}
	return deletions, slices.Compact(releases)
}

// listDeletions lists the Pods in the order in which surplus ones are chosen.
func listDeletions(pods *podSet, rules *rules, status *Status, missing []ledger.Missing, clock *timing.Clock) (deletions []Deletion) {
	verdict, _ := status.Verdict()
	reason := func(stored Reason) Reason {
		if stored == mayYetSucceed {
			return ReasonPreempted
		}
		return cmp.Or(stored, verdict.Reason, ReasonSuperseded)
	}
	for _, pod := range slices.Backward(missing) {
		deletions = append(deletions, Deletion{Name: pods.names.name(pod.Attempt), Reason: reason(Reason(pod.Reason))})
	}
	// A Pod that is on its way out needs nothing more, unless it is stuck.
	running := slices.DeleteFunc(slices.Clone(pods.stopping), func(pod stoppingPod) bool {
		timer := rules.podTimer(pod.Pod)
		return pod.terminating() && !clock.Passed(timer.end(&pods.ledger, clock.Now))
	})
	slices.SortFunc(running, func(a, b stoppingPod) int { return compareValue(a.Pod, b.Pod) })
	for _, pod := range running {
		if pod.terminating() {
			deletions = append(deletions, Deletion{pod.Name, ReasonTerminatingTimeout, true})
		} else {
			deletions = append(deletions, Deletion{Name: pod.Name, Reason: reason(pod.reason)})
		}
	}
	return slices.Compact(deletions)
}
