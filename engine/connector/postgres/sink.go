package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sparkline/sparkline/engine/connector"
	"github.com/sparkline/sparkline/engine/connector/internal/builtin"
	"github.com/sparkline/sparkline/engine/data"
	"github.com/sparkline/sparkline/internal/core/cast"
	"github.com/sparkline/sparkline/internal/core/expr"
	"github.com/sparkline/sparkline/internal/core/options"
	"github.com/sparkline/sparkline/internal/core/sqlerr"
	"github.com/sparkline/sparkline/internal/core/vector"
)

const (
	keysOption   = "keyColumns"
	orderOption  = "orderColumn"
	deleteOption = "deleteCondition"
)

type sink struct {
	server         *server
	table, commits tableName
	create         bool
	createOptions  string
	truncate       bool
	keys           []string
	order          string
	deleteWhere    string
	ansi           bool
}

func newSink(config connector.Config) (connector.Sink, error) {
	opts := options.New(config.Options)
	s := &sink{
		server:        readServer(opts),
		table:         readTableName(opts, "dbtable", opts.Required("dbtable", "the name of the table to write to")),
		commits:       readTableName(opts, "commitTable", opts.String("commitTable", "sparkline_commits")),
		create:        opts.Bool("createTable", true),
		createOptions: opts.String("createTableOptions", ""),
		truncate:      opts.Bool("truncate", false),
		keys:          readColumnNames(opts, keysOption),
		deleteWhere:   opts.String(deleteOption, ""),
		ansi:          options.New(config.Conf).Bool("spark.sql.ansi.enabled", true),
	}
	if order := readColumnNames(opts, orderOption); len(order) > 1 {
		opts.Fail(orderOption, "names %d columns. Name one.", len(order))
	} else if order != nil {
		s.order = order[0]
	}
	for _, option := range []string{orderOption, deleteOption} {
		if opts.Has(option) && s.keys == nil {
			opts.Fail(option, "applies to an upsert. Set `%s` too.", keysOption)
		}
	}
	if opts.Has("createTableColumnTypes") {
		opts.Fail("createTableColumnTypes", "is not supported. Create the table with those types before the query starts.")
	}
	s.server.accept(opts, "queryTimeout")
	if err := builtin.CheckUnpartitioned(config, opts, "the postgres sink"); err != nil {
		return nil, err
	}
	return s, nil
}

// roles says what the options make of a query's columns, by their positions.
type roles struct {
	zone    *time.Location
	keys    []int
	order   int        // -1 if there is none
	deletes *condition // nil if there is none
}

// steersOnly reports whether an option has a use for a column even if the table lacks it.
func (r roles) steersOnly(position int) bool {
	return !slices.Contains(r.keys, position) && (position == r.order || r.deletes != nil && slices.Contains(r.deletes.columns, position))
}

func optionError(option, format string, args ...any) error {
	return &connector.OptionError{Option: option, Err: fmt.Errorf("option `%s` %w", option, fmt.Errorf(format, args...))}
}

func (s *sink) Check(query connector.SinkQuery) (connector.SinkTraits, error) {
	_, err := s.resolve(query)
	// Not parallel: which of two equal rows wins an upsert must not depend on the workers.
	return connector.SinkTraits{}, err
}

func (s *sink) resolve(query connector.SinkQuery) (r roles, err error) {
	if err := s.checkMode(query.Mode); err != nil {
		return r, err
	}
	schema := query.Schema
	if err := checkColumnNames(schema); err != nil {
		return r, err
	}
	if r.zone, err = builtin.Zone(query.TimeZone); err != nil {
		return r, err
	}
	for _, key := range s.keys {
		switch at := schema.Index(key); {
		case at < 0:
			return r, optionError(keysOption, "is wrong: %w", noSuchColumn(schema, key))
		case slices.Contains(r.keys, at):
			return r, optionError(keysOption, "names `%s` twice. Remove one.", key)
		default:
			r.keys = append(r.keys, at)
		}
	}
	if r.order = -1; s.order != "" {
		if r.order = schema.Index(s.order); r.order < 0 {
			return r, optionError(orderOption, "is wrong: %w", noSuchColumn(schema, s.order))
		}
		if t := schema[r.order].Type; cast.IsNested(t) || t.Kind() == data.KindVariant {
			return r, optionError(orderOption, "names a column of type %s. Name a number, a time or a string.", t)
		}
	}
	if s.deleteWhere != "" {
		env := &expr.Env{ANSI: s.ansi, Zone: r.zone, ZoneID: query.TimeZone}
		if r.deletes, err = bindCondition(s.deleteWhere, schema, env); err != nil {
			return r, optionError(deleteOption, "is wrong: %w", err)
		}
	}
	return r, nil
}

func (s *sink) checkMode(mode connector.OutputMode) error {
	const replaces = "means nothing in complete mode, which replaces all the rows. Remove it, or use update mode."
	switch {
	case mode == connector.Update && s.keys == nil:
		return optionError(keysOption, "is missing: in update mode the postgres sink replaces the rows that have changed. "+
			"Set it to the columns that identify a row, or use append mode.")
	case mode == connector.Complete && s.order != "":
		return optionError(orderOption, replaces)
	case mode == connector.Complete && s.deleteWhere != "":
		return optionError(deleteOption, replaces)
	case mode != connector.Complete && s.truncate:
		return optionError("truncate", "applies only to complete mode. Remove it.")
	}
	return nil
}

func checkColumnNames(schema data.Schema) error {
	if len(schema) == 0 {
		return sqlerr.New("", "the postgres sink needs at least one column. Select one.")
	}
	for i, field := range schema {
		if schema.Index(field.Name) != i {
			return sqlerr.New("COLUMN_ALREADY_EXISTS", "a table cannot have two columns named `%s`. Rename one with AS.", field.Name)
		}
		if field.Name == "" || len(field.Name) > maxNameBytes || strings.Contains(field.Name, "\x00") {
			return sqlerr.New("", "PostgreSQL cannot name a column `%s`: a name has 1 to %d bytes. Rename it with AS.", field.Name, maxNameBytes)
		}
	}
	return nil
}

func (s *sink) Open(ctx context.Context, run connector.SinkRun) (connector.Output, error) {
	r, err := s.resolve(run.SinkQuery)
	if err != nil {
		return nil, err
	}
	out := &output{
		client: client{server: s.server, zone: r.zone}, schema: run.Schema,
		logger: builtin.Logger(run.Logger), numbers: vector.New(data.BigInt),
	}
	if len(s.server.unused) > 0 {
		out.logger.Info("these options of the postgres sink have no effect", "options", strings.Join(s.server.unused, ", "))
	}
	created := false
	err = out.transact(ctx, "opening the table "+s.table.String(), func(tx *transaction) error {
		table, err := tx.locate(s.table)
		if created = err == nil && table == (tableName{}); created {
			table, err = s.createTable(tx, run.Schema, r)
		}
		if err != nil {
			return err
		}
		if out.plan, err = s.planWrites(tx, table, run, r); err != nil {
			return err
		}
		out.ledger, err = openLedger(tx, s.commits, table, run.QueryID)
		return err
	})
	if err != nil {
		return nil, err
	}
	if created {
		out.logger.Info("created the table", "table", out.plan.table.String())
	}
	return out, nil
}

func (s *sink) createTable(tx *transaction, schema data.Schema, r roles) (tableName, error) {
	if !s.create {
		return tableName{}, refuse("there is no such table. Create it, correct the option `dbtable`, or set `createTable` to true")
	}
	var parts, keys []string
	for _, field := range schema {
		sql, _ := declare(field.Type)
		parts = append(parts, quote(field.Name)+" "+sql)
	}
	for _, key := range r.keys {
		keys = append(keys, schema[key].Name)
	}
	if keys != nil {
		parts = append(parts, "PRIMARY KEY ("+quoteAll(keys)+")")
	}
	return tx.create(s.table, "("+strings.Join(parts, ", ")+") "+s.createOptions)
}
