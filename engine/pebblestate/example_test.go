package pebblestate_test

import (
	"context"
	"fmt"
	"log"

	"github.com/sparkline/sparkline/engine"
	"github.com/sparkline/sparkline/engine/connector/memory"
	"github.com/sparkline/sparkline/engine/data"
	"github.com/sparkline/sparkline/engine/pebblestate"
)

func ExampleRegister() {
	pebblestate.Register()
	onDisk := engine.WithConf(map[string]string{"spark.sql.streaming.stateStore.providerClass": "pebble"})

	ctx, session := context.Background(), engine.NewSession(onDisk)
	defer session.Close(ctx)
	input, output := memory.NewStream("id BIGINT"), memory.NewSink()
	if err := input.AddData(data.Row{7}, data.Row{7}); err != nil {
		log.Fatal(err)
	}
	query, err := session.ReadStream().From(input).Distinct().WriteStream().Trigger(engine.AvailableNow()).To(output).Start(ctx)
	if err != nil {
		log.Fatal(err)
	}
	if err := query.AwaitTermination(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(output.Rows())
	// Output: [[7]]
}
