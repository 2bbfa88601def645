//! Polls and stack checks: each is a test, and a call to the runtime that is seldom made.

use stackmap_parser::sites::{Role, STACK_CHECK, SiteKind, UNGUARDED_LOOP};

use super::function::Decoder;
use crate::check::Facts;
use crate::contract::{self, DEFAULT_ID};
use crate::error::Result;
use crate::ir::Block;
use crate::passes::{exceptions, polls};
use crate::quick::build::{Condition, Parts, Scalar};
use crate::quick::lir::{Binary, Edge, Kind, Need, Op, Operand, Pointer, Relation};
use crate::table::Entry;

impl<'m> Decoder<'_, 'm> {
    /// Adds those that the options ask for, and finds the loops that need polls.
    pub(super) fn add_checks_on_entry(&mut self) -> Result<()> {
        let options = self.unit.settings.options;
        if !self.has_collector || self.source.attributes().has(contract::LEAF) {
            return Ok(());
        }
        if options.stack_checks && self.calls.values().any(|call| call.class.may_reenter()) {
            self.check_stack()?;
        }
        if options.polls {
            self.latches.extend(polls::latches_without_polls(self.source));
            let entry = self.source.entry();
            if !polls::has_poll(entry) {
                self.automatic_poll(entry, false)?;
            }
        }
        Ok(())
    }

    /// Runs what `rarely` builds if the condition holds.
    fn when(
        &mut self,
        condition: Condition,
        rarely: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let [detour, next] = [self.build.new_cold_block(), self.build.new_block()];
        self.build.branch(condition, Edge::to(detour), Edge::to(next));
        self.build.start(detour);
        rarely(self)?;
        self.build.jump(Edge::to(next));
        self.build.start(next);
        Ok(())
    }

    fn check_stack(&mut self) -> Result<()> {
        let words = Operand::Symbol(self.unit.object.stack_limit()?, 0);
        let build = &mut self.build;
        let distance = build.load(Scalar::WORD, words, 0, true);
        let thread = build.compute(Op::Read(Pointer::Thread), Kind::Integer, []);
        let address = build.offset(Kind::Integer, thread, distance);
        let limit = build.load(Scalar::WORD, address, 0, true);
        let forced = build.load(Scalar::WORD, words, 8, true);
        let limit = build.word(Binary::Or, limit, forced);
        let depth = build.compute(Op::Read(Pointer::Stack), Kind::Integer, []);
        let is_too_deep = build.compare(Relation::Below, 64, depth, limit);
        self.when(is_too_deep, |decoder| {
            decoder.call_runtime(STACK_CHECK, None);
            Ok(())
        })
    }

    fn must_stop(&mut self) -> Result<Condition> {
        let word = Operand::Symbol(self.unit.object.poll_word()?, 0);
        let word = self.build.load(Scalar::integer(32), word, 0, true);
        Ok(self.build.compare(Relation::Equal, 32, word, Operand::ZERO).negated())
    }

    /// Tells a checking runtime of a loop that would run on after its code is invalidated.
    fn mark_if_unguarded(&mut self, entry: &mut Entry, block: Block<'m>) {
        if !entry.has_state
            && self
                .unguarded
                .get_or_insert_with(|| polls::unguarded_blocks(self.source))
                .contains(&block)
        {
            entry.name = UNGUARDED_LOOP.into();
        }
    }

    pub(super) fn explicit_poll(&mut self, poll: &Facts<'m>) -> Result<Parts> {
        let must_stop = self.must_stop()?;
        self.when(must_stop, |decoder| {
            let mut entry = decoder.entry(poll, SiteKind::Statepoint, Role::Poll);
            let values = decoder.record_bundle(poll, Need::Memory, &mut entry)?;
            decoder.mark_if_unguarded(&mut entry, poll.block());
            decoder.leave_to_runtime(entry, 0, &values);
            Ok(())
        })?;
        Ok(Parts::new())
    }

    pub(super) fn poll_if_latch(&mut self, block: Block<'m>) -> Result<()> {
        if !self.latches.contains(&block) {
            return Ok(());
        }
        // The loop may be inside a `try`, whose landing pad a throw from here would pass by.
        self.automatic_poll(block, exceptions::catches(self.source))
    }

    fn automatic_poll(&mut self, block: Block<'m>, defers_interrupts: bool) -> Result<()> {
        let mut entry =
            Entry { defers_interrupts, ..Entry::new(DEFAULT_ID, SiteKind::Statepoint, Role::Poll) };
        self.mark_if_unguarded(&mut entry, block);
        let must_stop = self.must_stop()?;
        self.when(must_stop, |decoder| {
            decoder.leave_to_runtime(entry, 0, &[]);
            Ok(())
        })
    }
}
