package conformance

import (
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/jobset/api/jobset/v1alpha2"
)

// setStep is what happens between two times at which the controllers look, and how jobplan's side then stood.
type setStep struct {
	at     time.Time
	events []setEvent
	ours   view
}

type setEvent struct {
	text string
	do   func(*setCluster)
}

// playOurs draws a history from its seed as jobplan plays it, so that each event fits the Jobs that exist.
func playOurs(seed uint64, planner setPlanner) (set *v1alpha2.JobSet, steps []setStep) {
	d := diceFor(seed, "set")
	set = drawSet(d)
	o := newOurSets(set, planner)
	failures, removals := pick(d, 5, 15, 30), pick(d, 0, 0, 15)
	for step, afterEnd := (setStep{}), 0; len(steps) < 60 && afterEnd < 5; {
		o.settle()
		step.at, step.ours = o.now, setView(o.setCluster)
		steps, step = append(steps, step), setStep{}
		if o.expired {
			break
		}
		if o.set.Status.TerminalState != "" {
			afterEnd++
		}
		for range pick(d, 1, 1, 2, 3, 6) {
			o.now = o.now.Add(time.Duration(pick(d, 0, 1, 1, 5)) * time.Second)
			at, event := o.now, drawSetEvent(d, o, failures, removals)
			step.events = append(step.events, setEvent{clock(at) + " " + event.text, func(c *setCluster) {
				c.now = at
				event.do(c)
			}})
			event.do(o.setCluster)
		}
	}
	return set, steps
}

var failureReasons = []string{batchv1.JobReasonBackoffLimitExceeded, batchv1.JobReasonDeadlineExceeded, batchv1.JobReasonPodFailurePolicy}

// drawSet returns a set with the defaults that upstream's webhook, which is not exported, would give it.
func drawSet(d dice) *v1alpha2.JobSet {
	set := &v1alpha2.JobSet{ObjectMeta: metav1.ObjectMeta{Name: "set", Namespace: namespace, UID: "set-uid"}}
	spec, names := &set.Spec, []string{"a", "b", "c", "d"}[:d.between(1, 4)]
	spec.StartupPolicy = &v1alpha2.StartupPolicy{StartupPolicyOrder: pick(d, v1alpha2.AnyOrder, v1alpha2.AnyOrder, v1alpha2.InOrder)}
	sure := pick(d, names...) // has replicas, and is among the targets of success
	for i, name := range names {
		role := v1alpha2.ReplicatedJob{Name: name, GroupName: pick(d, "default", "other"), Replicas: pick[int32](d, 0, 1, 1, 1, 2, 3)}
		if name == sure {
			role.Replicas = max(role.Replicas, 1)
		}
		for _, earlier := range names[:i] {
			if spec.StartupPolicy.StartupPolicyOrder == v1alpha2.AnyOrder && d.percent(25) {
				role.DependsOn = append(role.DependsOn, v1alpha2.DependsOn{Name: earlier, Status: pick(d, v1alpha2.DependencyReady, v1alpha2.DependencyComplete)})
			}
		}
		role.Template.Labels, role.Template.Annotations = drawTeam(d), drawTeam(d)
		job := &role.Template.Spec
		job.Template, job.CompletionMode = plainTemplate(), ptr.To(pick(d, batchv1.IndexedCompletion, batchv1.IndexedCompletion, batchv1.NonIndexedCompletion))
		job.Template.Labels, job.Completions, job.Parallelism = drawTeam(d), maybe[int32](d, 80, 1, 2, 3), maybe[int32](d, 80, 1, 2, 3)
		if job.Completions == nil && *job.CompletionMode == batchv1.IndexedCompletion {
			job.Parallelism = nil
		}
		if role.Replicas > 0 && job.Completions != nil && *job.CompletionMode == batchv1.IndexedCompletion && d.percent(15) {
			spec.Coordinator = &v1alpha2.Coordinator{ReplicatedJob: name, JobIndex: int(role.Replicas - 1)}
		}
		spec.ReplicatedJobs = append(spec.ReplicatedJobs, role)
	}
	spec.SuccessPolicy = &v1alpha2.SuccessPolicy{Operator: pick(d, v1alpha2.OperatorAll, v1alpha2.OperatorAll, v1alpha2.OperatorAny)}
	if d.percent(50) {
		spec.SuccessPolicy.TargetReplicatedJobs = slices.Compact([]string{sure, pick(d, sure, pick(d, names...))})
	}
	spec.Network = &v1alpha2.Network{EnableDNSHostnames: ptr.To(d.percent(80)), Subdomain: pick(d, "", "net")}
	spec.Suspend, spec.TTLSecondsAfterFinished = maybe(d, 25, true, false), maybe[int32](d, 40, 0, 3, 10)
	if d.percent(85) {
		spec.FailurePolicy = drawSetFailurePolicy(d, names)
	}
	return set
}

func drawTeam(d dice) map[string]string {
	return pick(d, nil, map[string]string{"team": "x"}, map[string]string{"team": "y", "tier": "z"})
}

func drawSetFailurePolicy(d dice, roles []string) *v1alpha2.FailurePolicy {
	policy := &v1alpha2.FailurePolicy{MaxRestarts: d.count(0, 4), RestartStrategy: pick(d, v1alpha2.Recreate, v1alpha2.BlockingRecreate)}
	for i := range d.between(0, 3) {
		policy.Rules = append(policy.Rules, v1alpha2.FailurePolicyRule{
			Name: fmt.Sprint("rule", i),
			Action: pick(d, v1alpha2.FailJobSet, v1alpha2.RestartJobSet, v1alpha2.RestartJobSetAndIgnoreMaxRestarts,
				v1alpha2.RestartJob, v1alpha2.RestartJob, v1alpha2.RestartJobAndIgnoreMaxRestarts),
			TargetReplicatedJobs:        some(d, 0, 1, func() string { return pick(d, roles...) }),
			OnJobFailureReasons:         some(d, 0, 2, func() string { return pick(d, failureReasons...) }),
			OnJobFailureMessagePatterns: pick(d, nil, nil, []string{"code 4[0-9]"}, []string{"^code", "137$"}),
		})
	}
	return policy
}

// drawSetEvent draws what a user does to the set, or what happens to one of its Jobs. It is given the chances
// in 100 that a Job at work fails, and that one which has ended is removed.
func drawSetEvent(d dice, c *ourSets, failures, removals int) setEvent {
	if len(c.jobs) == 0 || d.percent(10) {
		return drawSetEdit(d, c.setCluster)
	}
	job := pick(d, sortedJobs(c.jobs)...)
	event := func(text string, do func(*setCluster, *batchv1.Job)) setEvent {
		return setEvent{job.Name + " " + text, func(c *setCluster) { do(c, c.jobs[job.Name]) }}
	}
	enter := func(reason, message string, states ...batchv1.JobConditionType) setEvent {
		return event(fmt.Sprint(states, " ", reason, " ", message), func(c *setCluster, job *batchv1.Job) {
			job.Status.Active, job.Status.Ready = 0, nil
			for _, state := range states {
				job.Status.Conditions = append(job.Status.Conditions, batchv1.JobCondition{
					Type: state, Status: corev1.ConditionTrue, Reason: reason, Message: message, LastTransitionTime: metav1.NewTime(c.now)})
			}
		})
	}
	// A Job that somebody deletes is released at once, so an outcome that it has after that can go unseen.
	unseen := c.released[string(job.UID)] && !c.judged[string(job.UID)]
	remove := func(c *setCluster, job *batchv1.Job) {
		if unseen {
			job.Status.Conditions = nil
		}
		job.DeletionTimestamp, c.removed[job.Name] = &metav1.Time{Time: c.now}, job
		delete(c.jobs, job.Name)
	}
	conditions, deleted := job.Status.Conditions, job.DeletionTimestamp
	switch {
	// A finalizer keeps a Job that has not ended until jobplan has seen that it is being deleted.
	case deleted != nil && c.released[string(job.UID)] && d.percent(80), len(conditions) == 2 && d.percent(removals):
		return event("is removed", remove)
	case len(conditions) == 1 && (deleted == nil || c.set.Status.TerminalState == ""):
		final := map[batchv1.JobConditionType]batchv1.JobConditionType{batchv1.JobFailureTarget: batchv1.JobFailed, batchv1.JobSuccessCriteriaMet: batchv1.JobComplete}
		return enter(conditions[0].Reason, conditions[0].Message, final[conditions[0].Type])
	case len(conditions) > 0 || c.set.Status.TerminalState != "" || *job.Spec.Suspend:
		return event("stays as it is", func(*setCluster, *batchv1.Job) {})
	case d.percent(failures):
		states := []batchv1.JobConditionType{batchv1.JobFailureTarget, batchv1.JobFailed}
		return enter(pick(d, failureReasons...), pick(d, "exit code 42", "exit code 137", "code 1"), states[:pick(d, 1, 2, 2, 2)]...)
	case d.percent(20):
		states := []batchv1.JobConditionType{batchv1.JobSuccessCriteriaMet, batchv1.JobComplete}
		return enter("", "", states[:pick(d, 1, 2, 2, 2)]...)
	case deleted == nil && d.percent(3):
		return event("is deleted by somebody", func(c *setCluster, job *batchv1.Job) { c.delete(job.Name) })
	case d.percent(3):
		return event("is suspended by somebody", func(_ *setCluster, job *batchv1.Job) {
			job.Spec.Suspend, job.Status.Active, job.Status.Ready = ptr.To(true), 0, nil
		})
	}
	active := pick(d, *job.Spec.Parallelism, *job.Spec.Parallelism, d.count(0, 3))
	ready, succeeded := pick(d, active, active, active, d.count(0, active)), max(job.Status.Succeeded, pick[int32](d, 0, 0, 0, 0, 1))
	return event(fmt.Sprintf("has %d Pods active, %d ready, %d succeeded", active, ready, succeeded), func(_ *setCluster, job *batchv1.Job) {
		job.Status.Active, job.Status.Ready, job.Status.Succeeded = active, &ready, succeeded
	})
}

func drawSetEdit(d dice, c *setCluster) setEvent {
	suspended, i := ptr.Deref(c.set.Spec.Suspend, false), d.IntN(len(c.set.Spec.ReplicatedJobs))
	role := &c.set.Spec.ReplicatedJobs[i]
	edit := func(text string, do func(*v1alpha2.JobSetSpec)) setEvent {
		return setEvent{text, func(c *setCluster) { do(&c.set.Spec) }}
	}
	switch size, labels, ttl := d.count(1, 3), drawTeam(d), maybe[int32](d, 70, 0, 4); {
	case suspended && d.percent(30):
		return edit(fmt.Sprint(role.Name, " gets the Pod labels ", labels), func(s *v1alpha2.JobSetSpec) { s.ReplicatedJobs[i].Template.Spec.Template.Labels = labels })
	case suspended || d.percent(50):
		return edit(fmt.Sprint("suspend becomes ", !suspended), func(s *v1alpha2.JobSetSpec) { s.Suspend = ptr.To(!suspended) })
	case *role.Template.Spec.CompletionMode == batchv1.IndexedCompletion && c.set.Status.TerminalState == "":
		return edit(fmt.Sprint(role.Name, " gets the size ", size), func(s *v1alpha2.JobSetSpec) {
			s.ReplicatedJobs[i].Template.Spec.Parallelism, s.ReplicatedJobs[i].Template.Spec.Completions = &size, &size
		})
	default:
		return edit("the time to live becomes "+asJSON(ttl), func(s *v1alpha2.JobSetSpec) { s.TTLSecondsAfterFinished = ttl })
	}
}
