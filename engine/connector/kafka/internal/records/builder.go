package records

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"math/bits"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Overhead is the most that a record takes besides its key, value and encoded headers.
const Overhead = 36

// Builder makes one batch. The zero value is empty.
type Builder struct {
	plain             []byte // room for the header, then the records
	count             int32
	baseTime, maxTime int64

	packed   []byte
	packing  bytes.Buffer
	codec    kgo.CompressionCodecType
	isPacked bool
}

// Reset empties the batch and keeps its memory.
func (b *Builder) Reset() { b.plain, b.count, b.isPacked = b.plain[:0], 0, false }

// Reserve makes room in an empty batch.
func (b *Builder) Reserve(size int) {
	if cap(b.plain) < size {
		b.plain = make([]byte, 0, size)
	}
}

// Count returns the number of records.
func (b *Builder) Count() int32 { return b.count }

// Size returns the batch's bytes before compression.
func (b *Builder) Size() int { return len(b.plain) }

func zigzag(n int64) uint64 { return uint64(n<<1) ^ uint64(n>>63) }

func varintSize(n int64) int { return (bits.Len64(zigzag(n)|1) + 6) / 7 }

func fieldSize(value []byte) int { return varintSize(int64(len(value))) + len(value) }

func appendField(b, value []byte) []byte {
	if value == nil {
		return append(b, 1) // the length -1
	}
	return append(binary.AppendUvarint(b, uint64(len(value))<<1), value...)
}

// Add appends a header. A nil value is NULL.
func (h *Headers) Add(key, value []byte) {
	h.Encoded = append(binary.AppendUvarint(h.Encoded, uint64(len(key))<<1), key...)
	h.Count, h.Encoded = h.Count+1, appendField(h.Encoded, value)
}

// Add appends a record. A nil key or value is NULL.
func (b *Builder) Add(timestampMs int64, key, value []byte, headers Headers) {
	if b.count == 0 {
		b.plain, b.baseTime, b.maxTime = append(b.plain[:0], make([]byte, headerSize)...), timestampMs, timestampMs
	}
	timeDelta, offsetDelta := timestampMs-b.baseTime, int64(b.count)
	size := 1 + varintSize(timeDelta) + varintSize(offsetDelta) + fieldSize(key) + fieldSize(value) +
		varintSize(int64(headers.Count)) + len(headers.Encoded)
	out := append(binary.AppendUvarint(b.plain, uint64(size)<<1), 0)
	out = binary.AppendUvarint(binary.AppendUvarint(out, zigzag(timeDelta)), uint64(offsetDelta)<<1)
	out = appendField(appendField(out, key), value)
	b.plain = append(binary.AppendUvarint(out, uint64(headers.Count)<<1), headers.Encoded...)
	b.count, b.maxTime = b.count+1, max(b.maxTime, timestampMs)
}

// Halve returns the records as two new batches.
func (b *Builder) Halve() (first, second *Builder) {
	first, second = new(Builder), new(Builder)
	r := Reader{body: b.plain[headerSize:], left: b.count, baseTimeMs: b.baseTime, until: math.MaxInt64}
	for r.Next() {
		half := second
		if r.Offset < int64(b.count/2) {
			half = first
		}
		half.Add(r.TimestampMs, r.Key, r.Value, r.Headers)
	}
	return first, second
}

// Stamp is what lets a broker drop a batch that it already has.
type Stamp struct {
	Producer      int64 // -1 for none
	Epoch         int16
	Sequence      int32
	Transactional bool
}

// Seal returns a batch that has records as it is sent, valid until the builder changes. The compressor may be nil.
// The batch may be sealed again, but takes no more records.
func (b *Builder) Seal(stamp Stamp, compressor kgo.Compressor) ([]byte, error) {
	out, attributes := b.plain, uint16(0)
	if compressor != nil {
		if !b.isPacked {
			b.packing.Reset()
			body, codec := compressor.Compress(&b.packing, b.plain[headerSize:])
			if codec == kgo.CodecError {
				return nil, errors.New("the records could not be compressed")
			}
			b.packed, b.codec, b.isPacked = append(append(b.packed[:0], b.plain[:headerSize]...), body...), codec, true
		}
		out, attributes = b.packed, uint16(b.codec)
	}
	if stamp.Transactional {
		attributes |= transactionalBit
	}
	if stamp.Producer < 0 {
		stamp.Epoch, stamp.Sequence = -1, -1
	}
	order := binary.BigEndian
	order.PutUint32(out[atLength:], uint32(len(out)-atLeaderEpoch))
	order.PutUint32(out[atLeaderEpoch:], math.MaxUint32)
	out[atMagic] = magic
	order.PutUint16(out[atAttributes:], attributes)
	order.PutUint32(out[atLastDelta:], uint32(b.count-1))
	order.PutUint64(out[atBaseTime:], uint64(b.baseTime))
	order.PutUint64(out[atMaxTime:], uint64(b.maxTime))
	order.PutUint64(out[atProducer:], uint64(stamp.Producer))
	order.PutUint16(out[atEpoch:], uint16(stamp.Epoch))
	order.PutUint32(out[atBaseSequence:], uint32(stamp.Sequence))
	order.PutUint32(out[atCount:], uint32(b.count))
	order.PutUint32(out[atChecksum:], crc32.Checksum(out[atAttributes:], castagnoli))
	return out, nil
}
