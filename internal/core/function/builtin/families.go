package builtin

import (
	"github.com/sparkline/sparkline/internal/core/function"
)

// family is a package of functions, and its heading in the reference.
type family struct {
	title       string
	definitions func() []function.Definition
}

var families = []family{
}
