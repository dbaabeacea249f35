package pipeline

import (
	"encoding/json"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// jsonParser builds the nodes that YAML would for a text that is valid JSON, whose depth is therefore bounded.
type jsonParser struct {
	text   string
	tokens *json.Decoder
	offset int // in text, of at
	at     Position
}

func parseJSON(text string) *yaml.Node {
	p := jsonParser{text: text, tokens: json.NewDecoder(strings.NewReader(text)), at: Position{1, 1}}
	p.tokens.UseNumber()
	return p.value()
}

func (p *jsonParser) value() *yaml.Node {
	p.advance()
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: p.at.Line, Column: p.at.Column}
	token, _ := p.tokens.Token()
	switch token := token.(type) {
	case json.Delim:
		node.Kind, node.Tag = yaml.SequenceNode, "!!seq"
		if token == '{' {
			node.Kind, node.Tag = yaml.MappingNode, "!!map"
		}
		for p.tokens.More() {
			node.Content = append(node.Content, p.value())
		}
		_, _ = p.tokens.Token()
	case string:
		node.Tag, node.Value = "!!str", token
	case bool:
		node.Tag, node.Value = "!!bool", strconv.FormatBool(token)
	case json.Number:
		node.Tag, node.Value = "!!float", token.String()
	}
	return node
}

// advance moves at to the start of the next token.
func (p *jsonParser) advance() {
	next := len(p.text) - len(strings.TrimLeft(p.text[p.tokens.InputOffset():], " \t\n,:"))
	for _, r := range p.text[p.offset:next] {
		p.at.Column++
		if r == '\n' {
			p.at = Position{p.at.Line + 1, 1}
		}
	}
	p.offset = next
}
