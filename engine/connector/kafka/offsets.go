package kafka

import (
	"cmp"
	"encoding/json"
	"errors"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sparkline/sparkline/engine/connector"
	"github.com/sparkline/sparkline/engine/connector/internal/builtin"
)

// partition is one log of a topic.
type partition struct {
	topic string
	index int32
}

func (p partition) String() string { return p.topic + "-" + strconv.Itoa(int(p.index)) }

func sorted(partitions iter.Seq[partition]) []partition {
	return slices.SortedFunc(partitions, func(a, b partition) int {
		return cmp.Or(strings.Compare(a.topic, b.topic), cmp.Compare(a.index, b.index))
	})
}

// byTopic gives the runs of partitions that have one topic, which is how requests hold them.
func byTopic(partitions []partition) iter.Seq2[string, []partition] {
	return func(yield func(string, []partition) bool) {
		for from, to := 0, 1; from < len(partitions); to++ {
			if to == len(partitions) || partitions[to].topic != partitions[from].topic {
				if !yield(partitions[from].topic, partitions[from:to]) {
					return
				}
				from = to
			}
		}
	}
}

func topicsOf(partitions []partition) (topics []string) {
	for topic := range byTopic(partitions) {
		topics = append(topics, topic)
	}
	slices.Sort(topics)
	return slices.Compact(topics)
}

// offsets has, for each partition, the next offset to read. In a request it may hold timestamps instead.
type offsets map[partition]int64

// What stands for either end of a log, in Spark's JSON as in Kafka's protocol.
const (
	latest   = -1
	earliest = -2
)

// allAt gives every partition the same value.
func allAt(partitions []partition, value int64) offsets {
	all := make(offsets, len(partitions))
	for _, p := range partitions {
		all[p] = value
	}
	return all
}

func (o offsets) partitions() []partition { return sorted(maps.Keys(o)) }

// notIn returns the partitions that other lacks.
func (o offsets) notIn(other offsets) (lacking []partition) {
	for p := range o {
		if _, has := other[p]; !has {
			lacking = append(lacking, p)
		}
	}
	return sorted(slices.Values(lacking))
}

// json returns Spark's form, {"topic":{"0":23,"1":42}}.
func (o offsets) json() connector.Offset {
	out := []byte{'{'}
	for topic, partitions := range byTopic(o.partitions()) {
		if len(out) > 1 {
			out = append(out, ',')
		}
		out = strconv.AppendQuote(out, topic)
		separator := `:{"`
		for _, p := range partitions {
			out = strconv.AppendInt(append(out, separator...), int64(p.index), 10)
			out, separator = strconv.AppendInt(append(out, `":`...), o[p], 10), `,"`
		}
		out = append(out, '}')
	}
	return connector.Offset(append(out, '}'))
}

var errNotOffsets = errors.New("not offsets by topic and partition")

// parseOffsets reads Spark's form, in which no number may be below least.
func parseOffsets(text string, least int64) (offsets, error) {
	var topics map[string]map[int32]*int64
	if json.Unmarshal([]byte(text), &topics) != nil || topics == nil {
		return nil, errNotOffsets
	}
	parsed := offsets{}
	for topic, partitions := range topics {
		for index, offset := range partitions {
			if index < 0 || offset == nil || *offset < least {
				return nil, errNotOffsets
			}
			parsed[partition{topic, index}] = *offset
		}
	}
	return parsed, nil
}

// parseCheckpointed reads an offset that is not empty.
func parseCheckpointed(offset connector.Offset) (offsets, error) {
	parsed, err := parseOffsets(string(offset), 0)
	if err != nil {
		return nil, builtin.ForeignOffset(offset, sourceOwner)
	}
	return parsed, nil
}

// backlog returns how many offsets lie between two positions.
func backlog(from, until offsets) (total int64) {
	for p, end := range until {
		total += max(0, end-from[p])
	}
	return total
}

// capped shares a limit among the partitions by their backlogs, and rounds as Spark does: down, but never to nothing.
func capped(from, until offsets, limit int64) offsets {
	total, ends := float64(backlog(from, until)), maps.Clone(until)
	for p, end := range until {
		if size := end - from[p]; size > 0 {
			share := float64(limit) * (float64(size) / total)
			if share = max(math.Floor(share), 1); share < float64(size) {
				ends[p] = from[p] + int64(share)
			}
		}
	}
	return ends
}
