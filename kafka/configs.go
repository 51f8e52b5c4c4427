package kafka

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/cluster/meta"
)

// The configs that have an effect. Kafka's others are only stored and read back.
const (
	cleanupPolicy   = "cleanup.policy"
	retentionMs     = "retention.ms"
	retentionBytes  = "retention.bytes"
	tombstoneMs     = "delete.retention.ms"
	maxMessageBytes = "max.message.bytes"
	compactionLagMs = "min.compaction.lag.ms"
	timestampType   = "message.timestamp.type"
)

const (
	maxConfigBytes = 4 << 10
	// longestMs is about the most that a time.Duration holds. Anything longer is forever.
	longestMs = 290 * 365 * 24 * 60 * 60 * 1000
	noLimit   = "9223372036854775807"
)

// configKind says what a config takes, and its value where none was given.
type configKind struct {
	kind     kmsg.ConfigType
	fallback string
	// least bounds a number. choices, if set, lists what a string or a list's items may be.
	least   int64
	choices []string
}

func long(fallback string, least int64) configKind {
	return configKind{kind: kmsg.ConfigTypeLong, fallback: fallback, least: least}
}

func integer(fallback string, least int64) configKind {
	return configKind{kind: kmsg.ConfigTypeInt, fallback: fallback, least: least}
}

func boolean(fallback string) configKind {
	return configKind{kind: kmsg.ConfigTypeBoolean, fallback: fallback}
}

// oneOf has its first choice as the default.
func oneOf(choices ...string) configKind {
	return configKind{kind: kmsg.ConfigTypeString, fallback: choices[0], choices: choices}
}

// topicConfigs is those of Kafka 3.9.
var topicConfigs = map[string]configKind{
	cleanupPolicy:   {kind: kmsg.ConfigTypeList, fallback: "delete", choices: []string{"delete", "compact"}},
	retentionMs:     long("604800000", -1),
	retentionBytes:  long("-1", -1),
	tombstoneMs:     long("86400000", 0),
	maxMessageBytes: integer("1048576", 0),
	compactionLagMs: long("0", 0),
	timestampType:   oneOf("CreateTime", "LogAppendTime"),

	"compression.gzip.level":                  integer("-1", -1),
	"compression.lz4.level":                   integer("9", 1),
	"compression.type":                        oneOf("producer", "uncompressed", "gzip", "snappy", "lz4", "zstd"),
	"compression.zstd.level":                  integer("3", -1<<17),
	"file.delete.delay.ms":                    long("60000", 0),
	"flush.messages":                          long(noLimit, 1),
	"flush.ms":                                long(noLimit, 0),
	"follower.replication.throttled.replicas": {kind: kmsg.ConfigTypeList},
	"index.interval.bytes":                    integer("4096", 0),
	"leader.replication.throttled.replicas":   {kind: kmsg.ConfigTypeList},
	"local.retention.bytes":                   long("-2", -2),
	"local.retention.ms":                      long("-2", -2),
	"max.compaction.lag.ms":                   long(noLimit, 1),
	"message.downconversion.enable":           boolean("true"),
	"message.format.version":                  {kind: kmsg.ConfigTypeString, fallback: "3.0-IV1"},
	"message.timestamp.after.max.ms":          long(noLimit, 0),
	"message.timestamp.before.max.ms":         long(noLimit, 0),
	"message.timestamp.difference.max.ms":     long(noLimit, 0),
	"min.cleanable.dirty.ratio":               {kind: kmsg.ConfigTypeDouble, fallback: "0.5"},
	"min.insync.replicas":                     integer("1", 1),
	"preallocate":                             boolean("false"),
	"remote.log.copy.disable":                 boolean("false"),
	"remote.log.delete.on.disable":            boolean("false"),
	"remote.storage.enable":                   boolean("false"),
	"segment.bytes":                           integer("1073741824", 14),
	"segment.index.bytes":                     integer("10485760", 4),
	"segment.jitter.ms":                       long("0", 0),
	"segment.ms":                              long("604800000", 1),
	"unclean.leader.election.enable":          boolean("false"),
}

func (k configKind) takes(value string) bool {
	chosen := func(item string) bool { return k.choices == nil || slices.Contains(k.choices, item) }
	switch k.kind {
	case kmsg.ConfigTypeLong, kmsg.ConfigTypeInt:
		n, err := strconv.ParseInt(value, 10, 64)
		fits := k.kind == kmsg.ConfigTypeLong || n == int64(int32(n))
		return err == nil && fits && n >= k.least
	case kmsg.ConfigTypeDouble:
		ratio, err := strconv.ParseFloat(value, 64)
		return err == nil && ratio >= 0 && ratio <= 1
	case kmsg.ConfigTypeBoolean:
		return strings.EqualFold(value, "true") || strings.EqualFold(value, "false")
	case kmsg.ConfigTypeList:
		items := itemsOf(value)
		// An empty cleanup.policy must not pass for "delete".
		if len(items) == 0 {
			return k.choices == nil
		}
		return !slices.ContainsFunc(items, func(item string) bool { return !chosen(item) })
	}
	return chosen(value)
}

func itemsOf(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }

// configs is the values that were given for a topic. Each has passed set.
type configs map[string]string

func kindOf(name string) (configKind, error) {
	kind, known := topicConfigs[name]
	if !known {
		return kind, refuse(kerr.InvalidConfig, "there is no topic config %.100q", name)
	}
	return kind, nil
}

func (c configs) set(name string, given *string) error {
	kind, err := kindOf(name)
	if err != nil {
		return err
	}
	if given == nil {
		return refuse(kerr.InvalidConfig, "%s needs a value", name)
	}
	value := strings.TrimSpace(*given)
	if len(value) > maxConfigBytes || !utf8.ValidString(value) || !kind.takes(value) {
		return refuse(kerr.InvalidConfig, "%s cannot be %.100q; its default is %q", name, value, kind.fallback)
	}
	c[name] = value
	return nil
}

func (c configs) value(name string) string {
	if value, given := c[name]; given {
		return value
	}
	return topicConfigs[name].fallback
}

func (c configs) number(name string) int64 {
	n, _ := strconv.ParseInt(c.value(name), 10, 64)
	return n
}

func (c configs) duration(name string) time.Duration {
	return time.Duration(min(c.number(name), longestMs)) * time.Millisecond
}

func (c configs) hasPolicy(policy string) bool {
	return slices.Contains(itemsOf(c.value(cleanupPolicy)), policy)
}

// patch returns the settings that the configs stand for.
func (c configs) patch() meta.SettingsPatch {
	p := meta.SettingsPatch{
		Compact:            new(c.hasPolicy("compact")),
		RetentionTime:      new(meta.Forever),
		RetentionBytes:     new(meta.Unlimited),
		TombstoneRetention: new(c.duration(tombstoneMs)),
		CompactionLag:      new(c.duration(compactionLagMs)),
		MaxRecordBytes:     new(int(min(max(c.number(maxMessageBytes), 1), meta.MaxRecordBytes))),
		KafkaConfigs:       c,
	}
	// Under "compact" alone, Kafka keeps each key's last record whatever the retention.
	if !c.hasPolicy("delete") {
		return p
	}
	if ms := c.number(retentionMs); ms >= 0 && ms < longestMs {
		*p.RetentionTime = max(c.duration(retentionMs), time.Millisecond)
	}
	if bytes := c.number(retentionBytes); bytes >= 0 {
		*p.RetentionBytes = max(bytes, 1)
	}
	return p
}

// configsOf returns configs that stand for a topic's settings. Each reads as it was given, unless HTTP has changed its setting since.
func configsOf(t *meta.Topic) configs {
	c := configs{}
	maps.Copy(c, t.KafkaConfigs)
	expires := t.RetentionTime != meta.Forever || t.RetentionBytes != meta.Unlimited
	switch {
	case !t.Compact:
	case expires && (!c.hasPolicy("compact") || !c.hasPolicy("delete")):
		c[cleanupPolicy] = "compact,delete"
	case !c.hasPolicy("compact"):
		c[cleanupPolicy] = "compact"
	}
	implied := c.patch()
	correct := func(name string, differs bool, actual int64) {
		if differs {
			c[name] = strconv.FormatInt(actual, 10)
		}
	}
	retention := t.RetentionTime.Milliseconds()
	if t.RetentionTime == meta.Forever {
		retention = -1
	}
	correct(retentionMs, *implied.RetentionTime != t.RetentionTime, retention)
	correct(retentionBytes, *implied.RetentionBytes != t.RetentionBytes, t.RetentionBytes)
	correct(tombstoneMs, *implied.TombstoneRetention != t.TombstoneRetention, t.TombstoneRetention.Milliseconds())
	correct(maxMessageBytes, *implied.MaxRecordBytes != t.MaxRecordBytes, int64(t.MaxRecordBytes))
	return c
}

func usesAppendTime(t *meta.Topic) bool { return t.KafkaConfigs[timestampType] == "LogAppendTime" }
