package reconciler

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

// Set is the set of Jobs of an owner.
type Set struct {
	Settings jobset.Settings
	Roles    []Role
	// Status points into the status of the owner.
	Status *kube.SetStatus

	// Invalid, if set, puts the set on hold with that message.
	Invalid error
}

// Role is a [jobset.Role] with a whole template.
type Role struct {
	Name, GroupName string
	Replicas        *int32
	DependsOn       []jobset.Dependency
	Template        batchv1.JobTemplateSpec
}

// Sets has a manager run the set of each owner of type O, which must be in its scheme. The set's
// children are batch/v1 Jobs. describe is called as for [Jobs].
func Sets[O client.Object](mgr manager.Manager, describe func(owner O) Set, options Options) error {
	var owner O
	r := &reconciler{options: options, kind: kind{
		owner: empty(owner), child: new(batchv1.Job),
		propagation: metav1.DeletePropagationForeground, // an attempt keeps its name until its Pods have gone
		read: func(c *child, object client.Object) {
			c.kept = c.owned()
			if job := object.(*batchv1.Job); c.kept {
				c.inSet = new(kube.Child(job))
				if end, ended := kube.Ending(job); ended {
					c.ending = &end
				}
			}
		},
		step: func(ctx context.Context, s *step) error { return setStep{s, describe(s.edit().(O))}.run(ctx) },
	}}
	return r.add(mgr)
}

// setStep is a step for an owner of a set.
type setStep struct {
	*step
	Set
}

func (s setStep) run(ctx context.Context) error {
	if namesAnother(s.Settings.ManagedBy) {
		s.held = true
		return nil
	}
	lag, err := s.observe(ctx, !s.Status.Ledger.IsZero())
	if err != nil {
		return err
	}
	if err := s.checkTakenNames(ctx); err != nil {
		return err
	}
	set, invalid := s.jobSet()
	plan, err := jobset.Reconcile(set, s.snapshot(lag))
	fault := cmp.Or(s.Invalid, invalid, err)
	if fault == nil {
		s.Status.Set(plan.Status, s.object.GetGeneration())
	}
	news := s.setProgress(&s.Status.Conditions, plan.Status, plan.Wait, fault)
	s.held, s.finished = fault != nil, set.Status.Finished()
	if err := s.commit(ctx, !s.held && len(plan.Create) > 0); err != nil {
		return err
	}
	if s.held {
		if news {
			s.event(corev1.EventTypeWarning, holdReason(fault), "The set is on hold: "+fault.Error())
		}
		return nil
	}

	for name, c := range s.pending {
		if c.gone {
			delete(s.pending, name)
			s.soon(s.key) // for a snapshot without it
		}
	}
	s.announce(plan.Transitions)
	s.wakeAt(plan.Wake)
	return s.carryOut(ctx, set, plan)
}

// jobSet returns the set as the planner has it.
func (s setStep) jobSet() (jobset.JobSet, error) {
	spec := jobset.Spec{Settings: s.Settings}
	var faults []error
	for _, role := range s.Roles {
		template := jobset.JobTemplate{Metadata: jobset.TemplateMetadata{Labels: role.Template.Labels, Annotations: role.Template.Annotations}}
		var err error
		template.Spec, err = kube.JobSpec(&batchv1.Job{ObjectMeta: role.Template.ObjectMeta, Spec: role.Template.Spec})
		faults = append(faults, err)
		spec.ReplicatedJobs = append(spec.ReplicatedJobs, jobset.Role{
			Name: role.Name, GroupName: role.GroupName, Replicas: role.Replicas, DependsOn: role.DependsOn, Template: template,
		})
	}
	set, err := jobset.New(s.key.Name, string(s.key.uid), spec)
	set.Namespace, set.Status, set.Deleting = s.key.Namespace, s.Status.JobSet(), s.object.GetDeletionTimestamp() != nil
	return set, errors.Join(append(faults, err)...)
}

// checkTakenNames forgets others' Jobs that had a child's name and have gone. No change to those brings a step.
func (s setStep) checkTakenNames(ctx context.Context) error {
	for name, c := range s.pending {
		if c.owner == s.key {
			continue
		}
		switch err := s.api.Get(ctx, c.name(), new(batchv1.Job)); {
		case apierrors.IsNotFound(err), s.Status.TerminalState != "":
			delete(s.pending, name)
		case err != nil:
			return err
		default:
			s.queue.AddAfter(s.key, 5*time.Second)
		}
	}
	return nil
}

// snapshot lists a child that has gone once more, so that its attempt is not made again even if it was never seen.
func (s setStep) snapshot(lag time.Duration) jobset.Snapshot {
	snapshot := jobset.Snapshot{Now: time.Now(), Lag: lag, Monotonic: true}
	for _, c := range s.pending {
		listed := jobset.Child{Ref: jobset.Ref{Name: c.Name}, Disowned: true}
		if c.owner == s.key {
			listed = *c.inSet
			listed.Deleting, listed.Released = listed.Deleting || c.gone, c.gone || c.finalizer == ""
		}
		if !c.gone || listed.Disowned || listed.Attempt > 0 { // or a Job that had lost its attempt would hold the set for ever
			snapshot.Children = append(snapshot.Children, listed)
		}
	}
	return snapshot
}

// carryOut can go by names, since the next attempt under a name is created only once a step has seen the last one go.
func (s setStep) carryOut(ctx context.Context, set jobset.JobSet, plan jobset.Plan) error {
	var deletions []jobctl.Deletion
	for _, d := range plan.Delete {
		deletions = append(deletions, jobctl.Deletion{Name: d.Name, Reason: d.Reason})
	}
	var releases []string
	for _, child := range plan.Release {
		releases = append(releases, child.Name)
	}
	newJob := func(c jobset.Creation) client.Object {
		role := slices.IndexFunc(s.Roles, func(role Role) bool { return role.Name == c.Role })
		return kube.StampJob(&s.Roles[role].Template, set, c)
	}
	err := errors.Join(
		inBatches(plan.Update, new(widestBatch), func(u jobset.Update) error { return s.update(ctx, set, u) }),
		act(ctx, s.step, deletions, plan.Create, newJob, releases),
	)
	if err == nil && plan.Expired {
		return s.deleteExpired(ctx)
	}
	return err
}

// update suspends, resumes or resizes a child. Kubernetes takes no other change to a Job that has started.
func (s setStep) update(ctx context.Context, set jobset.JobSet, u jobset.Update) error {
	change := jobctl.Settings{Suspend: new(u.Reason == jobset.ReasonSuspended)}
	if u.Reason == jobset.ReasonResized {
		spec := set.Stamp(u.Creation).Spec
		change = jobctl.Settings{Parallelism: spec.Parallelism, Completions: spec.Completions}
	}
	c := s.pending[u.Name]
	spec, _ := json.Marshal(change) // never fails
	patch := fmt.Appendf(nil, `{"metadata": {"resourceVersion": %q}, "spec": %s}`, c.ResourceVersion, spec)
	err := countWrite("update", s.api.Patch(ctx, c.DeepCopy(), client.RawPatch(types.MergePatchType, patch)))
	if err == nil || outdated(err) {
		return nil
	}
	s.event(corev1.EventTypeWarning, "FailedUpdate", "Error updating: "+err.Error())
	return err
}

func (s setStep) announce(transitions []jobctl.Transition) {
	for _, t := range transitions {
		kind := corev1.EventTypeNormal
		if t.Type == jobset.Failed || t.Type == jobset.RestartingJobSet || t.Type == jobset.RestartingJob {
			kind = corev1.EventTypeWarning
		}
		s.event(kind, string(t.Reason), string(t.Type)+": "+t.Message)
	}
}
