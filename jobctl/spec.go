package jobctl

import (
	"encoding/json"

	"github.com/jobplan/jobplan/internal/optional"
	"github.com/jobplan/jobplan/selector"
)

// Spec says what a Job is to do. It has the JSON names of batch/v1, so the
// spec of a manifest unmarshals into it.
type Spec struct {
	Settings `json:",inline"`

	// Template is the little that decisions need of the caller's Pod template.
	Template Template `json:"template"`
}

// GoString returns the spec as JSON, so that a failed test shows its values and not
// the addresses of its optional fields.
func (s Spec) GoString() string {
	text, _ := json.Marshal(s) // nothing in a Spec can fail to marshal
	return string(text)
}

// Each int32 has a maximum, since an API server would store a number that no informer can decode.
//
// +kubebuilder:validation:XValidation:rule="self.?completionMode.orValue('NonIndexed') == 'Indexed' || !has(self.backoffLimitPerIndex) && !has(self.successPolicy) && !self.?extensions.indexes.hasValue()",message="backoffLimitPerIndex, successPolicy and extensions.indexes need completionMode Indexed"
// +kubebuilder:validation:XValidation:rule="self.?completionMode.orValue('NonIndexed') != 'Indexed' || !has(self.parallelism) || has(self.completions) && self.parallelism <= 100000",message="the parallelism of an Indexed Job needs completions, and must be at most 100000"
// +kubebuilder:validation:XValidation:rule="!has(self.maxFailedIndexes) || has(self.backoffLimitPerIndex) && self.maxFailedIndexes <= self.?completions.orValue(1)",message="maxFailedIndexes needs backoffLimitPerIndex, and must be at most completions"
// +kubebuilder:validation:XValidation:rule="!has(self.backoffLimitPerIndex) || self.?completions.orValue(1) <= 100000 || self.?extensions.manyFailedIndexes.orValue(false) || has(self.maxFailedIndexes) && self.maxFailedIndexes <= 10000 && self.?parallelism.orValue(1) <= 10000",message="with backoffLimitPerIndex and over 100000 completions, maxFailedIndexes is required, and it and parallelism must be at most 10000, unless extensions.manyFailedIndexes is set"
// +kubebuilder:validation:XValidation:rule="!has(self.podFailurePolicy) || self.?podReplacementPolicy.orValue('Failed') == 'Failed'",message="podReplacementPolicy must be Failed with a podFailurePolicy"
// +kubebuilder:validation:XValidation:rule="has(self.backoffLimitPerIndex) || !has(self.podFailurePolicy) || self.podFailurePolicy.rules.all(r, r.action != 'FailIndex')",message="the action FailIndex needs backoffLimitPerIndex"
// +kubebuilder:validation:XValidation:rule="!has(self.successPolicy) || self.successPolicy.rules.all(r, r.?succeededCount.orValue(0) <= self.?completions.orValue(1))",message="succeededCount must be at most completions"
// +kubebuilder:validation:XValidation:rule="!self.?manualSelector.orValue(false) || has(self.selector)",message="manualSelector needs a selector"
// +kubebuilder:validation:XValidation:rule="!self.?extensions.noDelayAfterIgnored.orValue(false) || has(self.podFailurePolicy) && self.podFailurePolicy.rules.exists(r, r.action == 'Ignore')",message="extensions.noDelayAfterIgnored needs a podFailurePolicy rule whose action is Ignore"
// +kubebuilder:validation:XValidation:rule="!self.?extensions.skipWaitingIndexes.orValue(false) || has(self.backoffLimitPerIndex)",message="extensions.skipWaitingIndexes needs backoffLimitPerIndex"
// +kubebuilder:validation:XValidation:rule="self.?parallelism.orValue(1) == 0 || self.?parallelism.orValue(1) >= self.?extensions.minParallelism.orValue(0)",message="parallelism must be 0 or at least extensions.minParallelism"

// Settings is all of a Job's spec but its template. A custom resource can
// inline it beside a template of its own. A nil field takes its default.
type Settings struct {
	// Parallelism is the most Pods that run at once. The default is 1.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	Parallelism *int32 `json:"parallelism,omitempty"`

	// Completions is the number of successes needed. The default is 1, unless
	// parallelism is set: that makes a work queue, in which one success means
	// that no more Pods start.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	Completions *int32 `json:"completions,omitempty"`

	// CompletionMode is NonIndexed, the default, or Indexed.
	// +optional
	CompletionMode *CompletionMode `json:"completionMode,omitempty"`

	// ActiveDeadlineSeconds is how long after its start the Job fails.
	// +optional
	// +kubebuilder:validation:Minimum=1
	ActiveDeadlineSeconds *int64 `json:"activeDeadlineSeconds,omitempty"`

	// BackoffLimit is the number of retries before the Job fails. The default
	// is 6, or no limit with backoffLimitPerIndex.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	BackoffLimit *int32 `json:"backoffLimit,omitempty"`

	// BackoffLimitPerIndex is the number of retries before one index fails.
	// With it, each index has a retry delay of its own.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	BackoffLimitPerIndex *int32 `json:"backoffLimitPerIndex,omitempty"`

	// MaxFailedIndexes is how many indexes may fail before the others are
	// given up.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100000
	MaxFailedIndexes *int32 `json:"maxFailedIndexes,omitempty"`

	// PodFailurePolicy says what a Pod's failure means, by its cause.
	// +optional
	PodFailurePolicy *PodFailurePolicy `json:"podFailurePolicy,omitempty"`

	// SuccessPolicy lets an Indexed Job succeed before all its indexes have.
	// +optional
	SuccessPolicy *SuccessPolicy `json:"successPolicy,omitempty"`

	// PodReplacementPolicy says when a terminating Pod is replaced. The default
	// is TerminatingOrFailed, or Failed with a podFailurePolicy.
	// +optional
	PodReplacementPolicy *ReplacementPolicy `json:"podReplacementPolicy,omitempty"`

	// Suspend stops the Job's Pods and its deadline's clock.
	// +optional
	Suspend *bool `json:"suspend,omitempty"`

	// TTLSecondsAfterFinished is how long a finished Job is kept.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	TTLSecondsAfterFinished *int32 `json:"ttlSecondsAfterFinished,omitempty"`

	// Selector picks the Job's Pods. It is generated unless manualSelector is set.
	// +optional
	Selector *selector.Spec `json:"selector,omitempty"`

	// ManualSelector leaves the selector and the Pods' labels to the user.
	// +optional
	ManualSelector *bool `json:"manualSelector,omitempty"`

	// ManagedBy names the controller that is to run the Job.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?/.+$`
	ManagedBy *string `json:"managedBy,omitempty"`

	// Extensions are the settings that batch/v1 lacks.
	// +optional
	Extensions Extensions `json:"extensions,omitzero"`
}

// Manager returns the name of the controller that is to run the Job. A
// controller that shares its Jobs with others must leave theirs alone.
func (s Settings) Manager() string {
	return optional.Or(s.ManagedBy, "kubernetes.io/job-controller")
}

// CompletionMode says whether a Job's Pods are told apart.
// +kubebuilder:validation:Enum=NonIndexed;Indexed
type CompletionMode string

// The completion modes.
const (
	NonIndexed CompletionMode = "NonIndexed" // any success counts
	Indexed    CompletionMode = "Indexed"    // each index below completions must succeed
)

// ReplacementPolicy says when a Pod that somebody else deleted is replaced.
// +kubebuilder:validation:Enum=TerminatingOrFailed;Failed
type ReplacementPolicy string

// The replacement policies.
const (
	// ReplaceTerminating counts a terminating Pod as failed at once.
	ReplaceTerminating ReplacementPolicy = "TerminatingOrFailed"
	// ReplaceFailed waits for it to end. Until then it takes up parallelism.
	ReplaceFailed ReplacementPolicy = "Failed"
)

// Template holds the parts of a Pod template that decisions read.
type Template struct {
	// +optional
	Metadata TemplateMetadata `json:"metadata,omitzero"`
	Spec     TemplateSpec     `json:"spec"`
}

// TemplateMetadata holds the labels that every Pod of the Job gets.
type TemplateMetadata struct {
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
}

// TemplateSpec holds a Pod's restart policy and names its containers.
type TemplateSpec struct {
	// RestartPolicy is Never or OnFailure.
	RestartPolicy RestartPolicy `json:"restartPolicy,omitempty"`
	// +optional
	InitContainers []TemplateContainer `json:"initContainers,omitempty"`
	// +optional
	Containers []TemplateContainer `json:"containers,omitempty"`
}

// TemplateContainer names a container, so that failure rules can refer to it.
type TemplateContainer struct {
	Name string `json:"name"`
	// RestartPolicy is Always for an init container that is a sidecar.
	// +optional
	RestartPolicy RestartPolicy `json:"restartPolicy,omitempty"`
}

// RestartPolicy says what becomes of a container that exits.
type RestartPolicy string

// The restart policies.
const (
	RestartNever     RestartPolicy = "Never"     // a failure ends the Pod
	RestartOnFailure RestartPolicy = "OnFailure" // the container restarts in the same Pod
	RestartAlways    RestartPolicy = "Always"    // for sidecars only
)

// +kubebuilder:validation:XValidation:rule="!has(self.readyTimeoutSeconds) || has(self.minParallelism)",message="readyTimeoutSeconds needs minParallelism"

// Extensions are the settings that batch/v1 lacks. Each is off by default.
type Extensions struct {
	// Backoff replaces the retry curve.
	// +optional
	Backoff *Backoff `json:"backoff,omitempty"`

	// NoDelayAfterIgnored makes a failure that an Ignore rule matches leave the
	// retry delay as it is. It needs such a rule.
	// +optional
	NoDelayAfterIgnored bool `json:"noDelayAfterIgnored,omitempty"`

	// PendingTimeoutSeconds stops a Pod that is still pending this long after
	// its creation. It counts as a failure.
	// +optional
	// +kubebuilder:validation:Minimum=1
	PendingTimeoutSeconds *int64 `json:"pendingTimeoutSeconds,omitempty"`

	// RunTimeoutSeconds stops a Pod that has run for this long. It counts as a
	// failure.
	// +optional
	// +kubebuilder:validation:Minimum=1
	RunTimeoutSeconds *int64 `json:"runTimeoutSeconds,omitempty"`

	// TerminatingTimeoutSeconds deletes a Pod by force if it is still there this
	// long after its deletion was asked for. Make it longer than the grace period.
	// +optional
	// +kubebuilder:validation:Minimum=1
	TerminatingTimeoutSeconds *int64 `json:"terminatingTimeoutSeconds,omitempty"`

	// Indexes limits an Indexed Job to some of its indexes, as in "1,4-6".
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^\d+(-\d+)?(,\d+(-\d+)?)*$`
	Indexes *IndexSet `json:"indexes,omitempty"`

	// SkipWaitingIndexes lets an index that waits for its retry leave its place to
	// the next. It needs backoffLimitPerIndex.
	// +optional
	SkipWaitingIndexes bool `json:"skipWaitingIndexes,omitempty"`

	// ManyFailedIndexes lifts the limits that Kubernetes sets, to keep a status small,
	// on a Job with backoffLimitPerIndex and over 100,000 completions.
	// +optional
	ManyFailedIndexes bool `json:"manyFailedIndexes,omitempty"`

	// TotalRunSeconds fails the Job once it has spent this long started. Unlike
	// activeDeadlineSeconds, it goes on counting after a suspension.
	// +optional
	// +kubebuilder:validation:Minimum=1
	TotalRunSeconds *int64 `json:"totalRunSeconds,omitempty"`

	// MinParallelism makes the Pods a gang. None starts unless this many, or all that
	// are left, fit in the Job's share. Pre-empted below that, the Job gives all back.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2147483647
	MinParallelism *int32 `json:"minParallelism,omitempty"`

	// ReadyTimeoutSeconds gives all of a gang's Pods back, uncounted, if too few are
	// ready this long after they were asked for. The Job tries again after the retry
	// delay. It needs minParallelism.
	// +optional
	// +kubebuilder:validation:Minimum=1
	ReadyTimeoutSeconds *int64 `json:"readyTimeoutSeconds,omitempty"`

	// Stop ends the Job, unless its work has decided it already.
	// +optional
	Stop *Stop `json:"stop,omitempty"`
}

// Stop is a verdict that a user gives.
type Stop struct {
	// Outcome is Failed, the default, or Complete.
	// +optional
	// +kubebuilder:validation:Enum=Failed;Complete
	Outcome State `json:"outcome,omitempty"`
	// Reason is one word of letters and digits, such as Cancelled. The default is Stopped.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^([A-Za-z][A-Za-z0-9]*)?$`
	Reason Reason `json:"reason,omitempty"`
	// Message is for people, and has at most 32,768 bytes.
	// +optional
	// +kubebuilder:validation:MaxLength=32768
	Message string `json:"message,omitempty"`
}

// +kubebuilder:validation:XValidation:rule="!(has(self.baseSeconds) && has(self.baseMilliseconds)) && !(has(self.capSeconds) && has(self.capMilliseconds))",message="give a delay in seconds or in milliseconds, and not in both"
// +kubebuilder:validation:XValidation:rule="!has(self.capSeconds) || self.capSeconds >= self.?baseSeconds.orValue(0) && double(self.capSeconds) * 1000.0 >= double(self.?baseMilliseconds.orValue(0))",message="capSeconds must be at least the base"
// +kubebuilder:validation:XValidation:rule="!has(self.capMilliseconds) || self.capMilliseconds >= self.?baseMilliseconds.orValue(0) && self.capMilliseconds / 1000 >= self.?baseSeconds.orValue(0)",message="capMilliseconds must be at least the base"

// Backoff is a Job's own retry curve. A nil field keeps the usual value.
type Backoff struct {
	// BaseSeconds is the delay after one failure: 10, or the cap if that is less.
	// +optional
	// +kubebuilder:validation:Minimum=0
	BaseSeconds *int64 `json:"baseSeconds,omitempty"`

	// FactorPercent is the growth with each further failure: 200 doubles the
	// delay, and 100 keeps it constant. It is usually 200.
	// +optional
	// +kubebuilder:validation:Minimum=100
	// +kubebuilder:validation:Maximum=2147483647
	FactorPercent *int32 `json:"factorPercent,omitempty"`

	// CapSeconds is the longest delay: 600, or the base if that is more.
	// +optional
	// +kubebuilder:validation:Minimum=0
	CapSeconds *int64 `json:"capSeconds,omitempty"`

	// BaseMilliseconds can take the place of baseSeconds, for work that is quick.
	// +optional
	// +kubebuilder:validation:Minimum=0
	BaseMilliseconds *int64 `json:"baseMilliseconds,omitempty"`

	// CapMilliseconds can take the place of capSeconds.
	// +optional
	// +kubebuilder:validation:Minimum=0
	CapMilliseconds *int64 `json:"capMilliseconds,omitempty"`

	// JitterPercent shortens each delay by up to this share, from 0 to 100. The
	// amount follows from the Job's UID, the index and the failure count.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	JitterPercent int32 `json:"jitterPercent,omitempty"`
}

// Ptr returns a pointer to v, for the optional fields of a spec:
//
//	spec.Parallelism = jobctl.Ptr[int32](3)
func Ptr[T any](v T) *T { return &v }
