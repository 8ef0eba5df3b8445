package runner

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/examples/manifest"
	"github.com/jobplan/jobplan/jobctl"
)

func namespaceOf(o *manifest.Object) string { return cmp.Or(o.Namespace, "default") }

// admission is an object of a manifest, and what the state has of it.
type admission struct {
	drive.Definition
	// stored says that the state has the object, edited that it has another definition, and expired
	// that it has only the record of a Job that is gone.
	stored, edited, expired bool
}

func manifestKey(o *manifest.Object) string {
	return keyOf(strings.ToLower(o.Kind), namespaceOf(o), o.Name)
}

// admit finds all that is wrong with the objects as edits of those in the state.
func (r *Runner) admit(objects []manifest.Object) error {
	stored := map[string]drive.Object{}
	for _, o := range r.loop.List("") {
		var err error
		if stored[o.Owner].JobSet == nil { // or else it has the set's
			_, err = decodePayload(o.Data)
		}
		if err := cmp.Or(o.Err, err); err != nil {
			return r.Store.Damaged(fmt.Errorf("%s: %w", o.Key, err))
		}
		stored[o.Key] = o
	}
	var faults []error
	for i := range objects {
		o := &objects[i]
		data, err := encodePayload(o)
		a := admission{Definition: drive.Definition{Key: manifestKey(o), Name: o.Name, Job: o.Job, CronJob: o.CronJob, JobSet: o.JobSet, Data: data}}
		if old, ok := stored[a.Key]; ok && err == nil {
			a.stored, a.expired = true, old.Deleted != ""
			a.edited, err = edits(o, &old)
			a.edited = a.edited || !bytes.Equal(data, old.Data)
		}
		r.admissions, faults = append(r.admissions, a), append(faults, o.Blame(err))
	}
	return errors.Join(faults...)
}

// edits reports whether a manifest changes a stored object's spec, or why it may not.
func edits(o *manifest.Object, old *drive.Object) (bool, error) {
	if o.CronJob != nil {
		next, err := old.CronJob.Update(*o.CronJob)
		return !sameJSON(old.CronJob.Spec, next.Spec), err
	}
	was, _ := decodePayload(old.Data)
	if o.Job != nil {
		next, err := old.Job.Update(*o.Job)
		err = checkTemplateEdit(err, was.pod, o.Pod, old.Job.TemplateMutable(), "the Job is suspended and has no active Pods")
		return !sameJSON(old.Job.Spec, next.Spec), advise(err, o.Kind)
	}
	next, err := old.JobSet.Update(*o.JobSet)
	suspended := func(flag *bool) bool { return flag != nil && *flag }
	for i, role := range o.JobSet.ReplicatedJobs {
		if pod, ok := was.rolePods[role.Name]; ok {
			err = checkTemplateEdit(err, pod, o.RolePods[i], suspended(old.JobSet.Spec.Suspend) || suspended(o.JobSet.Suspend), "the set is suspended")
		}
	}
	return !sameJSON(old.JobSet.Spec, next.Spec), advise(err, o.Kind)
}

// submit gives the loop the admitted objects, and says what the state had of them.
func (r *Runner) submit(ctx context.Context) error {
	var fresh, edited []drive.Definition
	for _, a := range r.admissions {
		if !a.stored {
			fresh = append(fresh, a.Definition)
		} else if a.edited && !a.expired {
			edited = append(edited, a.Definition)
		}
	}
	if err := r.loop.Update(ctx, edited...); err != nil {
		return err
	}
	if err := r.loop.Submit(ctx, fresh...); err != nil {
		return err
	}

	jobs := map[string]*Job{}
	for _, o := range r.loop.List("") {
		switch {
		case o.Job != nil:
			jobs[o.Key] = r.job(&o)
		case o.JobSet != nil:
			r.jobSet(&o)
		default:
			r.cronJob(&o)
		}
	}
	if r.simulated() {
		r.simulator.start(r.state)
	}
	for _, a := range r.admissions {
		if j := jobs[a.Key]; j != nil {
			r.result.Jobs = append(r.result.Jobs, j)
			r.greet(&j.subject, &a, j.Status.Finished())
		} else if s := r.jobSets[a.Key]; s != nil {
			r.result.JobSets = append(r.result.JobSets, s)
			r.greet(&s.subject, &a, s.Status.Finished())
		} else {
			r.result.CronJobs = append(r.result.CronJobs, r.cronJobs[a.Key])
			r.greet(&r.cronJobs[a.Key].subject, &a, false)
		}
	}
	r.admissions, r.progress.Wanted = nil, r.result.wanted()
	if r.state != nil && r.state.unclaimed > 0 {
		r.Reporter.Note(fmt.Sprintf("the state also holds objects that are not in the manifests (%d); they are kept, and not run", r.state.unclaimed))
	}
	return nil
}

func (r *Runner) greet(s *subject, a *admission, finished bool) {
	event := Event{What: "restored from the state"}
	if a.edited {
		event.What += ", and updated"
	}
	if finished {
		event.Detail = "it has finished, and is not run again"
	}
	if a.stored {
		r.say(s, event)
	}
}

// mutableAtRest matches the parts of a Pod template that may change in a suspended Job.
var mutableAtRest = regexp.MustCompile(`^\.(metadata\.(labels|annotations)|` +
	`spec\.(nodeSelector|affinity\.nodeAffinity|tolerations|schedulingGates|(initC|c)ontainers\[\d+\]\.resources))\b`)

// checkTemplateEdit adds to the error of an Update the same rules for the rest of a Pod template.
func checkTemplateEdit(err error, was, now manifest.PodTemplate, mutable bool, mutableWhile string) error {
	var faults jobctl.FieldErrors
	if err != nil && !errors.As(err, &faults) {
		return err
	}
	var before, after any
	if err := cmp.Or(json.Unmarshal(was.JSON, &before), json.Unmarshal(now.JSON, &after)); err != nil {
		return err
	}
	for _, path := range differences("", before, after) {
		detail := "cannot be changed"
		if mutableAtRest.MatchString(path) {
			if mutable {
				continue
			}
			detail = "can be changed only while " + mutableWhile
		}
		// This says more than Update can, which sees little of the template.
		faults = slices.DeleteFunc(faults, func(f jobctl.FieldError) bool { return f.Path == now.Path })
		faults = append(faults, jobctl.FieldError{Path: now.Path + path, Detail: detail})
	}
	if len(faults) == 0 {
		return nil
	}
	return faults
}

// advise says what to do about each refused edit.
func advise(err error, kind string) error {
	faults, _ := errors.AsType[jobctl.FieldErrors](err)
	for i := range faults {
		faults[i].Detail += fmt.Sprintf(" (the state has this %s already: undo the edit, rename the %[1]s or use another --state)", kind)
	}
	return err
}

// differences returns the paths at which two decoded JSON values differ.
func differences(path string, a, b any) (paths []string) {
	objectA, _ := a.(map[string]any)
	objectB, _ := b.(map[string]any)
	listA, _ := a.([]any)
	listB, _ := b.([]any)
	switch {
	case objectA != nil || objectB != nil:
		keys := slices.AppendSeq(slices.Collect(maps.Keys(objectA)), maps.Keys(objectB))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			paths = append(paths, differences(path+"."+key, objectA[key], objectB[key])...)
		}
	case (listA != nil || listB != nil) && len(listA) == len(listB):
		for i := range listA {
			paths = append(paths, differences(fmt.Sprintf("%s[%d]", path, i), listA[i], listB[i])...)
		}
	case !reflect.DeepEqual(a, b):
		paths = []string{path}
	}
	return paths
}

func sameJSON[T any](a, b T) bool {
	textA, errA := json.Marshal(a)
	textB, errB := json.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(textA, textB)
}
