//! The shedders: functions of the reported load and of their own history.

mod avg;
pub(crate) mod history;
mod overload;
mod shedder;
mod threshold;
pub mod transfer;
mod uniform;

pub use avg::AvgShedder;
pub use overload::OverloadShedder;
pub use shedder::{BrokerLoad, BundleLoad, Eligible, Proposal, Settings, Shedder};
pub use threshold::ThresholdShedder;
pub use transfer::TransferShedder;
pub use uniform::UniformLoadShedder;
