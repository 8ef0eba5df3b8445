package jobctl_test

import (
	"encoding/json"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/jobctl"
)

// The cases hold what a Kubernetes 1.34.3 API server made of each spec.
func TestAdmissionAgreesWithAnAPIServer(t *testing.T) {
	file, err := os.ReadFile("testdata/admission.jsonl")
	require.NoError(t, err)
	for line := range strings.Lines(string(file)) {
		var c struct {
			Case, Name, Differs string
			Spec                jobctl.Spec
			Fields              []string
			Defaulted           jobctl.Settings
		}
		require.NoError(t, json.Unmarshal([]byte(line), &c))
		t.Run(c.Case, func(t *testing.T) {
			job, err := jobctl.New(c.Name, "uid-1", c.Spec)
			if c.Differs != "" {
				require.Error(t, err)
				return
			}
			assert.ElementsMatch(t, c.Fields, slices.Compact(slices.Sorted(slices.Values(faultPaths(t, err)))))
			if err != nil {
				return
			}
			got := job.Spec
			defaulted := jobctl.Settings{
				Parallelism: got.Parallelism, Completions: got.Completions, BackoffLimit: got.BackoffLimit,
				CompletionMode: got.CompletionMode, PodReplacementPolicy: got.PodReplacementPolicy, Suspend: got.Suspend,
			}
			assert.Equal(t, c.Defaulted, defaulted)
		})
	}
}

const (
	indexed5   = `"completionMode": "Indexed", "completions": 5`
	ignoreRule = `"podFailurePolicy": {"rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]}`
)

func TestValidationNamesTheField(t *testing.T) {
	var evens []string
	for i := range 20_000 {
		evens = append(evens, strconv.Itoa(2*i))
	}
	for _, c := range []struct{ spec, want string }{
		{`"extensions": {"pendingTimeoutSeconds": 0}`, "spec.extensions.pendingTimeoutSeconds"},
		{`"extensions": {"runTimeoutSeconds": -1}`, "spec.extensions.runTimeoutSeconds"},
		{`"extensions": {"terminatingTimeoutSeconds": 0}`, "spec.extensions.terminatingTimeoutSeconds"},
		{`"extensions": {"backoff": {"baseSeconds": -1}}`, "spec.extensions.backoff.baseSeconds"},
		{`"extensions": {"backoff": {"factorPercent": 2}}`, "spec.extensions.backoff.factorPercent"},
		{`"extensions": {"backoff": {"baseSeconds": 9, "capSeconds": 8}}`, "spec.extensions.backoff.capSeconds"},
		{`"extensions": {"backoff": {"jitterPercent": 101}}`, "spec.extensions.backoff.jitterPercent"},
		{`"extensions": {"noDelayAfterIgnored": true}`, "spec.extensions.noDelayAfterIgnored"},
		{`"extensions": {"noDelayAfterIgnored": true}, ` + ignoreRule, ""},
		{`"extensions": {"indexes": "0"}`, "spec.extensions.indexes"},
		{`"extensions": {"indexes": "0,4"}, ` + indexed5, ""},
		{`"extensions": {"indexes": "0,5"}, ` + indexed5, "spec.extensions.indexes"},
		{`"extensions": {"indexes": ""}, ` + indexed5, "spec.extensions.indexes"},
		{`"extensions": {"indexes": "1,x"}, ` + indexed5, "spec.extensions.indexes"},
		{`"maxFailedIndexes": 1, ` + indexed5, "spec.backoffLimitPerIndex"},
		{`"successPolicy": {"rules": [{"succeededCount": 1}]}`, "spec.successPolicy"},
		{`"successPolicy": {"rules": [{"succeededCount": 6}]}, ` + indexed5, "spec.successPolicy.rules[0].succeededCount"},
		{
			`"completionMode": "Indexed", "completions": 50000, "successPolicy": {"rules": [{"succeededIndexes": "` + strings.Join(evens, ",") + `"}]}`,
			"spec.successPolicy.rules[0].succeededIndexes",
		},
		{`"podFailurePolicy": {"rules": [{"action": "Count", "onExitCodes": {"operator": "In", "values": [0]}}]}`, "spec.podFailurePolicy.rules[0].onExitCodes.values[0]"},
		{`"podFailurePolicy": {"rules": [{"action": "Count", "onExitCodes": {"operator": "In", "values": []}}]}`, "spec.podFailurePolicy.rules[0].onExitCodes.values"},
		{`"manualSelector": true, "selector": {"matchExpressions": [{"key": "a", "operator": "Near"}]}`, "spec.selector.matchExpressions[0].operator"},
		{`"manualSelector": true, "selector": {"matchLabels": {"a": "b"}}`, "spec.template.metadata.labels"},
		{`"template": {"metadata": {"labels": {"a b": "c"}}}`, "spec.template.labels"},
		{`"managedBy": "example.com/a b"`, "spec.managedBy"},
	} {
		err := jobctl.Validate("job", specOf(t, c.spec))
		assert.Equal(t, c.want, strings.Join(faultPaths(t, err), " "), "%.120s", c.spec)
	}
}

func TestNewNeedsANameAndAUID(t *testing.T) {
	_, err := jobctl.New("", "", specOf(t, ""))
	assert.Equal(t, []string{"metadata.name", "metadata.uid"}, faultPaths(t, err))
}

func TestLabelsThatMissTheSelectorAreToldWhichConditionsFail(t *testing.T) {
	spec := specOf(t, `"manualSelector": true, "selector": {"matchLabels": {"app": "web", "tier": "batch"}, "matchExpressions": [
		{"key": "canary", "operator": "DoesNotExist"}, {"key": "env", "operator": "In", "values": ["qa", "prod"]}]}`)
	spec.Template.Metadata.Labels = map[string]string{"app": "wbe", "tier": "batch", "canary": "yes", "env": "qa"}
	_, err := jobctl.New("j", "uid-1", spec)
	assert.EqualError(t, err, "spec.template.metadata.labels: must match the selector, and do not meet app=web,!canary")
}

func TestATemplateHasNoSelectorAndNoDefaults(t *testing.T) {
	require.NoError(t, specOf(t, ignoreRule).ValidateTemplate())
	err := specOf(t, `"completionMode": "Indexed", "selector": {}, "manualSelector": true`).ValidateTemplate()
	assert.Equal(t, []string{"spec.completions", "spec.selector", "spec.manualSelector"}, faultPaths(t, err))
}

func TestUpdate(t *testing.T) {
	const labelled = `"template": {"metadata": {"labels": {"a": "b"}}}`
	for _, c := range []struct{ before, after, refused string }{
		{
			indexed5 + `, "backoffLimitPerIndex": 1`,
			indexed5 + `, "backoffLimitPerIndex": 1, "parallelism": 4, "backoffLimit": 1, "activeDeadlineSeconds": 9,
			"maxFailedIndexes": 2, "ttlSecondsAfterFinished": 0, "suspend": true, "podReplacementPolicy": "Failed",
			"extensions": {"runTimeoutSeconds": 5}`,
			"",
		},
		{``, `"backoffLimit": -1`, "spec.backoffLimit"},
		{``, `"completions": 2, "parallelism": 2`, "spec.completions"},
		{indexed5, `"completionMode": "Indexed", "completions": 3, "parallelism": 3`, ""},
		{indexed5, `"completionMode": "Indexed", "completions": 3, "parallelism": 2`, "spec.completions"},
		{`"completions": 5`, indexed5, "spec.completionMode"},
		{``, ignoreRule, "spec.podFailurePolicy"},
		{ignoreRule, ignoreRule, ""},
		{indexed5, indexed5 + `, "successPolicy": {"rules": [{"succeededCount": 1}]}`, "spec.successPolicy"},
		{indexed5, indexed5 + `, "backoffLimitPerIndex": 1`, "spec.backoffLimitPerIndex"},
		{indexed5, indexed5 + `, "extensions": {"indexes": "1"}`, "spec.extensions.indexes"},
		{indexed5 + `, "extensions": {"indexes": "1-2"}`, indexed5 + `, "extensions": {"indexes": "1,2"}`, ""},
		{``, `"managedBy": "example.com/x"`, "spec.managedBy"},
		{`"manualSelector": true, "selector": {}, ` + labelled, `"manualSelector": true, "selector": {"matchLabels": {"a": "b"}}, ` + labelled, "spec.selector"},
		{``, labelled, "spec.template"},
		{`"suspend": true`, labelled, ""},
		{`"suspend": true`, `"template": {"spec": {"restartPolicy": "OnFailure"}}`, "spec.template"},
	} {
		job := jobOf(t, c.before)
		start(t, &job)
		updated, err := job.Update(specOf(t, c.after))
		assert.Equal(t, c.refused, strings.Join(faultPaths(t, err), " "), c.after)
		if err == nil {
			assert.Equal(t, jobOf(t, c.after).Spec, updated.Spec)
			assert.Equal(t, job.Status, updated.Status)
		}
	}
}

func TestTheTemplateIsMutableOnlyOnceSuspensionHasTakenEffect(t *testing.T) {
	job := jobOf(t, "")
	pods := start(t, &job)
	job.Spec.Suspend = jobctl.Ptr(true)
	assert.False(t, job.TemplateMutable())
	step(t, &job, jobctl.Snapshot{Running: pods, Now: at(1)})
	assert.True(t, job.TemplateMutable())
}

func TestAnUnknownCompletionModeIsTheOnlyFault(t *testing.T) {
	err := jobctl.Validate("job", specOf(t, `"completionMode": "indexed", "completions": 2, "backoffLimitPerIndex": 1, "maxFailedIndexes": 1`))
	assert.Equal(t, []string{"spec.completionMode"}, faultPaths(t, err))
}

func TestFaultsOfLabelsComeInOneOrder(t *testing.T) {
	spec := specOf(t, `"template": {"metadata": {"labels": {"a!": "", "b!": "", "c": "!", "job-name": "x", "controller-uid": "x"}}}`)
	first := jobctl.Validate("job", spec)
	require.Error(t, first)
	for range 20 {
		require.Equal(t, first, jobctl.Validate("job", spec))
	}
}

func TestSchedulersExtensionsAreChecked(t *testing.T) {
	for extensions, want := range map[string]string{
		`"stop": {"outcome": "Suspended"}`:                       "spec.extensions.stop.outcome",
		`"stop": {"reason": "two words"}`:                        "spec.extensions.stop.reason",
		`"minParallelism": 0`:                                    "spec.extensions.minParallelism",
		`"minParallelism": 2`:                                    "spec.parallelism",
		`"readyTimeoutSeconds": 5`:                               "spec.extensions.readyTimeoutSeconds",
		`"totalRunSeconds": 0`:                                   "spec.extensions.totalRunSeconds",
		`"skipWaitingIndexes": true`:                             "spec.extensions.skipWaitingIndexes",
		`"backoff": {"baseSeconds": 1, "baseMilliseconds": 1}`:   "spec.extensions.backoff.baseMilliseconds",
		`"backoff": {"baseSeconds": 1, "capMilliseconds": 999}`:  "spec.extensions.backoff.capMilliseconds",
		`"backoff": {"baseMilliseconds": 1001, "capSeconds": 1}`: "spec.extensions.backoff.capSeconds",
	} {
		assert.Equal(t, []string{want}, faultPaths(t, jobctl.Validate("job", specOf(t, `"extensions": {`+extensions+`}`))), extensions)
	}
	cancelled := jobOf(t, "").Cancel(strings.Repeat("€", 20_000))
	_, err := cancelled.Update(cancelled.Spec)
	require.NoError(t, err, "a long message is cut short")
}
