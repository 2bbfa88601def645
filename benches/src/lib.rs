//! The benchmark harness: contenders take turns within one run, and the result is their ratio.
//!
//! A shared machine changes speed from second to second, so two times taken apart say little.
//! Each sample that criterion asks for is one round in which every contender runs, and a ratio is
//! the median over the rounds. `bench-report` prints every recorded ratio as one table.

mod chart;
mod clock;
mod comparison;
mod results;
mod table;

pub use chart::chart;
pub use clock::{cpu_time, repeat};
pub use comparison::Comparison;
pub use results::{Outcome, Target, forget_outcomes, recorded_outcomes};
pub use table::table;
