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
	owners table[K, none] // whose selectors end here
	// The children, by what leads to them: a label's key, or nothing if they hold without it.
	keyed    table[string, routes[K]]
	negative table[*node[K], none]

	term     *term
	text     string // the term as printed
	parent   *node[K]
	children table[string, *node[K]] // by text
}

// routes lead to the children of a node that need one label.
type routes[K comparable] struct {
	byValue  table[string, table[*node[K], none]]
	anyValue table[*node[K], none]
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
		n = n.child(&path[i])
	}
	n.owners.ensure(owner)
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
	for ; n.parent != nil && n.owners.empty() && n.children.empty(); n = n.parent {
		n.parent.unlink(n)
	}
}

// Owners yields, once each, the owners whose selectors match the labels. Their order depends
// only on the calls of Add and Remove so far. Do not change the index during the loop.
func (x *Index[K]) Owners(labels map[string]string) iter.Seq[K] {
	return func(yield func(K) bool) { x.root.visit(labels, yield) }
}

// child returns the child for a term, adding it if need be.
func (n *node[K]) child(t *term) *node[K] {
	text := string(t.appendTo(make([]byte, 0, 128)))
	child := n.children.ensure(text)
	if *child == nil {
		*child = &node[K]{term: t, text: text, parent: n}
		n.link(*child)
	}
	return *child
}

func (n *node[K]) link(child *node[K]) {
	switch t := child.term; {
	case t.op.listsValues():
		r := n.keyed.ensure(t.key)
		for _, value := range t.values {
			r.byValue.ensure(value).ensure(child)
		}
	case t.op.needsLabel():
		n.keyed.ensure(t.key).anyValue.ensure(child)
	default:
		n.negative.ensure(child)
	}
}

// unlink removes a child, and the routes that led to it alone.
func (n *node[K]) unlink(child *node[K]) {
	t := child.term
	n.children.remove(child.text)
	if !t.op.needsLabel() {
		n.negative.remove(child)
		return
	}
	r := n.keyed.ensure(t.key)
	r.anyValue.remove(child)
	for _, value := range t.values {
		nodes := r.byValue.ensure(value)
		if nodes.remove(child); nodes.empty() {
			r.byValue.remove(value)
		}
	}
	if r.byValue.empty() && r.anyValue.empty() {
		n.keyed.remove(t.key)
	}
}

// visit yields the matching owners at and below a node whose own term holds. Like the functions
// that it calls, it returns false once yield has.
func (n *node[K]) visit(labels map[string]string, yield func(K) bool) bool {
	for i := range n.owners.entries {
		if !yield(n.owners.entries[i].key) {
			return false
		}
	}
	if len(n.keyed.entries) > max(len(labels), shortList) {
		return n.followByLabel(labels, yield) && visitIfAdmitted(&n.negative, labels, yield)
	}
	for i := range n.keyed.entries {
		if !n.follow(i, labels, yield) {
			return false
		}
	}
	return n.negative.empty() || visitIfAdmitted(&n.negative, labels, yield)
}

// followByLabel follows the routes of a node that has more keys than there are labels.
func (n *node[K]) followByLabel(labels map[string]string, yield func(K) bool) bool {
	positions := make([]int, 0, 16)
	for key := range labels {
		if i, found := n.keyed.position(key); found {
			positions = append(positions, i)
		}
	}
	slices.Sort(positions) // The map's order must not show.
	for _, i := range positions {
		if !n.follow(i, labels, yield) {
			return false
		}
	}
	return true
}

// follow visits the children that the label for the node's i'th key leads to.
func (n *node[K]) follow(i int, labels map[string]string, yield func(K) bool) bool {
	value, present := labels[n.keyed.entries[i].key]
	if !present {
		return true
	}
	r := &n.keyed.entries[i].value
	if j, found := r.byValue.position(value); found {
		for _, child := range r.byValue.entries[j].value.entries {
			if !child.key.visit(labels, yield) {
				return false
			}
		}
	}
	return r.anyValue.empty() || visitIfAdmitted(&r.anyValue, labels, yield)
}

func visitIfAdmitted[K comparable](nodes *table[*node[K], none], labels map[string]string, yield func(K) bool) bool {
	for _, e := range nodes.entries {
		n := e.key
		if value, present := labels[n.term.key]; n.term.admits(value, present) && !n.visit(labels, yield) {
			return false
		}
	}
	return true
}
