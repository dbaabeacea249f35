package kafka_test

import (
	"context"
	"log"

	"github.com/sparkline/sparkline/engine"
	"github.com/sparkline/sparkline/engine/connector/kafka"
)

// This copies the large orders to another topic, exactly once. It needs a broker.
func ExampleFormat() {
	ctx, session := context.Background(), engine.NewSession(engine.WithFormats(kafka.Format()))
	defer session.Close(ctx)
	broker := map[string]string{"kafka.bootstrap.servers": "localhost:9092"}
	query, err := session.ReadStream().Format("kafka").Options(broker).Option("subscribe", "orders").Load().
		Filter("from_json(CAST(value AS STRING), 'amount DOUBLE').amount > 100").Select("key", "value").
		WriteStream().Format("kafka").Options(broker).Option("topic", "large-orders").Option("exactlyOnce", "true").
		Option("checkpointLocation", "checkpoints/large").Start(ctx)
	if err != nil {
		log.Fatal(err)
	}
	if err := query.AwaitTermination(ctx); err != nil {
		log.Fatal(err)
	}
}
