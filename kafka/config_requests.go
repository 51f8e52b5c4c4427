package kafka

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/cluster/meta"
)

// describedConfigsBytes is about the memory that it takes to tell a client one topic's configs, apart from the values that were given.
const describedConfigsBytes = 12 << 10

type describedConfig = kmsg.DescribeConfigsResponseResourceConfig

func describeConfigs(r *request, q *kmsg.DescribeConfigsRequest) (kmsg.Response, error) {
	layout, err := r.call.Layout()
	if err != nil {
		return nil, err
	}
	response := kmsg.NewPtrDescribeConfigsResponse()
	for _, asked := range q.Resources {
		all, err := configsOfResource(r.call, layout, asked)
		answer := kmsg.DescribeConfigsResponseResource{
			ErrorCode: adminCodeOf(err), ErrorMessage: messageOf(err), ResourceType: asked.ResourceType, ResourceName: asked.ResourceName,
		}
		for _, c := range all {
			if len(asked.ConfigNames) > 0 && !slices.Contains(asked.ConfigNames, c.Name) {
				continue
			}
			if q.IncludeSynonyms {
				c.ConfigSynonyms = []kmsg.DescribeConfigsResponseResourceConfigConfigSynonym{{Name: c.Name, Value: c.Value, Source: c.Source}}
			}
			answer.Configs = append(answer.Configs, c)
		}
		response.Resources = append(response.Resources, answer)
	}
	return response, nil
}

func configsOfResource(call *broker.Call, layout broker.Layout, asked kmsg.DescribeConfigsRequestResource) ([]describedConfig, error) {
	switch asked.ResourceType {
	case kmsg.ConfigResourceTypeBroker:
		if err := reserveAnswer(call, describedConfigsBytes); err != nil {
			return nil, err
		}
		return brokerConfigs(layout, asked.ResourceName), nil
	case kmsg.ConfigResourceTypeTopic:
		if asked.ResourceName == offsetsTopic {
			return offsetsTopicConfigs(call)
		}
		if err := checkTopicName(asked.ResourceName); err != nil {
			return nil, err
		}
		t, err := call.Topics().Find(asked.ResourceName)
		if err != nil {
			return nil, err
		}
		return describeTopicConfigs(call, configsOf(t))
	}
	return nil, refuse(kerr.InvalidRequest, "only topics and brokers have configs")
}

func reserveAnswer(call *broker.Call, bytes int) error {
	before := call.AnswerMemory.Bytes()
	if err := call.AnswerMemory.Grow(int64(bytes)); err != nil {
		return err
	}
	// A hold stops growing at the most that one request may have.
	if call.AnswerMemory.Bytes() < before+int64(bytes) {
		return refuse(kerr.InvalidRequest, "the answer would be too large; ask about fewer topics at a time")
	}
	return nil
}

func describeTopicConfigs(call *broker.Call, given configs) ([]describedConfig, error) {
	size := describedConfigsBytes
	for _, value := range given {
		size += 2 * len(value)
	}
	if err := reserveAnswer(call, size); err != nil {
		return nil, err
	}
	var all []describedConfig
	for _, name := range slices.Sorted(maps.Keys(topicConfigs)) {
		c := describedConfig{Name: name, Value: new(given.value(name)), Source: kmsg.ConfigSourceDefaultConfig, ConfigType: topicConfigs[name].kind}
		if _, isGiven := given[name]; isGiven {
			c.Source = kmsg.ConfigSourceDynamicTopicConfig
		}
		all = append(all, c)
	}
	return all, nil
}

// brokerConfigs is the few that clients and tools look for. The empty name asks for what was set for all brokers, which is nothing.
func brokerConfigs(layout broker.Layout, name string) []describedConfig {
	if name == "" {
		return nil
	}
	fixed := func(name string, kind kmsg.ConfigType, value string) describedConfig {
		return describedConfig{Name: name, Value: &value, ReadOnly: true, Source: kmsg.ConfigSourceStaticBrokerConfig, ConfigType: kind}
	}
	return []describedConfig{
		fixed("auto.create.topics.enable", kmsg.ConfigTypeBoolean, strconv.FormatBool(layout.AutoCreateTopics)),
		fixed("default.replication.factor", kmsg.ConfigTypeInt, strconv.Itoa(meta.DefaultReplicationFactor(layout.Members))),
		fixed("delete.topic.enable", kmsg.ConfigTypeBoolean, "true"),
		fixed("log.cleanup.policy", kmsg.ConfigTypeList, topicConfigs[cleanupPolicy].fallback),
		fixed("log.retention.ms", kmsg.ConfigTypeLong, topicConfigs[retentionMs].fallback),
		fixed("message.max.bytes", kmsg.ConfigTypeInt, topicConfigs[maxMessageBytes].fallback),
		fixed("num.partitions", kmsg.ConfigTypeInt, "1"),
	}
}

// alterConfigs replaces all of a topic's configs, so those that it leaves out go back to their defaults.
func alterConfigs(r *request, q *kmsg.AlterConfigsRequest) (kmsg.Response, error) {
	if _, err := r.call.Layout(); err != nil {
		return nil, err
	}
	response := kmsg.NewPtrAlterConfigsResponse()
	for _, asked := range q.Resources {
		err := changeConfigs(r.call, asked.ResourceType, asked.ResourceName, q.ValidateOnly, func(c configs) error {
			clear(c)
			for _, given := range asked.Configs {
				if given.Value == nil {
					continue
				}
				if err := c.set(given.Name, given.Value); err != nil {
					return err
				}
			}
			return nil
		})
		response.Resources = append(response.Resources, kmsg.AlterConfigsResponseResource{
			ErrorCode: adminCodeOf(err), ErrorMessage: messageOf(err), ResourceType: asked.ResourceType, ResourceName: asked.ResourceName,
		})
	}
	return response, nil
}

func incrementalAlterConfigs(r *request, q *kmsg.IncrementalAlterConfigsRequest) (kmsg.Response, error) {
	if _, err := r.call.Layout(); err != nil {
		return nil, err
	}
	response := kmsg.NewPtrIncrementalAlterConfigsResponse()
	for _, asked := range q.Resources {
		err := changeConfigs(r.call, asked.ResourceType, asked.ResourceName, q.ValidateOnly, func(c configs) error {
			for _, change := range asked.Configs {
				if err := c.apply(change); err != nil {
					return err
				}
			}
			return nil
		})
		response.Resources = append(response.Resources, kmsg.IncrementalAlterConfigsResponseResource{
			ErrorCode: adminCodeOf(err), ErrorMessage: messageOf(err), ResourceType: asked.ResourceType, ResourceName: asked.ResourceName,
		})
	}
	return response, nil
}

func (c configs) apply(change kmsg.IncrementalAlterConfigsRequestResourceConfig) error {
	kind, err := kindOf(change.Name)
	switch {
	case err != nil:
		return err
	case change.Op == kmsg.IncrementalAlterConfigOpDelete:
		delete(c, change.Name)
		return nil
	case change.Op == kmsg.IncrementalAlterConfigOpSet || change.Value == nil:
		return c.set(change.Name, change.Value)
	case kind.kind != kmsg.ConfigTypeList || len(*change.Value) > maxConfigBytes:
		return refuse(kerr.InvalidConfig, "%s can only be set or deleted", change.Name)
	}
	items := itemsOf(c.value(change.Name))
	for _, item := range itemsOf(*change.Value) {
		items = slices.DeleteFunc(items, func(old string) bool { return old == item })
		if change.Op == kmsg.IncrementalAlterConfigOpAppend {
			items = append(items, item)
		}
	}
	return c.set(change.Name, new(strings.Join(items, ",")))
}

func changeConfigs(call *broker.Call, kind kmsg.ConfigResourceType, name string, dryRun bool, change func(configs) error) error {
	if kind != kmsg.ConfigResourceTypeTopic {
		return refuse(kerr.InvalidRequest, "only a topic's configs can be changed; a node's are the flags of brock serve")
	}
	if err := checkTopicName(name); err != nil {
		return err
	}
	revise := func(t *meta.Topic) (meta.SettingsPatch, error) {
		c := configsOf(t)
		err := change(c)
		return c.patch(), err
	}
	if !dryRun {
		return invalidAs(kerr.InvalidConfig, call.Topics().Revise(name, revise))
	}
	t, err := call.Topics().Find(name)
	if err != nil {
		return err
	}
	settings, err := revise(t)
	if err != nil {
		return err
	}
	return invalidAs(kerr.InvalidConfig, call.Topics().CheckAlter(name, settings))
}
