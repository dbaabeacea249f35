package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"time"
)

// object builds one compact JSON object. No generated string needs escaping.
type object []byte

func (o object) key(k string) object {
	if len(o) == 0 {
		o = append(o, '{')
	} else {
		o = append(o, ',')
	}
	return append(append(append(o, '"'), k...), '"', ':')
}

func (o object) text(k, v string) object {
	return append(append(append(o.key(k), '"'), v...), '"')
}

func (o object) integer(k string, v int) object {
	return strconv.AppendInt(o.key(k), int64(v), 10)
}

func (o object) number(k string, v float64) object {
	return strconv.AppendFloat(o.key(k), v, 'f', -1, 64)
}

func (o object) timestamp(k string, ms int) object {
	return time.UnixMilli(int64(ms)).UTC().AppendFormat(o.key(k), `"2006-01-02T15:04:05.000Z"`)
}

// format is what surrounds the rows of a file.
type format struct{ extension, header, lineEnd string }

var jsonLines = format{extension: "json", lineEnd: "}\n"}

// rowFunc appends event i of n to an empty line.
type rowFunc func(o object, i, n int) object

// stream is one source folder.
type stream struct {
	folder        string
	events, files int
	format        format
	row           rowFunc
}

func jsonStream(folder string, events int, row rowFunc) stream {
	return stream{folder, events, filesPerStream, jsonLines, row}
}

func (s stream) writeFile(dir string, file int) error {
	path := filepath.Join(dir, fmt.Sprintf("part-%05d.%s", file, s.format.extension))
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(f, 1<<20)
	_, _ = w.WriteString(s.format.header) // Flush reports any error
	var o object
	for i := file * s.events / s.files; i < (file+1)*s.events/s.files; i++ {
		o = append(s.row(o[:0], i, s.events), s.format.lineEnd...)
		_, _ = w.Write(o)
	}
	// File sources take the oldest file first.
	modified := time.UnixMilli(startTime).Add(time.Duration(file) * time.Second)
	return errors.Join(w.Flush(), f.Close(), os.Chtimes(path, modified, modified))
}

func (s stream) write(out string) error {
	dir := filepath.Join(out, s.folder)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	errs := make([]error, s.files)
	slots := make(chan struct{}, runtime.NumCPU())
	var wg sync.WaitGroup
	for file := range s.files {
		slots <- struct{}{}
		wg.Go(func() {
			errs[file] = s.writeFile(dir, file)
			<-slots
		})
	}
	wg.Wait()
	return errors.Join(errs...)
}
