package jobctl

import (
	"cmp"
	"strings"
	"time"
)

// comparePods orders Pods by slot and attempt, and adopted Pods of one slot by name.
func comparePods(a, b *Pod) int {
	if c := cmp.Or(cmp.Compare(a.Slot, b.Slot), cmp.Compare(a.Attempt, b.Attempt)); c != 0 {
		return c
	}
	return strings.Compare(a.Name, b.Name)
}

// compareValue orders running Pods from the one that loses least by being deleted.
func compareValue(a, b *Pod) int {
	if a.Phase != b.Phase {
		return cmp.Compare(b.Phase, a.Phase)
	}
	if a.Ready != b.Ready {
		if b.Ready {
			return -1
		}
		return +1
	}
	if a.Ready {
		if c := newerFirst(a.ReadyChanged, b.ReadyChanged); c != 0 {
			return c
		}
	}
	for _, kind := range [...]ContainerKind{RegularContainer, SidecarContainer} {
		if c := cmp.Compare(b.mostRestarts(kind), a.mostRestarts(kind)); c != 0 {
			return c
		}
	}
	if c := newerFirst(a.Created, b.Created); c != 0 {
		return c
	}
	return comparePods(b, a)
}

// newerFirst takes a time that is missing for the newest.
func newerFirst(a, b time.Time) int {
	if a.IsZero() || b.IsZero() {
		return a.Compare(b)
	}
	return b.Compare(a)
}

func (p *Pod) mostRestarts(kind ContainerKind) (most int32) {
	for i := range p.Containers {
		if c := &p.Containers[i]; c.Kind == kind {
			most = max(most, c.Restarts)
		}
	}
	return most
}
