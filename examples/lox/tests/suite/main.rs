//! Tests of the `lox` program, run as a user would.

mod command;
mod expectations;
mod generated;
mod generator;
mod limits;
mod programs;
mod support;
mod tiers;
