package main

import "github.com/sparkline/sparkline/engine/connector/objectstore"

// Every command takes locations in object stores.
func init() { objectstore.Register() }
