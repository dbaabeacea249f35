// Package engine runs streaming queries with the life cycle, semantics and SQL of Spark
// Structured Streaming, inside a Go program.
//
// A [Session] reads sources into a [DataFrame], whose [DataStreamWriter] starts a [StreamingQuery]:
//
//	session := engine.NewSession(engine.WithObservers(metrics, tracing))
//	query, err := session.ReadStream().From(input).
//		GroupBy("id").Agg("count(*)").
//		WriteStream().QueryName("counts").
//		OutputMode(engine.Complete).Trigger(engine.ProcessingTime(time.Second)).
//		Foreach(writer).Start(ctx)
//
// Expressions are Spark SQL strings. Building a DataFrame never fails; Start returns an
// [*AnalysisError] for a query that it refuses, and a query that fails later ends with a [*QueryError].
//
// The engine links no connector and no exporter. A program imports those it wants, and
// passes them to [WithFormats] and [WithObservers], or to From and To.
package engine
