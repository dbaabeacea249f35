package socket

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"go.uber.org/goleak"

	"github.com/sparkline/sparkline/engine/connector"
	ct "github.com/sparkline/sparkline/engine/connector/internal/connectortest"
	"github.com/sparkline/sparkline/engine/data"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig is an open source and the server that it reads.
type rig struct {
	*ct.Reader
	t        *testing.T
	listener net.Listener
	conn     *net.TCPConn
	log      bytes.Buffer
}

func newRig(t *testing.T, more ...string) *rig {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ct.Must(t, err)
	r := &rig{t: t, listener: listener}
	port := fmt.Sprint("port=", listener.Addr().(*net.TCPAddr).Port)
	source, err := newSource(connector.Config{Options: ct.Options(append(more, "host=127.0.0.1", port)...)})
	ct.Must(t, err)
	r.Reader = ct.Open(t, source, connector.SourceRun{Now: func() time.Time { return time.UnixMilli(1500) }, Logger: slog.New(slog.NewTextHandler(&r.log, nil))})
	r.accept()
	t.Cleanup(func() { _, _, _ = r.Close(), r.conn.Close(), listener.Close() })
	return r
}

func (r *rig) accept() {
	conn, err := r.listener.Accept()
	ct.Must(r.t, err)
	r.conn = conn.(*net.TCPConn)
}

func (r *rig) send(text string) {
	_, err := io.WriteString(r.conn, text)
	ct.Must(r.t, err)
}

// reset breaks the connection, where Close would end it.
func (r *rig) reset() {
	ct.Must(r.t, r.conn.SetLinger(0))
	ct.Must(r.t, r.conn.Close())
}

func (r *rig) rows(count int) (rows []data.Row) {
	for ; len(rows) < count; time.Sleep(time.Millisecond) {
		rows = append(rows, r.Next(r.t)...)
	}
	return rows
}

func (r *rig) awaitEnd() { <-r.Stream.(*stream).ended }

func TestLinesComeWithTheirTimesAndNumbers(t *testing.T) {
	r := newRig(t, "includeTimestamp=true")
	r.send("a\nb\xff\n")
	ct.Equal(t, r.rows(2), "[[a 1970-01-01 00:00:01.5 +0000 UTC] [b\uFFFD 1970-01-01 00:00:01.5 +0000 UTC]]")
	ct.Equal(t, r.Offset, "1")
	r.send("last")
	ct.Must(t, r.conn.Close())
	r.awaitEnd()
	ct.Equal(t, []int64{*r.Lag().Rows, *r.Lag().Bytes}, "[1 4]")
	ct.Equal(t, r.Next(t)[0][0], "last")
	ct.Equal(t, r.Next(t), "[]")
	ct.Equal(t, strings.Contains(r.log.String(), "the server closed the connection"), "true")
}

func TestLineEndsInAnyPieces(t *testing.T) {
	for text, want := range map[string]string{"a\r\n\r\nb\rc\n\nd": `["a" "" "b" "c" "" "d"]`, "a\r\n": `["a"]`, "\r\r\nb": `["" "" "b"]`} {
		for _, input := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			cutter := &lineCutter{input: input}
			scanner := bufio.NewScanner(cutter)
			scanner.Split(cutter.cut)
			var lines []string
			for scanner.Scan() {
				lines = append(lines, scanner.Text())
			}
			ct.Equal(t, fmt.Sprintf("%q", lines), want)
		}
	}
}

func TestARestartNumbersOnAndReportsTheLostBatch(t *testing.T) {
	r := newRig(t)
	r.send("new\n")
	ct.Must(t, r.Commit(t.Context(), "4"))
	splits, err := r.Splits(t.Context(), "4", "6", []int{0})
	ct.Must(t, err)
	ct.Equal(t, []any{len(splits), strings.Contains(r.log.String(), "unfinished are lost")}, "[0 true]")
	ct.Must(t, r.Commit(t.Context(), "6"))
	r.Offset = "6"
	ct.Equal(t, r.rows(1), "[[new]]")
	ct.Equal(t, r.Offset, "7")
}

func TestABrokenConnectionIsMadeAgainWithinTheBudget(t *testing.T) {
	r := newRig(t, "retryBudget=0")
	r.send("a\nhalf")
	ct.Equal(t, r.rows(1), "[[a]]")
	r.reset()
	r.accept()
	r.send("b\n")
	ct.Equal(t, r.rows(1), "[[b]]")

	ct.Must(t, r.listener.Close())
	r.reset()
	r.awaitEnd()
	_, err := r.TryNext(t)
	ct.Refused(t, err, "connecting to "+r.listener.Addr().String(), "retryBudget")
}

func TestAServerThatBreaksEveryConnectionSpendsTheBudget(t *testing.T) {
	r := newRig(t, "retryBudget=0")
	r.reset()
	r.accept()
	r.reset()
	r.awaitEnd()
	_, err := r.TryNext(t)
	ct.Refused(t, err, r.listener.Addr().String(), "retryBudget")
}

func TestAFastServerIsHeldBack(t *testing.T) {
	const lineBytes, count = 1 << 20, mostHeldBytes>>20 + 8
	r, sent := newRig(t), make(chan error)
	go func() {
		text := []byte(strings.Repeat("x", lineBytes) + "\n")
		lines := make(net.Buffers, count)
		for i := range lines {
			lines[i] = text
		}
		_, err := lines.WriteTo(r.conn)
		sent <- err
	}()
	for *r.Lag().Bytes < mostHeldBytes {
		time.Sleep(time.Millisecond)
	}
	time.Sleep(50 * time.Millisecond) // room for a receiver that does not stop to show it
	end, err := r.LatestOffset(t.Context(), "", connector.ReadAll)
	ct.Must(t, err)
	ct.Equal(t, end, "63")
	ct.Must(t, r.Commit(t.Context(), end))
	r.Offset = end
	ct.Equal(t, len(r.rows(8)), "8")
	ct.Must(t, <-sent)
}

func TestALineThatNeverEndsFailsAfterThoseBeforeIt(t *testing.T) {
	r := newRig(t)
	_, _ = io.WriteString(r.conn, "a\n"+strings.Repeat("x", longestLine+3)) // the source hangs up
	r.awaitEnd()
	ct.Equal(t, r.Next(t), "[[a]]")
	_, err := r.TryNext(t)
	ct.Refused(t, err, "more than 16 MiB")
}

func TestRefusals(t *testing.T) {
	for given, want := range map[string]string{
		"port=1": "`host`", "host= port=1": "`host`", "host=h": "`port`", "host=h port=65536": "65535",
		"host=h port=1 includeTimestamp=yes": "includeTimestamp", "host=h port=1 includeTimestmp=true": "Did you mean",
	} {
		_, err := newSource(connector.Config{Options: ct.Options(strings.Fields(given)...)})
		ct.Refused(t, err, want)
	}
	_, err := newSource(connector.Config{Options: ct.Options("host=h", "port=1"), Schema: ct.Schema(t, "a INT")})
	ct.Refused(t, err, "Remove the schema")
}
