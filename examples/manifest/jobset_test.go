package manifest_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/examples/manifest"
)

const jobSet = `apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: train
  annotations: {jobplan/extensions: '{"roles": {"workers": {"maxRestarts": 2}}}'}
spec:
  failurePolicy: {maxRestarts: 1}
  volumeClaimPolicies: [{templates: [{metadata: {name: data}}]}]
  replicatedJobs:
  - name: workers
    template:
      metadata:
        annotations: {jobplan/extensions: '{"runTimeoutSeconds": 5}'}
      spec:
        template:
          spec:
            containers: [{name: c, command: [work]}]
`

func TestAJobSetIsReadWithItsExtensionsAndDefaults(t *testing.T) {
	o := parse(t, jobSet+"status: {restarts: 1, terminalState: Failed}\n").Objects[0]
	assert.EqualValues(t, 2, *o.JobSet.Extensions.Roles["workers"].MaxRestarts)
	assert.EqualValues(t, 5, *o.JobSet.ReplicatedJobs[0].Template.Spec.Extensions.RunTimeoutSeconds)
	require.Len(t, o.Pods(), 1)
	assert.Equal(t, []string{"work"}, o.RolePods[0].Spec.Containers[0].Command)

	text, err := json.Marshal(o)
	require.NoError(t, err)
	for _, want := range []string{`"replicas":1`, `"restartPolicy":"OnFailure"`, `"restartStrategy":"Recreate"`, `"volumeClaimPolicies":[{"templates":[{"metadata":{"name":"data"}}]}]`} {
		assert.Contains(t, string(text), want)
	}
	again, err := json.Marshal(parse(t, string(text)).Objects[0])
	require.NoError(t, err)
	assert.JSONEq(t, string(text), string(again))
}

func TestAJobSetsFaultsNameLineAndField(t *testing.T) {
	const role = "spec.replicatedJobs[0]"
	for _, c := range []struct{ old, new, line, want string }{
		{"v1alpha2", "v1", "1", `apiVersion: must be jobset.x-k8s.io/v1alpha2, not "jobset.x-k8s.io/v1"`},
		{"{maxRestarts: 1}", "{maxRestart: 1}", "7", "spec.failurePolicy.maxRestart: unknown field: did you mean maxRestarts?"},
		{"{maxRestarts: 1}", "{restartStrategy: InPlaceRestart}", "7", "spec.failurePolicy.restartStrategy: cannot be InPlaceRestart"},
		{"failurePolicy: {maxRestarts: 1}", "replicas: 2", "7", "spec.replicas: unknown field: it belongs in an item of replicatedJobs"},
		{"failurePolicy: {maxRestarts: 1}", "extensions: {}", "7", "spec.extensions: unknown field: extensions go in the annotation"},
		{"- name: workers", "- name: workers\n    parallelism: 2", "11", role + ".parallelism: unknown field: it belongs in a role's template.spec"},
		{`{"workers"`, `{"worker"`, "5", "metadata.annotations[jobplan/extensions].roles[worker]: must have the name of a role"},
		{`Seconds": 5`, `Seconds": 0`, "13", role + ".template.metadata.annotations[jobplan/extensions].runTimeoutSeconds: must be at least 1"},
		{"name: c, ", "", "17", role + ".template.spec.template.spec.containers[0].name: is required"},
		{"  - name: workers", "  - name: first\n  - name: workers", "10", role + ".template.spec.template.spec: is required"},
	} {
		_, err := manifest.Parse("f.yaml", []byte(edit(jobSet, c.old, c.new)))
		assert.ErrorContains(t, err, "f.yaml:"+c.line+`: JobSet "train": `+c.want) //nolint:testifylint // show every case that fails
	}
}
