package jobctl

// mayYetSucceed is the ledger's reason for a Pod that the caller pre-empted. Of all stopped Pods, only
// such a one counts if it succeeds. Plans give ReasonPreempted for it.
const mayYetSucceed Reason = "PreemptedByCaller"

// preempt stops the Pods that have lost their places, and counts none of them. It comes before the
// verdict, so that a failure does not count them either.
func preempt(pods *podSet, rules *rules, status *Status) {
	if pods.preempted {
		pods.stopIf(mayYetSucceed, func(pod *Pod) bool { return pod.Preempted })
	}
	if rules.share != nil && !rules.suspended {
		pods.stopLeastValuable(int(rules.overShare(pods.tally(rules, status), pods.preempted)), ReasonPreempted)
	}
}
