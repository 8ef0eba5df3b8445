package jobtest

import (
	"slices"

	"pgregory.net/rapid"

	"github.com/jobplan/jobplan/internal/flagset"
	"github.com/jobplan/jobplan/internal/optional"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
	"github.com/jobplan/jobplan/selector"
)

// Feature is a set of things that a generated Job may use, beyond parallelism,
// completions and backoffLimit. Combine them with | and &^. A feature brings what it
// needs: a Job with PerIndexLimits is Indexed, whether or not that was chosen.
type Feature uint32

// The features of batch/v1, and then the extensions.
const (
	WorkQueue         Feature = 1 << iota // parallelism without completions
	OnFailure                             // restartPolicy OnFailure
	ActiveDeadline                        // activeDeadlineSeconds
	Indexed                               // completionMode Indexed
	PerIndexLimits                        // backoffLimitPerIndex and maxFailedIndexes
	FailurePolicy                         // podFailurePolicy
	SuccessPolicy                         // successPolicy
	ReplacementPolicy                     // podReplacementPolicy
	Suspend                               // a Job that starts suspended, or with parallelism 0
	TTL                                   // ttlSecondsAfterFinished
	ManualSelector                        // manualSelector, with its selector and labels
	ManagedBy                             // managedBy
	Sidecars                              // a second container, an init container and a sidecar

	OwnBackoff          // extensions.backoff
	PendingTimeout      // extensions.pendingTimeoutSeconds
	RunTimeout          // extensions.runTimeoutSeconds
	TerminatingTimeout  // extensions.terminatingTimeoutSeconds
	NoDelayAfterIgnored // extensions.noDelayAfterIgnored
	ChosenIndexes       // extensions.indexes

	LedgerBudget // a Job.LedgerBudget small enough to hold Pods back; not part of a Spec

	SkipWaitingIndexes // extensions.skipWaitingIndexes
	TotalRunTime       // extensions.totalRunSeconds
	Gang               // extensions.minParallelism
	ReadyTimeout       // extensions.readyTimeoutSeconds
	Stop               // extensions.stop, from the start; sim.Stops sets it later

	// AllFeatures is all of the above.
	AllFeatures Feature = 1<<iota - 1
)

// String returns the names of the features, joined by |.
func (f Feature) String() string {
	return flagset.String(f, "WorkQueue", "OnFailure", "ActiveDeadline", "Indexed", "PerIndexLimits", "FailurePolicy",
		"SuccessPolicy", "ReplacementPolicy", "Suspend", "TTL", "ManualSelector", "ManagedBy", "Sidecars", "OwnBackoff",
		"PendingTimeout", "RunTimeout", "TerminatingTimeout", "NoDelayAfterIgnored", "ChosenIndexes", "LedgerBudget",
		"SkipWaitingIndexes", "TotalRunTime", "Gang", "ReadyTimeout", "Stop")
}

// Specs generates specs that jobctl.New accepts, as a user would write them: without
// their defaults. Each uses some of the features, and shrinks towards using none.
// Counts are small, so that a Job is quick to run and to read.
func Specs(features Feature) *rapid.Generator[jobctl.Spec] {
	return rapid.Custom(func(t *rapid.T) jobctl.Spec {
		return drawSpec(func(n int) int { return rapid.IntRange(0, n-1).Draw(t, "roll") }, features)
	})
}

// draft is a spec that is being drawn.
type draft struct {
	jobctl.Spec
	roll     sim.Dice
	features Feature
}

func (d *draft) uses(features Feature) bool { return d.features&features != 0 }

func drawSpec(roll sim.Dice, features Feature) jobctl.Spec {
	d := draft{roll: roll, features: some(roll, features&AllFeatures&^LedgerBudget, 4)}
	if d.uses(SkipWaitingIndexes) {
		d.features |= PerIndexLimits
	}
	d.drawTemplate()
	d.drawCounts()
	d.drawLimits()
	d.drawPolicies()
	d.drawExtensions()
	return d.Spec
}

func (d *draft) drawTemplate() {
	pod := &d.Template.Spec
	pod.RestartPolicy, pod.Containers = jobctl.RestartNever, []jobctl.TemplateContainer{{Name: "main"}}
	if d.uses(OnFailure) {
		pod.RestartPolicy = jobctl.RestartOnFailure
		d.features &^= FailurePolicy | NoDelayAfterIgnored
	}
	if d.uses(Sidecars) {
		pod.Containers = append(pod.Containers, jobctl.TemplateContainer{Name: "second"})
		pod.InitContainers = []jobctl.TemplateContainer{{Name: "init"}, {Name: "sidecar", RestartPolicy: jobctl.RestartAlways}}
	}
	if d.uses(ManualSelector) {
		d.ManualSelector = jobctl.Ptr(true)
		d.Selector = &selector.Spec{MatchLabels: map[string]string{"app": "work"}}
		d.Template.Metadata.Labels = map[string]string{"app": "work"}
	}
	if d.uses(ManagedBy) {
		d.ManagedBy = jobctl.Ptr("example.com/queue")
	}
}

func (d *draft) drawCounts() {
	const needIndexes = PerIndexLimits | SuccessPolicy | ChosenIndexes
	d.Parallelism = perhaps[int32](d.roll, 2, 3, 1, 4, 6)
	d.Completions = perhaps[int32](d.roll, 2, 3, 5, 8, 4, 1, 12, 20)
	if d.uses(Suspend) {
		if d.roll(4) < 3 {
			d.Suspend = jobctl.Ptr(true)
		} else {
			d.Parallelism = jobctl.Ptr[int32](0)
		}
	}
	switch {
	case d.uses(WorkQueue):
		d.features &^= Indexed | needIndexes
		d.Parallelism, d.Completions = jobctl.Ptr(optional.Or(d.Parallelism, 1)), nil
	case !d.uses(needIndexes) && d.roll(32) == 30:
		d.Completions = jobctl.Ptr[int32](0)
	case d.Completions == nil && d.Parallelism != nil:
		d.Completions = jobctl.Ptr[int32](1)
	}
	if d.uses(Indexed | needIndexes) {
		d.CompletionMode, d.Completions = jobctl.Ptr(jobctl.Indexed), jobctl.Ptr(optional.Or(d.Completions, 1))
	}
}

func (d *draft) drawLimits() {
	d.BackoffLimit = perhaps[int32](d.roll, 20, 3, 10, 1, 0)
	if d.uses(ActiveDeadline) {
		d.ActiveDeadlineSeconds = jobctl.Ptr(pick[int64](d.roll, 60, 10, 1, 300, 3600))
	}
	if d.uses(TTL) {
		d.TTLSecondsAfterFinished = jobctl.Ptr(pick[int32](d.roll, 60, 0))
	}
	if d.uses(PerIndexLimits) {
		d.BackoffLimitPerIndex = jobctl.Ptr(int32(d.roll(3)))
		d.MaxFailedIndexes = perhaps(d.roll, 0, 1, *d.Completions)
		if d.roll(2) == 0 {
			d.BackoffLimit = nil
		}
	}
}

func (d *draft) drawPolicies() {
	if d.uses(FailurePolicy | NoDelayAfterIgnored) {
		rules := make([]jobctl.FailureRule, 1+d.roll(3))
		for i := range rules {
			rules[i] = d.drawFailureRule()
		}
		if d.uses(NoDelayAfterIgnored) {
			rules[0].Action, d.Extensions.NoDelayAfterIgnored = jobctl.Ignore, true
		}
		d.PodFailurePolicy = &jobctl.PodFailurePolicy{Rules: rules}
	}
	if d.uses(ReplacementPolicy) {
		d.PodReplacementPolicy = jobctl.Ptr(jobctl.ReplaceFailed)
		if d.PodFailurePolicy == nil && d.roll(4) == 3 {
			d.PodReplacementPolicy = jobctl.Ptr(jobctl.ReplaceTerminating)
		}
	}
	if d.uses(SuccessPolicy) {
		rules := make([]jobctl.SuccessRule, 1+d.roll(2))
		for i := range rules {
			shape, among := d.roll(3), int(*d.Completions)
			if shape > 0 {
				rules[i].SucceededIndexes = d.drawIndexes()
				among = rules[i].SucceededIndexes.Len()
			}
			if shape != 1 {
				rules[i].SucceededCount = jobctl.Ptr(int32(1 + d.roll(among)))
			}
		}
		d.SuccessPolicy = &jobctl.SuccessPolicy{Rules: rules}
	}
}

// drawFailureRule matches the exit codes and conditions that simulated Pods have.
func (d *draft) drawFailureRule() (rule jobctl.FailureRule) {
	actions := []jobctl.FailureAction{jobctl.Ignore, jobctl.FailJob, jobctl.Count}
	if d.uses(PerIndexLimits) {
		actions = append(actions, jobctl.FailIndex)
	}
	rule.Action = pick(d.roll, actions...)
	if d.roll(2) == 1 {
		conditions := []jobctl.PodConditionType{jobctl.PodDisrupted, jobctl.PodLost, jobctl.PodRefused}
		if d.uses(PendingTimeout | RunTimeout | TerminatingTimeout) {
			conditions = append(conditions, jobctl.PodPendingTimeout, jobctl.PodRunTimeout, jobctl.PodTerminatingTimeout)
		}
		for range 1 + d.roll(2) {
			rule.OnPodConditions = append(rule.OnPodConditions, jobctl.PodCondition{Type: pick(d.roll, conditions...)})
		}
		return rule
	}
	rule.OnExitCodes = &jobctl.ExitCodes{
		Operator: pick(d.roll, jobctl.In, jobctl.NotIn),
		Values:   pick(d.roll, []int32{1}, []int32{42}, []int32{1, 2}, []int32{2, 137, 143}),
	}
	if d.roll(4) == 3 {
		pod := &d.Template.Spec
		rule.OnExitCodes.ContainerName = jobctl.Ptr(pick(d.roll, slices.Concat(pod.Containers, pod.InitContainers)...).Name)
	}
	return rule
}

// drawIndexes returns at least one of the Job's indexes.
func (d *draft) drawIndexes() *jobctl.IndexSet {
	indexes := make([]int32, 1+d.roll(int(*d.Completions)))
	for i := range indexes {
		indexes[i] = int32(d.roll(int(*d.Completions)))
	}
	return jobctl.Ptr(jobctl.IndexesOf(indexes...))
}

func (d *draft) drawExtensions() {
	e := &d.Extensions
	if d.uses(OwnBackoff) {
		e.Backoff = &jobctl.Backoff{
			BaseSeconds:   perhaps[int64](d.roll, 1, 0, 30),
			FactorPercent: perhaps[int32](d.roll, 100, 150, 1000),
			JitterPercent: pick[int32](d.roll, 0, 20, 100),
		}
		e.Backoff.CapSeconds = perhaps(d.roll, optional.Or(e.Backoff.BaseSeconds, 5), 45)
		if e.Backoff.BaseSeconds == nil {
			e.Backoff.BaseMilliseconds = perhaps[int64](d.roll, 250)
		}
	}
	timeout := func(f Feature) *int64 {
		if !d.uses(f) {
			return nil
		}
		return jobctl.Ptr(pick[int64](d.roll, 20, 2, 60))
	}
	e.PendingTimeoutSeconds, e.RunTimeoutSeconds, e.TerminatingTimeoutSeconds = timeout(PendingTimeout), timeout(RunTimeout), timeout(TerminatingTimeout)
	if d.uses(ChosenIndexes) {
		e.Indexes = d.drawIndexes()
	}
	e.SkipWaitingIndexes = d.uses(SkipWaitingIndexes) && d.BackoffLimitPerIndex != nil
	if d.uses(TotalRunTime) {
		e.TotalRunSeconds = jobctl.Ptr(pick[int64](d.roll, 60, 10, 300, 3600))
	}
	if d.uses(Gang | ReadyTimeout) {
		e.MinParallelism = jobctl.Ptr(int32(1 + d.roll(int(max(1, optional.Or(d.Parallelism, 1))))))
		e.ReadyTimeoutSeconds = timeout(ReadyTimeout)
	}
	if d.uses(Stop) && d.roll(8) == 7 { // seldom, since such a Job ends at once
		e.Stop = &jobctl.Stop{Outcome: pick(d.roll, "", jobctl.Complete), Reason: pick(d.roll, "", jobctl.ReasonCancelled)}
	}
}
