package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"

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
func documents(data []byte, b *budget) iter.Seq2[*yaml.Node, *Error] {
	return func(yield func(*yaml.Node, *Error) bool) {
		text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), data)
		if err != nil {
			yield(nil, &Error{Line: 1 + countLines(text), Detail: "is not UTF-8: save the file as UTF-8"})
			return
		}
		// Files that were joined with cat each bring their byte order mark.
		text = bytes.ReplaceAll(text, []byte("\n\ufeff"), []byte("\n"))
		next := yamlDocuments(text, b)
		notJSON := checkJSON(text)
		if notJSON == nil {
			next = jsonDocuments(text, b)
		}
		for {
			document, err := next()
			switch {
			case b.spent():
				yield(nil, &Error{Detail: errTooMany.Error()})
				return
			case errors.Is(err, io.EOF):
				return
			case err != nil:
				yield(nil, syntaxError(err, notJSON, text))
				return
			case !yield(document, nil):
				return
			case !b.spent():
				b.parsed = 0
			}
		}
	}
}

func countLines(text []byte) int { return bytes.Count(text, []byte("\n")) }

func yamlDocuments(text []byte, b *budget) func() (*yaml.Node, error) {
	decoder := yaml.NewDecoder(newMeter(text, b))
	scale := scale{anchors: map[*yaml.Node]size{}}
	return func() (*yaml.Node, error) {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			return nil, err
		}
		anchors, values := len(scale.anchors), scale.values
		_, err := scale.weigh(document.Content[0])
		b.parsed = (scale.values - values) * parsedValueCost // the meter could only guess
		if len(scale.anchors) > anchors {                    // the parser never lets go of an anchor
			b.kept, b.parsed = b.kept+b.parsed, 0
		}
		return document.Content[0], err
	}
}

// scale works out how large documents would be with their aliases written out.
type scale struct {
	anchors map[*yaml.Node]size
	aliased int
	values  int // as written
}

type size struct{ weight, depth int }

func (s *scale) weigh(node *yaml.Node) (size, error) {
	s.values++
	if node.Kind == yaml.AliasNode {
		anchor, complete := s.anchors[node.Alias]
		if !complete {
			return size{}, fmt.Errorf("the anchor %.80q contains itself", node.Value)
		}
		s.aliased += anchor.weight
		if s.aliased > maxAliased {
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

// checkJSON returns nil if text is JSON values and nothing else. A YAML parser will
// not do for those: it refuses surrogate pairs, and one object after another.
func checkJSON(text []byte) *Error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	for {
		start := decoder.InputOffset()
		err := decoder.Decode(new(json.RawMessage))
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			// A Decoder's own offset leaves out the space between values.
			err = json.Unmarshal(text[start:], new(json.RawMessage))
			fault, _ := errors.AsType[*json.SyntaxError](err)
			return &Error{Line: 1 + countLines(text[:start+max(fault.Offset-1, 0)]), Detail: "is not valid JSON: " + err.Error()}
		}
	}
}

func jsonDocuments(text []byte, b *budget) func() (*yaml.Node, error) {
	p := jsonParser{decoder: json.NewDecoder(bytes.NewReader(text)), text: text, line: 1, budget: b}
	p.decoder.UseNumber()
	return func() (*yaml.Node, error) { return p.value(0) }
}

// jsonParser gives JSON the form of parsed YAML, which keeps lines and duplicate keys.
type jsonParser struct {
	decoder *json.Decoder
	text    []byte
	offset  int64
	line    int
	budget  *budget
}

func (p *jsonParser) value(depth int) (*yaml.Node, error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	p.budget.parsed += parsedValueCost
	if p.budget.spent() {
		return nil, errTooMany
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
		node.Kind = yaml.MappingNode
		if token == '[' {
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
