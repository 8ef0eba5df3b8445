package conformance

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

func setContests() (all []contest) {
	for _, size := range []struct{ children, ratio int }{{10, 30}, {1000, 300}} {
		all = append(all, contest{fmt.Sprintf("idle JobSet, %s children", commas(size.children)), size.children > 10, func(t *testing.T) lineup {
			return setContest(t, size.children, size.ratio)
		}})
	}
	return all
}

// setContest has a launcher and its workers, all ready, and listed in random order.
func setContest(t *testing.T, children, ratio int) lineup {
	template := batchv1.JobTemplateSpec{Spec: batchv1.JobSpec{
		Parallelism: ptr.To[int32](4), Completions: ptr.To[int32](4), CompletionMode: ptr.To(batchv1.IndexedCompletion), Template: plainTemplate()}}
	o := newOurSets(&v1alpha2.JobSet{ObjectMeta: metav1.ObjectMeta{Name: "training", Namespace: namespace, UID: "0b6a3c52-7c1e-4f0d-9a55-3d1f6c2e8b47"}, Spec: v1alpha2.JobSetSpec{
		ReplicatedJobs: []v1alpha2.ReplicatedJob{
			{Name: "launcher", GroupName: "default", Replicas: 1, Template: template},
			{Name: "workers", GroupName: "default", Replicas: int32(children - 1), Template: template},
		},
		SuccessPolicy: &v1alpha2.SuccessPolicy{Operator: v1alpha2.OperatorAll, TargetReplicatedJobs: []string{"launcher"}},
		FailurePolicy: &v1alpha2.FailurePolicy{MaxRestarts: 3},
		Network:       &v1alpha2.Network{EnableDNSHostnames: ptr.To(true)},
	}}, jobset.Reconcile)
	o.settle()
	objects := sortedJobs(o.jobs)
	diceFor(0, "order").Shuffle(len(objects), func(i, j int) { objects[i], objects[j] = objects[j], objects[i] })
	snapshot, jobs := jobset.Snapshot{Now: epoch}, []jobctl.Job{}
	for _, job := range objects {
		job.Status.Active, job.Status.Ready = 4, ptr.To[int32](4)
		snapshot.Children, jobs = append(snapshot.Children, childOf(job)), append(jobs, must(kube.Job(job)))
	}
	o.settle()
	set := setOf(o.set)
	require.NoError(t, json.Unmarshal(o.status, &set.Status))
	require.Equal(t, jobset.Plan{Status: set.Status}, must(jobset.Reconcile(set, snapshot)))

	sync, writes := newSetReconciler(&setClient{setCluster: o.setCluster, list: func() []*batchv1.Job { return objects }}), o.writes
	sync()
	require.Equal(t, writes, o.writes, "upstream has nothing to do either, and agrees with the status")

	describing := func(describe func(i int) jobset.Child) timer {
		return repeat(func(int) {
			for i := range snapshot.Children {
				snapshot.Children[i] = describe(i)
			}
			sink += len(must(jobset.Reconcile(set, snapshot)).Create)
		})
	}
	return lineup{
		ours: []entry{
			{contender{"", repeat(func(int) { sink += len(must(jobset.Reconcile(set, snapshot)).Create) })}, ratio, nil},
			{contender{", describing each Job", describing(func(i int) jobset.Child { return jobset.ChildOf(jobs[i], 1) })}, 2, nil},
			{contender{", converting all", describing(func(i int) jobset.Child { return childOf(objects[i]) })}, 2, nil},
		},
		peers: []contender{{"JobSet's sync", repeat(func(int) { sync() })}},
	}
}
