package options

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	durationPattern = regexp.MustCompile(`^(\d+)([a-z]*)$`)
	durationUnits   = map[string]time.Duration{
		"us": time.Microsecond, "ms": time.Millisecond, "s": time.Second,
		"m": time.Minute, "min": time.Minute, "h": time.Hour, "d": 24 * time.Hour,
	}
)

// Duration returns an option in Spark's short form, such as 90s or 7d. A bare number counts the given unit.
func (s *Set) Duration(name string, fallback, unit time.Duration) time.Duration {
	text, ok := s.Lookup(name)
	if !ok {
		return fallback
	}
	if match := durationPattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text))); match != nil {
		if match[2] != "" {
			unit = durationUnits[match[2]]
		}
		if count, err := strconv.ParseInt(match[1], 10, 64); err == nil && unit != 0 {
			return time.Duration(min(count, math.MaxInt64/int64(unit))) * unit
		}
	}
	s.Fail(name, "is %q. Set it to a whole number and one of the units us, ms, s, m, h and d, as in 90s.", text)
	return fallback
}
