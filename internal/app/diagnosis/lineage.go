package diagnosis

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sparkline/sparkline/reporter"
)

// Observers get the plan as text, so these functions follow a column through it by name.

// tolerant matches what can give a value, or be true, although an argument is NULL.
var tolerant = regexp.MustCompile(`(?i) IS NULL| OR |<=>|DISTINCT FROM|NOT \(\S+ IS NOT NULL|\bCASE |\b(coalesce|nvl2?|ifnull|if|isnull|isnan|equal_null|concat_ws|greatest|least|array|map|struct|named_struct|hash|xxhash64)\(`)

// splitOutside splits text at each separator that no bracket encloses.
func splitOutside(text, separator string) (parts []string) {
	depth, from := 0, 0
	for i := range len(text) {
		switch {
		case text[i] == '(' || text[i] == '[':
			depth++
		case text[i] == ')' || text[i] == ']':
			depth--
		case depth == 0 && i >= from && strings.HasPrefix(text[i:], separator):
			parts, from = append(parts, text[from:i]), i+len(separator)
		}
	}
	return append(parts, text[from:])
}

func mentions(expression, column string) bool {
	found, err := regexp.MatchString(`(^|[^\pL\pN_.])`+regexp.QuoteMeta(column)+`($|[^\pL\pN_(])`, expression)
	return found && err == nil
}

// spoils reports whether an expression is NULL or false where the columns are NULL.
func spoils(columns []string, expression string) bool {
	return !tolerant.MatchString(expression) && slices.ContainsFunc(columns, func(column string) bool { return mentions(expression, column) })
}

func isJoin(operator string) bool { return operator == "streamJoin" || operator == "lookupJoin" }

// needing lists, nearest first, the nodes after one that have no use for a row whose column is NULL.
func (e *exam) needing(after int, column string) (nodes []reporter.PlanNode) {
	columns := []string{column}
	for _, node := range e.query.Plan { // which has a node after its inputs
		if !slices.Contains(node.Inputs, after) {
			continue
		}
		after = node.Ordinal
		var needed []string
		switch {
		case node.Name == "project":
			columns = projected(columns, node.Detail)
		case node.Name == "watermark", node.Name == "window":
			needed = splitOutside(node.Detail, ", ")[:1]
		case node.Name == "filter", isJoin(node.Name):
			needed = splitOutside(node.Detail, " AND ")
		}
		if slices.ContainsFunc(needed, func(expression string) bool { return spoils(columns, expression) }) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// projected returns the columns of a projection that are NULL where some of its input's are.
func projected(columns []string, detail string) (nulls []string) {
	for _, item := range splitOutside(detail, ", ") {
		parts := splitOutside(item, " AS ")
		value, alias := parts[0], parts[len(parts)-1]
		if spoils(columns, value) {
			nulls = append(nulls, alias)
		}
		for _, column := range columns {
			if field, within := strings.CutPrefix(column, value+"."); within {
				nulls = append(nulls, alias+"."+field)
			}
		}
	}
	return nulls
}

// sessionCheck matches the planner's test that a session with a constant gap ends after it starts, which only NULL fails.
var sessionCheck = regexp.MustCompile(`^\((.+) \+ CAST\([1-9][^()]* AS INTERVAL\) > (.+)\)$`)

// checkedForNull returns what a filter's conditions test, if every one only tests for NULL.
func checkedForNull(filter reporter.PlanNode) (values []string) {
	for _, condition := range splitOutside(filter.Detail, " AND ") {
		if match := sessionCheck.FindStringSubmatch(condition); match != nil && match[1] == match[2] {
			values = append(values, match[1])
			continue
		}
		value, isCheck := strings.CutSuffix(condition, " IS NOT NULL)")
		if value = strings.TrimPrefix(value, "("); !isCheck || len(splitOutside(value, " ")) > 1 {
			return nil
		}
		values = append(values, value)
	}
	return slices.Compact(values)
}
