package txn

import "strconv"

// Refusal is an answer that the transaction protocol itself defines. Its value is Kafka's error code.
type Refusal int16

// The refusals.
const (
	// Full and Busy ask the client to try again.
	Full Refusal = 15
	Busy Refusal = 51

	StaleEpoch      Refusal = 47
	InvalidState    Refusal = 48
	UnknownProducer Refusal = 49
	InvalidTimeout  Refusal = 50
	Fenced          Refusal = 90
)

func (r Refusal) Error() string {
	return "the transaction's coordinator refused with Kafka's error " + strconv.Itoa(int(r))
}
