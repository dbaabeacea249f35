package main

import (
	"testing"

	"github.com/sparkline/sparkline/internal/core/sparkconf"
	"github.com/sparkline/sparkline/internal/core/state"
)

func TestTheRunnerLinksTheStateStoreOnDisk(t *testing.T) {
	if _, err := state.StorageFor(sparkconf.StateStore{OnDisk: true}, 1); err != nil {
		t.Error(err)
	}
}
