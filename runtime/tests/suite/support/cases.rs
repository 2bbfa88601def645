//! Random cases with steps, and what they mean, written with no regard to instructions.

use fastrand::Rng;
use stackmap_runtime::{Case, Condition, Conversion, Operator, Scalar, Steps, Term, Value};

pub const MEMORY: usize = 256;
/// The arguments are the middle of the memory, a word, a narrow integer and a float.
const FLOAT: u8 = 3;

const CONDITIONS: [Condition; 10] = {
    use Condition::*;
    [
        Equal,
        Unequal,
        Below,
        BelowOrEqual,
        Above,
        AboveOrEqual,
        Less,
        LessOrEqual,
        Greater,
        GreaterOrEqual,
    ]
};
const INTEGERS: [Scalar; 7] =
    [Scalar::U8, Scalar::I8, Scalar::U16, Scalar::I16, Scalar::U32, Scalar::I32, Scalar::I64];

#[derive(Clone, Copy, Debug)]
enum Input {
    Argument(u8),
    Constant(u64),
    Reference(u64),
    Result(usize),
}

#[derive(Clone, Copy, Debug)]
struct Place {
    base: Input,
    offset: i32,
    scalar: Scalar,
    /// With the length.
    index: Option<(Input, Input)>,
}

#[derive(Clone, Debug)]
enum Step {
    Load(Place),
    Compute(Input, Operator, Input),
    Compare(Input, Condition, Input),
    Convert(Input, Conversion),
    Require(Input, Condition, Input),
    RequireTag(Input, u64, u64),
    RequireOneOf(Input, Vec<Input>),
    Store(Place, Input),
    Publish(Place, Input),
    AddTo(Place, Input),
    CallLeafIf(Input, Condition, Input, [Input; 2]),
}

#[derive(Clone, Debug)]
pub struct Program {
    /// Shorthand guards: a tag in the word, and then the first byte's word.
    tag: Option<u64>,
    shape: Option<u32>,
    steps: Vec<Step>,
    result: Input,
    /// If it calls, all six arguments.
    call: Option<[Input; 6]>,
}

/// What a case can be seen to do.
#[derive(Clone, Debug, PartialEq)]
pub struct World {
    pub memory: [u8; MEMORY],
    pub leaf_calls: Vec<[u64; 2]>,
}

/// Crowded around the values at which an encoding or a comparison changes.
pub fn number(rng: &mut Rng) -> u64 {
    let edge = (1_u64 << rng.choice([7, 12, 15, 31, 32, 63]).unwrap())
        .wrapping_add_signed(rng.i64(-1..=1));
    let choices = [rng.u64(..4), rng.u64(..4), rng.u64(..), edge, !edge, !rng.u64(..4)];
    rng.choice(choices).unwrap()
}

/// What the six arguments of a call come to.
pub fn digest(arguments: [u64; 6]) -> u64 {
    arguments.into_iter().fold(0, |all: u64, it| all.rotate_left(7).wrapping_add(it))
}

struct Generator<'a> {
    rng: &'a mut Rng,
    middle: u64,
    steps: Vec<Step>,
    integers: Vec<Input>,
    floats: Vec<Input>,
}

impl Generator<'_> {
    fn integer(&mut self) -> Input {
        let recent = &self.integers[self.integers.len().saturating_sub(5)..];
        match self.rng.u8(..8) {
            0 | 1 => Input::Constant(number(self.rng)),
            2 => Input::Argument(self.rng.u8(..FLOAT)),
            _ => *self.rng.choice(recent).unwrap(),
        }
    }

    fn float(&mut self) -> Input {
        *self.rng.choice(&self.floats).unwrap()
    }

    fn condition(&mut self) -> Condition {
        self.rng.choice(CONDITIONS).unwrap()
    }

    fn place(&mut self, may_guard: bool, may_be_float: bool) -> Place {
        let is_float = may_be_float && self.rng.u8(..4) == 0;
        let scalar = *self
            .rng
            .choice(if is_float { &[Scalar::F32, Scalar::F64][..] } else { &INTEGERS })
            .unwrap();
        let offset = self.rng.i32(-64..56);
        let far = self.rng.choice([0, 200, -300, 5000, 1 << 30]).unwrap();
        let (base, offset) = match self.rng.bool() {
            true => (Input::Argument(0), offset),
            false => (Input::Constant(self.middle.wrapping_sub(far as u64)), offset + far),
        };
        let index = (may_guard && self.rng.u8(..3) == 0).then(|| {
            let small = Step::Compute(self.integer(), Operator::And, Input::Constant(7));
            (self.add(small, false), Input::Constant(self.rng.u64(5..=8)))
        });
        Place { base, offset, scalar, index }
    }

    fn add(&mut self, step: Step, is_float: bool) -> Input {
        let result = Input::Result(self.steps.len());
        if matches!(step, Step::Load(_) | Step::Compute(..) | Step::Compare(..) | Step::Convert(..))
        {
            if is_float { &mut self.floats } else { &mut self.integers }.push(result);
        }
        self.steps.push(step);
        result
    }

    fn add_pure(&mut self, may_guard: bool) {
        use Operator::*;
        let (step, is_float) = match self.rng.u8(..9) {
            0..3 => {
                let place = self.place(may_guard, true);
                (Step::Load(place), is_float(place.scalar))
            }
            3 | 4 => (
                Step::Compute(
                    self.integer(),
                    self.rng.choice([Add, Subtract, And, Or, Xor]).unwrap(),
                    self.integer(),
                ),
                false,
            ),
            5 => {
                let shift = self.rng.choice([ShiftLeft, ShiftRight, ShiftRightSigned]).unwrap();
                (Step::Compute(self.integer(), shift, Input::Constant(self.rng.u64(..64))), false)
            }
            6 => (Step::Compare(self.integer(), self.condition(), self.integer()), false),
            7 => (
                Step::Convert(
                    self.integer(),
                    self.rng.choice([Conversion::IntegerToFloat, Conversion::BitsToFloat]).unwrap(),
                ),
                true,
            ),
            _ if self.rng.bool() => (Step::Convert(self.float(), Conversion::FloatToBits), false),
            _ => (
                Step::Convert(
                    self.integer(),
                    Conversion::Narrow(self.rng.choice(INTEGERS).unwrap()),
                ),
                false,
            ),
        };
        self.add(step, is_float);
    }

    fn add_guard(&mut self) {
        use Operator::*;
        let step = match self.rng.u8(..8) {
            0 | 1 => Step::Require(self.integer(), self.condition(), self.integer()),
            2 => {
                let place = self.place(false, false);
                let (loaded, other) = (self.add(Step::Load(place), false), self.integer());
                let (left, right) = if self.rng.bool() { (loaded, other) } else { (other, loaded) };
                Step::Require(left, self.condition(), right)
            }
            3 => Step::RequireTag(self.integer(), 1 << self.rng.u8(..64), 0),
            4 => {
                let mut choices = Vec::from_iter((0..self.rng.u8(1..6)).map(|_| self.integer()));
                choices.push(Input::Reference(number(self.rng)));
                Step::RequireOneOf(self.integer(), choices)
            }
            5 => Step::Convert(self.float(), Conversion::FloatToInteger),
            _ => {
                let operator =
                    self.rng.choice([CheckedAdd, CheckedSubtract, CheckedAdd32, CheckedSubtract32]);
                Step::Compute(self.integer(), operator.unwrap(), self.integer())
            }
        };
        self.add(step, false);
    }

    fn add_effect(&mut self, is_first: bool) {
        let kind = self.rng.u8(..6);
        let place = self.place(is_first && kind < 3, kind < 4);
        let value = if is_float(place.scalar) { self.float() } else { self.integer() };
        let step = match kind {
            0..3 => Step::Store(place, value),
            3 => Step::Publish(place, value),
            4 => Step::AddTo(place, value),
            _ => Step::CallLeafIf(
                self.integer(),
                self.condition(),
                self.integer(),
                [value, self.integer()],
            ),
        };
        self.add(step, false);
    }
}

fn is_float(scalar: Scalar) -> bool {
    matches!(scalar, Scalar::F32 | Scalar::F64)
}

fn holds(left: u64, condition: Condition, right: u64) -> bool {
    let (unsigned, signed) = (left.cmp(&right), (left as i64).cmp(&(right as i64)));
    match condition {
        Condition::Equal => unsigned.is_eq(),
        Condition::Unequal => unsigned.is_ne(),
        Condition::Below => unsigned.is_lt(),
        Condition::BelowOrEqual => unsigned.is_le(),
        Condition::Above => unsigned.is_gt(),
        Condition::AboveOrEqual => unsigned.is_ge(),
        Condition::Less => signed.is_lt(),
        Condition::LessOrEqual => signed.is_le(),
        Condition::Greater => signed.is_gt(),
        _ => signed.is_ge(),
    }
}

fn compute(left: u64, operator: Operator, right: u64) -> Option<u64> {
    Some(match operator {
        Operator::Add => left.wrapping_add(right),
        Operator::Subtract => left.wrapping_sub(right),
        Operator::And => left & right,
        Operator::Or => left | right,
        Operator::Xor => left ^ right,
        Operator::ShiftLeft => left << right,
        Operator::ShiftRight => left >> right,
        Operator::ShiftRightSigned => (left as i64 >> right) as u64,
        Operator::CheckedAdd => (left as i64).checked_add(right as i64)? as u64,
        Operator::CheckedSubtract => (left as i64).checked_sub(right as i64)? as u64,
        Operator::CheckedAdd32 => (left as i32).checked_add(right as i32)? as u64,
        _ => (left as i32).checked_sub(right as i32)? as u64,
    })
}

/// As if these were the bytes in memory.
fn extend(bits: u64, scalar: Scalar) -> u64 {
    match scalar {
        Scalar::U8 => (bits as u8).into(),
        Scalar::I8 => bits as i8 as u64,
        Scalar::U16 => (bits as u16).into(),
        Scalar::I16 => bits as i16 as u64,
        Scalar::U32 => (bits as u32).into(),
        Scalar::I32 => bits as i32 as u64,
        Scalar::F32 => f64::from(f32::from_bits(bits as u32)).to_bits(),
        _ => bits,
    }
}

fn convert(bits: u64, conversion: Conversion) -> Option<u64> {
    match conversion {
        Conversion::Narrow(scalar) => Some(extend(bits, scalar)),
        Conversion::IntegerToFloat => Some((bits as i64 as f64).to_bits()),
        Conversion::FloatToInteger => {
            let integer = f64::from_bits(bits) as i32;
            (f64::from(integer).to_bits() == bits).then_some(integer as u64)
        }
        _ => Some(bits),
    }
}

impl World {
    fn read(&self, at: usize, scalar: Scalar) -> u64 {
        extend(u64::from_le_bytes(*self.memory[at..].first_chunk().unwrap()), scalar)
    }

    fn write(&mut self, at: usize, scalar: Scalar, bits: u64) {
        let bits = if scalar == Scalar::F32 {
            (f64::from_bits(bits) as f32).to_bits().into()
        } else {
            bits
        };
        let len = usize::from(scalar.bytes());
        self.memory[at..at + len].copy_from_slice(&bits.to_le_bytes()[..len]);
    }
}

impl Program {
    pub fn generate(rng: &mut Rng, middle: u64, gives_float: bool, may_call: bool) -> Self {
        let (integers, floats) =
            (vec![Input::Argument(1), Input::Argument(2)], vec![Input::Argument(FLOAT)]);
        let mut it = Generator { rng, middle, steps: Vec::new(), integers, floats };
        for _ in 0..it.rng.u8(..7) {
            if it.rng.u8(..4) == 0 { it.add_guard() } else { it.add_pure(true) }
        }
        for effect in 0..it.rng.u8(..4) {
            it.add_effect(effect == 0);
            it.add_pure(false);
        }
        let last = *it.integers.last().unwrap();
        let result = if gives_float {
            it.float()
        } else if it.rng.bool() {
            last
        } else {
            it.integer()
        };
        let call = (may_call && it.rng.bool()).then(|| [(); 6].map(|()| it.integer()));
        let (tag, shape) = (it.rng.bool().then_some(0), it.rng.bool().then(|| it.rng.u32(..2)));
        Self { tag, shape, steps: it.steps, result, call }
    }

    /// The same for another shape.
    pub fn sibling(&self) -> Self {
        Self { shape: self.shape.map(|shape| shape ^ 1), ..self.clone() }
    }

    /// `None` if it misses. A call gives the digest of its arguments.
    pub fn run(&self, arguments: [u64; 4], world: &mut World) -> Option<u64> {
        let shape = world.read(MEMORY / 2, Scalar::U32) as u32;
        if self.tag.is_some_and(|tag| arguments[1] & 1 != tag)
            || self.shape.is_some_and(|it| it != shape)
        {
            return None;
        }
        let mut results = Vec::new();
        let value = |results: &[u64], input| match input {
            Input::Argument(index) => arguments[usize::from(index)],
            Input::Constant(bits) | Input::Reference(bits) => bits,
            Input::Result(index) => results[index],
        };
        for step in &self.steps {
            let of = |input| value(&results, input);
            let locate = |place: Place| {
                let (index, length) =
                    place.index.map_or((0, 1), |(index, length)| (of(index), of(length)));
                let start = of(place.base).wrapping_add_signed(place.offset.into());
                let from_middle = start.wrapping_sub(arguments[0]) as usize;
                (index < length).then(|| {
                    from_middle.wrapping_add(
                        MEMORY / 2 + index as usize * usize::from(place.scalar.bytes()),
                    )
                })
            };
            let require = |holds: bool| holds.then_some(0);
            results.push(match *step {
                Step::Load(place) => world.read(locate(place)?, place.scalar),
                Step::Compute(left, operator, right) => compute(of(left), operator, of(right))?,
                Step::Compare(left, condition, right) => {
                    holds(of(left), condition, of(right)).into()
                }
                Step::Convert(input, conversion) => convert(of(input), conversion)?,
                Step::Require(left, condition, right) => {
                    require(holds(of(left), condition, of(right)))?
                }
                Step::RequireTag(input, mask, tag) => require(of(input) & mask == tag)?,
                Step::RequireOneOf(input, ref choices) => {
                    require(choices.iter().any(|&it| of(it) == of(input)))?
                }
                Step::Store(place, input) | Step::Publish(place, input) => {
                    world.write(locate(place)?, place.scalar, of(input));
                    0
                }
                Step::AddTo(place, input) => {
                    let at = locate(place)?;
                    world.write(
                        at,
                        place.scalar,
                        world.read(at, place.scalar).wrapping_add(of(input)),
                    );
                    0
                }
                Step::CallLeafIf(left, condition, right, passed) => {
                    world
                        .leaf_calls
                        .extend(holds(of(left), condition, of(right)).then(|| passed.map(of)));
                    0
                }
            });
        }
        let of = |input| value(&results, input);
        Some(self.call.map_or(of(self.result), |passed| digest(passed.map(of))))
    }

    pub fn case(&self, leaf: usize, callee: usize) -> Case {
        let case = self.tag.into_iter().fold(Case::new(), |case, tag| case.when_tag(1, 1, tag));
        let case = self.shape.into_iter().fold(case, |case, shape| case.when_field(0, 0, shape));
        case.then(|steps| {
            let mut results = Vec::new();
            for step in &self.steps {
                results.push(build(steps, step, &results, leaf));
            }
            match self.call {
                Some(passed) => steps.call(callee, &passed.map(|input| term(&results, input))),
                None => steps.give(term(&results, self.result)),
            }
        })
    }
}

fn term(results: &[Option<Term>], input: Input) -> Term {
    match input {
        Input::Argument(index) => Term::argument(index),
        Input::Constant(bits) => bits.into(),
        Input::Reference(bits) => Value::Reference(bits).into(),
        Input::Result(index) => results[index].unwrap(),
    }
}

fn build(steps: &mut Steps, step: &Step, results: &[Option<Term>], leaf: usize) -> Option<Term> {
    let of = |input| term(results, input);
    match *step {
        Step::Load(Place { base, offset, scalar, index: None }) => {
            return Some(steps.load(of(base), offset, scalar));
        }
        Step::Load(Place { base, offset, scalar, index: Some((index, length)) }) => {
            return Some(steps.load_element(of(base), offset, scalar, of(index), of(length)));
        }
        Step::Compute(left, operator, right) => {
            return Some(steps.compute(of(left), operator, of(right)));
        }
        Step::Compare(left, condition, right) => {
            return Some(steps.compare(of(left), condition, of(right)));
        }
        Step::Convert(input, conversion) => return Some(steps.convert(of(input), conversion)),
        Step::Require(left, condition, right) => steps.require(of(left), condition, of(right)),
        Step::RequireTag(input, mask, tag) => steps.require_tag(of(input), mask, tag),
        Step::RequireOneOf(input, ref choices) => {
            steps.require_one_of(of(input), choices.iter().map(|&it| of(it)))
        }
        Step::Store(Place { base, offset, scalar, index: Some((index, length)) }, value) => {
            steps.store_element(of(base), offset, scalar, of(index), of(length), of(value));
        }
        Step::Store(it, value) => steps.store(of(it.base), it.offset, it.scalar, of(value)),
        Step::Publish(it, value) => steps.publish(of(it.base), it.offset, it.scalar, of(value)),
        Step::AddTo(it, value) => steps.add_to(of(it.base), it.offset, it.scalar, of(value)),
        Step::CallLeafIf(left, condition, right, passed) => {
            steps.call_leaf_if(of(left), condition, of(right), leaf, passed.map(of));
        }
    }
    None
}
