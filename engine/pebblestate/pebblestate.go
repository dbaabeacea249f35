// Package pebblestate links the state store on disk, for state that is larger than memory. Import it for that effect:
//
//	import _ "github.com/sparkline/sparkline/engine/pebblestate"
//
// A session then selects the store by setting spark.sql.streaming.stateStore.providerClass to pebble.
package pebblestate

import (
	"github.com/sparkline/sparkline/internal/core/state/kv"
	"github.com/sparkline/sparkline/internal/core/state/pebblekv"
)

func init() { kv.Open = pebblekv.Open }
