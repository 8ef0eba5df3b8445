package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/manifest"
	"github.com/jobplan/jobplan/jobctl"
)

// The stored form is JSON: one header, and under each object's UID a definition,
// which is written once, and a standing, which is written at each change.
const (
	section          = "engine"
	headerKey        = "header"
	definitionPrefix = "definition/"
	standingPrefix   = "standing/"
)

type header struct {
	// Executor keeps simulated outcomes from passing for real ones.
	Executor string `json:"executor"`
	// Clock is the virtual time of the last save.
	Clock  time.Time `json:"clock,omitzero"`
	Serial uint64    `json:"serial"`
}

type definition struct {
	Name   string `json:"name"`
	Serial uint64 `json:"serial"`
	Meta
	// Template is the Pod template, as in a manifest.
	Template json.RawMessage `json:"template"`

	Job *jobctl.Spec `json:"job,omitempty"`
	// Owner is the UID of the Job's CronJob.
	Owner       string    `json:"owner,omitempty"`
	ScheduledAt time.Time `json:"scheduledAt,omitzero"`

	CronJob *cronctl.Spec `json:"cronJob,omitempty"`
	Created time.Time     `json:"created,omitzero"`
}

type standing struct {
	Job       jobctl.Status `json:"job,omitzero"`
	Deleted   string        `json:"deleted,omitempty"`
	Simulated *simulatedJob `json:"simulated,omitempty"`

	CronJob cronctl.Status `json:"cronJob,omitzero"`
	Tally   Tally          `json:"tally,omitzero"`
}

func (j *Job) records(e *Engine) (string, *definition, *standing) {
	// A manifest's own Job stays on record, or the same command would run it again.
	if j.removed && j.owner != nil {
		return j.UID, nil, nil
	}
	d := &definition{Name: j.Name, Serial: j.serial, Meta: j.Meta, Template: j.pod.JSON, Job: &j.Spec, ScheduledAt: j.ScheduledAt}
	if j.owner != nil {
		d.Owner = j.owner.UID
	}
	s := &standing{Job: j.Status, Deleted: j.Deleted}
	if e.simulated() {
		s.Simulated = e.simulator.jobs[j.UID]
	}
	return j.UID, d, s
}

func (c *CronJob) records(*Engine) (string, *definition, *standing) {
	return c.UID,
		&definition{Name: c.Name, Serial: c.serial, Meta: c.Meta, Template: c.pod.JSON, CronJob: &c.Spec, Created: c.Created},
		&standing{CronJob: c.Status, Tally: c.Tally}
}

// state is what was loaded, and what is yet to be saved.
type state struct {
	header
	// The stored objects that no manifest has claimed, by namespace and name.
	jobs      map[string]*Job
	cronJobs  map[string]*CronJob
	simulated map[string]*simulatedJob

	unsaved []*task
	// nextCheckpoint is in real time.
	nextCheckpoint time.Time
}

func (s *state) nextSerial() uint64 {
	s.Serial++
	return s.Serial
}

func (e *Engine) executorName() string {
	if e.simulated() {
		return "sim"
	}
	return "process"
}

// load reads the state, if there is one.
func (e *Engine) load() error {
	s := &e.state
	*s = state{header: header{Executor: e.executorName()},
		jobs: map[string]*Job{}, cronJobs: map[string]*CronJob{}, simulated: map[string]*simulatedJob{}}
	if e.Store == nil {
		return nil
	}
	records, err := e.Store.Section(section).Load()
	if err != nil || len(records) == 0 {
		return err
	}
	if err := s.decode(records); err != nil {
		return e.Store.Damaged(err)
	}
	if s.Executor != e.executorName() {
		return fmt.Errorf("the state is of a run with --executor %s: use another directory for --executor %s", s.Executor, e.executorName())
	}
	return nil
}

func (s *state) decode(records map[string][]byte) error {
	if err := json.Unmarshal(records[headerKey], &s.header); err != nil {
		return fmt.Errorf("%s: %w", headerKey, err)
	}
	owners, runs := map[string]*CronJob{}, map[string][]*Job{}
	for key, record := range records {
		uid, ok := strings.CutPrefix(key, definitionPrefix)
		if !ok {
			continue
		}
		var d definition
		var now standing
		var pod manifest.PodTemplate
		if err := cmp.Or(json.Unmarshal(record, &d), json.Unmarshal(records[standingPrefix+uid], &now), json.Unmarshal(d.Template, &pod)); err != nil {
			return fmt.Errorf("object %s: %w", uid, err)
		}
		pod.JSON = d.Template
		t := task{serial: d.Serial, stored: true}
		switch {
		case d.CronJob != nil:
			c := &CronJob{Meta: d.Meta, Tally: now.Tally, task: t, pod: pod}
			c.CronJob = cronctl.CronJob{Name: d.Name, UID: uid, Created: d.Created, Spec: *d.CronJob, Status: now.CronJob}
			owners[uid], s.cronJobs[keyOf(d.Namespace, d.Name)] = c, c
		case d.Job != nil:
			j := &Job{Meta: d.Meta, ScheduledAt: d.ScheduledAt, Deleted: now.Deleted, task: t, pod: pod}
			j.Job = jobctl.Job{Name: d.Name, UID: uid, Spec: *d.Job, Status: now.Job}
			s.simulated[uid] = now.Simulated
			if d.Owner != "" {
				runs[d.Owner] = append(runs[d.Owner], j)
			} else {
				s.jobs[keyOf(d.Namespace, d.Name)] = j
			}
		default:
			return fmt.Errorf("object %s has no spec", uid)
		}
	}
	for uid, jobs := range runs {
		c := owners[uid]
		if c == nil {
			return fmt.Errorf("the CronJob %s is missing", uid)
		}
		for _, j := range jobs {
			j.owner = c
		}
		c.Jobs = jobs
		slices.SortFunc(c.Jobs, byCreation)
	}
	return nil
}

func byCreation(a, b *Job) int { return cmp.Compare(a.serial, b.serial) }

// touch has an object written by the next commit.
func (e *Engine) touch(t *task) {
	if e.Store != nil && !t.unsaved {
		t.unsaved, e.state.unsaved = true, append(e.state.unsaved, t)
	}
}

// save makes an object durable before anything comes of it. Nothing comes of a
// simulation, for which a checkpoint now and then will do.
func (e *Engine) save(t *task) error {
	e.touch(t)
	if e.simulated() {
		return nil
	}
	return e.commit()
}

// checkpoint commits a simulation, spending at most a fifth of the time on that.
func (e *Engine) checkpoint() error {
	if e.Store == nil || !e.simulated() {
		return nil
	}
	began := time.Now()
	if began.Before(e.state.nextCheckpoint) {
		return nil
	}
	err := e.commit()
	e.state.nextCheckpoint = time.Now().Add(max(200*time.Millisecond, 4*time.Since(began)))
	return err
}

// commit writes all that has changed in one transaction.
func (e *Engine) commit() error {
	if e.Store == nil {
		return nil
	}
	if e.simulated() {
		e.state.Clock = e.pods.Now()
	}
	changes := map[string][]byte{}
	var err error
	changes[headerKey], err = json.Marshal(e.state.header)
	for _, t := range e.state.unsaved {
		err = cmp.Or(err, e.encode(changes, t))
		t.stored, t.edited, t.unsaved = true, false, false
	}
	e.state.unsaved = nil
	if err != nil {
		return err
	}
	return e.Store.Section(section).Write(changes)
}

func (e *Engine) encode(changes map[string][]byte, t *task) (err error) {
	uid, d, s := t.object.records(e)
	if d == nil {
		if t.stored {
			changes[definitionPrefix+uid], changes[standingPrefix+uid] = nil, nil
		}
		return nil
	}
	if !t.stored || t.edited {
		if changes[definitionPrefix+uid], err = json.Marshal(d); err != nil {
			return err
		}
	}
	changes[standingPrefix+uid], err = json.Marshal(s)
	return err
}
