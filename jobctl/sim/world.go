package sim

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/jobplan/jobplan/internal/flagset"
	"github.com/jobplan/jobplan/jobctl"
)

const (
	edits = Resizes | Suspensions | LimitEdits | Stops
	// disturbances come from outside, at any time.
	disturbances = edits | JobDeletion | AdoptedPods | ClockSteps | Shares
)

// fate is the Scenario's Fates with its Faults on top.
func (p *player) fate(run Run) (fate Fate) {
	switch {
	case p.Fates != nil:
		fate = p.Fates(run)
	case p.troubled():
		fate = p.chanceFate()
	default:
		return Fate{Duration: time.Second}
	}
	if p.strikes(StuckPods, 4) {
		fate.Stopping = time.Hour
		if p.Job.Spec.Extensions.TerminatingTimeoutSeconds != nil {
			fate.Stopping = Forever
		}
	}
	// A Pod that restarts in place is past being refused.
	fresh := p.pods.byName[run.Pod.Name].pace == nil && run.Pod.Attempt > 0
	switch {
	case p.strikes(Evictions, 6):
		fate.Mishap = Evicted
	case p.strikes(Preemptions, 6):
		fate.Mishap = Preempted
	case p.strikes(LostPods, 10):
		fate.Mishap = Lost
	case p.strikes(DisownedPods, 12):
		fate.Mishap = Orphaned
	case fresh && p.strikes(DisownedPods, 16):
		fate.Mishap = NameTaken
	case fresh && p.strikes(RefusedCreations, 10):
		fate.Mishap = Refused
	}
	return fate
}

// chanceFate hangs only where the spec has a limit that deals with it.
func (p *player) chanceFate() Fate {
	const s = time.Second
	d, spec := p.Dice, &p.Job.Spec
	fate := Fate{
		Duration: pick(d, 10*s, s, 0, 3*s, 2500*time.Millisecond, 30*s, 90*s, 700*s),
		ExitCode: pick[int32](d, 0, 0, 0, 0, 0, 1, 2, 42),
		Stopping: pick(d, 0, 2*s, 30*s),
	}
	switch d(12) {
	case 6, 7:
		fate.Pending = pick(d, 2*s, 40*s)
	case 8, 9:
		fate.Graceful = true
	case 10:
		fate.Container = pick(d, p.pods.containers...).Name
	case 11:
		if spec.Extensions.PendingTimeoutSeconds != nil && d(2) == 0 {
			fate.Pending = Forever
		} else if spec.Extensions.RunTimeoutSeconds != nil || spec.ActiveDeadlineSeconds != nil {
			fate.Duration = Forever
		}
	}
	return fate
}

// oneOf picks one fault that is both in the given set and in the Scenario, if there is any.
func (p *player) oneOf(faults Fault) Fault {
	first := pick(p.Dice, slices.Collect(flagset.Each(faults))...)
	faults &= p.Faults
	faults = cmp.Or(faults&-first, faults) // from that one on, or else from the start
	return faults & -faults
}

func (p *player) disturb() {
	if !p.troubled() || (p.rounds == 0 && !p.strikes(disturbances, 4)) {
		return
	}
	switch p.oneOf(disturbances) {
	case AdoptedPods:
		p.adoptions++
		index := int32(-1)
		if completions := p.Job.Spec.Completions; p.indexed() && completions != nil {
			index = int32(p.Dice(int(min(*completions, 100))+2)) - 1 // now and then out of range
		}
		p.cluster.Adopt(p.Job, fmt.Sprintf("adopted-%d", p.adoptions), index)
	case ClockSteps:
		p.setClock(pick[time.Duration](p.Dice, 1, -1) * pick(p.Dice, time.Second, 0, 30*time.Second, time.Hour, 365*24*time.Hour))
	case Shares:
		p.changeShare()
	case JobDeletion:
		if p.Job.Deleting {
			p.collectGarbage()
		} else if p.Dice.oneIn(3) {
			job := p.Job
			job.Deleting, p.deleted = true, true
			p.write(&job)
		}
	default:
		p.edit()
	}
}

func (p *player) changeShare() {
	p.share, p.cluster.anyChange = &jobctl.Share{Pods: pick(p.Dice, 2, 1, 0, 3, 4, 8), Preempt: p.Dice(2) == 1}, true
}

// setClock puts the controller's clock that far behind.
func (p *player) setClock(skew time.Duration) {
	c := p.cluster
	if skew == p.skew {
		return
	}
	if skew < p.skew && c.cache != nil {
		// A snapshot promises all up to Now minus Lag, by the clock as it now stands.
		c.cache.flush(c.now)
		c.cache.commit(len(c.cache.log))
	}
	p.skew, c.anyChange = skew, true
	p.report(Event{Kind: ClockSet})
}

func (p *player) indexed() bool {
	return p.Job.Spec.CompletionMode != nil && *p.Job.Spec.CompletionMode == jobctl.Indexed
}

func (p *player) suspended() bool { return p.Job.Spec.Suspend != nil && *p.Job.Spec.Suspend }

// edit makes a change that a user might. One that Job.Update refuses comes to nothing.
func (p *player) edit() {
	d, spec := p.Dice, p.Job.Spec
	reset := func(seconds **int64) {
		if *seconds != nil {
			*seconds = jobctl.Ptr(pick[int64](d, 60, 2, 20, 600))
		}
	}
	switch p.oneOf(edits) {
	case Resizes:
		spec.Parallelism = jobctl.Ptr(pick[int32](d, 1, 2, 3, 0, 4, 6))
		if p.indexed() && d.oneIn(2) {
			spec.Completions = spec.Parallelism
		}
		p.halted = p.halted || *spec.Parallelism == 0
	case Suspensions:
		spec.Suspend = jobctl.Ptr(!p.suspended())
	case Stops:
		if d.oneIn(4) {
			spec.Extensions.Stop = &jobctl.Stop{Outcome: pick(d, jobctl.Failed, jobctl.Complete)}
		}
	case LimitEdits:
		switch d(5) {
		case 0:
			spec.BackoffLimit = jobctl.Ptr(pick[int32](d, 6, 0, 2, 20))
		case 1:
			spec.PodReplacementPolicy = jobctl.Ptr(pick(d, jobctl.ReplaceFailed, jobctl.ReplaceTerminating))
		case 2:
			reset(&spec.ActiveDeadlineSeconds)
		case 3:
			e := &spec.Extensions
			reset(pick(d, &e.PendingTimeoutSeconds, &e.RunTimeoutSeconds, &e.TerminatingTimeoutSeconds))
		case 4:
			if spec.MaxFailedIndexes != nil {
				spec.MaxFailedIndexes = jobctl.Ptr(int32(d(3)))
			}
		}
	}
	p.update(&spec)
}

func (p *player) update(spec *jobctl.Spec) {
	if reflect.DeepEqual(&spec.Settings, &p.Job.Spec.Settings) {
		return
	}
	if job, err := p.Job.Update(*spec); err == nil {
		p.write(&job)
		p.edited, p.cluster.anyChange = true, true
	}
}

// calm takes away what the trouble has left in the Job's way.
func (p *player) calm() {
	p.setClock(0)
	if p.share != p.Share {
		p.share, p.cluster.anyChange = p.Share, true
	}
	if p.Job.Deleting {
		p.collectGarbage()
		return
	}
	resume := p.Faults&Suspensions != 0 && p.suspended()
	if !resume && !p.halted {
		return
	}
	spec := p.Job.Spec
	if resume {
		spec.Suspend = jobctl.Ptr(false)
	}
	if spec.Parallelism != nil && *spec.Parallelism == 0 {
		spec.Parallelism = cmp.Or(spec.Extensions.MinParallelism, jobctl.Ptr[int32](1))
	}
	p.halted = false
	p.update(&spec)
}

// collectGarbage deletes the Pods of a Job that is being deleted.
func (p *player) collectGarbage() {
	for _, pod := range slices.Clone(p.pods.pods) {
		p.cluster.remove(pod, jobctl.ReasonJobDeleting, false)
	}
}
