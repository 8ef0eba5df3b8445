package drive

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

func (l *Loop) stepCronJob(ctx context.Context, e *entry, o *Object) (outcome, error) {
	var executor CronExecutor = runsOf{l}
	var jobs *jobsOf
	if o.ownsJobs() {
		jobs = &jobsOf{Loop: l, owner: e, onlyNew: o.Err == nil}
		executor = jobs
	}
	cronJob := *o.CronJob
	save := func(ctx context.Context, _ cronctl.CronJob, plan cronctl.Plan) error {
		if jobs != nil && jobs.onlyNew {
			plan.Status.Active = addRuns(o.CronJob.Status.Active, plan.Status.Active)
		}
		saved, err := l.save(ctx, e, &standing{CronJob: plan.Status, Tally: o.Tally.plus(plan.Transitions)})
		for i := 0; err == nil && i < len(plan.Transitions); i++ {
			t := &plan.Transitions[i]
			l.report(ctx, &saved, Transition{string(t.Type), string(t.Reason), t.Message})
		}
		return err
	}
	plan, err := CronStep(ctx, &cronJob, executor, save)
	if jobs != nil && jobs.onlyNew && errors.Is(err, cronctl.ErrNeedsAllRuns) {
		jobs.onlyNew = false
		plan, err = CronStep(ctx, &cronJob, executor, save)
	}
	return outcome{wait: string(plan.Wait), wake: plan.Wake}, err
}

// addRuns joins two lists that are in the order of their names. The new runs mostly come last, and are
// then appended in place, beyond what any earlier status has of the list.
func addRuns(active, added []cronctl.RunRef) []cronctl.RunRef {
	if len(active) == 0 || len(added) == 0 || active[len(active)-1].Name < added[0].Name {
		return append(active, added...)
	}
	active = slices.Concat(active, added)
	slices.SortFunc(active, func(a, b cronctl.RunRef) int { return strings.Compare(a.Name, b.Name) })
	return active
}

func (n Tally) plus(transitions []cronctl.Transition) Tally {
	for i := range transitions {
		switch t := &transitions[i]; {
		case t.Type == cronctl.Planned:
			n.Started++
		case t.Type == cronctl.Skipped:
			n.Skipped += t.Count
		case t.Reason == cronctl.ReasonSucceeded:
			n.Succeeded++
		case t.Reason == cronctl.ReasonFailed:
			n.Failed++
		case t.Reason == cronctl.ReasonReplaced:
			n.Replaced++
		}
	}
	return n
}

// runsOf is Options.Runs, with the Loop's time in its snapshots.
type runsOf struct{ *Loop }

func (r runsOf) Observe(ctx context.Context, cronJob cronctl.CronJob) (cronctl.Snapshot, error) {
	asked := r.now()
	snapshot, err := r.options.Runs.Observe(ctx, cronJob)
	snapshot.Now, snapshot.Lag = r.date(asked, snapshot.Lag)
	return snapshot, err
}

func (r runsOf) Delete(ctx context.Context, cronJob cronctl.CronJob, runs []cronctl.Deletion) error {
	return r.options.Runs.Delete(ctx, cronJob, runs)
}

// Create leaves the runs of the last round to the next Loop, since the executor is closed by then.
func (r runsOf) Create(ctx context.Context, cronJob cronctl.CronJob, runs []cronctl.Creation) error {
	if r.crew.closing.Load() {
		return nil
	}
	return r.options.Runs.Create(ctx, cronJob, runs)
}

func (r runsOf) Release(ctx context.Context, cronJob cronctl.CronJob, names []string) error {
	return r.options.Runs.Release(ctx, cronJob, names)
}

// jobsOf is the executor of a CronJob whose runs are Jobs or sets of the Loop.
type jobsOf struct {
	*Loop
	owner *entry
	// onlyNew lets Observe leave out the runs that the last step was told of, and then says whether it did.
	onlyNew bool
}

// fewRuns is how many runs cost too little to be worth leaving out of a snapshot.
const fewRuns = 16

func (j *jobsOf) Observe(context.Context, cronctl.CronJob) (cronctl.Snapshot, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	children := j.owner.children
	j.onlyNew = j.onlyNew && j.owner.shown > fewRuns
	if j.onlyNew {
		children = children[j.owner.shown:]
	}
	j.owner.shown = int32(len(j.owner.children))
	if j.owner.pushed { // perhaps by an edit that this step has not seen
		j.owner.shown = 0
	}
	s := cronctl.Snapshot{Now: j.now(), OnlyNew: j.onlyNew}
	for i, e := range children {
		run, verdict := e.asRun()
		list := &s.Running
		switch verdict.Type {
		case jobctl.Complete, jobset.Completed:
			list = &s.Succeeded
		case jobctl.Failed:
			list = &s.Failed
		}
		*list = append(slices.Grow(*list, len(children)-i), run)
	}
	return s, nil
}

func (j *jobsOf) Delete(_ context.Context, _ cronctl.CronJob, runs []cronctl.Deletion) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, run := range runs {
		j.deleteChild(j.owner, run.Name, string(run.Reason))
	}
	return nil
}

func (j *jobsOf) Create(ctx context.Context, cronJob cronctl.CronJob, runs []cronctl.Creation) error {
	for _, run := range runs {
		e, err := newRun(&cronJob, ObjectOf(ctx).JobSet, run, childUID(j.owner, run.Name))
		if err != nil {
			return err
		}
		j.addChild(j.owner, e, run.Name)
	}
	return nil
}

func (j *jobsOf) Release(_ context.Context, _ cronctl.CronJob, names []string) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, name := range names {
		j.releaseChild(j.owner, name)
	}
	return nil
}
