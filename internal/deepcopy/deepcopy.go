// Package deepcopy gives a type the DeepCopy method that controller-gen expects beside DeepCopyInto.
package deepcopy

// Of returns the copy that copyInto makes of in, or nil for nil.
func Of[T any](in *T, copyInto func(in, out *T)) *T {
	if in == nil {
		return nil
	}
	out := new(T)
	copyInto(in, out)
	return out
}
