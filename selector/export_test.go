package selector

// Residue counts the routes and owners at the root of the index's tree, which holds all else.
func (x *Index[K]) Residue() int {
	count := x.root.owners.size
	if f := x.root.fork; f != nil {
		count += 1 + f.negative.size + len(f.children.entries)
		for _, r := range f.keyed.entries {
			count += 1 + len(r.value.byValue) + r.value.anyValue.size
		}
	}
	return count
}
