package main

import (
	"github.com/sparkline/sparkline/engine/connector/objectstore"
	"github.com/sparkline/sparkline/engine/pebblestate"
)

// Every command takes locations in object stores, and every pipeline can keep its state on disk.
func init() {
	objectstore.Register()
	pebblestate.Register()
}
