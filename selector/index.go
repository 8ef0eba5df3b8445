package selector

import (
	"cmp"
	"iter"
	"slices"
)

// An Index holds one selector for each of many owners, and finds those that match a set of
// labels without trying them all. K identifies an owner: a UID, a name or a pointer, say.
//
// The zero Index is empty and ready to use. Do not copy one after its first use. Like a map, it
// may be read by many goroutines at once, but not while it is being changed.
type Index[K comparable] struct {
	root   node[K]
	places map[K]*node[K]
}

// The index is a tree in which each selector is a path of terms, and selectors that begin alike
// share nodes. A lookup enters only nodes whose term holds, and finds most of them by the
// label's key and value, so a label that every selector asks for costs one step.
type node[K comparable] struct {
	owners set[K]   // whose selectors end here
	fork   *fork[K] // nil if there are no children
	parent *node[K]
	step   Selector // the one term that leads here
}

// A fork holds the children of a node.
type fork[K comparable] struct {
	keyed    table[string, routes[K]] // those that need a label, by its key
	negative set[*node[K]]            // those that hold without their label
	children table[string, *node[K]]  // all of them, by the text of their term
}

// routes lead to the children that need one label.
type routes[K comparable] struct {
	byValue  map[string]set[*node[K]]
	anyValue set[*node[K]]
}

// Len returns the number of owners.
func (x *Index[K]) Len() int { return len(x.places) }

// Add records an owner's selector, in place of any that it had.
func (x *Index[K]) Add(owner K, s Selector) {
	x.Remove(owner)
	// Terms that can be looked up go first, so that few selectors are left to be tested.
	path := slices.Clone(s.terms)
	slices.SortStableFunc(path, func(a, b term) int { return cmp.Compare(a.breadth(), b.breadth()) })
	n := &x.root
	for i := range path {
		n = n.child(Selector{path[i : i+1]})
	}
	n.owners.add(owner)
	if x.places == nil {
		x.places = make(map[K]*node[K])
	}
	x.places[owner] = n
}

// breadth ranks terms by how many different ones a single label can lead to.
func (t *term) breadth() int {
	switch {
	case t.op.listsValues():
		return min(len(t.values), 2)
	case t.op.needsLabel():
		return 3
	case t.op == opAbsent:
		return 4
	}
	return 5
}

// Remove forgets an owner. It does nothing for an unknown one.
func (x *Index[K]) Remove(owner K) {
	n, found := x.places[owner]
	if !found {
		return
	}
	delete(x.places, owner)
	n.owners.remove(owner)
	for ; n.parent != nil && n.owners.empty() && n.fork == nil; n = n.parent {
		n.parent.fork.unlink(n)
		if n.parent.fork.children.empty() {
			n.parent.fork = nil
		}
	}
}

// Owners yields, once each, the owners whose selectors match the labels. Their order depends
// only on the calls of Add and Remove so far. Do not change the index during the loop.
func (x *Index[K]) Owners(labels map[string]string) iter.Seq[K] {
	return func(yield func(K) bool) { x.root.visit(labels, yield) }
}

// child returns the child for a step, adding it if need be.
func (n *node[K]) child(step Selector) *node[K] {
	if n.fork == nil {
		n.fork = new(fork[K])
	}
	child := n.fork.children.ensure(step.String())
	if *child == nil {
		*child = &node[K]{step: step, parent: n}
		n.fork.link(*child)
	}
	return *child
}

// link adds the routes to a new child.
func (f *fork[K]) link(child *node[K]) {
	t := &child.step.terms[0]
	if !t.op.needsLabel() {
		f.negative.add(child)
		return
	}
	r := f.keyed.ensure(t.key)
	if !t.op.listsValues() {
		r.anyValue.add(child)
		return
	}
	if r.byValue == nil {
		r.byValue = make(map[string]set[*node[K]], len(t.values))
	}
	for _, value := range t.values {
		nodes := r.byValue[value]
		nodes.add(child)
		r.byValue[value] = nodes
	}
}

// unlink removes a child, and the routes that led to it alone.
func (f *fork[K]) unlink(child *node[K]) {
	t := &child.step.terms[0]
	f.children.remove(child.step.String())
	if !t.op.needsLabel() {
		f.negative.remove(child)
		return
	}
	r := f.keyed.ensure(t.key)
	r.anyValue.remove(child)
	for _, value := range t.values {
		nodes := r.byValue[value]
		nodes.remove(child)
		if nodes.empty() {
			delete(r.byValue, value)
		} else {
			r.byValue[value] = nodes
		}
	}
	if len(r.byValue) == 0 && r.anyValue.empty() {
		f.keyed.remove(t.key)
	}
}

// visit yields the matching owners at and below a node whose own term holds. Like the functions
// that it calls, it returns false once yield has.
func (n *node[K]) visit(labels map[string]string, yield func(K) bool) bool {
	for i := range n.owners.size {
		if !yield(n.owners.at(i)) {
			return false
		}
	}
	f := n.fork
	if f == nil {
		return true
	}
	if len(f.keyed.entries) > max(len(labels), shortList) {
		return f.followByLabel(labels, yield) && visitAdmitted(&f.negative, labels, yield)
	}
	for i := range f.keyed.entries {
		if !f.follow(i, labels, yield) {
			return false
		}
	}
	return f.negative.empty() || visitAdmitted(&f.negative, labels, yield)
}

// followByLabel follows the routes of a fork that has more keys than there are labels.
func (f *fork[K]) followByLabel(labels map[string]string, yield func(K) bool) bool {
	positions := make([]int, 0, 16)
	for key := range labels {
		if i, found := f.keyed.position(key); found {
			positions = append(positions, i)
		}
	}
	slices.Sort(positions) // The map's order must not show.
	for _, i := range positions {
		if !f.follow(i, labels, yield) {
			return false
		}
	}
	return true
}

// follow visits the children that the label for the fork's i'th key leads to.
func (f *fork[K]) follow(i int, labels map[string]string, yield func(K) bool) bool {
	value, present := labels[f.keyed.entries[i].key]
	if !present {
		return true
	}
	r := &f.keyed.entries[i].value
	nodes := r.byValue[value]
	for j := range nodes.size {
		if !nodes.at(j).visit(labels, yield) {
			return false
		}
	}
	return r.anyValue.empty() || visitAdmitted(&r.anyValue, labels, yield)
}

// visitAdmitted tests the term of each node, and visits those that hold.
func visitAdmitted[K comparable](nodes *set[*node[K]], labels map[string]string, yield func(K) bool) bool {
	for i := range nodes.size {
		if n := nodes.at(i); n.step.Matches(labels) && !n.visit(labels, yield) {
			return false
		}
	}
	return true
}
