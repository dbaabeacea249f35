package kafka

import (
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// signIns notices the servers that refuse credentials by hanging up, where Kafka itself sends an error.
type signIns struct{ hungUp, succeeded atomic.Bool }

// OnBrokerRead is a hook of franz-go.
func (s *signIns) OnBrokerRead(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, err error) {
	switch kmsg.Key(key) {
	case kmsg.SASLAuthenticate:
		s.hungUp.Store(errors.Is(err, io.EOF))
	case kmsg.Metadata, kmsg.FindCoordinator: // one of them is a client's first request
		if err == nil {
			s.succeeded.Store(true)
		}
	}
}

// refused is false once the credentials have worked: then a broker that hangs up is going down.
func (s *signIns) refused() bool { return s.hungUp.Load() && !s.succeeded.Load() }
