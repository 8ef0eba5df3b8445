package reconciler

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/jobctl"
)

// jobAnnotation on a Pod holds the Name of its Job, if that has one.
const jobAnnotation = "jobplan/job"

// job is one Job of an owner, during one step.
type job struct {
	jobctl.Job
	*jobMemory
	name     string
	template *corev1.PodTemplateSpec
	share    *jobctl.Share
	place    statusPlace
	// expires says that no other controller sees to the time to live.
	expires bool

	// A Job has a plan, or the fault that keeps it on hold.
	plan  jobctl.Plan
	fault error
}

// jobStep is a step for an owner of Jobs.
type jobStep struct {
	*step
	jobs   []*job
	byName map[string]*job
}

// statusPlace is where a kind of owner keeps a Job's status. Both methods edit the step's next owner.
type statusPlace interface {
	// explain sets the condition that says how the Job stands, and reports whether that is news.
	explain(*job) bool
	// store puts in the status of the Job's plan.
	store(*job)
}

// jobReader returns the Jobs of a step's owner, and whether it has edited the status.
type jobReader func(context.Context, *step) (jobs []*job, edited bool, err error)

var errNotOurs = errors.New("another controller manages the owner")

func newJobReconciler(owner client.Object, read jobReader, options Options) *reconciler {
	r, adopters := &reconciler{options: options}, new(adopters)
	r.kind = kind{
		owner: owner, child: new(corev1.Pod), read: readPod,
		orphanChanged: func(c *child) { adopters.wake(r, c) },
		step: func(ctx context.Context, s *step) error {
			jobs, edited, err := read(ctx, s)
			if errors.Is(err, errNotOurs) {
				s.held = true
				return nil
			}
			if err == nil {
				err = jobStep{s, jobs, map[string]*job{}}.run(ctx, edited, adopters)
			}
			return err
		},
	}
	return r
}

// readPod keeps the Pods that are at work, and those that could be adopted. One that has ended
// and been released is dropped, so nothing grows with a Job's completions.
func readPod(c *child, object client.Object) {
	pod, now := object.(*corev1.Pod), time.Now()
	c.pod, c.job = kube.ReadPod(pod, now), pod.Annotations[jobAnnotation]
	c.kept = c.owned() && !c.ended() || c.orphan()
	if c.kept || c.finalizer != "" {
		c.Labels = pod.Labels
	}
	if !c.ended() && c.DeletionTimestamp == nil {
		c.startNote = kube.StartNote(pod, now)
	}
}

func (s jobStep) run(ctx context.Context, edited bool, adopters *adopters) error {
	started := false
	s.finished = len(s.jobs) > 0
	for _, j := range s.jobs {
		if s.byName[j.name] != nil {
			return fmt.Errorf("two Jobs have the name %q", j.name)
		}
		if s.jobMemories[j.name] == nil {
			s.jobMemories[j.name] = &jobMemory{owner: s.key, adopters: adopters}
		}
		s.byName[j.name], j.jobMemory = j, s.jobMemories[j.name]
		started = started || !j.Status.Finished() && (j.fault != nil || !j.Status.Ledger.IsZero())
		s.finished = s.finished && j.Status.Finished()
	}
	s.forgetUnlisted()
	lag, err := s.observe(ctx, started)
	if err != nil {
		return err
	}
	unlisted := s.updatePods()
	if err := s.claim(ctx); err != nil {
		return err
	}
	mustBeFresh := len(unlisted) > 0
	for _, j := range s.jobs {
		if j.fault == nil {
			snapshot := j.pods.Snapshot(&j.Job, time.Now(), lag)
			snapshot.Share = j.share
			j.plan, j.fault = jobctl.Reconcile(j.Job, snapshot)
		}
		if errors.Is(j.fault, jobctl.ErrStaleStatus) { // if the status is the latest, an older ledger has been put back
			if err := s.confirm(ctx); err != nil {
				return err
			}
		}
		mustBeFresh = mustBeFresh || len(j.plan.Create) > 0
	}
	if err := s.saveJobs(ctx, edited, mustBeFresh); err != nil {
		return err
	}
	s.dropPending()

	errs := []error{s.remove(ctx, unlisted)}
	for _, j := range s.jobs {
		s.announce(j)
		s.wakeAt(j.plan.Wake)
		errs = append(errs, act(ctx, s.step, j.plan.Delete, j.plan.Create, j.newPod, j.plan.Release))
	}
	return errors.Join(append(errs, s.noteStarts(ctx), s.expire(ctx))...)
}

// countsInterval is the least time between two writes that only show how many Pods are
// active, ready and terminating. No decision reads those.
const countsInterval = time.Second

// saveJobs stores the statuses of all the Jobs in one conditional write.
func (s jobStep) saveJobs(ctx context.Context, changed, mustBeFresh bool) error {
	recounted := false
	for _, j := range s.jobs {
		news := j.place.explain(j)
		if j.fault != nil {
			s.held = true
			if news {
				s.event(corev1.EventTypeWarning, holdReason(j.fault), j.message("The Job is on hold: "+j.fault.Error()))
			}
		}
		before, after := j.Status, &j.plan.Status
		before.Active, before.Ready, before.Terminating = after.Active, after.Ready, after.Terminating
		changed, recounted = changed || news || j.plan.Changed && !before.Equal(*after), recounted || j.plan.Changed
	}
	switch since := time.Since(s.lastWrite); {
	case changed, recounted && (mustBeFresh || since >= overdue || since >= countsInterval && urgent.quiet()):
	case recounted:
		s.queue.AddAfter(s.key, countsInterval-since%countsInterval)
		return nil
	case mustBeFresh:
		return s.confirm(ctx)
	default:
		return nil
	}
	for _, j := range s.jobs {
		if j.fault == nil {
			j.place.store(j)
		}
	}
	return s.save(ctx)
}

func (j *job) newPod(creation jobctl.Creation) client.Object {
	pod := kube.StampPod(j.template, j.Job, creation)
	j.mark(&pod.ObjectMeta)
	return pod
}

// mark says on a Pod which of its owner's Jobs it belongs to.
func (j *job) mark(pod *metav1.ObjectMeta) {
	if pod.Annotations[jobAnnotation] != j.name {
		metav1.SetMetaDataAnnotation(pod, jobAnnotation, j.name)
	}
}

func (j *job) message(text string) string {
	if j.name == "" {
		return text
	}
	return j.name + ": " + text
}

// announce gives a saved plan the events that the built-in controller would.
func (s jobStep) announce(j *job) {
	for _, t := range j.plan.Transitions {
		switch t.Type {
		case jobctl.Suspended, jobctl.Resumed:
			s.event(corev1.EventTypeNormal, string(t.Type), j.message(t.Message))
		case jobctl.Complete:
			s.event(corev1.EventTypeNormal, "Completed", j.message("Job completed"))
			finishedJobs.WithLabelValues(string(t.Type), string(t.Reason)).Inc()
		case jobctl.Failed:
			s.event(corev1.EventTypeWarning, string(t.Reason), j.message(t.Message))
			finishedJobs.WithLabelValues(string(t.Type), string(t.Reason)).Inc()
		}
	}
	if j.plan.Wait == jobctl.ReasonLedgerFull && !j.toldFull {
		j.toldFull = true
		s.event(corev1.EventTypeWarning, string(j.plan.Wait), j.message("Fewer Pods run than parallelism allows, so that the ledger can be stored"))
	}
}

// expire deletes an owner whose Jobs have all outlived their time to live.
func (s jobStep) expire(ctx context.Context) error {
	if len(s.jobs) == 0 || slices.ContainsFunc(s.jobs, func(j *job) bool { return !j.expires || !j.plan.Expired }) {
		return nil
	}
	return s.deleteExpired(ctx)
}
