package manifest

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node == nil || node.ShortTag() == "!!null" }

type entry struct{ key, value *yaml.Node }

// pairs calls visit for a mapping's entries and those that it merges, in such an order that
// the last with a key is the one that counts. As in kubectl, though not in the YAML
// specification, a merge overrides the keys above it.
func pairs(node *yaml.Node, visit func(in *yaml.Node, e entry)) {
	if node == nil || node.Kind != yaml.MappingNode {
		return
	}
	for i := 0; i < len(node.Content); i += 2 {
		e := entry{resolve(node.Content[i]), resolve(node.Content[i+1])}
		switch {
		case e.key.Tag == "!!merge" && e.value.Kind == yaml.MappingNode:
			pairs(e.value, visit)
		case e.key.Tag == "!!merge" && e.value.Kind == yaml.SequenceNode && allMappings(e.value):
			for _, merged := range slices.Backward(e.value.Content) {
				pairs(resolve(merged), visit)
			}
		default:
			visit(node, e)
		}
	}
}

func allMappings(list *yaml.Node) bool {
	for _, item := range list.Content {
		if resolve(item).Kind != yaml.MappingNode {
			return false
		}
	}
	return true
}

// find returns the entry that counts. Of a key that one mapping has twice, that is the first.
func find(node *yaml.Node, key string) (found entry) {
	var from *yaml.Node
	pairs(node, func(in *yaml.Node, e entry) {
		if e.key.Value == key && in != from {
			found, from = e, in
		}
	})
	return found
}

func child(node *yaml.Node, key string) *yaml.Node { return find(node, key).value }

func text(node *yaml.Node, key, fallback string) string {
	if value := child(node, key); !isNull(value) {
		return value.Value
	}
	return fallback
}

// lineOf returns the line of a field, or of as much of its path as there is.
func lineOf(node *yaml.Node, path string) int {
	line := node.Line
	for path = strings.TrimPrefix(path, "."); path != ""; path = strings.TrimPrefix(path, ".") {
		var step string
		if rest, bracketed := strings.CutPrefix(path, "["); bracketed {
			step, path, _ = strings.Cut(rest, "]")
		} else {
			end := strings.IndexAny(path+".", ".[")
			step, path = path[:end], path[end:]
		}
		if e := find(node, step); e.key != nil {
			node, line = e.value, e.key.Line
		} else if i, err := strconv.Atoi(step); err == nil && node.Kind == yaml.SequenceNode && i >= 0 && i < len(node.Content) {
			node, line = resolve(node.Content[i]), node.Content[i].Line
		} else {
			break
		}
	}
	return line
}
