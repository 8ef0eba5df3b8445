package jobctl

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/jobplan/jobplan/internal/optional"
	"github.com/jobplan/jobplan/internal/timing"
)

func checkCountable(spec *Spec, c *Counts) error {
	var f faults
	checkDecidable(&f, &spec.Settings)
	if spec.Template.Spec.RestartPolicy != "" {
		checkRestartPolicy(&f, spec)
	}
	needsPods := func(path string, set bool) {
		f.AddIf(set, path, "cannot be decided from counts: use Reconcile")
	}
	e := &spec.Extensions
	needsPods("spec.backoffLimitPerIndex", spec.BackoffLimitPerIndex != nil)
	needsPods("spec.podFailurePolicy", spec.PodFailurePolicy != nil)
	needsPods("spec.successPolicy", spec.SuccessPolicy != nil)
	needsPods("spec.podReplacementPolicy", optional.Or(spec.PodReplacementPolicy, "") == ReplaceFailed)
	if *e != (Extensions{}) {
		// Every extension needs Pods, unless it is listed here.
		others := *e
		others.Backoff, others.Stop, others.TotalRunSeconds, others.MinParallelism, others.ReadyTimeoutSeconds = nil, nil, nil, nil, nil
		others.Indexes, others.NoDelayAfterIgnored, others.SkipWaitingIndexes, others.ManyFailedIndexes = nil, false, false, false
		for _, name := range others.names() {
			needsPods("spec.extensions."+name, true)
		}
	}

	forgotten := !c.Memory.Decided && c.Running+c.Succeeded+c.Failed > 0
	switch {
	case len(f) > 0:
		return f.Err()
	case min(c.Running, c.Succeeded, c.Failed, c.Ready, c.Restarts, c.FailureStreak) < 0:
		return errors.New("jobctl: a count is negative")
	case c.Share != nil && c.Share.Pods < 0:
		return errNegativeShare
	case forgotten && (e.TotalRunSeconds != nil || e.ReadyTimeoutSeconds != nil),
		forgotten && spec.ActiveDeadlineSeconds != nil && c.StartTime.IsZero() && !optional.Or(spec.Suspend, false):
		return errors.New("jobctl: the Job has begun, and its time limit cannot be kept without the Memory of the last Decision")
	case c.Restarts > 0 && spec.Template.Spec.RestartPolicy == "":
		return errors.New("jobctl: Restarts needs the template's restartPolicy, since they count only under OnFailure")
	case c.FailureStreak > 0 && c.LastFailure.IsZero():
		return errors.New("jobctl: FailureStreak needs LastFailure, from which the retry delay runs")
	}
	return timing.CheckNow("jobctl: ", c.Now)
}

// names returns the JSON names of the extensions that are set.
func (e Extensions) names() []string {
	if e == (Extensions{}) {
		return nil
	}
	var fields map[string]json.RawMessage
	text, _ := json.Marshal(e) // plain data, which cannot fail either way
	_ = json.Unmarshal(text, &fields)
	return slices.Sorted(maps.Keys(fields))
}
