//! The protocol for changing code that other threads are running.
//!
//! 1. A body or stub is written only while nothing leads to it and no thread can still be in it.
//! 2. Then one barrier makes every thread discard what it had fetched.
//! 3. Then each gate moves by one atomic store.
//! 4. What a gate led to is reused after a later barrier, once every thread has left it.
//!
//! With no other thread running, the steps collapse into a plain write.

use std::collections::VecDeque;
use std::sync::Arc;

use arrayvec::ArrayVec;

use crate::encode::{self, Code, Exits, Host, Isa};
use crate::readers::Readers;
use crate::site::{Body, place};
use crate::{
    Barrier, Block, Case, CodeSpace, Error, Mapping, PatchSite, Probe, Reader, Table, Text,
};

mod routines;
#[cfg(test)]
mod tests;

/// What a site does.
#[derive(Clone, Copy, Debug)]
pub enum Program<'a> {
    /// The first case or probe that matches; failing all, a call to the site's fallback. A case
    /// without guards comes after the probes.
    Cases(&'a [&'a Case], &'a [Probe<'a>]),
    /// Position-independent machine code that makes no call and runs off its end.
    Bytes(&'a [u8]),
}

/// The one writer of a set of sites. `&mut` access stands for the writer lock.
pub struct Patcher {
    space: CodeSpace,
    barrier: Barrier,
    readers: Readers,
    committed: u64,
    retired: VecDeque<(u64, Box<dyn Send>)>,
    routines: routines::Routines,
    code: Code,
    #[cfg(test)]
    log: Vec<tests::Event>,
}

impl Patcher {
    /// A patcher that puts its stubs in `space`.
    pub fn new(space: CodeSpace, barrier: Barrier) -> Self {
        Self {
            space,
            barrier,
            readers: Readers::default(),
            committed: 0,
            retired: VecDeque::new(),
            routines: Default::default(),
            code: Code::default(),
            #[cfg(test)]
            log: Vec::new(),
        }
    }

    /// Lets the current thread run the sites.
    pub fn add_reader(&mut self) -> Result<Arc<Reader>, Error> {
        // Earlier batches skipped the barrier if they had the code to themselves.
        self.barrier()?;
        Ok(self.readers.add_current())
    }

    /// Completes a [`Reader::enter`] of the current thread that said no.
    pub fn let_in(&mut self, reader: &Reader) {
        self.readers.let_in(reader);
        // It has missed the barriers since it was locked out.
        crate::os::serialize();
    }

    /// Forgets a reader.
    ///
    /// # Safety
    /// Its thread runs no site from now on.
    pub unsafe fn remove_reader(&mut self, reader: &Reader) {
        self.readers.remove(reader);
    }

    /// Forgets the readers of all other threads.
    ///
    /// # Safety
    /// They do not exist, as in the child of a `fork`.
    pub unsafe fn remove_other_readers(&mut self) {
        self.readers.remove_others();
    }

    /// Makes all code written so far, and all gates moved so far, visible to every thread. This is
    /// also a full memory barrier on each that may run a site before it next takes the writer lock.
    pub fn synchronize(&mut self) -> Result<(), Error> {
        if self.readers.any_other() {
            return self.barrier();
        }
        if self.space.mapping() == Mapping::Dual {
            crate::os::serialize();
        }
        Ok(())
    }

    /// How many retired stubs and tables wait for a thread to leave them.
    pub fn waiting(&self) -> usize {
        self.retired.len()
    }

    /// Begins a set of changes that share one barrier.
    #[inline]
    pub fn batch(&mut self) -> Batch<'_> {
        let alone = !self.readers.any_other();
        self.begin(alone)
    }

    /// As [`Patcher::batch`], but writes in place.
    ///
    /// # Safety
    /// No other reader is in any site or stub, or enters one, until the batch is committed.
    pub unsafe fn batch_while_stopped(&mut self) -> Batch<'_> {
        self.begin(true)
    }

    #[inline]
    fn begin(&mut self, alone: bool) -> Batch<'_> {
        let left = if alone { u64::MAX } else { self.readers.last_left_batch() };
        while self.retired.front().is_some_and(|(batch, _)| *batch <= left) {
            self.retired.pop_front();
        }
        Batch { patcher: self, alone, left, wrote: false, gates: Vec::new() }
    }

    fn barrier(&mut self) -> Result<(), Error> {
        self.readers.before_barrier();
        self.barrier.run()?;
        #[cfg(test)]
        self.log.push(tests::Event::Barrier);
        self.readers.after_barrier(self.committed);
        Ok(())
    }
}

/// Where a program went. With neither part, the site has only its fallback.
struct Encoded {
    /// Its inline body is in the patcher's buffer.
    has_body: bool,
    stub: Option<Arc<Block>>,
}

/// Changes that take effect, at the latest, when the batch is dropped.
pub struct Batch<'a> {
    patcher: &'a mut Patcher,
    alone: bool,
    /// No thread is in what this batch or an earlier one retired.
    left: u64,
    wrote: bool,
    gates: Vec<(Text, ArrayVec<u8, 8>)>,
}

impl Batch<'_> {
    /// Makes `site` run `program`. On an error it is unchanged.
    ///
    /// # Safety
    /// The site's code is mapped and the site outlives the batch. Only this patcher changes it, and
    /// only its readers run it, between [`Reader::enter`] and [`Reader::leave`]. The program is
    /// right for whatever reaches the site, and its tables outlive its use. The batch is dropped,
    /// not leaked.
    pub unsafe fn install(
        &mut self,
        site: &mut PatchSite,
        program: Program<'_>,
    ) -> Result<(), Error> {
        let body_is_free =
            self.alone || matches!(site.body, Body::ClosedBy(batch) if batch <= self.left);
        let may_inline = body_is_free && site.slot.is_none();
        let Encoded { has_body, stub } = match program {
            Program::Cases(cases, probes) => self.encode_cases(site, cases, probes, may_inline)?,
            Program::Bytes(bytes) => self.encode_bytes(site, bytes, may_inline)?,
        };
        let code = &mut self.patcher.code;
        let start = site.text.addresses().start;
        let destination = stub.as_deref().map_or(site.way_out(), Block::start);
        if let Some(slot) = &site.slot {
            let word = slot.text().part(slot.start()..slot.start() + 8);
            self.gates.push((word, destination.to_ne_bytes().into()));
        } else {
            if !has_body {
                Host::branch(code.restart(start), destination, false);
            }
            let (gate, body) = code.bytes.split_at(Host::BRANCH);
            if self.alone {
                // SAFETY: no other thread is running, and this one is here.
                unsafe { site.text.write(start, &code.bytes) }?;
            } else {
                // SAFETY: there is a body only if the gate is closed and every thread has left it.
                unsafe { site.text.write(start + Host::BRANCH, body) }?;
                self.gates.push((
                    site.text.part(start..start + Host::BRANCH),
                    gate.iter().copied().collect(),
                ));
            }
        }
        self.wrote |= self.alone || has_body || stub.is_some();
        #[cfg(test)]
        self.patcher.log.extend((has_body || stub.is_some()).then_some(tests::Event::Write));

        site.displaced = stub.is_some() && !body_is_free && site.slot.is_none();
        if has_body {
            site.body = Body::Reachable;
        } else if site.body == Body::Reachable {
            site.body = Body::ClosedBy(if self.alone { 0 } else { self.patcher.committed + 1 });
        }
        if let Some(old) = std::mem::replace(&mut site.stub, stub) {
            self.retire(old);
        }
        Ok(())
    }

    fn encode_cases(
        &mut self,
        site: &PatchSite,
        cases: &[&Case],
        probes: &[Probe<'_>],
        may_inline: bool,
    ) -> Result<Encoded, Error> {
        let Patcher { code, space, routines, .. } = &mut *self.patcher;
        let (room, exits) = (site.text.addresses(), site.exits());
        // A stub may be further away than the way out, and need a longer branch.
        let far = room.start + (1 << 20);
        let probe_front = |code: &mut Code, otherwise: usize| {
            encode::front_body::<Host>(code, room.start, probes, Exits { otherwise, ..exits })
                && code.bytes.len() <= room.len()
        };
        if may_inline && cases.is_empty() && probe_front(code, far) {
            let stub = place(space, room.clone(), code, |code, at| {
                encode::stub::<Host>(code, at, &[], probes, exits)
            })?;
            let has_body = probe_front(code, stub.start());
            return Ok(Encoded { has_body, stub: Some(stub.into()) });
        }
        let call_routine = |code: &mut Code, routine: usize| {
            encode::routine_body::<Host>(code, room.start, routine, probes, exits)
                && code.bytes.len() <= room.len()
        };
        if may_inline && cases.is_empty() && call_routine(code, room.start) {
            encode::routine::<Host>(code, probes, exits);
            let routine = routines.place(space, room.clone(), &code.bytes)?;
            let has_body = call_routine(code, routine.start());
            return Ok(Encoded { has_body, stub: Some(routine) });
        }
        let mut fits = |count: &usize| {
            let overflows = *count < cases.len() || !probes.is_empty();
            let otherwise = if overflows { far } else { exits.otherwise };
            encode::body::<Host>(code, room.start, &cases[..*count], Exits { otherwise, ..exits });
            code.bytes.len() <= room.len()
        };
        let most = if may_inline { encode::before_probes(cases, probes) } else { 0 };
        let inline = (1..=most).rev().find(|count| fits(count)).unwrap_or(0);
        let (inline, rest) = cases.split_at(inline);
        if rest.is_empty() && probes.is_empty() {
            return Ok(Encoded { has_body: !inline.is_empty(), stub: None });
        }
        let stub = place(space, room.clone(), code, |code, at| {
            encode::stub::<Host>(code, at, rest, probes, exits)
        })?;
        if !inline.is_empty() {
            encode::body::<Host>(
                code,
                room.start,
                inline,
                Exits { otherwise: stub.start(), ..exits },
            );
        }
        Ok(Encoded { has_body: !inline.is_empty(), stub: Some(stub.into()) })
    }

    fn encode_bytes(
        &mut self,
        site: &PatchSite,
        bytes: &[u8],
        may_inline: bool,
    ) -> Result<Encoded, Error> {
        let Patcher { code, space, .. } = &mut *self.patcher;
        let (room, exits) = (site.text.addresses(), site.exits());
        if cfg!(target_arch = "aarch64") && !bytes.len().is_multiple_of(4) {
            return Err(Error::Unsuitable(format!(
                "{} bytes are not whole instructions",
                bytes.len()
            )));
        }
        // Checked even if a stub would do, so that the outcome never depends on other threads.
        let overhead = Host::BRANCH + Host::SKIP_TAIL;
        let available = room.len().saturating_sub(overhead);
        if bytes.len() + overhead > room.len() {
            return Err(Error::DoesNotFit { needed: bytes.len(), available });
        }
        if may_inline {
            encode::raw_body::<Host>(code, room.start, bytes, exits);
            return Ok(Encoded { has_body: true, stub: None });
        }
        let stub =
            place(space, room, code, |code, at| encode::raw_stub::<Host>(code, at, bytes, exits))?;
        Ok(Encoded { has_body: false, stub: Some(stub.into()) })
    }

    /// Adds a key that the table does not have.
    pub fn insert(&mut self, table: &mut Table, key: u64, words: [u64; 3]) {
        if let Some(old) = table.insert(key, words, self.left) {
            self.retire(old);
        }
    }

    /// Removes a key that the table has. No lookup finds it after the next barrier.
    pub fn remove(&mut self, table: &mut Table, key: u64) {
        let batch = if self.alone { 0 } else { self.patcher.committed + 1 };
        table.remove(key, batch);
    }

    /// Drops `garbage` once no thread can be in code that this batch or an earlier one closed off.
    pub fn retire(&mut self, garbage: impl Send + 'static) {
        if !self.alone {
            self.patcher.retired.push_back((self.patcher.committed + 1, Box::new(garbage)));
            // Nothing is freed without a barrier, so there has to be one now and then.
            self.wrote |= self.patcher.retired.len().is_multiple_of(64);
        }
    }

    /// Where it puts stubs.
    pub fn space(&self) -> &CodeSpace {
        &self.patcher.space
    }

    fn commit(&mut self) -> Result<(), Error> {
        if self.wrote {
            self.patcher.synchronize()?;
        }
        for (gate, bytes) in &self.gates {
            // SAFETY: `install`'s caller keeps the site mapped, and `&mut Patcher` is the writer lock.
            unsafe { gate.store_atomically(bytes) }?;
            #[cfg(test)]
            self.patcher.log.push(tests::Event::Gate);
        }
        self.patcher.committed += 1;
        Ok(())
    }
}

impl Drop for Batch<'_> {
    #[inline]
    fn drop(&mut self) {
        // The barrier worked when the readers were added, and the pages could be written when the
        // sites were prepared. If that has changed, sites would run code that is about to be freed.
        if let Err(error) = self.commit() {
            eprintln!("stackmap: cannot finish patching live code: {error}");
            std::process::abort();
        }
    }
}
