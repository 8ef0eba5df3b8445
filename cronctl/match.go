package cronctl

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// listedRun is a run in the snapshot.
type listedRun struct {
	*Run
	phase phase
	// own says that the ledger has an entry for the run, and stopping that it is to be deleted.
	own, stopping bool
}

type phase uint8

const (
	running phase = iota
	succeeded
	failed
	disowned
)

func (r listedRun) running() bool { return r.phase == running }
func (r listedRun) active() bool  { return r.running() && !r.stopping }

// runSet is the runs of a snapshot, in the order of their names.
type runSet []listedRun

// match adds the runs of a snapshot to an empty set, so that the ledger's entries can find them.
func match(runs runSet, s *Snapshot) (runSet, error) {
	runs = slices.Grow(runs, len(s.Running)+len(s.Succeeded)+len(s.Failed))
	for listed, list := range [...][]Run{running: s.Running, succeeded: s.Succeeded, failed: s.Failed} {
		for i := range list {
			run := listedRun{Run: &list[i], phase: phase(listed)}
			if run.Disowned {
				run.phase = disowned
			}
			runs = append(runs, run)
		}
	}
	slices.SortFunc(runs, func(a, b listedRun) int { return strings.Compare(a.Name, b.Name) })
	for i, run := range runs {
		if run.Name == "" {
			return nil, errors.New("cronctl: the snapshot has a run without a name")
		}
		if i > 0 && run.Name == runs[i-1].Name {
			return nil, fmt.Errorf("cronctl: the snapshot lists the run %.80q twice", run.Name)
		}
	}
	return runs, nil
}

func (runs runSet) find(name string) *listedRun {
	finder := runFinder{runs: runs}
	return finder.find(name)
}

// runFinder finds the runs of a ledger's entries, one after another. Those are mostly in the order
// of their names, so it tries the run after the last one before it searches.
type runFinder struct {
	runs runSet
	next int
}

func (f *runFinder) find(name string) *listedRun {
	i, listed := f.next, f.next < len(f.runs) && f.runs[f.next].Name == name
	if !listed {
		i, listed = slices.BinarySearchFunc(f.runs, name, func(run listedRun, name string) int { return strings.Compare(run.Name, name) })
	}
	if !listed {
		return nil
	}
	f.next = i + 1
	return &f.runs[i]
}

func (runs runSet) count(wanted func(listedRun) bool) (n int) {
	for _, run := range runs {
		if wanted(run) {
			n++
		}
	}
	return n
}
