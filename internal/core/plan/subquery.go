package plan

import "github.com/sparkline/sparkline/internal/core/expr"

// Query is a plan and the subqueries that its expressions use.
type Query struct {
	Root *Node
	// Subqueries lists each after those that it uses.
	Subqueries []*Subquery
}

// SubqueryCall is the name of the expression that uses a Subquery.
const SubqueryCall = "subquery"

// Subquery is a static query that an expression looks rows up in. Being an expression, it moves
// with its filter, below a watermark too, as it does in Spark.
type Subquery struct {
	// Join is a MarkJoin or SingleJoin. Its left input stands for the expression's arguments.
	Join *Node
	// Result computes the expression's value from the join's output.
	Result *expr.Expr
	// Compile is set by whoever runs the query, before any expression is compiled.
	Compile func(c *expr.Compiler, args []*expr.Expr) expr.Evaluator
}
