package reporter

// Status says what a query is doing now. Its JSON is that of Spark's
// StreamingQueryStatus.
type Status struct {
	Message         string `json:"message"`
	IsDataAvailable bool   `json:"isDataAvailable"`
	IsTriggerActive bool   `json:"isTriggerActive"`
}

// Spark's status messages.
const (
	StatusInitializing        = "Initializing StreamExecution"
	StatusInitializingSources = "Initializing sources"
	StatusWritingOffsets      = "Writing offsets to log"
	StatusProcessing          = "Processing new data"
	StatusCleaningState       = "No new data but cleaning up state"
	StatusWaitingForData      = "Waiting for data to arrive"
	StatusWaitingForTrigger   = "Waiting for next trigger"
	StatusStopped             = "Stopped"
)

// StatusGettingOffsets returns the message shown while the source with this
// description is asked how far it can go.
func StatusGettingOffsets(source string) string { return "Getting offsets from " + source }

const statusFailedPrefix = "Terminated with exception: "
