package pipeline

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/sparkline/sparkline/internal/core/secret"
)

var (
	variableName  = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	writtenSecret = regexp.MustCompile(`(?i)(` + secret.Words + `)[\w.-]*["']?\s*[:=]|://[^/\s]*:\S*@|'schemaRegistry(Password|Token)'`)
	// innerSecrets have as their group a credential within a value: in a URL, a JAAS entry or the options of from_avro.
	innerSecrets = []*regexp.Regexp{
		regexp.MustCompile(`://[^/\s:']*:([^/\s]+)@`),
		regexp.MustCompile(`(?i)[?&;](?:(?:ssl)?password|sig)=([^&;\s']{5,})`),
		regexp.MustCompile(`(?i)(?:password|secret|token)="([^"]{5,})"`),
		regexp.MustCompile(`(?i)'schemaRegistry(?:Password|Token)'\s*,\s*'([^']+)'`),
	}
)

// Redact puts each variable's reference, such as ${TOKEN}, in place of its value, and hides
// credentials that the file spells out. Once the file is loaded it is safe from any goroutine.
func (f *File) Redact(text string) string { return f.secrets.Redact(text) }

// hideCredentials hides an option's value if its key names a credential, and any credential within it.
func (f *File) hideCredentials(option Option) {
	if secret.Named(option.Key.Value) && !isBoolean(option.Value.Value) {
		f.secrets.Add(option.Value.Value, secret.Hidden)
	}
	f.hideWithin(option.Value.Value)
}

func (f *File) hideWithin(text string) {
	for _, pattern := range innerSecrets {
		for _, match := range pattern.FindAllStringSubmatch(text, -1) {
			f.secrets.Add(match[1], secret.Hidden)
		}
	}
}

// spellsSecret reports whether a line of the file names a credential, and so may spell it out, or holds a known one.
func (f *File) spellsSecret(line string) bool {
	return writtenSecret.MatchString(line) || strings.Count(f.Redact(line), secret.Hidden) > strings.Count(line, secret.Hidden)
}

func isBoolean(value string) bool {
	return strings.EqualFold(value, "true") || strings.EqualFold(value, "false")
}

// expand replaces the variables in a value. `$${` stands for `${`. Values are not expanded again.
func (d *decoder) expand(written Text, hide bool) Text {
	if !strings.Contains(written.Value, "${") {
		return written
	}
	var out strings.Builder
	for rest := written.Value; ; {
		before, after, found := strings.Cut(rest, "${")
		out.WriteString(before)
		if !found {
			return Text{Value: out.String(), Position: written.Position, expanded: true}
		}
		if strings.HasSuffix(before, "$") {
			out.WriteByte('{')
			rest = after
			continue
		}
		prefix := written.Value[:len(written.Value)-len(after)-len("${")]
		at := d.file.Locate(written, strings.Count(prefix, "\n")+1, len([]rune(prefix[strings.LastIndex(prefix, "\n")+1:]))+1)
		reference, after, closed := strings.Cut(after, "}")
		if !closed {
			d.fail(at, "This variable has no closing brace. Write ${NAME}, or $${ for the text ${.")
			return written
		}
		out.WriteString(d.variable(reference, at, hide))
		rest = after
	}
}

func (d *decoder) variable(reference string, at Position, hide bool) string {
	if path, ok := strings.CutPrefix(reference, "file:"); ok && !strings.HasPrefix(path, "-") {
		if !filepath.IsAbs(path) {
			path = filepath.Join(d.file.Dir, path)
		}
		content, err := readBounded(path)
		if err != nil {
			d.fail(at, "The file %s cannot be read: %v. A relative path starts at the pipeline file's folder.", path, err)
		}
		value := strings.TrimRight(string(content), "\r\n")
		d.remember(value, reference, hide)
		return value
	}

	name, fallback, hasFallback := strings.Cut(reference, ":-")
	value, set := d.env(name)
	switch {
	case !variableName.MatchString(name) || strings.Contains(fallback, "${"):
		d.fail(at, "This is not a variable. Write ${NAME}, ${NAME:-default} or ${file:PATH}, none inside another, or $${ for the text ${.")
	case value == "" && hasFallback:
		return fallback
	case !set:
		d.fail(at, "The environment variable %s is not set. Set it, or give a default: ${%[1]s:-default}.", name)
	}
	d.remember(value, name, hide)
	return value
}

func (d *decoder) remember(value, reference string, hide bool) {
	if secret.Named(reference) || hide && len(value) >= secret.MinLength && !isBoolean(value) {
		d.file.secrets.Add(value, fmt.Sprintf("${%s}", reference))
	}
}
