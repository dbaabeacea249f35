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

// SkipCause says why a source does not read some files.
type SkipCause string

// The causes of Skipped.
const (
	// SkipTooOld files are more than maxFileAge older than the newest file read.
	SkipTooOld SkipCause = "tooOld"
	// SkipAfterFutureFile files are too old only because the newest file read is dated in the future.
	SkipAfterFutureFile SkipCause = "afterFutureFile"
	// SkipNameReused files have the path of a file that was already read.
	SkipNameReused SkipCause = "nameReused"
	// SkipInSubfolder files are in a folder that only recursiveFileLookup would read.
	SkipInSubfolder SkipCause = "inSubfolder"
)

// Skipped describes the files that a source has passed over for one cause.
type Skipped struct {
	Cause SkipCause
	// Files counts from the start of the run. For SkipInSubfolder it is a lower bound on those that are there now.
	Files int64
	// Example is one of the files.
	Example string
	// Newest is the file that ages are measured from. It is empty if the cause is not age.
	Newest string
}
