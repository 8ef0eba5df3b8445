package conformance

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

type setPlanner func(jobset.JobSet, jobset.Snapshot) (jobset.Plan, error)

// ourSets is jobplan at work in a cluster. It keeps nothing but the status, as JSON.
type ourSets struct {
	*setCluster
	planner setPlanner
	status  []byte
	// released stands in for the Jobs' finalizers, by UID, and judged has the Jobs whose verdict was seen.
	released, judged map[string]bool
}

func newOurSets(set *v1alpha2.JobSet, planner setPlanner) *ourSets {
	return &ourSets{newSetCluster(set), planner, []byte("{}"), map[string]bool{}, map[string]bool{}}
}

// setOf reads a stored set, which has to be valid.
func setOf(object *v1alpha2.JobSet) jobset.JobSet {
	var spec jobset.Spec
	check(json.Unmarshal([]byte(asJSON(object.Spec)), &spec))
	for i, role := range object.Spec.ReplicatedJobs {
		spec.ReplicatedJobs[i].Replicas = &role.Replicas // upstream's type leaves a 0 out
	}
	set := must(jobset.New(object.Name, string(object.UID), spec))
	set.Namespace = object.Namespace
	return set
}

func childOf(job *batchv1.Job) jobset.Child {
	return jobset.ChildOf(must(kube.Job(job)), int32(must(strconv.Atoi(job.Annotations[jobset.AttemptKey]))))
}

// settle decides until a plan changes nothing.
func (o *ourSets) settle() {
	set := setOf(o.set)
	for rounds, writes := 0, -1; writes != o.writes && rounds < 20; rounds++ {
		writes, set.Status = o.writes, jobset.Status{}
		check(json.Unmarshal(o.status, &set.Status))
		snapshot := jobset.Snapshot{Now: o.now}
		for _, job := range slices.Concat(sortedJobs(o.jobs), sortedJobs(o.removed)) {
			child := childOf(job)
			child.Released = o.released[string(job.UID)]
			if o.removed[job.Name] == job && child.Released {
				delete(o.removed, job.Name)
			} else {
				snapshot.Children, o.judged[string(job.UID)] = append(snapshot.Children, child), child.Verdict != ""
			}
		}
		o.apply(set, must(o.planner(set, snapshot)))
	}
	o.set.Status = v1alpha2.JobSetStatus{}
	check(json.Unmarshal(o.status, &o.set.Status))
}

func (o *ourSets) apply(set jobset.JobSet, plan jobset.Plan) {
	o.status, o.wake, o.expired = []byte(asJSON(plan.Status)), plan.Wake, plan.Expired
	for _, d := range plan.Delete {
		o.delete(d.Name)
	}
	for _, u := range plan.Update {
		job := o.jobs[u.Name].DeepCopy()
		check(kube.SetJobSpec(job, must(set.Revise(must(kube.Job(job)), u)).Spec))
		o.update(job)
	}
	for _, c := range plan.Create {
		if o.jobs[c.Name] == nil {
			o.create(newChild(o.set, set.Stamp(c), c))
		}
	}
	for _, ref := range plan.Release {
		for _, job := range []*batchv1.Job{o.jobs[ref.Name], o.removed[ref.Name]} {
			if job != nil {
				o.released[string(job.UID)] = true
				o.writes++
			}
		}
	}
}

// newChild adds to a stamp what is the caller's: the rest of the Pod template.
func newChild(set *v1alpha2.JobSet, stamp jobset.Stamp, c jobset.Creation) *batchv1.Job {
	job := &batchv1.Job{Spec: *roleIn(set, c.Role).Template.Spec.DeepCopy()}
	job.Name, job.Namespace, job.Labels, job.Annotations = c.Name, set.Namespace, stamp.Metadata.Labels, stamp.Metadata.Annotations
	check(kube.SetJobSpec(job, stamp.Spec))
	job.Spec.Template.Annotations, job.Spec.Template.Spec.Subdomain = maps.Clone(stamp.Marks), stamp.Subdomain
	return job
}

func roleIn(set *v1alpha2.JobSet, name string) *v1alpha2.ReplicatedJob {
	return &set.Spec.ReplicatedJobs[slices.IndexFunc(set.Spec.ReplicatedJobs, func(r v1alpha2.ReplicatedJob) bool { return r.Name == name })]
}

func TestASetComesBackWholeFromKubernetesConverter(t *testing.T) {
	type resource struct {
		Spec   jobset.Spec   `json:"spec"`
		Status jobset.Status `json:"status,omitzero"`
	}
	for seed := range uint64(20) {
		o := newOurSets(drawSet(diceFor(seed, "set")), jobset.Reconcile)
		o.settle()
		given, again := resource{Spec: setOf(o.set).Spec}, resource{}
		require.NoError(t, json.Unmarshal(o.status, &given.Status))
		fields := must(runtime.DefaultUnstructuredConverter.ToUnstructured(&given))
		require.JSONEq(t, asJSON(given), asJSON(fields))
		require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &again))
		require.Equal(t, given, again)
	}
}
