package docs

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/sparkline/sparkline/engine"
	"github.com/sparkline/sparkline/engine/connector/console"
	"github.com/sparkline/sparkline/engine/connector/file"
	"github.com/sparkline/sparkline/engine/connector/memory"
	"github.com/sparkline/sparkline/engine/connector/noop"
	"github.com/sparkline/sparkline/engine/connector/parquet"
	"github.com/sparkline/sparkline/engine/connector/rate"
	"github.com/sparkline/sparkline/engine/data"
	"github.com/sparkline/sparkline/engine/pebblestate"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example_formats() {
	tables := new(memory.Tables)
	session := engine.NewSession(
		engine.WithFormats(file.Formats()...),
		engine.WithFormats(rate.Formats()...),
		engine.WithFormats(parquet.Format(), console.Format(), noop.Format(), tables.Format()))
	defer session.Close(context.Background())

	_, err := session.ReadStream().Format("rate").Load().Schema()
	fmt.Println(err)
	// Output: <nil>
}

func Example_stateOnDisk() {
	pebblestate.Register()
	session := engine.NewSession(engine.WithConf(map[string]string{"spark.sql.streaming.stateStore.providerClass": "pebble"}))
	defer session.Close(context.Background())

	counts := session.ReadStream().From(memory.NewStream("id BIGINT")).GroupBy("id").Agg("count(*)")
	fmt.Println(counts.WriteStream().OutputMode(engine.Complete).To(memory.NewSink()).Validate(context.Background()))
	// Output: <nil>
}

func Example_deadLetters() {
	ctx, session := context.Background(), engine.NewSession(engine.WithFormats(file.Formats()...))
	defer session.Close(ctx)
	events := session.ReadStream().From(memory.NewStream("id BIGINT, ts TIMESTAMP"))

	writer := events.WithWatermark("ts", "10 minutes", engine.IdleTimeout(5*time.Minute), engine.MaxFutureSkew(time.Hour)).
		WriteStream().Format("json").Option("path", "out").Option("checkpointLocation", "checkpoint").
		DeadLetter(engine.DeadLetterSink{Format: "json", Options: map[string]string{"path": "dead"}, FailedRows: true})
	fmt.Println(writer.Validate(ctx))
	// Output: <nil>
}

func Example_manualClock() {
	ctx, input, output := context.Background(), memory.NewStream("id BIGINT"), memory.NewSink()

	clock := engine.NewManualClock(time.Time{})
	session := engine.NewSession(engine.WithClock(clock))
	defer session.Close(ctx)
	_, err := session.ReadStream().From(input).WriteStream().Trigger(engine.ProcessingTime(time.Second)).To(output).Start(ctx)
	check(err)
	check(clock.AwaitSleepers(ctx, 1)) // the first trigger is over
	check(input.AddData(data.Row{1}))
	clock.Advance(time.Second)
	check(clock.AwaitSleepers(ctx, 1)) // the batch is committed

	fmt.Println(output.Rows())
	// Output: [[1]]
}
