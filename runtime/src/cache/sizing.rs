//! Sizes a site from sample cases.

use stackmap_parser::LocationKind;
use stackmap_parser::sites::ValueType;
use stackmap_patcher::{Operand, Operands, room};

use super::Case;
use crate::arch;
use crate::error::{Error, Result, bail};
use crate::value::{byte_size, is_vector};

fn operand(ty: ValueType, register: Option<u16>) -> Option<Operand> {
    let register = register.filter(|_| !is_vector(ty))?;
    Some(Operand { register, bytes: byte_size(ty) as u8, is_bit: ty == ValueType::I1 })
}

/// A patchpoint with everything in one register, so that it has none to spare.
fn crowded(parameters: &[ValueType], result: Option<ValueType>, general: u16) -> Operands {
    let place = |ty: ValueType| {
        let is_float = matches!(ty, ValueType::F32 | ValueType::F64);
        operand(ty, Some(if is_float { arch::FIRST_VECTOR + 15 } else { general }))
    };
    let arguments = parameters.iter().copied().map(place).collect();
    Operands {
        arguments,
        result: result.and_then(place),
        has_result: result.is_some(),
        ..Operands::default()
    }
}

fn c_call(parameters: &[ValueType], result: Option<ValueType>) -> Operands {
    let register = |location: stackmap_parser::Location| match location.kind {
        LocationKind::Register { register, .. } => Some(register),
        _ => None,
    };
    let located = arch::argument_locations(parameters.iter().copied()).zip(parameters);
    Operands {
        arguments: located.map(|(location, &ty)| operand(ty, register(location))).collect(),
        result: result.and_then(|ty| operand(ty, arch::result_location(ty).and_then(register))),
        has_result: result.is_some(),
        may_call: true,
        is_c_call: true,
        ..Operands::default()
    }
}

impl Case {
    /// The bytes in which a site of this signature holds these cases inline, on this machine,
    /// whichever registers it gets. Give that to the compiler's `Holds::bytes`. Other cases fit
    /// too, if they differ only in constants that are no wider than these.
    ///
    /// # Errors
    /// If there are no cases, or such a site could not run one.
    pub fn bytes_for(
        cases: &[Self],
        parameters: &[ValueType],
        result: Option<ValueType>,
    ) -> Result<u32> {
        if let Some(defect) = cases.iter().find_map(|case| case.defect) {
            bail!(BadCase, "{defect}");
        }
        let codes = Vec::from_iter(cases.iter().map(|case| &*case.code));
        let mut sites = vec![c_call(parameters, result)];
        if codes.is_empty() {
            bail!(BadCase, "a site cannot be sized from no cases");
        } else if !codes.iter().any(|code| code.calls()) {
            sites.extend(arch::COSTLIEST_REGISTERS.map(|it| crowded(parameters, result, it)));
        }
        let mut most = 0;
        for operands in &sites {
            codes.iter().try_for_each(|code| code.check(operands)).map_err(Error::from_patcher)?;
            // A real site may be left with costlier registers for its temporaries.
            let costly = codes.iter().filter(|code| room::needs_registers(code, operands));
            let ops: usize = costly.flat_map(|code| &code.steps).map(|steps| steps.ops.len()).sum();
            most = most.max(room::on_host(&codes, operands) + arch::MOST_EXTRA_BYTES_AN_OP * ops);
        }
        Ok(most as u32)
    }
}
