package kafka

// AllowGaps gives dead letters a transactional id of their own, since they may go to the query's own topic.
// Under one id the two sinks would fence each other, and take each other's batches for their own.
func (o *output) AllowGaps() { o.run.QueryID += ":deadLetter" }
