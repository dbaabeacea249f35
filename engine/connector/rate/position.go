package rate

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/sparkline/sparkline/engine/connector"
	"github.com/sparkline/sparkline/engine/connector/internal/builtin"
)

// position is an offset of the rate source: whole seconds, and rows of the next one. Only an epoch ends within a second.
type position struct{ seconds, rows int64 }

const withinSecond = `{"seconds":%d,"rows":%d}`

func parsePosition(offset connector.Offset) (p position, err error) {
	if strings.HasPrefix(string(offset), "{") {
		if _, err := fmt.Sscanf(string(offset), withinSecond, &p.seconds, &p.rows); err == nil && p.seconds >= 0 && p.rows > 0 {
			return p, nil
		}
	}
	seconds, err := builtin.CountOffset(offset, 0, clockOwner)
	return position{seconds: seconds}, err
}

func (p position) offset() connector.Offset {
	if p.rows == 0 {
		return connector.Offset(strconv.FormatInt(p.seconds, 10))
	}
	return connector.Offset(fmt.Sprintf(withinSecond, p.seconds, p.rows))
}
