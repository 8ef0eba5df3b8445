package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxDepth = 200
	// maxAliased is how much a file's aliases may add to it. A value weighs
	// nodeWeight on top of its text.
	maxAliased = MaxBytes
	nodeWeight = 16
)

var errTooDeep = fmt.Errorf("is nested more than %d levels deep", maxDepth)

// documents parses a file, and stops after a fault. What it yields is safe to walk
// with aliases followed.
func documents(data []byte) iter.Seq2[*yaml.Node, *Error] {
	return func(yield func(*yaml.Node, *Error) bool) {
		text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), data)
		if err != nil {
			yield(nil, &Error{Line: 1 + countLines(text), Detail: "is not UTF-8: save the file as UTF-8"})
			return
		}
		next := yamlDocuments(text)
		if isJSON(text) {
			next = jsonDocuments(text)
		}
		for {
			document, err := next()
			switch {
			case errors.Is(err, io.EOF):
				return
			case err != nil:
				yield(nil, syntaxError(err, text))
				return
			case !yield(document, nil):
				return
			}
		}
	}
}

func countLines(text []byte) int { return bytes.Count(text, []byte("\n")) }

var (
	yamlMessage  = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)
	bareSchedule = regexp.MustCompile(`(?m)^ *schedule: +(\*[^\w]|@)`)
)

func syntaxError(err error, text []byte) *Error {
	parts := yamlMessage.FindStringSubmatch(err.Error())
	if parts == nil {
		return &Error{Detail: err.Error()}
	}
	line, _ := strconv.Atoi(parts[1])
	detail := fmt.Sprintf("is not valid YAML: %.200s", parts[2])
	if at := bareSchedule.FindIndex(text); at != nil && line == 1+countLines(text[:at[0]]) {
		detail += " (a schedule that begins with * or @ needs quotes)"
	}
	return &Error{Line: line, Detail: detail}
}

func yamlDocuments(text []byte) func() (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	scale := scale{anchors: map[*yaml.Node]size{}}
	return func() (*yaml.Node, error) {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			return nil, err
		}
		_, err := scale.weigh(document.Content[0])
		return document.Content[0], err
	}
}

// scale works out how large documents would be with their aliases written out.
type scale struct {
	anchors map[*yaml.Node]size
	aliased int
}

type size struct{ weight, depth int }

func (s *scale) weigh(node *yaml.Node) (size, error) {
	if node.Kind == yaml.AliasNode {
		anchor, complete := s.anchors[node.Alias]
		if !complete {
			return size{}, fmt.Errorf("the anchor %.80q contains itself", node.Value)
		}
		if s.aliased += anchor.weight; s.aliased > maxAliased {
			return size{}, fmt.Errorf("has aliases that expand to more than %d MiB", maxAliased>>20)
		}
		return anchor, nil
	}
	total := size{weight: nodeWeight + len(node.Value)}
	for _, inner := range node.Content {
		part, err := s.weigh(inner)
		if err != nil {
			return size{}, err
		}
		total = size{total.weight + part.weight, max(total.depth, part.depth+1)}
	}
	if total.depth > maxDepth {
		return size{}, errTooDeep
	}
	if node.Anchor != "" {
		s.anchors[node] = total
	}
	return total, nil
}

// isJSON reports whether text is JSON values and nothing else. A YAML parser will
// not do for those: it refuses surrogate pairs, and one object after another.
func isJSON(text []byte) bool {
	decoder := json.NewDecoder(bytes.NewReader(text))
	for {
		if err := decoder.Decode(new(json.RawMessage)); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}

func jsonDocuments(text []byte) func() (*yaml.Node, error) {
	p := jsonParser{decoder: json.NewDecoder(bytes.NewReader(text)), text: text, line: 1}
	p.decoder.UseNumber()
	return func() (*yaml.Node, error) { return p.value(0) }
}

// jsonParser gives JSON the form of parsed YAML, which keeps lines and duplicate keys.
type jsonParser struct {
	decoder *json.Decoder
	text    []byte
	offset  int64
	line    int
}

func (p *jsonParser) value(depth int) (*yaml.Node, error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	token, err := p.decoder.Token()
	if err != nil {
		return nil, err
	}
	end := p.decoder.InputOffset()
	p.line += countLines(p.text[p.offset:end])
	source := p.text[p.offset:end]
	p.offset = end

	node := &yaml.Node{Kind: yaml.ScalarNode, Line: p.line}
	switch token := token.(type) {
	case string:
		node.Value, node.Tag, node.Style = token, "!!str", yaml.DoubleQuotedStyle
	case json.Delim:
		if node.Kind = yaml.MappingNode; token == '[' {
			node.Kind = yaml.SequenceNode
		}
		for p.decoder.More() {
			inner, err := p.value(depth + 1)
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, inner)
		}
		_, err = p.decoder.Token()
	default: // numbers, booleans and null are spelt as in YAML
		node.Value = string(source[bytes.LastIndexAny(source, " \t\r\n,:[]}\"")+1:])
	}
	return node, err
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node == nil || node.ShortTag() == "!!null" }

type entry struct{ key, value *yaml.Node }

// pairs calls visit for a mapping's own entries, and then for those of the mappings
// that it merges, so that the first entry with a key is the one that counts.
func pairs(node *yaml.Node, visit func(in *yaml.Node, e entry)) {
	if node == nil || node.Kind != yaml.MappingNode {
		return
	}
	var merged []*yaml.Node
	for i := 0; i < len(node.Content); i += 2 {
		e := entry{resolve(node.Content[i]), resolve(node.Content[i+1])}
		switch {
		case e.key.Tag == "!!merge" && e.value.Kind == yaml.MappingNode:
			merged = append(merged, e.value)
		case e.key.Tag == "!!merge" && e.value.Kind == yaml.SequenceNode && allMappings(e.value):
			merged = append(merged, e.value.Content...)
		default:
			visit(node, e)
		}
	}
	for _, other := range merged {
		pairs(resolve(other), visit)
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

func find(node *yaml.Node, key string) (found entry) {
	pairs(node, func(_ *yaml.Node, e entry) {
		if found.key == nil && e.key.Value == key {
			found = e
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
