//! The hold model on other simulation libraries. Each gives the seconds of one hold.

use std::cell::RefCell;
use std::process::{Command, Stdio};
use std::rc::Rc;

use rollcast_engine::Span;
use serde::Serialize;
use simcore::{Event, EventHandler, Simulation, SimulationContext, cast};

use crate::hold::{delays, time_holds};

#[derive(Clone, Serialize)]
struct Hold {
    number: u64,
}

struct Holder<D> {
    context: SimulationContext,
    delays: D,
}

impl<D: Iterator<Item = Span>> Holder<D> {
    fn schedule(&mut self, number: u64) {
        self.context.emit_self(Hold { number }, self.delays.next().unwrap().as_secs_f64());
    }
}

impl<D: Iterator<Item = Span>> EventHandler for Holder<D> {
    fn on(&mut self, event: Event) {
        cast!(match event.data {
            Hold { number } => {
                self.schedule(number);
            }
        })
    }
}

pub(crate) fn on_simcore(pending: u64) -> f64 {
    let mut simulation = Simulation::new(1);
    let mut holder = Holder { context: simulation.create_context("holder"), delays: delays() };
    (0..pending).for_each(|number| holder.schedule(number));
    simulation.add_handler("holder", Rc::new(RefCell::new(holder)));
    time_holds(|| assert!(simulation.step()))
}

pub(crate) fn on_simpy(pending: u64) -> f64 {
    let output = Command::new("python3")
        .args([concat!(env!("CARGO_MANIFEST_DIR"), "/hold_simpy.py"), &pending.to_string()])
        .stderr(Stdio::inherit())
        .output()
        .expect("python3 should be on the PATH");
    assert!(output.status.success(), "SimPy did not run; `benches/run` installs it");
    String::from_utf8_lossy(&output.stdout).trim().parse().unwrap()
}
