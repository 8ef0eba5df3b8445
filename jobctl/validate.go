package jobctl

import (
	"slices"
	"strconv"
	"strings"

	"github.com/jobplan/jobplan/internal/dnsname"
	"github.com/jobplan/jobplan/selector"
)

// The limits of the Kubernetes API server, which keep a status small enough to store.
const (
	maxIndexedParallelism = 100_000
	maxFailedIndexes      = 100_000
	// With per-index limits and more than manyCompletions, parallelism and
	// maxFailedIndexes are held to maxWithManyCompletions.
	manyCompletions        = 100_000
	maxWithManyCompletions = 10_000
	maxManagedByLen        = 63
)

// ValidateTemplate returns the FieldErrors of a spec that Jobs are to be stamped
// from, as a CronJob's is, or nil. Such a spec has no selector, and its defaults
// are not filled in.
func (s Spec) ValidateTemplate() error {
	var faults faults
	faults.checkSpec(&s)
	if s.Selector != nil {
		faults.add("spec.selector", "cannot be set in a template: each Job gets its own")
	}
	if valueOr(s.ManualSelector, false) {
		faults.add("spec.manualSelector", "cannot be true in a template: the Jobs would share their Pods")
	}
	return faults.err()
}

// checkJob checks a Job that has been admitted.
func (f *faults) checkJob(job *Job) {
	spec := &job.Spec
	if f.checkIdentity(job); job.Name != "" {
		f.addErr("metadata.name", dnsname.Subdomain(job.Name))
	}
	if completions := valueOr(spec.Completions, 0); *spec.CompletionMode == Indexed && completions > 0 {
		last := hostname(job.Name, completions-1)
		if err := dnsname.Label(last); err != nil {
			f.addf("metadata.name", "gives the last index the hostname %.80q: %v", last, err)
		}
	}
	f.checkSpec(spec)
	f.checkSelector(job)
}

func (f *faults) checkIdentity(job *Job) {
	if job.Name == "" {
		f.add("metadata.name", "is required")
	}
	if job.UID == "" {
		f.add("metadata.uid", "is required")
	}
}

func (f *faults) checkSpec(spec *Spec) {
	f.checkDecidable(&spec.Settings)
	f.checkRestartPolicy(spec)
	if valueOr(spec.ActiveDeadlineSeconds, 1) == 0 {
		f.add("spec.activeDeadlineSeconds", "must be at least 1, or the Job fails as it starts")
	}
	if valueOr(spec.CompletionMode, NonIndexed) == Indexed {
		f.checkIndexedLimits(&spec.Settings)
	}
	if spec.PodFailurePolicy != nil {
		f.checkFailurePolicy(spec)
	}
	if spec.ManagedBy != nil {
		f.checkManagedBy(*spec.ManagedBy)
	}
	f.checkExtensionsApply(&spec.Settings)
	before := len(*f)
	for key, value := range spec.Template.Metadata.Labels {
		f.addErr("spec.template.labels", selector.ValidateKey(key))
		if err := selector.ValidateValue(value); err != nil {
			f.addf("spec.template.labels", "label %q: %v", key, err)
		}
	}
	f.sortFrom(before)
}

// checkDecidable finds the faults that leave nothing to decide on. Every
// decision calls it, so it does not allocate for a sound spec.
func (f *faults) checkDecidable(s *Settings) {
	atLeast(f, "spec.parallelism", s.Parallelism, 0)
	atLeast(f, "spec.completions", s.Completions, 0)
	atLeast(f, "spec.activeDeadlineSeconds", s.ActiveDeadlineSeconds, 0)
	atLeast(f, "spec.backoffLimit", s.BackoffLimit, 0)
	atLeast(f, "spec.backoffLimitPerIndex", s.BackoffLimitPerIndex, 0)
	atLeast(f, "spec.maxFailedIndexes", s.MaxFailedIndexes, 0)
	atLeast(f, "spec.ttlSecondsAfterFinished", s.TTLSecondsAfterFinished, 0)
	if s.MaxFailedIndexes != nil && s.BackoffLimitPerIndex == nil {
		f.add("spec.backoffLimitPerIndex", "is required with maxFailedIndexes")
	}

	mode := valueOr(s.CompletionMode, NonIndexed)
	if mode == Indexed {
		if s.Completions == nil && s.Parallelism != nil {
			f.add("spec.completions", completionsRequired)
		} else if chosen := s.Extensions.Indexes; chosen != nil {
			f.checkIndexesBelow("spec.extensions.indexes", *chosen, valueOr(s.Completions, 1))
		}
	} else {
		if mode == NonIndexed {
			f.needsIndexed("spec.backoffLimitPerIndex", s.BackoffLimitPerIndex != nil)
			f.needsIndexed("spec.maxFailedIndexes", s.MaxFailedIndexes != nil)
		} else {
			f.addf("spec.completionMode", "must be NonIndexed or Indexed, not %q", mode)
		}
		f.needsIndexed("spec.successPolicy", s.SuccessPolicy != nil)
		f.needsIndexed("spec.extensions.indexes", s.Extensions.Indexes != nil)
	}

	switch policy := s.replacementPolicy(); {
	case policy == ReplaceFailed:
	case s.PodFailurePolicy != nil:
		f.addf("spec.podReplacementPolicy", "must be Failed with a podFailurePolicy, not %q", policy)
	case policy != ReplaceTerminating:
		f.addf("spec.podReplacementPolicy", "must be TerminatingOrFailed or Failed, not %q", policy)
	}
	if s.Extensions != (Extensions{}) {
		f.checkExtensions(&s.Extensions)
	}
}

const completionsRequired = "is required when completionMode is Indexed"

func (f *faults) needsIndexed(path string, set bool) {
	if set {
		f.add(path, "needs completionMode Indexed")
	}
}

func (f *faults) checkRestartPolicy(spec *Spec) {
	const path = "spec.template.spec.restartPolicy"
	switch policy := spec.Template.Spec.RestartPolicy; {
	case policy == RestartNever:
	case policy == "":
		f.add(path, "is required: Never or OnFailure")
	case policy != RestartOnFailure:
		f.addf(path, "must be Never or OnFailure, not %q", policy)
	case spec.PodFailurePolicy != nil:
		f.add(path, "must be Never with a podFailurePolicy")
	}
}

func (f *faults) checkIndexedLimits(s *Settings) {
	atMost(f, "spec.parallelism", s.Parallelism, maxIndexedParallelism, "in an Indexed Job")
	atMost(f, "spec.maxFailedIndexes", s.MaxFailedIndexes, maxFailedIndexes, "in any Job")
	if s.SuccessPolicy != nil {
		f.checkSuccessPolicy(s)
	}
	if s.Completions == nil {
		if s.Parallelism == nil { // only a template: a Job has its defaults by now
			f.add("spec.completions", completionsRequired)
		}
		return
	}
	atMost(f, "spec.maxFailedIndexes", s.MaxFailedIndexes, *s.Completions, "(completions)")
	if s.BackoffLimitPerIndex != nil && *s.Completions > manyCompletions {
		const when = "with backoffLimitPerIndex and over 100000 completions"
		if s.MaxFailedIndexes == nil {
			f.add("spec.maxFailedIndexes", "is required "+when)
		}
		atMost(f, "spec.maxFailedIndexes", s.MaxFailedIndexes, maxWithManyCompletions, when)
		atMost(f, "spec.parallelism", s.Parallelism, maxWithManyCompletions, when)
	}
}

func (f *faults) checkManagedBy(manager string) {
	const path = "spec.managedBy"
	if len(manager) > maxManagedByLen {
		f.addf(path, "must be at most %d characters", maxManagedByLen)
	}
	domain, rest, _ := strings.Cut(manager, "/")
	outsideURLPath := func(r rune) bool {
		alphanumeric := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
		return !alphanumeric && !strings.ContainsRune("/-._~%!$&'()*+,;=:", r)
	}
	if rest == "" || dnsname.Subdomain(domain) != nil || strings.ContainsFunc(rest, outsideURLPath) {
		f.addf(path, "must be a lower-case domain and a path, such as example.com/queue, not %.80q", manager)
	}
}

func (f *faults) checkSelector(job *Job) {
	const labelsPath = "spec.template.metadata.labels"
	spec, labels := &job.Spec, job.Spec.Template.Metadata.Labels
	var generated map[string]string
	if !*spec.ManualSelector {
		generated, _ = selector.ForJob(job.Name, job.UID)
		before := len(*f)
		for key, value := range generated {
			if labels[key] != value {
				f.add(labelsPath+"["+key+"]", "is generated: leave it out, or set manualSelector")
			}
		}
		f.sortFrom(before)
	}
	if spec.Selector == nil {
		f.add("spec.selector", "is required with manualSelector")
		f.add(labelsPath, "have no selector to match")
		return
	}
	compiled, err := spec.Selector.Compile()
	if err != nil {
		for path, fault := range spec.Selector.Faults() {
			f.addErr("spec.selector."+path, fault)
		}
		return
	}
	if generated != nil && !compiled.Matches(generated) {
		f.add("spec.selector", "is generated: leave it out, or set manualSelector")
	}
	if !compiled.Matches(labels) {
		f.add(labelsPath, "must match the selector, and do not meet "+compiled.Unmet(labels).String())
	}
}

func (f *faults) checkExtensions(e *Extensions) {
	atLeast(f, "spec.extensions.pendingTimeoutSeconds", e.PendingTimeoutSeconds, 1)
	atLeast(f, "spec.extensions.runTimeoutSeconds", e.RunTimeoutSeconds, 1)
	atLeast(f, "spec.extensions.terminatingTimeoutSeconds", e.TerminatingTimeoutSeconds, 1)
	if e.Indexes != nil {
		if err := e.Indexes.fault(); err != nil {
			f.addErr("spec.extensions.indexes", err)
		} else if e.Indexes.IsZero() {
			f.add("spec.extensions.indexes", "must list at least one index")
		}
	}
	b := e.Backoff
	if b == nil {
		return
	}
	atLeast(f, "spec.extensions.backoff.baseSeconds", b.BaseSeconds, 0)
	atLeast(f, "spec.extensions.backoff.factorPercent", b.FactorPercent, 100)
	atLeast(f, "spec.extensions.backoff.capSeconds", b.CapSeconds, max(0, valueOr(b.BaseSeconds, 0)))
	if b.JitterPercent < 0 || b.JitterPercent > 100 {
		f.addf("spec.extensions.backoff.jitterPercent", "must be from 0 to 100, not %d", b.JitterPercent)
	}
}

// checkExtensionsApply refuses extensions that the rest of the spec makes pointless.
func (f *faults) checkExtensionsApply(s *Settings) {
	ignores := func(rule FailureRule) bool { return rule.Action == Ignore }
	if s.Extensions.NoDelayAfterIgnored &&
		(s.PodFailurePolicy == nil || !slices.ContainsFunc(s.PodFailurePolicy.Rules, ignores)) {
		f.add("spec.extensions.noDelayAfterIgnored", "needs a podFailurePolicy rule whose action is Ignore")
	}
}

func (f *faults) checkIndexesBelow(path string, set IndexSet, completions int32) {
	if !set.IsZero() && set.end() > completions {
		f.addf(path, "has index %d, which is not below completions (%d)", set.end()-1, completions)
	}
}

func atLeast[T int32 | int64](f *faults, path string, value *T, least T) {
	if value != nil && *value < least {
		f.tooLow(path, int64(*value), int64(least))
	}
}

func (f *faults) tooLow(path string, value, least int64) {
	f.addf(path, "must be at least %d, not %d", least, value)
}

func atMost(f *faults, path string, value *int32, most int32, when string) {
	if value != nil && *value > most {
		f.addf(path, "must be at most %d %s, not %d", most, when, *value)
	}
}

// element returns the path of one element of a list.
func element(list string, i int) string { return list + "[" + strconv.Itoa(i) + "]" }
