//! The layout of a patchable site.
//!
//! ```text
//!   start      gate                          tail         end
//!   | padding  | gate  ...inline body...     | call reg   |
//!                 |  closed: jumps to a stub or the way out
//!   way out:   reg = fallback; jump to tail
//! ```
//!
//! Only the gate changes while threads may be running the site. Every call is made by the tail,
//! so it returns to the site's end, where the stack map's record is.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use crate::encode::{self, Code, Exits, Host, Isa};
use crate::{Block, Case, CodeSpace, Error, Operands, Reach, Text, host};

/// How many of a site's cases can count their hits.
pub const COUNTERS: usize = 32;

/// What [`PatchSite::prepare`] needs to know.
#[derive(Debug)]
pub struct SiteSpec {
    /// The reserved bytes.
    pub text: Text,
    /// Its registers.
    pub operands: Operands,
    /// What the site calls when nothing matches.
    pub fallback: usize,
    /// Never change an instruction once the site is prepared: jump through a word of data instead.
    pub data_only: bool,
}

/// The state of the bytes between gate and tail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Body {
    Reachable,
    /// Closed off by this batch. A thread may still be finishing its way through.
    ClosedBy(u64),
}

/// A site in the gate layout. Dropping it frees its stubs, so its code must be dead by then.
#[derive(Debug)]
pub struct PatchSite {
    /// From the gate to the tail.
    pub(crate) text: Text,
    operands: Operands,
    way_out: Block,
    pub(crate) slot: Option<Block>,
    counters: Option<Box<Block>>,
    /// Its own stub, or a routine that it shares.
    pub(crate) stub: Option<Arc<Block>>,
    pub(crate) body: Body,
    pub(crate) displaced: bool,
}

impl PatchSite {
    /// The fewest reserved bytes that hold the layout at any address.
    pub fn smallest(data_only: bool) -> usize {
        let entry =
            if data_only { Host::JUMP_THROUGH } else { Host::gate_padding(4) + Host::BRANCH };
        entry + Host::TAIL.len()
    }

    /// Lays the site out, with its gate closed so that it calls its fallback.
    ///
    /// # Safety
    /// The bytes are a site that no thread can reach yet, and stay mapped while it is patched.
    pub unsafe fn prepare(space: &CodeSpace, spec: SiteSpec) -> Result<Self, Error> {
        let Range { start, end } = spec.text.addresses();
        let (needed, available) = (Self::smallest(spec.data_only), end - start);
        if available < needed {
            return Err(Error::DoesNotFit { needed, available });
        }
        let gate = start + if spec.data_only { 0 } else { Host::gate_padding(start) };
        let tail = end - Host::TAIL.len();
        let exits = Exits { operands: &spec.operands, tail, otherwise: 0 };
        let code = &mut Code::default();
        let way_out = place(space, start..end, code, |code, at| {
            encode::fallback::<Host>(code, at, spec.fallback, exits)
        })?;
        let near = Reach::anywhere().near(start..end, host::DATA_REACH);
        let slot = spec.data_only.then(|| space.data(8, 8, &near)).transpose()?;

        Host::pad_gate(code.restart(start), gate - start);
        match &slot {
            Some(slot) => {
                // SAFETY: the block is new.
                unsafe { slot.text().write(slot.start(), &way_out.start().to_ne_bytes()) }?;
                Host::jump_through(code, slot.start());
            }
            None => Host::branch(code, way_out.start(), false),
        }
        Host::nops(code, tail - start - code.bytes.len());
        code.put(Host::TAIL);
        // SAFETY: the caller's promise.
        unsafe { spec.text.write(start, &code.bytes) }?;
        let (text, operands) = (spec.text.part(gate..tail), spec.operands);
        Ok(Self {
            text,
            operands,
            way_out,
            slot,
            counters: None,
            stub: None,
            body: Body::ClosedBy(0),
            displaced: false,
        })
    }

    /// Its registers.
    pub fn operands(&self) -> &Operands {
        &self.operands
    }

    /// Jumping here, with the operands untouched, calls the fallback.
    pub fn way_out(&self) -> usize {
        self.way_out.start()
    }

    /// Words for its cases to count their hits in. They are made on first use, and last as long as it does.
    pub fn counters(&mut self, space: &CodeSpace) -> Result<&[AtomicU64; COUNTERS], Error> {
        // Half the reach, so that its stubs reach them too.
        let near = Reach::anywhere().near(self.text.addresses(), host::DATA_REACH / 2);
        let block = match self.counters.take() {
            Some(block) => block,
            None => space.data(8 * COUNTERS, 8, &near)?.into(),
        };
        // SAFETY: the block is aligned, writable data of that size, which only atomics and hits touch.
        Ok(unsafe { &*std::ptr::with_exposed_provenance(self.counters.insert(block).start()) })
    }

    /// What a stub that held only this case would be, if it were at the site's address.
    pub fn code_of(&self, case: &Case) -> Vec<u8> {
        let code = &mut Code::default();
        encode::stub::<Host>(code, self.text.addresses().start, &[case], &[], self.exits());
        std::mem::take(&mut code.bytes)
    }

    /// The address that its calls return to.
    pub fn end(&self) -> usize {
        self.text.addresses().end + Host::TAIL.len()
    }

    /// The addresses of its current stub.
    pub fn stub(&self) -> Option<Range<usize>> {
        self.stub.as_ref().map(|stub| stub.text().addresses())
    }

    /// Whether its program went to a stub only because a thread might have been in the body.
    /// Installing the program again later brings it inline.
    pub fn is_displaced(&self) -> bool {
        self.displaced
    }

    pub(crate) fn exits(&self) -> Exits<'_> {
        Exits {
            operands: &self.operands,
            tail: self.text.addresses().end,
            otherwise: self.way_out(),
        }
    }
}

/// Puts code, whose length does not depend on its address, in a new block within reach of `site`.
pub(crate) fn place(
    space: &CodeSpace,
    site: Range<usize>,
    code: &mut Code,
    emit: impl Fn(&mut Code, usize),
) -> Result<Block, Error> {
    emit(code, site.start);
    // Half the reach, so that a site's stubs also reach each other.
    let reach = Reach::anywhere().near(site, Host::REACH / 2);
    let block = space.code(code.bytes.len(), 16, &reach)?;
    emit(code, block.start());
    // SAFETY: the block is new, so nothing leads to it.
    unsafe { block.text().write(block.start(), &code.bytes) }?;
    Ok(block)
}
