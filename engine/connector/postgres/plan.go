package postgres

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/sparkline/sparkline/engine/connector"
	"github.com/sparkline/sparkline/engine/data"
	"github.com/sparkline/sparkline/internal/core/sqlerr"
)

// writePlan is how a query's batches reach one table.
type writePlan struct {
	table  tableName
	fields []copyField
	// An upsert's fields may take two vectors after the query's columns: the rows' numbers, and the result of deletes.
	deletes *condition
	// neverNull holds the positions of the keys, unless the table's index takes NULL for a value.
	neverNull []int

	// A batch runs these in order. Any but the copy may be empty.
	clear, stage, copy, remove, merge string
}

// planWrites matches the query's columns with the table's.
func (s *sink) planWrites(tx *transaction, table tableName, run connector.SinkRun, r roles) (*writePlan, error) {
	columns, err := tx.describe("SELECT * FROM " + table.sql())
	if err != nil {
		return nil, err
	}
	p := &writePlan{table: table, deletes: r.deletes}
	var names, keys []string
	for position, field := range run.Schema {
		at := findColumn(columns, field.Name)
		switch {
		case at < 0 && r.steersOnly(position):
			continue
		case at < 0:
			return nil, refusal{sqlerr.New("COLUMN_NOT_DEFINED_IN_TABLE", "it has no column `%s`.%s", field.Name,
				cmp.Or(sqlerr.Suggest(field.Name, namesOf(columns)), " Add one, or leave it out of the query."))}
		case !fits(field.Type, columns[at]):
			return nil, refuse("its column `%s` is %s, which cannot take the query's %s. CAST it in the query, or change the column",
				columns[at].name, columns[at].typeName(), field.Type)
		}
		p.fields = append(p.fields, copyField{field.Name, position, newEncoder(field.Type, columns[at], r.zone)})
		if names = append(names, columns[at].name); slices.Contains(r.keys, position) {
			keys = append(keys, columns[at].name)
		}
	}

	p.copy = fmt.Sprintf("COPY %s (%s) FROM STDIN", table.sql(), quoteAll(names))
	switch {
	case run.Mode == connector.Complete && s.truncate:
		p.clear = "TRUNCATE " + table.sql()
	case run.Mode == connector.Complete:
		p.clear = "DELETE FROM " + table.sql()
	case keys != nil:
		indexed, takesNull, err := tx.uniqueKey(table, keys)
		if err != nil {
			return nil, err
		}
		if !indexed {
			return nil, refuse("it has no primary key or unique index on just the `%s`. Correct that option, or run: CREATE UNIQUE INDEX ON %s (%s)",
				keysOption, table.sql(), quoteAll(keys))
		}
		if !takesNull {
			p.neverNull = r.keys
		}
		p.planUpsert(names, keys, run.Schema, r)
	}
	return p, nil
}

// planUpsert copies a batch to a temporary table, and merges the winner of each key from there.
func (p *writePlan) planUpsert(names, keys []string, schema data.Schema, r roles) {
	// The name is this run's own, since a pooler may hand it a session that another has used.
	stage := "pg_temp.sparkline_" + strings.ToLower(rand.Text())
	unused := func(name string) string {
		for slices.Contains(names, name) {
			name += "_"
		}
		return quote(name)
	}
	arrival, rank, deleted := unused("sparkline_arrival"), unused("sparkline_order"), unused("sparkline_deleted")
	columns, table := quoteAll(names), p.table.sql()
	selected, copied, preference := columns, columns+", "+arrival, arrival+" DESC"
	addField := func(name string, source int, t data.Type) {
		_, c := declare(t)
		p.fields = append(p.fields, copyField{name, source, newEncoder(t, c, r.zone)})
	}
	addField(arrival, len(schema), data.BigInt)
	if r.order >= 0 {
		field := schema[r.order]
		sql, c := declare(field.Type)
		if c.category == "S" { // by bytes, as Spark compares strings
			sql += ` COLLATE "C"`
		}
		selected, copied, preference = selected+", NULL::"+sql+" AS "+rank, copied+", "+rank, rank+" DESC NULLS LAST, "+preference
		addField(field.Name, r.order, field.Type)
	}
	if r.deletes != nil {
		copied += ", " + deleted
		addField(deleted, len(schema)+1, data.Boolean)
	}
	p.stage = fmt.Sprintf("CREATE TEMPORARY TABLE IF NOT EXISTS %s ON COMMIT DELETE ROWS AS SELECT %s, 0::int8 AS %s, false AS %s FROM %s WITH NO DATA",
		stage, selected, arrival, deleted, table)
	p.copy = fmt.Sprintf("COPY %s (%s) FROM STDIN", stage, copied)
	winners := fmt.Sprintf("(SELECT DISTINCT ON (%s) * FROM %s ORDER BY %[1]s, %[3]s) AS winner", quoteAll(keys), stage, preference)

	action := "NOTHING"
	if others := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(keys, name) }); len(others) > 0 {
		action = "UPDATE SET " + joinEach(others, "%[1]s = excluded.%[1]s", ", ")
	}
	p.merge = fmt.Sprintf("INSERT INTO %s AS target (%s) OVERRIDING SYSTEM VALUE SELECT %[2]s FROM %s WHERE %s IS NOT TRUE ON CONFLICT (%s) DO %s",
		table, columns, winners, deleted, quoteAll(keys), action)
	if r.deletes != nil {
		remove := fmt.Sprintf("DELETE FROM %s AS target USING %s WHERE winner.%s AND ", table, winners, deleted)
		p.remove = remove + joinEach(keys, "target.%[1]s = winner.%[1]s", " AND ")
		if p.neverNull == nil { // apart, since this comparison cannot use the index
			p.remove += "; " + remove + "(" + joinEach(keys, "winner.%s IS NULL", " OR ") + ") AND " +
				joinEach(keys, "target.%[1]s IS NOT DISTINCT FROM winner.%[1]s", " AND ")
		}
	}
}

// joinEach puts each name, quoted, into a pattern.
func joinEach(names []string, pattern, separator string) string {
	parts := make([]string, len(names))
	for i, name := range names {
		parts[i] = fmt.Sprintf(pattern, quote(name))
	}
	return strings.Join(parts, separator)
}
