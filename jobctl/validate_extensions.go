package jobctl

import (
	"regexp"
	"slices"

	"github.com/jobplan/jobplan/internal/fault"
	"github.com/jobplan/jobplan/internal/optional"
	"github.com/jobplan/jobplan/internal/timing"
)

func checkExtensions(f *faults, e *Extensions) {
	fault.AtLeast(f, "spec.extensions.pendingTimeoutSeconds", e.PendingTimeoutSeconds, 1)
	fault.AtLeast(f, "spec.extensions.runTimeoutSeconds", e.RunTimeoutSeconds, 1)
	fault.AtLeast(f, "spec.extensions.terminatingTimeoutSeconds", e.TerminatingTimeoutSeconds, 1)
	if e.Indexes != nil {
		if err := e.Indexes.fault(); err != nil {
			f.AddError("spec.extensions.indexes", err)
		} else if e.Indexes.IsZero() {
			f.Add("spec.extensions.indexes", "must list at least one index")
		}
	}
	fault.AtLeast(f, "spec.extensions.totalRunSeconds", e.TotalRunSeconds, 1)
	fault.AtLeast(f, "spec.extensions.minParallelism", e.MinParallelism, 1)
	fault.AtLeast(f, "spec.extensions.readyTimeoutSeconds", e.ReadyTimeoutSeconds, 1)
	if e.Backoff != nil {
		checkBackoff(f, e.Backoff)
	}
	if e.Stop != nil {
		checkStop(f, e.Stop)
	}
}

func checkBackoff(f *faults, b *Backoff) {
	const path = "spec.extensions.backoff."
	fault.AtLeast(f, path+"baseSeconds", b.BaseSeconds, 0)
	fault.AtLeast(f, path+"baseMilliseconds", b.BaseMilliseconds, 0)
	fault.AtLeast(f, path+"factorPercent", b.FactorPercent, 100)
	base := max(0, optional.Or(b.BaseMilliseconds, 0))
	fault.AtLeast(f, path+"capSeconds", b.CapSeconds, max(optional.Or(b.BaseSeconds, 0), base/1000+min(base%1000, 1)))
	fault.AtLeast(f, path+"capMilliseconds", b.CapMilliseconds, max(base, timing.Duration(optional.Or(b.BaseSeconds, 0)).Milliseconds()))
	f.AddIf(b.BaseSeconds != nil && b.BaseMilliseconds != nil, path+"baseMilliseconds", "cannot go with baseSeconds")
	f.AddIf(b.CapSeconds != nil && b.CapMilliseconds != nil, path+"capMilliseconds", "cannot go with capSeconds")
	if b.JitterPercent < 0 || b.JitterPercent > 100 {
		f.Addf(path+"jitterPercent", "must be from 0 to 100, not %d", b.JitterPercent)
	}
}

// An API server holds the standard conditions of any object to these lengths.
const maxReasonLen, maxMessageLen = 1024, 32 << 10

var reasonForm = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]*$`)

func checkStop(f *faults, stop *Stop) {
	const path = "spec.extensions.stop."
	if o := stop.Outcome; o != "" && o != Failed && o != Complete {
		f.Addf(path+"outcome", "must be Failed or Complete, not %.40q", o)
	}
	if r := string(stop.Reason); r != "" && (len(r) > maxReasonLen || !reasonForm.MatchString(r)) {
		f.Addf(path+"reason", "must be one word of at most %d letters and digits, such as Cancelled, not %.40q", maxReasonLen, r)
	}
	if len(stop.Message) > maxMessageLen {
		f.Addf(path+"message", "must be at most %d bytes long", maxMessageLen)
	}
}

// checkExtensionsApply refuses extensions that the rest of the spec makes pointless.
func checkExtensionsApply(f *faults, s *Settings) {
	ignores := func(rule FailureRule) bool { return rule.Action == Ignore }
	if s.Extensions.NoDelayAfterIgnored &&
		(s.PodFailurePolicy == nil || !slices.ContainsFunc(s.PodFailurePolicy.Rules, ignores)) {
		f.Add("spec.extensions.noDelayAfterIgnored", "needs a podFailurePolicy rule whose action is Ignore")
	}
	e := &s.Extensions
	f.AddIf(e.SkipWaitingIndexes && s.BackoffLimitPerIndex == nil, "spec.extensions.skipWaitingIndexes", "needs backoffLimitPerIndex")
	f.AddIf(e.ReadyTimeoutSeconds != nil && e.MinParallelism == nil, "spec.extensions.readyTimeoutSeconds", "needs minParallelism")
	if parallelism := optional.Or(s.Parallelism, 1); parallelism > 0 && parallelism < optional.Or(e.MinParallelism, 0) {
		f.Addf("spec.parallelism", "must be 0 or at least spec.extensions.minParallelism (%d), not %d", *e.MinParallelism, parallelism)
	}
}
