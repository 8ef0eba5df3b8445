package jobset_test

import (
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

func TestAStampSaysWhereInTheSetAChildIs(t *testing.T) {
	r := newRig(t, `'coordinator': {'replicatedJob': 'c', 'jobIndex': 1, 'podIndex': 2}, 'network': {'subdomain': 'net'}, 'replicatedJobs': [
		{'name': 'a', 'replicas': 2, 'groupName': 'g'}, {'name': 'b', 'replicas': 4},
		{'name': 'c', 'replicas': 3, 'groupName': 'g', 'template': {
			'metadata': {'labels': {'team': 'x', 'jobset.sigs.k8s.io/job-index': '9'}}, 'spec': {'completions': 3, 'suspend': true}}}]`)
	r.set.Namespace = "ns"
	stamp := r.set.Stamp(jobset.Creation{Ref: jobset.Ref{Name: "s-c-1", Attempt: 7}, Role: "c", Index: 1, Restarts: 4, JobRestarts: 2})

	marks := map[string]string{}
	for key, value := range map[string]string{
		"jobset-name": "s", "jobset-uid": "uid", "replicatedjob-name": "c", "replicatedjob-replicas": "3", "job-index": "1",
		"global-replicas": "9", "job-global-index": "7", "group-name": "g", "group-replicas": "5", "job-group-index": "3",
		"restart-attempt": "4", "job-restart-attempt": "2", "coordinator": "s-c-1-2.net", "job-key": "a405e408d3be06fc0efc60d915925702bf06b0c1",
	} {
		marks["jobset.sigs.k8s.io/"+key] = value
	}
	with := func(key, value string) map[string]string {
		pairs := maps.Clone(marks)
		pairs[key] = value
		return pairs
	}
	assert.Equal(t, marks, stamp.Marks)
	assert.Equal(t, marks, stamp.Spec.Template.Metadata.Labels)
	assert.Equal(t, jobset.TemplateMetadata{Labels: with("team", "x"), Annotations: with(jobset.AttemptKey, "7")}, stamp.Metadata)
	assert.Equal(t, "net", stamp.Subdomain)
	assert.Equal(t, "6f8af74728c84a2aacc093029876980b", stamp.UID, "callers store it")
	assert.False(t, *stamp.Spec.Suspend)
	assert.Len(t, r.set.Spec.ReplicatedJobs[2].Template.Metadata.Labels, 2)
	assert.Zero(t, r.set.Stamp(jobset.Creation{Role: "z"}))
}

func TestPodsHaveASubdomainUnlessHostnamesAreOff(t *testing.T) {
	creation := jobset.Creation{Role: "a"}
	assert.Equal(t, "s", newRig(t, one).set.Stamp(creation).Subdomain)
	assert.Empty(t, newRig(t, one+`, 'network': {'enableDNSHostnames': false}`).set.Stamp(creation).Subdomain)
}

func TestAResumedChildHasOnlyTheLabelsThatItsTemplateNowHas(t *testing.T) {
	spec := func(label, size, suspend string) string {
		return `'suspend': ` + suspend + `, 'replicatedJobs': [{'name': 'a', 'template': {'spec': {'parallelism': ` + size +
			`, 'completions': ` + size + `, 'template': {'metadata': {'labels': {'` + label + `': 'x'}}}}}}]`
	}
	r := newRig(t, spec("old", "2", "false"))
	r.step()
	stamp := r.set.Stamp(r.plan.Create[0])
	job, err := jobctl.New("s-a-0", stamp.UID, stamp.Spec)
	require.NoError(t, err)

	for _, next := range []string{spec("new", "2", "true"), spec("new", "3", "false"), spec("new", "4", "false")} {
		r.edit(func(s *jobset.Spec) { *s = parse(t, next) })
		r.Children = []jobset.Child{jobset.ChildOf(job, 1)}
		r.step()
		job, err = r.set.Revise(job, r.plan.Update[0])
		require.NoError(t, err)
		assert.Equal(t, r.set.Spec.Suspend, job.Spec.Suspend)
		assert.Equal(t, r.set.Spec.ReplicatedJobs[0].Template.Spec.Completions, job.Spec.Parallelism)
	}
	assert.Contains(t, job.Spec.Template.Metadata.Labels, "new")
	assert.NotContains(t, job.Spec.Template.Metadata.Labels, "old")
}

func TestAChildIsReadyWhenAsManyPodsAreAsRunAtOnce(t *testing.T) {
	for settings, pods := range map[string]int32{
		``: 1, `'parallelism': 3`: 3, `'completions': 5`: 1, `'parallelism': 3, 'completions': 5`: 3, `'parallelism': 3, 'completions': 2`: 2,
		`'parallelism': 4, 'completions': 9, 'extensions': {'indexes': '1,5'}`: 2,
	} {
		job := jobctl.Job{Spec: parse(t, `'replicatedJobs': [{'template': {'spec': {`+settings+`}}}]`).ReplicatedJobs[0].Template.Spec}
		job.Status.Ready = pods - 1
		assert.False(t, jobset.ChildOf(job, 1).Ready, settings)
		job.Status.Succeeded = 1
		assert.True(t, jobset.ChildOf(job, 1).Ready, settings)
	}
}

func TestAChildsOutcomeDatesFromItsFirstVerdict(t *testing.T) {
	job := jobctl.Job{Name: "s-a-0", Deleting: true}
	job.Status.Conditions = []jobctl.Condition{
		{Type: jobctl.FailureTarget, Status: jobctl.True, LastTransitionTime: noon},
		{Type: jobctl.Failed, Status: jobctl.True, Reason: "Why", Message: "How", LastTransitionTime: noon.Add(time.Minute)},
	}
	assert.Equal(t, jobset.Child{
		Ref: jobset.Ref{Name: "s-a-0", Attempt: 2}, Verdict: jobctl.Failed, Reason: "Why", Message: "How", Decided: noon,
		Parallelism: 1, Completions: 1, Deleting: true,
	}, jobset.ChildOf(job, 2))
}
