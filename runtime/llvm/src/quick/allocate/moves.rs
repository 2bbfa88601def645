//! Puts moves that happen all at once into an order that overwrites nothing too soon.

use super::{Move, Place, Slot, Step};
use crate::quick::registers::{Reg, Registers};

#[derive(Clone, Copy, Default)]
struct Traffic {
    /// How many of the moves that are left read the place.
    readers: u32,
    /// The one that writes it.
    writer: Option<u32>,
}

pub(super) struct Shuffler {
    /// Breaks cycles. The encoder needs the integer scratch register to go from slot to slot.
    spare: Place,
    moves: Vec<Move>,
    /// By [`number_of`] a place. It is all default between shuffles.
    traffic: Vec<Traffic>,
}

fn number_of(place: Place) -> Option<usize> {
    match place {
        Place::Register(register) => Some(register.index()),
        Place::Slot(Slot::Spill(number)) => Some(Reg::COUNT + 2 * number as usize),
        Place::Slot(Slot::Root(number)) => Some(Reg::COUNT + 2 * number as usize + 1),
        Place::Constant(_) => None,
    }
}

impl Shuffler {
    pub(super) fn new(registers: &Registers) -> Self {
        let spare = Place::Register(registers.float_scratch);
        Self { spare, moves: Vec::new(), traffic: vec![Traffic::default(); Reg::COUNT] }
    }

    fn traffic(&mut self, place: Place) -> Option<&mut Traffic> {
        let number = number_of(place)?;
        if number >= self.traffic.len() {
            self.traffic.resize(number + 1, Traffic::default());
        }
        Some(&mut self.traffic[number])
    }

    /// No two moves have the same destination.
    pub(super) fn add(&mut self, to: Place, from: Place) {
        if to == from {
            return;
        }
        let index = self.moves.len() as u32;
        self.moves.push(Move { to, from });
        self.traffic(to).expect("it is no constant").writer = Some(index);
        if let Some(source) = self.traffic(from) {
            source.readers += 1;
        }
    }

    pub(super) fn finish(&mut self, steps: &mut Vec<Step>) {
        for index in 0..self.moves.len() {
            self.make_chain(self.moves[index].to, steps);
        }
        // Only cycles are left, in which each place has one reader.
        for index in 0..self.moves.len() {
            let from = self.moves[index].from;
            if self.traffic(self.moves[index].to).is_some_and(|it| it.writer.is_some()) {
                steps.push(Step::Move(Move { to: self.spare, from }));
                self.moves[index].from = self.spare;
                self.traffic(self.spare).expect("it is a register").readers += 1;
                self.traffic(from).expect("it is in a cycle").readers -= 1;
                self.make_chain(from, steps);
            }
        }
        self.moves.clear();
    }

    /// Writes `place` if nothing still has to read it, then the place that it read, and so on.
    fn make_chain(&mut self, mut place: Place, steps: &mut Vec<Step>) {
        while let Some(traffic) = self.traffic(place).filter(|traffic| traffic.readers == 0)
            && let Some(index) = traffic.writer.take()
        {
            let next = self.moves[index as usize];
            steps.push(Step::Move(next));
            if let Some(source) = self.traffic(next.from) {
                source.readers -= 1;
            }
            place = next.from;
        }
    }
}
