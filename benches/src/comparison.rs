//! Runs the contenders of one comparison in turns, under criterion.

use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode, Throughput};

use crate::results::{self, Outcome, Target};

const WARM_UP: Duration = Duration::from_millis(400);
const MEASUREMENT: Duration = Duration::from_millis(2400);
/// Long enough to hide the cost of the clock and of caches that the previous contender cooled.
const SHORTEST_TURN: Duration = Duration::from_millis(2);

/// Contenders that do comparable work, and the ratios to report between them.
#[must_use = "a comparison does nothing until it is run"]
pub struct Comparison<'a> {
    name: String,
    unit: String,
    rounds: usize,
    contenders: Vec<Contender<'a>>,
    ratios: Vec<Ratio>,
}

struct Contender<'a> {
    name: String,
    units_per_iteration: u64,
    run: Box<dyn FnMut(u64) -> Duration + 'a>,
    /// Nanoseconds a unit in each round so far.
    times: Vec<f64>,
}

struct Ratio {
    numerator: usize,
    denominator: usize,
    target: Target,
}

impl<'a> Comparison<'a> {
    /// Starts a comparison whose times are given per `unit`, such as "record" or "frame".
    pub fn new(name: impl Into<String>, unit: &str) -> Self {
        let (name, unit) = (name.into(), unit.to_owned());
        Self { name, unit, rounds: 40, contenders: Vec::new(), ratios: Vec::new() }
    }

    /// Adds a contender. `run(n)` does `n` iterations and returns their time, without any set-up.
    ///
    /// Criterion's own report, and its comparison with earlier runs, follow the first contender.
    pub fn contender(
        mut self,
        name: &str,
        units_per_iteration: u64,
        run: impl FnMut(u64) -> Duration + 'a,
    ) -> Self {
        let (name, run) = (name.to_owned(), Box::new(run));
        self.contenders.push(Contender { name, units_per_iteration, run, times: Vec::new() });
        self
    }

    /// Reports the time of contender `numerator` divided by that of `denominator`, unit for unit.
    pub fn ratio(mut self, numerator: &str, denominator: &str, target: Target) -> Self {
        let [numerator, denominator] = [numerator, denominator].map(|name| {
            let index = self.contenders.iter().position(|contender| contender.name == name);
            index.unwrap_or_else(|| panic!("`{}` has no contender `{name}`", self.name))
        });
        self.ratios.push(Ratio { numerator, denominator, target });
        self
    }

    /// Sets the number of rounds, for contenders too slow for 40. Criterion needs at least 10.
    pub fn rounds(mut self, rounds: usize) -> Self {
        self.rounds = rounds;
        self
    }

    /// Measures and records the ratios, unless the command line filters the comparison out.
    pub fn run(mut self) {
        let mut criterion = Criterion::default().nresamples(2_000).configure_from_args();
        let mut group = criterion.benchmark_group(&self.name);
        group.sampling_mode(SamplingMode::Flat).sample_size(self.rounds);
        group.warm_up_time(WARM_UP).measurement_time(MEASUREMENT);
        group.throughput(Throughput::Elements(self.contenders[0].units_per_iteration));
        let mut turns = None;
        group.bench_function(self.contenders[0].name.clone(), |bencher| {
            let turns = turns.get_or_insert_with(|| self.equal_turns());
            bencher.iter_custom(|scale| self.round(turns, scale));
        });
        group.finish();

        for outcome in self.outcomes() {
            println!("{outcome}");
            results::record(&outcome).expect("the target directory is writable");
        }
    }

    /// How many iterations keep each contender busy for about as long as the others.
    fn equal_turns(&mut self) -> Vec<u64> {
        let costs: Vec<f64> = self.contenders.iter_mut().map(Contender::seconds_each).collect();
        let turn = costs.iter().copied().fold(SHORTEST_TURN.as_secs_f64(), f64::max);
        costs.iter().map(|cost| (turn / cost) as u64).collect()
    }

    /// Gives each contender `scale` turns, and returns the first's time for `scale` iterations.
    fn round(&mut self, turns: &[u64], scale: u64) -> Duration {
        let count = self.contenders.len();
        let played = self.contenders[0].times.len();
        // The order rotates, so that nobody always runs first.
        for index in (played..played + count).map(|index| index % count) {
            let contender = &mut self.contenders[index];
            let iterations = turns[index] * scale;
            let nanoseconds = (contender.run)(iterations).as_nanos() as f64;
            contender.times.push(nanoseconds / (iterations * contender.units_per_iteration) as f64);
        }
        let first = &self.contenders[0];
        let units = (first.units_per_iteration * scale) as f64;
        Duration::from_nanos((first.times[played] * units).ceil() as u64)
    }

    /// Empty if criterion did not measure, as when it only lists or tests benchmarks.
    fn outcomes(&self) -> Vec<Outcome> {
        let Some(warm_up_rounds) = self.contenders[0].times.len().checked_sub(self.rounds) else {
            return Vec::new();
        };
        let outcome = |ratio: &Ratio| {
            let (numerator, denominator) =
                (&self.contenders[ratio.numerator], &self.contenders[ratio.denominator]);
            let [dividends, divisors] =
                [numerator, denominator].map(|it| &it.times[warm_up_rounds..]);
            let ratios: Vec<f64> = dividends.iter().zip(divisors).map(|(a, b)| a / b).collect();
            Outcome {
                name: self.name.clone(),
                unit: self.unit.clone(),
                numerator: (numerator.name.clone(), quartiles(dividends)[1]),
                denominator: (denominator.name.clone(), quartiles(divisors)[1]),
                quartiles: quartiles(&ratios),
                target: ratio.target,
            }
        };
        self.ratios.iter().map(outcome).collect()
    }
}

impl Contender<'_> {
    /// A rough wall-clock cost of one iteration, set-up included.
    fn seconds_each(&mut self) -> f64 {
        (self.run)(1);
        for iterations in (0..40).map(|power| 1 << power) {
            let start = Instant::now();
            let timed = (self.run)(iterations);
            let elapsed = start.elapsed();
            // A fixed set-up alone must not end the search.
            if timed >= SHORTEST_TURN || elapsed >= 20 * SHORTEST_TURN {
                return elapsed.as_secs_f64() / iterations as f64;
            }
        }
        panic!("`{}` takes no time: the optimiser has removed its work", self.name)
    }
}

fn quartiles(values: &[f64]) -> [f64; 3] {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    [0.25, 0.5, 0.75].map(|share| {
        let rank = share * (sorted.len() - 1) as f64;
        let (below, above) = (sorted[rank.floor() as usize], sorted[rank.ceil() as usize]);
        below + (above - below) * rank.fract()
    })
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    #[test]
    fn a_ratio_is_per_unit_and_leaves_out_the_warm_up() {
        let mut costs = [900, 30, 10, 50, 20, 40].into_iter();
        let mut comparison = Comparison::new("name", "unit")
            .contender("a", 1, |n| Duration::from_nanos(n * costs.next().unwrap()))
            .contender("b", 10, |n| Duration::from_nanos(n * 1000))
            .ratio("a", "b", Target::AtMost(0.25))
            .rounds(5);
        assert_eq!(comparison.round(&[7, 3], 2), Duration::from_nanos(1800));
        assert!(comparison.outcomes().is_empty());
        for _ in 0..5 {
            comparison.round(&[7, 3], 2);
        }
        let outcome = comparison.outcomes().remove(0);
        assert_eq!((outcome.numerator.1, outcome.denominator.1), (30.0, 100.0));
        assert_eq!(outcome.quartiles, [0.2, 0.3, 0.4]);
        assert_eq!(outcome.met(), Some(false));
    }

    #[test]
    fn contenders_take_turns_at_going_first() {
        let order = &RefCell::new(String::new());
        let logging = |name| {
            move |_| {
                order.borrow_mut().push(name);
                Duration::from_nanos(1)
            }
        };
        let mut comparison =
            Comparison::new("", "").contender("", 1, logging('a')).contender("", 1, logging('b'));
        for _ in 0..3 {
            comparison.round(&[1, 1], 1);
        }
        assert_eq!(*order.borrow(), "abbaab");
    }
}
