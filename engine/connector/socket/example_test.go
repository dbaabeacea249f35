package socket_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"strconv"
	"time"

	"github.com/sparkline/sparkline/engine"
	"github.com/sparkline/sparkline/engine/connector/memory"
	"github.com/sparkline/sparkline/engine/connector/socket"
)

func ExampleFormat() {
	server, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()

	ctx, session := context.Background(), engine.NewSession(engine.WithFormats(socket.Format()))
	defer session.Close(ctx)
	output := memory.NewSink()
	query, err := session.ReadStream().Format("socket").
		Option("host", "127.0.0.1").Option("port", strconv.Itoa(server.Addr().(*net.TCPAddr).Port)).Load().
		Select("upper(value)").WriteStream().To(output).Start(ctx)
	if err != nil {
		log.Fatal(err)
	}

	connection, err := server.Accept()
	if err != nil {
		log.Fatal(err)
	}
	defer connection.Close()
	fmt.Fprintln(connection, "hello")
	for query.IsActive() && len(output.Rows()) == 0 {
		time.Sleep(time.Millisecond)
	}
	fmt.Println(output.Rows())
	// Output: [[HELLO]]
}
