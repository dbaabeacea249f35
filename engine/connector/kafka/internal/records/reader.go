package records

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Record is a record whose bytes are valid until the next is read. A nil key or value is NULL.
type Record struct {
	Offset      int64
	TimestampMs int64
	// LogAppendTime says that the broker set the timestamp.
	LogAppendTime bool
	Key, Value    []byte
	Headers       Headers
}

// Headers is a record's headers, still encoded.
type Headers struct {
	Count   int
	Encoded []byte
}

// Next takes the first header. It returns false if there is none, or if the rest is damaged: then Count stays above 0.
func (h *Headers) Next() (key, value []byte, ok bool) {
	if h.Count <= 0 {
		return nil, nil, false
	}
	key, at := field(h.Encoded, 0)
	value, at = field(h.Encoded, at)
	if at > len(h.Encoded) {
		return nil, nil, false
	}
	h.Count, h.Encoded = h.Count-1, h.Encoded[at:]
	return key, value, true
}

// Aborted is a transaction whose records are passed over.
type Aborted struct{ Producer, FirstOffset int64 }

// ErrDamaged is the cause when bytes do not follow the format.
var ErrDamaged = errors.New("its bytes are damaged")

// Reader gives the records of some batches that lie in a range of offsets, without markers and aborted transactions.
type Reader struct {
	Record

	batches     []byte
	from, until int64
	aborted     []Aborted // those that are not yet over
	err         error

	// Of the current batch.
	body             []byte
	left             int32
	base, baseTimeMs int64

	decompressor kgo.Decompressor
	scratch      scratch
}

// scratch lends a decompressor the same buffer each time.
type scratch struct{ buffer []byte }

func (s *scratch) GetDecompressBytes([]byte, kgo.CompressionCodecType) []byte { return s.buffer }
func (*scratch) PutDecompressBytes([]byte)                                    {}

// Reset starts on the batches of one partition. The reader changes neither slice.
func (r *Reader) Reset(batches []byte, aborted []Aborted, from, until int64) {
	r.batches, r.aborted, r.from, r.until = batches, append(r.aborted[:0], aborted...), from, until
	r.Record, r.body, r.left, r.err = Record{}, nil, 0, nil
}

// Err returns why Next ended early.
func (r *Reader) Err() error { return r.err }

// Next reads a record, and reports whether there was one.
func (r *Reader) Next() bool {
	for r.left > 0 || r.nextBatch() {
		r.left--
		record, end := field(r.body, 0)
		timeDelta, at := varint(record, 1)
		offsetDelta, at := varint(record, at)
		r.Key, at = field(record, at)
		r.Value, at = field(record, at)
		headers, at := varint(record, at)
		if at > len(record) || headers < 0 {
			return r.fail(ErrDamaged)
		}
		r.body, r.Headers = r.body[end:], Headers{int(headers), record[at:]}
		if r.Offset = r.base + offsetDelta; r.Offset >= r.until {
			r.batches, r.left = nil, 0
			return false
		}
		if !r.LogAppendTime {
			r.TimestampMs = r.baseTimeMs + timeDelta
		}
		if r.Offset >= r.from {
			return true
		}
	}
	return false
}

func (r *Reader) fail(cause error) bool {
	r.batches, r.left, r.err = nil, 0, fmt.Errorf("the batch of records at offset %d cannot be read: %w", r.base, cause)
	return false
}

// nextBatch moves to the next batch that has records to give.
func (r *Reader) nextBatch() bool {
	for {
		var batch []byte
		if batch, r.batches = cutBatch(r.batches); batch == nil {
			return false
		}
		r.base = int64At(batch, 0)
		switch {
		case batch[atMagic] != magic:
			return r.fail(fmt.Errorf("it has the message format %d, of Kafka before 0.11, which is not supported", batch[atMagic]))
		case len(batch) < headerSize:
			return r.fail(ErrDamaged)
		case r.base >= r.until:
			r.batches = nil
			return false
		}
		attributes, count := binary.BigEndian.Uint16(batch[atAttributes:]), int32At(batch, atCount)
		if r.isHidden(batch, attributes) || after(batch) <= r.from {
			continue
		}
		if crc32.Checksum(batch[atAttributes:], castagnoli) != binary.BigEndian.Uint32(batch[atChecksum:]) {
			return r.fail(fmt.Errorf("%w: the checksum does not match", ErrDamaged))
		}
		if count <= 0 {
			continue
		}
		if err := r.unpack(batch[headerSize:], kgo.CompressionCodecType(attributes&codecBits)); err != nil {
			return r.fail(err)
		}
		r.left, r.baseTimeMs = count, int64At(batch, atBaseTime)
		r.LogAppendTime, r.TimestampMs = attributes&logAppendTimeBit != 0, int64At(batch, atMaxTime)
		return true
	}
}

// isHidden reports whether a batch is a marker or belongs to an aborted transaction, which its producer's next marker ends.
func (r *Reader) isHidden(batch []byte, attributes uint16) bool {
	isMarker := attributes&controlBit != 0
	if attributes&transactionalBit == 0 || len(r.aborted) == 0 {
		return isMarker
	}
	producer, end := int64At(batch, atProducer), after(batch)
	begun := func(a Aborted) bool { return a.Producer == producer && a.FirstOffset < end }
	if isMarker {
		r.aborted = slices.DeleteFunc(r.aborted, begun)
	}
	return isMarker || slices.ContainsFunc(r.aborted, begun)
}

func (r *Reader) unpack(body []byte, codec kgo.CompressionCodecType) (err error) {
	if codec == kgo.CodecNone {
		r.body = body
		return nil
	}
	if r.decompressor == nil {
		r.decompressor = kgo.DefaultDecompressor(&r.scratch)
	}
	if r.body, err = r.decompressor.Decompress(body, codec); err == nil {
		r.scratch.buffer = r.body
	} else if errors.Is(err, kgo.ErrMaxDecompress) {
		return errors.New("it is larger than the limit of 2 GiB once decompressed. Delete its records, or start after them")
	}
	return err
}
