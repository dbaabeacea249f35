package security

import (
	"errors"
	"strings"
)

// login is the one entry of sasl.jaas.config.
type login struct {
	module  string // the class, without its package, which a vendor may have shaded
	entries map[string]string
}

var (
	jaasHead  = lazyPattern(`^\s*([\w.$]+)\s+(?i:required|requisite|sufficient|optional)\b`)
	jaasEntry = lazyPattern(`(?s)^[\s\\]*([\w.$-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;"']+))`)
	jaasEnd   = lazyPattern(`^[\s\\]*;?\s*$`)
	escaped   = lazyPattern(`(?s)\\.`)
)

var errJAAS = errors.New(`is not of the form: CLASS required name="value" name="value";`)

// parseJAAS never quotes the text in its error.
func parseJAAS(text string) (login, error) {
	head := jaasHead().FindStringSubmatch(text)
	if head == nil {
		return login{}, errJAAS
	}
	parsed := login{className(head[1]), map[string]string{}}
	for text = text[len(head[0]):]; !jaasEnd().MatchString(text); {
		entry := jaasEntry().FindStringSubmatch(text)
		if entry == nil {
			return login{}, errJAAS
		}
		parsed.entries[entry[1]] = escaped().ReplaceAllStringFunc(entry[2]+entry[3], unescape) + entry[4]
		text = text[len(entry[0]):]
	}
	return parsed, nil
}

func unescape(pair string) string {
	if at := strings.IndexByte("abfnrtv", pair[1]); at >= 0 {
		return "\a\b\f\n\r\t\v"[at : at+1]
	}
	return pair[1:]
}

func className(qualified string) string {
	return strings.TrimSpace(qualified[strings.LastIndex(qualified, ".")+1:])
}

// take removes the entries of the given names, and returns the first that is set.
func (l login) take(names ...string) (value string) {
	for _, name := range names {
		if value == "" {
			value = l.entries[name]
		}
		delete(l.entries, name)
	}
	return value
}

// takePrefixed removes the entries whose names have a prefix, and returns them without it.
func (l login) takePrefixed(prefix string) map[string]string {
	found := map[string]string{}
	for name := range l.entries {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			found[rest] = l.take(name)
		}
	}
	return found
}
