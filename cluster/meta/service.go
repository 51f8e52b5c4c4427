package meta

// Service is a user of internal logs, such as consumer groups. It spreads its state over logs
// of its own, which are placed like any other. Its numbers are stored, and can never change.
type Service struct {
	Name     string
	FirstLog LogName
	Logs     int
	// Since is the cluster version from which its logs exist.
	Since ClusterVersion
	// OnDemand says that its logs are made at its first use, so that a cluster which never uses it has none.
	OnDemand bool
}

// GroupLogs is the number of logs that hold consumer groups.
const GroupLogs = 8

// Groups holds consumer groups and transactions.
var Groups = Service{Name: "group", FirstLog: MetadataLog + 1, Logs: GroupLogs, Since: VersionSilent}

// Queues holds the queues.
var Queues = Service{Name: "queue", FirstLog: Groups.Log(GroupLogs), Logs: 8, Since: VersionStrict, OnDemand: true}

// services lists every service. Each one's logs follow those of the one before, with no gap.
var services = []Service{Groups, Queues}

// foundingLogs counts the internal logs that a cluster has from the start.
const foundingLogs = 1 + GroupLogs

// Log returns the name of the service's log of that number, from 0 to Logs-1.
func (s Service) Log(slot int) LogName { return s.FirstLog + LogName(slot) }

// ServiceOf returns the service that owns a log, and the log's number within it.
func ServiceOf(log LogName) (s Service, slot int, ok bool) {
	for _, s := range services {
		if log >= s.FirstLog && log < s.Log(s.Logs) {
			return s, int(log - s.FirstLog), true
		}
	}
	return Service{}, 0, false
}

// Source returns the number under which a partition remembers the transactions of this service log. It counts from 1.
func (l LogName) Source() int { return int(l - MetadataLog) }

// ServiceLogs returns the placements of all the services' logs. The caller must not change the slice.
func (m *Metadata) ServiceLogs() []Placement { return m.Internal[1:] }

// FoundNextService returns the change that gives the next service its logs, or nil if none is due.
func (m *Metadata) FoundNextService() *Change {
	s, _, known := ServiceOf(m.nextInternalLog())
	if !known || s.OnDemand {
		return nil
	}
	return m.FoundServiceOf(s.FirstLog)
}

// FoundServiceOf returns the next change on the way to having the log, or nil if the cluster has it or is not ready for it.
func (m *Metadata) FoundServiceOf(log LogName) *Change {
	s, _, known := ServiceOf(m.nextInternalLog())
	if !known || log < s.FirstLog || m.Forming > 0 || m.ClusterVersion() < s.Since {
		return nil
	}
	return &Change{NewLogs: m.placeService(s)}
}

// HasService reports whether the service's logs exist.
func (m *Metadata) HasService(s Service) bool { return s.FirstLog < m.nextInternalLog() }

func (m *Metadata) nextInternalLog() LogName { return MetadataLog + LogName(len(m.Internal)) }

func (m *Metadata) placeService(s Service) []Placement {
	nodes := m.Staying()
	placed := loadOf(m).place(nodes, s.Logs, m.CopiesOf(s.FirstLog, len(nodes)))
	for slot := range placed {
		placed[slot].Log = s.Log(slot)
	}
	return placed
}
