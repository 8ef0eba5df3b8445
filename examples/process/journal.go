package process

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/jobplan/jobplan/jobctl"
)

// Journal is a store that outlasts the program. Only one Executor may use it at a
// time, and makes one call at a time.
type Journal interface {
	// Load returns all that has been written.
	Load() (map[string][]byte, error)
	// Write stores all of the changes durably, or none. A nil value deletes its key.
	Write(changes map[string][]byte) error
}

const (
	recordVersion = 1
	sessionKey    = "session"
)

// record is the stored form of a Pod or, under sessionKey, of the Executor. It holds
// no process id: those are reused, and not known until it is too late to record them.
type record struct {
	Version int    `json:"version"`
	Session string `json:"session,omitempty"`

	Job        string            `json:"job,omitempty"`
	Name       string            `json:"name,omitempty"`
	Slot       int32             `json:"slot,omitempty"`
	Attempt    int32             `json:"attempt,omitempty"`
	Outcome    outcome           `json:"outcome,omitempty"`
	Created    time.Time         `json:"created,omitzero"`
	Started    time.Time         `json:"started,omitzero"`
	Deleted    time.Time         `json:"deleted,omitzero"`
	Finished   time.Time         `json:"finished,omitzero"`
	Containers []containerRecord `json:"containers,omitempty"`
}

type containerRecord struct {
	Name     string               `json:"name"`
	Kind     jobctl.ContainerKind `json:"kind,omitempty"`
	Restarts int32                `json:"restarts,omitempty"`
	ExitCode int32                `json:"exitCode,omitempty"`
	Finished time.Time            `json:"finished,omitzero"`
}

func podKey(jobUID, name string) string { return "pod/" + jobUID + "/" + name }

func (r *record) read(key string, value []byte) error {
	if err := json.Unmarshal(value, r); err != nil {
		return fmt.Errorf("is damaged: %w", err)
	}
	if r.Version != recordVersion {
		return fmt.Errorf("has version %d, and this program reads version %d", r.Version, recordVersion)
	}
	known := r.Outcome == unfinished || r.Outcome == succeeded || r.Outcome == failed || r.Outcome == interrupted
	if key == sessionKey && r.Session != "" || key == podKey(r.Job, r.Name) && known {
		return nil
	}
	return errors.New("is damaged")
}

// restore returns the Pod as a later Executor sees it.
func (r *record) restore(j *job) *pod {
	p := &pod{job: j, outcome: r.Outcome, Pod: jobctl.Pod{
		Name: r.Name, Slot: r.Slot, Attempt: r.Attempt,
		Created: r.Created, Started: r.Started, Deleted: r.Deleted, Finished: r.Finished,
	}}
	if r.Outcome == unfinished {
		p.outcome = lost
	}
	for _, c := range r.Containers {
		p.Containers = append(p.Containers, jobctl.Container(c))
	}
	return p
}

// journal batches changes: all that gather during one write go into the next.
type journal struct {
	store   Journal // nil for none
	writing sync.Mutex

	mu      sync.Mutex
	pending map[string][]byte
	failing bool
}

func (j *journal) load() (session string, pods []record, err error) {
	if j.store == nil {
		return "", nil, nil
	}
	values, err := j.store.Load()
	if err != nil {
		return "", nil, fmt.Errorf("reading the journal: %w", err)
	}
	for key, value := range values {
		var r record
		if err := r.read(key, value); err != nil {
			return "", nil, fmt.Errorf("the journal's record %q %w", key, err)
		}
		if key == sessionKey {
			session = r.Session
		} else {
			pods = append(pods, r)
		}
	}
	return session, pods, nil
}

// begin records the session by which a later Executor knows this one's processes.
func (j *journal) begin(session string) error {
	j.stage(sessionKey, &record{Session: session})
	return j.commit()
}

func (j *journal) put(p *pod, result outcome) {
	r := record{
		Job: p.job.uid, Name: p.Name, Slot: p.Slot, Attempt: p.Attempt, Outcome: result,
		Created: p.Created, Started: p.Started, Deleted: p.Deleted, Finished: p.Finished,
	}
	if result != unfinished {
		for _, c := range p.Containers {
			r.Containers = append(r.Containers, containerRecord(c))
		}
	}
	j.stage(podKey(r.Job, r.Name), &r)
}

func (j *journal) remove(p *pod) { j.stage(podKey(p.job.uid, p.Name), nil) }

func (j *journal) stage(key string, r *record) {
	if j.store == nil {
		return
	}
	var value []byte
	if r != nil {
		r.Version = recordVersion
		value, _ = json.Marshal(r) // it has nothing that can fail before the year 10000
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.pending == nil {
		j.pending = map[string][]byte{}
	}
	j.pending[key] = value
}

// commit returns nil once all that was staged before it is stored.
func (j *journal) commit() error {
	j.writing.Lock()
	defer j.writing.Unlock()
	j.mu.Lock()
	changes := j.pending
	j.pending = nil
	j.mu.Unlock()
	if len(changes) == 0 {
		return nil
	}
	err := j.store.Write(changes)

	j.mu.Lock()
	defer j.mu.Unlock()
	j.failing = err != nil
	if j.failing {
		maps.Copy(changes, j.pending)
		j.pending = changes
		return fmt.Errorf("writing the journal: %w", err)
	}
	return nil
}

// retry commits if the last commit failed.
func (j *journal) retry() error {
	j.mu.Lock()
	failing := j.failing
	j.mu.Unlock()
	if !failing {
		return nil
	}
	return j.commit()
}
