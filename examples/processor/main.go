// Command processor finds abandoned shopping carts with TransformWithState: per-key state and an event-time timer.
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/sparkline/sparkline/engine"
	"github.com/sparkline/sparkline/engine/connector/memory"
	"github.com/sparkline/sparkline/engine/data"
)

const patience = 30 * time.Minute

var cart = engine.ListState[string]{Name: "cart"}

func onEvents(user *engine.Group, events []data.Row) error {
	for _, event := range events {
		for _, timer := range user.Timers() {
			user.DeleteTimer(timer)
		}
		if action := event[1].(string); action == "checkout" {
			cart.Clear(user)
		} else {
			cart.Append(user, action)
			user.SetTimer(event[2].(time.Time).Add(patience))
		}
	}
	return nil
}

func onSilence(user *engine.Group, _ time.Time) error {
	user.Emit(data.Row{user.Key()[0], cart.Get(user)})
	cart.Clear(user)
	return nil
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	session := engine.NewSession()
	defer session.Close(ctx)

	noon := time.Date(2024, time.January, 1, 12, 0, 0, 0, time.UTC)
	events, abandoned := memory.NewStream("user STRING, action STRING, ts TIMESTAMP"), memory.NewSink()
	err := events.AddData(
		data.Row{"u1", "tea", noon}, data.Row{"u2", "kettle", noon}, data.Row{"u1", "cup", noon.Add(time.Minute)},
		data.Row{"u2", "checkout", noon.Add(5 * time.Minute)}, data.Row{"u3", "spoon", noon.Add(time.Hour)},
	)
	if err != nil {
		return err
	}
	query, err := session.ReadStream().From(events).WithWatermark("ts", "1 minute").
		GroupBy("user").TransformWithState(engine.Processor{
		Output: "user STRING, items ARRAY<STRING>", TimeMode: engine.TimeModeEvent, OnRows: onEvents, OnTimer: onSilence,
	}).WriteStream().Trigger(engine.AvailableNow()).To(abandoned).Start(ctx)
	if err != nil {
		return err
	}
	if err := query.AwaitTermination(ctx); err != nil {
		return err
	}
	fmt.Println("abandoned:", abandoned.Rows())
	return nil
}
