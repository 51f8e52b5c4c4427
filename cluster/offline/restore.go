package offline

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/brocklog/brock/cluster/directory"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/archive"
	"github.com/brocklog/brock/internal/problem"
)

// Restore fills a new data directory from an archive, as a cluster of one. If it fails, the directory is left as it was.
func Restore(dir string, from io.Reader, out io.Writer) error {
	before, err := os.ReadDir(dir)
	existed := !errors.Is(err, fs.ErrNotExist)
	if existed && err != nil {
		return err
	}
	if slices.ContainsFunc(before, func(e fs.DirEntry) bool { return !isLostAndFound(e) }) {
		return fmt.Errorf("%s is not empty; restore into a new directory", dir)
	}
	in, err := archive.NewReader(from)
	if err != nil {
		return err
	}
	e, err := openOffline(dir)
	if err != nil {
		return err
	}
	summary, err := restore(e, in)
	err = errors.Join(err, e.Close())
	if err == nil {
		_, err = fmt.Fprintf(out, "%s\nServe it with: brock serve --data-dir %s\n", summary, dir)
		return err
	}
	made, _ := os.ReadDir(dir)
	for _, entry := range slices.DeleteFunc(made, isLostAndFound) {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
	}
	if !existed {
		err = errors.Join(err, os.Remove(dir))
	}
	return err
}

func isLostAndFound(e fs.DirEntry) bool { return e.Name() == "lost+found" }

func restore(e *engine.Engine, in *archive.Reader) (summary string, err error) {
	dir, err := directory.Load(e)
	if err != nil {
		return "", err
	}
	if err := dir.SetIdentity(directory.Identity{Unfinished: directory.UnfinishedRestore}); err != nil {
		return "", err
	}
	old, err := readMetadata(in)
	if err != nil {
		return "", err
	}
	m := old.Alone(meta.NewULID(time.Now()))
	offsets, err := restoreLogs(e, m, in)
	if err != nil {
		return "", err
	}
	summary = fmt.Sprintf("Restored the backup, with its consumer groups. Topics: %d. Offsets held: %d. Tokens: %d.%s",
		len(m.Topics()), offsets, len(m.Tokens()), replicationNotice(old))
	return summary, dir.BecomeFirstNode(m, nil)
}

func readMetadata(in *archive.Reader) (*meta.Metadata, error) {
	kind, body, err := in.Frame()
	if err != nil {
		return nil, err
	}
	m, err := meta.Parse(body)
	if errors.Is(err, problem.ErrNewerFormat) {
		return nil, err
	}
	if kind != archive.Metadata || err != nil {
		return nil, archive.ErrDamaged
	}
	return m, nil
}

// restoreLogs reads the rest of the archive, which must hold each of the metadata's logs once. It returns how many offsets they span.
func restoreLogs(e *engine.Engine, m *meta.Metadata, in *archive.Reader) (offsets int64, err error) {
	missing := map[meta.LogName]bool{}
	for p := range m.Placements() {
		missing[p.Log] = true
	}
	delete(missing, meta.MetadataLog)
	importer := e.NewImporter()
	defer importer.Abort()
	kind, body, err := in.Frame()
	for err == nil && kind == archive.Log {
		state, snapshot, headerErr := engine.ParseHeader(body)
		name := meta.LogName(state.Name)
		if headerErr != nil || !missing[name] {
			return 0, archive.ErrDamaged
		}
		delete(missing, name)
		offsets += int64(state.End - state.Start)
		p, _ := m.Placement(name)
		kind, body, err = restoreLog(importer.Import(directory.WithSoleVoter(state, p.Replicas[0]), snapshot), in)
	}
	if err != nil {
		return 0, err
	}
	if kind != archive.End || len(missing) > 0 {
		return 0, archive.ErrDamaged
	}
	return offsets, importer.InstallAll()
}

// restoreLog takes a log's pages, and returns the frame that follows them.
func restoreLog(log *engine.Import, in *archive.Reader) (kind byte, body []byte, err error) {
	for {
		kind, body, err = in.Frame()
		if err != nil || kind != archive.Page {
			return kind, body, err
		}
		if err := log.Add(body); err != nil {
			return 0, nil, err
		}
	}
}

func replicationNotice(m *meta.Metadata) string {
	if !slices.ContainsFunc(m.Topics(), func(t *meta.Topic) bool { return t.ReplicationFactor > 1 }) {
		return ""
	}
	return "\nEvery topic now has replication_factor 1. Raise it again once the cluster has more nodes."
}
