//! Code that is in memory and relocated, whoever put it there.

use std::ops::Range;

use stackmap_patcher::{Block, Text};

/// The slices are valid for as long as the image is: it owns their blocks, or the VM has promised.
#[derive(Debug, Default)]
pub(crate) struct Image {
    /// In order of address.
    pub(crate) text: Vec<Text>,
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

    /// How many bytes can be read from `address` on.
    pub(crate) fn room_at(&self, address: usize) -> usize {
        self.readable
            .iter()
            .find(|range| range.contains(&address))
            .map_or(0, |range| range.end - address)
    }
}
