// Command function calls a Go function from SQL.
package main

import (
	"context"
	"fmt"
	"log"
	"net/netip"

	"github.com/sparkline/sparkline/engine"
	"github.com/sparkline/sparkline/engine/connector/memory"
	"github.com/sparkline/sparkline/engine/data"
)

// network returns the network of an address, or NULL if it is not an address.
func network(address string, bits int) (*string, error) {
	parsed, err := netip.ParseAddr(address)
	if err != nil {
		return nil, nil
	}
	prefix, err := parsed.Prefix(bits)
	return new(prefix.String()), err
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	session := engine.NewSession()
	defer session.Close(ctx)
	if err := session.RegisterFunction(engine.Func2("network", network)); err != nil {
		return err
	}

	requests, output := memory.NewStream("client STRING"), memory.NewSink()
	if err := requests.AddData(data.Row{"192.0.2.7"}, data.Row{"192.0.2.200"}, data.Row{"unknown"}); err != nil {
		return err
	}
	if err := session.ReadStream().From(requests).CreateOrReplaceTempView("requests"); err != nil {
		return err
	}
	query, err := session.SQL("SELECT network(client, 24), count(*) FROM requests GROUP BY 1 ORDER BY 2 DESC").
		WriteStream().OutputMode(engine.Complete).Trigger(engine.AvailableNow()).To(output).Start(ctx)
	if err != nil {
		return err
	}
	if err := query.AwaitTermination(ctx); err != nil {
		return err
	}
	fmt.Println(output.Rows())
	return nil
}
