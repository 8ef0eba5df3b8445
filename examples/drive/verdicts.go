package drive

import (
	"slices"
	"time"

	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

// This file has a set judge its children in the order in which their Pods ended, and not in that of their steps.

// decidedAt returns when a plan's new verdict was fixed: at the end of the last Pod that bears it out and had
// yet to be accounted for. It is zero if there is no such Pod.
func decidedAt(plan *jobctl.Plan, snapshot *jobctl.Snapshot) (at time.Time) {
	pods := snapshot.Failed
	switch verdict, judged := plan.Status.Verdict(); {
	case !judged || verdict.Reason == jobctl.ReasonDeadlineExceeded:
		return at
	case verdict.Type == jobctl.SuccessCriteriaMet || verdict.Type == jobctl.Complete:
		pods = snapshot.Succeeded
	}
	for i := range pods {
		if pod := &pods[i]; !pod.Released && !pod.Disowned && pod.Finished.After(at) {
			at = pod.Finished
		}
	}
	return at.UTC()
}

// endsAttempt reports whether a plan ends or restarts the whole set.
func endsAttempt(plan *jobset.Plan) bool {
	return slices.ContainsFunc(plan.Transitions, func(t jobctl.Transition) bool {
		return t.Type == jobset.Completed || t.Type == jobset.Failed || t.Type == jobset.RestartingJobSet
	})
}

// poll is a step of each child that is at work, which may bring to light an earlier verdict than a set has seen.
type poll struct {
	unanswered int
}

// startPoll has the set stepped again once its children have been.
func (l *Loop) startPoll(set *entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	set.poll = &poll{}
	for _, child := range set.children {
		if !child.Finished() && child.Deleted == "" && !child.damaged {
			child.polled = true
			set.poll.unanswered++
			l.push(child)
		}
	}
	l.push(set)
}

// answerPoll is called after a child's step that began during a poll, whether or not the step failed.
func (l *Loop) answerPoll(child *entry) {
	child.polled = false
	child.owner.poll.unanswered--
	if child.owner.poll.unanswered == 0 {
		l.push(child.owner)
	}
}

// endPoll reports whether a set has a poll, and whether all its children have answered, which ends it.
func (l *Loop) endPoll(set *entry) (started, answered bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	started = set.poll != nil
	answered = started && set.poll.unanswered == 0
	if answered {
		set.poll = nil
	}
	return started, answered
}
