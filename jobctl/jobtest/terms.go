package jobtest

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/jobplan/jobplan/internal/optional"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// terms is the checker's own reading of a spec.
type terms struct {
	*jobctl.Spec
	parallelism, backoffLimit int
	// needed is the number of successes that complete the Job.
	needed int
	// awaitsEnd says that a terminating Pod keeps its place.
	queue, indexed, suspended, awaitsEnd bool
	// gang is minParallelism, or 1.
	gang               int
	deadline, totalRun time.Duration
	timeouts
}

type timeouts struct{ pending, run, terminating time.Duration }

// never is longer than any history, and short enough to add to.
const never time.Duration = math.MaxInt64 / 4

func read(spec *jobctl.Spec) terms {
	e := &spec.Extensions
	t := terms{
		Spec:         spec,
		parallelism:  int(optional.Or(spec.Parallelism, 1)),
		backoffLimit: int(optional.Or(spec.BackoffLimit, 6)),
		needed:       int(optional.Or(spec.Completions, 1)),
		queue:        spec.Completions == nil && spec.Parallelism != nil,
		indexed:      optional.Or(spec.CompletionMode, "") == jobctl.Indexed,
		suspended:    optional.Or(spec.Suspend, false),
		awaitsEnd:    spec.PodFailurePolicy != nil || optional.Or(spec.PodReplacementPolicy, "") == jobctl.ReplaceFailed,
		deadline:     seconds(spec.ActiveDeadlineSeconds),
		totalRun:     seconds(e.TotalRunSeconds),
		gang:         int(optional.Or(e.MinParallelism, 1)),
		timeouts:     timeouts{seconds(e.PendingTimeoutSeconds), seconds(e.RunTimeoutSeconds), seconds(e.TerminatingTimeoutSeconds)},
	}
	if spec.BackoffLimit == nil && spec.BackoffLimitPerIndex != nil {
		t.backoffLimit = math.MaxInt32
	}
	if e.Indexes != nil {
		t.needed = e.Indexes.Len()
	}
	return t
}

func seconds(n *int64) time.Duration {
	if n == nil || *n >= int64(never/time.Second) {
		return never
	}
	return time.Duration(*n) * time.Second
}

// has reports whether a Pod with that index does the Job's work.
func (t *terms) has(index int32) bool {
	chosen := t.Extensions.Indexes
	return !t.indexed || (index >= 0 && index < optional.Or(t.Completions, 1) && (chosen == nil || chosen.Contains(index)))
}

// action returns what the podFailurePolicy makes of a failed Pod's end.
func (t *terms) action(end *sim.Event) jobctl.FailureAction {
	for _, rule := range t.rules() {
		if codes := rule.OnExitCodes; codes != nil {
			if end.ExitCode != 0 && optional.Or(codes.ContainerName, end.Container) == end.Container &&
				slices.Contains(codes.Values, end.ExitCode) == (codes.Operator == jobctl.In) {
				return rule.Action
			}
		} else if slices.ContainsFunc(rule.OnPodConditions, func(c jobctl.PodCondition) bool {
			return c.Type == end.Condition && cmp.Or(c.Status, jobctl.True) == jobctl.True
		}) {
			return rule.Action
		}
	}
	return jobctl.Count
}

func (t *terms) rules() []jobctl.FailureRule {
	if t.PodFailurePolicy == nil {
		return nil
	}
	return t.PodFailurePolicy.Rules
}

func (t *terms) successRules() []jobctl.SuccessRule {
	if t.SuccessPolicy == nil {
		return nil
	}
	return t.SuccessPolicy.Rules
}

// enough returns how many of the indexes that a rule looks at have to succeed.
func enough(rule jobctl.SuccessRule) int32 {
	return max(1, optional.Or(rule.SucceededCount, int32(optional.Or(rule.SucceededIndexes, jobctl.IndexSet{}).Len())))
}

// hasConditionRule reports whether a rule with that action looks at conditions.
func (t *terms) hasConditionRule(action jobctl.FailureAction) bool {
	return slices.ContainsFunc(t.rules(), func(r jobctl.FailureRule) bool { return r.Action == action && r.OnExitCodes == nil })
}

// longestDelay returns the most that may be waited after failures in a row.
func (t *terms) longestDelay(failures int) time.Duration {
	curve := optional.Or(t.Extensions.Backoff, jobctl.Backoff{})
	inSeconds := func(seconds, milliseconds *int64, usual float64) float64 {
		if milliseconds != nil {
			return float64(*milliseconds) / 1000
		}
		if seconds != nil {
			return float64(*seconds)
		}
		return usual
	}
	base := inSeconds(curve.BaseSeconds, curve.BaseMilliseconds, 10)
	if failures == 0 || base == 0 {
		return 0
	}
	growth := math.Pow(float64(optional.Or(curve.FactorPercent, 200))/100, float64(failures-1))
	delay := min(base*growth, inSeconds(curve.CapSeconds, curve.CapMilliseconds, max(600, base)), never.Seconds())
	return time.Duration(delay*float64(time.Second)) + time.Millisecond
}

// shortestDelay returns the least that may be waited after failures in a row.
func (t *terms) shortestDelay(failures int) time.Duration {
	jitter := optional.Or(t.Extensions.Backoff, jobctl.Backoff{}).JitterPercent
	return max(0, t.longestDelay(failures)/100*time.Duration(100-jitter)-2*time.Millisecond).Round(time.Millisecond / 10)
}

// reaches reports whether there is a limit, and an age has reached it.
func reaches(age, limit time.Duration) bool { return limit != never && age >= limit }
