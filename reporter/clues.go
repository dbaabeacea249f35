package reporter

// The types of this file hold users' paths, field names and keys. They are for
// people who ask why a query misbehaves, and belong in no metric or span.

// Nulls describes the columns that were NULL in every row that a batch read from a source.
type Nulls struct {
	Columns []NullColumn
	// All is set if the query reads several columns of the source, and none had a value.
	All bool
	// UnreadFields names the fields of some sampled records that the schema lacks.
	UnreadFields []string
}

// NullColumn is a column, or as "column.field" a struct's field, that had no value.
type NullColumn struct {
	Name string
	// InData says whether sampled records have a value under this name, which
	// then does not fit the column's type. It is absent if none were sampled.
	InData Optional[bool]
}

// Unmatched describes a source whose path has matched no file since its checkpoint began.
type Unmatched struct {
	Path string
	// PassedOver says in a clause what is there but is not read, and why. It is
	// empty if nothing is there.
	PassedOver string
}

// KeySample describes the commonest key among some of an operator's recent rows.
type KeySample struct {
	// Key is for display, such as `user = "ann"`. It leaves out any window.
	Key string
	// Of the Sampled rows, which had Distinct keys, Rows had this one.
	Rows, Sampled, Distinct int
}
