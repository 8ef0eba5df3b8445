package jobctl

// dropIndexes takes out of an Indexed Job the indexes that it does not have, or no longer has. It
// comes before the verdict, so that their Pods are stopped without being counted.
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
	status.CompletedIndexes = status.CompletedIndexes.below(rules.completions)
	status.FailedIndexes = status.FailedIndexes.below(rules.completions)
	// An API server lets the count fall only while completions equals parallelism, which a second
	// edit can undo before the first is seen.
	if n := int32(status.CompletedIndexes.Len()); n > status.Succeeded || rules.completions == rules.parallelism {
		status.Succeeded = n
	}
}
