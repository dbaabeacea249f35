package file

import (
	"errors"
	"path"
	"regexp"
	"strings"

	"github.com/sparkline/sparkline/internal/core/vfs"
)

const maxAlternatives = 10_000

func isGlob(pattern string) bool { return strings.ContainsAny(pattern, `{}[]*?\`) }

// compileGlob reads Hadoop's pattern for one name: *, ?, [a-z], [^a] or [!a], {a,b} and \c.
func compileGlob(pattern string) (*regexp.Regexp, error) {
	var expression strings.Builder
	runes, braces, inSet := []rune(pattern), 0, false
	for i := 0; i < len(runes); i++ {
		piece := regexp.QuoteMeta(string(runes[i]))
		switch r := runes[i]; {
		case r == '\\':
			if i++; i == len(runes) {
				return nil, errors.New("it ends with a backslash")
			}
			if piece = regexp.QuoteMeta(string(runes[i])); piece == "-" {
				piece = `\-`
			}
		case inSet && r == ']':
			piece, inSet = "]", false
		case inSet && (r == '!' || r == '^') && runes[i-1] == '[':
			piece = "^"
		case inSet:
		case r == '[':
			piece, inSet = "[", true
		case r == '*':
			piece = ".*"
		case r == '?':
			piece = "."
		case r == '{':
			piece, braces = "(?:", braces+1
		case r == ',' && braces > 0:
			piece = "|"
		case r == '}' && braces > 0:
			piece, braces = ")", braces-1
		}
		expression.WriteString(piece)
	}
	if inSet || braces > 0 {
		return nil, errors.New("a [ or { is not closed")
	}
	return regexp.Compile("(?s)^" + expression.String() + "$")
}

// expandBraces returns a pattern for each choice among {a,b} groups, since a choice may hold slashes.
func expandBraces(pattern string) ([]string, error) {
	var done []string
	for queue := []string{pattern}; len(queue) > 0; queue = queue[1:] {
		if len(done)+len(queue) > maxAlternatives {
			return nil, errors.New("its { } groups give too many choices")
		}
		before, choices, after := firstGroup(queue[0])
		if choices == nil {
			done = append(done, queue[0])
		}
		for _, choice := range choices {
			queue = append(queue, before+choice+after)
		}
	}
	return done, nil
}

func firstGroup(pattern string) (before string, choices []string, after string) {
	depth, start := 0, 0
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '{':
			if depth++; depth == 1 {
				before, start = pattern[:i], i+1
			}
		case c == ',' && depth == 1:
			choices, start = append(choices, pattern[start:i]), i+1
		case c == '}' && depth > 0:
			if depth--; depth == 0 {
				return before, append(choices, pattern[start:i]), pattern[i+1:]
			}
		}
	}
	return "", nil, ""
}

// pathGlob is a folder without wildcards, and a pattern for each level below it.
type pathGlob struct {
	start  string
	levels []*regexp.Regexp
}

func compilePathGlobs(pattern string) ([]pathGlob, error) {
	alternatives, err := expandBraces(pattern)
	globs := make([]pathGlob, len(alternatives))
	for i, alternative := range alternatives {
		rest := path.Clean(alternative)
		// The last name is always matched, so that the start is a folder.
		for len(globs[i].levels) == 0 || isGlob(rest) {
			slash := strings.LastIndexByte(rest, '/')
			level, err := compileGlob(rest[slash+1:])
			if err != nil {
				return nil, err
			}
			globs[i].levels, rest = append([]*regexp.Regexp{level}, globs[i].levels...), rest[:max(slash, 0)]
		}
		globs[i].start = rest + "/"
	}
	return globs, err
}

// isHidden is Spark's rule for the names that are not data.
func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !strings.Contains(name, "=") ||
		strings.HasSuffix(name, "._COPYING_")
}

// matches reports whether an entry at a level of the glob leads to data.
func (g pathGlob) matches(level int, entry vfs.Entry) bool {
	return entry.Name != sinkLogFolder && g.levels[level].MatchString(entry.Name)
}
