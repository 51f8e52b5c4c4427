package cli

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"

	"github.com/brocklog/brock/internal/ingest"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/recordjson"
)

// maxZstdWindow is what the zstd program itself unpacks unasked.
const maxZstdWindow = 128 << 20

// input is a file or standard input, which counts the bytes read from it.
type input struct {
	src   io.Reader
	size  int64 // -1 if not known
	read  atomic.Int64
	close func()
}

func openInput(r *run, path string) (*input, error) {
	in := &input{src: r.in, size: -1, close: func() {}}
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, usageError("cannot read the input: %w", err)
		}
		in.src, in.close = file, func() { file.Close() }
	}
	if file, ok := in.src.(*os.File); ok {
		switch info, err := file.Stat(); {
		case err == nil && info.IsDir():
			in.close()
			return nil, usageError("%s is a directory; name a file", file.Name())
		case err == nil && info.Mode().IsRegular() && info.Size() > 0:
			in.size = info.Size()
		}
	}
	return in, nil
}

func (in *input) Read(p []byte) (int, error) {
	n, err := in.src.Read(p)
	in.read.Add(int64(n))
	return n, err
}

// unpacked undoes gzip or zstd. It waits for no more bytes than it needs, since src may be a slow pipe.
func unpacked(src io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(src)
	startsWith := func(magic string) bool {
		for n := 1; n <= len(magic); n++ {
			if head, _ := buffered.Peek(n); string(head) != magic[:n] {
				return false
			}
		}
		return true
	}
	if _, err := buffered.Peek(1); err != nil {
		return failedReader{err}, nil
	}
	switch {
	case startsWith("\x1f\x8b"):
		return gzip.NewReader(buffered)
	case startsWith("\x28\xb5\x2f\xfd"):
		return zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	}
	return buffered, nil
}

// failedReader repeats a read's error. A terminal, asked again after Ctrl-D, would wait for more.
type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }

// recordReader parses the input into a queue.
type recordReader struct {
	opts   *produceOptions
	limits topicLimits
	input  *input

	parser  *ingest.Reader
	records recordjson.Parser
	seen    int64
}

// feed queues records until the input ends, a record is bad or the queue is closed.
func (rr *recordReader) feed(q *queue) error {
	err := rr.parse(q)
	if rr.parser != nil {
		q.describe(rr.parser)
	}
	if _, isBadData := errors.AsType[*problem.Error](err); isBadData {
		return withStatus(exitBadData, err)
	}
	switch _, isFile := errors.AsType[*os.PathError](err); {
	case errors.Is(err, io.EOF):
		return rr.checkSkipped()
	case isFile || errors.Is(err, errQueueClosed):
		return err
	}
	return withStatus(exitBadData, fmt.Errorf("the compressed input is damaged or cut short: %w", err))
}

func (rr *recordReader) checkSkipped() error {
	if skip := rr.opts.skipRecords; skip != nil && rr.seen < *skip {
		return usageError("--skip-records is %d, but the input has only %s", *skip, counted(rr.seen, "record"))
	}
	return nil
}

func (rr *recordReader) parse(q *queue) (err error) {
	var src io.Reader = rr.input
	if rr.opts.parse.Format != ingest.Raw {
		src, err = unpacked(src)
		if err != nil {
			return err
		}
	}
	parser, err := ingest.NewReader(src, rr.opts.parse)
	if err != nil {
		return err
	}
	rr.parser = parser
	for {
		in, err := parser.Next()
		if err != nil {
			return err
		}
		rr.seen++
		if rr.opts.skipRecords != nil && rr.seen <= *rr.opts.skipRecords {
			q.skip()
			continue
		}
		if err := rr.complete(&in); err != nil {
			return problem.Invalid("line %d: %v", parser.Line(), err)
		}
		if err := q.add(&in, parser); err != nil {
			return err
		}
	}
}

// complete applies the flags that the parser does not know, and checks the result.
func (rr *recordReader) complete(in *record.Input) error {
	if rr.opts.records {
		rr.records.Reset()
		whole, err := rr.records.Document(in.Value)
		if err != nil {
			return fmt.Errorf("this is not a record as `brock consume` writes one, so correct it or leave out --records: %w", err)
		}
		if len(whole) != 1 {
			return errors.New("--records takes one record after another, not a list of them inside an object")
		}
		*in = whole[0]
	} else {
		in.Headers = rr.opts.headers
	}
	if rr.opts.partition != nil {
		in.Partition = *rr.opts.partition
	}
	return rr.limits.check(in)
}
