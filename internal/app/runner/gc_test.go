package runner

import "testing"

func TestTheHeapMayGrowByAQuarterOrSixteenMebibytes(t *testing.T) {
	for live, want := range map[uint64]int{0: 400, 8 << 20: 200, 32 << 20: 50, 64 << 20: 25, 10 << 30: 25} {
		if got := gcPercent(live); got != want {
			t.Errorf("with %d bytes live: got %d%%, want %d%%", live, got, want)
		}
	}
}
