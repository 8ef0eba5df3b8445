package jobctl

import (
	"iter"
	"math"
	"slices"

	"github.com/jobplan/jobplan/internal/optional"
	"github.com/jobplan/jobplan/jobctl/internal/ledger"
)

// podSet is the Job's Pods as the ledger and the snapshot show them together. The steps of a round
// settle and stop Pods through it, which keeps the ledger, the counts and the lists in agreement.
type podSet struct {
	ledger ledger.Draft
	names  namer
	// running is Snapshot.Running, with every slot and attempt filled in.
	running []Pod

	// These count the running Pods that are not settled. Each is either active or terminating, and
	// may also be ready or adopted.
	active, terminating, ready, adopted int
	// preempted says that one of the unsettled Pods, running or not, has been pre-empted.
	preempted bool

	// stopping are the settled Pods that still run, and settled are all those to be released.
	stopping []stoppingPod
	settled  []*Pod
}

// stoppingPod is a Pod to delete. Its reason is empty if that is the Job's verdict.
type stoppingPod struct {
	*Pod
	reason Reason
}

// unsettled yields the running Pods that are still to be counted.
func (p *podSet) unsettled() iter.Seq[*Pod] {
	return func(yield func(*Pod) bool) {
		for i := range p.running {
			if pod := &p.running[i]; p.isUnsettled(pod) && !yield(pod) {
				return
			}
		}
	}
}

func (p *podSet) isUnsettled(pod *Pod) bool {
	if pod.Disowned || p.active+p.terminating == 0 {
		return false
	}
	if pod.adopted() {
		return !p.ledger.HasAdopted(pod.Name)
	}
	return p.ledger.IsOpen(pod.attempt())
}

// count adds an unsettled running Pod to the counts, or with -1 takes it out.
func (p *podSet) count(pod *Pod, n int) {
	if pod.adopted() {
		p.adopted += n
	}
	if pod.terminating() {
		p.terminating += n
		return
	}
	p.active += n
	if pod.Ready {
		p.ready += n
	}
}

// leaving counts the Pods that are on their way out, and may still be running.
func (p *podSet) leaving(missing []ledger.Missing) int {
	return p.terminating + len(p.stopping) + len(missing)
}

// awaited returns the slots of the stopped Pods that podReplacementPolicy Failed waits for. A Pod that
// the caller pre-empted is replaced at once.
func (p *podSet) awaited(missing []ledger.Missing) (slots []int32) {
	for _, pod := range p.stopping {
		if pod.reason != mayYetSucceed {
			slots = append(slots, pod.Slot)
		}
	}
	for _, pod := range missing {
		if Reason(pod.Reason) != mayYetSucceed {
			slots = append(slots, pod.Slot)
		}
	}
	return slots
}

// release has a settled Pod released, unless it has been.
func (p *podSet) release(pod *Pod) {
	if !pod.Released {
		p.settled = append(p.settled, pod)
	}
}

// markSettled makes sure that a Pod is never counted after this round.
func (p *podSet) markSettled(pod *Pod, reason Reason) {
	if pod.adopted() {
		p.ledger.AddAdopted(pod.Name, string(reason))
	} else if p.ledger.IsOpen(pod.attempt()) {
		p.ledger.Settle(pod.Slot)
	}
}

// stop settles a Pod that is running, and has it deleted. It counts no failure.
func (p *podSet) stop(pod *Pod, reason Reason) {
	p.count(pod, -1)
	p.markSettled(pod, reason)
	p.addStopping(pod, reason)
	if !pod.adopted() {
		p.ledger.AddStopped(pod.attempt(), string(reason), ledger.Running)
	}
}

// addStopping files a settled Pod that still runs. One that may yet succeed is not released, so that
// the caller keeps its outcome.
func (p *podSet) addStopping(pod *Pod, reason Reason) {
	p.stopping = append(p.stopping, stoppingPod{pod, reason})
	if reason != mayYetSucceed || pod.adopted() {
		p.release(pod)
	}
}

// stopUnseen is stop for an open attempt whose Pod the snapshot does not show, but may exist.
func (p *podSet) stopUnseen(attempt ledger.Attempt, reason Reason) {
	p.ledger.Settle(attempt.Slot)
	p.ledger.AddStopped(attempt, string(reason), ledger.Unseen)
}

// stopIf stops each unsettled Pod that the test picks. An unseen Pod has only its slot and attempt.
func (p *podSet) stopIf(reason Reason, picks func(*Pod) bool) {
	for pod := range p.unsettled() {
		if picks(pod) {
			p.stop(pod, reason)
		}
	}
	for _, attempt := range p.ledger.UnseenAttempts() {
		if picks(&Pod{Slot: attempt.Slot, Attempt: attempt.Number}) {
			p.stopUnseen(attempt, reason)
		}
	}
}

// stopLeastValuable stops n active Pods: first those that may not even exist, and then those
// with least to lose.
func (p *podSet) stopLeastValuable(n int, reason Reason) {
	if n <= 0 {
		return
	}
	unseen := p.ledger.UnseenAttempts()
	for _, attempt := range unseen[max(0, len(unseen)-n):] {
		p.stopUnseen(attempt, reason)
	}
	if n <= len(unseen) {
		return
	}
	active := slices.DeleteFunc(slices.Collect(p.unsettled()), (*Pod).terminating)
	slices.SortFunc(active, compareValue)
	for _, pod := range active[:n-len(unseen)] {
		p.stop(pod, reason)
	}
}

// tally returns the Job's counts. A Pod that has been asked for is active before it is seen.
func (p *podSet) tally(rules *rules, status *Status) tally {
	t := tally{
		active:        int64(p.active + p.ledger.Unseen()),
		succeeded:     int64(status.Succeeded),
		failed:        int64(status.Failed),
		failedIndexes: int64(status.FailedIndexes.Len()),
	}
	if rules.indexed {
		t.succeeded = int64(status.CompletedIndexes.Len())
	}
	// The lists can have indexes that are not chosen. Leaving those out is slow, and matters only
	// near the end.
	width := int64(rules.parallelism)
	if rules.share != nil {
		width = min(width, max(int64(rules.share.Pods), t.active, int64(optional.Or(rules.Extensions.MinParallelism, 0))))
	}
	nearEnd := rules.unfinished(t) <= width || t.failedIndexes > int64(optional.Or(rules.MaxFailedIndexes, math.MaxInt32))
	if chosen := rules.Extensions.Indexes; chosen != nil && nearEnd {
		t.succeeded = int64(chosen.spans.overlap(&status.CompletedIndexes.spans))
		t.failedIndexes = int64(chosen.spans.overlap(&status.FailedIndexes.spans))
	}
	return t
}
