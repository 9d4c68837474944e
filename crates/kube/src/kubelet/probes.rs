//! Probes tick for ever, but only the tick that changes something is scheduled.

use rollcast_engine::{Span, Ticker, Time};

use crate::cluster::Cluster;
use crate::config::Probe;
use crate::ids::{PodId, ProcessId};
use crate::message::{Alarm, Output, Stage, remind};
use crate::pod::Life;

#[derive(Clone, Copy)]
enum Purpose {
    Startup,
    Readiness,
    Liveness,
}

impl Cluster {
    /// Works out what the probes will do next, now that their answer has changed.
    pub(super) fn reprobe(&mut self, now: Time, process: ProcessId, out: &mut Vec<Output>) {
        self.processes[process].probe_epoch += 1;
        let row = &self.processes[process];
        let (pod, epoch) = (row.pod, row.probe_epoch);
        let passes = row.serving && row.life == Life::Running;
        let template = self.template(process);
        let verdict = |purpose, probe| self.verdict(now, process, purpose, probe, passes);

        if let Some(probe) = template.startup.filter(|_| !row.past_startup_probe) {
            let alarm = if passes { Alarm::StartupProbePassed } else { Alarm::ProbeGaveUp };
            return remind(verdict(Purpose::Startup, probe), alarm(process, epoch), out);
        }
        if let Some(probe) = template.liveness.filter(|_| !passes) {
            remind(verdict(Purpose::Liveness, probe), Alarm::ProbeGaveUp(process, epoch), out);
        }
        match template.readiness {
            None => self.set_ready(now, pod, true, out),
            Some(probe) if passes != self.pods[pod].ready => {
                let alarm = Alarm::ReadinessProbeFlipped(process, epoch);
                remind(verdict(Purpose::Readiness, probe), alarm, out);
            }
            Some(_) => {}
        }
    }

    pub(super) fn wake_probe(&mut self, now: Time, alarm: Alarm, out: &mut Vec<Output>) {
        let is_current = |process: ProcessId, epoch| {
            let row = &self.processes[process];
            row.probe_epoch == epoch && row.life != Life::Dead
        };
        match alarm {
            Alarm::StartupProbePassed(process, epoch) if is_current(process, epoch) => {
                let row = &mut self.processes[process];
                (row.past_startup_probe, row.probed_out_of_turn) = (true, Some(now));
                self.reprobe(now, process, out);
            }
            Alarm::ReadinessProbeFlipped(process, epoch) if is_current(process, epoch) => {
                let pod = self.processes[process].pod;
                self.set_ready(now, pod, !self.pods[pod].ready, out);
            }
            Alarm::ProbeGaveUp(process, epoch)
                if is_current(process, epoch) && !self.catalog.scripted =>
            {
                let is_news = !self.processes[process].is_stopping();
                out.extend(is_news.then_some(Output::Unhealthy(process)));
                self.begin_stop(now, process, out);
                out.push(Output::Changed(self.processes[process].pod));
            }
            Alarm::Available(pod, epoch) if self.pods[pod].readiness_epoch == epoch => {
                self.set_available(pod, true);
                out.push(Output::Changed(pod));
            }
            _ => {}
        }
    }

    pub(crate) fn set_ready(&mut self, now: Time, pod: PodId, ready: bool, out: &mut Vec<Output>) {
        let row = &mut self.pods[pod];
        match (self.ready.binary_search(&pod), ready && !row.terminating) {
            (Err(position), true) => self.ready.insert(position, pod),
            (Ok(position), false) => drop(self.ready.remove(position)),
            _ => return,
        }
        let min_ready = self.catalog.templates[row.spec].min_ready;
        row.ready = !row.ready;
        let available = row.ready && min_ready == Span::ZERO;
        row.readiness_epoch += 1;
        row.ready_since = now;
        out.push(Output::Changed(pod));
        if row.ready {
            out.push(Output::Reached(pod, Stage::Ready));
            if !available {
                remind(now + min_ready, Alarm::Available(pod, row.readiness_epoch), out);
            }
        }
        self.set_available(pod, available);
    }

    /// The API keeps whole seconds, so a controller that looks for another reason can find a pod
    /// available up to a second before its own timer would.
    pub(crate) fn notice_available(&mut self, now: Time, out: &mut Vec<Output>) {
        self.unavailable.retain(|&pod| {
            let row = &mut self.pods[pod];
            if row.ready {
                let on_clock = row.ready_since - Time::ZERO + self.draws.clock_phase;
                let recorded = row.ready_since - (on_clock - on_clock.whole_secs());
                row.available = now >= recorded + self.catalog.templates[row.spec].min_ready;
                out.extend(row.available.then_some(Output::Changed(pod)));
            }
            !row.available
        });
    }

    /// When a probe that gives the same answer from `now` on reaches its threshold.
    fn verdict(
        &self,
        now: Time,
        process: ProcessId,
        purpose: Purpose,
        probe: Probe,
        passes: bool,
    ) -> Time {
        let row = &self.processes[process];
        let seconds = |count: u32| Span::from_secs(count.into());
        let period = seconds(probe.period_seconds);
        let phase = self.draws.probe_phase.at(row.key, purpose as u64).within(period);
        let earliest = now.max(row.started + seconds(probe.initial_delay_seconds));
        let anchor = row.probed_out_of_turn.filter(|_| matches!(purpose, Purpose::Readiness));
        let first =
            Ticker::new(anchor.unwrap_or(row.started + phase), period).next_at_or_after(earliest);
        let threshold = if passes { probe.success_threshold } else { probe.failure_threshold };
        let unanswered =
            if row.life == Life::Frozen { seconds(probe.timeout_seconds) } else { Span::ZERO };
        first + period * threshold.saturating_sub(1).into() + unanswered
    }
}
