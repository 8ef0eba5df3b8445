package cronctl

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/jobplan/jobplan/internal/timing"
	"github.com/jobplan/jobplan/jobctl"
)

// Spec says what a CronJob is to do. It has the JSON names of batch/v1, so the spec of a manifest
// unmarshals into it.
type Spec struct {
	Settings `json:",inline"`

	// JobTemplate is what [CronJob.Stamp] makes Jobs from. No decision reads it, and a caller whose
	// runs are not Jobs leaves it nil. The CronJob's name can then be any text of up to 253 bytes.
	// +optional
	JobTemplate *JobTemplate `json:"jobTemplate,omitempty"`
}

// GoString returns the spec as JSON, so that a failed test shows its values and not the addresses
// of its optional fields.
func (s Spec) GoString() string {
	text, _ := json.Marshal(s) // only a year beyond 9999 can fail to marshal
	return string(text)
}

// JobTemplate describes the Job of each run.
type JobTemplate struct {
	// +optional
	Metadata TemplateMetadata `json:"metadata,omitzero"`
	Spec     jobctl.Spec      `json:"spec"`
}

// TemplateMetadata holds the labels and annotations that every Job of the CronJob gets.
type TemplateMetadata struct {
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
}

// +kubebuilder:validation:XValidation:rule="self.?extensions.maxConcurrent.orValue(0) == 0 || !(self.?concurrencyPolicy.orValue('Allow') in ['Forbid', 'Replace'])",message="extensions.maxConcurrent needs concurrencyPolicy Allow"
// +kubebuilder:validation:XValidation:rule="!self.?extensions.queue.orValue(false) || self.?concurrencyPolicy.orValue('Allow') == 'Forbid' || self.?extensions.maxConcurrent.orValue(0) > 0",message="extensions.queue needs concurrencyPolicy Forbid, or maxConcurrent"
// +kubebuilder:validation:XValidation:rule="self.?extensions.catchUp.orValue(0) <= 1 || self.?concurrencyPolicy.orValue('Allow') != 'Replace'",message="extensions.catchUp cannot go with concurrencyPolicy Replace"
// +kubebuilder:validation:XValidation:rule="self.?extensions.catchUp.orValue(0) <= 1 || self.?extensions.queue.orValue(false) || self.?concurrencyPolicy.orValue('Allow') != 'Forbid' && (self.?extensions.maxConcurrent.orValue(0) == 0 || self.extensions.catchUp <= self.extensions.maxConcurrent)",message="extensions.catchUp needs queue when it is more than may run at once"

// Settings is all of a CronJob's spec but its template. A custom resource can inline it beside a
// template of its own.
type Settings struct {
	// Schedule is a cron expression, or a macro such as @daily or "@every 90s". It has five fields,
	// unless the extensions give a dialect.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	// +kubebuilder:validation:XValidation:rule="!self.contains('TZ')",message="must not name a zone with TZ or CRON_TZ: use timeZone"
	Schedule string `json:"schedule"`

	// TimeZone is the IANA name of the zone in which the schedule is read. The default is UTC,
	// unless the controller gives another.
	// +optional
	// +kubebuilder:validation:MinLength=1
	TimeZone *string `json:"timeZone,omitempty"`

	// StartingDeadlineSeconds is how late a run may start: a tick of this age is dropped, and does
	// not count as a missed start. With 0 no tick runs, and plans say so. The default is no deadline.
	// +optional
	// +kubebuilder:validation:Minimum=0
	StartingDeadlineSeconds *int64 `json:"startingDeadlineSeconds,omitempty"`

	// ConcurrencyPolicy says what a tick does while a run is unfinished. The default is Allow.
	// +optional
	ConcurrencyPolicy ConcurrencyPolicy `json:"concurrencyPolicy,omitempty"`

	// Suspend holds back ticks and backfills. It leaves running Jobs alone. Ticks that come
	// meanwhile are missed starts.
	// +optional
	Suspend *bool `json:"suspend,omitempty"`

	// SuccessfulJobsHistoryLimit is how many runs that succeeded are kept. New sets it to 3 if it is
	// unset; a stored CronJob without it keeps all.
	// +optional
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	SuccessfulJobsHistoryLimit *int32 `json:"successfulJobsHistoryLimit,omitempty"`

	// FailedJobsHistoryLimit is how many runs that failed are kept. New sets it to 1 if it is unset;
	// a stored CronJob without it keeps all.
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	FailedJobsHistoryLimit *int32 `json:"failedJobsHistoryLimit,omitempty"`

	// Extensions are the settings that batch/v1 lacks.
	// +optional
	Extensions Extensions `json:"extensions,omitzero"`
}

// ConcurrencyPolicy says what a tick does while a run is unfinished.
// +kubebuilder:validation:Enum="";Allow;Forbid;Replace
type ConcurrencyPolicy string

// The concurrency policies.
const (
	Allow   ConcurrencyPolicy = "Allow"   // runs overlap
	Forbid  ConcurrencyPolicy = "Forbid"  // the tick is skipped
	Replace ConcurrencyPolicy = "Replace" // the unfinished run is deleted
)

// +kubebuilder:validation:XValidation:rule="self.?catchUp.orValue(0) <= 1 || self.?queue.orValue(false) || self.?onMissedStartLimit.orValue('Skip') == 'RunLatest' || (self.?missedStartLimit.orValue(0) > 0 ? self.catchUp < self.missedStartLimit : !has(self.onMissedStartLimit) || self.catchUp < 100)",message="catchUp must be less than the missed-start limit, at which no tick runs"
// +kubebuilder:validation:XValidation:rule="self.?catchUp.orValue(0) <= 1 || !self.?keepEarliest.orValue(false)",message="keepEarliest cannot go with a catchUp of more than 1"
// +kubebuilder:validation:XValidation:rule="!has(self.notBefore) || !has(self.notAfter) || self.notBefore <= self.notAfter",message="notAfter must not be before notBefore"

// Extensions are the settings that batch/v1 lacks. Each is off by default.
type Extensions struct {
	// Dialect says how schedule, alsoAt and except are written. The default is Standard.
	// +optional
	Dialect Dialect `json:"dialect,omitempty"`

	// AlsoAt lists more schedules. An instant that several select is one tick. Of all a CronJob's
	// schedules, only one may be @every.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=30
	AlsoAt []string `json:"alsoAt,omitempty"`

	// Except lists schedules whose minutes are left out, as "* * 25 12 *" leaves out a day.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=30
	Except []string `json:"except,omitempty"`

	// NotBefore is the earliest time that can be a tick. With catchUp, the ticks since then are due
	// even if they came before the CronJob was created.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	// +kubebuilder:validation:Pattern=`T[\d:]{8}(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$`
	NotBefore *time.Time `json:"notBefore,omitempty"`

	// NotAfter is the latest time that can be a tick.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	// +kubebuilder:validation:Pattern=`T[\d:]{8}(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$`
	NotAfter *time.Time `json:"notAfter,omitempty"`

	// Phase is a time from which @every counts, both forwards and backwards. The default is
	// notBefore, or else the CronJob's creation.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	// +kubebuilder:validation:Pattern=`T[\d:]{8}(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$`
	Phase *time.Time `json:"phase,omitempty"`

	// JitterSeconds delays each tick's run by less than this, and never as far as the next tick. The
	// delay follows from the CronJob's name and UID and the tick. The starting deadline counts from
	// its end.
	// +optional
	// +kubebuilder:validation:Minimum=0
	JitterSeconds int64 `json:"jitterSeconds,omitempty"`

	// CatchUp is how many ticks may be waiting to run, be they missed or queued. They run in order,
	// and beyond this number the oldest are dropped. The default is 1: the latest only.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	CatchUp int32 `json:"catchUp,omitempty"`

	// MaxConcurrent limits the unfinished runs under Allow. A tick that finds so many is treated as
	// under Forbid.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	MaxConcurrent int32 `json:"maxConcurrent,omitempty"`

	// Queue makes a tick that Forbid or maxConcurrent would skip wait its turn. Forbid with queue
	// is what Kubernetes calls Forbid.
	// +optional
	Queue bool `json:"queue,omitempty"`

	// KeepEarliest runs the earliest of the ticks that are missed or queued, and not the latest.
	// +optional
	KeepEarliest bool `json:"keepEarliest,omitempty"`

	// SkipWhileSuspended gives up the ticks of a suspension, so that none runs when it ends.
	// +optional
	SkipWhileSuspended bool `json:"skipWhileSuspended,omitempty"`

	// MissedStartLimit is how many ticks, found due at once, are too many. The default is 100. With
	// catchUp there is no limit unless this or onMissedStartLimit is set.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	// +kubebuilder:validation:XValidation:rule="self != 1",message="must be at least 2: a tick that is due on time counts as 1"
	MissedStartLimit int32 `json:"missedStartLimit,omitempty"`

	// OnMissedStartLimit says what to do about too many missed starts. The default is Skip.
	// +optional
	OnMissedStartLimit MissedStartAction `json:"onMissedStartLimit,omitempty"`

	// PauseAfterFailures pauses the CronJob when this many of its runs in a row have failed.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	PauseAfterFailures int32 `json:"pauseAfterFailures,omitempty"`

	// PauseAfterSuccesses pauses the CronJob when this many of its runs have succeeded since it was
	// set, or since the last such pause.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	PauseAfterSuccesses int32 `json:"pauseAfterSuccesses,omitempty"`

	// Resume is a request number: raise it to end a pause. Suspending and resuming the CronJob, or
	// removing the setting that paused it, does the same. The ticks of a pause are skipped.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Resume int64 `json:"resume,omitempty"`

	// Trigger is a request number: raise it to ask for one run now, even of a suspended or paused
	// CronJob. The run waits its turn under Forbid and maxConcurrent, and replaces under Replace.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Trigger int64 `json:"trigger,omitempty"`

	// Backfill asks for a run for each tick of a time in the past. Removing it cancels what is left.
	// +optional
	Backfill *Backfill `json:"backfill,omitempty"`
}

// Dialect is a way to write a cron expression. Six fields mean different things to different
// schedulers, so it is never guessed.
// +kubebuilder:validation:Enum=Standard;Seconds;Quartz;AWS;Nomad
type Dialect string

// The dialects. In Quartz and AWS, Sunday is 1 and one of the two day fields is "?".
const (
	Standard Dialect = "Standard" // minute to weekday, as in Kubernetes
	Seconds  Dialect = "Seconds"  // the same, after optional seconds, as in robfig/cron
	Quartz   Dialect = "Quartz"   // seconds to weekday, and an optional year
	AWS      Dialect = "AWS"      // minute to weekday, and year, as in EventBridge; also inside cron(...)
	Nomad    Dialect = "Nomad"    // five fields; six, with a year; or seven, with seconds too
)

// MissedStartAction says what to do about too many missed starts.
// +kubebuilder:validation:Enum=Skip;RunLatest;Pause
type MissedStartAction string

// The actions at the missed-start limit.
const (
	Skip      MissedStartAction = "Skip"      // run none of them, and go on at the next tick
	RunLatest MissedStartAction = "RunLatest" // warn, and run the latest, as Kubernetes does
	Pause     MissedStartAction = "Pause"     // run none of them, and stop until resumed
)

// +kubebuilder:validation:XValidation:rule="self.from <= self.to",message="to must not be before from"

// Backfill asks for the ticks from From to To, both included, to be run in order, whether or not
// they have run before. Its runs replace none and are never skipped: each waits for room.
type Backfill struct {
	// Request numbers the backfill. It is taken up once, when the number is higher than any before,
	// and in place of any that is under way.
	// +kubebuilder:validation:Minimum=1
	Request int64 `json:"request"`

	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	// +kubebuilder:validation:Pattern=`T[\d:]{8}(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$`
	From time.Time `json:"from"`

	// To is cut back to the time at which the request is taken up.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	// +kubebuilder:validation:Pattern=`T[\d:]{8}(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$`
	To time.Time `json:"to"`
}

const defaultMissedStartLimit = 100

// missedStartLimit returns 0 if there is none.
func (e *Extensions) missedStartLimit() int64 {
	if e.MissedStartLimit == 0 && (e.CatchUp <= 1 || e.OnMissedStartLimit != "") {
		return defaultMissedStartLimit
	}
	return int64(e.MissedStartLimit)
}

func (e *Extensions) enoughSuccesses(n int64) bool {
	return e.PauseAfterSuccesses > 0 && n >= int64(e.PauseAfterSuccesses)
}

// after returns the last second that is before notBefore, or timing.Zero.
func (e *Extensions) after() int64 {
	if e.NotBefore == nil {
		return timing.Zero
	}
	return timing.Seconds(e.NotBefore.Add(-time.Nanosecond))
}

// sameTicks reports whether two sets of extensions say the same about the schedule. Nil says nothing.
func (e *Extensions) sameTicks(other *Extensions) bool {
	if other == nil {
		other = &Extensions{}
	}
	same := func(a, b *time.Time) bool { return a == b || a != nil && b != nil && a.Equal(*b) }
	return e.Dialect == other.Dialect && slices.Equal(e.AlsoAt, other.AlsoAt) && slices.Equal(e.Except, other.Except) &&
		same(e.NotBefore, other.NotBefore) && same(e.NotAfter, other.NotAfter) && same(e.Phase, other.Phase)
}

// capacity returns how many runs may be unfinished when another starts beside them, or 0 for any number.
func (s *Settings) capacity() int {
	if s.ConcurrencyPolicy == Forbid || s.ConcurrencyPolicy == Replace {
		return 1
	}
	return int(s.Extensions.MaxConcurrent)
}
