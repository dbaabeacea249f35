package file_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/sparkline/sparkline/engine"
	"github.com/sparkline/sparkline/engine/connector/file"
	"github.com/sparkline/sparkline/engine/connector/memory"
)

func ExampleFormats() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, "1.json"), []byte(`{"id": 1, "amount": 25.5}`), 0o600); err != nil {
		log.Fatal(err)
	}

	ctx, session := context.Background(), engine.NewSession(engine.WithFormats(file.Formats()...))
	defer session.Close(ctx)
	output := memory.NewSink()
	query, err := session.ReadStream().Format("json").Schema("id BIGINT, amount DOUBLE").Option("path", dir).Load().
		WriteStream().Trigger(engine.AvailableNow()).To(output).Start(ctx)
	if err != nil {
		log.Fatal(err)
	}
	if err := query.AwaitTermination(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(output.Rows())
	// Output: [[1 25.5]]
}
