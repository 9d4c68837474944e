use rollcast_engine::define_id;

define_id!(
    /// A bundle with clients, or a partition.
    pub UnitId
);
define_id!(
    /// A namespace or a topic.
    pub GroupId
);
define_id!(
    /// A pod's name. A unit moves when this changes.
    pub OwnerId
);
define_id!(
    /// The sends that one kind of client has queued for one unit.
    pub QueueId
);
