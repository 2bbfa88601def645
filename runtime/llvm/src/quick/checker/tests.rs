//! The checker must notice each way in which an allocation can be wrong.

use super::check;
use crate::quick::allocate::{Allocation, Move, Place, Slot, Step, allocate};
use crate::quick::build::{Builder, Scalar};
use crate::quick::lir::{
    Binary, Call, Callee, Edge, Effect, Function, Kind, Op, Operand, Port, Relation,
};
use crate::quick::liveness::Liveness;
use crate::quick::order::Order;
use crate::quick::registers::{RAX, RegSet, X86_64};

/// A loop that collects, while it counts and two references change places.
fn sample() -> (Function, Allocation) {
    let mut build = Builder::default();
    let [entry, body, exit] = [(); 3].map(|()| build.new_block());
    build.start(entry);
    let kinds = [Kind::Reference, Kind::Reference, Kind::Integer];
    let parameters = kinds.map(|kind| build.temporary(kind));
    let received = [0, 1, 2].map(|at| Port::fixed(parameters[at], X86_64.integer_arguments[at]));
    build.function.push(Op::Receive, &[], &received);
    let phis = kinds.map(|kind| build.phi(kind, body));
    let edge = build.edge_with(body, &[0, 1, 2].map(|at| (phis[at], parameters[at])));
    build.jump(edge);

    build.start(body);
    let [first, second, count] = phis.map(Operand::Var);
    build.call(Call::new(Callee::Reserved(5), Effect::Collects), &[], &[]);
    let value = build.load(Scalar::WORD, first, 0, true);
    let less = build.word(Binary::Subtract, count, value);
    let is_done = build.compare(Relation::Equal, 64, less, Operand::ZERO);
    let again = build.edge_with(body, &[(phis[0], second), (phis[1], first), (phis[2], less)]);
    build.branch(is_done, Edge::to(exit), again);

    build.start(exit);
    build.function.push(Op::Return, &[Port::fixed(second, RAX)], &[]);
    build.end([]);

    let mut function = build.function;
    let order = Order::of(&function);
    let liveness = Liveness::of(&mut function, &order).unwrap();
    let allocation = allocate(&function, &order, &liveness, &X86_64);
    (function, allocation)
}

fn fault_after(damage: impl FnOnce(&mut Allocation)) -> String {
    let (function, mut allocation) = sample();
    assert_eq!(check(&function, &allocation, &X86_64), Ok(()));
    damage(&mut allocation);
    check(&function, &allocation, &X86_64).expect_err("the damage was not noticed")
}

#[test]
fn no_move_can_be_left_out() {
    let steps = sample().1.steps;
    let moves = Vec::from_iter((0..steps.len()).filter(|&at| matches!(steps[at], Step::Move(_))));
    assert!(moves.len() >= 5);
    for index in moves {
        fault_after(|allocation| _ = allocation.steps.remove(index));
    }
}

#[test]
fn a_root_that_is_left_out_is_noticed() {
    let fault = fault_after(|allocation| allocation.listed_by_call[0].end -= 1);
    assert!(fault.contains("does not find") || fault.contains("holds no reference"), "{fault}");
}

#[test]
fn a_root_that_holds_no_reference_is_noticed() {
    let fault = fault_after(|allocation| allocation.listed[0] = Slot::Spill(99));
    assert!(fault.contains("holds no reference"), "{fault}");

    let fault = fault_after(|allocation| {
        let number = Place::Register(X86_64.integer_arguments[2]);
        let stray = Move { to: Place::Slot(Slot::Root(0)), from: number };
        allocation.steps.insert(2, Step::Move(stray));
    });
    assert!(fault.contains("is put in the rooted area"), "{fault}");
}

#[test]
fn a_register_that_is_not_saved_for_the_caller_is_noticed() {
    let fault = fault_after(|allocation| allocation.saved = RegSet::NONE);
    assert!(fault.contains("is overwritten"), "{fault}");
}
