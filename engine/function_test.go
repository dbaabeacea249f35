package engine_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/sparkline/sparkline/engine"
	"github.com/sparkline/sparkline/engine/connector/memory"
	"github.com/sparkline/sparkline/engine/data"
)

var errOdd = errors.New("odd")

func functionSession(t *testing.T) (*engine.Session, *memory.Stream) {
	session := newSession(t)
	for _, f := range []engine.Function{
		engine.Func1("Words", func(s string) ([]string, error) { return strings.Fields(s), nil }),
		engine.Func1("total", func(xs []int64) (sum int64, _ error) {
			for _, x := range xs {
				sum += x
			}
			return sum, nil
		}),
		engine.Func2("or_else", func(s *string, other string) (*string, error) {
			if s == nil {
				return &other, nil
			}
			return nil, nil
		}),
		engine.Func3("later", func(at time.Time, n int, unit float64) (time.Time, error) {
			return at.Add(time.Duration(float64(n)*unit) * time.Second), nil
		}),
		engine.Func4("digits", func(a, b, c, d int32) (int32, error) { return a*1000 + b*100 + c*10 + d, nil }),
		engine.Func1("half", func(n int64) (int64, error) {
			if n%2 != 0 {
				return 0, errOdd
			}
			return n / 2, nil
		}),
		engine.Func1("crash", func(int64) (bool, error) { panic("boom") }),
	} {
		must(t, session.RegisterFunction(f))
	}
	input := memory.NewStream("s STRING, n INT")
	must(t, input.AddData(data.Row{"a b", 4}, data.Row{nil, 3}))
	return session, input
}

func TestFunctionsAreTypedAndNullAware(t *testing.T) {
	session, input := functionSession(t)
	sink := memory.NewSink()
	finish(t, session.ReadStream().From(input).Select(
		"WORDS(s)", "or_else(s, 'none')", "later(timestamp_seconds(0), n, 2)", "digits(1, 2, 3, n)", "total(array(n, 1))", "if(n % 2 = 0, half(n), -1)",
	).WriteStream().QueryName("q").To(sink))
	equal(t, "rows", sink.Rows(), []data.Row{
		{[]any{"a", "b"}, nil, second(8), int32(1234), int64(5), int64(2)},
		{nil, "none", second(6), int32(1233), int64(4), int64(-1)},
	})
}

func TestFailingFunctionFailsItsQuery(t *testing.T) {
	for call, want := range map[string]string{"half(n)": "odd", "crash(n)": "boom", "total(array(n, NULL))": "holds a NULL"} {
		session, input := functionSession(t)
		query := start(t, session.ReadStream().From(input).Select(call).WriteStream().Format("noop"))
		err := query.AwaitTermination(t.Context())
		if err == nil || !strings.Contains(err.Error(), "[FAILED_EXECUTE_UDF]") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a failure with %q", call, err, want)
		}
		equal(t, call+" wraps its error", errors.Is(err, errOdd), want == "odd")
	}
}

func TestFunctionIsRefusedUpFront(t *testing.T) {
	session, input := functionSession(t)
	refused(t, session.ReadStream().From(input).Select("half(n, n)").WriteStream().Format("noop"), "WRONG_NUM_ARGS")
	refused(t, session.ReadStream().From(input).Select("half(array(n))").WriteStream().Format("noop"), "DATATYPE_MISMATCH")
	err := session.RegisterFunction(engine.Func1("f", func(chan int) (int, error) { return 0, nil }))
	if err == nil || !strings.Contains(err.Error(), "chan int") {
		t.Errorf("got %v, want the type named", err)
	}
}

func TestAFunctionThatHidesABuiltInOneLeavesTheOthersAlone(t *testing.T) {
	session, input := functionSession(t)
	must(t, session.RegisterFunction(engine.Func1("lower", func(string) (string, error) { return "mine", nil })))
	must(t, session.RegisterFunction(engine.Func2("isnotnull", func(a, b int64) (bool, error) { return a == b, nil })))
	sink := memory.NewSink()
	finish(t, session.ReadStream().From(input).Filter("n > 3").Select(
		"lower(s)", "s ILIKE 'x%'", "nvl2(s, 1, 2)",
	).WriteStream().QueryName("q").To(sink))
	equal(t, "rows", sink.Rows(), []data.Row{{"mine", false, int32(1)}})
}
