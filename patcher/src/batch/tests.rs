//! No processor reliably shows a missing barrier, so these check the recorded order of the steps.

use std::sync::Arc;

use super::Patcher;
use crate::{
    Barrier, Block, Case, CodeSpace, Error, Mapping, Operands, Outcome, PatchSite, Program, Reach,
    Reader, SiteSpec,
};
use Event::{Barrier as Fence, Gate, Write};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Event {
    Write,
    Barrier,
    Gate,
}

const SITE_BYTES: usize = 64;

/// Two sites that nothing runs, and their patcher.
struct Rig {
    patcher: Patcher,
    sites: [PatchSite; 2],
    space: CodeSpace,
    block: Block,
}

impl Rig {
    fn new(data_only: bool) -> Self {
        let space = CodeSpace::new(Mapping::Dual, 4096);
        let block = space.code(2 * SITE_BYTES, 16, &Reach::anywhere()).unwrap();
        let sites = [block.start(), block.start() + SITE_BYTES].map(|start| {
            let text = block.text().part(start..start + SITE_BYTES);
            let spec = SiteSpec { text, operands: Operands::default(), fallback: 1, data_only };
            // SAFETY: nothing runs the block, and the rig keeps it.
            unsafe { PatchSite::prepare(&space, spec) }.unwrap()
        });
        Self { patcher: Patcher::new(space.clone(), Barrier::detect()), sites, space, block }
    }

    /// Adds a reader for another thread, which the test then speaks for.
    fn other_reader(&mut self) -> Arc<Reader> {
        let add = || self.patcher.add_reader().unwrap();
        let reader = std::thread::scope(|scope| scope.spawn(add).join().unwrap());
        assert_eq!(self.events(), [Fence]);
        reader
    }

    /// Makes the first `count` sites call `target`, in one batch.
    fn install(&mut self, count: usize, target: usize) -> Result<(), Error> {
        let case = Case { outcome: Outcome::Call(target), ..Case::default() };
        let mut batch = self.patcher.batch();
        self.sites[..count].iter_mut().try_for_each(|site| {
            // SAFETY: nothing runs the sites.
            unsafe { batch.install(site, Program::Cases(&[&case], &[])) }
        })
    }

    fn events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.patcher.log)
    }

    /// The first site's gate and body.
    fn bytes(&self) -> (Vec<u8>, Vec<u8>) {
        // SAFETY: the rig keeps the block, and only this thread writes to it.
        let (gate, body) = unsafe { self.sites[0].text.bytes() }.split_at(crate::host::BRANCH);
        (gate.to_vec(), body.to_vec())
    }
}

#[test]
fn one_barrier_parts_all_writes_from_all_gates() {
    for data_only in [false, true] {
        let mut rig = Rig::new(data_only);
        rig.other_reader();
        // The first time goes inline if it may, and the second to stubs.
        for target in [2, 3] {
            rig.install(2, target).unwrap();
            assert_eq!(rig.events(), [Write, Write, Fence, Gate, Gate]);
        }
    }
}

#[test]
fn a_gate_stays_closed_until_its_batch_ends() {
    let mut rig = Rig::new(false);
    rig.other_reader();
    let (closed, empty) = rig.bytes();
    let (text, case) = (rig.sites[0].text, Case { outcome: Outcome::Call(2), ..Case::default() });
    let mut batch = rig.patcher.batch();
    // SAFETY: nothing runs the site, and only this thread writes to it.
    let during = unsafe {
        batch.install(&mut rig.sites[0], Program::Cases(&[&case], &[])).unwrap();
        text.bytes().to_vec()
    };
    drop(batch);
    let (open, body) = rig.bytes();
    assert!(open != closed && body != empty);
    assert_eq!(during, [closed, body].concat());
}

#[test]
fn a_lone_thread_skips_the_barrier_and_a_newcomer_makes_up_for_it() {
    let mut rig = Rig::new(false);
    rig.patcher.add_reader().unwrap();
    rig.events();
    for target in [2, 3] {
        rig.install(1, target).unwrap();
        assert_eq!((rig.events(), rig.sites[0].stub()), (vec![Write], None));
    }
    let other = rig.other_reader();
    assert!(!rig.patcher.batch().alone);
    // SAFETY: its thread has ended.
    unsafe { rig.patcher.remove_reader(&other) };
    assert!(rig.patcher.batch().alone);
}

#[test]
fn a_body_is_not_rewritten_while_a_thread_may_be_in_it() {
    let mut rig = Rig::new(false);
    let reader = rig.other_reader();
    rig.install(1, 2).unwrap();
    let (_, body) = rig.bytes();
    assert!(reader.enter());
    for target in 3..8 {
        rig.install(1, target).unwrap();
        assert!(rig.sites[0].is_displaced());
        assert_eq!(rig.bytes().1, body);
    }
    reader.leave();
    rig.install(1, 8 << 40).unwrap();
    assert!(!rig.sites[0].is_displaced() && rig.sites[0].stub().is_none());
    assert_ne!(rig.bytes().1, body);
}

#[test]
fn a_body_is_not_rewritten_until_a_barrier_follows_its_closing() {
    let mut rig = Rig::new(false);
    rig.other_reader();
    rig.install(1, 2).unwrap();
    rig.install(1, 3).unwrap();
    // The reader looks idle, but it may have entered and run the old gate with its note unseen.
    rig.install(1, 4).unwrap();
    assert!(rig.sites[0].is_displaced());
    rig.install(1, 5).unwrap();
    assert!(!rig.sites[0].is_displaced());
}

#[test]
fn stubs_are_freed_only_once_every_thread_has_left_them() {
    let mut rig = Rig::new(true);
    let reader = rig.other_reader();
    rig.install(1, 2).unwrap();
    let with_one_stub = rig.space.used();
    assert!(reader.enter());
    (3..8).for_each(|target| rig.install(1, target).unwrap());
    assert_eq!(rig.patcher.waiting(), 5);

    reader.leave();
    drop(rig.patcher.batch());
    assert_eq!(rig.patcher.waiting(), 1, "no barrier has followed the last gate");
    rig.patcher.synchronize().unwrap();
    // A thread that enters now cannot reach any of them.
    assert!(reader.enter());
    drop(rig.patcher.batch());
    assert_eq!((rig.patcher.waiting(), rig.space.used()), (0, with_one_stub));
}

#[test]
fn a_site_that_may_only_change_data_keeps_its_instructions() {
    let mut rig = Rig::new(true);
    let before = rig.bytes();
    rig.install(1, 2).unwrap();
    assert_eq!(rig.bytes(), before);
    let slot = rig.sites[0].slot.as_ref().unwrap().text();
    // SAFETY: the site keeps its slot, and only this thread writes to it.
    assert_eq!(unsafe { &slot.bytes()[..8] }, rig.sites[0].stub().unwrap().start.to_ne_bytes());
}

#[test]
fn a_failed_install_leaves_the_site_as_it_was() {
    let mut rig = Rig::new(false);
    rig.other_reader();
    rig.install(1, 2).unwrap();
    let (before, _) = (rig.bytes(), rig.events());
    let near = Reach::anywhere().near(rig.block.text().addresses(), crate::host::REACH);
    let _rest = rig.space.code(4096 - rig.space.used(), 16, &near).unwrap();
    assert!(matches!(rig.install(1, 3), Err(Error::OverLimit { .. })));
    assert_eq!((rig.bytes(), rig.events(), rig.sites[0].stub()), (before, vec![], None));
}

#[test]
fn an_idle_thread_is_locked_out_until_it_asks() {
    let mut rig = Rig::new(false);
    let reader = rig.other_reader();
    (2..8).for_each(|target| rig.install(1, target).unwrap());
    rig.events();
    rig.install(1, 8).unwrap();
    assert_eq!(rig.events(), [Write]);

    assert!(!reader.enter());
    rig.patcher.let_in(&reader);
    for target in 9..20 {
        rig.install(1, target).unwrap();
        assert_eq!(rig.events(), [Write, Fence, Gate]);
    }
}
