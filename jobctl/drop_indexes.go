package jobctl

// dropIndexes takes out of an Indexed Job the indexes that it does not have, or no longer has. Their
// Pods are stopped, and never counted.
func dropIndexes(pods *podSet, rules *rules, status *Status) {
	if !rules.indexed {
		return
	}
	shrunk := pods.ledger.NextSlot > rules.completions
	if shrunk || pods.adopted > 0 || rules.Extensions.Indexes != nil {
		pods.stopIf(ReasonInvalidIndex, func(pod *Pod) bool { return !rules.runs(pod.Slot) })
	}
	if shrunk {
		pods.ledger.EndFrom(rules.completions)
	}
	status.CompletedIndexes = IndexSet{spans: status.CompletedIndexes.spans.below(rules.completions)}
	status.FailedIndexes = IndexSet{spans: status.FailedIndexes.spans.below(rules.completions)}
}
