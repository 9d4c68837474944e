//! What Kafka's coordinator and brokers count, and what they say on the timeline.

use std::collections::{BTreeMap, BTreeSet};

use rollcast_ledger::Ledger;
use rollcast_ledger::timeline::Subject;

use super::period::Period;
use crate::read::marks::{Mark, Role, What};
use crate::rollout::Rollout;

/// The rise of the group's generation, if the logs show where it stood at the start.
pub(super) fn rebalances(rollout: &Rollout, period: Period) -> Option<u32> {
    let is_coordinator = |mark: &Mark| rollout.marks.clients[mark.client].is_coordinator;
    let generations = || {
        rollout.events.iter().filter(|(mark, _)| mark.at <= period.end).filter_map(|(mark, _)| {
            match mark.what {
                What::Generation(number) | What::InGeneration(number) => Some((mark, number)),
                _ => None,
            }
        })
    };
    let Some((first, number)) = generations().find(|(mark, _)| mark.at >= period.start) else {
        // Static members come and go in one generation.
        let heard =
            rollout.events.iter().any(|(mark, _)| is_coordinator(mark) && period.holds(mark.at));
        return heard.then_some(0);
    };
    let earlier = generations().rfind(|(mark, _)| mark.at < period.start).map(|(_, number)| number);
    let before = match first.what {
        _ if is_coordinator(first) => number.saturating_sub(1),
        _ if earlier.is_some() => earlier?,
        What::InGeneration(_) => number,
        _ => return None,
    };
    generations()
        .filter(|(mark, _)| mark.at >= period.start)
        .map(|(_, number)| number.saturating_sub(before))
        .max()
}

/// How often a partition got another leader, if the brokers' state changes were logged.
pub(super) fn leader_moves(rollout: &Rollout, period: Period) -> Option<u32> {
    let (mut leaders, mut moves) = (BTreeMap::new(), None);
    for (mark, process) in rollout.events_of(Role::KafkaBroker) {
        let What::Leads(partition, led_already) = mark.what else { continue };
        let name = rollout.name_of(process);
        let stays = leaders
            .insert(partition, name)
            .map(|before| before == name)
            .or(led_already)
            .unwrap_or(false);
        if period.holds(mark.at) {
            *moves.get_or_insert(0) += u32::from(!stays);
        }
    }
    moves
}

pub(super) fn note(rollout: &Rollout, period: Period, ledger: &mut Ledger) {
    let mut generations = BTreeSet::new();
    for (mark, _) in rollout.events.iter().filter(|(mark, _)| period.holds(mark.at)) {
        let text = match mark.what {
            What::Generation(number) if generations.insert(number) => {
                format!("the group is in generation {number}")
            }
            What::MemberExpires => "the coordinator removes a member that has gone silent".into(),
            What::BrokerStops(id) => format!("the controller lets broker {id} stop"),
            What::BrokerExpires(id) => {
                format!("the controller fences broker {id}, whose session is over")
            }
            What::BrokerRegisters(id) => format!("broker {id} registers again"),
            _ => continue,
        };
        ledger.note(period.time(mark.at), Subject::Cluster, || text);
    }
}
