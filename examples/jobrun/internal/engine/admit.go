package engine

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"time"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/manifest"
	"github.com/jobplan/jobplan/jobctl"
)

func namespaceOf(o *manifest.Object) string { return cmp.Or(o.Namespace, "default") }

func keyOf(namespace, name string) string { return namespace + "/" + name }

func (e *Engine) labelOf(kind, namespace, name string) string {
	if e.qualified {
		name = keyOf(namespace, name)
	}
	return kind + "/" + name
}

// newUID derives a UUID from an identity and its time of creation. Names and jitter
// follow from the UID, so a simulation with a given start can be repeated.
func newUID(identity string, created time.Time) string {
	sum := sha256.Sum256(created.AppendFormat([]byte(identity), time.RFC3339Nano))
	sum[6], sum[8] = sum[6]&0x0f|0x80, sum[8]&0x3f|0x80 // version 8, which is free-form
	text := hex.EncodeToString(sum[:16])
	return text[:8] + "-" + text[8:12] + "-" + text[12:16] + "-" + text[16:20] + "-" + text[20:]
}

// admit takes an object of a manifest into the run.
func (e *Engine) admit(o *manifest.Object) error {
	meta := Meta{namespaceOf(o), o.Labels, o.Annotations}
	if o.Job != nil {
		return e.admitJob(o, meta)
	}
	return e.admitCronJob(o, meta)
}

func (e *Engine) admitJob(o *manifest.Object, meta Meta) (err error) {
	key := keyOf(meta.Namespace, o.Name)
	j := e.state.jobs[key]
	delete(e.state.jobs, key)
	if j == nil {
		j = &Job{task: task{serial: e.state.nextSerial()}}
		j.Job, err = jobctl.New(o.Name, newUID("job/"+key, e.begin), *o.Job)
	} else {
		old := j.Spec
		j.Job, err = update(j.Job, j.pod, o)
		j.edited = !sameJSON(old, j.Spec) || !sameJSON(j.Meta, meta) || !sameJSON(j.pod.JSON, o.Pod.JSON)
	}
	j.Meta, j.pod = meta, o.Pod
	e.result.Jobs = append(e.result.Jobs, j)
	return err
}

func (e *Engine) admitCronJob(o *manifest.Object, meta Meta) (err error) {
	key := keyOf(meta.Namespace, o.Name)
	c := e.state.cronJobs[key]
	delete(e.state.cronJobs, key)
	if c == nil {
		c = &CronJob{task: task{serial: e.state.nextSerial()}}
		c.CronJob, err = cronctl.New(o.Name, newUID("cronjob/"+key, e.begin), e.begin, *o.CronJob)
	} else {
		old := c.Spec
		c.CronJob, err = c.Update(*o.CronJob)
		c.edited = !sameJSON(old, c.Spec) || !sameJSON(c.Meta, meta) || !sameJSON(c.pod.JSON, o.Pod.JSON)
	}
	c.Meta, c.pod = meta, o.Pod
	c.object, c.lane, c.label = c, cronLane, e.labelOf("cronjob", meta.Namespace, o.Name)
	e.result.CronJobs = append(e.result.CronJobs, c)
	return err
}

// resume hands the admitted Jobs to the backend, and says what the state had of them.
func (e *Engine) resume() error {
	jobs := slices.Clone(e.result.Jobs)
	for _, c := range e.result.CronJobs {
		jobs = append(jobs, c.Jobs...)
	}
	slices.SortFunc(jobs, byCreation)
	for _, j := range jobs {
		if err := e.add(j); err != nil {
			return err
		}
		if stored := e.state.simulated[j.UID]; stored != nil {
			stored.job, e.simulator.jobs[j.UID] = j.Job, stored
		}
	}
	if e.simulated() {
		e.simulator.start(e.state.Clock, e.begin)
	}
	e.state.simulated, e.progress.Wanted = nil, e.result.wanted()

	for _, j := range e.result.Jobs {
		detail := ""
		if j.Status.Finished() {
			detail = "it has finished, and is not run again"
		}
		e.greet(&j.task, detail)
	}
	for _, c := range e.result.CronJobs {
		e.greet(&c.task, "")
		e.agenda.push(&c.task)
	}
	if n := len(e.state.jobs) + len(e.state.cronJobs); n > 0 {
		e.Reporter.Note(fmt.Sprintf("the state also holds objects that are not in the manifests (%d); they are kept, and not run", n))
	}
	return nil
}

func (e *Engine) greet(t *task, detail string) {
	switch {
	case !t.stored:
		e.touch(t)
	case t.edited:
		e.touch(t)
		e.say(t, Event{What: "restored from the state, and updated", Detail: detail})
	default:
		e.say(t, Event{What: "restored from the state", Detail: detail})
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
