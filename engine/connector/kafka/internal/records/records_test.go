package records

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"testing"
)

func sample(t testing.TB, count int) []byte {
	var b Builder
	var headers Headers
	headers.Add([]byte("h"), nil)
	for n := range count {
		b.Add(int64(1000-n), nil, bytes.Repeat([]byte{'v'}, n%200), headers)
	}
	sealed, err := b.Seal(Stamp{Producer: -1}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return sealed
}

func mendChecksum(batch []byte) {
	binary.BigEndian.PutUint32(batch[atChecksum:], crc32.Checksum(batch[atAttributes:], castagnoli))
}

func readAll(r *Reader, batches []byte) (count int) {
	for r.Reset(batches, nil, 0, math.MaxInt64); r.Next(); count++ {
		for more := true; more; {
			_, _, more = r.Headers.Next()
		}
	}
	return count
}

func TestTimestamps(t *testing.T) {
	batch := sample(t, 3)
	var r Reader
	if readAll(&r, batch); r.TimestampMs != 998 || r.LogAppendTime {
		t.Errorf("the producer's time: %+v", r.Record)
	}
	batch[atAttributes+1] |= logAppendTimeBit
	mendChecksum(batch)
	if readAll(&r, batch); r.TimestampMs != 1000 || !r.LogAppendTime {
		t.Errorf("the broker's time: %+v", r.Record)
	}
}

func TestABatchThatIsCutIsLeftForTheNextFetch(t *testing.T) {
	batch := sample(t, 3)
	var r Reader
	for size := range len(batch) {
		if count := readAll(&r, batch[:size]); count != 0 || r.Err() != nil || End(batch[:size], 0) != 0 {
			t.Fatalf("%d bytes give %d records and %v", size, count, r.Err())
		}
	}
	if End(batch, 0) != 3 {
		t.Errorf("the whole batch ends at %d", End(batch, 0))
	}
}

func TestDamageIsAnErrorAndNoPanic(t *testing.T) {
	random, sound := rand.New(rand.NewPCG(1, 2)), sample(t, 20)
	var r Reader
	for range 20000 {
		batch := bytes.Clone(sound)
		at := random.IntN(len(batch))
		batch[at] ^= byte(1 + random.IntN(255))
		if readAll(&r, batch); at >= atChecksum && batch[atAttributes+1]&controlBit == 0 && after(batch) > 0 && !errors.Is(r.Err(), ErrDamaged) {
			t.Fatalf("a change at byte %d gives %v", at, r.Err())
		}
		mendChecksum(batch)
		readAll(&r, batch)
	}
}

func TestNoAllocationForARecord(t *testing.T) {
	batch := sample(t, 1000)
	var r Reader
	var b Builder
	copyAll := func() {
		b.Reset()
		for r.Reset(batch, nil, 0, math.MaxInt64); r.Next(); {
			b.Add(r.TimestampMs, r.Key, r.Value, r.Headers)
		}
	}
	if allocations := testing.AllocsPerRun(5, copyAll); allocations > 1 {
		t.Errorf("%v allocations for 1,000 records", allocations)
	}
	if copied, _ := b.Seal(Stamp{Producer: -1}, nil); !bytes.Equal(copied, batch) {
		t.Error("the copy differs")
	}
}
