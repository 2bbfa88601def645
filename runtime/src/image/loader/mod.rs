//! Puts a relocatable object into code memory.

mod plan;
mod relocation;
pub(crate) mod thread_local;

use std::ptr::with_exposed_provenance;

use stackmap_parser::sites;
use stackmap_patcher::{Block, CodeSpace, Error as PatcherError, Reach, host};

use crate::arch;
use crate::error::{Error, Result, bail};
use crate::image::{self, Image};
use plan::{Address, Part, Plan};
pub(super) use relocation::MACHINE;
use relocation::{Field, Origin, Recipe, Referent};

const STACK_MAPS: &str = ".llvm_stackmaps";
const EH_FRAME: &str = ".eh_frame";
/// Half of what code reaches, so that the data and the poll word also reach each other.
const NEARBY: usize = host::DATA_REACH / 2;

/// What an object may refer to outside itself.
pub(crate) struct Host<'a> {
    pub(crate) symbol: &'a dyn Fn(&str) -> Option<usize>,
    pub(crate) thread_local: &'a dyn Fn(&str) -> Option<Result<usize, &'static str>>,
    pub(crate) poll_word: &'a dyn Fn(&Reach) -> Result<usize>,
}

struct Placement {
    code: usize,
    data: usize,
    poll_word: usize,
}

impl Placement {
    fn address(&self, address: Address) -> usize {
        match address {
            Address::Within(Part::Code, offset) => self.code.wrapping_add(offset),
            Address::Within(Part::Data, offset) => self.data.wrapping_add(offset),
            Address::Absolute(number) | Address::ThreadLocal(number) => number,
            Address::PollWord => self.poll_word,
        }
    }
}

pub(crate) fn load(object: &[u8], space: &CodeSpace, host: &Host<'_>) -> Result<Image> {
    let plan = Plan::new(object, host)?;
    // If no place suits every relocation, any will do: one of them then fails, and is named.
    let mut reach = reach_of(&plan);
    let mut allocated = allocate(&plan, space, &reach);
    if matches!(allocated, Err(PatcherError::OutOfReach)) {
        reach = Reach::anywhere();
        allocated = allocate(&plan, space, &reach);
    }
    let (code, data) = allocated.map_err(Error::from_patcher)?;
    let near = reach.near(code.text().addresses(), NEARBY);
    let polls = plan.symbols.iter().any(|symbol| symbol.address == Some(Address::PollWord));
    let poll_word = if polls { (host.poll_word)(&near)? } else { 0 };
    let placement = Placement { code: code.start(), data: data.start(), poll_word };

    let mut code_bytes = Vec::new();
    plan::reserve(&mut code_bytes, plan.code.len)?;
    code_bytes.resize(plan.code.len, 0);
    // SAFETY: the block is new, writable, zeroed and at least this long.
    let data_bytes = unsafe {
        std::slice::from_raw_parts_mut(
            std::ptr::with_exposed_provenance_mut(data.start()),
            plan.data.len,
        )
    };
    link(&plan, &placement, &mut code_bytes, data_bytes)?;
    // SAFETY: the block is new.
    unsafe { code.text().write(code.start(), &code_bytes) }.map_err(Error::from_patcher)?;

    let table = |name: &str| -> &'static [u8] {
        let Some(section) = plan.sections.values().find(|section| section.name == name) else {
            return &[];
        };
        // SAFETY: the section is in the data block, which the image owns and nothing writes it again.
        unsafe {
            std::slice::from_raw_parts(
                with_exposed_provenance(data.start() + section.offset),
                section.bytes.len(),
            )
        }
    };
    let symbols =
        plan.symbols.iter().filter(|symbol| symbol.is_function || symbol.is_exported).filter_map(
            |symbol| {
                let address = placement.address(symbol.address?);
                Some(image::Symbol {
                    name: symbol.name.into(),
                    address,
                    size: symbol.size,
                    is_function: symbol.is_function,
                })
            },
        );
    let imports = plan.symbols.iter().filter_map(|symbol| match symbol.address {
        Some(Address::Absolute(address)) => Some(address),
        _ => None,
    });
    let sections = plan.sections.iter().map(|(&index, section)| {
        (index, placement.address(Address::Within(section.part, section.offset)))
    });
    Ok(Image {
        text: vec![code.text()],
        data: vec![data.text().addresses()],
        readable: vec![code.text().addresses(), data.text().addresses()],
        stack_maps: table(STACK_MAPS),
        notes: vec![table(sites::SECTION_NAME)],
        eh_frame: table(EH_FRAME),
        symbols: symbols.collect(),
        imports: imports.collect(),
        section_addresses: sections.collect(),
        blocks: vec![code, data],
    })
}

/// The blocks for the code and the data, within reach of each other.
fn allocate(
    plan: &Plan<'_>,
    space: &CodeSpace,
    reach: &Reach,
) -> Result<(Block, Block), PatcherError> {
    let near = |block: &Block| reach.clone().near(block.text().addresses(), NEARBY);
    let code = space.module_code(plan.code.len, plan.code.align, reach)?;
    match space.data(plan.data.len, plan.data.align, &near(&code)) {
        Ok(data) => return Ok((code, data)),
        Err(PatcherError::OutOfReach) => drop(code),
        Err(error) => return Err(error),
    }
    // Other data has filled the addresses around the usual place for code. So the code follows.
    let data = space.data(plan.data.len, plan.data.align, reach)?;
    Ok((space.module_code(plan.code.len, plan.code.align, &near(&data))?, data))
}

/// Where code that is not position-independent has to be.
fn reach_of(plan: &Plan<'_>) -> Reach {
    plan.fixups.iter().fold(Reach::anywhere(), |reach, fixup| match (fixup.recipe, fixup.target) {
        (
            Recipe(Referent::Symbol, Origin::Place | Origin::Page, field),
            Address::Absolute(address),
        ) if field != Field::Word64 => reach.near(address..address, NEARBY),
        (
            Recipe(_, Origin::Zero, Field::Signed32 | Field::Unsigned32),
            Address::Within(..) | Address::PollWord,
        ) => reach.near(NEARBY..NEARBY, NEARBY),
        _ => reach,
    })
}

fn link(plan: &Plan<'_>, placement: &Placement, code: &mut [u8], data: &mut [u8]) -> Result<()> {
    let put =
        |bytes: &mut [u8], at: usize, new: &[u8]| bytes[at..at + new.len()].copy_from_slice(new);
    for section in plan.sections.values() {
        put(if section.part == Part::Code { code } else { data }, section.offset, section.bytes);
    }
    let address_of = |symbol: usize| {
        plan.symbols[symbol].address.map_or(0, |address| placement.address(address))
    };
    for (&symbol, &at) in &plan.got {
        put(code, at, &address_of(symbol).to_ne_bytes());
    }
    for (&symbol, &at) in &plan.descriptors {
        let words = [arch::find_thread_local as *const () as usize, address_of(symbol)];
        put(code, at, words.map(usize::to_ne_bytes).as_flattened());
    }
    for (&symbol, &at) in &plan.veneers {
        put(code, at, &host::thunk(address_of(symbol), None));
    }
    for fixup in &plan.fixups {
        let Recipe(referent, origin, field) = fixup.recipe;
        let place = placement.address(Address::Within(fixup.part, fixup.offset));
        let bytes = &mut (if fixup.part == Part::Code { &mut *code } else { &mut *data })
            [fixup.offset..][..field.len()];
        // Only distances from the table's start are ever used, so any fixed address can be that.
        let got = placement.code;
        let mut fill = |target: usize| {
            let target = target.wrapping_add_signed(fixup.addend as isize);
            let value = match origin {
                Origin::Zero => target,
                Origin::Place => target.wrapping_sub(place),
                Origin::Page => (target & !0xfff).wrapping_sub(place & !0xfff),
                Origin::Got => target.wrapping_sub(got),
            };
            field.fill(bytes, value as i64)
        };
        let symbol = placement.address(fixup.target);
        let filled = match referent {
            Referent::Symbol => fill(symbol),
            Referent::Callee => {
                fill(symbol).or_else(|| fill(placement.code + plan.veneers.get(&fixup.symbol)?))
            }
            Referent::GotEntry => fill(placement.code + plan.got[&fixup.symbol]),
            Referent::Descriptor => fill(placement.code + plan.descriptors[&fixup.symbol]),
            Referent::Got => fill(got),
        };
        if filled.is_none() {
            bail!(
                Symbol,
                "relocation {} against {:?} at {symbol:#x} is out of range or misaligned; \
                 compile position-independent code, and do not mark host symbols dso_local",
                relocation::name(fixup.kind),
                plan.symbols[fixup.symbol].name,
            );
        }
    }
    Ok(())
}
