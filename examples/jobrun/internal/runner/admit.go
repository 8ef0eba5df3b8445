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
	if o.Job != nil {
		return keyOf("job", namespaceOf(o), o.Name)
	}
	return keyOf("cronjob", namespaceOf(o), o.Name)
}

// admit finds all that is wrong with the objects as edits of those in the state.
func (r *Runner) admit(objects []manifest.Object) error {
	stored := map[string]drive.Object{}
	for _, o := range r.loop.List("") {
		_, err := decodePayload(o.Data)
		if err := cmp.Or(o.Err, err); err != nil {
			return r.Store.Damaged(fmt.Errorf("%s: %w", o.Key, err))
		}
		stored[o.Key] = o
	}
	var faults []error
	for i := range objects {
		o := &objects[i]
		data, err := json.Marshal(payload{Meta: Meta{namespaceOf(o), o.Labels, o.Annotations}, Template: o.Pod.JSON})
		a := admission{Definition: drive.Definition{Key: manifestKey(o), Name: o.Name, Job: o.Job, CronJob: o.CronJob, Data: data}}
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
	next, err := update(*old.Job, was.pod, o)
	return !sameJSON(old.Job.Spec, next.Spec), err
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
		if o.Job != nil {
			jobs[o.Key] = r.job(&o)
		} else {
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

// update is Job.Update, with the same rules for the rest of the Pod template.
func update(job jobctl.Job, pod manifest.PodTemplate, o *manifest.Object) (jobctl.Job, error) {
	next, err := job.Update(*o.Job)
	var faults jobctl.FieldErrors
	if err != nil && !errors.As(err, &faults) {
		return job, err
	}
	var before, after any
	if err := cmp.Or(json.Unmarshal(pod.JSON, &before), json.Unmarshal(o.Pod.JSON, &after)); err != nil {
		return job, err
	}
	for _, path := range differences("", before, after) {
		detail := "cannot be changed"
		if mutableAtRest.MatchString(path) {
			if job.TemplateMutable() {
				continue
			}
			detail = "can be changed only while the Job is suspended and has no active Pods"
		}
		// This says more than Update can, which sees little of the template.
		faults = slices.DeleteFunc(faults, func(f jobctl.FieldError) bool { return f.Path == o.Pod.Path })
		faults = append(faults, jobctl.FieldError{Path: o.Pod.Path + path, Detail: detail})
	}
	if len(faults) == 0 {
		return next, nil
	}
	for i := range faults {
		faults[i].Detail += " (the state has this Job already: undo the edit, rename the Job or use another --state)"
	}
	return job, faults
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
