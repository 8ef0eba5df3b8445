package reconciler

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
)

// change is the latest version of a child, or with gone the last that it had.
type change struct {
	*child
	gone bool
}

// left reports whether the child is no longer in the cache as one of an owner's.
func (c change) left(owner key) bool { return c.gone || !c.kept || c.owner != owner }

// childCache is the store of a reflector. It has the children that some step may need, and
// tells each owner which of its own have changed. It never goes back in time.
type childCache struct {
	convert func(object any) *child
	// changed is called, under the lock, for each owner that a change concerns.
	changed func(owner key, c *child)
	filled  chan struct{}

	mu      sync.Mutex
	version string
	byName  map[types.NamespacedName]*child
	byOwner map[key]map[string]*child
	// unread has an entry for each owner that follows its children.
	unread map[key]map[string]change
}

func newChildCache(convert func(any) *child, changed func(key, *child)) *childCache {
	return &childCache{
		convert: convert, changed: changed, filled: make(chan struct{}),
		byName: map[types.NamespacedName]*child{}, byOwner: map[key]map[string]*child{}, unread: map[key]map[string]change{},
	}
}

func (s *childCache) Add(object any) error    { return s.event(change{s.convert(object), false}) }
func (s *childCache) Update(object any) error { return s.Add(object) }
func (s *childCache) Delete(object any) error { return s.event(change{s.convert(object), true}) }
func (s *childCache) Resync() error           { return nil }

// Transformer keeps a streamed list from holding whole objects.
func (s *childCache) Transformer() cache.TransformFunc {
	return func(object any) (any, error) { return s.convert(object), nil }
}

func (s *childCache) event(c change) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.apply(c)
	s.version = c.ResourceVersion
	return nil
}

func (s *childCache) Replace(objects []any, version string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	unlisted := maps.Clone(s.byName)
	for _, object := range objects {
		c := s.convert(object)
		delete(unlisted, c.name())
		s.apply(change{c, false})
	}
	for _, c := range unlisted {
		s.apply(change{c, true})
	}
	if s.version == "" {
		close(s.filled)
	}
	s.version = version
	return nil
}

func (s *childCache) apply(c change) {
	old := s.byName[c.name()]
	if old != nil {
		delete(s.byName, old.name())
		delete(s.byOwner[old.owner], old.Name)
		if len(s.byOwner[old.owner]) == 0 {
			delete(s.byOwner, old.owner)
		}
		if old.UID != c.UID {
			s.tell(old.owner, change{old, true})
		} else {
			if old.owned() {
				c.job = old.job // whatever is done to its annotation
			}
			s.tell(old.owner, c)
		}
	}
	if !c.kept {
		return
	}
	if !c.gone {
		if s.byOwner[c.owner] == nil {
			s.byOwner[c.owner] = map[string]*child{}
		}
		s.byName[c.name()], s.byOwner[c.owner][c.Name] = c.child, c.child
	}
	if old == nil || old.UID != c.UID || old.owner != c.owner {
		s.tell(c.owner, c)
	}
}

func (s *childCache) tell(owner key, c change) {
	if unread := s.unread[owner]; unread != nil {
		unread[c.Name] = c
	}
	s.changed(owner, c.child)
}

// changes returns what has changed since the owner's last call, or at the first all of its
// children, and how many it has. It first waits a little for the cache to reach a version.
func (s *childCache) changes(ctx context.Context, owner key, version string) (changes map[string]change, total int, err error) {
	take := func(context.Context) (bool, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if older(s.version, version) {
			return false, nil
		}
		changes, total = s.unread[owner], len(s.byOwner[owner])
		if changes == nil {
			changes = make(map[string]change, total)
			for name, c := range s.byOwner[owner] {
				changes[name] = change{c, false}
			}
		}
		s.unread[owner] = map[string]change{}
		return true, nil
	}
	if done, _ := take(ctx); !done && wait.PollUntilContextTimeout(ctx, 2*time.Millisecond, time.Second, false, take) != nil {
		return nil, 0, errBehind
	}
	return changes, total, nil
}

// unfollow makes the owner's next call of changes its first.
func (s *childCache) unfollow(owner key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.unread, owner)
}

// get returns nil unless the owner has that child.
func (s *childCache) get(owner key, name string) *child {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byOwner[owner][name]
}

func (s *childCache) of(owner key) []*child {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.byOwner[owner]))
}

// older compares two resource versions of one kind. The empty one is the oldest.
func older(a, b string) bool {
	if a == "" || b == "" {
		return b != ""
	}
	order, _ := resourceversion.CompareResourceVersion(a, b)
	return order < 0
}
