package jobctl

import (
	"fmt"
	"time"

	"github.com/jobplan/jobplan/internal/timing"
)

// failure is a Pod that has failed, or that counts as if it had.
type failure struct {
	pod  *Pod
	when time.Time
	// timeout is the condition that failure rules see on a Pod that ran out of time.
	timeout PodConditionType
}

// timeOut stops the running Pods that count as failed although they have not ended, and returns
// them. Such a Pod has run out of time, or is terminating in a Job that does not await its end.
func timeOut(pods *podSet, rules *rules, clock *timing.Clock) (failures []failure, err error) {
	if pods.terminating == 0 && !rules.timesActivePods() {
		return nil, nil
	}
	for pod := range pods.unsettled() {
		timer := rules.podTimer(pod)
		switch end := timer.end(&pods.ledger, clock.Now); {
		case pod.Preempted:
		case pod.terminating() && (!rules.awaitEnd || pod.uncountable()):
			pods.stop(pod, ReasonSuperseded)
			failures = append(failures, failure{pod: pod, when: pod.finishTime(clock.Now)})
		case timer.seconds != nil && timer.start.IsZero():
			lacks := "is pending, and lacks the Created time that pendingTimeoutSeconds"
			if timer.reason == ReasonRunTimeout {
				lacks = "is running, and lacks the Started time that runTimeoutSeconds"
			}
			return nil, fmt.Errorf("jobctl: Pod %q %s runs from", pod.Name, lacks)
		case clock.Passed(end):
			reason := timer.reason
			if pod.terminating() {
				reason = ReasonSuperseded // diff sees for itself that the Pod needs force
			}
			pods.stop(pod, reason)
			failures = append(failures, failure{pod, end, PodConditionType(timer.reason)})
		}
	}
	return failures, nil
}
