package server

import (
	"strings"

	"github.com/brocklog/brock/internal/problem"
)

// advice holds HTTP's words for each hint. They go on from a problem's detail, and SUBJECT stands for its Subject.
var advice = map[problem.Hint]string{
	problem.HintCreateTopic:  "; create it with PUT /v1/topics/SUBJECT",
	problem.HintAlterTopic:   "; change it with PATCH /v1/topics/SUBJECT, or choose another name",
	problem.HintListTokens:   "; GET /v1/tokens lists them",
	problem.HintListNodes:    "; GET /v1/cluster lists the nodes",
	problem.HintCheckNodes:   ", and see GET /v1/cluster for nodes that are down",
	problem.HintRepeatSafely: "; repeating it is safe with an Idempotency-Key or expected_offset",
	problem.HintIngest:       ". To store plain JSON as it is, POST it to /v1/topics/{topic}/ingest",
	problem.HintRecordLines:  "; for a record on each line, send Content-Type: application/x-ndjson",
}

// detailOf is a problem's detail with its advice. A hint from a newer node gets none.
func detailOf(p *problem.Error) string {
	return p.Detail + strings.ReplaceAll(advice[p.Hint], "SUBJECT", p.Subject)
}
