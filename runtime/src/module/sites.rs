//! Finds the sites of a module, and checks each description against the code.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64};

use arc_swap::ArcSwapOption;
use stackmap_parser::sites::{Convention, Role, SiteKind, ValueType};
use stackmap_parser::{Location, LocationKind, Record};
use stackmap_patcher::{Operand, Operands, host};

use super::{Function, Module, SiteDescription};
use crate::arch::{self, Located, Words};
use crate::error::{Result, bail, error};
use crate::ids::ReturnAddress;
use crate::value::{byte_size, is_vector, reference_count};

/// Which vector registers the way out of a site has to save.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Saving {
    None,
    Arguments,
    /// Every one that a convention may keep. The site's own values are narrow, and in low registers.
    Narrow,
    All,
}

/// A record that is more than an ordinary call.
pub(crate) struct SiteInfo {
    pub(crate) id: u64,
    pub(crate) function: usize,
    pub(crate) bytes: Range<usize>,
    /// What a stack walk knows it by.
    pub(crate) resume: Option<ReturnAddress>,
    pub(crate) description: u32,
    /// Up to the first that cannot be located.
    pub(crate) arguments: Box<[Located]>,
    pub(crate) words: Words,
    pub(crate) result: Option<Location>,
    pub(crate) target: Option<usize>,
    pub(crate) saving: Saving,
    /// A reference is among the arguments that cannot be located.
    pub(crate) hides_references: bool,
    /// A general register that holds nothing on entry.
    spare: Option<u16>,
    /// A bit for each other register that a case may use.
    free: u32,
    has_free_vector: bool,
    /// It has had a case that calls with other arguments than its own.
    pub(crate) rearranges: AtomicBool,
    /// Misses, or deoptimizations.
    pub(crate) count: AtomicU64,
    /// The C function that an `anyregcc` site was redirected to.
    pub(crate) redirect: ArcSwapOption<crate::function::Function>,
}

pub(super) fn find(module: &Module) -> Result<Box<[SiteInfo]>> {
    let mut sites = Vec::new();
    let mut spans = Vec::new();
    for function in &module.functions.awake {
        let is_ours = module.catalog.is_ours(function.table);
        // With nothing to prepare, the index checks the records when a frame needs them. The first is
        // checked now, to catch a table that the linker has pointed at other code.
        let is_plain = is_ours && function.is_plain;
        let checked = if is_plain { 1 } else { usize::MAX };
        let text =
            module.image.code_at(function.code.clone()).expect("`find_functions` checked it");
        // SAFETY: the code is mapped, and no site in it has been prepared yet.
        let code = unsafe { text.bytes() };
        spans.clear();
        for record in function.records.records().take(checked) {
            let index = module.described(function, &record)?;
            let description = module.description(index);
            let id = description.renamed_from.unwrap_or(record.id());
            let about = |error: crate::error::Error| {
                error.about(format_args!("site {id} in {}", module.name_of(function.code.start)))
            };
            let offset = record.offset() as usize;
            if description.is_ordinary_call() {
                check_call(&code[..offset]).map_err(about)?;
                spans.push((offset..offset, id));
                continue;
            }
            // Nothing is ever written over a plain stackmap, and LLVM lets its shadow cover others.
            let is_inert = is_ours
                && description.kind == SiteKind::Stackmap
                && description.role == Role::Plain;
            let span = if is_inert {
                offset..offset
            } else {
                span_of(description, offset, code).map_err(about)?
            };
            sites.push(
                SiteInfo::new(function, &record, index, description, span.clone(), code)
                    .map_err(about)?,
            );
            spans.push((span, id));
        }
        spans.sort_by_key(|(span, _)| (span.start, span.end));
        if let Some([(_, first), (_, second)]) =
            spans.windows(2).find(|pair| pair[0].0.end > pair[1].0.start)
        {
            bail!(
                BadSite,
                "site {first} in {} overlaps site {second} or its return address; correct its size, or use a patchpoint for a shadow",
                module.name_of(function.code.start)
            );
        }
    }
    sites.sort_by_key(|site| (site.bytes.start, site.bytes.end));
    Ok(sites.into())
}

pub(super) fn check_call(code_before: &[u8]) -> Result<()> {
    if !arch::ends_in_call(code_before) {
        bail!(
            BadSite,
            "no call ends at its address: it has patch bytes, is no statepoint, or its stack map is for other code"
        );
    }
    Ok(())
}

fn span_of(description: &SiteDescription, offset: usize, code: &[u8]) -> Result<Range<usize>> {
    let size = description.size as usize;
    let start = if description.kind == SiteKind::Statepoint {
        offset.checked_sub(size)
    } else {
        Some(offset)
    };
    match start {
        Some(start) if start + size <= code.len() => Ok(start..start + size),
        _ => bail!(
            BadSite,
            "its {size} bytes pass the end of the function; correct its size, or use a patchpoint for a shadow"
        ),
    }
}

impl SiteInfo {
    fn new(
        function: &Function,
        record: &Record<'_>,
        index: u32,
        description: &SiteDescription,
        span: Range<usize>,
        code: &[u8],
    ) -> Result<Self> {
        check_values(description, record)?;
        let constant_target = check_bytes(description, span.clone(), code)?;
        let (arguments, result) = locate_operands(description, record)?;
        let values = record.locations().skip(description.first_value());
        let on_entry = values.clone().chain(arguments.iter().map(|argument| argument.location));
        let is_used =
            |register: u16| on_entry.clone().any(|location| base_of(location) == Some(register));
        let unlocated = &description.arguments[arguments.len()..];
        let is_whole = unlocated.is_empty();
        let spare = match description.convention {
            Convention::C => Some(arch::SPARE_IN_C_CALLS),
            _ => result.and_then(register_of).filter(|&register| arch::is_general(register)),
        };
        let is_c_call = description.convention == Convention::C && is_whole;
        let unused_for_arguments =
            arch::INTEGER_ARGUMENTS.iter().filter(|&&it| is_c_call && !is_used(it));
        let start = function.code.start;
        Ok(Self {
            words: Words::of(&arguments),
            id: description.renamed_from.unwrap_or(record.id()),
            function: start,
            bytes: start + span.start..start + span.end,
            resume: description
                .resume_offset(record.offset() as usize)
                .map(|offset| ReturnAddress(start + offset)),
            description: index,
            saving: saving_of(description, &arguments, result, values),
            hides_references: unlocated.iter().any(|&ty| reference_count(ty) > 0),
            spare: spare.filter(|&register| is_whole && !is_used(register)),
            free: unused_for_arguments.fold(0, |bits, register| bits | 1 << register),
            has_free_vector: is_c_call && !is_used(arch::FLOAT_SCRATCH),
            rearranges: AtomicBool::new(false),
            arguments,
            result,
            target: description.target.or(constant_target),
            count: AtomicU64::new(0),
            redirect: ArcSwapOption::empty(),
        })
    }

    pub(crate) fn operands(&self, description: &SiteDescription) -> Operands {
        let scalar = |location: Location, ty: ValueType| {
            let register = register_of(location).filter(|_| !is_vector(ty))?;
            // The upper sixteen of AVX-512 need another encoding.
            let is_encodable = arch::is_general(register)
                || (arch::FIRST_VECTOR..arch::FIRST_VECTOR + 32).contains(&register);
            is_encodable.then_some(Operand {
                register,
                bytes: byte_size(ty) as u8,
                is_bit: ty == ValueType::I1,
            })
        };
        let argument = |index: usize| {
            self.arguments.get(index).and_then(|argument| scalar(argument.location, argument.ty))
        };
        Operands {
            arguments: (0..description.arguments.len()).map(argument).collect(),
            result: self
                .result
                .zip(description.result)
                .and_then(|(location, ty)| scalar(location, ty)),
            has_result: description.result.is_some(),
            spare: self.spare,
            free: self.free,
            has_free_vector: self.has_free_vector,
            is_c_call: description.convention == Convention::C
                && self.arguments.len() == description.arguments.len(),
            may_call: description.convention != Convention::AnyReg,
        }
    }
}

fn saving_of(
    description: &SiteDescription,
    arguments: &[Located],
    result: Option<Location>,
    values: impl Iterator<Item = Location> + Clone,
) -> Saving {
    let in_a_vector = |location: &Location| base_of(*location).is_some_and(arch::is_vector);
    let operands = arguments.iter().map(|argument| argument.location);
    let is_whole = arguments.len() == description.arguments.len();
    let is_plain_call =
        description.convention == Convention::C && !values.clone().any(|it| in_a_vector(&it));
    if is_whole && is_plain_call {
        return if operands.into_iter().any(|it| in_a_vector(&it)) {
            Saving::Arguments
        } else {
            Saving::None
        };
    }
    let low_registers = arch::FIRST_VECTOR..arch::FIRST_VECTOR + 16;
    let is_narrow = |location: Location| {
        location.size <= 16 && base_of(location).is_some_and(|it| low_registers.contains(&it))
    };
    let has_wide_result = description.result.is_some() && result.is_none();
    let mut in_vectors = operands.chain(result).chain(values).filter(in_a_vector);
    if is_whole && !has_wide_result && in_vectors.all(is_narrow) {
        Saving::Narrow
    } else {
        Saving::All
    }
}

/// The arguments, up to the first that cannot be located, and the result.
fn locate_operands(
    description: &SiteDescription,
    record: &Record<'_>,
) -> Result<(Box<[Located]>, Option<Location>)> {
    let types = description.arguments.iter().copied();
    let located = |(location, ty)| Located { location, ty };
    if description.convention != Convention::AnyReg {
        let arguments = arch::argument_locations(types.clone()).zip(types).map(located).collect();
        return Ok((arguments, description.result.and_then(arch::result_location)));
    }
    let mut locations = record.locations().take(description.first_value());
    if locations.clone().any(|location| register_of(location).is_none()) {
        bail!(
            BadSite,
            "it is described as anyregcc, but an argument or its result is not in a register"
        );
    }
    let result = if description.result.is_some() { locations.next() } else { None };
    Ok((locations.zip(types).map(located).collect(), result))
}

fn register_of(location: Location) -> Option<u16> {
    match location.kind {
        LocationKind::Register { register, bit_offset: 0 }
            if arch::is_general(register) || arch::is_vector(register) =>
        {
            Some(register)
        }
        _ => None,
    }
}

pub(super) fn base_of(location: Location) -> Option<u16> {
    match location.kind {
        LocationKind::Register { register, .. }
        | LocationKind::Direct { register, .. }
        | LocationKind::Indirect { register, .. } => Some(register),
        LocationKind::Constant(_) => None,
    }
}

/// Returns the target of a call that LLVM put there.
fn check_bytes(
    description: &SiteDescription,
    span: Range<usize>,
    code: &[u8],
) -> Result<Option<usize>> {
    let (bytes, size) = (&code[span.clone()], description.size);
    let is_stock_guard = description.role == Role::Guard && size == 0;
    if description.role != Role::Plain && !is_stock_guard && bytes.len() < host::BRANCH {
        bail!(BadSite, "it reserves {size} bytes, but a call needs {}", host::BRANCH);
    }
    if description.kind == SiteKind::Stackmap {
        if description.role != Role::Plain
            && arch::shadow_may_be_entered(code, span.start..span.start + host::BRANCH)
        {
            bail!(
                BadSite,
                "its shadow may be reached by a branch that does not pass it; use a patchpoint"
            );
        }
        return Ok(None);
    }
    let call = host::patchpoint_call(bytes).filter(|_| description.kind == SiteKind::Patchpoint);
    if !host::is_padding(&bytes[call.map_or(0, |(_, len)| len)..]) {
        bail!(
            BadSite,
            "it is described as reserving {size} bytes, but they are not the padding that LLVM emits; check its kind and size"
        );
    }
    Ok(call.map(|(target, _)| target))
}

/// Checks that the live values can be read as described, so that reading them cannot fail.
pub(super) fn check_values(description: &SiteDescription, record: &Record<'_>) -> Result<()> {
    let values = match description.kind {
        SiteKind::Statepoint => {
            record.statepoint().map_err(|error| error!(BadSite, "{error}"))?.deopt_values().len()
        }
        _ => record.locations().len().checked_sub(description.first_value()).ok_or_else(|| {
            error!(BadSite, "it is described as anyregcc with more arguments than it has")
        })?,
    };
    if let Some(types) = description.values.as_ref().filter(|types| types.len() != values) {
        bail!(BadSite, "it is described with {} live values, but has {values}", types.len());
    }
    for (index, location) in
        record.locations().skip(description.first_value()).take(values).enumerate()
    {
        let bytes = description
            .values
            .as_ref()
            .map_or(usize::from(location.size).min(64), |types| byte_size(types[index]));
        let is_readable = match location.kind {
            LocationKind::Constant(_) => true,
            LocationKind::Direct { register, .. } => arch::is_general(register),
            LocationKind::Indirect { register, .. } => {
                arch::is_general(register) && bytes <= location.size.into()
            }
            LocationKind::Register { register, bit_offset } if arch::is_general(register) => {
                bit_offset < 64 && bytes <= 8
            }
            LocationKind::Register { register, bit_offset } => {
                arch::is_vector(register)
                    && bit_offset == 0
                    && bytes <= usize::from(location.size).min(arch::WIDEST_VECTOR)
            }
        };
        if !is_readable {
            bail!(
                BadSite,
                "live value {index} is at {location}, which cannot hold the {bytes} bytes described"
            );
        }
    }
    Ok(())
}
