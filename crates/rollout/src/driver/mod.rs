//! Runs a plan.

mod ending;
mod observer;
mod phases;
mod run;
mod scaling;
mod script;
mod simulation;
mod simulator;
