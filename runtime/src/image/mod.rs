//! Code that is in memory and relocated, whoever put it there: our loader, the dynamic linker or
//! another JIT.
//!
//! Invariants: an [`Image`] is only read here, never made reachable, and every range that it lists
//! is mapped for as long as it lives.

mod cfi;
mod jit;
mod landing_pads;
mod linked;
pub(crate) mod loader;
mod perf;

use std::ops::Range;

use stackmap_patcher::{Block, Text};

use crate::error::{Result, error};
pub(crate) use cfi::{Cfi, Extent, Rule, Step, UNREAD_EXTENSIONS};
pub(crate) use jit::jit_image;
pub(crate) use landing_pads::LandingPads;
pub(crate) use linked::Linked;
pub(crate) use perf::Profiler;

/// The slices are valid for as long as the image is: it owns their blocks, or the VM has promised.
#[derive(Debug, Default)]
pub(crate) struct Image {
    /// In order of address.
    pub(crate) text: Vec<Text>,
    /// Its variables, where other code that is linked to them must keep it.
    pub(crate) data: Vec<Range<usize>>,
    /// What the site table's pointers may point into.
    pub(crate) readable: Vec<Range<usize>>,
    /// Tables back to back. Those that a site table points at may be left out.
    pub(crate) stack_maps: &'static [u8],
    /// Runs of ELF notes, some of which are site tables.
    pub(crate) notes: Vec<&'static [u8]>,
    pub(crate) eh_frame: &'static [u8],
    pub(crate) symbols: Vec<Symbol>,
    /// The addresses outside it that it was linked to.
    pub(crate) imports: Vec<usize>,
    /// Where each section of our own object went, for a debugger.
    pub(crate) section_addresses: Vec<(usize, usize)>,
    /// Empty if someone else mapped it.
    pub(crate) blocks: Vec<Block>,
}

#[derive(Debug)]
pub(crate) struct Symbol {
    pub(crate) name: Box<str>,
    pub(crate) address: usize,
    pub(crate) size: usize,
    pub(crate) is_function: bool,
}

impl Image {
    pub(crate) fn is_foreign(&self) -> bool {
        self.blocks.is_empty()
    }

    /// Those addresses, if they are all code.
    pub(crate) fn code_at(&self, addresses: Range<usize>) -> Option<Text> {
        let before = self.text.partition_point(|text| text.addresses().start <= addresses.start);
        let text = self.text[..before].last()?;
        (addresses.start <= addresses.end && addresses.end <= text.addresses().end)
            .then(|| text.part(addresses))
    }

    fn has_stack_maps(&self) -> bool {
        !self.notes.is_empty() || !self.stack_maps.is_empty()
    }

    /// The table at these addresses, if they can all be read. It is valid while the image is.
    fn bytes(&self, table: Range<usize>) -> Option<&'static [u8]> {
        let is_readable = self.room_at(table.start) >= table.len().max(1);
        // SAFETY: what an image lists as readable is mapped, and nothing writes a table.
        is_readable.then(|| unsafe { mapped_bytes(table) })
    }

    /// How many bytes can be read from `address` on.
    pub(crate) fn room_at(&self, address: usize) -> usize {
        self.readable
            .iter()
            .find(|range| range.contains(&address))
            .map_or(0, |range| range.end - address)
    }
}

/// # Safety
/// The range is readable for as long as the slice is used, and what is read of it is not written.
pub(crate) unsafe fn mapped_bytes(range: Range<usize>) -> &'static [u8] {
    let start = std::ptr::with_exposed_provenance(range.start);
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(start, range.len()) }
}

/// Pages keep the protection that their owner gave them.
fn foreign_text(code: Range<usize>, is_writable: bool, guarded: &[Range<usize>]) -> Text {
    let is_guarded = guarded.iter().any(|pages| pages.contains(&code.start));
    if is_writable { Text::writable(code) } else { Text::foreign(code).guarded(is_guarded) }
}

/// Stops a file from costing far more than its size by naming the same bytes over and over.
struct Budget {
    left: usize,
    excess: &'static str,
}

impl Budget {
    /// Linkers let one name be the end of another, so names add up to more than their table.
    fn for_names(file_len: usize) -> Self {
        let excess = "its names overlap far too much; the string table is damaged";
        Self { left: 8 * file_len, excess }
    }

    fn spend(&mut self, amount: usize) -> Result<()> {
        self.left =
            self.left.checked_sub(amount).ok_or_else(|| error!(BadCode, "{}", self.excess))?;
        Ok(())
    }
}
