package classic

import "strconv"

// Refusal is an answer that the group protocol itself defines. Its value is Kafka's error code.
type Refusal int16

// The refusals.
const (
	MetadataTooLarge      Refusal = 12
	NotCoordinator        Refusal = 16
	IllegalGeneration     Refusal = 22
	InconsistentProtocol  Refusal = 23
	InvalidGroupID        Refusal = 24
	UnknownMember         Refusal = 25
	InvalidSessionTimeout Refusal = 26
	RebalanceInProgress   Refusal = 27
	MemberIDRequired      Refusal = 79
	GroupTooLarge         Refusal = 81
	FencedInstance        Refusal = 82
	SubscribedToTopic     Refusal = 86
)

func (r Refusal) Error() string {
	return "the group refused with Kafka's error " + strconv.Itoa(int(r))
}
