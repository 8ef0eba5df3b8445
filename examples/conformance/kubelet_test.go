package conformance

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// kubelet stands in for the scheduler and the nodes. A Pod's fate follows from the seed and its
// UID alone, so it is the same on both sides.
type kubelet struct {
	*cluster
	seed uint64
	// failures is the percentage of runs that fail, and longest the most seconds that one takes.
	failures, longest int
}

func (k kubelet) attach() { k.podCreated, k.podDeleted = k.schedule, k.stop }

// then changes a Pod later, unless it has ended or been deleted by then.
func (k kubelet) then(name string, seconds int, change func(*corev1.Pod)) {
	k.after(seconds, func() {
		if pod, err := k.pods.get(name); err == nil && isActive(pod) {
			k.pods.edit(name, change)
		}
	})
}

func (k kubelet) schedule(pod *corev1.Pod) {
	d := diceFor(k.seed, "life of "+string(pod.UID))
	k.then(pod.Name, pick(d, 1, 1, 1, 2, 15), func(pod *corev1.Pod) {
		bind(pod)
		k.then(pod.Name, pick(d, 1, 1, 2, 8), func(pod *corev1.Pod) { k.start(d, pod) })
	})
}

func (k kubelet) start(d dice, pod *corev1.Pod) {
	if d.percent(k.failures / 5) {
		k.fail(d, pod, k.start)
		return
	}
	pod.Status.Phase = corev1.PodRunning
	setCondition(pod, corev1.PodReady, corev1.ConditionFalse, now())
	if d.percent(80) {
		k.then(pod.Name, d.between(1, 3), func(pod *corev1.Pod) { setCondition(pod, corev1.PodReady, corev1.ConditionTrue, now()) })
	}
	k.run(d, pod)
}

func (k kubelet) run(d dice, pod *corev1.Pod) {
	k.then(pod.Name, d.between(1, k.longest), func(pod *corev1.Pod) {
		switch {
		case d.percent(3) && pod.Status.Phase == corev1.PodRunning:
			pod.Status.Phase = corev1.PodUnknown
			k.run(d, pod)
		case d.percent(k.failures):
			k.fail(d, pod, k.run)
		default:
			succeed(pod, now())
		}
	})
}

// fail ends a Pod, or restarts one of its containers and goes on with again.
func (k kubelet) fail(d dice, pod *corev1.Pod, again func(dice, *corev1.Pod)) {
	if pod.Spec.RestartPolicy == corev1.RestartPolicyOnFailure && d.percent(80) {
		pick(d, containersOf(pod)...).RestartCount++
		k.then(pod.Name, 1, func(pod *corev1.Pod) { again(d, pod) })
		return
	}
	fail(d, pod, now())
}

// stop ends a Pod that has been deleted, and a little later lets it be removed.
func (k kubelet) stop(pod *corev1.Pod) {
	d, name := diceFor(k.seed, "end of "+string(pod.UID)), pod.Name
	k.after(pick(d, 1, 1, 3, 12, 30), func() {
		k.pods.edit(name, func(pod *corev1.Pod) {
			switch {
			case hasEnded(pod):
			case pod.Status.Phase == corev1.PodRunning && d.percent(20):
				succeed(pod, now())
			default:
				fail(d, pod, now())
			}
		})
		k.after(pick(d, 1, 1, 5), func() {
			if pod, err := k.pods.get(name); err == nil {
				pod = pod.DeepCopy()
				asked := pod.DeletionTimestamp.Unix() - *pod.DeletionGracePeriodSeconds
				setDeleted(pod, metav1.Unix(asked, 0).Time, 0)
				k.keepOrRemove(pod)
			}
		})
	})
}

func bind(pod *corev1.Pod) {
	pod.Spec.NodeName = "node"
	for _, c := range pod.Spec.InitContainers {
		pod.Status.InitContainerStatuses = append(pod.Status.InitContainerStatuses, corev1.ContainerStatus{Name: c.Name})
	}
	for _, c := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{Name: c.Name})
	}
}

func succeed(pod *corev1.Pod, at metav1.Time) {
	pod.Status.Phase = corev1.PodSucceeded
	for _, c := range containersOf(pod) {
		exit(c, 0, at)
	}
	setCondition(pod, corev1.PodReady, corev1.ConditionFalse, at)
}

// fail ends a Pod in one of the ways that decide which rule matches, and when it counts as having
// finished.
func fail(d dice, pod *corev1.Pod, at metav1.Time) {
	pod.Status.Phase = corev1.PodFailed
	if d.percent(25) {
		setCondition(pod, pick(d, podConditions...), pick(d, corev1.ConditionTrue, corev1.ConditionTrue, corev1.ConditionFalse), at)
	}
	if d.percent(90) {
		setCondition(pod, corev1.PodReady, corev1.ConditionFalse, at)
	}
	if d.percent(10) {
		return // its node was lost, and no container reported
	}
	for _, c := range containersOf(pod) {
		if d.percent(90) {
			exit(c, pick(d, exitCodes...), metav1.Unix(max(at.Unix()-pick[int64](d, 0, 0, 0, 1), pod.CreationTimestamp.Unix()), 0))
		}
	}
}

func exit(c *corev1.ContainerStatus, code int32, at metav1.Time) {
	c.State.Terminated = &corev1.ContainerStateTerminated{ExitCode: code, FinishedAt: at}
}

func containersOf(pod *corev1.Pod) (all []*corev1.ContainerStatus) {
	for _, list := range [][]corev1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	return all
}

func setCondition(pod *corev1.Pod, kind corev1.PodConditionType, status corev1.ConditionStatus, at metav1.Time) {
	conditions := &pod.Status.Conditions
	i := slices.IndexFunc(*conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	if i < 0 {
		*conditions = append(*conditions, corev1.PodCondition{Type: kind, Status: status, LastTransitionTime: at})
	} else if c := &(*conditions)[i]; c.Status != status {
		c.Status, c.LastTransitionTime = status, at
	}
}
