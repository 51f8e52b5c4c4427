package cluster

import (
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/partition"
	"github.com/brocklog/brock/cluster/replica"
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/record"
)

// operations is all that one node can ask of another's logs. A new one takes a new kind and
// a codec of its own, and may be sent only once the cluster version says that every node knows it.
var operations = []handler{
	appendOp, rollForwardOp, lookUpOp, trimOp, changeOp,
	conditionalAppendOp, eraseOp,
	boundsOp, offsetAtOp, latestOp, pinOp,
	describeOp, storedAtOp, awaitOp,
	readOp, exportOp, pageOp, renewOp, releaseOp,
	scanOp, offsetStoredAtOp,
	openTransactionOp, endTransactionOp, listTransactionsOp,
}

// none is an empty request or answer.
type none struct{}

// safeRepeatWindow is the shortest life of a receipt that is sure to outlast all the tries of one request.
const safeRepeatWindow = 2 * replica.WriteTimeout

func always[Q any](*Q) bool { return true }

func never[Q any](*Q) bool { return false }

// These go through the leader's loop.
var (
	appendOp = &operation[partition.Append, partition.Result]{
		kind: 1, serve: serveCommandsTogether[partition.Append], codec: appendForm,
		repeatable: func(a *partition.Append) bool { return a.Idempotency.KeepMs >= safeRepeatWindow.Milliseconds() },
	}
	rollForwardOp = &operation[partition.RollForward, partition.Result]{
		kind: 2, serve: serveCommands[partition.RollForward], codec: rollForwardForm, repeatable: always[partition.RollForward],
	}
	// lookUpOp may raise a fence, which no client can see, so it counts as changing nothing.
	lookUpOp = &operation[partition.LookUp, partition.Result]{kind: 3, serve: serveCommands[partition.LookUp], codec: lookUpForm}
	trimOp   = &operation[partition.Trim, partition.Result]{
		kind: 4, serve: serveCommands[partition.Trim], codec: trimForm, repeatable: always[partition.Trim],
	}
	changeOp = &operation[changeRequest, changeAnswer]{
		kind: 5, serve: (*responder).serveChange, codec: changeForm, repeatable: never[changeRequest],
	}
)

// changeRequest holds an encoded meta.Change.
type changeRequest struct{ entry []byte }

// changeAnswer holds the version of the metadata that has the change, or 0 if the change conflicted.
type changeAnswer struct{ version uint64 }

// These are answered by a leader that has made sure that it still leads.
var (
	boundsOp   = &operation[none, bounds]{kind: 16, serve: onConfirmedLeader(answerBounds), codec: boundsForm}
	offsetAtOp = &operation[offsetAtRequest, offsetAtAnswer]{kind: 17, serve: onConfirmedLeader(answerOffsetAt), codec: offsetAtForm}
	latestOp   = &operation[latestRequest, readAnswer]{kind: 18, serve: onConfirmedLeader(answerLatest), codec: latestForm}
	// pinOp is exportOp for a backup. It also holds a service log's later transactions back.
	pinOp = &operation[sessionID, exportBytes]{kind: 19, serve: onConfirmedLeader(answerPin), codec: exportForm}
)

// These find records, and need meta.VersionStrict. The first is served as readOp is, and the second as offsetAtOp.
var (
	scanOp           = &operation[scanRequest, scanAnswer]{kind: 58, serve: onAnyReplica(answerScan), codec: scanForm{}, anyReplica: true}
	offsetStoredAtOp = &operation[offsetAtRequest, offsetAtAnswer]{kind: 26, serve: onConfirmedLeader(answerOffsetStoredAt), codec: offsetAtForm}
)

// bounds is a replica's view of a partition: readers see [start, end).
type bounds struct {
	start, end record.Offset
	// lost says that records may be missing from the end.
	lost bool
	// heldBack counts the offsets after end, which open transactions hold back.
	// unreadable counts the markers and aborted records just before it. Only boundsOp carries these three to another node.
	heldBack, unreadable record.Offset
	transactional        bool
}

type offsetAtRequest struct{ timeMs int64 }

type offsetAtAnswer struct {
	bounds
	offset record.Offset
}

type latestRequest struct{ key []byte }

// These are answered by whoever believes that it leads.
var (
	describeOp = &operation[none, description]{kind: 32, serve: (*responder).serveDescribe, codec: describeForm}
	storedAtOp = &operation[fromOffset, storedAtAnswer]{kind: 33, serve: onLeader(answerStoredAt), codec: storedAtForm}
	// awaitOp returns once any of its calls' logs ends above its offset.
	awaitOp = &operation[fromOffset, none]{kind: 34, serve: (*responder).serveAwait, codec: awaitForm, waits: true}
)

type description struct {
	bounds
	sizeBytes int64
	inSync    []meta.NodeID
}

type fromOffset struct{ from record.Offset }

type storedAtAnswer struct {
	bounds
	storedAtMs int64
}

// These need no leader.
var (
	readOp = &operation[readRequest, readAnswer]{kind: 48, serve: onAnyReplica(answerRead), codec: readForm, anyReplica: true}
	// exportOp opens an export in a session and answers its header. pageOp answers its next page, or none at the end.
	exportOp = &operation[sessionID, exportBytes]{kind: 49, serve: each(answerExport), codec: exportForm, anyReplica: true, bulk: true}
	pageOp   = &operation[sessionID, exportBytes]{kind: 50, serve: each(answerPage), codec: exportForm, anyReplica: true, bulk: true}
	// renewOp keeps a session open, and lets transactions go on. releaseOp ends it.
	renewOp   = &operation[sessionID, exportBytes]{kind: 51, serve: each(answerRenew), codec: exportForm, anyReplica: true}
	releaseOp = &operation[sessionID, exportBytes]{kind: 52, serve: each(answerRelease), codec: exportForm, anyReplica: true}
)

// readRequest asks for records of [from, to), which a replica refuses unless it has come that far and has applied that erasure.
type readRequest struct {
	from, to record.Offset
	budget   Budget
	erasure  uint64
}

type readAnswer struct {
	bounds
	chunk engine.Chunk
}

// sessionID names a reader's exports on one node. The reader picks it at random.
type sessionID int64

// exportBytes is an export's header, or one of its pages.
type exportBytes []byte
