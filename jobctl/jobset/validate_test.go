package jobset_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

// refused returns the paths of an error's fields, with "spec." left out and "replicatedJobs" as "roles".
func refused(t *testing.T, err error) string {
	var faults jobctl.FieldErrors
	if err != nil {
		require.ErrorAs(t, err, &faults)
	}
	var paths []string
	for _, fault := range faults {
		paths = append(paths, strings.Replace(strings.TrimPrefix(fault.Path, "spec."), "replicatedJobs", "roles", 1))
	}
	return strings.Join(paths, " ")
}

func TestDefaults(t *testing.T) {
	set, err := jobset.New("s", "uid", parse(t, one+`, 'failurePolicy': {'rules': [{'action': 'FailJobSet'}]}`))
	require.NoError(t, err)
	text, err := json.Marshal(set.Spec)
	require.NoError(t, err)
	assert.JSONEq(t, `{
		"successPolicy": {"operator": "All"},
		"failurePolicy": {"restartStrategy": "Recreate", "rules": [{"name": "failurePolicyRule0", "action": "FailJobSet"}]},
		"startupPolicy": {"startupPolicyOrder": "AnyOrder"},
		"network": {"enableDNSHostnames": true, "publishNotReadyAddresses": true},
		"replicatedJobs": [{"name": "a", "groupName": "default", "replicas": 1,
			"template": {"spec": {"completionMode": "Indexed", "template": {"spec": {"restartPolicy": "OnFailure"}}}}}]
	}`, string(text))
	assert.Equal(t, "jobset.sigs.k8s.io/jobset-controller", set.Spec.Manager())
}

func TestValidation(t *testing.T) {
	role := func(fields string) string { return `'replicatedJobs': [{'name': 'a', ` + fields + `}]` }
	job := func(fields string) string { return role(`'template': {'spec': {` + fields + `}}`) }
	after := func(list string) string {
		return `'replicatedJobs': [{'name': 'a'}, {'name': 'b', 'dependsOn': [` + list + `]}]`
	}
	rule := func(fields string) string { return one + rules("0", `{'action': 'FailJobSet', `+fields+`}`) }
	named := func(length int, job string) string {
		return `'replicatedJobs': [{'name': '` + strings.Repeat("a", length) + `', 'replicas': 10, 'template': {'spec': {` + job + `}}}]`
	}
	const readyA, pair = `{'name': 'a', 'status': 'Ready'}`, `'completions': 2`
	for _, c := range [][2]string{
		{``, "roles"},
		{role(`'replicas': 0`), "roles"},
		{role(`'replicas': 50000`), ""},
		{role(`'replicas': 50001`), "roles"},
		{role(`'replicas': -1`), "roles[0].replicas roles"},
		{role(`'replicas': 3, 'template': {'spec': {'completionMode': 'NonIndexed', 'parallelism': 1000000000}}`), "roles[0].replicas"},
		{`'replicatedJobs': [` + strings.Repeat(`{}, `, 1000) + `{}]`, "roles"},
		{`'replicatedJobs': [{'name': 'a'}, {'name': 'a'}]`, "roles[1].name"},
		{`'replicatedJobs': [{'name': ''}, {'name': 'B'}]`, "roles[0].name roles[1].name"},
		{role(`'groupName': '1st'`), "roles[0].groupName"},
		{named(57, ""), ""},
		{named(58, ""), "roles[0].name"},
		{named(51, `'completions': 10`), ""},
		{named(51, `'completions': 11`), "roles[0].name"},

		{job(`'parallelism': 2`), "roles[0].template.spec.completions"},
		{job(`'backoffLimit': -1`), "roles[0].template.spec.backoffLimit"},
		{job(`'podFailurePolicy': {'rules': []}`), "roles[0].template.spec.template.spec.restartPolicy"},
		{job(`'manualSelector': true`), "roles[0].template.spec.selector"},
		{job(`'template': {'metadata': {'labels': {'job-name': 'mine'}}}`), "roles[0].template.spec.template.metadata.labels[job-name]"},
		{role(`'template': {'metadata': {'labels': {'-': 'x', 'y': '-'}}}`), "roles[0].template.metadata.labels roles[0].template.metadata.labels[y]"},

		{after(readyA), ""},
		{after(`{'name': 'b', 'status': 'Ready'}`), "roles[1].dependsOn[0].name"},
		{after(readyA + `, ` + readyA), "roles[1].dependsOn[1].name"},
		{after(`{'name': 'a'}`), "roles[1].dependsOn[0].status"},
		{after(readyA) + `, 'startupPolicy': {'startupPolicyOrder': 'InOrder'}`, "roles[1].dependsOn"},
		{one + `, 'startupPolicy': {}`, "startupPolicy.startupPolicyOrder"},

		{one + `, 'successPolicy': {'operator': 'Most', 'targetReplicatedJobs': ['a', 'z']}`, "successPolicy.operator successPolicy.targetReplicatedJobs[1]"},
		{`'replicatedJobs': [{'name': 'a', 'replicas': 0}, {'name': 'b'}]` + leader, "successPolicy.targetReplicatedJobs"},
		{one + `, 'failurePolicy': {'restartStrategy': 'InPlaceRestart'}`, "failurePolicy.restartStrategy"},
		{one + `, 'failurePolicy': {'restartStrategy': 'Reboot', 'maxRestarts': -1}`, "failurePolicy.restartStrategy failurePolicy.maxRestarts"},
		{one + rules("0", `{}`), "failurePolicy.rules[0].action"},
		{rule(`'name': 'a,b:c_'`), ""},
		{rule(`'name': 'a:'`), "failurePolicy.rules[0].name"},
		{rule(`'name': '` + strings.Repeat("a", 129) + `'`), "failurePolicy.rules[0].name"},
		{rule(`'name': 'failurePolicyRule1'}, {'action': 'FailJobSet'`), "failurePolicy.rules[1].name"},
		{rule(`'targetReplicatedJobs': ['z']`), "failurePolicy.rules[0].targetReplicatedJobs[0]"},
		{rule(`'onJobFailureReasons': ['FailedIndexes', 'Tired']`), "failurePolicy.rules[0].onJobFailureReasons[1]"},
		{rule(`'onJobFailureMessagePatterns': ['(']`), "failurePolicy.rules[0].onJobFailureMessagePatterns[0]"},
		{role(`'replicas': 1024`) + rules("0", `{'action': 'RestartJob'}`), ""},
		{role(`'replicas': 1025`) + rules("0", `{'action': 'RestartJob'}`), "failurePolicy.rules[0].action"},

		{one + `, 'activeDeadlineSeconds': 0, 'ttlSecondsAfterFinished': -1, 'managedBy': 'me'`, "activeDeadlineSeconds ttlSecondsAfterFinished managedBy"},
		{one + `, 'network': {'subdomain': 'a.b'}`, "network.subdomain"},
		{job(pair) + `, 'coordinator': {'replicatedJob': 'a', 'podIndex': 1}`, ""},
		{job(pair) + `, 'coordinator': {'replicatedJob': 'a', 'jobIndex': 1, 'podIndex': 2}`, "coordinator.jobIndex coordinator.podIndex"},
		{job(pair) + `, 'coordinator': {'replicatedJob': 'a'}, 'network': {'subdomain': '` + strings.Repeat("x", 60) + `'}`, "coordinator"},
		{one + `, 'coordinator': {'replicatedJob': 'a'}`, "coordinator.replicatedJob"},

		{one + `, 'extensions': {'backoff': {}, 'roles': {'a': {}}}`, "extensions.backoff extensions.roles[a]"},
		{one + retries + `, 'extensions': {'backoff': {'factorPercent': 1}, 'stop': {'reason': 'a b'}}`, "extensions.backoff.factorPercent extensions.stop.reason"},
		{one + retries + `, 'extensions': {'roles': {'z': {'maxRestarts': -1, 'maxRestartsPerJob': -1}}}`,
			"extensions.roles[z] extensions.roles[z].maxRestarts extensions.roles[z].maxRestartsPerJob"},
	} {
		assert.Equal(t, c[1], refused(t, jobset.Validate("s", parse(t, c[0]))), "%.300s", c[0])
	}
}

func TestTheNameAndTheUIDHaveToFitInTheChildren(t *testing.T) {
	for _, c := range [][3]string{{"", "uid", "metadata.name"}, {"1st", "uid", "roles[0].name"}, {"s", "a/b", "metadata.uid"}} {
		_, err := jobset.New(c[0], c[1], parse(t, one))
		assert.Contains(t, refused(t, err), c[2])
	}
}

func TestARoleHasAtMostFiveDependencies(t *testing.T) {
	var spec jobset.Spec
	var earlier []jobset.Dependency
	for i := range 7 {
		name := fmt.Sprint("r", i)
		spec.ReplicatedJobs = append(spec.ReplicatedJobs, jobset.Role{Name: name, DependsOn: earlier})
		earlier = append(earlier, jobset.Dependency{Name: name, Status: jobset.DependencyReady})
	}
	assert.Equal(t, "roles[6].dependsOn", refused(t, jobset.Validate("s", spec)))
}

func TestUpdates(t *testing.T) {
	job := func(fields string) string {
		return `'replicatedJobs': [{'name': 'a', 'template': {'spec': {` + fields + `}}}]`
	}
	const suspend, size = `, 'suspend': true`, "roles[0].template.spec.parallelism"
	labelled, pair := job(`'template': {'metadata': {'labels': {'x': 'y'}}}`), job(`'parallelism': 2, 'completions': 2`)
	for _, c := range [][3]string{
		{one, one + `, 'successPolicy': {'operator': 'All', 'targetReplicatedJobs': []}, 'network': {}`, ""},
		{pair + retries, pair + retries + suspend + `, 'activeDeadlineSeconds': 5, 'ttlSecondsAfterFinished': 5,
			'coordinator': {'replicatedJob': 'a'}, 'extensions': {'roles': {'a': {'maxRestarts': 5}}}`, ""},
		{one, one + leader + retries + `, 'startupPolicy': {'startupPolicyOrder': 'InOrder'}, 'network': {'subdomain': 'x'}, 'managedBy': 'a.b/c'`,
			"successPolicy failurePolicy startupPolicy network managedBy"},
		{one, one + `, 'activeDeadlineSeconds': 0`, "activeDeadlineSeconds"},
		{one, two, "roles"},
		{two, three, "roles[1]"},
		{one + suspend, job(`'backoffLimit': 1`) + suspend, "roles[0]"},
		{one, labelled, "roles[0].template.spec.template.metadata"},
		{one, labelled + suspend, ""},
		{one + suspend, labelled, ""},
		{one, pair, ""},
		{pair, job(`'parallelism': 1, 'completions': 2`), size},
		{pair, job(`'parallelism': 0, 'completions': 0`), size},
		{job(`'completionMode': 'NonIndexed'`), job(`'completionMode': 'NonIndexed', 'parallelism': 2, 'completions': 2`), size},
	} {
		_, err := newRig(t, c[0]).set.Update(parse(t, c[1]))
		assert.Equal(t, c[2], refused(t, err), c[1])
	}

	r := started(t, one)
	r.succeed("a-0")
	r.step()
	_, err := r.set.Update(parse(t, pair))
	assert.Equal(t, size, refused(t, err))
}
