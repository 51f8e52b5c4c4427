package cluster

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/archive"
	"github.com/brocklog/brock/internal/problem"
)

const unfinishedRestore = "restore"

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
	if err = errors.Join(err, e.Close()); err == nil {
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
	if err := e.SetIdentity(toJSON(identity{Unfinished: unfinishedRestore})); err != nil {
		return "", err
	}
	kind, body, err := in.Frame()
	if err != nil {
		return "", err
	}
	old, err := parseMetadata(body)
	if errors.Is(err, problem.ErrNewerFormat) {
		return "", err
	}
	if kind != archive.Metadata || err != nil {
		return "", archive.ErrDamaged
	}
	m := old.alone()
	missing := map[LogName]bool{}
	for p := range m.placements() {
		missing[p.Log] = true
	}
	var records int64
	for kind, body, err = in.Frame(); err == nil && kind == archive.Log; {
		s, snapshot, bad := engine.ParseHeader(body)
		if bad != nil || !missing[LogName(s.Name)] {
			return "", archive.ErrDamaged
		}
		delete(missing, LogName(s.Name))
		records += int64(s.End - s.Start)
		kind, body, err = restoreLog(e.Import(seated(s, m.Internal[0].Replicas[0]), snapshot), in)
	}
	if err != nil {
		return "", err
	}
	if delete(missing, metadataLog); kind != archive.End || len(missing) > 0 {
		return "", archive.ErrDamaged
	}
	summary = fmt.Sprintf("Restored the backup, with its consumer groups. Topics: %d. Offsets held: %d. Tokens: %d.%s",
		len(m.TopicList), records, len(m.TokenList), old.replicationNotice())
	return summary, m.finishAlone(e, nil)
}

// restoreLog takes a log's pages, and returns the frame that follows them.
func restoreLog(log *engine.Import, in *archive.Reader) (kind byte, body []byte, err error) {
	defer log.Abort()
	for kind, body, err = in.Frame(); err == nil && kind == archive.Page; kind, body, err = in.Frame() {
		if err := log.Add(body); err != nil {
			return 0, nil, err
		}
	}
	if err == nil {
		err = log.Finish()
	}
	if err == nil {
		_, err = log.Install(nil, engine.HardState{})
	}
	return kind, body, err
}

// alone returns the metadata of a new cluster of one node that holds every log. Its new id voids old cursors, and keeps old nodes out.
func (m *Metadata) alone() *Metadata {
	const only NodeID = 1
	c := m.contents
	c.ClusterID, c.Version, c.Forming = newULID(), c.Version+1, 0
	c.Members, c.NextNode = []member{{ID: only}}, only+1
	seat := func(log LogName) Placement { return foundedOn(log, only).stamped(c.Version) }
	for i := range c.Internal {
		c.Internal[i] = seat(metadataLog + LogName(i))
	}
	c.TopicList = slices.Clone(c.TopicList)
	for i, t := range c.TopicList {
		t = t.clone()
		for j, p := range t.Placements {
			t.Placements[j] = seat(p.Log)
		}
		t.ReplicationFactor, c.TopicList[i] = 1, t
	}
	return newMetadata(c)
}

// finishAlone makes the directory that of the node that alone made.
func (m *Metadata) finishAlone(e *engine.Engine, oldMetadata *engine.Log) error {
	if err := installMetadata(e, m.contents, oldMetadata); err != nil {
		return err
	}
	return e.SetIdentity(toJSON(identity{Cluster: m.ClusterID, Node: m.Members[0].ID}))
}

func (m *Metadata) replicationNotice() string {
	if !slices.ContainsFunc(m.TopicList, func(t *Topic) bool { return t.ReplicationFactor > 1 }) {
		return ""
	}
	return "\nEvery topic now has replication_factor 1. Raise it again once the cluster has more nodes."
}
