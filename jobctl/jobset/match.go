package jobset

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jobplan/jobplan/jobctl"
)

// match compares each listed child with the ledger. It decides nothing, so their order cannot matter.
func (r *round) match() error {
	r.listed = make([]int32, len(r.entries))
	var of *role // of the child before, whose name began with lastStem
	lastStem, verdicts := "", [...]jobctl.State{jobctl.Complete, jobctl.Failed, jobctl.SuccessCriteriaMet, jobctl.FailureTarget}
	for k := range r.children {
		child := &r.children[k]
		stem, index := cutIndex(child.Name)
		if stem != lastStem {
			of, lastStem = r.roleOf(stem), stem
		}
		if of == nil || index >= of.end-of.first {
			return fmt.Errorf("jobset: no role of %q has a child named %.80q", r.set.Name, child.Name)
		}
		i := of.first + index
		e := &r.entries[i]
		switch latest := child.Attempt == e.attempt && e.state >= open; {
		case child.Verdict != "" && !slices.Contains(verdicts[:], child.Verdict):
			return fmt.Errorf("jobset: %q has the Verdict %.40q, which is not one of %v", child.text(), child.Verdict, verdicts)
		case latest && r.listed[i] != 0:
			return fmt.Errorf("jobset: %q is listed twice", child.text())
		case latest:
			r.listed[i] = int32(k + 1)
		case child.Disowned:
			r.take(i, child)
		case child.Attempt < 1:
			return fmt.Errorf("jobset: %q is listed without its Attempt", child.Name)
		case child.Attempt > e.attempt:
			return fmt.Errorf("jobset: %q was not planned: %w", child.text(), jobctl.ErrStaleStatus)
		default:
			r.take(i, child)
		}
	}
	return nil
}

// cutIndex cuts a hyphen and an index off a child's name. The stem is empty if the name does not end so.
func cutIndex(name string) (stem string, index int) {
	i, unit := len(name)-1, 1
	for ; i > 0 && '0' <= name[i] && name[i] <= '9' && unit <= MaxChildren; i, unit = i-1, unit*10 {
		index += unit * int(name[i]-'0')
	}
	if unit == 1 || name[i] != '-' || unit > 10 && name[i+1] == '0' {
		return "", 0
	}
	return name[:i], index
}

// roleOf returns the role whose children's names have that stem, or nil.
func (r *round) roleOf(stem string) *role {
	name, ours := strings.CutPrefix(stem, r.set.Name+"-")
	if i, ok := r.byName[name]; ok && ours {
		return &r.roles[i]
	}
	return nil
}

// take notes that a child's name is held by an old attempt, or by something that is not the set's.
func (r *round) take(i int, by *Child) {
	if r.taken == nil {
		r.taken = map[int]Reason{}
	}
	if by.Disowned {
		r.taken[i] = ReasonNameTaken
		return
	}
	r.old = append(r.old, by)
	if r.taken[i] == "" {
		r.taken[i] = ReasonJobsTerminating
	}
}
