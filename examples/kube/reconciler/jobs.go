package reconciler

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/jobctl"
)

// Job is one Job of an owner.
type Job struct {
	// Name tells the Job from the owner's others, and follows the owner's name in those of its
	// Pods. An only Job needs none.
	Name     string
	Settings jobctl.Settings
	// Template's restart policy is Never if it has none.
	Template corev1.PodTemplateSpec
	// Status points into the status of the owner.
	Status *kube.JobStatus

	// Share, if set, limits the Job's Pods, and has its status show their demand. Keep it in the
	// owner, since nothing else brings a step when it changes.
	Share *jobctl.Share
	// Invalid, if set, puts the Job on hold with that message.
	Invalid error
}

// Jobs has a manager run the Jobs of each owner of type O, which must be in its scheme.
//
// describe is called at each step, with a copy of the owner. It may change the copy's
// status: that is saved in one write with the statuses of all the Jobs, before anything is
// done. The Pods of a Job that it no longer lists are deleted. The owner is deleted once
// all of its Jobs have outlived a ttlSecondsAfterFinished.
func Jobs[O client.Object](mgr manager.Manager, describe func(owner O) []Job, options Options) error {
	var owner O
	read := func(_ context.Context, s *step) (jobs []*job, edited bool, err error) {
		described := describe(s.edit().(O))
		for _, d := range described {
			if namesAnother(d.Settings.ManagedBy) {
				return nil, false, errNotOurs
			}
			jobs = append(jobs, d.read(s, len(described)))
		}
		return jobs, !equality.Semantic.DeepEqual(s.object, s.next), nil
	}
	return newJobReconciler(empty(owner), read, options).add(mgr)
}

func namesAnother(managedBy *string) bool { return managedBy != nil && *managedBy != kube.ManagedBy }

// ledgerBudget is for all the Jobs of an owner. etcd stores 1.5 MiB in an object.
const ledgerBudget = 512 << 10

func (d *Job) read(s *step, jobs int) *job {
	name, uid := s.key.Name, string(s.key.uid)
	if d.Name != "" { // clusters store both, so they can never change
		name, uid = name+"-"+d.Name, fmt.Sprintf("%s-%.8x", uid, sha256.Sum256([]byte(d.Name)))
	}
	d.Template.Spec.RestartPolicy = cmp.Or(d.Template.Spec.RestartPolicy, corev1.RestartPolicyNever)
	planned, err := jobctl.New(name, uid, jobctl.Spec{Settings: d.Settings, Template: kube.Template(&d.Template)})
	planned.Status, planned.Deleting, planned.LedgerBudget = d.Status.Job(), s.object.GetDeletionTimestamp() != nil, ledgerBudget/jobs
	return &job{Job: planned, name: d.Name, template: &d.Template, share: d.Share, fault: cmp.Or(d.Invalid, err), place: customStatus{s, d.Status}, expires: true}
}

// customStatus is where a custom resource keeps the status of a Job.
type customStatus struct {
	*step
	status *kube.JobStatus
}

func (s customStatus) store(j *job) { s.status.Set(j.plan.Status, s.object.GetGeneration()) }

func (s customStatus) explain(j *job) bool {
	news := s.setProgress(&s.status.Conditions, j.plan.Status, j.plan.Wait, j.fault)
	if j.fault != nil { // its Pods run on
		return news
	}
	var share kube.ShareStatus
	if j.share != nil {
		share = kube.ShareStatus{Demand: int32(j.plan.Demand), MinShare: int32(j.plan.MinShare), InUse: int32(j.plan.InUse)}
	}
	news, s.status.Share = news || share != s.status.Share, share
	return news
}
