package selector_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/selector"
)

const specJSON = `{"matchLabels": {"tier": "", "app": "web"}, "matchExpressions": [
	{"key": "env", "operator": "In", "values": ["qa", "prod"]},
	{"key": "app", "operator": "NotIn", "values": ["db"]},
	{"key": "zone", "operator": "Exists"},
	{"key": "canary", "operator": "DoesNotExist"}]}`

func TestSpecCompilesAndSharesNothing(t *testing.T) {
	var spec selector.Spec
	require.NoError(t, json.Unmarshal([]byte(specJSON), &spec))
	compiled, err := spec.Compile()
	require.NoError(t, err)
	clone := spec.DeepCopy()
	assert.Nil(t, (*selector.Spec)(nil).DeepCopy())

	spec.MatchLabels["app"] = "changed"
	spec.MatchExpressions[0].Values[0] = "changed"
	spec.MatchExpressions[1].Key = "changed"

	assert.Equal(t, "app=web,app notin (db),!canary,env in (prod,qa),tier=,zone", compiled.String())
	encoded, err := json.Marshal(clone)
	require.NoError(t, err)
	assert.JSONEq(t, specJSON, string(encoded))
}

func TestEmptySpecMatchesEverything(t *testing.T) {
	s, err := selector.Spec{}.Compile()
	require.NoError(t, err)
	assert.True(t, s.Matches(nil))
	assert.True(t, s.Matches(labels{"a": "b"}))
}

func TestFaults(t *testing.T) {
	spec := selector.Spec{
		MatchLabels: labels{"z": "a b", "ok": "", "A/b": "-"},
		MatchExpressions: []selector.Requirement{
			{Key: "", Operator: "in", Values: []string{"ok", "_"}},
			{Key: "a", Operator: selector.NotIn},
			{Key: "a", Operator: selector.Exists, Values: []string{"x"}},
		},
	}
	want := []string{
		`matchLabels: label key "A/b": the part before '/' must hold only lower-case letters, digits, '-' and '.', ` +
			`with a letter or digit at each end and on both sides of a '.'`,
		`matchLabels: label value "-" must begin and end with an ASCII letter or digit`,
		`matchLabels: label value "a b" must hold only ASCII letters, digits, '-', '_' and '.'`,
		`matchExpressions[0].operator: must be In, NotIn, Exists or DoesNotExist, not "in"`,
		`matchExpressions[0].key: label key "" must not be empty`,
		`matchExpressions[0].values[1]: label value "_" must begin and end with an ASCII letter or digit`,
		`matchExpressions[1].values: operator NotIn needs at least one value`,
		`matchExpressions[2].values: operator Exists takes no values`,
	}
	s, err := spec.Compile()
	require.EqualError(t, err, strings.Join(want, "\n"))
	assert.False(t, s.Matches(nil))

	for stop := 1; stop <= len(want); stop++ {
		var got []string
		for path, err := range spec.Faults() {
			got = append(got, path+": "+err.Error())
			if len(got) == stop {
				break
			}
		}
		assert.Equal(t, want[:stop], got)
	}
}

func TestEveryByteInALabel(t *testing.T) {
	name := regexp.MustCompile(`^[[:alnum:]]([[:alnum:]_.-]*[[:alnum:]])?$`)
	for c := range 256 {
		b := string([]byte{byte(c)})
		for _, text := range []string{b, b + "a", "a" + b, "A" + b + "a"} {
			assert.Equal(t, name.MatchString(text), selector.ValidateValue(text) == nil, "%q", text)
			assert.Equal(t, name.MatchString(text), selector.ValidateKey(text) == nil, "%q", text)
		}
	}
}

func TestLabelLimits(t *testing.T) {
	name, prefix := strings.Repeat("n", 63), strings.Repeat("p", 253)
	require.NoError(t, selector.ValidateValue(name))
	require.NoError(t, selector.ValidateKey(prefix+"/"+name))
	require.ErrorContains(t, selector.ValidateValue(name+"n"), "at most 63")
	require.ErrorContains(t, selector.ValidateKey("p/n"+name), "after '/' must be at most 63")
	require.ErrorContains(t, selector.ValidateKey(prefix+"p/n"), "before '/' must be at most 253")
	require.ErrorContains(t, selector.ValidateKey("/n"), "before '/' must not be empty")
	require.ErrorContains(t, selector.ValidateKey("a/b/c"), "after '/' must hold only")
}

func TestJobsOfOneNameShareNoPod(t *testing.T) {
	pod, first := selector.ForJob("pi", "uid-1")
	_, second := selector.ForJob("pi", "uid-2")
	assert.Equal(t, labels{
		"job-name": "pi", "batch.kubernetes.io/job-name": "pi",
		"controller-uid": "uid-1", "batch.kubernetes.io/controller-uid": "uid-1",
	}, pod)
	a, err := first.Compile()
	require.NoError(t, err)
	b, err := second.Compile()
	require.NoError(t, err)

	assert.True(t, a.Matches(pod))
	_, overlap := selector.Overlap(a, b)
	assert.False(t, overlap)
}
