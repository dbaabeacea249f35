package faults

import (
	"strings"
	"testing"
	"testing/synctest"
)

// Spark 4.1.2 writes such a query's offset twice, and keeps one folder for the source.
func TestASourceThatIsReadTwiceHasSparksOffsets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, scenario{query: sql("SELECT n FROM events WHERE n % 2 = 0 UNION ALL SELECT n FROM events WHERE n % 2 = 1")})
		for range 2 {
			s.addInput(1)
			s.finish(1)
		}
		if entry := s.files("/checkpoint")["/checkpoint/offsets/1"]; !strings.HasSuffix(entry, "}\n"+`{"logOffset":1}`+"\n"+`{"logOffset":1}`) {
			t.Errorf("the offsets are %q", entry)
		}
		if verdict, err := s.checkpoint().Verify(t.Context()); err != nil || !verdict.OK || len(s.outcome()) != 6 {
			t.Errorf("verify gives %+v, %v, and the rows are %q", verdict, err, s.outcome())
		}
	})
}
