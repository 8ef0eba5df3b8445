package runner

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/examples/manifest"
	"github.com/jobplan/jobplan/jobctl"
)

// Job is a Job of a manifest, a run of a CronJob, or one attempt of a set's child.
type Job struct {
	jobctl.Job
	// ScheduledAt is the tick of a CronJob's run, and otherwise zero.
	ScheduledAt time.Time
	// Set and Role are those of a set's child.
	Set  *JobSet
	Role string
	// Deleted says why the Job is gone, or is to go once its Pods have stopped.
	Deleted string
	// GivenUp says that a simulation has stopped the Job, which would retry for ever.
	GivenUp bool

	subject
	// done says that it will have no more Pods.
	done bool
	// endless says that a simulation has seen too many attempts of this child.
	endless bool
	patience
	gathered *gathering // is nil unless the Job is simulated and wide
}

// CronJob is a CronJob of a manifest.
type CronJob struct {
	cronctl.CronJob
	// Jobs, at the end, are its runs that have not been removed, oldest first.
	Jobs  []*Job
	Tally drive.Tally

	subject
}

// subject is what the story of a run needs of any object.
type subject struct {
	*payload
	label string // such as job/pi

	// What the last step said: whether anything is to come, what holds it up, and until when.
	busy  bool
	wait  string
	until time.Time
}

// Label returns what events call the object.
func (s *subject) Label() string { return s.label }

// Meta is the part of an object's metadata that no decision reads.
type Meta struct {
	Namespace   string            `json:"namespace"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// payload is the Data of the loop's objects, and so a stored form.
type payload struct {
	Meta
	// Template is the Pod template, as in a manifest. A set has one for each of its Roles instead.
	Template json.RawMessage            `json:"template,omitempty"`
	Roles    map[string]json.RawMessage `json:"roles,omitempty"`

	data     json.RawMessage
	pod      manifest.PodTemplate
	rolePods map[string]manifest.PodTemplate
}

func decodePayload(data json.RawMessage) (*payload, error) {
	p := &payload{data: data}
	err := json.Unmarshal(data, p)
	decode := func(template json.RawMessage) (pod manifest.PodTemplate) {
		err = cmp.Or(err, json.Unmarshal(template, &pod))
		pod.JSON = template
		return pod
	}
	if p.Roles == nil {
		p.pod = decode(p.Template)
		return p, err
	}
	p.rolePods = make(map[string]manifest.PodTemplate, len(p.Roles))
	for role, template := range p.Roles {
		p.rolePods[role] = decode(template)
	}
	return p, err
}

func encodePayload(o *manifest.Object) (json.RawMessage, error) {
	p := payload{Meta: Meta{namespaceOf(o), o.Labels, o.Annotations}, Template: o.Pod.JSON, Roles: map[string]json.RawMessage{}}
	for i := range o.RolePods {
		p.Roles[o.JobSet.ReplicatedJobs[i].Name] = o.RolePods[i].JSON
	}
	return json.Marshal(p)
}

// keyOf returns an object's key in the loop.
func keyOf(kind, namespace, name string) string { return kind + "/" + namespace + "/" + name }

// rootOf returns the key of the manifest's object that a key belongs to.
func rootOf(key string) string {
	parts := strings.SplitN(key, "/", 4)
	return strings.Join(parts[:min(3, len(parts))], "/")
}

func (r *Runner) newSubject(kind, name string, o *drive.Object) subject {
	var s subject
	if owner := r.cronJobs[o.Owner]; owner != nil && bytes.Equal(owner.data, o.Data) {
		s.payload = owner.payload
	} else if set := r.jobSets[o.Owner]; set != nil {
		s.payload = set.payload
	} else {
		s.payload, _ = decodePayload(o.Data) // admit has tried
	}
	s.label = kind + "/" + name
	if r.qualified {
		s.label = keyOf(kind, s.Namespace, name)
	}
	return s
}

// job returns the run's own record of a Job, brought up to date. A new Job is made known to the backend.
func (r *Runner) job(o *drive.Object) *Job {
	j, known := r.jobs[o.Job.UID]
	if !known {
		j = &Job{Job: jobctl.Job{Name: o.Job.Name}, ScheduledAt: o.Tick, Deleted: o.Deleted, subject: r.newSubject("job", o.Job.Name, o)}
		r.jobs[o.Job.UID] = j
		if set := r.jobSets[o.Owner]; set != nil {
			j.Set, j.Role = set, o.Role()
			j.endless = r.simulated() && r.restartsForEver(j)
		}
	}
	if !j.done {
		r.count(j, -1)
		j.Job = *o.Job
		r.count(j, 1)
		r.result.Failed = r.result.Failed || j.Set == nil && j.Status.Is(jobctl.Failed)
	}
	if !known {
		r.Reporter.JobAdded(j)
		if err := r.pods.Add(j.Job, j.Namespace, j.podTemplate()); err != nil {
			r.stop(err)
		}
	}
	return j
}

// cronJob is job for a CronJob.
func (r *Runner) cronJob(o *drive.Object) *CronJob {
	c := r.cronJobs[o.Key]
	if c == nil {
		c = &CronJob{subject: r.newSubject("cronjob", o.CronJob.Name, o)}
		r.cronJobs[o.Key] = c
	}
	c.CronJob, c.Tally = *o.CronJob, o.Tally
	return c
}

// Indexed reports whether the Job's Pods have completion indexes.
func (j *Job) Indexed() bool { return *j.Spec.CompletionMode == jobctl.Indexed }

// EndTime returns when the Job became Complete or Failed, or zero if it has not.
func (j *Job) EndTime() time.Time {
	if !j.Status.Finished() {
		return time.Time{}
	}
	verdict, _ := j.Status.Verdict()
	return verdict.LastTransitionTime
}

func (r *Runner) markDone(j *Job) {
	if !j.done {
		j.done = true
		r.Reporter.JobDone(j)
	}
}

// setIdle records that a Job's Pods have been stopped without its say.
func (r *Runner) setIdle(j *Job) {
	if j.Set != nil {
		j.Set.Pods[j.Role].Stopped += int64(j.Status.Active)
	}
	r.count(j, -1)
	j.Status.Active, j.Status.Ready, j.Status.Terminating = 0, 0, 0
	r.count(j, 1)
}
