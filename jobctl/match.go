package jobctl

import (
	"fmt"
	"slices"
	"time"

	"github.com/jobplan/jobplan/jobctl/internal/ledger"
)

// endedPods are the unsettled Pods that the Job has no more use for.
type endedPods struct{ succeeded, failed, disowned []*Pod }

// match fills in the Pod set by comparing each Pod with the ledger, and returns the Pods that are
// to be settled. It decides nothing, so the order of the Pods cannot matter.
func match(pods *podSet, job *Job, rules *rules, snapshot *Snapshot) (endedPods, error) {
	pods.names = job.namer()
	pods.ledger.Begin(job.Status.Ledger.contents, pods.names.tag, snapshot.Now.UTC())
	m := matcher{finished: job.Status.Finished()}
	if m.finished {
		pods.ledger.Clear()
	}

	pods.running = snapshot.Running
	for i := seeWorking(pods, 0); i < len(pods.running); i = seeWorking(pods, i+1) {
		pod := pods.names.identified(&pods.running, i)
		if m.isUnsettled(pods, rules, &job.Status, pod, ledger.Running) {
			pods.count(pod, +1)
			pods.preempted = pods.preempted || pod.Preempted
		}
	}
	unsettledIn := func(list []Pod, sight ledger.Sight) (found []*Pod) {
		for i := range list {
			if pod := pods.names.identified(&list, i); m.isUnsettled(pods, rules, &job.Status, pod, sight) {
				found = append(slices.Grow(found, len(list)-i), pod)
			}
		}
		return found
	}
	succeeded, failed := unsettledIn(snapshot.Succeeded, ledger.Succeeded), unsettledIn(snapshot.Failed, ledger.Ended)
	pods.preempted = pods.preempted || slices.ContainsFunc(failed, func(pod *Pod) bool { return pod.Preempted })

	slices.Sort(m.adoptedNames)
	for i := 1; i < len(m.adoptedNames); i++ {
		if m.adoptedNames[i] == m.adoptedNames[i-1] {
			m.refuse(listedTwice, m.adoptedNames[i])
		}
	}
	return endedPods{succeeded, failed, m.disowned}, m.err
}

// seeWorking counts the running Pods, from one on, that are simply at work, and returns the position of the
// first that is not. A large Job spends its time here, so Deleted is compared in the quickest way. A zero
// time with a zone then only goes the long way round.
func seeWorking(pods *podSet, from int) int {
	running, n, ready := pods.running[from:], 0, 0
	for ; n < len(running); n++ {
		pod := &running[n]
		if pod.Name == "" || pod.Disowned || pod.Preempted || pod.Deleted != (time.Time{}) || !pods.ledger.See(pod.attempt()) {
			break
		}
		if pod.Ready {
			ready++
		}
	}
	pods.active, pods.ready = pods.active+n, pods.ready+ready
	return from + n
}

// matcher holds what match finds on the way.
type matcher struct {
	finished     bool
	disowned     []*Pod
	adoptedNames []string // to find one that is listed twice
	err          error    // the first
}

const listedTwice = "the snapshot lists Pod %q, or its slot and attempt, twice"

func (m *matcher) refuse(format string, args ...any) {
	if m.err == nil {
		m.err = fmt.Errorf("jobctl: "+format, args...)
	}
}

// isUnsettled reports whether a Pod is the Job's and still to be counted, and files it if not.
func (m *matcher) isUnsettled(pods *podSet, rules *rules, status *Status, pod *Pod, sight ledger.Sight) bool {
	if pod.Disowned {
		sight = ledger.Ended // as far as this Job is concerned
	}
	var reason string
	switch {
	case pod.Name == "":
		m.refuse("a Pod (slot %d, attempt %d) has no name", pod.Slot, pod.Attempt)
	case pod.Attempt < 0 || pod.Slot < 0 && !pod.adopted():
		m.refuse("Pod %q has slot %d and attempt %d, which no plan gives", pod.Name, pod.Slot, pod.Attempt)
	case m.finished, pod.adopted() && sight != ledger.Running && (pod.Released || pod.Disowned):
	case pod.adopted():
		m.adoptedNames = append(m.adoptedNames, pod.Name)
		if !pods.ledger.HasAdopted(pod.Name) {
			return true
		}
		reason = pods.ledger.SeeAdopted(pod.Name)
	case pods.ledger.See(pod.attempt()):
		if pod.Disowned {
			m.disowned = append(m.disowned, pod)
		}
		return !pod.Disowned
	case pods.ledger.IsOpen(pod.attempt()):
		m.refuse(listedTwice, pod.Name)
	case !rules.deleting && plannedLater(&pods.ledger, rules, status, pod):
		m.refuse("%w: it has not planned %q", ErrStaleStatus, pod.Name)
	default:
		reason = pods.ledger.SeeStopped(pod.attempt(), sight)
		preempted := Reason(reason) == mayYetSucceed || Reason(reason) == ReasonPreempted && pod.Preempted
		if sight == ledger.Succeeded && preempted && !status.judged() {
			return true
		}
	}
	if sight == ledger.Running {
		pods.addStopping(pod, Reason(reason))
	} else {
		pods.release(pod)
	}
	return false
}

// plannedLater reports whether the Pod's attempt is one that the ledger has not come to.
func plannedLater(l *ledger.Draft, rules *rules, status *Status, pod *Pod) bool {
	if slot, ok := l.Slot(pod.Slot); ok {
		return pod.Attempt > slot.Number
	}
	// An index can be passed over for a higher one, so only the lists say that it has ended.
	unused := pod.Slot >= l.NextSlot || rules.indexed && !status.indexEnded(pod.Slot)
	return pod.Attempt > l.TopAttempt || unused && pod.Attempt > l.Floor
}
