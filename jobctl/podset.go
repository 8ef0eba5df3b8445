package jobctl

import (
	"iter"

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

// release has a settled Pod released, unless it has been.
func (p *podSet) release(pod *Pod) {
	if !pod.Released {
		p.settled = append(p.settled, pod)
	}
}

// settle makes sure that a Pod is never counted after this round.
func (p *podSet) settle(pod *Pod, reason Reason) {
	if pod.adopted() {
		p.ledger.AddAdopted(pod.Name, string(reason))
	} else {
		p.ledger.Settle(pod.Slot)
	}
	p.release(pod)
}

// stop settles a Pod that is running, and has it deleted. It counts no failure.
func (p *podSet) stop(pod *Pod, reason Reason) {
	p.count(pod, -1)
	p.settle(pod, reason)
	p.stopping = append(p.stopping, stoppingPod{pod, reason})
	if !pod.adopted() {
		p.ledger.AddStopped(pod.attempt(), string(reason), ledger.Running)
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
	if chosen := rules.Extensions.Indexes; chosen != nil {
		t.succeeded = int64(chosen.overlap(status.CompletedIndexes))
		t.failedIndexes = int64(chosen.overlap(status.FailedIndexes))
	}
	return t
}
