package inspect

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// shownBatches is how many of the latest batches the text lists.
const shownBatches = 10

// Print writes the summary for people.
func (s *Summary) Print(out io.Writer) error {
	var text bytes.Buffer
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	next := fmt.Sprint(s.NextBatch)
	if len(s.Batches) > 0 && !s.Batches[len(s.Batches)-1].Committed {
		next += ", which has begun: it is running, or will be replayed"
	}
	fmt.Fprintf(table, "checkpoint\t%s\nquery id\t%s\nnext batch\t%s\nwatermark\t%s\n", s.Location, cmp.Or(s.QueryID, "missing"), next, cmp.Or(s.Watermark, "none"))
	if s.FirstBatch > 0 {
		fmt.Fprintf(table, "forked\twith empty state before batch %d\n", s.FirstBatch)
	}
	for _, part := range parts {
		fmt.Fprintf(table, "%s/\t%s\n", part, s.Sizes[part])
	}

	hidden := max(0, len(s.Batches)-shownBatches)
	if len(s.Batches) > 0 {
		fmt.Fprint(table, "\nBATCH\tCOMMITTED\tTIME\tWATERMARK\tEND OFFSETS\n")
	}
	for _, batch := range s.Batches[hidden:] {
		offsets := make([]string, len(batch.Offsets))
		for i, offset := range batch.Offsets {
			offsets[i] = string(offset)
		}
		committed := "no"
		if batch.Committed {
			committed = "yes"
		}
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\n", batch.ID, committed, batch.Time, cmp.Or(batch.Watermark, "-"), strings.Join(offsets, "  "))
	}
	if hidden > 0 {
		fmt.Fprintf(table, "--json lists the %s before these too.\n", count(int64(hidden), "batch", "batches"))
	}

	if len(s.Operators) > 0 {
		fmt.Fprint(table, "\nOPERATOR\tNAME\tVERSIONS\tSNAPSHOTS\tSIZE\tKEYS\n")
	}
	version := s.NextBatch - s.FirstBatch
	for _, o := range s.Operators {
		fmt.Fprintf(table, "%d\t%s\t%d to %d\t%d\t%s\t%s\n", o.ID, o.Name, min(o.OldestVersion, version), version, len(o.Snapshots), o.Size, cmp.Or(strings.Join(o.Keys, ", "), "-"))
	}
	if s.SparkState {
		fmt.Fprint(table, "\n"+sparkStateNote+"\n")
	}
	_ = table.Flush() // a buffer cannot fail
	_, err := text.WriteTo(out)
	return err
}

const sparkStateNote = "The state is in Spark's format, and was not read."

// Print writes the outcome for people.
func (v *Verdict) Print(out io.Writer) error {
	var text bytes.Buffer
	for _, problem := range v.Problems {
		fmt.Fprintf(&text, "%s: %s\n", problem.File, problem.Message)
	}
	outcome := "no problem"
	if !v.OK {
		outcome = count(int64(len(v.Problems)), "problem", "problems")
	}
	fmt.Fprintf(&text, "Read %s, and found %s.\n", count(v.Files, "file", "files"), outcome)
	if v.WithoutChecksum > 0 {
		fmt.Fprintf(&text, "Of those, %d had no checksum, as is so of Spark's, and only their form was checked.\n", v.WithoutChecksum)
	}
	if v.SparkState {
		text.WriteString(sparkStateNote + "\n")
	}
	_, err := text.WriteTo(out)
	return err
}

func (s Size) String() string {
	amount, unit := float64(s.Bytes), ""
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if amount >= 1024 {
			amount, unit = amount/1024, larger
		}
	}
	if unit == "" {
		return fmt.Sprintf("%d B in %s", s.Bytes, count(s.Files, "file", "files"))
	}
	return fmt.Sprintf("%.1f %s in %s", amount, unit, count(s.Files, "file", "files"))
}

func count(n int64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
