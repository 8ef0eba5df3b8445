package jobctl

import (
	"cmp"
	"slices"
	"time"
)

// compareRank orders running Pods by how little is lost in deleting them.
func compareRank(a, b *Pod) int {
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

func sortByRank(pods []*Pod) { slices.SortFunc(pods, compareRank) }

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
