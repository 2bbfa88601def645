//! Reading a stack-map section, which needs no runtime.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use stackmap_parser::{Endian, Location, LocationKind, Record, Section, StackSize};

use crate::boundary::{Mirror, array, mirror, required, write_sized};
use crate::entry::entry;
use crate::error::stackmap_error_kind;

/// The byte order of a section.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum stackmap_endian {
    STACKMAP_ENDIAN_LITTLE = 0,
    STACKMAP_ENDIAN_BIG = 1,
}

mirror! {
    stackmap_endian, Endian,
    STACKMAP_ENDIAN_LITTLE => Endian::Little,
    STACKMAP_ENDIAN_BIG => Endian::Big,
}

/// How to find a value.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum stackmap_location_kind {
    /// It is in the register, from bit `operand` up.
    STACKMAP_LOCATION_REGISTER = 1,
    /// It is the register plus `operand`: the address of an alloca.
    STACKMAP_LOCATION_DIRECT = 2,
    /// It is in memory, at the register plus `operand`.
    STACKMAP_LOCATION_INDIRECT = 3,
    /// It is `operand`, truncated to the value's type.
    STACKMAP_LOCATION_CONSTANT = 4,
}

/// Where one value is at a site.
#[repr(C)]
pub struct stackmap_location {
    kind: stackmap_location_kind,
    /// The size of the register or slot.
    bytes: u16,
    dwarf_register: u16,
    operand: i64,
}

impl From<Location> for stackmap_location {
    fn from(location: Location) -> Self {
        use stackmap_location_kind::*;
        let (kind, dwarf_register, operand) = match location.kind {
            LocationKind::Register { register, bit_offset } => {
                (STACKMAP_LOCATION_REGISTER, register, bit_offset.into())
            }
            LocationKind::Direct { register, offset } => {
                (STACKMAP_LOCATION_DIRECT, register, offset.into())
            }
            LocationKind::Indirect { register, offset } => {
                (STACKMAP_LOCATION_INDIRECT, register, offset.into())
            }
            LocationKind::Constant(value) => (STACKMAP_LOCATION_CONSTANT, 0, value),
        };
        Self { kind, bytes: location.size, dwarf_register, operand }
    }
}

/// A register that is live after a patchpoint.
#[repr(C)]
pub struct stackmap_live_out {
    dwarf_register: u16,
    bytes: u8,
}

/// The locations of the values at one site.
#[repr(C)]
pub struct stackmap_record {
    size: usize,
    internal: *const c_void,
    /// Which of the section's tables it is in. A linked file has one for each object.
    table: usize,
    /// As the section holds it, so zero before relocation.
    function_address: u64,
    /// The size of the function's frame, or `UINT64_MAX` if that varies.
    stack_size: u64,
    id: u64,
    /// The distance from the start of the function.
    offset: u32,
    /// LLVM had too many values to record, and recorded none.
    is_overflow: bool,
    locations: *const stackmap_location,
    location_count: usize,
    live_outs: *const stackmap_live_out,
    live_out_count: usize,
}

impl stackmap_record {
    fn inner(&self) -> &Record<'_> {
        // SAFETY: the one function that makes these lends each for less time than it has the `Record`.
        unsafe { &*self.internal.cast() }
    }
}

/// A record that is read as a statepoint's. The arrays are parts of its `locations`.
#[repr(C)]
pub struct stackmap_statepoint {
    size: usize,
    /// LLVM's number for the calling convention.
    convention: u32,
    flags: u64,
    deopt_values: *const stackmap_location,
    deopt_value_count: usize,
    allocas: *const stackmap_location,
    alloca_count: usize,
}

/// Validates a whole `.llvm_stackmaps` section, at any alignment, and then visits each record.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_section_parse(
    section: *const c_void,
    section_bytes: usize,
    endian: MaybeUninit<stackmap_endian>,
    visit: Option<unsafe extern "C" fn(data: *mut c_void, record: &stackmap_record)>,
    data: *mut c_void,
) -> stackmap_error_kind {
    entry(|| {
        required!(visit);
        // SAFETY: the caller passes an array.
        let bytes = unsafe { array(section.cast(), section_bytes, "section") }?;
        let tables = Section::parse(bytes, Mirror::to_rust(endian, "endian")?)?.tables();
        let functions = (0..)
            .zip(tables)
            .flat_map(|(at, table)| table.functions().map(move |function| (at, function)));
        let (mut locations, mut live_outs) = (Vec::new(), Vec::new());
        for (table, function) in functions {
            for record in function.records() {
                locations.clear();
                locations.extend(record.locations().map(stackmap_location::from));
                live_outs.clear();
                live_outs.extend(record.live_outs().map(|live| stackmap_live_out {
                    dwarf_register: live.register,
                    bytes: live.size,
                }));
                let shown = stackmap_record {
                    size: size_of::<stackmap_record>(),
                    internal: (&raw const record).cast(),
                    table,
                    function_address: function.address(),
                    stack_size: match function.stack_size() {
                        StackSize::Fixed(bytes) => bytes,
                        _ => u64::MAX,
                    },
                    id: record.id(),
                    offset: record.offset(),
                    is_overflow: record.is_overflow(),
                    locations: locations.as_ptr(),
                    location_count: locations.len(),
                    live_outs: live_outs.as_ptr(),
                    live_out_count: live_outs.len(),
                };
                // SAFETY: the caller gave the callback for this.
                unsafe { visit(data, &shown) };
            }
        }
        Ok(())
    })
}

/// Reads a record as a statepoint's. Only its ID can tell whether it is one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_record_statepoint(
    record: Option<&stackmap_record>,
    statepoint: *mut stackmap_statepoint,
) -> stackmap_error_kind {
    /// The convention, the flags and the number of deopt values.
    const HEADER: usize = 3;
    entry(|| {
        required!(record);
        let read = record.inner().statepoint()?;
        let ours = stackmap_statepoint {
            size: size_of::<stackmap_statepoint>(),
            convention: read.convention(),
            flags: read.flags(),
            deopt_values: record.locations.wrapping_add(HEADER),
            deopt_value_count: read.deopt_values().len(),
            allocas: record.locations.wrapping_add(record.location_count - read.allocas().len()),
            alloca_count: read.allocas().len(),
        };
        // SAFETY: the caller passes such a struct.
        unsafe { write_sized(statepoint, &ours, "statepoint") }
    })
}

/// Visits each live pointer of a statepoint's record, with the base of the object it points into.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_record_pairs(
    record: Option<&stackmap_record>,
    visit: Option<
        unsafe extern "C" fn(
            data: *mut c_void,
            base: &stackmap_location,
            derived: &stackmap_location,
        ),
    >,
    data: *mut c_void,
) -> stackmap_error_kind {
    entry(|| {
        required!(record, visit);
        for pair in record.inner().statepoint()?.pairs() {
            // SAFETY: the caller gave the callback for this.
            unsafe { visit(data, &pair.base.into(), &pair.derived.into()) };
        }
        Ok(())
    })
}
