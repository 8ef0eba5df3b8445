package conformance

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

var subscripts = regexp.MustCompile(`\[[^]]*]`)

func drawName(d dice) string {
	return pick(d, "a", "a.b", "A", "a_b", "-a", "a-", "0", "é", strings.Repeat("n", pick(d, 52, 53, 60, 61, 62, 63, 64, 254)))
}

// drawCount returns nil, or a number at or beside one of the limits.
func drawCount(d dice) *int32 {
	return maybe[int32](d, 85, -1, 0, 1, 2, 5, 13, 10_000, 10_001, 100_000, 100_001, math.MaxInt32)
}

// spoilJobSpec sets one thing to a value that may or may not be valid.
func spoilJobSpec(d dice, s *batchv1.JobSpec) {
	pick(d,
		func() { s.Parallelism = drawCount(d) },
		func() { s.Completions = drawCount(d) },
		func() { s.BackoffLimit = drawCount(d) },
		func() { s.BackoffLimitPerIndex = drawCount(d) },
		func() { s.MaxFailedIndexes = drawCount(d) },
		func() { s.TTLSecondsAfterFinished = drawCount(d) },
		func() { s.Parallelism, s.Completions, s.MaxFailedIndexes = drawCount(d), drawCount(d), drawCount(d) },
		func() { s.ActiveDeadlineSeconds = maybe[int64](d, 90, -1, 0, 1) },
		func() {
			s.CompletionMode = maybe[batchv1.CompletionMode](d, 85, "", "indexed", "Indexed", "NonIndexed")
		},
		func() {
			s.PodReplacementPolicy = maybe[batchv1.PodReplacementPolicy](d, 85, "", "Never", "Failed", "TerminatingOrFailed")
		},
		func() {
			s.ManagedBy = maybe(d, 90, "", "queue", "/q", "a.io/", "A.io/q", "a.io/q r", "a.io/q/r~%", "a.io/é", "a.io/"+strings.Repeat("q", d.between(58, 59)))
		},
		func() {
			s.Template.Spec.RestartPolicy = pick[corev1.RestartPolicy](d, "", "Always", "Never", "OnFailure", "never")
		},
		func() { s.Template.Spec.Containers[0].Image = "" },
		func() { s.ManualSelector = maybe(d, 80, true, false) },
		func() { s.Selector = maybe(d, 85, drawLabelSelector(d, 20)) },
		func() {
			key := pick(d, drawKey(d, 40), "job-name", batchv1.JobNameLabel, "controller-uid", batchv1.ControllerUidLabel)
			metav1.SetMetaDataLabel(&s.Template.ObjectMeta, key, pick(d, drawValue(d, 40), jobName, jobUID))
		},
		func() { spoilFailurePolicy(d, s) },
		func() { spoilFailurePolicy(d, s) },
		func() { spoilFailurePolicy(d, s) },
		func() { spoilSuccessPolicy(d, s) },
		func() { spoilSuccessPolicy(d, s) },
	)()
}

func spoilFailurePolicy(d dice, s *batchv1.JobSpec) {
	rule := drawFailureRule(d, s)
	codes := &batchv1.PodFailurePolicyOnExitCodesRequirement{Operator: pick[batchv1.PodFailurePolicyOnExitCodesOperator](d, "In", "NotIn"), Values: []int32{1}}
	pattern := batchv1.PodFailurePolicyOnPodConditionsPattern{Type: corev1.DisruptionTarget}
	rules := 1
	pick(d,
		func() { rules = pick(d, 0, 20, 21) },
		func() { rule.Action = pick[batchv1.PodFailurePolicyAction](d, "", "Retry", "FailIndex") },
		func() {
			rule.OnExitCodes, rule.OnPodConditions = pick(d, nil, codes), pick(d, nil, rule.OnPodConditions)
		},
		func() {
			rule.OnExitCodes, codes.Operator = codes, pick[batchv1.PodFailurePolicyOnExitCodesOperator](d, "", "in")
		},
		func() { rule.OnExitCodes, codes.ContainerName = codes, ptr.To(pick(d, "", "init", "nobody")) },
		func() { rule.OnExitCodes, codes.Values = codes, some(d, 0, 3, func() int32 { return d.count(-1, 3) }) },
		func() { rule.OnExitCodes, codes.Values = codes, drawIndexes(d, d.count(256, 257), 100)[1:] },
		func() {
			rule.OnPodConditions = slices.Repeat([]batchv1.PodFailurePolicyOnPodConditionsPattern{pattern}, d.between(20, 21))
		},
		func() {
			pattern.Type, pattern.Status = corev1.PodConditionType(drawKey(d, 50)), pick[corev1.ConditionStatus](d, "", "true", "Unknown")
			rule.OnPodConditions = append(rule.OnPodConditions, pattern)
		},
	)()
	s.PodFailurePolicy = &batchv1.PodFailurePolicy{Rules: slices.Repeat([]batchv1.PodFailurePolicyRule{rule}, rules)}
}

func spoilSuccessPolicy(d dice, s *batchv1.JobSpec) {
	items := some(d, 1, 3, func() string {
		return pick(d, "0", "1", "2", "4", "11", "0-1", "1-2", "2-5", "2-2", "3-1", "", "-1", "1-", "1-2-3", "a", " 1", "+1", "01", "4294967296")
	})
	rule := batchv1.SuccessPolicyRule{
		SucceededIndexes: maybe(d, 70, strings.Join(items, ",")), SucceededCount: maybe[int32](d, 50, -1, 0, 1, 2, 3, 13),
	}
	if d.percent(2) {
		rule.SucceededIndexes = ptr.To(strings.Repeat("0", d.between(65_536, 65_537)))
	}
	s.SuccessPolicy = &batchv1.SuccessPolicy{Rules: slices.Repeat([]batchv1.SuccessPolicyRule{rule}, pick(d, 1, 1, 1, 1, 1, 0, 20, 21))}
}

// changeJobSpec takes one thing from another valid spec.
func changeJobSpec(d dice, s *batchv1.JobSpec) {
	other := drawJobSpec(d)
	pick(d,
		func() { s.Parallelism = other.Parallelism },
		func() { s.Completions = other.Completions },
		func() { s.Parallelism, s.Completions = other.Completions, other.Completions },
		func() { s.CompletionMode = other.CompletionMode },
		func() { s.BackoffLimit = other.BackoffLimit },
		func() { s.BackoffLimitPerIndex = other.BackoffLimitPerIndex },
		func() { s.MaxFailedIndexes = other.MaxFailedIndexes },
		func() { s.ActiveDeadlineSeconds = other.ActiveDeadlineSeconds },
		func() { s.PodFailurePolicy = other.PodFailurePolicy },
		func() { s.SuccessPolicy = other.SuccessPolicy },
		func() { s.PodReplacementPolicy = other.PodReplacementPolicy },
		func() { s.Suspend = other.Suspend },
		func() { s.ManagedBy = other.ManagedBy },
		func() { s.Template.Spec.InitContainers = other.Template.Spec.InitContainers },
		func() { metav1.SetMetaDataLabel(&s.Template.ObjectMeta, "added", "later") },
		func() { delete(s.Template.Labels, pick(d, "team", "job-name", batchv1.ControllerUidLabel)) },
	)()
}

func spoilCronJobSpec(d dice, s *batchv1.CronJobSpec) {
	pick(d,
		func() { spoilJobSpec(d, &s.JobTemplate.Spec) },
		func() { spoilJobSpec(d, &s.JobTemplate.Spec) },
		func() { spoilJobSpec(d, &s.JobTemplate.Spec) },
		func() { s.Schedule = spoilSchedule(d, s.Schedule) },
		func() { s.Schedule = spoilSchedule(d, s.Schedule) },
		func() {
			s.TimeZone = maybe(d, 90, "", "Local", "local", "UTC", "Mars/Olympus", "Etc/GMT+5", "Europe//London", "./UTC", "Europe/London ", "+01:00", "Europe")
		},
		func() {
			s.ConcurrencyPolicy = pick[batchv1.ConcurrencyPolicy](d, "", "forbid", "Queue")
			s.StartingDeadlineSeconds = maybe[int64](d, 50, -1, 0)
		},
		func() { s.SuccessfulJobsHistoryLimit, s.FailedJobsHistoryLimit = drawCount(d), drawCount(d) },
	)()
}

func spoilSchedule(d dice, schedule string) string {
	fields := strings.Fields(schedule)
	switch {
	case len(fields) == 0:
	case d.percent(65):
		fields[d.IntN(len(fields))] = pick(d, "0", "7", "12", "13", "24", "31", "32", "60", "-1", "+1", "5-1", "5-7", "*/0", "*/99", "1/2/3", "*-5", "1-2-3",
			",", "1,", ",1", "1,,2", "L", "5L", "5#2", "W", "H", "mon", "SUN", "Dec", "monday", "1.5", "/", "-", "", "* *")
	default:
		return pick(d, "", " ", "@reboot", "@Daily", "@daily x", "@every", "@every 1d", "@every 0s", "@every -1m", "@every 500ms", "@every 1h30m", "@every  1m",
			"TZ=UTC", "TZ=UTC "+schedule, "CRON_TZ=Nowhere "+schedule, " "+schedule, schedule+" ", strings.Join(fields, "\t"))
	}
	return strings.Join(fields, " ")
}

var widerWeekdays = regexp.MustCompile(`^(\dL|\d#\d|(\d-)?7(/\d+)?|monday)$`)

// usesWiderGrammar reports whether a field has one of the items that only jobplan accepts.
func usesWiderGrammar(schedule string) bool {
	fields := strings.Fields(schedule)
	return len(fields) >= 5 && (fields[len(fields)-3] == "L" || widerWeekdays.MatchString(fields[len(fields)-1]) ||
		slices.Contains(fields, "H") || slices.Contains(fields, "5-1"))
}

func needsLaxGrammar(schedule string) bool {
	_, text, every := strings.Cut(schedule, "@every ")
	period, _ := time.ParseDuration(text)
	return every && period < time.Second || slices.Contains(strings.Fields(schedule), ",")
}
