package reconciler

import (
	"cmp"
	"context"
	"maps"
	"strings"
	"time"
	_ "time/tzdata" // an operator's image often has no zone files

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

// Schedule is the schedule of an owner, whose runs are objects of type R.
type Schedule[R client.Object] struct {
	Settings cronctl.Settings
	// NewRun returns the object for a tick. A copy is created, with the run's name, the
	// owner's namespace, and the tick in the cronctl.ScheduledAnnotation.
	NewRun func(cronctl.Creation) R
	// Status points into the status of the owner.
	Status *kube.CronStatus

	// Invalid, if set, puts the schedule on hold with that message.
	Invalid error
}

// Schedules has a manager run the schedule of each owner of type O. Both O and R must be in its scheme.
//
// describe is called as for [Jobs]. verdict says how a run stands, as jobctl.Status.Verdict does: it
// has ended if the condition's type is Complete, a set's Completed, or Failed. Any LastTransitionTime says when.
func Schedules[O, R client.Object](mgr manager.Manager, describe func(owner O) Schedule[R], verdict func(run R) (jobctl.Condition, bool), options Options) error {
	var (
		owner O
		run   R
	)
	r := &reconciler{options: options, kind: kind{
		owner: empty(owner), child: empty(run),
		read: func(c *child, object client.Object) {
			c.kept = c.owned()
			c.ending = endingOf(verdict(object.(R)))
		},
		step: func(ctx context.Context, s *step) error { return describe(s.edit().(O)).run(ctx, cronStep{s}) },
	}}
	return r.add(mgr)
}

// cronStep is a step for an owner of a schedule.
type cronStep struct{ *step }

func (d Schedule[R]) run(ctx context.Context, s cronStep) error {
	lag, err := s.observe(ctx, !d.Status.Ledger.IsZero())
	if err != nil {
		return err
	}
	cronJob := s.refreshCronJob(d.Settings, d.Status.Status)
	plan, err := cronctl.Reconcile(cronJob, s.runSnapshot(lag))
	if fault := cmp.Or(d.Invalid, err); fault != nil {
		s.held = true
		if !s.setCondition(&d.Status.Conditions, "Ready", false, holdReason(fault), fault.Error()) {
			return nil
		}
		s.event(corev1.EventTypeWarning, holdReason(fault), "The schedule is on hold: "+fault.Error())
		d.Status.NextScheduleTime = time.Time{}
		return s.save(ctx)
	}

	s.storeCronStatus(d.Status, plan)
	if err := s.commit(ctx, len(plan.Create) > 0); err != nil {
		return err
	}
	s.cronJob.Status = plan.Status
	for name, c := range s.pending {
		if c.left(s.key) {
			delete(s.pending, name)
			s.soon(s.key) // for a snapshot without it
		}
	}
	s.announceTicks(plan.Transitions)
	s.wakeAt(plan.Wake)
	deletions := make([]jobctl.Deletion, len(plan.Delete))
	for i, deletion := range plan.Delete {
		deletions[i] = jobctl.Deletion{Name: deletion.Name, Reason: jobctl.Reason(deletion.Reason)}
	}
	return act(ctx, s.step, deletions, plan.Create, func(creation cronctl.Creation) client.Object {
		run, annotations := d.NewRun(creation).DeepCopyObject().(client.Object), map[string]string{}
		maps.Copy(annotations, run.GetAnnotations())
		maps.Copy(annotations, cronJob.Stamp(creation).Metadata.Annotations)
		run.SetName(creation.Name)
		run.SetAnnotations(annotations)
		return run
	}, plan.Release)
}

// refreshCronJob keeps the loaded schedule. It also keeps the status, if someone has put back an
// older one, whose ticks would run again.
func (s cronStep) refreshCronJob(settings cronctl.Settings, stored cronctl.Status) cronctl.CronJob {
	c := &s.cronJob
	c.Name, c.UID, c.Created = s.key.Name, string(s.key.uid), s.object.GetCreationTimestamp().Time
	c.Spec.Settings, c.Deleting = settings, s.object.GetDeletionTimestamp() != nil
	// An older status can have the same last tick, with its run still to be created. Once this reconciler has
	// saved a status, no newer one comes from anywhere else.
	order := stored.LastScheduleTime.Compare(c.Status.LastScheduleTime)
	if order > 0 || order == 0 && (s.latest == nil || stored.Err() != nil) || c.Status.Err() != nil {
		c.Status = stored
	}
	*c = c.Load()
	return *c
}

// runSnapshot lists a run that has gone once more, so that even one which was never seen is not created again.
func (s cronStep) runSnapshot(lag time.Duration) cronctl.Snapshot {
	snapshot := cronctl.Snapshot{Now: time.Now(), Lag: lag, Monotonic: true}
	for _, c := range s.pending {
		run := cronctl.Run{
			Name: c.Name, UID: string(c.UID), Started: c.CreationTimestamp.Time,
			Deleting: c.gone || c.DeletionTimestamp != nil, Released: c.gone || c.finalizer == "", Disowned: c.owner != s.key,
		}
		list := &snapshot.Running
		if c.ending != nil {
			list, run.Finished = &snapshot.Failed, c.ending.LastTransitionTime
			if c.ending.Type != jobctl.Failed {
				list = &snapshot.Succeeded
			}
		}
		*list = append(*list, run)
	}
	return snapshot
}

// endingOf returns a run's verdict if that ends it, and otherwise nil.
func endingOf(verdict jobctl.Condition, judged bool) *jobctl.Condition {
	if judged && (verdict.Type == jobctl.Complete || verdict.Type == jobset.Completed || verdict.Type == jobctl.Failed) {
		return &verdict
	}
	return nil
}

// storeCronStatus tells of skipped ticks in the write that skips them. An event could be lost in a crash.
func (s cronStep) storeCronStatus(status *kube.CronStatus, plan cronctl.Plan) {
	status.Status, status.Running = plan.Status, int32(len(plan.Status.Active))
	switch plan.Wait {
	case "", cronctl.ReasonAlreadyActive, cronctl.ReasonRunsUnseen:
		s.setCondition(&status.Conditions, "Ready", true, string(cronctl.ReasonScheduled), "")
	default:
		var message string
		if _, err := s.cronJob.Schedule(); err != nil {
			message = err.Error()
		}
		s.setCondition(&status.Conditions, "Ready", false, string(plan.Wait), message)
	}
	var reason cronctl.Reason
	var skipped []string
	for _, t := range plan.Transitions {
		if t.Type == cronctl.Skipped || t.Type == cronctl.Withdrawn {
			reason, skipped = t.Reason, append(skipped, t.Message+" ("+string(t.Reason)+")")
		}
	}
	if len(skipped) > 0 {
		meta.RemoveStatusCondition(&status.Conditions, "Skipped") // so that it has the time of this skip
		s.setCondition(&status.Conditions, "Skipped", true, string(reason), strings.Join(skipped, "; "))
	}
}

func (s cronStep) announceTicks(transitions []cronctl.Transition) {
	for _, t := range transitions {
		if t.Count > 0 {
			ticks.WithLabelValues(string(t.Type), string(t.Reason)).Add(float64(t.Count))
		}
		switch {
		case t.Type == cronctl.Planned: // its creation is the event
		case t.Type == cronctl.Suspended, t.Type == cronctl.Resumed, t.Type == cronctl.Rescheduled, t.Reason == cronctl.ReasonSucceeded:
			s.event(corev1.EventTypeNormal, string(t.Reason), string(t.Type)+": "+t.Message)
		default:
			s.event(corev1.EventTypeWarning, string(t.Reason), string(t.Type)+": "+t.Message)
		}
	}
}
