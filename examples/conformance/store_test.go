package conformance

import (
	"cmp"
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"
)

const namespace = "default"

type object[T any] interface {
	metav1.Object
	DeepCopy() T
}

// store holds the objects of one kind. It is both the API server's storage and the controller's
// informer, so a cache never lags. Stored objects are never changed, only replaced.
type store[T object[T]] struct {
	cache.SharedIndexInformer // nil: a call that is not provided for below panics

	cluster  *cluster
	indexer  cache.Indexer
	handlers []cache.ResourceEventHandler
	version  int
}

func newStore[T object[T]](c *cluster) *store[T] {
	indexers := cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}
	return &store[T]{cluster: c, indexer: cache.NewIndexer(cache.MetaNamespaceKeyFunc, indexers)}
}

func (s *store[T]) HasSynced() bool           { return true }
func (s *store[T]) GetStore() cache.Store     { return s.indexer }
func (s *store[T]) GetIndexer() cache.Indexer { return s.indexer }

func (s *store[T]) AddIndexers(indexers cache.Indexers) error {
	if len(s.indexer.GetIndexers()) > 1 {
		return nil // a restarted controller brings the ones that are there already
	}
	return s.indexer.AddIndexers(indexers)
}

func (s *store[T]) AddEventHandler(h cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	s.handlers = append(s.handlers, h)
	return nil, nil
}

// announce tells the handlers of every object, as an informer does when it starts.
func (s *store[T]) announce() {
	for _, obj := range s.list() {
		s.notify(func(h cache.ResourceEventHandler) { h.OnAdd(obj, true) })
	}
}

func (s *store[T]) get(name string) (obj T, err error) {
	item, ok, _ := s.indexer.GetByKey(namespace + "/" + name)
	if !ok {
		return obj, apierrors.NewNotFound(schema.GroupResource{}, name)
	}
	return item.(T), nil
}

// list returns the objects in order of UID, which both sides share.
func (s *store[T]) list() []T {
	var objects []T
	for _, item := range s.indexer.List() {
		objects = append(objects, item.(T))
	}
	slices.SortFunc(objects, func(a, b T) int { return cmp.Compare(a.GetUID(), b.GetUID()) })
	return objects
}

// put stores obj, and takes it over.
func (s *store[T]) put(obj T) T {
	old, missing := s.get(obj.GetName())
	s.stamp(obj)
	check(s.indexer.Update(obj))
	s.notify(func(h cache.ResourceEventHandler) {
		if missing != nil {
			h.OnAdd(obj, false)
		} else {
			h.OnUpdate(old, obj)
		}
	})
	return obj
}

// edit stores a changed copy of an object, if it still exists.
func (s *store[T]) edit(name string, change func(T)) {
	if old, err := s.get(name); err == nil {
		obj := old.DeepCopy()
		change(obj)
		s.put(obj)
	}
}

// remove drops an object, whose last state is obj.
func (s *store[T]) remove(obj T) {
	s.stamp(obj)
	check(s.indexer.Delete(obj))
	s.notify(func(h cache.ResourceEventHandler) { h.OnDelete(obj) })
}

func (s *store[T]) stamp(obj T) {
	s.version++
	obj.SetResourceVersion(strconv.Itoa(s.version))
}

func (s *store[T]) notify(event func(cache.ResourceEventHandler)) {
	for _, h := range s.handlers {
		s.cluster.events = append(s.cluster.events, func() { event(h) })
	}
	select {
	case s.cluster.written <- struct{}{}:
	default:
	}
}

// check is for errors that would be a fault of the harness.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
