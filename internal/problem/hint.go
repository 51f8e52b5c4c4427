package problem

// Hint names a next step whose words depend on the protocol. A Detail names no route,
// header or other part of one; each listener appends its own words for the hints that it knows.
// The values cross between nodes.
type Hint string

// The hints. Those about a topic have its name as the Error's Subject.
const (
	// HintCreateTopic follows a Detail that says that a topic is missing.
	HintCreateTopic Hint = "create_topic"
	// HintAlterTopic follows one that says that a topic exists with other settings.
	HintAlterTopic Hint = "alter_topic"
	// HintListTokens and HintListNodes follow one that says that there is no such thing.
	HintListTokens Hint = "list_tokens"
	HintListNodes  Hint = "list_nodes"
	// HintCheckNodes follows advice to try again, when nodes may be down.
	HintCheckNodes Hint = "check_nodes"
	// HintRepeatSafely follows one that says that a write may or may not be stored.
	HintRepeatSafely Hint = "repeat_safely"
	// HintIngest follows one about JSON that is not a record.
	HintIngest Hint = "ingest"
	// HintRecordLines follows one about a document that goes on after its end.
	HintRecordLines Hint = "record_lines"
)

// WithHint adds a hint and what it is about, which may be "", and returns e.
func (e *Error) WithHint(hint Hint, subject string) *Error {
	e.Hint = hint
	e.Subject = subject
	return e
}
