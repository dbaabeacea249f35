package pipeline

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// minHiddenLength keeps short values, such as a port or "1", from being blanked all over a log.
const minHiddenLength = 5

const secretWords = `pass(word|wd|phrase)|pwd|secret|token|credential|jaas|(api|access|private|account|encryption|keystore)[._-]?key|azure\.sas`

var (
	variableName  = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	secretName    = regexp.MustCompile(`(?i)` + secretWords)
	writtenSecret = regexp.MustCompile(`(?i)(` + secretWords + `)[\w.-]*["']?\s*[:=]|://[^/\s]*:\S*@|'schemaRegistry(Password|Token)'`)
	// innerSecrets have as their group a credential within a value: in a URL, a JAAS entry or the options of from_avro.
	innerSecrets = []*regexp.Regexp{
		regexp.MustCompile(`://[^/\s:']*:([^/\s]+)@`),
		regexp.MustCompile(`(?i)[?&;](?:(?:ssl)?password|sig)=([^&;\s']{5,})`),
		regexp.MustCompile(`(?i)(?:password|secret|token)="([^"]{5,})"`),
		regexp.MustCompile(`(?i)'schemaRegistry(?:Password|Token)'\s*,\s*'([^']+)'`),
	}
)

// secrets holds the values that must not be shown, each with what is shown in its place.
type secrets struct {
	shownAs  map[string]string
	replacer *strings.Replacer
}

func (s *secrets) add(value, shownAs string) {
	if strings.TrimSpace(value) == "" || s.shownAs[value] != "" {
		return
	}
	if s.shownAs == nil {
		s.shownAs = map[string]string{}
	}
	quoted := strconv.Quote(value)
	for _, spelling := range []string{value, quoted[1 : len(quoted)-1], strings.ToLower(value)} {
		s.shownAs[spelling] = shownAs
	}
	s.replacer = nil
}

func (s *secrets) compile() {
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }
	var pairs []string
	for _, value := range slices.SortedFunc(maps.Keys(s.shownAs), longestFirst) {
		// A stand-in replaces itself, so that a text can be redacted twice.
		pairs = append([]string{s.shownAs[value], s.shownAs[value]}, append(pairs, value, s.shownAs[value])...)
	}
	s.replacer = strings.NewReplacer(pairs...)
}

// Redact puts each variable's reference, such as ${TOKEN}, in place of its value, and hides
// credentials that the file spells out. Once the file is loaded it is safe from any goroutine.
func (f *File) Redact(text string) string {
	if len(f.secrets.shownAs) == 0 {
		return text
	}
	if f.secrets.replacer == nil {
		f.secrets.compile()
	}
	return f.secrets.replacer.Replace(text)
}

// hidden stands for a credential that the file spells out.
const hidden = "(redacted)"

// hideCredentials hides an option's value if its key names a credential, and any credential within it.
func (f *File) hideCredentials(option Option) {
	if secretName.MatchString(option.Key.Value) && !isBoolean(option.Value.Value) {
		f.secrets.add(option.Value.Value, hidden)
	}
	f.hideWithin(option.Value.Value)
}

func (f *File) hideWithin(text string) {
	for _, pattern := range innerSecrets {
		for _, match := range pattern.FindAllStringSubmatch(text, -1) {
			f.secrets.add(match[1], hidden)
		}
	}
}

// spellsSecret reports whether a line of the file names a credential, and so may spell it out, or holds a known one.
func (f *File) spellsSecret(line string) bool {
	return writtenSecret.MatchString(line) || strings.Count(f.Redact(line), hidden) > strings.Count(line, hidden)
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
	if secretName.MatchString(reference) || hide && len(value) >= minHiddenLength && !isBoolean(value) {
		d.file.secrets.add(value, fmt.Sprintf("${%s}", reference))
	}
}
