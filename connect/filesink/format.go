package filesink

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/parquet-go/parquet-go"

	brock "github.com/brocklog/brock/clients/go"
)

// Format is a kind of file, and the ending of its name.
type Format string

// The formats.
const (
	Parquet Format = "parquet"
	// NDJSON has each record on a line, as the API gives it.
	NDJSON Format = "ndjson"
)

// rowGroupBytes, as NDJSON, bounds what the Parquet writer holds in memory.
const rowGroupBytes = 64 << 20

// content writes a whole file.
type content func(io.Writer) error

// writer returns the content of a file that holds these lines of NDJSON.
func (f Format) writer(lines io.Reader) content {
	if f == Parquet {
		return func(out io.Writer) error { return writeParquet(out, lines) }
	}
	return func(out io.Writer) error {
		_, err := io.Copy(out, lines)
		return err
	}
}

// parquetRow follows the API's record: text and JSON have one column, and other bytes another. A nil is a null.
type parquetRow struct {
	Topic      string          `parquet:"topic,dict"`
	Partition  int32           `parquet:"partition"`
	Offset     int64           `parquet:"offset"`
	Timestamp  int64           `parquet:"timestamp,timestamp(millisecond)"`
	Key        *string         `parquet:"key,optional"`
	KeyBytes   []byte          `parquet:"key_bytes,optional"`
	Headers    []parquetHeader `parquet:"headers,list"`
	Value      []byte          `parquet:"value,optional,json"`
	ValueBytes []byte          `parquet:"value_bytes,optional"`
	Tombstone  bool            `parquet:"tombstone"`
}

type parquetHeader struct {
	Name  string `parquet:"name,dict"`
	Value string `parquet:"value"`
}

func rowOf(r *brock.Record) parquetRow {
	row := parquetRow{
		Topic: r.Topic, Partition: int32(r.Partition), Offset: r.Offset, Timestamp: r.Timestamp.UnixMilli(),
		Value: r.Value, ValueBytes: r.Bytes, Tombstone: r.Tombstone,
	}
	// JSON may escape half of a surrogate pair, for which DuckDB would refuse the whole file.
	if bytes.Contains(r.Value, []byte(`\u`)) && !jsontext.Value(r.Value).IsValid(jsontext.AllowDuplicateNames(true)) {
		row.Value = nil
		row.ValueBytes = r.Value
	}
	if r.Key != nil && utf8.Valid(r.Key) {
		row.Key = new(string(r.Key))
	} else {
		row.KeyBytes = r.Key
	}
	for _, header := range r.Headers {
		row.Headers = append(row.Headers, parquetHeader{header.Name, header.Value})
	}
	return row
}

func writeParquet(out io.Writer, lines io.Reader) error {
	// The least and greatest of a page's values are of no use for these columns, and may be megabytes each.
	writer := parquet.NewGenericWriter[parquetRow](out, parquet.Compression(&parquet.Zstd),
		parquet.SkipPageBounds("value"), parquet.SkipPageBounds("value_bytes"))
	in := bufio.NewReaderSize(lines, 256<<10)
	groupBytes := 0
	for {
		rows, size, err := readRows(in)
		if err != nil {
			return err
		}
		if len(rows) == 0 {
			return writer.Close()
		}
		if _, err := writer.Write(rows); err != nil {
			return err
		}
		groupBytes += size
		if groupBytes >= rowGroupBytes {
			groupBytes = 0
			if err := writer.Flush(); err != nil {
				return err
			}
		}
	}
}

// readRows reads enough rows to be worth a write, or none at the end.
func readRows(in *bufio.Reader) (rows []parquetRow, size int, err error) {
	for size < 64<<10 {
		line, err := in.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, 0, err
		}
		var record brock.Record
		if err := record.UnmarshalJSON(line); err != nil {
			return nil, 0, err
		}
		rows = append(rows, rowOf(&record))
		size += len(line)
	}
	return rows, size, nil
}
