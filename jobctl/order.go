package jobctl

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"
)

// sortCoarseToFine sorts a list by a key, and each run of equal keys by a comparison
// that the key never contradicts. In a long list, sorting plain numbers is several
// times faster than following pointers at every step.
func sortCoarseToFine[T any](list []T, key func(T) int32, compare func(a, b T) int) {
	const short = 32
	if len(list) <= short {
		slices.SortFunc(list, compare)
		return
	}
	order := make([]int64, len(list))
	for i, item := range list {
		order[i] = int64(key(item))<<32 | int64(i)
	}
	slices.Sort(order)
	unsorted, run := slices.Clone(list), 0
	for i, entry := range order {
		list[i] = unsorted[int32(entry)]
		if i+1 == len(order) || order[i+1]>>32 != entry>>32 {
			slices.SortFunc(list[run:i+1], compare)
			run = i + 1
		}
	}
}

// comparePods orders Pods by slot and attempt, and strays of one slot by name.
func comparePods(a, b *Pod) int {
	if c := cmp.Compare(identity(a.Slot, a.Attempt), identity(b.Slot, b.Attempt)); c != 0 {
		return c
	}
	return strings.Compare(a.Name, b.Name)
}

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

// coarseRank tells apart the Pods that have been ready since different seconds, as
// most of a large Job's have. It never contradicts compareRank.
func coarseRank(pod *Pod) int32 {
	if pod.Phase != PhaseRunning || !pod.Ready || pod.ReadyChanged.IsZero() {
		return math.MinInt32
	}
	return int32(math.MaxInt32 - min(max(pod.ReadyChanged.Unix(), 0), math.MaxUint32))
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
