//! What becomes of the group's requests while its coordinator is away, or cannot write.

use rollcast_ledger::timeline::Subject;

use super::link::Reach;
use super::{Cx, Kafka};
use crate::member::Input;
use crate::protocol::Request;

impl Kafka {
    pub(super) fn set_reach(&mut self, reach: Reach, cx: &mut Cx<'_>) {
        let before = std::mem::replace(&mut self.link.reach, reach);
        if before == reach {
            return;
        }
        cx.note(Subject::Cluster, || match reach {
            Reach::Open => "the group's coordinator takes commits again".into(),
            Reach::CannotWrite => {
                "the group's coordinator waits for its followers, and so do commits".into()
            }
            Reach::Away => "the group has lost its coordinator".into(),
        });
        self.link.waiting.clear();
        // A process that has ended retries nothing. Its goodbye it had waited for.
        self.requests.put_first(self.link.held.drain(..).filter(|(member, request)| {
            matches!(request, Request::Leave | Request::StepAway | Request::Quiet(_))
                || !self.members[*member].member.has_ended()
        }));
        for group in self.groups.ids() {
            let coordinator = &mut self.groups[group].coordinator;
            if before == Reach::Away {
                coordinator.load(cx.now);
            }
            coordinator.set_writable(cx.now, reach == Reach::Open);
            self.relay(group, cx);
        }
        if (before == Reach::Open) != (reach == Reach::Open) {
            for at in 0..self.live.len() {
                if let Some(&member) = self.live.get(at) {
                    self.tell(member, Input::Commits { are_taken: reach == Reach::Open }, cx);
                }
            }
        }
    }
}
