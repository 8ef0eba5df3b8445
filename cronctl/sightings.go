package cronctl

import (
	"errors"
	"fmt"
	"slices"
)

// sighting is a run in the snapshot.
type sighting struct {
	*Run
	phase phase
	// own says that the ledger had an entry for the run, and stopping that it is to be deleted.
	own, stopping bool
}

type phase uint8

const (
	running phase = iota
	succeeded
	failed
	disowned
)

// fewRuns is how many runs are quicker to scan than to index.
const fewRuns = 16

// sightings are in the snapshot's order, so whatever a plan takes from them has to be sorted.
type sightings struct {
	all    []sighting
	byName map[string]int // nil if the runs are few
}

// sight lists the runs of s, in room if they fit.
func sight(room []sighting, s *Snapshot) (sightings, error) {
	total := len(s.Running) + len(s.Succeeded) + len(s.Failed)
	runs := sightings{all: slices.Grow(room, total)[:total]}
	if total > fewRuns {
		runs.byName = make(map[string]int, total)
	}
	n := 0
	for listed, list := range [...][]Run{running: s.Running, succeeded: s.Succeeded, failed: s.Failed} {
		for i := range list {
			r := sighting{Run: &list[i], phase: phase(listed)}
			if r.Disowned {
				r.phase = disowned
			}
			var repeated bool
			if runs.byName != nil {
				runs.byName[r.Name] = n
				repeated = len(runs.byName) == n
			} else {
				repeated = scan(runs.all[:n], r.Name) != nil
			}
			if repeated {
				return sightings{}, fmt.Errorf("cronctl: the snapshot lists the run %.80q twice", r.Name)
			}
			if r.Name == "" {
				return sightings{}, errors.New("cronctl: the snapshot has a run without a name")
			}
			runs.all[n] = r
			n++
		}
	}
	return runs, nil
}

func (runs sightings) find(name string) *sighting {
	if runs.byName == nil {
		return scan(runs.all, name)
	}
	if i, ok := runs.byName[name]; ok {
		return &runs.all[i]
	}
	return nil
}

func scan(runs []sighting, name string) *sighting {
	for i := range runs {
		if runs[i].Name == name {
			return &runs[i]
		}
	}
	return nil
}

func (runs sightings) count(wanted func(sighting) bool) (n int) {
	for _, r := range runs.all {
		if wanted(r) {
			n++
		}
	}
	return n
}

func (r sighting) active() bool { return r.phase == running && !r.stopping }
