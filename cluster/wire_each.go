package cluster

import (
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/wire"
)

// eachForm is a codec that sends each call's log and request in turn, and back its error, hint and answer.
// A request or an answer whose two functions are nil is not sent.
type eachForm[Q, A any] struct {
	writeRequest func(*wire.Writer, *Q)
	readRequest  func(*wire.Reader, *Q)
	writeAnswer  func(*wire.Writer, *A)
	readAnswer   func(*wire.Reader, *A)
}

func (f eachForm[Q, A]) WriteRequests(w *wire.Writer, calls []*call[Q, A]) {
	w.Len(len(calls))
	for _, c := range calls {
		w.Uint(uint64(c.log))
		if f.writeRequest != nil {
			f.writeRequest(w, &c.request)
		}
	}
}

func (f eachForm[Q, A]) ReadRequests(r *wire.Reader) (calls []*call[Q, A]) {
	for left := r.Len(); left > 0 && r.Err() == nil; left-- {
		c := &call[Q, A]{log: meta.LogName(r.Uint())}
		if f.readRequest != nil {
			f.readRequest(r, &c.request)
		}
		calls = append(calls, c)
	}
	return calls
}

func (f eachForm[Q, A]) WriteAnswers(w *wire.Writer, calls []*call[Q, A]) {
	for _, c := range calls {
		writeError(w, c.err)
		w.Uint(uint64(c.hint))
		if f.writeAnswer != nil {
			f.writeAnswer(w, &c.answer)
		}
	}
}

func (f eachForm[Q, A]) ReadAnswers(r *wire.Reader, calls []*call[Q, A]) {
	for _, c := range calls {
		c.err = readError(r)
		c.hint = meta.NodeID(r.Uint())
		if f.readAnswer != nil {
			f.readAnswer(r, &c.answer)
		}
	}
}
