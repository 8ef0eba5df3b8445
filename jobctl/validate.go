package jobctl

import (
	"strings"

	"github.com/jobplan/jobplan/internal/dnsname"
	"github.com/jobplan/jobplan/internal/fault"
	"github.com/jobplan/jobplan/internal/optional"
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
	var f faults
	checkSpec(&f, &s)
	checkLabels(&f, &s)
	f.AddIf(s.Selector != nil, "spec.selector", "cannot be set in a template: each Job gets its own")
	f.AddIf(optional.Or(s.ManualSelector, false), "spec.manualSelector", "cannot be true in a template: the Jobs would share their Pods")
	return f.Err()
}

// checkJob checks a Job that has its defaults, and was made from the given spec.
func checkJob(f *faults, job *Job, given *Spec) {
	spec := &job.Spec
	checkIdentity(f, job)
	if job.Name != "" {
		f.AddError("metadata.name", dnsname.Subdomain(job.Name))
	}
	if completions := optional.Or(spec.Completions, 0); *spec.CompletionMode == Indexed && completions > 0 {
		last := hostname(job.Name, completions-1)
		if err := dnsname.Label(last); err != nil {
			f.Addf("metadata.name", "gives the last index the hostname %.80q: %v", last, err)
		}
	}
	checkSpec(f, spec)
	// What is generated from a sound name and UID is sound, and checking it would take half of New's time.
	generated := !*spec.ManualSelector && given.Selector == nil && len(given.Template.Metadata.Labels) == 0
	if !generated || selector.ValidateValue(job.Name) != nil || selector.ValidateValue(job.UID) != nil {
		checkLabels(f, spec)
		checkSelector(f, job)
	}
}

func checkIdentity(f *faults, job *Job) {
	f.AddIf(job.Name == "", "metadata.name", "is required")
	f.AddIf(job.UID == "", "metadata.uid", "is required")
}

func checkSpec(f *faults, spec *Spec) {
	checkDecidable(f, &spec.Settings)
	checkRestartPolicy(f, spec)
	f.AddIf(optional.Or(spec.ActiveDeadlineSeconds, 1) == 0, "spec.activeDeadlineSeconds", "must be at least 1, or the Job fails as it starts")
	if optional.Or(spec.CompletionMode, NonIndexed) == Indexed {
		checkIndexedLimits(f, &spec.Settings)
	}
	if spec.PodFailurePolicy != nil {
		checkFailurePolicy(f, spec)
	}
	if spec.ManagedBy != nil {
		checkManagedBy(f, *spec.ManagedBy)
	}
	checkExtensionsApply(f, &spec.Settings)
}

func checkLabels(f *faults, spec *Spec) {
	before := len(*f)
	for key, value := range spec.Template.Metadata.Labels {
		f.AddError("spec.template.labels", selector.ValidateKey(key))
		if err := selector.ValidateValue(value); err != nil {
			f.Addf("spec.template.labels", "label %q: %v", key, err)
		}
	}
	sortFaults((*f)[before:])
}

// checkDecidable finds the faults that leave nothing to decide on. Every
// decision calls it, so it does not allocate for a sound spec.
func checkDecidable(f *faults, s *Settings) {
	fault.AtLeast(f, "spec.parallelism", s.Parallelism, 0)
	fault.AtLeast(f, "spec.completions", s.Completions, 0)
	fault.AtLeast(f, "spec.activeDeadlineSeconds", s.ActiveDeadlineSeconds, 0)
	fault.AtLeast(f, "spec.backoffLimit", s.BackoffLimit, 0)
	fault.AtLeast(f, "spec.backoffLimitPerIndex", s.BackoffLimitPerIndex, 0)
	fault.AtLeast(f, "spec.maxFailedIndexes", s.MaxFailedIndexes, 0)
	fault.AtLeast(f, "spec.ttlSecondsAfterFinished", s.TTLSecondsAfterFinished, 0)
	f.AddIf(s.MaxFailedIndexes != nil && s.BackoffLimitPerIndex == nil, "spec.backoffLimitPerIndex", "is required with maxFailedIndexes")

	mode := optional.Or(s.CompletionMode, NonIndexed)
	if mode == Indexed {
		if s.Completions == nil && s.Parallelism != nil {
			f.Add("spec.completions", completionsRequired)
		} else if chosen := s.Extensions.Indexes; chosen != nil {
			checkIndexesBelow(f, "spec.extensions.indexes", *chosen, optional.Or(s.Completions, 1))
		}
	} else {
		if mode == NonIndexed {
			f.AddIf(s.BackoffLimitPerIndex != nil, "spec.backoffLimitPerIndex", needsIndexed)
			f.AddIf(s.MaxFailedIndexes != nil, "spec.maxFailedIndexes", needsIndexed)
		} else {
			f.Addf("spec.completionMode", "must be NonIndexed or Indexed, not %q", mode)
		}
		f.AddIf(s.SuccessPolicy != nil, "spec.successPolicy", needsIndexed)
		f.AddIf(s.Extensions.Indexes != nil, "spec.extensions.indexes", needsIndexed)
	}

	switch policy := s.replacementPolicy(); {
	case policy == ReplaceFailed:
	case s.PodFailurePolicy != nil:
		f.Addf("spec.podReplacementPolicy", "must be Failed with a podFailurePolicy, not %q", policy)
	case policy != ReplaceTerminating:
		f.Addf("spec.podReplacementPolicy", "must be TerminatingOrFailed or Failed, not %q", policy)
	}
	if s.Extensions != (Extensions{}) {
		checkExtensions(f, &s.Extensions)
	}
}

const (
	completionsRequired = "is required when completionMode is Indexed"
	needsIndexed        = "needs completionMode Indexed"
)

func checkRestartPolicy(f *faults, spec *Spec) {
	const path = "spec.template.spec.restartPolicy"
	switch policy := spec.Template.Spec.RestartPolicy; {
	case policy == RestartNever:
	case policy == "":
		f.Add(path, "is required: Never or OnFailure")
	case policy != RestartOnFailure:
		f.Addf(path, "must be Never or OnFailure, not %q", policy)
	case spec.PodFailurePolicy != nil:
		f.Add(path, "must be Never with a podFailurePolicy")
	}
}

func checkIndexedLimits(f *faults, s *Settings) {
	atMost(f, "spec.parallelism", s.Parallelism, maxIndexedParallelism, "in an Indexed Job")
	atMost(f, "spec.maxFailedIndexes", s.MaxFailedIndexes, maxFailedIndexes, "in any Job")
	if s.SuccessPolicy != nil {
		checkSuccessPolicy(f, s)
	}
	if s.Completions == nil {
		if s.Parallelism == nil { // only a template: a Job has its defaults by now
			f.Add("spec.completions", completionsRequired)
		}
		return
	}
	atMost(f, "spec.maxFailedIndexes", s.MaxFailedIndexes, *s.Completions, "(completions)")
	if s.BackoffLimitPerIndex != nil && *s.Completions > manyCompletions && !s.Extensions.ManyFailedIndexes {
		const when = "with backoffLimitPerIndex and over 100000 completions"
		if s.MaxFailedIndexes == nil {
			f.Add("spec.maxFailedIndexes", "is required "+when)
		}
		atMost(f, "spec.maxFailedIndexes", s.MaxFailedIndexes, maxWithManyCompletions, when)
		atMost(f, "spec.parallelism", s.Parallelism, maxWithManyCompletions, when)
	}
}

func checkManagedBy(f *faults, manager string) {
	const path = "spec.managedBy"
	if len(manager) > maxManagedByLen {
		f.Addf(path, "must be at most %d characters", maxManagedByLen)
	}
	domain, rest, _ := strings.Cut(manager, "/")
	outsideURLPath := func(r rune) bool {
		alphanumeric := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
		return !alphanumeric && !strings.ContainsRune("/-._~%!$&'()*+,;=:", r)
	}
	if rest == "" || dnsname.Subdomain(domain) != nil || strings.ContainsFunc(rest, outsideURLPath) {
		f.Addf(path, "must be a lower-case domain and a path, such as example.com/queue, not %.80q", manager)
	}
}

func checkSelector(f *faults, job *Job) {
	const labelsPath = "spec.template.metadata.labels"
	spec, labels := &job.Spec, job.Spec.Template.Metadata.Labels
	var generated map[string]string
	if !*spec.ManualSelector {
		generated, _ = selector.ForJob(job.Name, job.UID)
		before := len(*f)
		for key, value := range generated {
			if labels[key] != value {
				f.Add(labelsPath+"["+key+"]", "is generated: leave it out, as Job.Copy does, or set manualSelector")
			}
		}
		sortFaults((*f)[before:])
	}
	if spec.Selector == nil {
		f.Add("spec.selector", "is required with manualSelector")
		f.Add(labelsPath, "have no selector to match")
		return
	}
	compiled, err := spec.Selector.Compile()
	if err != nil {
		for path, err := range spec.Selector.Faults() {
			f.AddError("spec.selector."+path, err)
		}
		return
	}
	f.AddIf(generated != nil && !compiled.Matches(generated), "spec.selector", "is generated: leave it out, or set manualSelector")
	if !compiled.Matches(labels) {
		f.Add(labelsPath, "must match the selector, and do not meet "+compiled.Unmet(labels).String())
	}
}

func checkIndexesBelow(f *faults, path string, set IndexSet, completions int32) {
	if end := set.spans.last().hi; end > completions {
		f.Addf(path, "has index %d, which is not below completions (%d)", end-1, completions)
	}
}

func atMost(f *faults, path string, value *int32, most int32, when string) {
	if value != nil && *value > most {
		f.Addf(path, "must be at most %d %s, not %d", most, when, *value)
	}
}
