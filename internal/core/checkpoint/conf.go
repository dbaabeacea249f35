package checkpoint

// StatefulOperatorsKey holds, in the offsets' conf, how many stateful operators the query has. A checkpoint may lack it.
const StatefulOperatorsKey = "sparkline.statefulOperators"
