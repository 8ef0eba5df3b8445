package selector

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Parse reads a selector in the syntax of kubectl's --selector flag: conditions joined by commas,
// each in one of these forms.
//
//	key            !key
//	key=value      key==value     key!=value
//	key in (a,b)   key notin (a,b)
//	key>number     key<number
//
// White space between the parts is ignored. A value may be empty, so "key in ()" asks for the
// empty value. Empty text matches everything. An error gives the byte offset of the fault, and
// comes with a Selector that matches nothing.
func Parse(text string) (Selector, error) {
	p := parser{text: text}
	terms, err := p.terms()
	if err != nil {
		return nothing(), fmt.Errorf("selector %s: at offset %d: %w", quote(text), p.start, err)
	}
	return newSelector(terms), nil
}

// MustParse is like [Parse] but panics on an error. It is for text written in the program.
func MustParse(text string) Selector {
	s, err := Parse(text)
	if err != nil {
		panic(err)
	}
	return s
}

// A parser stands on one token of its text.
type parser struct {
	text   string
	token  string // a word or a symbol; empty at the end
	isWord bool
	start  int      // where the token begins
	next   int      // where to look for the following one
	values []string // the values of all terms, which share one allocation
}

// The bytes that end a word, as bits by byte value.
const (
	spaces     uint64 = 1<<' ' | 1<<'\t' | 1<<'\r' | 1<<'\n'
	symbols    uint64 = 1<<'!' | 1<<'=' | 1<<'<' | 1<<'>' | 1<<'(' | 1<<')' | 1<<','
	delimiters        = spaces | symbols | 1<<0
)

func among(set uint64, c byte) bool { return c < 64 && set>>c&1 != 0 }

// advance moves to the next token. NUL is read as Kubernetes reads it: one that directly follows
// a token is skipped, and any other ends the text.
func (p *parser) advance() {
	text, start := p.text, p.next
	for start < len(text) && among(spaces, text[start]) {
		start++
	}
	end := start
	for end < len(text) && !among(delimiters, text[end]) {
		end++
	}
	p.isWord = end > start
	if rest := text[start:]; !p.isWord && rest != "" && rest[0] != 0 {
		end++
		if strings.HasPrefix(rest, "==") || strings.HasPrefix(rest, "!=") {
			end++
		}
	}
	p.token, p.start, p.next = text[start:end], start, end
	if end < len(text) && text[end] == 0 {
		p.next++
	}
}

// skip moves past the token if it is the given one.
func (p *parser) skip(token string) bool {
	if p.token != token {
		return false
	}
	p.advance()
	return true
}

func (p *parser) atTermEnd() bool { return p.token == "" || p.token == "," }

func (p *parser) expected(what string) error {
	if p.token == "" {
		return fmt.Errorf("expected %s, found the end", what)
	}
	return fmt.Errorf("expected %s, found %s", what, quote(p.token))
}

func (p *parser) terms() ([]term, error) {
	p.advance()
	if p.token == "" {
		return nil, nil
	}
	// Commas bound both counts. Many commas usually mean a long set, so terms start with less.
	most := strings.Count(p.text, ",") + 1
	terms := make([]term, 0, min(most, 8))
	p.values = make([]string, 0, most)
	for {
		t, err := p.term()
		if err != nil {
			return nil, err
		}
		if len(terms) == cap(terms) {
			terms = slices.Grow(terms, 1+strings.Count(p.text[p.start:], ","))
		}
		terms = append(terms, t)
		if p.token == "" {
			return terms, nil
		}
		if !p.skip(",") {
			return nil, p.expected("',' or the end")
		}
	}
}

func (p *parser) term() (term, error) {
	negated := p.skip("!")
	key := p.token
	if !p.isWord {
		return term{}, p.expected("a label key")
	}
	if err := ValidateKey(key); err != nil {
		return term{}, err
	}
	p.advance()
	switch {
	case negated:
		return term{key: key, op: opAbsent}, nil
	case p.atTermEnd():
		return term{key: key, op: opExists}, nil
	}
	operator, err := p.operator()
	if err != nil {
		return term{}, err
	}
	t, first := term{key: key, op: operator}, len(p.values)
	switch operator {
	case opIn, opNotIn:
		err = p.valueSet()
	case opGreater, opLess:
		t.bound, err = p.number()
	default:
		err = p.value()
	}
	t.values = p.values[first:]
	return t, err
}

func (p *parser) operator() (op, error) {
	var o op
	switch p.token {
	case "=":
		o = opEquals
	case "==":
		o = opDoubleEquals
	case "!=":
		o = opNotEquals
	case "in":
		o = opIn
	case "notin":
		o = opNotIn
	case ">":
		o = opGreater
	case "<":
		o = opLess
	default:
		return 0, p.expected("=, ==, !=, in, notin, >, <, ',' or the end")
	}
	p.advance()
	return o, nil
}

// value adds a value to p.values: the token if it is a word, otherwise the empty value.
func (p *parser) value() error {
	if !p.isWord {
		p.values = append(p.values, "")
		return nil
	}
	if err := ValidateValue(p.token); err != nil {
		return err
	}
	p.values = append(p.values, p.token)
	p.advance()
	return nil
}

// number is like value, for the bound of a comparison. A sign is no part of a label value.
func (p *parser) number() (int64, error) {
	n, err := strconv.ParseUint(p.token, 10, 63)
	if err != nil {
		return 0, p.expected("a whole number from 0 to 9223372036854775807")
	}
	return int64(n), p.value()
}

// valueSet adds a list in parentheses to p.values, sorted and without repeats.
func (p *parser) valueSet() error {
	if !p.skip("(") {
		return p.expected("'('")
	}
	first := len(p.values)
	for more := true; more; more = p.skip(",") {
		if err := p.value(); err != nil {
			return err
		}
	}
	if !p.skip(")") {
		return p.expected("',' or ')'")
	}
	set := p.values[first:]
	slices.Sort(set)
	p.values = p.values[:first+len(slices.Compact(set))]
	return nil
}
