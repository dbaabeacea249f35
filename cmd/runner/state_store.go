package main

import _ "github.com/sparkline/sparkline/engine/pebblestate" // the state store on disk
