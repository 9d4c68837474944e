use rollcast_engine::define_id;

define_id!(
    /// A StatefulSet or a Deployment. Set 0 is the one that runs at the start.
    pub SetId
);
define_id!(
    /// An ordinal. Overrides and random draws belong to it, whichever pod fills it.
    pub Slot
);
define_id!(
    /// A pod's name. A StatefulSet reuses names; a Deployment never does.
    pub NameId
);
define_id!(
    /// One pod object.
    pub PodId
);
define_id!(
    /// One run of a pod's container. Sessions and events belong to it.
    pub ProcessId
);
define_id!(
    /// What a process advertises. Leases compare these.
    pub AddressId
);

impl Slot {
    /// Slots from here on belong to names that are not of the form `prefix-ordinal`.
    pub const FIRST_EXTRA: u32 = 1 << 24;
}
