package broker

import (
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/skew"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// describeBytes is about the memory that it takes to ask how one partition stands, and to encode the answer.
const describeBytes = 1 << 10

// Topics lists, describes and changes topics. A description needs any of TopicActions on the topic, and a change needs manage.
type Topics struct{ call *Call }

// Topics returns the call's way to topics.
func (c *Call) Topics() Topics { return Topics{c} }

// TopicState is a topic, and how each of its partitions stands.
type TopicState struct {
	*meta.Topic
	// States has an entry for each partition. One that could not be asked has an Err, and fails nothing else.
	States []PartitionState
	// Warnings are about a change that was just made.
	Warnings []string
}

// Skew compares the depths of the partitions.
func (t TopicState) Skew() Skew {
	depths := make([]int64, len(t.States))
	for i, state := range t.States {
		depths[i] = int64(state.End - state.Start)
	}
	return skew.Of(depths)
}

// List describes a page of the topics that the principal may see, and says whether more follow.
func (ts Topics) List(page Page) (states []TopicState, more bool, err error) {
	c := ts.call
	if err := c.requireToken(); err != nil {
		return nil, false, err
	}
	current, err := c.metadata()
	if err != nil {
		return nil, false, err
	}
	topics, more := pageOf(current.Topics(), page,
		func(t *meta.Topic) string { return t.Name },
		func(name string) bool { return c.may(name, TopicActions...) })
	partitions := 0
	for _, t := range topics {
		partitions += t.Partitions
		// The answer holds a copy, and another once it is encoded.
		if err := c.AnswerMemory.Grow(2 * int64(len(t.Schema))); err != nil {
			return nil, false, err
		}
	}
	if err := ts.reserve(partitions); err != nil {
		return nil, false, err
	}
	return ts.describe(topics...), more, nil
}

// Describe describes one topic.
func (ts Topics) Describe(name string) (TopicState, error) {
	t, err := ts.call.allowedTopic(name, TopicActions...)
	if err != nil {
		return TopicState{}, err
	}
	if err := ts.reserve(t.Partitions); err != nil {
		return TopicState{}, err
	}
	return ts.describe(t)[0], nil
}

// DescribePartition describes one partition, and fails if that cannot be asked.
func (ts Topics) DescribePartition(topic string, index int) (PartitionState, error) {
	p, err := ts.partition(topic, index, TopicActions...)
	if err != nil {
		return PartitionState{}, err
	}
	state := ts.call.broker.node.Describe(ts.call.ctx(), []meta.Partition{p})[0]
	return state, state.Err
}

// Create creates a topic, or confirms that it exists with the settings given.
func (ts Topics) Create(name string, settings meta.SettingsPatch) (state TopicState, created bool, err error) {
	if err := ts.prepareChange(name, settings); err != nil {
		return TopicState{}, false, err
	}
	t, created, warnings, err := ts.call.broker.node.CreateTopic(ts.call.ctx(), name, settings)
	if err != nil {
		return TopicState{}, false, err
	}
	state = ts.describe(t)[0]
	state.Warnings = warnings
	return state, created, nil
}

// Alter changes the settings given.
func (ts Topics) Alter(name string, settings meta.SettingsPatch) (TopicState, error) {
	if err := ts.prepareChange(name, settings); err != nil {
		return TopicState{}, err
	}
	t, warnings, err := ts.call.broker.node.AlterTopic(ts.call.ctx(), name, settings)
	if err != nil {
		return TopicState{}, err
	}
	state := ts.describe(t)[0]
	state.Warnings = warnings
	return state, nil
}

// Revise is Alter for settings that are worked out from the topic's own. revise runs again if another change comes between.
func (ts Topics) Revise(name string, revise func(*meta.Topic) (meta.SettingsPatch, error)) error {
	if err := ts.requireManage(name); err != nil {
		return err
	}
	return ts.call.broker.node.ReviseTopic(ts.call.ctx(), name, func(t *meta.Topic) (meta.SettingsPatch, error) {
		settings, err := revise(t)
		if err != nil {
			return settings, err
		}
		return settings, ts.prepareChange(name, settings)
	})
}

// CheckCreate returns the topic that Create would make, with no id, and changes nothing.
func (ts Topics) CheckCreate(name string, settings meta.SettingsPatch) (*meta.Topic, error) {
	if err := ts.prepareChange(name, settings); err != nil {
		return nil, err
	}
	node := ts.call.broker.node
	change, err := node.Metadata().PlanCreateTopic(name, "", settings, node.Room())
	if err != nil {
		return nil, err
	}
	if change == nil {
		return nil, problem.New(problem.TopicExists, "topic %s already exists", name)
	}
	return change.Topic, nil
}

// CheckAlter returns the refusal that Alter would meet, and changes nothing.
func (ts Topics) CheckAlter(name string, settings meta.SettingsPatch) error {
	if err := ts.prepareChange(name, settings); err != nil {
		return err
	}
	node := ts.call.broker.node
	_, _, err := node.Metadata().PlanAlterTopic(name, settings, node.Room(), time.Now())
	return err
}

// Delete deletes a topic and all that belongs to it.
func (ts Topics) Delete(name string) error {
	if err := ts.requireManage(name); err != nil {
		return err
	}
	return ts.call.broker.node.DeleteTopic(ts.call.ctx(), name)
}

// Trim raises a partition's start to before. A lower offset changes nothing.
func (ts Topics) Trim(topic string, index int, before record.Offset) error {
	p, err := ts.partition(topic, index, ActionManage)
	if err != nil {
		return err
	}
	return ts.call.broker.node.Trim(ts.call.ctx(), p, before)
}

func (ts Topics) partition(topic string, index int, actions ...Action) (meta.Partition, error) {
	t, err := ts.call.allowedTopic(topic, actions...)
	if err != nil {
		return meta.Partition{}, err
	}
	return t.Partition(index)
}

func (ts Topics) requireManage(name string) error {
	if err := ts.call.Require(name, ActionManage); err != nil {
		return err
	}
	return meta.CheckName("topic", name)
}

// prepareChange also reserves memory for the description that follows, which cannot be refused once the change is made.
func (ts Topics) prepareChange(name string, settings meta.SettingsPatch) error {
	if err := ts.requireManage(name); err != nil {
		return err
	}
	node := ts.call.broker.node
	if len(settings.KafkaConfigs) > 0 {
		if err := node.RequireVersion(node.Metadata(), meta.VersionStrict, "a topic config of Kafka's"); err != nil {
			return err
		}
	}
	if settings.IndexKeys != nil && *settings.IndexKeys {
		if err := node.RequireVersion(node.Metadata(), meta.VersionStrict, "index_keys"); err != nil {
			return err
		}
	}
	if settings.Schema != nil && *settings.Schema != "" {
		if err := node.RequireVersion(node.Metadata(), meta.VersionStrict, "schema"); err != nil {
			return err
		}
	}
	partitions := 1
	if settings.Partitions != nil {
		partitions = min(*settings.Partitions, meta.MaxPartitions)
	}
	existing, err := node.Metadata().Topic(name)
	if err == nil {
		partitions = max(partitions, existing.Partitions)
	}
	return ts.reserve(partitions)
}

func (ts Topics) reserve(partitions int) error {
	return ts.call.AnswerMemory.Grow(int64(partitions) * describeBytes)
}

// describe asks about all the topics' partitions in one round.
func (ts Topics) describe(topics ...*meta.Topic) []TopicState {
	var partitions []meta.Partition
	for _, t := range topics {
		partitions = append(partitions, t.All()...)
	}
	rest := ts.call.broker.node.Describe(ts.call.ctx(), partitions)
	states := make([]TopicState, len(topics))
	for i, t := range topics {
		states[i] = TopicState{Topic: t, States: rest[:t.Partitions]}
		rest = rest[t.Partitions:]
	}
	return states
}
