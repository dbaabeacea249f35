package schema

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/sparkline/sparkline/internal/core/format/csvfmt"
	"github.com/sparkline/sparkline/internal/core/options"
)

var formatOfExtension = map[string]string{"json": "json", "jsonl": "json", "ndjson": "json", "csv": "csv", "tsv": "csv"}

// holdsParquet reports whether the files, which could not be read as Parquet, are meant to be.
func (r Request) holdsParquet(ctx context.Context) bool {
	_, _, err := r.firstRecord(ctx)
	return err != nil && strings.Contains(err.Error(), "Parquet data")
}

// firstRecord returns the first that is neither blank nor a comment, or nil.
func (r Request) firstRecord(ctx context.Context) (file string, record []byte, err error) {
	r.Records = 0
	files, err := r.open()
	if err != nil {
		return "", nil, err
	}
	comment := options.New(r.Options).String("comment", "")
	err = files.each(ctx, func(origin string, text []byte) error {
		if len(bytes.TrimSpace(text)) == 0 || comment != "" && !files.multiLine && bytes.HasPrefix(text, []byte(comment)) {
			return nil
		}
		file, record = origin, bytes.Clone(text)
		return errEnough
	})
	return file, record, err
}

// guess settles from the first record what the request leaves open: the format and, for CSV, the separator and the header.
func (r Request) guess(ctx context.Context) (Result, error) {
	result := Result{Format: r.Format, Guessed: map[string]string{}}
	file, record, err := r.firstRecord(ctx)
	switch {
	case err != nil:
		return result, err
	case record == nil:
		return result, r.nothingToInfer()
	case bytes.IndexByte(record, 0) >= 0 && result.Format == "":
		return result, fmt.Errorf("%s is neither Parquet nor text in UTF-8. Leave it out with --option pathGlobFilter=GLOB, "+
			"or name its charset, as in --option encoding=UTF-16", file)
	case result.Format == "":
		result.Format = guessFormat(file, record)
	}
	if result.Format != "csv" {
		return result, nil
	}
	opts := options.New(r.Options)
	if line, _, _ := bytes.Cut(record, []byte("\n")); !opts.Has("sep|delimiter") {
		if separator := guessSeparator(line); separator != "," {
			result.Guessed["sep"] = separator
		}
	}
	inference, err := csvfmt.NewInference(options.New(with(r.Options, result.Guessed)), time.UTC)
	if err != nil {
		return result, err
	}
	if inference.AddFile(record, nil); !opts.Has("header") && inference.StartsWithNames() {
		result.Guessed["header"] = "true"
	}
	return result, nil
}

func guessFormat(file string, record []byte) string {
	extensions := strings.Split(strings.ToLower(path.Base(file)), ".")[1:]
	for _, extension := range extensions[max(0, len(extensions)-2):] { // the last may be the compression's
		if name, known := formatOfExtension[extension]; known {
			return name
		}
	}
	if first := bytes.TrimSpace(record)[0]; first == '{' || first == '[' {
		return "json"
	}
	return "csv"
}

// guessSeparator returns the usual separator that is most common outside quotes.
func guessSeparator(line []byte) string {
	var unquoted []byte
	for i, part := range bytes.Split(line, []byte(`"`)) {
		if i%2 == 0 {
			unquoted = append(unquoted, part...)
		}
	}
	best := ","
	for _, candidate := range []string{"\t", ";", "|"} {
		if bytes.Count(unquoted, []byte(candidate)) > bytes.Count(unquoted, []byte(best)) {
			best = candidate
		}
	}
	return best
}
