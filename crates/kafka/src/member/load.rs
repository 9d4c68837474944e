//! How busy a member is, and what it last reported of its state.

use super::message::HoldUp;

#[derive(Default)]
pub(super) struct Load {
    /// Its traffic, as a share of what it can process.
    utilisation: f64,
    peak: f64,
    reported: Option<HoldUp>,
    /// Whether its partitions or their traffic have changed since that report.
    has_changed: bool,
    /// Whether an unreadable record blocks it.
    pub(super) is_blocked: bool,
    /// Whether its health check says that it is rebalancing.
    pub(super) is_rebalancing: bool,
}

impl Load {
    pub(super) fn set_utilisation(&mut self, utilisation: f64) {
        (self.utilisation, self.peak) = (utilisation, self.peak.max(utilisation));
        self.has_changed = true;
    }

    pub(super) fn peak(&self) -> f64 {
        self.peak
    }

    pub(super) fn overload(&self) -> Option<HoldUp> {
        (self.utilisation > 1.0 + 1e-9).then(|| HoldUp::Overloaded(1.0 - 1.0 / self.utilisation))
    }

    /// Whether it can keep up, and its last report said that nothing held it up.
    #[inline]
    pub(super) fn is_unremarkable(&self) -> bool {
        self.reported.is_none() && self.overload().is_none()
    }

    /// Takes `hold_up` as reported, and says whether it is news.
    pub(super) fn report(&mut self, hold_up: Option<HoldUp>) -> bool {
        let has_changed = std::mem::take(&mut self.has_changed);
        std::mem::replace(&mut self.reported, hold_up) != hold_up
            || (has_changed && hold_up.is_some())
    }
}
