package builtin

import (
	"github.com/sparkline/sparkline/internal/core/function"
	"github.com/sparkline/sparkline/internal/core/function/arithmetic"
	"github.com/sparkline/sparkline/internal/core/function/conditional"
	"github.com/sparkline/sparkline/internal/core/function/mathematics"
	"github.com/sparkline/sparkline/internal/core/function/predicate"
	"github.com/sparkline/sparkline/internal/core/function/temporal"
)

// family is a package of functions, and its heading in the reference.
type family struct {
	title       string
	definitions func() []function.Definition
}

var families = []family{
	{"Arithmetic", arithmetic.Definitions},
	{"Mathematics", mathematics.Definitions},
	{"Predicate", predicate.Definitions},
	{"Conditional", conditional.Definitions},
	{"Temporal", temporal.Definitions},
}
