package conformance

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
)

// Controllers' timers fire on whole seconds, and the world acts on half seconds, so the two never
// race. All that happens within one beat counts as simultaneous.
const beat = time.Second / 2

// controller is one side of a comparison.
type controller interface {
	// settle returns when the controller has nothing more to do for now.
	settle() outlook
	stop()
}

// outlook is what jobplan's last plan says of the future. Upstream's is empty.
type outlook struct {
	wake time.Time
	wait string
}

// scenario is what both sides are given.
type scenario struct {
	start  time.Time
	length time.Duration
	// stage fills a new cluster, and makes the appointments of the world around it.
	stage func(*cluster)
	// outages are the times at which the controller stops, and starts again, in turn.
	outages []time.Time
	// over, if set, ends the run early.
	over func(*frame) bool
}

// drawOutages gives one scenario in five an outage or two. Each stretch lasts at most so many seconds.
func drawOutages(seed uint64, start time.Time, longest int) (outages []time.Time) {
	if d := diceFor(seed, "outages"); d.percent(20) {
		at := start.Add(beat)
		for range 2 * d.between(1, 2) {
			at = at.Add(time.Duration(d.between(1, longest)) * time.Second)
			outages = append(outages, at)
		}
	}
	return outages
}

type appointment struct {
	at time.Time
	do func()
}

// after has something done on the half second that comes so many whole seconds from now.
func (c *cluster) after(seconds int, do func()) {
	at := now().Add(time.Duration(seconds)*time.Second + beat)
	i := slices.IndexFunc(c.agenda, func(a appointment) bool { return a.at.After(at) })
	if i < 0 {
		i = len(c.agenda)
	}
	c.agenda = slices.Insert(c.agenda, i, appointment{at, do})
}

// frame is how a cluster stood at the end of a beat, and the calls made during it.
type frame struct {
	at       time.Time
	pods     []*corev1.Pod
	jobs     []*batchv1.Job
	cronJobs []*batchv1.CronJob
	calls    view
	wait     string
	// since is when the controller last started, or zero while it is down.
	since time.Time
}

// play runs a scenario on a virtual clock. The first frame is from before the controller started.
func play(t *testing.T, s scenario, start func(*cluster) controller) (frames []frame) {
	synctest.Test(t, func(*testing.T) {
		time.Sleep(time.Until(s.start))
		c := newCluster()
		s.stage(c)
		frames = c.record(nil, s.start.Add(-beat), frame{})

		running, since := start(c), s.start
		for end, outages := s.start.Add(s.length), s.outages; ; {
			var next outlook
			if running != nil {
				next = running.settle()
			}
			frames = c.record(frames, time.Now().Truncate(beat), frame{wait: next.wait, since: since})
			if c.sleep(end, next.wake, outages); !time.Now().Before(end) || s.over != nil && s.over(&frames[len(frames)-1]) {
				break
			}
			toggle := len(outages) > 0 && !outages[0].After(time.Now())
			if toggle && running != nil {
				running.stop()
			}
			c.keepAppointments()
			if !toggle {
				continue
			}
			if outages = outages[1:]; running == nil {
				running, since = start(c), time.Now()
			} else {
				running, since = nil, time.Time{}
			}
		}
		if running != nil {
			running.stop()
		}
	})
	return frames
}

// sleep waits for the first of a write, an appointment and the given times.
func (c *cluster) sleep(until, wake time.Time, outages []time.Time) {
	sooner := func(t time.Time) {
		if !t.IsZero() && t.Before(until) {
			until = t
		}
	}
	if sooner(wake); len(outages) > 0 {
		sooner(outages[0])
	}
	if len(c.agenda) > 0 {
		sooner(c.agenda[0].at)
	}
	select {
	case <-c.written: // of the round that has just settled
	default:
	}
	select {
	case <-c.written:
	case <-time.After(time.Until(until)):
	}
}

// keepAppointments does all that is due in one transaction.
func (c *cluster) keepAppointments() {
	defer c.lock()()
	for len(c.agenda) > 0 && !c.agenda[0].at.After(time.Now()) {
		do := c.agenda[0].do
		c.agenda = c.agenda[1:]
		do()
	}
}

// record adds a frame, in place of any earlier one of the same beat.
func (c *cluster) record(frames []frame, at time.Time, f frame) []frame {
	f.at, f.pods, f.jobs, f.cronJobs = at.UTC(), c.pods.list(), c.jobs.list(), c.cronJobs.list()
	f.calls, c.calls = c.calls, view{}
	if last := len(frames) - 1; last >= 0 && frames[last].at.Equal(at) {
		f.calls, frames = f.calls.with(frames[last].calls), frames[:last]
	}
	return append(frames, f)
}
