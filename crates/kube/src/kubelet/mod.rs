//! Starting, stopping and restarting a pod's container.

mod probes;

use rollcast_engine::{Span, Time};

use crate::catalog::RevisionId;
use crate::cluster::Cluster;
use crate::ids::{PodId, ProcessId};
use crate::message::{Alarm, Death, Fault, Output, Report, Signal, Stage, remind};
use crate::pod::{Life, Phase, Process, Stop};

/// However long the hook took, the process gets this long after SIGTERM.
const LEAST_GRACE: Span = Span::from_secs(2);
const FIRST_BACKOFF: Span = Span::from_secs(10);
const BACKOFF_RESET: Span = Span::from_secs(600);

impl Cluster {
    /// Gives a first pod the process that it has long been running.
    pub(crate) fn adopt_running(&mut self, since: Time, pod: PodId) {
        let process = self.add_process(since, pod);
        let row = &mut self.processes[process];
        (row.life, row.serving, row.past_startup_probe) = (Life::Running, true, true);
        self.pods[pod].ready = true;
        self.set_available(pod, true);
        self.ready.push(pod);
    }

    pub(crate) fn start_container(&mut self, now: Time, pod: PodId, out: &mut Vec<Output>) {
        let process = self.add_process(now, pod);
        let troubled = self.pods[pod].revision != RevisionId(0);
        out.push(Output::Changed(pod));
        if troubled && self.trouble.slow_start > Span::ZERO {
            remind(now + self.trouble.slow_start, Alarm::Launch(process), out);
        } else {
            self.launch(process, out);
        }
        if let Some(after) = self.trouble.crash_after.filter(|_| troubled) {
            self.processes[process].crashes_later = true;
            remind(now + after, Alarm::Crash(process), out);
        }
        out.push(Output::Reached(pod, Stage::Starting));
        self.reprobe(now, process, out);
    }

    pub(crate) fn delete(&mut self, now: Time, pod: PodId, out: &mut Vec<Output>) {
        let row = &mut self.pods[pod];
        if row.terminating || row.phase == Phase::Gone {
            return;
        }
        row.terminating = true;
        let (phase, process) = (row.phase, row.process);
        self.set_ready(now, pod, false, out);
        out.extend([Output::Changed(pod), Output::Reached(pod, Stage::Terminating)]);
        if let (Phase::Running, Some(process)) = (phase, process) {
            self.begin_stop(now, process, out);
        }
        // With no grace period the object goes at once, and its replacement overlaps its process.
        let forced = self.catalog.templates[self.pods[pod].spec].grace == Span::ZERO;
        if forced || matches!(phase, Phase::Scheduling | Phase::BackOff) {
            self.remove(now, pod, out);
        }
    }

    pub(crate) fn hear(
        &mut self,
        now: Time,
        process: ProcessId,
        report: Report,
        out: &mut Vec<Output>,
    ) {
        let row = &mut self.processes[process];
        match report {
            _ if row.life == Life::Dead => {}
            Report::Serving(serving) if serving == row.serving => {}
            Report::Serving(serving) => {
                row.serving = serving;
                out.extend(serving.then_some(Output::Reached(row.pod, Stage::Serving)));
                self.reprobe(now, process, out);
            }
            Report::HookDone => self.terminate(now, process, out),
            Report::Exited => {
                row.life = Life::Dead;
                self.after_exit(now, process, out);
            }
        }
    }

    pub(crate) fn suffer(&mut self, now: Time, fault: Fault, out: &mut Vec<Output>) {
        match fault {
            Fault::Kill(pod) => {
                self.kill_in(pod, Death::Crashed, out);
                self.remove(now, pod, out);
            }
            Fault::Crash(pod) => {
                if let Some(process) = self.kill_in(pod, Death::Crashed, out) {
                    self.after_exit(now, process, out);
                }
            }
            Fault::LoseNode(pod) => {
                if let Some(process) = self.kill_in(pod, Death::NodeLost, out) {
                    self.pods[pod].phase = Phase::NodeLost;
                    out.push(Output::Changed(pod));
                    let grace = self.template(process).node_monitor_grace_period;
                    remind(now + grace, Alarm::NodeMissed(process), out);
                }
            }
            Fault::RestoreNode(pod) => {
                if let (Phase::NodeLost, Some(process)) =
                    (self.pods[pod].phase, self.pods[pod].process)
                {
                    self.after_exit(now, process, out);
                }
            }
            Fault::Freeze(process) => {
                self.switch(now, process, (Life::Running, Life::Frozen), Signal::Freeze, out);
            }
            Fault::Thaw(process) => {
                self.switch(now, process, (Life::Frozen, Life::Running), Signal::Thaw, out);
            }
            Fault::SlowStart(delay) => self.trouble.slow_start = delay,
            Fault::CrashLoop(after) => self.trouble.crash_after = after,
            Fault::Start(..) => unreachable!("the cluster creates pods"),
        }
    }

    pub(crate) fn wake(&mut self, now: Time, alarm: Alarm, out: &mut Vec<Output>) {
        match alarm {
            Alarm::StartContainer(pod) => {
                if matches!(self.pods[pod].phase, Phase::Scheduling | Phase::BackOff) {
                    self.start_container(now, pod, out);
                }
            }
            Alarm::Launch(process) if self.processes[process].life == Life::Launching => {
                self.launch(process, out);
            }
            Alarm::Crash(process) if self.trouble.crash_after.is_some() => {
                self.kill_and_restart(now, process, Death::Crashed, out);
            }
            Alarm::HookEnded(process) => self.terminate(now, process, out),
            Alarm::GraceEnded(process) => {
                self.kill_and_restart(now, process, Death::GraceExpired, out);
            }
            Alarm::NodeMissed(process) if self.is_on_lost_node(process) => {
                self.set_ready(now, self.processes[process].pod, false, out);
                let toleration = self.template(process).unreachable_toleration;
                remind(now + toleration, Alarm::NodeEvicted(process), out);
            }
            Alarm::NodeEvicted(process) if self.is_on_lost_node(process) => {
                self.delete(now, self.processes[process].pod, out);
            }
            _ => self.wake_probe(now, alarm, out),
        }
    }

    fn add_process(&mut self, now: Time, pod: PodId) -> ProcessId {
        let row = &mut self.pods[pod];
        let starts = self.starts_by_slot.entry(row.slot).or_default();
        let process = self.processes.push(Process {
            pod,
            name: row.name,
            slot: row.slot,
            revision: row.revision,
            spec: row.spec,
            address: row.address,
            key: u64::from(self.catalog.tier) << 60
                | u64::from(row.slot.0) << 32
                | u64::from(*starts),
            started: now,
            life: Life::Launching,
            serving: false,
            past_startup_probe: self.catalog.templates[row.spec].startup.is_none(),
            probe_epoch: 0,
            probed_out_of_turn: None,
            crashes_later: false,
            stop: Stop::NotAsked,
        });
        *starts += 1;
        (row.phase, row.process) = (Phase::Running, Some(process));
        process
    }

    fn launch(&mut self, process: ProcessId, out: &mut Vec<Output>) {
        self.processes[process].life = Life::Running;
        out.push(Output::Signal(process, Signal::Start));
    }

    fn switch(
        &mut self,
        now: Time,
        process: ProcessId,
        (from, to): (Life, Life),
        signal: Signal,
        out: &mut Vec<Output>,
    ) {
        let row = &mut self.processes[process];
        if row.life == from {
            row.life = to;
            out.extend([Output::Signal(process, signal), Output::Changed(row.pod)]);
            self.reprobe(now, process, out);
        }
    }

    /// Starts the grace period, with the hook if there is one.
    fn begin_stop(&mut self, now: Time, process: ProcessId, out: &mut Vec<Output>) {
        let row = &mut self.processes[process];
        if row.stop != Stop::NotAsked {
            return;
        }
        row.stop = Stop::Hook { began: now };
        let template = &self.catalog.templates[row.spec];
        let (grace, hook) = (template.grace, template.pre_stop);
        match (hook.sleep, hook.shutdown_api) {
            _ if grace == Span::ZERO => self.terminate(now, process, out),
            (Some(sleep), _) => remind(now + sleep.min(grace), Alarm::HookEnded(process), out),
            (_, Some(_)) if row.life != Life::Launching => {
                out.push(Output::Signal(process, Signal::PreStop));
                out.push(Output::Reached(row.pod, Stage::Draining));
                remind(now + grace, Alarm::HookEnded(process), out);
            }
            _ => self.terminate(now, process, out),
        }
    }

    /// Ends the hook and sends SIGTERM.
    fn terminate(&mut self, now: Time, process: ProcessId, out: &mut Vec<Output>) {
        let row = &mut self.processes[process];
        let Stop::Hook { began } = row.stop else { return };
        row.stop = Stop::Signalled;
        match row.life {
            Life::Dead => {}
            Life::Launching => self.kill_and_restart(now, process, Death::Crashed, out),
            Life::Running | Life::Frozen => {
                let left = self.catalog.templates[row.spec].grace - (now - began).whole_secs();
                out.push(Output::Signal(process, Signal::Term));
                out.push(Output::Reached(row.pod, Stage::Draining));
                remind(now + left.max(LEAST_GRACE), Alarm::GraceEnded(process), out);
            }
        }
    }

    fn kill_in(&mut self, pod: PodId, death: Death, out: &mut Vec<Output>) -> Option<ProcessId> {
        let process = self.pods[pod].process.filter(|_| self.pods[pod].phase == Phase::Running)?;
        self.kill(process, death, out).then_some(process)
    }

    /// Returns whether it was alive.
    fn kill(&mut self, process: ProcessId, death: Death, out: &mut Vec<Output>) -> bool {
        let life = std::mem::replace(&mut self.processes[process].life, Life::Dead);
        if matches!(life, Life::Running | Life::Frozen) {
            out.push(Output::Signal(process, Signal::Kill(death)));
        }
        life != Life::Dead
    }

    fn kill_and_restart(
        &mut self,
        now: Time,
        process: ProcessId,
        death: Death,
        out: &mut Vec<Output>,
    ) {
        if self.kill(process, death, out) {
            self.after_exit(now, process, out);
        }
    }

    fn after_exit(&mut self, now: Time, process: ProcessId, out: &mut Vec<Output>) {
        let Process { pod, started, .. } = self.processes[process];
        let longest = self.template(process).max_container_restart_period;
        let row = &mut self.pods[pod];
        if row.terminating || row.phase == Phase::Gone || self.catalog.scripted {
            return self.remove(now, pod, out);
        }
        if now - started >= BACKOFF_RESET {
            row.crashes = 0;
        }
        let backoff = match row.crashes {
            0 => Span::ZERO,
            crashes => (FIRST_BACKOFF * (1 << (crashes - 1).min(8))).min(longest),
        };
        row.crashes += 1;
        row.phase = Phase::BackOff;
        self.set_ready(now, pod, false, out);
        out.extend([Output::Changed(pod), Output::Restarting(pod, backoff)]);
        remind(now + backoff, Alarm::StartContainer(pod), out);
    }

    pub(crate) fn is_crash_looping(&self, process: ProcessId) -> bool {
        self.trouble.crash_after.is_some() && self.processes[process].crashes_later
    }

    fn is_on_lost_node(&self, process: ProcessId) -> bool {
        let pod = &self.pods[self.processes[process].pod];
        pod.phase == Phase::NodeLost && pod.process == Some(process)
    }
}
