package jobset

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/jobplan/jobplan/jobctl"
)

// match compares each listed child with the ledger. It decides nothing, so their order cannot matter.
func (r *round) match() error {
	r.listed = make([]int32, len(r.entries))
	prefix, of := r.set.Name+"-", &r.roles[0]
	for k := range r.children {
		child := &r.children[k]
		name, index := splitName(child.Name, prefix)
		if name != of.Name {
			of = &r.roles[r.byName[name]]
		}
		if name != of.Name || index < 0 || index >= of.end-of.first {
			return fmt.Errorf("jobset: no role of %q has a child named %.80q", r.set.Name, child.Name)
		}
		i := of.first + index
		e := &r.entries[i]
		switch latest := child.Attempt == e.attempt && e.state >= open; {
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

// splitName returns the role and the index in a child's name. The index is -1 if the name is not a child's.
func splitName(name, prefix string) (role string, index int) {
	rest, ok := strings.CutPrefix(name, prefix)
	dash := strings.LastIndexByte(rest, '-')
	digits := rest[dash+1:]
	index, err := strconv.Atoi(digits)
	if !ok || dash < 0 || err != nil || len(digits) > 1 && digits[0] < '1' {
		return "", -1
	}
	return rest[:dash], index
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
