package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/examples/jobrun/internal/store"
	"github.com/jobplan/jobplan/examples/manifest"
)

// Beside the loop's records, the state has one header, the Pods of each simulated Job, and how far the
// children of each simulated set have got in their scripts, as JSON.
const (
	section         = "engine"
	headerKey       = "header"
	simulatedPrefix = "simulated/"
	runsPrefix      = "runs/"
)

type header struct {
	// Executor keeps simulated outcomes from passing for real ones.
	Executor string `json:"executor"`
	// Clock is the virtual time of the last save.
	Clock time.Time `json:"clock,omitzero"`
}

// state is the loop's store. It shows the loop only the objects of this run's manifests.
type state struct {
	header
	runner    *Runner
	section   store.Section
	records   []drive.Record
	simulated map[string]*simulatedJob
	runs      map[string]map[string]int
	unclaimed int // counts the objects that are in no manifest
	// interrupted is closed by a signal, which can leave a simulation between two of its steps.
	interrupted <-chan struct{}
}

func loadState(r *Runner, objects []manifest.Object) (*state, error) {
	executor := "process"
	if r.Fates != nil {
		executor = "sim"
	}
	s := &state{header: header{Executor: executor}, runner: r, section: r.Store.Section(section),
		simulated: map[string]*simulatedJob{}, runs: map[string]map[string]int{}}
	values, err := s.section.Load()
	if err != nil || len(values) == 0 {
		return s, err
	}
	if err := s.decode(values); err != nil {
		return nil, r.Store.Damaged(err)
	}
	if s.Executor != executor {
		return nil, fmt.Errorf("the state is of a run with --executor %s: use another directory for --executor %s", s.Executor, executor)
	}

	claimed := map[string]bool{}
	for i := range objects {
		claimed[manifestKey(&objects[i])] = true
	}
	s.records = slices.DeleteFunc(s.records, func(record drive.Record) bool {
		if !claimed[record.Key] && record.Key == rootOf(record.Key) {
			s.unclaimed++
		}
		return !claimed[rootOf(record.Key)]
	})
	return s, nil
}

func (s *state) decode(values map[string][]byte) error {
	if err := json.Unmarshal(values[headerKey], &s.header); err != nil {
		return fmt.Errorf("%s: %w", headerKey, err)
	}
	s.records = store.Records(values)
	if err := s.upgrade(); err != nil {
		return err
	}
	for key, value := range values {
		if uid, ok := strings.CutPrefix(key, simulatedPrefix); ok {
			s.simulated[uid] = &simulatedJob{}
			if err := json.Unmarshal(value, s.simulated[uid]); err != nil {
				return fmt.Errorf("object %s: %w", uid, err)
			}
		} else if uid, ok := strings.CutPrefix(key, runsPrefix); ok {
			var runs map[string]int
			if err := json.Unmarshal(value, &runs); err != nil {
				return fmt.Errorf("object %s: %w", uid, err)
			}
			s.runs[uid] = runs
		}
	}
	return nil
}

// upgrade reads the records that version 1 of the state wrote. Those have no key. Their definition has the
// fields of the payload beside its own, and their status has the simulated Pods.
func (s *state) upgrade() error {
	names := map[string]string{}
	type oldDefinition struct {
		payload
		Name, Owner string
		CronJob     json.RawMessage
	}
	old := make([]oldDefinition, len(s.records))
	for i, record := range s.records {
		if err := json.Unmarshal(record.Definition, &old[i]); err != nil {
			return fmt.Errorf("object %s: %w", record.UID, err)
		}
		names[record.UID] = old[i].Name
	}
	for i := range s.records {
		record, d := &s.records[i], &old[i]
		var fields map[string]json.RawMessage
		var status struct{ Simulated *simulatedJob }
		if err := cmp.Or(json.Unmarshal(record.Definition, &fields), json.Unmarshal(record.Status, &status)); err != nil {
			return fmt.Errorf("object %s: %w", record.UID, err)
		}
		s.simulated[record.UID] = status.Simulated
		switch {
		case record.Key != "":
			continue
		case d.CronJob != nil:
			record.Key = keyOf("cronjob", d.Namespace, d.Name)
		case d.Owner == "":
			record.Key = keyOf("job", d.Namespace, d.Name)
		case names[d.Owner] == "":
			return fmt.Errorf("the CronJob %s is missing", d.Owner)
		default:
			record.Key = keyOf("cronjob", d.Namespace, names[d.Owner]) + "/" + d.Name
		}
		// What has just been decoded can be encoded.
		fields["data"], _ = json.Marshal(d.payload)
		fields["version"] = json.RawMessage("1")
		record.Definition, _ = json.Marshal(fields)
	}
	return nil
}

func (s *state) Load(context.Context) ([]drive.Record, error) {
	records := s.records
	s.records = nil
	return records, nil
}

func (s *state) Commit(_ context.Context, records []drive.Record) error {
	simulator := s.runner.simulator
	if simulator == nil && len(records) == 0 { // the state's lock keeps other writers away
		return nil
	}
	for i := range records {
		// A manifest's own Job stays on record, or the same command would run it again.
		records[i].Removed = records[i].Removed && records[i].Key != rootOf(records[i].Key)
	}
	changes := store.Changes(records)
	if simulator != nil {
		select {
		case <-s.interrupted:
			return nil // the last checkpoint stands
		default:
			s.addSimulation(changes, simulator)
		}
	}
	changes[headerKey], _ = json.Marshal(s.header)
	err := s.section.Write(changes)
	if err != nil {
		s.runner.stop(err)
	}
	return err
}

func (s *state) addSimulation(changes map[string][]byte, simulator *simulator) {
	if simulator.Cluster == nil { // it has yet to catch up with the stored clock
		s.Clock = cmp.Or(s.Clock, simulator.begin)
		return
	}
	s.Clock = simulator.Now()
	for uid := range simulator.unsaved {
		changes[simulatedPrefix+uid] = nil
		if job := simulator.jobs[uid]; job != nil {
			changes[simulatedPrefix+uid], _ = json.Marshal(job)
		}
	}
	clear(simulator.unsaved)
	for _, set := range s.runner.jobSets {
		if set.unsaved {
			changes[runsPrefix+set.UID], _ = json.Marshal(set.runs)
			set.unsaved = false
		}
	}
}
